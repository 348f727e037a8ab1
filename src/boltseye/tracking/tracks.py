"""The table of tracks, and how its rows become parts."""

from dataclasses import replace

import numpy as np

from boltseye.detection.suppression import overlap
from boltseye.scene import Part
from boltseye.tracking.clearance import near_pairs

MEMORY_S = 5.0  # how long a hidden part is kept

TRACK = np.dtype(
    [
        ("id", int),  # 0 until it is first reported
        # From the detector, in every frame.
        ("row", int),  # of this frame's detections; -1 if it was not seen
        ("seen_s", float),
        ("whole", bool),
        ("outline", float, 5),
        ("anchor", complex),  # where on the belt the detector sees it
        ("slip", complex),  # its velocity over the belt
        ("moving", bool),
        ("bare_frames", int),  # in a row, with only the surface in its place
        ("covered_s", float),  # since when something has lain against it; infinite if nothing does
        # The detection at the last second look, to notice a change by.
        ("looked_s", float),
        ("looked", float, 5),  # its outline
        ("looked_heading_deg", float),
        ("looked_kind", int),
        ("looked_chance", float),
        ("doubted", bool),  # something has happened since
        # From the second looks.
        ("evidence", object),
        ("tainted", bool),  # to be thrown away at the next look
        ("place", complex),  # where on the belt it truly is
        ("height", float),
        ("sides", float, 2),
        ("heading_deg", float),
        ("period_deg", float),
        ("score", float),
        ("settled", bool),  # the looks have reached a verdict
        ("sized", bool),
        ("confirmed", bool),  # and nothing was in their way
        # From its neighbours.
        ("crowded", bool),
        ("echo", bool),  # a second track of the same part
    ],
    align=True,
)


def mark_neighbours(tracks: np.ndarray, real: np.ndarray, clearance: float, max_overlap: float) -> None:
    """Set `echo` and `crowded`. Hidden parts take up room too."""
    rows = np.flatnonzero(real)
    sides = tracks["sides"][rows]
    places = tracks["place"][rows]
    pairs, gaps = near_pairs(places, sides, tracks["heading_deg"][rows], clearance)
    tracks["echo"] = tracks["crowded"] = False
    for pair in pairs[gaps < -0.5 * sides[pairs, 1].min(axis=1)].tolist():
        outlines = [
            (places[at].real, places[at].imag, *sides[at], -tracks["heading_deg"][rows[at]]) for at in pair
        ]
        if overlap(*outlines) > max_overlap:
            tracks["echo"][max(rows[pair], key=lambda row: _rank(tracks[row]))] = True
    pairs = rows[pairs]
    tracks["crowded"][pairs[~tracks["echo"][pairs].any(axis=1)]] = True


def _rank(track: np.void) -> tuple[bool, bool, int]:
    """Of two tracks in one place, the lesser is the part: confirmed, then in sight, then older."""
    return not track["confirmed"], track["row"] < 0, track["id"] or 2**62


def as_parts(shown: np.ndarray, *columns: np.ndarray) -> tuple[Part, ...]:
    """Each track's verdict, moved to where the track is now."""
    parts = []
    for evidence, track_id, point, (x, y), velocity, whole, pickable in zip(
        *(column[shown].tolist() for column in columns), strict=True
    ):
        part = evidence.part
        (left, top, width, height), outline, metric = part.box, part.outline, part.x_mm is not None
        parts.append(
            replace(
                part,
                box=(left + x - outline[0], top + y - outline[1], width, height),
                outline=(x, y, *outline[2:]),
                x_mm=point.real if metric else None,
                y_mm=point.imag if metric else None,
                whole=whole and part.whole,
                track_id=track_id,
                velocity=(velocity.real, velocity.imag),
                pickable=pickable and metric,
            )
        )
    return tuple(parts)

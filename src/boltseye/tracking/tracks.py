"""The table of tracks, and how its rows become parts."""

from dataclasses import replace

import numpy as np

from boltseye.detection.suppression import FRAGMENT_SHARE, shared_area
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
    pairs, gaps = near_pairs(tracks["place"][rows], sides, tracks["heading_deg"][rows], clearance)
    tracks["echo"] = tracks["crowded"] = False
    for pair in rows[pairs[gaps < -0.5 * sides[pairs, 1].min(axis=1)]].tolist():
        if (echo := _echo(tracks, pair, max_overlap)) is not None:
            tracks["echo"][echo] = True
    pairs = rows[pairs]
    tracks["crowded"][pairs[~tracks["echo"][pairs].any(axis=1)]] = True


def _echo(tracks: np.ndarray, pair: list[int], max_overlap: float) -> int | None:
    """Which of two overlapping tracks only repeats the other, or a piece of it such as a screw's head."""
    places, sides, headings_deg = tracks["place"], tracks["sides"], tracks["heading_deg"]
    shared = shared_area(*((places[at].real, places[at].imag, *sides[at], -headings_deg[at]) for at in pair))
    (least, smaller), (most, larger) = sorted((sides[row].prod(), row) for row in pair)
    if shared > max_overlap * (least + most - shared):
        return max(pair, key=lambda row: (not tracks["confirmed"][row], tracks["row"][row] < 0, row))
    is_piece = shared > FRAGMENT_SHARE * least and tracks["confirmed"][larger] >= tracks["confirmed"][smaller]
    return smaller if is_piece else None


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

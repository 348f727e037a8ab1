"""What the tracks are to each other: too near, or one part found twice."""

import numpy as np

from boltseye.detection.suppression import FRAGMENT_SHARE, shared_area
from boltseye.tracking import states
from boltseye.tracking.clearance import near_pairs
from boltseye.tracking.tracks import Tracks

DEEP_OVERLAP = 0.5  # of the narrower part's width: two tracks that overlap so far may be one part


def mark_neighbours(tracks: Tracks, real: np.ndarray, clearance: float, max_overlap: float) -> None:
    """Set `duplicate` and `crowded`. Hidden parts take up room too."""
    rows = np.flatnonzero(real)
    pairs, gaps = near_pairs(tracks.place[rows], tracks.sides[rows], tracks.heading_deg[rows], clearance)
    pairs = rows[pairs]

    tracks.duplicate[:] = False
    narrower_widths = tracks.sides[pairs, 1].min(axis=1)
    for pair in pairs[gaps < -DEEP_OVERLAP * narrower_widths].tolist():
        duplicate = _duplicate_in(pair, tracks, max_overlap)
        if duplicate is not None:
            tracks.duplicate[duplicate] = True

    two_parts = ~tracks.duplicate[pairs].any(axis=1)
    tracks.crowded[:] = False
    tracks.crowded[pairs[two_parts]] = True


def _duplicate_in(pair: list[int], tracks: Tracks, max_overlap: float) -> int | None:
    """Which of two overlapping tracks only repeats the other, or a piece of it such as a screw's head."""
    confirmed = states.was_confirmed(tracks)
    areas = {row: tracks.sides[row].prod() for row in pair}
    smaller, larger = sorted(pair, key=lambda row: areas[row])
    shared = shared_area(_footprint(tracks, smaller), _footprint(tracks, larger))
    union = areas[smaller] + areas[larger] - shared
    if shared > max_overlap * union:  # keep the confirmed one, else the one in sight, else the older
        return max(pair, key=lambda row: (not confirmed[row], not tracks.seen[row], row))
    if shared > FRAGMENT_SHARE * areas[smaller] and confirmed[larger] >= confirmed[smaller]:
        return smaller
    return None


def _footprint(tracks: Tracks, row: int) -> tuple[float, ...]:
    """As an outline, whose angle counts the other way round."""
    place = tracks.place[row]
    return place.real, place.imag, *tracks.sides[row], -tracks.heading_deg[row]

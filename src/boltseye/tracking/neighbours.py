"""What lies round each track: a neighbour that is too near, a second track of it, or bare surface."""

import numpy as np

from boltseye.detection.suppression import FRAGMENT_SHARE, shared_area
from boltseye.tracking import states
from boltseye.tracking.observation import Observation
from boltseye.tracking.surroundings import is_bare_around
from boltseye.tracking.tracks import Tracks

DEEP_OVERLAP = 0.5  # of the narrower part's width: two tracks that overlap so far may be one part
SURVEY_S = 0.5  # between two checks of the surface round a part


def mark_neighbours(tracks: Tracks, real: np.ndarray, clearance: float, max_overlap: float) -> None:
    """Set `duplicate` and `crowded`. Hidden parts take up room too."""
    rows = np.flatnonzero(real)
    pairs, gaps = tracks.footprints(rows, 0j).near_pairs(clearance)
    pairs = rows[pairs]

    tracks.duplicate[:] = False
    narrower_widths = tracks.sides[pairs, 1].min(axis=1)
    for pair in pairs[gaps < -DEEP_OVERLAP * narrower_widths].tolist():
        duplicate = _duplicate_in(pair, tracks, max_overlap)
        first, second = (evidence.part for evidence in tracks.evidence[pair])
        stacked = tracks.obstacle[pair].sum() == 1 and (first.kind, first.size) != (second.kind, second.size)
        if duplicate is not None and not stacked:
            tracks.duplicate[duplicate] = True

    two_parts = ~tracks.duplicate[pairs].any(axis=1)
    tracks.crowded[:] = False
    tracks.crowded[pairs[two_parts]] = True


def survey(tracks: Tracks, observation: Observation) -> None:
    """Set `bare_around`, for the parts that nothing else keeps from being picked."""
    wanted = (tracks.state == states.CONFIRMED) & tracks.whole & ~tracks.crowded & ~tracks.duplicate
    tracks.surveyed_s[~wanted] = -np.inf
    ages_s = observation.time_s - tracks.surveyed_s
    if not (wanted & (ages_s >= SURVEY_S)).any():
        return
    due = wanted & (ages_s >= SURVEY_S / 2)  # they are cheaper together than one by one
    known = np.flatnonzero(observation.is_real(tracks) & ~tracks.duplicate)
    footprints = tracks.footprints(known, observation.belt.travel)
    radius_mm = observation.settings.gripper_radius_mm
    rows = np.flatnonzero(due[known])
    bare = is_bare_around(observation.surface, observation.projection, footprints, rows, radius_mm)

    # Whatever lay against a part may have hidden an end of it.
    freed = bare & ~tracks.bare_around[due] & np.isfinite(tracks.surveyed_s[due])
    states.start_over(tracks, np.flatnonzero(due)[freed])
    tracks.bare_around[due] = bare
    tracks.on_surface[due] |= bare
    tracks.surveyed_s[due] = observation.time_s


def _duplicate_in(pair: list[int], tracks: Tracks, max_overlap: float) -> int | None:
    """Which of two overlapping tracks only repeats the other, or a piece of it such as a screw's head."""
    confirmed = states.was_confirmed(tracks)
    areas = {row: tracks.sides[row].prod() for row in pair}
    smaller, larger = sorted(pair, key=lambda row: areas[row])
    shared = shared_area(_footprint(tracks, smaller), _footprint(tracks, larger))
    union = areas[smaller] + areas[larger] - shared
    if shared > max_overlap * union:  # keep the confirmed one, else the one in sight, else the older
        return max(pair, key=lambda row: (not confirmed[row], not tracks.seen[row], row))
    # Only a screw has a piece that looks like a part. Within a nut or a washer, a part is stacked on it.
    is_piece = shared > FRAGMENT_SHARE * areas[smaller] and tracks.evidence[larger].part.kind.lies_down
    if is_piece and confirmed[larger] >= confirmed[smaller]:
        return smaller
    return None


def _footprint(tracks: Tracks, row: int) -> tuple[float, ...]:
    """As an outline, whose angle counts the other way round."""
    place = tracks.place[row]
    return place.real, place.imag, *tracks.sides[row], -tracks.heading_deg[row]

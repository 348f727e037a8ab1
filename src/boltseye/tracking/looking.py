"""Which tracks get a second look, and what is made of it."""

import math

import numpy as np

from boltseye.scene import Part
from boltseye.tracking import states
from boltseye.tracking.cover import Surface
from boltseye.tracking.evidence import Evidence, Look
from boltseye.tracking.observation import Observation
from boltseye.tracking.tracks import MEMORY_S, Tracks

PAUSE_S = 0.09  # between two rounds of looks: they are far cheaper together than one by one
REFRESH_S = 1.5  # between looks at a part to which nothing seems to happen
REFRESH_PATIENCE = 1.3  # a refresh waits so much longer, if no other look is due
FEWEST_REFRESHES = 3  # in one round
SHIFTED_GRAINS = 3.0  # from one look to the next, and the part has been moved
CALM_SLACK = 3  # on the change of shape that is allowed, if the detector saw nothing happen


def due_rows(tracks: Tracks, observation: Observation, surface: Surface) -> np.ndarray:
    """Those that are new, disturbed or unsettled, and a few that have gone longest without a look."""
    whole = tracks.seen & tracks.whole
    due = tracks.seen & states.is_disturbed(tracks)
    due |= whole & observation.is_real(tracks) & ~tracks.settled

    ages_s = (observation.time_s - tracks.looked_s) * (whole & ~due)
    if ages_s.max(initial=0) > REFRESH_S * (1 if due.any() else REFRESH_PATIENCE):
        share = max(observation.elapsed_s, PAUSE_S) / REFRESH_S
        count = max(FEWEST_REFRESHES, math.ceil(len(tracks) * share))
        oldest = ages_s.argsort()[-count:]
        due[oldest[ages_s[oldest] > REFRESH_S / 2]] = True

    rows = np.flatnonzero(whole & (due | tracks.occluded))
    if len(rows):
        due[rows] = _mind_occlusion(tracks, rows, due[rows], observation, surface)
    return np.flatnonzero(due)


def take_looks(tracks: Tracks, rows: np.ndarray, parts: list[Part], observation: Observation) -> None:
    travels = observation.travel_at(tracks)
    disturbed = states.is_disturbed(tracks)
    _remember_detections(tracks, rows, observation)
    for row, part in zip(rows.tolist(), parts, strict=True):
        if disturbed[row]:
            tracks.height[row] = part.height_mm or 0
            seen_point = observation.points[tracks.detection[row]]
            point = observation.projection.remove_parallax(seen_point, tracks.height[row])
            tracks.rough_place[row] = point - travels[row]
        look = Look(part, _point_of(part) - complex(travels[row]), observation.time_s)
        _weigh(tracks, row, look, SHIFTED_GRAINS * observation.projection.grain)
        _copy_verdict(tracks, row)


def _mind_occlusion(
    tracks: Tracks, rows: np.ndarray, due: np.ndarray, observation: Observation, surface: Surface
) -> np.ndarray:
    """Half a part misleads: a confirmed track keeps what it knows until the cover has gone."""
    covered = surface.is_covered_beside(observation.image, tracks.outline[rows])
    confirmed = states.was_confirmed(tracks)[rows]
    freed = tracks.occluded[rows] & ~covered & ~confirmed
    states.start_over(tracks, rows[freed])
    since_s = np.where(covered, np.minimum(tracks.occluded_since_s[rows], observation.time_s), np.inf)
    tracks.occluded_since_s[rows] = since_s
    return (due | freed) & ~(covered & confirmed & (observation.time_s - since_s < MEMORY_S))


def _remember_detections(tracks: Tracks, rows: np.ndarray, observation: Observation) -> None:
    found_rows = tracks.detection[rows]
    probabilities = observation.detections.kind_probabilities[found_rows]
    tracks.looked_s[rows] = observation.time_s
    tracks.looked_outline[rows] = tracks.outline[rows]
    tracks.looked_heading_deg[rows] = observation.detections.headings_deg[found_rows]
    tracks.looked_kind[rows] = probabilities.argmax(axis=1)
    tracks.looked_probability[rows] = probabilities.max(axis=1)


def _point_of(part: Part) -> complex:
    if part.x_mm is None or part.y_mm is None:
        return complex(*part.outline[:2])
    return complex(part.x_mm, part.y_mm)


def _weigh(tracks: Tracks, row: int, look: Look, shift_tolerance: float) -> None:
    """Add the look to the track's evidence, or start over from it if the part was moved or swapped."""
    evidence: Evidence = tracks.evidence[row]
    state = tracks.state[row]
    if state != states.NEW and look.part.whole and evidence.part.whole:
        # If the detector saw nothing happen, a look that differs is more likely wrong than news.
        calm = state in (states.MEASURING, states.CONFIRMED)
        same_shape = evidence.has_shape_of(look.part, slack=CALM_SLACK if calm else 1)
        swapped = state == states.DISTURBED and not evidence.has_kind_and_size_of(look.part)
        if same_shape and not swapped and evidence.has_pose_of(look, shift_tolerance):
            evidence.add(look)
            states.take_agreeing_look(tracks, row)
            return
        if not same_shape and state in (states.CONFIRMED, states.DISTURBED):
            tracks.id[row] = 0  # another part, so another id
    tracks.evidence[row] = Evidence(look)
    tracks.occluded_since_s[row] = max(tracks.occluded_since_s[row], look.time_s)
    states.take_first_look(tracks, row)


def _copy_verdict(tracks: Tracks, row: int) -> None:
    """From the track's evidence into the arrays, where every frame reads it."""
    evidence: Evidence = tracks.evidence[row]
    part = evidence.part
    tracks.place[row] = evidence.place
    tracks.settled[row] = evidence.settled
    tracks.score[row] = part.score
    tracks.sized[row] = part.size is not None
    tracks.period_deg[row] = part.kind.period_deg or np.nan

    sides = part.footprint_mm or part.outline[2:4]
    heading_deg = part.heading_deg if part.footprint_mm else -part.outline[4]  # pixel rows count downwards
    tracks.sides[row] = max(sides) if heading_deg is None else sides
    tracks.heading_deg[row] = heading_deg or 0

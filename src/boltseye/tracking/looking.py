"""Which tracks get a second look, and what is made of it."""

import math

import numpy as np

from boltseye.scene import CoordinateFrame, Part
from boltseye.tracking import states
from boltseye.tracking.clearance import Footprints
from boltseye.tracking.evidence import Evidence, Look
from boltseye.tracking.heights import with_checked_height
from boltseye.tracking.observation import Observation
from boltseye.tracking.projection import Projection
from boltseye.tracking.tracks import SURE_LOOKS, Tracks

ROUND_S = 0.18  # at most so long between two rounds of looks: they are far cheaper together than one by one
PAUSE_S = 0.09  # at the least, between two looks at one part
# Between looks at a part to which nothing seems to happen. On a belt, its place drifts.
REFRESH_ON_TRAY_S = 4.0
REFRESH_ON_BELT_S = 1.5
# The travel comes from the detector, whose errors average out only over many parts. So few get looks sooner.
REFRESH_PER_RIDER_S = 0.15
RETRY_S = 0.3
REFRESH_PATIENCE = 1.3  # a refresh waits so much longer, if no other look is due
FEWEST_REFRESHES = 2  # in one round
BURST_S = 0.3  # in which every part gets one look
FEW_TRACKS = 4  # are no burst
# Looks in one frame. On a belt, parts keep arriving, so to spread their looks would only cost more rounds.
AFFORDABLE_ON_TRAY = 2
AFFORDABLE_ON_BELT = 12
SLOW_FRAME_S = 0.15
SHIFTED_GRAINS = 3.0  # from one look to the next, and the part has been moved
CALM_SLACK = 3  # on the change of shape that is allowed, if the detector saw nothing happen


def due_rows(tracks: Tracks, observation: Observation) -> np.ndarray:
    """Those that are new, disturbed or unsettled, and a few that have gone longest without a look.

    The longest without a look come first. Half a part misleads, so an occluded one gets none.
    """
    in_sight = tracks.seen & ~tracks.occluded
    whole = in_sight & tracks.whole
    due = in_sight & states.is_disturbed(tracks)
    real = observation.is_real(tracks)
    due |= whole & real & ~tracks.settled
    due |= in_sight & real & tracks.obstacle & (tracks.obstacle_looks < SURE_LOOKS)
    due |= in_sight & real & tracks.arriving & (not observation.belt.velocity)
    # One spoilt look must not hide a part that was already reported until the next refresh.
    due |= whole & ~real & (tracks.id != 0) & (observation.time_s - tracks.looked_s >= RETRY_S)

    if observation.belt.velocity:
        riders = whole & real & tracks.height_known  # a stack gets no more chances to pass for one part
        due |= riders & (observation.time_s - tracks.looked_s >= riders.sum() * REFRESH_PER_RIDER_S)

    refresh_s = REFRESH_ON_BELT_S if observation.belt.velocity else REFRESH_ON_TRAY_S
    ages_s = np.where(whole & ~due, observation.time_s - tracks.looked_s, 0)
    if ages_s.max(initial=0) > refresh_s * (1 if due.any() else REFRESH_PATIENCE):
        share = max(observation.elapsed_s, ROUND_S) / refresh_s
        count = max(FEWEST_REFRESHES, math.ceil(len(tracks) * share))
        oldest = ages_s.argsort()[-count:]
        due[oldest[ages_s[oldest] > refresh_s / 2]] = True

    due &= observation.time_s - tracks.looked_s >= PAUSE_S
    rows = np.flatnonzero(due)
    return rows[tracks.looked_s[rows].argsort(kind="stable")]


def most_looks(tracks: Tracks, observation: Observation) -> int:
    """In one frame. A burst of new parts is spread over frames, unless frames are slow anyway."""
    if observation.elapsed_s >= SLOW_FRAME_S or len(tracks) <= FEW_TRACKS:
        return len(tracks)
    if not tracks.measured.any():  # as in a stream's first frame, which also learns the landmarks
        return 1
    affordable = AFFORDABLE_ON_BELT if observation.belt.running else AFFORDABLE_ON_TRAY
    return max(affordable, round(len(tracks) * observation.elapsed_s / BURST_S))


def take_looks(tracks: Tracks, rows: np.ndarray, parts: list[Part], observation: Observation) -> None:
    parts = [with_checked_height(part, observation) for part in parts]
    travels = observation.travel_at(tracks)[rows]
    footprints = Footprints.of(parts)
    _remember_detections(tracks, rows, observation)

    # The detections of a disturbed part are compared with this one from now on.
    disturbed = states.is_disturbed(tracks)[rows]
    seen_points = observation.points[tracks.detection[rows]]
    rough_places = observation.projection.remove_parallax(seen_points, footprints.heights) - travels
    tracks.height[rows[disturbed]] = footprints.heights[disturbed]
    tracks.rough_place[rows[disturbed]] = rough_places[disturbed]

    places = footprints.middles - travels
    for row, part, place in zip(rows.tolist(), parts, places.tolist(), strict=True):
        _weigh(tracks, row, Look(part, place, observation.time_s), observation.projection)
    copy_verdicts(tracks, rows, observation.belt.running)


def _remember_detections(tracks: Tracks, rows: np.ndarray, observation: Observation) -> None:
    found_rows = tracks.detection[rows]
    probabilities = observation.detections.kind_probabilities[found_rows]
    tracks.looked_s[rows] = observation.time_s
    tracks.looked_outline[rows] = tracks.outline[rows]
    tracks.looked_heading_deg[rows] = observation.detections.headings_deg[found_rows]
    tracks.looked_kind[rows] = probabilities.argmax(axis=1)
    tracks.looked_probability[rows] = probabilities.max(axis=1)


def _weigh(tracks: Tracks, row: int, look: Look, projection: Projection) -> None:
    """Add the look to the track's evidence, or start over from it if the part was moved or swapped."""
    evidence: Evidence = tracks.evidence[row]
    state = tracks.state[row]
    if state != states.NEW and look.part.whole and evidence.part.whole:
        # If the detector saw nothing happen, a look that differs is more likely wrong than news.
        calm = state in (states.MEASURING, states.CONFIRMED)
        same_shape = evidence.has_shape_of(look.part, slack=CALM_SLACK if calm else 1)
        swapped = state == states.DISTURBED and not evidence.has_names_of(look.part)
        same_pose = evidence.has_pose_of(look, SHIFTED_GRAINS * projection.grain)
        if same_shape and same_pose and not swapped:
            evidence.add(look)
            states.take_agreeing_look(tracks, row)
            return
        is_other_part = not same_shape or (swapped and not same_pose)
        if is_other_part and state in (states.CONFIRMED, states.DISTURBED):
            tracks.id[row] = 0
    tracks.evidence[row] = Evidence(look, CoordinateFrame.of(projection.calibration))
    states.take_first_look(tracks, row)


def copy_verdicts(tracks: Tracks, rows: np.ndarray, on_belt: bool) -> None:
    """From the tracks' evidence into the arrays, where every frame reads it."""
    evidences: list[Evidence] = tracks.evidence[rows].tolist()
    parts = [evidence.part for evidence in evidences]
    footprints = Footprints.of(parts)
    tracks.place[rows] = [evidence.place for evidence in evidences]
    tracks.settled[rows] = [evidence.settled for evidence in evidences]
    tracks.score[rows] = [part.score for part in parts]
    tracks.period_deg[rows] = [part.kind.period_deg or np.nan for part in parts]
    tracks.measured_whole[rows] = [part.whole for part in parts]
    tracks.height_known[rows] = [part.height_mm is not None for part in parts]
    may_be_tall = np.array(
        [part.height_mm is None and part.x_mm is not None and not part.low for part in parts]
    )
    is_cut = ~tracks.measured_whole[rows]
    is_leaving = on_belt & is_cut & tracks.sure_obstacle[rows]  # it was seen better before
    tracks.arriving[rows] = may_be_tall & on_belt & is_cut
    tracks.obstacle[rows] = (may_be_tall & ~tracks.arriving[rows]) | is_leaving
    tracks.standing[rows] = tracks.obstacle[rows] & [part.kind.family is not None for part in parts]
    tracks.sides[rows] = footprints.sides
    tracks.heading_deg[rows] = footprints.headings_deg

"""What the detector alone tells of the tracks: how far the belt went, and which parts were disturbed."""

import numpy as np

from boltseye.detection.outlines import whole_in
from boltseye.tracking import states
from boltseye.tracking.association import CLOSE
from boltseye.tracking.belt import WITNESSES
from boltseye.tracking.observation import Observation
from boltseye.tracking.occlusion import OcclusionWatch
from boltseye.tracking.scatter import Scatter
from boltseye.tracking.tracks import Tracks

SMALL_GRAINS = 20  # added to a length, since the detector's error does not shrink with the part
CORNER_VAGUENESS = 3  # a nut's corners are this many times as vague as a screw's axis
KIND_DROP = 0.5  # in the probability of the kind that it had, and it may be another part
SMOOTHING = 0.2  # the weight of one frame in what later detections are compared with


class Follower:
    def __init__(self) -> None:
        self._growth = Scatter(0.02, 0.07)  # of a side, over the length
        self._turn_deg = Scatter(1.5, 4.0)  # of a screw

    def follow(self, tracks: Tracks, observation: Observation) -> None:
        """Correct the belt, and disturb every track that did not simply ride along."""
        seen = tracks.seen
        real = observation.is_real(tracks)
        states.disturb(tracks, real & (~seen | tracks.occluded))
        if not seen.any():
            observation.belt.coast()
            return

        was_whole = tracks.whole.copy()
        _take_detections(tracks, observation)
        whole = seen & tracks.whole
        riding = real & whole & was_whole & tracks.on_surface & ~tracks.occluded
        if observation.belt.velocity:
            riding &= ~tracks.standing
        reshaped, turned_or_swapped = self._changes(tracks, observation, riding)
        misses, jolted = _correct_belt(tracks, observation, riding & ~reshaped)

        slips = tracks.slip * observation.elapsed_s
        misses = np.where(seen, misses, slips)
        moved = np.abs(misses) > observation.belt.scatter.tolerance
        witnesses = riding & ~reshaped & ~tracks.moving
        observation.belt.doubt(misses[witnesses])
        changed = moved | reshaped | turned_or_swapped | ~was_whole | jolted
        # A false alarm, or a part that the edge cuts, is not worth a look for every small change.
        # Nor is any part while the pixels stay the same, since the change is then the detector's own.
        watched = real & whole & (not observation.unchanged)
        widths = observation.projection.pixel * tracks.looked_outline[:, 3]
        replaced = np.abs(misses - slips) > CLOSE * widths
        states.disturb(tracks, np.where(watched, changed, replaced | (whole & ~was_whole)))
        if jolted:  # their places were reckoned with the old velocity
            states.start_over(tracks, real & whole)
        # Half an obstacle, or a bolt of the gantry that hides it, must not lead its track away.
        anchored = states.was_confirmed(tracks) | (tracks.sure_obstacle & (tracks.occluded | ~seen))
        _drag(tracks, misses, moved & ~anchored, observation.elapsed_s)
        _smooth(tracks, misses, riding & ~changed)

    def _changes(
        self, tracks: Tracks, observation: Observation, riding: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether the detector's shape, and its heading or kind, have changed since the last second look.

        The answers for a track that was not seen mean nothing.
        """
        found = observation.detections
        sides_px = tracks.looked_outline[:, 2:4]
        growths = np.abs(tracks.outline[:, 2:4] - sides_px).max(axis=1)
        growths /= sides_px[:, 0] + SMALL_GRAINS * observation.projection.grain_px
        reshaped = growths > self._growth.tolerance

        periods_deg = tracks.period_deg
        turns = (found.headings_deg[tracks.detection] - tracks.looked_heading_deg) / periods_deg
        turns_deg = np.abs(turns - np.rint(turns)) * periods_deg
        turns_deg[periods_deg < 180] /= CORNER_VAGUENESS
        turned = turns_deg > self._turn_deg.tolerance

        probabilities = found.kind_probabilities[tracks.detection, tracks.looked_kind]
        swapped = probabilities < tracks.looked_probability - KIND_DROP

        self._growth.learn(growths[riding])
        self._turn_deg.learn(turns_deg[riding & np.isfinite(turns_deg)])
        return reshaped, turned | swapped


def admit(tracks: Tracks, observation: Observation, occlusion: OcclusionWatch, ignored: np.ndarray) -> Tracks:
    """The tracks, and a new one for each detection that is none of them, nor on or beside a gantry.

    `ignored` is a mask of the detections that get none in any case.
    """
    unclaimed = ~ignored
    unclaimed[tracks.detection[tracks.seen]] = False
    rows = np.flatnonzero(unclaimed)
    rows = rows[~occlusion.is_over(observation.detections.outlines[rows])]
    if not len(rows):
        return tracks
    new = Tracks.new(len(rows))
    new.detection[:] = rows
    _take_detections(new, observation)
    new.on_surface[:] = observation.surface.may_be(observation.surface.colour_round(new.outline))
    # Until its first look, a track is where the detector saw it.
    new.looked_outline[:] = new.outline
    new.rough_place[:] = observation.points[rows] - observation.travel_at(new)
    new.place[:] = new.rough_place
    return tracks.joined(new)


def _take_detections(tracks: Tracks, observation: Observation) -> None:
    seen = tracks.seen
    rows = tracks.detection[seen]
    tracks.outline[seen] = observation.detections.outlines[rows]
    tracks.whole[seen] = whole_in(observation.detections.boxes[rows], observation.projection.size_px)
    tracks.seen_s[seen] = observation.time_s


def _correct_belt(tracks: Tracks, observation: Observation, riding: np.ndarray) -> tuple[np.ndarray, bool]:
    """By the riding tracks. Returns what each track then misses by, and whether the belt was jolted."""
    confirmed = int(np.count_nonzero(states.was_confirmed(tracks) & tracks.seen & ~tracks.occluded))
    quorum = max(WITNESSES, confirmed // 3) if confirmed else 1
    points = observation.projection.remove_parallax(observation.points[tracks.detection], tracks.height)
    travels = points - tracks.rough_place
    misses = travels - observation.travel_at(tracks)
    jolted = observation.belt.correct(misses[riding], quorum)
    return travels - observation.travel_at(tracks), jolted


def _smooth(tracks: Tracks, misses: np.ndarray, calm: np.ndarray) -> None:
    """Average the noise out of what the detections are compared with. A miss common to all is the belt's."""
    count = np.count_nonzero(calm)
    if not count:
        return
    weights = SMOOTHING * calm
    common_miss = misses @ calm / count
    tracks.rough_place += weights * (misses - common_miss)
    sides_px = tracks.looked_outline[:, 2:4]
    sides_px += weights[:, None] * (tracks.outline[:, 2:4] - sides_px)


def _drag(tracks: Tracks, misses: np.ndarray, loose: np.ndarray, elapsed_s: float) -> None:
    """Let tracks that move by themselves follow their detections. One move is a nudge; two are a velocity."""
    moves = loose * misses
    tracks.slip = tracks.moving * moves / elapsed_s
    tracks.rough_place += moves
    tracks.place += moves
    tracks.moving = np.where(tracks.seen, loose, tracks.moving)

"""Whether the camera is still where it was: do the picture's landmarks keep their places?

A few landmarks that vanish mean nothing, since parts are taken and a gantry passes. It takes landmarks that
are found again elsewhere, all by one shift, turn or zoom. A belt does that too, but it goes on moving.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from boltseye.metrology.camera import Camera
from boltseye.tracking.landmarks import MOST, Landmarks, Thumbnail
from boltseye.tracking.observation import Observation
from boltseye.tracking.occlusion import OcclusionWatch
from boltseye.tracking.outlook import Outlook
from boltseye.tracking.projection import as_pairs
from boltseye.tracking.scenery import SceneryWatch

# Distances are in the thumbnail's pixels. One is about 0.65 mm, in a field of 210 mm.
IN_PLACE = 0.5
MOVED = 0.75
AGREEMENT = 1.5  # of a landmark with the motion of the others
CARRIED_OFF = 4  # by a belt: the tracker takes less to notice that one has stopped
MOST_ZOOM = 1.4
MOST_TURN_DEG = 30  # beyond this, a patch no longer looks like itself
BASELINE = 20  # between two landmarks from which a turn and a zoom are worked out
MOST_TRIALS = 600

WITNESSES = 3  # landmarks that prove a motion, or disprove it
AGREEING_SHARE = 0.25  # of all landmarks: a bump takes some out of the picture, and a gantry hides others
NEARLY_ALL = 0.8
DISPROVING_SHARE = 0.2  # of those that moved: so many that stayed show that it was not the camera
LEAST_SPREAD = 0.4  # of all landmarks, that those in their places must have
SHIFT_SPREAD = 0.25  # of a shift: if the landmarks differ by more, it is a turn or a zoom

ENOUGH = MOST * 3 // 4
CHOOSE_EVERY_S = 1.5  # while there are fewer
EARLY_VIEWS = 3  # the first may still show the edge of a gantry that is leaving
EARLY_VIEW_EVERY_S = 0.25
SEARCH_EVERY_S = 0.4  # while searching finds nothing
PROBATION_S = 0.7  # a later landmark counts once it has kept its place so long
PATIENCE_S = 3.0
FORGET_S = 2.0  # a landmark that is missing in plain sight, while others are in place
FORGET_ALL_S = 10.0  # and while none is: a hand may cover the lens as it bumps the camera
REST_S = 0.2  # a shifted picture that rests so long was no belt
RUN_S, RUN_FRAMES = 0.25, 3  # one that goes on so long is a belt


class Motion(NamedTuple):
    rows: np.ndarray  # of the landmarks that moved
    shifts: np.ndarray  # of each


@dataclass(frozen=True)
class Mounting:
    """What one watch hands on to the next."""

    landmarks: Landmarks
    moved: bool = False
    jumped: bool = False
    has_belt: bool = False  # the surface has been seen to run
    outlook: Outlook | None = None

    def seen_from(self, new: Camera, old: Camera) -> Self:
        """Once the camera's move is accounted for. The landmarks are learnt again."""
        outlook = self.outlook.seen_from(new, old) if self.outlook else None
        return type(self)(Landmarks.none(), has_belt=self.has_belt, outlook=outlook)

    def to_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"moved": self.moved, "jumped": self.jumped, "has_belt": self.has_belt}
        if self.outlook:
            fields |= self.outlook.to_fields()
        return fields | {"landmarks": self.landmarks.to_records()}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        landmarks = Landmarks.from_records(fields["landmarks"])
        outlook = Outlook.from_fields(fields) if "cells" in fields else None
        flags = bool(fields["moved"]), bool(fields["jumped"]), bool(fields.get("has_belt"))
        return cls(landmarks, *flags, outlook)


class MountingWatch:
    def __init__(self, earlier: Mounting | None = None) -> None:
        earlier = earlier or Mounting(Landmarks.none())
        self.moved = earlier.moved
        self.jumped = earlier.jumped  # all parts did, across a running belt: no landmark can undo that
        self.scenery = SceneryWatch(earlier.has_belt)
        self._landmarks = earlier.landmarks
        self._is_held = len(earlier.landmarks) > 0
        self._run: list[tuple[float, complex]] = []  # times and shifts, of a belt or of a bump
        self._shifted = Landmarks.none(), np.empty(0, complex)  # in the run's last frame, and by how much
        self._began_s = -math.inf  # the landmarks that were chosen by then need no probation
        self._open_views = 0  # in which landmarks were chosen with nothing large in view
        self._undisturbed_s = -math.inf
        self._at_rest_s = -math.inf  # the last frame in which no belt was seen to run
        self._chosen_s = -math.inf
        self._searched_s = -math.inf

    @property
    def undecided(self) -> bool:
        """The whole picture has shifted or changed, and the next frames will tell why."""
        return bool(self._run) or self.scenery.missing

    def hold(self) -> None:
        """A hand, a blur or the dark may hide a bump. So the next frame keeps the landmarks as they are."""
        self._is_held = True

    def memory(self, outlook: Outlook | None) -> Mounting:
        landmarks = self._landmarks.only(self._trusted() | self.moved)
        return Mounting(landmarks, self.moved, self.jumped, self.scenery.has_belt, outlook)

    def update(self, observation: Observation, occlusion: OcclusionWatch) -> None:
        thumbnail = Thumbnail(observation.surface.image)
        time_s = observation.time_s
        landmarks = self._landmarks
        if self._is_held:
            self._resume(time_s)
        offsets = np.abs(landmarks.offsets_from(thumbnail, landmarks.points))
        in_place = offsets < IN_PLACE
        landmarks.seen_s[in_place] = time_s
        if self.moved:  # until it is put back
            self.moved = bool(2 * np.count_nonzero(in_place) < len(landmarks))
            return

        self._mark_fixed(in_place, thumbnail, observation)
        trusted = self._trusted()
        looks_undisturbed = _look_undisturbed(landmarks.points[trusted], offsets[trusted])
        is_hidden = np.zeros_like(in_place)
        if occlusion.sees_anything:
            is_hidden = occlusion.is_over(landmarks.outlines_in(thumbnail))
        if observation.belt.changing or self._run:  # the parts have jumped, and wood grain may seem to stay
            looks_undisturbed &= _are_nearly_all(in_place[trusted & ~is_hidden])
        if not looks_undisturbed:
            is_hidden |= occlusion.is_strip_over(landmarks.outlines_in(thumbnail), observation.surface)
        self.scenery.update(landmarks, trusted, in_place, is_hidden, observation)
        if looks_undisturbed:
            self._undisturbed_s = time_s
            self._run.clear()
            self._forget(time_s, FORGET_S, trusted | in_place, is_hidden)
        elif self._run or time_s - self._searched_s >= SEARCH_EVERY_S:
            self._investigate(thumbnail, time_s, trusted, in_place, ~is_hidden)
        else:
            return
        # New landmarks would vouch for the new view, so the old ones are searched for a while first.
        patient = 0 < time_s - self._undisturbed_s < PATIENCE_S
        if not (self.moved or self.undecided or self.scenery.unseen or patient):
            self._choose(thumbnail, time_s, occlusion)

    def unmoved_px(self, image: np.ndarray) -> np.ndarray:
        thumbnail = Thumbnail(image)
        points = self._landmarks.points
        in_place = np.abs(self._landmarks.offsets_from(thumbnail, points)) < IN_PLACE
        return as_pairs(points[in_place]) * thumbnail.scale

    def sharpness(self, image: np.ndarray) -> float:
        """Of the landmarks in their places, as a share of what it was. NaN if too few can tell."""
        shares = self._landmarks.only(self._trusted()).sharpness_in(Thumbnail(image))
        return float(np.median(shares)) if len(shares) >= WITNESSES else math.nan

    def _resume(self, time_s: float) -> None:
        """As if the landmarks had been seen a moment ago."""
        self._is_held = False
        self._undisturbed_s = time_s - REST_S
        self._landmarks.seen_s[self._trusted()] = time_s
        self.scenery.excuse(time_s)

    def _mark_fixed(self, in_place: np.ndarray, thumbnail: Thumbnail, observation: Observation) -> None:
        """The landmarks that a belt would have carried away by now.

        To the tracker, a bump or a belt that has just stopped may look like a slow belt for some frames.
        """
        time_s = observation.time_s
        belt = observation.belt
        if not (belt.running and belt.witnessed):
            self._at_rest_s = time_s
            return
        speed = abs(belt.velocity) / (observation.projection.pixel * thumbnail.scale)
        carried_off_s = time_s - CARRIED_OFF / speed  # what lay on the belt then has left its place
        if self._at_rest_s > carried_off_s or self._run or self.scenery.lost:
            return
        self._landmarks.fixed |= in_place & (self._landmarks.found_s <= carried_off_s)
        self.scenery.note_belt()

    def _trusted(self) -> np.ndarray:
        """The fixed landmarks if there are enough, or else all that have stood for a while."""
        landmarks = self._landmarks
        if np.count_nonzero(landmarks.fixed) >= WITNESSES:
            return landmarks.fixed.copy()
        stood_s = landmarks.seen_s - landmarks.found_s
        has_stood = np.where(landmarks.found_s <= self._began_s, stood_s > 0, stood_s >= PROBATION_S)
        return has_stood | landmarks.fixed

    def _investigate(
        self,
        thumbnail: Thumbnail,
        time_s: float,
        trusted: np.ndarray,
        in_place: np.ndarray,
        in_sight: np.ndarray,
    ) -> None:
        # A landmark that a gantry hides would be "found" in any other that looks like it.
        suspects = self._landmarks.only(trusted & in_sight)
        motion = _common_motion(suspects, thumbnail, in_place[trusted & in_sight])
        if motion is None and self._run and np.count_nonzero(trusted & in_place) < WITNESSES:
            suspects, shifts = self._shifted
            motion = _lasting_motion(suspects, shifts, thumbnail)
        if motion is None:
            self._searched_s = time_s
            self._run.clear()
            if not self.scenery.missing:
                self._forget(time_s, FORGET_ALL_S, trusted | in_place, ~in_sight)
            return

        shift = complex(motion.shifts.mean())
        self._run.append((time_s, shift))
        self._shifted = suspects.only(motion.rows), motion.shifts
        turned_or_zoomed = np.median(np.abs(motion.shifts - shift)) > SHIFT_SPREAD * abs(shift)
        if suspects.fixed.all() or turned_or_zoomed or _has_come_to_rest(self._run):
            self.moved = True
            self.scenery.excuse(time_s)
            self._landmarks = suspects.only(motion.rows)
            self._run.clear()
        elif _is_a_belt(self._run):
            self.scenery.note_belt()
            hidden_scenery = self._landmarks.scenery & ~in_sight
            self._landmarks = self._landmarks.only(in_place | hidden_scenery)
            self._run.clear()

    def _forget(self, time_s: float, memory_s: float, spared: np.ndarray, is_hidden: np.ndarray) -> None:
        landmarks = self._landmarks
        memories_s = np.where(landmarks.fixed, FORGET_ALL_S, memory_s)
        kept = spared & (is_hidden | (time_s - landmarks.seen_s <= memories_s))
        if not kept.all():
            self._landmarks = landmarks.only(kept)

    def _choose(self, thumbnail: Thumbnail, time_s: float, occlusion: OcclusionWatch) -> None:
        """A gantry may hide the scenery at first, and a working one uncovers it only for a moment."""
        is_early_view = self._open_views < EARLY_VIEWS and not occlusion.sees_anything
        interval_s = EARLY_VIEW_EVERY_S if is_early_view else CHOOSE_EVERY_S
        if time_s - self._chosen_s < interval_s or len(self._landmarks) >= ENOUGH:
            return
        self._open_views += is_early_view
        if is_early_view or self._chosen_s == -math.inf:
            self._began_s = time_s
        self._chosen_s = time_s
        new = Landmarks.choose(thumbnail, self._landmarks.points, time_s)
        self._landmarks = self._landmarks.joined(new.only(~occlusion.is_over(new.outlines_in(thumbnail))))


def _look_undisturbed(points: np.ndarray, offsets: np.ndarray) -> bool:
    """A quick look, which spares most frames a search."""
    if len(offsets) < WITNESSES:
        return True
    in_place = np.count_nonzero(offsets < IN_PLACE)
    displaced = np.count_nonzero(offsets >= IN_PLACE)
    if in_place < max(2, DISPROVING_SHARE * len(offsets)) or displaced >= max(WITNESSES, in_place / 3):
        return False
    # A turn or a zoom leaves the landmarks near its centre in their places.
    return bool(points[offsets < IN_PLACE].std() >= LEAST_SPREAD * points.std())


def _are_nearly_all(flags: np.ndarray) -> bool:
    return len(flags) < WITNESSES or bool(flags.mean() >= NEARLY_ALL)


def _common_motion(landmarks: Landmarks, thumbnail: Thumbnail, in_place: np.ndarray) -> Motion | None:
    """The one shift, turn and zoom that carries enough landmarks to where they are now, if there is one."""
    rows, points = landmarks.search(thumbnail)
    matched = len(set(rows.tolist()))
    fewest = max(WITNESSES, AGREEING_SHARE * len(landmarks))
    if matched < fewest:
        return None
    factor, offset = _best_similarity(landmarks.points[rows], points)
    beyond_chance = 2 * len(rows) / matched  # the more choices each has, the more landmarks agree by chance
    if landmarks.fixed.all():  # a belt's rails have few, at the picture's edge
        remaining = np.count_nonzero(thumbnail.holds(factor * landmarks.points + offset))
        beyond_chance = min(beyond_chance, NEARLY_ALL * remaining)
    agree = np.abs(factor * landmarks.points[rows] + offset - points) < AGREEMENT
    rows = rows[agree]
    points = points[agree]
    if len(rows) < max(fewest, beyond_chance):
        return None

    found = landmarks.only(rows)
    shifts = points + np.nan_to_num(found.offsets_from(thumbnail, points)) - found.points
    moved = np.abs(shifts) > MOVED
    if np.count_nonzero(moved) < max(WITNESSES, AGREEING_SHARE * len(rows)):
        return None
    motion = Motion(rows[moved], shifts[moved])
    stayed = in_place & _speak_against(motion, landmarks, thumbnail)
    return None if np.count_nonzero(stayed) >= max(2, DISPROVING_SHARE * len(rows)) else motion


def _speak_against(motion: Motion, landmarks: Landmarks, thumbnail: Thumbnail) -> np.ndarray:
    """Which landmarks fit their old places better than those to which the motion would take them.

    Wood grain fits well all along its lines, and the centre of a turn or a zoom does not move at all.
    """
    line = np.polyfit(landmarks.points[motion.rows], motion.shifts, 1)
    expected_shifts = np.polyval(line, landmarks.points)
    here = landmarks.likeness_at(thumbnail, landmarks.points)
    there = landmarks.likeness_at(thumbnail, landmarks.points + expected_shifts)
    # A belt that sets off makes a slight shift, and its rails still agree with that.
    least_shift = 0 if _is_slight_shift(motion.shifts) else AGREEMENT
    return (here > there) & (np.abs(expected_shifts) > least_shift)


def _is_slight_shift(shifts: np.ndarray) -> bool:
    shift = shifts.mean()
    return bool(abs(shift) < 2 * AGREEMENT and np.median(np.abs(shifts - shift)) < IN_PLACE)


def _lasting_motion(landmarks: Landmarks, shifts: np.ndarray, thumbnail: Thumbnail) -> Motion | None:
    """The same shifts again. A gantry may leave too few landmarks to find them, but enough to confirm."""
    offsets = landmarks.offsets_from(thumbnail, landmarks.points + shifts)
    rows = np.flatnonzero(np.abs(offsets) < IN_PLACE)
    return Motion(rows, shifts[rows]) if len(rows) >= WITNESSES else None


def _best_similarity(old: np.ndarray, new: np.ndarray) -> tuple[complex, complex]:
    """The factor and offset with `new = factor * old + offset` for most points, as in RANSAC.

    OpenCV's own may shrink all the points onto one, since many landmarks look alike.
    """
    first, second = np.nonzero(np.triu(np.abs(old[:, None] - old) > BASELINE))
    factors = (new[first] - new[second]) / (old[first] - old[second])
    zooms = np.abs(factors)
    plausible = (
        (zooms < MOST_ZOOM) & (zooms > 1 / MOST_ZOOM) & (np.abs(np.angle(factors, deg=True)) < MOST_TURN_DEG)
    )
    trials = np.flatnonzero(plausible)
    if not len(trials):
        return 1, 0
    trials = trials[:: len(trials) // MOST_TRIALS + 1]
    offsets = new[first[trials]] - factors[trials] * old[first[trials]]
    votes = (np.abs(factors[trials, None] * old + offsets[:, None] - new) < AGREEMENT).sum(axis=1)
    return complex(factors[trials[votes.argmax()]]), complex(offsets[votes.argmax()])


def _has_come_to_rest(run: list[tuple[float, complex]]) -> bool:
    now_s, shift = run[-1]
    for time_s, earlier_shift in reversed(run):
        if abs(shift - earlier_shift) > IN_PLACE:
            return False
        if now_s - time_s >= REST_S:
            return True
    return False


def _is_a_belt(run: list[tuple[float, complex]]) -> bool:
    """Whether the picture has gone further in every frame, for long enough."""
    if len(run) < RUN_FRAMES or run[-1][0] - run[0][0] < RUN_S:
        return False
    distances = [abs(shift) for _, shift in run]
    steps = [later - earlier for earlier, later in itertools.pairwise(distances)]
    return min(steps) > 0 and min(steps[-2:]) > max(steps) / 4

"""Whether the fixed things round the work area are still in view.

After a large turn, or among landmarks that look alike, no search finds where they went. But if all of them
are gone, nothing vouches for the camera either.
"""

import math

import numpy as np

from boltseye.tracking.landmarks import Landmarks
from boltseye.tracking.observation import Observation

LEAST_SCENERY = 5  # fewer landmarks may all be on one tool that is taken away
LEAST_MISSING = 3  # of those, in plain sight
LEAST_IN_PLACE = 2  # one may match by chance
MARK_EVERY_S = 1.5
LOST_S = 1.0  # without the scenery, while parts lie still; a belt that took it away shows sooner


class SceneryWatch:
    def __init__(self, has_belt: bool) -> None:
        self.has_belt = has_belt  # from then on, only what stands still while it runs joins the scenery
        self.unseen = False  # no landmark is in its place, though a gantry may simply hide them
        self.missing = False  # and no gantry accounts for that
        self.lost = False  # it has been missing for long, and no belt accounts for that
        self._was_jolted = False  # the parts have jumped, and no landmark has been in its place since
        self._marked_s = -math.inf
        self._vouched_s = -math.inf  # when landmarks were last in their places
        self._excused_s = -math.inf

    def excuse(self, time_s: float) -> None:
        """Something else accounts for it just now."""
        self._excused_s = time_s
        self.missing = self.lost = False

    def note_belt(self) -> None:
        """A belt that first runs accounts for the parts' jump."""
        if not self.has_belt:
            self._was_jolted = False
            self.missing = False
        self.has_belt = True

    def update(
        self,
        landmarks: Landmarks,
        trusted: np.ndarray,
        in_place: np.ndarray,
        is_hidden: np.ndarray,
        observation: Observation,
    ) -> None:
        time_s = observation.time_s
        belt = observation.belt
        has_parts = belt.steady and len(observation.detections) > 0  # so the view is of no calibration board
        is_due = not self.has_belt and time_s - self._marked_s >= MARK_EVERY_S
        if is_due and has_parts and in_place.any():
            self._marked_s = time_s
            landmarks.mark_scenery(in_place, observation.surface, observation.detections.boxes)

        if np.count_nonzero(trusted & in_place) >= LEAST_IN_PLACE:
            self._vouched_s = time_s
            self._was_jolted = False
            self.unseen = False
            self.excuse(time_s)
            return

        scenery = trusted & (landmarks.fixed | landmarks.scenery)
        self.unseen = bool(np.count_nonzero(scenery) >= LEAST_MISSING)
        self._was_jolted |= belt.changing and not self.has_belt
        if np.count_nonzero(scenery) < LEAST_SCENERY:
            self.missing = False
        elif self._was_jolted:
            self.missing = True
        elif not self.missing:  # once it is, only seeing it again will do
            was_in_place = landmarks.seen_s >= self._vouched_s
            self.missing = bool(np.count_nonzero(scenery & was_in_place & ~is_hidden) >= LEAST_MISSING)

        no_belt_took_it = self.has_belt or (has_parts and not belt.velocity)
        if not self.missing or not (no_belt_took_it or self.lost):
            self._excused_s = time_s
        self.lost = time_s - self._excused_s >= LOST_S

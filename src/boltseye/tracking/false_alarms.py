"""False alarms that keep their places in the picture while a belt runs, such as the slots in its rails.

The detector finds them only now and then, and the belt carries their tracks away meanwhile. Each time, they
would get a new track and new looks.
"""

import numpy as np

from boltseye.tracking.observation import Observation

SAME_GRAINS = 5  # in position, length and width: a part on the belt is so near for a moment at most
MEMORY_S = 20.0


class FixedFalseAlarms:
    def __init__(self) -> None:
        self._outlines = np.empty((0, 5))
        self._dismissed_s = np.empty(0)

    def remember(self, outlines: np.ndarray, time_s: float) -> None:
        """A second look has just found no part at these."""
        kept = time_s - self._dismissed_s < MEMORY_S
        self._outlines = np.concatenate([self._outlines[kept], outlines])
        self._dismissed_s = np.append(self._dismissed_s[kept], np.full(len(outlines), time_s))

    def among(self, observation: Observation) -> np.ndarray:
        """A mask of the detections. One that the detector is sure of always gets its look."""
        detections = observation.detections
        if not observation.belt.velocity:
            return np.zeros(len(detections), bool)
        recent = self._outlines[observation.time_s - self._dismissed_s < MEMORY_S]
        differences_px = np.abs(detections.outlines[:, None, :4] - recent[:, :4]).max(axis=2)
        is_known = (differences_px < SAME_GRAINS * observation.projection.grain_px).any(axis=1)
        return is_known & (detections.scores < observation.settings.min_score)

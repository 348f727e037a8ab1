"""Everything that the tracker's steps need to know of one frame."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.tracking.belt import Belt
from boltseye.tracking.view import View


class Limits(Protocol):
    """The part of the pipeline's settings that tracking reads."""

    @property
    def min_score(self) -> float: ...
    @property
    def max_overlap(self) -> float: ...
    @property
    def gripper_radius_mm(self) -> float: ...
    @property
    def readout_ms(self) -> float: ...


@dataclass(frozen=True)
class Frame:
    image: np.ndarray
    time_s: float  # of its middle row
    elapsed_s: float
    detections: Detections
    points: np.ndarray  # where each detection's ray meets the plane
    limits: Limits
    view: View
    belt: Belt

    def travel_at(self, tracks: np.ndarray) -> np.ndarray:
        """The belt's, as each track was exposed: a rolling shutter reaches the lower rows later."""
        creep = self.belt.velocity * self.limits.readout_ms / 1000
        return tracks["outline"][:, 1] * (creep / self.view.size_px[1]) + (self.belt.travel - creep / 2)

    def real(self, tracks: np.ndarray) -> np.ndarray:
        """False for a false alarm. It is tracked all the same, so that it need not be looked at again."""
        return tracks["score"] >= self.limits.min_score

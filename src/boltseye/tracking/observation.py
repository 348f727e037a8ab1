"""Everything that the tracker's steps need to know of one frame."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.tracking.belt import Belt
from boltseye.tracking.projection import Projection
from boltseye.tracking.surface import Surface
from boltseye.tracking.tracks import Tracks


class TrackingSettings(Protocol):
    """The part of the pipeline's settings that tracking reads."""

    @property
    def min_score(self) -> float: ...
    @property
    def max_overlap(self) -> float: ...
    @property
    def gripper_radius_mm(self) -> float: ...
    @property
    def readout_ms(self) -> float: ...
    @property
    def obstruction_mm(self) -> float: ...
    @property
    def own_class_height_mm(self) -> float: ...


@dataclass(frozen=True)
class Observation:
    surface: Surface  # it holds the picture
    time_s: float  # of its middle row
    elapsed_s: float  # since the frame before
    detections: Detections
    points: np.ndarray  # where each detection's ray meets the plane
    settings: TrackingSettings
    projection: Projection
    belt: Belt
    unchanged: bool  # no pixel shows a change since the frames before

    def travel_at(self, tracks: Tracks) -> np.ndarray:
        """The belt's, as each track was exposed: a rolling shutter reaches the lower rows later."""
        travel_in_readout = self.belt.velocity * self.settings.readout_ms / 1000
        below_middle = tracks.outline[:, 1] / self.projection.size_px[1] - 0.5
        return self.belt.travel + below_middle * travel_in_readout

    def is_real(self, tracks: Tracks) -> np.ndarray:
        """False for a false alarm. It is tracked all the same, so that it need not be looked at again."""
        return tracks.measured & (tracks.score >= self.settings.min_score)

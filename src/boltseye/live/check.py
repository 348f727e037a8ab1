"""The check of a taught frame: the spots that the tip is sent to, and what a miss there shows."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boltseye.errors import UserError
from boltseye.live.loop import Sight
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.machine import TOLERANCE_MM
from boltseye.scene import Pause

MAX_CHECK_MISS_MM = 2 * TOLERANCE_MM  # the eye errs once in teaching, and once more in checking
FAR_SHARE = 0.3  # of the picture's longer side


@dataclass(frozen=True)
class Target:
    """The spot that the check is about."""

    pixel: tuple[float, float]
    machine_mm: tuple[float, float]
    seen_since_bump: bool = False  # so the check can show that the camera has not moved after all

    @classmethod
    def at_part(cls, sight: Sight, track_id: int) -> Self:
        part = sight.part(track_id)
        if part.x_mm is None or part.y_mm is None:
            raise UserError("that part has no millimetres; choose one nearer the middle")
        bumped = bool(sight.scene and sight.scene.pause == Pause.CAMERA_MOVED)
        return cls(part.outline[:2], (part.x_mm, part.y_mm), bumped)

    @classmethod
    def at_mark(cls, calibration: Calibration, mark_mm: np.ndarray) -> Self:
        column, row = calibration.camera.project(mark_mm) + 0.5
        x_mm, y_mm = calibration.to_machine(mark_mm[:2]).tolist()
        return cls((column, row), (x_mm, y_mm))

    def is_far_from(self, other: Self, calibration: Calibration) -> bool:
        return math.dist(self.pixel, other.pixel) >= FAR_SHARE * max(calibration.camera.image_size)


def after_check(calibration: Calibration, miss_mm: float) -> Calibration:
    """With its worst miss so far. If this one was too large, it is no longer taught."""
    worst_mm = round(max(miss_mm, calibration.check_miss_mm or 0), 3)
    if miss_mm > MAX_CHECK_MISS_MM:
        calibration = replace(calibration, machine_from_plane=np.eye(2, 3), touched=False)
    return replace(calibration, check_miss_mm=worst_mm)

"""From points in the picture to points in space, allowing for how high each one is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltseye.measuring.gauge import Readings
from boltseye.metrology.camera import Camera

UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Sightlines:
    """The rays through N parts' key points. Where along each ray the point lies follows from its height."""

    eye_mm: np.ndarray  # (3,)
    ends: np.ndarray  # (N, 2, 3) head and tip; for a flat part, its top face's centre twice
    corners: np.ndarray  # (N, 2, 3) in the plane: towards a corner, were it a hexagon, and were it a square
    step_rad: np.ndarray  # (N, 2) the angle that a crop pixel spans, at the head and at the middle

    @classmethod
    def through(cls, camera: Camera, readings: Readings, lying: np.ndarray) -> Self:
        middles_px = np.where(lying[:, None], readings.middles_px, readings.tops_px) - 0.5
        reaches_px = readings.reaches_px * lying[:, None]
        heads_px, steps_px = middles_px - reaches_px, readings.steps_px
        points_px = heads_px, middles_px + reaches_px, middles_px, heads_px + steps_px, middles_px + steps_px
        rays = camera.rays(
            np.hstack([np.stack(points_px, axis=1), middles_px[:, None] + readings.corners_px])
        )
        rays[..., 2] = np.minimum(rays[..., 2], -0.01)  # nothing on the plane is seen above the horizon
        step_rad = np.linalg.norm(rays[:, 3:5] - rays[:, [0, 2]], axis=2)
        # The gauge gives a corner as if the nut faced the camera. Tip it back on to the plane.
        towards_eye, corners = -rays[:, 2:3], rays[:, 5:] - rays[:, 2:3]
        corners -= corners[..., 2:] / (1 + towards_eye[..., 2:]) * (towards_eye + UP)
        return cls(camera.position_mm, rays[:, :2], corners, step_rad)

    def ranges_mm(self, heights_mm: np.ndarray) -> np.ndarray:
        return (heights_mm - self.eye_mm[2]) / self.ends[..., 2]

    def ends_mm(self, heights_mm: np.ndarray) -> np.ndarray:
        """(N, 2, 3), given the (N, 2) heights of the ends."""
        return self.eye_mm + self.ends * self.ranges_mm(heights_mm)[..., None]

    def scale(self, rests: np.ndarray, lying: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the ends' heights in crop pixels: those in mm, and a crop pixel in mm at head and middle.

        The scale depends on the height and the height on the scale, so solve for both at once.
        """
        rests = np.maximum(np.where(lying[:, None], rests, rests.mean(axis=1, keepdims=True)), 0)
        slants = -1 / self.ends[..., 2]
        middle_mm = (
            self.eye_mm[2] * slants.mean(axis=1) / (1 / self.step_rad[:, 1] + (rests * slants).mean(axis=1))
        )
        heights_mm = rests * middle_mm[:, None]
        return heights_mm, np.column_stack(
            [self.ranges_mm(heights_mm)[:, 0] * self.step_rad[:, 0], middle_mm]
        )

"""From points in the picture to points in space, allowing for how high each one is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltseye.measuring.gauge import Readings
from boltseye.measuring.solids import UP
from boltseye.metrology.camera import Camera

MIN_DESCENT = 0.01  # of a unit ray: nothing on the plane is seen above the horizon


@dataclass(frozen=True)
class Sightlines:
    """The rays through N parts' key points. Where along each ray the point lies follows from its height."""

    eye_mm: np.ndarray  # (3,)
    ends: np.ndarray  # (N, 2, 3) head and tip; for a flat part, its top face's centre twice
    corners: np.ndarray  # (N, 2, 3) in the plane: towards a corner, for each of the gauge's CORNER_SIDES
    step_rad: np.ndarray  # (N, 2) the angle that a crop pixel spans, at the head and at the middle

    @classmethod
    def through(cls, camera: Camera, readings: Readings, lying: np.ndarray) -> Self:
        middles_px = np.where(lying[:, None], readings.middles_px, readings.tops_px) - 0.5
        reaches_px = readings.reaches_px * lying[:, None]
        heads_px = middles_px - reaches_px
        points_px = [
            heads_px,
            middles_px + reaches_px,
            middles_px,
            heads_px + readings.steps_px,
            middles_px + readings.steps_px,
            middles_px + readings.corners_px[:, 0],
            middles_px + readings.corners_px[:, 1],
        ]
        rays = camera.rays(np.stack(points_px))
        rays[..., 2] = np.minimum(rays[..., 2], -MIN_DESCENT)
        heads, tips, middles, beside_heads, beside_middles, *to_corners = rays

        steps = np.stack([beside_heads - heads, beside_middles - middles], axis=1)
        # The gauge gives a corner as if the nut faced the camera. Tip it back on to the plane.
        towards_eye = -middles[:, None]
        corners = np.stack(to_corners, axis=1) + towards_eye
        corners -= corners[..., 2:] / (1 + towards_eye[..., 2:]) * (towards_eye + UP)
        return cls(
            camera.position_mm, np.stack([heads, tips], axis=1), corners, np.linalg.norm(steps, axis=2)
        )

    def ranges_mm(self, heights_mm: np.ndarray) -> np.ndarray:
        """(N, 2) from the lens to the ends, given their heights."""
        return (heights_mm - self.eye_mm[2]) / self.ends[..., 2]

    def ends_mm(self, heights_mm: np.ndarray) -> np.ndarray:
        """(N, 2, 3), given the (N, 2) heights of the ends."""
        return self.eye_mm + self.ends * self.ranges_mm(heights_mm)[..., None]

    def scale(self, rests: np.ndarray, lying: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From the ends' heights in crop pixels: those in mm, and a crop pixel in mm at head and middle.

        The scale depends on the height and the height on the scale, so solve for both at once.
        """
        rests = np.where(lying[:, None], rests, rests.mean(axis=1, keepdims=True))
        rests = np.maximum(rests, 0)
        slants = -1 / self.ends[..., 2]  # millimetres along the ray, for each one of descent
        range_to_plane_mm = self.eye_mm[2] * slants.mean(axis=1)
        range_to_plane_steps = 1 / self.step_rad[:, 1] + (rests * slants).mean(axis=1)
        middle_step_mm = range_to_plane_mm / range_to_plane_steps
        heights_mm = rests * middle_step_mm[:, None]
        head_step_mm = self.ranges_mm(heights_mm)[:, 0] * self.step_rad[:, 0]
        return heights_mm, head_step_mm, middle_step_mm

"""The camera model: OpenCV's pinhole with lens distortion, placed over the work plane.

Pixels here are OpenCV's, with the centre of the first pixel at (0, 0); boxes count from its corner.
The plane's frame is in millimetres, right-handed, with Z up towards the camera.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

SCALE_FOCAL_RATIO = 1000.0
FOLD_SLOPE = 0.05  # of the distorted radius against the true one: below this, the polynomial is turning back
LOOKING_DOWN = np.diag([1.0, -1.0, -1.0])
NEWTON_STEPS = 20
NEWTON_TOLERANCE = 1e-7  # in focal lengths


@dataclass(frozen=True, eq=False)
class Camera:
    image_size: tuple[int, int]  # width, height
    matrix: np.ndarray  # (3, 3)
    distortion: np.ndarray  # k1, k2, p1, p2, k3
    rotation: np.ndarray  # (3, 3), camera from plane
    translation_mm: np.ndarray  # (3,)

    @classmethod
    def looking_at(
        cls,
        image_size: tuple[int, int],
        focal_px: float,
        distance_mm: float,
        target_mm: tuple[float, float] = (0.0, 0.0),
        tilt_deg: float = 0.0,
        tilt_towards_deg: float = 0.0,
        roll_deg: float = 0.0,
        distortion: ArrayLike = (0.0, 0.0, 0.0, 0.0, 0.0),
    ) -> Self:
        """An ideal camera whose axis meets the plane at `target_mm`."""
        centre_x = (image_size[0] - 1) / 2
        centre_y = (image_size[1] - 1) / 2
        matrix = np.array([[focal_px, 0, centre_x], [0, focal_px, centre_y], [0, 0, 1]], float)
        turns_deg = [tilt_towards_deg, tilt_deg, roll_deg - tilt_towards_deg]
        rotation = LOOKING_DOWN @ Rotation.from_euler("ZYZ", turns_deg, degrees=True).as_matrix().T
        translation_mm = np.array([0, 0, distance_mm]) - rotation @ (*target_mm, 0)
        return cls(image_size, matrix, np.array(distortion, float), rotation, translation_mm)

    @classmethod
    def from_scale(cls, image_size: tuple[int, int], mm_per_px: float) -> Self:
        """A camera too far away to show perspective, with the origin at the picture's bottom-left corner."""
        focal_px = SCALE_FOCAL_RATIO * max(image_size)
        middle_mm = image_size[0] * mm_per_px / 2, image_size[1] * mm_per_px / 2
        return cls.looking_at(image_size, focal_px, focal_px * mm_per_px, middle_mm)

    @property
    def is_scale(self) -> bool:
        """Made by `from_scale`, so it says nothing of how obliquely a part is really seen."""
        return bool(self.matrix[0, 0] >= SCALE_FOCAL_RATIO * max(self.image_size))

    @cached_property
    def position_mm(self) -> np.ndarray:
        return -self.rotation.T @ self.translation_mm

    def project(self, points_mm: ArrayLike) -> np.ndarray:
        """(..., 3) points of the plane's frame to (..., 2) pixels."""
        points_mm = np.asarray(points_mm)
        x, y, z = self.rotation @ points_mm.reshape(-1, 3).T + self.translation_mm[:, None]
        x, y = self._distort(x / z, y / z) if self.distortion.any() else (x / z, y / z)
        (fx, _, cx), (_, fy, cy) = self.matrix[:2]
        return np.column_stack([x * fx + cx, y * fy + cy]).reshape(*points_mm.shape[:-1], 2)

    def rays(self, pixels: ArrayLike) -> np.ndarray:
        """(..., 2) pixels to (..., 3) unit directions in the plane's frame."""
        seen = (np.asarray(pixels, float) - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        x, y = self._undistort(seen[..., 0], seen[..., 1])
        rays = np.stack([x, y, np.ones_like(x)], axis=-1) / np.sqrt(x * x + y * y + 1)[..., None]
        return rays @ self.rotation

    def to_plane(self, pixels: ArrayLike, height_mm: ArrayLike = 0.0) -> np.ndarray:
        """(..., 2) X and Y of the points that are seen at `pixels` and lie `height_mm` above the plane."""
        rays = self.rays(pixels)
        range_mm = (np.asarray(height_mm) - self.position_mm[2]) / rays[..., 2]
        return self.position_mm[:2] + rays[..., :2] * range_mm[..., None]

    def radial_slope(self, pixels: ArrayLike) -> np.ndarray:
        """How the lens squeezes the picture along the radius, at (..., 2) pixels: 1 is not at all."""
        r2 = 1 / (self.rays(pixels) @ self.rotation[2]) ** 2 - 1
        return np.polyval(self._slope_polynomial, np.minimum(r2, self._fold_r2))

    @property
    def _slope_polynomial(self) -> np.ndarray:
        k1, k2, _, _, k3 = self.distortion
        return np.array([7 * k3, 5 * k2, 3 * k1, 1])

    @cached_property
    def _fold_r2(self) -> float:
        """Beyond this squared radius the distortion is held constant, so that every pixel has one ray."""
        roots = np.roots(self._slope_polynomial - (0, 0, 0, FOLD_SLOPE))
        return float(min(roots.real[(roots.imag == 0) & (roots.real > 0)], default=np.inf))

    def _distort(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        k1, k2, p1, p2, k3 = self.distortion.tolist()
        r2 = np.minimum(x * x + y * y, self._fold_r2)
        gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)) + 2 * (p1 * y + p2 * x)
        return x * gain + p2 * r2, y * gain + p1 * r2

    def _undistort(self, seen_x: np.ndarray, seen_y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Newton's method: OpenCV's fixed-point iteration is still pixels off in a wide lens's corners."""
        k1, k2, _, _, k3 = self.distortion.tolist()
        x = seen_x
        y = seen_y
        for _ in range(NEWTON_STEPS if self.distortion.any() and x.size else 0):
            now_x, now_y = self._distort(x, y)
            miss_x = seen_x - now_x
            miss_y = seen_y - now_y
            if max(np.abs(miss_x).max(), np.abs(miss_y).max()) < NEWTON_TOLERANCE:
                break
            r2 = np.minimum(x * x + y * y, self._fold_r2)
            gain = np.maximum(1 + r2 * (k1 + r2 * (k2 + r2 * k3)), FOLD_SLOPE)
            slope = 2 * (k1 + r2 * (2 * k2 + 3 * r2 * k3)) * (r2 < self._fold_r2)
            radial = slope * (x * miss_x + y * miss_y) / np.maximum(gain + slope * r2, FOLD_SLOPE)
            x = x + (miss_x - radial * x) / gain
            y = y + (miss_y - radial * y) / gain
        return x, y

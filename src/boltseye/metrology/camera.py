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

from boltseye.metrology.distortion import Distortion

SCALE_FOCAL_RATIO = 1000.0
LOOKING_DOWN = np.diag([1.0, -1.0, -1.0])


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
        x, y = self._lens.distort(x / z, y / z)
        (fx, _, cx), (_, fy, cy), _ = self.matrix.tolist()
        pixels = np.empty((len(x), 2))
        pixels[:, 0] = x * fx + cx
        pixels[:, 1] = y * fy + cy
        return pixels.reshape(*points_mm.shape[:-1], 2)

    def rays(self, pixels: ArrayLike) -> np.ndarray:
        """(..., 2) pixels to (..., 3) unit directions in the plane's frame."""
        pixels = np.asarray(pixels, float)
        columns, rows = pixels.reshape(-1, 2).T
        (fx, _, cx), (_, fy, cy), _ = self.matrix.tolist()
        x, y = self._lens.undistort((columns - cx) / fx, (rows - cy) / fy)
        ahead = 1 / np.sqrt(x * x + y * y + 1)
        rays = np.array([x * ahead, y * ahead, ahead]).T @ self.rotation
        return rays.reshape(*pixels.shape[:-1], 3)

    def to_plane(self, pixels: ArrayLike, height_mm: ArrayLike = 0.0) -> np.ndarray:
        """(..., 2) X and Y of the points that are seen at `pixels` and lie `height_mm` above the plane."""
        rays = self.rays(pixels)
        range_mm = (np.asarray(height_mm) - self.position_mm[2]) / rays[..., 2]
        return self.position_mm[:2] + rays[..., :2] * range_mm[..., None]

    def radial_slope(self, pixels: ArrayLike) -> np.ndarray:
        """How the lens squeezes the picture along the radius, at (..., 2) pixels: 1 is not at all."""
        r2 = 1 / (self.rays(pixels) @ self.rotation[2]) ** 2 - 1
        return self._lens.radial_slope(r2)

    @cached_property
    def _lens(self) -> Distortion:
        return Distortion(*self.distortion.tolist())

"""How the picture and the tracker's coordinates relate."""

from functools import cached_property

import numpy as np

from boltseye.metrology.calibration import Calibration

GRAINS = 1280  # along the picture's longer side


def as_points(pairs: np.ndarray) -> np.ndarray:
    """(N, 2) real numbers as (N,) complex ones."""
    return pairs[:, 0] + 1j * pairs[:, 1]


def as_pairs(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points).view(float).reshape(-1, 2)


class Projection:
    """Tolerances count in grains, so that they suit any resolution and any field of view.

    A grain is one pixel of the picture, were it 1280 pixels long.
    """

    def __init__(self, calibration: Calibration | None, size_px: tuple[int, int]) -> None:
        self.calibration = calibration
        self.size_px = size_px
        self.grain_px = max(size_px) / GRAINS
        self.pixel = 1.0  # its side, at the middle of the picture
        self.nadir = 0j  # the point straight under the camera
        self.altitude = np.inf
        self._pixel_corners = np.divide(size_px, 2) + np.array([(0, 0), (1, 0), (0, 1)])
        if calibration:
            camera = calibration.camera
            middle, right, down = camera.to_plane(self._pixel_corners)
            self.pixel = float(abs(np.linalg.det([right - middle, down - middle]))) ** 0.5
            self.nadir = complex(*calibration.to_machine(camera.position_mm[:2]))
            self.altitude = camera.position_mm[2]
            self._plane_from_machine = np.linalg.inv(calibration.machine_from_plane[:, :2])
        self.grain = self.grain_px * self.pixel

    def remove_parallax(self, seen: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """Where things at these heights are, if their rays meet the plane at `seen`."""
        return seen + (self.nadir - seen) * (heights / self.altitude)

    def add_parallax(self, points: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """Where the rays through these points, at these heights, meet the plane."""
        return points + (points - self.nadir) * (heights / (self.altitude - heights))

    def to_pixels(self, points: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """(N, 2), from the picture's corner."""
        if not self.calibration:
            return as_pairs(points)
        plane = (as_pairs(points) - self.calibration.machine_from_plane[:, 2]) @ self._plane_from_machine.T
        return self.calibration.camera.project(np.column_stack([plane, heights])) + 0.5

    def step_px(self, step: complex) -> np.ndarray:
        """(2,) how far a short step on the plane goes in the picture, at its middle."""
        return np.array([step.real, step.imag]) @ self._pixels_from_plane

    @cached_property
    def _pixels_from_plane(self) -> np.ndarray:
        middle, right, down = as_pairs(self.from_pixels(self._pixel_corners))
        return np.linalg.inv([right - middle, down - middle])

    def from_pixels(self, pixels: np.ndarray) -> np.ndarray:
        """The points on the plane that (N, 2) pixels show."""
        if not self.calibration:
            return as_points(pixels)
        return as_points(self.calibration.to_machine(self.calibration.camera.to_plane(pixels - 0.5)))

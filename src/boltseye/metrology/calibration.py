"""A calibration: the camera over its plane, and the machine's frame on that plane."""

from dataclasses import dataclass, field

import numpy as np

from boltseye.metrology.camera import Camera


@dataclass(frozen=True, eq=False)
class Calibration:
    camera: Camera
    machine_from_plane: np.ndarray = field(default_factory=lambda: np.eye(2, 3))  # affine, (2, 3)
    plane_sigma_mm: float = 0.0  # the calibration's own error on the plane, along each axis

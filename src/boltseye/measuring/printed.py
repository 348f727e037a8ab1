"""Telling what is printed on the sheet from parts. To a detector, a marker is much like a square nut."""

from collections.abc import Callable

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.detection.outlines import axes_of
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.sheet import is_ink

SPOTS = np.array([(along, across) for along in (-0.3, 0, 0.3) for across in (-0.3, 0, 0.3)])  # of an outline


def on_print(outlines: np.ndarray, sheet_from_image: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """(N,) whether most of each outline lies on a marker, the words or the ruler."""
    spots_px = outlines[:, None, :2] + (SPOTS * outlines[:, None, 2:4]) @ axes_of(outlines[:, 4])
    return is_ink(sheet_from_image(spots_px - 0.5)).mean(axis=1) > 0.5


def without_print(detections: Detections, calibration: Calibration | None) -> Detections:
    if not calibration or not calibration.sheet or not len(detections):
        return detections
    sheet = calibration.sheet
    camera = calibration.camera
    return detections[
        ~on_print(detections.outlines, lambda pixels: sheet.from_plane(camera.to_plane(pixels)))
    ]

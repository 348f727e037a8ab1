"""The rig's picture without any part: a grey surface between two rails, or the printed sheet."""

from functools import lru_cache

import cv2
import numpy as np

from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.metrology.sheet import Sheet, black_patches_mm

SURFACE = (150, 160, 156)  # matt grey, BGR
INK = (45, 45, 45)
VIGNETTING = 0.1  # how much darker the middle of the picture's shorter edges is
TRAY_MIDDLE_MM = (90, 50)
SHEET = Sheet(np.column_stack([np.eye(2), TRAY_MIDDLE_MM]), only_reference=False)

# Slots in the rails stand for the fixed things that a real camera sees beside its tray or belt.
SLOTS_X_MM = (4, 27, 58, 79, 113, 138, 157, 181)
SLOTS_Y_MM = ((-12, -5), (105, 112))
SLOT_MM = 2
SUBPIXEL_BITS = 4


def true_calibration(camera: Camera, sheet: bool) -> Calibration:
    """The plane's frame is the gantry's."""
    return Calibration(camera, touched=True, sheet=SHEET if sheet else None)


@lru_cache(maxsize=2)
def empty_picture(camera: Camera, sheet: bool) -> np.ndarray:
    image = _bare_surface(camera.image_size).copy()
    if sheet:
        middle_x, middle_y = TRAY_MIDDLE_MM
        boxes_mm = [
            (middle_x + left, middle_x + left + side, middle_y + top - side, middle_y + top)
            for left, top, side in black_patches_mm()
        ]
    else:
        boxes_mm = [(x_mm, x_mm + SLOT_MM, low, high) for x_mm in SLOTS_X_MM for low, high in SLOTS_Y_MM]
    corners_mm = [
        [(left, low, 0), (right, low, 0), (right, high, 0), (left, high, 0)]
        for left, right, low, high in boxes_mm
    ]
    for corners_px in camera.project(corners_mm):
        fill(image, corners_px, INK)
    return image


def fill(
    image: np.ndarray, corners_px: np.ndarray, colour: tuple[int, int, int], smooth: bool = True
) -> None:
    """A convex shape, to a fraction of a pixel."""
    fine_px = (corners_px * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillConvexPoly(image, fine_px, colour, cv2.LINE_AA if smooth else cv2.LINE_8, SUBPIXEL_BITS)


@lru_cache(maxsize=1)
def _bare_surface(size_px: tuple[int, int]) -> np.ndarray:
    width, height = size_px
    off_axis = np.hypot(*np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height) * height / width))
    return ((1 - VIGNETTING * off_axis**2)[..., None] * SURFACE).astype(np.uint8)

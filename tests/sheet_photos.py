"""Pictures of the printed sheet, whose truth is known."""

from functools import cache

import cv2
import numpy as np

from boltseye.datasets.rendering.renderer import render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Lighting
from boltseye.metrology.camera import Camera
from boltseye.metrology.sheet import black_patches_mm

PAGE_MM = np.array([297, 210])
PX_PER_MM = 7  # a marker's cell is then a whole number of pixels
TABLE = (70, 110, 150)


def phone(tilt_deg=15, towards_deg=60, focal_px=1150, distance_mm=280, target_mm=(4, -3), roll_deg=3):
    return Camera.looking_at((1600, 1200), focal_px, distance_mm, target_mm, tilt_deg, towards_deg, roll_deg)


def mounted(height_mm=240, tilt_deg=4):
    """Like the MaixCAM2's wide lens."""
    return Camera.looking_at((1280, 720), 763, height_mm, (3, 2), tilt_deg, 30, 1, (-0.2, 0.05, 0, 0, 0))


@cache
def page():
    fine = np.full((*PAGE_MM[::-1] * PX_PER_MM * 2, 3), 225, np.uint8)
    for left_mm, top_mm, side_mm in black_patches_mm():
        corners_mm = np.array([(left_mm, -top_mm), (left_mm + side_mm, side_mm - top_mm)]) + PAGE_MM / 2
        (left, top), (right, bottom) = np.rint(corners_mm * PX_PER_MM * 2).astype(int)
        fine[top:bottom, left:right] = 40
    return cv2.GaussianBlur(cv2.resize(fine, None, None, 0.5, 0.5, cv2.INTER_AREA), (0, 0), 0.8)


def sheet_photo(camera, placements=(), scale=1.0, shift_mm=(0, 0), lift_mm=None):
    """`scale` is the print's. `lift_mm` gives the paper's height from x and y."""
    width, height = camera.image_size
    coarse_px = np.stack(np.meshgrid(np.arange(width // 4), np.arange(height // 4)), axis=-1) * 4 + 1.5
    plane_mm = camera.to_plane(coarse_px)
    if lift_mm:
        plane_mm = camera.to_plane(coarse_px, lift_mm(plane_mm[..., 0], plane_mm[..., 1]))
    page_px = ((plane_mm - shift_mm) / scale * (1, -1) + PAGE_MM / 2) * PX_PER_MM - 0.5
    page_px = cv2.resize(page_px.astype(np.float32), (width, height))
    ground = cv2.remap(page(), page_px, None, cv2.INTER_LINEAR, borderValue=TABLE)
    if not placements:
        return ground
    light, _ = render(camera, placements, ground, Lighting.soft())
    return develop(light, Sensor(), np.random.default_rng(0))

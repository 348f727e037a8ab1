"""An endless belt for timing, pasted together from the parts in the reference picture."""

from typing import NamedTuple

import cv2
import numpy as np

from boltseye.detection.outlines import corners_of
from boltseye.diagnostics import reference
from boltseye.images import read_image
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

WIDTH_PX, HEIGHT_PX = reference.CAMERA.image_size
STEP_PX = 10  # in a frame
LAP_FRAMES = WIDTH_PX // STEP_PX
MARGIN_MM = 1.5  # of the picture around a part, which fades into the belt


class Layout(NamedTuple):
    columns: int
    rows: int
    zoom: float


ROOMY = Layout(5, 4, 1.0)
CROWDED = Layout(20, 10, 0.42)


class Conveyor:
    """What leaves on the right arrives anew on the left, so `parts` are always in view."""

    def __init__(self, parts: int, layout: Layout) -> None:
        seen_by = reference.CAMERA
        picture = read_image(reference.PICTURE)
        # A pasted part shows no parallax as it travels, so the calibration must expect none.
        mm_per_px = seen_by.translation_mm[2] / seen_by.matrix[0, 0] / layout.zoom
        camera = Camera.from_scale(seen_by.image_size, mm_per_px)
        self.parts = parts
        self.calibration = Calibration(camera)

        surface = np.median(picture[::8, ::8], axis=(0, 1)).astype(np.uint8)
        belt = np.tile(surface, (HEIGHT_PX, WIDTH_PX, 1))
        cell_px = np.array([HEIGHT_PX // layout.rows, WIDTH_PX // layout.columns])
        cutouts = (_cut_out(picture, truth, surface, layout.zoom) for truth in reference.PARTS)
        fitting = [cutout for cutout in cutouts if (cutout.shape[:2] <= cell_px).all()]
        rng = np.random.default_rng(0)
        for number, cell in enumerate(rng.permutation(layout.rows * layout.columns)[:parts]):
            cutout = fitting[number % len(fitting)]
            slack_px = cell_px - cutout.shape[:2]
            top, left = np.multiply(divmod(cell, layout.columns), cell_px) + rng.integers(slack_px + 1)
            belt[top : top + cutout.shape[0], left : left + cutout.shape[1]] = cutout
        self._belt = belt

    def frame(self, number: int) -> np.ndarray:
        return np.roll(self._belt, number * STEP_PX, axis=1)


def _cut_out(picture: np.ndarray, truth: reference.Truth, surface: np.ndarray, zoom: float) -> np.ndarray:
    spec = Catalogue.standard().find(truth.kind, truth.size, truth.length_mm)
    sides_mm = np.array([spec.axis_mm if spec.length_mm else spec.width_mm, spec.width_mm]) + 2 * MARGIN_MM
    # An outline's angle counts as in a picture, where Y points down.
    corners_mm = corners_of((truth.x_mm, truth.y_mm, *sides_mm, -truth.heading_deg * bool(spec.length_mm)))
    heights_mm = np.full(4, spec.width_mm / 2 if spec.length_mm else spec.height_mm / 2)
    corners_px = reference.CAMERA.project(np.column_stack([corners_mm, heights_mm])).astype(np.int32)
    left, top, width, height = cv2.boundingRect(corners_px)
    mask = cv2.fillConvexPoly(np.zeros((height, width), np.float32), corners_px - (left, top), (1,))
    mask = cv2.blur(mask, (5, 5), borderType=cv2.BORDER_CONSTANT)[..., None]
    cutout = mask * picture[top : top + height, left : left + width] + (1 - mask) * surface
    return cv2.resize(np.rint(cutout).astype(np.uint8), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)

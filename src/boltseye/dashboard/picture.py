"""One frame as the page gets it. The picture travels with its own parts, so that outlines never lag it."""

import base64
from typing import Any

import cv2
import numpy as np

from boltseye.drawing import preview
from boltseye.live.loop import Sight
from boltseye.metrology.calibration import Calibration
from boltseye.scene import Part, Scene

PICTURE_PX = 1280  # a larger picture is halved until it fits
BRIEF_PICTURE_PX = 640
LAPLACIAN_GAIN = 64  # of OpenCV's 5x5 kernel
BORDER_POINTS = 6  # along each side of the picture, which a lens bends


def describe_sight(sight: Sight, calibration: Calibration | None, in_full: bool) -> dict[str, Any]:
    """In brief, it has a smaller picture and no focus meter, and takes a quarter of the work."""
    image = sight.frame.image
    scene = sight.scene
    longest_px = PICTURE_PX if in_full else BRIEF_PICTURE_PX
    scale = 1.0
    while max(image.shape) * scale > longest_px:
        scale /= 2
    jpeg = cv2.imencode(".jpg", preview(image, scale), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    in_mm = bool(scene and not scene.in_pixels)
    return {
        "picture": "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode(),
        "name": sight.frame.name,
        "size": sight.frame.size,
        "sharpness": sharpness(image) if in_full else 0.0,
        "parts": [_part(part, scene) for part in scene.parts] if scene else [],
        "stage_ms": list(scene.stage_ms.items()) if scene else [],
        "field_mm": _field_mm(calibration) if calibration and in_mm else None,
    }


def sharpness(image: np.ndarray) -> float:
    """Fine detail in the middle of the picture, as a share of its brightness. It peaks at best focus."""
    height, width = image.shape[:2]
    middle = image[height // 4 : height - height // 4, width // 4 : width - width // 4]
    grey = cv2.cvtColor(middle, cv2.COLOR_BGR2GRAY)
    # Averaging against noise, and then the curvature. In integers, this is three times as fast.
    detail = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S, ksize=5))[1].item() / LAPLACIAN_GAIN
    return 1000 * detail / (cv2.mean(grey)[0] + 1)


def why_not_pickable(part: Part) -> str:
    if not part.whole:
        return "It is not wholly in sight, or has just moved."
    if part.x_mm is None:
        return "It has no millimetres."
    if part.occluded:
        return "Something large is over it, or beside it."
    if part.obstacle or part.height_mm is None:
        return "Its height is not known."
    if part.clear is False:
        return "The gripper has no room round it."
    return "It is too near something else, or has not been seen steadily yet."


def _part(part: Part, scene: Scene) -> dict[str, Any]:
    reason = "" if part.pickable else why_not_pickable(part)
    return part.record() | {
        "id": part.track_id,
        "label": part.label,
        "pickable": part.pickable and not scene.pause,
        "why_not": scene.pause.advice if scene.pause else reason,
        "footprint_mm": part.footprint_mm,
    }


def _field_mm(calibration: Calibration) -> list[list[float]]:
    """The picture's border on the plane, or that of the area which gets millimetres."""
    last_px = np.subtract(calibration.camera.image_size, 1)
    corners_px = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * last_px
    if calibration.covered_px is not None:
        corners_px = calibration.covered_px.clip(0, last_px)
    ends_px = np.roll(corners_px, -1, axis=0)
    border_px = np.linspace(corners_px, ends_px, BORDER_POINTS, endpoint=False, axis=1).reshape(-1, 2)
    return calibration.to_machine(calibration.camera.to_plane(border_px)).round(1).tolist()

"""Parts drawn over their picture: outline, heading arrow and label."""

from collections.abc import Iterable

import cv2
import numpy as np

from boltseye.detection.outlines import axes_of, corners_of
from boltseye.parts.sizes import format_size
from boltseye.scene import Part

COLOURS = {
    "screw": (0, 200, 255),
    "nut": (255, 190, 60),
    "washer": (110, 230, 90),
    None: (230, 120, 255),
}  # BGR
FONT = cv2.FONT_HERSHEY_SIMPLEX
MAX_DRAWING_PX = 6000  # along the longer side: a larger picture is drawn smaller


def size_of(part: Part) -> str:
    """Such as "M4x12", "M4" or ""."""
    return format_size(part.size, part.length_mm)


def annotate(image: np.ndarray, parts: Iterable[Part]) -> np.ndarray:
    if max(image.shape) > MAX_DRAWING_PX:
        shrink = MAX_DRAWING_PX / max(image.shape)
        image = cv2.resize(image, None, None, shrink, shrink, cv2.INTER_AREA)
        parts = [part.moved(shrink * np.eye(2, 3)) for part in parts]
    picture = image.copy()
    parts = list(parts)
    zoom = max(max(image.shape) / 1280, 0.75)
    line_px = max(round(1.6 * zoom), 1)
    for part in parts:
        colour, centre = COLOURS[part.kind.family], np.array(part.outline[:2]) - 0.5
        corners = np.rint(16 * (corners_of(part.outline) - 0.5)).astype(np.int32)
        cv2.polylines(picture, [corners], True, colour, line_px, cv2.LINE_AA, shift=4)
        if part.image_heading_deg is not None:
            reach_px = part.outline[2] / 2 + 10 * zoom
            start, end = (
                np.rint(p).astype(int).tolist()
                for p in (centre, centre + reach_px * axes_of(part.image_heading_deg)[0])
            )
            cv2.arrowedLine(
                picture, start, end, (60, 60, 255), line_px, cv2.LINE_AA, tipLength=8 * zoom / reach_px
            )
    for part in parts:
        # OpenCV 4's fonts are ASCII, so a class with a Chinese name shows its number.
        name = part.kind.name if part.kind.name.isascii() else f"class {part.kind.id}"
        text = f"{name} {size_of(part) or f'{part.score:.2f}'}"
        (width, height), below = cv2.getTextSize(text, FONT, 0.42 * zoom, 1)
        x, y = (
            max(min(int(part.box[0]), image.shape[1] - width), 0),
            max(int(part.box[1]) - below - 2, height),
        )
        cv2.rectangle(
            picture, (x - 1, y - height - 1), (x + width + 1, y + below), COLOURS[part.kind.family], -1
        )
        cv2.putText(picture, text, (x, y), FONT, 0.42 * zoom, (0, 0, 0), max(round(zoom), 1), cv2.LINE_AA)
    return picture

"""Parts drawn over their picture: outline, heading arrow and label."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from boltseye.detection.letterbox import halved
from boltseye.detection.outlines import axes_of, corners_of
from boltseye.lettering import Colour, write_caption
from boltseye.parts.sizes import format_size
from boltseye.scene import Part

COLOURS = {
    "screw": (0, 200, 255),
    "nut": (255, 190, 60),
    "washer": (110, 230, 90),
    None: (230, 120, 255),
}  # BGR
RED = (60, 60, 255)
FONT = cv2.FONT_HERSHEY_SIMPLEX
CAPTION_PX = 13  # the size of the letters, in a picture of 1280 pixels
MAX_DRAWING_PX = 6000  # along the longer side: a larger picture is drawn smaller


def size_of(part: Part) -> str:
    """Such as "M4x12", "M4" or ""."""
    return format_size(part.size, part.length_mm)


def preview(image: np.ndarray, scale: float) -> np.ndarray:
    """The picture at this scale, by the quickest way."""
    while scale <= 0.5 and min(image.shape[:2]) > 1:
        image = halved(image)
        scale *= 2
    size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    return cv2.resize(image, size)


def annotate(
    image: np.ndarray,
    parts: Iterable[Part],
    texts: Sequence[str] | None = None,
    flagged: Sequence[bool] | None = None,
) -> np.ndarray:
    """`texts` replace the parts' usual captions, and `flagged` parts are drawn in red."""
    if max(image.shape) > MAX_DRAWING_PX:
        shrink = MAX_DRAWING_PX / max(image.shape)
        image = cv2.resize(image, None, None, shrink, shrink, cv2.INTER_AREA)
        parts = [part.moved(shrink * np.eye(2, 3)) for part in parts]
    picture = image.copy()
    parts = list(parts)
    zoom = max(max(image.shape) / 1280, 0.75)
    colours = [
        RED if flagged and flagged[row] else COLOURS[part.kind.family] for row, part in enumerate(parts)
    ]
    _draw_outlines(picture, parts, colours, zoom)
    taken = np.zeros(picture.shape[:2], bool)
    for row, part in enumerate(parts):
        text = texts[row] if texts else _caption(part)
        write_caption(
            picture, text, int(part.box[0]), int(part.box[1]), colours[row], round(CAPTION_PX * zoom), taken
        )
    return picture


def _caption(part: Part) -> str:
    track = "" if part.track_id is None else f"#{part.track_id}"
    return f"{track} {part.label or part.kind.name} {size_of(part) or f'{part.score:.2f}'}"


def _draw_outlines(picture: np.ndarray, parts: list[Part], colours: list[Colour], zoom: float) -> None:
    line_px = max(round(1.6 * zoom), 1)
    outlines = np.reshape([part.outline for part in parts], (-1, 5))
    fine_corners = np.rint(16 * (corners_of(outlines) - 0.5)).astype(np.int32)
    reaches_px = outlines[:, 2] / 2 + 10 * zoom
    starts_px = outlines[:, :2] - 0.5
    ends_px = starts_px + reaches_px[:, None] * axes_of([part.image_heading_deg or 0 for part in parts])[:, 0]
    arrows = np.rint(np.stack([starts_px, ends_px], axis=1)).astype(int).tolist()
    for row, part in enumerate(parts):
        cv2.polylines(picture, [fine_corners[row]], True, colours[row], line_px, cv2.LINE_AA, shift=4)
        if part.image_heading_deg is not None:
            start, end = arrows[row]
            cv2.arrowedLine(
                picture, start, end, RED, line_px, cv2.LINE_AA, tipLength=8 * zoom / reaches_px[row]
            )

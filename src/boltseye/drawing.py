"""Parts drawn over their picture: outline, heading arrow and label."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from boltseye.detection.outlines import axes_of, corners_of
from boltseye.lettering import write_caption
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
    for part, colour in zip(parts, colours, strict=True):
        _draw_outline(picture, part, colour, zoom)
    for row, part in enumerate(parts):
        text = texts[row] if texts else _caption(part)
        write_caption(
            picture, text, int(part.box[0]), int(part.box[1]), colours[row], round(CAPTION_PX * zoom)
        )
    return picture


def _caption(part: Part) -> str:
    track = "" if part.track_id is None else f"#{part.track_id}"
    return f"{track} {part.label or part.kind.name} {size_of(part) or f'{part.score:.2f}'}"


def _draw_outline(picture: np.ndarray, part: Part, colour: tuple[int, int, int], zoom: float) -> None:
    line_px = max(round(1.6 * zoom), 1)
    corners = np.rint(16 * (corners_of(part.outline) - 0.5)).astype(np.int32)
    cv2.polylines(picture, [corners], True, colour, line_px, cv2.LINE_AA, shift=4)
    if part.image_heading_deg is not None:
        reach_px = part.outline[2] / 2 + 10 * zoom
        start_px = np.array(part.outline[:2]) - 0.5
        end_px = start_px + reach_px * axes_of(part.image_heading_deg)[0]
        start, end = np.rint([start_px, end_px]).astype(int).tolist()
        cv2.arrowedLine(picture, start, end, RED, line_px, cv2.LINE_AA, tipLength=8 * zoom / reach_px)

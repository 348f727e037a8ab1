"""Text on pictures. OpenCV's fonts have ASCII only, so other names are set in one of the system's fonts."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_SCALE_PER_PX = 0.032  # gives OpenCV's font about the size of the others
MAX_LETTERS = 60
# Pillow looks for a bare file name in the system's font folders.
CHINESE_FONTS = (
    "/maixapp/share/font/SourceHanSansCN-Regular.otf",  # the camera
    "msyh.ttc",  # Windows
    "simsun.ttc",
    "Hiragino Sans GB.ttc",  # macOS
    "STHeiti Light.ttc",
    "NotoSansCJK-Regular.ttc",  # Linux
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "DroidSansFallbackFull.ttf",
)

Colour = tuple[int, int, int]  # BGR


def write_caption(
    picture: np.ndarray,
    text: str,
    x: int,
    y: int,
    colour: Colour,
    size_px: int,
    taken: np.ndarray | None = None,
) -> None:
    """Black on a patch of colour, whose lower left corner is at (x, y) or as near as the picture allows.

    `taken` is a mask of the earlier captions. This one steps a line down or up to keep off them, if it can.
    """
    patch = _patch(" ".join(text.split())[:MAX_LETTERS], colour, size_px)
    patch = patch[: picture.shape[0], : picture.shape[1]]
    height, width = patch.shape[:2]
    left = min(max(x, 0), picture.shape[1] - width)
    tops = [min(max(y + lines * height, 0), picture.shape[0] - height) for lines in (-1, 0, -2)]
    places = [np.s_[top : top + height, left : left + width] for top in tops]
    place = places[0]
    if taken is not None:
        place = min(places, key=lambda place: np.count_nonzero(taken[place]))
        taken[place] = True
    picture[place] = patch


@lru_cache(256)
def _patch(text: str, colour: Colour, size_px: int) -> np.ndarray:
    font = None if text.isascii() else chinese_font(size_px)
    if font:
        left, top, right, bottom = map(int, font.getbbox(text))
        image = Image.new("RGB", (right - left + 4, bottom - top + 4), colour)
        ImageDraw.Draw(image).text((2 - left, 2 - top), text, "black", font)
        return np.asarray(image)

    text = text.encode("ascii", "backslashreplace").decode()  # without a font, two names still differ
    scale = FONT_SCALE_PER_PX * size_px
    thickness = max(round(size_px / 13), 1)
    (width, height), below = cv2.getTextSize(text, FONT, scale, thickness)
    patch = np.full((height + below + 2, width + 3, 3), colour, np.uint8)
    cv2.putText(patch, text, (1, height + 1), FONT, scale, (0, 0, 0), thickness, cv2.LINE_AA)
    return patch


@lru_cache(8)
def chinese_font(size_px: int) -> ImageFont.FreeTypeFont | None:
    for name in CHINESE_FONTS:
        try:
            return ImageFont.truetype(name, size_px)
        except OSError:
            continue
    return None

from enum import Enum

import numpy as np

from maix import _world

Format = Enum("Format", "FMT_RGB888 FMT_BGR888")
Fit = Enum("Fit", "FIT_FILL FIT_CONTAIN")


COLOR_WHITE = (255, 255, 255)


class Image:
    def __init__(self, width, height, format=Format.FMT_RGB888, bg=None):
        self._pixels, self._format = np.zeros((height, width, 3), np.uint8), format

    def draw_string(
        self, x, y, textstring, color=COLOR_WHITE, scale=1, thickness=-1, wrap=True, wrap_space=4, font=""
    ):
        """The text also goes to a file, for tests to read."""
        self._pixels[y : y + 10, x : x + len(textstring)] = color
        (_world.folder() / "drawn.txt").write_text(textstring, encoding="utf-8")
        return self


def _wrap(pixels, pixel_format):
    wrapped = Image(0, 0)
    wrapped._pixels, wrapped._format = pixels, pixel_format
    return wrapped


def image2cv(img, ensure_bgr=True, copy=True):
    if not copy:
        return img._pixels  # whatever ensure_bgr says
    return img._pixels[..., :: -1 if ensure_bgr and img._format == Format.FMT_RGB888 else 1].copy()


def cv2image(array, bgr=True, copy=True):
    if array.dtype != np.uint8 or array.ndim != 3 or not array.flags.c_contiguous:
        raise _world.Misuse("cv2image reads the memory as packed bytes")
    return _wrap(
        array.copy() if copy else array, Format.FMT_BGR888 if bgr else Format.FMT_RGB888
    )  # a label only

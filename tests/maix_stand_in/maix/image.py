from enum import Enum

import numpy as np

from maix import _world

Format = Enum("Format", "FMT_RGB888 FMT_BGR888")
Fit = Enum("Fit", "FIT_FILL FIT_CONTAIN")


class Image:
    _pixels = _format = None


def _wrap(pixels, pixel_format):
    wrapped = Image()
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

"""A tray on which nothing has changed needs neither the detector nor the tracker."""

import math

import cv2
import numpy as np

from boltseye.detection.letterbox import halved

THUMBNAIL_PX = 400  # its longer side is at most this
CHANGE = 8  # grey levels in one of its pixels: over a sensor's noise, and under a part that moves by a pixel
LONGEST_REST_S = 0.5  # then a frame is tracked all the same, so that even a fainter change is soon seen


class Rest:
    """It begins with a frame after which the tracker had nothing left to do."""

    def __init__(self, image: np.ndarray) -> None:
        self._thumbnail = _thumbnail_of(image)
        self._shape = image.shape
        self._ends_s = math.inf

    def lasts(self, image: np.ndarray, time_s: float) -> bool:
        # It counts from the first frame that is skipped, since the one before may have taken seconds.
        self._ends_s = min(self._ends_s, time_s + LONGEST_REST_S)
        if image.shape != self._shape or time_s >= self._ends_s:
            return False
        return cv2.norm(_thumbnail_of(image), self._thumbnail, cv2.NORM_INF) <= CHANGE


def _thumbnail_of(image: np.ndarray) -> np.ndarray:
    thumbnail = image
    while max(thumbnail.shape) > THUMBNAIL_PX and min(thumbnail.shape[:2]) > 1:
        thumbnail = halved(thumbnail)
    return image.copy() if thumbnail is image else thumbnail  # the caller may use its array again

"""A tray on which nothing has changed needs neither the detector nor the tracker."""

import math

import cv2
import numpy as np

from boltseye.detection.letterbox import halved

THUMBNAIL_PX = 400  # its longer side is at most this
CHANGE = 8  # grey levels in one of its pixels: over a sensor's noise, and under a part that moves by a pixel
LONGEST_REST_S = 0.5  # then a frame is tracked all the same, so that even a fainter change is soon seen


class Rest:
    """Compares frames with the last one that showed a change."""

    def __init__(self) -> None:
        self._thumbnail = np.empty(0, np.uint8)
        self._ends_s = math.inf

    def is_unchanged(self, image: np.ndarray) -> bool:
        """Once for each frame."""
        thumbnail = _thumbnail_of(image)
        if (
            thumbnail.shape == self._thumbnail.shape
            and cv2.norm(thumbnail, self._thumbnail, cv2.NORM_INF) <= CHANGE
        ):
            return True
        self._thumbnail = thumbnail
        return False

    def may_skip(self, time_s: float) -> bool:
        # It counts from the first frame that is skipped, since the one before may have taken seconds.
        self._ends_s = min(self._ends_s, time_s + LONGEST_REST_S)
        return time_s < self._ends_s

    def note_tracked(self) -> None:
        self._ends_s = math.inf


def _thumbnail_of(image: np.ndarray) -> np.ndarray:
    thumbnail = image
    while max(thumbnail.shape) > THUMBNAIL_PX and min(thumbnail.shape[:2]) > 1:
        thumbnail = halved(thumbnail)
    return image.copy() if thumbnail is image else thumbnail  # the caller may use its array again

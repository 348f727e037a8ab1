"""Telling a gantry or a hand from the bare surface, by a few pixels in and around each part.

  .   .   .         Eight rays leave the part. If a whole ray is not the surface's colour, something
. (##|======> ####  large lies against the part, and may lie over it: this screw may be longer
  .   .   .         than it looks.
"""

import math
from collections import deque

import numpy as np

from boltseye.tracking import states
from boltseye.tracking.projection import Projection
from boltseye.tracking.tracks import MEMORY_S, Tracks

_RAYS = np.exp(2j * np.pi * np.arange(8) / 8)[:, None]
_RIM = (_RAYS.real.round() + 1j * _RAYS.imag.round()) / 2  # in shares of an outline's length and width
_BODY = np.append(0.55 * _RIM, 0)[:, None]
_REACHES = np.array([8, 24, 48, 80])  # grains: past the part's shadow and past a neighbour
SAMPLES = 64
LEARN_EVERY_S = 0.3
MIN_CONTRAST = 25  # grey levels


class Surface:
    """The colour of what the parts lie on, and how much it varies. On a busy pattern nothing is foreign."""

    def __init__(self, projection: Projection) -> None:
        self._beyond_px = _RAYS * _REACHES * projection.grain_px
        columns, rows = (np.linspace(0.15, 0.85, math.isqrt(SAMPLES)) * side for side in projection.size_px)
        self._grid_px = (columns + 1j * rows[:, None]).ravel()
        self._samples: deque[np.ndarray] = deque(maxlen=5)
        self._colour, self._contrast = np.zeros(3), math.inf
        self._learnt_s = self._witnessed_s = -math.inf

    def learn(self, image: np.ndarray, tracks: Tracks, time_s: float) -> None:
        """From around the confirmed parts. Failing those, from the middle of the picture."""
        if time_s - self._learnt_s < LEARN_EVERY_S:
            return
        outlines = tracks.outline[(tracks.state == states.CONFIRMED) & tracks.whole]
        if len(outlines):
            some = outlines[:: len(outlines) * len(_RAYS) // SAMPLES + 1]
            points_px = np.resize(_points(some, _RIM, self._beyond_px[:, 1:2]), SAMPLES)
            self._witnessed_s = time_s
        elif time_s - self._witnessed_s > MEMORY_S:
            points_px = self._grid_px
        else:
            return
        self._samples.append(_colours(image, points_px)[0])
        samples, self._learnt_s = np.concatenate(self._samples), time_s
        self._colour = np.sort(samples, axis=0)[len(samples) // 2]
        usual = np.sort(np.abs(samples - self._colour).max(axis=1))[len(samples) // 2]
        self._contrast = max(4 * usual, 0.2 * self._colour.max(), MIN_CONTRAST)

    def is_covered_beside(self, image: np.ndarray, outlines: np.ndarray) -> np.ndarray:
        foreign, inside = self._foreign(image, _points(outlines, _RIM, self._beyond_px))
        return ((foreign | ~inside).all(axis=2) & inside[..., 1]).any(axis=1)

    def is_bare_at(self, image: np.ndarray, outlines: np.ndarray) -> np.ndarray:
        return self._foreign(image, _points(outlines, _BODY, 0))[0].sum(axis=(1, 2)) <= 1

    def _foreign(self, image: np.ndarray, points_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        colours, inside = _colours(image, points_px)
        return np.abs(colours - self._colour).max(axis=-1) > self._contrast, inside


def _points(outlines: np.ndarray, shares: np.ndarray, beyond_px: np.ndarray | int) -> np.ndarray:
    """In each outline's own axes: a share of its length and width, and so many pixels beyond that."""
    x, y, length, width, angle_deg = outlines.T[:, :, None, None]
    own = length * shares.real + 1j * width * shares.imag + beyond_px
    return x + 1j * y + own * np.exp(-1j * np.radians(angle_deg))


def _colours(image: np.ndarray, points_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At the nearest pixel of the picture, and whether that is the point itself."""
    columns, rows = points_px.real.astype(int), points_px.imag.astype(int)
    held_columns = np.minimum(np.maximum(columns, 0), image.shape[1] - 1)
    held_rows = np.minimum(np.maximum(rows, 0), image.shape[0] - 1)
    return image[held_rows, held_columns].astype(np.int16), (held_columns == columns) & (held_rows == rows)

"""Telling a gantry or a hand from the bare surface, by a few pixels in and around each part.

  .   .   .         Eight rays leave the part. If a whole ray is not the surface's colour, something
. (##|======> ####  large lies against the part, and may lie over it: this screw may be longer
  .   .   .         than it looks.
"""

import numpy as np

from boltseye.tracking.view import View

_RAYS = np.exp(2j * np.pi * np.arange(8) / 8)[:, None]
_RIM = (_RAYS.real.round() + 1j * _RAYS.imag.round()) / 2
_REACHES = np.array([8, 24, 48, 80])  # grains: past the part's shadow and past a neighbour
_BODY = np.append(0.55 * _RIM, 0)
REMEMBERED_PARTS = 12
MIN_CONTRAST = 25  # grey levels


class Surface:
    """The colour of what the parts lie on, and how much it varies."""

    def __init__(self, view: View) -> None:
        self._beyond_px = _RAYS * _REACHES * view.grain_px
        self._samples = np.empty((0, 3), np.int16)
        self._colour, self._contrast = np.zeros(3), np.inf

    def learn(self, image: np.ndarray, outlines: np.ndarray) -> None:
        """From around these parts, and around earlier ones if these are few."""
        outlines = outlines[:: len(outlines) // REMEMBERED_PARTS + 1]
        colours = _colours(image, outlines, _RIM, self._beyond_px[:, 1:2]).reshape(-1, 3)
        samples = self._samples = np.vstack([colours, self._samples])[: REMEMBERED_PARTS * len(_RAYS)]
        if len(samples):
            self._colour = np.sort(samples, axis=0)[len(samples) // 2]
            usual = np.sort(np.abs(samples - self._colour).max(axis=1))[len(samples) // 2]
            self._contrast = max(4 * usual, 0.2 * self._colour.max(), MIN_CONTRAST)

    @property
    def known(self) -> bool:
        return len(self._samples) > 0

    def is_covered_beside(self, image: np.ndarray, outlines: np.ndarray) -> np.ndarray:
        return self._foreign(_colours(image, outlines, _RIM, self._beyond_px)).all(axis=2).any(axis=1)

    def is_bare_at(self, image: np.ndarray, outlines: np.ndarray) -> np.ndarray:
        return self._foreign(_colours(image, outlines, _BODY[:, None], 0)).sum(axis=(1, 2)) <= 1

    def _foreign(self, colours: np.ndarray) -> np.ndarray:
        return np.abs(colours - self._colour).max(axis=-1) > self._contrast


def _colours(
    image: np.ndarray, outlines: np.ndarray, shares: np.ndarray, beyond_px: np.ndarray | int
) -> np.ndarray:
    """At points given in each outline's own axes: a share of its length and width, and pixels beyond that."""
    x, y, length, width, angle_deg = outlines.T[:, :, None, None]
    own = length * shares.real + 1j * width * shares.imag + beyond_px
    points = x + 1j * y + own * np.exp(-1j * np.radians(angle_deg))
    rows = np.minimum(np.maximum(points.imag.astype(int), 0), image.shape[0] - 1)
    columns = np.minimum(np.maximum(points.real.astype(int), 0), image.shape[1] - 1)
    return image[rows, columns].astype(np.int16)

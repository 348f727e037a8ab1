"""Cutting a picture that is too large for one pass into overlapping tiles."""

import itertools
import math
from typing import NamedTuple

import numpy as np


class Span(NamedTuple):
    """Along one side of the picture, in its pixels."""

    start: int
    stop: int
    owned_from: float  # a part belongs to the tile that owns its centre
    owned_to: float


class Tile(NamedTuple):
    across: Span
    down: Span

    @property
    def corner_px(self) -> np.ndarray:
        return np.array([self.across.start, self.down.start])

    def of(self, image: np.ndarray) -> np.ndarray:
        return image[self.down.start : self.down.stop, self.across.start : self.across.stop]

    def owns(self, points_px: np.ndarray, slack_px: float = 0.0) -> np.ndarray:
        low_px = np.array([self.across.owned_from, self.down.owned_from]) - slack_px
        high_px = np.array([self.across.owned_to, self.down.owned_to]) + slack_px
        return ((points_px >= low_px) & (points_px < high_px)).all(axis=1)


def tiles_of(image_size: tuple[int, int], tile_size: tuple[int, int], overlap_px: int) -> list[Tile]:
    """Every point is owned by one tile, and lies half the overlap or more from that tile's cut edges."""
    columns = _spans(image_size[0], tile_size[0], overlap_px)
    rows = _spans(image_size[1], tile_size[1], overlap_px)
    return [Tile(across, down) for down, across in itertools.product(rows, columns)]


def _spans(length_px: int, longest_px: int, overlap_px: int) -> list[Span]:
    count = max(math.ceil((length_px - overlap_px) / (longest_px - overlap_px)), 1)
    tile_px = math.ceil((length_px + (count - 1) * overlap_px) / count)
    starts = np.rint(np.linspace(0, length_px - tile_px, count)).astype(int).tolist()
    seams = [(start + tile_px + following) / 2 for start, following in itertools.pairwise(starts)]
    borders = [-math.inf, *seams, math.inf]
    return [Span(start, start + tile_px, borders[i], borders[i + 1]) for i, start in enumerate(starts)]

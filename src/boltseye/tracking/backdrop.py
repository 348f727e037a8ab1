"""What belongs in the picture, as a coarse grid of colours: the surface, a tray's rim, a belt's rails.

A cell is foreign if it is neither the surface nor what was there at the start, in any light.
"""

from functools import cached_property

import cv2
import numpy as np

from boltseye.tracking.bridge import BRIDGE_SHARE
from boltseye.tracking.masks import full_lines, shares_in
from boltseye.tracking.surface import DIMMEST, Surface, grey, is_alike

SAME_GAIN = 0.1  # a share of the light's gain
STILL_LIT_SHARE = 0.2  # of the cells: if so many keep the old gain, the light has not changed
LEFT_SHARE = 0.4  # a line that is covered less has lost its bridge
# Shares of a fixture's cells that show the surface: it has gone; it is not in its place.
GONE_SHARE = 0.6
BARE_SHARE = 0.15
RIM_SHARE = 0.15  # of the picture's height and width. Rims and rails lie there, and a hand reaches further in
STRIP_CELLS = 15  # in length: about a quarter of the picture


class Backdrop:
    """`patch` and `bridge` are kernels: the narrowest thing that is no part, and the widest bridge."""

    def __init__(self, cells: np.ndarray, texture: float, patch: np.ndarray, bridge: np.ndarray) -> None:
        self.not_surface = np.zeros(cells.shape[:2], bool)  # in the latest picture
        self._patch = patch
        self._bridge = bridge
        self._gain = np.ones(3, np.float32)
        self._first = cells.astype(np.float32) + 1
        self._colour = np.median(self._first, axis=(0, 1))

        not_surface = self._first_not_surface = ~is_alike(self._first, self._colour, texture)
        # Parts are too small to be fixtures. They would leave holes in a gantry of their own colour.
        regions = cv2.morphologyEx(not_surface.astype(np.uint8), cv2.MORPH_OPEN, patch)
        self.fixtures = not_surface & (cv2.dilate(regions, patch) > 0)
        self._first_bridges = full_lines(self.fixtures, BRIDGE_SHARE)

        rim_rows, rim_columns = (round(RIM_SHARE * side) for side in cells.shape[:2])
        inner = np.zeros(cells.shape[:2], np.uint8)
        inner[rim_rows:-rim_rows, rim_columns:-rim_columns] = 1
        count, self._inner_numbers = cv2.connectedComponents(inner & self.fixtures)  # 0 where there is none
        self._was_gone = np.zeros(count, bool)

    def foreign_in(self, surface: Surface) -> np.ndarray:
        """A mask of the cells."""
        cells = surface.cells.astype(np.float32) + 1
        gain = self._gain = self._light_gain(cells[::3, ::3] / self._first[::3, ::3])
        self.not_surface = ~is_alike(cells, gain * self._colour, surface.texture)
        as_at_first = np.zeros_like(self.fixtures)
        as_at_first[self.fixtures] = is_alike(
            cells[self.fixtures], gain * self._first[self.fixtures], surface.texture
        )
        if gain.min() > DIMMEST:  # in the dark, everything has the surface's colour
            self._forget_gantry()
        in_place = self.fixtures & as_at_first & ~self._have_left(as_at_first)
        return (self.not_surface & ~in_place).astype(np.uint8)

    def bare_greys(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most for each cell, in the latest light. A shadow may since have lifted."""
        gain = self._gain.mean()
        greys = gain * self._first_bare_greys
        usual = gain * grey(self._colour)
        return np.minimum(greys, usual), np.maximum(greys, usual)

    def strips_in(self, surface: Surface) -> np.ndarray:
        """A mask of the foreign cells that form a long line along a row or a column."""
        strips = _long_lines(self.foreign_in(surface))
        cells = strips > 0
        if not cells.any():
            return strips

        # A rail makes such a line too, when the camera is bumped. But the backdrop has one of its colour.
        colours = surface.cells[cells].astype(np.float32) + 1
        is_like_line = is_alike(colours[:, None], self._gain * self._line_colours, surface.texture)
        strips[cells] = ~is_like_line.any(axis=1)
        return _long_lines(strips)

    @cached_property
    def _first_bare_greys(self) -> np.ndarray:
        """Of each cell, without the parts and the fixtures."""
        greys = np.where(self._first_not_surface, grey(self._colour), grey(self._first)).clip(1, 255)
        return cv2.medianBlur(greys.astype(np.uint8), len(self._patch) + 2).astype(np.float32)

    @cached_property
    def _line_colours(self) -> np.ndarray:
        """Of each column and each row. They are seldom needed, and the first frame has enough to do."""
        return np.vstack([np.median(self._first, axis=axis) for axis in (0, 1)])

    def _have_left(self, as_at_first: np.ndarray) -> np.ndarray:
        """Inner fixtures that once went, and are not exactly back, as a hand in the first picture."""
        is_bare = ~self.not_surface & ~as_at_first
        bare_shares = shares_in(self._inner_numbers, is_bare)
        self._was_gone |= bare_shares > GONE_SHARE
        has_left = self._was_gone & (bare_shares > BARE_SHARE)
        has_left[0] = False
        return has_left[self._inner_numbers]

    def _forget_gantry(self) -> None:
        """A bridge in the first picture that has since left was no rail. If it returns, it hides parts."""
        for axis, lines in enumerate(self._first_bridges):
            left = lines & (self.not_surface.mean(axis=axis, keepdims=True) < LEFT_SHARE)
            if left.any():
                self.fixtures &= self.not_surface | (cv2.dilate(left.astype(np.uint8), self._bridge) == 0)

    def _light_gain(self, ratios: np.ndarray) -> np.ndarray:
        """Of the light and the exposure together, for each colour. A hand may fill most of the picture."""
        ratios = ratios.reshape(-1, 3)
        as_before = (np.abs(ratios / self._gain - 1) < SAME_GAIN).all(axis=1)
        if np.count_nonzero(as_before) >= STILL_LIT_SHARE * len(ratios):
            ratios = ratios[as_before]
        return np.sort(ratios, axis=0)[len(ratios) // 2]


def _long_lines(mask: np.ndarray) -> np.ndarray:
    line = np.ones((1, STRIP_CELLS), np.uint8)
    along_rows = cv2.morphologyEx(mask, cv2.MORPH_OPEN, line)
    along_columns = cv2.morphologyEx(mask, cv2.MORPH_OPEN, line.T)
    return cv2.bitwise_or(along_rows, along_columns)

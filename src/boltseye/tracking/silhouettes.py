"""Something large that differs from the surface only in brightness, as a glove or a bridge over a grey belt.

Lamps and shadows change the brightness too. But they fade out, where a thing has a sharp edge. And if they do
have one, the parts still show inside it.
"""

from collections.abc import Callable

import cv2
import numpy as np

from boltseye.tracking.backdrop import Backdrop
from boltseye.tracking.bridge import BESIDE_BRIDGE_SHARE, BRIDGE_SHARE, WIDEST_BRIDGE_MM, BridgeWatch
from boltseye.tracking.masks import full_lines, numbered, shares_in, solid
from boltseye.tracking.surface import NOISE, Surface, grey

CONTRAST = 1.15  # a factor of brightness, up or down, for a cell to be looked at
EDGE_STEP = 1.25  # the same, from the surface beside an edge to the thing
EDGE_SHARE = 0.6  # of a patch's rim
NEAR_CELLS = (5, 5)  # one cell may lie right on the edge
FULL_SHARE = 0.7  # of a patch's cells: the rest may be bolts or parts
WIDEST_HAND_MM = 110  # a wider band across the whole picture is a change of light
CARRIAGE_SHARE = 0.25  # of a patch's cells, in line with a bridge
SLOT_SHARE = 0.35  # of a row or column of cells: the bridge may lie askew, and has a carriage
RING_SHARE = 0.8  # of the points round a part, for it to lie inside a patch
SAME_LIGHT_SHARE = 0.7  # of a patch's cells
SAME_GREY = 0.1  # a share of a cell's brightness
STAYED_SHARE = 0.3  # of a patch's cells: a hand that slides in grows fast

_NEXT = np.ones((3, 3), np.uint8)

Rings = tuple[np.ndarray, np.ndarray]  # (N, 8) rows and columns of the cells round some parts


class SilhouetteWatch:
    def __init__(
        self, shape: tuple[int, int], patch: np.ndarray, cell_mm: float, bridge: BridgeWatch
    ) -> None:
        """`shape` is the grid's, and `patch` is the kernel of the narrowest thing that counts."""
        self.pale_or_dark = np.zeros(shape, bool)  # in the latest picture
        self._patch = patch
        self._cell_mm = cell_mm
        self._bridge = bridge
        self._gantry_is_known = False  # it is no dark silhouette, so one of its size is its shadow
        self._light = np.zeros(shape, bool)  # the cells that proved to be sunlit, or in a shadow
        self._things_greys = np.zeros(shape, np.float32)  # in the last picture; 0 where there was none

    def mask(
        self, surface: Surface, backdrop: Backdrop, foreign: np.ndarray, rings: Callable[[], Rings]
    ) -> np.ndarray:
        """Of the cells, beside the backdrop's `foreign` ones. `rings` go round the parts in their places."""
        greys = grey(surface.cells.astype(np.float32) + 1)
        least, most = backdrop.bare_greys()
        is_alike = ~backdrop.not_surface
        is_pale = is_alike & (greys > CONTRAST * most + NOISE)
        is_dark = is_alike & (greys < least / CONTRAST - NOISE)
        self.pale_or_dark = is_pale | is_dark
        is_bare = is_alike & ~self.pale_or_dark
        self._light &= ~is_bare

        things = np.zeros_like(is_bare)
        pale = self._patches_of(is_pale)
        if pale.any():
            things |= _with_sharp_edge(pale, is_bare, greys, most) | self._still_there(pale, greys)

        self._gantry_is_known = self._gantry_is_known or self._has_bridge(foreign | things)
        dark = self._patches_of(is_dark)
        if self._gantry_is_known and dark.any():
            dark = self._unlike_gantry(dark, is_dark, foreign) | _on_bridge(dark, foreign)
        if dark.any():
            darkness = 1 / greys  # so that a dark thing stands out upwards, as a pale one does
            things |= _with_sharp_edge(dark, is_bare, darkness, 1 / least) | self._still_there(dark, greys)

        if things.any():
            things &= ~self._only_light(things, self.pale_or_dark, rings())
        self._things_greys = greys * things
        return things

    def _still_there(self, patches: np.ndarray, greys: np.ndarray) -> np.ndarray:
        """Those that were things a moment ago. The shadow of a hand may since have softened its edge."""
        is_same = np.abs(self._things_greys / greys - 1) < SAME_GREY
        numbers = numbered(patches)
        has_stayed = shares_in(numbers, is_same) > STAYED_SHARE
        return has_stayed[numbers] & (patches > 0)

    def _patches_of(self, mask: np.ndarray) -> np.ndarray:
        """A belt's pattern may enclose wide holes, but it does not fill them."""
        patches = solid(_without_slot(mask), self._patch)
        if not patches.any():
            return patches
        numbers = numbered(patches)
        is_full = shares_in(numbers, mask) > FULL_SHARE
        return patches * is_full[numbers]

    def _has_bridge(self, mask: np.ndarray) -> bool:
        return 0 < self._band_mm(solid(mask, self._patch)) <= WIDEST_BRIDGE_MM

    def _band_mm(self, mask: np.ndarray) -> float:
        """The width of what crosses the whole picture."""
        return max(np.count_nonzero(lines) for lines in full_lines(mask, BRIDGE_SHARE)) * self._cell_mm

    def _unlike_gantry(self, dark: np.ndarray, is_dark: np.ndarray, foreign: np.ndarray) -> np.ndarray:
        """The patches that are neither the carriage's shadow, nor the bridge's, which crosses the picture."""
        full_columns, full_rows = full_lines(is_dark | (foreign > 0), BESIDE_BRIDGE_SHARE)
        # A bridge may cut a hand in two, so what touches one bridge is measured together.
        numbers = numbered(cv2.dilate(dark | solid(foreign, self._patch), _NEXT))
        unlike = np.zeros_like(dark)
        for number in np.unique(numbers[dark > 0]):
            is_in_group = numbers == number
            group = dark * is_in_group
            _, _, width, height = cv2.boundingRect(group)
            is_narrow = self._is_gantrys(height if self._bridge.lies_along_rows else width)
            is_short = self._is_gantrys(max(width, height))
            crosses = (is_in_group & (full_columns | full_rows)).any()
            if not (is_short or (is_narrow and crosses)):
                unlike |= group
        return unlike

    def _is_gantrys(self, width_cells: int) -> bool:
        return width_cells * self._cell_mm <= WIDEST_BRIDGE_MM

    def _only_light(self, things: np.ndarray, pale_or_dark: np.ndarray, rings: Rings) -> np.ndarray:
        """The patches in which a part shows, or once did, and those too wide for a hand."""
        numbers = numbered(things)
        is_light = shares_in(numbers, self._light & things) > SAME_LIGHT_SHARE
        is_inside = pale_or_dark[rings].mean(axis=1) > RING_SHARE
        is_light[numbers[rings][is_inside]] = True
        is_light |= self._band_mm(things) > WIDEST_HAND_MM
        light = is_light[numbers] & things
        self._light |= light
        return light


def _without_slot(mask: np.ndarray) -> np.ndarray:
    """The slot along an aluminium profile would cut a bridge into two strips, each too narrow to count."""
    closed = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, _NEXT) > 0
    gaps = closed & ~mask
    columns, rows = full_lines(gaps, SLOT_SHARE)
    return mask | (gaps & (columns | rows))


def _on_bridge(dark: np.ndarray, foreign: np.ndarray) -> np.ndarray:
    """The patches that interrupt a bridge, as its carriage does. Its shadow lies beside it."""
    columns, rows = full_lines(foreign, BESIDE_BRIDGE_SHARE)
    numbers = numbered(dark)
    is_on_bridge = shares_in(numbers, columns | rows) > CARRIAGE_SHARE
    return dark * is_on_bridge[numbers]


def _with_sharp_edge(
    patches: np.ndarray, is_bare: np.ndarray, levels: np.ndarray, bare_levels: np.ndarray
) -> np.ndarray:
    """Among `patches`, whose `levels` are higher than the bare surface's."""
    outside = is_bare & (patches == 0)
    rim = (patches > 0) & (cv2.dilate(outside.astype(np.uint8), _NEXT) > 0)
    # Where a shadow has lifted, only the change has a step. Where paint ends, only the picture has one.
    is_edge = _steps_down(levels, outside) & _steps_down(levels / bare_levels, outside)
    numbers = numbered(patches)
    is_sharp = shares_in(numbers, rim & is_edge) > EDGE_SHARE * shares_in(numbers, rim)
    return is_sharp[numbers]


def _steps_down(levels: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Whether the cells near each cell that lie `outside` are, on average, a whole step lower."""
    totals = cv2.boxFilter(levels * outside, -1, NEAR_CELLS, normalize=False)
    counts = cv2.boxFilter(outside.astype(np.float32), -1, NEAR_CELLS, normalize=False)
    return levels * counts > EDGE_STEP * totals

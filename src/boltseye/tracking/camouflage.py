"""Something large that has the surface's own colour, as a hand has over wood.

Its colour does not give it away. But a wide area has changed a little, and parts have vanished in it, which
no shadow does.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from boltseye.tracking.stillness import Stillness

CHANGE = 7  # grey levels in a cell
BELT_CHANGE = 0.2  # a share of its brightness, once a belt has brought another stretch of itself into view
CHANGED_SHARE = 0.7  # of the cells round about: some of a grain's match by chance
LEAST_PATCHES = 4  # of area
WITH_SHADOW = 2  # times its own area: so much changes where a part is merely taken away
KEEP_EVERY_S = 0.7  # the picture before last of those kept is older than a hand's arrival
STILLEST_S = 30.0  # an area that lies still so long was a change of light after all, or belongs there


class Earlier(NamedTuple):
    cells: np.ndarray
    known: np.ndarray
    time_s: float


class CamouflageWatch:
    def __init__(self, patch: np.ndarray) -> None:
        """`patch` is the kernel of the narrowest thing that counts."""
        self.accepted_s = -math.inf  # when an area last ended only because it lay still
        self._patch = patch
        self._first = np.empty(0)  # cells
        self._before: deque[Earlier] = deque(maxlen=2)
        self._kept_s = -math.inf
        self._belt_ran_s = -math.inf
        self._area: np.ndarray | None = None
        self._stillness = Stillness(patch.size)

    def area(
        self, cells: np.ndarray, known: np.ndarray, time_s: float, vanished: np.ndarray, belt_runs: bool
    ) -> np.ndarray | None:
        """Its mask, if there is one.

        `known` is a mask of what shows by its colour, as a gantry does. `vanished` are the outlines, in
        cells, of parts that have just done so.
        """
        if not self._first.size:
            self._first = cells
        if belt_runs:
            self._belt_ran_s = time_s
        if self._area is not None:
            self._area = self._if_wide(self._changed_round(self._area, cells, known))
        elif len(vanished) and self._before:
            self._area = self._new_area(vanished, cells, known)
        if self._stillness.lasted_s(self._area, time_s) >= STILLEST_S:
            self._area = None
            self.accepted_s = time_s
        if self._area is None and time_s - self._kept_s >= KEEP_EVERY_S:
            self._before.append(Earlier(cells, known, time_s))
            self._kept_s = time_s
        return self._area

    def _new_area(self, vanished: np.ndarray, cells: np.ndarray, known: np.ndarray) -> np.ndarray | None:
        seeds = np.zeros(cells.shape[:2], bool)
        columns, rows = vanished[:, :2].clip(0, np.subtract(seeds.shape[::-1], 1)).astype(int).T
        seeds[rows, columns] = True
        area = self._changed_round(seeds, cells, known)
        lengths, widths = vanished[area[rows, columns], 2:4].T
        return self._if_wide(area, explained_cells=WITH_SHADOW * lengths @ widths)

    def _if_wide(self, area: np.ndarray, explained_cells: float = 0) -> np.ndarray | None:
        is_wide = np.count_nonzero(area) - explained_cells >= LEAST_PATCHES * self._patch.size
        return area if is_wide else None

    def _changed_round(self, seeds: np.ndarray, cells: np.ndarray, known: np.ndarray) -> np.ndarray:
        earlier = self._before[0]
        least_share = BELT_CHANGE if self._belt_ran_s >= earlier.time_s else 0
        changed = _differs(cells, earlier.cells, least_share)
        changed &= _differs(cells, self._first, 0)  # or else a shadow has merely moved on
        changed &= cv2.dilate(known | earlier.known, self._patch) == 0
        mostly_changed = cv2.blur(changed.astype(np.float32), self._patch.shape) > CHANGED_SHARE
        wide = cv2.morphologyEx(mostly_changed.astype(np.uint8), cv2.MORPH_OPEN, self._patch)
        _, labels = cv2.connectedComponents(cv2.dilate(wide, np.ones((3, 3), np.uint8)))
        return np.isin(labels, labels[seeds]) & (labels > 0)


def _differs(cells: np.ndarray, cells_before: np.ndarray, least_share: float) -> np.ndarray:
    """A mask, which allows for a change of the whole light."""
    before = cells_before.astype(np.float32) + 1
    now = cells.astype(np.float32) + 1
    expected = np.median(now / before, axis=(0, 1)) * before
    return np.abs(now - expected).max(axis=2) > np.maximum(CHANGE, least_share * expected.max(axis=2))

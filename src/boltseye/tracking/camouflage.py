"""Something large that has the surface's own colour, as a hand has over wood.

Its colour does not give it away. But a wide area has changed a little, and parts have vanished in it, which
no shadow does.
"""

import math
from collections import deque
from collections.abc import Callable

import cv2
import numpy as np

from boltseye.tracking.stillness import Stillness

CHANGE = 7  # grey levels in a cell
CHANGED_SHARE = 0.7  # of the cells round about: some of a grain's match by chance
LEAST_PATCHES = 4  # of area: a stout bolt that is taken away, with its shadow, changes three
KEEP_EVERY_S = 0.7  # the picture before last of those kept is older than a hand's arrival
STILLEST_S = 30.0  # an area that lies still so long was a change of light after all, or belongs there
COVERING_S = 0.9  # a slow hand takes so long to cover a part


class LostParts:
    """Where confirmed parts lay a moment ago. Their tracks do not last: half of a part is another part."""

    def __init__(self) -> None:
        self._ids = np.empty(0, int)
        self._outlines = np.empty((0, 5))
        self._lost = np.empty((0, 5))
        self._lost_s = np.empty(0)

    def update(
        self,
        ids: np.ndarray,
        outlines: np.ndarray,
        time_s: float,
        is_hidden: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """Takes the confirmed parts in sight, and gives the outlines of those lost lately in the open."""
        if len(self._lost) or not np.array_equal(ids, self._ids):
            newly_lost = self._outlines[~np.isin(self._ids, ids)]
            lost = np.concatenate([self._lost, newly_lost])
            lost_s = np.append(self._lost_s, np.full(len(newly_lost), time_s))
            kept = (time_s - lost_s < COVERING_S) & ~is_hidden(lost)
            self._lost = lost[kept]
            self._lost_s = lost_s[kept]
        self._ids = ids
        self._outlines = outlines
        return self._lost


class CamouflageWatch:
    def __init__(self, patch: np.ndarray) -> None:
        """`patch` is the kernel of the narrowest thing that counts."""
        self.accepted_s = -math.inf  # when an area last ended only because it lay still
        self._patch = patch
        self._before: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=2)  # cells, and what was known
        self._kept_s = -math.inf
        self._area: np.ndarray | None = None
        self._stillness = Stillness(patch.size)

    def area(
        self, cells: np.ndarray, known: np.ndarray, time_s: float, vanished: np.ndarray
    ) -> np.ndarray | None:
        """Its mask, if there is one.

        `known` is a mask of what shows by its colour, as a gantry does. `vanished` are the (N, 2) columns and
        rows of parts that have just done so.
        """
        seeds = self._area
        if seeds is None and len(vanished) and self._before:
            seeds = np.zeros(cells.shape[:2], bool)
            columns, rows = vanished.clip(0, np.subtract(seeds.shape[::-1], 1)).astype(int).T
            seeds[rows, columns] = True
        self._area = None if seeds is None else self._changed_round(seeds, cells, known)
        if self._stillness.lasted_s(self._area, time_s) >= STILLEST_S:
            self._area = None
            self.accepted_s = time_s
        if self._area is None and time_s - self._kept_s >= KEEP_EVERY_S:
            self._before.append((cells, known))
            self._kept_s = time_s
        return self._area

    def _changed_round(self, seeds: np.ndarray, cells: np.ndarray, known: np.ndarray) -> np.ndarray | None:
        cells_before, known_before = self._before[0]
        before = cells_before.astype(np.float32) + 1
        now = cells.astype(np.float32) + 1
        light_gain = np.median(now / before, axis=(0, 1))
        changed = np.abs(now - light_gain * before).max(axis=2) > CHANGE
        changed &= cv2.dilate(known | known_before, self._patch) == 0
        mostly_changed = cv2.blur(changed.astype(np.float32), self._patch.shape) > CHANGED_SHARE
        wide = cv2.morphologyEx(mostly_changed.astype(np.uint8), cv2.MORPH_OPEN, self._patch)
        _, labels = cv2.connectedComponents(cv2.dilate(wide, np.ones((3, 3), np.uint8)))
        area = np.isin(labels, labels[seeds]) & (labels > 0)
        return area if np.count_nonzero(area) >= LEAST_PATCHES * self._patch.size else None

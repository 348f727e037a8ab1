"""A hand stirs now and then. What lies quite still for long has come to stay."""

import numpy as np


class Stillness:
    def __init__(self, least_cells: int) -> None:
        """An area that changes by no more than `least_cells` has not moved."""
        self._least_cells = least_cells
        self._area: np.ndarray | None = None  # as it was when it last moved
        self._moved_s = 0.0

    def lasted_s(self, area: np.ndarray | None, time_s: float) -> float:
        """How long this mask of cells has been as it is. None, for no area, starts the count again."""
        if area is None or self._area is None or np.count_nonzero(area != self._area) > self._least_cells:
            self._area = area
            self._moved_s = time_s
        return time_s - self._moved_s

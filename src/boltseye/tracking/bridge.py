"""Telling a gantry's bridge, which crosses the whole picture, from an arm."""

import numpy as np

BRIDGE_SHARE = 0.85  # of a row or column of cells, for a bridge that crosses the picture
BESIDE_BRIDGE_SHARE = 0.6  # a bridge has straight edges, so few lines are nearly as full
SKEW_CELLS = 4  # so many may be
WIDEST_BRIDGE_MM = 50  # as it appears on the plane; a forearm is wider
WIDEST_UNKNOWN_MM = 30  # of a strip at the edge, while no bridge has been seen whole


class BridgeWatch:
    def __init__(self, frames: tuple[int, ...] = (0, 0)) -> None:
        self.frames = list(frames)  # in which a whole bridge was seen, along rows and along columns

    @property
    def lies_along_rows(self) -> bool:
        along_rows, along_columns = self.frames
        return along_rows >= along_columns

    def without_bridge(self, patches: np.ndarray, unlike: np.ndarray, cell_mm: float) -> np.ndarray:
        """A copy of the mask `patches`, less the rows or the columns that a bridge fills in `unlike`."""
        rest = patches.copy()
        for way, (lines, covered) in enumerate(((rest, unlike), (rest.T, unlike.T))):
            bridge = self._bridge_among(covered & lines.any(axis=1, keepdims=True), way, cell_mm)
            if bridge.any():
                lines[bridge] = 0
                break
        return rest

    def _bridge_among(self, covered: np.ndarray, way: int, cell_mm: float) -> np.ndarray:
        """Which rows (way 0) or columns (way 1) a bridge fills, given the cells of each that are covered."""
        shares = covered.mean(axis=1)
        bridge = shares > BRIDGE_SHARE
        if not (covered[bridge, 0].any() and covered[bridge, -1].any()):  # an arm ends in a hand
            return np.zeros_like(bridge)
        beside = np.count_nonzero((shares > BESIDE_BRIDGE_SHARE) & ~bridge)
        width_mm = np.count_nonzero(bridge) * cell_mm
        if not 0 < width_mm <= WIDEST_BRIDGE_MM or beside > SKEW_CELLS:
            return np.zeros_like(bridge)
        if not bridge[0] and not bridge[-1]:
            self.frames[way] += 1
        # An arm at the picture's edge may have a bridge's width. But a bridge always lies the same way.
        if not any(self.frames) and width_mm > WIDEST_UNKNOWN_MM:
            return np.zeros_like(bridge)
        return bridge & (self.frames[way] == max(self.frames))

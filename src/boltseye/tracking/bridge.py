"""Telling a gantry's bridge, which is a long and narrow strip, from an arm."""

import math

import numpy as np

from boltseye.scene import CoordinateFrame
from boltseye.tracking.projection import Projection
from boltseye.tracking.surface import CELLS, grid_shape

BRIDGE_SHARE = 0.85  # of a line of cells, for a bridge that crosses the picture
BESIDE_BRIDGE_SHARE = 0.6  # a bridge has straight edges, so few lines are nearly as full
SKEW_CELLS = 4  # so many may be
STRAIGHT_DEG = 2  # a camera that is turned less has the bridge along its rows or columns
WIDER = 1.4  # than the bridge has ever looked, for a strip to be something else
# As they appear on the plane.
WIDEST_BRIDGE_MM = 50  # a forearm is wider
NARROWEST_ARM_MM = 30
WIDEST_ENDING_MM = 40  # of a bridge whose end is in view; a wrist is wider
SHORTEST_BRIDGE_MM = 200
LONGEST_CARRIAGE_MM = 100


class Lines:
    """The grid, cut into parallel lines of cells. At an angle of 0 they are its rows."""

    def __init__(self, shape: tuple[int, int], angle_deg: float) -> None:
        rows, columns = np.indices(shape)
        angle = math.radians(angle_deg)
        across = np.rint(rows * math.cos(angle) - columns * math.sin(angle)).astype(int)
        along = columns * math.cos(angle) + rows * math.sin(angle)
        self.numbers = across - across.min()  # of each cell's line
        self.lengths = np.bincount(self.numbers.ravel())  # in cells
        self.way = int(abs(angle_deg) >= 45)  # 0 if they are more like rows, and 1 if more like columns

        line_by_line = np.lexsort((along.ravel(), self.numbers.ravel()))
        ends = np.cumsum(self.lengths)
        self.first_cells = line_by_line[ends - self.lengths]
        self.last_cells = line_by_line[ends - 1]

    def count(self, mask: np.ndarray) -> np.ndarray:
        """How many cells of each line lie in the mask."""
        return np.bincount(self.numbers.ravel(), mask.ravel())


class BridgeWatch:
    def __init__(self, projection: Projection, frames: tuple[int, ...] = (0, 0)) -> None:
        self.frames = list(frames)  # in which a whole bridge was seen, along rows and along columns
        self._cell_mm = max(projection.size_px) / CELLS * projection.pixel
        self._widest_mm = 0.0  # of the whole bridge, in this run
        shape = grid_shape(projection.size_px)
        self._directions = [Lines(shape, angle_deg) for angle_deg in _bridge_angles_deg(projection)]

    @property
    def lies_along_rows(self) -> bool:
        along_rows, along_columns = self.frames
        return along_rows >= along_columns

    def without_bridge(self, patches: np.ndarray, unlike: np.ndarray) -> np.ndarray:
        """The mask `patches`, less the lines that a bridge fills in `unlike`."""
        for lines in self._directions:
            has_patch = lines.count(patches) > 0
            covered = unlike & has_patch[lines.numbers]
            bridge = self._crossing(covered, lines)
            if not bridge.any():
                bridge = self._ending(covered, lines)
            if bridge.any() and self._is_the_usual(bridge, lines.way):
                return patches * ~bridge[lines.numbers]
        return patches

    def _crossing(self, covered: np.ndarray, lines: Lines) -> np.ndarray:
        """Which lines a bridge fills from edge to edge."""
        shares = lines.count(covered) / lines.lengths
        bridge = shares > BRIDGE_SHARE
        beside = np.count_nonzero((shares > BESIDE_BRIDGE_SHARE) & ~bridge)
        has_first_end = covered.flat[lines.first_cells[bridge]].any()
        has_last_end = covered.flat[lines.last_cells[bridge]].any()  # an arm ends in a hand
        is_narrow = self._width_mm(bridge) <= WIDEST_BRIDGE_MM and beside <= SKEW_CELLS
        return bridge & (has_first_end and has_last_end and is_narrow)

    def _ending(self, covered: np.ndarray, lines: Lines) -> np.ndarray:
        """The same for a bridge that ends in the picture. Only its narrowness tells it from an arm."""
        lengths_mm = lines.count(covered) * self._cell_mm
        bridge = lengths_mm > LONGEST_CARRIAGE_MM
        return bridge & (lengths_mm.max() > SHORTEST_BRIDGE_MM and self._width_mm(bridge) <= WIDEST_ENDING_MM)

    def _is_the_usual(self, bridge: np.ndarray, way: int) -> bool:
        """A thin arm, or one at the picture's edge, may look like a bridge. But not like this machine's."""
        width_mm = self._width_mm(bridge)
        may_be_arm = width_mm > NARROWEST_ARM_MM
        lies_otherwise = self.frames[way] < max(self.frames)
        is_wider = 0 < WIDER * self._widest_mm < width_mm
        if may_be_arm and (lies_otherwise or is_wider):
            return False
        if not bridge[0] and not bridge[-1]:
            self.frames[way] += 1
            self._widest_mm = max(self._widest_mm, width_mm)
        if may_be_arm and not any(self.frames):
            return False
        return self.frames[way] == max(self.frames)

    def _width_mm(self, bridge: np.ndarray) -> float:
        return np.count_nonzero(bridge) * self._cell_mm


def _bridge_angles_deg(projection: Projection) -> list[float]:
    """In the picture: the machine's axes, once they are taught, and the picture's own."""
    angles_deg = [0.0, 90.0]
    if CoordinateFrame.of(projection.calibration) != CoordinateFrame.MACHINE:
        return angles_deg
    right_px, down_px = projection.step_px(1)
    turn_deg = (math.degrees(math.atan2(down_px, right_px)) + 45) % 90 - 45
    if abs(turn_deg) < STRAIGHT_DEG:
        return angles_deg
    return [turn_deg, turn_deg + 90, *angles_deg]

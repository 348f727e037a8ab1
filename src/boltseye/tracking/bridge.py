"""Telling a gantry's bridge, which is a long and narrow strip, from an arm."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boltseye.scene import CoordinateFrame
from boltseye.tracking.projection import Projection
from boltseye.tracking.surface import CELLS, grid_shape

BRIDGE_SHARE = 0.85  # of a line of cells, for a bridge that crosses the picture
BESIDE_BRIDGE_SHARE = 0.6  # a bridge has straight edges, so few lines are nearly as full
SKEW_CELLS = 4  # so many may be
STRAIGHT_DEG = 2  # a camera that is turned less has the bridge along its rows or columns
WIDER = 1.4  # than the bridge has ever looked, for a strip to be something else
PROVING_MOVES = 8  # a ruler that is laid down makes fewer
FLICKER_CELLS = 1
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


@dataclass(frozen=True)
class Strip:
    lines: Lines
    filled: np.ndarray  # for each line, whether it is part of the strip
    cell_count: int  # of patches, in those lines

    @property
    def is_whole(self) -> bool:
        """Whether both of its long edges are in the picture."""
        return not self.filled[0] and not self.filled[-1]


class BridgeWatch:
    def __init__(self, projection: Projection, frames: tuple[int, ...] = (0, 0)) -> None:
        self.frames = list(frames)  # in which a whole bridge was seen to move, along rows and along columns
        self._cell_mm = max(projection.size_px) / CELLS * projection.pixel
        self._moves = 0  # the same, in this run and its usual direction
        self._widest_mm = 0.0  # in those frames
        self._first_line = 0  # of the last whole strip
        self._projection = projection

    @cached_property
    def _directions(self) -> list[Lines]:
        """Made when first needed, since the first frame has enough to do."""
        shape = grid_shape(self._projection.size_px)
        angles_deg = _bridge_angles_deg(_x_axis_deg(self._projection))
        return [Lines(shape, angle_deg) for angle_deg in angles_deg]

    @cached_property
    def _x_way(self) -> int:
        return int(abs(_x_axis_deg(self._projection)) >= 45)

    @property
    def lies_along_rows(self) -> bool:
        along_rows, along_columns = self.frames
        return along_rows >= along_columns

    @property
    def _usual_way(self) -> int:
        """Along X, as in the default machine, until the bridge has shown otherwise."""
        y_way = 1 - self._x_way
        lead = self.frames[y_way] - self.frames[self._x_way]
        return y_way if lead >= PROVING_MOVES else self._x_way

    def without_bridge(self, patches: np.ndarray, unlike: np.ndarray) -> np.ndarray:
        """The mask `patches`, less the lines that a bridge fills in `unlike`."""
        strips = [self._strip(patches, unlike, lines) for lines in self._directions]
        strip = max(strips, key=lambda one: one.cell_count)
        if not strip.cell_count:
            return patches
        may_be_arm = self._may_be_arm(strip)
        if self._has_moved(strip):  # a ruler that lies on the tray is a strip too
            self.frames[strip.lines.way] += 1
            if not may_be_arm and strip.lines.way == self._usual_way:
                self._moves += 1
                self._widest_mm = max(self._widest_mm, self._width_mm(strip.filled))
        return patches if may_be_arm else patches * ~strip.filled[strip.lines.numbers]

    def _strip(self, patches: np.ndarray, unlike: np.ndarray, lines: Lines) -> Strip:
        patch_cells = lines.count(patches)
        covered = unlike & (patch_cells > 0)[lines.numbers]
        filled = self._crossing(covered, lines)
        if not filled.any():
            filled = self._ending(covered, lines)
        return Strip(lines, filled, int(patch_cells[filled].sum()))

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

    def _may_be_arm(self, strip: Strip) -> bool:
        """A thin arm, or one at the picture's edge, may look like a bridge. But not like this machine's."""
        if strip.lines.way != self._usual_way:
            return not strip.is_whole or self.frames[self._usual_way] > 0
        width_mm = self._width_mm(strip.filled)
        if width_mm <= NARROWEST_ARM_MM:
            return False
        return self._moves >= PROVING_MOVES and width_mm > WIDER * self._widest_mm

    def _has_moved(self, strip: Strip) -> bool:
        first_line = int(strip.filled.argmax())
        has_moved = strip.is_whole and abs(first_line - self._first_line) > FLICKER_CELLS
        if has_moved:
            self._first_line = first_line
        return has_moved

    def _width_mm(self, bridge: np.ndarray) -> float:
        return np.count_nonzero(bridge) * self._cell_mm


def _x_axis_deg(projection: Projection) -> float:
    """The machine's, in the picture, from -90 to 90. Before teaching, it is taken to lie along the rows."""
    if CoordinateFrame.of(projection.calibration) != CoordinateFrame.MACHINE:
        return 0.0
    right_px, down_px = projection.step_px(1)
    return (math.degrees(math.atan2(down_px, right_px)) + 90) % 180 - 90


def _bridge_angles_deg(x_axis_deg: float) -> list[float]:
    """The machine's axes, and the picture's own."""
    turn_deg = (x_axis_deg + 45) % 90 - 45
    if abs(turn_deg) < STRAIGHT_DEG:
        return [0, 90]
    return [turn_deg, turn_deg + 90, 0, 90]

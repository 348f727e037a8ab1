"""Large things that come into the picture: a gantry hides parts, and anything else pauses picking.

Cells that are foreign to the backdrop count only where they form a patch wider than a part.
"""

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from boltseye.detection.outlines import corners_of
from boltseye.tracking.backdrop import Backdrop
from boltseye.tracking.bridge import BRIDGE_SHARE, WIDEST_BRIDGE_MM, BridgeWatch
from boltseye.tracking.camouflage import CamouflageWatch
from boltseye.tracking.masks import numbered, solid
from boltseye.tracking.outlook import Outlook
from boltseye.tracking.projection import Projection
from boltseye.tracking.silhouettes import Rings, SilhouetteWatch
from boltseye.tracking.stillness import Stillness
from boltseye.tracking.surface import CELLS, Surface, grid_shape, points_round

CHANGE = 15  # grey levels in a cell, before a closer look is worth its time
PATCH_MM = 15  # a finger's width: anything narrower is taken for a part
PATCH_CELLS = 5  # the same, without a calibration
BESIDE_CELLS = 1  # a patch this near to an outline may lie over an end of the part
LARGEST_PART_MM = (80, 42)  # in length and width: a larger detection is no excuse for a patch
PARTS_SHARE = 0.4  # of a patch: if detections cover more, it is one wide part or a heap of them
# A remembered backdrop gives way to the present picture after either of these.
SETTLING_S = 2.0  # with no hand in view, once no gantry is either: by then the exposure has settled
STILLEST_S = 15.0  # of something large that does not stir
# Without a calibration there is no machine to guard, and no pause would say why new parts are ignored.
STILLEST_UNGUARDED_S = 2.0


class OcclusionWatch:
    def __init__(self, projection: Projection, earlier: Outlook | None = None) -> None:
        remembered = earlier.cells if earlier else None
        self._cell_px = max(projection.size_px) / CELLS
        self._cell_mm = self._cell_px * projection.pixel
        side = self._odd_cells(PATCH_MM) if projection.calibration else PATCH_CELLS
        self._patch = np.ones((side, side), np.uint8)
        self._largest_part_px = np.divide(LARGEST_PART_MM, PATCH_MM) * side * self._cell_px
        if not projection.calibration:  # then a part may fill the picture
            self._largest_part_px[:] = np.inf
        self._guards_machine = projection.calibration is not None
        self._camouflage = CamouflageWatch(self._patch)
        self._bridge = BridgeWatch(projection, earlier.bridge_frames) if earlier else BridgeWatch(projection)
        shape = grid_shape(projection.size_px)
        self._silhouettes = SilhouetteWatch(shape, self._patch, self._cell_mm, self._bridge)
        self._backdrop: Backdrop | None = None
        self._remembered = remembered  # until this run has a backdrop of its own
        self._clear_since_s = math.inf
        self._replaced_s = -math.inf  # when the remembered backdrop gave way
        self._stillness = Stillness(self._patch.size)
        self._quiet = remembered  # the latest that had no patch
        self._patches: np.ndarray | None = None  # a mask of cells; None if there is no patch

    @property
    def sees_anything(self) -> bool:
        return self._patches is not None

    @property
    def accepted_s(self) -> float:
        """When what was in view was last taken to belong there."""
        return max(self._replaced_s, self._camouflage.accepted_s)

    @property
    def outlook(self) -> Outlook | None:
        return None if self._quiet is None else Outlook(self._quiet, tuple(self._bridge.frames))

    def update(self, surface: Surface, part_outlines: np.ndarray, in_place: Callable[[], np.ndarray]) -> None:
        """Find the patches. Those that the parts at `part_outlines` account for do not count.

        `in_place` gives the outlines of the known parts that show where they should.
        """
        self._patches = None
        if not self._backdrop and not surface.is_dark:
            if self._remembered is not None and self._remembered.shape != surface.cells.shape:
                self._remembered = None
            self._learn(surface.cells if self._remembered is None else self._remembered, surface.texture)
        if not self._backdrop or not self._has_changed(surface.cells):
            return
        foreign = self._backdrop.foreign_in(surface)
        if self._guards_machine:
            rings = partial(self._rings, in_place, foreign.shape)
            foreign |= self._silhouettes.mask(surface, self._backdrop, foreign, rings)
        patches = cv2.morphologyEx(foreign, cv2.MORPH_OPEN, self._patch)
        patches = self._without_parts(patches, part_outlines)
        if patches.any():
            self._patches = self._with_corners(patches, foreign)
        elif not surface.is_dark:
            self._quiet = surface.cells

    def renew_backdrop(self, surface: Surface, time_s: float, obstructed: bool) -> None:
        """After each frame."""
        if surface.is_dark:
            return
        if not self._guards_machine:
            self._accept_what_stays(surface, time_s)
        elif self._remembered is not None:
            self._replace_remembered(surface, time_s, obstructed)

    def _accept_what_stays(self, surface: Surface, time_s: float) -> None:
        """Such as another tray, a sheet of paper, or the next shot of a video."""
        if self._stillness.lasted_s(self._patches, time_s) >= STILLEST_UNGUARDED_S:
            self._camouflage = CamouflageWatch(self._patch)
            self._learn(surface.cells, surface.texture)

    def _replace_remembered(self, surface: Surface, time_s: float, obstructed: bool) -> None:
        self._clear_since_s = math.inf if obstructed else min(self._clear_since_s, time_s)
        still_s = self._stillness.lasted_s(self._patches, time_s)
        is_clear = time_s - self._clear_since_s >= SETTLING_S and not self.sees_anything
        if is_clear or still_s >= STILLEST_S:
            self._remembered = None
            self._replaced_s = time_s
            self._learn(surface.cells, surface.texture)

    def _learn(self, cells: np.ndarray, texture: float) -> None:
        bridge = np.ones((self._odd_cells(WIDEST_BRIDGE_MM),) * 2, np.uint8)
        self._backdrop = Backdrop(cells, texture, self._patch, bridge)
        self._quiet = cells

    def add_camouflaged(
        self, surface: Surface, time_s: float, vanished_outlines: np.ndarray, belt_runs: bool
    ) -> None:
        """After `update`. The outlines are of parts in whose place the surface has just come to show."""
        if not self._backdrop:
            return
        known = np.zeros(surface.cells.shape[:2], np.uint8) if self._patches is None else self._patches
        vanished = vanished_outlines[:, :4] / self._cell_px
        area = self._camouflage.area(
            surface.cells, known | self._backdrop.fixtures, time_s, vanished, belt_runs
        )
        if area is not None:
            self._patches = known | area

    def is_over(self, outlines: np.ndarray) -> np.ndarray:
        """Whether a patch lies over each outline, or right beside it."""
        if self._patches is None or not len(outlines):
            return np.zeros(len(outlines), bool)
        return self._touches(self._patches, outlines)

    def is_strip_over(self, outlines: np.ndarray, surface: Surface) -> np.ndarray:
        """The same for a long strip that is too narrow for a patch, as a bridge is at the picture's edge."""
        if not self._backdrop:
            return np.zeros(len(outlines), bool)
        return self._touches(self._backdrop.strips_in(surface), outlines)

    def _touches(self, mask: np.ndarray, outlines: np.ndarray) -> np.ndarray:
        points_px = np.hstack(
            [points_round(outlines, 0.5), points_round(outlines, 1, BESIDE_CELLS * self._cell_px)]
        )
        return mask[self._cells_at(points_px, mask.shape)].any(axis=1)

    def _rings(self, outlines: Callable[[], np.ndarray], shape: tuple[int, ...]) -> Rings:
        return self._cells_at(points_round(outlines(), 1, BESIDE_CELLS * self._cell_px), shape)

    def _cells_at(self, points_px: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = shape
        at_rows = np.clip(points_px.imag / self._cell_px, 0, rows - 1).astype(int)
        at_columns = np.clip(points_px.real / self._cell_px, 0, columns - 1).astype(int)
        return at_rows, at_columns

    def is_obstructed(self, width_mm: float) -> bool:
        """Whether there is a patch so wide, apart from a gantry's bridge."""
        if self._patches is None or not self._backdrop or not width_mm:
            return False
        # A bridge may differ from the surface only in brightness. But so does a shadow, which blurs its edge.
        by_colour = self._backdrop.not_surface
        by_anything = by_colour | self._silhouettes.pale_or_dark | (self._patches > 0)
        rest = self._bridge.without_bridge(self._patches, by_anything)
        if np.array_equal(rest, self._patches):
            rest = self._bridge.without_bridge(self._patches, by_colour)
        side = self._odd_cells(width_mm)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        return bool(cv2.erode(rest, disc, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)).any())

    def _without_parts(self, patches: np.ndarray, outlines: np.ndarray) -> np.ndarray:
        on_parts = np.zeros_like(patches)
        small_enough = (outlines[:, 2:4] < self._largest_part_px).all(axis=1)
        for corners in corners_of(outlines[small_enough]) / self._cell_px:
            cv2.fillConvexPoly(on_parts, corners.astype(np.int32), (1,))
        _, labels, statistics, _ = cv2.connectedComponentsWithStats(patches)
        numbers = labels.astype(int)
        areas_on_parts = np.bincount(numbers.ravel(), on_parts.ravel())
        foreign = areas_on_parts < PARTS_SHARE * statistics[:, cv2.CC_STAT_AREA]
        # A detector may take a bridge for one long screw.
        foreign |= statistics[:, cv2.CC_STAT_WIDTH] > BRIDGE_SHARE * patches.shape[1]
        foreign |= statistics[:, cv2.CC_STAT_HEIGHT] > BRIDGE_SHARE * patches.shape[0]
        return patches * foreign[numbers]

    def _with_corners(self, patches: np.ndarray, foreign: np.ndarray) -> np.ndarray:
        """A carriage's bright bolts look like the surface. Such holes must not cost a patch its corners."""
        numbers = numbered(solid(foreign, self._patch))
        has_patch = np.zeros(numbers.max() + 1, np.uint8)
        has_patch[numbers[patches > 0]] = 1
        return has_patch[numbers]

    def _odd_cells(self, width_mm: float) -> int:
        """An odd number, so that a shape has a middle cell."""
        return int(np.clip(width_mm / self._cell_mm, 3, CELLS / 2)) // 2 * 2 + 1

    def _has_changed(self, cells: np.ndarray) -> bool:
        assert self._quiet is not None
        changed = cv2.bitwise_not(cv2.inRange(cv2.absdiff(cells, self._quiet), (0,) * 3, (CHANGE,) * 3))
        return bool(cv2.erode(changed, self._patch).any())

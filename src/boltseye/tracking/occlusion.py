"""Large things that come into the picture: a gantry hides parts, and anything else pauses picking.

The picture is a coarse grid of colours. A cell is foreign if it is neither the surface nor the scenery that
was there at the start, in any light. Foreign cells count only where they form a patch wider than a part.
"""

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from boltseye.detection.outlines import corners_of
from boltseye.tracking.camouflage import CamouflageWatch
from boltseye.tracking.projection import Projection
from boltseye.tracking.surface import CELLS, DIMMEST, Surface, is_alike, points_round

DARK = 30  # grey levels: a camera's first frames may be black
SAME_GAIN = 0.1  # a share of the light's gain
STILL_LIT_SHARE = 0.2  # of the cells: if so many keep the old gain, the light has not changed
CHANGE = 15  # grey levels in a cell, before a closer look is worth its time
PATCH_MM = 15  # a finger's width: anything narrower is taken for a part
PATCH_CELLS = 5  # the same, without a calibration
BESIDE_CELLS = 1  # a patch this near to an outline may lie over an end of the part
LARGEST_PART_MM = (80, 42)  # in length and width: a larger detection is no excuse for a patch
PARTS_SHARE = 0.4  # of a patch: if detections cover more, it is one wide part or a heap of them
BRIDGE_SHARE = 0.85  # of a row or column of cells, for a bridge that crosses the picture
BESIDE_BRIDGE_SHARE = 0.6  # a bridge has straight edges, so few lines are nearly as full
LEFT_SHARE = 0.4  # a line that is covered less has lost its bridge
SKEW_CELLS = 4  # so many may be
WIDEST_BRIDGE_MM = 50  # as it appears on the plane; a forearm is wider


class OcclusionWatch:
    def __init__(self, projection: Projection) -> None:
        self._projection = projection
        self._cell_px = max(projection.size_px) / CELLS
        self._cell_mm = self._cell_px * projection.pixel
        side = self._odd_cells(PATCH_MM) if projection.calibration else PATCH_CELLS
        self._patch = np.ones((side, side), np.uint8)
        self._largest_part_px = np.divide(LARGEST_PART_MM, PATCH_MM) * side * self._cell_px
        self._camouflage = CamouflageWatch(self._patch)
        self._bridge_frames = [0, 0]  # in which a whole bridge was seen, along rows and along columns
        self._first: np.ndarray | None = None  # the cells when the scenery was learnt
        self._patches: np.ndarray | None = None  # a mask of cells; None if there is no patch

    @property
    def sees_anything(self) -> bool:
        return self._patches is not None

    def inherit_scenery(self, earlier: "OcclusionWatch", surface: Surface) -> None:
        """From before the camera moved, so that a hand which moved it does not become scenery."""
        self._bridge_frames = earlier._bridge_frames
        old = earlier._projection.calibration
        new = self._projection.calibration
        if earlier._first is None or not old or not new:
            return
        rows, columns = np.indices(surface.cells.shape[:2])
        middles_px = (np.column_stack([columns.ravel(), rows.ravel()]) + 0.5) * self._cell_px
        plane_mm = new.camera.to_plane(middles_px)
        old_px = old.camera.project(np.column_stack([plane_mm, np.zeros(len(plane_mm))]))
        old_cells = (old_px / self._cell_px - 0.5).astype(np.float32).reshape(*rows.shape, 2)
        remembered = cv2.remap(earlier._first, old_cells, None, cv2.INTER_NEAREST)
        reached = remembered.all(axis=2)
        cells = surface.cells.copy()  # it stays where the earlier view did not reach
        if reached.any():  # the light may have changed since the earlier view's last frame
            gain = earlier._light_gain((cells[reached] + 1.0) / remembered[reached])
            cells[reached] = np.clip(gain * remembered[reached] - 1, 0, 255)
        self._learn_scenery(cells, surface.texture)

    def _learn_scenery(self, cells: np.ndarray, texture: float) -> None:
        """Whatever is in these cells belongs there: the tray's rim, a belt's rails, the table beyond."""
        self._quiet = cells  # the latest cells that had no patch
        self._gain = np.ones(3, np.float32)
        self._first = cells.astype(np.float32) + 1
        self._not_surface = np.zeros(cells.shape[:2], bool)
        self._colour = np.median(self._first, axis=(0, 1))
        not_surface = ~is_alike(self._first, self._colour, texture)
        # Parts are too small to be scenery. They would leave holes in a gantry of their own colour.
        regions = cv2.morphologyEx(not_surface.astype(np.uint8), cv2.MORPH_OPEN, self._patch)
        self._scenery = not_surface & (cv2.dilate(regions, self._patch) > 0)
        self._first_bridges = [self._scenery.mean(axis=axis, keepdims=True) > BRIDGE_SHARE for axis in (0, 1)]

    def _forget_gantry(self) -> None:
        """A bridge in the first picture that has since left was no rail. If it returns, it hides parts."""
        reach = np.ones((self._odd_cells(WIDEST_BRIDGE_MM),) * 2, np.uint8)
        for axis, lines in enumerate(self._first_bridges):
            left = lines & (self._not_surface.mean(axis=axis, keepdims=True) < LEFT_SHARE)
            if left.any():
                self._scenery &= self._not_surface | (cv2.dilate(left.astype(np.uint8), reach) == 0)

    def update(self, surface: Surface, part_outlines: np.ndarray) -> None:
        """Find the patches. Those that the parts at `part_outlines` account for do not count."""
        self._patches = None
        if self._first is None and surface.cells.max() > DARK:
            self._learn_scenery(surface.cells, surface.texture)
        if self._first is None or not self._has_changed(surface.cells):
            return
        cells = surface.cells.astype(np.float32) + 1
        gain = self._gain = self._light_gain(cells[::3, ::3] / self._first[::3, ::3])
        self._not_surface = ~is_alike(cells, gain * self._colour, surface.texture)
        if gain.min() > DIMMEST:  # in the dark, everything has the surface's colour
            self._forget_gantry()
        foreign = self._not_surface.astype(np.uint8)
        scenery = self._scenery & self._not_surface
        foreign[scenery] = ~is_alike(cells[scenery], gain * self._first[scenery], surface.texture)

        patches = cv2.morphologyEx(foreign, cv2.MORPH_OPEN, self._patch)
        patches = self._without_parts(patches, part_outlines)
        if patches.any():
            self._patches = self._with_corners(patches, foreign)
        else:
            self._quiet = surface.cells

    def add_camouflaged(self, surface: Surface, time_s: float, vanished_outlines: np.ndarray) -> None:
        """After `update`. The outlines are of parts in whose place the surface has just come to show."""
        if self._first is None:
            return
        known = np.zeros(surface.cells.shape[:2], np.uint8) if self._patches is None else self._patches
        area = self._camouflage.area(
            surface.cells, known | self._scenery, time_s, vanished_outlines[:, :2] / self._cell_px
        )
        if area is not None:
            self._patches = known | area

    def is_over(self, outlines: np.ndarray) -> np.ndarray:
        """Whether a patch lies over each outline, or right beside it."""
        if self._patches is None or not len(outlines):
            return np.zeros(len(outlines), bool)
        points_px = np.hstack(
            [points_round(outlines, 0.5), points_round(outlines, 1, BESIDE_CELLS * self._cell_px)]
        )
        rows, columns = self._patches.shape
        at_rows = np.clip(points_px.imag / self._cell_px, 0, rows - 1).astype(int)
        at_columns = np.clip(points_px.real / self._cell_px, 0, columns - 1).astype(int)
        return self._patches[at_rows, at_columns].any(axis=1)

    def is_obstructed(self, width_mm: float) -> bool:
        """Whether there is a patch so wide, apart from a gantry's bridge."""
        if self._patches is None or not width_mm:
            return False
        rest = self._patches.copy()
        for way, (lines, not_surface) in enumerate(
            ((rest, self._not_surface), (rest.T, self._not_surface.T))
        ):
            bridge = self._bridge_among(not_surface & lines.any(axis=1, keepdims=True), way)
            if bridge.any():
                lines[bridge] = 0
                break
        side = self._odd_cells(width_mm)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        return bool(cv2.erode(rest, disc, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)).any())

    def _bridge_among(self, covered: np.ndarray, way: int) -> np.ndarray:
        """Which rows (way 0) or columns (way 1) a bridge fills, given the cells of each that are covered."""
        shares = covered.mean(axis=1)
        bridge = shares > BRIDGE_SHARE
        if not (covered[bridge, 0].any() and covered[bridge, -1].any()):  # an arm ends in a hand
            return np.zeros_like(bridge)
        beside = np.count_nonzero((shares > BESIDE_BRIDGE_SHARE) & ~bridge)
        if not 0 < np.count_nonzero(bridge) * self._cell_mm <= WIDEST_BRIDGE_MM or beside > SKEW_CELLS:
            return np.zeros_like(bridge)
        if not bridge[0] and not bridge[-1]:
            self._bridge_frames[way] += 1
        # An arm may have a bridge's width. But a bridge always lies the same way.
        return bridge & (self._bridge_frames[way] == max(self._bridge_frames))

    def _light_gain(self, ratios: np.ndarray) -> np.ndarray:
        """Of the light and the exposure together, for each colour. A hand may fill most of the picture."""
        ratios = ratios.reshape(-1, 3)
        as_before = (np.abs(ratios / self._gain - 1) < SAME_GAIN).all(axis=1)
        if np.count_nonzero(as_before) >= STILL_LIT_SHARE * len(ratios):
            ratios = ratios[as_before]
        return np.sort(ratios, axis=0)[len(ratios) // 2]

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
        filled = binary_fill_holes(foreign).astype(np.uint8)
        solid = cv2.morphologyEx(filled, cv2.MORPH_OPEN, self._patch)
        _, labels = cv2.connectedComponents(solid)
        return np.isin(labels, labels[patches > 0]).astype(np.uint8)

    def _odd_cells(self, width_mm: float) -> int:
        """An odd number, so that a shape has a middle cell."""
        return int(np.clip(width_mm / self._cell_mm, 3, CELLS / 2)) // 2 * 2 + 1

    def _has_changed(self, cells: np.ndarray) -> bool:
        changed = cv2.bitwise_not(cv2.inRange(cv2.absdiff(cells, self._quiet), (0,) * 3, (CHANGE,) * 3))
        return bool(cv2.erode(changed, self._patch).any())

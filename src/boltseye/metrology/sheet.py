"""The printed sheet: where its markers and words are. The same print fits A4 and Letter.

The sheet's frame is in millimetres from its centre, with X to the right and Y up as the words are read.
"""

from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from boltseye.errors import UserError

PAPER_MM = (279.4, 210.0)  # what both papers cover
BLANK_MM = (230.0, 150.0)
MARKER_MM = 12.0
MARKER_RING_MM = (246.0, 166.0)  # between the centres of the corner markers
MARKER_GRID = (11, 7)  # along the ring's long and short sides
MARKER_BITS = 5
FIRST_CODE = 900  # in DICT_5X5_1000; no calibration board counts so far
CORRECTABLE_BITS = 2
RULER_MM = 150.0
RULER_RANGE_MM = (50.0, 450.0)  # as printed: from a third of the size to three times
WORDS_MM = (240.0, 8.0)  # the strips above and below the ring, for the instructions and the ruler
WORDS_Y_MM = 95.0
INK_MARGIN_MM = 2.0  # a box round something printed is this much larger than its ink
CORNERS = np.array([(-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5)])  # clockwise from top-left


def _marker_centres_mm() -> np.ndarray:
    columns, rows = MARKER_GRID
    places = [
        (column / (columns - 1) - 0.5, 0.5 - row / (rows - 1))
        for row in range(rows)
        for column in range(columns)
        if row in (0, rows - 1) or column in (0, columns - 1)
    ]
    return np.array(places) * MARKER_RING_MM


MARKER_CENTRES_MM = _marker_centres_mm()  # (M, 2), in the order of their ids
MARKER_CORNERS_MM = MARKER_CENTRES_MM[:, None] + MARKER_MM * CORNERS  # (M, 4, 2)
_INK_CENTRES_MM = np.vstack([MARKER_CENTRES_MM, (0, WORDS_Y_MM), (0, -WORDS_Y_MM)])
_INK_SIDES_MM = np.vstack([np.full(MARKER_CENTRES_MM.shape, MARKER_MM), WORDS_MM, WORDS_MM])


@cache
def marker_codes() -> cv2.aruco.Dictionary:
    """The sheet's own markers only, numbered from 0."""
    codes = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_1000).bytesList
    own_codes = codes[FIRST_CODE : FIRST_CODE + len(MARKER_CENTRES_MM)]
    return cv2.aruco.Dictionary(own_codes, MARKER_BITS, CORRECTABLE_BITS)


def black_patches_mm() -> list[tuple[float, float, float]]:
    """The markers' black cells, as (left, top, side)."""
    cells = MARKER_BITS + 2
    cell_mm = MARKER_MM / cells
    patches = []
    for marker_id, (left_mm, top_mm) in enumerate(MARKER_CORNERS_MM[:, 0]):
        for row, column in np.argwhere(marker_codes().generateImageMarker(marker_id, cells) == 0):
            patches.append((left_mm + column * cell_mm, top_mm - row * cell_mm, cell_mm))
    return patches


def is_ink(sheet_mm: np.ndarray) -> np.ndarray:
    """Whether each of (..., 2) points of the sheet is on a marker, the words or the ruler."""
    ink = (2 * np.abs(sheet_mm) > BLANK_MM).any(axis=-1)
    offsets_mm = np.abs(sheet_mm[ink][:, None] - _INK_CENTRES_MM)
    ink[ink] = (offsets_mm < _INK_SIDES_MM / 2 + INK_MARGIN_MM).all(axis=-1).any(axis=-1)
    return ink


@dataclass(frozen=True, eq=False)
class Sheet:
    """A sheet that lies on a calibration's plane."""

    plane_from_sheet: np.ndarray = field(default_factory=lambda: np.eye(2, 3))  # affine, (2, 3)
    only_reference: bool = True  # False if a board gave the calibration, which then holds beyond the sheet

    @classmethod
    def printed(cls, ruler_mm: float = RULER_MM) -> "Sheet":
        """At the plane's origin, in a print whose ruler measures this long."""
        low_mm, high_mm = RULER_RANGE_MM
        if not low_mm <= ruler_mm <= high_mm:
            raise UserError(
                f"the sheet's ruler is about {RULER_MM:g} mm long, not {ruler_mm:g}; give it in millimetres"
            )
        return cls(np.eye(2, 3) * ruler_mm / RULER_MM)

    @property
    def scale(self) -> float:
        """Of the print: 1 at actual size."""
        return float(np.sqrt(abs(np.linalg.det(self.plane_from_sheet[:, :2]))))

    def to_plane(self, sheet_mm: ArrayLike) -> np.ndarray:
        """(..., 2) points of the sheet as (..., 3) points of the plane."""
        plane_mm = np.asarray(sheet_mm) @ self.plane_from_sheet[:, :2].T + self.plane_from_sheet[:, 2]
        return np.concatenate([plane_mm, np.zeros_like(plane_mm[..., :1])], axis=-1)

    def from_plane(self, plane_mm: np.ndarray) -> np.ndarray:
        """(..., 2)."""
        return (plane_mm - self.plane_from_sheet[:, 2]) @ np.linalg.inv(self.plane_from_sheet[:, :2]).T

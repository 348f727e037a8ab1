"""The printed calibration board: its dimensions and its pattern.

A square is (column, row), counted from the top-left as printed. The pattern is laid out here because
OpenCV's own changed between versions.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from boltseye.errors import UserError

DICTIONARIES = {name.upper(): getattr(cv2.aruco, name) for name in dir(cv2.aruco) if name.startswith("DICT_")}
MAX_SQUARES = 100  # along a side
MIN_MARKER_SHARE = 0.3  # of a square's side
MAX_MARKER_SHARE = 0.9

# For each square's top-left corner: its rough pixel, and (2, 2) pixels per step along columns and rows.
Guesses = dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]


class BoardNotFound(UserError):
    """The picture shows no board, too little of it, or another one."""


class WrongBoard(BoardNotFound):
    """The picture clearly shows a board, and contradicts what was stated of it."""


@dataclass(frozen=True)
class Board:
    """A ChArUco board, or a plain chessboard if it has no dictionary. Columns and rows count squares."""

    columns: int = 12
    rows: int = 8
    square_mm: float = 10.0
    marker_mm: float = 7.5
    dictionary: str | None = "DICT_4X4_100"

    def __post_init__(self) -> None:
        if not (4 <= self.columns <= MAX_SQUARES and 4 <= self.rows <= MAX_SQUARES):
            raise UserError(f"a board has 4 to {MAX_SQUARES} squares a side, not {self.columns}x{self.rows}")
        if not 0.5 <= self.square_mm <= 500:
            raise UserError(f"a square's side is 0.5 to 500, in millimetres, not {self.square_mm:g}")
        if self.dictionary is None:
            return
        if self.dictionary not in DICTIONARIES:
            raise UserError(f"unknown dictionary {self.dictionary}; there are {', '.join(DICTIONARIES)}")
        if not MIN_MARKER_SHARE <= self.marker_mm / self.square_mm <= MAX_MARKER_SHARE:
            raise UserError(
                f"a {self.marker_mm:g} mm marker does not suit a {self.square_mm:g} mm square; "
                f"it should be {MIN_MARKER_SHARE:.0%} to {MAX_MARKER_SHARE:.0%} of it"
            )
        needed = self.columns * self.rows // 2
        if needed > len(self.codes().bytesList):
            raise UserError(f"this board needs {needed} markers, more than {self.dictionary} has")

    def __str__(self) -> str:
        squares = f"{self.columns}x{self.rows} squares of {self.square_mm:g} mm"
        if self.dictionary is None:
            return f"chessboard, {squares}"
        return f"ChArUco, {squares}, {self.marker_mm:g} mm markers, {self.dictionary}"

    @property
    def size_mm(self) -> np.ndarray:
        return np.multiply((self.columns, self.rows), self.square_mm)

    def codes(self) -> cv2.aruco.Dictionary:
        assert self.dictionary is not None
        return cv2.aruco.getPredefinedDictionary(DICTIONARIES[self.dictionary])

    def white_squares(self, legacy: bool = False) -> np.ndarray:
        """(n, 2) squares in the order of their markers.

        Before version 4.6, OpenCV began a board that has an even number of rows with white: `legacy`.
        """
        rows, columns = np.indices((self.rows, self.columns))
        white = (columns + rows) % 2 == (0 if legacy and self.rows % 2 == 0 else 1)
        return np.stack([columns[white], rows[white]], axis=-1)

    def corners_mm(self, squares: np.ndarray) -> np.ndarray:
        """(n, 3) top-left corners of squares in the board's frame: origin bottom-left, X right, Y up."""
        columns, rows = np.asarray(squares, float).T
        return np.stack([columns, self.rows - rows, np.zeros_like(rows)], axis=-1) * self.square_mm

    def black_patches_mm(self) -> list[tuple[float, float, float]]:
        """Everything to be printed black, as (left, top, side) in the board's frame."""
        white = self.white_squares()
        black = np.ones((self.columns, self.rows), bool)
        black[*white.T] = False
        patches = [(x, y, self.square_mm) for x, y, _ in self.corners_mm(np.argwhere(black))]
        if self.dictionary is None:
            return patches
        codes = self.codes()
        cells = codes.markerSize + 2
        cell_mm = self.marker_mm / cells
        margin_mm = (self.square_mm - self.marker_mm) / 2
        for marker, (x, y, _) in enumerate(self.corners_mm(white)):
            for row, column in np.argwhere(codes.generateImageMarker(marker, cells) == 0):
                patches.append((x + margin_mm + column * cell_mm, y - margin_mm - row * cell_mm, cell_mm))
        return patches

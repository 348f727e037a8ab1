"""A plain chessboard: roughly where its corners are, and which of them is the origin."""

from contextlib import suppress
from itertools import product

import cv2
import numpy as np

from boltseye.errors import UserError
from boltseye.metrology.board import Board, BoardNotFound, Guesses, WrongBoard
from boltseye.metrology.saddles import refine_saddles

WINDOW_SQUARES = 0.3  # how far from a corner the pattern is taken to be symmetric


def guess_corners(grey: np.ndarray, board: Board) -> Guesses:
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    found, corners_px = cv2.findChessboardCorners(grey, (board.columns - 1, board.rows - 1), flags=flags)
    if not found:
        raise BoardNotFound(f"no whole chessboard of {board.columns}x{board.rows} squares can be seen")
    grid_px = _as_printed(corners_px.reshape(board.rows - 1, board.columns - 1, 2).astype(float), grey)
    steps_px = np.stack(np.gradient(grid_px, axis=(1, 0)), axis=-1)
    if _goes_on(grey, grid_px, steps_px):
        raise WrongBoard(
            f"another board: it has more squares than --squares {board.columns}x{board.rows} "
            "(count squares, not corners)"
        )
    return {(x + 1, y + 1): (grid_px[y, x], steps_px[y, x]) for y, x in np.ndindex(grid_px.shape[:2])}


def squares_in(grey: np.ndarray) -> tuple[int, int] | None:
    """The columns and rows of the whole chessboard in this picture, if there is one; the larger first."""
    found, _, grid = cv2.findChessboardCornersSBWithMeta(grey, (3, 3), cv2.CALIB_CB_LARGER)
    if not found:
        return None
    for more_columns, more_rows in product((1, 0), repeat=2):  # that search may count the rim as corners
        columns = max(grid.shape) + more_columns
        rows = min(grid.shape) + more_rows
        with suppress(UserError):
            guess_corners(grey, Board(columns, rows, dictionary=None))
            return columns, rows
    return None


def _goes_on(grey: np.ndarray, grid_px: np.ndarray, steps_px: np.ndarray) -> bool:
    """Whether there are corners beyond one side: OpenCV also finds a small board within a larger one."""
    rims_px = []
    windows_px = []
    for quarters in range(4):
        grid = np.rot90(grid_px, quarters)
        steps = np.rot90(steps_px, quarters)
        rims_px.append(3 * grid[0] - 3 * grid[1] + grid[2])  # a parabola's next point
        windows_px.append(steps[0] * WINDOW_SQUARES)
    sound = refine_saddles(grey, np.concatenate(rims_px), np.concatenate(windows_px)).sound
    ends = np.cumsum([len(rim) for rim in rims_px])
    return any(side.mean() > 0.5 for side in np.split(sound, ends[:-1]))


def _as_printed(grid_px: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Turn a grid of corners so that its first square is black and, if that leaves a choice, X runs right."""
    if np.linalg.det([grid_px[0, 1] - grid_px[0, 0], grid_px[1, 0] - grid_px[0, 0]]) < 0:
        grid_px = grid_px[::-1]

    def merit(grid_px: np.ndarray) -> tuple[bool, float]:
        middles = np.rint((grid_px[0, :2] + grid_px[1, 1:3]) / 2).astype(int)
        first, second = grey[middles[:, 1], middles[:, 0]]
        return bool(first < second), float((grid_px[:, -1, 0] - grid_px[:, 0, 0]).mean())

    turned = (np.rot90(grid_px, quarters) for quarters in range(4))
    return max((grid for grid in turned if grid.shape == grid_px.shape), key=merit)

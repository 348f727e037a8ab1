"""Finding the board in one picture.

OpenCV only says roughly which corner is where. Its ChArUco corners are half a pixel off in some versions
and not in others, so they are never used.
"""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from boltseye.errors import UserError
from boltseye.images import as_bgr
from boltseye.metrology.board import Board
from boltseye.metrology.saddles import refine_saddles

MIN_CORNERS = 9
SEARCH_PX = 2600  # a larger picture is searched at a reduced size, then refined at its own
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])  # clockwise from top-left, like a marker's corners

# For each square's top-left corner: its rough pixel, and (2, 2) pixels per step along columns and rows.
Guesses = dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]


class BoardNotFound(UserError):
    """The picture shows no board, too little of it, or another one."""


@dataclass(frozen=True, eq=False)
class View:
    """The board's corners as one picture shows them."""

    name: str
    image_size: tuple[int, int]  # width, height
    points_mm: np.ndarray  # (n, 3), in the board's frame
    pixels: np.ndarray  # (n, 2)
    blur_px: float = 0.0

    def shift_px(self, other: "View") -> float:
        """How far the board moved between two views; infinite if they share no corner."""
        theirs = dict(zip(map(tuple, other.points_mm.tolist()), other.pixels, strict=True))
        ours = zip(map(tuple, self.points_mm.tolist()), self.pixels, strict=True)
        shifts_px = [pixel - theirs[point] for point, pixel in ours if point in theirs]
        return float(np.linalg.norm(shifts_px, axis=1).mean()) if shifts_px else np.inf


def find_board(image: np.ndarray, board: Board, name: str = "") -> View:
    """The board's corners in a picture, or BoardNotFound with the reason."""
    grey = cv2.cvtColor(as_bgr(image), cv2.COLOR_BGR2GRAY)
    shrink = -(-max(grey.shape) // SEARCH_PX)
    if min(grey.shape) < 32 * shrink:
        raise BoardNotFound("the picture is too small to show a board")
    small = cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    guesses = _guess_charuco(small, board) if board.dictionary else _guess_chessboard(small, board)
    rough_px, steps_px = map(np.array, zip(*guesses.values(), strict=True))
    saddles = refine_saddles(grey, (rough_px + 0.5) * shrink - 0.5, steps_px * shrink * _window(board))

    squares = np.array(list(guesses))[saddles.sound]
    if len(squares) < MIN_CORNERS or min(len(set(along)) for along in squares.T) < 3:
        raise BoardNotFound(
            f"only {len(squares)} clear corners; show more of the board, sharp and without glare"
        )
    blur_px = float(np.median(saddles.blur_px[saddles.sound]))
    return View(
        name,
        (grey.shape[1], grey.shape[0]),
        board.corners_mm(squares),
        saddles.pixels[saddles.sound],
        blur_px,
    )


def _window(board: Board) -> float:
    """How many squares from a corner the pattern stays symmetric: short of the markers' codes."""
    if board.dictionary is None:
        return 0.3
    cell_mm = board.marker_mm / (board.codes().markerSize + 2)
    return min(0.3, 1.2 * ((board.square_mm - board.marker_mm) / 2 + cell_mm) / board.square_mm)


def _guess_charuco(grey: np.ndarray, board: Board) -> Guesses:
    outlines, ids, _ = cv2.aruco.ArucoDetector(board.codes(), cv2.aruco.DetectorParameters()).detectMarkers(
        grey
    )
    if ids is None or len(ids) < 4:
        raise BoardNotFound(
            f"no board with {board.dictionary} markers found: absent, blurred or too far away"
        )
    markers = {int(marker): outline.reshape(4, 2) for marker, outline in zip(ids.flat, outlines, strict=True)}
    if len(ids) - len(markers) > 2:
        raise BoardNotFound("more than one board is in view")
    for legacy in (False, True):
        if guesses := _place_markers(markers, board, board.white_squares(legacy)):
            return guesses
    raise BoardNotFound(f"the markers do not lie as on this board ({board}); is it another one?")


def _place_markers(markers: dict[int, np.ndarray], board: Board, squares: np.ndarray) -> Guesses:
    """Each marker says where its square's corners are. Empty if neighbours disagree: it is another board."""
    if sum(marker >= len(squares) for marker in markers) > 2:  # a stray or two may be clutter
        return {}
    marker_in_square = (0.5 + (SQUARE - 0.5) * board.marker_mm / board.square_mm).astype(np.float32)
    votes = defaultdict(list)
    for marker in markers.keys() & range(len(squares)):
        image_from_square = cv2.getPerspectiveTransform(marker_in_square, markers[marker])
        corners_px = cv2.perspectiveTransform(SQUARE[None].astype(float), image_from_square)[0]
        steps_px = corners_px.T @ (SQUARE - 0.5)
        for (column, row), pixel in zip((squares[marker] + SQUARE).tolist(), corners_px, strict=True):
            if 0 < column < board.columns and 0 < row < board.rows:
                votes[column, row].append((pixel, steps_px))

    def agree(first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]) -> bool:
        return bool(np.linalg.norm(np.linalg.solve(first[1], first[0] - second[0])) < 0.25)

    agreed = {corner: agree(*pair) for corner, pair in votes.items() if len(pair) == 2}
    if sum(agreed.values()) < max(2, 0.8 * len(agreed)):
        return {}
    return {
        corner: (np.mean([pixel for pixel, _ in cast], axis=0), np.mean([steps for _, steps in cast], axis=0))
        for corner, cast in sorted(votes.items())
        if agreed.get(corner, True)
    }


def _guess_chessboard(grey: np.ndarray, board: Board) -> Guesses:
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    found, corners_px = cv2.findChessboardCorners(grey, (board.columns - 1, board.rows - 1), flags=flags)
    if not found:
        raise BoardNotFound(
            f"no whole chessboard of {board.columns}x{board.rows} squares found (count squares, not corners)"
        )
    grid_px = _as_printed(corners_px.reshape(board.rows - 1, board.columns - 1, 2).astype(float), grey)
    steps_px = np.stack(np.gradient(grid_px, axis=(1, 0)), axis=-1)
    return {(x + 1, y + 1): (grid_px[y, x], steps_px[y, x]) for y, x in np.ndindex(grid_px.shape[:2])}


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

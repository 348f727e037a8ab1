"""Finding the board in one picture.

OpenCV only says roughly which corner is where. Its ChArUco corners are half a pixel off in some versions
and not in others, so they are never used.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from boltseye.errors import UserError
from boltseye.images import as_bgr
from boltseye.metrology.board import Board
from boltseye.metrology.saddles import refine_saddles

MIN_CORNERS = 9
MIN_MARKERS = 4
MAX_STRAYS = 2  # markers that are not the board's: clutter sometimes reads as one
SEARCH_PX = (1280, 2600)  # the board is sought in a copy of about this size, then refined in the original
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])  # clockwise from top-left, like a marker's corners

# For each square's top-left corner: its rough pixel, and (2, 2) pixels per step along columns and rows.
Guesses = dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]


class BoardNotFound(UserError):
    """The picture shows no board, too little of it, or another one."""


@dataclass(frozen=True, eq=False)
class View:
    """The board's corners as one picture shows them."""

    name: str
    board: Board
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
    zoom = float(np.clip(max(grey.shape), *SEARCH_PX)) / max(grey.shape)
    if min(grey.shape) * min(zoom, 1) < 32:
        raise BoardNotFound("the picture is too small to show a board")
    copy = cv2.resize(grey, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    guesses = _guess_charuco(copy, board) if board.dictionary else _guess_chessboard(copy, board)
    rough_px, steps_px = map(np.array, zip(*guesses.values(), strict=True))
    saddles = refine_saddles(grey, (rough_px + 0.5) / zoom - 0.5, steps_px / zoom * _window(board))

    squares = np.array(list(guesses))[saddles.sound]
    if len(squares) < MIN_CORNERS or min(len(set(along)) for along in squares.T) < 3:
        raise BoardNotFound(
            f"only {len(squares)} clear corners; show more of the board, sharp and without glare"
        )
    blur_px = float(np.median(saddles.blur_px[saddles.sound]))
    return View(
        name,
        board,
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
    detector = cv2.aruco.ArucoDetector(board.codes(), cv2.aruco.DetectorParameters())
    found_px, found_ids, _ = detector.detectMarkers(grey)
    if found_ids is None or len(found_ids) < MIN_MARKERS:
        raise BoardNotFound(
            f"no board with {board.dictionary} markers: absent, blurred, mirrored or far away"
        )
    ids, outlines_px = found_ids.ravel().astype(int), np.reshape(found_px, (-1, 4, 2)).astype(float)
    if len(ids) - len(set(ids)) > MAX_STRAYS:
        raise BoardNotFound("more than one board is in view")
    for legacy in (False, True):
        white = board.white_squares(legacy)
        ours = ids < len(white)
        if (~ours).sum() > MAX_STRAYS or ours.sum() < MIN_MARKERS:
            continue
        squares, ours_px = white[ids[ours]], outlines_px[ours]
        if (placed := _in_their_places(squares, ours_px, board)).sum() >= MIN_MARKERS:
            return _corners_near(squares[placed], ours_px[placed], board)
    raise BoardNotFound(f"another board, or too far away to read: its markers do not fit ({board})")


def _in_their_places(squares: np.ndarray, outlines_px: np.ndarray, board: Board) -> np.ndarray:
    """Which markers have their neighbours where the board puts them. None, if many do not."""
    steps_px = outlines_px.transpose(0, 2, 1) @ (SQUARE - 0.5) * board.square_mm / board.marker_mm
    first, second = KDTree(squares).query_pairs(2, output_type="ndarray").T
    apart_px = (outlines_px[second] - outlines_px[first]).mean(axis=1)
    seen = (np.linalg.pinv((steps_px[first] + steps_px[second]) / 2) @ apart_px[..., None])[..., 0]
    printed = squares[second] - squares[first]
    agree = np.linalg.norm(seen - printed, axis=1) < 0.28 * np.linalg.norm(printed, axis=1)
    return np.isin(np.arange(len(squares)), [first[agree], second[agree]]) & (agree.sum() > 0.8 * len(agree))


def _corners_near(squares: np.ndarray, outlines_px: np.ndarray, board: Board) -> Guesses:
    """Place each corner from its nearest markers alone, since the lens bends the board's lines."""
    outlines = squares[:, None] + 0.5 + (SQUARE - 0.5) * board.marker_mm / board.square_mm
    corners = np.mgrid[1 : board.columns, 1 : board.rows].reshape(2, -1).T
    distances, nearest = KDTree(squares + 0.5).query(corners, k=min(6, len(squares)))
    guesses = {}
    for corner, distance, markers in zip(corners, distances[:, 0], nearest, strict=True):
        pairs = outlines[markers].reshape(-1, 2), outlines_px[markers].reshape(-1, 2)
        if distance < 3 and (image_from_board := cv2.findHomography(*pairs)[0]) is not None:
            around_px = cv2.perspectiveTransform(
                np.array([[corner, *(corner + SQUARE - 0.5)]]), image_from_board
            )[0]
            guesses[tuple(corner)] = around_px[0], around_px[1:].T @ (SQUARE - 0.5)
    return guesses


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

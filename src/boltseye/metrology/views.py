"""Finding the board in one picture.

OpenCV only says roughly which corner is where. Its ChArUco corners are half a pixel off in some versions
and not in others, so they are never used.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from boltseye.images import as_bgr
from boltseye.metrology import chessboard, markers
from boltseye.metrology.board import Board, BoardNotFound, Guesses, WrongBoard
from boltseye.metrology.saddles import refine_saddles
from boltseye.orientation import as_stored, mark_turned, orientation_of

MIN_CORNERS = 9
SEARCH_PX = (1280, 2600)  # the board is sought in a copy of about this size, then refined in the original
MAX_REFINED_PX = 4700  # or in a half or a third of it, which saves gigabytes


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
    """The board's corners among the sensor's pixels, or BoardNotFound with the reason."""
    grey = _grey(image)
    search_zoom = _search_zoom(grey)
    guesses = _guess(_zoomed(grey, search_zoom), board)
    rough_px, steps_px = map(np.array, zip(*guesses.values(), strict=True))
    zoom = 1 / math.ceil(max(grey.shape) / MAX_REFINED_PX)
    gain = zoom / search_zoom
    saddles = refine_saddles(
        _zoomed(grey, zoom), (rough_px + 0.5) * gain - 0.5, steps_px * gain * _window(board)
    )

    squares = np.array(list(guesses))[saddles.sound]
    if len(squares) < MIN_CORNERS or min(len(set(along)) for along in squares.T) < 3:
        raise BoardNotFound(
            f"only {len(squares)} clear corners; show more of the board, sharp and without glare"
        )
    pixels = (saddles.pixels[saddles.sound] + 0.5) / zoom - 0.5
    blur_px = float(np.median(saddles.blur_px[saddles.sound])) / zoom
    return View(name, board, (grey.shape[1], grey.shape[0]), board.corners_mm(squares), pixels, blur_px)


def other_board_in(image: np.ndarray, board: Board) -> str | None:
    """Which options would fit a picture in which `board` was not found. This takes seconds."""
    grey = _grey(image)
    grey = _zoomed(grey, _search_zoom(grey))
    dictionary = markers.dictionary_in(grey)
    if dictionary:
        if board.dictionary is None:
            return "another board: it has markers, so leave out --chessboard"
        same_family = board.dictionary.rpartition("_")[0] == dictionary.rpartition("_")[0]
        return None if same_family else f"another board: it needs --dictionary {dictionary}"
    squares = chessboard.squares_in(grey)
    if squares is None or (board.dictionary is None and set(squares) == {board.columns, board.rows}):
        return None
    return f"another board: it needs --chessboard --squares {squares[0]}x{squares[1]} (squares, not corners)"


def _grey(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(as_bgr(image), cv2.COLOR_BGR2GRAY)
    return np.asarray(as_stored(mark_turned(grey, orientation_of(image))))


def _search_zoom(grey: np.ndarray) -> float:
    zoom = float(np.clip(max(grey.shape), *SEARCH_PX)) / max(grey.shape)
    if min(grey.shape) * min(zoom, 1) < 32:
        raise BoardNotFound("the picture is too small to show a board")
    return zoom


def _window(board: Board) -> float:
    """How many squares from a corner the pattern stays symmetric: short of the markers' codes."""
    if board.dictionary is None:
        return chessboard.WINDOW_SQUARES
    cell_mm = board.marker_mm / (board.codes().markerSize + 2)
    return min(
        chessboard.WINDOW_SQUARES, 1.2 * ((board.square_mm - board.marker_mm) / 2 + cell_mm) / board.square_mm
    )


def _guess(grey: np.ndarray, board: Board) -> Guesses:
    if board.dictionary is None:
        return chessboard.guess_corners(grey, board)
    try:
        return markers.guess_corners(grey, board)
    except BoardNotFound:
        with suppress(BoardNotFound):  # white on black, as a laser engraves it
            return markers.guess_corners(255 - grey, board)
        if _shows(cv2.flip(grey, 1), board):
            raise WrongBoard(
                "the picture is mirrored, as many webcams give it; turn mirroring off in the camera's app"
            ) from None
        raise


def _shows(grey: np.ndarray, board: Board) -> bool:
    try:
        markers.guess_corners(grey, board)
    except BoardNotFound:
        return False
    return True


def _zoomed(grey: np.ndarray, zoom: float) -> np.ndarray:
    return cv2.resize(grey, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)

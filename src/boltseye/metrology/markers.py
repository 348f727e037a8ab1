"""A ChArUco board's markers: where they put its corners, or else which option they contradict."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from boltseye.metrology.board import DICTIONARIES, MAX_SQUARES, Board, BoardNotFound, Guesses, WrongBoard

MIN_MARKERS = 4
MAX_STRAYS = 2  # markers that are not the board's: clutter sometimes reads as one
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])  # clockwise from top-left, like a marker's corners
MAX_MISPLACEMENT = 0.28  # of the distance between two neighbouring markers
MIN_AGREEING_SHARE = 0.8  # of all pairs of neighbours
MAX_SIZE_ERROR = 0.1  # of a marker's side, for the spread of the ink
SIZE_ERROR_PX = 2.0  # and this more, for blur
# Each holds the smaller dictionaries of its family.
LARGEST_DICTIONARIES = (
    "DICT_4X4_1000", "DICT_5X5_1000", "DICT_6X6_1000", "DICT_7X7_1000", "DICT_ARUCO_ORIGINAL",
    "DICT_APRILTAG_36H11",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class BoardMarkers:
    ids: np.ndarray  # (n,)
    outlines_px: np.ndarray  # (n, 4, 2)

    @classmethod
    def find(cls, grey: np.ndarray, dictionary: str) -> "BoardMarkers":
        codes = cv2.aruco.getPredefinedDictionary(DICTIONARIES[dictionary])
        outlines_px, ids, _ = cv2.aruco.ArucoDetector(codes, cv2.aruco.DetectorParameters()).detectMarkers(
            grey
        )
        ids = np.empty(0, int) if ids is None else ids.ravel().astype(int)
        return cls(ids, np.reshape(outlines_px, (-1, 4, 2)).astype(float))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray) -> "BoardMarkers":
        return BoardMarkers(self.ids[rows], self.outlines_px[rows])

    @property
    def sides_px(self) -> np.ndarray:
        """(n, 2, 2), whose columns run along each marker's top side and down its left side."""
        return self.outlines_px.transpose(0, 2, 1) @ (SQUARE - 0.5)

    def offsets(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(n, 2) steps right and down from some markers to others, counted in markers' sides."""
        apart_px = (self.outlines_px[second] - self.outlines_px[first]).mean(axis=1)
        sides_px = (self.sides_px[first] + self.sides_px[second]) / 2
        return (np.linalg.pinv(sides_px) @ apart_px[..., None])[..., 0]

    def share_of_square(self) -> float:
        """A marker's side over a square's. Its nearest neighbours lie one square along and one down."""
        centres_px = self.outlines_px.mean(axis=1)
        nearest = KDTree(centres_px).query(centres_px, k=min(5, len(self)))[1][:, 1:]
        own = np.arange(len(self))
        distances = [np.abs(self.offsets(own, others)).sum(axis=1) for others in nearest.T]
        return float(2 / max(np.median(np.min(distances, axis=0)), 1e-6))


def guess_corners(grey: np.ndarray, board: Board) -> Guesses:
    assert board.dictionary
    markers = BoardMarkers.find(grey, board.dictionary)
    if len(markers) < MIN_MARKERS:
        raise BoardNotFound(f"no board with {board.dictionary} markers can be seen")
    share = markers.share_of_square()
    placed = _place(markers, board, share)
    if placed:
        squares, own = placed
        if len(own) - len(set(own.ids)) > MAX_STRAYS:
            raise BoardNotFound("more than one board is in view")
        _require_marker_size(own, board, share)
        return _corners_near(squares, own.outlines_px, board)
    if len(markers) - len(set(markers.ids)) > max(MAX_STRAYS, len(markers) // 5):
        raise BoardNotFound("more than one board is in view")
    layout = _layout_of(markers, share)
    if layout:
        columns, rows = layout
        if columns != board.columns:
            raise WrongBoard(f"another board: it has {columns} columns, and --squares says {board.columns}")
        if rows > board.rows:
            raise WrongBoard(f"another board: it has {rows} rows or more, and --squares says {board.rows}")
        raise WrongBoard(f"another board: it has an even number of rows, and --squares says {board.rows}")
    raise BoardNotFound("no board can be read: the few markers seen do not form one")


def dictionary_in(grey: np.ndarray) -> str | None:
    """The dictionary of the board in this picture, if there is one."""
    for dictionary in LARGEST_DICTIONARIES:
        markers = BoardMarkers.find(grey, dictionary)
        if len(markers) >= MIN_MARKERS and _layout_of(markers, markers.share_of_square()):
            return dictionary
    return None


def _place(markers: BoardMarkers, board: Board, share: float) -> tuple[np.ndarray, BoardMarkers] | None:
    """The markers that have their neighbours where the board puts them, and their squares."""
    for legacy in (False, True):
        white = board.white_squares(legacy)
        own = markers[markers.ids < len(white)]
        if len(markers) - len(own) > MAX_STRAYS or len(own) < MIN_MARKERS:
            continue
        squares = white[own.ids]
        first, second = KDTree(squares).query_pairs(2, output_type="ndarray").T
        printed = squares[second] - squares[first]
        seen = own.offsets(first, second) * share
        agree = np.linalg.norm(seen - printed, axis=1) < MAX_MISPLACEMENT * np.linalg.norm(printed, axis=1)
        placed = np.union1d(first[agree], second[agree])
        if len(placed) >= MIN_MARKERS and agree.mean() > MIN_AGREEING_SHARE:
            return squares[placed], own[placed]
    return None


def _layout_of(markers: BoardMarkers, share: float) -> tuple[int, int] | None:
    """The columns of the board that these markers form, and the rows that they reach."""
    for columns in range(4, MAX_SQUARES // 2):
        placed = _place(markers, Board(columns, MAX_SQUARES, dictionary=None), share)
        if placed and len(placed[1]) > len(markers) / 2 and len(set(placed[0][:, 1])) > 2:
            return columns, int(placed[0][:, 1].max()) + 1
    return None


def _require_marker_size(markers: BoardMarkers, board: Board, share: float) -> None:
    """If the two sizes do not go together, one is mistyped, and it may be the square's."""
    side_px = np.median(np.linalg.norm(markers.sides_px, axis=1))
    stated = board.marker_mm / board.square_mm
    if abs(share / stated - 1) > MAX_SIZE_ERROR + SIZE_ERROR_PX / side_px:
        raise BoardNotFound(
            f"another board: its markers are about {share:.0%} of a square, "
            f"but --marker-mm {board.marker_mm:g} is {stated:.0%} of --square-mm {board.square_mm:g}"
        )


def _corners_near(squares: np.ndarray, outlines_px: np.ndarray, board: Board) -> Guesses:
    """Place each corner from its nearest markers alone, since the lens bends the board's lines."""
    outlines = squares[:, None] + 0.5 + (SQUARE - 0.5) * board.marker_mm / board.square_mm
    corners = np.mgrid[1 : board.columns, 1 : board.rows].reshape(2, -1).T
    distances, nearest = KDTree(squares + 0.5).query(corners, k=min(6, len(squares)))
    guesses = {}
    for corner, distance, rows in zip(corners, distances[:, 0], nearest, strict=True):
        if distance >= 3:
            continue
        image_from_board, _ = cv2.findHomography(
            outlines[rows].reshape(-1, 2), outlines_px[rows].reshape(-1, 2)
        )
        if image_from_board is None:
            continue
        around = np.array([[corner, *(corner + SQUARE - 0.5)]])
        around_px = cv2.perspectiveTransform(around, image_from_board)[0]
        guesses[tuple(corner)] = around_px[0], around_px[1:].T @ (SQUARE - 0.5)
    return guesses

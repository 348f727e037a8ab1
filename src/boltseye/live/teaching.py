"""Teaching a machine's frame: the marks that its tip touches, and what it read at each."""

import contextlib
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from boltseye.errors import UserError
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.machine import TOLERANCE_MM, MachineFit, fit_machine
from boltseye.metrology.sheet import MARKER_MM, MARKER_RING_MM
from boltseye.metrology.views import BoardNotFound, find_board

UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])  # counter-clockwise from the bottom-left
MARKS = len(UNIT_SQUARE)
MIN_TOUCHES = 3
MIN_FOUND_CORNERS = 20  # with fewer in view beside the head, the board's place is too uncertain
MAX_SCALE_ERROR = 0.01

Touch = tuple[float, float, float, float]  # X and Y on the plane, then X and Y on the machine


@dataclass(frozen=True, eq=False)
class Teaching:
    """It belongs to one calibration: a new one starts with no touches."""

    touches: tuple[Touch | None, ...] = (None,) * MARKS
    plane_from_board: np.ndarray = field(default_factory=lambda: np.eye(2, 3))  # where the board lies now

    def marks_mm(self, calibration: Calibration) -> np.ndarray:
        """(n, 3) on the plane: the board's outer corners, or the inner ones of the sheet's corner markers."""
        if calibration.board:
            corners_mm = _moved(UNIT_SQUARE * calibration.board.size_mm, self.plane_from_board)
            return np.column_stack([corners_mm, np.full(MARKS, calibration.thickness_mm or 0)])
        if calibration.sheet and calibration.sheet.only_reference:
            return calibration.sheet.to_plane((UNIT_SQUARE - 0.5) * np.subtract(MARKER_RING_MM, MARKER_MM))
        return np.empty((0, 3))

    def following_board(self, calibration: Calibration, image: np.ndarray) -> "Teaching":
        """With the marks where the picture shows the board. Returns itself if that is unmoved or hidden."""
        board = calibration.board
        view = None
        with contextlib.suppress(BoardNotFound):
            view = find_board(image, board) if board else None
        if (
            not view
            or len(view.pixels) < MIN_FOUND_CORNERS
            or view.image_size != calibration.camera.image_size
        ):
            return self
        seen_mm = calibration.camera.to_plane(view.pixels, calibration.thickness_mm or 0)
        printed_mm = view.points_mm[:, :2].copy()
        plane_from_board, _ = cv2.estimateAffinePartial2D(printed_mm, seen_mm, method=cv2.LMEDS)
        miss_mm = np.quantile(np.linalg.norm(_moved(printed_mm, plane_from_board) - seen_mm, axis=1), 0.9)
        if miss_mm > TOLERANCE_MM or abs(np.hypot(*plane_from_board[:, 0]) - 1) > MAX_SCALE_ERROR:
            raise UserError(
                "the board does not lie on the calibrated plane; lay it flat, or take the plane again"
            )
        moved = replace(self, plane_from_board=plane_from_board)
        shift_mm = np.linalg.norm(moved.marks_mm(calibration) - self.marks_mm(calibration), axis=1).max()
        return moved if shift_mm > TOLERANCE_MM / 2 else self

    def touched(
        self, mark: int, calibration: Calibration, machine_mm: tuple[float, float] | None
    ) -> "Teaching":
        """None forgets the touch."""
        x_mm, y_mm, _ = self.marks_mm(calibration)[mark].tolist()
        touches = list(self.touches)
        touches[mark] = (x_mm, y_mm, *machine_mm) if machine_mm else None
        return replace(self, touches=tuple(touches))

    def fit(self) -> MachineFit:
        rows = np.array([touch for touch in self.touches if touch])
        if len(rows) < MIN_TOUCHES:
            raise UserError(f"record at least {MIN_TOUCHES} of the marks first")
        return fit_machine(rows[:, :2], rows[:, 2:])


def _moved(points_mm: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points_mm @ matrix[:, :2].T + matrix[:, 2]

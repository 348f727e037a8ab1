"""Guided calibration: watches the board move, keeps the views worth keeping, and says where to go next."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np

from boltseye.errors import UserError
from boltseye.live.frames import Frame
from boltseye.metrology.board import Board
from boltseye.metrology.coverage import advise, is_new
from boltseye.metrology.flatness import confirms_plane, tilt_deg
from boltseye.metrology.solver import MAX_THICKNESS_MM, Solution, solve
from boltseye.metrology.views import BoardNotFound, View, find_board

MAX_VIEWS = 40  # then each new view replaces the oldest
STEADY_SHARE = 0.001  # of the longer side, between two frames: a rolling shutter skews a board that moves
MAX_UNCONFIRMED_TILT_DEG = 10  # most cameras look straight down, so more is usually a board in the hand


def require_thickness(thickness_mm: float) -> None:
    if not 0 <= thickness_mm <= MAX_THICKNESS_MM:
        raise UserError(f"the board's thickness is 0 to {MAX_THICKNESS_MM} mm, not {thickness_mm:g}")


class Guide:
    """The loop's thread calls `see`. Others read the attributes, which are replaced and never altered."""

    def __init__(self, board: Board, thickness_mm: float, views: tuple[View, ...] = ()) -> None:
        require_thickness(thickness_mm)
        self.board = board
        self.thickness_mm = thickness_mm
        self.views = views
        self.advice = advise(views)
        self.current: View | None = None
        self.steady: View | None = None  # the current view, if the board is at rest
        self.trouble = ""  # why there is no current view
        self.plane: View | None = None  # the view that `solution` takes for the work plane
        self.solution: Solution | None = None
        self.flat = False  # a second view lies in the same plane, so the board was not tilted

    @property
    def hint(self) -> str:
        """One of a few fixed sentences, which fit the camera's screen."""
        if self.solution and self.flat:
            return "Check the figures, then use the calibration."
        if self.solution:
            return "To be sure that the board lay flat, give it a quarter turn and take the plane again."
        if not self.current:
            return "Show the board to the camera."
        if self.advice.enough:
            return "Enough. Lay the board flat on the plane, and finish."
        if not self.steady:
            return "Hold the board still."
        if self.advice.target:
            return "Move the board to the ring, tilted."
        return "Lift another side of the board by 20 to 30 degrees."

    def see(self, frame: Frame) -> None:
        try:
            if self.views and frame.size != self.views[0].image_size:
                raise BoardNotFound("this picture is not the size of the earlier ones")
            view = find_board(frame.image, self.board)
        except BoardNotFound as error:
            self.current = None
            self.steady = None
            self.trouble = str(error)
            return
        stayed = self.current and view.shift_px(self.current) < STEADY_SHARE * max(frame.size)
        self.steady = view if frame.still or stayed else None
        self.current = view
        self.trouble = ""
        if self.steady and not self.solution and is_new(view, self.views):
            self._keep(view)

    def finish(self) -> None:
        """Solve, taking the board as it lies now for the work plane. After a refusal, views still add up."""
        plane = self.steady
        if not plane:
            raise UserError("lay the board flat on the plane, in view, and let go of it")
        if self.plane and is_new(self.plane, self.views):
            self._keep(self.plane)  # the earlier try may confirm this one
        self.plane = None
        self.solution = None
        self._solve(plane)

    def corrected(self, board: Board, thickness_mm: float) -> "Guide":
        """With the same views, for a square's size or a thickness that was typed wrongly."""
        if (board.columns, board.rows) != (self.board.columns, self.board.rows):
            return Guide(board, thickness_mm)

        def scaled(view: View) -> View:
            squares = np.rint(view.points_mm / self.board.square_mm)
            return replace(view, board=board, points_mm=squares * board.square_mm)

        guide = Guide(board, thickness_mm, tuple(map(scaled, self.views)))
        if self.plane:
            guide._solve(scaled(self.plane))
        return guide

    def to_fields(self) -> dict[str, Any]:
        return {
            "board": asdict(self.board),
            "thickness_mm": self.thickness_mm,
            "views": [_view_fields(view) for view in self.views],
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """The plane is not kept: the camera may have been moved meanwhile, but its lens is the same."""
        board = Board(**fields["board"])
        return cls(board, fields["thickness_mm"], tuple(_view(each, board) for each in fields["views"]))

    def _keep(self, view: View) -> None:
        views = (*self.views, view)[-MAX_VIEWS:]
        self.advice = advise(views)
        self.views = views

    def _solve(self, plane: View) -> None:
        others = [view for view in self.views if view is not plane]
        solution = solve(others, plane, self.thickness_mm)
        flat = any(confirms_plane(view, solution.calibration) for view in others)
        tilted_deg = tilt_deg(solution.calibration.camera)
        if not flat and tilted_deg > MAX_UNCONFIRMED_TILT_DEG:
            raise UserError(
                f"the board is tilted {tilted_deg:.0f} degrees to the camera; lay it flat on the plane. "
                "If it does lie flat, give it a quarter turn and finish again"
            )
        self.flat = flat
        self.plane = plane
        self.solution = solution


def _view_fields(view: View) -> dict[str, Any]:
    return {
        "image_size": view.image_size,
        "squares": np.rint(view.points_mm / view.board.square_mm).astype(int).tolist(),
        "pixels": view.pixels.round(3).tolist(),
        "blur_px": view.blur_px,
    }


def _view(fields: dict[str, Any], board: Board) -> View:
    width, height = fields["image_size"]
    points_mm = np.array(fields["squares"], float) * board.square_mm
    return View("", board, (width, height), points_mm, np.array(fields["pixels"], float), fields["blur_px"])

"""Guided calibration: watches the board move, keeps the views worth keeping, and says where to go next."""

from boltseye.errors import UserError
from boltseye.live.frames import Frame
from boltseye.metrology.board import Board
from boltseye.metrology.coverage import advise, is_new
from boltseye.metrology.solver import MAX_THICKNESS_MM, Solution, solve
from boltseye.metrology.views import BoardNotFound, View, find_board

MAX_VIEWS = 40
STEADY_SHARE = 0.001  # of the longer side, between two frames: a rolling shutter skews a board that moves


class Guide:
    """The loop's thread calls `see`. Others read the attributes, which are replaced and never altered."""

    def __init__(self, board: Board, thickness_mm: float) -> None:
        if not 0 <= thickness_mm <= MAX_THICKNESS_MM:
            raise UserError(f"the board's thickness is 0 to {MAX_THICKNESS_MM} mm, not {thickness_mm:g}")
        self.board, self.thickness_mm = board, thickness_mm
        self.views: tuple[View, ...] = ()
        self.current: View | None = None
        self.steady: View | None = None  # the current view, if the board is at rest
        self.trouble = ""  # why there is no current view
        self.advice = advise(self.views)
        self.solution: Solution | None = None

    @property
    def hint(self) -> str:
        """One of a few fixed sentences, so that it can be translated and fits the camera's screen."""
        if self.solution:
            return "Check the figures, then use the calibration."
        if not self.current:
            return "Show the board to the camera."
        if self.advice.enough or len(self.views) >= MAX_VIEWS:
            return "Enough. Lay the board flat on the plane, and finish."
        if not self.steady:
            return "Hold the board still."
        if self.advice.target:
            return "Move the board to the ring, tilted."
        return "Lift another side of the board by 20 to 30 degrees."

    def see(self, frame: Frame) -> None:
        if self.solution:
            return
        try:
            if self.views and frame.size != self.views[0].image_size:
                raise BoardNotFound("this picture is not the size of the earlier ones")
            view = find_board(frame.image, self.board, f"view {len(self.views) + 1}")
        except BoardNotFound as error:
            self.current, self.steady, self.trouble = None, None, str(error)
            return
        at_rest = frame.still or (
            self.current and view.shift_px(self.current) < STEADY_SHARE * max(frame.size)
        )
        self.current, self.steady, self.trouble = view, view if at_rest else None, ""
        if at_rest and len(self.views) < MAX_VIEWS and is_new(view, self.views):
            self.advice = advise([*self.views, view])
            self.views = (*self.views, view)

    def finish(self) -> None:
        """Solve, taking the board as it lies now for the work plane. After a refusal, views still add up."""
        if not (plane := self.steady):
            raise UserError("lay the board flat on the plane, in view, and let go of it")
        others = [view for view in self.views if view is not plane]
        self.solution = solve(others, plane, self.thickness_mm)

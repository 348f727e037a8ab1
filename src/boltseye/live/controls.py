"""What a user can do to a running loop, from the browser or the camera's touch screen."""

import threading
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boltseye.errors import UserError
from boltseye.link.messages import Command
from boltseye.link.session import Session
from boltseye.live.guide import Guide
from boltseye.live.loop import Loop
from boltseye.live.store import Store
from boltseye.metrology.board import Board
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.machine import MachineFit, fit_machine
from boltseye.metrology.report import draw_report


@dataclass(frozen=True)
class Knob:
    """A setting that the dashboard offers: a number from `low` to `high`, or one of `choices`."""

    name: str
    label: str
    low: float = 0
    high: float = 1
    step: float = 0.01
    choices: tuple[Any, ...] = ()

    def check(self, value: Any) -> None:
        if self.choices:
            if not any(value == choice and type(value) is type(choice) for choice in self.choices):
                raise UserError(f"{self.name} is one of {', '.join(map(str, self.choices))}, not {value!r}")
        elif type(value) not in (int, float) or not self.low <= value <= self.high:
            raise UserError(f"{self.name} is a number from {self.low:g} to {self.high:g}, not {value!r}")


THRESHOLDS = (
    Knob("min_score", "Least score", 0.05, 1),
    Knob("max_overlap", "Most overlap"),
    Knob("gripper_radius_mm", "Gripper radius, mm", 0, 100, 0.5),
)


class Controls:
    """Any thread may call these. Each raises UserError with the reason when it will not act."""

    knobs: tuple[Knob, ...] = THRESHOLDS
    watching = False  # True where something else drives the machine and owns the calibration

    def __init__(self, loop: Loop, store: Store) -> None:
        self.loop = loop
        self.store = store
        self.guide: Guide | None = None
        self.notices: list[str] = []  # lasting warnings
        self._lock = threading.RLock()

    @property
    def session(self) -> Session | None:
        return self.loop.line.session if self.loop.line else None

    def value_of(self, knob: Knob) -> Any:
        return getattr(self.loop.pipeline.settings, knob.name)

    def change(self, name: str, value: Any) -> None:
        knob = next((knob for knob in self.knobs if knob.name == name), None)
        if not knob:
            raise UserError(f"there is no setting {name!r}")
        knob.check(value)
        with self._lock:
            self._apply(knob, value)

    def command(self, command: Command) -> None:
        if not self.loop.line:
            raise UserError("there is no serial port; give --port")
        self.loop.line.order(command)

    def take_photo(self) -> None:
        sight = self.loop.latest
        if not sight or (self.loop.miss and not sight.frame.still):
            raise UserError("there is no picture just now")
        self.store.save_photo(sight.frame.image)

    def begin_calibration(self, board: Board, thickness_mm: float) -> None:
        """Hands are about to come under the head, so the machine is stopped and gets no more scenes."""
        with self._lock:
            self.guide = Guide(board, thickness_mm)
            self.loop.detour = self.guide.see
            self._halt()

    def finish_calibration(self) -> None:
        guide = self.guide
        if not guide:
            raise UserError("begin a calibration first")
        guide.finish()

    def cancel_calibration(self) -> None:
        with self._lock:
            self.guide = self.loop.detour = None

    def use_calibration(self) -> None:
        with self._lock:
            if not (self.guide and self.guide.solution):
                raise UserError("finish a calibration first")
            old = self.loop.pipeline.calibration
            if old and old.taught:
                raise UserError(
                    "the machine would get the board's frame; teach its own, and both will be used"
                )
            self._adopt(self.guide.solution.calibration)

    def teach(self, points_mm: np.ndarray) -> MachineFit:
        """From rows of board X, Y and machine X, Y. It goes to the calibration under way, if there is one."""
        with self._lock:
            calibration = self.loop.pipeline.calibration
            if self.guide:
                calibration = self.guide.solution.calibration if self.guide.solution else None
            if not calibration:
                raise UserError("finish a calibration first")
            fit = fit_machine(points_mm[:, :2], points_mm[:, 2:])
            self._adopt(replace(calibration, machine_from_plane=fit.machine_from_plane, touched=True))
            return fit

    def _apply(self, knob: Knob, value: Any) -> None:
        self.loop.pipeline.settings = replace(self.loop.pipeline.settings, **{knob.name: value})

    def _adopt(self, calibration: Calibration) -> None:
        self._halt()
        solution = self.guide.solution if self.guide else None
        self.store.save_calibration(calibration, draw_report(solution) if solution else None)
        self.loop.recalibrate(calibration)
        self.cancel_calibration()

    def _halt(self) -> None:
        if self.loop.line:
            self.loop.line.halt()

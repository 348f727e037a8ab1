"""What a user can do to a running loop, from the browser or the camera's touch screen."""

import threading
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from boltseye.errors import UserError
from boltseye.link.messages import Command, Home, Start, Stop
from boltseye.link.session import Session
from boltseye.link.wire import State
from boltseye.live.line import HALT_S, HOMING_BARRED, Line
from boltseye.live.loop import Loop, require_taught
from boltseye.live.names import Names
from boltseye.live.setup_path import SetupPath
from boltseye.live.store import Store
from boltseye.live.words import hindrances, sentence
from boltseye.metrology.sheet import RULER_MM

UNFINISHED = "An unfinished calibration was kept. Go on with it, or cancel it, under Set-up."
BARRED_IN_SET_UP = (
    "the machine last saw a standing part, and sees nothing new during Set-up; "
    "cancel Set-up, press Home, and then begin it again"
)


@dataclass(frozen=True)
class Knob:
    """A setting that the dashboard offers: a number from `low` to `high`, or one of `choices`."""

    name: str
    label: str
    low: float = 0
    high: float = 1
    step: float = 0.01
    choices: tuple[Any, ...] = ()

    def check(self, value: Any, called: str | None = None) -> None:
        """A refusal gives the name that a file uses, unless it is `called` otherwise."""
        called = called or self.name
        if self.choices:
            if not any(value == choice and type(value) is type(choice) for choice in self.choices):
                raise UserError(f"{called} is one of {', '.join(map(str, self.choices))}, not {value!r}")
        elif type(value) not in (int, float) or not self.low <= value <= self.high:
            raise UserError(f"{called} is a number from {self.low:g} to {self.high:g}")


THRESHOLDS = (
    Knob("min_score", "Minimum score", 0.05, 1),
    Knob("max_overlap", "Maximum overlap"),
    Knob("gripper_radius_mm", "Gripper radius, mm", 0, 100, 0.5),
    Knob("obstruction_mm", "Pause under anything this wide, mm (0 is never)", 0, 1000, 1),
    Knob("own_class_height_mm", "Height of your own classes, mm (0 is unknown)", 0, 50, 0.1),
)


class StopOutcome(StrEnum):
    CONFIRMED = "The machine confirmed the Stop."
    SENT = "The Stop was sent, but one wire brings no answer. Look at the machine."
    QUEUED = (
        "The machine has not answered the Stop, which is being repeated. If it moves, use its emergency stop."
    )


class Controls:
    """Any thread may call these. Each raises UserError with the reason when it will not act."""

    knobs: tuple[Knob, ...] = THRESHOLDS
    keeps_settings = False  # True where they outlast the program
    has_slow_processor = False  # True where a browser's pictures would cost the machine frames
    watching = False  # True where something else drives the machine and owns the calibration
    focal_share: float | None = None  # the lens's focal length over the picture's width, if roughly known

    def __init__(self, loop: Loop, store: Store, names: Names | None = None) -> None:
        """Make `names` beforehand if a bin table may mention them."""
        self.loop = loop
        self.store = store
        self.setup = SetupPath(loop, store)
        self.names = names or Names(loop.pipeline, store)
        self.notices: list[str] = []  # true for the whole run
        self._stop_was_asked = False
        self._lock = threading.RLock()

    @property
    def session(self) -> Session | None:
        return self.loop.line.session if self.loop.line else None

    def alerts(self) -> list[str]:
        """What keeps the machine from working just now. Each goes when its cause does."""
        loop = self.loop
        miss = loop.miss
        trouble = miss.reason if miss else loop.trouble
        alerts = [StopOutcome.QUEUED.value] if self._stop_is_waiting() else []
        if trouble:
            alerts.append(sentence(trouble))
        sight = None if loop.trouble else loop.latest
        return alerts + hindrances(sight, self.session, loop.stop_cause)

    def remarks(self) -> list[str]:
        """What the user should know, but need not hurry over."""
        remarks = [text for text in (*self.notices, self.setup.origin, self.setup.problem) if text]
        if self.setup.unfinished and not self.setup.under_way:
            remarks.append(UNFINISHED)
        status = self.session.status if self.session else None
        if status and status.state != State.LISTENING:
            try:
                require_taught(None if self.setup.under_way else self.loop.pipeline.calibration)
            except UserError as error:
                remarks.append(f"Nothing is pickable. {sentence(str(error))}")
        return remarks

    def value_of(self, knob: Knob) -> Any:
        return getattr(self.loop.pipeline.settings, knob.name)

    def change(self, name: str, value: Any) -> None:
        knob = next((knob for knob in self.knobs if knob.name == name), None)
        if not knob:
            raise UserError(f"there is no setting {name!r}")
        knob.check(value, called=knob.label)
        with self._lock:
            self._apply(knob, value)

    def command(self, command: Command) -> None:
        line = self._require_line()
        if isinstance(command, Start | Home):
            line.require_allowed(command)  # its reasons say more than the next one
            self.loop.current()  # without a picture, homing could hit an obstacle
            self.setup.target = None  # the tip leaves it, and how far it goes is no error
        try:
            line.order(command)
        except UserError as error:
            if self.setup.under_way and str(error) == HOMING_BARRED:  # its advice needs new scenes
                raise UserError(BARRED_IN_SET_UP) from None
            raise

    def stop(self) -> StopOutcome:
        """Returns within a second. An unanswered Stop is repeated until the machine answers."""
        line = self._require_line()
        line.ask(Stop(), HALT_S)
        self._stop_was_asked = True
        if not line.session.mode.two_way:
            return StopOutcome.SENT
        return StopOutcome.CONFIRMED if line.answered(Stop()) else StopOutcome.QUEUED

    def take_photo(self) -> None:
        self.store.save_photo(self.loop.current().frame.image)

    def use_sheet(self, ruler_mm: float = RULER_MM) -> None:
        self.setup.use_sheet(ruler_mm, self.focal_share)

    def _require_line(self) -> Line:
        if not self.loop.line:
            raise UserError("there is no serial port; give --port")
        return self.loop.line

    def _stop_is_waiting(self) -> bool:
        line = self.loop.line
        if not line or not line.session.mode.two_way or line.answered(Stop()):
            self._stop_was_asked = False
        return self._stop_was_asked

    def _apply(self, knob: Knob, value: Any) -> None:
        self.loop.pipeline.settings = replace(self.loop.pipeline.settings, **{knob.name: value})

"""A session joined to a port and a clock, for use from any thread."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

import numpy as np

from boltseye.errors import UserError
from boltseye.link.messages import Bins, Command, CommandDone, Event, Start, Stop
from boltseye.link.session import Mode, Session
from boltseye.link.wire import State
from boltseye.scene import Scene

POLL_S = 0.002
ANSWER_S = 3.5  # just longer than the session keeps repeating a command that moves
NO_ANSWER = "the machine does not answer; check its power and its TX wire"


class Port(Protocol):
    """Neither call blocks or raises."""

    baud: int
    lost_writes: int
    reopenings: int

    def read(self) -> bytes: ...
    def write(self, data: bytes) -> None: ...


class Recorder(Protocol):
    """Is told of everything that passes. Times are on time.perf_counter. The loop waits for each call."""

    def frame(self, image: np.ndarray, time_s: float, scene: Scene) -> None: ...
    def sent(self, data: bytes, time_s: float) -> None: ...
    def received(self, data: bytes, time_s: float) -> None: ...


class Line:
    """Whoever waits on the line also serves it, so a Stop goes out even during a slow frame."""

    def __init__(
        self, port: Port, session: Session, on_event: Callable[[Event], None] = lambda event: None
    ) -> None:
        self.port, self.session = port, session
        self.recorder: Recorder | None = None
        self._on_event = on_event
        self._answers: dict[Command, bool | None] = {}
        self._bins: Bins | None = None
        self.lock = threading.RLock()  # hold it to have the port to yourself

    def offer(self, scene: Scene, patience_s: float) -> None:
        """Send the scene if the line is free in time. If not, it goes later, unless a newer one has come."""
        with self.lock:
            self.session.offer(scene)
        self.serve_until(lambda: not self.session.scene_waiting, patience_s)

    def ask(self, command: Command, patience_s: float = ANSWER_S) -> bool | None:
        """Whether the machine accepted the command; None if it has not said."""
        with self.lock:
            self._answers.pop(command, None)
            self.session.send(command, time.perf_counter())
        self.serve_until(lambda: command in self._answers, patience_s)
        return self._answers.get(command)

    def set_bins(self, bins: Bins) -> None:
        """The table goes to the machine when it first answers, and after each of its restarts."""
        if self.session.mode != Mode.TURNS:
            raise UserError("a bin table needs the link mode `turns`; on one wire, set the firmware's RULES")
        with self.lock:
            self._bins = bins
            self.session.send(bins, time.perf_counter())

    def order(self, command: Command) -> None:
        """As `ask`, but anything short of acceptance is an error."""
        if command == Start() and self._bins:
            self._require_bins(self._bins)
        if (accepted := self.ask(command)) is None:
            raise UserError(NO_ANSWER)
        if not accepted:
            raise UserError("the machine refused; see its state")

    def halt(self) -> None:
        """Stop a machine that may be moving. Else it would carry on by itself when scenes come again."""
        status = self.session.status  # None also for one whose button works and whose TX wire does not
        if self.session.mode == Mode.TURNS and not (status and status.state == State.LISTENING):
            self.ask(Stop(), 1.0)

    def _require_bins(self, bins: Bins) -> None:
        """A machine that has not taken the table would sort by another."""
        if bins not in self._answers:
            raise UserError(self.session.problem or NO_ANSWER)
        if not self._answers[bins]:
            raise UserError("the machine refused the bin table: it names a bin that the firmware lacks")

    def serve_until(self, done: Callable[[], bool], patience_s: float) -> bool:
        deadline_s = time.perf_counter() + patience_s
        self.serve()
        while not done() and time.perf_counter() < deadline_s:
            time.sleep(POLL_S)
            self.serve()
        return done()

    def serve(self) -> None:
        with self.lock:
            heard = self.port.read()
            now_s = time.perf_counter()
            events = self.session.receive(heard, now_s)
            if said := self.session.transmit(now_s):
                self.port.write(said)
            if self.recorder and heard:
                self.recorder.received(heard, now_s)
            if self.recorder and said:
                self.recorder.sent(said, now_s)
            for event in events:
                if isinstance(event, CommandDone):
                    self._answers[event.command] = event.accepted
                self._on_event(event)

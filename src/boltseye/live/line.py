"""A session joined to a port and a clock, for use from any thread."""

import math
import threading
import time
from collections.abc import Callable
from typing import Protocol

import numpy as np

from boltseye.errors import UserError
from boltseye.link.commands import MOVES
from boltseye.link.messages import Bins, Command, CommandDone, Event, Home, Jog, Start, Status, Stop
from boltseye.link.session import NO_ANSWER, Session
from boltseye.link.wire import Fault, State
from boltseye.live.relay import Relay
from boltseye.scene import Scene

POLL_S = 0.002
LINE_WAIT_S = 0.02  # outlasts a turn without a scene; a longer wait is better spent on a newer frame
ANSWER_S = 3.5  # just longer than the session keeps repeating a command that moves
HALT_S = 1.0
PACE_SHARE = 0.8  # of a slow frame's time, between two scenes of a tray at rest
START_WAITS_S = 20.0  # for frames; later than this, nobody expects the machine to move
FIRST_LOOK_S = 1.0  # in which a new stream learns whether a belt runs
BINS_REFUSED = "the machine refused the bin table: it names a bin that the firmware lacks"
OUT_OF_REACH = "that lies beyond the machine's travel"
HOMING_BARRED = (
    "the head could hit a standing part on its way home; "
    "take that part away, or move the head clear of the tray. "
    "If a belt has taken it out of the picture, clear the belt's end and restart the STM32. "
    "If none stands where the picture marks one, lay a nut there"
)
STOPPED_MEANWHILE = "the move was stopped before the tip got there"
AT_REST = (State.UNHOMED, State.READY)
FAULT_ADVICE = {
    Fault.EMERGENCY_STOP: "the emergency stop was pressed; release it, then press Home",
    Fault.LIMIT_SWITCH: "the head hit a limit switch; move it clear by hand, then press Home",
    Fault.HOMING_FAILED: "a home switch was not found; check the switches and the motors, then press Home",
    Fault.WATCHDOG: "the firmware hung, and restarted itself; press Home",
}
STATE_ADVICE = {
    State.LISTENING: "this STM32 only listens, and drives no machine",
    State.UNHOMED: "the machine does not know where its head is; press Home",
    State.HOMING: "the machine is still homing; wait until it is ready",
    State.JOGGING: "the head is still moving; wait until it rests",
    State.SORTING: "the machine is sorting; press Stop first",
}


def why_not_ready(status: Status | None) -> str:
    """What the machine's state asks of the user."""
    if not status:
        return NO_ANSWER
    return FAULT_ADVICE.get(status.fault) or STATE_ADVICE.get(status.state, "the machine refused")


def _why_refused(command: Command, status: Status | None) -> str:
    state = status.state if status else None
    if isinstance(command, Jog) and state in (State.READY, State.JOGGING):
        return OUT_OF_REACH
    if isinstance(command, Home | Start) and state in AT_REST:
        return HOMING_BARRED
    return why_not_ready(status)


class Port(Protocol):
    """Neither call blocks or raises."""

    baud: int
    lost_writes: int

    def read(self) -> bytes: ...
    def write(self, data: bytes) -> None: ...


class Recorder(Protocol):
    """Is told of everything that passes. Times are on time.perf_counter. The loop waits for each call."""

    def frame(self, image: np.ndarray, time_s: float, scene: Scene) -> None: ...
    def sent(self, data: bytes, time_s: float) -> None: ...
    def received(self, data: bytes, time_s: float) -> None: ...


class Line:
    """Whoever waits on the line also serves it, so a Stop goes out even during a slow frame.

    Every Start and Home passes `_queue`, under the lock. Any Stop cancels all that have not yet been sent.
    `on_event` is called on a thread of its own, so it may block.
    """

    def __init__(self, port: Port, session: Session, on_event: Callable[[Event], None] | None = None) -> None:
        self.port = port
        self.session = session
        self.recorder: Recorder | None = None
        self.require_allowed: Callable[[Start | Home], None] = lambda command: None  # or raises UserError
        self.after_offer: Callable[[Scene], None] = lambda scene: None
        self.may_be_moving = False  # a machine has answered, or a pickable part has been offered
        self.stops = 0  # how many have been asked for
        self.lock = threading.RLock()  # hold it to have the port to yourself
        self._events = Relay(on_event) if on_event else None
        self._answers: dict[Command, bool | None] = {}
        self._start_by_s: float | None = None
        self._first_scene_s = math.inf
        self._state: State | None = None  # the last that the machine reported
        self._shut = False
        self._offered_s = -math.inf
        self._detecting_s = 0.0  # what the last frame took that ran the detector

    def offer(self, scene: Scene, patience_s: float = LINE_WAIT_S) -> None:
        """Send the scene if the line is free in time. If not, it goes later, unless a newer one has come."""
        if self._breaks_the_pace(scene):
            return self.serve()
        with self.lock:
            self._offered_s = scene.time_s
            self.session.offer(scene)
            if not self.may_be_moving and not scene.pause:
                self.may_be_moving = any(part.pickable for part in scene.parts)
        self.serve_until(lambda: not self.session.scene_waiting, patience_s)
        self.after_offer(scene)

    def _breaks_the_pace(self, scene: Scene) -> bool:
        """The STM32 learns how often scenes come, and waits when one is late.

        A slow camera is quick while its tray is at rest, and must not get the STM32 used to that.
        """
        if scene.stage_ms.get("detector") != 0:
            self._detecting_s = sum(scene.stage_ms.values()) / 1000
            return False
        return 0 <= scene.time_s - self._offered_s < PACE_SHARE * self._detecting_s

    def ask(self, command: Command, patience_s: float = ANSWER_S) -> bool | None:
        """Whether the machine accepted the command; None if it has not said."""
        self._queue(command)
        return self._await_answer(command, patience_s)

    def order(self, command: Command, unless_stopped_since: int | None = None) -> None:
        """As `ask`, but anything short of acceptance is an error. One wire brings no answer to wait for.

        The later steps of a longer move give what `stops` was at its beginning, and so never undo a Stop.
        """
        with self.lock:
            if unless_stopped_since not in (None, self.stops):
                raise UserError(STOPPED_MEANWHILE)
            self._queue(command)
        accepted = self._await_answer(command, ANSWER_S)
        if accepted is None and self.session.mode.two_way:
            raise UserError(self.session.problem or NO_ANSWER)
        if accepted is False:
            raise UserError(_why_refused(command, self.session.status))

    def answered(self, command: Command) -> bool:
        """Whether the machine has answered this command, since it was last given."""
        return self._answers.get(command) is not None

    def set_bins(self, bins: Bins) -> None:
        """The table goes to the machine when it first answers, and after each of its restarts."""
        self._queue(bins)

    def start_after_a_first_look(self) -> None:
        """A Stop cancels this. So do a fault, the machine's own button, and a long wait."""
        with self.lock:
            self._start_by_s = time.perf_counter() + START_WAITS_S

    def start_if_asked(self, scene: Scene) -> None:
        """For the loop to call after each live scene. A machine that restarts later stays at rest."""
        with self.lock:
            if self._start_by_s is None:
                return
            now_s = time.perf_counter()
            if now_s > self._start_by_s:
                self._start_by_s = None
                raise UserError(f"no frame came for {START_WAITS_S:g} s, so the machine was not started")

            # The way home depends on whether a belt runs, and the first scenes cannot tell.
            self._first_scene_s = min(self._first_scene_s, now_s)
            knows_speed = any(part.pickable for part in scene.parts)
            if knows_speed or now_s - self._first_scene_s >= FIRST_LOOK_S:
                self._start_by_s = None
                self._queue(Start())

    def halt(self) -> bool:
        """Stop a machine that may be moving. False if one that should have confirmed it has not."""
        with self.lock:
            self._start_by_s = None
            status = self.session.status  # None also for one whose button works and whose TX wire does not
        if status and status.state == State.LISTENING:
            return True
        return self.ask(Stop(), HALT_S) is not None or not self.session.mode.two_way

    def shut(self) -> bool:
        """As `halt`, for a program that is ending: no later command moves the machine."""
        self._shut = True
        return self.halt()

    def flush_events(self) -> None:
        """Wait until `on_event` has had them all."""
        if self._events:
            self._events.flush()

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
            said = self.session.transmit(now_s)
            if said:
                self.port.write(said)
            if self.recorder and heard:
                self.recorder.received(heard, now_s)
            if self.recorder and said:
                self.recorder.sent(said, now_s)
            self._take(events)

    def _await_answer(self, command: Command, patience_s: float) -> bool | None:
        self.serve_until(lambda: command in self._answers, patience_s)
        return self._answers.get(command)

    def _take(self, events: list[Event]) -> None:
        status = self.session.status
        if status and status.state != self._state:
            self._take_state(status.state)
        for event in events:
            if isinstance(event, CommandDone):
                self._answers[event.command] = event.accepted
            if self._events:
                self._events.put(event)

    def _take_state(self, state: State) -> None:
        if state != State.LISTENING:
            self.may_be_moving = True
        # A machine comes to rest by itself when a new program speaks. Any other change means a hand on it.
        if self._state is not None and (state not in AT_REST or self._state == State.FAULT):
            self._start_by_s = None
        self._state = state

    def _queue(self, command: Command) -> None:
        with self.lock:
            if self._shut and isinstance(command, MOVES):
                raise UserError("the program is ending")
            if isinstance(command, Stop):
                self._start_by_s = None
                self.stops += 1
            if isinstance(command, Start | Home):
                self.require_allowed(command)
            if isinstance(command, Start):
                self._require_bins()
            self._answers.pop(command, None)
            self.session.send(command, time.perf_counter())

    def _require_bins(self) -> None:
        """A sorter picks nothing until it has taken the table."""
        if self.session.bins_accepted is False:
            raise UserError(BINS_REFUSED)
        if self.session.has_bins and not self.session.bins_accepted:
            raise UserError(self.session.problem or NO_ANSWER)

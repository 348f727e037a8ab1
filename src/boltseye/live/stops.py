"""Why the machine has stopped by itself. Its status does not say, and the cause may be gone by then."""

import math

from boltseye.link.wire import State
from boltseye.live.delay import would_miss
from boltseye.live.frames import Frame
from boltseye.live.line import AT_REST, HOMING_BARRED, Line
from boltseye.scene import Pause, Scene

LONG_WAIT_S = 6.0  # the sorter stops after 10 s, and a cut line takes 3 s to show
HALTING_S = 5.0  # from a cause until the head has come to rest
WAITED = "the machine stopped, since it had to wait for 10 s; start it again"
NO_DELAY = "the machine stopped, since a belt needs the sensor's delay; set that, then start it again"
BECAME_BACKDROP = "Something large has lain so still that it now counts as part of the tray."
THING_STAYED = (
    "the machine stopped, since something large stayed in view; "
    "take it away unless it belongs there, then start the machine again"
)


class StopWatch:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._cause: str | None = None
        self._state: State | None = None  # the last that the machine reported
        self._stops = line.stops  # how many had been asked for when it last set out
        self._unhindered_s = math.inf
        self._suspect: str | None = None
        self._suspected_s = -math.inf

    @property
    def cause(self) -> str | None:
        """It stands until the machine moves again, or is told to stop."""
        return self._cause if self._stops == self._line.stops else None

    def update(self, frame: Frame | None, scene: Scene | None, now_s: float) -> None:
        """After each frame, and each miss."""
        status = self._line.session.status
        if self._state in (State.SORTING, State.HOMING):
            self._look_for_causes(frame, scene, now_s)
        if not status:
            return

        is_unhindered = scene is not None and scene.pause in (None, Pause.BELT_CHANGING)
        if is_unhindered or self._state not in (State.SORTING, State.HOMING):
            self._unhindered_s = now_s
        if status.state != self._state:
            self._take_change(status.state, now_s)

    def _look_for_causes(self, frame: Frame | None, scene: Scene | None, now_s: float) -> None:
        waits_to_home = self._state == State.HOMING
        if frame and scene and scene.pause is Pause.STOPPED:
            self._suspect = NO_DELAY if would_miss(scene, frame) else THING_STAYED
        elif now_s - self._unhindered_s > LONG_WAIT_S:
            self._suspect = WAITED
        elif waits_to_home and scene and any(part.obstacle for part in scene.parts):
            self._suspect = HOMING_BARRED
        else:
            return
        self._suspected_s = now_s

    def _take_change(self, state: State, now_s: float) -> None:
        has_stopped = (self._state, state) in ((State.SORTING, State.READY), (State.HOMING, State.UNHOMED))
        is_explained = now_s - self._suspected_s < HALTING_S
        self._cause = self._suspect if has_stopped and is_explained else None
        if state not in AT_REST:
            self._stops = self._line.stops
            self._suspected_s = -math.inf
        self._state = state

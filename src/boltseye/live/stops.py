"""Why the machine has stopped by itself. The cause may be gone by the time that the user looks."""

from boltseye.link.messages import Status
from boltseye.link.wire import Halt
from boltseye.live.delay import would_miss
from boltseye.live.frames import Frame
from boltseye.live.line import HOMING_BARRED
from boltseye.scene import Pause, Scene

WAITED = "the machine stopped, since it had to wait for 10 s; start it again"
NO_DELAY = "the machine stopped, since a belt needs the sensor's delay; set that, then start it again"
BECAME_BACKDROP = "Something large has lain so still that it now counts as part of the tray."
THING_STAYED = (
    "the machine stopped, since something large stayed in view; "
    "take it away unless it belongs there, then start the machine again"
)


class StopWatch:
    """The machine knows that a scene stopped it, and the camera knows why that scene did."""

    def __init__(self) -> None:
        self._causes = {Halt.WAITED: WAITED, Halt.HOMING_BARRED: HOMING_BARRED}

    def note(self, frame: Frame, scene: Scene) -> None:
        if scene.pause is Pause.STOPPED:
            self._causes[Halt.BY_SCENE] = NO_DELAY if would_miss(scene, frame) else THING_STAYED

    def cause(self, status: Status | None) -> str | None:
        return self._causes.get(status.halt) if status else None

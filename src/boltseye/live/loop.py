"""The run loop: frames in, scenes out on the line, and the latest of both for whoever looks."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from boltseye.errors import UserError
from boltseye.link.messages import Home, Start
from boltseye.link.session import LONGEST_BURST_S
from boltseye.live.delay import DELAY_UNSET, guard_belt, would_miss
from boltseye.live.frames import Frame, Miss
from boltseye.live.line import LINE_WAIT_S, Line, Recorder
from boltseye.live.mounting_file import MountingFile
from boltseye.live.stops import StopWatch
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.pipeline import Pipeline
from boltseye.scene import CoordinateFrame, Part, Pause, Scene

STALL_S = 3.0  # without a frame, and STALL_FRAMES of the usual time for one
STALL_FRAMES = 3
STALLED = "no new picture comes; check the camera, and that the program is not paused"
HOLD_POLL_S = 0.1
FROM_A_FILE = "a machine never moves on pictures from a file: it needs a live camera"
HOME_OBSTRUCTED = (
    "something large is over the tray; take it away, then press Home. "
    "If it is the machine's own head, push it aside"
)


@dataclass(frozen=True, eq=False)
class Sight:
    frame: Frame
    scene: Scene | None  # None while frames take a detour

    def part(self, track_id: int) -> Part:
        for part in self.scene.parts if self.scene else ():
            if part.track_id == track_id:
                return part
        raise UserError("that part is no longer in view")


def require_taught(calibration: Calibration | None) -> None:
    if not calibration:
        raise UserError("finish a calibration first: a machine never moves on pixels")
    if not calibration.taught:
        raise UserError("teach the machine's frame first: the camera's millimetres are not yet the machine's")


class Loop:
    """Without a line it only looks.

    One that `survives` counts an error on a frame as a miss: nobody stands by a camera to restart it.
    With a line, it keeps landmarks in `landmarks_file`, by default beside the calibration's file.

    >>> for sight in Loop(pipeline, line).run(webcam(0)): ...

    One thread runs it. Others may read `latest`, set `detour`, call `recalibrate`, and use the line.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        line: Line | None = None,
        *,
        mm_per_px: float | None = None,
        recorder: Recorder | None = None,
        survives: bool = False,
        landmarks_file: Path | None = None,
    ) -> None:
        self.pipeline = pipeline
        self.line = line
        self.latest: Sight | None = None
        self.miss: Miss | None = None  # why there is nothing newer than `latest`
        self.frames = self.misses = 0
        self.detour: Callable[[Frame], None] | None = None  # takes the frames; the machine then gets nothing
        self.busy = threading.Lock()  # hold it to have the pipeline and its networks to yourself
        self._published_s = 0.0
        self._mm_per_px = mm_per_px
        self._recorder = recorder
        self._survives = survives
        self._times_s: deque[float] = deque(maxlen=16)
        if line and not landmarks_file and pipeline.calibration and pipeline.calibration.path:
            landmarks_file = pipeline.calibration.path.with_suffix(".landmarks.json")
        self._mounting_file = MountingFile(landmarks_file) if landmarks_file else None
        self._stop_watch = StopWatch()
        if line:
            line.recorder = recorder
            line.require_allowed = self._require_allowed

    @property
    def frames_per_s(self) -> float:
        return 0.0 if self.trouble else self._recent_frames_per_s()

    @property
    def trouble(self) -> str | None:
        """Why `latest` no longer shows what is there. A still picture does not age."""
        sight = self.latest
        if sight and sight.frame.still:
            return None
        miss = self.miss
        if miss:
            return miss.reason
        rate = self._recent_frames_per_s()
        patience_s = max(STALL_S, STALL_FRAMES / rate) if rate else STALL_S
        return STALLED if sight and time.perf_counter() - self._published_s > patience_s else None

    @property
    def stop_cause(self) -> str | None:
        """Why the machine has stopped by itself, until it is started again."""
        return self._stop_watch.cause(self.line.session.status) if self.line else None

    def current(self) -> Sight:
        """The latest, unless it is out of date."""
        sight = self.latest
        if not sight or self.trouble:
            raise UserError("there is no picture just now")
        return sight

    def run(self, frames: Iterable[Frame | Miss]) -> Iterator[Sight | Miss]:
        """Yields once for each frame, after its scene has been sent. A miss sends nothing: old poses age."""
        for frame in frames:
            outcome = frame if isinstance(frame, Miss) else self._try(frame)
            if isinstance(outcome, Miss):
                self.miss = outcome
                self.misses += 1
            elif self.line and outcome.scene:
                self.line.start_if_asked(outcome.scene)
            if self.line:
                self.line.serve()
            yield outcome

    def publish(self, frame: Frame, scene: Scene | None) -> Sight:
        """Make this the latest. A caller that steps the pipeline itself calls this in place of `run`."""
        sight = Sight(frame, scene)
        self._published_s = time.perf_counter()
        self.latest = sight
        self.miss = None
        self.frames += 1
        self._times_s.append(frame.time_s)
        if self._recorder and scene:
            self._recorder.frame(frame.image, frame.time_s, scene)
        return sight

    def recalibrate(self, calibration: Calibration) -> None:
        self._mm_per_px = None
        self.pipeline = self.pipeline.recalibrated(calibration)

    def wait(self, seconds: float) -> None:
        """Sleep, but keep the line going."""
        if self.line:
            self.line.serve_until(lambda: False, seconds)
        else:
            time.sleep(max(seconds, 0))

    def hold(self, frame: Frame, seconds: float) -> None:
        """Stay on a still picture, and take it again when a setting, a name or the calibration changes."""

        def circumstances() -> tuple[object, ...]:
            return self.pipeline, self.pipeline.settings, self.pipeline.learned.counts, self.detour

        end_s = time.monotonic() + seconds
        taken_under = circumstances()
        while time.monotonic() < end_s:
            self.wait(min(HOLD_POLL_S, end_s - time.monotonic()))
            if circumstances() != taken_under:
                taken_under = circumstances()
                next(self.run([frame]))

    def _recent_frames_per_s(self) -> float:
        times_s = self._times_s.copy()
        if len(times_s) < 2 or times_s[-1] <= times_s[0]:
            return 0.0
        return (len(times_s) - 1) / (times_s[-1] - times_s[0])

    def _require_allowed(self, command: Start | Home) -> None:
        if isinstance(command, Start):
            self._require_startable()
        else:
            self._require_room_to_home()

    def _require_startable(self) -> None:
        """A machine that is started waits for a scene without a pause, so neither is asked for here."""
        require_taught(None if self.detour else self.pipeline.calibration)
        self._require_live_camera()
        sight = self.latest
        if sight and sight.scene and would_miss(sight.scene, sight.frame):
            raise UserError(DELAY_UNSET)

    def _require_room_to_home(self) -> None:
        """Home moves at once. Until the machine's frame is taught, the large thing in view is the board."""
        self._require_live_camera()
        scene = self.current().scene  # None during a calibration
        if scene and scene.frame is CoordinateFrame.MACHINE and scene.obstructed:
            raise UserError(HOME_OBSTRUCTED)

    def _require_live_camera(self) -> None:
        if self.latest and self.latest.frame.recorded:
            raise UserError(FROM_A_FILE)
        trouble = self.trouble
        if trouble:
            raise UserError(trouble)

    def _try(self, frame: Frame) -> Sight | Miss:
        try:
            with self.busy:
                return self._take(frame)
        except Exception as error:
            if not self._survives:
                raise
            self.pipeline.drop_tracks()
            miss = Miss(f"a frame could not be measured ({type(error).__name__}: {error})")
            if miss != self.miss:
                logging.getLogger(__name__).warning("dropped a frame", exc_info=True)
            return miss

    def _take(self, frame: Frame) -> Sight | Miss:
        detour = self.detour
        if detour:
            detour(frame)
            return self.publish(frame, None)
        calibration = self.pipeline.calibration
        if self._mm_per_px and not (calibration and calibration.camera.image_size == frame.size):
            camera = Camera.from_scale(frame.size, self._mm_per_px)
            self.pipeline = self.pipeline.recalibrated(Calibration(camera))
        if frame.still:
            return self._take_still(frame)
        pipeline = self.pipeline
        if self._mounting_file and not frame.recorded:
            self._mounting_file.restore(pipeline)
        scene = pipeline.step(frame.image, frame.time_s)
        scene = guard_belt(scene, frame)
        self._stop_watch.note(frame, scene)
        if frame.recorded:
            scene = replace(scene, pause=Pause.RECORDED)
        if self.line and pipeline is self.pipeline and not self.detour:  # either may have changed meanwhile
            self.line.offer(scene, LINE_WAIT_S)
        if self._mounting_file and not frame.recorded:
            self._mounting_file.keep(pipeline, frame.time_s)
        return self.publish(frame, scene)

    def _take_still(self, frame: Frame) -> Sight | Miss:
        """Its parts are not tracked, and so never pickable: a photo does not say what lies there now."""
        start_s = time.perf_counter()
        pipeline = self.pipeline
        try:
            parts = pipeline.detect(frame.image)
        except UserError as error:
            return Miss(f"{frame.name}: {error}")
        stage_ms = {"detect": 1000 * (time.perf_counter() - start_s)}
        numbered = tuple(replace(part, track_id=number) for number, part in enumerate(parts, 1))
        scene = Scene(
            frame.time_s, numbered, CoordinateFrame.of(pipeline.calibration), stage_ms, Pause.RECORDED
        )
        sight = self.publish(frame, scene)
        if self.line:
            self._deliver(self.line, scene)
        return sight

    def _deliver(self, line: Line, scene: Scene) -> None:
        """Empty the STM32's table, then fill it. The pauses earn long bursts, which hold a scene whole."""
        bursts = 1 + line.session.bursts_for(scene)  # one to spare, against a damaged packet
        for parts in [(), *[scene.parts] * bursts]:
            line.offer(replace(scene, time_s=time.perf_counter(), parts=parts), patience_s=1)
            self.wait(LONGEST_BURST_S)

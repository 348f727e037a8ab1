"""The camera's side of the rig: it films, runs the link, and starts the machine as an operator would."""

import math
import random
from collections import deque
from typing import NamedTuple

import numpy as np

from boltseye.link.messages import Bins, Connected, PickResult, Rule, Start
from boltseye.link.modes import Mode
from boltseye.link.session import Session
from boltseye.link.wire import State
from boltseye.live.frames import Frame, RepeatWatch
from boltseye.live.line import POLL_S
from boltseye.live.loop import LINE_WAIT_S
from boltseye.metrology.camera import Camera
from boltseye.pipeline import Pipeline
from boltseye.scene import CoordinateFrame, Pause, Scene
from boltseye.simulation.filming import Film
from boltseye.simulation.ideal import IdealMeasurer, IdealPipeline
from boltseye.simulation.optics import Shot
from boltseye.simulation.options import Perception, RigOptions
from boltseye.simulation.referee import Referee
from boltseye.simulation.scenery import true_calibration
from boltseye.simulation.world import Piece, World
from boltseye.tracking.mounting import Mounting

HESITATION_S = 1.0  # before a new start command; a machine that moves meanwhile does so unbidden
RECALIBRATION_S = 2.0  # that the operator takes, once told that the camera has moved


class Result(NamedTuple):
    ready_s: float
    scene: Scene
    pieces: dict[int, Piece | None]  # for the referee alone


class Station:
    """One life of the camera, from `boot_s` to its next restart. Only its files outlast it.

    `camera` is the one that it is calibrated for.
    """

    def __init__(
        self,
        options: RigOptions,
        world: World,
        referee: Referee,
        rng: np.random.Generator,
        boot_s: float,
        camera: Camera,
    ) -> None:
        self.session = Session(Mode.TURNS, options.baud, random.Random(int(rng.integers(2**63))))
        self.next_frame_s = boot_s
        self.pipeline = _open_pipeline(options, rng, camera)
        self.camera = camera
        self.calibrated_s = boot_s
        self.watched_s = 0.0  # how long it has had a sharp picture since then
        self.may_start = True  # False while the operator's hands are busy
        self._film = Film(camera, rng)
        self._referee = referee
        self._repeats = RepeatWatch()
        self._latest: tuple[Shot, np.ndarray, Scene] | None = None
        self._told_s = math.inf  # when the operator read that the calibration no longer holds
        self._interval_s = 1 / options.frames_per_s
        self._latency_s = max(options.latency_ms / 1000, self._interval_s)
        self._results: deque[Result] = deque()
        self.offered = Result(boot_s, Scene(boot_s, (), CoordinateFrame.MACHINE), {})
        self._idle_since_s = math.inf
        self._poll_s = math.inf
        self._boot_s = boot_s
        self._unread = b""
        rules = (
            Rule(bin, spec.kind.id, spec.size, spec.length_mm) for bin, spec in enumerate(world.stock, 1)
        )
        self.session.send(Bins(tuple(rules)), boot_s)

    @property
    def next_event_s(self) -> float:
        return min(self.next_frame_s, self._poll_s, self._results[0].ready_s if self._results else math.inf)

    @property
    def saved_mounting(self) -> Mounting | None:
        mounting = self.pipeline.mounting
        return Mounting.from_fields(mounting.to_fields()) if mounting else None

    def film(self, shot: Shot, time_s: float, frozen: bool = False) -> tuple[np.ndarray, Scene]:
        """A frozen camera gives its last picture again. A missed frame comes with the last scene."""
        self.next_frame_s += self._interval_s
        if frozen and self._latest:
            shot, image, scene = self._latest
            repeat = Frame(image, time_s)
            if repeat not in self._repeats.passed(repeat):
                return image, scene
        if isinstance(self.pipeline, IdealPipeline):
            image, scene = self.pipeline.step(shot, time_s)
        else:
            image = self._film.expose(shot)
            scene = self.pipeline.step(image, time_s)
        self._repeats.passed(Frame(image, time_s))  # not heeded here, since a sketch has no noise
        self._latest = shot, image, scene
        self.watched_s += 0 if shot.blur_px else self._interval_s
        self._results.append(Result(time_s + self._latency_s, scene, self._referee.identify(scene)))
        self._recalibrate_if_told(shot, scene)
        return image, scene

    def _recalibrate_if_told(self, shot: Shot, scene: Scene) -> None:
        told = scene.pause in (Pause.CAMERA_MOVED, Pause.WRONG_SCALE) and not shot.hand_mm
        self._told_s = min(self._told_s, scene.time_s) if told else math.inf
        if scene.time_s - self._told_s >= RECALIBRATION_S:
            self.pipeline = self.pipeline.recalibrated(true_calibration(shot.camera, shot.sheet))
            self.camera = shot.camera
            self.calibrated_s = scene.time_s
            self.watched_s = 0.0
            self._told_s = math.inf

    def converse(self, heard: bytes, now_s: float) -> bytes:
        """Take what the STM32 has sent, and return what to send to it.

        As in the camera's own loop, the port is attended to only when a result is ready, and briefly after.
        """
        self._unread += heard * (now_s >= self._boot_s)
        if self._results and self._results[0].ready_s <= now_s:
            self.offered = self._results.popleft()
            self.session.offer(self.offered.scene)
        elif now_s < self._poll_s:
            return b""
        for event in self.session.receive(self._unread, now_s):
            if isinstance(event, PickResult):
                self._referee.reported(event)
            elif isinstance(event, Connected):
                self._referee.shook_hands()
        self._start_if_idle(now_s)
        said, self._unread = self.session.transmit(now_s), b""
        waiting = self.session.scene_waiting and now_s < self.offered.ready_s + LINE_WAIT_S
        self._poll_s = now_s + POLL_S if waiting else math.inf
        return said

    def _start_if_idle(self, now_s: float) -> None:
        status = self.session.status
        idle = status and status.state in (State.UNHOMED, State.READY)
        if not idle or self.session.commands_waiting or not self.may_start:
            self._idle_since_s = math.inf
            return
        self._idle_since_s = min(self._idle_since_s, now_s)
        if now_s - self._idle_since_s >= HESITATION_S or self._referee.first_start_s == math.inf:
            self.session.send(Start(), now_s)
            self._referee.started(now_s)


def _open_pipeline(options: RigOptions, rng: np.random.Generator, camera: Camera) -> Pipeline | IdealPipeline:
    calibration = true_calibration(camera, options.sheet)
    if options.perception == Perception.IDEAL:
        return IdealPipeline(IdealMeasurer(calibration, rng), options.settings)
    return Pipeline(calibration, model=options.model, gauge=options.gauge, settings=options.settings)

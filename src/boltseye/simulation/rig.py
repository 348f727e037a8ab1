"""The closed loop.

    world --picture--> pipeline --scene--> session ==bytes==> the firmware's C --step pulses--> world

>>> run_rig(RigOptions(belt_mm_per_s=50, bit_error_rate=1e-4)).parts_per_minute
"""

import math
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from boltseye.link.wire import BAUD, State
from boltseye.metrology.camera import Camera
from boltseye.scene import Pause, Scene
from boltseye.simulation.controller import Claim, Controller, Grip, HeadPose
from boltseye.simulation.disturbances import BLUR_PX, Conditions, Disturbance
from boltseye.simulation.hazards import HazardRules
from boltseye.simulation.optics import BRIDGE_MM, CAMERA, SHEET_CAMERA, Shot
from boltseye.simulation.options import RigOptions
from boltseye.simulation.referee import Referee, Summary
from boltseye.simulation.station import Station
from boltseye.simulation.traps import TrapKind
from boltseye.simulation.wires import Wires
from boltseye.simulation.world import Piece, World
from boltseye.toolchain.firmware import Image, default_config

LONGEST_STEP_S = 0.02
BELT_DELAY_S = 2.0  # before the first part is fed: the machine homes meanwhile
CUT_S = (0.1, 2.0)
REBOOT_S = 1.5
PATIENCE_S = 8.0  # and twelve frames: with nothing happening for so long, the machine has done what it can
REFUSED_S = 5.0  # without homing, after which the operator looks for the reason
TYPICAL_PICK_S = 1.3
WATCHFUL_S = 2.5  # and three frames: a camera that was started or calibrated then knows its landmarks
MOVES = (Disturbance.BUMP, Disturbance.RAISE)


@dataclass(frozen=True)
class Moment:
    """The rig as one frame is exposed. `world` and `station` go on changing."""

    image: np.ndarray
    scene: Scene
    head: HeadPose
    world: World
    station: Station


def run_rig(options: RigOptions, on_frame: Callable[[Moment], None] | None = None) -> Summary:
    """Sort the parts, in virtual time. The same options give the same summary."""
    return Rig(options).run(on_frame)


class Rig:
    """For a run with faults of one's own timing: call `step`, `disturb` and the three faults by hand."""

    def __init__(self, options: RigOptions) -> None:
        self.options = options
        self.time_s = 0.0
        # Separate streams: a study that varies the line still sorts the same parts.
        world_rng, line_rng, self._camera_rng, self._rng = np.random.default_rng(options.seed).spawn(4)
        self.controller = _controller(options.baud)
        traps = [kind for kind in TrapKind for _ in range(getattr(options, kind))]
        self.world = World(self.controller.machine, options.parts, options.belt_mm_per_s, world_rng, traps)
        self.conditions = Conditions(SHEET_CAMERA if options.sheet else CAMERA, self._rng)
        self.line = Wires(options.baud, options.bit_error_rate, line_rng)
        self.referee = Referee(self.world, self.line.byte_s)
        interval_s = 1 / options.frames_per_s
        latency_s = max(options.latency_ms / 1000, interval_s)
        self.hazards = HazardRules(self.world, self.conditions, self.referee.counts, interval_s, latency_s)
        self.station = self._boot_camera(0.0, self.conditions.camera)
        self._mishaps = self._plan_mishaps()
        self._grip: tuple[Piece, float] | None = None  # a part under the tip, and when it is lifted
        self._next_feed_s = BELT_DELAY_S
        self._homed_s = 0.0  # when the head last knew its place, or stood beside the tray
        self._active_s = 0.0  # when the run last got anywhere

    def run(self, on_frame: Callable[[Moment], None] | None = None) -> Summary:
        while not self._over():
            moment = self.step()
            if moment and on_frame:
                on_frame(moment)
        self.world.give_up()
        return self.referee.summary(self.time_s)

    def step(self) -> Moment | None:
        """On to the next thing that happens. If that is a frame, it is returned."""
        self._supply()
        lift_s = self._grip[1] if self._grip else math.inf
        mishap_s = self._mishaps[-1][0] if self._mishaps else math.inf
        self.time_s = min(self.time_s + LONGEST_STEP_S, self.station.next_event_s, lift_s, mishap_s)
        self._move()
        self._end_disturbances()
        self._push_head_aside_if_refused()
        while self._mishaps and self._mishaps[-1][0] <= self.time_s:
            self._mishaps.pop()[1]()
            self._active_s = self.time_s
        moment = self._film() if self.time_s >= self.station.next_frame_s else None
        self._exchange()
        return moment

    def cut_line(self) -> None:
        self.referee.counts["cuts"] += 1
        start_s = self.time_s + self._rng.uniform(0, 0.03)  # so that it can fall inside a burst
        self.line.cut(start_s, start_s + self._rng.uniform(*CUT_S))

    def restart_camera(self) -> None:
        self.referee.counts["restarts"] += 1
        before = self.station
        camera = SHEET_CAMERA if self.options.sheet else before.camera
        self.station = self._boot_camera(self.time_s + REBOOT_S, camera)
        self.station.pipeline.mounting = before.saved_mounting

    def restart_controller(self) -> None:
        self.referee.counts["restarts"] += 1
        self.controller.restart()
        self.referee.controller_restarted(self.controller.pulses)
        self._release(self.controller.head)

    def disturb(self, disturbance: Disturbance) -> None:
        watchful = self.station.watched_s >= WATCHFUL_S + 3 / self.options.frames_per_s
        too_early = disturbance in MOVES and not watchful and not self.options.sheet
        has_backdrop = self.station.watched_s > 0 or self.station.saved_mounting is not None
        too_early |= disturbance == Disturbance.HAND and not has_backdrop
        if too_early:
            self._mishaps.append((self.time_s + WATCHFUL_S / 2, partial(self.disturb, disturbance)))
            self._mishaps.sort(key=lambda mishap: -mishap[0])
            return
        self.referee.counts["disturbances"] += 1
        self.conditions.begin(disturbance, self.time_s, self.hazards.reaction_s)
        if disturbance in MOVES:
            self.hazards.excuse(Pause.CAMERA_MOVED, math.inf)
        elif disturbance == Disturbance.BELT_STOP:
            self._set_belt_speed(0)
        elif disturbance == Disturbance.HAND:
            self.conditions.hand_mm = self._somewhere_on_tray()
        elif disturbance == Disturbance.FREEZE and not self.world.has_belt:
            spare = [piece for piece in self.world.lying if piece is not self.referee.target]
            if spare:
                self.world.take_away(spare[0])

    def _somewhere_on_tray(self) -> tuple[float, float]:
        """Where the head is going, if it is on its way to a part."""
        target = self.referee.target
        left, bottom, right, top = self.world.machine.tray_mm
        if target in self.world.lying:
            assert target
            return min(self.world.x_mm(target, self.time_s), right), target.y_mm
        return self._rng.uniform(left, right), self._rng.uniform(bottom, top)

    def _end_disturbances(self) -> None:
        ended = self.conditions.end_those_due(self.time_s)
        if Disturbance.BELT_STOP in ended:
            self._set_belt_speed(self.options.belt_mm_per_s)
        if ended:
            self._active_s = self.time_s
        self.station.may_start = Disturbance.HAND not in self.conditions

    def _push_head_aside_if_refused(self) -> None:
        """As the operator is told to, when the gantry hides an obstacle and homing is refused."""
        machine = self.world.machine
        _, bottom, _, top = machine.tray_mm
        is_over_tray = bottom - BRIDGE_MM < self.controller.head.y_mm < top + BRIDGE_MM
        if self.controller.state != State.UNHOMED or not is_over_tray:
            self._homed_s = self.time_s
        elif self.time_s - self._homed_s > REFUSED_S:
            self.controller.push_head((*machine.bins_mm[0], machine.axes[2].high))
            self._active_s = self.time_s

    def _set_belt_speed(self, mm_per_s: float) -> None:
        if mm_per_s != self.world.belt_mm_per_s:
            self.world.set_belt_speed(mm_per_s, self.time_s)
            self.hazards.belt_changed()
            self.referee.belt_changed_s = self.time_s

    def _boot_camera(self, boot_s: float, camera: Camera) -> Station:
        return Station(self.options, self.world, self.referee, self._camera_rng, boot_s, camera)

    def _plan_mishaps(self) -> list[tuple[float, Callable[[], None]]]:
        """The latest first."""
        options = self.options
        span_s = options.parts * (60 / options.feed_per_minute if options.belt_mm_per_s else TYPICAL_PICK_S)
        mishaps: list[Callable[[], None]] = []
        mishaps += [self.cut_line] * options.cuts + [self.restart_camera] * options.camera_restarts
        mishaps += [self.restart_controller] * options.controller_restarts
        mishaps += [partial(self.disturb, one) for one in Disturbance for _ in range(getattr(options, one))]
        return sorted(((self._rng.uniform(0, span_s), one) for one in mishaps), key=lambda pair: -pair[0])

    def _over(self) -> bool:
        if self.world.done:  # but the last pick results may be on their way
            return self._stalled(0.3) or not self.referee.results_due
        return not self.options.belt_mm_per_s and not self.world.waiting and self._stalled()

    def _stalled(self, share: float = 1.0) -> bool:
        options = self.options
        patience_s = PATIENCE_S + 12 / options.frames_per_s + 2 * options.latency_ms / 1000
        return self.time_s - self._active_s > share * patience_s

    def _supply(self) -> None:
        world = self.world
        if self.options.belt_mm_per_s:
            world.run_off(self.time_s)
            if not world.belt_mm_per_s:
                self._next_feed_s = max(self._next_feed_s, self.time_s + 30 / self.options.feed_per_minute)
            elif world.waiting and self.time_s >= self._next_feed_s:
                world.feed_belt(self.time_s)
                self._next_feed_s += 60 / self.options.feed_per_minute * self._rng.uniform(0.6, 1.4)
        elif world.waiting and not world.held and (not world.lying or self._stalled()):
            world.fill_tray()
            self.hazards.tray_refilled(self.time_s)
            self._active_s = self.time_s

    def _move(self) -> None:
        """Let the firmware run, and apply what its gripper does."""
        world, controller = self.world, self.controller
        for event in controller.run_until(self.time_s):
            if isinstance(event, Claim):
                self.referee.claimed(event)
            elif isinstance(event, Grip):
                piece, miss_mm = world.within_grip(event.head, event.time_s)
                self.referee.gripped(piece, miss_mm)
                self.hazards.gripped(piece, miss_mm)
                self._grip = (piece, event.time_s + controller.machine.grip_s) if piece else None
            else:
                self._release(event.head)
        self.referee.watch_motors(controller.pulses)
        self.referee.watch_state(controller.state)
        self.hazards.watch_head(controller.head, controller.state, self.time_s)
        if self._grip and self.time_s >= self._grip[1]:
            # On a belt, the tip must have kept pace for as long as the grip took.
            if world.within_grip(controller.head, self.time_s)[0] is self._grip[0]:
                world.lift(self._grip[0], controller.head)
                self.referee.lifted()
            else:
                self.referee.counts["empty_picks"] += 1
            self._grip = None

    def _release(self, head: HeadPose) -> None:
        self._grip = None
        piece = self.world.release(head, self.time_s)
        if piece:
            self.referee.dropped(piece, self.time_s)
            self._active_s = self.time_s

    def _film(self) -> Moment:
        head = self.controller.head
        conditions = self.conditions
        shot = Shot(
            self.world.placements(self.time_s, head),
            head,
            self.world.belt_mm_per_s,
            self.options.readout_ms,
            conditions.camera,
            self.options.sheet,
            self.world.strays_mm(self.time_s),
            conditions.hand_mm,
            BLUR_PX if Disturbance.BLUR in conditions else 0,
            conditions.brightness,
        )
        image, scene = self.station.film(shot, self.time_s, frozen=Disturbance.FREEZE in conditions)
        if Disturbance.FREEZE not in conditions:
            self.hazards.filmed(head, scene.pause, self.time_s)
        is_true = self.options.sheet or self.station.camera is conditions.camera
        if self.station.calibrated_s == self.time_s and is_true:
            self.hazards.excuse(Pause.CAMERA_MOVED, self.time_s)
            self._active_s = self.time_s
        self.referee.counts["frames"] += 1
        return Moment(image, scene, head, self.world, self.station)

    def _exchange(self) -> None:
        reply = self.controller.read()
        heard = self.line.carry(reply, self.time_s - len(reply) * self.line.byte_s)
        sent = self.station.converse(heard, self.time_s)
        if sent:
            arriving, offered = self.line.carry(sent, self.time_s), self.station.offered
            self.referee.counts["bytes_sent"] += len(sent)
            self.referee.overhear(arriving, self.time_s, offered.scene.time_s, offered.pieces)
            self.controller.write(arriving)


def _controller(baud: int) -> Controller:
    """Another baud rate is another build of the firmware, as it is for a user."""
    if baud == BAUD:
        return Controller()
    header = default_config(Image.SORTER).read_text(encoding="ascii")
    with tempfile.TemporaryDirectory(prefix="boltseye-") as folder:
        config = Path(folder, "sorter_config.h")
        config.write_text(re.sub(r"(?<=#define CAMERA_BAUD )\d+", str(baud), header), encoding="ascii")
        return Controller(config=config)

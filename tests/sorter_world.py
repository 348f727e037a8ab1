"""A tray or a belt, and a camera that measures it perfectly, around the sorter's C and the real link."""

import math
import random
from collections import deque
from dataclasses import dataclass, replace
from itertools import count

from link_line import make_part

from boltseye.link.messages import CommandDone, PickResult, Start
from boltseye.link.modes import Mode
from boltseye.link.session import Session
from boltseye.parts.kinds import KIND_BY_NAME, KINDS
from boltseye.scene import CoordinateFrame, Scene
from boltseye.simulation.controller import Claim, Controller, Grip, Switch

STEP_S = 0.004
HEAD_RADIUS_MM = 15  # hides what is under it
GHOST_S = 0.3  # a track outlives its part


@dataclass(eq=False)
class Thing:
    x_mm: float  # at time 0
    y_mm: float
    kind: str = "hex_bolt"
    heading_deg: float | None = 0.0
    size: str | None = "M4"
    length_mm: float | None = None
    height_mm: float = 2.0
    pickable: bool = True
    label: str | None = None
    occluded: bool = False
    obstacle: bool = False
    whole: bool = True
    slips: int = 0  # so many grips fail
    track_id: int | None = None
    taken_s: float = math.inf
    bin: int | None = None
    dropped_heading_deg: float | None = None


def scatter(number, seed):
    """Parts of every kind over the default tray, at least 16 mm apart."""
    rng, things = random.Random(seed), []
    while len(things) < number:
        x_mm, y_mm = rng.uniform(5, 175), rng.uniform(5, 95)
        if all(math.dist((x_mm, y_mm), (other.x_mm, other.y_mm)) > 16 for other in things):
            things.append(_any_thing(rng, x_mm, y_mm))
    return things


def feed(number, seed, first_x_mm, mean_gap_mm):
    """Parts upstream of the tray, for a belt along +X."""
    rng, things, x_mm = random.Random(seed), [], first_x_mm
    for _ in range(number):
        things.append(_any_thing(rng, x_mm, rng.uniform(10, 90)))
        x_mm -= mean_gap_mm * rng.uniform(0.4, 1.6)
    return things


def _any_thing(rng, x_mm, y_mm):
    kind = rng.choice(KINDS)
    heading_deg = kind.period_deg and rng.uniform(0, kind.period_deg)
    return Thing(x_mm, y_mm, kind.name, heading_deg, height_mm=rng.uniform(0.4, 5))


def home_bin(thing):
    """With the machine's own rules."""
    return KIND_BY_NAME[thing.kind].id


class World:
    def __init__(
        self, things=(), *, sorter=None, mode=Mode.TURNS, fps=15, latency_s=0.1, belt=(0, 0), seed=0
    ):
        self.things, self.sorter = list(things), sorter or Controller()
        self.mode, self.fps, self.latency_s, self.belt = mode, fps, latency_s, belt
        self.rng = random.Random(seed)
        self.bit_error_rate, self.down_cut, self.up_cut = 0.0, False, False
        self.frame = CoordinateFrame.MACHINE
        self.pause = None
        self.obstructed = False
        self.on_belt = False
        self.margin_mm = 10  # that the picture shows round the tray
        self.supposed_belt = None  # the velocity that scenes tell, if not that of their parts
        self.link_events, self.claims, self.grips = [], [], []
        self.grip_errors_mm = []  # the worst of each grip, from closing until the lift
        self.sent = []  # (time, bytes) as the camera wrote them
        self.exposures = {}  # track: when each frame that called it pickable was (exposed, offered)
        self.held = None
        self._ids, self._next_frame_s = count(1), self.now_s
        self.restart_camera()

    @property
    def now_s(self):
        return self.sorter.time_s

    @property
    def results(self):
        return [event for event in self.link_events if isinstance(event, PickResult)]

    def restart_camera(self):
        self.camera = Session(self.mode, rng=random.Random(self.rng.random()))
        self._frames = deque()
        for thing in self.things:
            thing.track_id = None

    def position(self, thing, time_s):
        return thing.x_mm + self.belt[0] * time_s, thing.y_mm + self.belt[1] * time_s

    def run(self, seconds):
        for _ in range(round(seconds / STEP_S)):
            self.step()

    def run_until(self, condition, within_s=60):
        deadline_s = self.now_s + within_s
        while not condition():
            assert self.now_s < deadline_s, f"still waiting after {within_s} s"
            self.step()

    def run_until_sorted(self, within_s=90):
        self.run_until(lambda: all(thing.bin is not None for thing in self.things), within_s)

    def command(self, command):
        """Send it, and return whether it was accepted."""
        self.run_until(lambda: self.camera.connected)
        self.camera.send(command, self.now_s)
        seen = len(self.link_events)

        def answers():
            done = (event for event in self.link_events[seen:] if isinstance(event, CommandDone))
            return [event.accepted for event in done if event.command is command]

        self.run_until(answers)
        return answers()[0]

    def start(self):
        assert self.command(Start())
        return self

    def press(self, switch=Switch.BUTTON):
        self.run(0.05)
        self.sorter.hold(switch)
        self.run(0.05)
        self.sorter.hold()

    def step(self):
        for event in self.sorter.run_until(self.now_s + STEP_S):
            if isinstance(event, Claim):
                self.claims.append(event)
            elif isinstance(event, Grip):
                self._grip(event)
            elif self.held:
                self._release(event)
        if self.grips and self.held and self.now_s <= self.grips[-1].time_s + self.sorter.machine.grip_s:
            error_mm = math.dist(self.sorter.head[:2], self.position(self.held, self.now_s))
            self.grip_errors_mm[-1] = max(self.grip_errors_mm[-1], error_mm)
        self._film()
        self.link_events += self.camera.receive(self._spoil(self.sorter.read(), self.up_cut), self.now_s)
        if data := self.camera.transmit(self.now_s):
            self.sent.append((self.now_s, data))
            self.sorter.write(self._spoil(data, self.down_cut))

    def _spoil(self, data, cut):
        if cut or not self.bit_error_rate:
            return b"" if cut else data
        flips = (self.rng.random() < 10 * self.bit_error_rate for _ in data)
        return bytes(
            byte ^ (flip and 1 << self.rng.randrange(8)) for byte, flip in zip(data, flips, strict=True)
        )

    def _grip(self, grip):
        lying = [thing for thing in self.things if thing.taken_s > grip.time_s]
        errors_mm = [math.dist(grip.head[:2], self.position(thing, grip.time_s)) for thing in lying]
        self.grips.append(grip)
        self.grip_errors_mm.append(min(errors_mm, default=math.inf))
        if self.grip_errors_mm[-1] <= 1:
            thing = lying[errors_mm.index(min(errors_mm))]
            thing.slips -= 1
            if thing.slips < 0 and grip.head.z_mm <= 2 * thing.height_mm:
                self.held, thing.taken_s = thing, grip.time_s

    def _release(self, release):
        thing, self.held = self.held, None
        bins = self.sorter.machine.bins_mm
        thing.bin = next(
            (at for at, centre in enumerate(bins) if math.dist(centre, release.head[:2]) < 1), -1
        )
        if thing.heading_deg is not None:
            thing.dropped_heading_deg = (
                thing.heading_deg + release.head.turn_deg - self.grips[-1].head.turn_deg
            )

    def _film(self):
        if self.now_s >= self._next_frame_s:
            self._next_frame_s += 1 / self.fps
            parts = tuple(filter(None, map(self._see, self.things)))
            scene = Scene(
                self.now_s,
                parts,
                self.frame,
                pause=self.pause,
                belt_velocity=self.supposed_belt,
                obstructed=self.obstructed,
            )
            self._frames.append(replace(scene, on_belt=self.on_belt))
        if self._frames and self.now_s >= self._frames[0].time_s + self.latency_s:
            scene = self._frames.popleft()
            self.camera.offer(scene)
            for part in scene.parts:
                if part.pickable:
                    self.exposures.setdefault(part.track_id, []).append((scene.time_s, self.now_s))

    def _see(self, thing):
        x_mm, y_mm = self.position(thing, self.now_s)
        beyond_tray_mm = max(-x_mm, x_mm - 180, -y_mm, y_mm - 100)
        if beyond_tray_mm > self.margin_mm or self.now_s > thing.taken_s + GHOST_S:
            return None
        hidden = math.dist(self.sorter.head[:2], (x_mm, y_mm)) < HEAD_RADIUS_MM or self.now_s > thing.taken_s
        if hidden and thing.track_id is None:
            return None
        thing.track_id = thing.track_id or next(self._ids)
        part = make_part(
            thing.track_id, x_mm, y_mm, thing.kind, outline=(x_mm, y_mm, 9, 9, 0), velocity=self.belt
        )
        sizes = {
            name: getattr(thing, name) for name in ("heading_deg", "size", "length_mm", "height_mm", "label")
        }
        occluded = hidden or thing.occluded
        pickable = thing.pickable and not occluded
        marks = {"occluded": occluded, "obstacle": thing.obstacle, "whole": thing.whole}
        return replace(part, pickable=pickable, **marks, **sizes)


def path_of(world, seconds):
    path = []
    until_s = world.now_s + seconds
    world.run_until(lambda: path.append(world.sorter.head) or world.now_s > until_s)
    return path


def setting_out(thing, **options):
    world = World([thing], **options).start()
    world.run_until(lambda: world.claims)
    return world

"""A serial line in virtual time, between the camera's Python and the STM32's real C."""

import random
from collections import deque

from host_link import CEvent, HostLink

from boltseye.link import framing, packets
from boltseye.link.modes import Mode
from boltseye.link.session import Session
from boltseye.parts.kinds import KIND_BY_NAME, KINDS
from boltseye.parts.sizes import SIZE_BY_NAME
from boltseye.scene import CoordinateFrame, Part, Scene

BOOT_LOG = b"\r\nU-Boot 2020.04\r\n\x1b[0;32m  OK  \x1b[0m] Started Journal Service.\r\nmaixcam2 login: "


def make_part(track_id, x_mm=10.0, y_mm=20.0, kind="hex_bolt", **more):
    more = {"box": (10, 20, 30, 40), "outline": (25, 40, 40, 30, 0), "pickable": True, **more}
    return Part(KIND_BY_NAME[kind], 0.9, track_id=track_id, x_mm=x_mm, y_mm=y_mm, **more)


def random_part(rng, track_id):
    kind = rng.choice(KINDS)
    return make_part(
        track_id,
        rng.uniform(-300, 300),
        rng.uniform(-300, 300),
        kind.name,
        heading_deg=kind.period_deg and rng.uniform(0, kind.period_deg),
        size=rng.choice((*SIZE_BY_NAME, None)),
        length_mm=rng.choice((6, 12.5, 150)) if kind.family == "screw" else None,
        height_mm=rng.uniform(0.3, 12),
        pickable=rng.random() < 0.7,
        velocity=(50, 0),
    )


def make_scene(ids, time_s=0.0, seed=0):
    rng = random.Random(seed)
    return Scene(time_s, tuple(random_part(rng, track_id) for track_id in ids), CoordinateFrame.MACHINE)


def burst(scene, mode=Mode.ONE_WAY, age_s=0.2):
    """What a fresh camera sends for this scene. At this age it has time for over a hundred parts."""
    session = Session(mode, rng=random.Random(1))
    session.offer(scene)
    return session.transmit(scene.time_s + age_s)


def frames_in(data):
    return [b"\0" + chunk + b"\0" for chunk in data.split(b"\0") if chunk]


def packets_in(data):
    return [packets.unpack(framing.unseal(frame[1:-1])) for frame in frames_in(data)]


class Line:
    """Steps a millisecond at a time. Bytes take as long as they would at the baud rate."""

    def __init__(self, mode=Mode.TURNS, baud=115200, seed=0, bit_error_rate=0.0):
        self.mode, self.baud, self.rng = mode, baud, random.Random(seed)
        self.byte_error_rate = 1 - (1 - bit_error_rate) ** 10
        self.now_ms = 0
        self.down_cut = self.up_cut = self.refuse = False
        self.collisions = 0  # bytes that were on both wires at once
        self.events, self.obeyed = [], []
        self._down, self._up = deque(), deque()  # (when it has arrived in ms, byte)
        self._down_free_ms = self._up_free_ms = 0.0
        self.restart_camera()
        self.restart_machine()

    def restart_camera(self):
        self.camera = Session(self.mode, self.baud, random.Random(self.rng.random()))
        self._down.clear()
        self._heard = b""

    def restart_machine(self):
        self.machine = HostLink(self.baud)
        self._up.clear()

    def send(self, command):
        self.camera.send(command, self.now_ms / 1000)

    def run(self, seconds):
        for _ in range(round(seconds * 1000)):
            self.step()

    def step(self, camera_is_busy=False):
        self.now_ms += 1
        for event in self.machine.events(self._arrived(self._down, self.down_cut), self.now_ms):
            if event == CEvent.COMMAND:
                self.obeyed.append(self.machine.session.command.action)
                self.machine.session.refused = self.refuse
        if reply := self.machine.reply(self.now_ms):
            self.collisions += len(self._down)
            self._up_free_ms = self._put(self._up, reply, self._up_free_ms)
        self._heard += self._arrived(self._up, self.up_cut)
        if not camera_is_busy:
            self.events += self.camera.receive(self._heard, self.now_ms / 1000)
            self._heard = b""
            if data := self.camera.transmit(self.now_ms / 1000):
                self.collisions += len(self._up)
                self._down_free_ms = self._put(self._down, data, self._down_free_ms)

    def _put(self, wire, data, free_ms):
        start_ms, byte_ms = max(self.now_ms, free_ms), 10_000 / self.baud
        wire.extend((start_ms + (at + 1) * byte_ms, byte) for at, byte in enumerate(data))
        return start_ms + len(data) * byte_ms

    def _arrived(self, wire, cut):
        data = bytearray()
        while wire and wire[0][0] <= self.now_ms:
            data.append(wire.popleft()[1])
            if self.byte_error_rate and self.rng.random() < self.byte_error_rate:
                data[-1] ^= 1 << self.rng.randrange(8)
        return b"" if cut else bytes(data)


def refresh_trial(fps, seconds, *, parts=100, between_frames=True, jitter_ms=0, latency_ms=100):
    """Stream a full scene. Returns the line, the longest wait for a part's refresh, and for each second
    the longest time from a scene's exposure to the arrival of one of its records, all in ms.

    Without `between_frames`, the camera attends to the link only once after each frame.
    """
    line, template = Line(), make_scene(range(1, parts + 1))
    refreshed, longest_wait_ms, delays_ms = {}, 0, [0] * seconds
    frame, ready_ms, packets_seen = 0, latency_ms, 0
    while line.now_ms < seconds * 1000 - 1:
        ready = line.now_ms + 1 >= ready_ms
        if ready:
            line.camera.offer(Scene(frame / fps, template.parts, CoordinateFrame.MACHINE))
            frame += 1
            ready_ms = frame * 1000 / fps + latency_ms + line.rng.uniform(0, jitter_ms)
        line.step(camera_is_busy=not (ready or between_frames))
        if packets_seen != (packets_seen := line.machine.receiver.counters.packets):
            for part in line.machine.parts:
                exposed_ms, arrived_ms = refreshed.get(part.track_id, (None, latency_ms))
                if part.exposed_ms != exposed_ms:
                    refreshed[part.track_id] = (part.exposed_ms, line.now_ms)
                    longest_wait_ms = max(longest_wait_ms, line.now_ms - arrived_ms)
                    second = line.now_ms // 1000
                    delays_ms[second] = max(delays_ms[second], (line.now_ms - part.exposed_ms) % 2**32)
    assert len(refreshed) == parts
    return line, max(longest_wait_ms, *(line.now_ms - at_ms for _, at_ms in refreshed.values())), delays_ms

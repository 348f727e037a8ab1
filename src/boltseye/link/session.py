"""The camera's end of the link. It touches no port and reads no clock: bytes and the time are passed in.

session.offer(scene)                          # after each frame
events = session.receive(port.read(), now_s)  # these two after each frame, and as often
port.write(session.transmit(now_s))           # between frames as is convenient
"""

import math
import random
from collections import deque
from dataclasses import dataclass
from enum import StrEnum

from boltseye.errors import UserError
from boltseye.link import framing, maix_framing, packets, wire
from boltseye.link.commands import MOVES, Commands
from boltseye.link.messages import Command, Connected, Event, Status, Stop
from boltseye.link.rotation import Rotation, belt_velocity, place
from boltseye.link.wire import SceneFlag, Type
from boltseye.scene import CoordinateFrame, Scene

SHORTEST_BURST_S = 1 / 30  # at a higher frame rate, skipping scenes wastes less than shortening them
LONGEST_BURST_S = 0.2  # a stop command waits no longer than this for the line
LONGEST_BURST = 2048  # bytes: well within a serial driver's buffer
GUARD_S = 0.001  # between our write and the first bit on the wire
BUSY_TURN_S = 0.02  # with no scene to send: the pause before another turn, if something is waiting
IDLE_TURN_S = 0.2  # and if nothing is
SILENCE_S = 3.0  # then the machine no longer counts as connected

_FRAME_FLAGS = {
    CoordinateFrame.PIXELS: SceneFlag.PIXELS,
    CoordinateFrame.BOARD: SceneFlag.UNTAUGHT,
    CoordinateFrame.MACHINE: 0,
}


class Mode(StrEnum):
    TURNS = "turns"  # the STM32 answers, in a slot that the camera grants
    ONE_WAY = "one-way"  # scenes only
    MAIX = "maix"  # scenes only, in the vendor's framing


@dataclass
class Counters:
    scenes_sent: int = 0
    scenes_skipped: int = 0  # a newer one came before the line was free
    bytes_sent: int = 0
    turns: int = 0
    replies: int = 0
    damaged: int = 0  # runs of bytes that were no packet
    handshakes: int = 0
    results: int = 0


class Session:
    """Times are seconds on the clock of `Scene.time_s`. Not thread-safe.

    Only simulations should pass `rng`: session ids must differ from one start to the next.
    """

    def __init__(self, mode: Mode = Mode.TURNS, baud: int = wire.BAUD, rng: random.Random | None = None):
        if not 9600 <= baud <= 4_000_000:
            raise UserError(f"the baud rate is from 9600 to 4000000, not {baud}")
        self.mode = Mode(mode)
        self.counters = Counters()
        self.status: Status | None = None  # the machine's latest; None unless connected
        self.problem: str | None = None  # what the user must mend before the machine can be understood
        self.free_at_s = -math.inf  # nothing is sent before this

        self._rng = rng or random.SystemRandom()
        self._byte_s = wire.BITS_PER_BYTE / baud
        self._slot_ms = math.ceil(wire.STATUS_FRAME * self._byte_s * 1000) + 3
        self._events: list[Event] = []
        self._commands = Commands(self._events.append)
        self._splitter = framing.Splitter()
        self._rotation = Rotation()
        self._scene: Scene | None = None
        self._flags = 0
        self._offered_s: float | None = None
        self._intervals_s: deque[float] = deque(maxlen=8)
        self._heard_s = -math.inf
        self._sequence = 0
        self._turn_sequence: int | None = None
        self._begin()

    @property
    def connected(self) -> bool:
        return self.status is not None

    @property
    def scene_waiting(self) -> bool:
        return self._scene is not None

    @property
    def commands_waiting(self) -> int:
        return len(self._commands)

    def offer(self, scene: Scene) -> None:
        """Send this scene next, in place of any that is still waiting."""
        self.counters.scenes_skipped += self._scene is not None
        if self._offered_s is not None:
            self._intervals_s.append(scene.time_s - self._offered_s)
        self._scene, self._offered_s = scene, scene.time_s
        self._flags = _FRAME_FLAGS[scene.frame]

    def send(self, command: Command, now_s: float) -> None:
        """Queue a command; a CommandDone event tells how it went. A bin table is sent again after a restart.

        Start, Home and Jog are refused unless connected: a machine must not move when it is plugged in.
        """
        if self.mode != Mode.TURNS:
            raise UserError(
                f"a link in {self.mode} mode carries no commands; start the machine by its button"
            )
        if isinstance(command, MOVES) and not self.connected:
            raise UserError(self.problem or "the machine does not answer; check its power and its TX wire")
        self._commands.add(command, now_s)

    def receive(self, data: bytes, now_s: float) -> list[Event]:
        """Take the bytes that have arrived, if any. Returns what has happened since the last call, once."""
        for chunk in self._splitter.feed(data):
            self._take(framing.unseal(chunk) or b"", now_s)
        if now_s - self._heard_s > SILENCE_S:
            self.status = None
        events = self._events.copy()
        self._events.clear()
        return events

    def transmit(self, now_s: float) -> bytes:
        """The bytes to write right now. Empty while the line is busy, so that no queue can build up."""
        if now_s < self.free_at_s or not (self._scene or self._turn_is_due(now_s)):
            return b""
        burst, slot_s, turn_size = b"", 0.0, 0
        if self.mode == Mode.TURNS:
            slot_s = self._slot_ms / 1000 + GUARD_S
            turn_size = wire.FRAME_OVERHEAD + wire.HEADER_SIZE + wire.TURN_SIZE
            due = self._commands.due(now_s)
            # A machine that cannot answer can still stop.
            if due and (self._shaken or isinstance(due[1], Stop)):
                burst += self._frame(Type.COMMAND, packets.pack_command(*due))
        if self._scene:
            budget = min(int((self._interval_s(self._scene, now_s) - slot_s) / self._byte_s), LONGEST_BURST)
            start_s = now_s + len(burst) * self._byte_s
            burst += self._scene_frames(self._scene, budget - len(burst) - turn_size, start_s)
            self._scene = None
            self.counters.scenes_sent += 1
        if self.mode == Mode.TURNS:
            self._turn_sequence = self._sequence
            self.counters.turns += 1
            burst += self._frame(Type.TURN, packets.TURN.pack(not self._shaken, self._slot_ms, self._result))
        self.counters.bytes_sent += len(burst)
        self.free_at_s = now_s + len(burst) * self._byte_s + slot_s
        return burst

    def _begin(self) -> None:
        """Under a new id, nothing that was said before can be taken for new."""
        self._id = self._rng.randrange(1, 2**32)
        self._shaken = False
        self._result = 0
        self._results_waiting = False
        self._commands.start_over()
        self.status = None

    def _turn_is_due(self, now_s: float) -> bool:
        busy = self._results_waiting or (self._shaken and len(self._commands) > 0)
        return self.mode == Mode.TURNS and now_s >= self.free_at_s + (BUSY_TURN_S if busy else IDLE_TURN_S)

    def _interval_s(self, scene: Scene, now_s: float) -> float:
        """How long until the next scene, at the soonest. At first, this one's age is the only clue."""
        interval_s = min(self._intervals_s, default=now_s - scene.time_s)
        return min(max(interval_s, SHORTEST_BURST_S), LONGEST_BURST_S)

    def _room(self, budget: int) -> int:
        """How many parts fit in so many bytes. One packet is sent whatever the budget."""
        maix = self.mode == Mode.MAIX
        overhead = maix_framing.OVERHEAD if maix else wire.FRAME_OVERHEAD
        per_packet = overhead + wire.HEADER_SIZE + wire.SCENE_SIZE
        per_part = wire.RECORD_SIZE + maix * maix_framing.BOX.size
        full, rest = divmod(budget - maix * maix_framing.OVERHEAD, per_packet + wire.MAX_RECORDS * per_part)
        return max(full * wire.MAX_RECORDS + max(rest - per_packet, 0) // per_part, wire.MAX_RECORDS)

    def _scene_frames(self, scene: Scene, budget: int, start_s: float) -> bytes:
        placed, velocity = place(scene), belt_velocity(scene)
        target_id = self.status.track_id if self.status else None
        batches = self._rotation.batches(placed, self._room(budget), velocity, target_id)
        frames = b""
        for batch in batches:
            body = packets.pack_scene(
                batch.placed,
                flags=self._flags + (batch is batches[-1]) * SceneFlag.LAST,
                age_s=start_s + len(frames) * self._byte_s - scene.time_s,
                velocity=velocity,
                in_view=len(placed),
                id_range=batch.id_range,
            )
            frames += self._frame(Type.SCENE, body)
        if self.mode == Mode.MAIX:
            boxes = maix_framing.pack_boxes(one.part for batch in batches for one in batch.placed)
            frames += maix_framing.report(maix_framing.BOXES, boxes)
        return frames

    def _frame(self, packet_type: Type, body: bytes) -> bytes:
        packet = packets.HEADER.pack(packet_type, wire.VERSION, self._id, self._sequence) + body
        self._sequence = (self._sequence + 1) % 256
        if self.mode == Mode.MAIX:
            return maix_framing.report(maix_framing.POSES, packet)
        return framing.seal(packet)

    def _take(self, data: bytes, now_s: float) -> None:
        try:
            packet = packets.unpack(data)
        except ValueError as error:
            self.counters.damaged += 1
            if isinstance(error, packets.ForeignVersionError):
                self.problem = str(error)
            return
        if not isinstance(packet.body, packets.StatusPacket):
            return  # our own voice, on a line that echoes
        self.counters.replies += 1
        if packet.body.turn_sequence == self._turn_sequence:
            self.free_at_s = min(self.free_at_s, now_s)  # the slot has been used: no need to sit it out
        if packet.session_id == self._id:
            self._take_status(packet.body, now_s)
        elif self._shaken:
            self._begin()  # the machine has forgotten us: it restarted

    def _take_status(self, reply: packets.StatusPacket, now_s: float) -> None:
        if not self._shaken:
            self._shaken = True
            self.counters.handshakes += 1
            self._events.append(Connected())
        self.status, self.problem, self._heard_s = reply.status, None, now_s
        self._commands.acknowledge(reply.command_number, reply.refused)
        self._results_waiting = reply.results_waiting > 1
        if reply.result and reply.result_number != self._result:
            self._result = reply.result_number
            self.counters.results += 1
            self._events.append(reply.result)

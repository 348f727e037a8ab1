"""The camera's end of the link. It touches no port and reads no clock: bytes and the time are passed in.

session.offer(scene)                          # after each frame
events = session.receive(port.read(), now_s)  # these two after each frame, and as often
port.write(session.transmit(now_s))           # between frames as is convenient
"""

import math
import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from boltseye.errors import UserError
from boltseye.link import framing, packets, wire
from boltseye.link.commands import MOVES, Commands
from boltseye.link.encoding import Outgoing, Sender
from boltseye.link.messages import Bins, Command, CommandDone, Connected, Event, Status, Stop
from boltseye.link.modes import ENCODINGS, Mode
from boltseye.link.rotation import Rotation, belt_velocity, place
from boltseye.link.wire import Type
from boltseye.parts.sizes import Size
from boltseye.scene import CoordinateFrame, Pause, Scene

LONGEST_BURST_S = 0.2  # a stop command waits no longer than this for the line
LONGEST_BURST = 2048  # bytes: well within a serial driver's buffer
GUARD_S = 0.001  # between our write and the first bit on the wire
BUSY_TURN_S = 0.02  # with no scene to send: the pause before another turn, if something is waiting
IDLE_TURN_S = 0.2  # and if nothing is
SILENCE_S = 3.0  # then the machine no longer counts as connected
STOP_REPEATS = 3  # on one wire, where nothing confirms it
TURN_FRAME = wire.FRAME_OVERHEAD + wire.HEADER_SIZE + wire.TURN_SIZE
NO_ANSWER = "the machine does not answer; check its power and its TX wire"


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

    `own_sizes` are those that a parts file adds: `pipeline.catalogue.own_sizes`.
    Only simulations should pass `rng`: session ids must differ from one start to the next.
    """

    def __init__(
        self,
        mode: Mode | str = Mode.TURNS,
        baud: int = wire.BAUD,
        rng: random.Random | None = None,
        own_sizes: Sequence[Size] = (),
    ) -> None:
        if not 9600 <= baud <= 4_000_000:
            raise UserError(f"the baud rate is from 9600 to 4000000, not {baud}")
        if mode not in ENCODINGS:
            raise UserError(f"the link's mode is one of {', '.join(Mode)}, not {mode!r}")
        self.mode = Mode(mode)
        self.counters = Counters()
        self.status: Status | None = None  # the machine's latest; None unless connected
        self.problem: str | None = None  # what the user must mend before the machine can be understood
        self.free_at_s = -math.inf  # nothing is sent before this
        self.sender = Sender(wire.BITS_PER_BYTE / baud, own_sizes)

        self._rng = rng or random.SystemRandom()
        self._encoding = ENCODINGS[self.mode](self.sender)
        self._slot_ms = math.ceil(wire.STATUS_FRAME * self.sender.byte_s * 1000) + 3
        self._events: list[Event] = []
        self._commands = Commands(self._events.append)
        self._splitter = framing.Splitter()
        self._rotation = Rotation()
        self._scene: Scene | None = None  # the newest
        self._scene_waiting = False
        self._stops_left = 0
        self._intervals_s: deque[float] = deque(maxlen=8)
        self._heard_s = -math.inf
        self._turn_sequence: int | None = None
        self._begin()

    @property
    def connected(self) -> bool:
        return self.status is not None

    @property
    def scene_waiting(self) -> bool:
        return self._scene_waiting

    @property
    def commands_waiting(self) -> int:
        return len(self._commands)

    @property
    def bins_accepted(self) -> bool | None:
        """What the machine said to the bin table. None if there is no table, or no answer yet."""
        return self._commands.bins_accepted

    @property
    def has_bins(self) -> bool:
        return self._commands.bins is not None

    def offer(self, scene: Scene) -> None:
        """Send this scene next, in place of any that is still waiting."""
        if self._scene_waiting:
            self.counters.scenes_skipped += 1
        if self._scene:
            self._intervals_s.append(scene.time_s - self._scene.time_s)
        self._scene = scene
        self._scene_waiting = True

    def bursts_for(self, scene: Scene) -> int:
        """How many of the longest bursts it takes to send each of its parts."""
        placed = place(scene)
        room = self._encoding.room(placed, self._burst_bytes(LONGEST_BURST_S) - TURN_FRAME)
        return max(math.ceil(len(placed) / room), 1)

    def send(self, command: Command, now_s: float) -> None:
        """Queue a command; a CommandDone event tells how it went. A bin table is sent again after a restart.

        Start, Home and Jog are refused unless connected: a machine must not move when it is plugged in.
        One wire carries only Stop, as the pause of the next few scenes.
        """
        if not self.mode.two_way:
            return self._send_one_way(command, now_s)
        if isinstance(command, MOVES) and not self.connected:
            raise UserError(self.problem or NO_ANSWER)
        packets.pack_command(0, command, self.sender.own_sizes)  # refuse now what cannot be sent later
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
        if now_s < self.free_at_s:
            return b""
        burst = self._take_turn(now_s) if self.mode.two_way else self._stream(now_s)
        if burst:
            self.counters.bytes_sent += len(burst)
            self.free_at_s = now_s + len(burst) * self.sender.byte_s + self._slot_s
        return burst

    @property
    def _slot_s(self) -> float:
        """The silence after a burst, in which the machine answers."""
        return self._slot_ms / 1000 + GUARD_S if self.mode.two_way else 0

    def _begin(self) -> None:
        """Under a new id, nothing that was said before can be taken for new."""
        self.sender.session_id = self._rng.randrange(1, 2**32)
        self._shaken = False
        self._result = 0
        self._results_waiting = False
        self._commands.start_over()
        self.status = None

    def _send_one_way(self, command: Command, now_s: float) -> None:
        if isinstance(command, Bins):
            raise UserError("a bin table needs the link mode `turns`; on one wire, set the firmware's RULES")
        if not isinstance(command, Stop):
            raise UserError(f"a link in {self.mode} mode carries only Stop; start the machine by its button")
        self._scene = self._scene or Scene(now_s, (), CoordinateFrame.PIXELS)
        self._stops_left = STOP_REPEATS

    def _stream(self, now_s: float) -> bytes:
        """A burst on one wire: a scene alone."""
        if self._scene and self._stops_left:
            self._stops_left -= 1
            if not self._stops_left:
                self._events.append(CommandDone(Stop(), None))
            return self._encode(replace(self._scene, pause=Pause.STOPPED), now_s)
        if self._scene and self._scene_waiting:
            return self._encode(self._scene, now_s)
        return b""

    def _take_turn(self, now_s: float) -> bytes:
        """A burst on two wires: a command and a scene, if there are any, and then the machine's turn."""
        busy = self._results_waiting or (self._shaken and len(self._commands) > 0)
        if not self._scene_waiting and now_s < self.free_at_s + (BUSY_TURN_S if busy else IDLE_TURN_S):
            return b""
        burst = b""
        due = self._commands.due(now_s)
        if due and (self._shaken or isinstance(due[1], Stop)):  # a machine that cannot answer can still stop
            body = packets.pack_command(*due, self.sender.own_sizes)
            burst += framing.seal(self.sender.packet(Type.COMMAND, body))
        if self._scene and self._scene_waiting:
            burst += self._encode(self._scene, now_s, bytes_before=len(burst), bytes_after=TURN_FRAME)
        self._turn_sequence = self.sender.sequence
        self.counters.turns += 1
        turn = packets.TURN.pack(not self._shaken, self._slot_ms, self._result)
        return burst + framing.seal(self.sender.packet(Type.TURN, turn))

    def _encode(self, scene: Scene, now_s: float, bytes_before: int = 0, bytes_after: int = 0) -> bytes:
        """As many of the scene's parts as can be sent before the next scene comes."""
        byte_s = self.sender.byte_s
        burst_bytes = self._burst_bytes(self._interval_s(scene, now_s))
        placed = place(scene)
        room = self._encoding.room(placed, burst_bytes - bytes_before - bytes_after)
        velocity = belt_velocity(scene)
        target_id = self.status.track_id if self.status else None
        outgoing = Outgoing(
            scene=scene,
            batches=self._rotation.batches(placed, room, velocity, target_id),
            in_view=len(placed),
            velocity=velocity,
            age_s=now_s + bytes_before * byte_s - scene.time_s,
            needs_bins=self.has_bins,
        )
        self._scene_waiting = False
        self.counters.scenes_sent += 1
        return self._encoding.encode(outgoing)

    def _burst_bytes(self, interval_s: float) -> int:
        return min(int((interval_s - self._slot_s) / self.sender.byte_s), LONGEST_BURST)

    def _interval_s(self, scene: Scene, now_s: float) -> float:
        """How long until the next scene, at the soonest. At first, this one's age is the only clue."""
        interval_s = min(self._intervals_s, default=now_s - scene.time_s)
        return min(max(interval_s, self._encoding.shortest_burst_s), LONGEST_BURST_S)

    def _take(self, data: bytes, now_s: float) -> None:
        try:
            packet = packets.unpack(data, self.sender.own_sizes)
        except ValueError as error:
            self.counters.damaged += 1
            if isinstance(error, packets.ForeignVersionError):
                self.problem = _version_advice(error.version)
            return
        if not isinstance(packet.body, packets.StatusPacket):
            return  # our own voice, on a line that echoes
        self.counters.replies += 1
        if packet.body.turn_sequence == self._turn_sequence:
            self.free_at_s = min(self.free_at_s, now_s)  # the slot has been used: no need to sit it out
        if packet.session_id == self.sender.session_id:
            self._take_status(packet.body, now_s)
        elif self._shaken:
            self._begin()  # the machine has forgotten us: it restarted

    def _take_status(self, reply: packets.StatusPacket, now_s: float) -> None:
        if not self._shaken:
            self._shaken = True
            self.counters.handshakes += 1
            self._events.append(Connected())
        self.status = reply.status
        self.problem = None
        self._heard_s = now_s
        self._commands.acknowledge(reply.command_number, reply.refused)
        self._results_waiting = reply.results_waiting > 1
        if reply.result and reply.result_number != self._result:
            self._result = reply.result_number
            self.counters.results += 1
            self._events.append(reply.result)


def _version_advice(version: int) -> str:
    versions = f"it speaks protocol {version}, and the camera {wire.VERSION}"
    if version < wire.VERSION:
        return f"the STM32's firmware is old ({versions}): flash it again, from `boltseye firmware`"
    return f"the STM32's firmware is newer ({versions}): upgrade boltseye, and the camera's app"

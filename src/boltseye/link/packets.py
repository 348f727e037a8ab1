"""The byte layout of each packet. firmware/link has the same in C."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from boltseye.errors import UserError
from boltseye.link import messages, wire
from boltseye.link.labels import label_id
from boltseye.link.messages import Bins, Command, Home, Jog, PickResult, Rule, Start, Status, Stop
from boltseye.link.wire import Action, SceneFlag, Type
from boltseye.parts.sizes import UNKNOWN_CODE, Size, size_code, size_name
from boltseye.scene import Part, Pause

HEADER = struct.Struct("<BBIB")  # type, version, session, sequence
SCENE = struct.Struct("<BHhhHHHBB")  # flags, age, velocity x and y, in view, first id, last id, shift, pause
RECORD = struct.Struct("<HBHBhhHB")  # track, kind, length, pickable and height, x, y, heading, size
LABEL = struct.Struct("<H")
TURN = struct.Struct("<?BB")  # hello, slot, result acknowledged
COMMAND = struct.Struct("<HB")  # number, action
JOG = struct.Struct("<iii")
RULE = struct.Struct("<BBHHB")  # kind, size, length, label, bin
# Turn, command, refused, state, fault, halt, track, x, y, z, four counters, results waiting; then one result.
MACHINE = struct.Struct("<BH?BBBHiii4HB")
RESULT = struct.Struct("<BHBBHHBB")  # number, track, kind, size, length, label, bin, outcome

MAX_INT16 = 0x7FFF
MAX_SHIFT = 15
MAX_COORDINATE = MAX_INT16 * 2**MAX_SHIFT / 100
MAX_SPEED = MAX_INT16 / 10
MAX_AGE_MS = 0xFFFF
HEIGHT_STEPS_PER_MM = 5
MAX_HEIGHT_STEPS = 127
PAUSES = (None, *Pause)  # by their numbers on the wire
_ACTIONS = {Start: Action.START, Stop: Action.STOP, Home: Action.HOME, Jog: Action.JOG, Bins: Action.BINS}


class Placed(NamedTuple):
    """A part, with the id and the pose under which it is sent."""

    track_id: int
    x: float
    y: float
    heading_deg: float | None
    part: Part


@dataclass(frozen=True)
class Record:
    """A part as it arrives. x and y are millimetres, or pixels if the packet says so."""

    track_id: int
    kind_id: int
    size: str | None
    length_mm: float | None
    height_mm: float | None
    x: float
    y: float
    heading_deg: float | None
    pickable: bool
    occluded: bool
    obstacle: bool
    label_id: int | None


@dataclass(frozen=True)
class ScenePacket:
    in_pixels: bool
    last: bool
    untaught: bool
    age_ms: int
    velocity: tuple[float, float]
    in_view: int
    id_range: tuple[int, int]  # every live track in it is listed; it wraps if the first is the greater
    records: tuple[Record, ...]
    pause: Pause | None = None
    needs_bins: bool = False
    on_belt: bool = False


@dataclass(frozen=True)
class NamePacket:
    label: str


@dataclass(frozen=True)
class TurnPacket:
    hello: bool
    slot_ms: int
    result_number: int


@dataclass(frozen=True)
class CommandPacket:
    number: int
    command: Command


@dataclass(frozen=True)
class StatusPacket:
    turn_sequence: int
    command_number: int
    refused: bool
    status: Status
    results_waiting: int
    result_number: int
    result: PickResult | None


Body = ScenePacket | NamePacket | TurnPacket | CommandPacket | StatusPacket


@dataclass(frozen=True)
class Packet:
    session_id: int
    sequence: int
    body: Body


class ForeignVersionError(ValueError):
    def __init__(self, version: int) -> None:
        super().__init__(f"a packet of protocol {version}, where this boltseye speaks {wire.VERSION}")
        self.version = version


def pack_scene(
    placed: Sequence[Placed],
    *,
    flags: int,
    pause: Pause | None,
    age_s: float,
    velocity: tuple[float, float],
    in_view: int,
    id_range: tuple[int, int],
    own_sizes: Sequence[Size],
) -> bytes:
    # Hundredths reach 327.67. For more, the whole packet counts in steps that are 2^shift times as long.
    reach = max([max(abs(one.x), abs(one.y)) for one in placed], default=0)
    shift = int(reach * 100 / MAX_INT16).bit_length()
    steps = 100 / 2**shift
    age_ms = min(max(round(age_s * 1000), 0), MAX_AGE_MS)
    speeds = [round(10 * min(max(speed, -MAX_SPEED), MAX_SPEED)) for speed in velocity]
    has_labels = any(one.part.label for one in placed)
    if has_labels:
        flags |= SceneFlag.LABELS
    body = SCENE.pack(flags, age_ms, *speeds, in_view, *id_range, shift, PAUSES.index(pause))
    for track_id, x, y, heading_deg, part in placed:
        period_cdeg = (part.kind.period_deg or 360) * 100
        height = _pack_height(part.height_mm)
        if part.pickable and not pause:
            height |= wire.PICKABLE
        length = _pack_length(part.length_mm)
        if part.occluded:
            length |= wire.OCCLUDED
        if part.obstacle:
            length |= wire.OBSTACLE
        if part.whole and not part.occluded and not part.pickable:
            length |= wire.BLOCKED
        body += RECORD.pack(
            track_id,
            part.kind.id if part.kind.id <= 255 else 0,
            length,
            height,
            round(x * steps),
            round(y * steps),
            wire.NO_HEADING if heading_deg is None else round(heading_deg * 100) % period_cdeg,
            size_code(part.size, own_sizes),
        )
        if has_labels:
            body += LABEL.pack(label_id(part.label))
    return body


def pack_command(number: int, command: Command, own_sizes: Sequence[Size] = ()) -> bytes:
    body = COMMAND.pack(number, _ACTIONS[type(command)])
    if isinstance(command, Jog):
        body += JOG.pack(round(command.dx_mm * 100), round(command.dy_mm * 100), round(command.dz_mm * 100))
    if isinstance(command, Bins):
        body += b"".join(_pack_rule(rule, own_sizes) for rule in command.rules)
    return body


def _pack_rule(rule: Rule, own_sizes: Sequence[Size]) -> bytes:
    size = size_code(rule.size, own_sizes)
    if rule.size is not None and size == UNKNOWN_CODE:  # it would be sent as "any size"
        raise UserError(f"a bin rule cannot name the size {rule.size!r}; write it like M4 or #8-32")
    length = _pack_length(rule.length_mm)
    return RULE.pack(rule.kind_id or wire.ANY, size, length, rule.label_id or wire.ANY, rule.bin)


def _pack_length(length_mm: float | None) -> int:
    if length_mm is None or not 0 < length_mm <= messages.MAX_LENGTH_MM:
        return 0
    return round(length_mm * 10)


def _pack_height(height_mm: float | None) -> int:
    if height_mm is None or not height_mm > 0:
        return 0
    return round(min(height_mm * HEIGHT_STEPS_PER_MM, MAX_HEIGHT_STEPS))


def unpack(packet: bytes, own_sizes: Sequence[Size] = ()) -> Packet:
    """Read a packet that has passed its CRC. ValueError if it is none of ours."""
    try:
        packet_type, version, session_id, sequence = HEADER.unpack_from(packet)
        if version != wire.VERSION and packet_type != Type.TURN:
            raise ForeignVersionError(version)
        body = _unpack_body(Type(packet_type), packet[HEADER.size :], own_sizes)
    except (struct.error, IndexError, UserError) as error:
        raise ValueError(f"malformed packet: {error}") from error
    return Packet(session_id, sequence, body)


def _unpack_body(packet_type: Type, body: bytes, own_sizes: Sequence[Size]) -> Body:
    match packet_type:
        case Type.SCENE:
            return _unpack_scene(body, own_sizes)
        case Type.NAME:
            return NamePacket(body.decode())
        case Type.TURN:
            return TurnPacket(*TURN.unpack(body))
        case Type.COMMAND:
            number, action = COMMAND.unpack_from(body)
            return CommandPacket(number, _unpack_command(Action(action), body[COMMAND.size :], own_sizes))
        case Type.STATUS:
            return _unpack_status(body, own_sizes)


def _unpack_scene(body: bytes, own_sizes: Sequence[Size]) -> ScenePacket:
    flags, age_ms, vx, vy, in_view, first_id, last_id, shift, pause = SCENE.unpack_from(body)
    stride = RECORD.size + LABEL.size if flags & SceneFlag.LABELS else RECORD.size
    records = [
        _unpack_record(body[start : start + stride], shift, own_sizes)
        for start in range(SCENE.size, len(body), stride)
    ]
    return ScenePacket(
        in_pixels=bool(flags & SceneFlag.PIXELS),
        last=bool(flags & SceneFlag.LAST),
        untaught=bool(flags & SceneFlag.UNTAUGHT),
        age_ms=age_ms,
        velocity=(vx / 10, vy / 10),
        in_view=in_view,
        id_range=(first_id, last_id),
        records=tuple(records),
        pause=PAUSES[pause],
        needs_bins=bool(flags & SceneFlag.NEEDS_BINS),
        on_belt=bool(flags & SceneFlag.ON_BELT),
    )


def _unpack_record(data: bytes, shift: int, own_sizes: Sequence[Size]) -> Record:
    track_id, kind_id, length, height, x, y, heading, size = RECORD.unpack_from(data)
    return Record(
        track_id=track_id,
        kind_id=kind_id,
        size=size_name(size, own_sizes),
        length_mm=_unpack_length(length),
        height_mm=(height & ~wire.PICKABLE) / HEIGHT_STEPS_PER_MM or None,
        x=x * 2**shift / 100,
        y=y * 2**shift / 100,
        heading_deg=None if heading == wire.NO_HEADING else heading / 100,
        pickable=bool(height & wire.PICKABLE),
        occluded=bool(length & wire.OCCLUDED),
        obstacle=bool(length & wire.OBSTACLE),
        label_id=int.from_bytes(data[RECORD.size :], "little") or None,
    )


def _unpack_command(action: Action, arguments: bytes, own_sizes: Sequence[Size]) -> Command:
    match action:
        case Action.START:
            return Start()
        case Action.STOP:
            return Stop()
        case Action.HOME:
            return Home()
        case Action.JOG:
            return Jog(*(step / 100 for step in JOG.unpack(arguments)))
        case Action.BINS:
            rules = [
                Rule(
                    number, kind_id or None, size_name(size, own_sizes), _unpack_length(length), label or None
                )
                for kind_id, size, length, label, number in RULE.iter_unpack(arguments)
            ]
            return Bins(tuple(rules))


def _unpack_status(body: bytes, own_sizes: Sequence[Size]) -> StatusPacket:
    fields = MACHINE.unpack_from(body)
    turn, command, refused, state, fault, halt, target_id, x, y, z, *counts, waiting = fields
    status = Status(
        state=wire.State(state),
        fault=wire.Fault(fault),
        halt=wire.Halt(halt),
        x_mm=x / 100,
        y_mm=y / 100,
        z_mm=z / 100,
        track_id=target_id or None,
        counters=messages.MachineCounters(*counts),
    )
    number, track_id, kind_id, size, length, label, bin_number, outcome = RESULT.unpack(body[MACHINE.size :])
    result = PickResult(
        track_id=track_id,
        kind_id=kind_id,
        size=size_name(size, own_sizes),
        length_mm=_unpack_length(length),
        bin=bin_number,
        outcome=wire.Outcome(outcome),
        label_id=label or None,
    )
    return StatusPacket(turn, command, refused, status, waiting, number, result if number else None)


def _unpack_length(tenths: int) -> float | None:
    return (tenths & wire.LENGTH_MASK) / 10 or None

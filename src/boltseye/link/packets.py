"""The byte layout of each packet. firmware/link has the same in C."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from boltseye.errors import UserError
from boltseye.link import messages, wire
from boltseye.link.messages import Bins, Command, Home, Jog, PickResult, Rule, Start, Status, Stop
from boltseye.link.wire import Action, Type
from boltseye.parts.kinds import SIZES
from boltseye.scene import Part

HEADER = struct.Struct("<BBIB")  # type, version, session, sequence
SCENE = struct.Struct("<BHhhHHH")  # shift and flags, age, velocity x and y, in view, first id, last id
RECORD = struct.Struct("<HBHBhhH")  # track, kind, size and length, pickable and height, x, y, heading
TURN = struct.Struct("<?BB")  # hello, slot, result acknowledged
COMMAND = struct.Struct("<HB")  # number, action
JOG = struct.Struct("<iii")
RULE = struct.Struct("<BHB")  # kind, size and length, bin
STATUS = struct.Struct("<BH?BBHiii4HBBHBHBB")

MAX_COORDINATE = 0x7FFF * 2**15 / 100
_SIZE_CODES: dict[str | None, int] = {size: code for code, size in enumerate(SIZES, 1)}
_SIZE_NAMES = {code: size for size, code in _SIZE_CODES.items()}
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


@dataclass(frozen=True)
class Packet:
    session_id: int
    sequence: int
    body: ScenePacket | TurnPacket | CommandPacket | StatusPacket


class ForeignVersionError(ValueError):
    def __init__(self, version: int) -> None:
        super().__init__(
            f"the other side speaks protocol {version} and this one {wire.VERSION}: "
            "build the firmware and the camera's app from the same boltseye"
        )


def pack_scene(
    placed: Sequence[Placed],
    *,
    flags: int,
    age_s: float,
    velocity: tuple[float, float],
    in_view: int,
    id_range: tuple[int, int],
) -> bytes:
    # Hundredths reach 327.67. For more, the whole packet counts in steps that are 2^shift times as long.
    reach = max([max(abs(one.x), abs(one.y)) for one in placed], default=0)
    shift = int(reach * 100 / 0x7FFF).bit_length()
    steps = 100 / 2**shift
    age_ms = min(max(round(age_s * 1000), 0), 0xFFFF)
    vx, vy = (round(min(max(speed * 10, -0x7FFF), 0x7FFF)) for speed in velocity)
    body = SCENE.pack(shift << 4 | flags, age_ms, vx, vy, in_view, *id_range)
    for track_id, x, y, heading_deg, part in placed:
        period_cdeg = (part.kind.period_deg or 360) * 100
        height = round(min(part.height_mm * 5, 127)) if part.height_mm and part.height_mm > 0 else 0
        body += RECORD.pack(
            track_id,
            part.kind.id if part.kind.id <= 255 else 0,
            _pack_size(part.size, part.length_mm),
            height | wire.PICKABLE if part.pickable else height,
            round(x * steps),
            round(y * steps),
            wire.NO_HEADING if heading_deg is None else round(heading_deg * 100) % period_cdeg,
        )
    return body


def pack_command(number: int, command: Command) -> bytes:
    body = COMMAND.pack(number, _ACTIONS[type(command)])
    if isinstance(command, Jog):
        body += JOG.pack(round(command.dx_mm * 100), round(command.dy_mm * 100), round(command.dz_mm * 100))
    if isinstance(command, Bins):
        for rule in command.rules:
            body += RULE.pack(rule.kind_id or wire.ANY, _pack_size(rule.size, rule.length_mm), rule.bin)
    return body


def unpack(packet: bytes) -> Packet:
    """Read a packet that has passed its CRC. ValueError if it is none of ours."""
    try:
        packet_type, version, session_id, sequence = HEADER.unpack_from(packet)
        if version != wire.VERSION:
            raise ForeignVersionError(version)
        return Packet(session_id, sequence, _unpack_body(Type(packet_type), packet[HEADER.size :]))
    except (struct.error, UserError) as error:
        raise ValueError(f"malformed packet: {error}") from error


def _unpack_body(packet_type: Type, body: bytes) -> ScenePacket | TurnPacket | CommandPacket | StatusPacket:
    match packet_type:
        case Type.SCENE:
            return _unpack_scene(body)
        case Type.TURN:
            return TurnPacket(*TURN.unpack(body))
        case Type.COMMAND:
            number, action = COMMAND.unpack_from(body)
            return CommandPacket(number, _unpack_command(Action(action), body[COMMAND.size :]))
        case Type.STATUS:
            return _unpack_status(body)


def _unpack_scene(body: bytes) -> ScenePacket:
    flags, age_ms, vx, vy, in_view, first_id, last_id = SCENE.unpack_from(body)
    scale = 2 ** (flags >> 4)
    records = tuple(
        Record(
            track_id,
            kind_id,
            *_unpack_size(size),
            height_mm=(height & ~wire.PICKABLE) / 5 or None,
            x=x * scale / 100,
            y=y * scale / 100,
            heading_deg=None if heading == wire.NO_HEADING else heading / 100,
            pickable=bool(height & wire.PICKABLE),
        )
        for track_id, kind_id, size, height, x, y, heading in RECORD.iter_unpack(body[SCENE.size :])
    )
    in_pixels, last, untaught = (bool(flags & flag) for flag in wire.SceneFlag)
    velocity, id_range = (vx / 10, vy / 10), (first_id, last_id)
    return ScenePacket(in_pixels, last, untaught, age_ms, velocity, in_view, id_range, records)


def _unpack_command(action: Action, arguments: bytes) -> Command:
    if action == Action.JOG:
        return Jog(*(step / 100 for step in JOG.unpack(arguments)))
    if action == Action.BINS:
        rules = RULE.iter_unpack(arguments)
        return Bins(tuple(Rule(bin_, kind_id or None, *_unpack_size(size)) for kind_id, size, bin_ in rules))
    return Start() if action == Action.START else Stop() if action == Action.STOP else Home()


def _unpack_status(body: bytes) -> StatusPacket:
    fields = STATUS.unpack(body)
    turn_sequence, command_number, refused, state, fault, target_id, x, y, z = fields[:9]
    counters = messages.MachineCounters(*fields[9:13])
    waiting, number, track_id, kind_id, size, bin_, outcome = fields[13:]
    status = Status(
        wire.State(state), wire.Fault(fault), x / 100, y / 100, z / 100, target_id or None, counters
    )
    result = (
        PickResult(track_id, kind_id, *_unpack_size(size), bin_, wire.Outcome(outcome)) if number else None
    )
    return StatusPacket(turn_sequence, command_number, refused, status, waiting, number, result)


def _pack_size(size: str | None, length_mm: float | None) -> int:
    length = round(length_mm * 10) if length_mm and 0 < length_mm <= messages.MAX_LENGTH_MM else 0
    return _SIZE_CODES.get(size, 0) << 12 | length


def _unpack_size(code: int) -> tuple[str | None, float | None]:
    return _SIZE_NAMES.get(code >> 12), (code & 0xFFF) / 10 or None

"""Says in words what is on a wire: our packets in either direction, Maix reports, text and noise."""

import re
from collections import Counter
from collections.abc import Iterator

from boltseye.link import framing, maix_framing, packets, wire
from boltseye.link.messages import kind_name
from boltseye.link.packets import CommandPacket, Record, ScenePacket, StatusPacket, TurnPacket

_BOUNDARY = re.compile(b"\0|" + re.escape(maix_framing.MAGIC))
_TEXT = re.compile(rb"[\t\r\n\x1b -~]+")
_COLOUR = re.compile(rb"\x1b(\[[0-9;?]*[A-Za-z])?")
_LONGEST_MAIX = 1024


class Monitor:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._buffer = b""
        self._expected: dict[bool, tuple[int, int]] = {}  # by direction: the session, and the next sequence

    def feed(self, data: bytes) -> Iterator[str]:
        self.counts["bytes"] += len(data)
        self._buffer += data
        while boundary := _BOUNDARY.search(self._buffer):
            if boundary.start() > 0:
                yield from self._describe_chunk(self._take(boundary.start()))
            elif boundary[0] == b"\0":
                self._take(1)
            else:
                size = int.from_bytes(self._buffer[4:8], "little") + 8
                if len(self._buffer) < 8 or len(self._buffer) < size <= _LONGEST_MAIX:
                    return
                yield from self._describe_maix(size)
        if len(self._buffer) > 2 * wire.MAX_FRAME:  # no frame is this long
            yield from self._describe_chunk(self._take(self._buffer.rfind(b"\n") + 1 or wire.MAX_FRAME))

    def flush(self) -> Iterator[str]:
        """For when the line has gone quiet: text has no zero to end it."""
        if self._buffer:
            yield from self._describe_chunk(self._take(len(self._buffer)))

    def summary(self) -> str:
        counts = self.counts
        totals = ", ".join(f"{counts[name]} {name}" for name in ("bytes", "packets", "damaged", "lost"))
        if counts["bytes"] == 0:
            return f"{totals}. Nothing came: check that TX goes to RX, and that the grounds are joined."
        if counts["packets"] == 0 and counts["damaged"] > 0:
            return f"{totals}. Only noise came: check the baud rate (--baud), and the ground wire."
        if counts["packets"] == 0:
            return f"{totals}. Only text came: this is a console, not the link."
        return f"{totals}."

    def _take(self, count: int) -> bytes:
        taken, self._buffer = self._buffer[:count], self._buffer[count:]
        return taken

    def _describe_chunk(self, chunk: bytes) -> Iterator[str]:
        if packet := framing.unseal(chunk):
            yield from self._describe_packet(packet)
        elif _TEXT.fullmatch(chunk):  # without its escape codes, which would act on the user's terminal
            yield from (f"text     {line.decode()}" for line in _COLOUR.sub(b"", chunk).splitlines() if line)
        else:
            self.counts["damaged"] += 1
            yield f"damaged  {len(chunk)} bytes: {chunk[:24].hex(' ')}{' ...' * (len(chunk) > 24)}"

    def _describe_maix(self, size: int) -> Iterator[str]:
        frame = self._buffer[:size]
        if not maix_framing.OVERHEAD <= size <= _LONGEST_MAIX or maix_framing.crc16(frame) != 0:
            yield from self._describe_chunk(self._take(len(maix_framing.MAGIC)))
            return
        self._take(size)
        flags, command, body = frame[8], frame[9], frame[10:-2]
        if (flags, command) == (maix_framing.REPORT, maix_framing.POSES):
            yield from self._describe_packet(body)
        else:
            self.counts["packets"] += 1
            yield f"maix     flags {flags:#04x}, command {command:#04x}, {len(body)} bytes"

    def _describe_packet(self, data: bytes) -> Iterator[str]:
        self.counts["packets"] += 1
        try:
            packet = packets.unpack(data)
        except ValueError as error:
            yield f"unknown  {error}"
            return
        from_machine = isinstance(packet.body, StatusPacket)
        session_id, sequence = self._expected.get(from_machine, (None, 0))
        if packet.session_id != session_id:
            yield f"session  {packet.session_id:08x}, says the {'machine' if from_machine else 'camera'}"
        elif lost := (packet.sequence - sequence) % 256:
            self.counts["lost"] += lost
            yield f"lost     {lost} packets"
        self._expected[from_machine] = (packet.session_id, packet.sequence + 1)
        yield from _describe_body(packet.body)


def _describe_body(body: ScenePacket | TurnPacket | CommandPacket | StatusPacket) -> Iterator[str]:
    match body:
        case ScenePacket():
            unit = "px" if body.in_pixels else "mm"
            yield (
                f"scene    {len(body.records)} of {body.in_view} parts, {body.age_ms} ms old, "
                f"moving ({body.velocity[0]:g}, {body.velocity[1]:g}) {unit}/s"
                f"{', no machine frame taught' * body.untaught}"
            )
            yield from (_describe_record(record, unit) for record in body.records)
        case TurnPacket():
            yield f"turn     {body.slot_ms} ms to answer{', hello' * body.hello}"
        case CommandPacket():
            yield f"command  {body.number}: {body.command}"
        case StatusPacket(status=status, result=result):
            heard = status.counters
            yield (
                f"status   {status.state.name.lower()}, fault {status.fault.name.lower()}, "
                f"at ({status.x_mm:.2f}, {status.y_mm:.2f}, {status.z_mm:.2f}) mm, "
                f"command {body.command_number}{' refused' * body.refused}; heard {heard.packets} packets, "
                f"{heard.damaged} damaged, {heard.lost} lost, {heard.overruns} overruns"
            )
            if result:
                yield (
                    f"result   {body.result_number}: #{result.track_id} {kind_name(result.kind_id)} "
                    f"{result.outcome.name.lower()}, bin {result.bin}"
                )


def _describe_record(record: Record, unit: str) -> str:
    size = (record.size or "") + (f"x{record.length_mm:g}" if record.length_mm else "")
    heading = "" if record.heading_deg is None else f"{record.heading_deg:.2f} deg"
    return (
        f"  #{record.track_id:<5} {kind_name(record.kind_id):<17} {size:<8} "
        f"{record.x:8.2f} {record.y:8.2f} {unit} {heading:>10}{'  pickable' * record.pickable}"
    ).rstrip()

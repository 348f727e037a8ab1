"""Says in words what is on a wire: our packets in either direction, text lines, Maix reports and noise."""

import re
from collections import Counter
from collections.abc import Iterator

from boltseye.link import framing, maix, packets, text, wire
from boltseye.link.labels import label_id, printable
from boltseye.link.messages import kind_name
from boltseye.link.packets import CommandPacket, NamePacket, Record, ScenePacket, StatusPacket, TurnPacket
from boltseye.parts.sizes import format_size

_BOUNDARY = re.compile(b"\0|" + re.escape(maix.MAGIC) + b"|" + text.LINE.pattern)
_TEXT = re.compile(rb"[\t\r\n\x1b -~]+")
_CUT_LINE = re.compile(rb"\$(SCENE|PART),|\*[0-9A-F]{4}\r\n")  # the start or the end of one of our lines
_COLOUR = re.compile(rb"\x1b(\[[0-9;?]*[A-Za-z])?")
_LONGEST_MAIX = 1024
_LONGEST_CHUNK = 700  # no frame or line of ours is this long


class Monitor:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._buffer = b""
        self._expected: dict[bool, tuple[int, int]] = {}  # by direction: the session, and the next sequence
        self._labels: dict[int, str] = {}  # by id: the names that have come by

    def feed(self, data: bytes) -> Iterator[str]:
        self.counts["bytes"] += len(data)
        self._buffer += data
        while True:
            boundary = _BOUNDARY.search(self._buffer)
            if not boundary:
                break
            if boundary.start() > 0:
                yield from self._describe_chunk(self._take(boundary.start()))
            elif boundary[0] == b"\0":
                self._take(1)
            elif boundary[0] != maix.MAGIC:
                yield from self._describe_line(self._take(boundary.end()))
            else:
                size = int.from_bytes(self._buffer[4:8], "little") + 8
                if len(self._buffer) < 8 or len(self._buffer) < size <= _LONGEST_MAIX:
                    return
                yield from self._describe_maix(size)
        if len(self._buffer) > _LONGEST_CHUNK:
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
        taken = self._buffer[:count]
        self._buffer = self._buffer[count:]
        return taken

    def _describe_chunk(self, chunk: bytes) -> Iterator[str]:
        packet = framing.unseal(chunk)
        if packet:
            yield from self._describe_packet(packet)
        elif _TEXT.fullmatch(chunk) and not _CUT_LINE.search(chunk):
            # Without its escape codes, which would act on the user's terminal.
            yield from (f"text     {line.decode()}" for line in _COLOUR.sub(b"", chunk).splitlines() if line)
        else:
            self.counts["damaged"] += 1
            yield f"damaged  {len(chunk)} bytes: {chunk[:24].hex(' ')}{' ...' * (len(chunk) > 24)}"

    def _describe_line(self, line: bytes) -> Iterator[str]:
        fields = text.read_line(line)
        if fields:
            self.counts["packets"] += 1
            yield f"{fields[0].lower():<8} " + " ".join(printable(field) or "-" for field in fields[1:])
        else:
            self.counts["damaged"] += 1
            yield f"damaged  {line.decode().strip()}"

    def _describe_maix(self, size: int) -> Iterator[str]:
        frame = self._buffer[:size]
        if not maix.OVERHEAD <= size <= _LONGEST_MAIX or maix.crc16(frame) != 0:
            yield from self._describe_chunk(self._take(len(maix.MAGIC)))
            return
        self._take(size)
        flags, command = frame[8:10]
        body = frame[10:-2]
        if flags == maix.REPORT and command in maix.COMMANDS.values():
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
        lost = (packet.sequence - sequence) % 256
        if packet.session_id != session_id:
            yield f"session  {packet.session_id:08x}, says the {'machine' if from_machine else 'camera'}"
        elif lost:
            self.counts["lost"] += lost
            yield f"lost     {lost} packets"
        self._expected[from_machine] = (packet.session_id, packet.sequence + 1)
        yield from self._describe_body(packet.body)

    def _describe_body(self, body: packets.Body) -> Iterator[str]:
        match body:
            case ScenePacket():
                yield from self._describe_scene(body)
            case NamePacket():
                self._labels[label_id(body.label)] = printable(body.label)
                yield f"label    {label_id(body.label)} is {printable(body.label)}"
            case TurnPacket():
                yield f"turn     {body.slot_ms} ms to answer{', hello' * body.hello}"
            case CommandPacket():
                yield f"command  {body.number}: {body.command}"
            case StatusPacket():
                yield from self._describe_status(body)

    def _describe_scene(self, scene: ScenePacket) -> Iterator[str]:
        unit = "px" if scene.in_pixels else "mm"
        facts = [
            f"{len(scene.records)} of {scene.in_view} parts",
            f"{scene.age_ms} ms old",
            f"moving ({scene.velocity[0]:g}, {scene.velocity[1]:g}) {unit}/s",
        ]
        if scene.on_belt:
            facts.append("on a belt")
        if scene.untaught:
            facts.append("no machine frame taught")
        if scene.pause:
            facts.append(f"paused: {scene.pause}")
        yield "scene    " + ", ".join(facts)
        for record in scene.records:
            yield self._describe_record(record, unit)

    def _describe_record(self, record: Record, unit: str) -> str:
        size = format_size(record.size, record.length_mm)
        heading = "" if record.heading_deg is None else f"{record.heading_deg:.2f} deg"
        marks = " ".join(name for name in ("pickable", "occluded", "obstacle") if getattr(record, name))
        return (
            f"  #{record.track_id:<5} {kind_name(record.kind_id):<17} {size:<10} "
            f"{record.x:8.2f} {record.y:8.2f} {unit} {heading:>10}  {marks:<8}"
            f"{self._label(record.label_id)}"
        ).rstrip()

    def _describe_status(self, reply: StatusPacket) -> Iterator[str]:
        status = reply.status
        heard = status.counters
        halt = f", halt {status.halt.name.lower()}" if status.halt else ""
        yield (
            f"status   {status.state.name.lower()}, fault {status.fault.name.lower()}{halt}, "
            f"at ({status.x_mm:.2f}, {status.y_mm:.2f}, {status.z_mm:.2f}) mm, "
            f"command {reply.command_number}{' refused' * reply.refused}; heard {heard.packets} packets, "
            f"{heard.damaged} damaged, {heard.lost} lost, {heard.overruns} overruns"
        )
        result = reply.result
        if result:
            yield (
                f"result   {reply.result_number}: #{result.track_id} {kind_name(result.kind_id)}"
                f"{self._label(result.label_id)} {result.outcome.name.lower()}, bin {result.bin}"
            )

    def _label(self, number: int | None) -> str:
        if number is None:
            return ""
        return f' "{self._labels[number]}"' if number in self._labels else f" label {number}"

"""One-way reports in the framing of Sipeed's Maix protocol, for receivers that already speak it."""

import struct
from collections.abc import Sequence

from boltseye.link import wire
from boltseye.link.binary import BinaryEncoding
from boltseye.link.encoding import Outgoing
from boltseye.link.framing import crc_table
from boltseye.link.packets import Placed
from boltseye.scene import Part

MAGIC = b"\xaa\xca\xac\xbb"
REPORT = 0xE1  # response, success, report, version 1
BOXES = 0x02  # laid out as in the vendor's detector example
COMMANDS = {wire.Type.SCENE: 0x03, wire.Type.NAME: 0x04}  # each carries one of our packets
OVERHEAD = 12
BOX = struct.Struct("<hhHHHf")  # x, y, width, height, class, score

_ARC = crc_table(0xA001)


class MaixEncoding(BinaryEncoding):
    """Our packets in the vendor's frames, and after them the same parts as the vendor's boxes."""

    frame_overhead = OVERHEAD
    record_size = wire.RECORD_SIZE + BOX.size

    def room(self, placed: Sequence[Placed], budget_bytes: int) -> int:
        return super().room(placed, budget_bytes - OVERHEAD)  # the boxes have a frame of their own

    def encode(self, outgoing: Outgoing) -> bytes:
        boxes = b"".join(_pack_box(one.part) for batch in outgoing.batches for one in batch.placed)
        return super().encode(outgoing) + report(BOXES, boxes)

    def frame(self, packet_type: wire.Type, body: bytes) -> bytes:
        return report(COMMANDS[packet_type], self.sender.packet(packet_type, body))


def crc16(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc = _ARC[crc & 0xFF ^ byte] ^ crc >> 8
    return crc


def report(command: int, body: bytes) -> bytes:
    frame = MAGIC + struct.pack("<IBB", len(body) + 4, REPORT, command) + body
    return frame + crc16(frame).to_bytes(2, "little")


def _pack_box(part: Part) -> bytes:
    box = [round(min(max(value, -0x7FFF), 0x7FFF)) for value in part.box]
    return BOX.pack(*box, part.kind.id, part.score)

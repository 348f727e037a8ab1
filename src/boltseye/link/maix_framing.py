"""One-way reports in the framing of Sipeed's Maix protocol, for receivers that already speak it."""

import struct
from collections.abc import Iterable

from boltseye.link.framing import crc_table
from boltseye.scene import Part

MAGIC = b"\xaa\xca\xac\xbb"
REPORT = 0xE1  # response, success, report, version 1
BOXES = 0x02  # laid out as in the vendor's detector example
POSES = 0x03  # one of our scene packets
OVERHEAD = 12
BOX = struct.Struct("<hhHHHf")  # x, y, width, height, class, score

_ARC = crc_table(0xA001)


def crc16(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc = _ARC[crc & 0xFF ^ byte] ^ crc >> 8
    return crc


def report(command: int, body: bytes) -> bytes:
    frame = MAGIC + struct.pack("<IBB", len(body) + 4, REPORT, command) + body
    return frame + crc16(frame).to_bytes(2, "little")


def pack_boxes(parts: Iterable[Part]) -> bytes:
    return b"".join(
        BOX.pack(*(round(min(max(value, -0x7FFF), 0x7FFF)) for value in part.box), part.kind.id, part.score)
        for part in parts
    )

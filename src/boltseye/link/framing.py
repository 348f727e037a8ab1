"""Packets to frames and back. A frame is zero, COBS(packet, CRC-32C), zero."""

from boltseye.link.wire import MAX_FRAME

CRC_SIZE = 4


def crc_table(reflected_polynomial: int) -> tuple[int, ...]:
    def entry(crc: int) -> int:
        for _ in range(8):
            crc = crc >> 1 ^ (reflected_polynomial if crc & 1 else 0)
        return crc

    return tuple(map(entry, range(256)))


_CASTAGNOLI = crc_table(0x82F63B78)


def crc32c(data: bytes | bytearray) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CASTAGNOLI[crc & 0xFF ^ byte] ^ crc >> 8
    return crc ^ 0xFFFFFFFF


def seal(packet: bytes) -> bytes:
    """The frame that carries a packet."""
    frame = bytearray(1)
    for run in (packet + crc32c(packet).to_bytes(CRC_SIZE, "little")).split(b"\0"):
        frame.append(len(run) + 1)
        frame += run
    frame.append(0)
    return bytes(frame)


def unseal(chunk: bytes) -> bytes | None:
    """The packet in the bytes between two zeros, or None if they are damaged."""
    if not 1 + CRC_SIZE < len(chunk) <= MAX_FRAME - 2:
        return None
    data = bytearray(chunk)
    at = 0
    while at < len(chunk):
        data[at] = 0
        at += chunk[at]  # each zero was replaced by the distance to the next
    packet = data[1:-CRC_SIZE]
    if at != len(chunk) or crc32c(packet) != int.from_bytes(data[-CRC_SIZE:], "little"):
        return None
    return bytes(packet)


class Splitter:
    """Cuts a stream at its zeros. Holds one frame at most, whatever arrives."""

    def __init__(self) -> None:
        self._open = b""

    def feed(self, data: bytes) -> list[bytes]:
        *chunks, rest = (self._open + data).split(b"\0")
        self._open = rest[:MAX_FRAME]  # still too long to pass for a frame
        return [chunk for chunk in chunks if chunk]

"""Packets to frames and back. A frame is zero, COBS(packet, CRC-32C), zero."""

from boltseye.link.wire import MAX_FRAME


def crc_table(reflected_polynomial: int) -> tuple[int, ...]:
    def entry(crc: int) -> int:
        for _ in range(8):
            crc = crc >> 1 ^ (reflected_polynomial if crc & 1 else 0)
        return crc

    return tuple(map(entry, range(256)))


_CASTAGNOLI = crc_table(0x82F63B78)


def crc32c(data: bytes | bytearray) -> int:
    crc, table = 0xFFFFFFFF, _CASTAGNOLI
    for byte in data:
        crc = table[crc & 0xFF ^ byte] ^ crc >> 8
    return crc ^ 0xFFFFFFFF


def seal(packet: bytes) -> bytes:
    """The frame that carries a packet."""
    frame = bytearray(1)
    for run in (packet + crc32c(packet).to_bytes(4, "little")).split(b"\0"):
        frame.append(len(run) + 1)
        frame += run
    frame.append(0)
    return bytes(frame)


def unseal(chunk: bytes) -> bytes | None:
    """The packet in the bytes between two zeros, or None if they are damaged."""
    if not 5 < len(chunk) <= MAX_FRAME - 2:
        return None
    data, at = bytearray(chunk), 0
    while at < len(chunk):
        data[at] = 0
        at += chunk[at]
    packet = data[1:-4]
    if at != len(chunk) or crc32c(packet) != int.from_bytes(data[-4:], "little"):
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

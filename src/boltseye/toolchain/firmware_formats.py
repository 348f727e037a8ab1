"""From the linker's ELF to the files that flashing tools take."""

import struct

_LOAD = 1
_HEX_DATA, _HEX_END, _HEX_UPPER_ADDRESS = 0, 1, 4


def flash_contents(elf: bytes) -> tuple[int, bytes]:
    """The first address in flash, and the bytes from there on, of a 32-bit little-endian ELF."""
    table, entry_size, count = struct.unpack_from("<I10xHH", elf, 28)
    headers = (struct.unpack_from("<II4xII", elf, table + index * entry_size) for index in range(count))
    segments = sorted(
        (at, elf[offset : offset + size]) for kind, offset, at, size in headers if kind == _LOAD and size
    )
    start, flash = segments[0][0], b""
    for address, data in segments:
        flash = flash.ljust(address - start, b"\xff") + data
    return start, flash


def intel_hex(start: int, flash: bytes) -> bytes:
    lines = []
    for offset in range(0, len(flash), 16):
        upper, lower = divmod(start + offset, 0x10000)
        if offset == 0 or lower == 0:
            lines.append(_hex_line(_HEX_UPPER_ADDRESS, 0, upper.to_bytes(2, "big")))
        lines.append(_hex_line(_HEX_DATA, lower, flash[offset : offset + 16]))
    return "".join([*lines, _hex_line(_HEX_END, 0, b"")]).encode("ascii")


def _hex_line(kind: int, address: int, data: bytes) -> str:
    record = struct.pack(">BHB", len(data), address, kind) + data
    return f":{record.hex().upper()}{-sum(record) % 256:02X}\r\n"

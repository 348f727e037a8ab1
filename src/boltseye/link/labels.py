"""A user's label on the wire: a number that follows from its name alone.

Numbers that counted through a list would change whenever a class is added, and a firmware that was built
with the old list would silently take one part for another.
"""

import binascii
from collections.abc import Iterable
from functools import lru_cache

from boltseye.errors import UserError
from boltseye.link.wire import MAX_NAME_BYTES, NO_LABEL


def crc16(data: bytes) -> int:
    """CRC-16/CCITT-FALSE."""
    return binascii.crc_hqx(data, 0xFFFF)


def wire_name(label: str) -> bytes:
    """In UTF-8. A long one is cut short, between two characters."""
    cut = label.replace("\0", " ").encode(errors="replace")[:MAX_NAME_BYTES]
    return cut.decode(errors="ignore").encode()


@lru_cache(1024)
def label_id(label: str | None) -> int:
    if not label:
        return NO_LABEL
    return max(crc16(wire_name(label)), 1)


def printable(label: str) -> str:
    """For a terminal or a log, where a line end or an escape code would act."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in label)


def require_distinct(labels: Iterable[str]) -> None:
    by_id: dict[int, str] = {}
    for label in labels:
        other = by_id.setdefault(label_id(label), label)
        if other != label:
            raise UserError(
                f"the labels {other!r} and {label!r} get the same number on the wire; "
                f"change one of them within its first {MAX_NAME_BYTES} bytes"
            )

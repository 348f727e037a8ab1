"""Writes be_wire.h, so that C takes its constants from the same source as Python."""

import re
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from boltseye.link import wire
from boltseye.parts.kinds import FIRST_CUSTOM_ID, KIND_BY_NAME, SIZES

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the C inside the package; a checkout has it at the top.
FIRMWARE = _PACKAGE / "firmware" if (_PACKAGE / "firmware").is_dir() else _PACKAGE.parents[1] / "firmware"
HEADER = FIRMWARE / "link" / "be_wire.h"


def header_text() -> str:
    names = vars(wire).items()
    kinds = [("UNKNOWN", 0), *((name.upper(), kind.id) for name, kind in KIND_BY_NAME.items())]
    sizes = [("UNKNOWN", 0), *((name.replace(".", "_"), code) for code, name in enumerate(SIZES, 1))]
    blocks = [
        "/* Generated from link/wire.py and parts/kinds.py. Do not edit:\n"
        " * run python -m boltseye.toolchain.firmware_header */\n#ifndef BE_WIRE_H\n#define BE_WIRE_H",
        "\n".join(f"#define BE_{name} {value}u" for name, value in names if type(value) is int),
        *(
            _enum(re.sub("(?<=.)(?=[A-Z])", "_", name), ((member.name, member.value) for member in value))
            for name, value in names
            if isinstance(value, type) and issubclass(value, Enum) and value.__module__ == wire.__name__
        ),
        _enum("kind", [*kinds, ("FIRST_CUSTOM", FIRST_CUSTOM_ID)]),
        _enum("size", sizes),
        _names("KIND", ((kind.id, name) for name, kind in KIND_BY_NAME.items())),
        _names("SIZE", enumerate(SIZES, 1)),
        "#endif\n",
    ]
    return "\n\n".join(blocks)


def _enum(group: str, members: Iterable[tuple[str, int]]) -> str:
    lines = ",\n".join(f"    BE_{group.upper()}_{name} = {value}" for name, value in members)
    return f"enum be_{group.lower()} {{\n{lines}\n}};"


def _names(group: str, names: Iterable[tuple[int, str]]) -> str:
    lines = ", \\\n".join(f'    [{code}] = "{name}"' for code, name in names)
    return (
        f"/* Initialises an array of strings; gaps are NULL. */\n#define BE_{group}_NAMES {{ \\\n{lines} }}"
    )


if __name__ == "__main__":
    HEADER.write_text(header_text(), encoding="ascii", newline="\n")

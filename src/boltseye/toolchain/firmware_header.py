"""Writes the C headers, so that C takes its constants from the same source as Python."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum
from pathlib import Path

from boltseye.link import wire
from boltseye.link.labels import label_id, require_distinct, wire_name
from boltseye.parts.kinds import FIRST_CUSTOM_ID, KIND_BY_NAME, KINDS
from boltseye.parts.sizes import FIRST_OWN_CODE, SIZES, Size
from boltseye.scene import Pause

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the C inside the package; a checkout has it at the top.
FIRMWARE = _PACKAGE / "firmware" if (_PACKAGE / "firmware").is_dir() else _PACKAGE.parents[1] / "firmware"
HEADER = FIRMWARE / "link" / "be_wire.h"
LABELS_MARK = "Written by boltseye firmware --labels"


def header_text() -> str:
    """be_wire.h: the numbers that every boltseye of this version uses."""
    names = vars(wire).items()
    enums = [value for _, value in names if isinstance(value, type) and issubclass(value, Enum)]
    kinds = [(name, kind.id) for name, kind in KIND_BY_NAME.items()]
    pauses = [(pause.value, code) for code, pause in enumerate(Pause, 1)]
    sizes = list(enumerate(SIZES, 1))
    blocks = [
        "/* Generated from link/wire.py, parts/ and scene.py. Do not edit:\n"
        " * run python -m boltseye.toolchain.firmware_header */\n#ifndef BE_WIRE_H\n#define BE_WIRE_H",
        "\n".join(f"#define BE_{name} {value}u" for name, value in names if type(value) is int),
        *(_wire_enum(enum) for enum in enums if enum.__module__ == wire.__name__),
        _enum("pause", [("NONE", 0), *pauses]),
        _enum("kind", [("UNKNOWN", 0), *kinds, ("FIRST_CUSTOM", FIRST_CUSTOM_ID)]),
        _enum("size", [("UNKNOWN", 0), *((size.c_name, code) for code, size in sizes)]),
        _family_function(),
        _names("PAUSE", pauses),
        _names("KIND", kinds),
        _names("SIZE", [(size.name, code) for code, size in sizes]),
        "#endif\n",
    ]
    return "\n\n".join(blocks)


def labels_header_text(labels: Sequence[str], own_sizes: Sequence[Size] = ()) -> str:
    """be_labels.h: a user's own labels, and the sizes that their parts file adds."""
    require_distinct(labels)
    members = list(zip(_identifiers(labels), map(label_id, labels), strict=True))
    cases = [f"    case {label_id(label)}u: return {_c_string(wire_name(label))};" for label in labels]
    blocks = [
        f"/* {LABELS_MARK}. A label's number follows from its name alone,\n"
        " * so it stays the same when other labels come or go. */\n#ifndef BE_LABELS_H\n#define BE_LABELS_H",
        _enum("label", [("NONE", wire.NO_LABEL), *members]),
        "/* In UTF-8. Empty for a label that is not listed here. */\n"
        "static inline const char *be_label_name(unsigned label) {\n"
        + "\n".join(["    switch (label) {", *cases, '    default: return "";', "    }", "}"]),
    ]
    if own_sizes:
        names = _identifiers([size.name for size in own_sizes])
        blocks.append(_enum("own_size", [(name, code) for code, name in enumerate(names, FIRST_OWN_CODE)]))
    return "\n\n".join([*blocks, "#endif\n"])


def _identifiers(names: Sequence[str]) -> list[str]:
    """For C: "good nut" gives GOOD_NUT. Names that would come out alike end in their numbers on the wire."""
    spelt = [_spelt_in_ascii(name) for name in names]
    counts = Counter([*spelt, "NONE", ""])
    return [
        word if counts[word] == 1 else f"{word}__{label_id(name)}"
        for name, word in zip(names, spelt, strict=True)
    ]


def _spelt_in_ascii(name: str) -> str:
    """A letter outside ASCII, as in Chinese, is spelt by its code point."""
    spelt = ""
    for letter in unicodedata.normalize("NFKC", wire_name(name).decode()):
        if not letter.isalnum():
            spelt += " "
        elif letter.isascii():
            spelt += letter.upper()
        else:
            spelt += f" U{ord(letter):04X} "
    return "_".join(spelt.split())


def _c_string(data: bytes) -> str:
    """Octal escapes end after three digits, where hexadecimal ones would swallow the next letter."""
    escaped = re.sub(rb"[^A-Za-z0-9 #._+-]", lambda found: b"\\%03o" % found[0][0], data)
    return f'"{escaped.decode()}"'


def _wire_enum(enum: type[Enum]) -> str:
    group = re.sub("(?<=.)(?=[A-Z])", "_", enum.__name__)
    return _enum(group, [(member.name, member.value) for member in enum])


def _enum(group: str, members: Iterable[tuple[str, int]]) -> str:
    lines = ",\n".join(f"    BE_{group.upper()}_{name.upper()} = {value}" for name, value in members)
    return f"enum be_{group.lower()} {{\n{lines}\n}};"


def _family_function() -> str:
    cases = [
        f"    case BE_KIND_{kind.name.upper()}: return BE_KIND_{str(kind.family).upper()};" for kind in KINDS
    ]
    return "\n".join(
        [
            "/* BE_KIND_SCREW, BE_KIND_NUT or BE_KIND_WASHER. A kind of no family gives itself. */",
            "static inline unsigned be_family_of(unsigned kind) {",
            "    switch (kind) {",
            *cases,
            "    default: return kind;",
            "    }",
            "}",
        ]
    )


def _names(group: str, names: Iterable[tuple[str, int]]) -> str:
    lines = ", \\\n".join(f'    [{code}] = "{name}"' for name, code in names)
    return (
        f"/* Initialises an array of strings; gaps are NULL. */\n#define BE_{group}_NAMES {{ \\\n{lines} }}"
    )


if __name__ == "__main__":
    HEADER.write_text(header_text(), encoding="ascii", newline="\n")

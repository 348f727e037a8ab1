"""A user's bin table, from a file.

[bins]
1 = "hex_nut M3"
2 = ["hex_bolt M4x12", "washer"]
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from boltseye.errors import UserError
from boltseye.files import check_version
from boltseye.link.messages import Bins, Rule
from boltseye.parts.kinds import Kind
from boltseye.parts.names import fold
from boltseye.text_files import naming, read_toml

VERSION = 1
MAX_FILE_BYTES = 10_000
_PART = re.compile(r"(.*?)(?: (m[\d.]+)(?: ?[x×*] ?(\d+\.?\d*))?)?")


def load_bins(path: Path, kinds: Sequence[Kind]) -> Bins:
    """`kinds` are the detector's. The narrowest description wins, whatever the order in the file."""
    with naming(path):
        try:
            return _read(read_toml(path, MAX_FILE_BYTES), kinds)
        except ValueError as error:
            raise UserError(str(error)) from None


def _read(table: dict[str, Any], kinds: Sequence[Kind]) -> Bins:
    table = {key.lower(): value for key, value in table.items()}
    check_version(table.pop("version", None), VERSION, "bin table")
    if table.keys() != {"bins"} or not isinstance(table["bins"], dict) or not table["bins"]:
        raise UserError('expected [bins], and under it lines such as 1 = "hex_nut M3"')
    rules: dict[tuple[bool, int | None, str | None, float | None], Rule] = {}
    for number, listed in table["bins"].items():
        if not number.isdecimal():
            raise UserError(f'a line starts with the bin\'s number, not "{number}"')
        for text in listed if isinstance(listed, list) else [listed]:
            for by_family, rule in _rules(int(number), str(text), kinds):
                earlier = rules.setdefault((by_family, rule.kind_id, rule.size, rule.length_mm), rule)
                if earlier != rule:
                    raise UserError(f'"{text}" is in bin {earlier.bin} and in bin {rule.bin}')
    order = sorted(rules, key=lambda key: (key[3] is None, key[2] is None, key[0]))
    return Bins(tuple(rules[key] for key in order))


def _rules(number: int, text: str, kinds: Sequence[Kind]) -> Iterator[tuple[bool, Rule]]:
    """One for each kind that the text names, and whether it names it only by its family."""
    name, size, length = _PART.fullmatch(" ".join(fold(text).split())).groups()  # type: ignore[union-attr]
    if not (named := [kind for kind in kinds if name in (fold(kind.name), kind.family)]):
        known = ", ".join(kind.name for kind in kinds)
        raise UserError(f'cannot read "{text}"; write it like "hex_bolt M4x12". The model\'s kinds: {known}')
    for kind in named:
        if length and kind.family != "screw":
            raise UserError(f'"{text}": only a screw has a length')
        rule = Rule(number, kind.id, size and size.upper(), float(length) if length else None)
        yield name != fold(kind.name), rule

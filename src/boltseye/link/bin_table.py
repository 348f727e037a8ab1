"""A user's bin table, from a file.

[bins]
1 = "hex_nut M3"
2 = ["hex bolt M4x12", "washer"]
3 = "M5"
4 = "good nut"
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boltseye.errors import UserError
from boltseye.files import check_version
from boltseye.link.labels import label_id, printable, require_distinct
from boltseye.link.messages import Bins, Rule
from boltseye.parts.kinds import FIRST_CUSTOM_ID, KIND_BY_NAME, Kind
from boltseye.parts.names import advice_on_several, fold, names_and_sizes, plain_kind
from boltseye.parts.sizes import Size, parse_size
from boltseye.text_files import naming, read_toml

VERSION = 1
MAX_FILE_BYTES = 10_000
MAX_ENTRY_CHARACTERS = 200


@dataclass(frozen=True)
class Wanted:
    """The parts that one entry means. None matches anything."""

    kind: Kind | None = None
    label: str | None = None
    size: str | None = None
    length_mm: float | None = None

    @property
    def breadth(self) -> tuple[bool, ...]:
        """Sorts the narrowest first: a label beats a length, then come a size, a kind and a family."""
        return (
            self.label is None,
            self.length_mm is None,
            self.size is None,
            self.kind is None,
            self.kind is not None and self.kind.is_bare_family,
        )


def load_bins(
    path: Path, kinds: Sequence[Kind] = (), labels: Sequence[str] = (), own_sizes: Sequence[Size] = ()
) -> Bins:
    """The narrowest entry wins, whatever the order in the file.

    A table may name the detector's `kinds`, the user's `labels`, and always every standard kind: the second
    look tells a hex nut from a lock nut even if the detector knows only "nut".
    """
    with naming(path):
        require_distinct(labels)
        reader = _EntryReader([kind for kind in kinds if kind.id >= FIRST_CUSTOM_ID], labels, own_sizes)
        bin_of: dict[Wanted, int] = {}
        for number, entry in _entries(read_toml(path, MAX_FILE_BYTES)):
            earlier = bin_of.setdefault(reader.read(entry), number)
            if earlier != number:
                raise UserError(f'"{printable(entry)}" is in bin {earlier} and in bin {number}')
        rules = []
        for wanted in sorted(bin_of, key=lambda wanted: wanted.breadth):
            label = label_id(wanted.label) or None
            for kind_id in reader.kind_ids(wanted.kind):
                rules.append(Rule(bin_of[wanted], kind_id, wanted.size, wanted.length_mm, label))
        return Bins(tuple(rules))


def _entries(table: dict[str, Any]) -> Iterator[tuple[int, str]]:
    table = {key.lower(): value for key, value in table.items()}
    check_version(table.pop("version", None), VERSION, "bin table")
    if (
        table.keys() != {"bins"}
        or not isinstance(table["bins"], dict)
        or all(one == [] for one in table["bins"].values())
    ):
        raise UserError('expected [bins], and under it lines such as 1 = "hex_nut M3"')
    for number, listed in table["bins"].items():
        if not number.isdecimal() or len(number) > 3:
            raise UserError(f'a line starts with the bin\'s number, not "{printable(number)}"')
        for entry in listed if isinstance(listed, list) else [listed]:
            if not 0 < len(str(entry).strip()) <= MAX_ENTRY_CHARACTERS:
                raise UserError(f"bin {number}: name a part in 1 to {MAX_ENTRY_CHARACTERS} characters")
            yield int(number), str(entry)


@dataclass(frozen=True)
class _EntryReader:
    own_kinds: Sequence[Kind]
    labels: Sequence[str]
    own_sizes: Sequence[Size]

    def read(self, entry: str) -> Wanted:
        """A name, a size, or both in either order."""
        named = self._named(entry)
        if named:
            return named
        cause = None
        for name, size_text in names_and_sizes(entry):
            named = self._named(name) if name else Wanted()
            if not named:
                continue
            try:
                size, length_mm = parse_size(size_text, self.own_sizes)
            except ValueError as error:
                if any(letter.isdigit() for letter in size_text) and (name or size_text[:1] in "Mm#"):
                    cause = printable(str(error))
                continue
            if length_mm and named.kind and not named.kind.lies_down:
                raise UserError(f'"{printable(entry)}": only a screw has a length')
            return Wanted(named.kind, named.label, size.name, length_mm)
        cause = advice_on_several(entry) or cause or self._choices()
        raise UserError(f'cannot read "{printable(entry)}": {cause}')

    def kind_ids(self, kind: Kind | None) -> list[int | None]:
        """The firmware knows the family of each standard kind, but not of a model's own."""
        if kind is None:
            return [None]
        return [kind.id, *(own.id for own in self.own_kinds if kind.is_bare_family and kind.covers(own))]

    def _named(self, name: str) -> Wanted | None:
        for kind in (*self.own_kinds, *KIND_BY_NAME.values()):
            if _spelling(kind.name) == _spelling(name):
                return Wanted(kind=kind)
        if name in self.labels:  # two labels may differ only in their letter case
            return Wanted(label=name)
        for label in self.labels:
            if _spelling(label) == _spelling(name):
                return Wanted(label=label)
        standard = plain_kind(name)
        return Wanted(kind=standard) if standard else None

    def _choices(self) -> str:
        names = dict.fromkeys([*self.labels, *(kind.name for kind in self.own_kinds), *KIND_BY_NAME])
        return (
            f'write a name, a size, or both, as in "hex_bolt M4x12". The names: {printable(", ".join(names))}'
        )


def _spelling(name: str) -> str:
    return " ".join(fold(name).split())

"""A [[series]] table, from standard.toml or a user's parts file, and the parts that it describes."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from boltseye.parts.kinds import KINDS, Kind
from boltseye.parts.names import plain_kind
from boltseye.parts.sizes import MM_PER_INCH, SIZES, Size, parse_size

KEYS = "kind standard unit size diameter pitch width height bore lengths"
MM_PER_UNIT = {"mm": 1, "inch": MM_PER_INCH}
MAX_MM = 250
# In diameters, for a series that gives no lengths.
USUAL_LENGTHS = (1.2, 16)
ANY_LENGTHS = (0.95, 20)
EXTREME_LENGTH_RARITY = 2.0
ODD_LENGTH_RARITY = 4.0
THREAD_DEPTH = 1.08  # a nut's bore is this many pitches less than the nominal diameter
OWN_SIZE_NAME = re.compile(r"[A-Za-z0-9#][A-Za-z0-9#/.-]{0,15}")  # it must pass through the text link


@dataclass(frozen=True)
class Spec:
    """One part as it is sold."""

    kind: Kind
    size: str  # the name of a Size
    thread_mm: float  # that size's diameter
    standard: str
    pitch_mm: float  # 0 if it is not known
    width_mm: float  # head or outside diameter; across flats where there are flats
    height_mm: float  # of the head or nut; a washer's thickness
    diameter_mm: float  # a screw's shank; the bore of a nut or washer
    length_mm: float | None = None  # as sold
    inch: bool = False
    # How much less often it turns up than a common part, as a natural logarithm.
    rarity: float = field(default=0.0, compare=False)

    @property
    def head_mm(self) -> float:
        """How much longer a screw is than its length as sold."""
        return self.height_mm * self.kind.length_under_head

    @property
    def axis_mm(self) -> float:
        """From the top of the head to the tip, or from face to face."""
        return self.height_mm if self.length_mm is None else self.length_mm + self.head_mm


class Row(NamedTuple):
    """One size of a series."""

    size: Size
    width_mm: float
    height_mm: float
    bore_mm: float | None  # a washer's


@dataclass(frozen=True)
class Series:
    kind: Kind
    standard: str
    rows: tuple[Row, ...]
    lengths_mm: Sequence[float] | None  # None for the usual ones
    inch: bool  # its table gives inches

    @classmethod
    def read(cls, table: object, own_sizes: Sequence[Size] = ()) -> Self:
        """Raises ValueError, or KeyError for a missing key."""
        table = known_keys(table, KEYS)
        kind = plain_kind(str(table["kind"]))
        if kind not in KINDS:
            names = ", ".join(kind.name for kind in KINDS)
            raise ValueError(f'unknown kind "{table["kind"]}"; the kinds are {names}')
        size_names = listed(table["size"])

        def column(key: str, needed: bool = False) -> Sequence[Any]:
            if key not in table and not needed:
                return [None] * len(size_names)
            values_mm = _millimetres(table, key)
            if len(values_mm) != len(size_names):
                raise ValueError(f"{kind.name}: {key} needs one number for each size")
            return values_mm

        threads = zip(size_names, column("diameter"), column("pitch"), strict=True)
        sizes = [
            _size(str(name).strip(), diameter_mm, pitch_mm, own_sizes)
            for name, diameter_mm, pitch_mm in threads
        ]
        bores_mm = column("bore", needed=kind.family == "washer")
        rows = tuple(map(Row, sizes, column("width", needed=True), column("height", needed=True), bores_mm))
        lengths_mm = _millimetres(table, "lengths") if "lengths" in table else None
        return cls(kind, str(table.get("standard", "own")), rows, lengths_mm, _unit_of(table) == "inch")

    def specs(self, row: Row, rarity: float) -> list[Spec]:
        """One for each length."""
        size = row.size
        pitch_mm = size.pitch_mm or 0
        diameter_mm = size.diameter_mm
        if self.kind.family == "nut":
            diameter_mm -= THREAD_DEPTH * pitch_mm
        elif self.kind.family == "washer" and row.bore_mm:
            diameter_mm = row.bore_mm
        if row.width_mm <= diameter_mm:
            raise ValueError(
                f"{self.kind.name} {size.name}: a width of {row.width_mm} mm is no more than its diameter"
            )
        lengths_mm: Mapping[Any, float] = {None: 0}  # each with its own rarity
        if self.kind.family == "screw":
            inch = size.inch or (self.inch and size not in SIZES)
            lengths_mm = dict.fromkeys(self.lengths_mm, 0) if self.lengths_mm else _lengths_mm(size, inch)
        thread = size.name, size.diameter_mm, self.standard, pitch_mm
        dimensions = row.width_mm, row.height_mm, diameter_mm
        return [
            Spec(self.kind, *thread, *dimensions, length_mm, size.inch, rarity + own_rarity)
            for length_mm, own_rarity in lengths_mm.items()
        ]


def standard_specs() -> Iterator[Spec]:
    rarities = {name: float(rarity) for rarity, names in _standard()["rarity"].items() for name in names}
    for table in _standard()["series"]:
        series = Series.read({key: value for key, value in table.items() if key != "rarity"})
        for row in series.rows:
            sizes = [row.size]
            if series.kind.family != "washer" and not series.kind.pointed:
                sizes = [size for size in SIZES if size.diameter_mm == row.size.diameter_mm]
            for size in sizes:
                rarity = rarities[size.name] + table.get("rarity", 0)
                yield from series.specs(row._replace(size=size), rarity)


@cache
def _standard() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("standard.toml").read_text(encoding="utf-8"))


@cache
def _lengths_mm(size: Size, inch: bool) -> dict[float, float]:
    """The lengths in which screws of this size are sold, each with its rarity."""
    unit = "inch" if inch else "mm"
    odd_lengths = _standard()["odd_lengths"][unit]
    rarities = {}
    for length in sorted(_standard()["lengths"][unit] + odd_lengths):
        length_mm = round(length * MM_PER_UNIT[unit], 4)
        diameters = round(length_mm / size.diameter_mm, 6)
        if USUAL_LENGTHS[0] <= diameters <= USUAL_LENGTHS[1]:
            rarities[length_mm] = ODD_LENGTH_RARITY * (length in odd_lengths)
        elif ANY_LENGTHS[0] <= diameters <= ANY_LENGTHS[1] and length not in odd_lengths:
            rarities[length_mm] = EXTREME_LENGTH_RARITY
    return rarities


def _size(name: str, diameter_mm: float | None, pitch_mm: float | None, own_sizes: Sequence[Size]) -> Size:
    """A size that is already known, or a new one of this diameter."""
    try:
        size, length_mm = parse_size(name, own_sizes)
    except ValueError:
        if not diameter_mm:
            raise ValueError(f'"{name}" is not a standard size; give its diameter too') from None
        if not OWN_SIZE_NAME.fullmatch(name):
            raise ValueError(
                f'the size "{name}" may have 16 English letters, digits and # / . - at most'
            ) from None
        if pitch_mm and THREAD_DEPTH * pitch_mm >= diameter_mm:
            raise ValueError(f"{name}: a pitch of {pitch_mm:g} mm is too large for its diameter") from None
        return Size(name, diameter_mm, pitch_mm)
    if length_mm:
        raise ValueError(f'the size "{name}" has a length; give that under lengths')
    for key, given_mm, known_mm in (
        ("diameter", diameter_mm, size.diameter_mm),
        ("pitch", pitch_mm, size.pitch_mm),
    ):
        if given_mm and abs(given_mm - (known_mm or 0)) > 0.01:
            raise ValueError(
                f"{size.name} already has another {key} than {given_mm:g} mm; choose another name"
            )
    return size


def _unit_of(table: dict[str, Any]) -> str:
    unit = str(table.get("unit", "mm")).strip().lower()
    if unit not in MM_PER_UNIT:
        raise ValueError(f'unit is "mm" or "inch", not "{unit}"')
    return unit


def _millimetres(table: dict[str, Any], key: str) -> list[float]:
    unit = _unit_of(table)
    values = listed(table[key])
    most = MAX_MM / MM_PER_UNIT[unit]
    if not all(type(value) in (int, float) and 0 < value <= most for value in values):
        raise ValueError(f"{key} must be above 0 and up to {most:.3g} {unit}, not {table[key]!r}")
    return [round(value * MM_PER_UNIT[unit], 4) for value in values]


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def known_keys(table: object, keys: str) -> dict[str, Any]:
    """The table with its keys in lower case, after checking that each is one of `keys`."""
    if not isinstance(table, dict):
        raise ValueError(f"expected a [[series]] table, not {table!r}")
    table = {key.lower(): value for key, value in table.items()}
    unknown = sorted(table.keys() - keys.split())
    if unknown:
        raise ValueError(f'unknown key "{unknown[0]}"; the keys here are {", ".join(keys.split())}')
    return table

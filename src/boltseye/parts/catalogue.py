"""The parts that can occur, with their nominal dimensions: the standard ones, or a user's stock."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from boltseye.errors import UserError
from boltseye.files import check_version
from boltseye.parts.kinds import KINDS, Kind
from boltseye.parts.names import names_and_sizes, plain_kind
from boltseye.parts.sizes import Size, format_size, parse_size
from boltseye.text_files import name_lookalike, read_toml

FORMAT_VERSION = 1
MAX_FILE_BYTES = 100_000
MAX_LINE_CHARACTERS = 100
MAX_SPECS = 10_000


@dataclass(frozen=True)
class Spec:
    kind: Kind
    size: str  # the name of a Size
    thread_mm: float  # that size's diameter
    standard: str
    pitch_mm: float
    width_mm: float  # head or outside diameter; across flats where there are flats
    height_mm: float  # of the head or nut; a washer's thickness
    diameter_mm: float  # a screw's shank; the bore of a nut or washer
    length_mm: float | None = None  # as sold

    @property
    def head_mm(self) -> float:
        """How much longer a screw is than its length as sold."""
        return self.height_mm * self.kind.length_under_head

    @property
    def axis_mm(self) -> float:
        """From the top of the head to the tip, or from face to face."""
        return self.height_mm if self.length_mm is None else self.length_mm + self.head_mm


@dataclass(frozen=True)
class Catalogue:
    specs: tuple[Spec, ...]

    @classmethod
    @cache
    def standard(cls) -> Self:
        return cls(tuple(spec for series in _standard()["series"] for spec in _read_series(series)))

    @classmethod
    def load(cls, path: Path) -> Self:
        """A user's parts file: their own [[series]], and the standard parts that `stock` lists (or all)."""
        try:
            table = _known_keys(read_toml(path, MAX_FILE_BYTES), "version stock series")
            check_version(table.get("version"), FORMAT_VERSION, "parts file")
            if "stock" not in table and not table.get("series"):
                raise ValueError('it lists no parts; add a line such as stock = ["hex_nut M3"]')
            specs = list(cls.standard().specs)
            if "stock" in table:
                lines = dict.fromkeys(map(str, _listed(table["stock"])))
                specs = list(dict.fromkeys(spec for line in lines for spec in _stocked(line, specs)))
            for series in _listed(table.get("series", [])):
                for spec in _read_series(series):
                    specs.append(spec)
                    if len(specs) > MAX_SPECS:
                        raise ValueError(f"more than {MAX_SPECS} parts")
            if not specs:
                raise ValueError("it lists no parts")
        except KeyError as error:
            raise UserError(f"{path}: a [[series]] lacks {error}") from None
        except (UserError, ValueError, TypeError) as error:
            raise UserError(f"{path}: {error}") from None
        return cls(tuple(specs))

    def find(self, kind_name: str, size: str, length_mm: float | None = None) -> Spec:
        """The first such part: ISO, where there are several standards."""
        for spec in self.specs:
            if (spec.kind.name, spec.size, spec.length_mm) == (kind_name, size, length_mm):
                return spec
        raise UserError(f"no {kind_name} {format_size(size, length_mm)} in the catalogue")


@cache
def _standard() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("standard.toml").read_text(encoding="utf-8"))


def _read_series(series: dict[str, Any]) -> Iterator[Spec]:
    series = _known_keys(series, "kind standard size width height bore lengths")
    kind, sizes = _kind(series["kind"]), [_size(size) for size in _listed(series["size"])]
    names = ("width", "height", "bore") if kind.family == "washer" else ("width", "height")
    columns = [_dimensions(series, name) for name in names]
    if any(len(column) != len(sizes) for column in columns):
        raise ValueError(f"{kind.name}: {', '.join(names)} each need one number for each size")
    for size, width_mm, height_mm, *bore_mm in zip(sizes, *columns, strict=True):
        thread_mm = size.diameter_mm
        pitch_mm = size.pitch_mm or 0
        diameter_mm = thread_mm - 1.08 * pitch_mm * (kind.family == "nut") if not bore_mm else bore_mm[0]
        if width_mm <= diameter_mm:
            raise ValueError(
                f"{kind.name} {size.name}: a width of {width_mm} mm is no more than its diameter"
            )
        lengths_mm: list[Any] = [None]
        if kind.family == "screw" and "lengths" in series:
            lengths_mm = _dimensions(series, "lengths")
        elif kind.family == "screw":
            lengths_mm = [mm for mm in _standard()["lengths"] if 1.2 * thread_mm <= mm <= 16 * thread_mm]
        standard = str(series.get("standard", "own"))
        for length_mm in lengths_mm:
            yield Spec(
                kind, size.name, thread_mm, standard, pitch_mm, width_mm, height_mm, diameter_mm, length_mm
            )


def _stocked(line: str, specs: list[Spec]) -> list[Spec]:
    """The parts that a line such as "hex_nut", "M3螺母" or "hex bolt M4x12" means."""
    kind, size, length_mm = _read_stock_line(line)
    found = [spec for spec in specs if kind is None or kind.covers(spec.kind)]
    if size:
        found = [spec for spec in found if spec.size == size.name and length_mm in (None, spec.length_mm)]
    if not found:
        raise ValueError(f'"{line}" is not a standard part; give its dimensions in a [[series]]')
    return found


def _read_stock_line(line: str) -> tuple[Kind | None, Size | None, float | None]:
    """A kind, a size, or both in either order."""
    if len(line) > MAX_LINE_CHARACTERS:
        raise ValueError(f"a line of stock names one part, in {MAX_LINE_CHARACTERS} characters at most")
    if separator := re.search("[,，、;；]", line):
        advice = name_lookalike(separator[0]) or "it names several parts"
        raise ValueError(f'"{line}": {advice}, and put each part in its own quotes')
    if kind := plain_kind(line):
        return kind, None, None
    cause = f'unknown kind in "{line}"; the kinds are {", ".join(kind.name for kind in KINDS)}'
    for name, size_text in names_and_sizes(line):
        kind = plain_kind(name)
        if name and not kind:
            continue
        try:
            return kind, *parse_size(size_text)
        except ValueError as error:
            if kind and any(letter.isdigit() for letter in size_text):
                cause = str(error)
    raise ValueError(cause)


def _kind(name: object) -> Kind:
    kind = plain_kind(str(name))
    if kind not in KINDS:
        raise ValueError(f'unknown kind "{name}"; the kinds are {", ".join(kind.name for kind in KINDS)}')
    return kind


def _size(name: object) -> Size:
    size, length_mm = parse_size(str(name))
    if length_mm:
        raise ValueError(f'the size "{name}" has a length; give that under lengths')
    return size


def _dimensions(series: dict[str, Any], name: str) -> list[float]:
    values = _listed(series[name])
    if not all(type(value) in (int, float) and 0 < value <= 250 for value in values):
        raise ValueError(f"{name} must be millimetres above 0 and up to 250, not {series[name]}")
    return values


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _known_keys(table: Any, keys: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"expected a [[series]] table, not {table!r}")
    table = {key.lower(): value for key, value in table.items()}
    if unknown := sorted(table.keys() - keys.split()):
        raise ValueError(f'unknown key "{unknown[0]}"; the keys here are {", ".join(keys.split())}')
    return table

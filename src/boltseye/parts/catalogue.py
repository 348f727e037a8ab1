"""The parts that can occur, with their nominal dimensions: the standard ones, or a user's stock."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from boltseye.errors import UserError
from boltseye.files import check_version
from boltseye.parts.series import Series, Spec, known_keys, listed, standard_specs
from boltseye.parts.sizes import MAX_OWN_SIZES, SIZES, Size, format_size
from boltseye.parts.stock import stocked
from boltseye.text_files import read_toml

FORMAT_VERSION = 1
MAX_FILE_BYTES = 100_000
MAX_OWN_SPECS = 10_000


@dataclass(frozen=True)
class Catalogue:
    specs: tuple[Spec, ...]
    own_sizes: tuple[Size, ...] = ()  # those that a parts file adds, in its order
    unlisted: tuple[Spec, ...] = ()  # the standard parts that its `stock` leaves out

    def __hash__(self) -> int:
        return len(self.specs)  # to hash thousands of parts would take longer than what a cache saves

    @classmethod
    @cache
    def standard(cls) -> Self:
        return cls(tuple(standard_specs()))

    @classmethod
    def load(cls, path: Path) -> Self:
        """A user's parts file: their own [[series]], and the standard parts that `stock` lists (or all)."""
        try:
            table = known_keys(read_toml(path, MAX_FILE_BYTES), "version stock series")
            check_version(table.get("version"), FORMAT_VERSION, "parts file")
            if not table.get("stock") and not table.get("series"):
                raise ValueError('it lists no parts; add a line such as stock = ["hex_nut M3"]')
            specs = list(cls.standard().specs)
            unlisted = []
            if "stock" in table:
                specs = stocked([str(line) for line in listed(table["stock"])], specs)
                in_stock = set(specs)
                unlisted = [spec for spec in cls.standard().specs if spec not in in_stock]
            own_specs, own_sizes = _read_own(listed(table.get("series", [])))
        except KeyError as error:
            raise UserError(f"{path}: a [[series]] lacks {error}") from None
        except (UserError, ValueError, TypeError) as error:
            raise UserError(f"{path}: {error}") from None
        return cls((*specs, *own_specs), tuple(own_sizes), tuple(unlisted))

    def find(self, kind_name: str, size: str, length_mm: float | None = None) -> Spec:
        """The first such part: ISO, where there are several standards."""
        for spec in self.specs:
            if spec.size == size and spec.length_mm == length_mm and spec.kind.name == kind_name:
                return spec
        raise UserError(f"no {kind_name} {format_size(size, length_mm)} in the catalogue")


def _read_own(tables: list[object]) -> tuple[list[Spec], list[Size]]:
    specs: list[Spec] = []
    own_sizes: list[Size] = []
    for table in tables:
        series = Series.read(table, own_sizes)
        for row in series.rows:
            if row.size not in SIZES and row.size not in own_sizes:
                own_sizes.append(row.size)
            specs += series.specs(row, rarity=0)
            if len(specs) > MAX_OWN_SPECS or len(own_sizes) > MAX_OWN_SIZES:
                raise ValueError(f"more than {MAX_OWN_SPECS} parts, or {MAX_OWN_SIZES} sizes of its own")
    return specs, own_sizes

"""Whether all sizes miss the catalogue by one factor, as after a camera was raised while it was off."""

from collections import OrderedDict, defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from boltseye.measuring.sizing import DIAMETER, LENGTH, WIDTH, catalogue_bands_mm
from boltseye.parts.catalogue import Catalogue
from boltseye.scene import Part
from boltseye.tracking import states
from boltseye.tracking.tracks import Tracks

FACTORS = 1.01 ** np.arange(-16, 17, dtype=np.float32)  # from what is measured to what is true
DIMENSIONS = [WIDTH, DIAMETER, LENGTH]
SIGMAS_MM = np.array([0.15, 0.35, 0.12], np.float32)
RARITY_WEIGHT = 0.7  # among thousands of sizes, some rare one fits at any factor
MAX_COST = 4.0  # in sigmas: a part that fits worse is none of the catalogue's
REMEMBERED = 24  # sorts of part
FEWEST_SORTS = 4  # one odd size may just not be in the catalogue
FITS = 2.0  # the mean cost, at the other factor
# What the other factor must save of the total cost: so much, and so much more for each sort.
LEAST_GAIN = 5.5
LEAST_GAIN_EACH = 0.4


class SizeTable(NamedTuple):
    """The catalogue's parts of one kind or family."""

    low_mm: np.ndarray  # (N, 3) of each dimension
    high_mm: np.ndarray
    rarities: np.ndarray


class ScaleWatch:
    def __init__(self, tables: dict[str, SizeTable], factors: np.ndarray = FACTORS) -> None:
        """The middle one of the `factors` that are tried is 1."""
        self.wrong = False
        self._factors = factors
        self._tables = tables
        self._costs: OrderedDict[tuple, np.ndarray] = OrderedDict()  # by sort of part: one for each factor

    def update(self, tracks: Tracks) -> None:
        """Takes in the parts that have just been confirmed."""
        new = (tracks.state == states.CONFIRMED) & tracks.height_known & tracks.whole & ~tracks.scale_checked
        if new.any():
            tracks.scale_checked |= new
            self.add([evidence.part for evidence in tracks.evidence[new][:REMEMBERED]])

    def add(self, parts: list[Part]) -> None:
        for part in parts:
            self._remember(part)
        if len(self._costs) < FEWEST_SORTS:
            return
        costs = np.array(list(self._costs.values()))
        means = costs.mean(axis=0)
        best = means.argmin()
        gain = len(costs) * (means[len(means) // 2] - means[best])
        self.wrong = bool(means[best] < FITS and gain > LEAST_GAIN + LEAST_GAIN_EACH * len(costs))

    def _remember(self, part: Part) -> None:
        table = self._tables.get(part.kind.name)
        width_mm = part.measured_width_mm
        diameter_mm = part.measured_diameter_mm
        if not (table and width_mm and diameter_mm and part.footprint_mm):
            return
        length_mm = part.footprint_mm[0]
        true_mm = self._factors[:, None, None] * np.array([width_mm, diameter_mm, length_mm], np.float32)
        near = ((table.high_mm > true_mm[0]) & (table.low_mm < true_mm[-1])).all(axis=1)
        outside_mm = np.maximum(np.maximum(table.low_mm[near] - true_mm, true_mm - table.high_mm[near]), 0)
        costs = outside_mm @ (1 / SIGMAS_MM) + RARITY_WEIGHT * table.rarities[near]

        sort: tuple = part.kind.family, round(width_mm), round(length_mm)
        if part.size:  # two equal parts may measure on both sides of a half millimetre
            sort = part.kind.name, part.size, part.length_mm
        self._costs[sort] = costs.min(axis=1, initial=MAX_COST)
        self._costs.move_to_end(sort)
        if len(self._costs) > REMEMBERED:
            self._costs.popitem(last=False)


@lru_cache(maxsize=2)
def size_tables(catalogue: Catalogue) -> dict[str, SizeTable]:
    """By the name of each kind, and of each family."""
    rows = defaultdict(list)
    for row, spec in enumerate(catalogue.specs):
        rows[spec.kind.name].append(row)
        rows[spec.kind.family or spec.kind.name].append(row)
    bands_mm = catalogue_bands_mm(catalogue)[:, DIMENSIONS]
    rarities = np.array([spec.rarity for spec in catalogue.specs], np.float32)
    return {
        name: SizeTable(bands_mm[own, :, 0], bands_mm[own, :, 1], rarities[own]) for name, own in rows.items()
    }

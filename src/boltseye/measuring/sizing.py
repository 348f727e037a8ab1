"""From measured dimensions to a catalogue size, or to none: a wrong size ends in the wrong bin.

Each candidate gets a cost, which is about minus the logarithm of its probability: its misfit plus its rarity.
The misfit is the sum, over the dimensions, of how many sigmas each lies outside its tolerance band.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from boltseye.measuring.pitch import Pitch
from boltseye.measuring.thread_systems import USUAL_LOG_ODDS
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import Kind

WIDTH, DIAMETER, HEIGHT, LENGTH, PITCH = range(5)  # the dimensions; LENGTH is overall

MAX_MISFIT = 5.0  # beyond this the part is none of the catalogue's
MAX_COST = 7.0  # a rare part has to fit better than a common one
MIN_LEAD = 1.7  # over the next size, or it is a near tie
MAX_WIDTH_SIGMA = 0.05  # relative; anything fits a blur
MAX_PITCH_MISFIT = 7.0  # now and then a pitch is not the thread's
PITCH_CREDIT = 1.5  # a pitch that agrees speaks for a size: by chance, about one in four would
UNLISTED_RARITY = 4.0  # a part that is not in stock gives no size, but a far better fit takes one away
HEIGHT_TIE_BREAK = 0.3  # standards of one size often differ in height alone

# For width, diameter, height and overall length: the errors that rendered training scenes do not show.
SIGMA_FLOORS_MM = np.array([0.06, 0.1, 0.15, 0.06])
SIGMA_FLOORS = np.array([0.004, 0.012, 0.03, 0.002])  # the same, in proportion
# A large silhouette shows its width and diameter far better. A nut's bore then ends at its thread's crests.
OUTLINE_FLOOR_SHARES = np.array([0.75, 0.5, 1, 1])
OUTLINE_BORE_SHARE = 0.3  # of the usual band
# Errors of scale that are tried, in sigmas, with their costs. Parts more often seem too large than too small.
SCALE_TRIALS = np.array(
    [(0, -3, -2, -1.5, -1, -0.5, 0.6, 1.3), (0, 2.2, 1.2, 0.7, 0.2, 0, 0.8, 1.8)], np.float32
)
# A shadow passes for metal. So a part that seems too wide, or a bore too narrow, is less of a misfit.
TOO_WIDE_WEIGHTS = {"screw": 0.5, "washer": 0.75}
NARROW_BORE_WEIGHTS = {"washer": 0.65}
WIDTH_WINDOW = 1.3  # parts that differ more than this factor in width are not even compared

# How far under its nominal width a real part may be, besides WIDTH_SLACK_MM. A sharp rim falls shortest.
LEAST_WIDTH = {"pan": 0.965, "countersunk": 0.95}
USUAL_LEAST_WIDTH = 0.98
WIDTH_SLACK_MM = 0.1
POINTED_PITCHES = (0.3, 0.8)  # in diameters: wood and tapping screws follow no one standard
ANY = (-np.inf, np.inf)

# What real parts measure, as shares of the nominal dimension unless the name says mm.
LEAST_NUT_BORE = 0.97
LEAST_BORE_WITHOUT_PITCH = 0.75  # of the thread's diameter
MOST_WASHER_BORE = 1.02
WASHER_BORE_SLACK_MM = 0.15
FLAT_HEIGHTS = (0.7, 1.25)
HEAD_HEIGHTS = (0.85, 1.1)
UNDERSIZE_MM = 0.06  # of a shank, as in classes 6g and 2A
UNDERSIZE_PITCHES = 0.16  # and this much more
PITCHES_PER_DIAMETER = 6  # where no pitch is stated
LENGTH_SLACK = 0.006
LENGTH_SLACK_MM = 0.15
SHORT_SLACK_MM = 0.1  # more, towards short


class Match(NamedTuple):
    """The catalogue's likeliest part of one kind."""

    nearest: Spec | None  # None if even that one does not fit
    misfit: float  # for comparing kinds; at most MAX_MISFIT
    proven: bool  # whether every other size is clearly less likely
    height_mm: float = 0.0  # the mean of that size's standards, each by how well it fits

    @property
    def spec(self) -> Spec | None:
        """The part that may be reported."""
        return self.nearest if self.proven else None


NO_MATCH = Match(None, MAX_MISFIT, False)


def tolerance_bands_mm(spec: Spec) -> list[tuple[float, float]]:
    """What real parts measure: width, diameter, height, overall length and pitch."""
    least_width = LEAST_WIDTH.get(spec.kind.head or "", USUAL_LEAST_WIDTH)
    widths = (least_width * spec.width_mm - WIDTH_SLACK_MM, spec.width_mm)
    if spec.kind.family == "screw":
        return [widths, *_screw_bands_mm(spec)]
    if spec.kind.family == "nut":
        # The bore looks anything from the thread's crests to its roots, by the light and the chamfer.
        bores = (LEAST_NUT_BORE * spec.diameter_mm, spec.diameter_mm + spec.pitch_mm)
        if not spec.pitch_mm:
            bores = (LEAST_BORE_WITHOUT_PITCH * spec.thread_mm, spec.thread_mm)
    else:
        bores = (spec.diameter_mm, MOST_WASHER_BORE * spec.diameter_mm + WASHER_BORE_SLACK_MM)
    heights = (FLAT_HEIGHTS[0] * spec.height_mm, FLAT_HEIGHTS[1] * spec.height_mm)
    return [widths, bores, heights, ANY, ANY]


@lru_cache(maxsize=2)
def catalogue_bands_mm(catalogue: Catalogue) -> np.ndarray:
    """(specs, 5, 2) the tolerance bands of its parts, and then of the unlisted ones."""
    specs = catalogue.specs + catalogue.unlisted
    return np.array([tolerance_bands_mm(spec) for spec in specs], np.float32).reshape(-1, 5, 2)


def _screw_bands_mm(spec: Spec) -> list[tuple[float, float]]:
    undersize_mm = UNDERSIZE_MM + UNDERSIZE_PITCHES * (spec.pitch_mm or spec.thread_mm / PITCHES_PER_DIAMETER)
    diameters = (spec.diameter_mm - undersize_mm, spec.diameter_mm)
    heights = (HEAD_HEIGHTS[0] * spec.height_mm, HEAD_HEIGHTS[1] * spec.height_mm)

    slack_mm = LENGTH_SLACK_MM + LENGTH_SLACK * spec.axis_mm
    lengths = (spec.axis_mm - slack_mm - SHORT_SLACK_MM, spec.axis_mm + slack_mm)
    if spec.inch:  # ASME allows them to be short, but never long
        lengths = (spec.axis_mm - 2 * slack_mm - SHORT_SLACK_MM, spec.axis_mm)

    pitches = (spec.pitch_mm, spec.pitch_mm) if spec.pitch_mm else ANY
    if spec.kind.pointed:
        pitches = (POINTED_PITCHES[0] * spec.thread_mm, POINTED_PITCHES[1] * spec.thread_mm)
    return [diameters, heights, lengths, pitches]


@dataclass(frozen=True)
class Candidates:
    """The parts of one kind that are about as wide as a measured part."""

    specs: list[Spec]
    misfits: np.ndarray
    rarities: np.ndarray
    inch: np.ndarray
    listed: np.ndarray
    size_numbers: np.ndarray  # equal for parts that have one size and length
    heights_mm: np.ndarray
    height_misfits: np.ndarray  # in sigmas, from the middle of the band
    sharp: bool  # whether the part was measured well enough for any size

    @property
    def inch_log_odds(self) -> float:
        """How much better an inch part fits than a metric one."""
        costs = self.misfits + self.rarities + USUAL_LOG_ODDS * self.inch
        metric_cost = costs.min(initial=MAX_MISFIT, where=self.listed & ~self.inch)
        return float(metric_cost - costs.min(initial=MAX_MISFIT, where=self.listed & self.inch))

    def match(self, inch_bonus: float = 0.0) -> Match:
        """`inch_bonus` is what other parts say. It does not count against what the user has in stock."""
        if not self.listed.any():
            return NO_MATCH
        affected = self.inch if inch_bonus > 0 else self.inch & (self.rarities > 0)
        costs = self.misfits + self.rarities - inch_bonus * affected
        best = np.where(self.listed, costs + HEIGHT_TIE_BREAK * self.height_misfits, np.inf).argmin()
        misfit = max(self.misfits.item(best), costs.item(best) * MAX_MISFIT / MAX_COST)
        if misfit >= MAX_MISFIT:
            return NO_MATCH
        same_size = self.size_numbers == self.size_numbers[best]
        lead = costs.min(initial=np.inf, where=~same_size) - costs[best]
        height_costs = (costs + self.height_misfits)[same_size]
        weights = np.exp(height_costs.min() - height_costs)
        height_mm = float(weights @ self.heights_mm[same_size] / weights.sum())
        return Match(self.specs[best], misfit, self.sharp and bool(lead > MIN_LEAD), height_mm)


class Sizer:
    """The catalogue's parts of one kind, from the narrowest to the widest."""

    def __init__(self, catalogue: Catalogue, kind: Kind) -> None:
        specs = catalogue.specs + catalogue.unlisted
        rows = [row for row, spec in enumerate(specs) if spec.kind.name == kind.name]
        rows.sort(key=lambda row: specs[row].width_mm)
        self._specs = [specs[row] for row in rows]
        self._listed = np.array(rows, int) < len(catalogue.specs)
        self._widths_mm = np.array([spec.width_mm for spec in self._specs])
        self._nominal_heights_mm = np.array([spec.height_mm for spec in self._specs])
        self._rarities = np.array([spec.rarity for spec in self._specs]) + UNLISTED_RARITY * ~self._listed
        self._inch = np.array([spec.inch for spec in self._specs], bool)
        names = [f"{spec.size} {spec.length_mm or 0:g}" for spec in self._specs]
        self._size_numbers = np.unique(names, return_inverse=True)[1]
        self._low_mm, self._high_mm = np.ascontiguousarray(catalogue_bands_mm(catalogue)[rows].T)
        self._too_wide_weight = TOO_WIDE_WEIGHTS.get(kind.family or "", 1)
        self._narrow_bore_weight = NARROW_BORE_WEIGHTS.get(kind.family or "", 1)
        self._outline_high_mm = self._high_mm.copy()
        if kind.family == "nut":
            bands_mm = self._high_mm[DIAMETER] - self._low_mm[DIAMETER]
            has_pitch = np.array([spec.pitch_mm > 0 for spec in self._specs], bool)
            self._outline_high_mm[DIAMETER] -= has_pitch * (1 - OUTLINE_BORE_SHARE) * bands_mm
        self._heights_mm = (self._low_mm[HEIGHT] + self._high_mm[HEIGHT]) / 2

    def weigh(
        self,
        measured_mm: np.ndarray,
        sigmas_mm: np.ndarray,
        pitch: Pitch | None = None,
        scale_sigma: float = 0.0,
        is_silhouette: bool = False,
    ) -> Candidates:
        """Given the width, diameter, height and overall length. `scale_sigma` is an error that all share."""
        width_mm = measured_mm[WIDTH]
        rows = slice(*self._widths_mm.searchsorted((width_mm / WIDTH_WINDOW, width_mm * WIDTH_WINDOW)))
        floors_mm = SIGMA_FLOORS_MM + SIGMA_FLOORS * measured_mm
        high_mm = self._high_mm
        if is_silhouette:
            floors_mm *= OUTLINE_FLOOR_SHARES
            high_mm = self._outline_high_mm
        sigmas_mm = np.hypot(sigmas_mm, floors_mm)
        steps, costs = SCALE_TRIALS if scale_sigma else SCALE_TRIALS[:, :1]
        bands_mm = self._low_mm[:, rows], high_mm[:, rows]
        misfits = self._misfits(bands_mm, measured_mm, sigmas_mm, pitch, 1 + steps * np.float32(scale_sigma))
        misfits = (misfits + costs[:, None]).min(axis=0)
        off_height = np.abs(self._heights_mm[rows] - measured_mm[HEIGHT]) / sigmas_mm[HEIGHT]
        return Candidates(
            specs=self._specs[rows],
            misfits=misfits,
            rarities=self._rarities[rows],
            inch=self._inch[rows],
            listed=self._listed[rows],
            size_numbers=self._size_numbers[rows],
            heights_mm=self._nominal_heights_mm[rows],
            height_misfits=off_height,
            sharp=bool(sigmas_mm[WIDTH] < MAX_WIDTH_SIGMA * width_mm),
        )

    def _misfits(
        self,
        bands_mm: tuple[np.ndarray, np.ndarray],
        measured_mm: np.ndarray,
        sigmas_mm: np.ndarray,
        pitch: Pitch | None,
        scales: np.ndarray,
    ) -> np.ndarray:
        """(scales, rows)."""
        unscaled_mm = np.array([*measured_mm.tolist(), pitch.mm if pitch else 0], np.float32)
        seen_mm = unscaled_mm[:, None] * scales[:, None, None]
        low_mm, high_mm = bands_mm
        under_mm = low_mm - seen_mm
        over_mm = seen_mm - high_mm
        under_mm[:, DIAMETER] *= self._narrow_bore_weight
        over_mm[:, WIDTH] *= self._too_wide_weight
        outside_mm = np.maximum(np.maximum(under_mm, over_mm), 0)
        misfits = (1 / sigmas_mm).astype(np.float32) @ outside_mm[:, :PITCH]
        if pitch:
            pitch_misfits = outside_mm[:, PITCH] / (pitch.sigma * pitch.mm)
            misfits += np.minimum(pitch_misfits, MAX_PITCH_MISFIT) - PITCH_CREDIT
        return misfits

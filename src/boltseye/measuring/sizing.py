"""From measured dimensions to a catalogue size, or to none: a wrong size ends in the wrong bin."""

from typing import NamedTuple

import numpy as np

from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import Kind

# A misfit is the sum, over the dimensions, of how many sigmas each lies outside its tolerance band.
MAX_MISFIT = 5.0  # beyond this the part is none of the catalogue's
MIN_LEAD = 2.0  # over the next size, or it is a near tie
MAX_WIDTH_SIGMA = 0.05  # relative; anything fits a blur
SIGMA_FLOORS_MM = np.array([0.04, 0.05, 0.15, 0.06])  # what rendered training scenes do not show
SIGMA_FLOORS = np.array([0.004, 0.012, 0.03, 0.002])  # the same, in proportion
HEIGHT_TIE_BREAK = 0.3  # standards of one size often differ in height alone


class Match(NamedTuple):
    """The catalogue's nearest part of one kind."""

    nearest: Spec | None  # None if even the nearest does not fit
    misfit: float  # at most MAX_MISFIT
    proven: bool  # whether every other size fits clearly worse

    @property
    def spec(self) -> Spec | None:
        """The part that may be reported."""
        return self.nearest if self.proven else None


NO_MATCH = Match(None, MAX_MISFIT, False)


def tolerance_bands_mm(spec: Spec) -> list[tuple[float, float]]:
    """What real parts measure: width, diameter, height and a screw's overall length."""
    width, diameter, height, axis = spec.width_mm, spec.diameter_mm, spec.height_mm, spec.axis_mm
    widths = width * (0.98 if spec.kind.length_under_head else 0.95) - 0.1, width  # a sharp rim falls short
    if spec.kind.family == "screw":
        slack_mm = 0.15 + 0.006 * axis
        lengths = axis - slack_mm - 0.1, axis + slack_mm
        return [widths, (0.975 * diameter - 0.06, diameter), (0.85 * height, 1.1 * height), lengths]
    # A nut's bore looks anything from the thread's crests to its roots, by the light and the chamfer.
    bores = (
        (0.97 * diameter, diameter + spec.pitch_mm)
        if spec.kind.family == "nut"
        else (diameter, 1.02 * diameter + 0.15)
    )
    return [widths, bores, (0.7 * height, 1.25 * height), (-np.inf, np.inf)]


class Sizer:
    """The catalogue's parts of one kind."""

    def __init__(self, catalogue: Catalogue, kind: Kind) -> None:
        self._specs = [spec for spec in catalogue.specs if spec.kind == kind]
        bands_mm = np.array([tolerance_bands_mm(spec) for spec in self._specs]).reshape(-1, 4, 2)
        self._low_mm, self._high_mm = bands_mm.T
        self._names = np.unique(
            [f"{spec.size}x{spec.length_mm}" for spec in self._specs], return_inverse=True
        )[1]

    def match(self, measured_mm: np.ndarray, sigmas_mm: np.ndarray) -> Match:
        """Given the width, diameter, height and overall length."""
        if not self._specs:
            return NO_MATCH
        sigmas_mm = np.hypot(sigmas_mm, SIGMA_FLOORS_MM + SIGMA_FLOORS * measured_mm)
        under_mm = self._low_mm - measured_mm[:, None]
        over_mm = measured_mm[:, None] - self._high_mm
        misfits = 1 / sigmas_mm @ np.maximum(np.maximum(under_mm, over_mm), 0)
        off_height = np.abs(under_mm[2] - over_mm[2]) / 2 / sigmas_mm[2]
        best = (misfits + HEIGHT_TIE_BREAK * off_height).argmin()
        if misfits[best] >= MAX_MISFIT:
            return NO_MATCH
        lead = misfits.min(initial=np.inf, where=self._names != self._names[best]) - misfits[best]
        sharp = sigmas_mm[0] < MAX_WIDTH_SIGMA * measured_mm[0]
        return Match(self._specs[best], float(misfits[best]), bool(lead > MIN_LEAD and sharp))

"""From measured dimensions to a catalogue size, or to none: a wrong size ends in the wrong bin."""

from collections.abc import Sequence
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


class Fit(NamedTuple):
    nearest: Spec | None
    misfit: float
    proven: bool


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
    def __init__(self, catalogue: Catalogue, kinds: Sequence[Kind]) -> None:
        self._specs = [[spec for spec in catalogue.specs if spec.kind == kind] for kind in kinds]
        self._bands = [
            np.array([tolerance_bands_mm(spec) for spec in specs]).reshape(-1, 4, 2).T
            for specs in self._specs
        ]
        self._names = [
            np.unique([f"{spec.size}x{spec.length_mm}" for spec in specs], return_inverse=True)[1]
            for specs in self._specs
        ]

    def identify(
        self, log_kinds: np.ndarray, measured_mm: np.ndarray, sigmas_mm: np.ndarray
    ) -> tuple[int, Fit]:
        """Among kinds that look nearly as likely, prefer one that is made in these dimensions."""
        rivals = np.flatnonzero(log_kinds > log_kinds.max() - MAX_MISFIT).tolist()
        fits = {kind: self.fit(kind, measured_mm, sigmas_mm) for kind in rivals}
        best = max(rivals, key=lambda kind: log_kinds[kind] - min(fits[kind].misfit, MAX_MISFIT))
        return best, fits[best]

    def fit(self, kind: int, measured_mm: np.ndarray, sigmas_mm: np.ndarray) -> Fit:
        """The part of this kind that is nearest in width, diameter, height and overall length."""
        if not self._specs[kind]:
            return Fit(None, np.inf, False)
        (low_mm, high_mm), names = self._bands[kind], self._names[kind]
        outside_mm = np.maximum(np.maximum(low_mm - measured_mm[:, None], measured_mm[:, None] - high_mm), 0)
        sigmas_mm = np.hypot(sigmas_mm, SIGMA_FLOORS_MM + SIGMA_FLOORS * measured_mm)
        misfits = 1 / sigmas_mm @ outside_mm
        # Standards of one size often differ in height alone: of those that fit, take the nearest.
        best = (misfits + 0.3 * np.abs((low_mm[2] + high_mm[2]) / 2 - measured_mm[2]) / sigmas_mm[2]).argmin()
        lead = misfits.min(initial=np.inf, where=names != names[best]) - misfits[best]
        proven = (
            misfits[best] < MAX_MISFIT and lead > MIN_LEAD and sigmas_mm[0] < MAX_WIDTH_SIGMA * measured_mm[0]
        )
        return Fit(self._specs[kind][best], float(misfits[best]), bool(proven))

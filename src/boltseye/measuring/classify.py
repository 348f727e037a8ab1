"""Step 3, classify: the one place where a part gets its kind, its size and its score.

The two networks give a first guess, which the fit needs for its solid. `decide` then adds what was measured.
"""

import math
from dataclasses import dataclass

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.measuring.fit import Fits
from boltseye.measuring.gauge import Readings
from boltseye.measuring.sizing import MAX_MISFIT, NO_MATCH, Match, Sizer
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import FAMILY_KINDS, Kind

DETECTOR_WEIGHT = 0.5  # in choosing the kind, against the gauge's one
MIN_DETECTOR_CHANCE = 1e-4  # so that the detector alone rules out no kind


@dataclass(frozen=True)
class Guesses:
    """What N parts look like. The family is final; the kind within it is not."""

    log_kinds: np.ndarray  # (N, K) over the gauge's kinds; minus infinity outside the part's family
    kinds: tuple[Kind, ...]  # the likeliest
    lying: np.ndarray  # (N,) screws on their side


@dataclass(frozen=True)
class Verdicts:
    """What N parts are."""

    kinds: tuple[Kind, ...]
    matches: tuple[Match, ...]  # in the catalogue
    scores: np.ndarray  # (N,)


class Classifier:
    def __init__(self, kinds: tuple[Kind, ...], catalogue: Catalogue, provisional: bool) -> None:
        """`kinds` are the gauge's. Only `provisional` detections may change their score or their family."""
        self.kinds = kinds
        self._provisional = provisional
        self._known_names = {kind.name for kind in kinds + FAMILY_KINDS}
        self._sizers = [Sizer(catalogue, kind) for kind in kinds]
        self._same_family = np.array([[one.family == other.family for one in kinds] for other in kinds])
        self._is_split = np.array([kind.split for kind in kinds])
        self._covering: dict[tuple[Kind, ...], np.ndarray] = {}

    def knows(self, kind: Kind) -> bool:
        """Whether the gauge can say anything about a part that a detector calls so."""
        return kind.name in self._known_names

    def guess(self, detections: Detections, readings: Readings) -> Guesses:
        """Both networks' opinions together."""
        covering = self._covered_by(detections.kinds)
        if self._provisional:
            detector_chances = detections.kind_probabilities @ covering + MIN_DETECTOR_CHANCE
            log_kinds = readings.log_kinds + DETECTOR_WEIGHT * np.log(detector_chances)
        else:
            allowed = covering[detections.kind_probabilities.argmax(axis=1)]
            log_kinds = np.where(allowed, readings.log_kinds, -np.inf)

        # Choose the family first: five unsure kinds of screw outweigh one unsure washer.
        chances = np.exp(log_kinds - log_kinds.max(axis=1, keepdims=True))
        family_chances = chances @ self._same_family
        log_kinds = np.where(self._same_family[family_chances.argmax(axis=1)], log_kinds, -np.inf)
        kinds = tuple(self.kinds[index] for index in log_kinds.argmax(axis=1))
        lying = np.array([kind.lies_down for kind in kinds]) & ~readings.upended
        return Guesses(log_kinds, kinds, lying)

    def decide(
        self,
        detections: Detections,
        readings: Readings,
        guesses: Guesses,
        fits: Fits | None,
        whole: np.ndarray,
    ) -> Verdicts:
        """`fits` is None without a calibration."""
        kinds = list(guesses.kinds)
        matches = [NO_MATCH] * len(kinds)
        if fits:
            log_kinds = guesses.log_kinds + fits.split_log_odds[:, None] * self._is_split
            measured_mm = fits.dimensions_mm
            sigmas_mm = fits.dimension_sigmas_mm
            for row in np.flatnonzero(whole & ~readings.upended):
                kinds[row], matches[row] = self._identify(log_kinds[row], measured_mm[row], sigmas_mm[row])

        scores = detections.scores
        if self._provisional:
            false_alarm = 1 - scores * readings.is_part
            has_size = np.array([match.proven for match in matches])
            false_alarm[has_size] **= 2  # a mark on the table seldom has a size, so that is a second vote
            scores = 1 - false_alarm
        return Verdicts(tuple(kinds), tuple(matches), scores)

    def least_detection_score(self, min_score: float) -> float:
        """Below this, not even a catalogue size brings a detection up to `min_score`."""
        return 1 - math.sqrt(1 - min_score) if self._provisional else min_score

    def _identify(
        self, log_kinds: np.ndarray, measured_mm: np.ndarray, sigmas_mm: np.ndarray
    ) -> tuple[Kind, Match]:
        """Among kinds that look nearly as likely, prefer one that is made in these dimensions."""
        rivals = np.flatnonzero(log_kinds > log_kinds.max() - MAX_MISFIT).tolist()
        matches = {index: self._sizers[index].match(measured_mm, sigmas_mm) for index in rivals}
        best = max(rivals, key=lambda index: log_kinds[index] - matches[index].misfit)
        return self.kinds[best], matches[best]

    def _covered_by(self, detector_kinds: tuple[Kind, ...]) -> np.ndarray:
        """(detector's kinds, gauge's kinds): whether the one may be the other, as a "nut" a lock nut."""
        if detector_kinds not in self._covering:
            table = [[theirs.covers(ours) for ours in self.kinds] for theirs in detector_kinds]
            self._covering[detector_kinds] = np.array(table)
        return self._covering[detector_kinds]

"""Step 3, classify: the one place where a part gets its kind, its size and its score.

The two networks give a first guess, which the fit needs for its solid. `decide` then adds what was measured.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from boltseye.detection.detections import Detections
from boltseye.measuring.fit import Fits
from boltseye.measuring.gauge import Readings
from boltseye.measuring.sizing import MAX_MISFIT, NO_MATCH, Candidates, Match, Sizer
from boltseye.measuring.split import split_log_odds
from boltseye.measuring.thread_systems import ThreadSystems
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import ANY_FASTENER, FAMILY_KINDS, KIND_BY_NAME, Kind

DETECTOR_WEIGHT = 0.5  # in choosing the kind, against the gauge's one
GAUGE_SCORE_WEIGHT = 0.6  # in the score, against the detector's one
NEUTRAL_IS_PART = 0.98  # the gauge is shown few false alarms, so with less than this it is in doubt
MIN_DETECTOR_CHANCE = 1e-4  # so that the detector alone rules out no kind
OUTLINE_WEIGHT = 8.0  # log odds against a kind whose head or tip a silhouette contradicts
MIN_CHANCE = 0.6  # of a kind within its family; with less, only the family is named
MIN_EVIDENT_CHANCE = 0.75  # likewise, for a kind that has to show its insert or its split
MIN_FAMILY_CHANCE = 0.75  # with less, the family is a guess, and no kind is named within it
MIN_RIVAL_CHANCE = 0.1  # a kind this likely has a say in the size and the heading of a bare family
MIN_LABEL_CHANCE = 0.6
MAX_STACKED = 0.3  # low, because gripping a stack costs more than leaving a part
MAX_STACKED_WITHOUT_SIZE = 0.1  # two parts together seldom have the dimensions of one
MAX_STACKED_NUT = 0.82  # with a kind and a size: a tall nut looks much like a thin one on another
MAX_STACKED_IF_LOW = 0.93  # a nut that fits a size and is less surely a stack has at most one part under it
SURE_SCORE = 0.8  # with less it may be a piece of a tool, and its height is not known
TALLEST_LOW_MM = 10  # two such nuts stay well under a head's travel height


@dataclass(frozen=True)
class Guesses:
    """What N parts look like. The family is final; the kind within it is not."""

    log_kinds: np.ndarray  # (N, K) over the gauge's kinds; minus infinity outside the part's family
    family_chances: np.ndarray  # (N,) that the family is right
    kinds: tuple[Kind, ...]  # the likeliest
    lying: np.ndarray  # (N,) screws on their side


@dataclass(frozen=True)
class Verdicts:
    """What N parts are."""

    kinds: tuple[Kind, ...]  # a bare family, where the picture does not tell more
    shapes: tuple[Kind, ...]  # the likeliest kind, even then
    matches: tuple[Match, ...]  # in the catalogue
    labels: tuple[str | None, ...]  # from the detector's classes
    scores: np.ndarray  # (N,)
    has_heading: np.ndarray  # (N,)
    has_height: np.ndarray  # (N,) not if it is upended or stacked
    is_low: np.ndarray  # (N,) a machine may pass over it all the same


class Classifier:
    def __init__(self, kinds: tuple[Kind, ...], catalogue: Catalogue, provisional: bool) -> None:
        """`kinds` are the gauge's. Only `provisional` detections may change their score or their family."""
        self.kinds = kinds
        self._provisional = provisional
        self._known_names = {kind.name for kind in kinds + FAMILY_KINDS}
        self._sizers = [Sizer(catalogue, kind) for kind in kinds]
        self._same_family = np.array([[one.family == other.family for one in kinds] for other in kinds])
        self._is_split = np.array([kind.split for kind in kinds])
        self._periods_deg = np.array([kind.period_deg or 0 for kind in kinds])
        self._covering: dict[tuple[Kind, ...], np.ndarray] = {}

    def knows(self, kind: Kind) -> bool:
        """Whether the gauge can say anything about a part that a detector calls so."""
        return kind.name in self._known_names or kind.id == ANY_FASTENER.id

    def guess(self, image: np.ndarray, detections: Detections, readings: Readings) -> Guesses:
        """Both networks' opinions together, and a look for a washer's split."""
        covering = self._covered_by(detections.kinds)
        detector_chances = detections.kind_probabilities @ covering + MIN_DETECTOR_CHANCE
        weighed = readings.log_kinds + DETECTOR_WEIGHT * np.log(detector_chances)
        allowed = covering[detections.kind_probabilities.argmax(axis=1)]
        confined = np.where(allowed, readings.log_kinds, -np.inf)
        log_kinds = np.where(self._are_provisional(detections)[:, None], weighed, confined)

        # Choose the family first: five unsure kinds of screw outweigh one unsure washer.
        chances = softmax(log_kinds, axis=1)
        family_chances = chances @ self._same_family
        log_kinds = np.where(self._same_family[family_chances.argmax(axis=1)], log_kinds, -np.inf)
        washers = np.flatnonzero(np.isfinite(log_kinds[:, self._is_split]).any(axis=1))
        if len(washers):
            log_kinds[washers] += split_log_odds(image, readings[washers])[:, None] * self._is_split
        kinds = tuple(self.kinds[index] for index in log_kinds.argmax(axis=1))
        lying = np.array([kind.lies_down for kind in kinds]) & ~readings.upended
        return Guesses(log_kinds, family_chances.max(axis=1), kinds, lying)

    def decide(
        self,
        detections: Detections,
        readings: Readings,
        guesses: Guesses,
        fits: Fits | None,
        whole: np.ndarray,
        systems: ThreadSystems,
    ) -> Verdicts:
        """`fits` is None without a calibration."""
        log_kinds = guesses.log_kinds.copy()
        rival_matches: list[dict[int, Match]] = [{} for _ in whole]
        if fits:
            for row, silhouette in enumerate(fits.silhouettes):
                if silhouette:
                    log_kinds[row] -= OUTLINE_WEIGHT * np.array(
                        [silhouette.contradicts(kind) for kind in self.kinds]
                    )
            rival_matches = self._match_sizes(readings, log_kinds, fits, whole, systems)
            # Among kinds that look nearly as likely, prefer one that is made in these dimensions.
            for row, matches_by_kind in enumerate(rival_matches):
                for index, match in matches_by_kind.items():
                    log_kinds[row, index] += MAX_MISFIT - match.misfit

        chances = softmax(log_kinds, axis=1)
        shapes = tuple(self.kinds[index] for index in chances.argmax(axis=1))
        kinds = tuple(map(_named, shapes, chances.max(axis=1), guesses.family_chances))
        matches = tuple(map(_agreed_match, kinds, chances, rival_matches))

        # A nut that may be square or hexagonal has no corner to point at.
        periods_deg = np.array([kind.period_deg or 0 for kind in kinds])
        other_symmetry = (chances * (self._periods_deg != periods_deg[:, None])).sum(axis=1)
        is_bare = np.array([kind.is_bare_family for kind in kinds])
        has_heading = (periods_deg > 0) & ~readings.upended & ~(is_bare & (other_symmetry > MIN_RIVAL_CHANCE))

        has_size = np.array([match.proven for match in matches], bool)
        scores = detections.scores
        provisional = self._are_provisional(detections)
        if self._provisional:
            false_alarm = 1 - _joint_scores(scores, readings.is_part)
            false_alarm[has_size] **= 2  # a mark on the table seldom has a size, so that is a second vote
            if fits:  # so is a standing pose, since a machine would run into a screw that is dismissed
                is_screw = np.array([kind.lies_down for kind in kinds], bool)
                false_alarm[is_screw & readings.upended & whole] **= 2
            scores = np.where(provisional, 1 - false_alarm, scores)
        is_doubtful = provisional & (scores < SURE_SCORE)
        has_height, is_low = _judge_heights(kinds, matches, has_size, readings, is_doubtful, fits is not None)
        labels = self._labels(detections)
        return Verdicts(kinds, shapes, matches, labels, scores, has_heading, has_height, is_low)

    def least_detection_score(self, min_score: float) -> float:
        """A detection that scores less is not worth a second look, which would seldom rescue it."""
        return 1 - math.sqrt(1 - min_score) if self._provisional else min_score

    def _match_sizes(
        self, readings: Readings, log_kinds: np.ndarray, fits: Fits, whole: np.ndarray, systems: ThreadSystems
    ) -> list[dict[int, Match]]:
        """For each part, the catalogue's best match for each kind that it may be."""
        dimensions_mm = fits.dimensions_mm
        sigmas_mm = fits.dimension_sigmas_mm
        weighed: list[dict[int, Candidates]] = [{} for _ in whole]
        inch_log_odds = np.zeros(len(whole))
        for row in np.flatnonzero(whole & ~readings.upended).tolist():
            for index in np.flatnonzero(log_kinds[row] > log_kinds[row].max() - MAX_MISFIT).tolist():
                measured_mm = dimensions_mm[row] * (fits.width_gain(row, self.kinds[index]), 1, 1, 1)
                weighed[row][index] = self._sizers[index].weigh(
                    measured_mm,
                    sigmas_mm[row],
                    fits.pitches[row],
                    fits.scale_sigmas.item(row),
                    is_silhouette=fits.silhouettes[row] is not None,
                )
            inch_log_odds[row] = readings.is_part[row] * weighed[row][log_kinds[row].argmax()].inch_log_odds
        bonuses = systems.inch_bonuses(inch_log_odds).tolist()
        return [
            {index: candidates.match(bonus) for index, candidates in by_kind.items()}
            for by_kind, bonus in zip(weighed, bonuses, strict=True)
        ]

    def _labels(self, detections: Detections) -> tuple[str | None, ...]:
        """Our detector gives a label only if it is fairly sure. A user's own has the last word."""
        labels = [kind.label for kind in detections.likeliest_kinds]
        for row, label in enumerate(labels):
            if label and self._provisional:
                its_classes = [kind.label == label for kind in detections.kinds]
                if detections.kind_probabilities[row, its_classes].sum() < MIN_LABEL_CHANCE:
                    labels[row] = None
        return tuple(labels)

    def _are_provisional(self, detections: Detections) -> np.ndarray:
        """A labelled class was trained on the user's own photos, and a "bad nut" may look like no nut."""
        return np.array([self._provisional and not kind.label for kind in detections.likeliest_kinds], bool)

    def _covered_by(self, detector_kinds: tuple[Kind, ...]) -> np.ndarray:
        """(detector's kinds, gauge's kinds): whether the one may be the other, as a "nut" a lock nut."""
        if detector_kinds not in self._covering:
            table = [[theirs.covers(ours) for ours in self.kinds] for theirs in detector_kinds]
            self._covering[detector_kinds] = np.array(table)
        return self._covering[detector_kinds]


def _joint_scores(detected: np.ndarray, is_part: np.ndarray) -> np.ndarray:
    """The two networks' log odds add up, so a gauge that is sure rescues a part that the detector doubts."""
    gauge_log_odds = logit(np.clip(is_part, 1e-4, 1 - 1e-4)) - logit(NEUTRAL_IS_PART)
    joint = expit(logit(detected) + GAUGE_SCORE_WEIGHT * gauge_log_odds)
    return np.minimum(joint, np.sqrt(is_part))  # and one that sees no part overrules it


def _judge_heights(
    kinds: tuple[Kind, ...],
    matches: tuple[Match, ...],
    has_size: np.ndarray,
    readings: Readings,
    is_doubtful: np.ndarray,
    measured: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """(N,) whether each part's height is known, and (N,) whether it is low even if not."""
    is_nut = np.array([kind.family == "nut" for kind in kinds], bool)
    has_kind = np.array([not kind.is_bare_family for kind in kinds], bool)
    most_stacked = np.where(is_nut & has_kind & has_size, MAX_STACKED_NUT, MAX_STACKED)
    most_stacked[~has_size & measured] = MAX_STACKED_WITHOUT_SIZE
    rests_alone = ~readings.upended & (readings.stacked < most_stacked)

    is_thin = np.array([match.height_mm < TALLEST_LOW_MM for match in matches], bool)
    is_low_nut = is_nut & is_thin & has_size & (readings.stacked < MAX_STACKED_IF_LOW)

    is_flat = np.array([not kind.lies_down for kind in kinds], bool)
    return rests_alone & ~is_doubtful, is_low_nut | (rests_alone & is_doubtful & is_flat)


def _named(likeliest: Kind, chance: float, family_chance: float) -> Kind:
    needs_evidence = likeliest.collar or likeliest.split
    least_chance = MIN_EVIDENT_CHANCE if needs_evidence else MIN_CHANCE
    if chance >= least_chance and family_chance >= MIN_FAMILY_CHANCE:
        return likeliest
    return KIND_BY_NAME[str(likeliest.family)]


def _agreed_match(kind: Kind, chances: np.ndarray, matches: dict[int, Match]) -> Match:
    """The likeliest kind's. A bare family has a size only if all the kinds that it may be agree on it."""
    best = matches.get(int(chances.argmax()), NO_MATCH)
    if not kind.is_bare_family:
        return best
    specs = [match.spec for index, match in matches.items() if chances[index] > MIN_RIVAL_CHANCE]
    sizes = {spec and (spec.size, spec.length_mm) for spec in specs}
    return best._replace(proven=best.proven and len(sizes) == 1)

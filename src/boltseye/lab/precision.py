"""Precision against recall, and the area under that curve, by COCO's rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

IOUS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MOST_PARTS = 100  # of one class in one picture
HIT = 1
FALSE = 0
EXCUSED = -1


class Ranked(NamedTuple):
    """One class in one picture."""

    labelled: int
    scores: np.ndarray  # (N,)
    verdicts: np.ndarray  # (IOUS, N)


Ranking = dict[str, Ranked]


def rank(
    overlaps: np.ndarray, parts: Sequence[tuple[str, float]], labels: Sequence[tuple[str, bool]]
) -> Ranking:
    """`parts` are class and score, best first; `labels` are class and whether to ignore it."""
    ranking = {}
    counts = Counter(name for name, ignore in labels if not ignore)
    for name in {*counts, *(name for name, _ in parts)}:
        rows = [row for row, part in enumerate(parts) if part[0] == name][:MOST_PARTS]
        wanted, ignored = (
            overlaps[rows][:, [label == (name, ignore) for label in labels]] for ignore in (False, True)
        )
        verdicts = np.where(ignored.max(axis=1, initial=0) >= IOUS[:, None], EXCUSED, FALSE)
        free = np.ones((len(IOUS), counts[name]))
        for row in np.flatnonzero(wanted.max(axis=1, initial=0) >= IOUS[0]):
            offers = wanted[row] * free
            hits = offers.max(axis=1) >= IOUS
            verdicts[hits, row] = HIT
            free[hits, counts[name] - 1 - offers[hits, ::-1].argmax(axis=1)] = 0  # a tie goes to the last
        ranking[name] = Ranked(counts[name], np.array([parts[row][1] for row in rows]), verdicts)
    return ranking


def curves(rankings: Iterable[Ranking]) -> dict[str, np.ndarray]:
    """For each labelled class, (IOUS, RECALLS): the best precision to be had at that recall or more."""
    by_class = defaultdict(list)
    for ranking in rankings:
        for name, ranked in ranking.items():
            by_class[name].append(ranked)
    return {
        name: _curve(pictures)
        for name, pictures in sorted(by_class.items())
        if any(picture.labelled for picture in pictures)
    }


def _curve(pictures: list[Ranked]) -> np.ndarray:
    labelled, scores, verdicts = zip(*pictures, strict=True)
    ordered = np.concatenate(verdicts, axis=1)[:, np.argsort(-np.concatenate(scores), kind="stable")]
    hits = (ordered == HIT).cumsum(axis=1)
    counted = (ordered != EXCUSED).cumsum(axis=1)
    precisions = np.hstack([hits / np.maximum(counted, 1), np.zeros((len(IOUS), 1))])
    best = np.maximum.accumulate(precisions[:, ::-1], axis=1)[:, ::-1]
    recalls = hits / sum(labelled)
    return np.array([row[recall.searchsorted(RECALLS)] for row, recall in zip(best, recalls, strict=True)])

"""Which name a part gets, if any."""

from collections.abc import Sequence

import numpy as np

from boltseye.learning.appearance import Appearances
from boltseye.learning.distances import Distances
from boltseye.learning.examples import Example

FOLDS = 3
# A part may be as far from its name as most examples are from theirs, within these limits.
REACH_PERCENTILE = 95
ODD_EXAMPLES = 2  # so many of the farthest never count
REACH_LIMITS = (11, 19)
# Another light moves a part away from every name. So one that is far nearer to one name may be a little
# further from it: leads over the second name, and what they add to the reach.
CLEAR_LEADS = (8, 14)
EXTRA_REACHES = (0, 3)
MIN_LEAD = 0.8  # over the second name; it makes the first 1.5 times as likely
MIN_LEAD_WITHOUT_SCALE = 3  # names that differ only in size then differ by chance
MAX_MISTAKEN_SHARE = 0.3  # of the examples of two names that can be told apart


class Matcher:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._distances = Distances(examples)
        self.names = self._distances.names
        self._owners = self._distances.owners
        self._held_out = _held_out_distances(examples, self._distances)
        self._own = self._held_out[np.arange(len(examples)), self._owners]
        farthest_usual = np.sort(self._own)[max(len(examples) - 1 - ODD_EXAMPLES, 0)]
        self._reach = np.clip(min(np.percentile(self._own, REACH_PERCENTILE), farthest_usual), *REACH_LIMITS)

    def names_for(self, parts: Appearances) -> list[str | None]:
        """None for a part that is unlike all the names, or as like one as another."""
        min_leads = np.where(self._distances.lack_scale(parts), MIN_LEAD_WITHOUT_SCALE, MIN_LEAD)
        names = []
        for distances, min_lead in zip(self._distances.of(parts), min_leads, strict=True):
            best, *others = np.argsort(distances)
            lead = distances[others[0]] - distances[best] if others else min_lead
            reach = self._reach + np.interp(lead, CLEAR_LEADS, EXTRA_REACHES)
            names.append(self.names[best] if lead >= min_lead and distances[best] <= reach else None)
        return names

    def lookalikes(self) -> list[tuple[str, str]]:
        """Pairs of names whose examples are often taken for each other."""
        counts = np.bincount(self._owners)
        mistaken = np.zeros((len(counts), len(counts)))
        np.add.at(mistaken, self._owners, self._held_out < self._own[:, None] + MIN_LEAD)
        shares = (mistaken + mistaken.T) / (counts[:, None] + counts)
        pairs = np.argwhere(np.triu(shares > MAX_MISTAKEN_SHARE, 1))
        return [(self.names[one], self.names[other]) for one, other in pairs]


def _held_out_distances(examples: Sequence[Example], by_all: Distances) -> np.ndarray:
    """(examples, names) by cross-validation. Only a name's single example is never left out of the fit."""
    owners = by_all.owners
    counts = np.bincount(owners)
    appearances = Appearances.joined([example.appearance for example in examples])
    distances = by_all.of(appearances)
    ranks = np.zeros(len(owners), int)  # among the examples of its name
    for name, count in enumerate(counts):
        ranks[owners == name] = np.arange(count)
    for fold in range(FOLDS):
        left_out = (ranks % FOLDS == fold) & (counts[owners] > 1)
        if left_out.any():
            by_others = Distances([examples[row] for row in np.flatnonzero(~left_out).tolist()])
            columns = [by_others.names.index(name) for name in by_all.names]
            distances[left_out] = by_others.of(appearances[left_out])[:, columns]
    return distances

"""What the user should know about their examples."""

from collections.abc import Sequence

import numpy as np

from boltseye.learning.appearance import Appearances
from boltseye.learning.examples import Example, Learned
from boltseye.learning.matcher import MIN_LEAD, Matcher

FOLDS = 3
MAX_MISTAKEN_SHARE = 0.3  # of the examples of two names


def problems_of(learned: Learned) -> list[str]:
    """Each is a sentence."""
    if not learned.examples:
        return []
    problems = [
        f"{name!r} has only one example; add two more, with the part moved and turned."
        for name, count in learned.counts.items()
        if count == 1
    ]
    for one, other in lookalikes(learned.examples):
        problems.append(
            f"{one!r} and {other!r} cannot be told apart. If they differ only in size, take all the photos "
            "from one distance, or on the printed sheet."
        )
    return problems


def lookalikes(examples: Sequence[Example]) -> list[tuple[str, str]]:
    """Pairs of names whose examples are often taken for each other, when they are left out of the fit."""
    matcher = Matcher(examples)
    owners = np.array([matcher.names.index(example.name) for example in examples])
    counts = np.bincount(owners)
    appearances = Appearances.joined([example.appearance for example in examples])
    distances = matcher.distances(appearances)

    ranks = np.zeros(len(owners), int)  # among the examples of its name
    for name, count in enumerate(counts):
        ranks[owners == name] = np.arange(count)
    for fold in range(FOLDS):
        left_out = (ranks % FOLDS == fold) & (counts[owners] > 1)
        if left_out.any():
            others = Matcher([examples[row] for row in np.flatnonzero(~left_out).tolist()])
            columns = [others.names.index(name) for name in matcher.names]
            distances[left_out] = others.distances(appearances[left_out])[:, columns]

    own_distances = distances[np.arange(len(owners)), owners]
    mistaken = np.zeros((len(counts), len(counts)))
    np.add.at(mistaken, owners, distances < own_distances[:, None] + MIN_LEAD)
    shares = (mistaken + mistaken.T) / (counts[:, None] + counts)
    pairs = np.argwhere(np.triu(shares > MAX_MISTAKEN_SHARE, 1))
    return [(matcher.names[one], matcher.names[other]) for one, other in pairs]

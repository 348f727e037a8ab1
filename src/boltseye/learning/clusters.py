"""A centre for each name, and one spread for all of them, fitted so that a bad example does little harm."""

from dataclasses import dataclass
from typing import Self

import numpy as np

TAIL_DEGREES = 4  # of Student's t: a neighbour or a shadow now and then spoils a measurement
PRIOR_EXAMPLES = 4  # the prior spread counts as much as so many examples
PRIOR_FLOOR = 0.15  # of the prior, is always kept: copies of one photo must not make the spread zero
ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Clusters:
    centres: np.ndarray  # (K, D); NaN for a name without examples
    counts: np.ndarray  # (K,) of examples
    covariance: np.ndarray  # (D, D)

    @classmethod
    def fit(cls, points: np.ndarray, owners: np.ndarray, name_count: int, prior: np.ndarray) -> Self:
        """`owners` numbers the name of each of the (N, D) points. Rows with NaN are left out."""
        known = np.isfinite(points).all(axis=1)
        points = points[known]
        owners = owners[known]
        counts = np.bincount(owners, minlength=name_count)
        present = np.flatnonzero(counts)
        centres = np.full((name_count, len(prior)), np.nan)
        for name in present:
            centres[name] = np.median(points[owners == name], axis=0)

        # Expectation-maximisation: a point far from its centre gets less weight in the next round.
        weights = np.ones(len(points))
        degrees = len(points) - len(present) + PRIOR_EXAMPLES
        for _ in range(ROUNDS):
            misses = points - centres[owners]
            covariance = ((misses.T * weights) @ misses + PRIOR_EXAMPLES * prior) / degrees
            covariance += PRIOR_FLOOR * prior
            weights = (TAIL_DEGREES + len(prior)) / (TAIL_DEGREES + _squared_sigmas(misses, covariance))
            for name in present:
                centres[name] = np.average(points[owners == name], axis=0, weights=weights[owners == name])
        return cls(centres, counts, covariance)

    def distances(self, points: np.ndarray, more_covariance: np.ndarray | float = 0) -> np.ndarray:
        """(N, K) minus twice the log-likelihood, from 0 at a centre. NaN where either is unknown."""
        squares = _squared_sigmas(points[:, None] - self.centres, self.covariance + more_covariance)
        squares /= 1 + 1 / np.maximum(self.counts, 1)  # the centre is uncertain too
        return (TAIL_DEGREES + len(self.covariance)) * np.log1p(squares / TAIL_DEGREES)


def _squared_sigmas(misses: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The squared Mahalanobis distance."""
    return (misses @ np.linalg.inv(covariance) * misses).sum(axis=-1)

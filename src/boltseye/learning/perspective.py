"""Without a calibration, a part's size in pixels depends on where it lies. The examples show by how much."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltseye.learning.appearance import Appearances

PRIOR_SIGMAS = np.array([0.06, 0.06, 0.2])  # of the three slopes, for a usual tilt and lens
LEAST_SCATTER = 0.02  # of a part's log size, in one place
ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Perspective:
    picture_size: np.ndarray | None  # that of all the examples; None if they are crops, or of several sizes
    slopes: np.ndarray  # of the log size: along x, along y, and with the squared radius

    @classmethod
    def fit(cls, examples: Appearances, owners: np.ndarray) -> Self:
        """Ridge regression within each name. Photos from several distances give slopes of about zero."""
        sizes = np.unique(examples.picture_sizes, axis=0)
        slopes = np.zeros(len(PRIOR_SIGMAS))
        if len(sizes) > 1 or not sizes.all():
            return cls(None, slopes)
        terms = _less_own_means(_terms(examples.places), owners)
        log_sizes = _less_own_means(np.log(examples.dimensions_px), owners).mean(axis=1)
        degrees = max(len(owners) - len(set(owners)) - len(slopes), 1)
        for _ in range(ROUNDS):
            variance = np.square(log_sizes - terms @ slopes).sum() / degrees + LEAST_SCATTER**2
            ridge = np.diag(variance / PRIOR_SIGMAS**2)
            slopes = np.linalg.solve(terms.T @ terms + ridge, terms.T @ log_sizes)
        return cls(sizes[0], slopes)

    def is_other_camera(self, parts: Appearances) -> np.ndarray:
        """(N,) whether the part's picture has another size than that of all the examples."""
        if self.picture_size is None:
            return np.zeros(len(parts), bool)
        return (parts.picture_sizes != self.picture_size).any(axis=1)

    def log_dimensions(self, parts: Appearances) -> np.ndarray:
        """(N, 3) as they would be in the middle of the picture."""
        growths = np.where(self.is_other_camera(parts), 0, _terms(parts.places) @ self.slopes)
        return np.log(parts.dimensions_px) - growths[:, None]


def _terms(places: np.ndarray) -> np.ndarray:
    return np.column_stack([places, np.square(places).sum(axis=1)])


def _less_own_means(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    means = np.array([values[owners == name].mean(axis=0) for name in range(owners.max() + 1)])
    return values - means[owners]

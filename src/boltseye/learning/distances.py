"""How far a part's appearance is from each name.

The distance is the sum of three: in dimensions, in colour and in the gauge's features. Each is
measured against how much the examples of one name differ among themselves. So if the examples were taken
from several distances, their sizes in pixels differ, and only the proportions count.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from boltseye.learning.appearance import Appearances
from boltseye.learning.clusters import PRIOR_EXAMPLES, Clusters
from boltseye.learning.examples import Example
from boltseye.learning.perspective import Perspective

# What examples are expected to differ by, until they show otherwise: covariances of logarithms.
# A number that is added to the whole matrix scales all three dimensions together.
PRIOR_PX = np.diag(np.square([0.02, 0.04, 0.05])) + 0.02**2
PRIOR_MM = np.diag(np.square([0.02, 0.03, 0.04])) + 0.01**2
PRIOR_COLOUR = np.diag(np.square([0.15, 0.05, 0.04]))
PRIOR_FEATURE_NOISES = 3  # another photo moves the features so many times more than relighting one does
ANY_SCALE = 100.0  # a variance so large that the scale no longer counts
ANY_SCALE_COST = 4  # added to the distance, so that the examples' own scale wins where it fits

COLOUR_WEIGHT = 0.7
FEATURE_WEIGHT = 3
NEAREST_FEATURES = 0.3  # of the usual squared distance: nearer than that is no better


class Distances:
    def __init__(self, examples: Sequence[Example]) -> None:
        self.names = tuple(dict.fromkeys(example.name for example in examples))
        numbers = {name: number for number, name in enumerate(self.names)}
        owners = np.array([numbers[example.name] for example in examples])
        known = Appearances.joined([example.appearance for example in examples])
        count = len(self.names)
        self._perspective = Perspective.fit(known, owners)
        self._in_px = Clusters.fit(self._perspective.log_dimensions(known), owners, count, PRIOR_PX)
        self._in_mm = Clusters.fit(np.log(known.dimensions_mm), owners, count, PRIOR_MM)
        self._colours = Clusters.fit(known.colours, owners, count, PRIOR_COLOUR)

        self.owners = owners  # for each example, the number of its name
        self._counts = np.bincount(owners)
        self._mean_features = np.array([known.features[owners == name].mean(axis=0) for name in range(count)])
        noise = float(np.median([example.feature_noise for example in examples]))
        self._feature_variance = self._fit_feature_variance(known.features, owners, noise)

    def lack_scale(self, parts: Appearances) -> np.ndarray:
        """(N,) whether the part's size cannot be compared with the examples'."""
        has_mm = self._in_mm.counts.all() & np.isfinite(parts.dimensions_mm[:, 0])
        return self._perspective.is_other_camera(parts) & ~has_mm

    def of(self, parts: Appearances) -> np.ndarray:
        """(parts, names)."""
        colours = self._colours.distances(parts.colours)
        return (
            self._by_dimensions(parts) + COLOUR_WEIGHT * colours + FEATURE_WEIGHT * self._by_features(parts)
        )

    def _by_dimensions(self, parts: Appearances) -> np.ndarray:
        """In millimetres, where both the part and the name's examples have them."""
        log_px = self._perspective.log_dimensions(parts)
        in_px = self._in_px.distances(log_px)
        other_camera = self._perspective.is_other_camera(parts)
        if other_camera.any():
            by_proportions = self._in_px.distances(log_px, ANY_SCALE) + ANY_SCALE_COST
            in_px = np.where(other_camera[:, None], np.minimum(in_px, by_proportions), in_px)
        in_mm = self._in_mm.distances(np.log(parts.dimensions_mm))
        return np.where(np.isnan(in_mm), in_px, in_mm)

    def _by_features(self, parts: Appearances) -> np.ndarray:
        squares = cdist(parts.features, self._mean_features, "sqeuclidean")
        usual = self._feature_variance * (1 + 1 / self._counts)
        return np.log(np.maximum(squares / usual, NEAREST_FEATURES))

    def _fit_feature_variance(self, features: np.ndarray, owners: np.ndarray, noise: float) -> float:
        """The usual squared distance of a part's features from the true mean of its name."""
        counts = self._counts[owners]
        squares = np.square(features - self._mean_features[owners]).sum(axis=1)
        unbiased = (squares * counts)[counts > 1] / (counts[counts > 1] - 1)
        seen = max(float(np.median(unbiased)), noise) if len(unbiased) else 0
        degrees = len(owners) - len(self.names)
        return (degrees * seen + PRIOR_EXAMPLES * PRIOR_FEATURE_NOISES * noise) / (degrees + PRIOR_EXAMPLES)

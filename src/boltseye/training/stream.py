"""Endless batches. Rendering costs as much as learning, so each example is shown several times."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import cv2
import numpy as np

Example = TypeVar("Example")


class Pool(Generic[Example]):
    """Draws at random from recent examples, and makes a new one for every `uses` draws."""

    def __init__(
        self, make: Callable[[], Example], capacity: int, uses: float, rng: np.random.Generator
    ) -> None:
        self._make, self._capacity, self._uses, self._rng = make, capacity, uses, rng
        self._examples: list[Example] = []
        self._made = self._drawn = 0

    def draw(self) -> Example:
        # A young pool renders more, or its first examples would be shown far more often than the rest.
        young = self._made < self._capacity // 12
        self._drawn += 1
        if self._drawn >= (min(2, self._uses) if young else self._uses) or not self._examples:
            slot = self._made % self._capacity
            self._examples[slot : slot + 1] = [self._make()]
            self._made, self._drawn = self._made + 1, 0
            return self._examples[slot]
        return self._examples[self._rng.integers(len(self._examples))]


Batch = dict[str, np.ndarray]
Batches = Callable[[np.random.Generator], Iterator[Batch]]


def recolour(image: np.ndarray, rng: np.random.Generator, keep_hues: bool = False) -> np.ndarray:
    """Another white balance, saturation, contrast, black level and gamma."""
    saturation = rng.uniform(0.5, 1.5) * (rng.random() > 0.06 or keep_hues)
    cast_sigma = 0.16 if rng.random() < 0.15 and not keep_hues else 0.04
    gains = rng.lognormal(0, 0.15) * rng.lognormal(0, cast_sigma, 3)
    if rng.random() < 0.25:  # a hazy lens
        gains *= rng.uniform(0.35, 0.9)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * gains[:, None]
    if rng.random() < 0.1 and not keep_hues:
        mixing = rng.permutation(mixing)
    black_level = rng.normal(0, 10) + 110 * (1 - gains.mean())
    image = cv2.transform(image, np.column_stack([mixing, np.full(3, black_level)]))
    if rng.random() < 0.6:
        return image
    curve = 255 * np.linspace(0, 1, 256) ** rng.lognormal(0, 0.3)
    return cv2.LUT(image, np.rint(curve).astype(np.uint8))

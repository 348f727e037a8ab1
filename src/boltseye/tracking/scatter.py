"""How much the detector's answers wander while nothing happens."""

import math

import numpy as np


class Scatter:
    """A running root mean square, kept within limits. A still tray earns tight tolerances, a belt looser."""

    def __init__(self, least: float, most: float) -> None:
        self._least, self._most = least, most
        self.usual = math.sqrt(least * most)

    @property
    def tolerance(self) -> float:
        return 3.2 * self.usual

    def learn(self, errors: np.ndarray) -> None:
        """An outlier counts as barely tolerable, so that a real change teaches little."""
        if count := len(errors):
            held = np.minimum(errors, self.tolerance)
            usual = self.usual + min(0.02 * count, 0.3) * (math.sqrt(held @ held / count) - self.usual)
            self.usual = min(max(usual, self._least), self._most)

"""How much the detector's answers wander while nothing happens."""

import math

import numpy as np

TOLERANCE_SIGMAS = 3.2
RATE_PER_ERROR = 0.02  # the share of the way that each new error moves the mean
MAX_RATE = 0.3


class Scatter:
    """A running root mean square, kept within limits. A still tray earns tight tolerances, a belt looser."""

    def __init__(self, least: float, most: float) -> None:
        self._least = least
        self._most = most
        self.usual = math.sqrt(least * most)

    @property
    def tolerance(self) -> float:
        return TOLERANCE_SIGMAS * self.usual

    def learn(self, errors: np.ndarray) -> None:
        """An outlier counts as barely tolerable, so that a real change teaches little."""
        if not len(errors):
            return
        held = np.minimum(errors, self.tolerance)
        latest = math.sqrt(held @ held / len(errors))
        rate = min(RATE_PER_ERROR * len(errors), MAX_RATE)
        usual = self.usual + rate * (latest - self.usual)
        self.usual = min(max(usual, self._least), self._most)

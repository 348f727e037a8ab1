"""The motion that all parts share. A tray is a belt that stands still.

One Kalman filter for the surface, instead of one for each part: twenty parts measure its travel better than
one, a newcomer knows its velocity at once, and a hidden part is carried along.
"""

import math

import numpy as np

from boltseye.tracking.scatter import Scatter

# In grains and seconds.
WANDER = 0.5  # the variance that the velocity gains in a second
UNKNOWN_SPEED = 3000.0
STEADY_SIGMA = 3.0  # of the velocity; about 0.5 mm/s
JOLT = 60.0  # a change of velocity that spoils what was reckoned with the old one
SLOWEST = 6.0  # a belt slower than this is a tray


class Belt:
    def __init__(self, grain: float) -> None:
        self.travel = self.velocity = self._last_jolt = 0j
        self._grain = grain
        self.scatter = Scatter(0.7 * grain, 2.8 * grain)  # of a rough position
        self._resting = False
        self._elapsed_s = 0.0
        self._restart()

    @property
    def steady(self) -> bool:
        """Whether the velocity is known well enough to reach for a part."""
        return self._resting or self._velocity_variance < (STEADY_SIGMA * self._grain) ** 2

    def advance(self, elapsed_s: float) -> None:
        self._elapsed_s = elapsed_s
        if self._resting:
            return
        self.travel += self.velocity * elapsed_s
        self._spread(elapsed_s)

    def correct(self, misses: np.ndarray, quorum: int) -> bool:
        """Learn from how far the parts are from where they were expected. True if the belt was jolted.

        A belt that starts or stops makes most parts miss by the same. At least `quorum` must.
        """
        distances, was_velocity = np.abs(misses), self.velocity
        unsure = 0.0 if self.steady else self._travel_variance
        usual = misses[distances < math.sqrt(self.scatter.tolerance**2 + 20 * unsure)]
        if 2 * len(usual) < len(misses) and len(agreeing := self._jolt(misses, quorum)):
            usual, self._resting = agreeing, False
            self._restart()
            self._spread(self._elapsed_s)
        elif self.steady:
            self.scatter.learn(distances)
        elif len(usual):
            usual = usual[np.abs(usual - _median(usual)) <= 2 * self.scatter.tolerance + 0.1 * np.abs(usual)]
        if not len(usual):
            self.coast()
        elif not self._resting:
            self._update(complex(usual.mean()), self.scatter.usual**2 * (0.1 + 0.5 / len(usual)))
        return abs(self.velocity - was_velocity) > JOLT * self._grain

    def coast(self) -> None:
        """No part to learn from. The next ones are placed by the travel as it stands, so it is right."""
        self._travel_variance, self._covariance = self.scatter.usual**2 / 2, 0.0

    def _jolt(self, misses: np.ndarray, quorum: int) -> np.ndarray:
        """The misses that prove a jolt, if any do."""
        jolt = complex(misses[np.abs(misses - _median(misses)).argmin()])
        agreeing = misses[np.abs(misses - jolt) < self.scatter.tolerance + 0.1 * abs(jolt)]
        # One or two parts must miss the same way twice: after a stray detection they miss the opposite way.
        repeated, self._last_jolt = abs(jolt - self._last_jolt) < 0.6 * abs(jolt), jolt
        proven = len(agreeing) >= max(quorum, len(misses) / 2) and (len(agreeing) > 2 or repeated)
        return agreeing if proven else agreeing[:0]

    def _restart(self) -> None:
        self.coast()
        self._velocity_variance = (UNKNOWN_SPEED * self._grain) ** 2

    def _spread(self, elapsed_s: float) -> None:
        self._travel_variance += elapsed_s * (2 * self._covariance + elapsed_s * self._velocity_variance)
        self._covariance += elapsed_s * self._velocity_variance
        self._velocity_variance += WANDER * self._grain**2 * elapsed_s

    def _update(self, miss: complex, miss_variance: float) -> None:
        total = self._travel_variance + miss_variance
        travel_gain, velocity_gain = self._travel_variance / total, self._covariance / total
        self.travel += travel_gain * miss
        self.velocity += velocity_gain * miss
        self._velocity_variance -= velocity_gain * self._covariance
        self._travel_variance *= 1 - travel_gain
        self._covariance *= 1 - travel_gain
        if self.steady and abs(self.velocity) < SLOWEST * self._grain:
            self._resting, self.velocity = True, 0j


def _median(points: np.ndarray) -> complex:
    return complex(np.median(points.real), np.median(points.imag))

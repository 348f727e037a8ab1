"""The motion that all parts share. A tray is a belt that stands still.

One Kalman filter for the surface, instead of one for each part: twenty parts measure its travel better than
one, a newcomer knows its velocity at once, and a hidden part is carried along.
"""

import math

import numpy as np

from boltseye.tracking.scatter import Scatter

# In grains and seconds.
LEAST_SCATTER, MOST_SCATTER = 0.7, 2.8  # of a rough position
WANDER = 0.5  # the variance that the velocity gains in a second
UNKNOWN_SPEED = 3000.0
STEADY_SIGMA = 3.0  # of the velocity; about 0.5 mm/s
JOLT = 60.0  # a change of velocity that spoils what was reckoned with the old one
SLOWEST = 6.0  # a belt slower than this is a tray
SIDEWAYS = 8.0  # a jump across a running belt, which no belt makes
SETTLING_S = 1.5  # after a jolt, if no part stays in sight to tell the new velocity
RUNNING_S = 0.6  # after a jolt, before it surely was a belt's

GATE_VARIANCES = 20  # of the travel: a part that misses by more is an outlier
SPREAD_SHARE = 0.1  # parts that moved together still differ by this share of the move, by their heights
COMMON_VARIANCE, OWN_VARIANCE = 0.1, 0.5  # shares of the scatter: what all parts share, and what averages out
WITNESSES = 3  # parts that prove a jolt in one frame
STOPPED_WITHIN = 0.4  # of one frame's travel: a part that lags by all of it has stopped
REPEAT_SHARE = 0.6  # fewer parts must miss twice, and the two misses differ by less than this


class Belt:
    def __init__(self, grain: float) -> None:
        self.travel = 0j
        self.velocity = 0j
        self.scatter = Scatter(LEAST_SCATTER * grain, MOST_SCATTER * grain)
        self.in_doubt = False  # in this frame, every part that rode on it has left its place
        self.witnessed = False  # in this frame, a part has shown how it moves
        self.jumped_sideways = False  # then it was the camera that moved
        self._grain = grain
        self._resting = False
        self._last_jolt = 0j
        self._settling_s = 0.0
        self._elapsed_s = 0.0
        self._restart()

    @property
    def steady(self) -> bool:
        """Whether the velocity is known well enough to reach for a part."""
        return self._resting or (self._precise and self._steps > 1)  # one step may be a bump

    @property
    def _precise(self) -> bool:
        return self._velocity_variance < (STEADY_SIGMA * self._grain) ** 2

    @property
    def running(self) -> bool:
        return (
            self.steady
            and not self._resting
            and self._steps > 2
            and self._settling_s < SETTLING_S - RUNNING_S
        )

    @property
    def changing(self) -> bool:
        """Whether the velocity that a machine was told may no longer hold."""
        return self.in_doubt or (self._settling_s > 0 and not self.steady)

    def advance(self, elapsed_s: float) -> None:
        self._elapsed_s = elapsed_s
        self._settling_s -= elapsed_s
        self.in_doubt = False
        self.witnessed = False
        if not self._resting:
            self.travel += self.velocity * elapsed_s
            self._spread(elapsed_s)

    def correct(self, misses: np.ndarray, quorum: int) -> bool:
        """Learn from how far the parts are from where they were expected. True if the belt was jolted.

        A belt that starts or stops makes most parts miss by the same. At least `quorum` must.
        """
        old_velocity = self.velocity
        distances = np.abs(misses)
        travel_variance = 0.0 if self.steady else self._travel_variance
        inliers = misses[distances < math.sqrt(self.scatter.tolerance**2 + GATE_VARIANCES * travel_variance)]

        proof = self._proof_of_jolt(misses, quorum) if 2 * len(inliers) < len(misses) else misses[:0]
        if len(proof):
            inliers = proof
            self._take_jolt(proof)
        elif self.steady:
            self.scatter.learn(distances)
        elif len(inliers):
            tolerances = 2 * self.scatter.tolerance + SPREAD_SHARE * np.abs(inliers)
            inliers = inliers[np.abs(inliers - _median(inliers)) <= tolerances]

        self.witnessed = len(inliers) > 0
        if not len(inliers):
            self.coast()
        elif not self._resting:
            variance = self.scatter.usual**2 * (COMMON_VARIANCE + OWN_VARIANCE / len(inliers))
            self._update(complex(inliers.mean()), variance)
        return abs(self.velocity - old_velocity) > JOLT * self._grain

    def doubt(self, misses: np.ndarray) -> None:
        """By the parts that rode on it until now. This is quicker than proof, and holds for one frame."""
        if not self.steady or not len(misses) or np.abs(misses).min() <= self.scatter.tolerance:
            return
        if self._resting:
            self.in_doubt = len(misses) > 1 and bool(np.abs(misses - misses[0]).max() < abs(misses[0]) / 2)
        else:  # a stray detection misses by less than a whole step, and in any direction
            lags = -misses / (self.velocity * self._elapsed_s)
            self.in_doubt = bool(np.abs(lags - 1).max() < STOPPED_WITHIN)

    def coast(self) -> None:
        """No part to learn from. The next ones are placed by the travel as it stands, so it is right."""
        self._travel_variance = self.scatter.usual**2 / 2
        self._covariance = 0.0

    def _proof_of_jolt(self, misses: np.ndarray, quorum: int) -> np.ndarray:
        """The misses that prove a jolt, if any do."""
        jolt = complex(misses[np.abs(misses - _median(misses)).argmin()])
        agreeing = misses[np.abs(misses - jolt) < self.scatter.tolerance + SPREAD_SHARE * abs(jolt)]
        # After a stray detection, a part misses the opposite way.
        repeated = abs(jolt - self._last_jolt) < REPEAT_SHARE * abs(jolt)
        self._last_jolt = jolt
        enough = len(agreeing) >= max(quorum, len(misses) / 2)
        return agreeing if enough and (len(agreeing) >= WITNESSES or repeated) else agreeing[:0]

    def _take_jolt(self, misses: np.ndarray) -> None:
        if self.running and len(misses) >= WITNESSES:
            jump = complex(misses.mean()) * abs(self.velocity) / self.velocity  # along the belt, and across
            self.jumped_sideways |= abs(jump.imag) > SIDEWAYS * self._grain + SPREAD_SHARE * abs(jump.real)
        self._resting = False
        self._settling_s = SETTLING_S
        self._restart()
        self._spread(self._elapsed_s)

    def _restart(self) -> None:
        self.coast()
        self._steps = 0  # frames that have measured the velocity since
        self._velocity_variance = (UNKNOWN_SPEED * self._grain) ** 2

    def _spread(self, elapsed_s: float) -> None:
        """The filter's prediction step."""
        self._travel_variance += elapsed_s * (2 * self._covariance + elapsed_s * self._velocity_variance)
        self._covariance += elapsed_s * self._velocity_variance
        self._velocity_variance += WANDER * self._grain**2 * elapsed_s

    def _update(self, miss: complex, miss_variance: float) -> None:
        """The filter's correction step."""
        total = self._travel_variance + miss_variance
        travel_gain = self._travel_variance / total
        velocity_gain = self._covariance / total
        self.travel += travel_gain * miss
        self.velocity += velocity_gain * miss
        self._velocity_variance -= velocity_gain * self._covariance
        self._travel_variance *= 1 - travel_gain
        self._covariance *= 1 - travel_gain
        self._steps += 1
        if self._precise and abs(self.velocity) < SLOWEST * self._grain:
            self._resting = True
            self.velocity = 0j


def _median(points: np.ndarray) -> complex:
    return complex(np.median(points.real), np.median(points.imag))

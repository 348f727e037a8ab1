"""How a lens bends the picture: OpenCV's polynomial, and its inverse. Points count in focal lengths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

FOLD_SLOPE = 0.05  # of the distorted radius against the true one: below this, the polynomial is turning back
WIDEST = 3.0  # the radius of a ray 72° off the axis
TABLE_ROWS = 4096
MOST_ROUNDS = 20
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Distortion:
    k1: float
    k2: float
    p1: float
    p2: float
    k3: float

    def distort(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._bends:
            return x, y
        r2 = np.minimum(x * x + y * y, self._fold_r2)
        gain = self._radial_gain(r2) + (2 * self.p1 * y + 2 * self.p2 * x)
        return x * gain + self.p2 * r2, y * gain + self.p1 * r2

    def undistort(self, seen_x: np.ndarray, seen_y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By a table: OpenCV's own iteration is still pixels off in a wide lens's corners."""
        if not self._bends or not seen_x.size:
            return seen_x, seen_y
        seen = seen_x + 1j * seen_y
        point = self._unbent(seen)
        # The tangential part is small. So it is taken off as it is at the latest estimate, a few times.
        tangential = complex(self.p2, self.p1)
        for _ in range(MOST_ROUNDS if tangential else 0):
            r2 = np.minimum(np.abs(point) ** 2, self._fold_r2)
            shift = point * (point * (2 * tangential.conjugate())).real + tangential * r2
            before = point
            point = self._unbent(seen - shift)
            if np.abs(point - before).max() < TOLERANCE:
                break
        return point.real, point.imag

    def radial_slope(self, r2: np.ndarray) -> np.ndarray:
        """How the lens squeezes the picture along the radius: 1 is not at all."""
        return np.polyval(self._slope_polynomial, np.minimum(r2, self._fold_r2))

    def _unbent(self, seen: np.ndarray) -> np.ndarray:
        """Without the radial part."""
        return seen / np.interp(np.abs(seen), *self._table)

    def _radial_gain(self, r2: np.ndarray) -> np.ndarray:
        return 1 + r2 * (self.k1 + r2 * (self.k2 + r2 * self.k3))

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Distorted radii, and the gain that led to each."""
        radii = np.linspace(0, self._fold_r2**0.5, TABLE_ROWS)
        gains = self._radial_gain(radii**2)
        return radii * gains, gains

    @cached_property
    def _bends(self) -> bool:
        return any((self.k1, self.k2, self.p1, self.p2, self.k3))

    @property
    def _slope_polynomial(self) -> np.ndarray:
        return np.array([7 * self.k3, 5 * self.k2, 3 * self.k1, 1])

    @cached_property
    def _fold_r2(self) -> float:
        """Beyond this squared radius the distortion is held constant, so that every pixel has one ray."""
        roots = np.roots(self._slope_polynomial - (0, 0, 0, FOLD_SLOPE))
        return float(min([WIDEST**2, *roots.real[(roots.imag == 0) & (roots.real > 0)]]))

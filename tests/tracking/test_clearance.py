import numpy as np
import pytest
from scipy.spatial.distance import cdist

from boltseye.tracking.clearance import near_pairs


def filled(middle, sides, heading_deg):
    """Points all over a rectangle, or a disc."""
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, 41), np.linspace(-0.5, 0.5, 13))
    own = x * sides[0] + 1j * y * sides[1]
    if sides[0] == sides[1]:
        own = (x + 0.5) * sides[0] / 2 * np.exp(2j * np.pi * (y + x / 12))
    points = middle + own.ravel() * np.exp(1j * np.radians(heading_deg))
    return np.column_stack([points.real, points.imag])


def test_a_gap_is_never_overstated_and_never_far_short():
    rng = np.random.default_rng(0)
    for _ in range(150):
        middles, headings_deg = rng.uniform(0, 30, (2, 2)) @ (1, 1j), rng.uniform(0, 360, 2)
        sides = np.array([(width * rng.choice([1, 3]), width) for width in rng.uniform(4, 10, 2)])
        true_gap = cdist(*map(filled, middles, sides, headings_deg)).min()
        (gap,) = near_pairs(middles, sides, headings_deg, 100)[1]
        assert gap <= true_gap + 1e-9
        assert true_gap < 1.5 or gap > 0.6 * true_gap - 0.5


def test_parallel_screws_are_as_far_apart_as_their_sides():
    middles = np.array([0, 7, 30]) * np.exp(1j * np.radians(135))
    pairs, gaps = near_pairs(middles, np.tile((40.0, 5.0), (3, 1)), np.full(3, 45), 3)
    assert pairs.tolist() == [[0, 1]] and gaps == pytest.approx([2])

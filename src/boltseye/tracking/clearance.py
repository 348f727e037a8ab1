"""How much room there is between parts."""

import numpy as np
from scipy.spatial import cKDTree

from boltseye.tracking.projection import as_pairs


def near_pairs(
    middles: np.ndarray, sides: np.ndarray, headings_deg: np.ndarray, within: float
) -> tuple[np.ndarray, np.ndarray]:
    """(P, 2) rows of parts with less than `within` between them, and those gaps: negative where they overlap.

    A part is a rectangle of its `sides`, or a disc if they are equal. Its gap is never overstated.
    """
    if len(middles) < 2:
        return np.empty((0, 2), int), np.empty(0)
    reach = np.hypot(*sides.T).max() + within
    pairs = cKDTree(as_pairs(middles)).query_pairs(reach, output_type="ndarray")
    apart = middles[pairs[:, 1]] - middles[pairs[:, 0]]
    along = np.exp(1j * np.radians(headings_deg))[pairs]
    radii = sides[:, 1] / 2 * (sides[:, 0] == sides[:, 1])
    halves = (sides / 2 - radii[:, None])[pairs]

    # The gap shows along one of five directions: square to a side of either part, or between the middles.
    directions = np.column_stack([along, along * 1j, np.exp(1j * np.angle(apart))]).conj()
    turned = along[:, :, None] * directions[:, None]
    extents = halves[..., :1] * np.abs(turned.real) + halves[..., 1:] * np.abs(turned.imag)
    gaps = (np.abs((apart[:, None] * directions).real) - extents.sum(axis=1)).max(axis=1)
    gaps -= radii[pairs].sum(axis=1)
    return pairs[gaps < within], gaps[gaps < within]

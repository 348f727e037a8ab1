"""How much room there is between parts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from boltseye.scene import Part
from boltseye.tracking.projection import as_pairs


class Footprints(NamedTuple):
    """What N parts cover of the plane: each a rectangle of its sides, or a disc if they are equal."""

    middles: np.ndarray  # (N,) complex
    sides: np.ndarray  # (N, 2) along the heading, and across
    headings_deg: np.ndarray  # (N,)
    heights: np.ndarray  # (N,) of their middles

    @classmethod
    def of(cls, parts: Sequence[Part]) -> "Footprints":
        """In millimetres where a part has them, else in pixels. A part without a heading is a disc."""
        middles = []
        sides = []
        headings_deg = []
        for part in parts:
            if part.x_mm is None or part.y_mm is None or part.footprint_mm is None:
                middles.append(complex(*part.outline[:2]))
                sides.append(part.outline[2:4])
                headings_deg.append(-part.outline[4])  # pixel rows count downwards
            else:
                middles.append(complex(part.x_mm, part.y_mm))
                longest_mm = max(part.footprint_mm)
                sides.append((longest_mm, longest_mm) if part.heading_deg is None else part.footprint_mm)
                headings_deg.append(part.heading_deg or 0)
        heights = np.array([part.height_mm or 0 for part in parts], float)
        return cls(np.array(middles), np.array(sides, float), np.array(headings_deg, float), heights)

    @property
    def round(self) -> np.ndarray:
        return self.sides[:, 0] == self.sides[:, 1]

    def near_pairs(self, within: float) -> tuple[np.ndarray, np.ndarray]:
        return near_pairs(self.middles, self.sides, self.headings_deg, within)


def near_pairs(
    middles: np.ndarray, sides: np.ndarray, headings_deg: np.ndarray, within: float
) -> tuple[np.ndarray, np.ndarray]:
    """(P, 2) rows of parts with less than `within` between them, and those gaps: negative where they overlap.

    A gap is never overstated.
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

"""Parts as simple solids on the plane, and the six ways in which a fit may change them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from boltseye.parts.kinds import Kind

UP = np.array([0.0, 0.0, 1.0])
X, Y, TURN, WIDTH, DIAMETER, AXIS = range(6)  # AXIS is a screw's overall length, or a flat part's height
TINY_MM = 1e-9  # a flat part's axis has no length
_ONES = np.ones(3)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """As `np.cross`, which spends most of its time on checking its arguments."""
    product = np.empty(np.broadcast(a, b).shape)
    product[..., 0] = a[..., 1] * b[..., 2] - a[..., 2] * b[..., 1]
    product[..., 1] = a[..., 2] * b[..., 0] - a[..., 0] * b[..., 2]
    product[..., 2] = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return product


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Along the last axis, of three. A sum over so short an axis is several times slower."""
    return (a * b) @ _ONES


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(dot(vectors, vectors))[..., None]


@dataclass(frozen=True)
class Solids:
    """N parts. For a flat one, both ends are the centre of its rim: the top edge that its outside shows."""

    kinds: tuple[Kind, ...]
    ends_mm: np.ndarray  # (N, 2, 3) head and tip
    turns_rad: np.ndarray  # (N,) towards the tip, or a corner
    sizes_mm: np.ndarray  # (N, 3) width, diameter and height, as in Spec

    def __getitem__(self, rows: np.ndarray) -> Self:
        kinds = tuple(self.kinds[row] for row in rows)
        return type(self)(kinds, self.ends_mm[rows], self.turns_rad[rows], self.sizes_mm[rows])

    @cached_property
    def axes_mm(self) -> np.ndarray:
        """(N,) from end to end."""
        spans_mm = self.ends_mm[:, 1] - self.ends_mm[:, 0]
        return np.sqrt(dot(spans_mm, spans_mm))

    def ends_at(self, heights_mm: np.ndarray, eye_mm: np.ndarray) -> np.ndarray:
        """The ends, slid along their lines of sight to these heights."""
        seen_mm = self.ends_mm - eye_mm
        return eye_mm + seen_mm * ((heights_mm - eye_mm[2]) / seen_mm[..., 2])[..., None]

    def changed(self, changes: np.ndarray, lying: np.ndarray) -> Self:
        """After small (N, 6) changes."""
        rises_mm = changes[:, AXIS] * ~lying
        middles_mm = self.ends_mm.mean(axis=1) + np.column_stack([changes[:, X], changes[:, Y], rises_mm])
        reaches_mm = (self.ends_mm[:, 1] - self.ends_mm[:, 0]) / 2
        reaches_mm += changes[:, TURN, None] * cross(UP, reaches_mm)
        reaches_mm *= 1 + changes[:, AXIS, None] / np.maximum(self.axes_mm, TINY_MM)[:, None]
        return replace(
            self,
            ends_mm=np.stack([middles_mm - reaches_mm, middles_mm + reaches_mm], axis=1),
            turns_rad=self.turns_rad + changes[:, TURN],
            sizes_mm=self.sizes_mm + np.column_stack([changes[:, WIDTH], changes[:, DIAMETER], rises_mm]),
        )

    def with_rims_at(self, rows: np.ndarray, rims_mm: np.ndarray, eye_mm: np.ndarray) -> Self:
        """These flat parts made taller or lower, with their rims still where the camera sees them."""
        ends_mm = self.ends_mm.copy()
        sizes_mm = self.sizes_mm.copy()
        sizes_mm[rows, 2] *= rims_mm / ends_mm[rows, 0, 2]
        ends_mm[rows] = self[rows].ends_at(rims_mm[:, None], eye_mm)
        return replace(self, ends_mm=ends_mm, sizes_mm=sizes_mm)

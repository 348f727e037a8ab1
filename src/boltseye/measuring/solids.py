"""Parts as simple solids on the plane, and the edges that a camera should see of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

UP = np.array([0.0, 0.0, 1.0])
POINTS = 64  # on each part's edges
X, Y, TURN, WIDTH, DIAMETER, AXIS = range(6)  # what a fit may change; AXIS is a screw's length, or a height
SCREW_TRUST = (0.04, 0.6, 0.3)  # a point on the shank, the head, an end: one shadow misleads a whole side
CHAMFER, FACE = 0.55, 0.97  # a hexagon's chamfer is a cone of this slope, from this share of its width
# How high the top edge of a flat part's outside is, over its height. A lock nut's flats end under its
# collar. A spring washer is twice as high as it is thick (DIN 127), and rises evenly.
RIM_HEIGHTS = {"lock_nut": 0.66, "spring_washer": 1.5}
THREAD_SHOWS = 0.955  # of its diameter: an outline runs between crests and roots


@dataclass(frozen=True)
class Solids:
    """N parts. For a flat one, both ends are the centre of the top edge that its outside shows."""

    names: np.ndarray  # (N,) of the kinds
    ends_mm: np.ndarray  # (N, 2, 3)
    turns_rad: np.ndarray  # (N,) towards the tip, or a corner
    sizes_mm: np.ndarray  # (N, 3) width, diameter and height, as in Spec

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))

    @property
    def axes_mm(self) -> np.ndarray:
        return np.linalg.norm(self.ends_mm[:, 1] - self.ends_mm[:, 0], axis=1)

    def ends_at(self, heights_mm: np.ndarray, eye_mm: np.ndarray) -> np.ndarray:
        """The ends, slid along their lines of sight to these heights."""
        seen_mm = self.ends_mm - eye_mm
        return eye_mm + seen_mm * ((heights_mm - eye_mm[2]) / seen_mm[..., 2])[..., None]

    def changed(self, changes: np.ndarray, lying: np.ndarray) -> Self:
        """After (N, 6) changes."""
        middles_mm, reaches_mm = self.ends_mm.mean(axis=1), (self.ends_mm[:, 1] - self.ends_mm[:, 0]) / 2
        rises_mm = changes[:, AXIS] * ~lying
        middles_mm += np.column_stack([changes[:, :TURN], rises_mm])
        reaches_mm += changes[:, TURN, None] * np.cross(UP, reaches_mm)
        reaches_mm *= 1 + changes[:, AXIS, None] / np.maximum(self.axes_mm, 1e-9)[:, None]
        return replace(
            self,
            ends_mm=middles_mm[:, None] + reaches_mm[:, None] * np.array([[-1], [1]]),
            turns_rad=self.turns_rad + changes[:, TURN],
            sizes_mm=self.sizes_mm + np.column_stack([changes[:, WIDTH:AXIS], rises_mm]),
        )


@dataclass(frozen=True)
class Edges:
    points_mm: np.ndarray  # (N, POINTS, 3)
    normals: np.ndarray  # (N, POINTS, 3) outwards across the edge, and square to the line of sight
    slopes: np.ndarray  # (N, POINTS, 6) how far each change moves the edge along its normal
    shown: np.ndarray  # (N, POINTS) how much it is to be believed; 0 if hidden
    outermost: np.ndarray  # (N, POINTS) whether only the background lies beyond it

    @classmethod
    def joined(cls, several: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(edges).values() for edges in several), strict=True)))


def flat_edges(solids: Solids, eye_mm: np.ndarray) -> Edges:
    """24 points on the outside's top edge, 24 on its bottom edge, and 16 on a washer's bore."""
    count, tops_mm = len(solids.names), solids.ends_mm[:, 0]
    sides = np.select([solids.names == "square_nut", np.char.endswith(solids.names, "nut")], [4, 6], 24)[
        :, None
    ]
    side, place = np.divmod(np.arange(24), 24 // sides)
    wedges = 2 * np.pi / sides
    # Keep to the middle of each flat, clear of the chamfered corners.
    along = ((place + 0.5) * sides / 12 - 1) * np.tan(wedges / 2) * 0.8
    facing = solids.turns_rad[:, None] + (side + 0.5) * wedges
    facing = np.hstack([facing, facing, np.tile(np.arange(16) * np.pi / 8, (count, 1))])
    along = np.hstack([along, along, np.zeros((count, 16))])
    outward = np.stack([np.cos(facing), np.sin(facing), 0 * facing], axis=-1)
    tangents = np.cross(UP, outward)

    is_bore, is_bottom = np.arange(POINTS) >= 48, np.arange(POINTS) // 24 == 1
    units = (outward + along[..., None] * tangents) / 2
    reaches_mm = units * np.where(is_bore, solids.sizes_mm[:, 1:2], solids.sizes_mm[:, :1])[..., None]
    split = solids.names == "spring_washer"
    walls_mm = np.where(split, solids.sizes_mm[:, 2], tops_mm[:, 2])
    dips_mm = (sides == 6) * CHAMFER * (np.hypot(1, along) - FACE) * solids.sizes_mm[:, :1] / 2
    drops_mm = np.where(is_bottom, walls_mm[:, None] - dips_mm, dips_mm)
    points_mm = tops_mm[:, None] + reaches_mm - drops_mm[..., None] * UP
    rays = _unit(points_mm - eye_mm)
    normals = _unit(np.cross(rays, tangents))

    slopes = _moving(normals, reaches_mm)
    widening = (normals * units).sum(axis=-1)
    slopes[..., WIDTH], slopes[..., DIAMETER] = widening * ~is_bore, widening * is_bore
    slopes[..., AXIS] = normals[..., 2] * ~is_bottom
    slopes[sides[:, 0] == 24, :, TURN] = 0
    wall_faces_us = (outward * rays).sum(axis=-1) < -0.1
    shown = np.where(is_bore, sides == 24, np.where(is_bottom, wall_faces_us, 1.0))
    return Edges(points_mm, normals, slopes, shown, ~is_bore & (is_bottom | ~wall_faces_us))


def screw_edges(solids: Solids, eye_mm: np.ndarray) -> Edges:
    """44 points along the shank, 6 on the sides of the head, and 7 across each end."""
    (widths_mm, shanks_mm, heads_mm), lengths_mm = solids.sizes_mm.T[..., None], solids.axes_mm[:, None]
    axes = (solids.ends_mm[:, 1:] - solids.ends_mm[:, :1]) / lengths_mm[..., None]
    sunk, domed = ((solids.names == name)[:, None] for name in ("countersunk_screw", "pan_head_screw"))
    first_mm, last_mm = heads_mm + 0.25 * widths_mm, lengths_mm - 0.25 * shanks_mm
    rims = np.where(sunk, (0.02, 0.07, 0.12), np.where(domed, (0.7, 0.8, 0.9), (0.3, 0.55, 0.8)))
    along_mm = np.hstack([first_mm + (last_mm - first_mm) * np.linspace(0, 1, 22), heads_mm * rims]).repeat(
        2, axis=1
    )
    along_mm = np.hstack([along_mm, np.zeros_like(lengths_mm).repeat(7, 1), lengths_mm.repeat(7, 1)])
    centres_mm = solids.ends_mm[:, :1] + along_mm[..., None] * axes
    rays = _unit(centres_mm - eye_mm)
    across = _unit(np.cross(rays, axes))

    # A hexagonal head lies on a flat, and looks wider the more squarely it is seen from above.
    rolls = np.arcsin(np.clip(across[:, 44:50, 2], -1, 1))
    hexagons = np.cos((rolls + np.pi / 6) % (np.pi / 3) - np.pi / 6) * 1.14
    rims = np.where((solids.names == "hex_bolt")[:, None], hexagons, 1) / 2
    normals = across * np.tile((1, -1), POINTS // 2)[:, None]
    offsets_mm = (
        np.hstack([np.tile(shanks_mm * THREAD_SHOWS / 2, 44), rims * widths_mm])[..., None] * normals[:, :50]
    )

    # An end is a stack of discs, of which the one that seems to stand out furthest gives the outline.
    outward = np.repeat((-1, 1), 7)
    normals[:, 50:] = np.cross(across[:, 50:], rays[:, 50:]) * outward[:, None]
    tilts = np.abs((axes * rays[:, 50:]).sum(axis=-1))[..., None]
    depths = np.where(domed, (0, 0.12, 0.5), np.where(sunk, 0.0, (0, 0.06, 0.06))) * heads_mm
    radii = np.where(domed, (0.4, 0.7, 1), np.where(sunk, 1.0, (0.92, 1, 1))) * widths_mm / 2
    depths_mm = np.stack([depths, shanks_mm * (0, 0.1, 0.1)], axis=1).repeat(7, axis=1)
    radii_mm = np.stack([radii, shanks_mm * (0.4, 0.49, 0.49)], axis=1).repeat(7, axis=1)
    aside_mm = np.tile(np.linspace(-0.75, 0.75, 7), 2) * np.minimum(radii_mm[..., 0], 0.7 * radii_mm[..., 2])
    bulges_mm = np.sqrt(radii_mm**2 - aside_mm[..., None] ** 2) * tilts - depths_mm * np.sqrt(1 - tilts**2)
    end_offsets_mm = (
        aside_mm[..., None] * across[:, 50:] + bulges_mm.max(axis=-1)[..., None] * normals[:, 50:]
    )
    points_mm = centres_mm + np.hstack([offsets_mm, end_offsets_mm])

    slopes = _moving(normals, centres_mm - solids.ends_mm.mean(axis=1, keepdims=True))
    slopes[:, :44, DIAMETER], slopes[:, 44:50, WIDTH] = THREAD_SHOWS / 2, rims
    slopes[:, 50:, AXIS] = np.sqrt(1 - tilts[..., 0] ** 2) / 2
    return Edges(
        points_mm,
        normals,
        slopes,
        np.tile(np.repeat(SCREW_TRUST, (44, 6, 14)), (len(axes), 1)),
        np.ones((len(axes), POINTS), bool),
    )


def _moving(normals: np.ndarray, reaches_mm: np.ndarray) -> np.ndarray:
    """Slopes with X, Y and TURN filled in, for points `reaches_mm` from the part's middle."""
    slopes = np.zeros((*normals.shape[:2], 6))
    slopes[..., :TURN] = normals[..., :2]
    slopes[..., TURN] = normals[..., 1] * reaches_mm[..., 0] - normals[..., 0] * reaches_mm[..., 1]
    return slopes


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))

"""The edges that a camera should see of a solid, as points with the direction across each."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from boltseye.measuring.solids import AXIS, DIAMETER, TURN, UP, WIDTH, Solids, X, Y, cross, dot, unit

# Every part has P = 64 points. A flat part has them on its top edge, its bottom edge and its bore.
RING_POINTS = 24
BORE_POINTS = 16
TOP, BOTTOM, BORE = range(3)
FLAT_PLACES = np.repeat([TOP, BOTTOM, BORE], [RING_POINTS, RING_POINTS, BORE_POINTS])
BORE_ANGLES_RAD = np.linspace(0, 2 * np.pi, BORE_POINTS, endpoint=False)
FLAT_SPAN = 0.8  # the share of each flat that has points: its middle, clear of the chamfered corners
CHAMFER_SLOPE = 0.55  # a hexagon's chamfer is a cone of this slope,
CHAMFER_START = 0.97  # from this share of its width outwards
MIN_FACING = 0.1  # the cosine at which a wall begins to show

# A screw has points on both sides of its shank and of its head, and across both ends.
SHANK_STATIONS = np.linspace(0, 1, 22)
END_STATIONS = np.linspace(-0.75, 0.75, 7)  # across the end's flat face
SHANK_TRUST = 0.1  # of one point: a single shadow misleads a whole side
HEAD_TRUST = 0.6
END_TRUST = 0.3
SHANK_CLEARANCE = 0.25  # of the head's width after the head, and of the diameter before the tip
THREAD_SHOWS = 0.955  # of its diameter: an outline runs between crests and roots
HEX_HEAD_CORNERS = 1.14  # over its flats; the corners are a little rounded


@dataclass(frozen=True)
class HeadShape:
    """Depths are shares of the head's height, from its top. Radii are shares of its radius."""

    widest_at: tuple[float, float, float]  # depths at which it has its full width
    disc_depths: tuple[float, float, float]  # its top, as a stack of three discs
    disc_radii: tuple[float, float, float]


CYLINDER = HeadShape((0.3, 0.55, 0.8), (0, 0.06, 0.06), (0.92, 1, 1))
HEAD_SHAPES = {
    None: CYLINDER,
    "cap": CYLINDER,
    "hex": CYLINDER,
    "pan": HeadShape((0.7, 0.8, 0.9), (0, 0.12, 0.5), (0.4, 0.7, 1)),
    "countersunk": HeadShape((0.02, 0.07, 0.12), (0, 0, 0), (1, 1, 1)),
}
TIP_DISC_DEPTHS = (0, 0.1, 0.1)  # shares of the diameter
TIP_DISC_RADII = (0.4, 0.49, 0.49)


@dataclass(frozen=True)
class Edges:
    points_mm: np.ndarray  # (N, P, 3)
    normals: np.ndarray  # (N, P, 3) outwards across the edge, and square to the line of sight
    slopes: np.ndarray  # (N, P, 6) how far each change moves the edge along its normal
    trust: np.ndarray  # (N, P) how much it is to be believed; 0 if hidden
    outermost: np.ndarray  # (N, P) whether only the background lies beyond it

    @classmethod
    def joined(cls, several: list[Self], axis: int = 0) -> Self:
        """More parts, or with axis 1, more points on the same parts."""
        return cls(*(np.concatenate([getattr(one, f.name) for one in several], axis) for f in fields(cls)))


def flat_edges(solids: Solids, eye_mm: np.ndarray) -> Edges:
    """Of nuts and washers that lie on a face."""
    is_bore = FLAT_PLACES == BORE
    is_bottom = FLAT_PLACES == BOTTOM
    is_round = np.array([[kind.sides == 0] for kind in solids.kinds])
    is_hexagon = np.array([[kind.sides == 6] for kind in solids.kinds])
    is_split = np.array([kind.split for kind in solids.kinds])
    widths_mm = solids.sizes_mm[:, :1]
    rims_mm = solids.ends_mm[:, 0]

    facing_rad, sideways = _places_round(solids)
    outward = np.stack([np.cos(facing_rad), np.sin(facing_rad), 0 * facing_rad], axis=-1)
    tangents = cross(UP, outward)
    unit_reaches = (outward + sideways[..., None] * tangents) / 2  # for a part that is 1 mm wide
    diameters_mm = solids.sizes_mm[:, np.where(is_bore, 1, 0)]  # the bore or the width
    reaches_mm = unit_reaches * diameters_mm[..., None]

    walls_mm = np.where(is_split, solids.sizes_mm[:, 2], rims_mm[:, 2])
    chamfers_mm = is_hexagon * CHAMFER_SLOPE * (np.hypot(1, sideways) - CHAMFER_START) * widths_mm / 2
    drops_mm = np.where(is_bottom, walls_mm[:, None] - chamfers_mm, chamfers_mm)
    points_mm = rims_mm[:, None] + reaches_mm - drops_mm[..., None] * UP
    rays = unit(points_mm - eye_mm)
    normals = unit(cross(rays, tangents))

    slopes = _pose_slopes(normals, reaches_mm)
    slopes[..., TURN] *= ~is_round
    widening = dot(normals, unit_reaches)
    slopes[..., WIDTH] = widening * ~is_bore
    slopes[..., DIAMETER] = widening * is_bore
    slopes[..., AXIS] = normals[..., 2] * ~is_bottom

    wall_shows = dot(outward, rays) < -MIN_FACING
    trust = np.where(is_bottom, wall_shows, 1.0)
    trust = np.where(is_bore, is_round, trust)  # a nut's bore has a thread and a chamfer, and no one edge
    outermost = ~is_bore & (is_bottom | ~wall_shows)
    return Edges(points_mm, normals, slopes, trust, outermost)


def _places_round(solids: Solids) -> tuple[np.ndarray, np.ndarray]:
    """(N, P) twice: the way that each point's flat faces, and its place along the flat, in radii."""
    sides = np.array([[kind.sides or RING_POINTS] for kind in solids.kinds])  # a circle has a flat to a point
    points_per_side = RING_POINTS // sides
    side, place = np.divmod(np.arange(RING_POINTS), points_per_side)
    side_rad = 2 * np.pi / sides
    facing_rad = solids.turns_rad[:, None] + (side + 0.5) * side_rad
    sideways = (2 * (place + 0.5) / points_per_side - 1) * np.tan(side_rad / 2) * FLAT_SPAN
    bore_rad = np.tile(BORE_ANGLES_RAD, (len(sides), 1))
    return np.hstack([facing_rad, facing_rad, bore_rad]), np.hstack([sideways, sideways, 0 * bore_rad])


def screw_edges(solids: Solids, eye_mm: np.ndarray) -> Edges:
    """Of screws that lie on their side."""
    return Edges.joined([_screw_sides(solids, eye_mm), _screw_ends(solids, eye_mm)], axis=1)


def _screw_sides(solids: Solids, eye_mm: np.ndarray) -> Edges:
    """Pairs of points, left and right: along the shank, and then on the head."""
    widths_mm, shanks_mm, heads_mm = solids.sizes_mm.T[..., None]
    first_mm = heads_mm + SHANK_CLEARANCE * widths_mm
    last_mm = solids.axes_mm[:, None] - SHANK_CLEARANCE * shanks_mm
    on_shank_mm = first_mm + (last_mm - first_mm) * SHANK_STATIONS
    on_head_mm = heads_mm * [HEAD_SHAPES[kind.head].widest_at for kind in solids.kinds]
    along_mm = np.hstack([on_shank_mm, on_head_mm]).repeat(2, axis=1)
    is_head = np.arange(along_mm.shape[1]) >= 2 * len(SHANK_STATIONS)

    centres_mm, _, across = _on_axis(solids, along_mm, eye_mm)
    normals = across * np.tile((1, -1), along_mm.shape[1] // 2)[:, None]

    # A hexagonal head lies on a flat, and looks wider the more squarely it is seen from above.
    rolls_rad = np.arcsin(np.clip(across[..., 2], -1, 1))
    from_corner_rad = (rolls_rad + np.pi / 6) % (np.pi / 3) - np.pi / 6
    is_hexagon = np.array([[kind.sides == 6] for kind in solids.kinds])
    head_shows = np.where(is_hexagon, HEX_HEAD_CORNERS * np.cos(from_corner_rad), 1)

    slopes = _pose_slopes(normals, centres_mm - solids.ends_mm.mean(axis=1, keepdims=True))
    slopes[..., WIDTH] = is_head * head_shows / 2
    slopes[..., DIAMETER] = ~is_head * THREAD_SHOWS / 2
    radii_mm = slopes[..., WIDTH] * widths_mm + slopes[..., DIAMETER] * shanks_mm
    points_mm = centres_mm + radii_mm[..., None] * normals
    trust = np.tile(np.where(is_head, HEAD_TRUST, SHANK_TRUST), (len(along_mm), 1))
    return Edges(points_mm, normals, slopes, trust, np.ones(trust.shape, bool))


def _screw_ends(solids: Solids, eye_mm: np.ndarray) -> Edges:
    """Points across the top of the head, and then across the tip."""
    widths_mm, shanks_mm, heads_mm = solids.sizes_mm.T[..., None]
    is_tip = np.repeat((False, True), len(END_STATIONS))
    centres_mm, rays, across = _on_axis(solids, solids.axes_mm[:, None] * is_tip, eye_mm)
    normals = cross(across, rays) * np.where(is_tip, 1, -1)[:, None]
    axes = unit(solids.ends_mm[:, 1:] - solids.ends_mm[:, :1])
    end_on = np.abs(dot(axes, rays))  # the cosine between the axis and the line of sight
    side_on = np.sqrt(1 - end_on**2)

    # An end is a stack of discs, of which the one that seems to stand out furthest gives the outline.
    shapes = [HEAD_SHAPES[kind.head] for kind in solids.kinds]
    head_depths_mm = heads_mm * [shape.disc_depths for shape in shapes]
    head_radii_mm = widths_mm / 2 * [shape.disc_radii for shape in shapes]
    depths_mm = np.stack([head_depths_mm, shanks_mm * TIP_DISC_DEPTHS], axis=1).repeat(len(END_STATIONS), 1)
    radii_mm = np.stack([head_radii_mm, shanks_mm * TIP_DISC_RADII], axis=1).repeat(len(END_STATIONS), 1)
    faces_mm = np.minimum(radii_mm[..., 0], 0.7 * radii_mm[..., 2])  # clear of the rounded rim
    aside_mm = (np.tile(END_STATIONS, 2) * faces_mm)[..., None]
    bulges_mm = np.sqrt(radii_mm**2 - aside_mm**2) * end_on[..., None] - depths_mm * side_on[..., None]
    points_mm = centres_mm + aside_mm * across + bulges_mm.max(axis=-1, keepdims=True) * normals

    slopes = _pose_slopes(normals, centres_mm - solids.ends_mm.mean(axis=1, keepdims=True))
    slopes[..., AXIS] = side_on / 2
    return Edges(points_mm, normals, slopes, np.full(end_on.shape, END_TRUST), np.ones(end_on.shape, bool))


def _on_axis(
    solids: Solids, along_mm: np.ndarray, eye_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points this far from the head; the rays to them; and the direction across the screw, as it is seen."""
    heads_mm = solids.ends_mm[:, :1]
    axes = unit(solids.ends_mm[:, 1:] - heads_mm)
    points_mm = heads_mm + along_mm[..., None] * axes
    rays = unit(points_mm - eye_mm)
    return points_mm, rays, unit(cross(rays, axes))


def _pose_slopes(normals: np.ndarray, reaches_mm: np.ndarray) -> np.ndarray:
    """Slopes with X, Y and TURN filled in, for points `reaches_mm` from the part's middle."""
    slopes = np.zeros((*normals.shape[:2], 6))
    slopes[..., X] = normals[..., 0]
    slopes[..., Y] = normals[..., 1]
    slopes[..., TURN] = normals[..., 1] * reaches_mm[..., 0] - normals[..., 0] * reaches_mm[..., 1]
    return slopes

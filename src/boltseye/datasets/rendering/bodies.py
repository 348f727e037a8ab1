"""Solids for the renderer: each is a list of rings swept around the Z axis.

Standards fix only the main dimensions. Chamfers, recesses, threads and flanges differ from maker to maker,
so they are drawn at random here, and the networks learn not to depend on them.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from boltseye.parts.catalogue import Spec
from boltseye.parts.kinds import Head
from boltseye.parts.shape import Profile, head_profile, lying_heights_mm, tip_profile


class Ring(NamedTuple):
    z_mm: float
    radius_mm: float
    sides: int = 0  # flats, cut at `inner_mm` from the axis; if negative, lobes that reach out from there
    inner_mm: float = 0.0
    openness: float = 1.0  # the share of the room's light that reaches the band after this ring
    insert: bool = False  # that band is of the second material
    lead_mm: float = 0.0  # rise in one turn: a thread, or a spring washer
    z_min_mm: float = -math.inf  # where a thread runs out
    z_max_mm: float = math.inf


@dataclass(frozen=True)
class Body:
    rings: np.ndarray  # (R, 9), rows of Ring
    shadow_rings: np.ndarray  # the same without fine detail
    profile: Profile = field(repr=False)
    gap_rad: float = 0.0  # a spring washer's split

    @property
    def axis_mm(self) -> float:
        return self.profile[-1][0]

    def lying_heights_mm(self) -> tuple[float, float]:
        return lying_heights_mm(self.profile)


def make_body(spec: Spec, rng: np.random.Generator, variety: float = 0.0) -> Body:
    """`variety` from 0 to 1 admits parts beyond the standard: flanges, plain shanks, other heads."""
    build = {"screw": _screw, "nut": _nut, "washer": _washer}[str(spec.kind.family)]
    return build(spec, rng, variety)


def _screw(spec: Spec, rng: np.random.Generator, variety: float) -> Body:
    pointed, style = spec.kind.pointed, spec.kind.head
    shank_mm, height_mm, radius_mm = spec.diameter_mm, spec.height_mm, spec.width_mm / 2
    if pointed and rng.random() < 0.35 * variety:
        style = "pan" if rng.random() < 0.8 else "hex"
    dome = rng.uniform(0.3, 0.9) if height_mm > 0.62 * radius_mm else rng.uniform(0.65, 0.95)
    head = head_profile(style, spec.width_mm, height_mm, shank_mm, dome)
    if pointed and style == "countersunk" and rng.random() < 0.4 * variety:  # a bugle head
        head[-1:] = [(0.6 * height_mm, 0.35 * radius_mm + 0.33 * shank_mm), (1.5 * height_mm, shank_mm / 2)]
    rings = [Ring(*point) for point in head]
    if style == "hex":
        corner_mm, chamfer_mm = radius_mm * rng.uniform(1.12, 1.16), radius_mm * rng.uniform(0.01, 0.13)
        rings = [Ring(0, radius_mm * rng.uniform(0.92, 1.1), 6, radius_mm)]
        rings += [Ring(z_mm, corner_mm, 6, radius_mm) for z_mm in (chamfer_mm, height_mm)] + [Ring(*head[-1])]
    elif style == "cap":
        rings[0] = Ring(0, radius_mm * rng.uniform(0.82, 0.98))
    if style in ("hex", "pan") and rng.random() < 0.12 * variety:
        flange_mm = radius_mm * rng.uniform(1.2, 1.55)
        flange = [(0.85 * height_mm, flange_mm), (height_mm, flange_mm)]
        rings = [
            *(ring._replace(z_mm=0.7 * ring.z_mm) for ring in rings[:-1]),
            *(Ring(*p) for p in flange),
            rings[-1],
        ]
        head = [*((0.7 * z_mm, r_mm) for z_mm, r_mm in head[:-1]), *flange, head[-1]]
    rings[-2] = rings[-2]._replace(openness=0.75)

    tip = tip_profile(spec.axis_mm, shank_mm, pointed)
    start_mm = head[-1][0] + rng.uniform(0, 1.5) * spec.pitch_mm
    if spec.axis_mm > 5 * shank_mm and rng.random() < 0.5 * variety:
        start_mm += rng.uniform(0.1, 0.65) * (spec.axis_mm - start_mm)
    if pointed:
        pitch_mm, depth_mm = shank_mm * rng.uniform(0.33, 0.85), shank_mm * rng.uniform(0.09, 0.21)
        plain_mm = shank_mm / 2 - depth_mm * rng.uniform(0.2, 1)
        rings[-1] = rings[-1]._replace(radius_mm=plain_mm)
    else:
        pitch_mm, depth_mm, plain_mm = spec.pitch_mm, spec.pitch_mm * rng.uniform(0.4, 0.65), shank_mm / 2
    thread = _thread(start_mm, spec.axis_mm, shank_mm / 2, -depth_mm, pitch_mm, 0.45 * pointed, rng)
    taper = np.interp(thread[:, 0] + pitch_mm / 2, [z_mm for z_mm, _ in tip], [r_mm for _, r_mm in tip])
    thread[:, 1] = thread[:, 1] * taper / (shank_mm / 2) if pointed else np.minimum(thread[:, 1], taper)
    top, end = _recess(style, rings[0].radius_mm, shank_mm, height_mm, rng), Ring(spec.axis_mm, 0)
    shadow = [Ring(0, 0), *rings[:: 1 + (len(rings) > 7)], rings[-1], *(Ring(*point) for point in tip), end]
    solid = np.vstack([[*top, *rings, Ring(start_mm, plain_mm)], thread, [end]])
    return Body(solid, np.array(shadow), head + tip)


def _recess(
    style: Head | None, top_mm: float, shank_mm: float, height_mm: float, rng: np.random.Generator
) -> list[Ring]:
    if style == "hex":
        dent_mm = 0.04 * shank_mm * (rng.random() < 0.3)
        return [Ring(dent_mm, 0), Ring(dent_mm, 0.7 * top_mm), Ring(0, 0.8 * top_mm)]
    depth_mm, dark = height_mm * rng.uniform(0.5, 0.75), rng.uniform(0.15, 0.7)
    if style == "cap" or rng.random() < 0.25:
        flats_mm = min(shank_mm * rng.uniform(0.33, 0.42), 0.85 * top_mm)
        socket = [Ring(z_mm, 2 * flats_mm, 6, flats_mm, light) for z_mm, light in ((depth_mm, dark), (0, 1))]
        return [Ring(depth_mm, 0, openness=0.7 * dark), *socket]
    reach_mm, lobes = min(shank_mm * rng.uniform(0.4, 0.6), top_mm), -2 if rng.random() < 0.15 else -4
    bottom = Ring(depth_mm, 0.4 * reach_mm, lobes, 0.15 * reach_mm, dark)
    return [Ring(depth_mm, 0, openness=dark), bottom, Ring(0, reach_mm, lobes, 0.33 * reach_mm)]


def _thread(
    from_mm: float,
    to_mm: float,
    crest_mm: float,
    depth_mm: float,
    pitch_mm: float,
    root: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Rings of a helix. `root` is the flat share of each turn: wide on a wood screw."""
    crest = rng.uniform(0.06, 0.22)
    root = root + rng.uniform(0.08, 0.2)
    flank = (1 - crest - root) / 2
    turns = np.arange(-1, math.ceil((to_mm - from_mm) / pitch_mm) + 1)
    z_mm = from_mm + pitch_mm * (turns[:, None] + (0, root, root + flank, 1 - flank)).ravel()
    rings = np.tile(np.array(Ring(0, 0, lead_mm=pitch_mm, z_min_mm=from_mm, z_max_mm=to_mm)), (len(z_mm), 1))
    shade = rng.uniform(0.55, 1)
    rings[:, 0] = z_mm
    rings[:, 1] = np.tile((crest_mm + depth_mm,) * 2 + (crest_mm,) * 2, len(turns))
    rings[:, 4] = np.tile((0.8 * shade, shade, 1, shade), len(turns))
    return rings


def _nut(spec: Spec, rng: np.random.Generator, variety: float) -> Body:
    sides = spec.kind.sides
    flats_mm, bore_mm, height_mm = spec.width_mm / 2, spec.diameter_mm / 2, spec.height_mm
    corner_mm = flats_mm / math.cos(math.pi / sides) * rng.uniform(0.945, 1)
    chamfered = rng.random() < (0.9 if sides == 6 else 0.3)
    face_mm = flats_mm * rng.uniform(0.84, 1.06) if chamfered else 0.99 * corner_mm
    chamfer_mm = min((corner_mm - face_mm) * rng.uniform(0.4, 0.9), 0.3 * height_mm)
    mouth_mm = min(bore_mm + spec.pitch_mm * rng.uniform(0.05, 0.85), 0.95 * face_mm, 0.9 * flats_mm)
    flats_top_mm = height_mm * (rng.uniform(0.55, 0.8) if spec.kind.collar else 1)
    low_face_mm = max(face_mm, flats_mm) if sides == 6 else corner_mm
    outside = [
        (0, low_face_mm),
        (chamfer_mm, corner_mm),
        (flats_top_mm - chamfer_mm, corner_mm),
        (flats_top_mm, face_mm),
    ]
    rings = [Ring(0, mouth_mm), *(Ring(*point, sides, flats_mm) for point in outside)]
    if sides == 6 and rng.random() < 0.08 * variety:
        flange_mm = flats_mm * rng.uniform(1.35, 1.65)
        flange = [Ring(0, flange_mm), Ring(0.1 * height_mm, flange_mm)]
        rings[1:3] = [*flange, Ring(0.28 * height_mm, corner_mm, sides, flats_mm)]
    if face_mm < flats_mm:  # the chamfer is a cone, and cuts far less from a flat's middle than from a corner
        dip_mm = chamfer_mm * (flats_mm - face_mm) / (corner_mm - face_mm)
        rings.insert(-1, Ring(flats_top_mm - dip_mm, flats_mm))
    dark = rng.uniform(0.2, 0.8)
    bore_top_mm = height_mm - min(0.7 * (mouth_mm - bore_mm), 0.2 * height_mm)
    if spec.kind.collar:
        collar_mm, round_mm = (
            flats_mm * rng.uniform(0.84, 0.99),
            (height_mm - flats_top_mm) * rng.uniform(0.15, 0.8),
        )
        lip_mm = bore_mm + (collar_mm - bore_mm) * rng.uniform(0.4, 0.75)
        round_in_mm, insert_mm = (
            min(round_mm, 0.8 * (collar_mm - lip_mm)),
            height_mm * rng.uniform(0.88, 0.98),
        )
        bore_top_mm, hole_mm = 0.72 * height_mm, bore_mm * rng.uniform(0.97, 1.1)
        rings += [
            Ring(flats_top_mm, collar_mm),
            Ring(height_mm - round_mm, collar_mm),
            Ring(height_mm - 0.3 * round_mm, collar_mm - 0.3 * round_in_mm),
            Ring(height_mm, collar_mm - round_in_mm),
            Ring(height_mm, lip_mm, openness=0.6),
            Ring(insert_mm, lip_mm, openness=0.9, insert=True),
            Ring(insert_mm, hole_mm, openness=0.6, insert=True),
            Ring(bore_top_mm, hole_mm, openness=dark),
        ]
    else:
        rings.append(Ring(height_mm, mouth_mm, openness=(1 + dark) / 2))
    thread = _thread(0, bore_top_mm, bore_mm, 0.54 * spec.pitch_mm, spec.pitch_mm, 0, rng)[::-1]
    thread[:, 4] *= dark
    shadow = [Ring(0, bore_mm), rings[1], rings[3], Ring(height_mm, 0.9 * flats_mm), Ring(height_mm, bore_mm)]
    profile = [(0.0, flats_mm), (height_mm, flats_mm)]
    return Body(np.vstack([rings, thread, rings[:1]]), np.array([*shadow, shadow[0]]), profile)


def _washer(spec: Spec, rng: np.random.Generator, variety: float) -> Body:
    outer_mm, bore_mm, thick_mm = spec.width_mm / 2, spec.diameter_mm / 2, spec.height_mm
    split = spec.kind.split
    edge_mm = min(thick_mm, outer_mm - bore_mm) * rng.uniform(0.02, 0.3)
    rise_mm = thick_mm * rng.uniform(0.6, 1.4) * split
    crown_mm = (outer_mm - bore_mm) * rng.uniform(0, 0.03)
    section = [
        (0, bore_mm, 1), (0, outer_mm, 0.9), (thick_mm - edge_mm, outer_mm, 1),
        (thick_mm - crown_mm, outer_mm - edge_mm, 1), (thick_mm, (outer_mm + bore_mm) / 2, 1),
        (thick_mm - crown_mm, bore_mm + 0.6 * edge_mm, 1), (thick_mm - edge_mm, bore_mm, 0.75),
        (0, bore_mm, 1),
    ]  # fmt: skip
    rings = np.array([Ring(z_mm, r_mm, openness=light, lead_mm=rise_mm) for z_mm, r_mm, light in section])
    profile = [(0.0, outer_mm), (thick_mm + rise_mm, outer_mm)]
    return Body(
        rings, rings[[0, 1, 2, 6, 7]], profile, (0.05 + 0.35 * rng.random() ** (0.5 + variety)) * split
    )


def make_clutter(thread_mm: float, rng: np.random.Generator) -> tuple[Body, bool]:
    """A pen, bead, coin, cap, block or finger, and whether it lies on its side."""
    style = rng.integers(4)
    size_mm = thread_mm * (rng.uniform(4, 18) if style < 2 else rng.uniform(1, 4))
    radius_mm = size_mm / 2 * (rng.uniform(0.04, 0.25) if style < 2 else 1)
    if style == 0:  # a rod with steps, but no head
        along = np.sort(rng.uniform(0, size_mm, 2 * rng.integers(0, 4))).tolist()
        radii = np.repeat(radius_mm * rng.uniform(0.8, 1, len(along) // 2 + 1), 2).tolist()
        profile = list(zip([0.0, *along, size_mm], radii, strict=True))
    elif style in (1, 2):  # rounded at both ends: a finger, or a ball
        quarter = [(radius_mm * (1 - math.cos(t)), radius_mm * math.sin(t)) for t in np.linspace(0.2, 1.5, 7)]
        profile = quarter + [(size_mm - z_mm, r_mm) for z_mm, r_mm in reversed(quarter)]
    else:
        height_mm = size_mm * rng.uniform(0.05, 0.8)
        profile = [
            (0.0, radius_mm),
            (0.85 * height_mm, radius_mm),
            (height_mm, radius_mm * rng.uniform(0.7, 1)),
        ]
    sides = int(rng.choice([0, 0, 4, 6])) if style in (0, 3) else 0
    rings = [Ring(z_mm, r_mm * (1.5 if sides else 1), sides, r_mm) for z_mm, r_mm in profile]
    solid = np.array([Ring(0, 0), *rings, Ring(profile[-1][0], 0)])
    return Body(solid, solid, profile), bool(style < 2)

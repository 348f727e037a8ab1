"""A screw as rings: its drive, head, shank, thread and tip.

Standards fix only the main dimensions. The rest differs from maker to maker, so it is drawn at random here,
and the networks learn not to depend on it.
"""

import math

import numpy as np

from boltseye.datasets.rendering.rings import RADIUS, Body, Details, Ring, Z, tarnished, thread_rings
from boltseye.parts.catalogue import Spec
from boltseye.parts.kinds import Head
from boltseye.parts.shape import DOME_ANGLES_RAD, Profile, head_profile, tip_profile

Generator = np.random.Generator
WIDEST_PLAIN_HEAD = {"cap": 2.0, "hex": 1.95}  # in diameters; a wider one has a flange


def screw_body(spec: Spec, rng: Generator, variety: float) -> Body:
    head = _head_style(spec, rng, variety)
    flanged = _has_flange(spec, head, rng, variety)
    if flanged:
        head_rings = _flanged_head(spec, head, rng, variety)
    else:
        head_rings = _head(head, spec.width_mm, spec.height_mm, spec, rng, variety)
    head_rings[-2] = head_rings[-2]._replace(openness=0.75)
    outline = [(ring.z_mm, ring.inner_mm if ring.sides > 0 else ring.radius_mm) for ring in head_rings]

    shank, tip, pitch_mm, threaded_share = _shank(spec, head_rings[-1].z_mm, rng, variety)
    head_rings[-1] = head_rings[-1]._replace(radius_mm=shank[0, RADIUS])
    driven_head = tarnished(_with_drive(head_rings, head, spec, rng), variety, rng)
    end = Ring(spec.axis_mm, 0)
    rings = np.vstack([driven_head, shank, [end]])

    coarse_head = head_rings[:: 1 + (len(head_rings) > 7)]
    shadow_rings = [Ring(0, 0), *coarse_head, head_rings[-1], *(Ring(*point) for point in tip), end]
    details = Details(
        threaded_share, pitch_mm / spec.diameter_mm, flanged, head == "countersunk", head == "hex"
    )
    return Body(rings, np.array(shadow_rings), outline + tip, details=details)


def _head_style(spec: Spec, rng: Generator, variety: float) -> Head:
    """Wood and tapping screws come with any head."""
    if spec.kind.pointed and rng.random() < 0.35 * variety:
        return "pan" if rng.random() < 0.75 else "hex"
    return spec.kind.head or "pan"


def _has_flange(spec: Spec, head: Head, rng: Generator, variety: float) -> bool:
    diameters = spec.width_mm / spec.diameter_mm
    if head == "pan":
        return diameters > 2.0 and rng.random() < 0.45 * variety
    return variety > 0 and diameters > WIDEST_PLAIN_HEAD.get(head, math.inf) and spec.thread_mm >= 2.5


def _head(
    head: Head, width_mm: float, height_mm: float, spec: Spec, rng: Generator, variety: float
) -> list[Ring]:
    """From the rim of the top face to the shank."""
    radius_mm = width_mm / 2
    shank_mm = spec.diameter_mm
    if head == "hex":
        return _hex_head(radius_mm, height_mm, shank_mm, rng, variety)
    is_low = height_mm < 0.62 * radius_mm  # a button or a truss head, which is nearly all dome
    dome = rng.uniform(0.65, 0.95) if is_low else rng.uniform(0.3, 0.9)
    rings = [Ring(*point) for point in head_profile(head, width_mm, height_mm, shank_mm, dome)]
    if head == "pan" and is_low and rng.random() < 0.75 * variety:
        rings = _with_sharp_rim(rings, rng)
    if head == "cap":
        rings[0] = Ring(0, radius_mm * rng.uniform(0.82, 0.98))
        if rng.random() < 0.4 * variety:  # knurled
            rings[1:3] = [ring._replace(sides=-24, inner_mm=0.96 * radius_mm) for ring in rings[1:3]]
    if head == "countersunk":
        rings[1] = Ring(rings[1].z_mm * min(rng.lognormal(0, 0.45 * variety), 3), radius_mm)
    if head == "countersunk" and spec.kind.pointed and rng.random() < 0.45 * variety:  # a bugle head
        waist_mm = 0.35 * radius_mm + 0.33 * shank_mm
        rings[-1:] = [
            Ring(0.6 * height_mm, waist_mm),
            Ring(min(1.5 * height_mm, 0.4 * spec.axis_mm), shank_mm / 2),
        ]
    return rings


def _hex_head(
    radius_mm: float, height_mm: float, shank_mm: float, rng: Generator, variety: float
) -> list[Ring]:
    corner_mm = radius_mm * rng.uniform(1.12, 1.16)
    chamfer_mm = radius_mm * rng.uniform(0.01, 0.13)
    top_mm = radius_mm * rng.uniform(0.92, 1.1)
    under = [Ring(height_mm, corner_mm, 6, radius_mm)]
    if variety and rng.random() < 0.45 * variety:  # forged, and so round that it looks like a pan head
        corner_mm = radius_mm * rng.uniform(1.08, 1.15)
        chamfer_mm = height_mm * rng.uniform(0.12, 0.36)
        top_mm = radius_mm * rng.uniform(0.8, 0.98)
        under = [
            Ring(height_mm * rng.uniform(0.75, 0.97), corner_mm, 6, radius_mm),
            Ring(height_mm, radius_mm * rng.uniform(0.9, 1), 6, radius_mm),
        ]
    return [
        Ring(0, top_mm, 6, radius_mm),
        Ring(chamfer_mm, corner_mm, 6, radius_mm),
        *under,
        Ring(height_mm, shank_mm / 2),
    ]


def _with_sharp_rim(rings: list[Ring], rng: Generator) -> list[Ring]:
    """A shallow dome that meets the underside at an angle, and so is easily taken for a countersunk head."""
    *dome, rim, under = rings
    top_mm = dome[0].radius_mm
    power = rng.uniform(1.1, 2)
    depth_mm = rim.z_mm * rng.uniform(0.7, 0.93)
    shares = np.linspace(0, 1, len(dome)).tolist()
    slope = [Ring(depth_mm * share**power, top_mm + share * (rim.radius_mm - top_mm)) for share in shares]
    return [*slope, rim, under]


def _flanged_head(spec: Spec, head: Head, rng: Generator, variety: float) -> list[Ring]:
    """The Spec's width is the flange's."""
    core_width_mm = max(spec.width_mm / rng.uniform(1.25, 1.65), 1.2 * spec.diameter_mm)
    core_height_mm = spec.height_mm * rng.uniform(0.55, 0.85)
    core = _head(head, core_width_mm, core_height_mm, spec, rng, variety)
    rim_mm = core_height_mm + (spec.height_mm - core_height_mm) * rng.uniform(0.05, 0.6)
    return [
        *core[:-1],
        Ring(rim_mm, spec.width_mm / 2),
        Ring(spec.height_mm, spec.width_mm / 2),
        Ring(spec.height_mm, spec.diameter_mm / 2),
    ]


def _with_drive(rings: list[Ring], head: Head, spec: Spec, rng: Generator) -> list[Ring]:
    """Close the head's top with a socket, a star, a cross or a slot. A hex head has at most a dent."""
    rings = list(rings)
    top_mm = rings[0].radius_mm
    if head == "hex":
        dent_mm = rng.uniform(0.02, 0.1) * spec.diameter_mm * (rng.random() < 0.4)
        return [Ring(dent_mm, 0), Ring(dent_mm, 0.7 * top_mm), Ring(0, 0.8 * top_mm), *rings]

    depth_mm = spec.height_mm * rng.uniform(0.5, 0.75)
    dark = rng.uniform(0.15, 0.8)
    widest_mm = max(ring.radius_mm for ring in rings[: len(DOME_ANGLES_RAD)])
    drive = rng.choice(
        ["socket", "star", "cross", "slot"],
        p=(0.93, 0.07, 0, 0) if head == "cap" else (0.27, 0.1, 0.51, 0.12),
    )
    if drive == "socket":
        flats_mm = min(spec.diameter_mm * rng.uniform(0.3, 0.43), 0.62 * widest_mm)
        reach_mm = 1.155 * flats_mm
        recess = [Ring(depth_mm, reach_mm, 6, flats_mm, dark), Ring(0, reach_mm, 6, flats_mm)]
    else:
        lobes, reach, waist = {"star": (6, 0.5, 0.7), "cross": (4, 0.52, 0.33), "slot": (2, 0.72, 0.18)}[
            drive
        ]
        reach_mm = widest_mm * reach * rng.uniform(0.8, 1.15)
        narrowing = 0.4 if drive == "cross" else 1.0
        bottom = Ring(depth_mm, narrowing * reach_mm, -lobes, narrowing * waist * reach_mm, dark)
        recess = [bottom, Ring(0, reach_mm, -lobes, waist * reach_mm)]
    if reach_mm > top_mm:  # a dome's flat top widens to hold the drive
        for row, ring in enumerate(rings[:-1]):
            share = max((widest_mm - ring.radius_mm) / (widest_mm - top_mm), 0)
            rings[row] = ring._replace(radius_mm=ring.radius_mm + share * (reach_mm - top_mm))
    return [Ring(depth_mm, 0, openness=0.7 * dark), *recess, *rings]


def _shank(
    spec: Spec, from_mm: float, rng: Generator, variety: float
) -> tuple[np.ndarray, Profile, float, float]:
    """The rings under the head, the tip's outline, the pitch, and the share that is threaded."""
    shank_mm = spec.diameter_mm
    radius_mm = shank_mm / 2
    start_mm = from_mm + rng.uniform(0, 1.5) * spec.pitch_mm
    if spec.axis_mm > 5 * shank_mm and rng.random() < 0.45 * variety:
        start_mm += rng.uniform(0.1, 0.65) * (spec.axis_mm - start_mm)
    start_mm = min(start_mm, (from_mm + 2 * spec.axis_mm) / 3)
    threaded_share = (spec.axis_mm - start_mm) / (spec.axis_mm - from_mm)
    tip = tip_profile(spec.axis_mm, shank_mm, spec.kind.pointed)

    if not spec.kind.pointed:
        root_mm = radius_mm - spec.pitch_mm * rng.uniform(0.4, 0.65)
        thread = thread_rings(start_mm, spec.axis_mm, radius_mm, root_mm, spec.pitch_mm, 0, rng)
        chamfer_mm = np.interp(thread[:, Z] + spec.pitch_mm / 2, *np.transpose(tip))
        thread[:, RADIUS] = np.minimum(thread[:, RADIUS], chamfer_mm)
        plain_mm = radius_mm * (1 - 0.1 * (rng.random() < 0.2 * variety))  # a rolled thread stands proud
        return np.vstack([[Ring(start_mm, plain_mm)], thread]), tip, spec.pitch_mm, threaded_share

    pitch_mm = shank_mm * rng.uniform(0.3, 0.85)
    depth_mm = shank_mm * rng.uniform(0.09, 0.21)
    plain = [Ring(start_mm, radius_mm - depth_mm * rng.uniform(0.2, 1))]
    drill_mm = shank_mm * rng.uniform(1, 1.8)
    if rng.random() < 0.12 * variety and spec.axis_mm - start_mm > 2.2 * drill_mm:
        stop_mm = spec.axis_mm - drill_mm
        thread = thread_rings(
            start_mm, stop_mm, radius_mm, radius_mm - depth_mm, min(pitch_mm, 0.4 * shank_mm), 0.3, rng
        )
        bit_mm = radius_mm - 0.7 * depth_mm
        bit = [Ring(z_mm, bit_mm, -2, 0.6 * bit_mm) for z_mm in (stop_mm, spec.axis_mm - 0.7 * bit_mm)]
        return np.vstack([plain, thread, bit]), tip, min(pitch_mm, 0.4 * shank_mm), threaded_share

    taper_mm = min(
        (spec.axis_mm - tip[0][0]) * rng.lognormal(0, 0.3 * variety), 0.5 * (spec.axis_mm - from_mm)
    )
    tip[0] = (spec.axis_mm - taper_mm, radius_mm)
    thread = thread_rings(start_mm, spec.axis_mm, radius_mm, radius_mm - depth_mm, pitch_mm, 0.45, rng)
    thread[:, RADIUS] *= np.interp(thread[:, Z] + pitch_mm / 2, *np.transpose(tip)) / radius_mm
    return np.vstack([plain, thread]), tip, pitch_mm, threaded_share

"""A part's solid for the renderer, with the details that no standard fixes drawn at random."""

import math
from dataclasses import replace

import numpy as np

from boltseye.datasets.rendering.rings import OPENNESS, Body, Details, Ring, tarnished, thread_rings
from boltseye.datasets.rendering.screws import screw_body
from boltseye.parts.catalogue import Spec

Generator = np.random.Generator
WIDEST_PLAIN_NUT = 2.05  # in thread diameters; a wider hexagon nut has a flange
THREAD_DEPTH = 0.54  # in pitches


def make_body(spec: Spec, rng: Generator, variety: float = 0.0) -> Body:
    """`variety` from 0 to 1 admits parts beyond the standard: flanges, plain shanks, other heads, wear."""
    spec = replace(spec, pitch_mm=spec.pitch_mm or spec.thread_mm / 6)  # a parts file need not give it
    build = {"screw": screw_body, "nut": _nut_body, "washer": _washer_body}[str(spec.kind.family)]
    return build(spec, rng, variety)


def _nut_body(spec: Spec, rng: Generator, variety: float) -> Body:
    bore_mm = spec.diameter_mm / 2
    flanged = variety > 0 and spec.kind.sides == 6 and spec.width_mm > WIDEST_PLAIN_NUT * spec.thread_mm
    flats_mm = spec.thread_mm * rng.uniform(0.7, 0.85) if flanged else spec.width_mm / 2
    flats_top_mm = spec.height_mm * (rng.uniform(0.55, 0.8) if spec.kind.collar else 1)
    outside = _nut_outside(spec.kind.sides, flats_mm, flats_top_mm, rng, variety)
    if flanged:
        flange_mm = spec.width_mm / 2
        foot = outside[1]._replace(z_mm=0.28 * flats_top_mm)
        outside[:2] = [Ring(0, flange_mm), Ring(0.12 * flats_top_mm, flange_mm), foot]

    face_mm = min(outside[-1].radius_mm, flats_mm)
    countersink_mm = spec.pitch_mm * rng.uniform(0.05, 0.85 + 0.4 * variety)
    mouth_mm = min(bore_mm + countersink_mm, 0.25 * bore_mm + 0.75 * face_mm)
    dark = rng.uniform(0.2, 0.8)
    if spec.kind.collar:
        top = _collar(spec, flats_mm, flats_top_mm, dark, rng)
        bore_top_mm = top[-1].z_mm
    else:
        band_mm = mouth_mm + (face_mm - mouth_mm) * rng.uniform(0.2, 0.8)
        top = [Ring(spec.height_mm, band_mm), Ring(spec.height_mm, mouth_mm, openness=(1 + dark) / 2)]
        bore_top_mm = spec.height_mm - min(0.7 * (mouth_mm - bore_mm), 0.2 * spec.height_mm)
    root_mm = min(bore_mm + THREAD_DEPTH * spec.pitch_mm, 0.95 * flats_mm)
    thread = thread_rings(0, bore_top_mm, bore_mm, root_mm, spec.pitch_mm, 0, rng)[::-1]
    thread[:, OPENNESS] *= dark

    first = Ring(0, mouth_mm)
    rings = np.vstack([[first], tarnished(outside + top, variety, rng), thread, [first]])
    shoulder = next(ring for ring in reversed(outside) if ring.radius_mm == outside[1 + flanged].radius_mm)
    hole = [Ring(spec.height_mm, 0.9 * flats_mm), Ring(spec.height_mm, bore_mm), Ring(0, bore_mm)]
    shadow_rings = np.array([hole[-1], outside[0], shoulder, *hole])
    profile = [(0.0, spec.width_mm / 2), (spec.height_mm, flats_mm)]
    return Body(rings, shadow_rings, profile, details=Details(flanged=flanged))


def _nut_outside(sides: int, flats_mm: float, top_mm: float, rng: Generator, variety: float) -> list[Ring]:
    """The flats, from the bottom face to the top face. `flats_mm` is their distance from the axis."""
    corner_mm = flats_mm / math.cos(math.pi / sides) * rng.uniform(0.945 - 0.02 * variety, 1)
    chamfered = rng.random() < (0.9 if sides == 6 else 0.3)
    face_mm = min(flats_mm * rng.uniform(0.84, 1.06), 0.99 * corner_mm) if chamfered else 0.99 * corner_mm
    chamfer_mm = min((corner_mm - face_mm) * rng.uniform(0.4, 0.9), 0.3 * top_mm)
    low_face_mm = max(face_mm, flats_mm) if sides == 6 else corner_mm
    # The chamfer is a cone, which meets each flat in an arc.
    cone_mm = np.linspace(corner_mm, max(face_mm, flats_mm), 4).tolist() + [face_mm] * (face_mm < flats_mm)
    points = [(0.0, low_face_mm), (chamfer_mm, corner_mm)]
    points += [(top_mm - chamfer_mm * (r_mm - face_mm) / (corner_mm - face_mm), r_mm) for r_mm in cone_mm]
    return [Ring(z_mm, radius_mm, sides, flats_mm) for z_mm, radius_mm in points]


def _collar(spec: Spec, flats_mm: float, from_mm: float, dark: float, rng: Generator) -> list[Ring]:
    """A lock nut's round top, rolled over its nylon insert."""
    bore_mm = spec.diameter_mm / 2
    top_mm = spec.height_mm
    collar_mm = flats_mm * rng.uniform(0.8, 0.99)
    lip_mm = bore_mm + (collar_mm - bore_mm) * rng.uniform(0.35, 0.85)
    round_down_mm = (top_mm - from_mm) * rng.uniform(0.15, 0.8)
    round_in_mm = min(round_down_mm, 0.8 * (collar_mm - lip_mm))
    insert_mm = top_mm * rng.uniform(0.88, 1.0)
    hole_mm = bore_mm * rng.uniform(0.97, 1.1)
    return [
        Ring(from_mm, collar_mm),
        Ring(top_mm - round_down_mm, collar_mm),
        Ring(top_mm - 0.3 * round_down_mm, collar_mm - 0.3 * round_in_mm),
        Ring(top_mm, collar_mm - round_in_mm),
        Ring(top_mm, lip_mm, openness=0.6),
        Ring(insert_mm, lip_mm, openness=0.9, insert=True),
        Ring(insert_mm, hole_mm, openness=0.6, insert=True),
        Ring(0.72 * top_mm, hole_mm, openness=dark),
    ]


def _washer_body(spec: Spec, rng: Generator, variety: float) -> Body:
    outer_mm = spec.width_mm / 2
    bore_mm = spec.diameter_mm / 2
    thick_mm = spec.height_mm
    ring_mm = outer_mm - bore_mm
    edge_mm = min(thick_mm, ring_mm) * rng.uniform(0.02, 0.3)
    crown_mm = min(ring_mm * rng.random() ** 2 * (0.03 + 0.05 * variety), 0.5 * thick_mm)
    section = [
        Ring(0, bore_mm),
        Ring(0, outer_mm, openness=0.9),
        Ring(thick_mm - edge_mm - crown_mm, outer_mm),
        Ring(thick_mm - crown_mm, outer_mm - edge_mm),
        Ring(thick_mm, bore_mm + ring_mm * rng.uniform(0.5, 0.68)),
        Ring(thick_mm, bore_mm + ring_mm * rng.uniform(0.25, 0.45)),
        Ring(thick_mm - crown_mm, bore_mm + 0.6 * edge_mm),
        Ring(thick_mm - edge_mm - crown_mm, bore_mm, openness=0.75),
        Ring(0, bore_mm),
    ]
    rise_mm = gap_rad = 0.0
    if spec.kind.split:
        rise_mm = thick_mm * rng.uniform(0.6, 1.4)
        gap_rad = 0.04 + 0.36 * rng.random() ** (0.5 + 1.5 * variety)  # a real split is often a hairline
    rings = np.array([ring._replace(lead_mm=rise_mm) for ring in tarnished(section, 0.6 * variety, rng)])
    profile = [(0.0, outer_mm), (thick_mm + rise_mm, outer_mm)]
    return Body(rings, rings[[0, 1, 2, 7, 8]], profile, gap_rad)

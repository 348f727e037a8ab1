"""Parts as drawers hold them: of any series and maker, and so of almost any proportions.

Shown only the catalogue's parts, a network names a part by its proportions. A nut with a wide bore then
becomes a lock nut, and a narrow washer a spring washer.
"""

import math
from dataclasses import replace

import numpy as np

from boltseye.parts.catalogue import Spec

Range = tuple[float, float]
# Ranges of the width and of the height, in thread diameters. The second row of a kind has a flange.
PROPORTIONS: dict[str, list[tuple[Range, Range]]] = {
    "socket_cap_screw": [((1.35, 1.9), (0.62, 1.08))],
    "hex_bolt": [((1.35, 1.85), (0.55, 0.8)), ((2.0, 2.5), (0.8, 1.2))],
    "pan_head_screw": [((1.62, 2.1), (0.48, 0.85)), ((2.0, 2.6), (0.42, 0.8))],
    "countersunk_screw": [((1.68, 2.25), (0.48, 0.68))],
    "wood_screw": [((1.6, 2.3), (0.45, 0.8)), ((2.1, 2.8), (0.55, 1.0))],
    "hex_nut": [((1.3, 1.95), (0.5, 1.0)), ((2.1, 2.6), (0.9, 1.25))],
    "lock_nut": [((1.42, 1.95), (0.9, 1.45)), ((2.1, 2.6), (1.1, 1.5))],
    "square_nut": [((1.45, 2.1), (0.38, 0.85))],
    "flat_washer": [((1.5, 2.5), (0.08, 0.28)), ((2.5, 4.2), (0.12, 0.32))],
    "spring_washer": [((1.42, 2.1), (0.18, 0.32))],
}
SECOND_ROW_SHARE = {"screw": 0.3, "nut": 0.08, "washer": 0.22}
SLENDER_SHARE = 0.2  # of machine screws, or every slender screw would be taken for a wood screw


def varied(spec: Spec, rng: np.random.Generator, variety: float) -> Spec:
    """With a `variety` of 0, the part itself."""
    if spec.kind.name in PROPORTIONS and rng.random() < min(1.6 * variety - 0.2, 0.7):
        spec = _of_any_series(spec, rng)
    # Off-nominal parts, so that the networks measure and do not merely recall the catalogue.
    sigmas = min(variety, 0.6) * np.array([0.05, 0.12, 0.035, 0.12])
    width, height, diameter, length = rng.lognormal(0, sigmas).tolist()
    diameter_mm = spec.diameter_mm * diameter
    return replace(
        spec,
        width_mm=max(spec.width_mm * width, 1.28 * diameter_mm),
        height_mm=spec.height_mm * height,
        diameter_mm=diameter_mm,
        length_mm=spec.length_mm and spec.length_mm * length,
    )


def _of_any_series(spec: Spec, rng: np.random.Generator) -> Spec:
    rows = PROPORTIONS.get(spec.kind.name)
    if not rows:  # a new kind keeps the proportions of its catalogue
        return spec
    widths, heights = rows[-1] if rng.random() < SECOND_ROW_SHARE[str(spec.kind.family)] else rows[0]
    spec = replace(
        spec,
        width_mm=spec.thread_mm * rng.uniform(*widths),
        height_mm=spec.thread_mm * rng.uniform(*heights),
        pitch_mm=spec.thread_mm * rng.uniform(0.105, 0.21),
    )
    if spec.kind.family == "nut":
        return replace(spec, diameter_mm=spec.thread_mm - 1.08 * spec.pitch_mm)
    if spec.kind.pointed:
        slenderness = math.exp(np.clip(rng.normal(math.log(8.5), 0.45), math.log(3), math.log(22)))
        return replace(spec, length_mm=spec.thread_mm * slenderness)
    if spec.kind.lies_down and rng.random() < SLENDER_SHARE:
        pitch_mm = spec.thread_mm * rng.uniform(0.15, 0.24)  # the small inch threads are this coarse
        return replace(spec, length_mm=spec.thread_mm * rng.uniform(7, 17), pitch_mm=pitch_mm)
    return spec

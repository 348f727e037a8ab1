"""A part's side view, and from it how the part lies on a plane."""

import math
from functools import cache

import cv2
import numpy as np

from boltseye.parts.catalogue import Spec

Profile = list[tuple[float, float]]  # (along the axis from the top of the head, radius), in mm


def head_profile(
    kind_name: str, width_mm: float, height_mm: float, shank_mm: float, dome: float = 0.5
) -> Profile:
    """From the head's top face to the shank. `dome` is the curved share of a pan head's height."""
    radius_mm, under = width_mm / 2, (height_mm, shank_mm / 2)
    if kind_name in ("countersunk_screw", "wood_screw"):
        return [(0, radius_mm), (0.13 * height_mm, radius_mm), under]
    if kind_name == "pan_head_screw":
        turns = (0.4, 0.65, 0.9, 1.15, 1.37, math.pi / 2)
        arc = [
            (dome * height_mm * (1 - math.cos(turn) / 0.9211), radius_mm * math.sin(turn)) for turn in turns
        ]
        return [*arc, (height_mm, radius_mm), under]
    return [(0, 0.9 * radius_mm), (0.08 * radius_mm, radius_mm), (height_mm, radius_mm), under]


def tip_profile(axis_mm: float, shank_mm: float, pointed: bool) -> Profile:
    taper_mm, end_mm = (min(1.4 * shank_mm, 0.4 * axis_mm), 0.02) if pointed else (0.1 * shank_mm, 0.4)
    return [(axis_mm - taper_mm, shank_mm / 2), (axis_mm, end_mm * shank_mm)]


def lying_heights_mm(profile: Profile) -> tuple[float, float]:
    """How high both ends of the axis are when the part lies on its side with its centre of mass lowest."""
    points = np.array(profile)
    (a0, r0), (a1, r1) = points[:-1].T, points[1:].T
    volumes = (a1 - a0) * (r0 * r0 + r0 * r1 + r1 * r1) / 3
    moments = a0 * volumes + (a1 - a0) ** 2 * (r0 * r0 + 2 * r0 * r1 + 3 * r1 * r1) / 12
    mass_at_mm = moments.sum() / volumes.sum()

    hull = cv2.convexHull(np.vstack([points, points * (1, -1)]).astype(np.float32))[:, 0].astype(float)
    edges = np.roll(hull, -1, axis=0) - hull
    normals = edges[:, ::-1] * (1, -1) / np.linalg.norm(edges, axis=1, keepdims=True)
    offsets_mm = (normals * hull).sum(axis=1)
    on_its_side = normals[:, 1] > 0.6
    edge = np.where(on_its_side, offsets_mm - normals[:, 0] * mass_at_mm, np.inf).argmin()
    return float(offsets_mm[edge]), float(offsets_mm[edge] - normals[edge, 0] * points[-1, 0])


@cache
def resting_heights_mm(spec: Spec) -> tuple[float, float]:
    """Heights of the two ends of the axis: a screw's head and tip, or the two faces of a part lying flat."""
    if spec.kind.family != "screw":
        return 0.0, spec.height_mm * (2 if spec.kind.name == "spring_washer" else 1)  # its ends stand apart
    head = head_profile(spec.kind.name, spec.width_mm, spec.height_mm, spec.diameter_mm)
    return lying_heights_mm(
        head + tip_profile(spec.axis_mm, spec.diameter_mm, spec.kind.name == "wood_screw")
    )

"""A part's side view, and from it how the part lies on a plane."""

import math
from functools import cache

import cv2
import numpy as np

from boltseye.parts.catalogue import Spec
from boltseye.parts.kinds import Head

Profile = list[tuple[float, float]]  # (along the axis from the top of the head, radius), in mm

COUNTERSUNK_RIM = 0.13  # the share of a countersunk head's height that is a cylinder
DOME_ANGLES_RAD = (0.4, 0.65, 0.9, 1.15, 1.37, math.pi / 2)  # from the axis; the top is flat up to the first
DOME_TOP = 0.9211  # the cosine of that first angle
MIN_SIDE_NORMAL = 0.6  # an edge of the outline that faces the axis's direction more than this is an end
CHAMFERED_TOP = 0.9  # of a head's radius: the flat top face
CHAMFER_DEPTH = 0.08  # of that radius too
POINT_LENGTH = 1.4  # a wood screw's, in diameters
MAX_POINT_SHARE = 0.4  # of the whole screw
POINT_END_RADIUS = 0.02  # in diameters, as are the two below
TIP_CHAMFER_LENGTH = 0.1
TIP_END_RADIUS = 0.4


def head_profile(
    head: Head | None, width_mm: float, height_mm: float, shank_mm: float, dome: float = 0.5
) -> Profile:
    """From the head's top face to the shank. `dome` is the curved share of a pan head's height."""
    radius_mm = width_mm / 2
    under = (height_mm, shank_mm / 2)
    if head == "countersunk":
        return [(0, radius_mm), (COUNTERSUNK_RIM * height_mm, radius_mm), under]
    if head == "pan":
        arc = [
            (dome * height_mm * (1 - math.cos(angle) / DOME_TOP), radius_mm * math.sin(angle))
            for angle in DOME_ANGLES_RAD
        ]
        return [*arc, (height_mm, radius_mm), under]
    chamfer = [(0, CHAMFERED_TOP * radius_mm), (CHAMFER_DEPTH * radius_mm, radius_mm)]
    return [*chamfer, (height_mm, radius_mm), under]


def tip_profile(axis_mm: float, shank_mm: float, pointed: bool) -> Profile:
    """From where the shank begins to narrow, to the tip."""
    if pointed:
        taper_mm = min(POINT_LENGTH * shank_mm, MAX_POINT_SHARE * axis_mm)
        end_radius_mm = POINT_END_RADIUS * shank_mm
    else:
        taper_mm = TIP_CHAMFER_LENGTH * shank_mm
        end_radius_mm = TIP_END_RADIUS * shank_mm
    return [(axis_mm - taper_mm, shank_mm / 2), (axis_mm, end_radius_mm)]


def lying_heights_mm(profile: Profile) -> tuple[float, float]:
    """How high both ends of the axis are when the part lies on its side with its centre of mass lowest."""
    points = np.array(profile)
    both_sides = np.vstack([points, points * (1, -1)]).astype(np.float32)
    hull = cv2.convexHull(both_sides)[:, 0].astype(float)

    # The part rests on one edge of its convex hull.
    edges = np.roll(hull, -1, axis=0) - hull
    normals = edges[:, ::-1] * (1, -1) / np.linalg.norm(edges, axis=1, keepdims=True)
    head_heights_mm = (normals * hull).sum(axis=1)
    mass_heights_mm = head_heights_mm - normals[:, 0] * _centre_of_mass_mm(points)
    tip_heights_mm = head_heights_mm - normals[:, 0] * points[-1, 0]
    on_its_side = normals[:, 1] > MIN_SIDE_NORMAL
    edge = np.where(on_its_side, mass_heights_mm, np.inf).argmin()
    return float(head_heights_mm[edge]), float(tip_heights_mm[edge])


def _centre_of_mass_mm(points: np.ndarray) -> float:
    """Along the axis. Between two points of the profile, the solid is a cone with its top cut off."""
    starts, r0 = points[:-1].T
    stops, r1 = points[1:].T
    volumes = (stops - starts) * (r0 * r0 + r0 * r1 + r1 * r1) / 3
    moments = starts * volumes + (stops - starts) ** 2 * (r0 * r0 + 2 * r0 * r1 + 3 * r1 * r1) / 12
    return moments.sum() / volumes.sum()


@cache
def resting_heights_mm(spec: Spec) -> tuple[float, float]:
    """Heights of the two ends of the axis: a screw's head and tip, or the two faces of a part lying flat."""
    if spec.kind.split:
        return 0.0, 2 * spec.height_mm  # one end lies a thickness above the other
    if not spec.kind.lies_down:
        return 0.0, spec.height_mm
    head = head_profile(spec.kind.head, spec.width_mm, spec.height_mm, spec.diameter_mm)
    tip = tip_profile(spec.axis_mm, spec.diameter_mm, spec.kind.pointed)
    return lying_heights_mm(head + tip)

"""Without any network: outlines drawn from the catalogue's solids, as a far camera sees them."""

import math

import cv2
import numpy as np
import pytest

from boltseye.measuring.silhouette import measure_silhouette
from boltseye.measuring.solids import Solids
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KINDS
from boltseye.parts.shape import head_profile, resting_heights_mm, tip_profile

CAMERA = Camera.from_scale((1200, 1000), 0.03)
MIDDLE_MM = np.array([18, 15, 0])
TURN_RAD = 0.5
ALONG = np.array([math.cos(TURN_RAD), math.sin(TURN_RAD), 0])
ACROSS = np.array([-ALONG[1], ALONG[0], 0])
find = Catalogue.standard().find


def circle_mm(centre_mm, radius_mm, first, second, sides=120):
    angles_rad = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
    return centre_mm + radius_mm * (np.cos(angles_rad) * first + np.sin(angles_rad) * second)


def fill(light, points_mm, level):
    hull_px = cv2.convexHull(CAMERA.project(points_mm).astype(np.float32))
    cv2.fillConvexPoly(light, np.rint(16 * hull_px).astype(np.int32), level, shift=4)


def backlit(spec, level=0.02):
    """The picture, and a solid that is as far off as the gauge may be."""
    light = np.ones((1000, 1200), np.float32)
    ends_mm = np.array([MIDDLE_MM, MIDDLE_MM], float)
    if spec.kind.lies_down:
        head_mm, tip_mm = resting_heights_mm(spec)
        tilt_rad = math.asin((tip_mm - head_mm) / spec.axis_mm)
        axis = ALONG * math.cos(tilt_rad) + (0, 0, math.sin(tilt_rad))
        ends_mm += np.outer((-0.5, 0.5), axis) * spec.axis_mm
        profile = head_profile(spec.kind.head, spec.width_mm, spec.height_mm, spec.diameter_mm)
        profile += tip_profile(spec.axis_mm, spec.diameter_mm, spec.kind.pointed)
        rings = [circle_mm(ends_mm[0] + at * axis, r, ACROSS, np.cross(axis, ACROSS)) for at, r in profile]
        for number in range(len(rings) - 1):
            fill(light, np.vstack(rings[number : number + 2]), level)
    else:
        sides = spec.kind.sides or 120
        fill(
            light,
            circle_mm(MIDDLE_MM, spec.width_mm / 2 / math.cos(math.pi / sides), ALONG, ACROSS, sides),
            level,
        )
        fill(light, circle_mm(MIDDLE_MM, spec.diameter_mm / 2, ALONG, ACROSS), 1)
    rough_mm = np.array([(1.08 * spec.width_mm, 0.94 * spec.diameter_mm, 0.8 * spec.height_mm)])
    return light, Solids((spec.kind,), ends_mm[None], np.array([TURN_RAD]), rough_mm)


def measured(light, solid):
    grey = 230 * (cv2.GaussianBlur(light, (0, 0), 1.2) * np.linspace(0.85, 1, 1200)) ** (1 / 2.2)
    image = cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2BGR)
    return measure_silhouette(image, CAMERA, solid, solid.kinds[0].lies_down)


@pytest.mark.parametrize("level", [0.02, 0.4], ids=["black", "shiny"])
@pytest.mark.parametrize(
    "name",
    [
        ("socket_cap_screw", "M3", 16),
        ("socket_cap_screw", "#8-32", 6.35),
        ("pan_head_screw", "M4", 20),
        ("countersunk_screw", "M5", 12),
        ("wood_screw", "M4", 25),
        ("hex_nut", "#6-32"),
        ("square_nut", "M5"),
        ("flat_washer", "M4"),
    ],
    ids=str,
)
def test_an_outline_gives_the_dimensions_and_rules_out_other_heads(name, level):
    spec = find(*name)
    found = measured(*backlit(spec, level))
    assert (found.width_mm, found.diameter_mm) == pytest.approx((spec.width_mm, spec.diameter_mm), abs=0.1)
    if spec.kind.lies_down:
        assert found.axis_mm == pytest.approx(spec.axis_mm, abs=0.25)
        assert found.height_mm == pytest.approx(spec.height_mm, rel=0.15)
        allowed = [kind for kind in KINDS if kind.lies_down and not found.contradicts(kind)]
        assert allowed == [spec.kind] if level < 0.1 else spec.kind in allowed


def test_a_shadow_or_a_neighbour_is_not_taken_for_the_part():
    light, solid = backlit(find("hex_nut", "M5"))
    soft_shadow = light * (0.3 + 0.7 * cv2.GaussianBlur(light, (0, 0), 30))
    hard_shadow = light * (0.5 + 0.5 * np.roll(light, 25, axis=0))
    neighbour = light * np.roll(light, 260, axis=1)
    for spoilt in (soft_shadow, hard_shadow, neighbour, np.ones_like(light), np.zeros_like(light)):
        found = measured(spoilt, solid)
        assert found is None or found.width_mm == pytest.approx(8, abs=0.1)

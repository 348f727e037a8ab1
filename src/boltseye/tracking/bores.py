"""Whether a washer's bore shows the bare surface. If not, it lies on another part, or has one inside it."""

import numpy as np

from boltseye.scene import Part
from boltseye.tracking.projection import Projection, as_points
from boltseye.tracking.surface import Surface, grey, tint_between

SPOKES = np.exp(2j * np.pi * np.arange(24) / 24)
RINGS = np.array([0.4, 0.7, 1.0])  # of the radius that surely shows the surface
BEYOND = 1.5  # of the washer's radius: there the surface is out of its shadow
MARGIN_MM = 0.3  # for the error of its measurement
MARGIN_GRAINS = 2  # and for the blur of its edge
LEAST_RADIUS_MM = 0.8
# Shares of the surface's brightness, beyond its own texture.
BRIGHTER = 0.2
TINT = 0.2
DEEPEST_SHADOW = 0.3
FOREIGN_SHARE = 0.08  # of the points


def has_filled_bore(washer: Part, surface: Surface, projection: Projection) -> bool:
    """False where the bore is too small to tell."""
    assert washer.x_mm is not None and washer.y_mm is not None
    middle = complex(washer.x_mm, washer.y_mm)
    height_mm = washer.height_mm or 0
    # Off the camera's axis, the bore's wall hides some of the surface.
    wall_mm = height_mm * abs(middle - projection.nadir) / projection.altitude
    radius_mm = (
        (washer.measured_diameter_mm or 0) / 2 - wall_mm - MARGIN_MM - MARGIN_GRAINS * projection.grain
    )
    if radius_mm < LEAST_RADIUS_MM:
        return False

    radii_mm = np.append(RINGS * radius_mm, BEYOND * (washer.measured_width_mm or 0) / 2)
    points = (middle + radii_mm[:, None] * SPOKES).ravel()
    colours = surface.colours_at(as_points(projection.to_pixels(points, np.full(len(points), height_mm))))
    inside = colours[: -len(SPOKES)]
    around = colours[-len(SPOKES) :]
    local = around[grey(around).argsort()[len(SPOKES) * 2 // 3]]
    level = local.mean()
    greys = grey(inside)
    foreign = greys > level * (1 + BRIGHTER) + surface.texture
    foreign |= greys < level * DEEPEST_SHADOW - surface.texture
    foreign |= tint_between(inside, local[None]) > level * TINT + surface.texture
    return bool(foreign.mean() > FOREIGN_SHARE)

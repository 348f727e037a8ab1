"""Rendered pictures whose truth is known."""

import numpy as np

from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

WIDE_CAMERA = Camera.looking_at((1280, 720), 900, 140, (60, 40), 7, 30, 4, (-0.26, 0.07, 0, 0, 0))
STOCK = [
    ("socket_cap_screw", "M3", 10), ("socket_cap_screw", "M3", 12), ("hex_bolt", "M6", 20),
    ("pan_head_screw", "M4", 16), ("countersunk_screw", "M5", 25), ("hex_bolt", "M4", 12),
    ("hex_nut", "M4", None), ("hex_nut", "M8", None), ("lock_nut", "M5", None), ("square_nut", "M6", None),
    ("flat_washer", "M5", None), ("spring_washer", "M6", None),
]  # fmt: skip


def spread_out(seed, specs=None):
    """Twelve parts, apart from each other, all over WIDE_CAMERA's view."""
    rng = np.random.default_rng(seed)
    specs = specs or [Catalogue.standard().find(*name) for name in STOCK]
    spots = rng.permutation([(x, y) for x in (0, 40, 80, 120) for y in (12, 41, 70)]) + rng.uniform(
        -1, 1, (12, 2)
    )
    finishes = rng.choice(["zinc", "stainless", "black", "brass"], 12)
    return [
        Placement(spec, *spot, rng.uniform(0, 360), Finish.named(finish))
        for spec, spot, finish in zip(specs, spots, finishes, strict=False)
    ]


def photograph(placements, camera=WIDE_CAMERA, colour=(90, 130, 60), seed=0):
    ground = np.full((*camera.image_size[::-1], 3), colour, np.uint8)
    light, drawn = render(camera, placements, ground, Lighting.soft())
    return develop(light, Sensor(), np.random.default_rng(seed)), drawn


def nearest(parts, x_mm, y_mm):
    return min(parts, key=lambda part: np.hypot(part.x_mm - x_mm, part.y_mm - y_mm))

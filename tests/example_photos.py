"""Rendered photos for `boltseye learn`."""

import numpy as np
from benches import photograph

from boltseye.datasets.rendering.renderer import Placement
from boltseye.datasets.rendering.shading import Finish
from boltseye.images import write_image
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

CAMERA = Camera.looking_at((640, 384), 900, 140)
PAPER = (170, 175, 170)
PARTS = {
    "M4x12 黑": ("socket_cap_screw", "M4", 12, "black"),
    "M4x12, brass": ("socket_cap_screw", "M4", 12, "brass"),
    "long": ("socket_cap_screw", "M4", 20, "black"),
    "stranger": ("hex_bolt", "M6", 30, "zinc"),
    "washer": ("flat_washer", "M5", None, "zinc"),
}
TAUGHT = list(PARTS)[:3]


def photo_of(names, seed=0):
    """The parts lie from left to right."""
    rng = np.random.default_rng(seed)
    placements = []
    for place, name in enumerate(names):
        *spec, finish = PARTS[name]
        x_mm = 22 * (place - (len(names) - 1) / 2)
        heading_deg = rng.uniform(0, 360) if len(names) == 1 else rng.uniform(70, 110)
        pose = x_mm, rng.uniform(-6, 6), heading_deg
        placements.append(Placement(Catalogue.standard().find(*spec), *pose, Finish.named(finish)))
    return photograph(placements, CAMERA, PAPER, seed)[0]


def write_examples(folder):
    for name in TAUGHT:
        for seed in range(3):
            write_image(folder / name / f"{seed}.jpg", photo_of([name], seed))
    return folder


def labels_of(parts):
    return [part.label for part in sorted(parts, key=lambda part: part.box[0])]

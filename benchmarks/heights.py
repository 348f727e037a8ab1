"""How often a stack or a standing screw is taken for a part that may be picked. Renders, by `Pipeline.step`.

python benchmarks/heights.py [GAUGE]
"""

import itertools
import sys
from dataclasses import replace
from functools import partial

import numpy as np

from boltseye import Calibration, Pipeline, Settings
from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.datasets.rendering.surfaces import random_surface
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

CAMERA = Camera.looking_at((1280, 720), 1400, 210)
SPOTS_PX = np.array([(x, y) for x in (200, 493, 787, 1080) for y in (140, 360, 580)])
SCENES = 20
FRAMES = 6
FRAME_S = 0.2
OFFSET = 0.15  # of the lower part's width: the standard deviation of the upper part's place
NEAR_MM = 8
HARSHNESS = 0.6  # of the noise and blur, in a scene with random light
SPECS = [spec for spec in Catalogue.standard().specs if spec.size in ("M4", "M5", "M6") and spec.rarity < 1]
FLAT = [spec for spec in SPECS if not spec.kind.lies_down and spec.width_mm < 13]
LONG_SCREWS = [spec for spec in SPECS if spec.kind.lies_down and 20 <= spec.axis_mm <= 45]
SHORT_SCREWS = [spec for spec in SPECS if spec.kind.lies_down and spec.axis_mm < 20]


def lone_part(spot_mm, rng):
    return [Placement(rng.choice(FLAT), *spot_mm, rng.uniform(0, 360), Finish.random(rng, 0.2))]


def stack(spot_mm, rng):
    """Of one size and one finish, which is the hardest to see."""
    (lower,) = lone_part(spot_mm, rng)
    spec = rng.choice([spec for spec in FLAT if spec.size == lower.spec.size])
    x_mm, y_mm = rng.normal(spot_mm, OFFSET * lower.spec.width_mm)
    upper = Placement(spec, x_mm, y_mm, rng.uniform(0, 360), lower.finish, lift_mm=lower.solid.axis_mm)
    return [lower, upper]


def screw(specs, upended, spot_mm, rng):
    (part,) = lone_part(spot_mm, rng)
    return [replace(part, spec=rng.choice(specs), upended=upended)]


def outcomes(make, harsh, pipeline, rng):
    """For each thing in one scene: whether it is pickable, and whether it is an obstacle."""
    spots_mm = CAMERA.to_plane(SPOTS_PX)
    placements = [placement for spot_mm in spots_mm for placement in make(spot_mm, rng)]
    lighting = Lighting.random(rng) if harsh else Lighting.soft()
    sensor = Sensor.random(rng, HARSHNESS) if harsh else Sensor()
    light, _ = render(CAMERA, placements, random_surface(CAMERA.image_size, (), rng, 0), lighting)
    pipeline.reset()
    for frame in range(FRAMES):
        scene = pipeline.step(develop(light, sensor, rng), frame * FRAME_S)
    placed = [part for part in scene.parts if part.x_mm is not None]
    for x_mm, y_mm in spots_mm:
        near = [part for part in placed if np.hypot(part.x_mm - x_mm, part.y_mm - y_mm) < NEAR_MM]
        yield any(part.pickable for part in near), any(part.obstacle for part in near)


def main(gauge=None):
    pipeline = Pipeline(Calibration(CAMERA), gauge=gauge, settings=Settings(threads=1))
    cases = {
        "A nut or washer alone": lone_part,
        "A stack of two": stack,
        "A standing screw, 20 to 45 mm tall": partial(screw, LONG_SCREWS, True),
        "A standing screw, under 20 mm tall": partial(screw, SHORT_SCREWS, True),
        "Such a short screw, lying": partial(screw, SHORT_SCREWS, False),
    }
    print("| | Light | Rendered | Pickable | An obstacle |\n|---|---|---|---|---|")
    for (name, make), harsh in itertools.product(cases.items(), (False, True)):
        rng = np.random.default_rng(0)
        rows = [row for _ in range(SCENES) for row in outcomes(make, harsh, pipeline, rng)]
        pickable, obstacles = np.sum(rows, axis=0)
        light = "Random" if harsh else "Soft"
        print(f"| {name} | {light} | {len(rows)} | {pickable} | {obstacles} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

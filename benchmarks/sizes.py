"""Which thread sizes are told apart at which mounting height, as the table in docs/measuring.md. Renders."""

from collections import defaultdict

import numpy as np

from boltseye import Calibration, Pipeline, Settings
from boltseye.datasets.rendering.bodies import make_body
from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.datasets.rendering.surfaces import random_surface
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

FOCAL_PX = 763  # the OS04D10 module's 3.05 mm lens at 1280x720
SIZES = ("M2", "M2.5", "M3", "M4", "M6", "M8")
SPOTS_PX = np.array([(x, y) for x in (200, 493, 787, 1080) for y in (130, 360, 590)])
SCENES = 20
SPECS = [
    spec
    for spec in Catalogue.standard().specs
    if not spec.kind.pointed and spec.rarity < 1 and spec.axis_mm < 25 and spec.width_mm < 20
]


def random_placement(size, spot_mm, rng):
    kind = rng.choice(sorted({spec.kind.name for spec in SPECS if spec.size == size}))
    spec = rng.choice([spec for spec in SPECS if (spec.kind.name, spec.size) == (kind, size)])
    return Placement(spec, *spot_mm, rng.uniform(0, 360), Finish.random(rng, 0.2), make_body(spec, rng))


print(f"| Height, mm | mm a pixel | {' | '.join(SIZES)} | Wrong size |\n{'|---' * (len(SIZES) + 3)}|")
for height_mm in (100, 150, 200, 300):
    camera, rng = Camera.looking_at((1280, 720), FOCAL_PX, height_mm), np.random.default_rng(0)
    pipeline, right, wrong = (
        Pipeline(Calibration(camera), settings=Settings(threads=1)),
        defaultdict(list),
        [],
    )
    for _ in range(SCENES):
        spots = zip(rng.permutation(SIZES * 2), camera.to_plane(SPOTS_PX), strict=True)
        placements = [random_placement(size, spot_mm, rng) for size, spot_mm in spots]
        light, _ = render(camera, placements, random_surface((1280, 720), (), rng, 0), Lighting.soft())
        parts = pipeline.detect(develop(light, Sensor(), rng))
        for true in placements:
            near = [part for part in parts if np.hypot(part.x_mm - true.x_mm, part.y_mm - true.y_mm) < 3]
            said = (near[0].size, near[0].length_mm) if near else (None, None)
            right[true.spec.size].append(said == (true.spec.size, true.spec.length_mm))
            wrong.append(said[0] is not None and not right[true.spec.size][-1])
    shares = " | ".join(f"{np.mean(right[size]):.0%}" for size in SIZES)
    print(f"| {height_mm} | {height_mm / FOCAL_PX:.2f} | {shares} | {np.mean(wrong):.1%} |")

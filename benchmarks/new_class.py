"""Teach the shipped detector a class that it lacks, from 30 pictures, and score it on 40 others.

The class is a brass hexagonal standoff, lying among ordinary parts. All pictures are renders.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.rings import Body, Ring
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.datasets.rendering.surfaces import random_surface
from boltseye.detection.outlines import angle_of, corners_of, outline_of
from boltseye.images import write_image
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

CAMERA = Camera.looking_at((640, 480), 600, 150, tilt_deg=5)
SPECS = [
    s for s in Catalogue.standard().specs if s.size in ("M3", "M4", "M5") and s.length_mm in (None, 10, 16)
]
NAMES = ["standoff", "screw", "nut", "washer"]
STEPS = 400


def standoff(rng):
    length_mm, flats_mm = rng.choice([10, 12, 15, 20]), rng.choice([2.35, 3.0])
    outside = [Ring(z_mm, 2 * flats_mm, 6, flats_mm) for z_mm in (0, length_mm)]
    rings = np.array([Ring(0, 1.3), *outside, Ring(length_mm, 1.3, openness=0.3), Ring(0, 1.3)])
    return Body(rings, rings, [(0.0, flats_mm), (float(length_mm), flats_mm)])


def write_picture(folder, name, rng):
    spots_mm = rng.permutation([(x, y) for x in (-54, -18, 18, 54) for y in (-36, 0, 36)])
    spots_mm = spots_mm + rng.uniform(-6, 6, (12, 2))
    placements = [
        Placement(None, *spot_mm, rng.uniform(0, 360), Finish.named("brass"), standoff(rng), upended=True)
        if rng.random() < 0.3
        else Placement(SPECS[rng.integers(len(SPECS))], *spot_mm, rng.uniform(0, 360), Finish.random(rng))
        for spot_mm in spots_mm
    ]
    light, drawn = render(CAMERA, placements, random_surface((640, 480), (), rng, 0), Lighting.random(rng))
    write_image(folder / "images" / f"{name}.jpg", develop(light, Sensor.random(rng, 0.3), rng))
    rows = []
    for part in drawn:
        spec, axis_px = part.placement.spec, np.diff(CAMERA.project(part.ends_mm), axis=0)[0]
        corners = corners_of(outline_of(part.hull_px, angle_of(axis_px) * part.placement.lying)) / (640, 480)
        rows.append(" ".join(map(str, [NAMES.index(spec.kind.family) if spec else 0, *corners.ravel()])))
    (folder / "labels").mkdir(exist_ok=True)
    (folder / "labels" / f"{name}.txt").write_text("\n".join(rows))
    (folder / "classes.txt").write_text("\n".join(NAMES))


def boltseye(*arguments):
    subprocess.run(
        [sys.executable, "-m", "boltseye", *map(str, arguments), "--class=standoff=180"], check=True
    )


with tempfile.TemporaryDirectory() as scratch:
    work, rng = Path(scratch), np.random.default_rng(0)
    for number in range(70):
        write_picture(work / ("taught" if number < 30 else "unseen"), number, rng)
    start_s = time.perf_counter()
    boltseye("train", work / "taught", "--steps", STEPS, "-o", work / "run")
    print(f"{STEPS} steps took {time.perf_counter() - start_s:.0f} s")
    boltseye("eval", work / "unseen", "--model", work / "run" / "detector.onnx", "-o", "runs/new-class")

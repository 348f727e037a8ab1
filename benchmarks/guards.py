"""The two tables of docs/tracking.md on clearance and on a wrong scale, from the test sets.

python benchmarks/guards.py ../shared
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from boltseye import Calibration, Pipeline, read_image
from boltseye.images import find_images
from boltseye.metrology.camera import Camera
from boltseye.tracking.clearance import Footprints
from boltseye.tracking.projection import Projection
from boltseye.tracking.scale import ScaleWatch, size_tables
from boltseye.tracking.surface import Surface
from boltseye.tracking.surroundings import is_bare_around

RADIUS_MM = 3
NEAR_MM = 2
PHOTO_SETS = ("mvtec", "amv", "backlit")
MEDIAN_WIDTH_MM = 9  # assumed for the parts of a photo
SCALES = (1, 0.96, 0.92, 0.88, 1.05)
FEW_PARTS = 6
DRAWS = 10  # of so few parts, from each tray


def rig_pictures(rig):
    """Each with its row's name and its calibration."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rig.json")
        command = "calibrate", rig / "board", "--plane", rig / "plane.jpg", "-o", path
        subprocess.check_output([sys.executable, "-m", "boltseye", *command])
        calibration = Calibration.load(path)
    for line in (rig / "truth.jsonl").read_text("utf-8").splitlines():
        truth = json.loads(line)
        name = "Rig, white paper" if truth["surface"] == "paper" else "Rig, other surfaces"
        yield name, read_image(rig / "scenes" / truth["image"]), calibration


def real_photos(photos, pipeline):
    for path in find_images(photos / name / "images" for name in PHOTO_SETS):
        image = read_image(path)
        widths_px = [part.outline[3] for part in pipeline.detect(image)]
        if widths_px:
            camera = Camera.from_scale(image.shape[1::-1], MEDIAN_WIDTH_MM / np.median(widths_px))
            yield "Real photos", image, Calibration(camera)


def clearance_counts(image, calibration, parts):
    """Free parts, and those of them that are clear; near parts, and those that the pixels block."""
    footprints = Footprints.of(parts)
    crowded_rows = set(footprints.near_pairs(RADIUS_MM)[0].ravel())
    near_rows = set(footprints.near_pairs(NEAR_MM)[0].ravel())
    free = [part for row, part in enumerate(parts) if part.whole and row not in crowded_rows]
    near = [part for row, part in enumerate(parts) if part.whole and row in near_rows]

    projection = Projection(calibration, image.shape[1::-1])
    blocked = 0
    for part in near:  # alone, as if the detector had missed its neighbours
        (bare,) = is_bare_around(Surface(image), projection, Footprints.of([part]), np.array([0]), RADIUS_MM)
        blocked += not bare
    return len(free), sum(part.clear for part in free), len(near), blocked


def scaled(part, scale):
    return part.changed(
        size=part.size if scale == 1 else None,
        measured_width_mm=scale * part.measured_width_mm,
        measured_diameter_mm=scale * part.measured_diameter_mm,
        footprint_mm=tuple(scale * side_mm for side_mm in part.footprint_mm),
    )


def pauses(parts, scale, pipeline):
    watch = ScaleWatch(size_tables(pipeline.catalogue))
    watch.add([scaled(part, scale) for part in parts])
    return watch.wrong


def main(shared):
    pipeline = Pipeline()
    counts = defaultdict(list)
    trays = []
    for name, image, calibration in (
        *rig_pictures(shared / "rig"),
        *real_photos(shared / "photos", pipeline),
    ):
        parts = [part for part in pipeline.detect(image, calibration) if part.footprint_mm]
        if parts:
            counts[name].append(clearance_counts(image, calibration, parts))
        if name.startswith("Rig"):
            trays.append([part for part in parts if part.whole and part.height_mm is not None])

    print("| Pictures | Free | Clear | Near another | Blocked by the pixels |\n|---|---|---|---|---|")
    for name, rows in counts.items():
        print("|", name, "|", " | ".join(map(str, np.sum(rows, axis=0))), "|")

    rng = np.random.default_rng(0)
    draws = [rng.choice(tray, FEW_PARTS, replace=False) for tray in trays for _ in range(DRAWS)]
    print(f"\n| Scale | With {FEW_PARTS} of their parts | With all |\n|---|---|---|")
    for scale in SCALES:
        with_few = np.mean([pauses(parts, scale, pipeline) for parts in draws])
        with_all = np.mean([pauses(parts, scale, pipeline) for parts in trays])
        print(f"| {scale} | {with_few:.2f} | {with_all:.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

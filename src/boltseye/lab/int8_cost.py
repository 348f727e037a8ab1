"""What int8 costs a pair of networks, by the stand-in: the same pictures, scored before and after."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from boltseye.datasets.rendering.renderer import Drawn
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.samples import Dataset, Label
from boltseye.deploy.int8 import write_stand_ins
from boltseye.images import read_image
from boltseye.lab.evaluation import choose_split
from boltseye.lab.matching import PictureOutcome, coarse_families
from boltseye.lab.metrics import METRICS, Outcomes
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.pipeline import Pipeline
from boltseye.simulation.optics import CAMERA

SCENES = 12
FIGURES = ("f1", "position_p50_mm", "position_p95_mm", "screw_p95_deg", "nut_p95_deg", "right_size")

Labelled = Iterator[tuple[np.ndarray, tuple[Label, ...]]]


def measure_cost(
    models: dict[str, Path],
    pictures: dict[str, list[np.ndarray]],
    dataset: Dataset | None = None,
    calibration: Calibration | None = None,
) -> str:
    """A table, as text. Without a data set, on scenes rendered through the calibration, if there is one."""
    if dataset:
        scenes: Labelled = ((read_image(one.path), one.labels) for one in choose_split(dataset, None))
    else:
        calibration = Calibration(calibration.camera if calibration else CAMERA)  # in the plane's own frame
        scenes = _rendered(calibration.camera)
    with tempfile.TemporaryDirectory() as scratch:
        pipelines = [
            Pipeline(calibration, model=pair["detector"], gauge=pair["gauge"])
            for pair in (
                models,
                write_stand_ins(Path(scratch), models["detector"], models["gauge"], pictures),
            )
        ]
    families = coarse_families([*pipelines[0].detector.kinds, *(dataset.kinds if dataset else ())])
    both = [
        [
            PictureOutcome("", labels, tuple(one.detect(image)), one.settings.min_score, families)
            for one in pipelines
        ]
        for image, labels in scenes
    ]
    before, after = (Outcomes(pair[side] for pair in both) for side in (0, 1))
    return _table(before, after, f"pictures of {dataset.root}" if dataset else "rendered scenes")


def _rendered(camera: Camera) -> Labelled:
    maker = SceneMaker(camera=camera, variety=0, empty_share=0)
    for number in range(SCENES):
        scene = maker.scene(np.random.default_rng([9, number]))
        yield scene.image, tuple(map(_measured, scene.labels(), scene.parts))


def _measured(label: Label, part: Drawn) -> Label:
    """With its truth in millimetres. A part that the picture's edge cuts counts neither way."""
    place = part.placement
    spec = part.placement.spec
    assert spec
    heading_deg = None if label.heading_deg is None else place.heading_deg
    label = replace(label, x_mm=place.x_mm, y_mm=place.y_mm, plane_heading_deg=heading_deg)
    return replace(label, size=spec.size, length_mm=spec.length_mm, ignore=label.ignore or not part.whole)


def _table(before: Outcomes, after: Outcomes, source: str) -> str:
    lines = [
        f"The cost of int8 on {len(before)} {source}, {before.labelled} parts.",
        "Measured with a stand-in: onnxruntime under Pulsar2's scheme, not the NPU.",
        f"{'':28}{'float32':>9}{'int8':>9}{'change':>9}",
    ]
    for metric in (METRICS[name] for name in FIGURES):
        was = metric.measure(before)
        if not math.isnan(was):
            now = metric.measure(after)
            lines.append(f"{metric.caption:28}{was:9.3f}{now:9.3f}{now - was:+9.3f}")
    if not before.right:
        lines.append("The detector finds none of these parts: give --data with labelled pictures of its own.")
    return "\n".join([*lines, ""])

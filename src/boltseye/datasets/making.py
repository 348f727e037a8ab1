"""Datasets that nobody drew: rendered scenes, and photos that a model labels."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from boltseye.datasets import shapes
from boltseye.datasets.formats import truth, yolo_writing
from boltseye.datasets.formats.labelme import MODEL_FLAG
from boltseye.datasets.rendering.renderer import Drawn
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.samples import Dataset, Label, Sample
from boltseye.files import new_folder
from boltseye.images import read_image, write_image
from boltseye.metrology.calibration import Calibration
from boltseye.parts.kinds import KINDS
from boltseye.pipeline import Pipeline
from boltseye.scene import CoordinateFrame, Part


def render_dataset(
    folder: Path, maker: SceneMaker, numbers: Iterable[int], seed: int, calibration: Calibration | None = None
) -> Dataset:
    """YOLO rotated boxes, and everything else in truth.jsonl. A scene depends only on seed and number."""
    tags: dict[str, object] = {"rendered": True, "seed": seed}
    if calibration:
        maker = replace(maker, camera=calibration.camera)
        tags["frame"] = CoordinateFrame.of(calibration)
    with new_folder(folder) as draft:
        samples = []
        for number in numbers:
            scene = maker.scene(np.random.default_rng([seed, number]))
            labels = scene.labels()
            if calibration:
                labels = tuple(_placed(*pair, calibration) for pair in zip(labels, scene.parts, strict=True))
            write_image(path := draft / "images" / f"{number:05}.jpg", scene.image)
            samples.append(Sample(path, scene.camera.image_size, labels, tags=dict(tags)))
        dataset = Dataset(draft, tuple(samples), {kind.name: kind for kind in KINDS})
        yolo_writing.write(dataset, "obb")
        truth.write(dataset)
    moved = tuple(replace(sample, path=folder / sample.path.relative_to(draft)) for sample in samples)
    return replace(dataset, root=folder, samples=moved)


def _placed(label: Label, part: Drawn, calibration: Calibration) -> Label:
    x_mm, y_mm = calibration.to_machine([part.placement.x_mm, part.placement.y_mm]).tolist()
    label = replace(label, x_mm=x_mm, y_mm=y_mm)
    if label.heading_deg is None or not label.kind.period_deg:
        return label
    heading_deg = float(calibration.heading_to_machine(part.placement.heading_deg))
    return replace(label, plane_heading_deg=heading_deg % label.kind.period_deg)


def label_photo(path: Path, pipeline: Pipeline) -> Sample:
    image = read_image(path)
    labels = tuple(map(_label, pipeline.detect(image)))
    return Sample(path, (image.shape[1], image.shape[0]), labels, tags={MODEL_FLAG: True})


def _label(part: Part) -> Label:
    name = part.label or part.kind.name
    label = Label(name, part.kind, part.box, part.outline, part.image_heading_deg, score=part.score)
    return replace(label, polygon=shapes.outline_in_box(label))

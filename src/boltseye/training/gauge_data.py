"""The gauge's examples: which parts, false alarms and photos it is shown, and how often."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from boltseye.datasets.rendering.renderer import Drawn
from boltseye.datasets.rendering.scenes import RenderedScene, SceneMaker
from boltseye.datasets.samples import Sample
from boltseye.detection.network import OnnxNetwork
from boltseye.detection.outlines import Outline, outline_of
from boltseye.detection.yolo import YoloDetector
from boltseye.images import read_image
from boltseye.measuring.crops import views_at
from boltseye.parts.kinds import KINDS
from boltseye.training.gauge_batches import batch_of
from boltseye.training.gauge_scenes import rendered_mix, traced_mix
from boltseye.training.gauge_subjects import Subject, cut_out, squared, subject_of
from boltseye.training.stream import Batch, Pool

MIN_VISIBLE = 0.45  # of a part that is aimed at


def _wanted(part: Drawn) -> float:
    """Whole screws are the scarcest in a small scene, and have the most to teach."""
    return (1 if part.whole else 0.3) * (1 if part.placement.lying else 0.8)


def _taken(scene: RenderedScene) -> np.ndarray:
    return np.array([part.box for part in scene.parts] + [(-9, -9, 1, 1)])


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    low = np.maximum(boxes[:, None, :2], others[:, :2])
    high = np.minimum(boxes[:, None, :2] + boxes[:, None, 2:], others[:, :2] + others[:, 2:])
    shared = np.maximum(high - low, 0).prod(axis=-1)
    return shared / (boxes[:, None, 2:].prod(axis=-1) + others[:, 2:].prod(axis=-1) - shared)


@dataclass(frozen=True)
class GaugeData:
    scenes: SceneMaker
    aimed_by: Path  # a detector; its false alarms are the most useful examples of "not a part"
    photos: Sequence[Sample] = ()
    photo_share: float = 0.0
    batch_size: int = 128
    traced_share: float = 0.0  # of the rendered crops

    @cached_property
    def detector(self) -> YoloDetector:
        return YoloDetector(OnnxNetwork(self.aimed_by, threads=1), input_px=320)

    def __call__(self, rng: np.random.Generator) -> Iterator[Batch]:
        rendered = self._rendered(rendered_mix(self.scenes), rng)
        traced = self._rendered(traced_mix(self.scenes), rng)
        scenes = Pool(lambda: next(rendered), 40_000, 10 if self.batch_size <= 256 else 16, rng)
        traced_scenes = Pool(lambda: next(traced), 40_000, 20, rng)
        photographed = list(self._photographed()) if self.photo_share else []
        while True:
            real = rng.random(self.batch_size) < self.photo_share * bool(photographed)
            subjects = [photographed[rng.integers(len(photographed))] for _ in range(real.sum())]
            for _ in range(self.batch_size - len(subjects)):
                pool = traced_scenes if rng.random() < self.traced_share else scenes
                subjects.append(pool.draw())
            yield batch_of(subjects, rng)

    def _rendered(
        self, weighted: list[tuple[SceneMaker, float]], rng: np.random.Generator
    ) -> Iterator[Subject]:
        makers, shares = zip(*weighted, strict=True)
        while True:
            maker = makers[rng.choice(len(makers), p=shares)]
            is_cluttered = maker.variety == self.scenes.variety
            yield from self._subjects_in(maker.scene(rng), is_cluttered, rng)

    def _subjects_in(
        self, scene: RenderedScene, is_cluttered: bool, rng: np.random.Generator
    ) -> Iterator[Subject]:
        for part in scene.parts[:20]:
            if part.visible > MIN_VISIBLE and max(part.box[2:]) > 7 and rng.random() < _wanted(part):
                yield cut_out(subject_of(part, scene.image, scene.camera, rng))
        is_mined = not scene.parts or (is_cluttered and rng.random() < 0.5)
        for outline in self._false_alarms(scene)[:5] if is_mined else self._other_things(scene, rng)[:1]:
            post = views_at(scene.camera, np.array([outline[:2]]))[1][0]
            yield cut_out(Subject(scene.image, outline, post=post))

    def _false_alarms(self, scene: RenderedScene) -> list[Outline]:
        found = self.detector.detect(scene.image, 0.12, 0.4)
        wrong = _overlaps(found.boxes, _taken(scene)).max(axis=1) < 0.15
        return [tuple(outline) for outline in found.outlines[wrong].tolist()]

    def _other_things(self, scene: RenderedScene, rng: np.random.Generator) -> list[Outline]:
        things = [
            outline_of(thing.hull_px, thing.placement.heading_deg) if thing.placement.lying
            else squared(outline_of(thing.hull_px, 0))
            for thing in scene.clutter if thing.visible > 0.5
        ]  # fmt: skip
        (x, y), width_px = rng.uniform(0, scene.camera.image_size), rng.lognormal(2.8, 0.5)
        if (
            _overlaps(
                np.array([(x - width_px, y - width_px, 2 * width_px, 2 * width_px)]), _taken(scene)
            ).max()
            < 0.02
        ):
            things.append((x, y, width_px * rng.choice([1, 1, 2, 4]), width_px, rng.uniform(0, 180)))
        return things

    def _photographed(self) -> Iterator[Subject]:
        """The detector supplies the aim. A label that gives only a family teaches only "it is a part":
        from a few benches that each hold one family, the gauge would learn to name the bench.
        """
        for sample in self.photos:
            labels = [label for label in sample.labels if label.kind.family and not label.ignore]
            image = read_image(sample.path)
            found = YoloDetector(self.detector.network, min(max(sample.size), 640)).detect(image, 0.3, 0.4)
            if labels and len(found):
                overlaps = _overlaps(np.array([label.box for label in labels]), found.boxes)
                for label, row in zip(labels, overlaps, strict=True):
                    if row.max() > 0.45:
                        outline = tuple(found.outlines[row.argmax()].tolist())
                        kinds = [label.kind.is_bare_family or label.kind == kind for kind in KINDS]
                        yield cut_out(Subject(image, outline, kinds))

"""A detector trained from random weights, then scored by family on held-out photos and on rendered scenes.

No shipped weights take part, not even the gauge's: they may have seen the photos.
"""

import contextlib
import io
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from boltseye.datasets.checking import split_dataset
from boltseye.datasets.reading import read_dataset
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.samples import Dataset, Label
from boltseye.datasets.writing import write_dataset
from boltseye.detection.network import OnnxNetwork
from boltseye.detection.yolo import YoloDetector
from boltseye.errors import UserError
from boltseye.images import read_image
from boltseye.lab.evaluation import FLOOR
from boltseye.lab.matching import PictureOutcome
from boltseye.lab.metrics import METRICS, Metric, Outcomes
from boltseye.lab.trials.base import Trial, require_within
from boltseye.lab.trials.seeing import revive
from boltseye.parts.kinds import FAMILIES
from boltseye.pipeline import Settings
from boltseye.scene import Part

LIMITS = {"steps": (1, 1e7), "photo_share": (0, 1), "test_pictures": (1, 10_000)}
MOST_CANDIDATES = 100  # a barely trained detector sees parts everywhere
RENDERED_SIZE = (640, 384)
TEST_STREAM = 2**31  # of random numbers; no training run uses it


@dataclass(frozen=True, kw_only=True)
class TrainingSetup:
    data: Path
    classes: dict[str, str] = field(default_factory=dict)
    photo_share: float = 0.5
    steps: int = 1000
    rate: float = 3e-3
    test_pictures: int = 50  # of each sort, at most

    def __post_init__(self) -> None:
        require_within(self, LIMITS)


def run(setup: TrainingSetup, seed: int) -> list[PictureOutcome]:
    if not find_spec("lightning"):
        raise UserError('training needs PyTorch and Lightning: in the checkout, run  pip install ".[train]"')
    from boltseye.training.recipe import Recipe

    dataset = _split(setup.data, tuple(setup.classes.items()), seed)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        photos = Path(folder, "photos")
        write_dataset(dataset, photos)
        recipe = Recipe("detector", [photos], setup.classes, setup.photo_share, from_scratch=True)
        model = replace(recipe, steps=setup.steps, rate=setup.rate, seed=seed).run(Path(folder, "run"))
        network = OnnxNetwork(model, threads=1)
    return [
        PictureOutcome(name, labels, _detect(YoloDetector(network), image), Settings.min_score, FAMILIES)
        for name, image, labels in _tests(dataset, setup.test_pictures, seed)
    ]


@lru_cache(maxsize=1)
def _split(data: Path, classes: Sequence[tuple[str, str]], seed: int) -> Dataset:
    """Published splits often leak, so whole scenes are dealt anew. Each seed holds out others."""
    return split_dataset(read_dataset(data, dict(classes)).whole(), seed=seed)


def _tests(dataset: Dataset, count: int, seed: int) -> Iterator[tuple[str, np.ndarray, tuple[Label, ...]]]:
    rng = np.random.default_rng([TEST_STREAM, seed])
    held_out = [sample for sample in dataset.samples if sample.split == "val"]
    for at in rng.permutation(len(held_out))[:count]:
        yield f"real/{held_out[at].path.name}", read_image(held_out[at].path), held_out[at].labels
    maker = SceneMaker(RENDERED_SIZE)
    for number in range(count):
        scene = maker.scene(rng)
        yield f"rendered/{number}", scene.image, scene.labels()


def _detect(detector: YoloDetector, image: np.ndarray) -> tuple[Part, ...]:
    found = detector.detect(image, FLOOR, Settings.max_overlap)
    columns = (
        found.kind_probabilities.argmax(axis=1),
        found.scores,
        found.boxes,
        found.outlines,
        found.headings_deg,
    )
    return tuple(
        Part(found.kinds[kind], score, tuple(box), tuple(outline), None if np.isnan(turn_deg) else turn_deg)
        for kind, score, box, outline, turn_deg in zip(
            *(c[:MOST_CANDIDATES].tolist() for c in columns), strict=True
        )
    )


def _on(sort: str, metric: Metric) -> Metric:
    return metric._replace(
        caption=f"{metric.caption}, {sort} pictures",
        measure=lambda outcomes: metric.measure(Outcomes(o for o in outcomes if o.name.startswith(sort))),
    )


TRIAL = Trial(
    TrainingSetup,
    run,
    revive,
    Outcomes,
    {
        f"{sort}_{name}": _on(sort, metric)
        for sort in ("real", "rendered")
        for name, metric in METRICS.items()
    },
    ("real_map50", "rendered_map50"),
    "Detectors trained from random weights, and scored by family with no second look. The real pictures are "
    "of scenes that training never saw; each seed holds out others.",
)

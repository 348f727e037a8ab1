"""A labelled dataset. The seed matters only to a filter that draws random numbers."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from boltseye.datasets.reading import read_dataset
from boltseye.images import read_image
from boltseye.lab.evaluation import choose_split
from boltseye.lab.label_frame import in_frame_of
from boltseye.lab.matching import PictureOutcome, classes_for
from boltseye.lab.metrics import Outcomes
from boltseye.lab.provenance import name_in
from boltseye.lab.trials.base import Trial
from boltseye.lab.trials.seeing import TIMED_METRICS, Seeing, revive
from boltseye.metrology.calibration import Calibration


@dataclass(frozen=True, kw_only=True)
class PhotosSetup(Seeing):
    data: Path
    split: str | None = None
    classes: dict[str, str] = field(default_factory=dict)
    calibration: Path | None = None


def run(setup: PhotosSetup, seed: int) -> list[PictureOutcome]:
    dataset, rng = read_dataset(setup.data, setup.classes).whole(), np.random.default_rng(seed)
    pipeline = setup.pipeline(Calibration.load(setup.calibration) if setup.calibration else None)
    families, named = classes_for(dataset.labels, pipeline.labels)
    outcomes = []
    for sample in in_frame_of(pipeline.calibration, choose_split(dataset, setup.split)):
        truth = PictureOutcome(
            name_in(sample.path, dataset.root), sample.labels, (), 0, families, named=named
        )
        outcomes.append(setup.look(pipeline, read_image(sample.path), truth, rng))
    return outcomes


TRIAL = Trial(
    PhotosSetup,
    run,
    revive,
    Outcomes,
    TIMED_METRICS,
    ("precision", "recall", "map50"),
    "Labelled pictures.",
    shared_pictures=True,
)

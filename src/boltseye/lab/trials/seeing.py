"""What the trials on pictures share: the pipeline's settings, with switches that take parts of it away."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from boltseye.datasets.samples import Label
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import Network, OnnxNetwork
from boltseye.detection.stock import refuse_checkpoint
from boltseye.lab.evaluation import candidates
from boltseye.lab.matching import PictureOutcome
from boltseye.lab.metrics import METRICS, Metric, percentile
from boltseye.lab.simpler import simpler_poses
from boltseye.metrology.calibration import Calibration
from boltseye.parts.kinds import Kind
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import Part

Filter = Callable[[np.ndarray, np.random.Generator], np.ndarray]

TIMED_METRICS = METRICS | {
    "cpu_ms": Metric("CPU time, median (ms)", lambda outcomes: percentile((o.cpu_ms for o in outcomes), 50))
}


@dataclass(frozen=True, kw_only=True)
class Seeing:
    model: Path | None = None
    gauge: Path | None = None
    min_score: float = Settings.min_score
    max_overlap: float = Settings.max_overlap
    input_px: int = Settings.input_px
    int8: bool = False
    lens_model: bool = True
    height_correction: bool = True
    second_look: bool = True
    curves: bool = False  # keep the low scores too, at several times the cost; mAP switches it on
    filters: tuple[Filter, ...] = ()

    def filtered(self, change: Filter) -> Self:
        """With every picture passed through `change(image, rng)` first. It must not move the parts."""
        return replace(self, filters=(*self.filters, change))

    def pipeline(self, calibration: Calibration | None) -> Pipeline:
        detector, gauge = _networks(
            self.model or SHIPPED["detector"], self.gauge or SHIPPED["gauge"], self.int8
        )
        settings = Settings(self.min_score, self.max_overlap, self.input_px)
        return Pipeline(calibration, model=detector, gauge=gauge, settings=settings)

    def look(
        self, pipeline: Pipeline, image: np.ndarray, truth: PictureOutcome, rng: np.random.Generator
    ) -> PictureOutcome:
        """`truth`, with what the pipeline finds."""
        for change in self.filters:
            image = change(image.copy(), rng)
        start_s = time.process_time()
        parts = tuple(pipeline.detect(image))
        cpu_ms = 1000 * (time.process_time() - start_s)
        if self.curves:
            parts = candidates(pipeline, image)
        if not (self.lens_model and self.height_correction and self.second_look):
            parts = simpler_poses(
                pipeline, image, parts, self.lens_model, self.height_correction, self.second_look
            )
        return replace(truth, candidates=parts, min_score=self.min_score, cpu_ms=cpu_ms)


def revive(fields: dict[str, Any]) -> PictureOutcome:
    def thing(cls: type, own: dict[str, Any]) -> Any:
        tuples = {name: tuple(value) for name, value in own.items() if isinstance(value, list)}
        return cls(**own | tuples | {"kind": Kind(**own["kind"])})

    labels = tuple(thing(Label, label) for label in fields["labels"])
    parts = tuple(thing(Part, part) for part in fields["candidates"])
    stored = PictureOutcome(**fields)
    families = tuple(stored.families)
    return replace(stored, labels=labels, candidates=parts, families=families, named=tuple(stored.named))


@cache
def _networks(detector: Path, gauge: Path, int8: bool) -> list[Network]:
    """One thread each: the results are then the same wherever a trial runs, and CPU time is elapsed time."""
    refuse_checkpoint(detector)
    if not int8:
        return [OnnxNetwork(path, threads=1) for path in (detector, gauge)]
    from boltseye.deploy.int8 import write_stand_ins

    with tempfile.TemporaryDirectory() as folder:
        paths = write_stand_ins(Path(folder), detector, gauge)
        return [OnnxNetwork(paths[role], threads=1) for role in ("detector", "gauge")]

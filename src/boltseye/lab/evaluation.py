"""Scoring a model on labelled pictures."""

import copy
import json
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from boltseye.datasets.samples import Dataset, Sample
from boltseye.errors import UserError
from boltseye.files import write_atomically
from boltseye.images import read_image
from boltseye.lab import plots
from boltseye.lab.gallery import gallery
from boltseye.lab.intervals import Estimate, bootstrap
from boltseye.lab.label_frame import in_frame_of
from boltseye.lab.matching import MATCH_IOU, PictureOutcome, classes_for, coarse_families
from boltseye.lab.metrics import METRICS, Outcomes, ratio
from boltseye.lab.provenance import name_in
from boltseye.lab.report import Cell, Report, Section, Table, write_csv
from boltseye.parallel import in_parallel
from boltseye.parts.kinds import FAMILIES
from boltseye.pipeline import Pipeline
from boltseye.scene import Part
from boltseye.text_files import naming

VERSION = 1
RESAMPLES = 500
FLOOR = 0.05  # the detector's score down to which the curves are followed
NOTHING = "(nothing)"


def choose_split(dataset: Dataset, split: str | None) -> list[Sample]:
    """By default, the pictures that are held out from training; all, where none are."""
    held_out = [sample for sample in dataset.samples if sample.split in ("val", "test")]
    if split is None:
        return held_out or list(dataset.samples)
    chosen = [sample for sample in dataset.samples if split in ("all", sample.split)]
    if not chosen:
        there = sorted({sample.split for sample in dataset.samples if sample.split})
        raise UserError(
            f"{dataset.root}: no pictures in split {split!r}; choose from {', '.join([*there, 'all'])}"
        )
    return chosen


def candidates(pipeline: Pipeline, image: np.ndarray) -> tuple[Part, ...]:
    """Exactly what `detect` reports, followed by what a far lower threshold adds."""
    min_score = pipeline.settings.min_score
    lenient = copy.copy(pipeline)  # other threads may be using it
    lenient.settings = replace(pipeline.settings, min_score=min(FLOOR, min_score))
    doubtful = [part for part in lenient.detect(image) if part.score < min_score]
    return *pipeline.detect(image), *doubtful


def evaluate(
    pipeline: Pipeline,
    dataset: Dataset,
    samples: Sequence[Sample],
    min_iou: float = MATCH_IOU,
    by_family: bool = False,
    labels: Collection[str] | None = None,
    on_picture: Callable[[], None] = lambda: None,
) -> "Evaluation":
    """A class is scored by its name if that is among `labels`, by default the pipeline's, and else by kind.

    >>> evaluate(Pipeline(), dataset, dataset.samples).estimates["recall"]
    """
    families, named = classes_for(dataset.labels, pipeline.labels if labels is None else labels)
    if by_family:
        families = (*FAMILIES, *coarse_families({label.kind for label in dataset.labels}))
        named = ()
    min_score = pipeline.settings.min_score

    def find_in(path: Path) -> tuple[Part, ...]:
        image = read_image(path)
        with naming(path):
            return candidates(pipeline, image)

    samples = list(in_frame_of(pipeline.calibration, samples))
    outcomes = []
    for sample, (_, found) in zip(samples, in_parallel(find_in, [one.path for one in samples]), strict=True):
        parts = found.result()
        name = name_in(sample.path, dataset.root)
        outcomes.append(
            PictureOutcome(name, sample.labels, parts, min_score, families, min_iou=min_iou, named=named)
        )
        on_picture()
    return Evaluation(dataset.root, Outcomes(outcomes))


@dataclass(frozen=True)
class Evaluation:
    root: Path
    outcomes: Outcomes

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Those that the labels allow."""
        estimates = bootstrap(self.outcomes, Outcomes, METRICS, RESAMPLES)
        return {name: estimate for name, estimate in estimates.items() if not math.isnan(estimate.value)}

    @cached_property
    def confusion(self) -> tuple[list[str], np.ndarray]:
        """Class names, and counts by labelled class and found class. The last of each is "nothing"."""
        cases = []
        for one in self.outcomes:
            cases += [(one.class_of(pair.label), one.class_of(pair.part)) for pair in one.pairs]
            cases += [(one.class_of(label), NOTHING) for label in one.missed]
            cases += [(NOTHING, one.class_of(part)) for part in one.false_alarms]
        names = [*sorted({name for case in cases for name in case} - {NOTHING}), NOTHING]
        counts = np.zeros((len(names), len(names)), int)
        for labelled, found in cases:
            counts[names.index(labelled), names.index(found)] += 1
        return names, counts

    def record(self) -> dict[str, object]:
        names, counts = self.confusion
        return {
            "version": VERSION,
            "images": len(self.outcomes),
            "labels": self.outcomes.labelled,
            "iou": self.outcomes[0].min_iou,
            **{name: estimate.value for name, estimate in self.estimates.items()},
            "intervals": {name: one[1:] for name, one in self.estimates.items() if not math.isnan(one.low)},
            "confusion": {"classes": names, "counts": counts.tolist()},
        }

    def summary(self) -> Table:
        rows = [(METRICS[name].caption, estimate) for name, estimate in self.estimates.items()]
        return Table(("Metric", "Value (95% interval)"), rows)

    def write(self, folder: Path, title: str, warnings: list[str], facts: Mapping[str, str]) -> Path:
        record = json.dumps(self.record() | {"made_with": facts}, indent=1)
        write_atomically(folder / "results.json", record.encode())
        rows = ((name, *estimate) for name, estimate in self.estimates.items())
        write_csv(folder / "results.csv", ("metric", "value", "low", "high"), rows)
        lines = ({"image": one.name, "parts": [p.record() for p in one.candidates]} for one in self.outcomes)
        write_atomically(folder / "candidates.jsonl", "".join(f"{json.dumps(x)}\n" for x in lines).encode())
        write_csv(
            folder / "pictures.csv", self.picture_header(self.estimates), self.picture_rows(self.estimates)
        )
        return Report(title, [self.method], warnings, self._sections(), facts).write(folder)

    @property
    def method(self) -> str:
        first = self.outcomes[0]
        intervals = f"Intervals are 95%, from {RESAMPLES} resamplings of the pictures."
        if len(self.outcomes) == 1:
            intervals = "One picture gives no intervals."
        return (
            f"{len(self.outcomes)} pictures with {self.outcomes.labelled} labelled parts. A part counts "
            f"from a score of {first.min_score:g}, and is found if the upright boxes have an IoU "
            f"of {first.min_iou:g}. {intervals}"
        )

    @staticmethod
    def picture_header(metrics: Collection[str]) -> list[str]:
        return ["picture", "labelled", "reported", "right", "missed", "false_alarms", *metrics]

    def picture_rows(self, metrics: Collection[str]) -> Iterator[list[object]]:
        for outcome in self.outcomes:
            alone = Outcomes([outcome])
            counts = alone.labelled, alone.reported, len(alone.right)
            faults = len(outcome.missed), len(outcome.false_alarms)
            yield [outcome.name, *counts, *faults, *(float(METRICS[name].measure(alone)) for name in metrics)]

    def _sections(self) -> list[Section]:
        outcomes = self.outcomes
        sections = [Section("summary", "Summary", table=self.summary())]
        if outcomes.upright:
            panels = {"Upright boxes, IoU 0.5": outcomes.upright, "Rotated boxes, IoU 0.5": outcomes.rotated}
            figure = plots.precision_curves({title: curves for title, curves in panels.items() if curves})
            sections.append(Section("classes", "By class", table=self._classes(), figure=figure))
        sections.append(Section("confusion", "Confusion", figure=plots.confusion(*self.confusion)))
        in_mm = [pair.position_mm for pair in outcomes.pairs if pair.position_mm is not None]
        errors = {
            f"Position error ({'mm' if in_mm else 'px'})": in_mm or [p.position_px for p in outcomes.pairs],
            "Screw heading error (deg)": [pair.heading_deg or 0 for pair in outcomes.directed],
            "Nut heading error (deg)": [pair.heading_deg or 0 for pair in outcomes.symmetric],
        }
        errors = {caption: values for caption, values in errors.items() if values}
        if errors:
            sections.append(Section("errors", "Errors", figure=plots.error_shares(errors)))
        return [*sections, gallery(outcomes, self.root)]

    def _classes(self) -> Table:
        names, counts = self.confusion
        rows: list[list[Cell]] = []
        for name, curve in self.outcomes.upright.items():
            at = names.index(name)
            right = counts[at, at]
            labelled = int(counts[at].sum())
            reported = counts[:, at].sum()
            values = ratio(right, reported), right / labelled, curve[0].mean(), curve.mean()
            rows.append([name, labelled, *map(Estimate, values)])
        return Table(("Class", "Labelled", "Precision", "Recall", "AP50", "AP50-95"), rows)

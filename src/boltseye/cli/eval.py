"""`boltseye eval`: how good a model is on labelled pictures."""

import itertools
import json
import sys
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import track
from typer import Option

from boltseye.cli import options
from boltseye.cli.dataset import Classes, Source
from boltseye.cli.tables import print_table
from boltseye.datasets.checking import check_dataset
from boltseye.datasets.reading import parse_classes, read_dataset
from boltseye.datasets.samples import Dataset, Sample
from boltseye.files import new_folder, require_new
from boltseye.parts.names import fold
from boltseye.pipeline import Pipeline, Settings

FEW_PICTURES = 20
MOST_WARNINGS = 10


def command(
    path: Source,
    split: Annotated[str | None, Option(help="train, val, test or all. By default, val and test.")] = None,
    classes: Classes = None,
    calibration: options.CalibrationFile = None,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    parts: options.PartsFile = None,
    score: options.MinScore = options.DEFAULTS.min_score,
    overlap: options.MaxOverlap = options.DEFAULTS.max_overlap,
    input_px: options.InputPx = options.DEFAULTS.input_px,
    out: Annotated[
        Path | None, Option("--out", "--output", "-o", help="A new folder. By default, runs/eval-N.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON, and nothing else.")] = False,
) -> None:
    """Score a model on labelled pictures, and write a report with curves and the worst cases."""
    from boltseye.lab import provenance  # Matplotlib takes a second to import
    from boltseye.lab.evaluation import choose_split, evaluate

    folders = (Path("runs", f"eval-{number}") for number in itertools.count(1))
    require_new(out := out or next(folder for folder in folders if not folder.exists()))
    settings = Settings(score, overlap, input_px)
    pipeline = Pipeline(calibration, model=model, gauge=gauge, catalogue=parts, settings=settings)
    dataset = read_dataset(path, parse_classes(classes)).whole()
    samples = choose_split(dataset, split)
    warnings = _warnings(dataset, samples, pipeline)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)

    console = Console(stderr=True)
    shown = track(samples, "Scoring", console=console, transient=True, disable=not console.is_terminal)
    evaluation = evaluate(pipeline, dataset, shown)
    files = {"model": model, "gauge": gauge, "calibration": calibration, "parts": parts}
    facts = {
        "splits": ", ".join(sorted({sample.split or "none" for sample in samples})),
        "pictures and labels (SHA-256)": provenance.digest_samples(samples, dataset.root),
        **{f"{role}, {file.name} (SHA-256)": provenance.digest(file) for role, file in files.items() if file},
        "settings": f"score {score:g}, overlap {overlap:g}, input {input_px} px",
    }
    title = f"{model.name if model else 'The shipped model'} on {dataset.root.resolve().name}"
    with new_folder(out) as draft:
        page = evaluation.write(draft, title, warnings, facts | provenance.software() | provenance.computer())
    if as_json:
        print(json.dumps(evaluation.record()))
        return
    print(f"{len(samples)} pictures (splits: {facts['splits']}), {evaluation.outcomes.labelled} labels")
    print_table(evaluation.summary())
    print(f"wrote {out / page.name}")


def _warnings(dataset: Dataset, samples: list[Sample], pipeline: Pipeline) -> list[str]:
    """All that would make the figures mean less than they seem to."""
    if len(samples) < len(dataset.samples):
        dataset = check_dataset(dataset)  # for scenes that leak from the training split
    warnings = [str(problem) for problem in dataset.problems[-MOST_WARNINGS:]]
    known = {fold(name or "") for kind in pipeline.detector.kinds for name in (kind.name, kind.family)}
    labels = [label for sample in samples for label in sample.labels if not label.ignore]
    if unknown := sorted({x.name for x in labels if fold(x.kind.family or x.kind.name) not in known}):
        warnings.append(f"the model has no class for {', '.join(unknown[:9])}; see --class NAME=KIND")
    if not pipeline.calibration and any(label.x_mm is not None for label in labels):
        warnings.append("the labels have millimetres; give --calibration to score position and size")
    if len(samples) < FEW_PICTURES:
        warnings.append(f"with fewer than {FEW_PICTURES} pictures, the intervals come out too narrow")
    return warnings

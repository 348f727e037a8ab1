"""`boltseye eval`: how good a model is on labelled pictures."""

import itertools
import json
import sys
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Option

from boltseye.cli import options
from boltseye.cli.dataset import Classes, Source
from boltseye.cli.progress import busy, progress_bar
from boltseye.cli.tables import print_table
from boltseye.datasets.checking import check_dataset
from boltseye.datasets.reading import parse_classes, read_dataset
from boltseye.datasets.samples import Dataset, Sample
from boltseye.errors import UserError
from boltseye.files import new_folder, require_new
from boltseye.parallel import network_threads_for
from boltseye.parts.kinds import ANY_FASTENER
from boltseye.parts.names import fold
from boltseye.pipeline import Pipeline, Settings

FEW_PICTURES = 20
MOST_WARNINGS = 10
SHIPPED = Path("shipped")
TWICE = "Give it twice to compare two; `shipped` names ours."


def command(
    path: Source,
    split: Annotated[str | None, Option(help="train, val, test or all. By default, val and test.")] = None,
    classes: Classes = None,
    calibration: options.CalibrationFile = None,
    models: Annotated[list[Path] | None, Option("--model", help=f"A detector as ONNX. {TWICE}")] = None,
    gauges: Annotated[list[Path] | None, Option("--gauge", help=f"A second-look network. {TWICE}")] = None,
    parts: options.PartsFile = None,
    learned: options.LearnedFile = None,
    iou: Annotated[float, Option(min=0.05, max=1, help="The overlap with a label that a part needs.")] = 0.5,
    by_family: Annotated[bool, Option("--by-family", help="Ask only for screw, nut or washer.")] = False,
    score: options.MinScore = options.DEFAULTS.min_score,
    overlap: options.MaxOverlap = options.DEFAULTS.max_overlap,
    input_px: options.InputPx = options.DEFAULTS.input_px,
    out: Annotated[
        Path | None, Option("--out", "--output", "-o", help="A new folder. By default, runs/eval-N.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON, and nothing else.")] = False,
) -> None:
    """Score a model on labelled pictures, or compare two. The report has curves and the worst cases."""
    from boltseye.lab import provenance  # Matplotlib takes a second to import
    from boltseye.lab.comparison import Comparison
    from boltseye.lab.evaluation import Evaluation, choose_split, evaluate

    folders = (Path("runs", f"eval-{number}") for number in itertools.count(1))
    out = out or next(folder for folder in folders if not folder.exists())
    require_new(out)
    entrants = _entrants(models or [SHIPPED], gauges or [SHIPPED])
    with busy("Reading"):
        dataset = read_dataset(path, parse_classes(classes)).whole()
    samples = choose_split(dataset, split)
    settings = Settings(score, overlap, input_px, threads=network_threads_for([one.path for one in samples]))
    pipelines = [
        Pipeline(calibration, model=model, gauge=gauge, catalogue=parts, learned=learned, settings=settings)
        for model, gauge in entrants
    ]
    names_of_all = set.intersection(*(set(map(fold, pipeline.labels)) for pipeline in pipelines))
    warnings = _warnings(dataset, samples, pipelines)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)

    with progress_bar() as progress:
        task = progress.add_task("Scoring", total=len(samples) * len(pipelines))
        evaluations = [
            evaluate(pipeline, dataset, samples, iou, by_family, names_of_all, lambda: progress.advance(task))
            for pipeline in pipelines
        ]
    names = tuple(entrant.name for entrant in entrants)
    result: Evaluation | Comparison = Comparison(names, *evaluations) if len(names) == 2 else evaluations[0]

    files = [file for file in (*itertools.chain(*entrants), calibration, parts, learned) if file]
    facts = {
        "splits": ", ".join(sorted({sample.split or "none" for sample in samples})),
        "pictures and labels (SHA-256)": provenance.digest_samples(samples, dataset.root),
        **{f"{file.as_posix()} (SHA-256)": provenance.digest(file) for file in files},
        "settings": f"score {score:g}, overlap {overlap:g}, input {input_px} px, IoU {iou:g}",
    }
    title = f"{dataset.root.resolve().name}: {' against '.join(names)}"
    with new_folder(out) as draft, busy("Writing the report"):
        page = result.write(draft, title, warnings, facts | provenance.software() | provenance.computer())
    if as_json:
        print(json.dumps(result.record()))
        return
    pictures = f"{len(samples)} picture{'s' * (len(samples) != 1)}"
    print(f"{pictures} (splits: {facts['splits']}), {evaluations[0].outcomes.labelled} labels")
    if isinstance(result, Comparison):
        print(result.key)
    print_table(result.summary())
    print(f"wrote {out / page.name}")


class Entrant(NamedTuple):
    """None is the shipped network."""

    model: Path | None
    gauge: Path | None

    @property
    def name(self) -> str:
        name = self.model.as_posix() if self.model else "the shipped model"
        return f"{name} with the gauge {self.gauge.as_posix()}" if self.gauge else name


def _entrants(models: list[Path], gauges: list[Path]) -> list[Entrant]:
    """What is given once serves both."""
    count = max(len(models), len(gauges))
    if count > 2:
        raise UserError("eval compares two models at most; for more, make `model` a factor of a study")

    def spread(files: list[Path]) -> list[Path | None]:
        chosen = [None if file == SHIPPED and not file.exists() else file for file in files]
        return chosen * (count // len(chosen))

    return list(map(Entrant, spread(models), spread(gauges)))


def _warnings(dataset: Dataset, samples: list[Sample], pipelines: list[Pipeline]) -> list[str]:
    """All that would make the figures mean less than they seem to."""
    if len(samples) < len(dataset.samples):
        dataset = check_dataset(dataset)  # for scenes that leak from the training split
    warnings = [str(problem) for problem in dataset.problems[-MOST_WARNINGS:]]
    labels = [label for sample in samples for label in sample.labels if not label.ignore]
    for number, pipeline in enumerate(pipelines):
        known = {fold(name or "") for kind in pipeline.detector.kinds for name in (kind.name, kind.family)}
        known.add(ANY_FASTENER.name)
        own = set(map(fold, pipeline.labels))
        lacking = [label for label in labels if fold(label.name) not in own]
        unknown = sorted({x.name for x in lacking if fold(x.kind.family or x.kind.name) not in known})
        unnamed = sorted({x.name for x in lacking if x.kind.label} - set(unknown))
        model = "the model" if len(pipelines) == 1 else f"model {'AB'[number]}"
        if unknown:
            warnings.append(f"{model} has no class for {', '.join(unknown[:9])}; see --class NAME=KIND")
        if unnamed:
            warnings.append(
                f"{model} lacks labels such as {', '.join(unnamed[:3])}, so only their kinds count"
            )
    if not pipelines[0].calibration and any(label.x_mm is not None for label in labels):
        warnings.append("the labels have millimetres; give --calibration to score position and size")
    if len(samples) < FEW_PICTURES:
        warnings.append(f"with fewer than {FEW_PICTURES} pictures, the intervals come out too narrow")
    return warnings

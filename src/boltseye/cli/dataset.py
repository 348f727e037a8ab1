"""`boltseye dataset`: check, convert, split, preview, render and pre-label."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from boltseye.cli import options
from boltseye.cli.progress import busy, with_progress
from boltseye.datasets.checking import check_dataset, split_dataset
from boltseye.datasets.preview import write_previews
from boltseye.datasets.reading import parse_classes, read_dataset
from boltseye.datasets.samples import Dataset, Problem
from boltseye.datasets.writing import WRITERS, write_dataset
from boltseye.errors import UserError
from boltseye.files import require_new
from boltseye.images import find_images
from boltseye.link.labels import printable
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import FIRST_CUSTOM_ID
from boltseye.pipeline import Pipeline, Settings

MAX_LISTED = 20  # of each severity; --json has them all
RENDER_SIZE = (640, 384)

Source = Annotated[Path, Argument(help="A dataset's folder, its data.yaml, or a COCO file.")]
Output = Annotated[Path, Option("--out", "--output", "-o", help="A new folder.")]
Format = Annotated[str, Option("--to", help=f"One of {', '.join(WRITERS)}.")]
Classes = Annotated[list[str] | None, Option("--class", help="NAME=KIND, or NAME=SYMMETRY for a new class.")]
Seed = Annotated[int, Option(min=0)]

command = typer.Typer(help="Check, convert, split, preview and make labelled pictures.", no_args_is_help=True)


@command.command()
def check(
    path: Source,
    classes: Classes = None,
    as_json: Annotated[bool, Option("--json", help="One line of JSON.")] = False,
) -> None:
    """Count the labels and list the problems. Exits 1 if something could not be read."""
    with busy("Checking"):
        dataset = check_dataset(read_dataset(path, parse_classes(classes)))
    if as_json:
        report = {
            "images": len(dataset.samples),
            "labels": dataset.counts(),
            "problems": [asdict(problem) | {"text": str(problem)} for problem in dataset.problems],
            "kinds": {name: kind.name for name, kind in dataset.kind_by_name.items()},
            "kept_names": [kind.users_name for kind in dataset.kinds if kind.users_name],
            "splits": _splits(dataset),
        }
        print(json.dumps(report, default=str))
    else:
        _describe(dataset)
        print(*_listed(dataset.problems) or ["no problems"], sep="\n")
    raise typer.Exit(bool(dataset.errors))


@command.command()
def convert(path: Source, out: Output, to: Format = "yolo", classes: Classes = None) -> None:
    """Copy a dataset to a new folder, in another format."""
    _write(_read(path, classes).whole(), out, to)


@command.command()
def split(
    path: Source,
    out: Output,
    val: Annotated[float, Option(help="The share for validation.")] = 0.2,
    test: Annotated[float, Option(help="The share for testing.")] = 0.0,
    seed: Seed = 0,
    to: Format = "yolo",
    classes: Classes = None,
) -> None:
    """Copy a dataset into train, val and test, keeping the pictures of one scene together."""
    require_new(out)
    dataset = _read(path, classes).whole()
    with busy("Comparing the pictures"):
        dataset = split_dataset(dataset, val, test, seed)
    _write(dataset, out, to)


@command.command()
def preview(
    path: Source, out: Output, count: Annotated[int, Option(min=1)] = 24, classes: Classes = None
) -> None:
    """Draw the labels over some of the pictures."""
    print(f"wrote {write_previews(_read(path, classes), out, count)} pictures to {out}")


@command.command()
def render(
    out: Output,
    count: Annotated[int, Option(min=1, max=1_000_000)] = 200,
    seed: Seed = 0,
    parts: options.PartsFile = None,
    calibration: Annotated[Path | None, Option(help="Render through your own camera.")] = None,
    surfaces: Annotated[list[Path] | None, Option(help="Photos of your empty table, to render on.")] = None,
) -> None:
    """Render scenes with exact labels."""
    from boltseye.datasets.making import render_dataset  # numba takes a second to import
    from boltseye.datasets.rendering.scenes import SceneMaker
    from boltseye.datasets.rendering.surfaces import read_surfaces

    catalogue = Catalogue.load(parts) if parts else Catalogue.standard()
    maker = SceneMaker(RENDER_SIZE, catalogue, read_surfaces(surfaces or []))
    calibrated = Calibration.load(calibration) if calibration else None
    _describe(render_dataset(out, maker, with_progress(range(count), "Rendering"), seed, calibrated))
    print(f"wrote {out}")


@command.command()
def prelabel(
    photos: Annotated[list[Path], Argument(help="Pictures, or folders of them.")],
    out: Output,
    to: Format = "labelme",
    model: options.ModelFile = None,
    score: options.MinScore = options.DEFAULTS.min_score,
) -> None:
    """Copy photos to a new folder with the model's labels, to correct in LabelMe or X-AnyLabeling."""
    from boltseye.datasets.making import label_photo

    require_new(out)
    pipeline = Pipeline(model=model, settings=Settings(min_score=score))
    paths, samples = find_images(photos), []
    for path in with_progress(paths, "Labelling"):
        try:
            samples.append(label_photo(path, pipeline))
        except UserError as error:
            print(f"error: {error}", file=sys.stderr)
    if not samples:
        raise typer.Exit(1)
    kinds = {label.name: label.kind for sample in samples for label in sample.labels}
    _write(Dataset(photos[0], tuple(samples), kinds), out, to)
    print("these are model-labelled: correct them before you train on them or score against them")
    raise typer.Exit(len(samples) < len(paths))


def _read(path: Path, classes: list[str] | None) -> Dataset:
    with busy("Reading"):
        dataset = read_dataset(path, parse_classes(classes))
    for line in _listed(dataset.problems):
        print(line, file=sys.stderr)
    return dataset


def _write(dataset: Dataset, folder: Path, to: str) -> None:
    with busy("Writing"):
        notes = write_dataset(dataset, folder, to.lower())
    _describe(dataset)
    print(*(f"note: {note}" for note in notes), f"wrote {folder}", sep="\n")


def _splits(dataset: Dataset) -> Counter[str]:
    return Counter(sample.split for sample in dataset.samples if sample.split)


def _describe(dataset: Dataset) -> None:
    splits, counts = (
        ", ".join(f"{count} {name}" for name, count in _splits(dataset).items()),
        dataset.counts(),
    )
    pictures = len(dataset.samples)
    print(f"{pictures} picture{'s' * (pictures != 1)}" + f" ({splits})" * bool(splits))
    for name, kind in dataset.kind_by_name.items():
        symmetry = f"repeats every {kind.period_deg} degrees" if kind.period_deg else "no heading"
        meaning = kind.name if kind.id < FIRST_CUSTOM_ID else f"new class, {symmetry}"
        if kind.label:
            meaning = f"a label; measured as {kind.name}"
        print(f"{counts[name]:7}  {printable(name)}" + f"  ({meaning})" * (meaning != name))


def _listed(problems: Sequence[Problem]) -> list[str]:
    lines = []
    for severity in ("error", "warning"):
        own = [f"{severity}: {problem}" for problem in problems if problem.severity == severity]
        lines += own[:MAX_LISTED]
        if len(own) > MAX_LISTED:
            lines.append(f"... and {len(own) - MAX_LISTED} more {severity}s: `check --json` lists them all")
    return lines

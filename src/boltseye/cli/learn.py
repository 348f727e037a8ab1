"""`boltseye learn`: names for your own parts, from a few photos of each."""

import sys
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from boltseye.cli import options
from boltseye.cli.drawings import is_drawing
from boltseye.cli.progress import with_progress
from boltseye.datasets.example_folders import examples_from, find_example_photos, loose_photos
from boltseye.errors import UserError
from boltseye.files import first_unused, require_replaceable
from boltseye.learning.examples import MARK, Learned
from boltseye.learning.labeller import require_features
from boltseye.link.labels import printable, require_distinct
from boltseye.metrology.sheet import RULER_MM, Sheet
from boltseye.pipeline import Pipeline, Settings

MIN_SCORE = 0.35  # lower than usual, since each photo is known to show a part


def command(
    folder: Annotated[Path, typer.Argument(help="It has a subfolder of photos for each name.")],
    out: Annotated[Path, typer.Option("--out", "--output", "-o", help="The file for --learned.")] = Path(
        "learned.json"
    ),
    earlier: Annotated[Path | None, typer.Option("--learned", help="A file whose names to add to.")] = None,
    calibration: options.CalibrationFile = None,
    ruler_mm: options.RulerMm = None,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    score: options.MinScore = MIN_SCORE,
) -> None:
    """Learn your own names for parts from a few photos of each, with no boxes and no training."""
    require_replaceable(out, MARK)
    photos_by_name = find_example_photos(folder)
    require_distinct(photos_by_name)
    Sheet.printed(ruler_mm or RULER_MM)  # a bad length is one error, not one for each photo
    pipeline = Pipeline(
        calibration, model=model, gauge=gauge, learned=earlier, settings=Settings(min_score=score)
    )
    require_features(pipeline.networks[1])
    for path in loose_photos(folder):
        _warn(f"{path}: it is in no subfolder, so it has no name; it is left out")

    earlier_learned = pipeline.learned
    learned = earlier_learned
    for number, (name, photos) in enumerate(photos_by_name.items(), 1):
        photos = [path for path in photos if not is_drawing(path)]
        doing = f"Learning name {number} of {len(photos_by_name)}"
        examples = examples_from(pipeline, name, with_progress(photos, doing), ruler_mm, _warn)
        if not examples:
            _warn(f"{folder / name}: none of its photos could be used, so this name is not learnt")
            continue
        if len(photos) == 1 and len(examples) > 1:
            _warn(f"{folder / name}: it has only one photo; add two more, in other light.")
        learned = learned.with_examples(earlier_learned.lacking(examples))
        print(f"{printable(name)}: {_counted(len(examples), 'example')} in {_counted(len(photos), 'photo')}")
    if not learned.examples:
        raise UserError(f"{folder}: no part could be learnt")

    pipeline.learned = learned
    for problem in pipeline.learning_problems():
        _warn(problem)
    _keep_dropped_names(out, learned)
    pipeline.learned.save(out)
    print(f"wrote {out}; give it to other commands as --learned")


def _keep_dropped_names(out: Path, learned: Learned) -> None:
    """Examples that were tapped, or added from Python, may exist nowhere else."""
    try:
        dropped = Learned.load(out)
    except UserError:
        return
    for name in learned.counts:
        dropped = dropped.without(name)
    if dropped.examples:
        aside = first_unused(out.parent, (f"{out.stem}.earlier-{number}{out.suffix}" for number in count(1)))
        out.rename(aside)
        _warn(f"{out} no longer has {', '.join(dropped.counts)}. To keep those, add --learned {aside}")


def _warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

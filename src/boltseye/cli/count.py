"""`boltseye count`: how many of each part the photos hold."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from boltseye.cli import options
from boltseye.cli.drawings import is_drawing
from boltseye.cli.photos import Photos
from boltseye.cli.progress import with_progress
from boltseye.counting import CSV_MARK, Count, count_parts, measured_mm
from boltseye.errors import UserError
from boltseye.files import require_replaceable, write_output
from boltseye.images import read_image
from boltseye.link.labels import printable
from boltseye.parallel import network_threads_for
from boltseye.parts.sizes import format_size
from boltseye.pipeline import Pipeline, Settings


def command(
    paths: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    ruler_mm: options.RulerMm = None,
    calibration: options.CalibrationFile = None,
    mm_per_px: options.MmPerPx = None,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    parts: options.PartsFile = None,
    learned: options.LearnedFile = None,
    score: options.MinScore = options.DEFAULTS.min_score,
    overlap: options.MaxOverlap = options.DEFAULTS.max_overlap,
    input_px: options.InputPx = options.DEFAULTS.input_px,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    csv: Annotated[Path | None, typer.Option(help="A CSV file to write, for Excel.")] = None,
    draw: Annotated[Path | None, typer.Option(help="A folder for pictures that number each part.")] = None,
) -> None:
    """Count the parts in photos by kind, size and label. Sizes come from `boltseye sheet`."""
    if csv and csv.suffix.lower() in (".xls", ".xlsx"):
        raise UserError(f"{csv}: Excel would refuse a CSV file under this name; end it with .csv")
    if csv:
        require_replaceable(csv, CSV_MARK)
    photos = Photos(paths, draw, "count")
    # A photo that is named twice, or an earlier drawing of it, would double the totals.
    photos.files = list({file.resolve(): file for file in photos.files if not is_drawing(file)}.values())
    if not photos.files and not photos.failed:
        raise UserError("these are drawings that boltseye made; count the photos themselves")

    settings = Settings(score, overlap, input_px, threads=network_threads_for(photos.files))
    pipeline = Pipeline(
        calibration, model=model, gauge=gauge, catalogue=parts, learned=learned, settings=settings
    )
    parts_by_photo = {}
    sheet_problems = {}
    for file, photo in photos.measure(pipeline, ruler_mm, mm_per_px):
        parts_by_photo[file.as_posix()] = photo.parts
        if photo.sheet_problem:
            sheet_problems[file.as_posix()] = photo.sheet_problem
        elif not photo.calibration:
            print(f"{file}: no sizes, because no sheet was found; see `boltseye sheet`", file=sys.stderr)
    if not parts_by_photo:
        raise typer.Exit(1)

    count = count_parts(parts_by_photo, sheet_problems)
    if as_json:
        print(json.dumps(count.record() | {"sheet_problems": sheet_problems}))
    else:
        photo_count = len(count.numbered)
        print_count(count, f"{photo_count} photo{'s' * (photo_count != 1)}")
    if csv:
        write_output(csv, count.to_csv(), CSV_MARK)
    if photos.drawings:
        for name in with_progress(parts_by_photo, "Drawing"):  # read again: only now are the numbers known
            photos.drawings.write(Path(name), count.draw(name, read_image(name)))
    raise typer.Exit(photos.failed)


def print_count(count: Count, where: str) -> None:
    console = Console()
    console.print(
        f"{count.parts} part{'s' * (count.parts != 1)} in {where}, {len(count.unsure)} of them unsure",
        style="bold",
        highlight=False,
        markup=False,
        soft_wrap=True,
    )
    if count.totals:
        table = Table("no.", "kind", "size", "label", Column("count", justify="right"), box=None)
        for number, group, parts in count.totals:
            label = printable(group.label or "")
            cells = number, group.kind.name, format_size(group.size, group.length_mm), label, str(parts)
            table.add_row(*(Text(cell or "-") for cell in cells))
        console.print(table)
    if count.unsure:
        table = Table("no.", "unsure", "why", "measured mm", Column("photo", overflow="fold"), box=None)
        for number, photo, part, reason in count.unsure:
            name = f"{part.kind.name} {format_size(part.size, part.length_mm)}".strip()
            table.add_row(*map(Text, (number, name, reason, measured_mm(part) or "-", Path(photo).name)))
        console.print()
        console.print(table)

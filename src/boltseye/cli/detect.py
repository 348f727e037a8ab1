"""`boltseye detect`: pictures in, parts out."""

import json
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from boltseye.cli import options
from boltseye.cli.photos import Photos
from boltseye.drawing import annotate, size_of
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import Part


def command(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")],
    calibration: options.CalibrationFile = None,
    mm_per_px: options.MmPerPx = None,
    ruler_mm: options.RulerMm = None,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    parts: options.PartsFile = None,
    score: options.MinScore = options.DEFAULTS.min_score,
    overlap: options.MaxOverlap = options.DEFAULTS.max_overlap,
    input_px: options.InputPx = options.DEFAULTS.input_px,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line for each picture.")] = False,
    draw: Annotated[Path | None, typer.Option(help="A folder to write annotated pictures into.")] = None,
) -> None:
    """Find the parts in pictures. The printed sheet, or a calibration, gives their millimetres and sizes."""
    settings = Settings(score, overlap, input_px)
    pipeline = Pipeline(calibration, model=model, gauge=gauge, catalogue=parts, settings=settings)
    photos = Photos(paths, draw, "detect")
    for file, photo in photos.measure(pipeline, ruler_mm, mm_per_px):
        if as_json:
            line = {"image": file.as_posix(), "parts": [part.record() for part in photo.parts]}
            if photo.sheet_problem:
                line["sheet_problem"] = photo.sheet_problem
            print(json.dumps(line), flush=True)
        else:
            _print_table(file, photo.parts, in_mm=photo.calibration is not None)
        if photos.drawings:
            photos.drawings.write(file, annotate(photo.image, photo.parts))
    raise typer.Exit(photos.failed)


def _print_table(file: Path, parts: list[Part], in_mm: bool) -> None:
    console, unit = Console(), "mm" if in_mm else "px"
    console.print(Text(f"{file}: {len(parts)} part{'s' * (len(parts) != 1)}", "bold"), soft_wrap=True)
    table = Table("kind", *["size"] * in_mm, box=None)
    for heading in (f"x {unit}", f"y {unit}", "heading deg", "score"):
        table.add_column(heading, justify="right")
    for part in parts:
        pose = (
            (part.x_mm, part.y_mm, part.heading_deg) if in_mm else (*part.outline[:2], part.image_heading_deg)
        )
        numbers = (
            "-" if value is None else f"{value:.{digits}f}"
            for value, digits in zip(pose, (1 + in_mm, 1 + in_mm, 1), strict=True)
        )
        table.add_row(Text(part.kind.name), *[size_of(part) or "-"] * in_mm, *numbers, f"{part.score:.2f}")
    if parts:
        console.print(table)

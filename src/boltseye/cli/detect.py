"""`boltseye detect`: pictures in, parts out."""

import json
import sys
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from boltseye.cli import options
from boltseye.cli.drawings import Drawings, is_drawing
from boltseye.drawing import annotate, size_of
from boltseye.errors import UserError
from boltseye.images import SUFFIXES, find_images, read_image
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import Part


def command(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")],
    calibration: options.CalibrationFile = None,
    mm_per_px: options.MmPerPx = None,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    parts: options.PartsFile = None,
    score: options.MinScore = options.DEFAULTS.min_score,
    overlap: options.MaxOverlap = options.DEFAULTS.max_overlap,
    input_px: options.InputPx = options.DEFAULTS.input_px,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line for each picture.")] = False,
    draw: Annotated[Path | None, typer.Option(help="A folder to write annotated pictures into.")] = None,
) -> None:
    """Find the parts in pictures and, with a calibration, measure them."""
    if calibration and mm_per_px:
        raise UserError("give --calibration or --mm-per-px, not both")
    if draw and draw.suffix.lower() in SUFFIXES:
        raise UserError(f"{draw}: --draw names a folder, which gets a drawing of each picture")

    @lru_cache(maxsize=4)
    def pipeline_for(size: tuple[int, int] | None) -> Pipeline:
        scale = Calibration(Camera.from_scale(size, mm_per_px)) if size and mm_per_px else None
        settings = Settings(score, overlap, input_px)
        return Pipeline(scale or calibration, model=model, gauge=gauge, catalogue=parts, settings=settings)

    pipeline_for(None)  # a bad model or calibration is one error, not one for each picture
    files, failed = _files(paths, draw)
    drawings = Drawings(draw, "detect", files) if draw else None
    for file in files:
        try:
            image = read_image(file)
            found = pipeline_for((image.shape[1], image.shape[0]) if mm_per_px else None).detect(image)
        except UserError as error:
            print(
                f"error: {error}" if str(file) in str(error) else f"error: {file}: {error}", file=sys.stderr
            )
            failed = True
            continue
        if as_json:
            print(
                json.dumps({"image": file.as_posix(), "parts": [part.record() for part in found]}), flush=True
            )
        else:
            _print_table(file, found, in_mm=bool(calibration or mm_per_px))
        if drawings:
            drawings.write(file, annotate(image, found))
    raise typer.Exit(failed)


def _files(paths: list[Path], draw: Path | None) -> tuple[list[Path], bool]:
    files, failed = [], False
    for path in paths:
        try:
            files += find_images([path])
        except UserError as error:
            print(f"error: {error}", file=sys.stderr)
            failed = True
    if draw:
        files = [file for file in files if file in paths or not is_drawing(file)]
    return files, failed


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

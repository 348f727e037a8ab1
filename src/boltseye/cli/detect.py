"""`boltseye detect`: pictures in, parts out."""

import json
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from boltseye.cli import options
from boltseye.cli.photos import Photos
from boltseye.cli.progress import terminal
from boltseye.cli.videos import detect_in_video
from boltseye.drawing import annotate, size_of
from boltseye.errors import UserError
from boltseye.link.labels import printable
from boltseye.parallel import network_threads_for
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import CoordinateFrame, Part
from boltseye.videos import is_video


def command(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, folders of them, or videos.")],
    calibration: options.CalibrationFile = None,
    mm_per_px: options.MmPerPx = None,
    ruler_mm: options.RulerMm = None,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
    parts: options.PartsFile = None,
    learned: options.LearnedFile = None,
    score: options.MinScore = options.DEFAULTS.min_score,
    overlap: options.MaxOverlap = options.DEFAULTS.max_overlap,
    input_px: options.InputPx = options.DEFAULTS.input_px,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line for each picture or frame.")] = False,
    draw: Annotated[Path | None, typer.Option(help="A folder to write annotated copies into.")] = None,
) -> None:
    """Find the parts in pictures or videos. A calibration, or the sheet in a photo, gives mm and sizes."""
    photos = Photos(paths, draw, "detect")
    videos = [file for file in photos.files if is_video(file)]
    if videos and ruler_mm:
        raise UserError("--ruler-mm is for photos; in a video, sizes need --calibration or --mm-per-px")
    photos.files = [file for file in photos.files if not is_video(file)]
    settings = Settings(score, overlap, input_px, threads=network_threads_for(photos.files))
    pipeline = Pipeline(
        calibration, model=model, gauge=gauge, catalogue=parts, learned=learned, settings=settings
    )
    for file, photo in photos.measure(pipeline, ruler_mm, mm_per_px):
        frame = CoordinateFrame.of(photo.calibration)
        if as_json:
            line = {
                "image": file.as_posix(),
                "frame": frame,
                "parts": [part.record() for part in photo.parts],
            }
            if photo.sheet_problem:
                line["sheet_problem"] = photo.sheet_problem
            print(json.dumps(line), flush=True)
        else:
            _print_table(file, photo.parts, frame)
        if photos.drawings:
            photos.drawings.write(file, annotate(photo.image, photo.parts))
    for file in videos:
        try:
            detect_in_video(pipeline, file, mm_per_px, photos.drawings, as_json)
        except UserError as error:
            photos.fail(file, error)
    raise typer.Exit(photos.failed)


def _print_table(file: Path, parts: list[Part], frame: CoordinateFrame) -> None:
    console = terminal()
    console.print(Text(f"{file}: {len(parts)} part{'s' * (len(parts) != 1)}", "bold"))
    if not parts:
        return
    in_mm = frame is not CoordinateFrame.PIXELS
    names = {"kind": [part.kind.name for part in parts]}
    if any(part.label for part in parts):
        names["label"] = [part.label or "-" for part in parts]
    if in_mm:
        names["size"] = [size_of(part) or "-" for part in parts]

    table = Table(*names, box=None)
    for heading in (f"x {frame.unit}", f"y {frame.unit}", "heading deg", "score"):
        table.add_column(heading, justify="right")
    digits = 2 if in_mm else 1
    for row, part in enumerate(parts):
        x, y = frame.position_of(part) or (None, None)
        words = [Text(printable(column[row])) for column in names.values()]
        pose = _number(x, digits), _number(y, digits), _number(frame.heading_deg_of(part), 1)
        table.add_row(*words, *pose, _number(part.score, 2))
    console.print(table, soft_wrap=False)


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}f}"

"""What `detect` and `count` share: going through pictures, and naming those that fail."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from boltseye.cli.drawings import Drawings, is_drawing
from boltseye.cli.progress import with_progress
from boltseye.errors import UserError
from boltseye.images import SUFFIXES, find_images
from boltseye.metrology.sheet import Sheet
from boltseye.parallel import in_parallel
from boltseye.photo import Photo, measure_photo
from boltseye.pipeline import Pipeline


class Photos:
    """A picture that fails is named on standard error, and the others are still measured."""

    def __init__(self, paths: list[Path], draw: Path | None, command: str) -> None:
        if draw and draw.suffix.lower() in SUFFIXES:
            raise UserError(f"{draw}: --draw names a folder, which gets a drawing of each picture")
        self.failed = False
        self.files: list[Path] = []
        for path in paths:
            try:
                self.files += find_images([path])
            except UserError as error:
                self.fail(path, error)
        if draw:
            self.files = [file for file in self.files if file in paths or not is_drawing(file)]
        self.drawings = Drawings(draw, command, self.files) if draw else None

    def measure(
        self, pipeline: Pipeline, ruler_mm: float | None, mm_per_px: float | None
    ) -> Iterator[tuple[Path, Photo]]:
        if sum(given is not None for given in (pipeline.calibration, mm_per_px, ruler_mm)) > 1:
            raise UserError("give only one of --calibration, --mm-per-px and --ruler-mm: each sets the scale")
        if ruler_mm is not None:
            Sheet.printed(ruler_mm)  # a bad length is one error, not one for each picture
        measure = partial(measure_photo, pipeline, ruler_mm=ruler_mm, mm_per_px=mm_per_px)
        for file, measured in with_progress(in_parallel(measure, self.files), "Pictures", len(self.files)):
            try:
                photo = measured.result()
            except UserError as error:
                self.fail(file, error)
                continue
            if photo.warning:
                print(f"{file}: {photo.warning}", file=sys.stderr)
            yield file, photo

    def fail(self, path: Path, error: UserError) -> None:
        print(f"error: {error}" if str(path) in str(error) else f"error: {path}: {error}", file=sys.stderr)
        self.failed = True

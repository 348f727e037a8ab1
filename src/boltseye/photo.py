"""One photo from a file: if it shows the printed sheet, that gives it a calibration of its own."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from boltseye.images import read_focal_px, read_image
from boltseye.measuring.printed import on_print
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.metrology.sheet import RULER_MM, Sheet
from boltseye.metrology.sheet_fit import fit_sheet
from boltseye.metrology.sheet_markers import SheetNotFound, SheetUnusable, find_markers
from boltseye.metrology.sheet_watch import sheet_blur_mm
from boltseye.pipeline import Pipeline
from boltseye.results import Parts
from boltseye.tracking.scale import ScaleWatch, size_tables

SCALED_PRINT = "all sizes miss the catalogue by one factor; measure the printed ruler, and give its length"
SHAKEN = "the photo is too shaken or blurred for small parts; take it again"
MAX_BLUR_MM = 0.9  # the width of the markers' edges, which is 0.4 in a sharp photo
BLURS_PER_WIDTH = 20  # in a worse one, a part keeps its size only if it is so many times as wide
PRINT_FACTORS = 1.01 ** np.arange(-38, 39, dtype=np.float32)  # A4 may have been printed on A5 or A3


@dataclass(frozen=True, eq=False)
class Photo:
    image: np.ndarray  # as a viewer shows it
    parts: Parts
    calibration: Calibration | None  # None if the parts are in pixels only
    sheet_problem: str | None = None  # why a sheet that is in the picture gave no millimetres, or no sizes

    @property
    def warning(self) -> str | None:
        """The sheet's problem, with what it has cost."""
        lacking = "sizes" if self.calibration else "millimetres"
        return f"no {lacking}, because {self.sheet_problem}" if self.sheet_problem else None


def measure_photo(
    pipeline: Pipeline, path: Path | str, ruler_mm: float | None = None, mm_per_px: float | None = None
) -> Photo:
    """The scale comes from `mm_per_px`, or else the pipeline's calibration, or else the sheet.

    `ruler_mm` is how long the ruler on the printed sheet really is, if it was measured.
    """
    image = read_image(path)
    calibration = pipeline.calibration
    if mm_per_px:
        calibration = Calibration(Camera.from_scale((image.shape[1], image.shape[0]), mm_per_px))

    markers = None
    problem = None
    is_own_calibration = not calibration
    try:
        # The plain array forgets the EXIF turn: markers and parts are both to be as a viewer shows them.
        # Under a given calibration, the markers only say where the print is.
        markers = find_markers(np.asarray(image), quick=not is_own_calibration)
        if not calibration:
            sheet = Sheet.printed(RULER_MM if ruler_mm is None else ruler_mm)
            calibration = fit_sheet(markers, sheet, read_focal_px(Path(path)))
            image = np.asarray(image)
    except SheetNotFound:
        pass
    except SheetUnusable as refusal:
        markers = refusal.markers
        problem = None if calibration else str(refusal)

    parts = pipeline.detect(image, calibration)
    if markers and parts and not (calibration and calibration.sheet):  # then the pipeline knew of no print
        printed = on_print(np.array([part.outline for part in parts]), markers.to_sheet)
        parts = Parts([parts[row] for row in np.flatnonzero(~printed)], parts.path)
    if calibration and is_own_calibration and ruler_mm is None and _are_off_scale(parts, pipeline):
        parts = _without_sizes(parts)
        problem = SCALED_PRINT
    if calibration and is_own_calibration:
        blur_mm = sheet_blur_mm(calibration, image) or 0
        if blur_mm > MAX_BLUR_MM:
            parts = _without_sizes(parts, BLURS_PER_WIDTH * blur_mm)
            problem = SHAKEN
    return Photo(image, parts, calibration, problem)


def _without_sizes(parts: Parts, under_width_mm: float = math.inf) -> Parts:
    narrow = [(part.measured_width_mm or 0) < under_width_mm for part in parts]
    changed = [
        part.changed(size=None, length_mm=None) if is_narrow else part
        for part, is_narrow in zip(parts, narrow, strict=True)
    ]
    return Parts(changed, parts.path)


def _are_off_scale(parts: Parts, pipeline: Pipeline) -> bool:
    watch = ScaleWatch(size_tables(pipeline.catalogue), PRINT_FACTORS)
    watch.add([part for part in parts if part.whole])
    return watch.wrong

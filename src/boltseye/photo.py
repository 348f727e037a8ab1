"""One photo from a file: if it shows the printed sheet, that gives it a calibration of its own."""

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
from boltseye.pipeline import Pipeline
from boltseye.results import Parts
from boltseye.tracking.scale import ScaleWatch, size_tables

SCALED_PRINT = "all sizes miss the catalogue by one factor; measure the printed ruler, and give its length"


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
    trusts_printer = not calibration and ruler_mm is None
    try:
        # The plain array forgets the EXIF turn: markers and parts are both to be as a viewer shows them.
        markers = find_markers(np.asarray(image))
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
    if calibration and trusts_printer and _are_off_scale(parts, pipeline):
        parts = Parts([part.changed(size=None, length_mm=None) for part in parts], parts.path)
        problem = SCALED_PRINT
    return Photo(image, parts, calibration, problem)


def _are_off_scale(parts: Parts, pipeline: Pipeline) -> bool:
    watch = ScaleWatch(size_tables(pipeline.catalogue))
    watch.add([part for part in parts if part.whole])
    return watch.wrong

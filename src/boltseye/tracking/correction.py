"""While the printed sheet's markers are in view, a camera that has moved is calibrated again by them."""

import math

import numpy as np

from boltseye.errors import UserError
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.sheet_fit import corrected
from boltseye.metrology.sheet_markers import Markers, SheetNotFound, SheetUnusable, find_markers
from boltseye.metrology.sheet_watch import sheet_shift_mm
from boltseye.tracking.mounting import WITNESSES

MOVED_MM = 0.3
SAME_MM = 0.1  # two calibrations that differ by less are one
CONTRADICTION_MM = 1.0
# A search for markers takes as long as several frames. While it finds none, it is made ever more seldom.
SHORTEST_WAIT_S = 0.2
LONGEST_WAIT_S = 5.0

_ACROSS_PICTURE = np.array([(0.2, 0.2), (0.8, 0.2), (0.5, 0.5), (0.2, 0.8), (0.8, 0.8)])


def corrected_for_still(calibration: Calibration, image: np.ndarray) -> Calibration:
    """As it holds for this one picture. Raises SheetUnusable if moved markers cannot correct it."""
    if not calibration.sheet:
        return calibration
    shift_mm = sheet_shift_mm(calibration, image)
    if shift_mm is not None and shift_mm <= MOVED_MM:
        return calibration
    try:
        markers = find_markers(image)
    except SheetNotFound:
        return calibration
    if not _are_elsewhere(markers, calibration):
        return calibration
    try:
        return corrected(calibration, markers)
    except SheetUnusable as refusal:
        raise SheetUnusable(f"the camera has moved since its calibration, and {refusal}") from None


def _are_elsewhere(markers: Markers, calibration: Calibration) -> bool:
    assert calibration.sheet
    seen_mm = calibration.camera.to_plane(markers.corners_px).mean(axis=1)
    expected_mm = calibration.sheet.to_plane(markers.corners_mm.mean(axis=1))[:, :2]
    return bool(np.median(np.linalg.norm(seen_mm - expected_mm, axis=1)) > MOVED_MM)


class SheetCorrection:
    def __init__(self, stored: Calibration) -> None:
        self.calibration = stored  # as it holds now
        self.failing = False  # the markers have moved, and could not be used to correct it
        self.stored = stored
        self._sheet_slid = False
        self._seen_elsewhere = False  # too few markers for a correction, and too far off for the quick look
        self._searched_s = -math.inf
        self._wait_s = 0.0

    @property
    def is_in_force(self) -> bool:
        return self.calibration is not self.stored

    def is_due(self, image: np.ndarray, time_s: float, urgent: bool) -> bool:
        """The quick look, in every frame. `urgent` says that the picture has moved, by other signs."""
        if self._sheet_slid:
            return False
        shift_mm = sheet_shift_mm(self.calibration, image)
        if shift_mm is not None:
            self._seen_elsewhere = False
        self.failing = self._seen_elsewhere or (shift_mm is not None and shift_mm > MOVED_MM)
        if shift_mm is not None and not self.failing:
            self._wait_s = 0.0
            return False
        wait_s = min(self._wait_s, 2 * SHORTEST_WAIT_S) if urgent or self.failing else self._wait_s
        return abs(time_s - self._searched_s) >= wait_s

    def hurry(self) -> None:
        """The picture has changed, so markers that could not be found may now be there."""
        self._wait_s = 0.0

    def correct(self, image: np.ndarray, time_s: float, unmoved_px: np.ndarray) -> None:
        """`unmoved_px` are (N, 2) landmarks that have kept their places in this picture."""
        self._searched_s = time_s
        self._wait_s = min(max(2 * self._wait_s, SHORTEST_WAIT_S), LONGEST_WAIT_S)
        try:
            candidate = corrected(self.stored, find_markers(image))
        except UserError as refusal:
            markers = refusal.markers if isinstance(refusal, SheetUnusable) else None
            if markers and _are_elsewhere(markers, self.calibration):
                self.failing = self._seen_elsewhere = True
            return
        self.failing = self._seen_elsewhere = False
        probes_px = _ACROSS_PICTURE * self.stored.camera.image_size
        if np.count_nonzero(self._differences_mm(candidate, unmoved_px) > CONTRADICTION_MM) >= WITNESSES:
            self._sheet_slid = (
                True  # the camera has not moved, and the markers no longer tell the machine's frame
            )
        elif self._differences_mm(candidate, probes_px).max() > SAME_MM:
            self.calibration = candidate
            self._wait_s = 0.0

    def _differences_mm(self, other: Calibration, pixels: np.ndarray) -> np.ndarray:
        return np.linalg.norm(
            other.camera.to_plane(pixels) - self.calibration.camera.to_plane(pixels), axis=1
        )

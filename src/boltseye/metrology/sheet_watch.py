"""Whether the sheet's markers are sharp, and where a calibration expects them. It costs little."""

from functools import lru_cache

import cv2
import numpy as np

from boltseye.metrology.calibration import Calibration
from boltseye.metrology.sheet import MARKER_CENTRES_MM, MARKER_MM
from boltseye.metrology.sheet_markers import MIN_MARKERS

OUTWARDS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])  # through the middle of each side of a marker
STEP_MM = 0.3
# From within a marker's black border, out to the white paper: so many steps to each side of its edge.
SHIFT_STEPS = 3
BLUR_STEPS = 5
MIN_CONTRAST = 0.3  # of the paper's brightness
MIN_CONTRAST_LEVELS = 12


def sheet_shift_mm(calibration: Calibration, image: np.ndarray) -> float | None:
    """How far the markers have moved in a BGR frame, up to about a millimetre. Over 0.3 is a real move.

    None if they are not there: they are covered, or have moved far, or the calibration has no sheet.
    """
    seen = _whiteness_across_edges(calibration, image, SHIFT_STEPS)
    if seen is None:
        return None
    places, whiteness = seen
    # The more of a profile is black, the further out its edge lies.
    blackness = 1 - whiteness
    shifts_mm = STEP_MM * blackness.sum(axis=-1) @ OUTWARDS / 2
    # A moved camera shifts all markers in one smooth pattern. A wrinkle or a shadow does not.
    pattern = np.linalg.lstsq(places, shifts_mm, rcond=None)[0]
    return float(np.linalg.norm(places @ pattern, axis=1).max())


def sheet_blur_mm(calibration: Calibration, image: np.ndarray) -> float | None:
    """The width of the markers' edges, in the direction where it is greatest: a shake smears only one."""
    seen = _whiteness_across_edges(calibration, image, BLUR_STEPS)
    if seen is None:
        return None
    widths_mm = STEP_MM / np.diff(seen[1]).max(axis=-1)
    return float(np.median(widths_mm, axis=0).max())


def _whiteness_across_edges(
    calibration: Calibration, image: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """For the n markers that show: their places, and (n, sides, samples) profiles that go from 0 to 1."""
    places, x_px, y_px = _probes(calibration, steps)
    if len(places) < MIN_MARKERS:
        return None
    greens = cv2.remap(image, x_px, y_px, cv2.INTER_LINEAR)[..., 1].astype(np.float32)
    profiles = greens.reshape(len(places), len(OUTWARDS), -1)
    contrasts = profiles[..., -1] - profiles[..., 0]
    seen = (contrasts > MIN_CONTRAST * profiles[..., -1] + MIN_CONTRAST_LEVELS).all(axis=1)
    if seen.sum() < max(MIN_MARKERS, len(places) / 4):
        return None
    return places[seen], (profiles[seen] - profiles[seen, :, :1]) / contrasts[seen, :, None]


@lru_cache(maxsize=2)
def _probes(calibration: Calibration, steps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the n markers in view: (n, 3) their x, y and 1, and the pixels to sample across their sides."""
    if not calibration.sheet:
        return np.zeros((0, 3)), np.zeros(0), np.zeros(0)
    across_mm = STEP_MM * np.arange(-steps, steps + 1)
    offsets_mm = OUTWARDS[:, None] * (MARKER_MM / 2 + across_mm[:, None])
    sheet_mm = MARKER_CENTRES_MM[:, None] + offsets_mm.reshape(-1, 2)
    pixels = calibration.camera.project(calibration.sheet.to_plane(sheet_mm)).astype(np.float32)
    in_view = ((pixels > 0) & (pixels < np.subtract(calibration.camera.image_size, 1))).all(axis=(1, 2))
    places = np.column_stack([MARKER_CENTRES_MM, np.ones(len(MARKER_CENTRES_MM))])
    return places[in_view], pixels[in_view, :, 0].copy(), pixels[in_view, :, 1].copy()

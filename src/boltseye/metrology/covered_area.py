"""The part of the picture in which a calibration gives millimetres."""

import cv2
import numpy as np

from boltseye.metrology.camera import Camera
from boltseye.metrology.coverage import PLACES

FINE_GRID = (37, 61)  # rows and columns of the spots that are judged
MARGIN_SHARE = 0.05  # of the picture's longer side: the lens is known this far beyond the last corner seen
MAX_ERROR_PX = 2.0  # further out, the expected error must stay below this
MAX_NAMED = 4  # places, in a message
MIN_SLOPE = 0.2  # where the lens model squeezes the picture more than this, it is about to fold over


def find_covered_area(
    camera: Camera, corners_px: np.ndarray, spots_px: np.ndarray, error_px: np.ndarray
) -> np.ndarray | None:
    """A convex outline, or None for the whole picture. `error_px` is the expected error at `spots_px`."""
    seen = cv2.convexHull(corners_px.astype(np.float32))
    beyond_px = np.array([-cv2.pointPolygonTest(seen, spot, True) for spot in spots_px.tolist()])
    covered = beyond_px < MARGIN_SHARE * max(camera.image_size)
    is_sound = camera.radial_slope(spots_px) > MIN_SLOPE
    if is_sound.all():  # a model that folds is wrong out there, however small its expected error
        covered |= error_px < MAX_ERROR_PX
    covered &= is_sound
    if covered.all():
        return None
    return cv2.convexHull(spots_px[covered].astype(np.float32))[:, 0].astype(float).round(1)


def describe_gaps(spots_px: np.ndarray, covered: np.ndarray) -> str:
    """Such as "7% of the picture, at the top-left corner". `covered` is over FINE_GRID."""
    ninths = np.minimum(3 * spots_px[~covered] / spots_px.max(axis=0), 2).astype(int)
    counts = np.bincount(3 * ninths[:, 1] + ninths[:, 0], minlength=9)
    rows, columns = FINE_GRID
    outermost = covered.reshape(FINE_GRID)[:: rows // 2, :: columns // 2].ravel()  # one spot of each place
    gaps = [place for place in np.argsort(-counts, kind="stable") if not outermost[place]] or [
        counts.argmax()
    ]
    names = [PLACES[place // 3][place % 3] for place in gaps]
    listed = ", ".join(names[:MAX_NAMED]) + " and more" * (len(names) > MAX_NAMED)
    return f"{max(1 - covered.mean(), 0.01):.0%} of the picture, at the {listed}"

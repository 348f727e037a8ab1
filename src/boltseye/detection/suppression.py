"""Non-maximum suppression on oriented boxes, so that two parallel screws stay two."""

import cv2
import numpy as np
from scipy.spatial import KDTree

FRAGMENT_SHARE = 0.7  # an outline this far inside a better one is a piece of it, such as a screw's head


def overlap(a: tuple[float, ...], b: tuple[float, ...]) -> float:
    """Intersection over union of two outlines."""
    shared = shared_area(a, b)
    return shared / max(a[2] * a[3] + b[2] * b[3] - shared, 1e-9)


def shared_area(a: tuple[float, ...], b: tuple[float, ...]) -> float:
    # Counted from one of the centres, because OpenCV intersects in single precision.
    first, second = ((0, 0), (a[2], a[3]), -a[4]), ((b[0] - a[0], b[1] - a[1]), (b[2], b[3]), -b[4])
    corners = cv2.rotatedRectangleIntersection(first, second)[1]
    return 0.0 if corners is None else cv2.contourArea(cv2.convexHull(corners))


def suppress(
    outlines: np.ndarray,
    scores: np.ndarray,
    max_overlap: float,
    classes: np.ndarray | None = None,
    fragments: bool = False,
) -> np.ndarray:
    """The rows to keep, best first. Class is ignored unless `classes` is given. `fragments` drops those."""
    order = np.argsort(-scores, kind="stable")
    if len(order) < 2:
        return order
    outlines = outlines[order]
    radii_px = np.hypot(outlines[:, 2], outlines[:, 3]) / 2
    better, worse = KDTree(outlines[:, :2]).query_pairs(2 * radii_px.max(), output_type="ndarray").T
    areas = (outlines[:, 2] * outlines[:, 3]).tolist()
    near = np.hypot(*(outlines[better, :2] - outlines[worse, :2]).T) < radii_px[better] + radii_px[worse]
    if classes is not None:
        near &= classes[order[better]] == classes[order[worse]]
    kept, rows = [True] * len(order), outlines.tolist()
    for i, j in sorted(zip(better[near].tolist(), worse[near].tolist(), strict=True)):
        if kept[i] and kept[j]:
            shared = shared_area(rows[i], rows[j])
            fragment = fragments and shared > FRAGMENT_SHARE * areas[j] and areas[j] < max_overlap * areas[i]
            kept[j] = not fragment and shared <= max_overlap * (areas[i] + areas[j] - shared)
    return order[kept]

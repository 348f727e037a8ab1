"""Non-maximum suppression on oriented boxes, so that two parallel screws stay two."""

import cv2
import numpy as np
from scipy.spatial import KDTree

FEW = 100  # outlines, among which trying every pair is quicker than a tree
FRAGMENT_SHARE = 0.7  # an outline this far inside a better one is a piece of it, such as a screw's head


def overlap(a: tuple[float, ...], b: tuple[float, ...]) -> float:
    """Intersection over union of two outlines."""
    shared = shared_area(a, b)
    return shared / max(a[2] * a[3] + b[2] * b[3] - shared, 1e-9)


def shared_area(a: tuple[float, ...], b: tuple[float, ...]) -> float:
    # Counted from one of the centres, because OpenCV intersects in single precision.
    first = ((0, 0), (a[2], a[3]), -a[4])
    second = ((b[0] - a[0], b[1] - a[1]), (b[2], b[3]), -b[4])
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
    better, worse = _near_pairs(outlines)
    if classes is not None:
        same = classes[order[better]] == classes[order[worse]]
        better = better[same]
        worse = worse[same]
    areas = (outlines[:, 2] * outlines[:, 3]).tolist()
    rows = outlines.tolist()
    kept = [True] * len(order)
    for i, j in sorted(zip(better.tolist(), worse.tolist(), strict=True)):
        if kept[i] and kept[j]:
            shared = shared_area(rows[i], rows[j])
            fragment = fragments and shared > FRAGMENT_SHARE * areas[j] and areas[j] < max_overlap * areas[i]
            kept[j] = not fragment and shared <= max_overlap * (areas[i] + areas[j] - shared)
    return order[kept]


def _near_pairs(outlines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of all pairs whose enclosing circles meet, the earlier row first."""
    centres_px = outlines[:, 0] + 1j * outlines[:, 1]
    radii_px = np.hypot(outlines[:, 2], outlines[:, 3]) / 2
    if len(outlines) <= FEW:
        first, second = np.nonzero(np.abs(centres_px[:, None] - centres_px) < radii_px[:, None] + radii_px)
        return first[first < second], second[first < second]
    # Each looks only as far as its own size needs, so one huge outline does not make all pairs near.
    found = KDTree(outlines[:, :2]).query_ball_point(outlines[:, :2], 2 * radii_px)
    askers = np.repeat(np.arange(len(found)), [len(rows) for rows in found])
    first, second = np.unique(np.sort([askers, np.concatenate(found)], axis=0), axis=1)
    near = (first != second) & (
        np.abs(centres_px[first] - centres_px[second]) < radii_px[first] + radii_px[second]
    )
    return first[near], second[near]

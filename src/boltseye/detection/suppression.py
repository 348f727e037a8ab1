"""Non-maximum suppression on oriented boxes, so that two parallel screws stay two."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.spatial import KDTree

FEW = 400  # outlines, among which trying every pair is quicker than a tree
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
    rows = outlines.tolist()
    row_classes = [0] * len(rows) if classes is None else classes[order].tolist()
    neighbours_of = _neighbour_search(outlines)
    kept = [True] * len(rows)
    for row in range(len(rows)):
        if not kept[row]:  # so thousands of boxes on one spot cost no more than thousands apart
            continue
        for other in neighbours_of(row):
            if kept[row] and kept[other] and row_classes[row] == row_classes[other]:
                better, worse = sorted((row, other))
                kept[worse] = not _hides(rows[better], rows[worse], max_overlap, fragments)
    return order[kept]


def _hides(better: tuple[float, ...], worse: tuple[float, ...], max_overlap: float, fragments: bool) -> bool:
    shared = shared_area(better, worse)
    better_area = better[2] * better[3]
    worse_area = worse[2] * worse[3]
    is_fragment = shared > FRAGMENT_SHARE * worse_area and worse_area < max_overlap * better_area
    return (fragments and is_fragment) or shared > max_overlap * (better_area + worse_area - shared)


def _neighbour_search(outlines: np.ndarray) -> Callable[[int], list[int]]:
    """The rows whose enclosing circles meet a row's own, in order. One of each pair finds the other."""
    centres_px = outlines[:, 0] + 1j * outlines[:, 1]
    radii_px = np.hypot(outlines[:, 2], outlines[:, 3]) / 2
    if len(outlines) <= FEW:
        first, second = np.nonzero(np.abs(centres_px[:, None] - centres_px) < radii_px[:, None] + radii_px)
        later_rows: list[list[int]] = [[] for _ in outlines]
        for row, other in zip(first[first < second].tolist(), second[first < second].tolist(), strict=True):
            later_rows[row].append(other)
        return later_rows.__getitem__

    tree = KDTree(outlines[:, :2])

    def search(row: int) -> list[int]:
        # Each looks only as far as its own size needs, so one huge outline does not make all pairs near.
        found = np.array(tree.query_ball_point(outlines[row, :2], 2 * radii_px[row], return_sorted=True))
        meets = np.abs(centres_px[found] - centres_px[row]) < radii_px[found] + radii_px[row]
        return found[meets & (found != row)].tolist()

    return search

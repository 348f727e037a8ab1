"""Labels from the shapes that people draw, and back. Points are (N, 2) pixels from the top-left corner."""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from boltseye.datasets.samples import Label
from boltseye.detection.outlines import axes_of, corners_of
from boltseye.parts.kinds import Kind
from boltseye.parts.names import heading_ends, known_kind

UNRESOLVED = Kind(0, "unknown", None, None)  # until every class name of the dataset is known
MAX_COORDINATE_PX = 1e6
MIN_VISIBILITY = 0.5  # people state 0, 1 or 2, and a model gives a confidence
MAX_HALF_WIDTH = 0.3  # of a screw's length
INSET = 0.9  # written keypoints stay inside the box, or it would pass for one that only spans them


def as_points(values: Any) -> np.ndarray:
    numbers = np.asarray(values, float)
    if not numbers.size or numbers.size % 2:
        raise ValueError(f"expected pairs of coordinates, found {numbers.size} numbers")
    if not (np.abs(numbers) < MAX_COORDINATE_PX).all():
        raise ValueError("a coordinate is missing, or is no position in a picture")
    return numbers.reshape(-1, 2)


def box_label(name: str, points: Any) -> Label:
    """The upright box around the points."""
    points = as_points(points)
    (x, y), (width, height) = points.min(axis=0).tolist(), np.ptp(points, axis=0).tolist()
    if name is None or not str(name).strip():
        raise ValueError("the class name is empty")
    if not width or not height:
        raise ValueError("the shape has no width or no height")
    return Label(str(name).strip(), UNRESOLVED, (x, y, width, height))


def xywh_label(name: str, box: Any) -> Label:
    if len(box) != 4:
        raise ValueError(f"a box is [x, y, width, height], but this has {len(box)} numbers")
    corner, size = as_points(box)
    if (size < 0).any():
        raise ValueError("the box has a negative width or height")
    return box_label(name, [corner, corner + size])


def polygon_label(name: str, points: Any) -> Label:
    """A traced shape or the corners of a rotated box, with the smallest rectangle around it."""
    points = as_points(points)
    if len(points) > 3 and (points[0] == points[-1]).all():
        points = points[:-1]
    label = box_label(name, points)
    (x, y), (length, width), clockwise_deg = cv2.minAreaRect(points.astype(np.float32))
    if min(length, width) < 1e-3:
        raise ValueError("the shape's points lie on one line")
    if length < width:
        length, width, clockwise_deg = width, length, clockwise_deg + 90
    rectangle = len(points) == 4 and cv2.contourArea(points.astype(np.float32)) > 0.99 * length * width
    polygon = None if rectangle else tuple((x, y) for x, y in points.tolist())
    return replace(label, outline=(x, y, length, width, -clockwise_deg % 180), polygon=polygon)


def turned_label(label: Label, clockwise_deg: float) -> Label:
    """An upright box turned about its centre, as CVAT and roLabelImg store a rotated one."""
    x, y, width, height = label.box
    return polygon_label(
        label.name, corners_of((x + width / 2, y + height / 2, width, height, -clockwise_deg))
    )


def with_heading(label: Label, points: Any, names: list[str] | None = None) -> Label:
    """Head to tip, or centre to corner: the points so named, else the first two. NaN is a hidden point."""
    points = np.asarray(points, float)
    if len(points) < 2:
        return label
    start, end = points[heading_ends((names or [])[: len(points)])]
    right, down = (end - start).tolist()
    if not 0 < math.hypot(right, down) < math.inf:
        return label
    return replace(label, heading_deg=math.degrees(math.atan2(-down, right)) % 360)


def keypoint_label(name: str, box: Any, points: np.ndarray, names: list[str] | None = None) -> Label:
    """A box with keypoints. CVAT's skeletons have no box, and export the one around their points."""
    placed = points[np.isfinite(points).all(axis=1)]
    if len(placed) != 2 or len(box) != 4 or not _is_box_around(placed, box):
        return with_heading(xywh_label(name, box), points, names)
    # The box becomes all that the part may cover, so that none of it is taught as background.
    length_px = np.linalg.norm(placed[1] - placed[0])
    kind = known_kind(name)
    margin_px = length_px * (MAX_HALF_WIDTH if kind and kind.family == "screw" else 1)
    label = box_label(name, [placed.min(axis=0) - margin_px, placed.max(axis=0) + margin_px])
    return replace(with_heading(label, points, names), ignore=True, size_unknown=True)


def _is_box_around(ends: np.ndarray, box: Any) -> bool:
    corner, size = as_points(box)
    slack_px = min(1.01, 0.04 * np.linalg.norm(ends[1] - ends[0]))  # converters round
    misses_px = np.array([ends.min(axis=0) - corner, ends.max(axis=0) - corner - size])
    return bool(np.abs(misses_px).max() < slack_px)


def as_flag(value: Any) -> bool:
    """Scripts write false as false, 0, "0", "false" and "no"."""
    text = str(value).strip().lower().removesuffix(".0")
    if text not in ("", "none", "false", "0", "no", "true", "1", "yes", "unspecified"):
        raise ValueError(f"expected true or false, or 1 or 0, not {value!r}")
    return text in ("true", "1", "yes")


def visible(keypoints: np.ndarray) -> np.ndarray:
    """Rows of x, y and perhaps visibility as points, NaN where none was placed."""
    hidden = (keypoints[:, :2] == 0).all(axis=1) | (keypoints[:, :2] < 0).all(axis=1)
    if keypoints.shape[1] == 3:
        hidden = keypoints[:, 2] < MIN_VISIBILITY
    return np.where(np.reshape(hidden, (-1, 1)), np.nan, keypoints[:, :2])


def boundary(label: Label) -> np.ndarray:
    """The closest shape that the label has."""
    if label.polygon:
        return np.array(label.polygon)
    x, y, width, height = label.box
    return corners_of(label.outline or (x + width / 2, y + height / 2, width, height, 0))


def outline_in_box(label: Label) -> tuple[tuple[float, float], ...] | None:
    """One polygon that gives both back. The box around a slanted outline alone is a third too large."""
    outline, box = (boundary(one).astype(np.float32) for one in (label, replace(label, outline=None)))
    area_px2, corners = cv2.intersectConvexConvex(outline, box)
    return tuple((x, y) for x, y in corners.reshape(-1, 2).tolist()) if area_px2 > 0 else None


def heading_points(label: Label) -> np.ndarray | None:
    """Head and tip; for a part that repeats, its centre and a corner."""
    if label.heading_deg is None:
        return None
    x, y, width, height = label.box
    centre = np.array(label.outline[:2] if label.outline else (x + width / 2, y + height / 2))
    along = axes_of(label.heading_deg)[0]
    reach_px = INSET * 0.5 / np.abs(along / (width, height)).max()
    if label.outline:
        reach_px = min(reach_px, label.outline[2] / 2)
    tail = centre - along * reach_px if label.kind.period_deg == 360 else centre
    return np.array([tail, centre + along * reach_px])


def moved(label: Label, new_from_old: np.ndarray) -> Label:
    """The label after its picture is scaled, mirrored or given quarter turns, by a (2, 3) matrix."""

    def move(points: Any) -> np.ndarray:
        return np.asarray(points) @ new_from_old[:, :2].T + new_from_old[:, 2]

    x, y, width, height = label.box
    result = replace(label, box=box_label(label.name, move([(x, y), (x + width, y + height)])).box)
    if label.outline:
        shape = polygon_label(label.name, move(boundary(label)))
        result = replace(result, outline=shape.outline, polygon=shape.polygon)
    if label.heading_deg is not None:
        result = with_heading(result, move([(0, 0), axes_of(label.heading_deg)[0]]))
    return result


def skew_deg(label: Label) -> float:
    """How far from square the corners of a stretched rectangle are; 0 for any other shape."""
    if not label.polygon or len(label.polygon) != 4:
        return 0.0
    a, b, c, d = (complex(*point) for point in label.polygon)
    if abs(a - b + c - d) > 0.02 * min(abs(b - a), abs(c - b)) or b in (a, c):  # no parallelogram
        return 0.0
    return abs(abs(float(np.angle((c - b) / (b - a), deg=True))) - 90)


def oddity(label: Label, size: tuple[int, int]) -> str | None:
    """What is worth a warning about a label that can be used. One that cannot raises ValueError."""
    x, y, width, height = label.box
    if x >= size[0] or y >= size[1] or x + width <= 0 or y + height <= 0:
        raise ValueError("the shape lies wholly outside the picture")
    if max(x, y, width, height) < 1:
        raise ValueError("the shape is under one pixel; are its coordinates fractions of the picture?")
    if (skew := skew_deg(label)) > 2:
        return (
            f"a rotated box with corners {skew:.0f} degrees from square: the picture was stretched after "
            "labelling, which changes every angle. Export it again without resizing"
        )
    if (outside_px := max(-x, -y, x + width - size[0], y + height - size[1])) > 1:
        return f"reaches {outside_px:.0f} px outside the picture; kept as drawn"
    return None


def point_names(kind: Kind) -> list[str]:
    return ["head", "tip"] if kind.period_deg == 360 else ["centre", "corner"]


def rounded(values: Any) -> Any:
    """A number or an array, as it is written to JSON."""
    return None if values is None else np.round(values, 3).tolist()

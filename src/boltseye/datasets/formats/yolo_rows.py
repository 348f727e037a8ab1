"""One row of a YOLO label file: a class, then a shape in 0..1, then what a model may have added.

shape        box, rotated box, polygon, or a box with keypoints
confidence   where it was saved with save_conf
track id     where it was saved while tracking
"""

from dataclasses import dataclass, replace

import numpy as np

from boltseye.datasets import shapes
from boltseye.datasets.formats.yolo_classes import ClassList
from boltseye.datasets.samples import Label
from boltseye.text_files import name_lookalike

MAX_FRACTION = 3  # a rotated corner may stick out of the picture; a number past this is in pixels
ROUNDING = 1e-4  # of a saved coordinate
BOX_SLACK = 1.2  # a model's keypoints lie within its box, made this much larger
UNSTATED_SCORE = 1.0


@dataclass(frozen=True)
class ParsedRow:
    form: str
    label: Label
    track_id: int | None = None


def as_numbers(words: list[str]) -> np.ndarray:
    try:
        row = np.array(words, float)
    except ValueError:
        found = " ".join(words)[:60]
        advice = name_lookalike(found) or "expected numbers with decimal points, parted by spaces"
        raise ValueError(f"{advice}, in {found!r}") from None
    if not (row[0] >= 0 and row[0].is_integer()):
        raise ValueError(f"the class must be a whole number from 0, not {words[0]}")
    if not np.isfinite(row).all():
        raise ValueError("a coordinate is missing, or is no position in a picture")
    return row


def read_row(words: list[str], classes: ClassList, size: tuple[int, int]) -> ParsedRow:
    row = as_numbers(words)
    class_number, values = int(row[0]), row[1:]
    name = classes.name(class_number)
    if len(values) < 4:
        raise ValueError(f"{len(row)} columns: expected 5 (box), 9 (rotated box), or more")
    keypoints = _keypoints(values, classes.keypoint_shape)
    count = 4 + keypoints.size if keypoints is not None else _shape_length(values)
    shape = values[:count]
    if (np.abs(shape) > MAX_FRACTION).any():
        raise ValueError("coordinates must be fractions of the picture, from 0 to 1, not pixels")
    score, track_id = _additions(values[count:])

    centre, extent = shape[:2] * size, shape[2:4] * size
    box = [*(centre - extent / 2), *extent]
    if keypoints is not None:
        if score is None and keypoints.shape[1] == 3 and (keypoints[:, 2] % 1).any():
            score = float(keypoints[:, 2].mean())  # people state a point's visibility as 0, 1 or 2
        points_px = shapes.visible(keypoints) * size
        form, label = (
            "keypoints",
            shapes.keypoint_label(name, box, points_px, classes.keypoint_names.get(class_number)),
        )
    elif count == 4:
        form, label = "box", shapes.xywh_label(name, box)
    else:
        form = "rotated box" if count == 8 else "polygon"
        label = shapes.polygon_label(name, shape.reshape(-1, 2) * size)
    return ParsedRow(form, replace(label, score=score), track_id)


def _keypoints(values: np.ndarray, shape: tuple[int, int] | None) -> np.ndarray | None:
    """The keypoints after the box, if that is what the row holds: as many columns could be a polygon."""
    rest = values[4:]
    if shape and shape[0] > 1 and len(rest) == 3 * shape[0] and np.isin(rest[2::3], (0, 1, 2)).all():
        return rest.reshape(-1, 3)  # each point has a visibility, whatever `kpt_shape` says
    if shape and 0 <= len(rest) - shape[0] * shape[1] <= 2:
        return rest[: shape[0] * shape[1]].reshape(shape)
    if len(rest) and len(rest) % 3 == 0:
        flags = rest[2::3]
        no_polygon = 2 in flags or len(rest) % 2 or not rest.any()
        if np.isin(flags, (0, 1, 2)).all() and no_polygon:
            return rest.reshape(-1, 3)
    if len(values) in (8, 9, 10) and _is_rotated_box(values[:8].reshape(4, 2)):
        return None
    for depth in (3, 2):
        for added in range(3):
            points = rest[: len(rest) - added]
            if (
                len(points) >= 2 * depth
                and len(points) % depth == 0
                and _in_box(values, points.reshape(-1, depth))
            ):
                stated = f"kpt_shape: [{len(points) // depth}, {depth}]"
                raise ValueError(f"looks like a box with keypoints: say `{stated}` in data.yaml")
    return None


def _in_box(values: np.ndarray, keypoints: np.ndarray) -> bool:
    """Whether a row is likelier a box around these keypoints than a polygon."""
    centre, extent = values[:2], values[2:4]
    points = shapes.visible(keypoints)
    points = points[~np.isnan(points[:, 0])]
    if not len(points) or (np.abs(points - centre) > BOX_SLACK * extent / 2).any():
        return False
    if keypoints.shape == (2, 2) and len(points) == 2:
        length = np.linalg.norm(points[1] - points[0])
        if np.linalg.norm(points.mean(axis=0) - centre) < 0.1 * length:
            return True  # head and tip
    # A polygon's second corner, read as a size, makes a box far larger than the polygon itself.
    as_polygon = values[: (4 + keypoints.size) // 2 * 2].reshape(-1, 2)
    return bool(np.linalg.norm(np.ptp(as_polygon, axis=0)) > np.linalg.norm(extent))


def _shape_length(values: np.ndarray) -> int:
    """How many of the values are a box or a polygon."""
    if len(values) % 2:
        return len(values) - 1
    if len(values) == 4 or not values[-1].is_integer():
        return len(values)
    # The last two are a confidence and a track id, or else a corner on the picture's top or bottom edge.
    if len(values) > 6 and values[-1] in (0, 1) and _is_corner(values[-2:], values[:-2].reshape(-1, 2)):
        return len(values)
    return len(values) - 2


def _is_corner(point: np.ndarray, others: np.ndarray) -> bool:
    """Whether the point belongs to the polygon of the other corners."""
    if len(others) < 4:
        return True  # no model saves a triangle
    if len(others) == 4 and _is_rotated_box(others):
        return False
    gap = np.linalg.norm(others - point, axis=1).min()
    return bool(gap <= np.linalg.norm(np.ptp(others, axis=0)))


def _is_rotated_box(corners: np.ndarray) -> bool:
    """In fractions of the picture it is a parallelogram, so its diagonals share their middle."""
    return np.allclose(corners[0] + corners[2], corners[1] + corners[3], atol=ROUNDING)


def _additions(added: np.ndarray) -> tuple[float | None, int | None]:
    """The confidence and the track id. Either marks the row as a model's."""
    match added.tolist():
        case []:
            return None, None
        case [score] if 0 < score <= 1:
            return score, None
        case [track_id] if track_id > 1 and track_id.is_integer():
            return UNSTATED_SCORE, int(track_id)
        case [score, track_id] if 0 < score <= 1 and track_id.is_integer():  # some trackers start at 0 or -1
            return score, int(track_id)
    raise ValueError(
        f"{added[-1]:g} at the end is neither a confidence nor a track id. Keypoints need `kpt_shape` in "
        "data.yaml, and a rotated box is its four corners, not an angle"
    )

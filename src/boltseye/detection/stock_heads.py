"""The output layouts of stock YOLOs: telling them apart by shape, and decoding each.

Node names are no guide, as they move between releases. Everything here is in pixels of the network's input.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, softmax

from boltseye.detection.stock_metadata import Description

STRIDE_SETS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
V5_ANCHORS_PX = np.array([10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326])
COCO_CLASSES = 80
BINS = 16  # v8 and 11 give each side's distance as a distribution over so many cells

Outputs = list[np.ndarray]  # without the batch axis
Size = tuple[int, int]


@dataclass(frozen=True)
class RawDetections:
    class_scores: np.ndarray  # (N, C)
    boxes: np.ndarray  # (N, 4) centre x, y, width, height
    extras: np.ndarray  # (N, 1) clockwise radians for OBB; (N, points * depth) for pose; else (N, 0)


@dataclass(frozen=True)
class HeadLayout:
    task: str
    class_count: int
    decode: Callable[[Outputs, Size, float], RawDetections]  # those whose best score reaches the minimum


def recognise(outputs: Outputs, size: Size, description: Description) -> HeadLayout:
    """From the outputs for a blank picture. Raises ValueError with the reason."""
    if description.task not in ("", "detect", "obb", "pose"):
        raise ValueError(f"its task is {description.task}")
    tables = _tables(outputs)
    grids = _grids(outputs, size)
    if len(tables) + len(grids) == len(outputs):
        is_early_v5 = any(output.ndim == 4 for output in outputs)  # which gives its grids beside the table
        if len(tables) == 1 and (not grids or is_early_v5):
            return _recognise_table(tables[0], size, description)
        strides = tuple(size[0] // grid.shape[1] for grid in grids)
        if len(tables) <= 1 and strides in STRIDE_SETS and len({grid.shape[2] for grid in grids}) == 1:
            return _recognise_grids(grids, tables, description)
    raise ValueError("its outputs are in no layout that is known")


def _recognise_table(table: np.ndarray, size: Size, description: Description) -> HeadLayout:
    named = len(description.names)
    if description.finished and named and table.shape[1] >= 6:
        task = _task(table.shape[1] - 6, description)
        return HeadLayout(task, named, partial(_decode_finished, class_count=named, centred=task == "obb"))
    for strides in STRIDE_SETS:
        cells = sum((size[0] // stride) * (size[1] // stride) for stride in strides)
        if table.shape[0] == 3 * cells and table.shape[1] > 5:
            return HeadLayout("detect", _class_count(table.shape[1] - 5, named), _decode_v5_table)
        if cells in table.shape and table.size > 4 * cells:
            by_cell = table.shape[1] != cells
            rest = (table.T if by_cell else table)[4:]
            if not named and not _only_scores(rest):
                raise ValueError("without its metadata, classes cannot be told from angles or keypoints")
            count = named or len(rest)
            decode = partial(_decode_v8_table, class_count=count, by_cell=by_cell)
            return HeadLayout(_task(len(rest) - count, description), count, decode)
    raise ValueError("its outputs are in no layout that is known")


def _recognise_grids(grids: Outputs, tables: Outputs, description: Description) -> HeadLayout:
    channels = grids[0].shape[2]
    named = len(description.names)
    v5 = not tables and channels % 3 == 0 and channels > 15 and description.version in ("", "yolov5")
    v8 = channels > 4 * BINS and description.version != "yolov5" and description.anchors_px is None
    if v5 and v8:
        v5 = channels == 3 * (5 + (named or COCO_CLASSES))
        v8 = channels == 4 * BINS + named
    if v5:
        anchors_px = description.anchors_px
        if anchors_px is None:
            logging.getLogger(__name__).warning("the model states no `anchors`: using YOLOv5's defaults")
            anchors_px = V5_ANCHORS_PX.reshape(3, 3, 2)
        if len(anchors_px) != len(grids):
            raise ValueError(f"{len(grids)} grids need {6 * len(grids)} numbers in `anchors`")
        squash = np.asarray if all(grid.min() >= 0 and grid.max() <= 1 for grid in grids) else expit
        decode = partial(_decode_v5_grids, anchors_px=anchors_px, squash=squash)
        return HeadLayout("detect", _class_count(channels // 3 - 5, named), decode)
    cells = sum(grid.shape[0] * grid.shape[1] for grid in grids)
    if not v8 or (tables and cells not in tables[0].shape):
        raise ValueError("its grids are neither YOLOv5's nor YOLOv8's, for the labels that it states")
    task = _task(tables[0].size // cells if tables else 0, description)
    decode = partial(_decode_v8_grids, depth=description.keypoint_depth, squashed=description.squashed_angle)
    return HeadLayout(task, _class_count(channels - 4 * BINS, named), decode)


def _task(extra_count: int, description: Description) -> str:
    depth = description.keypoint_depth
    pose = extra_count > 1 and depth in (2, 3) and extra_count % depth == 0
    task = {0: "detect", 1: "obb"}.get(extra_count, "pose" if pose else None)
    if task is None or description.task not in ("", task):
        raise ValueError(f"its outputs do not fit its {len(description.names)} class names and its task")
    return task


def _class_count(found: int, named: int) -> int:
    if named not in (0, found):
        raise ValueError(f"it names {named} classes, but its outputs have room for {found}")
    return found


def _only_scores(rows: np.ndarray) -> bool:
    """On a blank picture most scores are near 0, which angles and keypoints are not."""
    return bool(rows.min() >= 0 and rows.max() <= 1 and np.median(rows[-1]) < 0.05)


def _tables(outputs: Outputs) -> Outputs:
    return [output for output in outputs if output.ndim == 2]


def _grids(outputs: Outputs, size: Size) -> Outputs:
    """As (rows, columns, channels), finest first."""
    cells = {(size[1] // stride, size[0] // stride) for stride in (4, 8, 16, 32, 64)}
    spatial = [output for output in outputs if output.ndim == 3]
    if len({output.shape[0] for output in spatial}) == 1:  # the channel count is what the grids share
        spatial = [output.transpose(1, 2, 0) for output in spatial]
    by_anchor = [output.transpose(1, 2, 0, 3) for output in outputs if output.ndim == 4 and len(output) == 3]
    spatial += [output.reshape(*output.shape[:2], -1) for output in by_anchor]
    return sorted((grid for grid in spatial if grid.shape[:2] in cells), key=lambda grid: -grid.shape[0])


def _decode_finished(
    outputs: Outputs, _: Size, min_score: float, class_count: int, centred: bool
) -> RawDetections:
    rows = outputs[0][outputs[0][:, 4] >= min_score]
    first = rows[:, :2]
    second = rows[:, 2:4]
    boxes = rows[:, :4] if centred else np.hstack([(first + second) / 2, second - first])
    return RawDetections((rows[:, 5:6] == np.arange(class_count)) * rows[:, 4:5], boxes, rows[:, 6:])


def _decode_v5_table(outputs: Outputs, _: Size, min_score: float) -> RawDetections:
    table = _tables(outputs)[0]
    rows = table[table[:, 4] >= min_score]
    return RawDetections(rows[:, 5:] * rows[:, 4:5], rows[:, :4], rows[:, :0])


def _decode_v5_grids(
    outputs: Outputs, size: Size, min_score: float, anchors_px: np.ndarray, squash: Callable
) -> RawDetections:
    tables = []
    for grid, anchors in zip(_grids(outputs, size), anchors_px, strict=True):
        by_anchor = grid.reshape(*grid.shape[:2], 3, -1)
        row, column, anchor = np.nonzero(squash(by_anchor[..., 4]) >= min_score)
        table = squash(by_anchor[row, column, anchor])
        table[:, :2] = (2 * table[:, :2] - 0.5 + np.column_stack([column, row])) * (size[0] // grid.shape[1])
        table[:, 2:4] = (2 * table[:, 2:4]) ** 2 * anchors[anchor]
        tables.append(table)
    return _decode_v5_table([np.concatenate(tables)], size, min_score)


def _decode_v8_table(
    outputs: Outputs, _: Size, min_score: float, class_count: int, by_cell: bool
) -> RawDetections:
    table = outputs[0].T if by_cell else outputs[0]
    end = 4 + class_count
    rows = table[:, table[4:end].max(axis=0) >= min_score].T
    return RawDetections(rows[:, 4:end], rows[:, :4], rows[:, end:])


def _decode_v8_grids(
    outputs: Outputs, size: Size, min_score: float, depth: int, squashed: bool
) -> RawDetections:
    found = []
    first_cell = 0
    for grid in _grids(outputs, size):
        row, column = np.nonzero(expit(grid[..., 4 * BINS :].max(axis=-1)) >= min_score)
        strides = np.full((len(row), 1), size[0] // grid.shape[1])
        numbers = first_cell + row * grid.shape[1] + column
        found.append((grid[row, column], np.column_stack([column, row]), strides, numbers))
        first_cell += grid.shape[0] * grid.shape[1]
    raw, cells, strides, numbers = map(np.concatenate, zip(*found, strict=True))
    extras = raw[:, :0]
    for table in _tables(outputs):
        extras = (table if len(table) == first_cell else table.T)[numbers]

    sides = softmax(raw[:, : 4 * BINS].reshape(-1, 4, BINS), axis=-1) @ np.arange(BINS)
    offsets = (sides[:, 2:] - sides[:, :2]) / 2
    extents = sides[:, 2:] + sides[:, :2]
    if extras.shape[1] == 1:
        extras = ((extras if squashed else expit(extras)) - 0.25) * np.pi
        offsets = offsets * np.cos(extras) + offsets[:, ::-1] * (-1, 1) * np.sin(extras)
    elif extras.size:
        points = extras.reshape(len(extras), -1, depth)
        places = (2 * points[..., :2] + cells[:, None]) * strides[:, None]
        extras = np.concatenate([places, expit(points[..., 2:])], axis=-1).reshape(extras.shape)
    return RawDetections(
        expit(raw[:, 4 * BINS :]), np.hstack([offsets + cells + 0.5, extents]) * strides, extras
    )

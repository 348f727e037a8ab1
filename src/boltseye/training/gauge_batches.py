"""Crops aimed as carelessly as a detector aims them, and the gauge's right answers for each."""

import numpy as np

from boltseye.detection.model_format import POINT_UNIT_PX, SCREW_REACH_PX, SIZE_UNIT_PX
from boltseye.detection.outlines import angle_of, axes_of
from boltseye.measuring.crops import Aims, cut_crops, level, mark_view
from boltseye.training.gauge_subjects import Subject
from boltseye.training.stream import Batch, recolour


def _careless(outlines: np.ndarray, lying: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    count = len(outlines)
    # As a detector aims, for a first look; as the gauge itself does, for another.
    errors = rng.normal(size=(count, 5)) * np.where(rng.random((count, 1)) < 0.4, 2.1, 0.8)
    length, width = outlines[:, 2], outlines[:, 3]
    shifts_px = errors[:, :2] * np.column_stack([0.04 * width + 0.012 * length + 0.3, 0.05 * width + 0.3])
    grown = np.exp(0.06 * errors[:, 3])
    square = length == width
    turns_deg = np.where(square, rng.uniform(0, 360, count), errors[:, 4] * (0.7 + 5 * width / length))
    turns_deg += 180 * rng.integers(2, size=count) + ~lying * ~square * rng.normal(0, 3, count)
    return np.column_stack([
        outlines[:, :2] + (shifts_px[:, None] @ axes_of(outlines[:, 4]))[:, 0],
        np.where(square, length * grown, length + errors[:, 2] * (0.022 * length + 0.04 * width)),
        width * grown,
        outlines[:, 4] + turns_deg,
    ])  # fmt: skip


def _squashes(leans: np.ndarray, aims: Aims) -> np.ndarray:
    scales = np.sqrt(np.abs(np.linalg.det(aims.axes_px)))[:, None]
    x, y = ((leans[:, None] @ np.linalg.inv(aims.axes_px))[:, 0] * scales).T
    lost = 1 - np.sqrt(np.maximum(1 - x * x - y * y, 0))
    twice_rad = 2 * np.arctan2(y, x)
    return np.column_stack([lost * np.cos(twice_rad), lost * np.sin(twice_rad)])


def batch_of(subjects: list[Subject], rng: np.random.Generator) -> Batch:
    def column(name: str) -> np.ndarray:
        return np.array([getattr(subject, name) for subject in subjects])

    lying, kinds = column("lying"), column("kinds")
    aims = Aims.at(_careless(column("outline"), lying, rng), column("stretch"))
    aims.axes_px[rng.random(len(subjects)) < 0.5, 1] *= -1  # a mirror image
    crops = np.concatenate([
        cut_crops(subject.image, Aims(*(array[row : row + 1] for array in vars(aims).values())))
        for row, subject in enumerate(subjects)
    ])  # fmt: skip
    for group in np.array_split(crops, len(crops) // 4 or 1):
        group[:] = recolour(group.reshape(-1, *group.shape[2:]), rng).reshape(group.shape)

    ends = aims.from_image(column("ends_px"))
    reach = (ends[:, 1] - ends[:, 0]) / 2
    head_left = np.where(lying, np.sign(reach[:, 0]), np.nan)
    to_right_end = reach * head_left[:, None] - aims.gaps[:, None] * (0.5, 0) - (SCREW_REACH_PX, 0)
    posts = column("post") + rng.normal(0, 0.015, (len(subjects), 2))
    posts[rng.random(len(subjects)) < 0.25] = np.nan  # as without a calibration
    corner = np.radians(angle_of((column("corner_px")[:, None] @ np.linalg.inv(aims.axes_px))[:, 0]))
    turns = np.where(column("period_deg")[:, None] == (60, 90), corner[:, None] * (6, 4), np.nan)
    sizes = column("sizes_px") / np.sqrt(np.abs(np.linalg.det(aims.axes_px)))[:, None] / SIZE_UNIT_PX
    return {
        "images": mark_view(level(crops), aims, posts),
        "lying": lying,
        "state": np.column_stack([kinds.any(axis=1), column("upended"), (head_left + 1) / 2]),
        "stacked": column("stacked")[:, None].astype(float),
        "squash": _squashes(column("lean"), aims),
        "detail": column("details"),
        "kind": kinds,
        "middle": ends.mean(axis=1) / POINT_UNIT_PX,
        "reach": np.where(lying[:, None], to_right_end, reach) / POINT_UNIT_PX,
        "corner": np.stack([np.cos(turns), np.sin(turns)], axis=-1).reshape(-1, 4),
        "size": np.log(sizes[:, :3]),
        "rest": sizes[:, 3:],
    }

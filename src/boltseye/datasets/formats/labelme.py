"""LabelMe and X-AnyLabeling JSON: one file for each picture. Shapes with one `group_id` are one part."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from boltseye.datasets import shapes
from boltseye.datasets.samples import Dataset, Label, Sample
from boltseye.datasets.source import Source

MODEL_FLAG = "model-labelled"  # a tick box in both tools: whoever has corrected the picture clears it
POINT_TYPES = ("point", "points", "line", "linestrip")
Shape = dict[str, Any]


def holds(content: Any) -> bool:
    return isinstance(content, dict) and "shapes" in content


def read(source: Source, file: Path, content: dict[str, Any]) -> list[Sample]:
    picture = source.own_picture(file, content.get("imagePath"))
    drawn_on = picture.drawn_on(content.get("imageWidth"), content.get("imageHeight"))
    corrected = (content.get("flags") or {}).get(MODEL_FLAG) is False
    groups: dict[Any, dict[int, Shape]] = defaultdict(dict)
    for number, shape in enumerate(content["shapes"], 1):
        groups[number if shape.get("group_id") in (None, "") else str(shape["group_id"])][number] = shape
    labels = []
    for group in groups.values():
        with source.reading(file, item=", ".join(f"shape {n} ({s.get('label')})" for n, s in group.items())):
            labels += [source.check(label, drawn_on) for label in _labels(list(group.values()))]
    if corrected:
        labels = [replace(label, score=None) for label in labels]
    return [source.sample(file, picture, labels, drawn_on)]


def _labels(group: list[Shape]) -> list[Label]:
    marks = [shape for shape in group if shape.get("shape_type") in POINT_TYPES]
    areas = [shape for shape in group if shape.get("shape_type") not in POINT_TYPES]
    if len(areas) > 1 and all(
        (s.get("shape_type"), s["label"]) == ("polygon", areas[0]["label"]) for s in areas
    ):
        pieces = np.concatenate([shapes.as_points(shape["points"]) for shape in areas])  # of a covered part
        areas = [{**areas[0], "points": cv2.convexHull(pieces.astype(np.float32))}]
    if not marks:
        return [_area(shape) for shape in areas]
    if len(areas) != 1:
        raise ValueError("points and lines need a `group_id` that they share with exactly one box or polygon")
    points = [shapes.as_points(shape["points"]) for shape in marks]
    names = [
        shape["label"] if len(own) == 1 else "" for shape, own in zip(marks, points, strict=True) for _ in own
    ]
    return [shapes.with_heading(_area(areas[0]), np.concatenate(points), names)]


def _area(shape: Shape) -> Label:
    name, points = shape["label"], shapes.as_points(shape["points"])
    match shape.get("shape_type") or "polygon":
        case "rectangle" | "mask":
            label = shapes.box_label(name, points)
        case "polygon" | "rotation" | "oriented_rectangle" | "quadrilateral":
            label = shapes.polygon_label(name, points)
        case "circle":
            radius_px = np.linalg.norm(points[1] - points[0])
            label = shapes.box_label(name, [points[0] - radius_px, points[0] + radius_px])
        case other:
            raise ValueError(f"a shape of type {other} cannot be read")
    score = shape.get("score")
    return replace(
        label,
        ignore=shapes.as_flag(shape.get("difficult")),
        score=None if score in (None, "") else float(score),
    )


def write(dataset: Dataset) -> list[str]:
    """A file beside each picture, with only the shape types that both tools know."""
    for sample in dataset.samples:
        content = {
            "version": "5.4.1",
            "flags": {MODEL_FLAG: True} if sample.tags.get(MODEL_FLAG) or _scored(sample) else {},
            "shapes": [
                shape for group, label in enumerate(sample.labels, 1) for shape in _shapes(label, group)
            ],
            "imagePath": sample.path.name,
            "imageData": None,
            "imageWidth": sample.size[0],
            "imageHeight": sample.size[1],
        }
        sample.path.with_suffix(".json").write_text(json.dumps(content, indent=2), encoding="utf-8")
    return []


def _scored(sample: Sample) -> bool:
    return any(label.score is not None for label in sample.labels)


def _shapes(label: Label, group: int) -> list[Shape]:
    boundary, ends = shapes.boundary(label), shapes.heading_points(label)
    drawn = [(label.name, "polygon", boundary) if label.outline else (label.name, "rectangle", boundary[::2])]
    if ends is not None:
        drawn += zip(shapes.point_names(label.kind), ("point", "point"), ends[:, None], strict=True)
    return [
        {
            "label": name,
            "shape_type": shape_type,
            "points": shapes.rounded(points),
            "group_id": group,
            "description": "" if label.score is None else MODEL_FLAG,
            "score": shapes.rounded(label.score),
            "difficult": label.ignore,
            "flags": {},
        }
        for name, shape_type, points in drawn
    ]

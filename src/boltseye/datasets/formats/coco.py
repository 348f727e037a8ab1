"""COCO JSON: one file for many pictures, with boxes, polygons and keypoints in pixels."""

import json
from collections import defaultdict
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from boltseye.datasets import shapes
from boltseye.datasets.samples import Dataset, Label, Sample
from boltseye.datasets.source import Source
from boltseye.parts.names import meaning_of


def holds(content: Any) -> bool:
    return isinstance(content, dict) and {"images", "annotations"} <= content.keys()


def read(source: Source, file: Path, content: dict[str, Any]) -> list[Sample]:
    categories = _categories(source, content)
    annotations = defaultdict(list)
    for number, annotation in enumerate(content["annotations"], 1):
        with source.reading(file, item=f"annotation number {number}"):
            annotations[_id(annotation["image_id"])].append(annotation)
    if len({_id(image["id"]) for image in content["images"]}) < len(content["images"]):
        raise ValueError("two images have the same id, so their annotations cannot be told apart")
    home = source.pairing.home(image.get("file_name") for image in content["images"])
    samples = []
    for image in content["images"]:
        own = annotations.pop(_id(image["id"]), [])
        with source.reading(file, item=f"image {image['id']}"):
            picture = source.listed_picture(file, image["file_name"], home)
            labels = []
            drawn_on = picture.drawn_on(image.get("width"), image.get("height"))
            for annotation in own:
                with source.reading(file, item=f"annotation {annotation.get('id')} of {picture.path.name}"):
                    labels.append(source.check(_label(annotation, categories), drawn_on))
            sample = source.sample(file, picture, labels, drawn_on)
            samples.append(replace(sample, split=sample.split or source.split(file, by_name=True)))
    for image_id, orphans in annotations.items():
        source.fail(file, f"{len(orphans)} annotations are of image {image_id}, which `images` does not list")
    return samples


def _categories(source: Source, content: dict[str, Any]) -> dict[str, dict[str, Any]]:
    categories = {_id(category["id"]): category for category in content["categories"]}
    used = {_id(annotation.get("category_id")) for annotation in content["annotations"]}
    parents = {category.get("supercategory") for category in categories.values()}
    for key, category in categories.items():
        name = str(category["name"]).strip()
        if key in used or name not in parents:  # Roboflow lists the project's name as a class
            source.declare([name])
        if "boltseye_class" in category:
            source.stated[name] = category["boltseye_class"]
    return categories


def _label(annotation: dict[str, Any], categories: dict[str, dict[str, Any]]) -> Label:
    category = categories.get(_id(annotation["category_id"]))
    if category is None:
        raise ValueError(f"category {annotation['category_id']} is not in `categories`")
    label = _shape(category["name"], annotation, category.get("keypoints"))
    score = annotation.get("score")
    ignore = (
        label.ignore or shapes.as_flag(annotation.get("iscrowd")) or shapes.as_flag(annotation.get("ignore"))
    )
    return replace(label, ignore=ignore, score=None if score in (None, "") else float(score))


def _shape(name: str, annotation: dict[str, Any], point_names: list[str] | None) -> Label:
    segmentation = annotation.get("segmentation")  # a run-length mask is a dict, and only its box is used
    rings = (
        [shapes.as_points(ring) for ring in segmentation if ring] if isinstance(segmentation, list) else []
    )
    if len(rings) > 1:
        rings = [cv2.convexHull(np.concatenate(rings).astype(np.float32))[:, 0]]
    points = shapes.visible(np.array(annotation.get("keypoints") or [], float).reshape(-1, 3))
    clockwise_deg = float((annotation.get("attributes") or {}).get("rotation") or 0)  # CVAT's
    if rings and not annotation.get("bbox"):
        label = shapes.polygon_label(name, rings[0])
    elif clockwise_deg:
        label = shapes.turned_label(shapes.xywh_label(name, annotation["bbox"]), clockwise_deg)
    elif rings and (shapes.as_flag(annotation.get("oriented")) or not _repeats_box(rings[0])):
        label = replace(
            shapes.polygon_label(name, rings[0]), box=shapes.xywh_label(name, annotation["bbox"]).box
        )
    else:
        return shapes.keypoint_label(name, annotation["bbox"], points, point_names)
    return shapes.with_heading(label, points, point_names)


def _id(value: Any) -> str:
    """Scripts write one id as 7, 7.0 and "7"."""
    return str(value).removesuffix(".0")


def _repeats_box(points: np.ndarray) -> bool:
    """Converters fill `segmentation` with the upright box, which says nothing about rotation."""
    return all(len(np.unique(axis)) <= 2 for axis in points.T)


def write(dataset: Dataset) -> list[str]:
    """One file beside the pictures of each split. COCO holds all that a drawn label has."""
    numbers = {name: number for number, name in enumerate(dataset.kind_by_name, 1)}
    categories = [
        {
            "id": numbers[name],
            "name": name,
            "keypoints": shapes.point_names(kind),
            "skeleton": [[1, 2]],
            "boltseye_class": meaning_of(kind),
        }
        for name, kind in dataset.kind_by_name.items()
    ]
    by_folder: dict[Path, dict[str, Any]] = defaultdict(
        lambda: {"info": {}, "images": [], "annotations": [], "categories": categories}
    )
    annotation_ids = count(1)
    for image_id, sample in enumerate(dataset.samples, 1):
        content, (width, height) = by_folder[sample.path.parent.parent], sample.size
        content["images"].append(
            {"id": image_id, "file_name": sample.path.name, "width": width, "height": height}
        )
        content["annotations"] += [
            {"id": next(annotation_ids), "image_id": image_id, "category_id": numbers[label.name]}
            | _annotation(label)
            for label in sample.labels
        ]
    for folder, content in by_folder.items():
        (folder / "annotations.json").write_text(json.dumps(content), encoding="utf-8")
    return []


def _annotation(label: Label) -> dict[str, Any]:
    boundary, points = shapes.boundary(label), shapes.heading_points(label)
    return {
        "bbox": shapes.rounded(label.box),
        "area": shapes.rounded(cv2.contourArea(boundary.astype(np.float32))),
        "iscrowd": int(label.ignore),
        "segmentation": [shapes.rounded(boundary.ravel())] if label.outline else [],
        "oriented": label.outline is not None,
        "keypoints": [0] * 6 if points is None else [v for x, y in shapes.rounded(points) for v in (x, y, 2)],
        "num_keypoints": 0 if points is None else 2,
        **({} if label.score is None else {"score": shapes.rounded(label.score), "model_labelled": True}),
    }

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
            annotations[str(annotation["image_id"])].append(annotation)
    if len({str(image["id"]) for image in content["images"]}) < len(content["images"]):
        raise ValueError("two images have the same id, so their annotations cannot be told apart")
    home = source.home(image.get("file_name") for image in content["images"])
    samples = []
    for image in content["images"]:
        own = annotations.pop(str(image["id"]), [])
        with source.reading(file, item=f"image {image['id']}"):
            picture, labels = source.picture(file, image["file_name"], home), []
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
    categories = {str(category["id"]): category for category in content["categories"]}
    used = {str(annotation.get("category_id")) for annotation in content["annotations"]}
    parents = {category.get("supercategory") for category in categories.values()}
    for key, category in categories.items():
        name = str(category["name"]).strip()
        if key in used or name not in parents:  # Roboflow lists the project's name as a class
            source.declare([name])
        if "boltseye_class" in category:
            source.stated[name] = category["boltseye_class"]
    return categories


def _label(annotation: dict[str, Any], categories: dict[str, dict[str, Any]]) -> Label:
    category = categories.get(str(annotation["category_id"]))
    if category is None:
        raise ValueError(f"category {annotation['category_id']} is not in `categories`")
    name, rings = category["name"], annotation.get("segmentation")
    traced = np.concatenate([shapes.as_points(ring) for ring in rings]) if _is_polygon(rings) else None
    label = shapes.xywh_label(name, annotation["bbox"]) if annotation.get("bbox") or traced is None else None
    rotation_deg = (annotation.get("attributes") or {}).get("rotation")  # CVAT's
    if label and rotation_deg:
        label = shapes.turned_label(label, float(rotation_deg))
    elif traced is not None and (not label or annotation.get("oriented") or not _repeats_box(traced)):
        whole = traced if len(rings) == 1 else cv2.convexHull(traced.astype(np.float32))
        shape = shapes.polygon_label(name, whole)
        label = replace(shape, box=label.box) if label else shape
    assert label
    if keypoints := annotation.get("keypoints"):
        points = shapes.visible(np.array(keypoints, float).reshape(-1, 3))
        label = shapes.with_heading(label, points, category.get("keypoints"))
    score = annotation.get("score")
    return replace(label, ignore=bool(annotation.get("iscrowd")), score=score and float(score))


def _is_polygon(segmentation: Any) -> bool:
    """Not a run-length mask, which is a dict, nor a placeholder."""
    return isinstance(segmentation, list) and bool(segmentation) and all(segmentation)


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

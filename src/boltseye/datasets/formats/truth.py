"""truth.jsonl: one line for each picture, as `boltseye detect --json` prints them."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from boltseye.datasets import shapes
from boltseye.datasets.samples import Dataset, Label, Sample
from boltseye.datasets.source import Source
from boltseye.files import check_version
from boltseye.parts.kinds import CLASS_KIND_BY_NAME, common_kind

NAME = "truth.jsonl"
VERSION = 1
NUMBER_FIELDS = {  # the record's name: the label's
    "image_heading_deg": "heading_deg", "x_mm": "x_mm", "y_mm": "y_mm", "heading_deg": "plane_heading_deg",
    "length_mm": "length_mm", "score": "score",
}  # fmt: skip


def read(source: Source, files: list[Path] | None = None) -> list[Sample]:
    samples = []
    for file in files or (path for path in source.files if path.name.lower() == NAME):
        records = _records(source, file)
        home = source.pairing.home(record.get("image") for record in records.values())
        for line, record in records.items():
            with source.reading(file, line):
                picture = source.listed_picture(file, record.pop("image"), home)
                labels = []
                for number, part in enumerate(record.pop("parts"), 1):
                    with source.reading(file, line, f"part {number}"):
                        labels.append(_label(source, part))
                samples.append(
                    Sample(picture.path, picture.size, tuple(labels), source.split(picture.path), record)
                )
    return samples


def write(dataset: Dataset) -> None:
    with (dataset.root / NAME).open("w", encoding="utf-8", newline="\n") as file:
        for sample in dataset.samples:
            image, parts = sample.path.relative_to(dataset.root).as_posix(), list(map(_part, sample.labels))
            print(json.dumps({"version": VERSION, "image": image, **sample.tags, "parts": parts}), file=file)


def _records(source: Source, file: Path) -> dict[int, dict[str, Any]]:
    """By line number."""
    records = {}
    with source.reading(file):
        for line, text in enumerate(source.text(file).split("\n"), 1):
            if text.strip():
                with source.reading(file, line):
                    record = {**json.loads(text)}
                    check_version(record.pop("version", None), VERSION, "label file")
                    records[line] = record
    return records


def _part(label: Label) -> dict[str, Any]:
    numbers = {key: getattr(label, field) for key, field in NUMBER_FIELDS.items()}
    return {
        "name": label.name,
        "kind": label.kind.name,
        "family": label.kind.family,
        "label": label.kind.users_name,
        "period_deg": label.kind.period_deg,
        "box": shapes.rounded(label.box),
        "outline": shapes.rounded(label.outline),
        **{key: shapes.rounded(value) for key, value in numbers.items() if value is not None},
        **({"polygon": shapes.rounded(label.polygon)} if label.polygon else {}),
        "size": label.size,
        "ignore": label.ignore,
    }


def _label(source: Source, part: dict[str, Any]) -> Label:
    kind_name = part.get("kind") or part["family"]
    label = shapes.xywh_label(part.get("name") or part.get("label") or kind_name, part["box"])
    known = CLASS_KIND_BY_NAME.get(kind_name)
    if known and part.get("period_deg", known.period_deg) == known.period_deg:
        earlier = CLASS_KIND_BY_NAME.get(source.stated.get(label.name, ""), known)
        source.stated[label.name] = common_kind(known, earlier).name if part.get("label") else known.name
    elif "period_deg" in part:
        source.stated[label.name] = str(part["period_deg"])
    numbers: dict[str, Any] = {
        field: _finite(part[key]) for key, field in NUMBER_FIELDS.items() if part.get(key) is not None
    }
    if part.get("polygon"):
        label = replace(label, polygon=shapes.polygon_label(label.name, part["polygon"]).polygon)
    if part.get("outline"):
        x, y, length, width, angle_deg = map(_finite, part["outline"])
        label = replace(label, outline=(x, y, length, width, angle_deg))
    return replace(label, ignore=shapes.as_flag(part.get("ignore")), size=part.get("size"), **numbers)


def _finite(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"expected a number, not {value}")
    return number

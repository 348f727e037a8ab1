"""truth.jsonl: one line for each picture, as `boltseye detect --json` prints them."""

import json
import math
from dataclasses import replace
from typing import Any

from boltseye.datasets import shapes
from boltseye.datasets.samples import SPLITS, Label, Sample
from boltseye.datasets.source import Source
from boltseye.parts.names import known_kind

NAME = "truth.jsonl"
VERSION = 1
NUMBER_FIELDS = {  # the record's name: the label's
    "image_heading_deg": "heading_deg", "x_mm": "x_mm", "y_mm": "y_mm", "heading_deg": "plane_heading_deg",
    "length_mm": "length_mm", "score": "score",
}  # fmt: skip


def read(source: Source) -> list[Sample]:
    samples = []
    for file in source.ending(".jsonl"):
        if file.name.lower() != NAME:
            continue
        with source.reading(file):
            for line, text in enumerate(source.text(file).split("\n"), 1):
                if not text.strip():
                    continue
                with source.reading(file, line):
                    record = json.loads(text)
                    if record.pop("version", VERSION) > VERSION:
                        raise ValueError("was written by a newer boltseye: upgrade to read it")
                    picture = source.picture(file, record.pop("image"))
                    labels = []
                    for number, part in enumerate(record.pop("parts"), 1):
                        with source.reading(file, line, f"part {number}"):
                            labels.append(_label(source, part))
                    split = (
                        record.pop("split") if record.get("split") in SPLITS else source.split(picture.path)
                    )
                    samples.append(Sample(picture.path, picture.size, tuple(labels), split, record))
    return samples


def _label(source: Source, part: dict[str, Any]) -> Label:
    label = shapes.xywh_label(part.get("kind") or part["family"], part["box"])
    if "period_deg" in part and not known_kind(label.name):
        source.stated[label.name] = str(part["period_deg"])
    numbers: dict[str, Any] = {
        field: _finite(part[key]) for key, field in NUMBER_FIELDS.items() if part.get(key) is not None
    }
    if part.get("outline"):
        x, y, length, width, angle_deg = map(_finite, part["outline"])
        label = replace(label, outline=(x, y, length, width, angle_deg))
    return replace(label, ignore=bool(part.get("ignore")), size=part.get("size"), **numbers)


def _finite(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"expected a number, not {value}")
    return number

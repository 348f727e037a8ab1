"""Reading a folder of labelled pictures, in whichever formats it holds."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from boltseye.datasets.formats import truth, yolo
from boltseye.datasets.samples import Dataset
from boltseye.datasets.source import Source
from boltseye.parts.names import kinds_for


def read_dataset(path: Path | str, classes: Mapping[str, str] | None = None) -> Dataset:
    """`classes` says what a class name is: one of our kinds, or a new class's symmetry ("180", "none")."""
    source = Source(Path(path))
    samples = truth.read(source) or yolo.read(source)
    labels = [label for sample in samples for label in sample.labels]
    source.declare(label.name for label in labels)
    directed = {label.name for label in labels if label.heading_deg is not None}
    kinds = kinds_for(source.names, {**source.stated, **(classes or {})}, directed)
    named = [replace(s, labels=tuple(replace(x, kind=kinds[x.name]) for x in s.labels)) for s in samples]
    return Dataset(source.root, tuple(named), kinds, tuple(source.problems))

"""Reading a folder of labelled pictures, in whichever formats it holds."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from boltseye.datasets.data_yaml import YAML_SUFFIXES
from boltseye.datasets.formats import coco, labelme, truth, voc, yolo
from boltseye.datasets.locating import open_source
from boltseye.datasets.merging import merged
from boltseye.datasets.pairing import absolute
from boltseye.datasets.samples import Dataset, Label, Sample
from boltseye.datasets.source import Picture, Source
from boltseye.datasets.splits import Index, read_index
from boltseye.errors import UserError
from boltseye.parts.kinds import FIRST_CUSTOM_ID, Kind
from boltseye.parts.names import fold, kinds_for


def read_dataset(path: Path | str, classes: Mapping[str, str] | None = None) -> Dataset:
    """The pictures and labels under a folder, or those of a data.yaml, a COCO file or a truth.jsonl.

    `classes` says what a class name is: one of our kinds, or a new class's symmetry ("180", "none").
    What cannot be read is listed in `problems`; `Dataset.whole()` refuses to go on without it.
    """
    path = Path(path)
    source = open_source(path)
    by_format = _read_formats(source, path)
    samples = merged(source, by_format)
    if not samples and not source.has_errors:
        raise UserError(
            f"{path}: {len(source.pictures)} pictures, but no labels in a format that can be read "
            "(YOLO .txt, COCO or LabelMe .json, Pascal VOC .xml, truth.jsonl)"
        )
    if path.is_dir() or path.suffix.lower() in YAML_SUFFIXES:
        index = read_index(source, None if path.is_dir() else absolute(path))
        samples = _as_indexed(source, samples, index) + _backgrounds(source, by_format["YOLO"], index)
    samples.sort(key=lambda sample: sample.path)
    labels = [label for sample in samples for label in sample.labels]
    _warn_of_origin(source, labels)
    kinds = _kinds(source, labels, classes or {})
    samples = [
        replace(sample, labels=tuple(_of_kind(label, kinds[label.name]) for label in sample.labels))
        for sample in samples
    ]
    problems = sorted(dict.fromkeys(source.problems), key=lambda problem: problem.severity != "error")
    return Dataset(source.root, tuple(samples), kinds, tuple(problems))


def parse_classes(statements: list[str] | None) -> dict[str, str]:
    """The command line's NAME=MEANING options, for `read_dataset`."""
    for statement in statements or []:
        if "=" not in statement:
            raise UserError(f"--class {statement}: expected NAME=MEANING, such as clip=180 or 螺丝=hex_bolt")
    return {name: meaning for name, _, meaning in (text.rpartition("=") for text in statements or [])}


def _read_formats(source: Source, path: Path) -> dict[str, list[Sample]]:
    """Those that hold most come first."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in YAML_SUFFIXES:
        return {truth.NAME: truth.read(source), "YOLO": yolo.read(source, absolute(path))}
    if suffix == ".jsonl":
        return {truth.NAME: truth.read(source, [absolute(path)])}
    if suffix == ".json":
        return _read_json(source, [absolute(path)])
    from_json = _read_json(source, source.ending(".json"))
    return {truth.NAME: truth.read(source), **from_json, "VOC": voc.read(source), "YOLO": yolo.read(source)}


def _read_json(source: Source, files: list[Path]) -> dict[str, list[Sample]]:
    by_format: dict[str, list[Sample]] = {"LabelMe": [], "COCO": []}
    for file in files:
        with source.reading(file):
            content = json.loads(source.text(file))
            if labelme.holds(content):
                by_format["LabelMe"] += labelme.read(source, file, content)
            elif coco.holds(content):
                by_format["COCO"] += coco.read(source, file, content)
            elif source.pairing.has_namesake(file):
                source.fail(file, "is neither LabelMe nor COCO")
    return by_format


def _as_indexed(source: Source, samples: list[Sample], index: Index) -> list[Sample]:
    """What the dataset's own index says comes before the names of its folders."""
    kept = []
    left_out = defaultdict(list)
    for sample in samples:
        if file := index.left_out_by(sample.path):
            left_out[file].append(sample.path)
        else:
            kept.append(replace(sample, split=index.split_by_picture.get(sample.path, sample.split)))
    for file, message in index.missing:
        # With pictures to spare, it is likely a mistyped name for them.
        report = source.fail if file in left_out else source.warn
        report(file, message)
    for file, paths in left_out.items():
        if not source.has_errors:
            source.warn(file, f"labelled pictures in no split are left out: {len(paths)}, such as {paths[0]}")
    return kept


def _backgrounds(source: Source, in_yolo: list[Sample], index: Index) -> list[Sample]:
    """In YOLO a picture without a label file shows no parts. Elsewhere it is not labelled yet."""
    yolo_folders = {sample.path.parent for sample in in_yolo}
    yolo_splits = {index.split_by_picture.get(sample.path) for sample in in_yolo} - {None}
    unlabelled = defaultdict(list)
    for path in source.pictures:
        if path not in source.claimed and not index.left_out_by(path):
            is_background = path.parent in yolo_folders or index.split_by_picture.get(path) in yolo_splits
            unlabelled[path.parent, is_background].append(path)
    had_errors = source.has_errors  # then their labels may be in the file that could not be read
    samples = []
    for (folder, is_background), paths in unlabelled.items():
        verdict = "count as showing no parts" if is_background else "are left out"
        if is_background or not had_errors:
            source.warn(folder, f"pictures without labels {verdict}: {len(paths)}, such as {paths[0].name}")
        for path in paths if is_background else []:
            with source.reading(path):
                split = index.split_by_picture.get(path) or source.split(path)
                samples.append(Sample(path, Picture.open(path).size, (), split))
    return samples


def _warn_of_origin(source: Source, labels: list[Label]) -> None:
    if scored := sum(label.score is not None for label in labels):
        source.warn(
            source.root, f"{scored} labels are model-labelled: correct them before scoring against them"
        )
    if any(label.outline or label.heading_deg is not None for label in labels):
        for file in source.files:
            if file.name.lower() == "readme.roboflow.txt" and b"(Stretch)" in file.read_bytes():
                source.warn(
                    file,
                    "the pictures were stretched, which changes angles (45 degrees in 640x480 become 53.1 in "
                    "a square). Export them again without resizing",
                )


def _kinds(source: Source, labels: list[Label], classes: Mapping[str, str]) -> dict[str, Kind]:
    source.declare(label.name for label in labels)
    stated = {fold(name): meaning for name, meaning in (*source.stated.items(), *classes.items())}
    directed = {label.name for label in labels if label.heading_deg is not None}
    kinds = kinds_for(source.names, stated, directed)
    for name in dict.fromkeys(label.name for label in labels):
        if fold(name) not in stated and kinds[name].id >= FIRST_CUSTOM_ID:
            symmetry = "a heading" if kinds[name].period_deg else "no heading"
            source.warn(
                source.root,
                f'{name} is a new class, with {symmetry}; to change that: --class "{name}=180", '
                f'or "{name}=fastener" to have it measured',
            )
    outlined = {label.name for label in labels if label.outline}
    for name in dict.fromkeys(label.name for label in labels):
        kind = kinds[name]
        is_taught = name in directed or (kind.period_deg == 180 and name in outlined)
        if kind.id >= FIRST_CUSTOM_ID and kind.period_deg and not is_taught:
            source.warn(source.root, f"no label of {name} has a heading, so a model trained on it gives none")
    for name in (name for name in classes if fold(name) not in map(fold, kinds)):
        source.warn(source.root, f"--class {name}: no class has that name")
    return kinds


def _of_kind(label: Label, kind: Kind) -> Label:
    """A nut labelled from any of its corners is the same label, and a washer has no heading."""
    if label.heading_deg is None or kind.period_deg is None:
        return replace(label, kind=kind, heading_deg=None)
    return replace(label, kind=kind, heading_deg=label.heading_deg % kind.period_deg)

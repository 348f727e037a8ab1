"""Writing a dataset, always to a new folder."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from boltseye.datasets.formats import coco, labelme, truth, yolo_writing
from boltseye.datasets.samples import Dataset
from boltseye.datasets.source import Picture
from boltseye.errors import UserError
from boltseye.files import new_folder
from boltseye.images import WRITTEN_SUFFIXES, read_image, write_image
from boltseye.orientation import EXIF_TURNS
from boltseye.parts.names import fold

# Each writes labels for pictures that lie in [split/]images/, and returns notes for the user.
WRITERS: dict[str, Callable[[Dataset], list[str]]] = {
    "yolo": yolo_writing.write,
    "yolo-box": partial(yolo_writing.write, form="box"),
    "yolo-obb": partial(yolo_writing.write, form="obb"),
    "yolo-pose": partial(yolo_writing.write, form="pose"),
    "coco": coco.write,
    "labelme": labelme.write,
}


def write_dataset(dataset: Dataset, folder: Path, to: str = "yolo") -> list[str]:
    """Copies the pictures and writes their labels. Returns notes on what the format could not hold."""
    if to not in WRITERS:
        raise UserError(f"cannot write {to}: choose one of {', '.join(WRITERS)}")
    with new_folder(folder, outside=dataset.root) as draft:
        return _write_labels(_copied(_one_spelling(dataset), draft), to)


def _write_labels(dataset: Dataset, to: str) -> list[str]:
    notes = WRITERS[to](dataset)
    measured = any(label.x_mm is not None or label.size for label in dataset.labels)
    unmarked = to.startswith("yolo") and any(label.score is not None for label in dataset.labels)
    if notes or measured or unmarked:
        truth.write(dataset)
        notes.append(f"{truth.NAME} holds every label in full, and boltseye reads that")
    return notes


def free_name(path: Path, taken: set[str]) -> Path:
    """Numbered if need be, since label files go by the stem and Windows ignores letter case."""
    stems = (path.stem if number == 1 else f"{path.stem}_{number}" for number in count(1))
    stem = next(stem for stem in stems if fold(stem) not in taken)
    taken.add(fold(stem))
    return path.with_stem(stem)


def _copied(dataset: Dataset, root: Path) -> Dataset:
    some_split = any(sample.split for sample in dataset.samples)
    samples = []
    taken: set[str] = set()
    for sample in dataset.samples:
        split = sample.split or ("train" if some_split else None)
        path = free_name(root / (split or "") / "images" / sample.path.name, taken)
        path.parent.mkdir(parents=True, exist_ok=True)
        is_turned = Picture.open(sample.path).orientation in EXIF_TURNS
        is_common = path.suffix.lower() in WRITTEN_SUFFIXES
        if is_turned or not is_common:  # not every trainer obeys EXIF, or opens HEIC
            path = path if is_common else path.with_suffix(".jpg")
            write_image(path, read_image(sample.path))
        else:
            shutil.copyfile(sample.path, path)
        samples.append(replace(sample, path=path, split=split))
    return replace(dataset, root=root, samples=tuple(samples))


def _one_spelling(dataset: Dataset) -> Dataset:
    """Bolt and bolt become one class."""
    first = {fold(name): name for name in reversed(dataset.kind_by_name)}
    samples = tuple(
        replace(sample, labels=tuple(replace(label, name=first[fold(label.name)]) for label in sample.labels))
        for sample in dataset.samples
    )
    kinds = {first[fold(name)]: kind for name, kind in dataset.kind_by_name.items()}
    return replace(dataset, samples=samples, kind_by_name=kinds)

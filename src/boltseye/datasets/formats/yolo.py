"""YOLO text labels: a class and then a box, a rotated box, a polygon, or a box with keypoints, in 0..1."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from boltseye.datasets import shapes
from boltseye.datasets.formats.yolo_classes import ClassList, ClassLists, is_class_file
from boltseye.datasets.samples import Label, Sample
from boltseye.datasets.source import Source

MAX_FRACTION = 3  # a rotated corner may stick out of the picture; a number past this is in pixels


def read(source: Source, data_yaml: Path | None = None) -> list[Sample]:
    class_lists = ClassLists(source, data_yaml)
    samples = []
    for file in source.ending(".txt"):
        if is_class_file(file) or not _holds_labels(source, file):
            continue
        with source.reading(file):
            classes, picture = class_lists.for_folder(file.parent), source.picture(file)
            samples.append(source.sample(file, picture, _read_rows(source, file, classes, picture.size)))
    return samples


def _holds_labels(source: Source, file: Path) -> bool:
    """Tells a label file, even one that lost its picture, from a README or a list of pictures."""
    if source.has_picture(file):
        return True
    with file.open("rb") as stream:
        words = stream.readline(200).removeprefix(b"\xef\xbb\xbf").split()[:5]
    return len(words) == 5 and all(word.replace(b".", b"").isdigit() for word in words)


def _read_rows(source: Source, file: Path, classes: ClassList, size: tuple[int, int]) -> list[Label]:
    labels = []
    lines_by_form = defaultdict(list)
    first_lines: dict[tuple[float, ...], int] = {}
    for line, text in enumerate(source.text(file).splitlines(), 1):
        if not (words := text.partition("#")[0].split()):
            continue
        with source.reading(file, line):
            row = _numbers(words)
            if (first := first_lines.setdefault(tuple(row), line)) != line:
                source.warn(file, f"repeats line {first}, and counts once", line)
                continue
            form, label = _read_row(row, classes, np.array(size))
            labels.append(source.check(label, size))
            lines_by_form[form].append(line)
    if len(lines_by_form) > 1:
        forms = "; ".join(f"{form} on line {_ranges(lines)}" for form, lines in lines_by_form.items())
        rarest = min(lines_by_form.values(), key=len)
        source.warn(file, f"mixes rows, each read as what it is: {forms}", rarest[0])
    return labels


def _numbers(words: list[str]) -> np.ndarray:
    try:
        row = np.array(words, float)
    except ValueError:
        found = " ".join(words)[:60]
        raise ValueError(f"expected numbers with decimal points, parted by spaces, not {found!r}") from None
    if not (row[0] >= 0 and row[0].is_integer()):
        raise ValueError(f"the class must be a whole number from 0, not {words[0]}")
    return row


def _read_row(row: np.ndarray, classes: ClassList, size: np.ndarray) -> tuple[str, Label]:
    name, values = classes.name(int(row[0])), row[1:]
    keypoints = _keypoints(values, classes.keypoint_shape)
    if keypoints is None and (len(values) < 4 or len(values) % 2):
        raise ValueError(
            f"{len(row)} columns: expected 5 (box), 9 (rotated box), an odd number (polygon), "
            "or keypoints as `kpt_shape` in data.yaml states them"
        )
    if (np.abs(values) > MAX_FRACTION).any():
        raise ValueError("coordinates must be fractions of the picture, from 0 to 1, not pixels")
    if keypoints is None and len(values) > 4:
        form = "rotated box" if len(values) == 8 else "polygon"
        return form, shapes.polygon_label(name, values.reshape(-1, 2) * size)
    centre, extent = values[:2] * size, values[2:4] * size
    label = shapes.xywh_label(name, [*(centre - extent / 2), *extent])
    if keypoints is None:
        return "box", label
    point_names = classes.keypoint_names.get(int(row[0]))
    return "keypoints", shapes.with_heading(label, shapes.visible(keypoints) * size, point_names)


def _keypoints(values: np.ndarray, shape: tuple[int, int] | None) -> np.ndarray | None:
    """The keypoints after the box, if that is what the row holds: as many columns could be a polygon."""
    rest = values[4:]
    if shape and len(rest) == shape[0] * shape[1] and shape[1] == 2:
        return rest.reshape(shape)
    if len(rest) and len(rest) % 3 == 0 and np.isin(flags := rest[2::3], (0, 1, 2)).all():
        stated = shape == (len(flags), 3)
        if stated or 2 in flags or len(rest) % 2 or not rest.any():  # no polygon has such numbers
            return rest.reshape(-1, 3)
    if len(rest) == 4:
        ends = rest.reshape(2, 2)
        if np.linalg.norm(ends.mean(axis=0) - values[:2]) < 0.1 * np.linalg.norm(ends[1] - ends[0]):
            raise ValueError("looks like a box with two keypoints: say `kpt_shape: [2, 2]` in data.yaml")
    return None


def _ranges(lines: list[int]) -> str:
    """[1, 2, 3, 7] as "1-3, 7"."""
    runs = np.split(np.array(lines), np.flatnonzero(np.diff(lines) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)

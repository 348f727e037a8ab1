"""YOLO text labels: one file for each picture, and one row for each part."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from boltseye.datasets.formats.yolo_classes import ClassList, ClassLists, is_class_file
from boltseye.datasets.formats.yolo_rows import read_row
from boltseye.datasets.samples import Label, Sample
from boltseye.datasets.source import Source

SNIFFED_BYTES = 500
FIRST_ROW = re.compile(rb"(\xef\xbb\xbf)?\s*[\d.e+]+([ \t]+-?[\d.][\d.e+-]*){4}(\s|$)")  # five numbers


def read(source: Source, data_yaml: Path | None = None) -> list[Sample]:
    class_lists = ClassLists(source, data_yaml)
    samples = []
    for file in source.ending(".txt"):
        if is_class_file(file) or not _holds_labels(source, file):
            continue
        with source.reading(file):
            picture = source.own_picture(file)
            if classes := class_lists.for_folder(file.parent):
                samples.append(source.sample(file, picture, _read_rows(source, file, classes, picture.size)))
    return samples


def _holds_labels(source: Source, file: Path) -> bool:
    """Tells a label file, even one that lost its picture, from a README or a list of pictures."""
    if source.pairing.has_namesake(file):
        return True
    with file.open("rb") as stream:
        return FIRST_ROW.match(stream.read(SNIFFED_BYTES)) is not None


def _read_rows(source: Source, file: Path, classes: ClassList, size: tuple[int, int]) -> list[Label]:
    labels = []
    lines_by_form = defaultdict(list)
    first_lines: dict[tuple[str, ...], int] = {}
    for line, text in enumerate(source.text(file).splitlines(), 1):
        words = text.partition("#")[0].split()
        if not words:
            continue
        with source.reading(file, line):
            row = read_row(words, classes, size)
            first = first_lines.setdefault(tuple(words), line)
            if first != line:
                source.warn(file, f"repeats line {first}, and counts once", line)
                continue
            labels.append(source.check(row.label, size))
            lines_by_form[row.form].append(line)
            if row.track_id:
                source.warn(
                    file.parent, "a whole number that ends a row is taken as a track id, not an angle"
                )
    if len(lines_by_form) > 1:
        forms = "; ".join(f"{form} on line {_ranges(lines)}" for form, lines in lines_by_form.items())
        rarest = min(lines_by_form.values(), key=len)
        source.warn(file, f"mixes rows, each read as what it is: {forms}", rarest[0])
    return labels


def _ranges(lines: list[int]) -> str:
    """[1, 2, 3, 7] as "1-3, 7"."""
    runs = np.split(np.array(lines), np.flatnonzero(np.diff(lines) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)

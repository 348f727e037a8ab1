"""Which pictures a dataset's own index names, and for which split: its data.yaml, or else its list files."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from boltseye.datasets.data_yaml import YAML_SUFFIXES, folder_of, load_yaml, stated_places
from boltseye.datasets.pairing import NoPicture, absolute
from boltseye.datasets.source import Source

# As Darknet, Pascal VOC, CVAT and Ultralytics name them.
LIST_NAME = re.compile(
    r"(autosplit_|\d{4}_)?(train|val|valid|validation|test|训练集?|验证集?|测试集?)(\d{4}|_?list)?"
)
INDEX_KEY = re.compile(r"\b(names|nc)\b|^\W?train *:", re.IGNORECASE | re.MULTILINE)


@dataclass
class Index:
    split_by_picture: dict[Path, str] = field(default_factory=dict)
    complete_for: dict[Path, Path] = field(default_factory=dict)  # folders, and the file that speaks for each
    missing: list[tuple[Path, str]] = field(default_factory=list)  # files, and what each names in vain

    def left_out_by(self, picture: Path) -> Path | None:
        """The file that should name this picture and does not, if any."""
        if picture in self.split_by_picture:
            return None
        folders = absolute(picture).parents
        return next((self.complete_for[folder] for folder in folders if folder in self.complete_for), None)


def read_index(source: Source, data_yaml: Path | None) -> Index:
    """Of the data.yaml that the user gave, or else of all in the folder."""
    index = Index()
    for file in [data_yaml] if data_yaml else source.ending(*YAML_SUFFIXES):
        with source.reading(file):
            if data_yaml or INDEX_KEY.search(file.read_text("utf-8", "replace").replace("\0", "")):
                _add_data_yaml(index, source, file, whole_root=bool(data_yaml))

    lists_by_folder = defaultdict(list)
    for file in source.ending(".txt"):
        is_list = LIST_NAME.fullmatch(file.stem.lower()) and not source.pairing.has_namesake(file)
        if is_list and not index.left_out_by(file):  # where a data.yaml speaks, it names its own lists
            lists_by_folder[file.parent].append(file)
    for files in lists_by_folder.values():
        _add_lists(index, source, files)
    return index


def _add_data_yaml(index: Index, source: Source, file: Path, whole_root: bool) -> None:
    named: dict[str, list[Path]] = defaultdict(list)
    for place in stated_places(file, load_yaml(source.text(file))):
        if place.path is None:
            index.missing.append((file, f"{place.split}: {place.text} is not there"))
        elif place.path.is_dir():
            folder = absolute(place.path)
            named[place.split] += [path for path in source.pictures if absolute(path).is_relative_to(folder)]
        else:
            named[place.split] += _listed(index, source, place.path)
    if any(named.values()):
        index.complete_for[absolute(source.root if whole_root else folder_of(file))] = file
        _add(index, source, file, named)


def _add_lists(index: Index, source: Source, files: list[Path]) -> None:
    named: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        named[source.split(file, by_name=True) or "train"] += _listed(index, source, file)
    if named["train"]:  # without that list, whatever is not listed is for training
        paths = [files[0], *(path for paths in named.values() for path in paths)]
        index.complete_for[Path(os.path.commonpath(map(absolute, paths)))] = files[0]
    _add(index, source, files[0], named)


def _listed(index: Index, source: Source, file: Path) -> list[Path]:
    pictures, absent = [], []
    with source.reading(file):
        for line, text in enumerate(source.text(file).splitlines(), 1):
            if not text.strip():
                continue
            with source.reading(file, line):
                try:
                    pictures.append(source.pairing.listed_picture(file, text.strip().strip('"')))
                except NoPicture:
                    absent.append(text.strip())
    if absent:
        index.missing.append(
            (file, f"listed pictures are not there: {len(absent)}, such as {absent[0][:99]}")
        )
    return pictures


def _add(index: Index, source: Source, file: Path, named: dict[str, list[Path]]) -> None:
    """A picture that is named for two splits is held out, unless that leaves nothing to train on."""
    training = set(named.get("train", []))
    both = training & {*named.get("val", []), *named.get("test", [])}
    order = ("test", "val", "train") if both == training else ("train", "test", "val")
    own = {path: split for split in order for path in named.get(split, [])}
    if both:
        verdict = "count as training pictures" if both == training else "are not trained on"
        source.warn(file, f"pictures named both for training and for validation {verdict}: {len(both)}")
    for path, split in own.items():
        if index.split_by_picture.setdefault(path, split) != split:
            source.fail(file, f"another index puts {path} in another split: name the data.yaml that you mean")
            return

"""From the path that a user gave to the files of a dataset."""

import os
from pathlib import Path

import yaml

from boltseye.datasets.data_yaml import YAML_SUFFIXES, folder_of, load_yaml, stated_places
from boltseye.datasets.pairing import absolute
from boltseye.datasets.source import Source
from boltseye.errors import UserError
from boltseye.files import walk
from boltseye.text_files import read_text

MAX_INDEX_BYTES = 100_000_000  # a list of a million pictures


def open_source(path: Path) -> Source:
    if path.is_dir():
        halves = _both_halves(path)
        return _source_of(halves) if len(halves) > 1 else _folder_source(path)
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if path.suffix.lower() not in (*YAML_SUFFIXES, ".json", ".jsonl"):
        raise UserError(f"{path}: give the dataset's folder (unpacked), its data.yaml, or a COCO .json")
    path = absolute(path)
    if path.suffix.lower() in YAML_SUFFIXES and (folders := _stated_folders(path)):
        return _source_of(folders)
    return Source(folder_of(path), walk(folder_of(path)))


def _folder_source(root: Path) -> Source:
    """All that is under it, and what a data.yaml there names elsewhere."""
    files = list(walk(root))
    indexes = [file for file in files if file.suffix.lower() in YAML_SUFFIXES]
    for folder in {absolute(folder) for index in indexes for folder in _stated_folders(index)}:
        if not folder.is_relative_to(absolute(root)):
            files += sorted(file for file in walk(folder) if not file.is_relative_to(absolute(root)))
    return Source(root, dict.fromkeys(files))


def _stated_folders(data_yaml: Path) -> list[Path]:
    """Those that hold the pictures which it names, and their labels."""
    folders: list[Path] = []
    try:
        for place in stated_places(data_yaml, load_yaml(read_text(data_yaml, MAX_INDEX_BYTES))):
            if place.path is None:
                folders.append(folder_of(data_yaml))
            elif place.path.is_dir():
                folders.append(place.path)
            else:
                folders += _listed_folders(place.path, folder_of(data_yaml))
    except (UserError, ValueError, OSError, RecursionError, yaml.YAMLError):
        return []  # it is read again, and then that is reported
    return [half for folder in dict.fromkeys(folders) for half in _both_halves(folder)]


def _listed_folders(list_file: Path, fallback: Path) -> set[Path]:
    lines = (line.strip().replace("\\", "/") for line in read_text(list_file, MAX_INDEX_BYTES).splitlines())
    pictures = [absolute(list_file.parent / line) for line in lines if line]
    if all(map(os.path.isfile, pictures)):
        return {picture.parent for picture in pictures}
    return {Path(os.path.commonpath([absolute(list_file.parent), absolute(fallback)]))}


def _both_halves(folder: Path) -> list[Path]:
    """YOLO keeps labels/ beside images/, with the same folders inside both."""
    for at, name in reversed(list(enumerate(folder.parts))):
        if name.lower() in ("images", "labels"):
            above, inside = Path(*folder.parts[:at]), folder.parts[at + 1 :]
            other_name = "labels" if name.lower() == "images" else "images"
            others = [
                entry.joinpath(*inside) for entry in above.iterdir() if entry.name.lower() == other_name
            ]
            return [folder, *(other for other in others if other.is_dir())]
    return [folder]


def _source_of(folders: list[Path]) -> Source:
    """Those folders alone, and the files directly in the one that holds them all."""
    root = Path(os.path.commonpath(folders))
    beside = [path for path in sorted(root.iterdir()) if path.is_file() and not path.name.startswith(".")]
    return Source(root, dict.fromkeys([*beside, *(file for folder in folders for file in walk(folder))]))

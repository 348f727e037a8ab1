"""From the path that a user gave to the files of a dataset."""

import os
from pathlib import Path

import yaml

from boltseye.datasets.formats.yolo_classes import YAML_SUFFIXES, load_yaml
from boltseye.datasets.samples import SPLITS
from boltseye.datasets.source import Source
from boltseye.errors import UserError
from boltseye.files import walk

SIDE_FOLDERS = ("annotations", "configs", "config", "cfg")  # the pictures are beside these, not in them


def open_source(path: Path) -> Source:
    if path.is_dir():
        halves = _both_halves(path)
        return _source_of(halves) if path in halves and len(halves) > 1 else Source(path, walk(path))
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if path.suffix.lower() not in (*YAML_SUFFIXES, ".json", ".jsonl"):
        raise UserError(f"{path}: give the dataset's folder (unpacked), its data.yaml, or a COCO .json")
    if path.suffix.lower() in YAML_SUFFIXES and (folders := _stated_folders(path)):
        return _source_of([half for folder in folders for half in _both_halves(folder)])
    folder = path.absolute().parent
    root = folder.parent if folder.name.lower() in SIDE_FOLDERS else folder
    return Source(root, walk(root))


def _stated_folders(data_yaml: Path) -> list[Path]:
    """Where a data.yaml says its pictures are; nothing unless they are all there."""
    try:
        content = load_yaml(data_yaml.read_text(encoding="utf-8-sig"))
        base = data_yaml.parent / content.get("path", "")
        folders = [(base / content[split]).resolve() for split in SPLITS if content.get(split)]
        return folders if all(folder.is_dir() for folder in folders) else []
    except (ValueError, TypeError, OSError, RecursionError, yaml.YAMLError):
        return []  # what matters of that is reported with the class list


def _both_halves(folder: Path) -> list[Path]:
    """YOLO keeps images/ and labels/ side by side, with the splits inside them or around them."""
    for half, inner in ((folder, ""), (folder.parent, folder.name)):
        halves = [half.parent / name / inner for name in ("images", "labels")]
        if folder in halves and all(path.is_dir() for path in halves):
            return halves
    return [folder]


def _source_of(folders: list[Path]) -> Source:
    """Those folders alone, and the files directly in the one that holds them all."""
    root = Path(os.path.commonpath(folders))
    beside = [path for path in sorted(root.iterdir()) if path.is_file() and not path.name.startswith(".")]
    return Source(root, dict.fromkeys([*beside, *(file for folder in folders for file in walk(folder))]))

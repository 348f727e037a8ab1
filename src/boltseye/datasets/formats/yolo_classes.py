"""The class list that goes with YOLO label files: data.yaml, classes.txt or obj.names."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from boltseye.datasets.source import Source

LIST_NAMES = ("classes.txt", "labels.txt", "classes.names", "obj.names", "_darknet.labels")
YAML_SUFFIXES = (".yaml", ".yml")
LEVELS_ABOVE = 2  # a user may point at train/ or train/images


@dataclass(frozen=True)
class ClassList:
    file: Path | None = field(compare=False)
    names: dict[int, str]
    keypoint_shape: tuple[int, int] | None = None
    keypoint_names: dict[int, list[str]] = field(default_factory=dict)
    stated: dict[str, str] = field(default_factory=dict)  # from `boltseye_classes`, as --class

    def name(self, number: int) -> str:
        if self.file is None:
            return str(number)
        if number not in self.names:
            raise ValueError(
                f"class {number} is not in {self.file}, which names {len(self.names)} (counting from 0). "
                "Restore the full list: labelImg rewrites it when it restarts"
            )
        return self.names[number]


class ClassLists:
    """Finds the list nearest to each folder of labels, so that different orders merge by name."""

    def __init__(self, source: Source, chosen: Path | None = None) -> None:
        self._source = source
        self._chosen = chosen
        self._read: dict[Path, ClassList | None] = {}
        self._by_folder: dict[Path, ClassList] = {}
        self._files_in: dict[Path, list[Path]] = defaultdict(list)
        self._files_under: dict[Path, list[Path]] = defaultdict(list)
        for path in filter(is_class_file, source.files):
            self._files_in[path.parent].append(path)
            for parent in path.parents:
                self._files_under[parent].append(path)

    def for_folder(self, folder: Path) -> ClassList:
        if folder not in self._by_folder:
            self._by_folder[folder] = found = self._nearest(folder)
            self._source.declare(found.names.values())
            self._source.stated.update(found.stated)
        return self._by_folder[folder]

    def _nearest(self, folder: Path) -> ClassList:
        for files in self._places_to_look(folder):
            files.sort(key=lambda path: path.suffix.lower() not in YAML_SUFFIXES)  # a YAML says more
            if lists := [found for found in map(self._load, files) if found]:
                for other in lists[1:]:
                    if other.names != lists[0].names:
                        raise ValueError(f"{lists[0].file} and {other.file} name different classes: keep one")
                return lists[0]
        self._source.warn(folder, "no data.yaml or classes.txt names the classes, so their numbers do")
        return ClassList(None, {})

    def _places_to_look(self, folder: Path) -> Iterator[list[Path]]:
        root = self._source.root
        around = [parent for parent in (folder, *folder.parents) if parent.is_relative_to(root)]
        yield [self._chosen] if self._chosen else []
        yield from (self._files_in[parent] for parent in around)
        yield from (self._files_under[parent] for parent in around)  # such as configs/data.yaml
        for above in root.resolve().parents[:LEVELS_ABOVE]:
            yield [above / name for name in ("data.yaml", *LIST_NAMES) if (above / name).is_file()]

    def _load(self, path: Path) -> ClassList | None:
        if path not in self._read:
            self._read[path] = None
            with self._source.reading(path):
                text = self._source.text(path)
                if path.suffix.lower() in YAML_SUFFIXES:
                    self._read[path] = _from_yaml(path, load_yaml(text))
                else:
                    names = [line.strip() for line in text.splitlines() if line.strip()]
                    self._read[path] = ClassList(path, dict(enumerate(names)))
        return self._read[path]


def is_class_file(path: Path) -> bool:
    return path.name.lower() in LIST_NAMES or path.suffix.lower() in (*YAML_SUFFIXES, ".names")


def load_yaml(text: str) -> dict[str, Any]:
    """Every value stays text: a class called `no` or `010` keeps its name, and no tag is obeyed."""
    content = yaml.load(text, yaml.BaseLoader)
    return {key.strip().lower(): value for key, value in content.items()} if isinstance(content, dict) else {}


def _from_yaml(path: Path, content: dict[str, Any]) -> ClassList | None:
    listed = content.get("names")
    if listed is None:
        return None
    if isinstance(listed, str):
        raise ValueError("`names` must be a list, such as [bolt, nut]")
    pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
    names = dict(sorted((int(number), name.strip()) for number, name in pairs))
    if int(content.get("nc", len(names))) != len(names):
        raise ValueError(f"`nc` is {content['nc']}, but `names` lists {len(names)}")
    shape = None
    if "kpt_shape" in content:
        count, depth = map(int, content["kpt_shape"])
        if count < 1 or depth not in (2, 3):
            raise ValueError("`kpt_shape` must be [number of points, 2 or 3]")
        shape = count, depth
    numbers = {name: number for number, name in names.items()}
    point_names = {
        numbers[key] if key in numbers else int(key): [name.strip() for name in value]
        for key, value in content.get("kpt_names", {}).items()
    }
    stated = {name: meaning.strip() for name, meaning in content.get("boltseye_classes", {}).items()}
    return ClassList(path, names, shape, point_names, stated)

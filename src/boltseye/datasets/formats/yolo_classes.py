"""The class list that goes with YOLO label files: data.yaml, classes.txt or obj.names."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from boltseye.datasets.data_yaml import YAML_SUFFIXES, load_yaml
from boltseye.datasets.pairing import absolute
from boltseye.datasets.source import Source
from boltseye.text_files import name_lookalike

LIST_NAMES = ("classes.txt", "labels.txt", "classes.names", "obj.names", "_darknet.labels")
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
        self._by_folder: dict[Path, ClassList | None] = {}
        self._unreadable: set[Path] = set()
        self._files_in: dict[Path, list[Path]] = defaultdict(list)
        self._files_under: dict[Path, list[Path]] = defaultdict(list)
        for path in filter(is_class_file, source.files):
            self._files_in[path.parent].append(path)
            for parent in path.parents:
                self._files_under[parent].append(path)

    def for_folder(self, folder: Path) -> ClassList | None:
        """None if its list cannot be read, which has then been reported."""
        if folder not in self._by_folder:
            found = self._nearest(folder)
            self._by_folder[folder] = found
            if found:
                self._source.declare(found.names.values())
                self._source.stated.update(found.stated)
        return self._by_folder[folder]

    def _nearest(self, folder: Path) -> ClassList | None:
        for files in self._places_to_look(folder):
            files.sort(key=lambda path: path.suffix.lower() not in YAML_SUFFIXES)  # a YAML says more
            lists = [found for found in map(self._load, files) if found]
            if self._unreadable.intersection(files):
                return None
            for other in lists[1:]:
                if other.names != lists[0].names:
                    self._source.fail(
                        lists[0].file or folder, f"it and {other.file} name different classes: keep one"
                    )
                    return None
            if lists:
                return lists[0]
        self._source.warn(folder, "no data.yaml or classes.txt names the classes, so their numbers do")
        return ClassList(None, {})

    def _places_to_look(self, folder: Path) -> Iterator[list[Path]]:
        root = self._source.root
        around = [parent for parent in (folder, *folder.parents) if parent.is_relative_to(root)] or [
            folder,
            root,
        ]
        yield [self._chosen] if self._chosen else []
        yield from (self._files_in[parent] for parent in around)
        yield from (self._files_under[parent] for parent in around)  # such as configs/data.yaml
        for above in absolute(root).parents[:LEVELS_ABOVE]:
            yield [above / name for name in ("data.yaml", *LIST_NAMES) if (above / name).is_file()]

    def _load(self, path: Path) -> ClassList | None:
        if path not in self._read:
            self._read[path] = None
            self._unreadable.add(path)
            with self._source.reading(path):
                text = self._source.text(path)
                if path.suffix.lower() in YAML_SUFFIXES:
                    self._read[path] = _from_yaml(path, load_yaml(text))
                else:
                    self._read[path] = _from_lines(path, text)
                self._unreadable.remove(path)
        return self._read[path]


def is_class_file(path: Path) -> bool:
    return path.name.lower() in LIST_NAMES or path.suffix.lower() in (*YAML_SUFFIXES, ".names")


def _from_lines(path: Path, text: str) -> ClassList:
    names = [line.strip() for line in text.rstrip().splitlines()]
    if "" in names:
        raise ValueError(
            f"line {names.index('') + 1} is blank, and tools differ on whether it counts as a class. "
            "Write a name there if the labels count it, as labelImg's do; else delete the line"
        )
    if len(names) == 1 and (comma := re.search("[,，、;；]", names[0])):
        raise ValueError(f"{name_lookalike(comma[0]) or 'it is one line'}: put each class on its own line")
    return ClassList(path, dict(enumerate(names)))


def _from_yaml(path: Path, content: dict[str, Any]) -> ClassList | None:
    listed = content.get("names")
    if listed is None:
        return None
    if isinstance(listed, str):
        raise ValueError("`names` must be a list, such as [bolt, nut]")
    pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
    names = dict(sorted((int(number), name.strip()) for number, name in pairs))
    if content.get("nc") and str(content["nc"]).removesuffix(".0") != str(len(names)):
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

"""Ultralytics' data.yaml: reading it as people type it, and finding the places that it names."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from boltseye.parts.names import fold
from boltseye.text_files import name_lookalike

YAML_SUFFIXES = (".yaml", ".yml")
SIDE_FOLDERS = ("annotations", "configs", "config", "cfg")  # the pictures are beside these, not in them
SPLIT_BY_KEY = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
NOTHING = ("", "~", "null", "none")
# What is valid YAML, but never what was meant: odd spaces and colons around a key, and odd lists.
ODD_KEY = re.compile(r"^[ -]*([\xa0\u3000])(?=.*\S)|^ *\w+ *(：)|^ *\w+:([\xa0\u3000])", re.MULTILINE)
CURLY_VALUE = re.compile(r"^ *(?:-|\w+ *:) +([“”‘’])", re.MULTILINE)
LIST = re.compile(r"^\w+ *:\s*(?:\[[^\]]*|\{[^}]*|【)|^ *- .*", re.MULTILINE)
QUOTED_OR_ODD = re.compile(r""""[^"]*"|'[^']*'|#.*|([，、；“”‘’【])""")


@dataclass(frozen=True)
class StatedPlace:
    split: str
    text: str  # as the file has it
    path: Path | None  # a folder of pictures or a list of them; None if it is not there


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML keeps only the last of two equal keys, which would rename a class."""
        numbers = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value.isdecimal():
                if key.value in numbers:
                    problem = f"the number {key.value} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                numbers.add(key.value)
        return super().construct_mapping(node, deep)


def load_yaml(text: str) -> dict[str, Any]:
    """Every value stays text: a class called `no` or `010` keeps its name, and no tag is obeyed."""
    for offset in _odd_offsets(text):
        line = text.count("\n", 0, offset)
        mark = yaml.Mark("", offset, line, offset - text.rfind("\n", 0, offset) - 1, None, 0)
        raise yaml.MarkedYAMLError(problem=name_lookalike(text[offset]), problem_mark=mark)
    content = yaml.load(text, _TextLoader)
    return {key.strip().lower(): value for key, value in content.items()} if isinstance(content, dict) else {}


def _odd_offsets(text: str) -> Iterator[int]:
    for key in ODD_KEY.finditer(text):
        yield key.start(key.lastindex or 0)
    for value in CURLY_VALUE.finditer(text):
        yield value.start(1)
    for listed in LIST.finditer(text):
        yield from (odd.start() for odd in QUOTED_OR_ODD.finditer(text, *listed.span()) if odd[1])


def folder_of(file: Path) -> Path:
    """The dataset's folder, for a file that describes it."""
    return file.parent.parent if file.parent.name.lower() in SIDE_FOLDERS else file.parent


def stated_places(file: Path, content: dict[str, Any]) -> list[StatedPlace]:
    """Each split may be a folder, a list file, or several of either."""
    if not content.keys() & {"names", "nc"} and not _states_splits(content):
        return []  # some other YAML file, such as a run's settings
    stated_root = content.get("path", "")
    places = []
    first_home = None
    for key, split in SPLIT_BY_KEY.items():
        stated = content.get(key, [])
        for text in stated if isinstance(stated, list) else [stated]:
            if not isinstance(text, str) or not isinstance(stated_root, str):
                raise ValueError(f"`path` and `{key}` must be paths, such as images/{split}")
            if re.search(r"[\x00-\x1f\x85\u2028\u2029]", stated_root + text):
                raise ValueError("a backslash (\\) in double quotes starts an escape; write a path with /")
            if text.strip().lower() in NOTHING:
                continue
            stated_path = PureWindowsPath(stated_root.strip()) / text.strip()
            first_home = first_home or stated_path.parent
            path = _as_stated(file, stated_root, stated_path) or _as_moved(file, stated_path, first_home)
            places.append(StatedPlace(split, text, path))
    return places


def _states_splits(content: dict[str, Any]) -> bool:
    """Whether it has paths for training and for another split, as when classes.txt holds the names."""
    stated = [content[key] for key in SPLIT_BY_KEY if key in content]
    are_paths = all(isinstance(value, list) or value not in ("true", "false") for value in stated)
    return "train" in content and len(stated) > 1 and are_paths and dict not in map(type, stated)


def _as_stated(file: Path, stated_root: str, stated: PureWindowsPath) -> Path | None:
    bases = [file.parent, folder_of(file)]
    if set(PureWindowsPath(stated_root).parts) - {".."}:  # Ultralytics counts it from one of these
        above = Path(os.path.normpath(file.parent / ".."))
        bases += [above, file.parent / "datasets", above / "datasets"]
    for base in bases:
        path = Path(os.path.normpath(base / stated.as_posix()))
        if os.path.exists(path):  # noqa: PTH110
            return path
    return None


def _as_moved(file: Path, stated: PureWindowsPath, first_home: PureWindowsPath) -> Path | None:
    """The longest end of the path that is in the dataset's folder.

    `first_home` is the folder around the first place that the file states.
    """
    names = [name for name in stated.parts[bool(stated.anchor) :] if name != ".."]
    for start in range(len(names)):
        # Every dataset has an `images`: ours does not stand in for a missing day2/images.
        if start and [name.lower() for name in names[start:]] == ["images"] and stated.parent != first_home:
            break
        found = _in_any_letter_case(folder_of(file), names[start:])
        if found:
            return found
    return None


def _in_any_letter_case(folder: Path, names: list[str]) -> Path | None:
    """Windows does not mind the case, so neither do its users."""
    for name in names:
        if (folder / folder.name).is_dir() and not (folder / name).exists():
            folder = folder / folder.name  # unpacking a zip often doubles its folder
        entries = (
            [entry for entry in folder.iterdir() if fold(entry.name) == fold(name)] if folder.is_dir() else []
        )
        if not entries:
            return None
        folder = folder / name if folder / name in entries else entries[0]
    return folder

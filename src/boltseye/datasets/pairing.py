"""Which picture a label belongs to. A picture of the same name elsewhere is never taken for a missing one."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from boltseye.images import SUFFIXES
from boltseye.parts.names import fold

# Folders that say what their files are, not which part of the dataset they hold.
ROLE_FOLDER = re.compile(
    r"(jpeg)?images?|imgs?|photos|pictures|labels?|annotations?|anns?|xmls?|jsons?|txts?|图片|图像|标签|标注"
)
SPLIT_WORDS = {
    "train": re.compile(r"(?<![a-z])train(ing)?(?![a-z])|训练"),
    "val": re.compile(r"(?<![a-z])val(id|idation)?(?![a-z])|验证"),
    "test": re.compile(r"(?<![a-z])test(ing)?(?![a-z])|测试"),
}
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's

Place = tuple[str, ...]  # a file's folders, less the role folders: images/day1 and day1/labels are one place


class NoPicture(ValueError):
    """The picture is missing, as opposed to ambiguous."""


class Pairing:
    def __init__(self, root: Path, files: list[Path]) -> None:
        self._root = absolute(root)
        self.pictures = [path for path in files if path.suffix.lower() in SUFFIXES]
        self._by_path = {absolute(path): path for path in self.pictures}
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[Place, dict[str, list[Path]]] = defaultdict(dict)
        self._by_folder_name: dict[str, dict[str, list[Path]]] = defaultdict(dict)
        self._places: dict[Path, Place] = {}  # by folder
        for path in self.pictures:
            stem = fold(path.stem)
            self._by_stem[stem].append(path)
            self._by_place[self._place(path)].setdefault(stem, []).append(path)
            for name in set(self._place(path)):
                self._by_folder_name[name].setdefault(stem, []).append(path)
        # The places whose pictures have their own label files, with those files' suffix.
        self._labelled = {
            (self._place(file), file.suffix.lower())
            for file in files
            if file.suffix.lower() in (".txt", ".json", ".xml") and self._in(self._place(file), file.stem)
        }

    def has_namesake(self, label_file: Path) -> bool:
        return self._stem(label_file.stem) in self._by_stem

    def own_picture(self, label_file: Path, stated: str | None = None) -> Path:
        """For a file with one picture's labels. People rename both, so the name inside comes second."""
        name = label_file.stem
        found = self._in(self._place(label_file), name)
        if not found and stated and (exact := self._exactly(label_file, stated)):
            return exact
        found = found or self._nearby(label_file, name)
        if not found and stated:
            name = PureWindowsPath(stated).name
            found = self._in(self._place(label_file), name) or self._nearby(label_file, name)
        found = _narrowed(found, lambda path: path.parent == label_file.parent)
        return _the_one(found, name)

    def listed_picture(self, file: Path, stated: str, home: Path | None = None) -> Path:
        """For a file that names many pictures. Most paths in such files were written on another computer.

        `home` is for a file of labels, whose pictures also belong to its own split.
        """
        if exact := self._exactly(file, stated):
            return exact
        named = PureWindowsPath(stated)
        own_place, stated_place = self._place(file), _without_roles(named.parts[:-1])
        found = self._in(own_place + stated_place, named.name)
        if not found:
            # If we have the folder that it names, the picture is there or nowhere.
            by_stem = self._by_folder_name.get(stated_place[-1] if stated_place else "", self._by_stem)
            found = by_stem.get(self._stem(named.name), [])
            if own_place in self._by_place:
                found = [path for path in found if self._place(path)[: len(own_place)] == own_place]
            if home and (split := self.split(file, by_name=True)):
                found = [path for path in found if self.split(path) in (None, split)]
        most = max((_shared_folders(path, named) for path in found), default=0)
        found = [path for path in found if _shared_folders(path, named) == most]
        found = _narrowed(found, lambda path: path.parent == file.parent)
        found = _narrowed(found, lambda path: path.parent == home)
        return _the_one(found, named.name)

    def home(self, stated_names: Iterable[object]) -> Path:
        """The one folder that holds most of the pictures which a label file names, or else the root."""
        stems = {self._stem(PureWindowsPath(str(name)).name) for name in stated_names}
        best = Counter(path.parent for stem in stems for path in self._by_stem.get(stem, [])).most_common(2)
        is_clear = len(best) == 1 or (len(best) == 2 and best[0][1] > best[1][1])
        return best[0][0] if is_clear else self._root

    def split(self, path: Path, *, by_name: bool = False) -> str | None:
        """What the folders around a file say, or with `by_name` its own name too."""
        names = [*self._folders(path), path.name] if by_name else self._folders(path)
        for name in reversed(names):
            for split, words in SPLIT_WORDS.items():
                if words.search(fold(name)):
                    return split
        return None

    def _nearby(self, label_file: Path, name: str) -> list[Path]:
        """Labels in a folder without pictures may belong to pictures in a folder without labels."""
        place, suffix = self._place(label_file), label_file.suffix.lower()
        if (place, suffix) in self._labelled or (place and place in self._by_place):
            return []
        split, around = self.split(label_file), place[:-1]
        return [
            path
            for path in self._by_stem.get(self._stem(name), [])
            if (self._place(path), suffix) not in self._labelled
            and self._place(path)[: len(around)] == around
            and (not split or self.split(path) in (None, split))
            and not self._in_other_batch(label_file, path)
        ]

    def _in_other_batch(self, label_file: Path, picture: Path) -> bool:
        """As labels/day2 and images/day1: beside role folders, the other names must agree."""
        names = []
        for path in (label_file, picture):
            place = self._place(path)
            if not place or len(place) == len(self._folders(path)):
                return False
            names.append(place[-1])
        label_folder, picture_folder = names
        if any(words.search(label_folder) and words.search(picture_folder) for words in SPLIT_WORDS.values()):
            return False  # val and valid
        return label_folder != picture_folder

    def _exactly(self, file: Path, stated: str) -> Path | None:
        paths = (absolute(base / stated.replace("\\", "/")) for base in (file.parent, self._root))
        found = next((self._by_path[path] for path in paths if path in self._by_path), None)
        # A bare name in day2/ is not the picture of that name in the root.
        is_bare = len(PureWindowsPath(stated).parts) == 1
        return None if found and is_bare and found.parent != file.parent else found

    def _in(self, place: Place, name: str) -> list[Path]:
        return self._by_place.get(place, {}).get(self._stem(name), [])

    def _stem(self, name: str) -> str:
        """Tools write the name of "a 1.jpg" as "a 1", "a 1.jpg", "a%201" or "5f3c9e1b-a%201"."""
        for spelling in (name, unquote(name), UPLOAD_PREFIX.sub("", unquote(name))):
            stem, dot, suffix = fold(spelling).rpartition(".")
            if fold(spelling) in self._by_stem:
                return fold(spelling)
            if dot + suffix in SUFFIXES and stem in self._by_stem:
                return stem
        return fold(name)

    def _folders(self, path: Path) -> tuple[str, ...]:
        """Those under the root; for a file elsewhere, those that it does not share with the root."""
        parts = absolute(path).parts[:-1]
        return parts[_shared_count(parts, self._root.parts) :]

    def _place(self, path: Path) -> Place:
        if path.parent not in self._places:
            self._places[path.parent] = _without_roles(self._folders(path))
        return self._places[path.parent]


def absolute(path: Path) -> Path:
    """Without "..", but with links as they are: datasets are often made of links."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _without_roles(folders: Iterable[str]) -> Place:
    return tuple(folder for folder in map(fold, folders) if not ROLE_FOLDER.fullmatch(folder))


def _shared_folders(path: Path, named: PureWindowsPath) -> int:
    """How many of the innermost folders two paths have in common."""
    return _shared_count(map(fold, reversed(path.parts[:-1])), map(fold, reversed(named.parts[:-1])))


def _shared_count(first: Iterable[str], second: Iterable[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _narrowed(paths: list[Path], fits: Callable[[Path], bool]) -> list[Path]:
    return list(filter(fits, paths)) or paths


def _the_one(found: list[Path], name: str) -> Path:
    found = _narrowed(found, lambda path: name in (path.name, path.stem))
    found = _narrowed(found, lambda path: fold(unquote(name)) == fold(path.name))
    if not found:
        raise NoPicture(f"no picture named {name} goes with it")
    if len(found) > 1:
        raise ValueError(f"{name} could mean {found[0]} or {found[1]}: rename one")
    return found[0]

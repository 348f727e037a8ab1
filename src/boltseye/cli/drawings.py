"""The folder that `--draw` names."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

import numpy as np

from boltseye.files import is_replaceable, make_folder, mark_of
from boltseye.images import write_drawing

TAG = ".parts"  # before the suffix


def is_drawing(path: Path) -> bool:
    """Whether one of our commands drew it. The name alone does not say: a user may have chosen it."""
    return path.stem.endswith(TAG) and is_replaceable(path, mark_of(""))


class Drawings:
    """A drawing replaces an earlier run's, but never an input, another of this run or the user's own file."""

    def __init__(self, folder: Path, command: str, inputs: Iterable[Path]) -> None:
        make_folder(folder)
        self._folder = folder
        self.command = command
        self._taken = {_identity(path) for path in inputs}

    def write(self, source: Path, drawing: np.ndarray) -> Path:
        path = self.path_for(source, ".jpg")
        write_drawing(path, drawing, self.command)
        return path

    def path_for(self, source: Path, suffix: str) -> Path:
        for number in count(1):
            stem = source.stem if number == 1 else f"{source.stem}-{number}"
            path = self._folder / f"{stem}{TAG}{suffix}"
            if _identity(path) not in self._taken and is_replaceable(path, mark_of(self.command)):
                break
        self._taken.add(_identity(path))
        return path


def _identity(path: Path) -> str:
    return str(path.resolve()).lower()  # Windows and macOS ignore letter case

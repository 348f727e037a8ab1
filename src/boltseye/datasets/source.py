"""A dataset's folder while it is read: its files, which picture a label means, and what went wrong."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import yaml

from boltseye.datasets import shapes
from boltseye.datasets.samples import Label, Problem, Sample
from boltseye.errors import UserError
from boltseye.images import SUFFIXES, read_header
from boltseye.orientation import EXIF_TURNS
from boltseye.parts.names import fold

MAX_TEXT_BYTES = 1 << 30  # all of COCO's own labels are 450 MB
# Folders that say what their files are, not which part of the dataset they hold.
ROLE_FOLDER = re.compile(
    r"(jpeg)?images?|imgs?|photos|pictures|labels?|annotations?|anns?|xmls?|jsons?|txts?|图片|图像|标签|标注"
)
SPLIT_WORD = re.compile(r"(?<![a-z])(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)(?![a-z])")


@dataclass(frozen=True)
class Picture:
    path: Path
    size: tuple[int, int]  # as displayed
    orientation: int  # EXIF's

    @classmethod
    def open(cls, path: Path) -> "Picture":
        """Reads the header only."""
        return cls(path, *read_header(path))

    def drawn_on(self, width: Any, height: Any) -> tuple[int, int]:
        """The size that a label file records. Tools that failed to read it write 0, or nothing."""
        stated = int(float(width or 0)), int(float(height or 0))
        return stated if min(stated) > 0 else self.size


class Source:
    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self.root = root
        self.files = list(files)
        self.pictures = self.ending(*SUFFIXES)
        self.problems: list[Problem] = []
        self.names: dict[str, None] = {}  # declared classes, in order
        self.stated: dict[str, str] = {}  # what the dataset itself says its classes are
        self._reading: list[tuple[Path, int | None, str]] = []
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in self.pictures:
            self._by_stem[fold(path.stem)].append(path)
            self._by_place[*self._place(path), fold(path.stem)].append(path)

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def declare(self, names: Iterable[str]) -> None:
        self.names.update(dict.fromkeys(names))

    def check(self, label: Label, size: tuple[int, int]) -> Label:
        """Warns of what is odd about the label that is being read."""
        if note := shapes.oddity(label, size):
            file, line, item = self._reading[-1]
            self.warn(file, f"{item}: {note}" if item else note, line)
        return label

    def fail(self, file: Path, message: str, line: int | None = None) -> None:
        self.problems.append(Problem("error", file, message, line))

    def warn(self, file: Path, message: str, line: int | None = None) -> None:
        self.problems.append(Problem("warning", file, message, line))

    @contextmanager
    def reading(self, file: Path, line: int | None = None, item: str = "") -> Iterator[None]:
        """Whatever is wrong with the data read inside becomes an error at that place, and reading goes on."""
        self._reading.append((file, line, item))
        try:
            yield
            return
        except UnicodeDecodeError:
            message = "is not UTF-8 text (GBK, perhaps): open it in Notepad and save it as UTF-8"
        except json.JSONDecodeError as error:
            message, line = f"is not valid JSON: {error.msg}", line or error.lineno
        except yaml.MarkedYAMLError as error:
            message = f"is not valid YAML: {error.problem}"
            line = error.problem_mark.line + 1 if error.problem_mark else None
        except KeyError as error:
            message = f"{error} is missing"
        except (TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
            message = f"is not laid out as this format requires ({error})"
        except OSError as error:
            message = f"cannot be read: {error.strerror}"
        except (ValueError, UserError, ParseError, yaml.YAMLError) as error:
            message = " ".join(str(error).split())
        finally:
            self._reading.pop()
        self.fail(file, f"{item}: {message}" if item else message, line)

    def text(self, path: Path) -> str:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise ValueError(f"is larger than {MAX_TEXT_BYTES >> 30} GB")
        return path.read_text(encoding="utf-8-sig")

    def picture(self, label_file: Path, stated_name: str | None = None, home: Path | None = None) -> Picture:
        """The picture that a label file names, or else shares its name with.

        Stated paths are hints only: most were written on another computer.
        """
        named = PureWindowsPath(stated_name or label_file.name)
        stem, place = fold(named.stem), self._place(label_file)
        found = self._by_place.get((*place, *_places(named.parts[:-1]), stem))
        if not found:
            split = self.split(label_file, by_name=home is not None)
            found = [
                path
                for path in self._by_stem.get(stem, [])
                if (not split or self.split(path) in (None, split))
                and (stated_name or self._place(path)[: max(len(place) - 1, 0)] == place[:-1])
            ]
        for length in range(1, len(named.parts) + 1):  # as much of the stated path as fits
            tail = [fold(part) for part in named.parts[-length:]]
            found = [path for path in found if [fold(part) for part in path.parts[-length:]] == tail] or found
        for folder in (label_file.parent, home):
            found = [path for path in found if path.parent == folder] or found
        if not found:
            raise ValueError(f"no picture named {named.name if stated_name else named.stem} goes with it")
        if len(found) > 1:
            raise ValueError(f"could mean {found[0]} or {found[1]}: rename one")
        return Picture.open(found[0])

    def home(self, stated_names: Iterable[Any]) -> Path:
        """The one folder that holds most of the pictures which a label file names, or else the root."""
        stems = {fold(PureWindowsPath(str(name)).stem) for name in stated_names}
        best = Counter(path.parent for stem in stems for path in self._by_stem.get(stem, [])).most_common(2)
        return best[0][0] if len(best) == 1 or (best and best[0][1] > best[1][1]) else self.root

    def has_picture(self, label_file: Path) -> bool:
        return fold(label_file.stem) in self._by_stem

    def split(self, path: Path, *, by_name: bool = False) -> str | None:
        """What the folders around a file say, or with `by_name` its own name too."""
        parts = path.relative_to(self.root).parts
        for part in reversed(parts if by_name else parts[:-1]):
            if match := SPLIT_WORD.search(fold(part)):
                return match[match.lastindex or 0]
        return None

    def sample(
        self, label_file: Path, picture: Picture, labels: list[Label], drawn_on: tuple[int, int] | None = None
    ) -> Sample:
        """`drawn_on` is the picture's size as the labelling tool saw it, where the format records that."""
        if labels and drawn_on and drawn_on != picture.size:
            shown_from_drawn = self._shown_from_drawn(label_file, picture, drawn_on)
            labels = [shapes.moved(label, shown_from_drawn) for label in labels]
        elif labels and picture.orientation in EXIF_TURNS and not (drawn_on and picture.orientation > 4):
            self.warn(
                label_file,
                f"{picture.path.name} has an EXIF rotation; its labels are taken as drawn on the picture "
                "as a viewer shows it. Make sure with `boltseye dataset preview`",
            )
        return Sample(picture.path, picture.size, tuple(labels), self.split(picture.path))

    def _shown_from_drawn(self, label_file: Path, picture: Picture, drawn_on: tuple[int, int]) -> np.ndarray:
        sizes = "labelled at {}x{}, but {} is {}x{}".format(*drawn_on, picture.path.name, *picture.size)
        scale = np.divide(picture.size, drawn_on)
        if drawn_on == picture.size[::-1] and picture.orientation in (5, 6, 7, 8):
            self.warn(label_file, f"{sizes} after its EXIF rotation; the labels are turned with it")
            turn = np.array(EXIF_TURNS[picture.orientation], float)
            return np.diag(picture.size) @ turn @ np.diag([1 / drawn_on[0], 1 / drawn_on[1], 1])
        if abs(scale[0] / scale[1] - 1) < 0.01:
            self.warn(label_file, f"{sizes}; the labels are scaled with it")
            return np.eye(2, 3) * scale[:, None]
        raise ValueError(f"{sizes}: it was cropped, turned or stretched since. Use the original picture")

    def _place(self, path: Path) -> tuple[str, ...]:
        return _places(path.relative_to(self.root).parts[:-1])


def _places(folders: Iterable[str]) -> tuple[str, ...]:
    return tuple(folder for folder in map(fold, folders) if not ROLE_FOLDER.fullmatch(folder))

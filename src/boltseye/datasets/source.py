"""A dataset's folder while it is read: its files, which picture a label means, and what went wrong."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import yaml

from boltseye.datasets import shapes
from boltseye.datasets.pairing import Pairing
from boltseye.datasets.samples import Label, Problem, Sample
from boltseye.errors import UserError
from boltseye.images import read_header
from boltseye.orientation import EXIF_TURNS, SWAPS_SIDES, displayed_from_stored
from boltseye.text_files import explain_syntax

MAX_TEXT_BYTES = 1 << 30  # all of COCO's own labels are 450 MB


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
        self.pairing = Pairing(root, self.files)
        self.pictures = self.pairing.pictures
        self.claimed: set[Path] = set()  # the pictures that some label file goes with
        self.problems: list[Problem] = []
        self.names: dict[str, None] = {}  # declared classes, in order
        self.stated: dict[str, str] = {}  # what the dataset itself says its classes are
        self._reading: list[tuple[Path, int | None, str]] = []

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def declare(self, names: Iterable[str]) -> None:
        self.names.update(dict.fromkeys(names))

    def check(self, label: Label, size: tuple[int, int]) -> Label:
        """Warns of what is odd about the label that is being read."""
        note = shapes.oddity(label, size)
        if label.size_unknown:
            note = (
                "its box only spans its two keypoints, so the part's size is unknown; it counts neither way"
            )
        if note:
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
            message = f"is not valid JSON: {explain_syntax(error.doc, error.lineno, error.colno, error.msg)}"
            line = line or error.lineno
        except yaml.MarkedYAMLError as error:
            is_key = "simple key" in (error.context or "")  # the parser notices that a line late
            mark = error.context_mark if is_key else error.problem_mark
            line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
            message = (
                f"is not valid YAML: {explain_syntax(self.text(file), line, column, str(error.problem))}"
            )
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

    def own_picture(self, label_file: Path, stated: str | None = None) -> Picture:
        return self._claim(self.pairing.own_picture(label_file, stated))

    def listed_picture(self, label_file: Path, stated: str, home: Path) -> Picture:
        return self._claim(self.pairing.listed_picture(label_file, stated, home))

    def _claim(self, path: Path) -> Picture:
        self.claimed.add(path)
        return Picture.open(path)

    def split(self, path: Path, *, by_name: bool = False) -> str | None:
        return self.pairing.split(path, by_name=by_name)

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
        if drawn_on == picture.size[::-1] and picture.orientation in SWAPS_SIDES:
            self.warn(label_file, f"{sizes} after its EXIF rotation; the labels are turned with it")
            return displayed_from_stored(picture.orientation, picture.size)
        if abs(scale[0] / scale[1] - 1) < 0.01:
            self.warn(label_file, f"{sizes}; the labels are scaled with it")
            return np.eye(2, 3) * scale[:, None]
        raise ValueError(f"{sizes}: it was cropped, turned or stretched since. Use the original picture")

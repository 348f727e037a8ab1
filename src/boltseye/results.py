"""What `Pipeline.detect` returns: a list of parts that can print, draw and tabulate itself."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from boltseye.drawing import annotate
from boltseye.errors import UserError
from boltseye.images import as_bgr, read_image, write_drawing
from boltseye.scene import Part

Picture = np.ndarray | str | PathLike[str]  # an 8-bit BGR array, or a file


def load_picture(picture: Picture) -> np.ndarray:
    return read_image(Path(picture)) if isinstance(picture, str | PathLike) else picture


class Parts(list[Part]):
    """It remembers the name of its picture's file, but no pixels: thousands of results take little memory."""

    def __init__(self, parts: Iterable[Part] = (), path: Path | None = None) -> None:
        super().__init__(parts)
        self.path = path

    def __getitem__(self, which: Any) -> Any:
        chosen = super().__getitem__(which)
        return Parts(chosen, self.path) if isinstance(which, slice) else chosen

    def __repr__(self) -> str:
        heading = f"{len(self)} part{'' if len(self) == 1 else 's'}"
        return "\n".join([heading, *(f"  {part}" for part in self)])

    def records(self) -> list[dict[str, Any]]:
        """One plain dict for each part, as `pandas.DataFrame`, `csv.DictWriter` and `json` take them."""
        return [part.record() for part in self]

    def draw(self, image: Picture | None = None) -> np.ndarray:
        """A copy of the picture with the parts drawn on it. If they were found in an array, pass that."""
        if image is None:
            image = self.path
        if image is None:
            raise UserError("these parts were found in an array, so pass it too: parts.draw(image)")
        return annotate(as_bgr(load_picture(image)), self)

    def save(self, path: str | PathLike[str], image: Picture | None = None) -> None:
        """Write the drawing as JPEG or PNG. It replaces an earlier drawing, but no other file."""
        write_drawing(Path(path), self.draw(image), "detect")

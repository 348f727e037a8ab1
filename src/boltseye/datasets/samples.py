"""A labelled picture, whatever format it was published in."""

from dataclasses import dataclass
from pathlib import Path

from boltseye.parts.kinds import Kind


@dataclass(frozen=True)
class Label:
    """One labelled part, in pixels from the top-left corner. It holds only what its source gave."""

    name: str  # as published
    kind: Kind  # one of FAMILY_KINDS when only the family is known
    box: tuple[float, float, float, float]  # upright: x, y, width, height
    outline: tuple[float, float, float, float, float] | None = None  # as Part.outline
    heading_deg: float | None = None  # counter-clockwise as displayed
    ignore: bool = False  # counts neither way


@dataclass(frozen=True)
class Sample:
    path: Path
    size: tuple[int, int]  # width, height, after EXIF rotation
    labels: tuple[Label, ...]
    split: str | None = None  # "train", "val" or "test", if the source says

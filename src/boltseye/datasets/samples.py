"""A labelled picture, whatever format it was published in."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from boltseye.errors import UserError
from boltseye.parts.kinds import Kind

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Label:
    """One labelled part, in pixels from the top-left corner. It holds only what its source gave."""

    name: str  # as published
    kind: Kind  # one of FAMILY_KINDS when only the family is known
    box: tuple[float, float, float, float]  # upright: x, y, width, height
    outline: tuple[float, float, float, float, float] | None = None  # as Part.outline
    heading_deg: float | None = None  # counter-clockwise as displayed
    ignore: bool = False  # counts neither way
    polygon: tuple[tuple[float, float], ...] | None = None  # where the source traced more than a rectangle
    score: float | None = None  # only on a label that a model made
    size_unknown: bool = field(default=False, compare=False, kw_only=True)  # why it is ignored

    # From a truth.jsonl that was measured or rendered.
    x_mm: float | None = None
    y_mm: float | None = None
    plane_heading_deg: float | None = None  # the record's `heading_deg`
    size: str | None = None
    length_mm: float | None = None


@dataclass(frozen=True)
class Sample:
    path: Path
    size: tuple[int, int]  # width, height, after EXIF rotation
    labels: tuple[Label, ...]
    split: str | None = None  # one of SPLITS, if the source says
    tags: dict[str, Any] = field(default_factory=dict, compare=False)  # a truth record's other fields


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]  # an error is something that could not be read, and is left out
    file: Path
    message: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.message}"


@dataclass(frozen=True)
class Dataset:
    root: Path
    samples: tuple[Sample, ...]
    kind_by_name: dict[str, Kind]  # every class as published, in the source's order
    problems: tuple[Problem, ...] = ()

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(dict.fromkeys(self.kind_by_name.values()))

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def labels(self) -> list[Label]:
        return [label for sample in self.samples for label in sample.labels]

    def counts(self) -> Counter[str]:
        """How many labels bear each name."""
        return Counter(label.name for label in self.labels)

    def whole(self) -> Self:
        """The dataset, for work that must not go on with labels missing."""
        if errors := self.errors:
            more = f" (and {len(errors) - 1} more: `boltseye dataset check` lists them)" * (len(errors) > 1)
            raise UserError(f"{errors[0]}{more}")
        return self

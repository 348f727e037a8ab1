"""Which reported part is which labelled one, and how far off it is."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boltseye.datasets.samples import Label
from boltseye.detection.outlines import Outline
from boltseye.detection.suppression import overlap
from boltseye.lab.precision import Ranking, rank
from boltseye.parts.kinds import ANY_FASTENER, Kind, heading_difference_deg
from boltseye.parts.names import fold
from boltseye.scene import Part

MATCH_IOU = 0.5


class Pair(NamedTuple):
    """A label and the part found in its place. An error is None where one of the two does not say."""

    label: Label
    part: Part
    position_px: float
    position_mm: float | None
    heading_deg: float | None  # under the label's symmetry; on the plane if both have that, else in the image

    @property
    def right_size(self) -> bool:
        return (self.label.size, self.label.length_mm) == (self.part.size, self.part.length_mm)

    @property
    def flipped(self) -> bool:
        return self.label.kind.period_deg == 360 and (self.heading_deg or 0) > 90


@dataclass(frozen=True, eq=False)
class PictureOutcome:
    """What one picture holds, and what was found in it."""

    name: str
    labels: tuple[Label, ...]
    candidates: tuple[Part, ...]  # best first, down to a low score, for the curves
    min_score: float  # the threshold in use
    families: tuple[str, ...] = ()  # those that are scored whole, because labels give no finer kind
    cpu_ms: float = math.nan  # that `detect` took
    min_iou: float = MATCH_IOU  # of the upright boxes, for a part to be found; mAP has its own
    named: tuple[str, ...] = ()  # folded: the user's names that both the labels and the model have

    def class_of(self, thing: Label | Part) -> str:
        name = fold(thing.name if isinstance(thing, Label) else thing.label or "")
        if name in self.named:
            return name
        kind = thing.kind
        if ANY_FASTENER.name in self.families and ANY_FASTENER.covers(kind):
            return ANY_FASTENER.name
        return kind.family if kind.family and kind.family in self.families else fold(kind.name)

    def agrees(self, pair: Pair) -> bool:
        return self.class_of(pair.label) == self.class_of(pair.part)

    @cached_property
    def wanted(self) -> list[Label]:
        return [label for label in self.labels if not label.ignore]

    @cached_property
    def pairs(self) -> list[Pair]:
        """By place alone, so a pair may disagree on the class."""
        owners = ((self.labels[column], self.candidates[row]) for column, row in self._rows.items())
        return [_pair(label, part) for label, part in owners if not label.ignore]

    @cached_property
    def right(self) -> list[Pair]:
        """The pairs that agree on the class."""
        return [pair for pair in self.pairs if self.agrees(pair)]

    @cached_property
    def missed(self) -> list[Label]:
        return [label for at, label in enumerate(self.labels) if not (label.ignore or at in self._rows)]

    @cached_property
    def false_alarms(self) -> list[Part]:
        taken = set(self._rows.values())
        excused = self._overlaps[:, [one.ignore for one in self.labels]]
        return [
            part
            for row, part in enumerate(self.candidates)
            if part.score >= self.min_score and row not in taken and not (excused[row] >= self.min_iou).any()
        ]

    @cached_property
    def upright(self) -> Ranking:
        return self._rank(self._overlaps)

    @cached_property
    def rotated(self) -> Ranking:
        return self._rank(_rotated_overlaps(self.candidates, self.labels))

    @cached_property
    def _overlaps(self) -> np.ndarray:
        """(parts, labels). As in COCO, a label to ignore is a region: the share of the part inside counts."""
        parts = np.reshape([part.box for part in self.candidates], (-1, 1, 4))
        labels = np.reshape([label.box for label in self.labels], (1, -1, 4))
        high = np.minimum(parts[..., :2] + parts[..., 2:], labels[..., :2] + labels[..., 2:])
        shared = np.maximum(high - np.maximum(parts[..., :2], labels[..., :2]), 0).prod(axis=2)
        beyond = (labels[..., 2:].prod(axis=2) - shared) * [not label.ignore for label in self.labels]
        return shared / np.maximum(parts[..., 2:].prod(axis=2) + beyond, 1e-9)

    @cached_property
    def _rows(self) -> dict[int, int]:
        """For each label that was found, its part. Better parts choose first, and prefer their own class."""
        rows: dict[int, int] = {}
        classes = [self.class_of(label) for label in self.labels]
        for row, part in enumerate(self.candidates):
            own = self.class_of(part)
            overlaps = self._overlaps[row]
            near = np.flatnonzero(overlaps >= self.min_iou).tolist() if part.score >= self.min_score else []
            free = [at for at in near if at not in rows and not self.labels[at].ignore]
            if free:
                rows[max((classes[at] == own, overlaps[at], at) for at in free)[2]] = row
        return rows

    def _rank(self, overlaps: np.ndarray) -> Ranking:
        return rank(
            overlaps,
            [(self.class_of(part), part.score) for part in self.candidates],
            [(self.class_of(label), label.ignore) for label in self.labels],
        )


def coarse_families(kinds: Collection[Kind]) -> tuple[str, ...]:
    """Where a label says only "nut", a lock nut is right too; so then all nuts are one class."""
    return tuple(sorted({kind.name for kind in kinds if kind.name in (kind.family, ANY_FASTENER.name)}))


def classes_for(labels: Sequence[Label], names: Collection[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """`families` and `named`, for a model that gives these `names` as labels."""
    named = set(map(fold, names)) & {fold(label.name) for label in labels}
    families = coarse_families({label.kind for label in labels if fold(label.name) not in named})
    return families, tuple(sorted(named))


def _pair(label: Label, part: Part) -> Pair:
    ours, theirs = (part.outline, label.outline) if label.outline else (boxed(part), boxed(label))
    position_mm = None
    if not (label.x_mm is None or label.y_mm is None or part.x_mm is None or part.y_mm is None):
        position_mm = math.hypot(part.x_mm - label.x_mm, part.y_mm - label.y_mm)
    errors_deg = (
        abs(float(heading_difference_deg(found_deg, true_deg, label.kind.period_deg)))
        for found_deg, true_deg in (
            (part.heading_deg, label.plane_heading_deg),
            (part.image_heading_deg, label.heading_deg),
        )
        if found_deg is not None and true_deg is not None and label.kind.period_deg
    )
    return Pair(label, part, math.dist(ours[:2], theirs[:2]), position_mm, next(errors_deg, None))


def boxed(thing: Label | Part) -> Outline:
    x, y, width, height = thing.box
    return x + width / 2, y + height / 2, width, height, 0


def _rotated_overlaps(parts: Sequence[Part], labels: Sequence[Label]) -> np.ndarray:
    ours = np.reshape([part.outline for part in parts], (-1, 5))
    theirs = np.reshape([label.outline or boxed(label) for label in labels], (-1, 5))
    our_radii_px, their_radii_px = (np.hypot(*rows[:, 2:4].T) / 2 for rows in (ours, theirs))
    apart_px = np.linalg.norm(ours[:, None, :2] - theirs[:, :2], axis=2)
    overlaps = np.zeros(apart_px.shape)
    for row, column in np.argwhere(apart_px < our_radii_px[:, None] + their_radii_px):
        overlaps[row, column] = overlap(ours[row].tolist(), theirs[column].tolist())
    return overlaps

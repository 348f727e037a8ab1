"""Totals of the parts in photos, by kind, size and label. A part that is not certain is listed by itself."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boltseye.drawing import annotate
from boltseye.parts.kinds import FIRST_CUSTOM_ID, Kind
from boltseye.parts.sizes import SIZE_BY_NAME, format_size
from boltseye.scene import Part
from boltseye.text_files import csv_bytes

CSV_HEADER = ("number", "kind", "size", "length_mm", "label", "count", "unsure", "photo", "measured_mm")
CSV_MARK = ",".join(CSV_HEADER).encode()


class Group(NamedTuple):
    """Parts that are counted together."""

    kind: Kind
    size: str | None
    length_mm: float | None
    label: str | None


class Total(NamedTuple):
    number: str  # as the drawing shows it: "1", "2", ...
    group: Group
    parts: int


class Unsure(NamedTuple):
    number: str  # "?1", "?2", ...
    photo: str
    part: Part
    reason: str


@dataclass(frozen=True)
class Count:
    totals: list[Total]
    unsure: list[Unsure]
    numbered: dict[str, list[tuple[str, Part]]]  # for each photo, its parts with their numbers

    @property
    def parts(self) -> int:
        return sum(total.parts for total in self.totals) + len(self.unsure)

    def record(self) -> dict[str, Any]:
        """As `boltseye count --json` prints it."""
        totals = [
            {"number": number, **group._asdict(), "kind": group.kind.name, "count": parts}
            for number, group, parts in self.totals
        ]
        unsure = [
            {"number": number, "image": photo, "reason": reason, **part.record()}
            for number, photo, part, reason in self.unsure
        ]
        return {"photos": len(self.numbered), "parts": self.parts, "totals": totals, "unsure": unsure}

    def to_csv(self) -> bytes:
        """For Excel. The counts of all rows add up to the number of parts."""
        rows = [(number, *_cells(group), parts, "", "", "") for number, group, parts in self.totals]
        for number, photo, part, reason in self.unsure:
            rows.append((number, *_cells(group_of(part)), 1, reason, photo, measured_mm(part)))
        return csv_bytes([CSV_HEADER, *rows])

    def draw(self, photo: str, image: np.ndarray) -> np.ndarray:
        """The photo, with each part's number and size. The unsure ones are red."""
        numbered = self.numbered[photo]
        texts = [f"{number} {format_size(part.size, part.length_mm)}".strip() for number, part in numbered]
        flagged = [number.startswith("?") for number, _ in numbered]
        return annotate(image, [part for _, part in numbered], texts, flagged)


def count_parts(
    parts_by_photo: Mapping[str, Sequence[Part]], problems_by_photo: Mapping[str, str | None] | None = None
) -> Count:
    """If any photo gave millimetres, a standard part without a size is unsure."""
    problems_by_photo = problems_by_photo or {}
    everything = [part for parts in parts_by_photo.values() for part in parts]
    sized = any(part.x_mm is not None for part in everything)
    sure = [part for part in everything if not why_unsure(part, sized)]
    merged = _merged_by_label(Counter(map(group_of, sure)))
    counts = Counter(merged[group_of(part)] for part in sure)
    groups = sorted(counts, key=_order)
    numbers = {group: str(number) for number, group in enumerate(groups, 1)}

    unsure: list[Unsure] = []
    numbered: dict[str, list[tuple[str, Part]]] = {photo: [] for photo in parts_by_photo}
    for photo, parts in parts_by_photo.items():
        for part in parts:
            reason = why_unsure(part, sized, problems_by_photo.get(photo))
            number = f"?{len(unsure) + 1}" if reason else numbers[merged[group_of(part)]]
            numbered[photo].append((number, part))
            if reason:
                unsure.append(Unsure(number, photo, part, reason))
    return Count([Total(numbers[group], group, counts[group]) for group in groups], unsure, numbered)


def group_of(part: Part) -> Group:
    return Group(part.kind, part.size, part.length_mm, part.label)


def _merged_by_label(counts: Counter[Group]) -> dict[Group, Group]:
    """A part whose kind is unclear joins the commonest kind of its family, label and size."""
    commonest: dict[tuple, Group] = {}
    merged = {}
    for group in sorted(counts, key=lambda group: (group.kind.is_bare_family, -counts[group])):
        first = commonest.setdefault((group.kind.family, group.label, group.size, group.length_mm), group)
        merged[group] = first if group.kind.is_bare_family else group
    return merged


def why_unsure(part: Part, sized: bool, photo_problem: str | None = None) -> str | None:
    if not part.whole:
        return "cut by the picture's edge"
    if part.label or part.kind.id >= FIRST_CUSTOM_ID:  # the user's own name says what it is
        return None
    if sized and part.x_mm is None:
        return photo_problem or "no scale here"
    if sized and part.size is None:
        return photo_problem or "no one size fits"
    if part.kind.is_bare_family:
        return "the kind is unclear"
    return None


def measured_mm(part: Part) -> str:
    """A screw's diameter and length; a nut's or a washer's bore and width."""
    sides_mm = part.measured_diameter_mm, part.measured_length_mm or part.measured_width_mm
    return " x ".join(f"{side_mm:.1f}" for side_mm in sides_mm if side_mm)


def _order(group: Group) -> tuple[int, float, str, float, str]:
    diameter_mm = SIZE_BY_NAME[group.size].diameter_mm if group.size in SIZE_BY_NAME else np.inf
    return group.kind.id, diameter_mm, group.size or "", group.length_mm or 0, group.label or ""


def _cells(group: Group) -> tuple[str, str, float | None, str]:
    size = group.size or ""
    if "/" in size:
        size = size.replace("-", '"-', 1)  # Excel takes 1/4-20 for a date, but not 1/4"-20
    elif size[:1].isdigit() and size not in SIZE_BY_NAME:
        size = f"'{size}"  # a user's own, such as 3-8 or 1.10
    return group.kind.name, size, group.length_mm, group.label or ""

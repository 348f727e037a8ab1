"""The figures that can be had from a number of pictures. NaN means that the labels do not allow one."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boltseye.lab.matching import Pair, PictureOutcome
from boltseye.lab.precision import curves
from boltseye.parts.kinds import KIND_BY_NAME, Kind

SPOT_ON_MM, SPOT_ON_DEG = 0.25, 1.5


class Metric(NamedTuple):
    caption: str
    measure: Callable[[Any], float]  # is given all the observations together
    low: float = 0
    high: float = math.inf


class Outcomes(tuple[PictureOutcome, ...]):
    """Pictures taken together. Each list is that of every picture, joined."""

    @cached_property
    def pairs(self) -> list[Pair]:
        return [pair for outcome in self for pair in outcome.pairs]

    @cached_property
    def right(self) -> list[Pair]:
        return [pair for outcome in self for pair in outcome.right]

    @cached_property
    def labelled(self) -> int:
        return sum(len(outcome.wanted) for outcome in self)

    @cached_property
    def reported(self) -> int:
        return sum(len(outcome.pairs) + len(outcome.false_alarms) for outcome in self)

    @cached_property
    def upright(self) -> dict[str, np.ndarray]:
        return curves(outcome.upright for outcome in self)

    @cached_property
    def rotated(self) -> dict[str, np.ndarray]:
        if not any(label.outline for outcome in self for label in outcome.wanted):
            return {}
        return curves(outcome.rotated for outcome in self)

    @cached_property
    def kinded(self) -> list[Pair]:
        """The pairs whose label gives the exact kind."""
        return [pair for pair in self.pairs if _is_exact(pair.label.kind)]

    @cached_property
    def sized(self) -> list[Pair]:
        """The pairs whose size is labelled and could have been measured."""
        return [pair for pair in self.pairs if pair.label.size and pair.part.x_mm is not None]

    @cached_property
    def directed(self) -> list[Pair]:
        """The pairs whose label has a head and a tip, and whose part has a heading."""
        return [p for p in self.pairs if p.label.kind.period_deg == 360 and p.heading_deg is not None]

    @cached_property
    def symmetric(self) -> list[Pair]:
        return [p for p in self.pairs if p.label.kind.period_deg != 360 and p.heading_deg is not None]


def ratio(count: float, total: float) -> float:
    return count / total if total else math.nan


def mean(values: Iterable[float]) -> float:
    values = list(values)
    return ratio(sum(values), len(values))


def percentile(values: Iterable[float | None], percent: float) -> float:
    known = [value for value in values if value is not None]
    return float(np.percentile(known, percent)) if known else math.nan


def share(caption: str, measure: Callable[[Any], float]) -> Metric:
    return Metric(caption, measure, high=1)


def _has_heading(pair: Pair) -> bool:
    return pair.label.heading_deg is not None or pair.label.plane_heading_deg is not None


def _is_exact(kind: Kind) -> bool:
    """One of ours, and more than "nut" or "fastener"."""
    return kind.name in KIND_BY_NAME and not kind.is_bare_family


def _right_kind(outcomes: Outcomes) -> float:
    labelled = sum(_is_exact(label.kind) for outcome in outcomes for label in outcome.wanted)
    return ratio(sum(pair.part.kind.name == pair.label.kind.name for pair in outcomes.kinded), labelled)


def _wrong_kind(outcomes: Outcomes) -> float:
    """A bare family is an honest "not sure", so it is neither right nor wrong."""
    return mean(
        not pair.part.kind.is_bare_family and pair.part.kind.name != pair.label.kind.name
        for pair in outcomes.kinded
    )


def _spot_on(outcomes: Outcomes) -> float:
    if not any(pair.position_mm is not None for pair in outcomes.sized):
        return math.nan
    placed = (p for p in outcomes.right if p.position_mm is not None and p.position_mm <= SPOT_ON_MM)
    turned = (
        p
        for p in placed
        if (p.heading_deg <= SPOT_ON_DEG if p.heading_deg is not None else not _has_heading(p))
    )
    return sum(pair.right_size for pair in turned) / outcomes.labelled


def _areas(suffix: str, words: str, of: Callable[[Outcomes], dict[str, np.ndarray]]) -> dict[str, Metric]:
    return {
        f"map50{suffix}": share(f"mAP50{words}", lambda o: mean(c[0].mean() for c in of(o).values())),
        f"map50_95{suffix}": share(f"mAP50-95{words}", lambda o: mean(c.mean() for c in of(o).values())),
    }


def _errors(name: str, words: str, unit: str, of: Callable[[Outcomes], list]) -> dict[str, Metric]:
    high = 180 if unit == "deg" else math.inf
    return {
        f"{name}_p50_{unit}": Metric(f"{words}, median ({unit})", lambda o: percentile(of(o), 50), high=high),
        f"{name}_p95_{unit}": Metric(f"{words}, 95% ({unit})", lambda o: percentile(of(o), 95), high=high),
    }


METRICS = {
    "precision": share("Precision", lambda o: ratio(len(o.right), o.reported)),
    "recall": share("Recall", lambda o: ratio(len(o.right), o.labelled)),
    "f1": share("F1", lambda o: ratio(2 * len(o.right), o.labelled + o.reported)),
    "found": share("Found, as any class", lambda o: ratio(len(o.pairs), o.labelled)),
    "right_class": share("Right class", lambda o: ratio(len(o.right), len(o.pairs))),
    "right_kind": share("Right kind", _right_kind),
    "wrong_kind": share("Wrong kind", _wrong_kind),
    "false_per_picture": Metric("False alarms a picture", lambda o: mean(len(x.false_alarms) for x in o)),
    **_areas("", "", lambda o: o.upright),
    **_areas("_rotated", ", rotated", lambda o: o.rotated),
    **_errors("position", "Position", "px", lambda o: [pair.position_px for pair in o.pairs]),
    **_errors("position", "Position", "mm", lambda o: [pair.position_mm for pair in o.pairs]),
    **_errors("screw", "Screw heading", "deg", lambda o: [pair.heading_deg for pair in o.directed]),
    **_errors("nut", "Nut heading", "deg", lambda o: [pair.heading_deg for pair in o.symmetric]),
    "flipped": share("Flipped", lambda o: mean(pair.flipped for pair in o.directed)),
    "no_heading": share(
        "Heading not given", lambda o: mean(p.heading_deg is None for p in o.pairs if _has_heading(p))
    ),
    "right_size": share("Right size", lambda o: mean(pair.right_size for pair in o.sized)),
    "wrong_size": share(
        "Wrong size", lambda o: mean(bool(p.part.size) and not p.right_size for p in o.sized)
    ),
    "spot_on": share("Spot on", _spot_on),
}

"""What every kind of trial provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from boltseye.errors import UserError
from boltseye.lab.intervals import Pooling
from boltseye.lab.metrics import Metric


@dataclass(frozen=True)
class Trial:
    setup: type  # a frozen dataclass: each plain field can be fixed or varied
    run: Callable[[Any, int], list[Any]]  # from setup and seed to observations, which are dataclasses
    revive: Callable[[dict[str, Any]], Any]  # an observation from its stored fields
    pool: Pooling
    metrics: Mapping[str, Metric]
    usual_metrics: tuple[str, ...]
    origin: str  # says in the report where the figures come from
    shared_pictures: bool = False  # every seed sees the same ones, so it is they that are the sample


def require_within(setup: Any, limits: Mapping[str, tuple[float, float]]) -> None:
    for name, (low, high) in limits.items():
        value = getattr(setup, name)
        if not low <= value <= high:
            raise UserError(f"{name} must be from {low:g} to {high:g}, not {value:g}")

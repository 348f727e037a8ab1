"""95% confidence intervals. Parts in one picture share its light, so whole pictures are resampled."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from boltseye.lab.metrics import Metric

MOST_GROUPS = 20

Pooling = Callable[[list[Any]], Any]  # from observations to what a metric is given


class Estimate(NamedTuple):
    """NaN where there is no value, or too little to go on for an interval."""

    value: float
    low: float = math.nan
    high: float = math.nan


def bootstrap(
    observations: Sequence[Any], pool: Pooling, metrics: Mapping[str, Metric], resamples: int
) -> dict[str, Estimate]:
    """The percentile bootstrap. It needs a few dozen observations; with fewer it is too narrow."""
    whole = pool(list(observations))
    estimates = {name: Estimate(float(metric.measure(whole))) for name, metric in metrics.items()}
    draws: dict[str, list[float]] = {name: [] for name in metrics if not math.isnan(estimates[name].value)}
    rng = np.random.default_rng(0)
    count = len(observations)
    for _ in range(resamples if count > 1 else 0):
        drawn = pool([observations[at] for at in rng.integers(count, size=count)])
        for name, values in draws.items():
            value = metrics[name].measure(drawn)
            if not math.isnan(value):
                values.append(value)
    return estimates | {
        name: Estimate(estimates[name].value, *np.percentile(values, (2.5, 97.5)).tolist())
        for name, values in draws.items()
        if values
    }


def jackknife(units: Sequence[Sequence[Any]], pool: Pooling, metric: Metric) -> Estimate:
    """For a few independent units, each a list of observations. For a mean, this is Student's t interval."""

    def without(group: int | None) -> float:
        kept = [one for at, unit in enumerate(units) if at % MOST_GROUPS != group for one in unit]
        return float(metric.measure(pool(kept)))

    value = without(None) if len(units) else math.nan
    groups = min(len(units), MOST_GROUPS)
    if groups < 2 or math.isnan(value):
        return Estimate(value)
    reach = stdtrit(groups - 1, 0.975) * math.sqrt((groups - 1) * np.var([*map(without, range(groups))]))
    return Estimate(value, *np.clip([value - reach, value + reach], metric.low, metric.high).tolist())

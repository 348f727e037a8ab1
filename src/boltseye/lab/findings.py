"""From trials to estimates, tables and figures. Metrics are computed here, so a new one reruns nothing."""

import hashlib
import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from boltseye.files import write_atomically
from boltseye.lab import plots, provenance
from boltseye.lab.intervals import Estimate, jackknife
from boltseye.lab.report import Cell, Report, Section, Table, write_csv
from boltseye.lab.running import VERSION, Results
from boltseye.lab.study import Study
from boltseye.lab.trials import load_trial

MOST_SERIES = 12  # with more, a figure shows nothing


@dataclass(frozen=True)
class Findings:
    study: Study
    results: Results
    _metric_errors: dict[str, str] = field(default_factory=dict)

    @cached_property
    def estimates(self) -> list[dict[str, Estimate]]:
        """For each condition, by metric."""
        return [self._estimate(self._units(number)) for number in range(len(self.study.conditions))]

    @cached_property
    def problems(self) -> list[str]:
        seeds = defaultdict(list)
        for (number, seed), error in sorted(self.results.errors.items()):
            seeds[number, error].append(str(seed))
        self.estimates  # noqa: B018 (computing them finds the metrics that fail)
        return [
            f"failed: {self.study.conditions[number]}, seed {', '.join(failed)}: {error}"
            for (number, error), failed in seeds.items()
        ] + [f"failed: the metric {name}: {error}" for name, error in self._metric_errors.items()]

    def tables(self) -> list[Table]:
        return [self._table(factors, numbers) for factors, numbers in self._groups.items()]

    def write(self, folder: Path) -> Path:
        study = self.study
        trial = load_trial(self.study.trial)
        notes = [study.question, f"{trial.origin} {self._interval_note}"]
        facts = {
            "trial": study.trial,
            "seeds": ", ".join(map(str, study.seeds)),
            "settings, unless varied": ", ".join(
                f"{n} = {v}" for n, v in study.fixed.items() if v is not None
            ),
            **{f"{path} (SHA-256)": value for path, value in self.results.hashes.items()},
        }
        if study.extensions.name:
            facts[f"{study.extensions.name} (SHA-256)"] = hashlib.sha256(study.extensions.source).hexdigest()
        facts |= provenance.software() | provenance.computer()
        _remove_earlier_figures(folder)
        self._write_numbers(folder, facts)
        sections = [self._section(at, *group) for at, group in enumerate(self._groups.items(), 1)]
        return Report(study.title, list(filter(None, notes)), self.problems, sections, facts).write(folder)

    @cached_property
    def _groups(self) -> dict[tuple[str, ...], list[int]]:
        """The conditions that belong in one table, by the factors that vary among them."""
        groups = defaultdict(list)
        for number, condition in enumerate(self.study.conditions):
            groups[tuple(condition.levels)].append(number)
        return groups

    @property
    def _over_pictures(self) -> bool:
        return load_trial(self.study.trial).shared_pictures

    @property
    def _interval_note(self) -> str:
        units = "pictures" if self._over_pictures else "seeds"
        if all(math.isnan(one.low) for estimates in self.estimates for one in estimates.values()):
            return f"These values have no error bars, which need two or more {units}."
        return f"Intervals are 95%, by the jackknife over {units}."

    def _runs(self, number: int) -> list[list[Any]]:
        found = self.results.observations
        return [found[number, seed] for seed in self.study.seeds if (number, seed) in found]

    def _units(self, number: int) -> list[Any]:
        runs = self._runs(number)
        return list(zip(*runs, strict=True)) if self._over_pictures else runs

    def _estimate(self, units: list[Any]) -> dict[str, Estimate]:
        estimates = {}
        for name, metric in self.study.metrics.items():
            try:
                estimates[name] = jackknife(units, load_trial(self.study.trial).pool, metric)
            except Exception as error:  # in the user's own function
                estimates[name] = Estimate(math.nan)
                self._metric_errors[name] = self.study.extensions.explain(error)
        return estimates

    def _table(self, factors: tuple[str, ...], numbers: list[int]) -> Table:
        rows: list[list[Cell]] = [
            [*self.study.conditions[number].levels.values(), *self.estimates[number].values()]
            for number in numbers
        ]
        header = [*factors, *(metric.caption for metric in self.study.metrics.values())]
        if not self.results.errors:
            return Table(header, rows)
        counts = (len(self._runs(number)) for number in numbers)
        return Table([*header, "Seeds"], [[*row, count] for row, count in zip(rows, counts, strict=True)])

    def _section(self, at: int, factors: tuple[str, ...], numbers: list[int]) -> Section:
        """The first factor runs along the axis, and each combination of the others is a line."""
        series = defaultdict(list)
        for number in numbers:
            levels = self.study.conditions[number].levels
            series[", ".join(f"{factor} = {levels[factor]}" for factor in factors[1:])].append(number)
        panels = {
            metric.caption: {line: [self.estimates[n][name] for n in own] for line, own in series.items()}
            for name, metric in self.study.metrics.items()
        }
        drawable = len(series) <= MOST_SERIES
        figure = plots.effects(factors[0], list(self.study.factors[factors[0]]), panels) if drawable else None
        table = self._table(factors, numbers)
        return Section(_file_name(at, factors), ", ".join(factors), table=table, figure=figure)

    def _write_numbers(self, folder: Path, facts: dict[str, str]) -> None:
        study = self.study
        summary = []
        records = []
        levels = [[one.levels.get(factor, "") for factor in study.factors] for one in study.conditions]
        for number, estimates in enumerate(self.estimates):
            seeds = len(self._runs(number))
            summary += [[*levels[number], name, *estimate, seeds] for name, estimate in estimates.items()]
            numbers = {
                name: [x if math.isfinite(x) else None for x in one] for name, one in estimates.items()
            }
            records.append({"levels": study.conditions[number].levels, "seeds": seeds, "metrics": numbers})
        write_csv(
            folder / "results.csv", [*study.factors, "metric", "value", "low", "high", "seeds"], summary
        )
        trials = (
            [
                *levels[number],
                seed,
                *self._of_one_trial(number, seed),
                self.results.errors.get((number, seed)),
            ]
            for number in range(len(levels))
            for seed in study.seeds
        )
        write_csv(folder / "trials.csv", [*study.factors, "seed", *study.metrics, "error"], trials)
        record = {"version": VERSION, "title": study.title, "conditions": records, "problems": self.problems}
        write_atomically(
            folder / "results.json", json.dumps(record | {"made_with": facts}, indent=1).encode()
        )

    def _of_one_trial(self, number: int, seed: int) -> list[float]:
        found = self.results.observations.get((number, seed))
        return [estimate.value for estimate in self._estimate([] if found is None else [found]).values()]


def _file_name(at: int, factors: tuple[str, ...]) -> str:
    return re.sub(r"\W+", "-", f"{at} {factors[0][:40]}")


def _remove_earlier_figures(folder: Path) -> None:
    """The study may have had other factors. Its last results name its files, so a user's own are kept."""
    try:
        conditions = json.loads((folder / "results.json").read_bytes())["conditions"]
        groups = dict.fromkeys(tuple(condition["levels"]) for condition in conditions)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return
    for at, factors in enumerate(groups, 1):
        for pattern in ("figures/{}.svg", "figures/{}.pdf", "tables/{}.tex"):
            (folder / pattern.format(_file_name(at, factors))).unlink(missing_ok=True)

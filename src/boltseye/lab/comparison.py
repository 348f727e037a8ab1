"""Two models on the same pictures.

Both are scored on each resampling of the pictures, so a hard picture counts against both alike. The interval
of the difference is therefore much narrower than their own intervals suggest.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from boltseye.files import write_atomically
from boltseye.lab.evaluation import RESAMPLES, VERSION, Evaluation
from boltseye.lab.intervals import Estimate, bootstrap
from boltseye.lab.matching import PictureOutcome
from boltseye.lab.metrics import METRICS, Metric, Outcomes
from boltseye.lab.report import Cell, Report, Section, Table, write_csv

LETTERS = ("A", "B")


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, ...]
    a: Evaluation
    b: Evaluation

    @cached_property
    def differences(self) -> dict[str, Estimate]:
        """B less A, for each metric that both have."""
        metrics = {name: _difference(METRICS[name]) for name in self.a.estimates if name in self.b.estimates}
        pairs = list(zip(self.a.outcomes, self.b.outcomes, strict=True))
        return bootstrap(pairs, _pool, metrics, RESAMPLES)

    def record(self) -> dict[str, object]:
        models = zip(self.names, (self.a, self.b), strict=True)
        differences = self.differences.items()
        return {
            "version": VERSION,
            "models": [{"model": name, **evaluation.record()} for name, evaluation in models],
            "difference": {name: one.value for name, one in differences},
            "intervals": {name: one[1:] for name, one in differences if not math.isnan(one.low)},
        }

    def summary(self) -> Table:
        rows: list[list[Cell]] = []
        for name, difference in self.differences.items():
            values = (Estimate(evaluation.estimates[name].value) for evaluation in (self.a, self.b))
            rows.append([METRICS[name].caption, *values, difference, _verdict(difference)])
        return Table(("Metric", *LETTERS, "B - A (95% interval)", "Differ"), rows)

    @property
    def key(self) -> str:
        return f"A is {self.names[0]}, and B is {self.names[1]}."

    def write(self, folder: Path, title: str, warnings: list[str], facts: Mapping[str, str]) -> Path:
        """Each model's own report goes into a subfolder."""
        picture_rows = []
        for letter, name, evaluation in zip(LETTERS, self.names, (self.a, self.b), strict=True):
            evaluation.write(folder / letter, f"{letter}: {name}", warnings, facts)
            picture_rows += [[name, *row] for row in evaluation.picture_rows(self.differences)]
        write_csv(folder / "pictures.csv", ["model", *self.a.picture_header(self.differences)], picture_rows)

        record = json.dumps(self.record() | {"made_with": facts}, indent=1)
        write_atomically(folder / "results.json", record.encode())
        rows = (
            (name, self.a.estimates[name].value, self.b.estimates[name].value, *difference)
            for name, difference in self.differences.items()
        )
        write_csv(folder / "results.csv", ("metric", "a", "b", "difference", "low", "high"), rows)
        notes = [
            f"{self.key} The folders A and B hold their own reports.",
            f"{self.a.method} The two differ where the interval of B - A leaves out zero.",
        ]
        sections = [Section("difference", "The difference", table=self.summary())]
        return Report(title, notes, warnings, sections, facts).write(folder)


def _verdict(difference: Estimate) -> str:
    if math.isnan(difference.low):
        return "-"  # too few pictures for an interval
    return "yes" if difference.low > 0 or difference.high < 0 else "no"


def _pool(pairs: list[tuple[PictureOutcome, PictureOutcome]]) -> tuple[Outcomes, Outcomes]:
    return Outcomes(a for a, _ in pairs), Outcomes(b for _, b in pairs)


def _difference(metric: Metric) -> Metric:
    return Metric(metric.caption, lambda both: metric.measure(both[1]) - metric.measure(both[0]), -math.inf)

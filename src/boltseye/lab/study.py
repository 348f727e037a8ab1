"""A study's file: which trial, what is fixed and what varies, which seeds, and what to measure."""

import dataclasses
import difflib
import itertools
import json
import math
import typing
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, Self

from boltseye.errors import UserError
from boltseye.files import check_version
from boltseye.lab import trials
from boltseye.lab.extensions import Extensions
from boltseye.lab.metrics import Metric
from boltseye.text_files import naming, read_toml

VERSION = 1
MAX_FILE_BYTES = 100_000
MAX_TRIALS = 100_000
KEYS: dict[str, Any] = {
    "version": object, "title": str, "question": str, "trial": str, "design": str, "seeds": int | list,
    "metrics": list, "code": str, "fixed": dict, "factors": dict,
}  # fmt: skip
WORDS: dict[Any, str] = {
    bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes",
    Path: "a path in quotes", list: "a [list]", dict: "a table", int | list: "a count or a [list]",
}  # fmt: skip

Settings = dict[str, Any]


class Condition(NamedTuple):
    levels: dict[str, str]  # by factor; in a sweep, just the one that is varied
    settings: Settings

    def __str__(self) -> str:
        return ", ".join(f"{factor} = {level}" for factor, level in self.levels.items())


@dataclass(frozen=True)
class Study:
    title: str
    question: str
    trial: str
    sweep: bool  # one factor at a time, instead of every combination
    seeds: tuple[int, ...]
    metrics: dict[str, Metric]
    fixed: Settings  # with the trial's defaults
    factors: dict[str, dict[str, Settings]]  # what each level of each factor sets
    extensions: Extensions

    @classmethod
    def load(cls, path: Path, fixed: Mapping[str, Any] | None = None, seeds: int | None = None) -> Self:
        """`fixed` and `seeds` replace what the file says. Its paths count from its folder; theirs do not."""
        with naming(path):
            table = read_toml(path, MAX_FILE_BYTES)
            return cls._parse(table | ({"seeds": seeds} if seeds else {}), path, fixed or {})

    @cached_property
    def conditions(self) -> list[Condition]:
        choices = [[(factor, level) for level in levels] for factor, levels in self.factors.items()]
        combinations = (
            ([one] for many in choices for one in many) if self.sweep else itertools.product(*choices)
        )
        conditions = []
        for combination in combinations:
            varied = {k: v for factor, level in combination for k, v in self.factors[factor][level].items()}
            conditions.append(Condition(dict(combination), self.fixed | varied))
        return conditions

    @classmethod
    def _parse(cls, table: dict[str, Any], path: Path, overrides: Mapping[str, Any]) -> Self:
        check_version(table.get("version"), VERSION, "study")
        table = {_one_of(key, KEYS, "key"): value for key, value in table.items()}
        for key, value in table.items():
            if not isinstance(value, KEYS[key]):
                raise UserError(f"{key} must be {WORDS[KEYS[key]]}")
        name = _one_of(table.get("trial", "scenes"), trials.NAMES, "trial")
        trial = trials.load_trial(name)
        extensions = Extensions.read(path.parent / table["code"]) if "code" in table else Extensions()
        reader = _Reader(trial.setup, extensions, path.parent)
        fixed = reader.defaults | reader.settings(table.get("fixed", {}))
        fixed |= _Reader(trial.setup, extensions, Path()).settings(overrides)
        known = {name: Metric(name, function, -math.inf) for name, function in extensions.functions.items()}
        taken = sorted(known.keys() & {*trial.metrics, *typing.get_type_hints(trial.setup)})
        if taken:
            raise UserError(f"{taken[0]} is built in; give the function in {table['code']} another name")
        known |= trial.metrics
        metrics = [_one_of(name, known, "metric") for name in table.get("metrics") or trial.usual_metrics]
        if "curves" in fixed and any(name.startswith("map50") for name in metrics):
            fixed["curves"] = True
        study = cls(
            table.get("title", path.stem),
            table.get("question", ""),
            name,
            _one_of(table.get("design", "grid"), ("grid", "sweep"), "design") == "sweep",
            _seeds(table.get("seeds", 1 if trial.shared_pictures else 10)),
            {name: known[name] for name in metrics},
            fixed,
            {factor: reader.levels(factor, levels) for factor, levels in table.get("factors", {}).items()},
            extensions,
        )
        study._require_runnable(reader.required)
        return study

    def _require_runnable(self, required: Collection[str]) -> None:
        if not self.factors:
            raise UserError(
                "nothing varies; add a table [factors], with a line such as min_score = [0.3, 0.6]"
            )
        count = (sum if self.sweep else math.prod)(map(len, self.factors.values())) * len(self.seeds)
        if count > MAX_TRIALS:
            raise UserError(f"that is {count} trials, and {MAX_TRIALS} is the most")
        varied = [name for levels in self.factors.values() for name in set[str]().union(*levels.values())]
        twice = [name for name in varied if varied.count(name) > 1]
        if not self.sweep and twice:
            raise UserError(f"two factors set {twice[0]}")
        for name in required:
            if any(name not in condition.settings for condition in self.conditions):
                raise UserError(f"{name} is not set; add it to [fixed], or give --set {name}=PATH")


class _Reader:
    """Checks settings against the fields of a trial's setup. The user's own factors take any value."""

    def __init__(self, setup: type, extensions: Extensions, folder: Path) -> None:
        self._extensions = extensions
        self._folder = folder
        self._types = {name: _plain(hint) for name, hint in typing.get_type_hints(setup).items()}
        self._types = {
            n: t for n, t in self._types.items() if n != "seed" and (t in WORDS or issubclass(t, StrEnum))
        }
        fields = [field for field in dataclasses.fields(setup) if field.name in self._types]
        self.defaults = {
            field.name: field.default for field in fields if field.default is not dataclasses.MISSING
        }
        self.required = [field.name for field in fields if field.default is field.default_factory]

    def settings(self, table: Mapping[str, Any]) -> Settings:
        known = [*self._types, *self._extensions.functions]
        return {_one_of(name, known, "setting"): self._value(name, value) for name, value in table.items()}

    def levels(self, factor: str, levels: Any) -> dict[str, Settings]:
        if isinstance(levels, dict) and levels and all(isinstance(one, dict) for one in levels.values()):
            return {level: self.settings(table) for level, table in levels.items()}
        if not isinstance(levels, list) or not levels:
            raise UserError(f"the factor {factor} must be a [list] of levels, or a table of named settings")
        if all(type(one) in (int, float) for one in levels):
            levels = sorted(levels)
        labels = [one if isinstance(one, str) else json.dumps(one, default=str) for one in levels]
        return {label: self.settings({factor: one}) for label, one in zip(labels, levels, strict=True)}

    def _value(self, name: str, value: Any) -> Any:
        wanted = self._types.get(name)
        if not wanted:
            return value
        if wanted not in WORDS:  # one of an enumeration
            return wanted(_one_of(value, tuple(wanted), name))
        if type(value) not in {float: (int, float), Path: (str,)}.get(wanted, (wanted,)):
            raise UserError(f"{name} must be {WORDS[wanted]}, not {value!r}")
        if wanted is not Path:
            return {key: str(one) for key, one in value.items()} if wanted is dict else wanted(value)
        if any(character in value for character in "\b\t\n\f\r"):
            raise UserError(f"{name}: a backslash in double quotes starts an escape; write {value!r} with /")
        path = self._folder / value
        if not path.exists():
            raise UserError(f"{name}: there is no {path}")
        return path.resolve()


def _plain(hint: Any) -> Any:
    """`Path | None` is Path, and `dict[str, str]` is dict."""
    if isinstance(hint, UnionType):
        hint = next(member for member in typing.get_args(hint) if member is not NoneType)
    return typing.get_origin(hint) or hint


def _seeds(seeds: int | list[Any]) -> tuple[int, ...]:
    listed = range(min(seeds, MAX_TRIALS + 1)) if isinstance(seeds, int) else seeds
    if not listed or not all(type(seed) is int and 0 <= seed < 2**32 for seed in listed):
        raise UserError("seeds is a count such as 10, or a list of whole numbers such as [0, 1, 2]")
    return tuple(dict.fromkeys(listed))


def _one_of(name: Any, known: Collection[str], what: str) -> str:
    if isinstance(name, str) and name in known:
        return name
    for one in known:
        if one.lower() == str(name).strip().lower():
            return one
    near = difflib.get_close_matches(str(name).lower(), known, 1)
    raise UserError(
        f"there is no {what} {name!r}; "
        + (f"did you mean {near[0]}?" if near else f"there are {', '.join(known)}")
    )

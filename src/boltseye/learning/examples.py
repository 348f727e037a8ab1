"""The examples that a user has named, and their file."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from boltseye.errors import UserError
from boltseye.files import check_version, write_output
from boltseye.learning.appearance import Appearances
from boltseye.parts.names import fold
from boltseye.text_files import naming, read_json

FORMAT = "boltseye learned"
MARK = f'"format": "{FORMAT}"'.encode()
VERSION = 1
MAX_EXAMPLES = 5000
MAX_FILE_BYTES = 30_000_000  # an example takes some 2,500
MAX_NAME_LETTERS = 100
WIDTHS = {"dimensions_px": 3, "dimensions_mm": 3, "picture_sizes": 2, "places": 2, "colours": 3}


class Example(NamedTuple):
    name: str
    appearance: Appearances  # of one part
    feature_noise: float


@dataclass(frozen=True)
class Learned:
    gauge: str | None = None  # the SHA-256 of the gauge whose features these are; a pipeline fills it in
    examples: tuple[Example, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        """The number of examples for each name."""
        return dict(Counter(example.name for example in self.examples))

    def with_examples(self, more: Sequence[Example]) -> Self:
        """A name that differs from an earlier one only in its letter case is that name."""
        if len(self.examples) + len(more) > MAX_EXAMPLES:
            raise UserError(f"{MAX_EXAMPLES} examples are the most; ten for each name are plenty")
        spellings = {fold(name): name for name in self.counts}
        added = []
        for example in more:
            name = checked_name(example.name)
            added.append(example._replace(name=spellings.setdefault(fold(name), name)))
        return type(self)(self.gauge, (*self.examples, *added))

    def lacking(self, examples: Sequence[Example]) -> list[Example]:
        """Those of the examples that it does not hold yet."""
        names = {example.name for example in examples}
        held = {json.dumps(_record(example)) for example in self.examples if example.name in names}
        return [example for example in examples if json.dumps(_record(example)) not in held]

    def without(self, name: str) -> Self:
        kept = tuple(example for example in self.examples if fold(example.name) != fold(name))
        return type(self)(self.gauge, kept)

    def to_json(self) -> str:
        head = json.dumps({"format": FORMAT, "version": VERSION, "gauge": self.gauge})[:-1]
        lines = ",\n".join(json.dumps(_record(example)) for example in self.examples)
        return f'{head}, "examples": [\n{lines}\n]}}\n'  # an example to a line

    def save(self, path: Path | str) -> None:
        """It replaces an earlier file of its own sort, but no other."""
        write_output(Path(path), self.to_json().encode(), MARK)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        with naming(path):
            if Path(path).is_dir():
                raise UserError("a folder; `boltseye learn FOLDER -o FILE` makes the file that is needed")
            content = read_json(Path(path), MAX_FILE_BYTES)
            if not isinstance(content, dict) or content.get("format") != FORMAT:
                raise UserError("not a file that `boltseye learn` wrote")
            check_version(content.get("version"), VERSION, "learnt file")
            try:
                examples = [_example(record) for record in content["examples"]]
                if len({example.appearance.features.size for example in examples}) > 1:
                    raise ValueError("the examples have different numbers of features")
                return cls(str(content["gauge"]) if examples else None).with_examples(examples)
            except (KeyError, TypeError, ValueError, OverflowError) as error:
                raise UserError(f"damaged ({error}); run `boltseye learn` again") from None


def checked_name(name: str) -> str:
    if not isinstance(name, str) or not 1 <= len(name.strip()) <= MAX_NAME_LETTERS:
        raise UserError(f"a name needs 1 to {MAX_NAME_LETTERS} letters, unlike {str(name)[:120]!r}")
    return name.strip()


def _record(example: Example) -> dict[str, Any]:
    record: dict[str, Any] = {"name": example.name, "feature_noise": float(example.feature_noise)}
    for field in fields(Appearances):
        values = getattr(example.appearance, field.name)[0]
        record[field.name] = None if np.isnan(values).any() else [float(f"{value:.5g}") for value in values]
    return record


def _example(record: dict[str, Any]) -> Example:
    arrays = {}
    for field in fields(Appearances):
        if field.name == "dimensions_mm" and record[field.name] is None:
            arrays[field.name] = np.full((1, 3), np.nan)
            continue
        values = np.array(record[field.name], float)
        is_sound = values.shape == (WIDTHS.get(field.name, values.size),) and (np.abs(values) < 1e9).all()
        if not is_sound or (field.name.startswith("dimensions") and values.min() <= 0):
            raise ValueError(f"impossible {field.name}")
        arrays[field.name] = values[None]
    noise = float(record["feature_noise"])
    if not 0 < noise < 1e18:
        raise ValueError("impossible feature_noise")
    return Example(record["name"], Appearances(**arrays), noise)

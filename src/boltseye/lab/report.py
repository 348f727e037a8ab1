"""A report, and its forms: one HTML page that needs nothing else, CSV, LaTeX, Markdown and vector figures."""

import base64
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from boltseye.files import write_atomically
from boltseye.lab.intervals import Estimate
from boltseye.text_files import csv_bytes

Cell = str | int | Estimate
LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "\n": " ",
}  # fmt: skip


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def markdown(self) -> str:
        rows = [self.header, ["---"] * len(self.header), *self.rows]
        cells = ([re.sub(r"[|<\\]", r"\\\g<0>", " ".join(text(one).split())) for one in row] for row in rows)
        return "\n".join(f"| {' | '.join(row)} |" for row in cells)

    def latex(self) -> str:
        """A tabular for booktabs, to be `\\input` into a table of the thesis's own."""
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.header, *self.rows))
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        return "\n".join(
            [begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""]
        )


@dataclass(frozen=True)
class Section:
    name: str  # of its files
    title: str
    note: str = ""
    table: Table | None = None
    figure: Mapping[str, bytes] | None = None  # by format
    pictures: Sequence[tuple[bytes, str]] = ()  # JPEG and caption


@dataclass(frozen=True)
class Report:
    title: str
    notes: Sequence[str]
    warnings: Sequence[str]
    sections: Sequence[Section]
    facts: Mapping[str, str]

    def write(self, folder: Path) -> Path:
        for section in self.sections:
            if section.table:
                write_atomically(folder / "tables" / f"{section.name}.tex", _utf8(section.table.latex()))
            for suffix, data in (section.figure or {}).items():
                write_atomically(folder / "figures" / f"{section.name}.{suffix}", data)
        templates = jinja2.Environment(loader=jinja2.PackageLoader("boltseye.lab", "."), autoescape=True)
        templates.filters |= {"pieces": pieces, "base64": lambda data: base64.b64encode(data).decode()}
        page = folder / "report.html"
        write_atomically(page, _utf8(templates.get_template("report.html").render(report=self)))
        return page


def pieces(cell: Cell) -> tuple[str, str]:
    """A cell's value and its interval, to the same number of places."""
    if not isinstance(cell, Estimate):
        return str(cell), ""
    if math.isnan(cell.value):
        return "-", ""
    places = 3 if abs(cell.value) <= 1 else 2 if abs(cell.value) < 10 else 1
    interval = "" if math.isnan(cell.low) else f"({cell.low:.{places}f}, {cell.high:.{places}f})"
    return f"{cell.value:.{places}f}", interval


def text(cell: Cell) -> str:
    return " ".join(pieces(cell)).strip()


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    write_atomically(path, csv_bytes([header, *rows]))


def _latex(cell: Cell) -> str:
    value, interval = pieces(cell)
    return value.translate(str.maketrans(LATEX)) + (rf" {{\scriptsize {interval}}}" if interval else "")


def _utf8(content: str) -> bytes:
    return content.encode(errors="replace")  # a file's name need not be Unicode

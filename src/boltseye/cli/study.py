"""`boltseye study`: a question in a TOML file, answered with error bars."""

import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from boltseye.cli.progress import progress_bar
from boltseye.cli.tables import print_table
from boltseye.errors import UserError

MOST_LISTED = 10


def command(
    file: Annotated[Path, Argument(help="The study. The Python file that it may name is run.")],
    out: Annotated[
        Path | None, Option("--out", "--output", "-o", help="By default, runs/NAME. The same one resumes.")
    ] = None,
    fixed: Annotated[
        list[str] | None, Option("--set", help="NAME=VALUE, as a line of the fixed table.")
    ] = None,
    seeds: Annotated[int | None, Option(min=1, help="So many seeds, in place of the file's.")] = None,
    workers: Annotated[int, Option(min=1, max=256, help="Processes on this computer.")] = 1,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster, which you have started.")
    ] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the tables as Markdown.")] = False,
) -> None:
    """Run a study's trials, and write its report, figures and tables. Exits 1 if a trial failed."""
    from boltseye.lab.findings import Findings  # Matplotlib takes a second to import
    from boltseye.lab.running import run_study
    from boltseye.lab.study import Study

    study = Study.load(file, dict(map(_setting, fixed or [])), seeds)
    out = out or Path("runs", file.stem)
    with progress_bar() as progress:
        task = progress.add_task("Trials")
        results = run_study(
            study, out, workers, ray, lambda done, total: progress.update(task, completed=done, total=total)
        )
    findings = Findings(study, results)
    page = findings.write(out)
    for table in findings.tables():
        if markdown:
            print(table.markdown())
        else:
            print_table(table)
        print()
    for problem in findings.problems[:MOST_LISTED]:
        print(problem, file=sys.stderr)
    counts = (
        f"{len(results.observations)} trials done ({results.reused} earlier), {len(results.errors)} failed"
    )
    print(f"{counts}; wrote {page}", file=sys.stderr if markdown else sys.stdout)
    raise typer.Exit(bool(findings.problems))


def _setting(statement: str) -> tuple[str, Any]:
    name, equals, value = statement.partition("=")
    if not equals:
        raise UserError(f"--set {statement}: expected NAME=VALUE, such as data=my-photos or parts=10")
    try:
        return name.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name.strip(), value  # text, whose quotes the shell has taken

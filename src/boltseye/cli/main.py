"""The `boltseye` program: finds the command, and turns a user's mistake into one line."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from boltseye import __version__
from boltseye.errors import UserError

# Each is a module of this package with `command`: a function, or a Typer of subcommands.
COMMANDS = (
    "demo", "detect", "sheet", "count", "run", "monitor", "board", "calibrate", "teach", "learn",
    "dataset", "train", "eval", "export", "bundle", "firmware", "study", "bench", "doctor",
)  # fmt: skip


def _print_version(asked: bool) -> None:
    if asked:
        print(f"boltseye {__version__}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
]


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def boltseye(version: Version = False) -> None:
        """Find, measure and sort screws, nuts and washers."""

    for name in names:
        command = import_module(f"boltseye.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _needed_for(first_words: list[str]) -> tuple[str, ...]:
    """Importing every command takes seconds."""
    if first_words == ["--version"]:
        return ()
    return tuple(name for name in first_words if name in COMMANDS) or COMMANDS


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a GBK console lacks many characters
    try:
        build_app(_needed_for(sys.argv[1:2]))(prog_name="boltseye")
    except UserError as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: out of memory; close other programs, or use smaller pictures")
    except OSError as error:
        sys.exit(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")

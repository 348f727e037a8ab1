"""A virtual environment in the checkout, made on first use."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")


def install(extras=""):
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before pip can object)
        sys.exit("boltseye needs Python 3.11 or later")
    if not any(PROGRAMS.glob("pip*")):  # a first try that failed or was stopped leaves the folder without it
        call(sys.executable, "-m", "venv", PROGRAMS.parent)
    print(
        "Installing boltseye into .venv; the first time takes some minutes ...", file=sys.stderr, flush=True
    )
    # An editable install names this folder in a .pth file, which older Pythons misread on Chinese Windows.
    editable = str(ROOT).isascii() or sys.version_info >= (3, 13)
    run("python", "-m", "pip", "install", "--quiet", *["--editable"] * editable, f"{ROOT}{extras}")


def run(program, *arguments, **options):
    call(PROGRAMS / program, *arguments, **options)


def call(*command, **options):
    """A program that fails has said why, so stop with its status."""
    if status := subprocess.run(command, **options).returncode:
        sys.exit(status)

"""A virtual environment in the checkout, made on first use."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")


def install(extras=""):
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before pip can object)
        sys.exit("boltseye needs Python 3.11 or later")
    if not PROGRAMS.exists():
        venv.create(PROGRAMS.parent, with_pip=True)
    print("Installing boltseye into .venv ...", file=sys.stderr, flush=True)
    run("python", "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}")


def run(program, *arguments, **options):
    if status := subprocess.run([PROGRAMS / program, *arguments], **options).returncode:
        sys.exit(status)

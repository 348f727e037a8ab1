"""Install the oldest versions that pyproject.toml allows, in their own environment, and test with them.

Run it with Python 3.11, for which they all have wheels. Arguments go to pytest, in place of the usual tests.
"""

import os
import sys
import tomllib

from environment import PROGRAMS, ROOT, call

ENVIRONMENT = ROOT / ".venv-minimums"
PYTHON = ENVIRONMENT / PROGRAMS.name / "python"
# Between them, these use every dependency. The extras are left out.
TESTS = (
    "tests/cli", "tests/datasets", "tests/detection", "tests/metrology", "tests/dashboard/test_server.py",
    "tests/toolchain", "tests/test_images.py", "tests/test_released_files.py",
)  # fmt: skip

project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
oldest = [requirement.replace(">=", "==") for requirement in project["dependencies"]]
call(sys.executable, "-m", "venv", ENVIRONMENT)
call(
    PYTHON,
    "-m",
    "pip",
    "install",
    "--quiet",
    "--only-binary=:all:",
    *oldest,
    "pytest",
    "pycocotools",
    "unicorn",
)
call(
    PYTHON,
    "-m",
    "pytest",
    *(sys.argv[1:] or TESTS),
    cwd=ROOT,
    env=os.environ | {"PYTHONPATH": str(ROOT / "src")},
)

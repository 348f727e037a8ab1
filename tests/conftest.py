import os
import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of test photos beside the checkout."""
    if not (SHARED / "score.py").exists():
        pytest.skip("needs the test photos in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def boltseye():
    """Run the real program, as a user would, and insist that it never shows a traceback."""

    def run(*arguments, check=True, cwd=None, env=None, timeout=300):
        done = subprocess.run(
            [sys.executable, "-m", "boltseye", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=cwd,
            env={**os.environ, "PYTHONUTF8": "1", "COLUMNS": "200", **(env or {})},
            timeout=timeout,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    return run

"""Building small C programs for this PC, strictly and under the sanitizers."""

import shutil
import subprocess

import pytest

from boltseye.toolchain.firmware import WARNINGS

# Names that would end a line, a field, a string or a comment, or that differ only in what C cannot spell.
AWKWARD_LABELS = (
    "good nut",
    "Good-Nut",
    "好螺母",
    "none",
    '"a,b"*$\r\n%41',
    "*/ ??/ \\",
    "é1",
    "螺丝" * 20,
    "+",
)


def build(program, *arguments):
    if not shutil.which("clang"):
        pytest.skip("needs clang")
    flags = ["-std=c99", *WARNINGS, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["clang", *flags, *arguments, "-o", program], check=True)
    return program


def run(program, data=b""):
    done = subprocess.run([program], input=data, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done

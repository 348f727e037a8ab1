"""Install all that the tests need, then run every check. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys

from environment import ROOT, install, run

# Program: its Debian packages, and its Homebrew one.
TOOLS = {
    "clang": ("clang libclang-rt-dev", "llvm"),
    "qemu-system-arm": ("qemu-system-arm", "qemu"),
    "arm-none-eabi-gcc": ("gcc-arm-none-eabi", "arm-none-eabi-gcc"),
    "chromium": ("chromium", None),
    "pdftoppm": ("poppler-utils", "poppler"),
}


def install_tools():
    missing = [packages for program, packages in TOOLS.items() if not shutil.which(program)]
    if missing and shutil.which("apt-get"):
        apt = [*["sudo"] * bool(os.geteuid()), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run(
            [*apt, "install", "--no-install-recommends", *" ".join(debs for debs, _ in missing).split()],
            check=True,
        )
        subprocess.run(
            [*apt, "install", "libllvm19"]
        )  # for Mitsuba; an old system lacks it, and skips a test
    elif shutil.which("brew") and (formulas := [formula for _, formula in missing if formula]):
        subprocess.run(["brew", "install", *formulas], check=True)
    if absent := [program for program in TOOLS if not shutil.which(program)]:
        print(f"Not on PATH, so the tests that need them will skip: {', '.join(absent)}")


install_tools()
install("[dev]")
os.chdir(ROOT)
run("ruff", "check")
run("ruff", "format", "--check")
run("mypy")
run("lint-imports")
run(
    "pytest", "--numprocesses=2", "--dist=worksteal", *sys.argv[1:], env=os.environ | {"OMP_NUM_THREADS": "1"}
)

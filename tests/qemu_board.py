"""Boots the receiver image in QEMU, and reads what it holds.

with QemuBoard(receiver_elf(), folder) as board:
    ...                                    # stream to board.port, a pty
    report = board.wait_for(lambda report: len(report.parts) == 3)
"""

import functools
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from boltseye.toolchain.firmware import Compiler, Image, build_image

_BUILT = tempfile.TemporaryDirectory(prefix="boltseye-test-")


@functools.cache
def receiver_elf(compiler=Compiler.ZIG):
    return build_image(Image.RECEIVER, Path(_BUILT.name, compiler), compiler=compiler, strict=True)


@dataclass
class Report:
    """One printout of the table: the fields of its first line, and of each part's."""

    scene: dict
    parts: list[dict]


def _fields(line):
    pairs = re.findall(r"(\w+)=(\S+)", line)
    return {name: float(value) if re.fullmatch(r"-?[\d.]+", value) else value for name, value in pairs}


class QemuBoard:
    """USART1 is the pty `port`. USART2 goes to a file, since an unread pty would freeze the board."""

    def __init__(self, elf, folder):
        if not shutil.which("qemu-system-arm"):
            pytest.skip("needs qemu-system-arm")
        self._console = Path(folder, "usart2.txt")
        self._console.touch()
        machine = ["-M", "stm32vldiscovery", "-display", "none", "-monitor", "none", "-kernel", elf]
        self._qemu = subprocess.Popen(
            ["qemu-system-arm", *machine, "-serial", "pty", "-serial", f"file:{self._console}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        try:
            announcement = self._qemu.stdout.readline()
            assert "redirected to" in announcement, announcement
            self.port = re.search(r"/dev/\S+", announcement)[0]
            # QEMU notices an opened pty only once a second, and again after each close. So keep it open.
            self._held = open(self.port, "rb", buffering=0)  # noqa: SIM115, PTH123
            self.wait_for(lambda report: True)
            booted = len(self.reports())
            self.wait_for(lambda report: len(self.reports()) > booted + 1)
        except BaseException:
            self._qemu.kill()
            raise

    def reports(self):
        """Every whole report so far, oldest first."""
        *blocks, _ = self._console.read_text(encoding="ascii").split("end\n")
        lines = ([_fields(line) for line in block.splitlines()] for block in blocks)
        return [Report(scene, parts) for scene, *parts in lines]

    def wait_for(self, condition, timeout_s=60):
        """The latest report, once it meets the condition."""
        deadline_s = time.monotonic() + timeout_s
        while not ((reports := self.reports()) and condition(reports[-1])):
            assert time.monotonic() < deadline_s, f"the board last said: {reports[-1:]}"
            time.sleep(0.05)
        return reports[-1]

    def settled(self):
        """A report that was begun after the last scene came."""
        seen = len(self.reports())
        return self.wait_for(
            lambda last: (
                len(all_ := self.reports()) > seen + 1 and all_[-2].scene["number"] == last.scene["number"]
            )
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._held.close()
        self._qemu.kill()
        self._qemu.communicate()

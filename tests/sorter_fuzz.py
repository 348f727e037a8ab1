"""Builds tests/firmware/fuzz_sorter.c with libFuzzer, ASan and UBSan, and starts it on a few real jobs."""

import struct
import subprocess
from pathlib import Path

from boltseye.link.wire import Action
from boltseye.toolchain.firmware import FIRMWARE, WARNINGS, Image, default_config

COMMAND, TURN, TRAY, WAIT, FILM, SWITCHES, RESTART = range(3, 10)  # as in the harness
EVERY_TICK = ("axis.c", "gantry.c", "bench.c")  # sanitized, but too hot to trace for coverage


def _step(step, *data):
    return bytes([step, len(data), *data])


def _seeds():
    start, parts = _step(COMMAND, Action.START), (1, 10, 20, 20, 2, 20, 90, 200)
    tray, belt, empty = _step(TRAY, 0, *parts), _step(TRAY, 25, *parts), _step(TRAY, 0)
    yield start + tray + bytes([FILM, 30, FILM, 30]) + _step(TURN, 1)
    yield start + belt + bytes([FILM, 1]) + empty + bytes([FILM, 20]) + _step(TURN, 1)
    yield start + tray + bytes([FILM, 2, RESTART, 0]) + _step(TURN) + start + bytes([FILM, 9])
    yield (
        start
        + tray
        + bytes([FILM, 6, SWITCHES, 16, WAIT, 9, SWITCHES, 0, WAIT, 9])
        + _step(COMMAND, Action.HOME)
    )
    yield bytes([RESTART, 1, WAIT, 20, SWITCHES, 32, WAIT, 20, SWITCHES, 0]) + tray + bytes([FILM, 25])
    yield _step(COMMAND, Action.JOG, *struct.pack("<iii", 900, 500, -800)) + bytes([WAIT, 20]) + start
    yield (
        _step(COMMAND, Action.BINS, 1, 0, 0, 0, 0, 0, 12)
        + start
        + tray
        + bytes([FILM, 3])
        + _step(COMMAND, Action.STOP)
    )


def fuzz(folder, *options):
    # The default machine with steps and ticks five times as coarse: the same motion, in a fifth of the time.
    config = default_config(Image.SORTER).read_text(encoding="ascii")
    coarse = config.replace("TICK_KHZ 20", "TICK_KHZ 4").replace("AXIS(1600", "AXIS(320")
    Path(folder, "sorter_config.h").write_text(coarse, encoding="ascii")

    sources = [*FIRMWARE.glob("link/*.c"), *FIRMWARE.glob("control/*.c"), FIRMWARE / "host" / "bench.c"]
    hot = [source for source in sources if source.name in EVERY_TICK]
    hot.append(Path(__file__).parent / "firmware" / "fuzz_sorter.c")
    includes = ["-I.", *(f"-I{FIRMWARE / name}" for name in ("link", "control", "host"))]
    # Few enough parts and claims for a script to fill both tables.
    sizes = ["-DBE_MAX_PARTS=16", "-DMAX_CLAIMS=4"]
    clang = [
        "clang",
        "-std=c99",
        "-ffreestanding",
        "-O1",
        "-g",
        *WARNINGS,
        *includes,
        *sizes,
        "-fno-sanitize-recover=all",
    ]
    subprocess.run([*clang, "-fsanitize=address,undefined", "-c", *hot], cwd=folder, check=True)
    rest = [source for source in sources if source not in hot] + [f"{source.stem}.o" for source in hot]
    subprocess.run(
        [*clang, "-fsanitize=fuzzer,address,undefined", *rest, "-o", "fuzz"], cwd=folder, check=True
    )

    Path(folder, "corpus").mkdir(exist_ok=True)
    for number, seed in enumerate(_seeds()):
        Path(folder, "corpus", f"seed{number}").write_bytes(seed)
    command = [Path(folder, "fuzz"), "-max_len=512", *options, "corpus"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")

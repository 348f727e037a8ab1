"""Every command that users wait for, on a small input and on ten times the usual one: time and peak memory.

    python benchmarks/commands.py [--only detect eval]

Times are by the clock, with default threads, so run it on an idle computer. The inputs are rendered.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from boltseye.datasets.making import render_dataset
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.diagnostics.conveyor import ROOMY, Conveyor
from boltseye.images import find_images, write_image
from boltseye.metrology.calibration import Calibration
from boltseye.simulation.optics import CAMERA
from boltseye.videos import VideoWriter

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from example_photos import TAUGHT, photo_of
from metrology.board_photos import BOARD, held, mounted, photo

BOLTSEYE = (sys.executable, "-m", "boltseye")
CALIBRATED = ("--calibration", "calibration.json")
API = "import sys, boltseye; p = boltseye.Pipeline('calibration.json'); [p.detect(f) for f in sys.argv[1:]]"


def dataset(folder, count):
    """Labelled pictures of 1280x720, made once for each count."""
    path = folder / f"dataset-{count}"
    if not path.exists():
        calibration = Calibration(CAMERA)
        calibration.save(folder / "calibration.json")
        render_dataset(path, SceneMaker(variety=0.3, empty_share=0), range(count), 0, calibration)
    return path


def pictures(folder, count):
    return [path.relative_to(folder) for path in find_images([dataset(folder, count)])]


def examples(folder, count):
    for number in range(count):
        name = TAUGHT[number % len(TAUGHT)]
        write_image(folder / f"examples-{count}" / name / f"{number}.jpg", photo_of([name], number))
    return f"examples-{count}"


def video(folder, count):
    conveyor = Conveyor(20, ROOMY)
    with VideoWriter(folder / f"{count}.mp4", 30, "benchmark") as writer:
        for number in range(count):
            writer.add(conveyor.frame(number))
    return f"{count}.mp4"


def boards(folder, count):
    write_image(folder / "plane.jpg", photo(mounted(), BOARD))
    for number, camera in enumerate(held(mounted(), count)):
        write_image(folder / f"boards-{count}" / f"{number}.jpg", photo(camera, BOARD))
    return f"boards-{count}", "--plane", "plane.jpg"


# What the input counts; a small number, and ten times the usual one; and the command line for a number.
CASES = {
    "--version": ("", (0,), lambda *_: [*BOLTSEYE, "--version"]),
    "Pipeline.detect": ("pictures", (1, 200), lambda *of: [sys.executable, "-c", API, *pictures(*of)]),
    "detect": ("pictures", (1, 200), lambda *of: [*BOLTSEYE, "detect", dataset(*of), *CALIBRATED]),
    "count": ("pictures", (1, 200), lambda *of: [*BOLTSEYE, "count", dataset(*of), *CALIBRATED]),
    "detect a video": ("frames", (30, 1500), lambda *of: [*BOLTSEYE, "detect", video(*of)]),
    "learn": ("photos", (9, 90), lambda *of: [*BOLTSEYE, "learn", examples(*of), "-o", "out/learned.json"]),
    "calibrate": (
        "photos",
        (12, 120),
        lambda *of: [*BOLTSEYE, "calibrate", *boards(*of), "-o", "out/c.json"],
    ),
    "dataset check": ("pictures", (20, 1000), lambda *of: [*BOLTSEYE, "dataset", "check", dataset(*of)]),
    "eval": ("pictures", (20, 200), lambda *of: [*BOLTSEYE, "eval", dataset(*of), *CALIBRATED, "-o", "out"]),
    "demo": ("parts", (2, 200), lambda _, count: [*BOLTSEYE, "demo", "--parts", str(count), "-o", "out"]),
}


def measure(command, folder):
    """Seconds, and the most megabytes that it held."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    most_bytes = 0
    start_s = time.perf_counter()
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                most_bytes = max(most_bytes, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"failed: {command[:6]}")
    return time.perf_counter() - start_s, most_bytes / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    options = parser.parse_args()

    print("| Command | Input | Seconds | Peak MB |\n|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in options.only:
            unit, counts, command_for = CASES[name]
            for count in counts[:1] if options.small else counts:
                seconds, megabytes = measure(command_for(folder, count), folder)
                size = f"{count} {unit.removesuffix('s' * (count == 1))}" if count else ""
                print(f"| `{name}` | {size} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()

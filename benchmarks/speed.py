"""boltseye's speed beside Ultralytics', its growth with the number of parts, and its memory.

    python benchmarks/speed.py --peers PEER_ENVIRONMENT    see peers/requirements.txt and export_models.py
    python benchmarks/speed.py --soak 0                    without the peers, and without the long run

Everything runs on one thread and is measured in CPU time, in short turns, so a busy computer slows all alike.
Frames are 1280x720, from the belt of `boltseye bench`. Only the race on the rig's files in ../shared goes by
the clock, with default threads, and needs an idle computer. Exits 1 if a target is missed.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")

import cv2
import numpy as np
import psutil

import boltseye.dashboard  # noqa: F401 (it counts towards the camera half's memory)
from boltseye.detection.letterbox import Letterbox
from boltseye.detection.model_format import SHIPPED_INT8
from boltseye.detection.network import OnnxNetwork
from boltseye.diagnostics.bench import SETTLING_FRAMES, BeltRun
from boltseye.diagnostics.conveyor import CROWDED, LAP_FRAMES, ROOMY, Conveyor
from boltseye.pipeline import Pipeline

PEERS = ("yolo11n-obb", "yolo26n-obb")
PEER_IN_INT8 = "yolo11n-obb-int8"
RIG = Path(__file__).resolve().parents[2] / "shared" / "rig"
TURN_FRAMES = 8  # in a row, so that each contender has warm caches
FILE_TURNS = 9  # the clock is noisy
cv2.setNumThreads(1)


class Timed(OnnxNetwork):
    cpu_s = 0.0  # of all of them

    def run(self, images):
        start_s = time.process_time()
        outputs = super().run(images)
        Timed.cpu_s += time.process_time() - start_s
        return outputs


class Remembering(OnnxNetwork):
    """The belt repeats, so after a few laps every picture and crop has been seen before."""

    def __init__(self, path, threads):
        super().__init__(path, threads)
        self.known = {}

    def run(self, images):
        keys = [hash(image[::5, ::5, 1].tobytes()) for image in images]
        for key, image in zip(keys, images, strict=True):
            if key not in self.known:
                self.known[key] = super().run(image[None])
        if len(keys) == 1:
            return self.known[keys[0]]
        return {name: np.concatenate([self.known[key][name] for key in keys]) for name in self.output_shapes}


def pipeline_of(network, calibration=None):
    return Pipeline(
        calibration, model=network(SHIPPED_INT8["detector"], 1), gauge=network(SHIPPED_INT8["gauge"], 1)
    )


def cpu_ms(work, *arguments):
    """In all, and outside the networks; and what the work returned."""
    start_s, networks_s = time.process_time(), Timed.cpu_s
    result = work(*arguments)
    spent_s = time.process_time() - start_s
    return 1000 * spent_s, 1000 * (spent_s - Timed.cpu_s + networks_s), result


def streaming(parts, layout):
    stream = BeltRun(pipeline_of(Timed), Conveyor(parts, layout))
    for number, frame in enumerate(stream.frames):
        whole_ms, outside_ms, (scene, _) = cpu_ms(stream.send, *frame)
        if number >= SETTLING_FRAMES:
            yield whole_ms, outside_ms, len(scene.parts)


def detecting(conveyor, stills):
    pipeline = pipeline_of(Timed, conveyor.calibration)
    pipeline.detect(stills[0])
    for still in itertools.cycle(stills):
        whole_ms, outside_ms, parts = cpu_ms(pipeline.detect, still)
        yield whole_ms, outside_ms, len(parts)


def predicting(peer, name, count):
    for number in itertools.count():
        print(name, number % count, file=peer.stdin, flush=True)
        if not (answer := next((line for line in peer.stdout if line.startswith("timed ")), None)):
            sys.exit("the peers' script has ended; see its message above")
        yield float(answer.split()[1]), np.nan, int(answer.split()[2])


def python_of(environment):
    folders = os.pathsep.join(str(environment / sub) for sub in ("bin", "Scripts"))
    return shutil.which("python", path=folders) or sys.exit(f"{environment}: not a Python environment")


def write_peer_in_int8(models, stills):
    """With the same 7-bit weights as ours."""
    import onnx  # here, so that it does not count towards the camera half's memory

    from boltseye.deploy.int8 import quantised

    path = models / f"{PEER_IN_INT8}.onnx"
    if not path.exists():
        pictures = [Letterbox.fit((1280, 720), (640, 384)).apply(still) for still in stills]
        onnx.save(quantised(onnx.load(models / f"{PEERS[0]}.onnx"), pictures, seven_bits=True), path)


def race_on_files(options):
    """Milliseconds a picture by the clock: `boltseye detect` less its start, and the peer's `predict`."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}

    def run(*command):
        start_s = time.perf_counter()
        printed = subprocess.check_output(command, env=environment, encoding="utf-8")
        return 1000 * (time.perf_counter() - start_s), printed

    scenes = sorted((RIG / "scenes").iterdir())
    with tempfile.TemporaryDirectory() as folder:
        calibration = Path(folder, "rig.json")
        boltseye = sys.executable, "-m", "boltseye"
        run(*boltseye, "calibrate", RIG / "board", "--plane", RIG / "plane.jpg", "-o", calibration)
        detect = *boltseye, "detect", "--json", "--calibration", calibration
        peer = python_of(options.peers), Path(__file__).parent / "peers" / "time_files.py"
        turns = []
        for _ in range(FILE_TURNS):
            ours_ms = (run(*detect, *scenes)[0] - run(*detect, scenes[0])[0]) / (len(scenes) - 1)
            printed = run(*peer, options.models / f"{PEERS[0]}.onnx", RIG / "scenes")[1]
            turns.append((ours_ms, float(printed.split()[-1])))
    return np.median(turns, axis=0)


@contextlib.contextmanager
def open_peer(environment, models, stills):
    python = python_of(environment)
    write_peer_in_int8(models, stills)
    with tempfile.TemporaryDirectory() as folder:
        np.save(frames := Path(folder, "frames.npy"), stills)
        command = [python, Path(__file__).parent / "peers" / "time_predict.py", models, frames]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        ) as peer:
            yield peer


def race(options):
    """For each contender, its frames: milliseconds in all, those outside the networks, and parts found."""
    conveyor = Conveyor(20, ROOMY)
    stills = [conveyor.frame(number) for number in range(0, LAP_FRAMES, LAP_FRAMES // TURN_FRAMES)]
    contenders = {
        "stream": streaming(20, ROOMY),
        "still": detecting(conveyor, stills),
        "stream, 20 small": streaming(20, CROWDED),
        "stream, 200 small": streaming(200, CROWDED),
    }
    with contextlib.ExitStack() as stack:
        if options.peers:
            peer = stack.enter_context(open_peer(options.peers, options.models, stills))
            contenders |= {name: predicting(peer, name, len(stills)) for name in (*PEERS, PEER_IN_INT8)}
        frames = defaultdict(list)
        for _, (name, contender) in itertools.product(
            range(options.frames // TURN_FRAMES), contenders.items()
        ):
            frames[name] += itertools.islice(contender, TURN_FRAMES)
    return {name: np.array(rows).T for name, rows in frames.items()}


def resident_mb():
    return psutil.Process().memory_info().rss / 1e6


def memory_mb(frames):
    """With the real networks, on 20 parts and then on 200."""
    pipeline, most_mb = pipeline_of(OnnxNetwork), 0
    for stream in (BeltRun(pipeline, Conveyor(20, ROOMY)), BeltRun(pipeline, Conveyor(200, CROWDED))):
        for frame in itertools.islice(stream.frames, frames):
            stream.send(*frame)
            most_mb = max(most_mb, resident_mb())
    return most_mb


def soak(frames):
    """For each tenth of the run: memory, the time of a frame, parts tracked, and outputs remembered."""
    stream, rows = BeltRun(pipeline_of(Remembering), Conveyor(20, ROOMY)), []
    for _ in range(10):
        start_s = time.process_time()
        parts = sum(
            len(stream.send(*frame)[0].parts) for frame in itertools.islice(stream.frames, frames // 10)
        )
        known = sum(len(network.known) for network in stream.pipeline.networks)
        rows.append(
            (resident_mb(), 1e4 * (time.process_time() - start_s) / frames, 10 * parts / frames, known)
        )
    return rows


def in_new_process(work, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", type=Path, help="the environment that has Ultralytics")
    parser.add_argument("--models", type=Path, help="their ONNX exports; by default, PEERS/models")
    parser.add_argument("--frames", type=int, default=LAP_FRAMES, help="for each contender")
    parser.add_argument("--soak", type=int, default=100_000, help="frames in the long run")
    parser.add_argument("--no-files", action="store_true", help="leave out the race on files")
    options = parser.parse_args()
    if options.peers:
        options.models = options.models or options.peers / "models"

    times = race(options)
    print(
        "| CPU ms a frame | mean | median | 95% | outside the networks, mean | parts |",
        "|---" * 6 + "|",
        sep="\n",
    )
    for name, (whole, outside, parts) in times.items():
        row = (
            f"{mean(whole):.1f} | {median(whole):.1f} | {np.percentile(whole, 95):.1f} | {mean(outside):.2f}"
        )
        print(f"| {name} | {row.replace('nan', '')} | {mean(parts):.0f} |", flush=True)

    # Our means, since second looks come in bursts; the peer's median, which is the lower of its two.
    checks = [
        ("200 parts / 20 parts", mean(times["stream, 200 small"][0]) / mean(times["stream, 20 small"][0]), 10)
    ]
    if options.peers:
        peer_ms = median(times[PEERS[0]][0])
        checks += [
            (f"streamed frame / {PEERS[0]}", mean(times["stream"][0]) / peer_ms, 0.4),
            (f"outside the networks / {PEERS[0]}", mean(times["stream"][1]) / peer_ms, 0.08),
            (f"calibrated still / {PEERS[0]}", mean(times["still"][0]) / peer_ms, 0.9),
        ]
    if options.peers and RIG.exists() and not options.no_files:
        ours_ms, peer_ms = race_on_files(options)
        print(
            f"\nOn the rig's files, ms a picture: `boltseye detect` {ours_ms:.1f}, {PEERS[0]} {peer_ms:.1f}"
        )
        checks.append((f"`detect` on files / {PEERS[0]}", ours_ms / peer_ms, 1.0))
    checks.append(("memory of the camera half, MB", in_new_process(memory_mb, 2 * SETTLING_FRAMES), 300))
    if options.soak:
        rows = in_new_process(soak, options.soak)
        print(f"\n{options.soak} frames, with the networks' outputs remembered and replayed. By tenths:")
        for title, column in zip(
            ("MB", "CPU ms", "parts", "remembered"), zip(*rows, strict=True), strict=True
        ):
            print(f"  {title:11}", *(f"{value:7.1f}" for value in column))
        checks.append(("MB gained after the first tenth", rows[-1][0] - rows[0][0], 2))
    print("\n| Figure | measured | at most | |", "|---" * 4 + "|", sep="\n")
    for name, value, limit in checks:
        print(f"| {name} | {value:.3f} | {limit} | {'met' if value <= limit else 'MISSED'} |")
    sys.exit(any(value > limit for _, value, limit in checks))


if __name__ == "__main__":
    main()

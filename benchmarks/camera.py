"""The instructions that the camera's Cortex-A53 runs for a frame, outside the networks.

    python benchmarks/camera.py CAMERA_PYTHON

CAMERA_PYTHON is the camera's Python under an emulator that counts instructions, as `../shared/a53/setup`
makes it. It runs camera_guest.py. This script renders the frames and plays the NPU.
Counts do not depend on the computer or its load. Exits 1 if a target is missed.
"""

import argparse
import itertools
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

import boltseye
from boltseye.detection.model_format import SHIPPED_INT8
from boltseye.detection.network import OnnxNetwork
from boltseye.diagnostics.conveyor import ROOMY, Conveyor
from boltseye.simulation.filming import Film
from boltseye.simulation.optics import CAMERA, Shot
from boltseye.simulation.options import RigOptions
from boltseye.simulation.rig import Rig
from boltseye.simulation.scenery import true_calibration

GUEST = Path(__file__).with_name("camera_guest.py")
PARTS = 18
FRAMES_PER_S = 30
MOST_MEAN = 7  # millions, in Pipeline.step on the tray at rest
MOST_WORST = 40


def tray_at_rest(seed):
    rig = Rig(RigOptions(PARTS, seed))
    rig.step()  # fills the tray
    shot = Shot(rig.world.placements(0, rig.controller.head))
    film = Film(CAMERA, np.random.default_rng(seed))
    return true_calibration(CAMERA, sheet=False), (film.expose(shot) for _ in itertools.count())


def tray_being_sorted(seed):
    """From when the gantry goes for its first part."""
    rig = Rig(RigOptions(PARTS, seed, frames_per_s=FRAMES_PER_S))
    moments = (rig.step() for _ in itertools.count())
    images = (moment.image for moment in moments if moment and rig.referee.target)
    return true_calibration(CAMERA, sheet=False), images


def belt(_seed):
    conveyor = Conveyor(PARTS, ROOMY)
    return conveyor.calibration, map(conveyor.frame, itertools.count())


CASES = {"Tray at rest": tray_at_rest, "Tray, being sorted": tray_being_sorted, "Belt": belt}


class Guest:
    def __init__(self, process):
        self._process = process
        self._networks = {role: OnnxNetwork(path, 1) for role, path in SHIPPED_INT8.items()}
        self.passes = dict.fromkeys(self._networks, 0)
        self.ask("open", {role: network.metadata for role, network in self._networks.items()})

    def ask(self, request, value):
        """Runs the networks for it, until it has the answer."""
        self._send((request, value))
        while True:
            role, value = pickle.load(self._process.stdout)
            if role is None:
                return value
            self.passes[role] += len(value)
            self._send(self._networks[role].run(value))

    def _send(self, value):
        pickle.dump(value, self._process.stdin)
        self._process.stdin.flush()


def count(guest, calibration, images, frames):
    """Each frame's millions for step, link, screen and dashboard; and each network's passes in a frame."""
    guest.ask("begin", calibration.to_json())
    guest.passes = dict.fromkeys(guest.passes, 0)
    rows = [guest.ask("frame", image) for image in itertools.islice(images, frames)]
    return np.array(rows) / 1e6, [passes / frames for passes in guest.passes.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("camera_python", type=Path)
    parser.add_argument("--frames", type=int, default=180, help="for each case")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    environment = os.environ | {"PYTHONPATH": str(Path(boltseye.__file__).parents[1])}
    command = [options.camera_python, GUEST]
    print("| Millions a frame | `step`, mean | `step`, worst | Link | Screen | Dashboard | All |", end="")
    print(" Detector passes | Gauge crops |\n" + "|---" * 9 + "|", flush=True)
    steps = {}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        guest = Guest(process)
        count(guest, *tray_at_rest(options.seed + 1), 15)  # Python and numpy set much up at their first use
        for name, case in CASES.items():
            millions, passes = count(guest, *case(options.seed), options.frames)
            steps[name] = millions[:, 0]
            means = millions.mean(axis=0)
            cells = [f"{value:.1f}" for value in (means[0], steps[name].max(), *means[1:], means.sum())]
            print("|", " | ".join([name, *cells, *(f"{value:.2f}" for value in passes)]), "|", flush=True)
    at_rest = steps["Tray at rest"]
    if at_rest.mean() > MOST_MEAN or at_rest.max() > MOST_WORST:
        sys.exit(f"missed: on the tray at rest, a mean of {MOST_MEAN} million and a worst of {MOST_WORST}")


if __name__ == "__main__":
    main()

"""Runs an unzipped bundle against the stand-in for MaixPy, and plays the world around it.

BOLTSEYE_DEVICE_PYTHON names a Python 3.13 (the program, or its environment) with only the camera's packages.
Without it the running Python is used. Either way, all other packages are hidden.
"""

import contextlib
import io
import json
import os
import subprocess
import sys
import time
import urllib.request
import zipfile
from pathlib import Path

import cv2

from boltseye.detection.model_format import SHIPPED
from boltseye.detection.mud import Mud
from boltseye.detection.network import ORIGIN, OnnxNetwork, origin_of
from boltseye.diagnostics import reference
from boltseye.files import write_atomically

STAND_IN = Path(__file__).with_name("maix_stand_in")
SLOTS = {"Start": 0, "Stop": 1, "Photo": 2, "Calibrate": 3, "Browser": 4, "Doctor": 5}
SLOTS |= {"Finish": 2, "Use": 5, "Cancel": 3, "Back": 4, "Bench": 2}
SLOTS |= {"Sheet": 0, "Board": 3, "-0.1": 2, "+0.5": 3, "Begin": 5, "Home": 2, "Yes": 3}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(condition, timeout_s=90):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.15)
    return result


def fetch(url, fields=None, headers=None):
    """The status and the body. With `fields`, it is a POST."""
    data = None if fields is None else json.dumps(fields).encode()
    request = urllib.request.Request(url, data, headers or {"Content-Type": "application/json"})
    try:
        response = _DIRECT.open(request, timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        body = response.read()
        return response.status, json.loads(body) if "json" in response.headers["Content-Type"] else body


def convert(folder, models=SHIPPED, **oddities):
    """Lays out the shipped models as the export does. The stand-in's NPU runs `models` in their place."""
    folder.mkdir(exist_ok=True)
    for role, (width, height) in {"detector": (640, 384), "gauge": (80, 48)}.items():
        onnx, builds = SHIPPED[role].read_bytes(), (f"{role}_npu.axmodel", f"{role}_vnpu.axmodel")
        (folder / f"{role}.onnx").write_bytes(onnx)
        for name in builds:
            header = json.dumps({"width": width, "height": height} | oddities)
            (folder / name).write_bytes(header.encode() + b"\n" + models[role].read_bytes())
        network = OnnxNetwork(folder / f"{role}.onnx", 1)
        Mud.for_network(*builds, network.metadata | {ORIGIN: origin_of(network)}).save(folder / f"{role}.mud")
    return folder


class World:
    def __init__(self, folder, **facts):
        self.folder, self.facts = folder, {"picture": reference.PICTURE, "touches": []}
        self.home = folder / "share" / "boltseye"
        self.set(**facts)
        if not (self.home / "settings.json").exists():
            write_atomically(self.home / "settings.json", b'{"dashboard_host": "127.0.0.1"}')

    def set(self, **facts):
        self.facts |= facts
        write_atomically(self.folder / "world.json", json.dumps(self.facts, default=str).encode())

    def tap(self, *labels):
        spots = [(53 + 107 * SLOTS[label], 440) for label in labels]
        self.set(touches=[*self.facts["touches"], *((*spot, down) for spot in spots for down in (1, 0))])

    def console(self):
        return (self.folder / "console.txt").read_text(encoding="utf-8")

    def screen(self):
        return cv2.imread(str(self.folder / "screen.bmp"))


class App:
    def __init__(self, url, world):
        self.url, self.world = url, world

    def state(self):
        return fetch(self.url + "state")[1]

    def do(self, action, **fields):
        return fetch(f"{self.url}do/{action}", fields)


def device_python():
    python = Path(os.environ.get("BOLTSEYE_DEVICE_PYTHON") or sys.executable)
    return python / "bin" / "python" if python.is_dir() else python


@contextlib.contextmanager
def started(folder, world, **environment):
    """Runs the folder's main.py. What it prints goes to the world's console.txt."""
    world.set(exit=False, touches=[])
    environment |= {"PYTHONPATH": str(STAND_IN), "MAIX_WORLD": str(world.folder), "PYTHONUTF8": "1"}
    with (
        (world.folder / "console.txt").open("w") as console,
        subprocess.Popen(
            [device_python(), folder / "main.py"],
            cwd=world.folder,
            env=os.environ | environment,
            stdout=console,
            stderr=console,
        ) as process,
    ):
        try:
            yield process
            world.set(exit=True)
            process.wait(60)
        finally:
            process.kill()
            print(world.console())


def launched(bundle, world, **environment):
    """Installs the zip afresh, and starts it."""
    apps = world.folder / f"apps-{time.monotonic_ns()}"
    zipfile.ZipFile(io.BytesIO(bundle)).extractall(apps)
    return started(apps / "boltseye", world, **environment)


@contextlib.contextmanager
def running(bundle, world):
    with launched(bundle, world) as process:
        addresses = world.home / "dashboard.txt"
        wait_for(lambda: addresses.exists() or process.poll() is not None)
        app = App(addresses.read_text().split()[0], world)
        wait_for(lambda: app.state()["view"])
        yield app
    assert process.returncode == 0

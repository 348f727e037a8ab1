"""For testing the run loop: the real sorter's firmware as its port, and things to show it."""

import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from boltseye.diagnostics import reference
from boltseye.link.session import Session
from boltseye.link.wire import State
from boltseye.live.controls import Controls
from boltseye.live.frames import Frame
from boltseye.live.line import Line
from boltseye.live.loop import Loop
from boltseye.live.store import Store
from boltseye.metrology.calibration import Calibration
from boltseye.parts.kinds import KIND_BY_NAME
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import CoordinateFrame, Part, Scene
from boltseye.simulation.controller import Controller, Switch

NUT = Part(
    KIND_BY_NAME["hex_nut"], 0.9, (10, 10, 20, 20), (20, 20, 20, 20, 0), 0, x_mm=5, y_mm=5, heading_deg=0
)
TAUGHT = Calibration(reference.CAMERA, np.array([(1.0, 0, 3), (0, 1, 2)]))


class SorterPort:
    """Its time runs a fixed step at each read, so a busy computer changes nothing."""

    baud, lost_writes = 115200, 0

    def __init__(self):
        self.sorter = Controller()

    def read(self):
        self.sorter.run_until(self.sorter.time_s + 0.01)
        return self.sorter.read()

    def write(self, data):
        self.sorter.write(data)


def nuts(count, first_x_mm=0):
    return [replace(NUT, x_mm=first_x_mm + number) for number in range(count)]


def seeing_one_nut():
    """Stands in for a pipeline."""
    parts = (replace(NUT, track_id=7, pickable=True),)
    return SimpleNamespace(
        calibration=TAUGHT, learned=None, step=lambda _, time_s: Scene(time_s, parts, CoordinateFrame.MACHINE)
    )


def press_button(sorter):
    for pressed in (None, Switch.BUTTON, None):
        sorter.hold(pressed)
        sorter.run_until(sorter.time_s + 0.1)


def start_sorting(line):
    """By the button, which no check on the camera's side can refuse. It homes once it has seen the tray."""
    press_button(line.port.sorter)
    line.offer(Scene(time.perf_counter(), (), CoordinateFrame.MACHINE), 30)
    assert line.serve_until(lambda: line.port.sorter.state == State.SORTING, 60)


def blank_frame(**fields):
    return Frame(np.full((720, 1280, 3), 120, np.uint8), time.perf_counter(), **fields)


def connected_controls(folder, calibration=TAUGHT):
    line = Line(SorterPort(), Session())
    assert line.serve_until(lambda: line.session.connected, 30)
    return Controls(
        Loop(Pipeline(calibration, settings=Settings(input_px=64, threads=1)), line), Store(folder)
    )


def with_picture(controls):
    """One that never grows old."""
    controls.loop.publish(blank_frame(still=True), None)
    return controls

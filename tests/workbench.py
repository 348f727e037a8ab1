"""`boltseye run` on a thread, with a camera whose picture the test sets, and the sorter on its port."""

import contextlib
import threading
import time
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import typer
from camera_app import App, wait_for
from live_parts import SorterPort
from metrology.board_photos import held, mounted, photo

from boltseye.cli import run
from boltseye.dashboard import Dashboard
from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.link.wire import State
from boltseye.live.frames import Frame, Miss
from boltseye.metrology.board import Board
from boltseye.parts.catalogue import Catalogue

PRINTED = Board(square_mm=9.94, marker_mm=7.455)
THICKNESS_MM = 3.0
OVER_BOARD = mounted(size=(960, 540), field_mm=190)
OVER_PLANE = replace(
    OVER_BOARD, translation_mm=OVER_BOARD.translation_mm - THICKNESS_MM * OVER_BOARD.rotation[:, 2]
)
MACHINE_FROM_PLANE = np.vstack([cv2.getRotationMatrix2D((0, 0), 4, 1).T[:2], (30, 20)]).T
MARKS_MM = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * PRINTED.size_mm
PARTS = (
    ("flat_washer", "M6", None, -8, 12),
    ("hex_nut", "M6", None, 128, 66),
    ("flat_washer", "M5", None, 120, 8),
    ("socket_cap_screw", "M4", 16, 50, 45),
)


def on_machine(plane_mm):
    return np.asarray(plane_mm) @ MACHINE_FROM_PLANE[:, :2].T + MACHINE_FROM_PLANE[:, 2]


def placements(parts=PARTS):
    find = Catalogue.standard().find
    return [Placement(find(*part[:3]), *part[3:], 20, Finish.named("zinc")) for part in parts]


def in_colour(grey):
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


@cache
def board_in_hand():
    return [in_colour(photo(camera, PRINTED)) for camera in held(OVER_BOARD, count=8)]


@cache
def board_on_plane(turn_deg=0, shift_mm=(0, 0)):
    """Turned about its middle, and then shifted."""
    turn = cv2.Rodrigues(np.radians([0.0, 0.0, turn_deg]))[0]
    middle_mm = np.array([*PRINTED.size_mm / 2, 0])
    origin_mm = middle_mm - turn @ middle_mm + (*shift_mm, 0)
    rotation = OVER_BOARD.rotation
    translation_mm = OVER_BOARD.translation_mm + rotation @ origin_mm
    return in_colour(
        photo(replace(OVER_BOARD, rotation=rotation @ turn, translation_mm=translation_mm), PRINTED)
    )


@cache
def parts_on_plane():
    ground = np.full((540, 960, 3), (90, 110, 70), np.uint8)
    light, _ = render(OVER_PLANE, placements(), ground, Lighting.soft())
    return develop(light, Sensor(), np.random.default_rng(0))


class CuttablePort(SorterPort):
    is_cut = False

    def read(self):
        heard = super().read()
        return b"" if self.is_cut else heard

    def write(self, data):
        if not self.is_cut:
            super().write(data)


class Workbench(App):
    """`picture` is None for a camera that fails. With `stalled`, it does not even say so."""

    def __init__(self, folder, monkeypatch, picture):
        self.folder = folder
        self.picture = picture
        self.stalled = False
        self.port = CuttablePort()
        self.sorter = self.port.sorter
        self._thread = None
        monkeypatch.setattr(run.frames, "webcam", self._frames)
        monkeypatch.setattr(run, "SerialPort", lambda *_: contextlib.nullcontext(self.port))
        monkeypatch.setattr(run, "Dashboard", self._serve)

    def start(self, **options):
        """Ends the run before it, if there is one."""
        self.end()
        self.url = None
        self.ending = False
        options = {"source": "0", "port": "sorter", "folder": self.folder} | options
        self._thread = threading.Thread(target=self._run, kwargs=options, daemon=True)
        self._thread.start()
        wait_for(lambda: self.url and self.state()["view"])
        return self

    def end(self):
        self.ending = True
        if self._thread:
            self._thread.join(60)

    def wait_until_ready(self):
        line = self.controls.loop.line
        assert line.serve_until(lambda: self.sorter.state == line.session.status.state == State.READY, 60)

    def jog_to(self, machine_mm, z_mm=5):
        dx_mm, dy_mm, dz_mm = np.subtract([*machine_mm, z_mm], self.sorter.head[:3]).tolist()
        assert self.do("jog", dx_mm=dx_mm, dy_mm=dy_mm, dz_mm=dz_mm)[0] == 200
        self.wait_until_ready()

    def _run(self, **options):
        with contextlib.suppress(typer.Exit):
            run.command(**options)

    def _serve(self, controls):
        dashboard = Dashboard(controls, port=0)
        self.controls = controls
        self.url = dashboard.url
        return dashboard

    def _frames(self, *_):
        rng = np.random.default_rng(0)
        while not self.ending:
            time.sleep(0.1)
            if self.stalled:
                continue
            if self.picture is None:
                yield Miss("camera 0 gives no frames; trying again")
                continue
            image = self.picture.copy()
            image[0] = rng.integers(100, 110, image[0].shape)  # a live camera never repeats itself
            yield Frame(image, time.perf_counter())

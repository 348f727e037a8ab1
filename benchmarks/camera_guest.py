"""The camera's side of camera.py: the app's work for each frame, with its instructions counted.

The clock runs at 30 frames/s. The sensor, the NPU, the display and the UART cost nothing.
"""

import pickle
import re
import sys
import tempfile
import time
from pathlib import Path

import cv2
import instructions

from boltseye.dashboard.routes import STATIC, make_app
from boltseye.device.menu import Menu
from boltseye.link.session import Session
from boltseye.live.controls import Controls
from boltseye.live.frames import Frame, RepeatWatch
from boltseye.live.loop import Loop
from boltseye.live.store import Store
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline

FRAME_S = 1 / 30
INSTRUCTIONS_PER_S = 1e9
POLL_S = int(re.search(r"POLL_MS = (\d+)", (STATIC / "main.js").read_text("utf-8"))[1]) / 1000
INPUT_SIZES = {"detector": (640, 384), "gauge": (80, 48)}


def send(value):
    pickle.dump(value, sys.stdout.buffer)
    sys.stdout.buffer.flush()


class Npu:
    """A network that the other side runs."""

    uncounted = 0  # instructions spent on that, by all of them

    def __init__(self, role, metadata):
        self.name = role
        self.metadata = metadata
        self.input_size = INPUT_SIZES[role]
        self.output_shapes = {}
        self.busy_s = 0.0

    def run(self, images):
        start = instructions.count()
        send((self.name, images))
        outputs = pickle.load(sys.stdin.buffer)
        Npu.uncounted += instructions.count() - start
        return outputs


class Panel:
    def taps(self):
        return []

    def show(self, bgr):
        bgr.copy()


class App:
    def __init__(self, folder):
        self.time_s = 0.0
        self._work_began = 0
        self._store = Store(folder)

    def now_s(self):
        """Within one piece of work, the clock goes by its instructions."""
        return self.time_s + (instructions.count() - Npu.uncounted - self._work_began) / INSTRUCTIONS_PER_S

    def open(self, metadata):
        self._networks = {role: Npu(role, metadata[role]) for role in metadata}

    def begin(self, calibration_json):
        path = self._store.folder / "counted.json"
        path.write_text(calibration_json, "utf-8")
        networks = self._networks
        self._loop = Loop(
            Pipeline(Calibration.load(path), model=networks["detector"], gauge=networks["gauge"])
        )
        controls = Controls(self._loop, self._store)
        controls.has_slow_processor = True
        self._repeats = RepeatWatch()
        self._session = Session()
        self._menu = Menu(Panel(), controls, list, list, list, float)
        self._browser = make_app(controls).test_client()
        self._polled_s = self.time_s
        self._seen = 0

    def frame(self, image):
        """The instructions of each of camera.py's columns."""
        self.time_s += FRAME_S
        self._frame = Frame(image, self.time_s)
        counts = []
        for work in (self._step, self._link, self._menu.update, self._poll):
            self._work_began = instructions.count() - Npu.uncounted
            work()
            counts.append(instructions.count() - Npu.uncounted - self._work_began)
        return counts

    def _step(self):
        self._scene = self._loop.pipeline.step(self._frame.image, self.time_s)

    def _link(self):
        """And the loop's own share."""
        self._repeats.passed(self._frame)
        self._loop.publish(self._frame, self._scene)
        self._session.offer(self._scene)
        self._session.receive(b"", self.time_s)
        self._session.transmit(self.time_s)

    def _poll(self):
        """As the page does on its Live tab. Reading the answer is the browser's work."""
        if self.time_s - self._polled_s >= POLL_S:
            self._polled_s = self.time_s
            answer = self._browser.get(f"/state?seen={self._seen}&tab=live")
            answer.get_data()
            start = instructions.count()
            view = answer.json["view"]
            Npu.uncounted += instructions.count() - start
            if view:
                self._seen = view["number"]


def main():
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        app = App(Path(folder))
        time.monotonic = app.now_s
        while sys.stdin.buffer.peek(1):
            request, value = pickle.load(sys.stdin.buffer)
            send((None, getattr(app, request)(value)))


if __name__ == "__main__":
    main()

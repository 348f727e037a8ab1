"""Makes docs/images/dashboard.png: the dashboard on the rendered reference picture. Needs chromium."""

import shutil
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from boltseye import Calibration, Pipeline, read_image
from boltseye.dashboard import Dashboard
from boltseye.diagnostics import reference
from boltseye.link.session import Session
from boltseye.live.controls import Controls
from boltseye.live.frames import Frame
from boltseye.live.line import Line
from boltseye.live.loop import Loop
from boltseye.live.store import Store
from boltseye.simulation.controller import Controller

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "dashboard.png"


class SorterPort:
    """The sorter's firmware, kept up with the wall clock."""

    baud, lost_writes, reopenings = 115200, 0, 0

    def __init__(self):
        self._sorter, self._start_s = Controller(), time.perf_counter()
        self.write = self._sorter.write

    def read(self):
        self._sorter.run_until(time.perf_counter() - self._start_s)
        return self._sorter.read()


image = read_image(reference.PICTURE)
loop = Loop(Pipeline(Calibration(reference.CAMERA)), Line(SorterPort(), Session()))
for _ in loop.run(Frame(image, time.perf_counter(), "rendered scene") for _ in range(30)):
    pass
with Dashboard(Controls(loop, Store(Path("boltseye-data")))) as dashboard, sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1360, "height": 900}, locale="en-GB")
    page.goto(dashboard.url)
    page.wait_for_selector("#map .part")
    page.screenshot(path=PICTURE)

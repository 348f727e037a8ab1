"""Makes docs/images/dashboard.png: the dashboard on the rendered reference picture. Needs chromium."""

import shutil
import threading
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from boltseye import Calibration, Pipeline, read_image
from boltseye.dashboard import Dashboard
from boltseye.diagnostics import reference
from boltseye.link.messages import Home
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

    baud, lost_writes = 115200, 0

    def __init__(self):
        self._sorter = Controller()
        self._start_s = time.perf_counter()
        self.write = self._sorter.write

    def read(self):
        self._sorter.run_until(time.perf_counter() - self._start_s)
        return self._sorter.read()


def frames():
    image = read_image(reference.PICTURE)
    while not done.wait(0.03):
        yield Frame(image, time.perf_counter())


done = threading.Event()
loop = Loop(Pipeline(Calibration(reference.CAMERA, touched=True)), Line(SorterPort(), Session()))
controls = Controls(loop, Store(Path("boltseye-data")))
threading.Thread(target=lambda: all(loop.run(frames()))).start()
try:
    with Dashboard(controls) as dashboard, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 900}, locale="en-GB")
        page.goto(dashboard.url)
        page.wait_for_selector("#link-state:has-text('unhomed')")
        controls.command(Home())
        page.wait_for_selector("#link-state:has-text('ready')")
        page.click("#parts tbody tr")
        page.wait_for_selector("#overlay .chosen")
        page.screenshot(path=PICTURE)
finally:
    done.set()

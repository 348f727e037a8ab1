"""The app on the MaixCAM2: its hardware, joined to the same loop that `boltseye run` uses."""

import contextlib
import logging
import time
from dataclasses import replace
from itertools import islice
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from maix import app, sys

from boltseye import __version__
from boltseye.dashboard import Dashboard
from boltseye.dashboard.server import LOOPBACK
from boltseye.detection.npu import NpuNetwork
from boltseye.device import screen
from boltseye.device.bundled import BINS, CALIBRATION, LEARNED, LINK, PARTS, bundled
from boltseye.device.config import KNOBS, Config, find_calibration, find_config
from boltseye.device.doctor import examine
from boltseye.device.hardware import ImageSensor, Panel, Uart, open_store, screen_language
from boltseye.device.menu import Menu
from boltseye.diagnostics.bench import Bench
from boltseye.diagnostics.recording import Recording
from boltseye.errors import UserError
from boltseye.files import write_atomically
from boltseye.live.controls import Controls, Knob
from boltseye.live.endings import stopping_at_the_end
from boltseye.live.frames import GUESSED_DELAY_MS, Frame
from boltseye.live.loop import Loop
from boltseye.live.names import Names
from boltseye.live.setup import open_line
from boltseye.live.store import Store
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline

ADDRESS_FILE = "dashboard.txt"
FIRST_FRAME_TRIES = 4
LOG_BYTES = 500_000  # and as much again in one older file
SLOW = "Running on the CPU, slowly. Convert the models to use the NPU."

log = logging.getLogger("boltseye")


class CameraControls(Controls):
    """Adds the camera's own settings, and keeps every change."""

    knobs = KNOBS
    keeps_settings = True
    has_slow_processor = True
    focal_share = 0.62  # computed from the data sheets: all three stock lenses lie within 4% of it

    def __init__(self, loop: Loop, store: Store, names: Names, sensor: ImageSensor) -> None:
        super().__init__(loop, store, names)
        self._sensor = sensor

    def value_of(self, knob: Knob) -> Any:
        return getattr(self._sensor.config, knob.name)

    def _apply(self, knob: Knob, value: Any) -> None:
        config = replace(self._sensor.config, **{knob.name: value})
        config.save(self.store.settings)
        self._sensor.config = config
        self.loop.pipeline.settings = config.pipeline_settings


def main() -> int:
    """There is no console to look at, so a failure stays on the screen."""
    store = open_store()
    panel = Panel()
    language = screen_language()
    try:
        _keep_log(store.log)
        log.info("boltseye %s starts", __version__)
        panel.show(screen.compose(screen.text_page(["Starting..."], language), None, "boltseye", []))
        with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
            _run(store, panel, stack)
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, UserError))
        lines = ["Stopped.", str(error), f"The log is {store.log}. The Func key exits."]
        panel.show(screen.compose(screen.text_page(lines, language), None, "boltseye", []))
        while not app.need_exit():
            time.sleep(0.1)
        return 1
    return 0


def _run(store: Store, panel: Panel, stack: contextlib.ExitStack) -> None:
    config = find_config(store, bundled(LINK))
    port = stack.enter_context(contextlib.closing(Uart(config.uart, config.baud)))
    recorded = config.record == "on"
    if recorded:  # for this run only, or it would fill the card
        config = replace(config, record="off")
        config.save(store.settings)
    notices: list[str] = []
    sensor = stack.enter_context(contextlib.closing(_open_sensor(config, notices)))
    calibration, problem = _open_calibration(store, sensor)
    pipeline = _open_pipeline(calibration, sensor, notices)
    for notice in filter(None, [*notices, problem]):
        log.warning(notice)
    names = Names(pipeline, store)
    line = open_line(port, config.link, pipeline, bundled(BINS), log.info)
    recorder = None
    if recorded:
        folder = store.new_recording()
        recorder = Recording(folder, lambda: loop.pipeline, config.baud, bundled(PARTS), log.warning)
    loop: Loop = Loop(pipeline, line, recorder=recorder, survives=True, landmarks_file=store.landmarks)
    controls = CameraControls(loop, store, names, sensor)
    controls.notices = notices
    controls.setup.problem = problem or controls.setup.problem
    dashboard = stack.enter_context(Dashboard(controls, config.dashboard_host))

    def urls() -> list[str]:
        if config.dashboard_host == LOOPBACK:
            return [dashboard.url]
        by_interface = sorted(sys.ip_address().items(), reverse=True)  # wlan, then usb, then eth
        return [dashboard.url_at(address) for _, address in by_interface if address not in ("", LOOPBACK)]

    def doctor() -> list[str]:
        line.halt()
        return examine(store, loop.pipeline, sensor, line)

    def bench() -> list[str]:
        line.halt()
        delay_ms = sensor.config.sensor_delay_ms or GUESSED_DELAY_MS
        lines = Bench.run(loop.pipeline, baud=config.baud, sensor_delay_ms=delay_ms).lines()
        write_atomically(store.bench_report, "\n".join([*lines, ""]).encode())
        return lines

    # The address holds the key to the machine, so it goes in no log: users pass those around.
    write_atomically(store.folder / ADDRESS_FILE, "\n".join([*urls(), ""]).encode())
    stack.callback((store.folder / ADDRESS_FILE).unlink, missing_ok=True)
    stack.enter_context(stopping_at_the_end(line.shut))
    menu = Menu(
        panel, controls, urls, doctor, bench, lambda: sensor.config.board_thickness_mm, screen_language()
    )
    last_miss = None
    for _ in loop.run(sensor.frames()):
        if loop.miss and loop.miss != last_miss:  # once for a run of them: the log is on flash
            log.warning(loop.miss.reason)
        last_miss = loop.miss
        menu.update()


def _open_sensor(config: Config, notices: list[str]) -> ImageSensor:
    """A size that gives no pictures must not keep the user from the dashboard, where it is changed."""
    if config.frame_size == Config.frame_size:
        return ImageSensor(config)
    with contextlib.suppress(UserError):
        sensor = ImageSensor(config)
        if any(isinstance(frame, Frame) for frame in islice(sensor.frames(), FIRST_FRAME_TRIES)):
            return sensor
        sensor.close()
    notices.append(f"The camera cannot give {config.frame_size}, and runs at {Config.frame_size}.")
    sensor = ImageSensor(replace(config, frame_size=Config.frame_size))
    sensor.config = config  # the stored size stays until the user changes it
    return sensor


def _open_calibration(store: Store, sensor: ImageSensor) -> tuple[Calibration | None, str]:
    """Or why there is none: the app runs on, so that the user can calibrate again."""
    try:
        return find_calibration(store, bundled(CALIBRATION), sensor.size), ""
    except UserError as error:
        return None, f"Pixels only: {error}"


def _open_pipeline(calibration: Calibration | None, sensor: ImageSensor, notices: list[str]) -> Pipeline:
    pipeline = Pipeline(
        calibration,
        catalogue=bundled(PARTS),
        learned=bundled(LEARNED),
        settings=sensor.config.pipeline_settings,
    )
    if not all(isinstance(network, NpuNetwork) for network in pipeline.networks):
        notices.append(SLOW)
    return pipeline


def _keep_log(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    console = logging.StreamHandler()
    console.setLevel(logging.ERROR)  # the launcher may send it to a file that nothing trims
    log.addHandler(file)
    log.addHandler(console)
    log.setLevel(logging.INFO)

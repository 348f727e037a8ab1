"""The app on the MaixCAM2: its hardware, joined to the same loop that `boltseye run` uses."""

import contextlib
import logging
import time
from dataclasses import replace
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from maix import app, sys

from boltseye import __version__
from boltseye.dashboard import Dashboard
from boltseye.dashboard.server import LOOPBACK
from boltseye.device import screen
from boltseye.device.config import KNOBS, Config, find_calibration
from boltseye.device.doctor import examine
from boltseye.device.hardware import Panel, Sensor, Uart
from boltseye.device.menu import Menu
from boltseye.device.npu import NpuNetwork, open_network
from boltseye.diagnostics.bench import Bench
from boltseye.diagnostics.recording import Recording
from boltseye.errors import UserError
from boltseye.files import write_atomically
from boltseye.link.bin_table import load_bins
from boltseye.link.session import Session
from boltseye.live.controls import Controls, Knob
from boltseye.live.line import Line
from boltseye.live.loop import Loop
from boltseye.live.store import Store
from boltseye.live.words import describe_event
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline

LOG_BYTES = 500_000  # and as much again in one older file
SLOW = "Running on the CPU, slowly. Convert the models to use the NPU."

log = logging.getLogger("boltseye")


class CameraControls(Controls):
    """Adds the camera's own settings, and keeps every change."""

    knobs = KNOBS

    def __init__(self, loop: Loop, store: Store, sensor: Sensor) -> None:
        super().__init__(loop, store)
        self._sensor = sensor

    def value_of(self, knob: Knob) -> Any:
        return getattr(self._sensor.config, knob.name)

    def _apply(self, knob: Knob, value: Any) -> None:
        config = replace(self._sensor.config, **{knob.name: value})
        config.save(self.store.settings)
        self._sensor.config, self.loop.pipeline.settings = config, config.pipeline_settings

    def _adopt(self, calibration: Calibration) -> None:
        super()._adopt(calibration)
        self.notices = [notice for notice in self.notices if notice == SLOW]


def main(bundle: Path) -> int:
    """`bundle` is the app's folder. There is no console to look at, so a failure stays on the screen."""
    store, panel = Store(Path(app.get_share_path()) / "boltseye"), Panel()
    try:
        _keep_log(store.log)
        log.info("boltseye %s starts", __version__)
        panel.show(screen.compose(screen.text_page(["Starting..."]), None, "boltseye", []))
        with contextlib.ExitStack() as stack:
            _run(bundle, store, panel, stack)
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, UserError))
        lines = ["Stopped.", str(error), f"The log is {store.log}. The Func key exits."]
        panel.show(screen.compose(screen.text_page(lines), None, "boltseye", []))
        while not app.need_exit():
            time.sleep(0.1)
        return 1
    return 0


def _run(bundle: Path, store: Store, panel: Panel, stack: contextlib.ExitStack) -> None:
    config = Config.load(store.settings)
    port = stack.enter_context(contextlib.closing(Uart(config.uart, config.baud)))
    line = Line(port, Session(config.link, config.baud), lambda event: log.info(describe_event(event)))
    stack.callback(line.shut)
    if recorded := config.record == "on":  # for this run only, or it would fill the card
        config = replace(config, record="off")
        config.save(store.settings)
    sensor = stack.enter_context(contextlib.closing(Sensor(config)))
    loop, notices = _make_loop(bundle, store, config, line, recorded)
    controls = CameraControls(loop, store, sensor)
    controls.notices = notices
    dashboard = stack.enter_context(Dashboard(controls, config.dashboard_host))

    def urls() -> list[str]:
        if config.dashboard_host == LOOPBACK:
            return [dashboard.url]
        by_interface = sorted(sys.ip_address().items(), reverse=True)  # wlan, then usb, then eth
        return [dashboard.url_at(address) for _, address in by_interface if address not in ("", LOOPBACK)]

    def doctor() -> list[str]:
        line.halt()
        return examine(bundle, store, loop.pipeline, sensor, line)

    def bench() -> list[str]:
        line.halt()
        lines = Bench.run(
            loop.pipeline, baud=config.baud, sensor_delay_ms=sensor.config.sensor_delay_ms
        ).lines()
        write_atomically(store.bench_report, "\n".join([*lines, ""]).encode())
        return lines

    print("Dashboard:", *urls(), flush=True)  # not in the log, which users pass around
    menu = Menu(panel, controls, urls, doctor, bench, lambda: sensor.config.board_thickness_mm)
    last_miss = None
    for _ in loop.run(sensor.frames()):
        if loop.miss and loop.miss != last_miss:  # once for a run of them: the log is on flash
            log.warning(loop.miss.reason)
        last_miss = loop.miss
        menu.update()


def _make_loop(
    bundle: Path, store: Store, config: Config, line: Line, recorded: bool
) -> tuple[Loop, list[str]]:
    networks = detector, gauge = [open_network(bundle / role) for role in ("detector", "gauge")]
    notices = [] if all(isinstance(network, NpuNetwork) for network in networks) else [SLOW]
    try:
        calibration = find_calibration(store, bundle / "calibration.json", config.size)
    except UserError as error:  # it runs on, so that the user can calibrate again
        calibration = None
        notices.append(f"Pixels only: {error}")
    for notice in notices:
        log.warning(notice)
    parts = bundle / "parts.toml" if (bundle / "parts.toml").exists() else None
    pipeline = Pipeline(
        calibration, model=detector, gauge=gauge, catalogue=parts, settings=config.pipeline_settings
    )
    if (bins := bundle / "bins.toml").exists():
        line.set_bins(load_bins(bins, pipeline.detector.kinds))
    recorder = None
    if recorded:
        recorder = Recording(store.new_recording(), lambda: loop.pipeline, config.baud, parts, log.warning)
    loop: Loop = Loop(pipeline, line, recorder=recorder, survives=True)
    return loop, notices


def _keep_log(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    console = logging.StreamHandler()
    console.setLevel(logging.ERROR)  # the launcher may send it to a file that nothing trims
    log.addHandler(file)
    log.addHandler(console)
    log.setLevel(logging.INFO)

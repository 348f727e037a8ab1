"""The app's settings and calibration, kept outside its folder so that reinstalling leaves them alone."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from boltseye.errors import UserError
from boltseye.files import check_version, write_atomically
from boltseye.link.modes import Mode
from boltseye.link.wire import BAUD
from boltseye.live.controls import THRESHOLDS, Knob
from boltseye.live.store import Store
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.solver import MAX_THICKNESS_MM
from boltseye.pipeline import Settings
from boltseye.text_files import read_json

VERSION = 1
MAX_FILE_BYTES = 100_000
# UART0 is the console, and UART2 has been reported to reboot the board.
UART_PINS = {4: ("A21", "A22"), 1: ("A30", "A31"), 3: ("B2", "B3")}  # TX, RX
FRAME_SIZES = ("1024x576", "1280x720", "1920x1080", "2560x1440")  # the sensor's shape: no crop, no stretch

KNOBS = (
    *THRESHOLDS,
    Knob("exposure_us", "Exposure, µs (0 is automatic)", 0, 33_000, 100),
    Knob("gain", "Gain, with a set exposure", 1, 16, 0.1),
    Knob("fill_light", "Fill light", choices=("off", "on")),
    Knob("sensor_delay_ms", "Sensor delay, ms (0 is unknown)", 0, 500, 1),
    Knob("readout_ms", "Rolling shutter, ms", -200, 200, 1),
    Knob("board_thickness_mm", "Board thickness for the touch screen, mm", 0, MAX_THICKNESS_MM),
    Knob("frame_size", "Picture size (at the next start)", choices=FRAME_SIZES),
    Knob("link", "Link mode (at the next start)", choices=tuple(mode.value for mode in Mode)),
    Knob("baud", "Baud rate (at the next start)", choices=(9600, 57600, BAUD, 230400, 460800, 921600)),
    Knob("uart", "UART (at the next start)", choices=tuple(UART_PINS)),
    Knob("record", "Record one run (at the next start)", choices=("off", "on")),
)
# Only in the file: changing it from a browser would lock that browser out.
FILE_ONLY = (Knob("dashboard_host", "", choices=("0.0.0.0", "127.0.0.1")),)


@dataclass(frozen=True)
class Config:
    min_score: float = Settings.min_score
    max_overlap: float = Settings.max_overlap
    gripper_radius_mm: float = Settings.gripper_radius_mm
    obstruction_mm: float = Settings.obstruction_mm
    own_class_height_mm: float = Settings.own_class_height_mm
    exposure_us: float = 0
    gain: float = 1
    fill_light: str = "off"
    sensor_delay_ms: float = 0  # unknown, until the user enters what the doctor measures
    readout_ms: float = 30  # an estimate: at its highest rate a sensor reads rows for nearly a whole frame
    board_thickness_mm: float = 0
    frame_size: str = "1280x720"
    link: str = Mode.TURNS.value
    baud: int = BAUD
    uart: int = 4
    record: str = "off"
    dashboard_host: str = "0.0.0.0"

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.frame_size.split("x")
        return int(width), int(height)

    @property
    def pipeline_settings(self) -> Settings:
        return Settings(
            self.min_score,
            self.max_overlap,
            gripper_radius_mm=self.gripper_radius_mm,
            obstruction_mm=self.obstruction_mm,
            own_class_height_mm=self.own_class_height_mm,
            readout_ms=self.readout_ms,
        )

    def changed(self, fields: dict[str, Any]) -> Self:
        knobs = {knob.name: knob for knob in (*KNOBS, *FILE_ONLY)}
        for name, value in fields.items():
            if name not in knobs:
                raise UserError(f"there is no setting {name!r}")
            knobs[name].check(value)
        return replace(self, **fields)

    def save(self, path: Path) -> None:
        """Only what the user changed, so that a later version's better defaults take effect."""
        defaults = asdict(Config())
        changed = {name: value for name, value in asdict(self).items() if value != defaults[name]}
        write_atomically(path, json.dumps({"version": VERSION} | changed, indent=2).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.exists():
            return cls()
        try:
            fields = read_json(path, MAX_FILE_BYTES)
            if not isinstance(fields, dict):
                raise UserError("expected a JSON object")
            check_version(fields.pop("version", None), VERSION, "settings file")
            return cls().changed(fields)
        except (UserError, ValueError) as error:
            raise UserError(f"{path}: {error}. Mend the file, or delete it for the defaults.") from None


def find_config(store: Store, bundled_link: Path | None) -> Config:
    config = Config.load(store.settings)
    if bundled_link and _is_new(store, bundled_link):
        config = config.changed({"link": bundled_link.read_text(encoding="ascii")})
        config.save(store.settings)
        _note_taken(store, bundled_link)
    return config


def find_calibration(store: Store, bundled: Path | None, size: tuple[int, int]) -> Calibration | None:
    if bundled and _is_new(store, bundled, _in_newest_version):
        store.save_calibration(Calibration.load(bundled))
        _note_taken(store, bundled)
    if not store.calibration.exists():
        return None
    calibration = Calibration.load(store.calibration)
    calibration.require_size(size)
    return calibration


def _in_newest_version(calibration: Path) -> bytes:
    """A later release bundles the same calibration as other bytes."""
    return Calibration.load(calibration).to_json().encode()


def _is_new(store: Store, bundled: Path, read: Callable[[Path], bytes] = Path.read_bytes) -> bool:
    """What a bundle brings is taken over once, so that it never undoes a change made on the camera since."""
    taken = _copy_of(store, bundled)
    return not taken.exists() or read(taken) != read(bundled)


def _note_taken(store: Store, bundled: Path) -> None:
    write_atomically(_copy_of(store, bundled), bundled.read_bytes())


def _copy_of(store: Store, bundled: Path) -> Path:
    return store.folder / f"{bundled.stem}.bundled{bundled.suffix}"

"""The camera, fill light, UART and touch screen, each behind a few calls that keep MaixPy's quirks in."""

import contextlib
import logging
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from maix import app, camera, display, err, gpio, image, pinmap, touchscreen, uart

from boltseye.device.config import UART_PINS, Config
from boltseye.errors import UserError
from boltseye.lettering import chinese_font
from boltseye.live.frames import Frame, Miss, RepeatWatch
from boltseye.live.store import Store

FRAMES_PER_S = 30  # picks the full-resolution sensor mode; the picture shifts between modes
READ_TIMEOUT_MS = 300  # no thread runs while a read blocks
MISSES_BEFORE_REOPENING = 5
SETTLING_FRAMES = 10
REOPEN_S = 0.5
MAX_TOUCH_EVENTS = 500

log = logging.getLogger(__name__)


def open_store() -> Store:
    """Outside any app's folder, so that reinstalling leaves it alone."""
    return Store(Path(app.get_share_path()) / "boltseye")


def screen_language() -> str:
    """The system's own, from Settings > Language. Chinese needs a font, which the system has."""
    return app.get_sys_config_kv("language", "locale", "en") if chinese_font(16) else "en"


class ImageSensor:
    """Only the loop's thread calls it. Others replace `config`, which takes effect at the next frame."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.size = config.size
        self._applied: Config | None = None
        self._unsettled = 0  # frames still to throw away
        self._camera: camera.Camera | None = None  # never a closed one: a read would open it in another mode
        _mux("B25", "GPIOB25")
        self.light = gpio.GPIO("GPIOB25", gpio.Mode.OUT)
        try:
            self._open()
        except RuntimeError as error:
            raise UserError(
                f"the camera does not open at {config.frame_size} ({error}); "
                "check its cable, and stop other apps"
            ) from None

    def frames(self) -> Iterator[Frame | Miss]:
        """Until the app is asked to exit. A camera that fails or freezes is opened again."""
        misses = 0
        repeats = RepeatWatch()
        while not app.need_exit():
            try:
                if misses and misses % MISSES_BEFORE_REOPENING == 0:
                    self._open()
                pixels, read_s = self.read()
            except RuntimeError as error:
                misses += 1
                yield Miss(f"the camera gave no frame ({error})")
                time.sleep(1 / FRAMES_PER_S)
            else:
                frame = Frame.read_at(pixels, read_s, self.config.sensor_delay_ms or None)
                for outcome in repeats.passed(frame):
                    misses = misses + 1 if isinstance(outcome, Miss) else 0
                    yield outcome

    def read(self) -> tuple[np.ndarray, float]:
        """The next frame to arrive, and when it did. One that has waited in the queue has no known age."""
        if not self._camera:
            raise RuntimeError("it does not open")
        self._apply(self._camera, self.config)
        while self._unsettled:  # `skip_frames` would wait for ever on a silent camera
            self._camera.read(block=True, block_ms=READ_TIMEOUT_MS)
            self._unsettled -= 1
        self._camera.read(block=False)
        picture = self._camera.read(block=True, block_ms=READ_TIMEOUT_MS)
        read_s = time.perf_counter()
        if picture is None:
            raise RuntimeError("nothing was read")
        return image.image2cv(picture, ensure_bgr=False, copy=False), read_s

    def close(self) -> None:
        self.light.value(0)
        self._close_camera()

    def _close_camera(self) -> None:
        closing = self._camera
        self._camera = None
        if closing:
            closing.close()

    def _open(self) -> None:
        self._close_camera()
        self._applied = None
        self._unsettled = SETTLING_FRAMES
        self._camera = camera.Camera(*self.size, image.Format.FMT_BGR888, fps=FRAMES_PER_S)

    def _apply(self, opened: camera.Camera, config: Config) -> None:
        if config is self._applied:
            return
        if config.exposure_us >= 1:
            opened.exposure(round(config.exposure_us))
            opened.gain(round(1024 * config.gain))
        else:
            opened.exp_mode(camera.AeMode.Auto)
        self.light.value(int(config.fill_light == "on"))
        self._applied = config


class Uart:
    """A `Port`. After a failure it is opened anew. What was lost is not sent late: a newer scene follows."""

    def __init__(self, number: int, baud: int) -> None:
        self.name = f"/dev/ttyS{number}"
        self.baud = baud
        self.lost_writes = 0
        for pin, role in zip(UART_PINS[number], ("TX", "RX"), strict=True):
            _mux(pin, f"UART{number}_{role}")
        try:
            self._uart = uart.UART(self.name, baud)  # this also stops the system's own listener there
        except RuntimeError as error:
            raise UserError(f"cannot open {self.name} ({error})") from None
        self._failed_s = -REOPEN_S

    def read(self) -> bytes:
        """Only as many as are waiting: any other read sleeps, and ignores its time-out."""
        if self._is_open():
            with contextlib.suppress(RuntimeError):
                waiting = self._uart.available(0)
                if waiting >= 0:
                    return self._uart.read(waiting, 0) if waiting else b""
            self._fail("read")
        return b""

    def write(self, data: bytes) -> None:
        """The errors are 6 and 14, which look like counts. No packet is that short."""
        if not self._is_open():
            self.lost_writes += 1
        elif self._uart.write(bytes(data)) != len(data):
            self.lost_writes += 1
            self._fail("write")

    def close(self) -> None:
        if self._uart:
            self._uart.close()
            self._uart = None

    def _fail(self, action: str) -> None:
        log.warning("%s: a %s failed", self.name, action)
        self.close()
        self._failed_s = time.perf_counter()

    def _is_open(self) -> bool:
        if not self._uart and time.perf_counter() > self._failed_s + REOPEN_S:
            try:
                self._uart = uart.UART(self.name, self.baud)
            except RuntimeError:
                self._failed_s = time.perf_counter()
        return bool(self._uart)


class Panel:
    def __init__(self) -> None:
        self._display = display.Display()
        self._pressed_at: tuple[int, int] | None = None
        try:
            self._touch = touchscreen.TouchScreen()
        except RuntimeError as error:
            log.warning("no touch screen (%s); use the dashboard", error)
            self._touch = None

    def show(self, bgr: np.ndarray) -> None:
        self._display.show(image.cv2image(bgr, bgr=True, copy=True))

    def taps(self) -> list[tuple[tuple[int, int], tuple[int, int]]]:
        """Where each touch since the last call began and ended."""
        taps = []
        for _ in range(MAX_TOUCH_EVENTS):
            if not (self._touch and self._touch.available(0)):
                break
            x, y, pressed = self._touch.read()
            if self._pressed_at and not pressed:
                taps.append((self._pressed_at, (x, y)))
            self._pressed_at = (self._pressed_at or (x, y)) if pressed else None
        return taps


def _mux(pin: str, function: str) -> None:
    if pinmap.set_pin_function(pin, function) != err.Err.ERR_NONE:
        raise UserError(
            f"pin {pin} cannot be {function}; this app needs a MaixCAM2 with MaixPy 4.12 or later"
        )

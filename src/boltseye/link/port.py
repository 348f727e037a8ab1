"""A PC's serial port that never blocks, and comes back by itself when the cable does."""

import contextlib
import queue
import threading
from typing import TYPE_CHECKING, Self

from boltseye.errors import UserError
from boltseye.link.wire import BAUD

if TYPE_CHECKING:
    from serial import Serial

MAX_BAUD = 4_000_000
READ_BYTES = 4096
REOPEN_S = 0.2
WRITE_TIMEOUT_S = 0.5  # well above the longest burst


def describe_ports() -> str:
    from serial.tools.list_ports import comports

    ports = [
        port.device if port.description == "n/a" else f"{port.device} ({port.description})"
        for port in sorted(comports())
    ]
    return (
        f"The ports here are: {', '.join(ports)}" if ports else "This computer has no serial ports just now"
    )


class SerialPort:
    """`name` is a device (COM3, /dev/ttyUSB0) or a pyserial URL (loop://, socket://localhost:7000).

    It must open at first. If it vanishes later, reads are empty and writes are lost until it is back.
    A thread does the opening, writing and closing, since pyserial can block in each whatever its timeouts.
    """

    def __init__(self, name: str, baud: int = BAUD) -> None:
        if not 0 < baud <= MAX_BAUD:
            raise UserError(f"the baud rate is from 1 to {MAX_BAUD}, not {baud}")
        self.name = name
        self.baud = baud
        self.lost_writes = 0
        try:
            self._serial: Serial | None = self._open()
        except (OSError, ValueError) as error:
            raise UserError(
                f"cannot open {name}: it is missing, or another program has it ({error}). {describe_ports()}."
            ) from error
        self._waiting = b""
        self._closing = False
        self._changed = threading.Condition()  # guards the three above
        self._thread = threading.Thread(target=self._serve, args=(self._serial,), name=name, daemon=True)
        self._thread.start()

    @property
    def is_open(self) -> bool:
        return self._serial is not None

    def read(self) -> bytes:
        """The bytes that have arrived, if any."""
        with self._changed:
            try:
                return self._serial.read(READ_BYTES) if self._serial else b""
            except OSError:
                self._serial = None
                self._changed.notify()
                return b""

    def write(self, data: bytes) -> None:
        """Start sending. If the line is stuck, the newest write wins: the link repeats whatever matters."""
        with self._changed:
            if data:
                if self._waiting or not self._serial:
                    self.lost_writes += 1
                self._waiting = data if self._serial else b""
                self._changed.notify()

    def close(self) -> None:
        """Lets the last write finish first."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(3 * WRITE_TIMEOUT_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> "Serial":
        import serial

        return serial.serial_for_url(
            self.name, self.baud, timeout=0, write_timeout=WRITE_TIMEOUT_S, exclusive=True
        )

    def _serve(self, line: "Serial | None") -> None:
        while line:
            self._write_until_lost(line)
            with self._changed:
                self._serial = None
                self._waiting = b""
            with contextlib.suppress(OSError):
                line.close()
            line = self._reopen()

    def _write_until_lost(self, line: "Serial") -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing or not self._serial)
                data = self._waiting
                self._waiting = b""
            if not data:
                return
            try:
                line.write(data)
            except (OSError, queue.Full):  # a timeout too: what is stuck in the buffers must not arrive late
                self.lost_writes += 1
                with contextlib.suppress(Exception):  # termios has an error class of its own
                    line.reset_output_buffer()
                return

    def _reopen(self) -> "Serial | None":
        while True:
            with self._changed:
                if self._changed.wait_for(lambda: self._closing, REOPEN_S):
                    return None
            with contextlib.suppress(Exception):  # a device that is half there fails in many ways
                line = self._open()
                self._serial = line
                return line

"""UART4 is wired to the world's `uart`: a pty, "loopback", or nothing."""

import contextlib
import os
import tty
from enum import Enum

from maix import _world

BITS = Enum("BITS", "BITS_8")
PARITY = Enum("PARITY", "PARITY_NONE")
STOP = Enum("STOP", "STOP_1")
FLOW_CTRL = Enum("FLOW_CTRL", "FLOW_CTRL_NONE")
_RATES = (9600, 19200, 38400, 57600, 115200, 230400, 460800, 500000, 576000, 921600, 1000000)
_NOT_OPEN, _IO_ERROR = 6, 14


class UART:
    def __init__(
        self,
        port="",
        baudrate=115200,
        databits=BITS.BITS_8,
        parity=PARITY.PARITY_NONE,
        stopbits=STOP.STOP_1,
        flow_ctrl=FLOW_CTRL.FLOW_CTRL_NONE,
    ):
        if port in ("/dev/ttyS0", "/dev/ttyS2"):
            raise _world.Misuse("the console, or the port that reboots the board")
        if baudrate not in _RATES or _world.get("uart_fails"):
            raise RuntimeError("open uart failed")
        muxed = {"UART4_TX", "UART4_RX"} <= set(_world.pins.values())
        self._wire = _world.get("uart") if port == "/dev/ttyS4" and muxed else None
        self._open, self._waiting, self._pty = True, b"", None
        if self._wire not in (None, "loopback"):
            self._pty = os.open(self._wire, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            tty.setraw(self._pty)

    def available(self, timeout=0):
        if not self._open:
            return -_NOT_OPEN
        with contextlib.suppress(BlockingIOError):
            self._waiting += os.read(self._pty, 4096) if self._pty else b""
        return len(self._waiting)

    def read(self, len=-1, timeout=0):
        """Returns at once, whatever the time-out."""
        if len < 0:
            raise _world.Misuse("this sleeps with every thread held, for as long as bytes keep coming")
        if len == 0 or self.available() < 0:
            raise RuntimeError("read failed")
        data, self._waiting = self._waiting[:len], self._waiting[len:]
        return data

    def write(self, data):
        """Errors are positive numbers, and may come after part of the data has gone."""
        if type(data) is not bytes:
            raise TypeError("incompatible function arguments")
        if not self._open:
            return _NOT_OPEN
        fails = _world.get("uart_fails")
        sent = data[: len(data) // 8] if fails else data
        if self._pty:
            os.write(self._pty, sent)
        elif self._wire:
            self._waiting += sent
        return _IO_ERROR if fails else len(data)

    def close(self):
        if self._open and self._pty:
            os.close(self._pty)
        self._open = False

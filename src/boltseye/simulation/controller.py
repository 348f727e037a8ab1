"""The sorter's firmware, run on this PC in virtual time.

This is the C that a Blue Pill runs, on the stand-in board of firmware/host/bench.c. It learns of the world
only by UART bytes and switches, and acts on it only by step pulses and the gripper's pin.
"""

import ctypes
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from dataclasses import dataclass
from enum import IntFlag
from functools import cache
from pathlib import Path
from typing import NamedTuple

from boltseye.link.wire import Fault, State
from boltseye.toolchain.firmware import load_host_library

_FINE = 10_000  # the firmware's units in a millimetre or a degree
_ENABLE, _GRIPPER, _LAMP = 1 << 8, 1 << 9, 1 << 10


class Switch(IntFlag):
    X_HOME = 1
    Y_HOME = 2
    Z_HOME = 4
    FAR_LIMITS = 8
    EMERGENCY_STOP = 16
    BUTTON = 32


class HeadPose(NamedTuple):
    """Where the step pulses have put the gripper's tip."""

    x_mm: float
    y_mm: float
    z_mm: float
    turn_deg: float


@dataclass(frozen=True)
class Claim:
    """The head is about to go for this track, on a record that the firmware takes to be so old."""

    time_s: float
    track_id: int
    age_s: float


@dataclass(frozen=True)
class Grip:
    time_s: float
    head: HeadPose


@dataclass(frozen=True)
class Release:
    """Over a bin, or wherever a fault or a restart found the head."""

    time_s: float
    head: HeadPose


@dataclass(frozen=True)
class Axis:
    """In millimetres and seconds; degrees for the turning axis."""

    low: float
    high: float
    speed: float
    acceleration: float
    step: float


@dataclass(frozen=True)
class Machine:
    """What firmware/boards/sorter/sorter_config.h says, and the firmware's own limits."""

    axes: tuple[Axis, ...]  # X, Y, Z, turn
    tray_mm: tuple[float, float, float, float]  # left, bottom, right, top
    bins_mm: tuple[tuple[float, float], ...]  # centres, by number: the reject bin first
    drop_heading_deg: float
    grip_s: float  # from the gripper's switching on to the lift
    tries: int
    tick_hz: int
    baud: int
    stale_on_tray_s: float
    stale_on_belt_s: float


class _CMachine(ctypes.Structure):
    _fields_ = (
        ("axes", c_int32 * 6 * 4),
        *((name, c_int32) for name in ("ticks_per_ms", "baud", "home_switch_gap")),
        ("tray", c_int32 * 4),
        *((name, c_int32) for name in ("press", "grip_ms", "release_ms", "drop_heading", "tries")),
        *((name, c_int32) for name in ("bin_count", "rule_count")),
        ("bins", POINTER(c_int32 * 2)),
    )


class _CPanel(ctypes.Structure):
    _fields_ = (
        ("ticks", c_int64),
        ("steps", c_int32 * 4),
        ("pulses", c_int32),
        *((name, c_uint32) for name in ("outputs", "forced_on", "forced_off")),
        *((name, c_int32) for name in ("stalled", "state", "fault")),
        *((name, c_int32) for name in ("claims", "claimed_track", "claimed_age_ms")),
    )


@cache
def _library(config: Path | None) -> ctypes.CDLL:
    library = load_host_library(config)
    library.bench_machine.restype = POINTER(_CMachine)
    library.bench_size.restype = library.bench_write.restype = library.bench_read.restype = c_size_t
    library.bench_write.argtypes = library.bench_read.argtypes = (c_void_p, c_char_p, c_size_t)
    library.bench_run_until.restype, library.bench_run_until.argtypes = c_bool, (c_void_p, c_int64)
    return library


@cache
def load_machine(config: Path | None = None) -> Machine:
    """The default machine, or the one that a user's copy of sorter_config.h describes."""
    library = _library(config)
    raw = library.bench_machine().contents
    left, bottom, right, top = (edge / _FINE for edge in raw.tray)
    return Machine(
        axes=tuple(
            Axis(low / _FINE, high / _FINE, speed * 1e3 / _FINE, accel * 1e6 / _FINE, travel / steps / _FINE)
            for steps, travel, speed, accel, low, high in raw.axes
        ),
        tray_mm=(left, bottom, right, top),
        bins_mm=tuple((x / _FINE, y / _FINE) for x, y in raw.bins[: raw.bin_count]),
        drop_heading_deg=raw.drop_heading / _FINE,
        grip_s=raw.grip_ms / 1000,
        tries=raw.tries,
        tick_hz=raw.ticks_per_ms * 1000,
        baud=raw.baud,
        stale_on_tray_s=library.bench_stale_ms(False) / 1000,
        stale_on_belt_s=library.bench_stale_ms(True) / 1000,
    )


class Controller:
    """A sorter that has just been switched on, at time 0, with its head wherever it was left.

    The home and limit switches are pressed by the head itself.
    """

    def __init__(self, head_mm: tuple[float, float, float] | None = None, config: Path | None = None) -> None:
        self.machine = load_machine(config)
        self._library = _library(config)
        self._bench = (c_int64 * (self._library.bench_size() // 8 + 1))()
        self._panel = _CPanel.from_buffer(self._bench)
        self._inbox = ctypes.create_string_buffer(4096)
        self.push_head(head_mm or (*self.machine.bins_mm[0], self.machine.axes[2].high))
        self.restart()

    def restart(self) -> None:
        """A reset, or a dip in the power. Virtual time goes on."""
        self._library.bench_restart(self._bench)

    def run_until(self, time_s: float) -> list[Claim | Grip | Release]:
        events: list[Claim | Grip | Release] = []
        panel, last_tick = self._panel, round(time_s * self.machine.tick_hz)
        claims, gripping = panel.claims, self.gripping
        while self._library.bench_run_until(self._bench, last_tick):
            if self.gripping != gripping:
                events.append((Grip if self.gripping else Release)(self.time_s, self.head))
            if panel.claims != claims:
                events.append(Claim(self.time_s, panel.claimed_track, panel.claimed_age_ms / 1000))
            claims, gripping = panel.claims, self.gripping
        return events

    def write(self, data: bytes) -> None:
        """Put bytes on the wire to the sorter. They arrive one by one, at the baud rate."""
        if self._library.bench_write(self._bench, data, len(data)) < len(data):
            raise OverflowError("more bytes are written than the line can carry")

    def read(self) -> bytes:
        """What has arrived from the sorter."""
        count = self._library.bench_read(self._bench, self._inbox, len(self._inbox))
        return ctypes.string_at(self._inbox, count)

    def hold(self, pressed: Switch | None = None, stuck_open: Switch | None = None) -> None:
        """Hold these switches down, and keep those from ever reading as pressed. Call it bare to let go."""
        self._panel.forced_on, self._panel.forced_off = pressed or 0, stuck_open or 0

    def push_head(self, to_mm: tuple[float, float, float]) -> None:
        """Move the head behind the firmware's back, as a hand or lost steps do."""
        for number, position_mm in enumerate(to_mm):
            self._panel.steps[number] = round(position_mm / self.machine.axes[number].step)

    def stall(self, stalled: bool = True) -> None:
        """Hang the main loop, and leave the timer running."""
        self._panel.stalled = stalled

    @property
    def time_s(self) -> float:
        return self._panel.ticks / self.machine.tick_hz

    @property
    def head(self) -> HeadPose:
        return HeadPose(
            *(steps * axis.step for steps, axis in zip(self._panel.steps, self.machine.axes, strict=True))
        )

    @property
    def pulses(self) -> int:
        """Step pulses so far, on all axes."""
        return self._panel.pulses

    @property
    def gripping(self) -> bool:
        return bool(self._panel.outputs & _GRIPPER)

    @property
    def motors_on(self) -> bool:
        return bool(self._panel.outputs & _ENABLE)

    @property
    def lamp_on(self) -> bool:
        return bool(self._panel.outputs & _LAMP)

    @property
    def state(self) -> State:
        return State(self._panel.state)

    @property
    def fault(self) -> Fault:
        return Fault(self._panel.fault)

"""A machine that stops by itself leaves the user a reason. The real firmware does the stopping."""

import time
from dataclasses import replace

import pytest
from live_parts import NUT, SorterPort, blank_frame, connected_controls, press_button

from boltseye.link.messages import Bins, Start, Stop
from boltseye.link.wire import State
from boltseye.live.frames import Frame, Miss
from boltseye.scene import CoordinateFrame, Pause, Scene
from boltseye.simulation.controller import Switch

IMAGE = blank_frame().image
OUT_OF_REACH = replace(NUT, track_id=7, x_mm=-300, pickable=True)
STANDING = replace(NUT, track_id=8, x_mm=60, y_mm=50, obstacle=True)


class Bench:
    """One simulated clock drives the program and the machine."""

    def __init__(self, folder, monkeypatch):
        self.now_s = 0.0
        self.is_cut = False
        monkeypatch.setattr(time, "perf_counter", lambda: self.now_s)
        monkeypatch.setattr(time, "sleep", self._sleep)
        monkeypatch.setattr(SorterPort, "read", lambda port: self._read(port.sorter))
        monkeypatch.setattr(SorterPort, "write", lambda port, data: self.is_cut or port.sorter.write(data))
        self.controls = connected_controls(folder)
        self.loop = self.controls.loop
        self.sorter = self.loop.line.port.sorter

    def _sleep(self, seconds):
        self.now_s += seconds

    def _read(self, sorter):
        sorter.run_until(max(self.now_s, sorter.time_s))
        return sorter.read()

    def show(self, seconds, parts=(), miss=False, cut=False, delay_ms=None, **fields):
        self.is_cut = cut
        self.loop.pipeline.step = lambda _, time_s: Scene(time_s, parts, CoordinateFrame.MACHINE, **fields)
        for _ in range(round(5 * seconds)):
            self.loop.wait(0.2)
            list(self.loop.run([Miss("no frame") if miss else Frame.read_at(IMAGE, self.now_s, delay_ms)]))

    def start(self):
        self.controls.command(Start())
        self.show(3)
        assert self.sorter.state == State.SORTING and not self.controls.alerts()


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path, monkeypatch)
    bench.show(1)
    return bench


@pytest.mark.parametrize(
    ("seconds", "trouble", "cause"),
    [
        (12, {"pause": Pause.OBSTRUCTED}, "wait for 10 s"),
        (12, {"miss": True}, "wait for 10 s"),
        (12, {"cut": True}, "wait for 10 s"),
        (3, {"pause": Pause.STOPPED}, "something large stayed"),
        (1, {"parts": (OUT_OF_REACH,), "belt_velocity": (50, 0)}, "sensor's delay"),
    ],
    ids=["refill", "no frames", "cut line", "backdrop", "belt"],
)
def test_the_cause_of_a_stop_is_told_until_the_next_start(bench, seconds, trouble, cause):
    bench.start()
    bench.show(seconds, **trouble)
    bench.show(8)
    (alert,) = bench.controls.alerts()
    assert bench.sorter.state == State.READY and cause in alert
    bench.start()


def test_a_start_that_an_obstacle_bars_for_long_is_told_too(bench):
    belt = {"parts": (STANDING,), "belt_velocity": (2, 0)}
    bench.show(1, **belt)
    bench.controls.command(Start())
    bench.show(12, **belt)
    (alert,) = bench.controls.alerts()
    assert bench.sorter.state == State.UNHOMED and "standing part" in alert


def test_the_cause_outlasts_a_bin_table_but_gives_way_to_a_fault(bench):
    bench.start()
    bench.show(12, pause=Pause.OBSTRUCTED)
    bench.loop.line.set_bins(Bins(()))
    bench.show(2)
    assert "wait for 10 s" in bench.loop.stop_cause
    bench.sorter.hold(Switch.EMERGENCY_STOP)
    bench.show(1)
    (alert,) = bench.controls.alerts()
    assert "emergency stop" in alert


def test_a_button_that_does_nothing_is_explained(bench):
    bench.show(1, parts=(replace(STANDING, occluded=True),))
    press_button(bench.sorter)
    bench.show(1, parts=(replace(STANDING, occluded=True),))
    (alert,) = bench.controls.alerts()
    assert bench.sorter.pulses == 0 and "standing part" in alert


def test_no_cause_is_made_up_for_the_users_own_stop(bench):
    bench.start()
    bench.show(8, pause=Pause.OBSTRUCTED)
    bench.controls.command(Stop())
    bench.show(2)
    assert not bench.controls.alerts()

    bench.start()
    bench.show(8, pause=Pause.OBSTRUCTED)
    bench.show(6)
    press_button(bench.sorter)
    bench.show(2)
    assert bench.sorter.state == State.READY and not bench.controls.alerts()

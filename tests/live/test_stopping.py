"""Stop means stop: the loop and its controls, with the sorter's real C at the other end."""

import ctypes
import threading
import time
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest
from live_parts import (
    NUT,
    SorterPort,
    blank_frame,
    connected_controls,
    press_button,
    seeing_one_nut,
    start_sorting,
    with_picture,
)

from boltseye.errors import UserError
from boltseye.link.messages import Home, Start, Stop
from boltseye.link.modes import Mode
from boltseye.link.session import Session
from boltseye.link.wire import State
from boltseye.live import endings
from boltseye.live import line as line_module
from boltseye.live.controls import Controls
from boltseye.live.frames import Frame, Miss
from boltseye.live.line import Line
from boltseye.live.loop import Loop
from boltseye.live.store import Store
from boltseye.metrology.board import Board
from boltseye.scene import CoordinateFrame, Pause, Scene
from boltseye.simulation.controller import Switch


def see(loop, frames=3):
    for _ in loop.run(blank_frame() for _ in range(frames)):
        loop.wait(0.05)


def calibrate_and_cancel(controls):
    controls.setup.begin(Board(), 0)
    controls.setup.cancel()


def trip_and_clear(controls):
    line = controls.loop.line
    line.port.sorter.hold(Switch.EMERGENCY_STOP)
    assert line.serve_until(lambda: line.session.status.state == State.FAULT, 30)
    press_button(line.port.sorter)


@pytest.mark.parametrize(
    ("meanwhile", "state"),
    [
        (lambda controls: None, State.HOMING),
        (lambda controls: controls.command(Stop()), State.UNHOMED),
        (calibrate_and_cancel, State.UNHOMED),
        (trip_and_clear, State.UNHOMED),
    ],
    ids=["nothing", "stop", "calibration", "emergency stop"],
)
def test_any_stop_cancels_a_start_that_waits_for_frames(tmp_path, monkeypatch, meanwhile, state):
    monkeypatch.setattr(line_module, "FIRST_LOOK_S", 0.05)
    controls = connected_controls(tmp_path)
    loop = controls.loop
    loop.line.start_after_a_first_look()
    list(loop.run([Miss("no frame")]))
    meanwhile(controls)
    see(loop)
    assert loop.line.serve_until(lambda: not loop.line.session.commands_waiting, 30)
    assert loop.line.port.sorter.state == state


def test_a_start_does_not_wait_for_frames_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(line_module, "START_WAITS_S", 0)
    loop = connected_controls(tmp_path).loop
    loop.line.start_after_a_first_look()
    with pytest.raises(UserError, match="was not started"):
        see(loop)
    assert loop.line.port.sorter.pulses == 0


def test_a_start_waits_until_the_belts_speed_is_known_since_the_way_home_depends_on_it(tmp_path, monkeypatch):
    monkeypatch.setattr(line_module, "FIRST_LOOK_S", 10)
    loop = connected_controls(tmp_path).loop
    sorter = loop.line.port.sorter
    loop.line.start_after_a_first_look()
    see(loop)
    assert sorter.state == State.UNHOMED

    parts = (replace(NUT, track_id=7, pickable=True),)
    loop.pipeline.step = lambda _, time_s: Scene(
        time_s, parts, CoordinateFrame.MACHINE, belt_velocity=(40, 0)
    )
    see(loop)
    assert loop.line.serve_until(lambda: sorter.pulses > 0, 5)


def test_a_machine_that_hears_but_never_answers_is_stopped_each_time_and_that_is_unconfirmed():
    port = SorterPort()
    port.read = lambda read=port.read: read() and b""
    line, sorter = Line(port, Session()), port.sorter
    line.serve_until(lambda: line.session.counters.turns > 1, 30)
    for _ in range(2):
        line.offer(Scene(time.perf_counter(), (), CoordinateFrame.MACHINE), 30)
        press_button(sorter)
        assert sorter.state in (State.HOMING, State.SORTING)
        line.offer(Scene(time.perf_counter(), (), CoordinateFrame.MACHINE), 30)
        assert not line.halt()
        assert sorter.state in (State.UNHOMED, State.READY)


@pytest.mark.parametrize("stop", [lambda controls: controls.command(Stop()), calibrate_and_cancel])
def test_a_stop_on_one_wire_lasts_when_scenes_come_again(tmp_path, stop):
    loop = Loop(seeing_one_nut(), Line(SorterPort(), Session(Mode.ONE_WAY)))
    sorter = loop.line.port.sorter
    see(loop)
    press_button(sorter)
    assert sorter.state == State.HOMING
    stop(Controls(loop, Store(tmp_path)))
    see(loop)
    assert sorter.state == State.UNHOMED


def test_a_listener_that_blocks_holds_up_no_stop():
    unpaused, heard = threading.Event(), []
    line = Line(SorterPort(), Session(), lambda event: (unpaused.wait(60), heard.append(event)))
    assert line.serve_until(lambda: line.session.connected, 30)
    line.order(Start())
    line.order(Stop())
    assert line.port.sorter.state == State.UNHOMED and not heard
    unpaused.set()
    line.flush_events()
    assert [getattr(event, "command", None) for event in heard] == [None, Start(), Stop()]


def test_nothing_moves_the_machine_once_the_program_is_ending(tmp_path):
    controls = with_picture(connected_controls(tmp_path))
    assert controls.loop.line.shut()
    for command in (Start(), Home()):
        with pytest.raises(UserError, match="ending"):
            controls.command(command)


def show_a_hand(controls, frame=CoordinateFrame.MACHINE, pause=Pause.OBSTRUCTED):
    scene = Scene(time.perf_counter(), (replace(NUT, track_id=7),), frame, pause=pause, obstructed=True)
    controls.loop.publish(blank_frame(still=True), scene)


def show_a_hand_after_a_bump(controls):
    show_a_hand(controls, pause=Pause.CAMERA_MOVED)


@pytest.mark.parametrize(
    ("happen", "move", "cause"),
    [
        (show_a_hand, lambda controls: controls.command(Home()), "something large"),
        (show_a_hand, lambda controls: controls.setup.aim_at_part(7), "Something large"),
        (show_a_hand_after_a_bump, lambda controls: controls.command(Home()), "something large"),
        (show_a_hand_after_a_bump, lambda controls: controls.setup.aim_at_part(7), "Something large"),
        (lambda controls: None, lambda controls: controls.loop.line.order(Home()), "no picture"),
    ],
    ids=["hand", "hand at the check", "bump", "bump at the check", "no frame"],
)
def test_the_machine_does_not_home_blindly_or_under_a_hand(tmp_path, happen, move, cause):
    controls = connected_controls(tmp_path)
    happen(controls)
    with pytest.raises(UserError, match=cause):
        move(controls)
    assert controls.loop.line.port.sorter.pulses == 0


def test_the_board_does_not_keep_a_machine_from_homing_to_be_taught(tmp_path):
    controls = connected_controls(tmp_path)
    show_a_hand(controls, CoordinateFrame.BOARD)
    controls.command(Home())
    assert controls.loop.line.port.sorter.state == State.HOMING


def test_a_stop_cancels_a_home_that_has_not_got_through(tmp_path):
    line = with_picture(connected_controls(tmp_path)).loop.line
    line.port.write = lambda data: None
    line.ask(Home(), 0)
    line.ask(Stop(), 0)
    del line.port.write
    assert line.serve_until(lambda: not line.session.commands_waiting, 30)
    assert (line.port.sorter.state, line.port.sorter.pulses) == (State.UNHOMED, 0)


@pytest.mark.parametrize(
    ("delay_ms", "mm_per_s", "goes_on"), [(None, 50, False), (None, 0, True), (50, 50, True)]
)
def test_a_running_belt_stops_the_machine_until_the_sensors_delay_is_set(
    tmp_path, delay_ms, mm_per_s, goes_on
):
    controls = connected_controls(tmp_path)
    loop = controls.loop
    start_sorting(loop.line)
    parts = (replace(NUT, track_id=7, pickable=True),)
    loop.pipeline.step = lambda _, time_s: Scene(
        time_s, parts, CoordinateFrame.MACHINE, belt_velocity=(mm_per_s, 0)
    )
    list(loop.run([Frame.read_at(blank_frame().image, time.perf_counter(), delay_ms)]))
    sorter = loop.line.port.sorter
    assert loop.line.serve_until(lambda: not loop.line.session.scene_waiting, 30)
    sorter.run_until(sorter.time_s + 0.5)
    assert sorter.state == (State.SORTING if goes_on else State.READY)
    assert any("--delay-ms" in alert for alert in controls.alerts()) != goes_on
    with nullcontext() if goes_on else pytest.raises(UserError, match="sensor's delay"):
        controls.command(Start())


def test_closing_a_windows_console_stops_the_machine(monkeypatch):
    handlers, stops = [], []
    kernel = SimpleNamespace(
        SetConsoleCtrlHandler=lambda handler, add: (handlers.append if add else handlers.remove)(handler)
    )
    monkeypatch.setattr(endings, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE, raising=False)
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    with endings.stopping_at_the_end(lambda: stops.append(1)):
        handlers[0](0)  # Ctrl+C, which comes as a signal
        assert not stops
        handlers[0](endings.CTRL_CLOSE_EVENT)
        assert stops
    assert not handlers

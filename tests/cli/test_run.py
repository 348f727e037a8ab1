import os
import select
import shutil
import signal
import subprocess
import sys
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import typer
from camera_app import fetch, wait_for
from live_parts import TAUGHT
from workbench import Workbench

from boltseye.cli import run
from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.link.wire import State
from boltseye.live.loop import Loop
from boltseye.live.store import Store
from boltseye.metrology.camera import Camera
from boltseye.simulation.controller import Controller

PICTURE = reference.PICTURE


def test_bad_files_are_named_and_the_rest_still_run(boltseye, tmp_path):
    (tmp_path / "a.jpg").write_bytes(PICTURE.read_bytes()[:5000])
    shutil.copy(PICTURE, tmp_path / "螺丝 b.JPG")
    done = boltseye(
        "run", "--source", tmp_path, "--port", "loop://", "--link", "one-way", check=False, cwd=tmp_path
    )
    assert done.returncode == 1
    assert "a.jpg" in done.stderr and "螺丝 b.JPG: 12 parts in pixels" in done.stdout
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"port": "no-such-port"}, "ports"),
        ({"source": "nowhere"}, "no such folder"),
        ({"source": __file__}, "neither a picture nor a video"),
        ({"readout_ms": 500}, "readout_ms must be"),
        ({"bins": PICTURE}, "--bins needs --port"),
        ({"start": True}, "needs --port"),
        ({"start": True, "port": "loop://", "source": "0"}, "never moves on pixels"),
        ({"start": True, "port": "loop://", "source": "0", "mm_per_px": 0.2}, "finish a calibration"),
        ({"start": True, "port": "loop://"}, "pictures from a file"),
        ({"start": True, "port": "loop://", "source": "a.avi"}, "pictures from a file"),
    ],
)
def test_mistakes_name_their_cause(options, cause):
    with pytest.raises(UserError, match=cause):
        run.command(**{"source": str(PICTURE), "dashboard": False} | options)


WITH_A_WEBCAM = """
import time, cv2, numpy as np
from boltseye.cli.main import main

class Webcam:
    __init__ = set = release = lambda *_: None
    def isOpened(self):
        return True
    def read(self):
        time.sleep(0.1)
        return True, np.random.default_rng().integers(100, 110, (48, 64, 3), np.uint8)

cv2.VideoCapture = Webcam
main()
"""


class Bench:
    """`boltseye run` on a terminal, with a webcam, and the sorter's real C on its port."""

    def __init__(self, folder, options):
        self.sorter, self.printed, self.line_is_up = Controller(), "", True
        self.wire, self.port = os.openpty()
        self.screen, self.terminal = os.openpty()
        replace(TAUGHT, camera=Camera.from_scale((64, 48), 1)).save(folder / "taught.json")
        options = (
            f"--source 0 --port {os.ttyname(self.port)} --calibration taught.json --input-size 64 {options}"
        )
        command = [sys.executable, "-c", WITH_A_WEBCAM, "run", *options.split()]
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would hand on "ignore"
        self.process = subprocess.Popen(command, cwd=folder, stdout=self.terminal, stderr=self.terminal)

    def serve_until(self, condition):
        deadline_s = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline_s, self.printed
            ready = select.select([self.wire, self.screen], [], [], 0.05)[0]
            if self.wire in ready and (heard := os.read(self.wire, 1000)) and self.line_is_up:
                self.sorter.write(heard)
                self.sorter.run_until(self.sorter.time_s + 0.02)
                os.write(self.wire, self.sorter.read())
            if self.screen in ready:
                self.printed += os.read(self.screen, 1000).decode()

    def end(self, *signals):
        for number in signals:
            self.process.send_signal(number)
        self.serve_until(lambda: "scenes sent" in self.printed)
        return self.process.wait(60)

    @property
    def url(self):
        return self.printed.split("Dashboard: ")[1].split()[0]


@pytest.fixture
def run_on_bench(tmp_path):
    benches = []

    def start(options):
        benches.append(bench := Bench(tmp_path, options))
        bench.serve_until(lambda: "frames/s" in bench.printed)
        if "--start" in options:
            bench.serve_until(lambda: bench.sorter.state == State.HOMING)
        return bench

    yield start
    for bench in benches:
        bench.process.kill()
        bench.process.wait()
        for end in (bench.wire, bench.port, bench.screen, bench.terminal):
            os.close(end)


def test_the_machine_does_not_move_unless_asked(run_on_bench, tmp_path):
    (tmp_path / "bins.toml").write_text('[bins]\n3 = "nut"')
    bench = run_on_bench("--bins bins.toml --readout-ms 25 --record taken")
    assert '"readout_ms": 25' in (tmp_path / "taken/log.jsonl").read_text()
    assert bench.url.startswith("http://127.0.0.1:")
    assert fetch(bench.url + "state")[1]["view"]["size"] == [64, 48]
    assert bench.end(signal.SIGTERM) == 0 and "bins: accepted" in bench.printed
    assert bench.sorter.pulses == 0


def test_closing_the_terminal_stops_the_machine(run_on_bench):
    bench = run_on_bench("--start")
    assert bench.end(signal.SIGHUP, signal.SIGINT) == 0
    assert bench.sorter.state == State.UNHOMED


def test_a_stop_that_is_not_confirmed_is_an_error(run_on_bench):
    bench = run_on_bench("--start")
    bench.line_is_up = False
    assert bench.end(signal.SIGINT) == 1 and "Stop was not confirmed" in bench.printed


def test_a_paused_terminal_does_not_block_the_dashboards_stop(run_on_bench):
    bench = run_on_bench("--start")
    termios.tcflow(bench.terminal, termios.TCOOFF)
    with ThreadPoolExecutor(1) as browser:
        for action in ("home", "stop"):  # the first has something to print
            answer = browser.submit(fetch, f"{bench.url}do/{action}", {})
            bench.serve_until(answer.done)
            assert answer.result()[0] == 200
    assert bench.sorter.state == State.UNHOMED


def test_the_doctor_passes_this_installation_and_a_looped_port(boltseye):
    lines = boltseye("doctor", "--port", "loop://").stdout.splitlines()
    assert [line[:4] for line in lines] == ["ok  "] * 4 and "intact" in lines[-1]


def test_the_doctor_reports_what_is_broken_and_goes_on(boltseye):
    done = boltseye("doctor", "--model", __file__, "--port", "no-such-port", check=False)
    assert done.returncode == 1
    assert [line[:4] for line in done.stdout.splitlines()] == ["ok  ", "FAIL", "FAIL", "FAIL"]


def test_a_restart_uses_what_the_dashboard_saved_unless_the_command_gives_something_new(tmp_path, capsys):
    def started_with(**options):
        with pytest.raises(typer.Exit):
            run.command(str(PICTURE), folder=tmp_path, input_px=64, **options)
        return "".join(capsys.readouterr())

    given = tmp_path / "rig.json"
    replace(TAUGHT, touched=True).save(given)
    Store(tmp_path, run._describe_given(given, None)).save_calibration(TAUGHT)
    for options in ({}, {"calibration": given}):
        printed = started_with(**options)
        assert "Using the saved calibration" in printed and "in mm" in printed and "http" not in printed
    assert "not used: the command gives another" in started_with(mm_per_px=0.2)
    Store(tmp_path).save_calibration(replace(TAUGHT, camera=Camera.from_scale((64, 48), 1)))
    printed = started_with()
    assert "the calibration is for 64x48" in printed and "in pixels" in printed


@pytest.mark.parametrize("options", [{"dashboard": True}, {"hold": 600}])
def test_a_picture_stays_on_the_dashboard_and_is_measured_again_when_a_threshold_changes(
    tmp_path, monkeypatch, options
):
    bench = Workbench(tmp_path, monkeypatch, None)
    wait = Loop.wait

    def wait_until_ctrl_c(loop, seconds):
        if bench.ending:
            raise KeyboardInterrupt
        wait(loop, seconds)

    monkeypatch.setattr(Loop, "wait", wait_until_ctrl_c)
    bench.start(source=str(PICTURE), port=None, **options)
    assert bench.state()["view"]["parts"]
    bench.do("set", name="min_score", value=1)
    wait_for(lambda: not bench.state()["view"]["parts"])
    bench.end()

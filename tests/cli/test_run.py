import os
import select
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from camera_app import fetch
from live_parts import TAUGHT

from boltseye.cli import run
from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.link.wire import State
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
        ({"start": True, "port": "loop://", "source": "a.avi"}, "never moves on pixels"),
        ({"start": True, "port": "loop://", "source": "a.avi", "mm_per_px": 0.2}, "finish a calibration"),
        ({"start": True, "port": "loop://"}, "never moves on still pictures"),
    ],
)
def test_mistakes_name_their_cause(options, cause, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(UserError, match=cause):
        run.command(**{"source": str(PICTURE), "dashboard": False} | options)


@pytest.mark.parametrize("start", [False, True])
def test_the_machine_moves_only_when_asked_and_stops_with_the_program(tmp_path, start):
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (64, 48))
    for _ in range(1000):
        writer.write(np.zeros((48, 64, 3), np.uint8))
    writer.release()
    (wire, port), sorter = os.openpty(), Controller()
    replace(TAUGHT, camera=Camera.from_scale((64, 48), 1)).save(tmp_path / "taught.json")
    options = f"--source a.avi --port {os.ttyname(port)} --calibration taught.json --input-size 64"
    (tmp_path / "bins.toml").write_text('[bins]\n3 = "nut"')
    options += " --bins bins.toml --readout-ms 25 --record taken" + " --start" * start
    command = [sys.executable, "-m", "boltseye", "run", *options.split()]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, bufsize=0) as process:

        def serve_until(words):
            printed = b""
            while words not in printed:
                ready = select.select([wire, process.stdout], [], [], 60)[0]
                assert ready, printed
                if wire in ready:
                    sorter.write(os.read(wire, 1000))
                    sorter.run_until(sorter.time_s + 0.02)
                    os.write(wire, sorter.read())
                else:
                    printed += (more := process.stdout.read(1000))
                    assert more, printed
            return printed.decode()

        try:
            printed = serve_until(b"frames/s")
            url = printed.split("Dashboard: ")[1].split()[0]
            assert "bins: accepted" in printed
            assert '"readout_ms": 25' in (tmp_path / "taken/log.jsonl").read_text()
            assert url.startswith("http://127.0.0.1:") and fetch(url + "state")[1]["view"]["size"] == [64, 48]
            assert sorter.state == (State.HOMING if start else State.UNHOMED)
            process.terminate()
            serve_until(b"scenes sent")
            assert process.wait(60) == 0 and sorter.state == State.UNHOMED
        finally:
            process.kill()
            os.close(wire), os.close(port)


def test_the_doctor_passes_this_installation_and_a_looped_port(boltseye):
    lines = boltseye("doctor", "--port", "loop://").stdout.splitlines()
    assert [line[:4] for line in lines] == ["ok  "] * 4 and "intact" in lines[-1]


def test_the_doctor_reports_what_is_broken_and_goes_on(boltseye):
    done = boltseye("doctor", "--model", __file__, "--port", "no-such-port", check=False)
    assert done.returncode == 1
    assert [line[:4] for line in done.stdout.splitlines()] == ["ok  ", "FAIL", "FAIL", "FAIL"]

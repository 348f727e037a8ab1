import json
import re
import socket
from dataclasses import fields

import cv2
import pytest
from camera_app import fetch
from live_parts import blank_frame, connected_controls

from boltseye.dashboard import Dashboard, Viewer, state
from boltseye.dashboard.routes import STATIC
from boltseye.device.config import KNOBS
from boltseye.diagnostics import reference
from boltseye.images import read_image
from boltseye.link.session import Counters, Session
from boltseye.link.wire import State
from boltseye.parts.kinds import KIND_BY_NAME
from boltseye.pipeline import Pipeline
from boltseye.scene import CoordinateFrame, Scene


@pytest.fixture
def controls(tmp_path):
    return connected_controls(tmp_path)


@pytest.fixture
def dashboard(controls):
    with Dashboard(controls, port=0) as dashboard:
        yield dashboard


def test_nothing_is_served_or_started_without_the_token(dashboard, controls):
    root, sorter = f"http://127.0.0.1:{dashboard.port}", controls.loop.line.port.sorter
    for prefix in ("", "/wrong", f"/{dashboard.token[:-1]}", f"/{dashboard.token}x", "/%E8%9E%BA"):
        for path in ("/", "/state", "/static/main.js", "/boltseye-data.zip"):
            status, body = fetch(root + prefix + path)
            assert status == 403 and dashboard.token.encode() not in body
        assert fetch(f"{root}{prefix}/do/start", {})[0] == 403
    # What another page's form or picture could send, had it the token.
    assert fetch(dashboard.url + "do/start")[0] == 405
    assert fetch(dashboard.url + "do/start", {}, {"Content-Type": "text/plain"})[0] == 415
    assert (sorter.state, sorter.pulses) == (State.UNHOMED, 0)

    assert fetch(dashboard.url.rstrip("/"))[0] == fetch(dashboard.url + "do/start", {})[0] == 200
    assert sorter.state == State.HOMING


def test_it_listens_on_loopback_and_moves_aside_for_a_second_one(dashboard, controls):
    with Dashboard(controls, port=dashboard.port) as second:
        assert second.port != dashboard.port and second.token != dashboard.token
        assert second._server.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("action", "sent", "cause"),
    [
        ("jog", {"dx_mm": "1", "dy_mm": 0, "dz_mm": 0}, "needs a number"),
        ("jog", {"dx_mm": 1, "dy_mm": 0, "dz_mm": 0}, "refused"),  # not homed
        ("begin", {"columns": 2, "rows": 8, "square_mm": 10, "thickness_mm": 0}, "squares a side"),
        ("teach", {"points": [None]}, "needs a number"),
        ("teach", {"points": []}, "3 to"),
        ("photo", {}, "no picture"),
        ("use", [], "JSON object"),
    ],
)
def test_a_bad_request_gets_its_reason(dashboard, action, sent, cause):
    status, answer = fetch(f"{dashboard.url}do/{action}", sent)
    assert status == 400 and cause in answer["error"]


def test_absent_and_stalled_browsers_cost_the_loop_nothing(dashboard, controls, monkeypatch):
    drawn, draw = [], state._view
    monkeypatch.setattr(state, "_view", lambda *arguments: drawn.append(1) or draw(*arguments))
    with socket.create_connection(("127.0.0.1", dashboard.port)) as stalled:
        stalled.sendall(f"GET /{dashboard.token}/state HTTP/1.1\r\n".encode())
        assert len(list(controls.loop.run(blank_frame() for _ in range(5)))) == 5
        assert not drawn
        number = fetch(dashboard.url + "state")[1]["view"]["number"]
        assert fetch(dashboard.url + "state")[1]["view"]["number"] == number
        assert fetch(f"{dashboard.url}state?seen={number}")[1]["view"] is None
        assert len(drawn) == 1


def test_a_viewer_shows_another_loops_link_but_cannot_drive(tmp_path):
    with Viewer(Pipeline(), tmp_path) as viewer:
        viewer.show(blank_frame().image, Scene(0, (), CoordinateFrame.PIXELS), Session())
        assert fetch(viewer.url + "state")[1]["link"]["state"] == "no answer"
        assert [fetch(f"{viewer.url}do/{action}", {})[0] for action in ("photo", "start", "begin")] == [
            200,
            404,
            404,
        ]


def test_the_focus_meter_falls_with_blur_and_not_with_the_light():
    image = read_image(reference.PICTURE)
    readings = [state.sharpness(cv2.GaussianBlur(image, (0, 0), blur_px)) for blur_px in (0.1, 0.7, 1.5, 3)]
    assert readings == sorted(readings, reverse=True) and readings[0] > 3 * readings[-1]
    assert state.sharpness(image // 2) == pytest.approx(readings[0], rel=0.05)


def test_everything_on_the_page_has_its_chinese_and_nothing_comes_from_elsewhere():
    sources = {path.name: path.read_text(encoding="utf-8") for path in STATIC.iterdir()}
    english = {
        *re.findall(r"<\w[^>]* data-t[ >](?:[^<>]*>)?([^<>]+)<", sources["index.html"]),
        *re.findall(r'data-confirm="([^"]+)"', sources["index.html"]),
        *re.findall(
            r'(?:\bt\(|say\(|\[)"([A-Z][^"]+)"', sources["main.js"] + sources["setup.js"] + sources["page.js"]
        ),
        *re.findall(r'return "([^"]+)"', (STATIC.parents[1] / "live/guide.py").read_text(encoding="utf-8")),
        *(knob.label for knob in KNOBS),
        *(field.name for field in fields(Counters)),
        *(each.name.lower() for each in State),
        *KIND_BY_NAME,
        *Pipeline().step(blank_frame().image, 0).stage_ms,
    }
    assert len(english) > 90 and english - json.loads(sources["chinese.json"]).keys() == set()
    assert re.findall(r"https?://[^\"]+", "".join(sources.values())) == ["http://www.w3.org/2000/svg"]

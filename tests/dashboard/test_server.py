import base64
import io
import re
import socket
from dataclasses import fields
from types import SimpleNamespace

import cv2
import pytest
from camera_app import fetch
from live_parts import blank_frame, connected_controls, with_picture
from PIL import Image
from spoken import said_by_python, said_by_the_page

from boltseye.dashboard import Dashboard, Viewer, state, upload
from boltseye.dashboard.picture import sharpness
from boltseye.dashboard.routes import STATIC, make_app
from boltseye.device.config import KNOBS
from boltseye.diagnostics import reference
from boltseye.images import read_image
from boltseye.link.session import Counters, Session
from boltseye.link.wire import State
from boltseye.live.frames import Frame
from boltseye.live.language import chinese, translate
from boltseye.metrology.calibration import Calibration
from boltseye.parts.kinds import KIND_BY_NAME
from boltseye.photo import SCALED_PRINT, Photo
from boltseye.pipeline import Pipeline
from boltseye.results import Parts
from boltseye.scene import CoordinateFrame, Pause, Scene


@pytest.fixture
def controls(tmp_path):
    return connected_controls(tmp_path)


@pytest.fixture
def dashboard(controls):
    with Dashboard(controls, port=0) as dashboard:
        yield dashboard


def test_nothing_is_served_or_started_without_the_token(dashboard, controls):
    with_picture(controls)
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
        ("jog", {"dx_mm": 1, "dy_mm": 0, "dz_mm": 0}, "press Home"),
        ("begin", {"columns": 2, "rows": 8, "square_mm": 10, "thickness_mm": 0}, "squares a side"),
        ("begin", {"columns": 12, "rows": 8, "square_mm": 10}, "needs a number"),
        ("record", {"mark": 7, "x_mm": 0, "y_mm": 0}, "no such mark"),
        ("teach", {}, "at least 3"),
        ("aim", {"part": None}, "Choose a part"),
        ("photo", {}, "no picture"),
        ("use", [], "JSON object"),
    ],
)
def test_a_bad_request_gets_its_reason(dashboard, action, sent, cause):
    status, answer = fetch(f"{dashboard.url}do/{action}", sent)
    assert status == 400 and cause in answer["error"]


def test_absent_and_stalled_browsers_cost_the_loop_nothing(dashboard, controls, monkeypatch):
    drawn, draw = [], state.describe_sight
    monkeypatch.setattr(state, "describe_sight", lambda *arguments: drawn.append(1) or draw(*arguments))
    with socket.create_connection(("127.0.0.1", dashboard.port)) as stalled:
        stalled.sendall(f"GET /{dashboard.token}/state HTTP/1.1\r\n".encode())
        assert len(list(controls.loop.run(blank_frame() for _ in range(5)))) == 5
        assert not drawn
        number = fetch(dashboard.url + "state")[1]["view"]["number"]
        assert fetch(dashboard.url + "state")[1]["view"]["number"] == number
        assert fetch(f"{dashboard.url}state?seen={number}")[1]["view"] is None
        assert len(drawn) == 1


@pytest.mark.parametrize(
    ("is_slow", "tabs", "in_full"),
    [
        (False, ["live"], True),
        (True, ["live"], False),
        (True, ["setup"], True),
        (True, ["setup", "live"], True),
    ],
)
def test_a_slow_processor_sends_the_full_picture_only_for_set_up(
    controls, monkeypatch, is_slow, tabs, in_full
):
    monkeypatch.setattr(state, "time", SimpleNamespace(monotonic=lambda: now_s, perf_counter=lambda: now_s))
    controls.has_slow_processor = is_slow
    client = make_app(controls).test_client()
    for now_s, tab in enumerate(tabs):
        controls.loop.publish(Frame(read_image(reference.PICTURE), now_s), None)
        view = client.get(f"/state?tab={tab}").json["view"]
    jpeg = base64.b64decode(view["picture"].partition(",")[2])
    assert Image.open(io.BytesIO(jpeg)).width == view["size"][0] / (1 if in_full else 2)
    assert bool(view["sharpness"]) == in_full


def test_a_viewer_shows_another_loops_link_but_cannot_drive(tmp_path):
    with Viewer(Pipeline(), tmp_path) as viewer:
        viewer.show(blank_frame().image, Scene(0, (), CoordinateFrame.PIXELS), Session())
        assert fetch(viewer.url + "state")[1]["link"]["state"] == "no answer"
        assert [fetch(f"{viewer.url}do/{action}", {})[0] for action in ("photo", "start", "begin")] == [
            200,
            404,
            404,
        ]


def test_a_viewers_thresholds_carry_over_to_a_new_pipeline(tmp_path):
    with Viewer(Pipeline(), tmp_path) as viewer:
        fetch(viewer.url + "do/set", {"name": "min_score", "value": 0.7})
        restarted = Pipeline()
        viewer.follow(restarted)
        fetch(viewer.url + "do/set", {"name": "max_overlap", "value": 0.2})
    assert (restarted.settings.min_score, restarted.settings.max_overlap) == (0.7, 0.2)


def test_an_upload_beyond_either_stated_limit_is_refused(controls):
    huge = io.BytesIO()
    Image.new("1", (8000, 7000)).save(huge, "PNG")
    for data in (huge.getvalue(), bytes(30_000_001)):
        answer = make_app(controls).test_client().post("/count?name=a.png", data=data)
        assert answer.status_code == 400 and "30 MB and 52 million pixels" in answer.json["error"]


def test_an_upload_of_a_scaled_print_says_why_it_has_no_sizes(controls, monkeypatch):
    photo = Photo(read_image(reference.PICTURE), Parts(), Calibration(reference.CAMERA), SCALED_PRINT)
    monkeypatch.setattr(upload, "measure_photo", lambda *_: photo)
    problem = upload.count_upload(controls, io.BytesIO(reference.PICTURE.read_bytes()), "a.jpg", 150).problem
    assert "measure the printed ruler" in problem and "标尺" in translate(problem, "zh")


def test_the_focus_meter_falls_with_blur_and_not_with_the_light():
    image = read_image(reference.PICTURE)
    readings = [sharpness(cv2.GaussianBlur(image, (0, 0), blur_px)) for blur_px in (0.1, 0.7, 1.5, 3)]
    assert readings == sorted(readings, reverse=True) and readings[0] > 3 * readings[-1]
    assert sharpness(image // 2) == pytest.approx(readings[0], rel=0.05)


def test_all_that_the_page_and_the_screen_say_has_its_chinese():
    english = {
        *said_by_the_page(),
        *said_by_python(),
        *(pause.advice for pause in Pause),
        *(knob.label for knob in KNOBS),
        *(field.name for field in fields(Counters)),
        *(each.name.lower() for each in State),
        *KIND_BY_NAME,
        *Pipeline().step(blank_frame().image, 0).stage_ms,
    }
    assert len(english) > 250 and english - chinese().keys() == set()
    for key, text in chinese().items():
        text.format(*range(key.count("{}")))  # raises if it asks for a value that the English lacks


@pytest.mark.parametrize(
    ("english", "expected"),
    [
        (
            "The sheet is seen too obliquely, at 51 degrees; hold the camera over it.",
            "拍摄角度太斜（51 度），请从正上方拍摄。",
        ),
        ("Nothing is pickable. Finish a calibration first.", "当前没有可抓取的零件。请先完成标定。"),
        (
            "C:\\a {0}.jpg: the file is cut short; copy or download it again.",
            "C:\\a {0}.jpg：文件不完整，请重新复制或下载。",
        ),
        (
            "FAIL UART: 3 wrong bytes came in; check the baud rate and the ground wire",
            "失败 UART：收到 3 个错误字节，请检查波特率和地线",
        ),
        ("my own words", "my own words"),
    ],
)
def test_a_message_keeps_its_numbers_and_names_in_chinese(english, expected):
    assert translate(english, "zh") == expected and translate(english, "en") == english


def test_nothing_on_the_page_comes_from_elsewhere():
    sources = "".join(path.read_text(encoding="utf-8") for path in STATIC.iterdir())
    assert re.findall(r"https?://[^\"]+", sources) == ["http://www.w3.org/2000/svg"]

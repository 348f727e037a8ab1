"""The app's parts against the stand-in, in this process. They import maix, so each test imports them late."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from camera_app import convert
from onnx import helper, numpy_helper
from tray_pictures import Viewer, shoot, warped

from boltseye.detection.model_format import SHIPPED
from boltseye.detection.mud import Mud
from boltseye.detection.network import OnnxNetwork
from boltseye.device.config import Config
from boltseye.diagnostics.checks import check_line
from boltseye.errors import UserError
from boltseye.link.session import Session
from boltseye.live.frames import Frame, Miss
from boltseye.live.line import Line
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline
from boltseye.scene import Pause
from boltseye.simulation.optics import CAMERA

SMALL = Config(frame_size="64x36")
CROPS = np.random.default_rng(0).integers(0, 256, (3, 48, 80, 3), np.uint8)


@pytest.fixture
def clock(world, monkeypatch):
    """Time passes only in sleeps."""
    from maix import camera, gpio

    from boltseye.device import doctor, hardware

    now_s = [1000.0]
    clock = SimpleNamespace(
        monotonic=lambda: now_s[-1],
        perf_counter=lambda: now_s[-1],
        sleep=lambda seconds: now_s.append(now_s[-1] + seconds),
    )
    for module in (camera, gpio, doctor, hardware):
        monkeypatch.setattr(module, "time", clock)
    return clock


def test_a_frame_keeps_its_own_time_however_long_the_last_one_took(clock):
    from boltseye.device.hardware import ImageSensor

    sensor = ImageSensor(replace(SMALL, sensor_delay_ms=75))
    for busy_s, frame in zip((0.005, 0.05, 1.0, 0), sensor.frames(), strict=False):
        assert frame.time_s == pytest.approx(sensor._camera._exposed_s, abs=1e-6)
        assert not frame.delay_is_guessed
        clock.sleep(busy_s)


def test_the_delay_counts_as_a_guess_until_it_is_set(clock):
    from boltseye.device.hardware import ImageSensor

    assert next(ImageSensor(SMALL).frames()).delay_is_guessed


@pytest.mark.parametrize("fault", [{"camera_fails": True}, {"widest_to_read": 0}], ids=["gone", "silent"])
def test_a_camera_that_fails_is_reopened_with_its_settings(clock, world, fault):
    from boltseye.device.hardware import ImageSensor

    sensor = ImageSensor(replace(SMALL, exposure_us=2500.0, gain=2))
    frames, first = sensor.frames(), sensor._camera
    world.set(**fault)
    assert all(isinstance(next(frames), Miss) for _ in range(12))
    world.set(camera_fails=False, widest_to_read=9999)
    assert any(isinstance(next(frames), Frame) for _ in range(6))
    assert sensor._camera is not first and (sensor._camera._exposure_us, sensor._camera._gain) == (2500, 2048)


def test_a_frozen_camera_gives_its_picture_once_and_is_reopened(clock, world):
    from boltseye.device.hardware import ImageSensor

    sensor = ImageSensor(SMALL)
    frames, first = sensor.frames(), sensor._camera
    world.set(frozen=True)
    assert [type(next(frames)) for _ in range(8)] == [Frame] + [Miss] * 7
    world.set(frozen=False)
    assert isinstance(next(frames), Frame) and sensor._camera is not first


@pytest.mark.parametrize("delay_ms", [20, 75, 140])
def test_the_doctor_measures_the_sensors_delay_and_puts_things_back(clock, monkeypatch, delay_ms):
    from maix import _world, camera

    from boltseye.device.doctor import check_delay
    from boltseye.device.hardware import ImageSensor

    monkeypatch.setattr(camera, "_DELAY_S", delay_ms / 1000)
    sensor = ImageSensor(SMALL)
    text = check_delay(sensor).text
    assert "enter that as sensor_delay_ms" in text
    measured_ms, doubt_ms = map(int, re.findall(r"\d+", text)[:2])
    assert abs(measured_ms - delay_ms) <= doubt_ms + 1 <= 4
    sensor.read()
    assert (_world.light_changes[-1][1], sensor._camera._exposure_us) == (0, None)


def test_the_doctor_gives_no_delay_when_it_cannot_see_the_light(clock, world):
    from boltseye.device.doctor import check_delay
    from boltseye.device.hardware import ImageSensor

    world.set(light_gain=1.01)
    assert check_delay(ImageSensor(SMALL)).verdict == "skip"


def test_a_failed_write_is_counted_and_never_sent_late(clock, world):
    from boltseye.device.hardware import Uart

    world.set(uart="loopback")
    port = Uart(4, 115200)
    world.set(uart_fails=True)
    for _ in range(3):
        port.write(b"an old scene, long enough")
        clock.sleep(0.3)
    world.set(uart_fails=False)
    clock.sleep(1)
    port.write(bytearray(b"new"))
    assert (port.read(), port.read(), port.lost_writes) == (b"new", b"", 3)


@pytest.mark.parametrize(("wire", "verdict"), [("loopback", "ok"), (None, "skip")])
def test_the_doctor_tells_a_jumper_from_no_wire(world, wire, verdict):
    from boltseye.device.hardware import Uart

    world.set(uart=wire)
    assert check_line(Line(Uart(4, 115200), Session())).verdict == verdict


@pytest.mark.parametrize("layout", ["nhwc", "nchw"])
def test_the_npu_gives_what_the_onnx_gives_for_each_crop(world, tmp_path, layout):
    from boltseye.detection.npu import NpuNetwork

    path = convert(tmp_path / "npu", nchw=layout == "nchw") / "gauge.mud"
    path.write_text(path.read_text().replace("nhwc", layout))
    expected, found = OnnxNetwork(SHIPPED["gauge"], 1).run(CROPS), NpuNetwork(path).run(CROPS)
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-3)


@pytest.mark.parametrize(
    ("oddity", "cause"), [({"dtype": "FLOAT32"}, "U8 NHWC"), ({"nchw": True}, "output_layout")]
)
def test_a_model_converted_the_wrong_way_is_refused(world, tmp_path, oddity, cause):
    from boltseye.detection.npu import NpuNetwork

    with pytest.raises(UserError, match=cause):
        NpuNetwork(convert(tmp_path / "npu", **oddity) / "gauge.mud")


@pytest.mark.parametrize(("divisor", "verdict"), [(255, "ok"), (1, "FAIL")])
def test_the_doctor_passes_int8_and_notices_a_lost_normalisation(
    world, int8_models, tmp_path, divisor, verdict
):
    from boltseye.detection.npu import NpuNetwork
    from boltseye.device.doctor import check_outputs

    folder = convert(tmp_path / "npu", int8_models, divisor=divisor)
    for role in SHIPPED:
        finding = check_outputs(NpuNetwork(folder / f"{role}.mud"), SHIPPED[role])
        assert finding.verdict == verdict, finding.text


def test_a_stock_yolo11_mud_runs(world, tmp_path):
    from boltseye.detection.npu import NpuNetwork

    grids = {
        f"grid{step}": np.full((1, 65, 96 // step, 160 // step), -20, np.float32) for step in (8, 16, 32)
    }
    grids["grid16"][0, [2, 17, 34, 49, 64], 3, 4] = 20  # 2 cells to each side and 1 up and down; the class
    nodes = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(grids[name])) for name in grids
    ]
    ends = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in ("images", *grids)]
    graph = helper.make_graph(nodes, "stock", ends[:1], ends[1:])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    (tmp_path / "a.axmodel").write_bytes(b'{"width": 160, "height": 96}\n' + model.SerializeToString())
    Mud(None, "a.axmodel", {"model_type": "yolo11", "labels": "bottle"}).save(tmp_path / "a.mud")

    (part,) = Pipeline(model=NpuNetwork(tmp_path / "a.mud")).detect(np.zeros((96, 160, 3), np.uint8))
    assert (part.kind.name, part.box) == ("bottle", pytest.approx((40, 40, 64, 32), abs=0.01))


def test_a_users_own_script_notices_a_bump_since_its_last_run(world):
    from boltseye.device.kit import open_link

    def last_pause(image):
        viewer = Viewer(Calibration(CAMERA).with_machine_frame(np.eye(2, 3)))
        with open_link("text", viewer.pipeline) as link:
            for _ in range(7):
                (scene,) = viewer.show(image)
                link.offer(scene)
        return scene.pause

    tray = shoot()
    assert last_pause(tray) is None
    assert last_pause(warped(tray, right_px=26)) == Pause.CAMERA_MOVED

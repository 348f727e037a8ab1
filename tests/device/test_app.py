"""The unzipped bundle's main.py, with only the camera's packages, from the sensor to the emulated STM32."""

from math import dist

import cv2
import pytest
from camera_app import World, fetch, launched, running, wait_for
from qemu_board import QemuBoard, receiver_elf

from boltseye import Pipeline, Settings, read_image
from boltseye.deploy.bundle import Contents, choose_models, make_app
from boltseye.detection.model_format import SHIPPED
from boltseye.device import screen
from boltseye.diagnostics import reference
from boltseye.lettering import chinese_font
from boltseye.metrology.calibration import Calibration


def assert_holds_the_reference(board, models):
    """Each part where it truly lies, and as a PC reports it. In int8, noise alone moves one by 0.15 mm."""
    report = board.wait_for(
        lambda report: sum(part["pickable"] for part in report.parts) == len(reference.PARTS)
    )
    settings = Settings(input_px=640)  # as the converted model takes it
    pipeline = Pipeline(
        Calibration(reference.CAMERA), settings=settings, model=models["detector"], gauge=models["gauge"]
    )
    picture = read_image(reference.PICTURE)
    on_pc = [pipeline.step(picture, number / 5) for number in range(8)][-1].parts
    assert len(report.parts) == len(reference.PARTS)
    right_kinds = 0
    for truth in reference.PARTS:
        (held,) = (part for part in report.parts if dist((part["x"], part["y"]), truth[3:5]) < 1)
        (twin,) = (part for part in on_pc if dist((part.x_mm, part.y_mm), (held["x"], held["y"])) < 0.3)
        assert (held["kind"], held.get("size")) == (twin.kind.name, twin.size)
        assert not truth.length_mm or held["heading"] == pytest.approx(truth.heading_deg, abs=5)
        right_kinds += held["kind"] == truth.kind
    assert right_kinds >= 11


def test_on_the_npu_the_right_parts_reach_the_stm32_through_every_mishap(converted, int8_models, tmp_path):
    Calibration(reference.CAMERA).save(tmp_path / "calibration.json")
    (bins := tmp_path / "bins.toml").write_text('[bins]\n1 = "hex_nut"')
    bundle = make_app(Contents(choose_models(converted, None), tmp_path / "calibration.json", bins=bins))
    with QemuBoard(receiver_elf(), tmp_path) as board:
        world = World(tmp_path, uart=board.port, frames_per_s=5)
        with running(bundle, world) as app:
            assert_holds_the_reference(board, int8_models)
            assert app.state()["notices"] == []

            for mishap in ("camera_fails", "uart_fails"):
                world.set(**{mishap: True})
                stale = board.wait_for(lambda report: min(part["age_ms"] for part in report.parts) > 2500)
                world.set(**{mishap: False})
                board.wait_for(lambda report, old=stale: report.scene["number"] > old.scene["number"] + 3)
                assert_holds_the_reference(board, int8_models)
            state = app.state()
            assert state["misses"] > 0 and dict(state["link"]["counters"])["lost_writes"] > 0

            world.tap("Doctor")
            wait_for(lambda: app.state()["has_doctor_report"])
            report = fetch(app.url + "doctor.txt")[1].decode()
    assert [line[:4] for line in report.splitlines()] == ["ok  "] * 9, report
    assert " bins: " in (world.home / "boltseye.log").read_text()
    assert app.url.split("/")[-2] not in report + (world.home / "boltseye.log").read_text() + world.console()


def test_the_plain_bundle_works_at_once_and_a_reinstall_keeps_what_was_set(tmp_path):
    bundle = make_app(Contents(SHIPPED))
    with QemuBoard(receiver_elf(), tmp_path) as board:
        world = World(tmp_path, uart=board.port, frames_per_s=4)
        with running(bundle, world) as app:
            assert (
                board.wait_for(lambda report: len(report.parts) == len(reference.PARTS)).scene["unit"] == "px"
            )
            assert "slowly" in app.state()["notices"][0]
            world.tap("Photo")
            (photo,) = wait_for(lambda: list(world.home.glob("photos/*.jpg")))
            assert cv2.PSNR(cv2.imread(str(photo)), cv2.imread(str(reference.PICTURE))) > 40
            world.tap("Browser")
            assert wait_for(lambda: cv2.QRCodeDetectorAruco().detectAndDecode(world.screen())[0]) == app.url
            assert app.do("set", name="min_score", value=1)[0] == 200
            board.wait_for(lambda report: not report.parts)

    with running(bundle, World(tmp_path, frames_per_s=4, language_locale="zh")) as again:
        language = "zh" if chinese_font(16) else "en"
        buttons = screen.compose(screen.text_page([]), None, "", ["Sheet"], language)[-80:, :100]
        wait_for(lambda: (again.world.screen()[-80:, :100] == buttons).all())
        state = again.state()
        assert (state["knobs"][0]["value"], state["photos"]) == (1, 1)
        assert fetch(again.url.replace(again.url.split("/")[-2], app.url.split("/")[-2]))[0] == 403


def test_a_failure_to_start_stays_on_the_screen_and_in_the_log(tmp_path):
    world, log = World(tmp_path, camera_fails=True), tmp_path / "share/boltseye/boltseye.log"
    with launched(make_app(Contents(SHIPPED)), world) as process:
        wait_for(lambda: log.exists() and "check its cable" in log.read_text())
        wait_for(lambda: world.screen()[70:120].max() > 200)  # more than the one line of "Starting..."
        assert process.poll() is None
    assert process.returncode == 1


def test_a_failed_import_stays_on_the_screen(tmp_path):
    world = World(tmp_path)
    with launched(make_app(Contents(SHIPPED)), world, MAIX_LACKS="scipy") as process:
        assert wait_for(lambda: (tmp_path / "screen.bmp").exists() and world.screen().max() > 200)
        assert "scipy" in (tmp_path / "drawn.txt").read_text() and process.poll() is None
    assert process.returncode == 1


@pytest.mark.parametrize("fault", ["widest_to_open", "widest_to_read"])
def test_a_stored_size_that_the_camera_cannot_give_leaves_the_dashboard_within_reach(tmp_path, fault):
    world = World(tmp_path, **{fault: 1280})
    (world.home / "settings.json").write_text('{"dashboard_host": "127.0.0.1", "frame_size": "2560x1440"}')
    with running(make_app(Contents(SHIPPED)), world) as app:
        assert app.state()["view"]["size"] == [1280, 720] and "2560x1440" in app.state()["notices"][0]
        assert app.do("set", name="frame_size", value="1024x576")[0] == 200

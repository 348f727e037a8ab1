"""Headless Chromium, as a user."""

import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from camera_app import World, running, wait_for
from live_parts import NUT, blank_frame, connected_controls
from metrology.board_photos import frame_errors_mm

from boltseye.dashboard import Dashboard
from boltseye.deploy.bundle import make_bundle
from boltseye.detection.model_format import SHIPPED
from boltseye.link.wire import State
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import Kind
from boltseye.scene import CoordinateFrame, Scene

playwright = pytest.importorskip("playwright.sync_api")


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        page, errors = driver.chromium.launch(executable_path=chromium).new_page(locale="en-GB"), []
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


def test_calibrating_and_teaching_the_camera_from_the_rigs_photos(page, shared, tmp_path):
    rig, world = shared / "rig", World(tmp_path, frames_per_s=4)
    with running(make_bundle(SHIPPED), world) as app:
        assert page.goto(app.url.rsplit("/", 2)[0]).status == 403
        page.goto(app.url)
        page.wait_for_selector("text=Pixels only")
        page.click("[data-tab=calibrate]")
        page.fill("[name=thickness_mm]", "0")
        page.click("text=Begin")
        page.click("#finish")
        page.wait_for_selector("#message:has-text('lay the board flat')")
        for count, photo in enumerate([*sorted(rig.glob("board/*.jpg")), rig / "plane.jpg"], 1):
            world.set(picture=photo)
            page.wait_for_selector(f"#figures dd:text-is('{count}')")
        assert page.locator("#overlay .seen").count() > 45 and page.locator("#overlay .corner").count() > 60
        page.click("#finish")
        page.wait_for_selector("#use")
        assert page.request.get(app.url + "report.png").body().startswith(b"\x89PNG")
        world.set(picture=rig / "scenes/00.jpg")
        page.click("#use")
        page.wait_for_selector("text=Board frame")

        page.click("[data-tab=machine]")
        for row, (x_mm, y_mm) in enumerate([(10, 200), (130, 200), (130, 120), (10, 120)]):
            page.locator("[name=machine_x]").nth(row).fill(str(x_mm))
            page.locator("[name=machine_y]").nth(row).fill(str(y_mm))
        page.click("text=Teach and save")
        page.wait_for_selector("#frame-of-reference:text('Machine frame')")
        page.click("[data-tab=live]")
        page.wait_for_selector("#map .part")
        assert app.state()["misses"] == 0

        page.click("[data-tab=photos]")
        page.click("text=Take a photo")
        page.wait_for_selector("#store dd:text-is('1')")
        with page.expect_download() as download:
            page.click("text=Download everything")
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "download")

    made = Calibration.load(tmp_path / "download/calibration.json")
    true = json.loads((rig / "camera.json").read_text(encoding="utf-8"))
    arrays = (np.array(true[key]) for key in ("camera_matrix", "distortion", "rotation", "translation_mm"))
    assert frame_errors_mm(made.camera, Camera(tuple(true["image_size"]), *arrays)).max() < 0.15
    assert made.mirrored and made.to_machine((20, 30)) == pytest.approx((30, 170))
    assert len(list(tmp_path.glob("download/photos/*.jpg"))) == 1


def test_names_stay_text_in_both_languages_and_start_asks_first(page, tmp_path):
    name, controls = "<img src=x onerror=alert(1)>螺母", connected_controls(tmp_path)
    sorter, parts = controls.loop.line.port.sorter, (NUT, replace(NUT, kind=Kind(99, name, None, None)))
    controls.loop.publish(blank_frame(name=name), Scene(0, parts, CoordinateFrame.MACHINE))
    with Dashboard(controls, port=0) as dashboard:
        page.goto(dashboard.url)
        page.wait_for_selector("#parts td:has-text('hex nut')")
        page.click("#language")
        page.wait_for_selector("#parts td:has-text('六角螺母')")
        assert name in page.inner_text("#parts") and page.inner_text("#name") == name
        assert page.locator("img").count() == 1

        page.click("text=设置")
        page.fill("[name=min_score]", "0.8")
        page.keyboard.press("Tab")
        page.click("text=启动")  # and the question is dismissed
        wait_for(lambda: controls.loop.pipeline.settings.min_score == 0.8)
        assert sorter.state == State.UNHOMED
        page.once("dialog", lambda question: question.accept())
        page.click("text=启动")
        wait_for(lambda: sorter.state == State.HOMING)
        page.click("header >> text=停止")
        wait_for(lambda: sorter.state == State.UNHOMED)
    page.wait_for_selector("body.offline")

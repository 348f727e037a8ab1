"""Headless Chromium, as a first-time user."""

import json
import re
import subprocess
import sys
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
import sheet_photos
from camera_app import wait_for
from live_parts import NUT, blank_frame, connected_controls
from workbench import (
    MACHINE_FROM_PLANE,
    MARKS_MM,
    OVER_PLANE,
    PARTS,
    board_in_hand,
    board_on_plane,
    on_machine,
    parts_on_plane,
    placements,
)

from boltseye.dashboard import Dashboard
from boltseye.link.wire import State
from boltseye.live import loop
from boltseye.metrology.calibration import Calibration
from boltseye.scene import CoordinateFrame, Pause, Scene
from boltseye.simulation.controller import Switch

ON_SHEET = (("flat_washer", "M8", None, -60, 20), ("flat_washer", "M8", None, 50, -30))


def tap_picture(page, pixel):
    box = page.locator("#picture").bounding_box()
    page.click("#overlay", position=dict(zip("xy", np.multiply(pixel, box["width"] / 960), strict=True)))


def expect_step(page, step):
    page.reload()
    page.wait_for_selector(f"[data-step={step}].current")


def hold_steady(bench, picture):
    bench.picture = picture
    frames = bench.controls.loop.frames
    wait_for(lambda: bench.controls.loop.frames > frames + 2)


def test_the_whole_path_survives_reloads_and_restarts_and_ends_on_the_truth(bench, open_page):
    page = open_page(bench.start().url + "#setup")
    page.click("#focused")
    page.wait_for_selector("#board")
    expect_step(page, "calibrate")
    assert page.input_value("#board [name=thickness_mm]") == ""
    page.fill("#board [name=thickness_mm]", "3")
    page.click("#board-button")  # and the square is left at 10 mm by mistake
    page.click("#finish")
    page.wait_for_selector("#message:has-text('Lay the board flat')")
    for count, picture in enumerate(board_in_hand(), 1):
        bench.picture = picture
        page.wait_for_selector(f"#figures dd:text-is('{count}')")
        if count == 4:
            page.goto(bench.start().url + "#setup")
            page.click("[data-do=resume]")
    page.click("#finish")
    page.wait_for_selector("#message:has-text('is tilted')")

    hold_steady(bench, board_on_plane(turn_deg=90))
    page.click("#finish")
    page.wait_for_selector("#figures dd:text-is('Not confirmed')")
    hold_steady(bench, board_on_plane())
    page.click("#again")
    page.wait_for_selector("#figures dd:text-is('Confirmed')")
    expect_step(page, "calibrate")
    page.fill("#board [name=square_mm]", "9.94")
    page.click("text=Correct the board")
    page.wait_for_selector(f"#figures dd:has-text('{OVER_PLANE.position_mm[2]:.0f}')")
    wait_for(lambda: bench.state()["setup"]["board"]["square_mm"] == 9.94)
    page.click("#use")
    page.wait_for_selector("#frame-of-reference:text('Board frame')")

    expect_step(page, "teach")
    page.click("#points button >> nth=0")
    page.wait_for_selector("#message:has-text('press Home')")
    assert page.inner_text("#head dd") == "–"  # an unhomed machine knows no position
    page.click("#jog >> text=Home")
    bench.wait_until_ready()
    assert page.locator("#overlay .mark").count() == 4
    for mark, machine_mm in enumerate(on_machine(MARKS_MM)):
        bench.jog_to(machine_mm)
        page.click(f"#points button >> nth={mark}")
        page.wait_for_selector(f"#overlay .touched >> nth={mark}")
        if mark == 1:
            page.goto(bench.start().url + "#setup")
        expect_step(page, "teach")
    page.click("#teach")
    page.wait_for_selector("#frame-of-reference:text('Machine frame')")

    bench.picture = parts_on_plane()
    page.goto(bench.start().url + "#setup")
    page.wait_for_selector("#notices:has-text('Using the saved calibration')")
    expect_step(page, "check")
    page.wait_for_selector(f"#overlay g.part >> nth={len(PARTS) - 1}")
    truths_mm = on_machine([part[3:] for part in PARTS])
    for washer in (0, 2):
        tap_picture(page, OVER_PLANE.project((*PARTS[washer][3:], 0)))
        page.wait_for_selector("#overlay .part.chosen")
        page.click("#aim")
        page.wait_for_selector("#verdict")
        assert bench.sorter.head[:3] == pytest.approx((*truths_mm[washer], 30), abs=0.3)
        bench.jog_to(truths_mm[washer])
        page.click("#verdict button")
        page.wait_for_selector("#verdict", state="hidden")
        page.wait_for_selector("#overlay .part.chosen", state="detached")  # the parts are numbered anew
        page.wait_for_selector(f"#overlay g.part >> nth={len(PARTS) - 1}")
    expect_step(page, "check")
    page.wait_for_selector("text=Set-up is complete")
    seen_mm = np.array([(part["x_mm"], part["y_mm"]) for part in bench.state()["view"]["parts"]])
    assert np.linalg.norm(seen_mm[:, None] - truths_mm, axis=2).min(axis=0).max() < 0.3

    page.click("[data-tab=photos]")
    page.click("text=Take a photo")
    page.wait_for_selector("#store dd:text-is('1')")
    with page.expect_download() as download:
        page.click("text=Download everything")
    saved = json.loads(zipfile.ZipFile(download.value.path()).read("calibration.json"))
    assert (saved["board"]["square_mm"], saved["thickness_mm"]) == (9.94, 3) and saved["check_miss_mm"] < 0.3


def test_a_stall_a_cut_line_and_an_emergency_stop_each_show_until_they_are_over(bench, open_page):
    Calibration(OVER_PLANE, MACHINE_FROM_PLANE).save(bench.folder / "calibration.json")
    page = open_page(bench.start().url)
    page.wait_for_selector("#parts td:text-is('✓')")
    stop_box = page.locator("#stop").bounding_box()

    def recovered():
        page.wait_for_selector("#alerts p", state="detached")
        page.wait_for_selector("#parts td:text-is('✓')")

    for fault, cause in [({"stalled": True}, "No new picture"), ({"picture": None}, "gives no frames")]:
        vars(bench).update(fault)
        page.wait_for_selector(f"body.stale #alerts:has-text('{cause}')")
        assert "✓" not in page.inner_text("#parts") and re.search(r"\d s old", page.inner_text("#age"))
        assert page.inner_text("#rate") == "No picture"
        page.click("#start")
        page.wait_for_selector(f"#message:has-text('{cause}')")
        assert bench.sorter.pulses == 0
        vars(bench).update(stalled=False, picture=parts_on_plane())
        recovered()
    page.wait_for_selector("#message", state="hidden")

    page.click("#start")
    wait_for(lambda: bench.sorter.state == State.HOMING)
    bench.port.is_cut = True
    page.click("#stop")
    page.wait_for_selector("#alerts:has-text('has not answered the Stop')")
    bench.port.is_cut = False
    recovered()
    assert bench.sorter.state in (State.UNHOMED, State.READY)

    bench.sorter.hold(Switch.EMERGENCY_STOP)
    page.wait_for_selector("#link-state.bad:has-text('emergency stop')")
    page.click("#start")
    page.wait_for_selector("#message:has-text('then press Home')")
    assert page.locator("#stop").bounding_box() == stop_box
    page.click("#stop")
    page.wait_for_selector("#message:has-text('confirmed the Stop')")
    bench.sorter.hold()
    page.click("#recover")
    page.wait_for_selector("#alerts p", state="detached")

    bench.end()
    page.wait_for_selector("body.offline #alerts:has-text('out of date')")
    page.click("#stop")
    page.wait_for_selector("#message:has-text('The Stop did not get through')")


def test_on_a_phone_in_chinese_all_fits_and_names_stay_text(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "STALL_S", 1000)
    name = "<img src=x onerror=alert(1)>螺母"
    controls = connected_controls(tmp_path)
    nut = replace(NUT, track_id=128, x_mm=-105.25, y_mm=105.25, heading_deg=359.9, size="M10", pickable=True)
    parts = nut, replace(nut, track_id=129, label=name)
    controls.loop.publish(
        blank_frame(name=name), Scene(0, parts, CoordinateFrame.MACHINE, pause=Pause.CAMERA_MOVED)
    )
    with Dashboard(controls, port=0) as dashboard:
        page = open_page(dashboard.url, phone=True)
        page.wait_for_selector("#parts td:has-text('六角螺母')")
        assert name in page.inner_text("#parts") and page.inner_text("#name") == name
        assert page.locator("#parts img, #name img").count() == 0
        assert "相机被移动" in page.inner_text("#alerts") and "✓" not in page.inner_text("#parts")
        page.wait_for_function(
            "() => document.querySelector('#overlay text')?.getBoundingClientRect().height > 11"
        )
        assert page.locator("#parts").bounding_box()["width"] < 345
        stop_box = page.locator("#stop").bounding_box()
        for tab in ("setup", "count", "photos", "settings"):
            page.click(f"[data-tab={tab}]")
            assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.fill("[name=min_score]", "8")
        page.keyboard.press("Enter")
        page.wait_for_selector("#message:text-is('最低置信度应是 0.05 到 1 之间的数。')")
        page.fill("[name=min_score]", "0.8")
        page.keyboard.press("Enter")
        page.wait_for_selector("#knobs small:text-is('已生效')")
        assert controls.loop.pipeline.settings.min_score == 0.8

        sorter = controls.loop.line.port.sorter
        page.agrees = False
        page.click("#start")
        assert sorter.state == State.UNHOMED
        page.agrees = True
        page.click("#start")
        page.wait_for_selector("#link-state:has-text('回零中')")
        page.mouse.wheel(0, 500)
        assert page.locator("#stop").bounding_box() == stop_box
        page.click("#stop")
        wait_for(lambda: sorter.state == State.UNHOMED)


def test_one_tap_on_the_sheet_gives_millimetres_and_an_upload_counts_as_the_command_does(
    bench, open_page, boltseye
):
    bench.picture = sheet_photos.sheet_photo(sheet_photos.mounted(), placements(ON_SHEET))
    page = open_page(bench.start(port=None).url)
    page.click("#quick-start button")
    page.wait_for_selector("#frame-of-reference:text('Sheet frame')")
    page.wait_for_selector("#map .part >> nth=1")
    seen_mm = sorted((part["x_mm"], part["y_mm"]) for part in bench.state()["view"]["parts"])
    assert np.array(seen_mm) == pytest.approx(np.array([part[3:] for part in ON_SHEET]), abs=0.5)

    photo = bench.folder / "抽屉 1.jpg"
    photo.write_bytes(
        cv2.imencode(".jpg", sheet_photos.sheet_photo(sheet_photos.phone(), placements(ON_SHEET)))[1]
    )
    page.click("[data-tab=count]")
    page.set_input_files("#upload", photo)
    page.wait_for_selector("#totals td:has-text('M8')")
    page.reload()
    with page.expect_download() as download:
        page.click("text=Download for Excel")
    boltseye("count", photo.name, "--csv", "count.csv", cwd=bench.folder)
    assert download.value.path().read_bytes() == (bench.folder / "count.csv").read_bytes()
    page.set_input_files("#upload", bench.folder / "count.csv")
    page.wait_for_selector("#message:has-text('count.csv: not a picture')")
    page.wait_for_selector("#counted", state="hidden")


def test_a_tapped_part_takes_its_name_and_keeps_it_through_a_restart(bench, open_page):
    name = '黑色 "M4", <b>长'
    page = open_page(bench.start(port=None).url, phone=True)
    page.wait_for_selector(f"#overlay g.part >> nth={len(PARTS) - 1}")
    tap_picture(page, OVER_PLANE.project((*PARTS[3][3:], 0)))
    page.fill("#naming input", name)
    page.click("#name-it")
    page.wait_for_selector("#names:has-text('只有一个样本')")

    page.goto(bench.start(port=None, learned=bench.folder / "learned.json").url)
    page.wait_for_selector("#parts td:has-text('黑色')")
    page.wait_for_selector(f"#overlay g.part >> nth={len(PARTS) - 1}")
    assert page.inner_text("#parts").count(name) == 1
    page.click("#names button")
    page.wait_for_selector("#names button", state="detached")
    wait_for(lambda: [part["label"] for part in bench.state()["view"]["parts"]] == [None] * len(PARTS))


def test_the_demo_opens_on_its_tray_waits_for_start_and_ends_on_its_result(open_page, tmp_path):
    options = ["demo", "--dashboard", "--parts", "2", "--fps", "3"]
    command = [sys.executable, "-m", "boltseye", *options]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as demo:
        try:
            page = open_page(demo.stderr.readline().split()[1])
            page.wait_for_selector("#overlay .part")
            assert "Press Start" in page.inner_text("#playback")
            page.click("#start")
            page.wait_for_selector("#playback:has-text('Sorting')")
            page.click("#stop")
            page.wait_for_selector("#playback:has-text('Paused')")
            page.click("#start")
            page.wait_for_selector("#result:has-text('of 2 parts')")
            page.reload()
            page.wait_for_selector("#result:has-text('of 2 parts')")
        finally:
            demo.kill()
    page.wait_for_timeout(500)
    assert "has ended" in page.inner_text("#playback") and not page.inner_text("#alerts")

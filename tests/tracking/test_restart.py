"""A bump is still known after the program has been started again."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, TAUGHT, Viewer, pauses_in_turn, pickable, run, shoot, warped

from boltseye.diagnostics.recording import Recording
from boltseye.diagnostics.replay import replay
from boltseye.link.port import SerialPort
from boltseye.link.session import Session
from boltseye.live.frames import Frame
from boltseye.live.line import Line
from boltseye.live.loop import Loop
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import Pause
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.optics import SHEET_CAMERA
from boltseye.simulation.scenery import true_calibration


@pytest.fixture(scope="module")
def tray():
    return shoot()


@pytest.mark.parametrize("frames_after_bump", [0, 6], ids=["while off", "while on"])
def test_a_restart_does_not_hide_a_bump(tmp_path, tray, frames_after_bump):
    bumped = warped(tray, right_px=26)
    run(tmp_path, [tray] * 7 + [bumped] * frames_after_bump)
    for _ in range(2):
        scenes = run(tmp_path, [bumped] * 5)
        assert scenes[-1].pause == Pause.CAMERA_MOVED and not any(map(pickable, scenes))
    assert len(pickable(run(tmp_path, [tray] * 7)[-1])) == len(PARTS)


def test_a_new_calibration_does_not_inherit_the_bump(tmp_path, tray):
    bumped = warped(tray, right_px=26)
    run(tmp_path, [tray] * 7 + [bumped] * 6)
    assert pickable(run(tmp_path, [bumped] * 5, TAUGHT.with_machine_frame(np.eye(2, 3) + 1e-4))[-1])


def test_other_parts_in_other_light_are_no_bump(tmp_path, tray):
    run(tmp_path, [tray] * 7)
    places = [(part.x_mm + 7, 100 - part.y_mm) for part in reversed(PARTS)]
    others = [replace(part, x_mm=x, y_mm=y) for part, (x, y) in zip(PARTS, places, strict=True)]
    scenes = run(tmp_path, [shoot(others, brightness=0.7)] * 7)
    assert not any(scene.pause for scene in scenes) and pickable(scenes[-1])


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}'])
def test_a_damaged_file_is_reported_and_replaced(tmp_path, tray, caplog, text):
    (tmp_path / "landmarks.json").write_text(text)
    run(tmp_path, [tray] * 7)
    assert "cannot be read" in caplog.text
    assert run(tmp_path, [warped(tray, right_px=26)] * 4)[-1].pause == Pause.CAMERA_MOVED


def test_a_start_in_the_dark_forgets_no_landmark(tmp_path, tray):
    run(tmp_path, [tray] * 7)
    scenes = run(tmp_path, [np.zeros_like(tray)] * 70 + [warped(tray, right_px=26)] * 6)
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not any(map(pickable, scenes))


def with_hand(image, x_px=300):
    return cv2.ellipse(image.copy(), (x_px, 560), (170, 300), 0, 0, 360, (120, 150, 215), cv2.FILLED)


def test_a_hand_in_the_first_picture_after_a_restart_pauses_picking(tmp_path, tray):
    run(tmp_path, [tray] * 7)
    scenes = run(tmp_path, [with_hand(shoot(brightness=0.8))] * 20 + [tray] * 10)
    assert {scene.pause for scene in scenes[:20]} == {Pause.OBSTRUCTED}
    assert len(pickable(scenes[-1])) == len(PARTS)


def test_a_fixture_that_was_added_while_the_camera_was_off_stops_the_machine_once(tmp_path, tray):
    run(tmp_path, [tray] * 7)
    scenes = run(tmp_path, [with_hand(tray)] * 32, frame_s=2)
    assert scenes[7].pause == Pause.OBSTRUCTED and pickable(scenes[-1])
    assert pauses_in_turn(scenes) == [Pause.OBSTRUCTED, Pause.STOPPED, None]
    assert sum(scene.pause == Pause.STOPPED for scene in scenes) >= 3
    assert not any(scene.pause for scene in run(tmp_path, [with_hand(tray)] * 5))


def test_a_gantry_that_stands_in_view_from_the_start_stops_nothing(tmp_path, tray):
    run(tmp_path, [tray] * 7)
    scenes = run(tmp_path, [shoot(head=HeadPose(80, 50, 30, 0))] * 12, frame_s=2)
    assert pauses_in_turn(scenes) == [None]


def test_a_hand_in_the_very_first_picture_is_noticed_when_it_comes_back(tmp_path, tray):
    scenes = run(tmp_path, [with_hand(tray)] * 3 + [tray] * 8 + [with_hand(tray, 380)] * 2)
    assert pickable(scenes[-3]) and scenes[-2].pause == Pause.OBSTRUCTED


def test_a_script_that_drives_a_machine_keeps_its_landmarks_unasked(tmp_path, tray):
    TAUGHT.save(tmp_path / "calibration.json")
    for images in ([tray] * 7, [warped(tray, right_px=26)] * 5):
        pipeline = Pipeline(tmp_path / "calibration.json", settings=Settings(threads=1))
        with SerialPort("loop://") as port:
            frames = [Frame(image, 0.2 * number) for number, image in enumerate(images)]
            *_, sight = Loop(pipeline, Line(port, Session())).run(frames)
    assert sight.scene.pause == Pause.CAMERA_MOVED


def with_bin(image, colour=(140, 70, 30)):
    return cv2.rectangle(image.copy(), (830, 200), (1110, 480), colour, cv2.FILLED)


def test_a_fixture_that_was_covered_once_is_still_a_fixture(tmp_path, tray):
    palm = np.full_like(tray, (90, 110, 160))
    scenes = run(tmp_path, [with_bin(tray)] * 5 + [palm] + [with_bin(tray)] * 6, frame_s=1)
    assert not scenes[-1].pause and pickable(scenes[-1])


def test_a_hand_that_stirs_never_becomes_a_fixture(tmp_path, tray):
    run(tmp_path, [tray] * 7)
    scenes = run(tmp_path, [with_hand(tray, 300 + 40 * (n % 2)) for n in range(12)], frame_s=2)
    assert {scene.pause for scene in scenes} == {Pause.OBSTRUCTED}


@pytest.mark.parametrize("gain", [0.22, 2])
def test_a_first_frame_of_the_wrong_exposure_does_not_replace_the_backdrop(tmp_path, tray, gain):
    bench = with_bin(tray, (120, 150, 205))
    run(tmp_path, [bench] * 7)
    assert not run(tmp_path, [cv2.convertScaleAbs(bench, alpha=gain)] + [bench] * 8, frame_s=0.5)[-1].pause


def test_darkness_is_not_saved_as_the_backdrop(tmp_path, tray):
    run(tmp_path, [with_bin(tray)] * 4 + [tray // 80] * 8, frame_s=10)
    assert not any(scene.pause for scene in run(tmp_path, [with_bin(tray)] * 4))


@pytest.mark.parametrize("dark_frames", [0, 1])
def test_a_hand_is_noticed_when_the_sheet_corrects_a_restarted_camera(tmp_path, dark_frames):
    calibration = true_calibration(SHEET_CAMERA, sheet=True).with_machine_frame(np.eye(2, 3))
    moved = replace(SHEET_CAMERA, translation_mm=SHEET_CAMERA.translation_mm + np.array([1, 0, 0]))
    run(tmp_path, [shoot(camera=SHEET_CAMERA, sheet=True)] * 7, calibration)
    image = cv2.ellipse(
        shoot(camera=moved, sheet=True), (640, 600), (130, 220), 0, 0, 360, (120, 150, 215), -1
    )
    scenes = run(tmp_path, [image * 0] * dark_frames + [image] * 5, calibration)
    assert {scene.pause for scene in scenes[dark_frames:]} == {Pause.OBSTRUCTED}


def test_a_hand_in_a_new_calibrations_first_picture_pauses_picking(tray):
    viewer = Viewer()
    viewer.show(*[tray] * 4)
    viewer.pipeline = viewer.pipeline.recalibrated(TAUGHT).recalibrated(TAUGHT)
    assert {scene.pause for scene in viewer.show(*[with_hand(tray)] * 4)} == {Pause.OBSTRUCTED}


def test_a_recording_of_a_restarted_run_replays_as_it_ran(tmp_path, tray):
    run(tmp_path, [tray] * 7)
    pipeline = Pipeline(TAUGHT, settings=Settings(threads=1))
    recording = Recording(tmp_path / "recording", lambda: pipeline, 115200)
    loop = Loop(pipeline, recorder=recording, landmarks_file=tmp_path / "landmarks.json")
    *_, sight = loop.run(Frame(with_hand(tray), 0.2 * number) for number in range(5))
    recording.close()
    assert sight.scene.pause == Pause.OBSTRUCTED and replay(tmp_path / "recording").same


@pytest.mark.parametrize("damage", [{"cells": [1, 2, 3]}, {"landmarks": [{"x": 10**400, "y": 0}]}])
def test_damaged_fields_are_reported(tmp_path, tray, caplog, damage):
    run(tmp_path, [tray] * 4)
    path = tmp_path / "landmarks.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    run(tmp_path, [tray * 0] * 4)
    assert "cannot be read" in caplog.text


def test_a_fixture_that_is_nudged_pauses_nothing(tmp_path, tray):
    nudged = cv2.rectangle(tray.copy(), (890, 200), (1170, 480), (140, 70, 30), cv2.FILLED)
    assert not run(tmp_path, [with_bin(tray)] * 5 + [nudged] * 8)[-1].pause


def test_an_arm_at_the_pictures_edge_is_no_bridge_after_a_restart(tmp_path, tray):
    run(tmp_path, [tray] * 4 + [shoot(head=HeadPose(80, 50, 30, 0))] * 4)
    with_arm = cv2.rectangle(tray.copy(), (0, 0), (270, 720), (120, 150, 215), cv2.FILLED)
    assert {scene.pause for scene in run(tmp_path, [with_arm] * 4)} == {Pause.OBSTRUCTED}

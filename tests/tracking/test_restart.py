"""A bump is still known after the program has been started again."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, pickable, shoot, warped

from boltseye.link.port import SerialPort
from boltseye.link.session import Session
from boltseye.live.frames import Frame
from boltseye.live.line import Line
from boltseye.live.loop import Loop
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import Pause
from boltseye.simulation.optics import CAMERA

TAUGHT = Calibration(CAMERA).with_machine_frame(np.eye(2, 3))


@pytest.fixture(scope="module")
def tray():
    return shoot()


def run(folder, images, calibration=TAUGHT, frame_s=0.2):
    """One life of the program."""
    pipeline = Pipeline(calibration, settings=Settings(threads=1))
    loop = Loop(pipeline, landmarks_file=folder / "landmarks.json")
    frames = [Frame(image, frame_s * number) for number, image in enumerate(images)]
    return [sight.scene for sight in loop.run(frames)]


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


def with_hand(image):
    return cv2.ellipse(image.copy(), (300, 560), (170, 300), 0, 0, 360, (120, 150, 215), cv2.FILLED)


def test_a_hand_in_the_first_picture_after_a_restart_pauses_picking(tmp_path, tray):
    run(tmp_path, [tray] * 7)
    scenes = run(tmp_path, [with_hand(shoot(brightness=0.8))] * 20 + [tray] * 10)
    assert {scene.pause for scene in scenes[:20]} == {Pause.OBSTRUCTED}
    assert len(pickable(scenes[-1])) == len(PARTS)


def test_a_fixture_that_was_added_while_the_camera_was_off_pauses_only_at_first(tmp_path, tray):
    run(tmp_path, [tray] * 7)
    scenes = run(tmp_path, [with_hand(tray)] * 32, frame_s=2)
    assert scenes[7].pause == Pause.OBSTRUCTED and pickable(scenes[-1])
    assert not any(scene.pause for scene in run(tmp_path, [with_hand(tray)] * 5))


def test_a_hand_in_the_very_first_picture_is_noticed_when_it_comes_back(tmp_path, tray):
    scenes = run(tmp_path, [with_hand(tray)] * 3 + [tray] * 8 + [with_hand(tray)] * 2)
    assert pickable(scenes[-3]) and scenes[-2].pause == Pause.OBSTRUCTED


def test_a_script_that_drives_a_machine_keeps_its_landmarks_unasked(tmp_path, tray):
    TAUGHT.save(tmp_path / "calibration.json")
    for images in ([tray] * 7, [warped(tray, right_px=26)] * 5):
        pipeline = Pipeline(tmp_path / "calibration.json", settings=Settings(threads=1))
        with SerialPort("loop://") as port:
            frames = [Frame(image, 0.2 * number) for number, image in enumerate(images)]
            *_, sight = Loop(pipeline, Line(port, Session())).run(frames)
    assert sight.scene.pause == Pause.CAMERA_MOVED

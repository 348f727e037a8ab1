"""The printed sheet corrects a camera that has moved, or picking pauses."""

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, Viewer, find, pickable, run, shoot, warped

from boltseye.datasets.rendering.renderer import Placement
from boltseye.metrology.camera import Camera
from boltseye.scene import Pause
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.optics import CAMERA, SHEET_CAMERA
from boltseye.simulation.scenery import true_calibration


def misses_mm(scene):
    return [
        min(np.hypot(part.x_mm - one.x_mm, part.y_mm - one.y_mm) for one in PARTS) for part in pickable(scene)
    ]


@pytest.mark.parametrize("restarted", [False, True])
def test_the_sheet_corrects_a_moved_camera_within_a_second(restarted):
    viewer = Viewer(true_calibration(SHEET_CAMERA, sheet=True))
    if not restarted:
        viewer.show(*[shoot(camera=SHEET_CAMERA, sheet=True)] * 5)
    moved = Camera.looking_at((1280, 720), 1500, 335, (94, 46), 5, 30, 0.4, CAMERA.distortion)
    scenes = viewer.show(*[shoot(camera=moved, sheet=True)] * 5)
    assert len(pickable(scenes[-1])) >= len(PARTS) - 2
    assert max(mm for scene in scenes for mm in misses_mm(scene)) < 0.6


def test_a_bump_that_the_sheet_corrected_is_noticed_after_a_restart_without_the_sheet(tmp_path):
    calibration = true_calibration(SHEET_CAMERA, sheet=True)
    moved = Camera.looking_at((1280, 720), 1500, 335, (94, 46), 5, 30, 0.4, CAMERA.distortion)
    bumped = shoot(camera=moved, sheet=True)
    run(tmp_path, [shoot(camera=SHEET_CAMERA, sheet=True)] * 15 + [bumped] * 15, calibration)
    assert pickable(run(tmp_path, [bumped] * 8, calibration)[-1])
    scenes = run(tmp_path, [shoot(camera=moved)] * 12, calibration)
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not any(map(pickable, scenes))


@pytest.mark.parametrize("restarted", [False, True])
def test_a_sheet_that_slides_is_not_followed(restarted):
    """Marks on the table beside the sheet stay where they are."""

    def with_marks(image):
        for x_px in (300, 500, 700, 900):
            for y_px in (130, 660):
                cv2.circle(image, (x_px, y_px), 6 + x_px // 200, (40, 40, 200), cv2.FILLED)
        return image

    calibration = true_calibration(SHEET_CAMERA, sheet=True)
    viewer, image = Viewer(calibration), shoot(camera=SHEET_CAMERA, sheet=True)
    viewer.show(*[with_marks(image.copy())] * 4)
    if restarted:
        viewer.pipeline.mounting = viewer.pipeline.mounting
    viewer.show(*[with_marks(warped(image, down_px=15))] * 4)
    assert viewer.pipeline.calibration is calibration


def test_a_hand_that_bumps_the_camera_over_the_sheet_and_stays_does_not_become_scenery():
    viewer = Viewer(true_calibration(SHEET_CAMERA, sheet=True))
    before = viewer.pipeline.calibration
    viewer.show(*[shoot(camera=SHEET_CAMERA, sheet=True)] * 5)
    moved = Camera.looking_at((1280, 720), 1500, 335, (94, 46), 5, 30, 0.4, CAMERA.distortion)
    scenes = viewer.show(*[shoot(camera=moved, sheet=True, hand_mm=(45, 30))] * 60)
    assert viewer.pipeline.calibration is not before
    assert not any(map(pickable, scenes)) and scenes[-1].pause == Pause.OBSTRUCTED
    assert pickable(viewer.show(*[shoot(camera=moved, sheet=True)] * 10)[-1])


def test_a_camera_that_has_swung_partly_off_the_sheet_picks_nothing():
    swung = Camera.looking_at((1280, 720), 1500, 330, (125, 50), 4, 30, 0.4, CAMERA.distortion)
    scenes = Viewer(true_calibration(SHEET_CAMERA, sheet=True)).show(*[shoot(camera=swung, sheet=True)] * 8)
    assert not any(map(pickable, scenes)) and scenes[-1].pause == Pause.CAMERA_MOVED


def test_an_obstacle_that_the_gantry_hides_outlasts_a_correction_by_the_sheet():
    screw = Placement(find("socket_cap_screw", "M6", 35), 140, 75, upended=True)
    viewer = Viewer(true_calibration(SHEET_CAMERA, sheet=True))
    assert viewer.show(*[shoot([screw], camera=SHEET_CAMERA, sheet=True)] * 5)[-1].parts[0].obstacle
    before = viewer.pipeline.calibration
    moved = Camera.looking_at((1280, 720), 1500, 335, (94, 46), 5, 30, 0.4, CAMERA.distortion)
    scenes = viewer.show(*[shoot([screw], camera=moved, sheet=True, head=HeadPose(40, 70, 30, 0))] * 4)
    assert viewer.pipeline.calibration is not before
    assert all(any(part.obstacle for part in scene.parts) for scene in scenes)

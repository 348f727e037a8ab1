"""An obstacle stays known until its place is plainly empty."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from tray_pictures import PARTS, TAUGHT, Viewer, find, run, shoot

from boltseye.datasets.rendering.renderer import Placement
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import Kind
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.optics import CAMERA, SHEET_CAMERA
from boltseye.simulation.scenery import true_calibration
from boltseye.tracking.outlook import Obstacle

SCREW = Placement(find("socket_cap_screw", "M6", 35), 70, 50, upended=True)
OVER_IT = HeadPose(150, 50, 30, 0)


@pytest.fixture(scope="module")
def in_the_open():
    return shoot([SCREW])


@pytest.fixture(scope="module")
def hidden():
    return shoot([SCREW], head=OVER_IT)


def knows_it(scene):
    places = [(part.x_mm, part.y_mm) for part in scene.parts if part.obstacle]
    return any(math.dist(place, (SCREW.x_mm, SCREW.y_mm)) < 6 for place in places)


def bars_homing(scene):
    return knows_it(scene) and any(part.obstacle and part.occluded for part in scene.parts)


@pytest.mark.parametrize("kind", ["socket_cap_screw", "hex_bolt"])
@pytest.mark.parametrize(("size", "length_mm"), [("M3", 30), ("M4", 40)])
def test_a_slender_screw_is_an_obstacle_however_far_it_seems_to_lean(kind, size, length_mm):
    places_mm = [(x_mm, y_mm) for x_mm in (25, 90, 155) for y_mm in (18, 50, 82)]
    screws = [Placement(find(kind, size, length_mm), *place, upended=True) for place in places_mm]
    parts = Viewer().show(*[shoot(screws)] * 5)[-1].parts
    obstacles_mm = [(part.x_mm, part.y_mm) for part in parts if part.obstacle]
    assert all(any(math.dist(place, found) < 12 for found in obstacles_mm) for place in places_mm)


def recalibrate(viewer):
    viewer.pipeline = viewer.pipeline.recalibrated(TAUGHT)


def drop_tracks(viewer):
    viewer.pipeline.drop_tracks()


def set_the_clock_back(viewer):
    viewer.time_s = -5


@pytest.mark.parametrize("event", [recalibrate, drop_tracks, set_the_clock_back])
def test_it_outlasts_whatever_ends_the_tracks(in_the_open, hidden, event):
    viewer = Viewer()
    viewer.show(*[in_the_open] * 4, hidden)
    event(viewer)
    event(viewer)
    assert all(map(bars_homing, viewer.show(*[hidden] * 20, frame_s=1)))


def test_it_outlasts_restarts_until_the_gantry_shows_its_place_empty(tmp_path, in_the_open, hidden):
    run(tmp_path, [shoot([])] * 5 + [in_the_open] * 7)
    for _ in range(2):
        assert all(map(bars_homing, run(tmp_path, [hidden] * 5)))
    assert not run(tmp_path, [shoot([])] * 6)[-1].parts
    assert not any(map(knows_it, run(tmp_path, [shoot([], head=OVER_IT)] * 3)))


def test_it_outlasts_a_restart_while_the_sheet_corrects_the_camera(tmp_path):
    calibration = true_calibration(SHEET_CAMERA, sheet=True)
    moved = Camera.looking_at((1280, 720), 1500, 335, (94, 46), 5, 30, 0.4, CAMERA.distortion)
    run(tmp_path, [shoot([SCREW], camera=moved, sheet=True)] * 7, calibration)
    scenes = run(tmp_path, [shoot([SCREW], camera=moved, sheet=True, head=OVER_IT)] * 4, calibration)
    assert all(map(bars_homing, scenes))


def test_a_part_that_now_lies_in_its_place_is_picked(tmp_path, in_the_open):
    run(tmp_path, [in_the_open] * 7)
    (nut,) = run(tmp_path, [shoot([Placement(find("hex_nut", "M6"), 70, 50)])] * 7)[-1].parts
    assert nut.pickable and nut.size == "M6" and not nut.obstacle


def test_a_bridge_that_passes_for_a_shadow_hides_it_too(in_the_open):
    under_bridge = in_the_open.copy()
    under_bridge[270:450] = 0.6 * np.median(in_the_open, axis=(0, 1))
    viewer = Viewer()
    viewer.show(*[in_the_open] * 4)
    assert all(map(bars_homing, viewer.show(*[under_bridge] * 10, frame_s=1)))
    assert not viewer.show(*[shoot([])] * 3)[-1].parts


@pytest.mark.parametrize("level", [0, 255])
def test_it_outlasts_first_frames_that_show_nothing(tmp_path, in_the_open, hidden, level):
    run(tmp_path, [in_the_open] * 7)
    assert all(map(bars_homing, run(tmp_path, [np.full_like(hidden, level)] * 4 + [hidden] * 4)))


def test_a_nut_in_its_place_shows_that_a_new_shadow_hides_nothing(in_the_open):
    light = np.interp(np.arange(1280), (600, 800), (0.7, 1))[:, None]
    nut = Placement(find("hex_nut", "M6"), SCREW.x_mm + 2, SCREW.y_mm)
    empty, with_nut = ((shoot(placements) * light).astype(np.uint8) for placements in ([], [nut]))
    viewer = Viewer()
    viewer.show(*[in_the_open] * 4)
    assert bars_homing(viewer.show(*[empty] * 4)[-1])
    assert not any(map(knows_it, viewer.show(*[with_nut] * 5, *[empty] * 5)[3:]))


def test_it_is_saved_at_once_though_the_tray_was_slid_before(tmp_path):
    shifts_mm = [0] * 15 + [4, 8, 12, 16, 20, 24, 28, 24, 20, 16, 12, 8, 4] + [0] * 10
    slid = {mm: shoot([replace(part, x_mm=part.x_mm + mm) for part in PARTS]) for mm in set(shifts_mm)}
    run(tmp_path, [slid[mm] for mm in shifts_mm])
    run(tmp_path, [shoot(PARTS[2:])] * 20 + [shoot([*PARTS[2:], SCREW])] * 8)
    assert bars_homing(run(tmp_path, [shoot(PARTS[2:], head=OVER_IT)] * 3)[-1])


def test_a_gantry_that_works_just_after_a_restart_makes_no_obstacles_of_the_parts_that_it_cuts(tmp_path):
    run(tmp_path, [shoot()] * 7)
    cutting = [shoot(head=HeadPose(10, y_mm, 30, 0)) for y_mm in (30, 40, 68)]
    scenes = run(tmp_path, [shoot()] * 5 + cutting[:2] * 2 + cutting[2:] * 12)
    assert any(part.occluded for part in scenes[-1].parts) and len(scenes[-1].parts) == len(PARTS)
    assert not any(part.obstacle for scene in scenes for part in scene.parts)


def test_a_users_own_class_is_stored_by_its_name():
    obstacle = Obstacle(Kind(33, "齿轮", None, None), 0.9, (10.0, 20.0, 30.0, 25.0, 5.0), 0.8)
    read = Obstacle.from_fields(json.loads(json.dumps(obstacle.to_fields())))
    assert read.kind == "齿轮" and read[1:] == obstacle[1:]

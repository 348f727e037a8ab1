"""A hand pauses picking. A gantry only hides parts, and light does neither."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, Viewer, find, pickable, shoot

from boltseye.datasets.rendering.renderer import Placement
from boltseye.images import read_image
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import Pause
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.optics import SKIN, Shot
from boltseye.tracking.surface import is_alike


def test_a_change_of_light_pauses_nothing(viewer, tray):
    lamp = (tray * np.linspace(0.6, 1.2, 1280)[:, None] * (0.9, 1, 1.1)).clip(0, 255).astype(np.uint8)
    scenes = viewer.show(
        cv2.convertScaleAbs(tray, alpha=0.5), cv2.convertScaleAbs(tray, alpha=1.3), lamp, lamp
    )
    assert {scene.pause for scene in scenes} == {None} and len(pickable(scenes[-1])) == len(PARTS)


def test_a_passing_gantry_hides_parts_and_pauses_nothing(viewer, tray):
    passes = [tray.copy() for _ in range(6)]
    for y_mm, image in zip(range(-10, 130, 24), passes, strict=True):
        Shot([], HeadPose(80, y_mm, 30, 0)).draw_the_rest(image)
    scenes = viewer.show(*passes, *[tray] * 6)
    assert {scene.pause for scene in scenes} == {None} and len(pickable(scenes[-1])) == len(PARTS)
    hidden = {part.track_id for scene in scenes for part in scene.parts if part.occluded}
    assert len(hidden & {part.track_id for part in scenes[-1].parts}) >= 4


@pytest.mark.parametrize("head", [None, HeadPose(120, 30, 30, 0)])
def test_a_hand_pauses_picking_for_as_long_as_it_stays(viewer, tray, head):
    with_hand = tray.copy()
    Shot([], head, hand_mm=(45, 30)).draw_the_rest(with_hand)
    scenes = viewer.show(with_hand)
    viewer.time_s += 60
    scenes += viewer.show(with_hand)
    assert {scene.pause for scene in scenes} == {Pause.OBSTRUCTED} and not any(map(pickable, scenes))
    assert len(pickable(viewer.show(*[tray] * 8)[-1])) == len(PARTS)


def assert_stream_follows(before, after):
    pipeline = Pipeline(settings=Settings(threads=1))
    for frame, image in enumerate([before] * 10 + [after] * 40):
        scene = pipeline.step(image, frame * 0.2)
    in_still = [part.outline[:2] for part in pipeline.detect(after)]
    in_stream = [part.outline[:2] for part in scene.parts if not part.occluded]
    assert len(in_still) == len(in_stream) == len(scene.parts) >= len(PARTS)
    assert all(min(math.dist(one, other) for other in in_stream) < 10 for one in in_still)


def test_without_a_calibration_the_parts_on_a_new_mat_are_found(tray):
    on_mat = shoot([replace(part, x_mm=85 - part.x_mm) for part in PARTS[:3]] + PARTS[3:])
    on_mat[:, :520] = (on_mat[:, :520] * (0.5, 0.8, 1.3)).clip(0, 255)
    assert_stream_follows(tray, on_mat)


def test_without_a_calibration_a_cut_to_another_real_board_is_followed(shared):
    folder = shared / "photos" / "mvtec" / "images"
    assert_stream_follows(read_image(folder / "screws_014.png"), read_image(folder / "screws_015.png"))


def test_parts_that_are_taken_away_pause_nothing(viewer):
    scenes = viewer.show(*[shoot(PARTS[3:], brightness=0.8)] * 4)
    assert {scene.pause for scene in scenes} == {None} and len(pickable(scenes[-1])) == len(PARTS[3:])


@pytest.mark.parametrize("light", [1, 0.6, 0.4])
def test_a_dark_bridge_is_no_shadow_in_dim_light_either(light):
    surface, bridge, shadow = light * np.array([[150.0] * 3, [60.0] * 3, [80.0] * 3])
    assert is_alike(np.array([bridge, shadow]), surface, texture=0).tolist() == [False, True]


@pytest.mark.parametrize("bridge_was_seen", [False, True])
def test_an_arm_that_the_pictures_edge_cuts_is_no_bridge(viewer, tray, bridge_was_seen):
    if bridge_was_seen:
        viewer.show(shoot(head=HeadPose(80, 50, 30, 0)), tray)
    arm = cv2.rectangle(tray.copy(), (0, 0), (270, 720), SKIN, cv2.FILLED)
    assert viewer.show(arm)[0].pause == Pause.OBSTRUCTED


def test_such_a_hand_is_noticed_when_it_slides_in_slowly(viewer, tray):
    frames = [
        cv2.ellipse(tray.copy(), (330, y), (230, 340), 0, 0, 360, (131, 140, 136), cv2.FILLED)
        for y in range(1060, 400, -60)
    ]
    assert viewer.show(*frames)[-1].pause == Pause.OBSTRUCTED


def test_a_part_right_beside_the_carriages_corner_is_occluded(viewer):
    """Its bright bolts are of the surface's colour."""
    (scene,) = viewer.show(shoot(head=HeadPose(41, 37, 30, 0)))
    (nut,) = (part for part in scene.parts if math.dist((part.x_mm, part.y_mm), (55, 55)) < 1)
    assert nut.occluded


def test_a_calibration_board_that_fills_the_picture_may_be_taken_away(tray):
    board = cv2.aruco.CharucoBoard(
        (16, 9), 10, 7.5, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)
    )
    image = cv2.cvtColor(board.generateImage((1280, 720)) // 2 + 30, cv2.COLOR_GRAY2BGR)
    viewer = Viewer()
    viewer.show(*[image] * 10)
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in viewer.show(*[tray] * 15)}


def test_standing_screws_are_obstacles_before_any_part_of_a_burst_is_pickable():
    places = [(15 + 19 * column, 15 + 23 * row) for column in range(9) for row in range(4)]
    nuts = [Placement(find("hex_nut", "M4"), *place) for place in places if place not in places[4::9]]
    screws = [Placement(find("socket_cap_screw", "M6", 35), *place, upended=True) for place in places[4::9]]
    image = shoot(nuts + screws)
    pipeline = Viewer().pipeline
    scenes = [pipeline.step(image, frame / 10) for frame in range(12)]
    first = next(scene for scene in scenes if pickable(scene))
    assert sum(part.obstacle for part in first.parts) >= len(screws)


def test_an_arm_that_nearly_crosses_the_picture_is_no_bridge(viewer, tray):
    with_arm = tray.copy()
    with_arm[60:, 500:760] = SKIN
    assert viewer.show(with_arm)[0].pause == Pause.OBSTRUCTED


def test_a_gantry_in_the_first_picture_hides_parts_when_it_comes_back(tray):
    with_gantry = shoot(head=HeadPose(60, 52, 30, 0))
    viewer = Viewer()
    scenes = viewer.show(*[with_gantry] * 3, *[tray] * 6, *[with_gantry] * 3)
    (nut,) = (part for part in scenes[-1].parts if math.dist((part.x_mm, part.y_mm), (55, 55)) < 1)
    assert nut.occluded and not scenes[-1].pause and not any(part.obstacle for part in scenes[-1].parts)

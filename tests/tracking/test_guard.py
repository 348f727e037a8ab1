"""What must pause picking and what must not, on pictures with known parts."""

import math

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, Viewer, find, pickable, run, shoot, warped

from boltseye.datasets.rendering.renderer import Placement
from boltseye.images import read_image
from boltseye.metrology.camera import Camera
from boltseye.scene import Pause
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.optics import CAMERA, SHEET_CAMERA, SKIN, Shot
from boltseye.simulation.scenery import true_calibration
from boltseye.tracking.camouflage import CamouflageWatch
from boltseye.tracking.surface import is_alike


@pytest.fixture(scope="module")
def tray():
    return shoot()


@pytest.fixture
def viewer(tray):
    viewer = Viewer()
    assert len(pickable(viewer.show(*[tray] * 5)[-1])) == len(PARTS)
    return viewer


@pytest.mark.parametrize(
    "motion",
    [
        {"right_px": 26},
        {"down_px": -6},
        {"right_px": 90, "down_px": 60},
        {"zoom": 0.98},
        {"turn_deg": 1},
        {"turn_deg": 22},
    ],
)
def test_a_moved_camera_pauses_picking_until_it_is_put_back(viewer, tray, motion):
    scenes = viewer.show(*[warped(tray, **motion)] * 4)
    assert not any(map(pickable, scenes)) and scenes[-1].pause == Pause.CAMERA_MOVED
    assert len(pickable(viewer.show(*[tray] * 6)[-1])) == len(PARTS)


def test_a_moved_camera_is_remembered_when_tracks_are_dropped_and_forgotten_at_a_reset(viewer, tray):
    bumped = warped(tray, right_px=26)
    viewer.show(*[bumped] * 3)
    viewer.pipeline.drop_tracks()
    assert viewer.show(bumped)[0].pause == Pause.CAMERA_MOVED
    viewer.pipeline.reset()
    assert pickable(viewer.show(*[bumped] * 5)[-1])


@pytest.mark.parametrize("sigma_px", [2.5, 6])
def test_a_lens_that_loses_its_focus_pauses_picking_at_once(viewer, tray, sigma_px):
    scenes = viewer.show(*[cv2.GaussianBlur(tray, (0, 0), sigma_px)] * 3)
    assert {scene.pause for scene in scenes} == {Pause.OUT_OF_FOCUS} and not any(map(pickable, scenes))
    assert len(pickable(viewer.show(*[tray] * 8)[-1])) == len(PARTS)


def test_a_lens_that_never_was_in_focus_is_noticed_too(tray):
    scenes = Viewer().show(*[cv2.GaussianBlur(tray, (0, 0), 4)] * 7)
    assert scenes[-1].pause == Pause.OUT_OF_FOCUS and not any(map(pickable, scenes))


def test_a_camera_that_was_raised_while_it_was_off_is_told_by_the_sizes():
    raised = Camera.looking_at((1280, 720), 1500, 265, (90, 50), 4, 30, 0.4, CAMERA.distortion)
    scenes = Viewer().show(*[shoot(camera=raised)] * 8)
    assert scenes[-1].pause == Pause.WRONG_SCALE and not pickable(scenes[-1])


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


def test_a_belt_that_fills_the_picture_may_start_and_stop(viewer, tray):
    scenes = viewer.show(*(warped(tray, right_px=20 * min(frame, 4)) for frame in range(1, 12)))
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in scenes} and pickable(scenes[-1])


def test_a_tray_that_is_nudged_between_fixed_things_is_no_moved_camera(viewer):
    nudged = shoot([Placement(one.spec, one.x_mm + 4, one.y_mm, one.heading_deg) for one in PARTS])
    scenes = viewer.show(*[nudged] * 7)
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in scenes}
    assert len(pickable(scenes[-1])) == len(PARTS)


@pytest.mark.parametrize("head", [None, HeadPose(120, 30, 30, 0)])
def test_a_hand_pauses_picking_for_as_long_as_it_stays(viewer, tray, head):
    with_hand = tray.copy()
    Shot([], head, hand_mm=(45, 30)).draw_the_rest(with_hand)
    scenes = viewer.show(with_hand)
    viewer.time_s += 60
    scenes += viewer.show(with_hand)
    assert {scene.pause for scene in scenes} == {Pause.OBSTRUCTED} and not any(map(pickable, scenes))
    assert len(pickable(viewer.show(*[tray] * 8)[-1])) == len(PARTS)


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


@pytest.mark.parametrize("colour", [(160, 170, 168), (140, 148, 143)])
def test_a_hand_of_the_surfaces_own_colour_pauses_picking_while_it_hides_parts(viewer, tray, colour):
    covered = cv2.ellipse(tray.copy(), (330, 400), (230, 340), 0, 0, 360, colour, cv2.FILLED)
    assert {scene.pause for scene in viewer.show(*[covered] * 15)} == {Pause.OBSTRUCTED}
    assert len(pickable(viewer.show(*[tray] * 9)[-1])) == len(PARTS)


@pytest.mark.parametrize(("side_cells", "is_hand"), [(9, False), (14, True)])
def test_the_place_of_a_stout_bolt_and_its_shadow_is_too_small_for_a_hand(side_cells, is_hand):
    before = np.full((36, 64, 3), 120, np.uint8)
    now = before.copy()
    now[10 : 10 + side_cells, 20 : 20 + side_cells] = 135
    watch, known = CamouflageWatch(np.ones((5, 5), np.uint8)), np.zeros((36, 64), np.uint8)
    watch.area(before, known, 0, np.empty((0, 2)))
    assert (watch.area(now, known, 1, np.array([(24, 14)])) is not None) == is_hand


@pytest.mark.parametrize("stirs", [False, True])
def test_a_hand_of_the_surfaces_colour_counts_for_as_long_as_it_stirs(stirs):
    before = np.full((36, 64, 3), 120, np.uint8)
    watch, known = CamouflageWatch(np.ones((5, 5), np.uint8)), np.zeros((36, 64), np.uint8)
    watch.area(before, known, 0, np.empty((0, 2)))
    areas = []
    for second in range(1, 60):
        now = before.copy()
        left = 20 + 2 * (second // 10 % 2) * stirs
        now[10:24, left : left + 14] = 135
        areas.append(watch.area(now, known, second, np.array([(26, 14)])[: second == 1]))
    assert areas[25] is not None and (areas[-1] is not None) == stirs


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


@pytest.mark.parametrize("name", ["03", "19"])
def test_a_bump_over_wood_is_noticed_though_its_grain_seems_to_stay(shared, name):
    wood = read_image(shared / "rig" / "scenes" / f"{name}.jpg")
    viewer = Viewer()
    viewer.show(*[wood] * 12)
    assert viewer.show(*[warped(wood, right_px=19)] * 4)[-1].pause == Pause.CAMERA_MOVED


@pytest.mark.parametrize("part", PARTS[:3], ids=["screw", "nut", "washer"])
def test_a_lone_part_shows_a_lost_focus_too(part):
    viewer = Viewer()
    sharp = shoot([part])
    viewer.show(*[sharp] * 5)
    assert viewer.show(cv2.GaussianBlur(sharp, (0, 0), 4))[0].pause == Pause.OUT_OF_FOCUS


def test_a_shadow_where_the_last_part_lay_is_no_lost_focus():
    viewer, nut = Viewer(), PARTS[1]
    viewer.show(*[shoot([nut])] * 8)
    x_px = int(CAMERA.project([(nut.x_mm, nut.y_mm, 0)])[0, 0])
    light = np.interp(np.arange(1280), (x_px + 70, x_px + 82), (1, 0.6))
    shaded = (shoot([]) * light[:, None]).astype(np.uint8)
    assert not any(scene.pause for scene in viewer.show(*[shaded] * 4))


def test_landmarks_that_a_parked_gantry_hides_are_not_forgotten(viewer, tray):
    def hidden_points():
        return {point for point in viewer.pipeline.mounting.landmarks.points if point.imag < 20}

    before = hidden_points()
    parked = tray.copy()
    parked[:150] = (160, 60, 20)
    assert not any(scene.pause for scene in viewer.show(*[parked] * 20))
    assert len(before) >= 4 and hidden_points() >= before


def test_a_bump_is_noticed_though_a_hand_hides_it_for_long(viewer, tray):
    bumped = warped(tray, right_px=26)
    covered = bumped.copy()
    covered[:, 300:] = SKIN
    viewer.show(*[covered] * 60)
    scenes = viewer.show(*[bumped] * 10)
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not any(map(pickable, scenes))


def test_a_bump_is_remembered_when_the_clock_is_set_back(viewer, tray):
    """As when the sensor's delay is raised on the dashboard."""
    bumped = warped(tray, right_px=26)
    viewer.show(*[bumped] * 4)
    viewer.time_s -= 0.3
    scenes = viewer.show(*[bumped] * 6)
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not any(map(pickable, scenes))
    assert len(pickable(viewer.show(*[tray] * 8)[-1])) == len(PARTS)


def test_a_part_right_beside_the_carriages_corner_is_occluded(viewer):
    """Its bright bolts are of the surface's colour."""
    (scene,) = viewer.show(shoot(head=HeadPose(41, 37, 30, 0)))
    (nut,) = (part for part in scene.parts if math.dist((part.x_mm, part.y_mm), (55, 55)) < 1)
    assert nut.occluded


def test_a_bump_is_not_lost_when_the_gantry_then_hides_most_landmarks():
    empty = shoot([])
    viewer = Viewer()
    viewer.show(*[empty] * 4)
    with_gantry = warped(shoot([], head=HeadPose(90, 94, 30, 0)), down_px=26)
    scenes = viewer.show(warped(empty, down_px=26), *[with_gantry] * 3)
    assert all(scene.pause for scene in scenes) and scenes[-1].pause == Pause.CAMERA_MOVED


@pytest.mark.parametrize("motion", [{"turn_deg": 40}, {"turn_deg": 90}, {"zoom": 1.6}])
def test_a_camera_whose_scenery_is_found_nowhere_never_picks_until_it_is_put_back(viewer, tray, motion):
    scenes = viewer.show(*[warped(tray, **motion)] * 70, frame_s=0.5)
    assert not any(map(pickable, scenes))
    assert all(scene.pause for scene in scenes) and scenes[-1].pause == Pause.CAMERA_MOVED
    assert viewer.show(*[tray] * 3)[-1].pause != Pause.CAMERA_MOVED


def without_rails(image):
    return cv2.copyMakeBorder(image[70:-70], 70, 70, 0, 0, cv2.BORDER_REPLICATE)


def test_other_parts_on_a_surface_without_scenery_are_no_moved_camera(tray):
    others = [Placement(one.spec, 185 - one.x_mm, 20 + 0.6 * one.y_mm, one.heading_deg + 50) for one in PARTS]
    viewer = Viewer()
    viewer.show(*[without_rails(tray)] * 8)
    scenes = viewer.show(*[without_rails(shoot(others))] * 15)
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in scenes} and pickable(scenes[-1])


def test_a_bump_counts_though_a_gantry_hides_all_the_scenery():
    def with_bridges(image):
        image = image.copy()
        image[:100] = image[-100:] = (150, 60, 30)
        return image

    viewer = Viewer()
    middle = shoot([Placement(one.spec, one.x_mm, 25 + 0.5 * one.y_mm, one.heading_deg) for one in PARTS])
    viewer.show(*[shoot([])] * 4, *[middle] * 4)
    assert pickable(viewer.show(*[with_bridges(middle)] * 5)[-1])
    assert not any(map(pickable, viewer.show(*[with_bridges(warped(middle, right_px=26))] * 10)))


def test_a_hand_that_bumps_the_camera_over_the_sheet_and_stays_does_not_become_scenery():
    viewer = Viewer(true_calibration(SHEET_CAMERA, sheet=True))
    before = viewer.pipeline.calibration
    viewer.show(*[shoot(camera=SHEET_CAMERA, sheet=True)] * 5)
    moved = Camera.looking_at((1280, 720), 1500, 335, (94, 46), 5, 30, 0.4, CAMERA.distortion)
    scenes = viewer.show(*[shoot(camera=moved, sheet=True, hand_mm=(45, 30))] * 60)
    assert viewer.pipeline.calibration is not before
    assert not any(map(pickable, scenes)) and scenes[-1].pause == Pause.OBSTRUCTED
    assert pickable(viewer.show(*[shoot(camera=moved, sheet=True)] * 10)[-1])


def test_a_calibration_board_that_fills_the_picture_may_be_taken_away(tray):
    board = cv2.aruco.CharucoBoard(
        (16, 9), 10, 7.5, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)
    )
    image = cv2.cvtColor(board.generateImage((1280, 720)) // 2 + 30, cv2.COLOR_GRAY2BGR)
    viewer = Viewer()
    viewer.show(*[image] * 10)
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in viewer.show(*[tray] * 15)}


def test_a_camera_that_has_swung_partly_off_the_sheet_picks_nothing():
    swung = Camera.looking_at((1280, 720), 1500, 330, (125, 50), 4, 30, 0.4, CAMERA.distortion)
    scenes = Viewer(true_calibration(SHEET_CAMERA, sheet=True)).show(*[shoot(camera=swung, sheet=True)] * 8)
    assert not any(map(pickable, scenes)) and scenes[-1].pause == Pause.CAMERA_MOVED


def test_standing_screws_are_obstacles_before_any_part_of_a_burst_is_pickable():
    places = [(15 + 19 * column, 15 + 23 * row) for column in range(9) for row in range(4)]
    nuts = [Placement(find("hex_nut", "M4"), *place) for place in places if place not in places[4::9]]
    screws = [Placement(find("socket_cap_screw", "M6", 35), *place, upended=True) for place in places[4::9]]
    image = shoot(nuts + screws)
    pipeline = Viewer().pipeline
    scenes = [pipeline.step(image, frame / 10) for frame in range(12)]
    first = next(scene for scene in scenes if pickable(scene))
    assert sum(part.obstacle for part in first.parts) >= len(screws)


def test_a_textured_belt_that_advances_between_two_frames_is_no_moved_camera(tray):
    def belt(seed):
        grain = np.random.default_rng(seed).normal(size=(720, 1280)).astype(np.float32)
        grain = 130 * cv2.GaussianBlur(grain, (0, 0), 4)
        return (without_rails(tray)[:, :: -1 if seed else 1] + grain[..., None]).clip(0, 255).astype(np.uint8)

    viewer = Viewer()
    viewer.show(*[belt(0)] * 12)
    assert len(viewer.pipeline.mounting.landmarks) > 20
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in viewer.show(*[belt(1)] * 15)}


def test_an_arm_that_nearly_crosses_the_picture_is_no_bridge(viewer, tray):
    with_arm = tray.copy()
    with_arm[60:, 500:760] = SKIN
    assert viewer.show(with_arm)[0].pause == Pause.OBSTRUCTED


def test_an_obstacle_that_the_gantry_hides_outlasts_a_correction_by_the_sheet():
    screw = Placement(find("socket_cap_screw", "M6", 35), 140, 75, upended=True)
    viewer = Viewer(true_calibration(SHEET_CAMERA, sheet=True))
    assert viewer.show(*[shoot([screw], camera=SHEET_CAMERA, sheet=True)] * 5)[-1].parts[0].obstacle
    before = viewer.pipeline.calibration
    moved = Camera.looking_at((1280, 720), 1500, 335, (94, 46), 5, 30, 0.4, CAMERA.distortion)
    scenes = viewer.show(*[shoot([screw], camera=moved, sheet=True, head=HeadPose(40, 70, 30, 0))] * 4)
    assert viewer.pipeline.calibration is not before
    assert all(any(part.obstacle for part in scene.parts) for scene in scenes)


def test_a_knock_and_a_second_one_are_no_belt(viewer, tray):
    scenes = viewer.show(
        warped(tray, right_px=26), warped(tray, right_px=27), *[warped(tray, right_px=50)] * 12
    )
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not any(map(pickable, scenes))


def test_a_gantry_in_the_first_picture_hides_parts_when_it_comes_back(tray):
    with_gantry = shoot(head=HeadPose(60, 52, 30, 0))
    viewer = Viewer()
    scenes = viewer.show(*[with_gantry] * 3, *[tray] * 6, *[with_gantry] * 3)
    (nut,) = (part for part in scenes[-1].parts if math.dist((part.x_mm, part.y_mm), (55, 55)) < 1)
    assert nut.occluded and not scenes[-1].pause and not any(part.obstacle for part in scenes[-1].parts)

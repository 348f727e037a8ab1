"""A camera that has moved pauses picking, and a belt or a nudged tray does not."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, Viewer, pickable, shoot, warped

from boltseye.datasets.rendering.renderer import Placement
from boltseye.images import read_image
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.pipeline import Settings
from boltseye.scene import Pause
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.ideal import IdealMeasurer, IdealPipeline
from boltseye.simulation.optics import CAMERA, SKIN, Shot
from boltseye.tracking.mounting import Mounting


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


def test_a_camera_that_was_raised_while_it_was_off_is_told_by_the_sizes():
    raised = Camera.looking_at((1280, 720), 1500, 265, (90, 50), 4, 30, 0.4, CAMERA.distortion)
    scenes = Viewer().show(*[shoot(camera=raised)] * 8)
    assert scenes[-1].pause == Pause.WRONG_SCALE and not pickable(scenes[-1])


def test_a_belt_that_fills_the_picture_may_start_and_stop(viewer, tray):
    scenes = viewer.show(*(warped(tray, right_px=20 * min(frame, 4)) for frame in range(1, 12)))
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in scenes} and pickable(scenes[-1])


def test_a_tray_that_is_nudged_between_fixed_things_is_no_moved_camera(viewer):
    nudged = shoot([Placement(one.spec, one.x_mm + 4, one.y_mm, one.heading_deg) for one in PARTS])
    scenes = viewer.show(*[nudged] * 7)
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in scenes}
    assert len(pickable(scenes[-1])) == len(PARTS)


@pytest.mark.parametrize(("name", "right_px"), [("03", 9), ("03", 12), ("03", 19), ("19", 19), ("31", 10)])
def test_a_bump_over_wood_is_noticed_though_its_grain_seems_to_stay(shared, name, right_px):
    wood = read_image(shared / "rig" / "scenes" / f"{name}.jpg")
    viewer = Viewer()
    viewer.show(*[wood] * 12)
    assert viewer.show(*[warped(wood, right_px)] * 4)[-1].pause == Pause.CAMERA_MOVED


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


@pytest.mark.parametrize("motion", [{"right_px": 26}, {"turn_deg": 40}])
def test_a_bump_is_noticed_at_the_end_of_a_long_blur(viewer, tray, motion):
    bumped = warped(tray, **motion)
    assert viewer.show(*[cv2.GaussianBlur(tray, (0, 0), 6)] * 30, frame_s=0.5)[-1].pause == Pause.OUT_OF_FOCUS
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


def test_a_textured_belt_that_advances_between_two_frames_is_no_moved_camera(tray):
    def belt(seed):
        grain = np.random.default_rng(seed).normal(size=(720, 1280)).astype(np.float32)
        grain = 130 * cv2.GaussianBlur(grain, (0, 0), 4)
        return (without_rails(tray)[:, :: -1 if seed else 1] + grain[..., None]).clip(0, 255).astype(np.uint8)

    viewer = Viewer()
    viewer.show(*[belt(0)] * 12)
    assert len(viewer.pipeline.mounting.landmarks) > 20
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in viewer.show(*[belt(1)] * 15)}


def test_a_knock_and_a_second_one_are_no_belt(viewer, tray):
    scenes = viewer.show(
        warped(tray, right_px=26), warped(tray, right_px=27), *[warped(tray, right_px=50)] * 12
    )
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not any(map(pickable, scenes))


@pytest.mark.parametrize("motion", [{"zoom": 0.97}, {"turn_deg": 2}])
def test_landmarks_near_the_centre_of_a_zoom_or_a_turn_vouch_for_nothing(motion):
    def with_label(image):  # it stays, as things near the centre do
        image = image.copy()
        for x_px, y_px in ((540, 290), (700, 290), (540, 420), (700, 420)):
            cv2.rectangle(image, (x_px, y_px), (x_px + 16, y_px + 16), (20, 20, 20), cv2.FILLED)
        return image

    empty = shoot([])
    viewer = Viewer()
    viewer.show(*[with_label(empty)] * 6)
    assert viewer.show(*[with_label(warped(empty, **motion))] * 4)[-1].pause == Pause.CAMERA_MOVED


def test_scenery_that_was_missed_in_plain_sight_is_not_excused_by_a_gantry_that_then_hides_it():
    empty = shoot([])
    viewer = Viewer()
    viewer.show(*[empty] * 4, *[shoot()] * 8)
    viewer.show(*[empty] * 3)
    bare = without_rails(empty)
    with_bridges = bare.copy()
    with_bridges[:100] = with_bridges[-100:] = (150, 60, 30)
    assert all(scene.pause for scene in viewer.show(bare, *[with_bridges] * 3))


def test_scenery_that_a_gantry_hides_as_the_belt_starts_still_tells_of_a_bump():
    def on_belt(travel_mm, hidden):
        image = shoot(
            [Placement(one.spec, 0.6 * one.x_mm + travel_mm, 25 + 0.5 * one.y_mm) for one in PARTS[:3]]
        )
        if hidden:
            image[:100] = image[-100:] = (150, 60, 30)
        return image

    viewer = Viewer()
    viewer.show(*[shoot([])] * 4, *[on_belt(0, False)] * 10)
    scenes = viewer.show(*(on_belt(5 * frame, True) for frame in range(1, 11)))
    assert scenes[-1].belt_velocity[0] == pytest.approx(25, abs=2)
    scenes = viewer.show(*(warped(on_belt(5 * frame, False), right_px=26) for frame in range(11, 18)))
    assert scenes[-1].pause == Pause.CAMERA_MOVED


class OneRail:
    """A running belt with ideal perception, at 15 frames a second. Only one rail is in view."""

    CAMERA = Camera.looking_at((1280, 720), 1500, 245, (90, 46), 4, 30, 0.4, CAMERA.distortion)
    BUMPED = replace(CAMERA, translation_mm=CAMERA.translation_mm + np.array([4, 0, 0]))
    OVER_RAIL = HeadPose(150, 6, 30, 0)

    def __init__(self, running_s=1.5):
        measurer = IdealMeasurer(Calibration(self.CAMERA), np.random.default_rng(0))
        self.pipeline = IdealPipeline(measurer, Settings())
        self.time_s = 0
        self.travel_mm = 0
        self.run(running_s)

    def run(self, seconds, loaded=True, speed=40, **more):
        scenes = []
        for _ in range(round(15 * seconds)):
            self.time_s += 1 / 15
            self.travel_mm += speed / 15
            places_mm = [(60 * number + self.travel_mm) % 240 - 30 for number in range(4)]
            nuts = [Placement(PARTS[1].spec, x_mm, 70) for x_mm in places_mm]
            shot = Shot(nuts if loaded else [], **{"camera": self.CAMERA} | more)
            scenes.append(self.pipeline.step(shot, self.time_s)[1])
        return scenes


def pickable_ids(scenes):
    return {part.track_id for scene in scenes for part in pickable(scene)}


def test_nothing_new_is_pickable_while_the_gantry_hides_all_the_scenery():
    belt = OneRail()
    before = pickable_ids(belt.run(0.2))
    hidden = belt.run(2.5, head=belt.OVER_RAIL)
    assert pickable(hidden[5]) and pickable_ids(hidden) <= before
    assert not any(scene.pause for scene in hidden), "a paused head would stay where it is"
    assert pickable_ids(belt.run(0.2)) - before


def test_a_head_that_parks_over_the_scenery_is_waited_for_once_and_again_after_a_pause():
    belt = OneRail()
    assert pickable(belt.run(3.5, head=belt.OVER_RAIL)[-1])
    before = pickable_ids(belt.run(0.5))
    assert pickable_ids(belt.run(2, head=belt.OVER_RAIL)) - before

    assert belt.run(4, head=belt.OVER_RAIL, hand_mm=(45, 30))[-1].pause == Pause.OBSTRUCTED
    assert not pickable_ids(belt.run(3, head=belt.OVER_RAIL, camera=belt.BUMPED))
    assert belt.run(0.6, camera=belt.BUMPED)[-1].pause == Pause.CAMERA_MOVED


def test_a_gap_in_the_frames_does_not_use_up_the_wait_for_the_scenery():
    belt = OneRail()
    belt.run(0.5, loaded=False, head=belt.OVER_RAIL)
    belt.time_s += 4
    assert not pickable_ids(belt.run(1.2, head=belt.OVER_RAIL))


def test_a_hand_is_reported_though_the_pause_names_a_bump():
    belt = OneRail()
    scene = belt.run(1, camera=belt.BUMPED)[-1]
    assert scene.pause == Pause.CAMERA_MOVED and not scene.obstructed
    scene = belt.run(0.5, camera=belt.BUMPED, hand_mm=(45, 30))[-1]
    assert scene.pause == Pause.CAMERA_MOVED and scene.obstructed


def test_a_bump_during_a_blur_is_noticed_though_the_belt_was_empty_before():
    belt = OneRail(running_s=0)
    belt.run(3, loaded=False)
    belt.run(0.14)
    belt.run(0.5, blur_px=6)
    assert belt.run(2, blur_px=6, camera=belt.BUMPED)[-1].pause == Pause.OUT_OF_FOCUS
    scenes = belt.run(1, camera=belt.BUMPED)
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not pickable_ids(scenes)


@pytest.mark.parametrize("hidden_s", [1.6, 2.1, 2.6])
def test_a_rail_that_the_gantry_hid_at_a_calibration_is_learnt_in_the_first_glimpse(hidden_s):
    belt = OneRail()
    belt.run(0.5, head=belt.OVER_RAIL)
    belt.pipeline = belt.pipeline.recalibrated(Calibration(belt.CAMERA))
    belt.run(hidden_s, head=belt.OVER_RAIL)
    belt.run(0.4)
    belt.run(0.5, head=belt.OVER_RAIL)
    scenes = belt.run(1.5, camera=belt.BUMPED)
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not pickable_ids(scenes)


def test_a_belt_is_known_as_one_while_it_stands_and_after_a_restart():
    belt = OneRail(running_s=0)
    assert not belt.run(2, speed=0)[-1].on_belt
    belt.run(2)
    belt.run(2, speed=0)
    stream = belt.pipeline.stream
    stream.reset(Mounting.from_fields(stream.mounting.to_fields()))
    assert all(scene.on_belt for scene in belt.run(1, speed=0))


def test_a_rail_that_a_bump_brings_into_view_does_not_replace_the_hidden_one():
    """Nor does the hidden one count for less because it was never seen while the belt ran."""
    belt = OneRail(running_s=0)
    belt.run(2, speed=0)
    assert Pause.CAMERA_MOVED not in {scene.pause for scene in belt.run(2, head=belt.OVER_RAIL)}
    belt.run(0.5, loaded=False, head=belt.OVER_RAIL)
    far_off = Camera.looking_at((1280, 720), 1500, 245, (90, 58), 4, 30, 0.4, CAMERA.distortion)
    belt.run(5, head=belt.OVER_RAIL, camera=far_off)
    scenes = belt.run(1.5, camera=far_off)
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not pickable_ids(scenes)


def test_a_belt_that_first_runs_does_not_account_for_scenery_that_is_found_nowhere():
    belt = OneRail(running_s=0)
    belt.run(2, speed=0)
    no_rail = Camera.looking_at((1280, 720), 1500, 200, (90, 50), 4, 30, 0.4, CAMERA.distortion)
    scenes = belt.run(3, camera=no_rail)
    assert scenes[-1].pause == Pause.CAMERA_MOVED and not pickable_ids(scenes)


def test_a_bridge_that_barely_reaches_into_the_picture_pauses_nothing():
    belt = OneRail()
    scenes = [scene for y_mm in range(-20, 4) for scene in belt.run(0.07, head=HeadPose(150, y_mm, 30, 0))]
    assert not any(scene.pause for scene in scenes)


def test_a_bumped_rail_is_no_bridge_that_hides_its_own_landmarks():
    def with_rail(image):
        image = without_rails(image)
        image[-50:] = (150, 60, 30)
        for x_px in (90, 230, 410, 530, 740, 900, 1010, 1190):
            image[-45:-25, x_px : x_px + 14] = (240, 160, 120)
        return image

    empty = with_rail(shoot([]))
    viewer = Viewer()
    viewer.show(*[empty] * 6)
    assert viewer.show(*[warped(empty, down_px=-26)] * 4)[-1].pause == Pause.CAMERA_MOVED


def test_parts_on_a_slow_belt_are_not_taken_for_fixed_landmarks():
    pipeline = IdealPipeline(IdealMeasurer(Calibration(CAMERA), np.random.default_rng(0)), Settings())
    for frame in range(60):
        moved = [replace(one, x_mm=one.x_mm + 3 * frame / 15, y_mm=25 + one.y_mm / 2) for one in PARTS]
        _, scene = pipeline.step(Shot(moved), frame / 15)
        landmarks = pipeline.mounting.landmarks
        assert np.all(np.abs(landmarks.points[landmarks.fixed].imag - 90) > 70), "only the rails' slots"
    assert landmarks.fixed.sum() >= 8 and pickable(scene)


@pytest.mark.parametrize("frames", range(31, 36))
def test_nor_are_the_parts_on_a_slow_belt_that_has_just_stopped(frames):
    belt = OneRail(running_s=0)
    belt.run(frames / 15, speed=5)
    belt.run(1, speed=0)
    landmarks = belt.pipeline.mounting.landmarks
    assert landmarks.fixed.any() and np.all(np.abs(landmarks.points[landmarks.fixed].imag - 85) > 65)


def test_nor_are_things_on_a_belt_that_no_part_shows_to_be_running():
    belt = OneRail()
    screws = [replace(PARTS[0], x_mm=x_mm, y_mm=60, upended=True) for x_mm in (40, 90, 140)]
    belt.run(0.5, loaded=False)
    for _ in range(45):  # it has stopped unseen
        belt.time_s += 1 / 15
        belt.pipeline.step(Shot(screws, camera=belt.CAMERA), belt.time_s)
    landmarks = belt.pipeline.mounting.landmarks
    assert np.all(np.abs(landmarks.points[landmarks.fixed].imag - 85) > 65)


@pytest.mark.parametrize("spread", [0.27, 0.3, 0.33])
def test_a_belt_that_sets_off_beside_its_rail_is_no_moved_camera(spread):
    """The first step is under a millimetre, so noise makes it look like a turn or a zoom."""
    belt = OneRail(running_s=0)
    pauses = set()
    for frame in range(28):
        moved = []
        for number, one in enumerate(PARTS):
            first_step_mm = 0.75 * (1 + spread * (-1) ** number)
            travel_mm = 0 if frame < 20 else first_step_mm + 3 * (frame - 20)
            moved.append(replace(one, x_mm=one.x_mm + travel_mm, y_mm=20 + one.y_mm / 2))
        pauses.add(belt.pipeline.step(Shot(moved, camera=belt.CAMERA), frame / 15)[1].pause)
    assert Pause.CAMERA_MOVED not in pauses

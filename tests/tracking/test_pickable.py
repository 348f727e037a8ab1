"""Traps are not pickable, and the free parts beside them are."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from tray_pictures import Viewer, find, pickable, shoot

from boltseye.datasets.rendering.renderer import Placement
from boltseye.images import read_image
from boltseye.measuring import classify
from boltseye.measuring.gauge import Gauge
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import Kind
from boltseye.pipeline import Pipeline, Settings
from boltseye.simulation import ideal
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.optics import CAMERA, Shot
from boltseye.tracking.surroundings import with_clearance

FREE = [Placement(find("hex_nut", "M6"), 20, 50, 10), Placement(find("hex_bolt", "M5", 20), 160, 50, 80)]


def settled(image, calibration=None):
    pipeline = Pipeline(calibration or Calibration(CAMERA), settings=Settings(threads=1))
    return [pipeline.step(image, frame) for frame in range(8)][-1].parts


def places(parts):
    return sorted((round(part.x_mm), round(part.y_mm)) for part in parts)


FREE_PLACES = places(FREE)


def test_standing_screws_are_obstacles():
    spots = [(50, 15, "M5", 20), (90, 50, "M6", 30), (130, 85, "M8", 35)]
    standing = [Placement(find("socket_cap_screw", size, mm), x, y, upended=True) for x, y, size, mm in spots]
    parts = settled(shoot(FREE + standing))
    assert places(part for part in parts if part.pickable) == FREE_PLACES
    assert sum(part.obstacle and part.height_mm is None for part in parts) == len(standing)


def test_a_standing_screw_that_both_networks_doubt_is_still_an_obstacle(monkeypatch):
    monkeypatch.setattr(classify, "_joint_scores", lambda detected, _: np.full(len(detected), 0.4))
    standing = Placement(find("countersunk_screw", "M6", 35), 90, 50, upended=True)
    assert [part.obstacle for part in settled(shoot([standing]))] == [True]


@pytest.mark.parametrize(
    ("lower", "upper"),
    [
        (("flat_washer", "M10"), ("hex_nut", "M4")),
        (("flat_washer", "M8"), ("hex_nut", "M3")),
        (("hex_nut", "M5"), ("flat_washer", "M8")),
    ],
)
def test_a_stack_is_not_picked(lower, upper):
    under = Placement(find(*lower), 90, 50)
    over = Placement(find(*upper), 90, 50, lift_mm=under.spec.height_mm)
    assert places(part for part in settled(shoot([*FREE, under, over])) if part.pickable) == FREE_PLACES


@pytest.mark.parametrize("colour", [(60, 110, 170), (40, 40, 40), (215, 215, 215), (100, 106, 104)])
@pytest.mark.parametrize(("gap_mm", "clear"), [(1.5, False), (5, True)])
def test_what_the_detector_does_not_know_takes_up_room_in_a_still(colour, gap_mm, clear):
    washer = Placement(find("flat_washer", "M6"), 90, 50)
    image = shoot([*FREE, washer])
    left_mm = 96 + gap_mm
    bar_px = CAMERA.project([(left_mm, 10, 0), (left_mm + 9, 10, 0), (left_mm + 9, 95, 0), (left_mm, 95, 0)])
    cv2.fillConvexPoly(image, bar_px.round().astype(np.int32), colour)
    parts = Pipeline(Calibration(CAMERA), settings=Settings(threads=1)).detect(image)
    assert places(part for part in parts if part.clear) == places(FREE + [washer] * clear)


def test_a_dark_thing_that_touches_a_part_does_not_pass_for_its_shadow():
    image = shoot([*FREE, Placement(find("flat_washer", "M6"), 90, 50)])
    pipeline = Pipeline(Calibration(CAMERA), settings=Settings(threads=1))
    parts = pipeline.detect(image)
    bar_px = CAMERA.project([(96, 49, 0), (130, 49, 0), (130, 51, 0), (96, 51, 0)])
    cv2.fillConvexPoly(image, bar_px.round().astype(np.int32), (0.6 * np.median(image, (0, 1))).tolist())
    parts = with_clearance(parts, image, Calibration(CAMERA), radius_mm=3)
    assert len(parts) == 3 and places(part for part in parts if part.clear) == FREE_PLACES


@pytest.mark.parametrize("heading_deg", [0, 7, 14, 21, 28, 35])
def test_a_dark_bar_does_not_pass_for_the_long_shadow_of_a_tall_part(heading_deg):
    image = shoot([Placement(find("hex_nut", "M10"), 70, 50, 30 + heading_deg)])
    parts = Pipeline(Calibration(CAMERA), settings=Settings(threads=1)).detect(image)
    bar_mm = 70 + 50j + np.exp(1j * np.radians(heading_deg)) * np.array([8 - 3j, 68 - 3j, 68 + 3j, 8 + 3j])
    bar_px = CAMERA.project([(corner.real, corner.imag, 0) for corner in bar_mm])
    cv2.fillConvexPoly(image, bar_px.round().astype(np.int32), (0.55 * np.median(image, (0, 1))).tolist())
    assert [part.clear for part in with_clearance(parts, image, Calibration(CAMERA), radius_mm=3)] == [False]


def test_the_long_shadow_of_a_tall_part_is_no_neighbour():
    image = shoot([Placement(find("hex_nut", "M10"), 90, 50)])
    parts = Pipeline(Calibration(CAMERA), settings=Settings(threads=1)).detect(image)
    shadow_px = CAMERA.project([(97, 46, 0), (112, 46, 0), (112, 54, 0), (97, 54, 0)])
    cv2.fillConvexPoly(image, shadow_px.round().astype(np.int32), (0.6 * np.median(image, (0, 1))).tolist())
    assert [part.clear for part in with_clearance(parts, image, Calibration(CAMERA), radius_mm=3)] == [True]


def test_a_spring_washer_that_the_pictures_edge_cuts_is_no_stack_for_want_of_a_size():
    scene = ideal_scenes(Shot([*FREE, Placement(find("spring_washer", "M6"), -13, 37)]), 6)[-1]
    assert len(scene.parts) == 3 and not any(part.obstacle for part in scene.parts)


def test_a_screw_that_goes_on_past_the_pictures_edge_is_not_pickable_though_its_box_ends_before_it():
    for y_mm in np.arange(-7, -2, 0.5):
        scenes = ideal_scenes(Shot([*FREE, Placement(find("hex_bolt", "M5", 30), 90, y_mm, 90)]), 6)
        assert places(pickable(scenes[-1])) == FREE_PLACES


def test_a_stray_between_a_part_and_the_pictures_edge_takes_up_room():
    screw = Placement(find("pan_head_screw", "M8", 25), 2.9, 81.7, 345.5)
    assert len(pickable(ideal_scenes(Shot([*FREE, screw]), 6)[-1])) == 3
    shot = Shot([*FREE, screw], strays_mm=[(-16.9, 86.9)])
    assert places(pickable(ideal_scenes(shot, 6)[-1])) == FREE_PLACES


def test_a_still_tells_touching_parts_from_free_ones_only_in_millimetres():
    touching = [Placement(find("hex_nut", "M6"), x_mm, 50) for x_mm in (80, 92.5)]
    image = shoot(FREE + touching)
    parts = Pipeline(Calibration(CAMERA), settings=Settings(threads=1)).detect(image)
    assert len(parts) == 4 and places(part for part in parts if part.clear) == FREE_PLACES
    assert {part.clear for part in Pipeline(settings=Settings(threads=1)).detect(image)} == {None}


def ideal_scenes(shot, frames, change=None, **settings):
    measurer = ideal.IdealMeasurer(Calibration(CAMERA), np.random.default_rng(0))
    measure = measurer.measure
    if change:
        measurer.measure = lambda *seen: [change(part) for part in measure(*seen)]
    pipeline = ideal.IdealPipeline(measurer, Settings(**settings))
    return [pipeline.step(shot, frame / 5)[1] for frame in range(frames)]


def test_the_bolts_of_a_gantry_that_is_parked_in_view_never_become_pickable():
    scenes = ideal_scenes(Shot(FREE, HeadPose(90, 85, 30, 0)), 50)
    assert set(places(part for scene in scenes for part in scene.parts if part.pickable)) == set(FREE_PLACES)


@pytest.mark.parametrize(("heading_deg", "pickable"), [(0, False), (180, False), (90, True)])
def test_a_screw_of_no_size_that_points_at_the_camera_may_be_standing(heading_deg, pickable):
    screw = Placement(find("socket_cap_screw", "M5", 16), 165, CAMERA.position_mm[1], heading_deg)
    (part,) = ideal_scenes(Shot([screw]), 10, lambda part: replace(part, size=None))[-1].parts
    assert (part.pickable, part.obstacle) == (pickable, not pickable)


@pytest.mark.parametrize(
    ("heading_deg", "score", "pickable"), [(80, 0.99, True), (30, 0.99, False), (80, 0.9, False)]
)
def test_a_stubby_screw_of_no_size_lies_only_if_it_is_plainly_seen_to_point_sideways(
    heading_deg, score, pickable
):
    screw = Placement(find("wood_screw", "M8", 18), 165, CAMERA.position_mm[1], heading_deg)
    (part,) = ideal_scenes(Shot([screw]), 10, lambda part: replace(part, size=None, score=score))[-1].parts
    assert (part.pickable, part.obstacle) == (pickable, not pickable)


@pytest.mark.parametrize("times_s", [(0, 1, 2), (0, 1, 2, 3, 10)], ids=["just seen", "after a freeze"])
def test_an_obstacle_outlasts_one_miss_by_the_detector(monkeypatch, times_s):
    standing = Placement(find("hex_bolt", "M6", 30), 130, 60, upended=True)
    pipeline = ideal.IdealPipeline(
        ideal.IdealMeasurer(Calibration(CAMERA), np.random.default_rng(0)), Settings()
    )
    for time_s in times_s:
        monkeypatch.setattr(ideal, "MISS_RATE", time_s == times_s[-1])
        shot = Shot([standing] if time_s else [], brightness=1 - 0.2 * (time_s == times_s[-1]))
        scene = pipeline.step(shot, time_s)[1]
    assert [part.obstacle for part in scene.parts] == [True]


def test_a_users_own_class_is_pickable_once_its_height_is_given():
    bead, lying = Kind(32, "bead", None, None), Placement(find("hex_nut", "M8"), 10, 90)

    def as_bead(part):  # as it is measured, in the plane
        x_mm, y_mm = CAMERA.to_plane(np.subtract(part.outline[:2], 0.5)).tolist()
        return replace(part, kind=bead, x_mm=x_mm, y_mm=y_mm, height_mm=None, heading_deg=None, size=None)

    assert not any(
        part.pickable for scene in ideal_scenes(Shot([lying]), 12, as_bead) for part in scene.parts
    )
    (part,) = ideal_scenes(Shot([lying]), 12, as_bead, own_class_height_mm=lying.spec.height_mm)[-1].parts
    assert part.pickable and math.dist((part.x_mm, part.y_mm), (10, 90)) < 0.1


def test_a_burst_of_new_parts_is_spread_over_frames():
    nuts = [Placement(find("hex_nut", "M4"), 20 + 20 * (n % 8), 20 + 25 * (n // 8)) for n in range(24)]
    measurer = ideal.IdealMeasurer(Calibration(CAMERA), np.random.default_rng(1))
    pipeline, looks, scenes = ideal.IdealPipeline(measurer, Settings()), [0], []
    for frame in range(26):
        scenes.append(pipeline.step(Shot(nuts), frame / 30)[1])
        looks.append(measurer.looks)
    assert looks[1] == 1 and max(np.diff(looks)) <= 3 and len(scenes[9].parts) >= 23
    assert sum(part.pickable for part in scenes[-1].parts) >= 22
    unchanged = [now is before for now, before in zip(scenes[-1].parts, scenes[-2].parts, strict=True)]
    assert sum(unchanged) >= 20  # a part to which nothing happens is not built again


def test_no_standing_part_of_another_renderer_is_pickable(shared):
    folder = shared / "cases" / "unsafe"
    parts = settled(read_image(folder / "standing.jpg"), Calibration.load(folder / "calibration.json"))
    assert len(parts) >= 5 and not any(part.pickable for part in parts)


def test_of_another_renderers_stacks_only_the_one_that_cannot_be_seen_is_pickable(shared):
    folder = shared / "cases" / "unsafe"
    parts = settled(read_image(folder / "stacks.jpg"), Calibration.load(folder / "calibration.json"))
    equal_washers_px = (642, 512)
    others = [part for part in parts if math.dist(part.outline[:2], equal_washers_px) > 20]
    assert len(others) >= 5 and not any(part.pickable for part in others)


def test_no_nut_in_a_crowd_is_pickable_with_a_neighbour_at_hand(shared):
    image = read_image(shared / "cases" / "crowded-272-nuts.jpg")
    calibration = Calibration.load(shared / "cases" / "unsafe" / "calibration.json")
    surface = np.median(image[:, :40], axis=(0, 1))
    metal = (image.min(axis=2) > surface.max() + 30).astype(np.uint8)
    for part in filter(lambda part: part.pickable, settled(image, calibration)):
        ring = np.zeros_like(metal)
        radius_px = round(part.outline[2] / 2 + 11)  # from about 1.5 to 2 mm beyond it
        cv2.circle(ring, (round(part.outline[0]), round(part.outline[1])), radius_px, 1, 3)
        assert (ring & metal).sum() < 10


def test_no_spanner_or_other_tool_is_pickable(shared):
    for path in sorted((shared / "photos" / "tools" / "images").iterdir()):
        image = read_image(path)
        size_px = image.shape[1::-1]
        viewer = Viewer(Calibration(Camera.from_scale(size_px, 200 / max(size_px))))
        assert not pickable(viewer.show(*[image] * 5)[-1]), path.name


@pytest.mark.parametrize(
    ("stacked", "picked", "obstacle"), [(0.1, True, False), (0.87, False, False), (0.97, False, True)]
)
def test_only_a_sure_stack_of_nuts_bars_the_way(monkeypatch, stacked, picked, obstacle):
    read = Gauge.read

    def read_as_stacked(*arguments, **named):
        readings = read(*arguments, **named)
        return replace(readings, stacked=np.full(len(readings.stacked), stacked))

    monkeypatch.setattr(Gauge, "read", read_as_stacked)
    (nut,) = settled(shoot(FREE[:1]))
    assert (nut.pickable, nut.obstacle) == (picked, obstacle)

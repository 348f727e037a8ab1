"""A bridge is no hand, however the camera is mounted. And an arm is no bridge."""

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, Viewer, shoot

from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.scene import Pause
from boltseye.simulation import optics
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.filming import Film
from boltseye.simulation.optics import SKIN, Shot

RULER = (40, 200, 230)


def sweep():
    """The head goes from the near bins to the far ones."""
    return [shoot(head=HeadPose(80, y_mm, 30, 0)) for y_mm in range(-20, 120, 7)]


@pytest.mark.parametrize(
    ("roll_deg", "distance_mm", "bridge_mm"),
    [(6, 260, 500), (-20, 380, 600), (187, 300, 500), (97, 420, 500), (0, 360, 260), (12, 360, 260)],
)
def test_a_bridge_that_lies_askew_or_ends_in_view_is_no_hand(monkeypatch, roll_deg, distance_mm, bridge_mm):
    monkeypatch.setattr(optics, "BRIDGE_LENGTH_MM", bridge_mm)
    camera = Camera.looking_at((1280, 720), 1500, distance_mm, (90, 50), roll_deg=roll_deg)
    film = Film(camera, np.random.default_rng(0))
    viewer = Viewer(Calibration(camera, touched=True))
    viewer.show(*[film.expose(Shot(PARTS, camera=camera))] * 3)

    heads = [HeadPose(x_mm, y_mm, 30, 0) for x_mm in (20, 160) for y_mm in range(-35, 140, 17)]
    scenes = viewer.show(*(film.expose(Shot(PARTS, head, camera=camera)) for head in heads))
    assert not any(scene.obstructed for scene in scenes)
    with_hand = Shot(PARTS, HeadPose(150, 50, 30, 0), camera=camera, hand_mm=(50, 40))
    assert viewer.show(film.expose(with_hand))[0].obstructed


@pytest.mark.parametrize(
    "corners_px", [((500, 0), (770, 720)), ((0, 200), (1280, 470))], ids=["across it", "along it"]
)
def test_a_thin_arm_that_rests_over_the_whole_picture_is_not_the_known_bridge(viewer, tray, corners_px):
    viewer.show(*sweep(), tray)
    arm = cv2.rectangle(tray.copy(), *corners_px, SKIN, cv2.FILLED)
    assert {scene.pause for scene in viewer.show(*[arm] * 10)} == {Pause.OBSTRUCTED}


@pytest.mark.parametrize(
    "ruler_px", [None, ((600, 0), (750, 720)), ((0, 300), (1280, 440))], ids=["no ruler", "across", "along"]
)
@pytest.mark.parametrize("bridge_mm", [20, 30, 36])
def test_a_bridge_may_first_show_at_the_edge_and_after_a_ruler(
    monkeypatch, viewer, tray, bridge_mm, ruler_px
):
    monkeypatch.setattr(optics, "BRIDGE_MM", bridge_mm)
    if ruler_px:
        ruler = cv2.rectangle(tray.copy(), *ruler_px, RULER, cv2.FILLED)
        viewer.show(*[ruler] * 12, tray)
    assert not any(scene.obstructed for scene in viewer.show(*sweep()))


def test_a_wide_bridge_along_y_is_learnt_from_one_jog_across_the_tray(viewer, tray):
    def bridge_at(left_px):
        return cv2.rectangle(tray.copy(), (left_px, 0), (left_px + 250, 720), optics.BRIDGE, cv2.FILLED)

    assert viewer.show(bridge_at(0))[0].obstructed
    viewer.show(*map(bridge_at, range(50, 1000, 70)), tray)
    assert not viewer.show(bridge_at(0))[0].obstructed


@pytest.mark.parametrize("roll_deg", [3, 5, -8])
def test_a_corner_of_the_picture_is_not_taken_for_the_whole_bridge(monkeypatch, roll_deg):
    monkeypatch.setattr(optics, "BRIDGE_MM", 24)
    camera = Camera.looking_at((1280, 720), 1500, 245, (90, 50), 4, 30, roll_deg)
    film = Film(camera, np.random.default_rng(0))
    viewer = Viewer(Calibration(camera, touched=True))
    viewer.show(*[film.expose(Shot(PARTS, camera=camera))] * 3)
    heads = [HeadPose(80, y_mm, 30, 0) for y_mm in (*range(-10, 25, 3), *range(75, 110, 3))]
    scenes = viewer.show(*(film.expose(Shot(PARTS, head, camera=camera)) for head in heads))
    assert not any(scene.obstructed for scene in scenes)


@pytest.mark.parametrize("knows_bridge", [False, True])
@pytest.mark.parametrize("palm_mm", [(-11, 90), (-5, 70), (191, 70), (194, 90)])
def test_an_arm_that_the_pictures_side_cuts_to_a_strip_is_no_bridge(viewer, tray, knows_bridge, palm_mm):
    if knows_bridge:
        viewer.show(*sweep(), tray)
    assert viewer.show(shoot(hand_mm=palm_mm))[0].obstructed

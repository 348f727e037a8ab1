"""A glove or a gantry may be as grey as the surface, only paler or darker. So may a shadow."""

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, Viewer, lit, pickable, shoot, with_gantry, with_glove

from boltseye.scene import Pause
from boltseye.simulation import optics
from boltseye.simulation.controller import HeadPose

HEADS = [HeadPose(80, y_mm, 30, 0) for y_mm in (50, 25, 0, 25, 50, 75, 100)]


def pauses(scenes):
    return {scene.pause for scene in scenes}


@pytest.mark.parametrize("gantry_was_seen", [False, True])
@pytest.mark.parametrize("grey", [235, 200, 110, 80])
def test_a_grey_glove_pauses_picking_though_it_hides_no_part(grey, gantry_was_seen):
    tray = shoot(PARTS[3:])
    viewer = Viewer()
    viewer.show(*[tray] * 5, with_gantry(tray, HEADS[0]) if gantry_was_seen else tray)
    assert pauses(viewer.show(*[with_glove(tray, grey)] * 8)) == {Pause.OBSTRUCTED}
    assert len(pickable(viewer.show(*[tray] * 9)[-1])) == len(PARTS[3:])


def test_a_dark_glove_that_the_bridge_cuts_in_two_pauses_picking():
    viewer, empty = Viewer(), shoot([])
    viewer.show(empty, with_gantry(empty, HEADS[0]))
    assert viewer.show(with_gantry(with_glove(empty, 100), HEADS[0]))[0].pause == Pause.OBSTRUCTED


def test_a_dark_arm_that_the_pictures_edge_cuts_is_not_the_gantrys_shadow():
    viewer, empty = Viewer(), shoot([])
    viewer.show(empty, with_gantry(empty, HEADS[0]))
    arm = cv2.rectangle(empty.copy(), (0, 0), (250, 720), (100,) * 3, cv2.FILLED)
    assert viewer.show(arm)[0].pause == Pause.OBSTRUCTED


def test_a_dark_glove_that_only_just_reaches_in_is_not_the_gantrys_shadow():
    viewer, empty = Viewer(), shoot([])
    viewer.show(empty, with_gantry(empty, HEADS[0]))
    assert viewer.show(with_glove(empty, 90, (640, 810)))[0].pause == Pause.OBSTRUCTED


def test_a_glove_still_counts_once_its_own_shadow_has_softened_its_edge():
    viewer, empty = Viewer(), shoot([])
    shadow = cv2.blur(with_glove(np.zeros_like(empty), 255, (390, 400)), (121, 121)) / 255
    shaded = (empty * (1 - 0.35 * shadow)).astype(np.uint8)
    scenes = viewer.show(empty, with_glove(empty, 80), *[with_glove(shaded, 80)] * 10)
    assert scenes[-1].pause == Pause.OBSTRUCTED
    assert viewer.show(*[shaded] * 7)[-1].pause is None


def test_a_glove_counts_where_a_hard_shadow_has_come_and_gone(viewer, tray):
    bare = shoot(PARTS[3:])
    scenes = viewer.show(*[lit(tray, 0.65, columns=np.s_[:540])] * 3, *[tray] * 8, *[bare] * 8)
    assert pauses(scenes) == {None} and viewer.show(with_glove(bare, 100))[0].pause == Pause.OBSTRUCTED


def test_a_pale_frame_round_bare_surface_is_no_hand():
    empty = shoot([])
    framed = with_gantry(cv2.rectangle(empty.copy(), (200, 60), (700, 400), (220,) * 3, 40), HEADS[2])
    assert pauses(Viewer().show(empty, framed, framed)) == {None}


@pytest.mark.parametrize("gain", [0.6, 1.5])
def test_a_soft_shadow_or_a_lamp_on_a_bare_tray_pauses_nothing(gain):
    empty = shoot([])
    assert pauses(Viewer().show(empty, *[lit(empty, gain, columns=np.s_[:500], blur_px=300)] * 3)) == {None}


def test_a_hard_shadow_that_lifts_is_no_pale_thing():
    empty = shoot([])
    assert pauses(Viewer().show(lit(empty, 0.6, columns=np.s_[:800]), empty, empty)) == {None}


@pytest.mark.parametrize("gain", [0.65, 1.4])
def test_a_hard_shadow_or_sunlight_in_which_parts_show_pauses_nothing_once_they_are_gone(viewer, tray, gain):
    before, after = (lit(image, gain, columns=np.s_[:540]) for image in (tray, shoot(PARTS[3:])))
    with_head = with_gantry(after, HEADS[0])
    assert pauses(viewer.show(*[before] * 10, *[after] * 3, with_head, after)) == {None}


@pytest.mark.parametrize(("bridge", "carriage"), [(210, 215), (210, 35), (90, 95), (60, 235), (60, 95)])
def test_a_grey_gantry_hides_parts_and_pauses_nothing(monkeypatch, viewer, tray, bridge, carriage):
    viewer.show(with_gantry(tray, HEADS[0]) if bridge == 60 else tray, tray)
    for name, grey in (("BRIDGE", bridge), ("SLOT", bridge - 15), ("CARRIAGE", carriage)):
        monkeypatch.setattr(optics, name, (grey,) * 3)
    before = {part.track_id for part in viewer.show(tray)[0].parts}
    scenes = viewer.show(*[with_gantry(tray, head) for head in HEADS for _ in range(3)], *[tray] * 5)
    assert pauses(scenes) == {None} and not any(part.obstacle for scene in scenes for part in scene.parts)
    assert {part.track_id for part in pickable(scenes[-1])} == before


def test_a_slot_does_not_cut_a_pale_bridge_into_strips_too_narrow_to_count(monkeypatch, viewer, tray):
    monkeypatch.setattr(optics, "BRIDGE", (215,) * 3)
    monkeypatch.setattr(optics, "SLOT", (150,) * 3)
    scenes = viewer.show(*[with_gantry(tray, HeadPose(150, 55, 30, 0))] * 4)
    (nut,) = [part for part in scenes[-1].parts if abs(part.x_mm - 55) < 2]
    assert nut.occluded and pauses(scenes) == {None}


def test_the_gantrys_hard_shadow_pauses_nothing_and_hides_nothing(viewer, tray):
    viewer.show(with_gantry(tray, HEADS[0]), tray)
    shaded = lit(lit(tray, 0.65, np.s_[60:190]), 0.65, np.s_[190:270], np.s_[500:720])
    scenes = viewer.show(*[shaded] * 3)
    assert pauses(scenes) == {None} and not any(part.occluded for part in scenes[-1].parts)


def test_nor_does_the_shadow_of_a_bridge_that_lies_the_other_way():
    viewer, empty = Viewer(), shoot([])
    with_bridge = cv2.rectangle(empty.copy(), (800, 0), (950, 720), optics.BRIDGE, cv2.FILLED)
    assert pauses(viewer.show(empty, with_bridge, lit(with_bridge, 0.65, columns=np.s_[400:650]))) == {None}

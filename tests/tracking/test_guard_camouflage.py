"""A hand of the surface's own colour shows only by the parts that vanish under it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, Viewer, lit, pauses_in_turn, pickable, shoot, with_gantry, with_glove

from boltseye.scene import Pause
from boltseye.simulation.controller import HeadPose
from boltseye.tracking.camouflage import CamouflageWatch


def area_after(now, part_cells=(3, 3), belt_runs=False):
    watch, known = CamouflageWatch(np.ones((5, 5), np.uint8)), np.zeros((36, 64), np.uint8)
    watch.area(np.full_like(now, 120), known, 0, np.empty((0, 4)), belt_runs)
    return watch.area(now, known, 1, np.array([(24, 14, *part_cells)]), belt_runs)


def with_square(side_cells, grey):
    cells = np.full((36, 64, 3), 120, np.uint8)
    cells[10 : 10 + side_cells, 20 : 20 + side_cells] = grey
    return cells


@pytest.mark.parametrize("colour", [(160, 170, 168), (140, 148, 143)])
def test_a_hand_of_the_surfaces_own_colour_pauses_picking_while_it_hides_parts(viewer, tray, colour):
    covered = cv2.ellipse(tray.copy(), (330, 400), (230, 340), 0, 0, 360, colour, cv2.FILLED)
    assert {scene.pause for scene in viewer.show(*[covered] * 15)} == {Pause.OBSTRUCTED}
    assert len(pickable(viewer.show(*[tray] * 9)[-1])) == len(PARTS)


def test_such_a_hand_that_lies_still_for_long_stops_the_machine_before_any_part_is_pickable(viewer, tray):
    covered = cv2.ellipse(tray.copy(), (330, 400), (230, 340), 0, 0, 360, (160, 170, 168), cv2.FILLED)
    scenes = viewer.show(*[covered] * 3) + viewer.show(*[covered] * 20, frame_s=2)
    assert pauses_in_turn(scenes) == [Pause.OBSTRUCTED, Pause.STOPPED, None]


@pytest.mark.parametrize(
    ("side_cells", "part_cells", "is_hand"), [(9, (3, 3), False), (14, (15, 5), False), (14, (3, 3), True)]
)
def test_the_place_of_a_part_and_its_shadow_is_too_small_for_a_hand(side_cells, part_cells, is_hand):
    assert (area_after(with_square(side_cells, 135), part_cells) is not None) == is_hand


@pytest.mark.parametrize(("grey", "is_hand"), [(135, False), (160, True)])
def test_a_slightly_paler_stretch_of_a_belt_is_no_hand(grey, is_hand):
    assert (area_after(with_square(14, grey), belt_runs=True) is not None) == is_hand


@pytest.mark.parametrize("head_mm", [(55, 55), (48, 48), (55, 72)])
def test_a_soft_shadow_pauses_nothing_though_the_head_takes_a_part_in_it(viewer, tray, head_mm):
    shaded, taken = (
        lit(image, 0.85, columns=np.s_[:600], blur_px=400) for image in (tray, shoot(PARTS[:1] + PARTS[2:]))
    )
    scenes = viewer.show(*[with_gantry(shaded, HeadPose(*head_mm, 30, 0))] * 2, *[taken] * 4, frame_s=0.1)
    assert pauses_in_turn(scenes) == [None]


def test_two_parts_that_are_gone_once_the_bridge_has_passed_give_a_hand_away(viewer, tray):
    under_bridge = [with_gantry(tray, HeadPose(170, 20, 30, 0))] * 2
    covered = cv2.ellipse(tray.copy(), (450, 620), (430, 260), 0, 0, 360, (160, 170, 168), cv2.FILLED)
    assert viewer.show(*under_bridge, covered, covered, frame_s=0.1)[-1].pause == Pause.OBSTRUCTED


@pytest.mark.parametrize("stirs", [False, True])
def test_a_hand_of_the_surfaces_colour_counts_for_as_long_as_it_stirs(stirs):
    before = np.full((36, 64, 3), 120, np.uint8)
    watch, known = CamouflageWatch(np.ones((5, 5), np.uint8)), np.zeros((36, 64), np.uint8)
    watch.area(before, known, 0, np.empty((0, 4)), False)
    areas = []
    for second in range(1, 60):
        now = before.copy()
        left = 20 + 2 * (second // 10 % 2) * stirs
        now[10:24, left : left + 14] = 135
        areas.append(watch.area(now, known, second, np.array([(26, 14, 3, 3)])[: second == 1], False))
    assert areas[25] is not None and (areas[-1] is not None) == stirs


def test_the_place_that_a_shadow_has_left_is_no_hand_though_a_part_vanished_there():
    bare = np.full((36, 64, 3), 120, np.uint8)
    shaded = bare.copy()
    shaded[10:24] = 105
    watch, known = CamouflageWatch(np.ones((5, 5), np.uint8)), np.zeros((36, 64), np.uint8)
    for second, cells in enumerate([bare, shaded, shaded]):
        watch.area(cells, known, second, np.empty((0, 4)), False)
    assert watch.area(bare, known, 3, np.array([(24, 14, 3, 3)]), False) is None


def test_a_blurred_hand_over_a_belt_is_noticed_by_the_parts_that_vanish_under_it():
    viewer = Viewer()
    frames = [shoot([replace(part, x_mm=part.x_mm + 2 * step - 20) for part in PARTS]) for step in range(16)]
    assert viewer.show(*frames[:12])[-1].belt_velocity[0] == pytest.approx(10, abs=1)
    cover = cv2.blur(with_glove(np.zeros_like(frames[0]), 255, (330, 470)), (151, 151)) / 255
    covered = [frame * (1 - cover) + 100 * cover for frame in frames[12:]]
    assert viewer.show(*[image.astype(np.uint8) for image in covered])[-1].pause == Pause.OBSTRUCTED

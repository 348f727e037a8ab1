"""A lost focus pauses picking, and a shadow does not."""

import cv2
import numpy as np
import pytest
from tray_pictures import PARTS, Viewer, pickable, shoot

from boltseye.scene import Pause
from boltseye.simulation.optics import CAMERA
from boltseye.tracking import focus


@pytest.mark.parametrize("sigma_px", [2.5, 6])
def test_a_lens_that_loses_its_focus_pauses_picking_at_once(viewer, tray, sigma_px):
    scenes = viewer.show(*[cv2.GaussianBlur(tray, (0, 0), sigma_px)] * 3)
    assert {scene.pause for scene in scenes} == {Pause.OUT_OF_FOCUS} and not any(map(pickable, scenes))
    assert len(pickable(viewer.show(*[tray] * 8)[-1])) == len(PARTS)


def test_a_lens_that_never_was_in_focus_is_noticed_too(tray):
    scenes = Viewer().show(*[cv2.GaussianBlur(tray, (0, 0), 4)] * 7)
    assert scenes[-1].pause == Pause.OUT_OF_FOCUS and not any(map(pickable, scenes))


@pytest.mark.parametrize("part", PARTS[:3], ids=["screw", "nut", "washer"])
def test_a_lone_part_shows_a_lost_focus_too(part):
    viewer = Viewer()
    sharp = shoot([part])
    viewer.show(*[sharp] * 5)
    assert viewer.show(cv2.GaussianBlur(sharp, (0, 0), 4))[0].pause == Pause.OUT_OF_FOCUS


@pytest.mark.parametrize("edge_px", [76, 0])
def test_a_shadow_where_the_last_part_lay_is_no_lost_focus(edge_px):
    viewer, nut = Viewer(), PARTS[1]
    viewer.show(*[shoot([nut])] * 20)
    x_px = int(CAMERA.project([(nut.x_mm, nut.y_mm, 0)])[0, 0])
    light = np.interp(np.arange(1280), (x_px + edge_px - 6, x_px + edge_px + 6), (1, 0.6))
    shaded = (shoot([]) * light[:, None]).astype(np.uint8)
    scenes = viewer.show(shaded, frame_s=0.5)  # long enough for a pick
    scenes += viewer.show(*[shaded] * 3)
    assert not any(scene.pause for scene in scenes)


def test_a_new_part_that_seems_only_a_little_soft_does_not_end_the_pause(monkeypatch):
    viewer = Viewer()
    monkeypatch.setattr(
        focus, "edge_widths_px", lambda _, middles_px, *__: np.full(len(middles_px), width_px)
    )
    width_px = 2.5
    assert not viewer.show(*[shoot(PARTS[1:2])] * 5)[-1].pause
    width_px = 6.5
    assert viewer.show(*[shoot(PARTS[1:2])] * 2)[-1].pause == Pause.OUT_OF_FOCUS
    width_px = 5.0
    assert {scene.pause for scene in viewer.show(*[shoot(PARTS[2:3])] * 8)} == {Pause.OUT_OF_FOCUS}
    width_px = 3.0
    assert pickable(viewer.show(*[shoot(PARTS[2:3])] * 8)[-1])


def test_the_landmarks_show_a_lost_focus_that_a_thin_part_does_not(monkeypatch):
    viewer = Viewer()
    viewer.show(*[shoot([])] * 4)
    monkeypatch.setattr(focus, "edge_widths_px", lambda _, middles_px, *__: np.full(len(middles_px), 4.5))
    scenes = viewer.show(*[shoot(PARTS[2:3], blur_px=6)] * 6)
    assert {scene.pause for scene in scenes} == {Pause.OUT_OF_FOCUS}
    assert pickable(viewer.show(*[shoot(PARTS[2:3])] * 6)[-1])

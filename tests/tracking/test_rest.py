"""A tray on which nothing changes skips the detector, and nothing that matters is missed by that."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from boltseye.datasets.rendering.renderer import Placement
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import Pause
from boltseye.simulation.filming import Film
from boltseye.simulation.optics import CAMERA, Shot

find = Catalogue.standard().find
NUT = Placement(find("hex_nut", "M6"), 90, 50, 10)
OTHERS = [Placement(find("hex_bolt", "M5", 20), 150, 50, 80), Placement(find("flat_washer", "M5"), 30, 80)]
TRAY = Shot([NUT, *OTHERS])


class Viewer:
    def __init__(self):
        self.pipeline = Pipeline(Calibration(CAMERA), settings=Settings(threads=1))
        self.film, self.time_s = Film(CAMERA, np.random.default_rng(0)), 0
        self.array = np.empty((720, 1280, 3), np.uint8)  # one for all frames, as a camera's driver has

    def show(self, shot):
        self.time_s += 1 / 15
        self.array[:] = shot if isinstance(shot, np.ndarray) else self.film.expose(shot)
        return self.pipeline.step(self.array, self.time_s)


def is_skipped(scene):
    return scene.stage_ms["detector"] == 0


@pytest.fixture
def resting():
    viewer = Viewer()
    scene = next(scene for scene in (viewer.show(TRAY) for _ in range(40)) if is_skipped(scene))
    assert [part.pickable for part in scene.parts] == [True] * 3
    return viewer


def test_most_frames_are_skipped_and_each_keeps_its_own_time(resting):
    began_s = resting.time_s
    scenes = [resting.show(TRAY) for _ in range(30)]
    assert 24 <= sum(map(is_skipped, scenes)) <= 28
    assert [scene.time_s for scene in scenes] == pytest.approx(began_s + np.arange(1, 31) / 15)
    assert {(part.track_id, part.pickable) for scene in scenes for part in scene.parts} == {
        (track_id, True) for track_id in (1, 2, 3)
    }


@pytest.mark.parametrize(
    "shot",
    [
        Shot([replace(NUT, x_mm=90.2), *OTHERS]),
        Shot([replace(NUT, heading_deg=14), *OTHERS]),
        Shot(OTHERS),
        Shot([NUT, *OTHERS, Placement(find("flat_washer", "M2"), 60, 20)]),
    ],
)
def test_the_least_change_ends_the_rest_at_once(resting, shot):
    assert not is_skipped(resting.show(shot))


def test_what_is_laid_beside_a_part_is_seen_before_the_tray_rests_again(resting):
    image = resting.film.expose(TRAY)
    bar_px = CAMERA.project([(97.5, 40, 0), (104, 40, 0), (104, 60, 0), (97.5, 60, 0)])
    cv2.fillConvexPoly(image, bar_px.round().astype(np.int32), (60, 110, 170))
    scene = next(scene for scene in (resting.show(image) for _ in range(40)) if is_skipped(scene))
    assert [part.pickable for part in scene.parts if part.family == "nut"] == [False]


def test_a_blur_pauses_a_resting_tray_at_once(resting):
    assert resting.show(replace(TRAY, blur_px=6)).pause == Pause.OUT_OF_FOCUS


def test_a_new_setting_takes_effect_at_once(resting):
    resting.pipeline.settings = Settings(threads=1, gripper_radius_mm=70)
    assert not any(part.pickable for part in resting.show(TRAY).parts)

"""A mark is no obstacle. Whatever may be a standing screw is one."""

import cv2
import numpy as np
import pytest

from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import KIND_BY_NAME
from boltseye.scene import Part
from boltseye.simulation import rig
from boltseye.simulation.optics import CAMERA
from boltseye.simulation.options import RigOptions
from boltseye.tracking.marks import is_mark
from boltseye.tracking.projection import Projection
from boltseye.tracking.surface import Surface

BLACK = (40, 40, 40)


def passes_for_mark(image, kind="square_nut", score=0.7):
    part = Part(KIND_BY_NAME[kind], score, box=(612, 332, 56, 56), outline=(640, 360, 56, 56, 0))
    return is_mark(part, Surface(image), Projection(Calibration(CAMERA), CAMERA.image_size))


@pytest.fixture
def bare():
    return np.full((720, 1280, 3), 150, np.uint8)


@pytest.mark.parametrize("angle_deg", range(0, 180, 20))
def test_a_stroke_is_a_mark_only_as_a_doubtful_nut(bare, angle_deg):
    cv2.fillConvexPoly(bare, cv2.boxPoints(((640, 360), (44, 12), angle_deg)).astype(np.int32), BLACK)
    assert passes_for_mark(bare) and passes_for_mark(bare, score=0.85)
    assert not passes_for_mark(bare, score=0.9)
    assert not passes_for_mark(bare, kind="socket_cap_screw")


@pytest.mark.parametrize("shown_deg", [0, 40, 180, 360])
def test_a_head_is_none_however_little_of_it_stands_out(bare, shown_deg):
    cv2.ellipse(bare, (640, 360), (26, 26), 0, 0, shown_deg, BLACK, cv2.FILLED)
    assert not passes_for_mark(bare)


def test_the_slots_in_the_rails_do_not_halt_the_sorting(monkeypatch):
    camera = Camera.looking_at((1280, 720), 1500, 334, (96, 50), 4, 30, -7.5, CAMERA.distortion)
    monkeypatch.setattr(rig, "CAMERA", camera)
    marks = []
    options = RigOptions(parts=10, seed=800003, frames_per_s=5)
    summary = rig.run_rig(
        options, lambda moment: marks.extend(part for part in moment.scene.parts if part.low)
    )
    assert marks and summary.sorted == 10

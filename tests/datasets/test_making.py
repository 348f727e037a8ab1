import numpy as np
import pytest

from boltseye.datasets.making import render_dataset
from boltseye.datasets.reading import read_dataset
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera


def test_rendered_truth_lies_where_the_calibration_sees_it(tmp_path):
    calibration = Calibration(Camera.from_scale((480, 320), 0.4))
    for name, numbers in (("all", range(2)), ("last", [1])):
        render_dataset(tmp_path / name, SceneMaker(variety=0), numbers, 3, calibration)
    assert (tmp_path / "all/images/00001.jpg").read_bytes() == (
        tmp_path / "last/images/00001.jpg"
    ).read_bytes()

    dataset = read_dataset(tmp_path / "all").whole()
    assert not [problem for problem in dataset.problems if "differ" in problem.message]
    inside = [
        x for x in dataset.labels if min(x.box[:2]) > 0 and (np.add(x.box[:2], x.box[2:]) < (479, 319)).all()
    ]
    assert len(inside) > 5
    for label in inside:
        assert (label.x_mm / 0.4, 320 - label.y_mm / 0.4) == pytest.approx(label.outline[:2], abs=2)
        assert label.plane_heading_deg == pytest.approx(label.heading_deg, abs=0.1)

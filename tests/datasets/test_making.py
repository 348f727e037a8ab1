from types import SimpleNamespace

import numpy as np
import pytest

from boltseye.datasets.making import label_photo, render_dataset
from boltseye.datasets.reading import read_dataset
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.samples import Dataset
from boltseye.datasets.writing import write_dataset
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import KIND_BY_NAME
from boltseye.scene import Part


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


def test_prelabels_come_back_from_labelme_with_the_models_boxes(folder_of, tmp_path):
    screw, washer = KIND_BY_NAME["hex_bolt"], KIND_BY_NAME["flat_washer"]
    parts = [
        Part(screw, 0.9, (89.5, 25.4, 229.1, 205.9), (197.6, 135.9, 251.3, 99.2, 39.7), 219.7),
        Part(washer, 0.9, (20, 22, 40, 36), (40, 40, 46, 46, 0)),
    ]
    root = folder_of({"a.png": (400, 300)})
    sample = label_photo(root / "a.png", SimpleNamespace(detect=lambda image: parts))
    kinds = {kind.name: kind for kind in (screw, washer)}
    write_dataset(Dataset(root, (sample,), kinds), tmp_path / "out", "labelme")
    labels = read_dataset(tmp_path / "out").whole().labels
    assert np.array([label.box for label in labels]) == pytest.approx(
        np.array([p.box for p in parts]), abs=0.1
    )
    assert (*labels[0].outline, labels[0].heading_deg) == pytest.approx((*parts[0].outline, 219.7), abs=0.1)

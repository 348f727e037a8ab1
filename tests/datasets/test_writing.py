from dataclasses import replace

import numpy as np
import pytest
from pycocotools import mask
from pycocotools.coco import COCO
from pytest import approx

from boltseye.datasets import shapes
from boltseye.datasets.reading import read_dataset
from boltseye.datasets.samples import Dataset, Sample
from boltseye.datasets.writing import WRITERS, write_dataset
from boltseye.detection.outlines import corners_of
from boltseye.errors import UserError
from boltseye.parts.kinds import heading_difference_deg
from boltseye.parts.names import kinds_for


@pytest.fixture
def dataset(folder_of):
    """Two pictures of one name, with a part at every 15 degrees."""
    root = folder_of({"x/图 1.png": (320, 240), "y/图 1.png": (320, 240)})
    kinds, rng = kinds_for(["螺丝", "a", "clip"], {"a": "hex_nut", "clip": "180"}), np.random.default_rng(0)
    labels = []
    for angle_deg, name in zip(range(0, 360, 15), list(kinds) * 8, strict=True):
        label = shapes.polygon_label(name, corners_of((*rng.uniform(40, 200, 2), 60, 20, angle_deg)))
        labels.append(replace(label, kind=kinds[name], heading_deg=angle_deg % kinds[name].period_deg))
    samples = [Sample(root / f"{'xy'[n]}/图 1.png", (320, 240), tuple(labels[n::2]), "val") for n in (0, 1)]
    return Dataset(root, tuple(samples), kinds)


def assert_same(written, original, outlines=True, headings=True):
    assert written.kind_by_name == original.kind_by_name
    for new, old in zip(written.labels, original.labels, strict=True):
        assert (new.name, new.box) == (old.name, approx(old.box, abs=0.01))
        if outlines:
            assert new.outline[:4] == approx(old.outline[:4], abs=0.01)
            assert abs(heading_difference_deg(new.outline[4], old.outline[4], 180)) < 0.01
        if headings:
            assert abs(heading_difference_deg(new.heading_deg, old.heading_deg, old.kind.period_deg)) < 0.01


@pytest.mark.parametrize("to", WRITERS)
def test_a_round_trip_loses_nothing(dataset, tmp_path, to):
    write_dataset(dataset, tmp_path / "out", to)
    written = read_dataset(tmp_path / "out", {"a": "hex_nut", "clip": "180"} if to == "labelme" else None)
    assert (written.problems, [sample.split for sample in written.samples]) == ((), ["val", "val"])
    assert_same(written, dataset)


@pytest.mark.parametrize(("to", "lost"), [("yolo-obb", "24 headings"), ("yolo-pose", "24 rotated outlines")])
def test_yolo_rows_alone_hold_what_they_can_and_the_rest_is_reported(dataset, tmp_path, to, lost):
    assert write_dataset(dataset, tmp_path / "out", to)[0].startswith(lost)
    (tmp_path / "out/truth.jsonl").unlink()
    assert_same(read_dataset(tmp_path / "out"), dataset, to == "yolo-obb", to == "yolo-pose")


def test_rows_corrected_after_writing_outrank_the_truth_file(dataset, tmp_path):
    write_dataset(dataset, tmp_path / "out", "yolo-box")
    (tmp_path / "out/val/labels/图 1.txt").write_text("0 .5 .5 .1 .1")
    assert [len(sample.labels) for sample in read_dataset(tmp_path / "out").samples] == [1, 12]


def test_pycocotools_reads_our_coco(dataset, tmp_path):
    write_dataset(dataset, tmp_path / "out", "coco")
    coco = COCO(tmp_path / "out/val/annotations.json")
    assert [int(mask.area(coco.annToRLE(own))) for own in coco.anns.values()] == approx(
        [60 * 20] * 24, rel=0.03
    )
    assert [coco.cats[own["category_id"]]["name"] for own in coco.anns.values()] == [
        x.name for x in dataset.labels
    ]


@pytest.mark.parametrize("to", ["yolo-obb", "yolo-pose"])
def test_five_columns_are_refused_as_heading_data(folder_of, tmp_path, to):
    boxes = read_dataset(folder_of({"a.png": (8, 8), "a.txt": "0 .5 .5 .2 .1"}))
    with pytest.raises(UserError, match=r"no angle|head from tip"):
        write_dataset(boxes, tmp_path / "out", to)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_nothing_is_written_over_or_into_the_source(dataset):
    before = sorted(dataset.root.rglob("*"))
    for folder in (dataset.root, dataset.root / "new", dataset.root.parent, dataset.samples[0].path):
        with pytest.raises(UserError, match="name a"):
            write_dataset(dataset, folder)
    assert sorted(dataset.root.rglob("*")) == before

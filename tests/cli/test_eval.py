import csv
import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from benches import WIDE_CAMERA
from small_yolos import anchor_free

from boltseye import Calibration
from boltseye.datasets.making import render_dataset
from boltseye.datasets.reading import read_dataset
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.samples import Dataset, Label, Sample
from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.images import read_image, write_image
from boltseye.lab.evaluation import choose_split, evaluate
from boltseye.parts.kinds import ANY_FASTENER
from boltseye.pipeline import Pipeline, Settings


def test_known_mistakes_are_counted_and_shown(boltseye, tmp_path):
    """The labels are the model's own findings, with one dropped, one added and one turned round."""
    picture = read_image(reference.PICTURE)
    found = Pipeline(settings=Settings(threads=1)).detect(picture)
    labels = [part.record() | {"score": None} for part in found]
    screws = [one for one in labels if one["family"] == "screw" and one["image_heading_deg"] is not None]
    screws[0]["image_heading_deg"] += 180
    labels.remove(next(one for one in labels if one["family"] != "screw"))
    labels.append({"kind": "hex_nut", "box": [5, 5, 30, 30]})
    write_image(tmp_path / "照片/a&b.png", picture)
    line = json.dumps({"image": "a&b.png", "parts": labels})
    (tmp_path / "照片/truth.jsonl").write_text(line, encoding="utf-8")

    done = boltseye("eval", "照片", "--json", cwd=tmp_path)
    record, share = json.loads(done.stdout), 1 - 1 / len(found)
    assert (record["precision"], record["recall"]) == pytest.approx((share, share))
    assert record["flipped"] == pytest.approx(1 / len(screws))
    assert 0 < record["map50_95_rotated"] <= record["map50"] < 1 and "position_p50_mm" not in record
    page = (tmp_path / "runs/eval-1/report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("Missed: hex_nut. a&amp;b.png", "False alarm: ", "180.0° off"))
    assert "is in use" in boltseye("eval", "照片", "-o", "runs/eval-1", cwd=tmp_path, check=False).stderr


def test_training_pictures_are_left_out_unless_asked_for(tmp_path):
    dataset = Dataset(tmp_path, tuple(Sample(tmp_path, (1, 1), (), split) for split in ("train", "val")), {})
    assert [sample.split for sample in choose_split(dataset, None)] == ["val"]
    assert len(choose_split(dataset, "all")) == 2
    with pytest.raises(UserError, match="choose from train, val, all"):
        choose_split(dataset, "test")


def test_two_models_are_both_scored_and_the_iou_is_used(boltseye, tmp_path):
    picture = read_image(reference.PICTURE)
    labels = [part.record() | {"score": None, "outline": None} for part in Pipeline().detect(picture)]
    for label in labels:
        label["box"][2] *= 2.3  # an IoU of 0.43
    write_image(tmp_path / "set/a.png", picture)
    (tmp_path / "set/truth.jsonl").write_text(json.dumps({"image": "a.png", "parts": labels}))
    onnx.save(anchor_free(), tmp_path / "toy.onnx")

    models = "--model", "toy.onnx", "--model", "shipped"
    record = json.loads(boltseye("eval", "set", *models, "--iou", 0.4, "--json", cwd=tmp_path).stdout)
    toy, shipped = record["models"]
    assert (
        toy["model"] == "toy.onnx"
        and toy["recall"] < 0.2
        and shipped["recall"] == 1
        and shipped["map50"] < 0.5
    )
    assert record["difference"]["recall"] == pytest.approx(1 - toy["recall"])
    with (tmp_path / "runs/eval-1/pictures.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["model"], row["picture"], row["labelled"]) for row in csv.DictReader(file)]
    assert rows == [(name, "a.png", str(len(labels))) for name in ("toy.onnx", "the shipped model")]
    report = (tmp_path / "runs/eval-1/report.html").read_text(encoding="utf-8")
    assert ">Differ<" in report and ">no<" not in report  # one picture cannot show that they are alike
    assert "two models at most" in boltseye("eval", "set", *models, *models, cwd=tmp_path, check=False).stderr


@pytest.mark.parametrize("labels_taught", [False, True])
def test_labels_in_either_frame_are_scored_under_a_taught_calibration(tmp_path, labels_taught):
    taught = Calibration(WIDE_CAMERA, np.array([(0.6, 0.8, 150), (0.8, -0.6, -30)]))
    calibration = taught if labels_taught else Calibration(WIDE_CAMERA)
    render_dataset(tmp_path / "set", SceneMaker(variety=0), [1], 1, calibration)
    dataset = read_dataset(tmp_path / "set")
    untagged = [replace(sample, tags={}) for sample in dataset.samples]
    for samples in (dataset.samples, untagged):
        estimates = evaluate(Pipeline(taught), dataset, samples).estimates
        assert estimates["position_p50_mm"].value < 0.5 and estimates["screw_p50_deg"].value < 2


def test_a_label_that_gives_only_a_size_fits_every_family(tmp_path):
    pipeline = Pipeline(settings=Settings(threads=1))
    labels = tuple(Label("M6", ANY_FASTENER, part.box) for part in pipeline.detect(reference.PICTURE))
    dataset = Dataset(tmp_path, (Sample(reference.PICTURE, (1280, 720), labels),), {"M6": ANY_FASTENER})
    assert evaluate(pipeline, dataset, dataset.samples, by_family=True).estimates["f1"].value == 1

"""A user's class names, from a dataset through a model to the parts."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from benches import WIDE_CAMERA, nearest, photograph, spread_out

from boltseye import Calibration, Pipeline
from boltseye.datasets.samples import Dataset, Label, Sample
from boltseye.detection.model_format import SHIPPED, describe, read_kinds
from boltseye.images import write_image
from boltseye.lab.evaluation import evaluate
from boltseye.parts.kinds import KIND_BY_NAME, KINDS
from boltseye.parts.names import kinds_for
from boltseye.training.detector_data import allowed_kinds
from boltseye.training.recipe import Recipe, own_classes
from boltseye.training.weights import load_onnx, save_onnx

BOX = (0, 0, 30, 10)


@pytest.mark.parametrize("name", ["M3x10 black", "M6", '好, "螺丝"'])
def test_a_labelled_fastener_is_measured_like_any_other(name, tmp_path):
    """The model is the shipped one, with a class that takes every screw."""
    net = load_onnx(SHIPPED["detector"], "detector", tuple(kinds_for([name]).values()))
    with torch.no_grad():
        head = net.heads["kind"]
        head.weight[-1] = head.weight[0]
        head.bias[-1] = head.bias[0] + 3
    save_onnx(net, tmp_path / "mine.onnx")
    placements = spread_out(0)
    image, _ = photograph(placements)
    pipeline = Pipeline(Calibration(WIDE_CAMERA), model=tmp_path / "mine.onnx")
    parts = pipeline.detect(image)

    screw = placements[0]
    found = nearest(parts, screw.x_mm, screw.y_mm)
    assert (found.label, found.kind, found.size, found.length_mm) == (name, "socket_cap_screw", "M3", 10)
    assert (found.x_mm, found.y_mm) == pytest.approx((screw.x_mm, screw.y_mm), abs=0.3)
    assert found.heading_deg == pytest.approx(screw.heading_deg, abs=2) and pipeline.labels == (name,)

    write_image(tmp_path / "a.png", image)
    for truth, recall in ((name.upper(), 1), ("bad " + name, 0)):
        labels = (Label(truth, found.kind, found.box), Label(name, found.kind, BOX, ignore=True))
        dataset = Dataset(tmp_path, (Sample(tmp_path / "a.png", (1280, 720), labels),), {})
        assert evaluate(pipeline, dataset, dataset.samples).estimates["recall"].value == recall


def test_a_photo_teaches_its_own_label_and_a_render_none():
    good, bad = kinds_for(["good nut", "bad nut"]).values()
    classes = (*KINDS, good, bad)

    def allowed(kind, **more):
        return [
            one.class_name
            for one, right in zip(classes, allowed_kinds(kind, classes, **more), strict=True)
            if right
        ]

    assert allowed(replace(bad, label="BAD nut")) == ["bad nut"]
    assert allowed(KIND_BY_NAME["nut"]) == ["hex_nut", "lock_nut", "square_nut"]
    assert allowed(KIND_BY_NAME["hex_nut"], rendered=True) == ["hex_nut", "good nut", "bad nut"]
    assert allowed(KIND_BY_NAME["hex_bolt"], rendered=True) == ["hex_bolt"]
    assert allowed_kinds(good, KINDS) == [kind.family == "nut" for kind in KINDS]  # as the gauge is taught


@pytest.mark.parametrize(
    ("stated", "told", "period_deg"),
    [
        ("360", {}, None),
        ("180", {}, None),
        ("360", {"outline": (15, 5, 30, 10, 0)}, None),
        ("180", {"outline": (15, 5, 30, 10, 0)}, 180),
        ("360", {"heading_deg": 10}, 360),
    ],
)
def test_a_class_has_a_heading_only_if_its_labels_teach_one(stated, told, period_deg):
    (clip,) = own_classes([Label("clip", kinds_for(["clip"], {"clip": stated})["clip"], BOX, **told)])
    assert clip.period_deg == period_deg


def test_a_model_of_version_1_keeps_its_classes():
    metadata = describe("detector", (*KINDS, *kinds_for(["M3 black"], {"M3 black": "180"}).values()))
    old = {key: value for key, value in metadata.items() if key != "kinds"} | {"boltseye_version": "1"}
    assert read_kinds("old", old, "detector") == read_kinds("new", metadata, "detector")


def test_labels_are_trained_as_classes_and_a_run_of_version_1_goes_on_without_them(tmp_path):
    write_image(tmp_path / "set/images/a.jpg", np.full((64, 64, 3), 90, np.uint8))
    (tmp_path / "set/labels").mkdir()
    (tmp_path / "set/labels/a.txt").write_text("0 0.3 0.3 0.2 0.2\n1 0.7 0.7 0.2 0.2\n")
    (tmp_path / "set/classes.txt").write_text("M3x10螺丝\nM3x16螺丝\n", encoding="utf-8")
    recipe = Recipe(datasets=[tmp_path / "set"], photo_share=1, steps=1, batch=2)
    assert Pipeline(model=recipe.run(tmp_path / "run")).labels == ("M3x10螺丝", "M3x16螺丝")

    start = load_onnx(SHIPPED["detector"], "detector", Pipeline(model=tmp_path / "run").detector.kinds)
    trained = load_onnx(tmp_path / "run/detector.onnx", "detector")
    moves = (trained.heads["kind"].weight - start.heads["kind"].weight).abs().flatten(1).amax(dim=1)
    assert moves[len(KINDS) :].min() > 10 * moves[: len(KINDS)].max()  # the labels learn fastest

    replace(recipe, datasets=[]).run(tmp_path / "old")
    record = tmp_path / "old/recipe.json"
    as_version_1 = {"version": 1, "datasets": [str(tmp_path / "set")]}
    record.write_text(json.dumps(json.loads(record.read_text(encoding="utf-8")) | as_version_1))
    model = replace(recipe, steps=2).run(tmp_path / "old")
    assert Pipeline(model=model).labels == ()

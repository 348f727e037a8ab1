import csv
import json
import os
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from benches import photograph, spread_out

from boltseye import Pipeline, Settings, UserError
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.samples import Label
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import OnnxNetwork, as_tensor
from boltseye.images import write_image
from boltseye.parts.kinds import KIND_BY_NAME, KINDS, Kind
from boltseye.training.detector_data import SIDE_PX, DetectorData, _mirrored, cell_targets, example_of
from boltseye.training.gauge_data import GaugeData
from boltseye.training.losses import detector_losses, gauge_losses
from boltseye.training.networks import GaugeNet, PlainDetectorNet
from boltseye.training.recipe import Recipe
from boltseye.training.weights import load_onnx, save_onnx

BLANK = np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8)


def answers_for(kind_name, **told):
    label = Label(kind_name, KIND_BY_NAME[kind_name], (100, 100, 40, 40), **told)
    return cell_targets(example_of(BLANK, [label], KINDS, complete=False))[2]


def test_a_nut_labelled_from_any_corner_is_one_target():
    first, *others = (answers_for("hex_nut", heading_deg=5 + 60 * corner)["heading"] for corner in range(6))
    assert np.isfinite(first).any()
    for other in others:
        np.testing.assert_allclose(other, first, atol=1e-9)


def test_a_label_supervises_only_what_it_has():
    box = answers_for("screw")
    assert np.isnan(box["heading"]).all()
    assert np.isnan(box["size"][0]).tolist() == [True, True, False, False]
    assert box["kind"][0].tolist() == [kind.family == "screw" for kind in KINDS]
    one, same = (answers_for("screw", outline=(120, 120, *shape)) for shape in ((50, 20, 156), (20, 50, 66)))
    np.testing.assert_allclose(one["heading"], same["heading"], atol=1e-9)
    assert np.isfinite(one["heading"][0, :, 0]).tolist() == [False, True, False, False, False]


def test_labels_follow_a_mirrored_picture():
    image = BLANK.copy()
    image[40:44, 148:152] = 255  # the tip
    label = Label("", KINDS[0], (0, 0, 1, 1), (110, 72, 100, 10, 36.87), 36.87)
    for seed in range(16):
        example = _mirrored(example_of(image, [label], KINDS, complete=True), np.random.default_rng(seed))
        x, y, _, _, angle_deg = example.outlines[0]
        tip = y - 50 * np.sin(np.radians(angle_deg)), x + 50 * np.cos(np.radians(angle_deg))
        assert np.argwhere(example.image[..., 1] > 128).mean(axis=0) + 0.5 == pytest.approx(
            np.array(tip), abs=0.01
        )


@pytest.mark.parametrize(("role", "shape"), [("detector", (1, 96, 160, 3)), ("gauge", (3, 48, 80, 3))])
def test_the_shipped_file_loads_back_into_pytorch(role, shape):
    images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    with torch.no_grad():
        ours = load_onnx(SHIPPED[role], role).eval()(torch.from_numpy(as_tensor(images)))
    for name, output in OnnxNetwork(SHIPPED[role], threads=1).run(images).items():
        np.testing.assert_allclose(output, ours[name], atol=2e-3)


def test_a_new_class_keeps_its_name_and_symmetry(tmp_path):
    clip = Kind(32, "卡簧, 50%", None, 180)
    save_onnx(load_onnx(SHIPPED["detector"], "detector", (clip,)), tmp_path / "模型.onnx")
    assert Pipeline(model=tmp_path / "模型.onnx").detector.kinds == (*KINDS, clip)


def test_a_run_resumes_and_will_not_overwrite_another(tmp_path):
    write_image(tmp_path / "set/images/a.jpg", SceneMaker().scene(np.random.default_rng(0)).image)
    (tmp_path / "set/labels").mkdir()
    (tmp_path / "set/labels/a.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    (tmp_path / "set/classes.txt").write_text("clip\n")
    for steps in (2, 3):
        model = Recipe(datasets=[tmp_path / "set"], steps=steps).run(tmp_path / "run")
    with (tmp_path / "run/curves.csv").open() as file:
        assert [row["step"] for row in csv.DictReader(file)] == ["2", "3"]
    assert Pipeline(model=model).detector.kinds[-1].name == "clip"
    with pytest.raises(UserError, match="another"):
        Recipe(steps=4).run(tmp_path / "run")


def test_the_gauge_trains_from_the_command_line(boltseye, tmp_path):
    done = boltseye("train", "--network", "gauge", "--steps", 2, "-o", tmp_path)
    assert "Step 2/2" in done.stdout
    before, after = (
        load_onnx(path, "gauge").mix[0].weight for path in (SHIPPED["gauge"], tmp_path / "gauge.onnx")
    )
    assert 0 < (after - before).abs().max() < 0.1
    again = boltseye("train", "--network", "gauge", "--steps", 1, "-o", tmp_path)
    assert "nothing more was learnt" in again.stdout and "wrote" not in again.stdout
    assert json.loads((tmp_path / "recipe.json").read_text())["steps"] == 2


def test_a_run_goes_on_only_with_what_it_began_with(tmp_path):
    parts, run = tmp_path / "nuts.toml", tmp_path / "run"
    parts.write_text('version = 1\nstock = ["hex_nut"]')
    recipe = Recipe(parts=parts, start=SHIPPED["detector"], steps=1, batch=2)
    recipe.run(run)
    for changes, cause in [
        ({"parts": None}, "other --parts"),
        ({"from_scratch": True}, "other first weights"),
        ({"aimed_by": tmp_path / "lost.onnx"}, "no such file"),
    ]:
        with pytest.raises(UserError, match=cause):
            replace(recipe, steps=2, **changes).run(run)
    replace(recipe, steps=2, start=None).run(run)
    record = json.loads((run / "recipe.json").read_text())
    assert (record["steps"], record["start"]) == (2, str(SHIPPED["detector"]))


def held_out_loss(net, batch):
    batch = {name: torch.from_numpy(array) for name, array in batch.items()}
    batch = {name: array.float() if array.is_floating_point() else array for name, array in batch.items()}
    losses_of = gauge_losses if net.role == "gauge" else detector_losses
    with torch.no_grad():  # in training mode, since so short a run leaves the statistics unsettled
        outputs = net.train()(torch.from_numpy(as_tensor(batch["images"].numpy())))
    return float(sum(losses_of(outputs, batch, net.kinds).values()))


@pytest.mark.parametrize(("net", "size"), [(PlainDetectorNet, 4), (GaugeNet, 24)])
def test_a_short_run_lowers_the_loss_on_examples_that_it_never_saw(tmp_path, net, size):
    if net.role == "gauge":
        data = GaugeData(SceneMaker(), SHIPPED["detector"], batch_size=96)
    else:
        data = DetectorData(KINDS, SceneMaker(), batch_size=12)
    held_out = next(data(np.random.default_rng(99)))
    torch.manual_seed(0)
    before = held_out_loss(net(), held_out)
    model = Recipe(net.role, from_scratch=True, steps=40, rate=0.004, batch=size).run(tmp_path)
    assert held_out_loss(load_onnx(model, net.role), held_out) < 0.9 * before


@pytest.mark.parametrize("role", ["detector", "gauge"])
def test_a_run_of_version_1_goes_on_and_its_model_still_works(tmp_path, role):
    """Release 0.1.0 wrote these runs. They began with kernels of zero, which an archive packs small."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "released" / "training-runs.zip") as archive:
        archive.extractall(tmp_path)
    option = {"model" if role == "detector" else "gauge": tmp_path / role}
    image, _ = photograph(spread_out(0))
    parts = Pipeline(**option, settings=Settings(min_score=0.2)).detect(image)
    assert len(parts) > 0 if role == "gauge" else parts == []

    model = Recipe(role, steps=3, batch=2).run(tmp_path / role)
    with (tmp_path / role / "curves.csv").open() as file:
        assert [row["step"] for row in csv.DictReader(file)] == ["2", "3"]
    assert load_onnx(model, role).design == "plain"


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    Recipe(steps=1).run(tmp_path)
    torch.save(Marker(), tmp_path / "checkpoint.ckpt")
    (tmp_path / "best.pt").write_bytes(pickle.dumps(Marker()))
    for recipe in (Recipe(steps=2), Recipe(start=tmp_path / "best.pt")):
        with pytest.raises(UserError):
            recipe.run(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "name", ["detector.onnx", "recipe.json", "curves.csv", "curves.png", "checkpoint.ckpt"]
)
def test_training_replaces_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(UserError, match=f"{name}, which training would replace"):
        Recipe(steps=1).run(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"mine": 1}']


@pytest.mark.parametrize("role", ["detector", "gauge"])
def test_a_kind_that_the_shipped_networks_lack_gets_an_output(tmp_path, monkeypatch, role):
    kinds = (*KINDS, replace(KINDS[5], id=11, name="thin_nut"))
    monkeypatch.setattr("boltseye.training.recipe.KINDS", kinds)
    monkeypatch.setattr("boltseye.training.recipe.train", lambda net, *_: net)
    assert Recipe(role).run(tmp_path).kinds == kinds

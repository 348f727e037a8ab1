import io
import json
import os
import shutil
import tarfile
import zipfile
from contextlib import redirect_stdout

import mock_docker
import numpy as np
import onnx
import pytest
from camera_app import STAND_IN
from onnx.reference import ReferenceEvaluator
from PIL import Image
from small_yolos import anchor_free, classic

from boltseye.cli.main import build_app
from boltseye.deploy import range_pictures
from boltseye.detection.letterbox import Letterbox
from boltseye.detection.model_format import SHIPPED, SHIPPED_INT8
from boltseye.detection.mud import Mud
from boltseye.detection.network import OnnxNetwork, as_tensor
from boltseye.diagnostics.reference import PICTURE
from boltseye.errors import UserError
from boltseye.images import read_image
from boltseye.lab import int8_cost
from boltseye.pipeline import Pipeline

needs_shell = pytest.mark.skipif(os.name == "nt", reason="the mock container is a POSIX shell")


def run(*arguments):
    with redirect_stdout(io.StringIO()) as printed:
        build_app(("export", "bundle"))(list(map(str, arguments)), standalone_mode=False)
    return printed.getvalue()


@pytest.fixture(scope="module", autouse=True)
def few_scenes_and_a_mock_docker(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in mock_docker.install(tmp_path_factory.mktemp("mock") / "bin").items():
            patch.setenv(name, value)
        patch.setattr(range_pictures, "SCENES", 3)
        patch.setattr(int8_cost, "SCENES", 1)
        yield


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A kit made where Docker lacks the image, and what the command printed."""
    folder = tmp_path_factory.mktemp("kit") / "模型 1"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOCK_IMAGES", "ubuntu:24.04")
        return folder, run("export", "--target", "maixcam2", "--photos", PICTURE, "-o", folder)


@pytest.fixture
def kit(written, tmp_path):
    return shutil.copytree(written[0], tmp_path / "模型 2")


def pictures_in(kit, role):
    with tarfile.open(kit / "pulsar2" / f"{role}_pictures.tar") as archive:
        files = [io.BytesIO(archive.extractfile(entry).read()) for entry in archive]
    return [np.asarray(Image.open(file))[..., ::-1] for file in files]


def assert_finds_what_is_shipped(pipeline, within_px=0.05):
    detector = OnnxNetwork(SHIPPED["detector"], 1)
    detector.input_size = (640, 384)  # so that the search for close-ups is padded as the export pads it
    found, shipped = (
        sorted(one.detect(read_image(PICTURE)), key=lambda part: part.box)
        for one in (pipeline, Pipeline(model=detector, gauge=SHIPPED["gauge"]))
    )
    assert len(shipped) > 8 and [part.kind for part in found] == [part.kind for part in shipped]
    assert np.array([p.box for p in found]) == pytest.approx(
        np.array([p.box for p in shipped]), abs=within_px
    )


def test_plain_onnx_is_folded_fixed_and_finds_the_same_parts(tmp_path):
    (trained := tmp_path / "run").mkdir()
    shutil.copy(SHIPPED["gauge"], trained)
    out = tmp_path / "out"
    assert str(trained / "gauge.onnx") in run("export", trained, "-o", out)
    for role, size in {"detector": (640, 384), "gauge": (80, 48)}.items():
        model = onnx.load(out / f"{role}.onnx")
        onnx.checker.check_model(model, full_check=True)
        assert {node.op_type for node in model.graph.node} <= {"Conv", "Relu", "Add", "Resize"}
        assert [entry.domain for entry in model.opset_import] == [""]
        network = OnnxNetwork(out / f"{role}.onnx", 1)
        assert network.input_size == size and all(map(all, network.output_shapes.values()))

    image = read_image(PICTURE)
    crop = np.ascontiguousarray(image[None, 130:178, 200:280])
    elsewhere = ReferenceEvaluator(str(out / "gauge.onnx")).run(None, {"images": as_tensor(crop)})
    for theirs, ours in zip(elsewhere, OnnxNetwork(SHIPPED["gauge"], 1).run(crop).values(), strict=True):
        assert theirs == pytest.approx(ours, abs=1e-3)
    assert_finds_what_is_shipped(Pipeline(model=out / "detector.onnx", gauge=out / "gauge.onnx"))


def test_the_cost_is_reported_as_a_stand_in_and_the_next_step_is_named(written):
    kit, printed = written
    report = (kit / "int8.txt").read_text(encoding="utf-8")
    assert report in printed and "stand-in" in report and "rendered scenes" in report
    rows = {line[:28].strip(): [*map(float, line[28:].split())] for line in report.splitlines()[3:]}
    assert min(rows["F1"][:2]) > 0.5 and 0 < rows["Position, median (mm)"][1] < 1
    assert "Screw heading, 95% (deg)" in rows
    assert f'--convert "{kit}"' in printed and not list(kit.glob("*.axmodel"))


def test_ranges_come_from_what_the_networks_will_see(written):
    image = read_image(PICTURE)
    scenes, crops = (pictures_in(written[0], role) for role in SHIPPED)
    assert len(scenes) == 4 and (scenes[0] == Letterbox.fit((1280, 720), (640, 384)).apply(image)).all()
    is_part = OnnxNetwork(SHIPPED["gauge"], 1).run(np.array(crops))["state"][:, 0] > 0
    assert is_part.sum() > 12


@needs_shell
def test_a_converted_kit_goes_into_the_app(kit, tmp_path, capsys):
    run("export", "--convert", kit)
    assert not capsys.readouterr().err
    assert run("bundle", "--model", kit, "-o", tmp_path / "app.zip").count("will run on the NPU.") == 2
    with zipfile.ZipFile(tmp_path / "app.zip") as app:
        for name, mode in (("gauge_npu", "NPU2"), ("gauge_vnpu", "NPU1"), ("detector_vnpu", "NPU1")):
            built = json.loads(app.open(f"boltseye/boltseye/models/{name}.axmodel").readline())
            assert (built["mode"], built["dtype"], built["divisor"], built["nchw"]) == (mode, "UINT8", 255, 0)


@needs_shell
def test_the_app_reads_a_converted_kit_as_a_pc_reads_the_models(kit, tmp_path, monkeypatch):
    run("export", "--convert", kit)
    monkeypatch.syspath_prepend(STAND_IN)
    monkeypatch.setenv("MAIX_WORLD", str(tmp_path))
    from boltseye.detection.npu import NpuNetwork

    on_npu = Pipeline(model=NpuNetwork(kit / "detector.mud"), gauge=NpuNetwork(kit / "gauge.mud"))
    assert_finds_what_is_shipped(on_npu, within_px=2)  # its weights are rounded already


@needs_shell
def test_a_failed_build_is_an_error_and_sixteen_bits_get_a_warning(kit, monkeypatch, capsys):
    config = json.loads((path := kit / "pulsar2" / "gauge_npu.json").read_bytes())
    config["quant"]["layer_configs"] = [{"op_type": "Conv", "data_type": "U16"}]
    path.write_text(json.dumps(config))
    monkeypatch.setenv("MOCK_FAILS", "detector_npu")
    with pytest.raises(UserError, match="Pulsar2 failed"):
        run("export", "--convert", kit)
    assert "gauge_npu.json asks for 16 bits" in capsys.readouterr().err
    with pytest.raises(UserError, match="has Pulsar2 been run"):
        run("bundle", "--model", kit, "-o", kit / "app.zip")


def test_converting_needs_docker_and_a_kit_for_this_chip(kit, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="Docker is not installed"):
        run("export", "--convert", kit)
    with pytest.raises(UserError, match="is missing"):
        run("export", "--convert", tmp_path)
    (kit / "gauge.mud").write_text("[basic]\ntype = cvimodel\nmodel = gauge.cvimodel\n")
    for arguments in (["--convert", kit], [kit / "gauge.mud"]):
        with pytest.raises(UserError, match="for the first MaixCAM"):
            run("export", *arguments)


@needs_shell
def test_a_stock_yolo_is_cut_measured_on_a_data_set_and_converted(tmp_path, monkeypatch):
    onnx.save(anchor_free(["螺栓", "clip"], "obb"), model := tmp_path / "best.onnx")
    (data := tmp_path / "data").mkdir()
    shutil.copy(PICTURE, data / "a.jpg")
    (data / "a.txt").write_text("0 0.55 0.43 0.16 0.2\n")
    (data / "classes.txt").write_text("bolt\n")
    arguments = "export", model, "--target", "maixcam2", "--data", data, "-o", tmp_path / "kit"
    with pytest.raises(UserError, match=r"knows clip.*give --photos"):
        run(*arguments)
    printed = run(*arguments, "--photos", data)
    assert f"1 pictures of {data}" in printed and "Converted" in printed
    extra = Mud.load(tmp_path / "kit" / "detector.mud").extra
    assert (extra["type"], extra["labels"], extra["output_layout"]) == ("obb", "螺栓,clip", "nhwc")

    monkeypatch.syspath_prepend(STAND_IN)
    monkeypatch.setenv("MAIX_WORLD", str(tmp_path))
    from boltseye.detection.npu import NpuNetwork

    on_npu = Pipeline(model=NpuNetwork(tmp_path / "kit" / "detector.mud")).detect(PICTURE)
    on_pc = Pipeline(model=model).detect(PICTURE)
    assert on_pc and len(on_npu) == len(on_pc)
    assert on_npu[0].outline == pytest.approx(on_pc[0].outline, abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("odd.onnx --target maixcam2", "the NPU has no Softsign"),
        ("v5.onnx --input-size 640x384", "fixed at 128x96"),
        ("v5.onnx odd.onnx", "both detectors"),
        ("--input-size 640x360", "multiples of 32"),
        ("best.pt", "Export it to ONNX"),
        ("notes.txt", "not an ONNX model"),
        ("absent", "cannot be read"),
        (".", "no detector.onnx"),
        ("-o .", "nothing is ever overwritten"),
        ("-o model.onnx", "names a folder"),
        ("--photos .", "go with --target maixcam2"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(anchor_free(activation="Softsign"), "odd.onnx")
    onnx.save(classic(), "v5.onnx")
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(UserError, match=message):
        run("export", *arguments.split())
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("role", SHIPPED_INT8)
def test_a_copy_in_int8_is_refused(role, tmp_path):
    with pytest.raises(UserError, match=f"name the {role}.onnx"):
        run("export", SHIPPED_INT8[role], "-o", tmp_path / "plain")
    assert not list(tmp_path.iterdir())

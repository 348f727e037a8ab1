"""The MaixVision project's main.py, with only the camera's packages, from pictures to an emulated STM32."""

import math
import re
from dataclasses import replace
from pathlib import Path

import cv2
import manual
import onnx
import pytest
import yaml
from camera_app import World, started, wait_for
from example_photos import TAUGHT, photo_of, write_examples
from qemu_board import QemuBoard

from boltseye import Pipeline
from boltseye.cli import bundle
from boltseye.detection.model_format import SHIPPED, describe
from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.images import read_image, write_image
from boltseye.link.modes import Mode
from boltseye.metrology.calibration import Calibration
from boltseye.toolchain import firmware
from boltseye.toolchain.firmware_header import labels_header_text

MAIN = Path(bundle.__file__).parents[1] / "device" / "main_of_project.py"


def text_board(folder):
    """The board of tests/link/text_board.c, with the folder's be_labels.h if there is one."""
    header = folder / "be_labels.h"
    sources = firmware.read_sources() | {
        "own/main.c": (Path(__file__).parents[1] / "link" / "text_board.c").read_bytes(),
        "own/be_labels.h": header.read_bytes() if header.exists() else labels_header_text(()).encode(),
    }
    (folder / "board.elf").write_bytes(firmware.compile_image(("text", "own"), sources, strict=True))
    return QemuBoard(folder / "board.elf", folder)


def name_in(field):
    return bytes(map(int, field.split("_")[1:])).decode()


def test_on_the_npu_it_sends_millimetres_in_lines_that_the_stm32_reads(converted, tmp_path):
    Calibration(reference.CAMERA).save(tmp_path / "calibration.json")
    bundle.command(project := tmp_path / "我的 project", tmp_path / "calibration.json", converted)
    for original in project.rglob("*.onnx"):
        original.unlink()  # so it is the NPU that runs
    with text_board(tmp_path) as board:
        world = World(tmp_path, uart=board.port, frames_per_s=5)
        with started(project, world) as process:
            report = board.wait_for(lambda report: len(report.parts) == len(reference.PARTS))
            wait_for((tmp_path / "screen.bmp").exists)
            assert world.screen()[40:400].std() > 10
    assert process.returncode == 0 and (report.scene["frame"], report.scene["damaged"]) == (1, 0)
    for truth in reference.PARTS:
        (held,) = (
            part for part in report.parts if math.dist((part["x"] / 100, part["y"] / 100), truth[3:5]) < 1
        )
        assert not truth.length_mm or held["heading"] / 100 == pytest.approx(truth.heading_deg, abs=5)
        assert name_in(held["name"]) in world.console()


def labelled_parts_in_the_stm32(folder, image, least):
    """Runs the folder's project on this picture, which is widened to the camera's shape. Returns it too."""
    height, width = image.shape[:2]
    wide = cv2.copyMakeBorder(
        image, 0, 0, 0, height * 16 // 9 - width, cv2.BORDER_CONSTANT, value=cv2.mean(image)
    )
    frame = cv2.resize(wide, (1280, 720))
    write_image(folder / "frame.png", frame)
    with text_board(folder) as board:
        world = World(folder, uart=board.port, frames_per_s=5, picture=folder / "frame.png")
        with started(folder / "project", world):
            report = board.wait_for(lambda report: sum("listed" in part for part in report.parts) >= least)
    assert report.scene["damaged"] == 0
    return [part for part in report.parts if "listed" in part], frame


def test_a_models_own_labels_reach_the_stm32_from_a_real_photo(shared, boltseye, tmp_path):
    names = {"screw": '螺丝, "长"', "nut": "good nut", "washer": "*washer$"}
    model = onnx.load(SHIPPED["detector"])
    kinds = [replace(kind, label=names[kind.family]) for kind in Pipeline().detector.kinds]
    onnx.helper.set_model_props(model, describe("detector", tuple(kinds)))
    onnx.save(model, mine := tmp_path / "mine.onnx")
    boltseye("bundle", "--model", mine, "-o", tmp_path / "project")
    boltseye("firmware", "--labels", "--model", mine, "-o", tmp_path)
    photo = read_image(min((shared / "photos/mvtec/images").iterdir()))

    held, frame = labelled_parts_in_the_stm32(tmp_path, photo, least=10)
    pipeline = Pipeline(model=mine)
    on_pc = [part for number in range(6) for part in pipeline.step(frame, number / 5).parts]
    for part in held:
        twin = min(on_pc, key=lambda twin: math.dist(twin.outline[:2], (part["x"] / 100, part["y"] / 100)))
        assert twin.outline[:2] == pytest.approx((part["x"] / 100, part["y"] / 100), abs=4)
        assert name_in(part["name"]) == name_in(part["listed"]) == twin.label
    assert {names["screw"]} < {name_in(part["name"]) for part in held}


def test_learnt_labels_reach_the_stm32_from_the_npu(converted, boltseye, tmp_path):
    learned = tmp_path / "learned.json"
    boltseye("learn", write_examples(tmp_path / "examples"), "-o", learned)
    boltseye("bundle", "--model", converted, "--learned", learned, "-o", tmp_path / "project")
    boltseye("firmware", "--labels", "--learned", learned, "-o", tmp_path)
    held, _ = labelled_parts_in_the_stm32(tmp_path, photo_of([*TAUGHT, "stranger"], 7), least=3)
    assert [name_in(part["listed"]) for part in sorted(held, key=lambda part: part["x"])] == TAUGHT

    learned.write_text(learned.read_text().replace('"gauge": "', '"gauge": "0'))
    for model in (converted, None):
        with pytest.raises(UserError, match="another gauge"):
            bundle.command(tmp_path / "app.zip", model=model, learned=learned)


def test_a_second_bundle_keeps_the_users_files_and_drops_what_is_stale(converted, tmp_path, capsys):
    Calibration(reference.CAMERA).save(calibration := tmp_path.with_suffix(".json"))
    bundle.command(tmp_path, calibration, model=converted, link=Mode.ONE_WAY)
    assert 'open_link("one-way"' in (tmp_path / "main.py").read_text()
    assert all(
        (tmp_path / name).exists() for name in yaml.safe_load((tmp_path / "app.yaml").read_bytes())["files"]
    )
    for name in ("main.py", "mine.py"):
        (tmp_path / name).write_text("mine")
    bundle.command(tmp_path)
    assert "give --calibration again" in capsys.readouterr().out
    assert (tmp_path / "main.py").read_text() == (tmp_path / "mine.py").read_text() == "mine"
    assert not list(tmp_path.rglob("*.mud")) and len(list(tmp_path.iterdir())) == 5


def test_another_folder_is_never_made_a_project(tmp_path):
    (tmp_path / "boltseye").mkdir()
    with pytest.raises(UserError, match="in use"):
        bundle.command(tmp_path)


def test_a_converted_model_on_a_pc_says_where_it_runs(converted, boltseye):
    done = boltseye("detect", reference.PICTURE, "--model", converted / "detector.mud", check=False)
    assert "only on a MaixCAM2" in done.stderr


@pytest.mark.parametrize("page", ["maixvision.md", "guide.zh-CN.md"])
def test_the_manual_shows_the_script_that_is_run_here(page):
    def code(text):
        return re.sub(r'(?m)""".*"""| *#.*', "", text).split()

    blocks = re.findall(r"^```python\n(.*?)^```", manual.text_of(manual.ROOT / "docs" / page), re.M | re.S)
    assert code(MAIN.read_text(encoding="utf-8")) in map(code, blocks)


def test_a_bin_table_is_not_added_to_a_project_that_could_not_start_with_it(tmp_path):
    project, bins = tmp_path / "project", tmp_path / "bins.toml"
    bins.write_text('[bins]\n1 = "nut"')
    bundle.command(project)
    with pytest.raises(UserError, match="carries no bin table"):
        bundle.command(project, bins=bins)
    script = project / "main.py"
    script.write_bytes(script.read_bytes().replace(b'"text"', b'"turns"'))
    bundle.command(project, bins=bins)
    assert list(project.rglob("bins.toml"))

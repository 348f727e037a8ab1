"""The MaixVision project's main.py, with only the camera's packages, from pictures to an emulated STM32."""

import math
import re
from pathlib import Path

import manual
import pytest
import yaml
from camera_app import World, started, wait_for
from qemu_board import QemuBoard

from boltseye.cli import bundle
from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.link.modes import Mode
from boltseye.metrology.calibration import Calibration
from boltseye.toolchain import firmware
from boltseye.toolchain.firmware_header import labels_header_text

MAIN = Path(bundle.__file__).parents[1] / "device" / "main_of_project.py"


def text_board(folder, labels=()):
    """The board of tests/link/text_board.c."""
    sources = firmware.read_sources() | {
        "own/main.c": (Path(__file__).parents[1] / "link" / "text_board.c").read_bytes(),
        "own/be_labels.h": labels_header_text(labels).encode(),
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


def test_a_second_bundle_keeps_the_users_files_and_drops_what_is_stale(converted, tmp_path):
    bundle.command(tmp_path, model=converted, link=Mode.ONE_WAY)
    assert 'open_link("one-way"' in (tmp_path / "main.py").read_text()
    assert all(
        (tmp_path / name).exists() for name in yaml.safe_load((tmp_path / "app.yaml").read_bytes())["files"]
    )
    for name in ("main.py", "mine.py"):
        (tmp_path / name).write_text("mine")
    bundle.command(tmp_path)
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

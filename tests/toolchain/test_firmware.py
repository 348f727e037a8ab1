import shutil
import subprocess

import link_trials
import pytest
from qemu_board import receiver_elf

from boltseye.errors import UserError
from boltseye.toolchain import firmware, firmware_header
from boltseye.toolchain.firmware import Compiler, Image

needs_arm_tools = pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs arm-none-eabi-gcc")
CONFIG = firmware.default_config(Image.RECEIVER).read_text(encoding="ascii")


def test_the_generated_header_is_current():
    assert firmware_header.HEADER.read_text(encoding="ascii") == firmware_header.header_text()


def test_the_c_is_ascii():
    assert [path for path in firmware.FIRMWARE.rglob("*.[ch]") if not path.read_bytes().isascii()] == []


@needs_arm_tools
@pytest.mark.parametrize("compiler", Compiler)
def test_hex_and_bin_hold_what_objcopy_finds_in_the_elf(compiler, tmp_path):
    elf = receiver_elf(compiler)
    for source, form in ((elf, "elf32-littlearm"), (elf.with_suffix(".hex"), "ihex")):
        subprocess.run(
            ["arm-none-eabi-objcopy", "-I", form, "-O", "binary", source, tmp_path / "b"], check=True
        )
        assert (tmp_path / "b").read_bytes() == elf.with_suffix(".bin").read_bytes()
    assert elf.with_suffix(".hex").read_text().startswith(":020000040800F2\n:10000000")


@needs_arm_tools
@pytest.mark.parametrize("compiler", Compiler)
def test_the_receiver_is_small_and_executes_few_instructions(compiler, tmp_path):
    assert sum(link_trials.flash_bytes(compiler, tmp_path).values()) <= 2400
    assert link_trials.instructions_per_byte(receiver_elf(compiler), link_trials.traffic(100, 1)) <= 50


@pytest.mark.parametrize(
    ("target", "magic"), [("x86_64-windows-gnu", b"MZ"), ("aarch64-macos", b"\xcf\xfa\xed\xfe")]
)
def test_the_host_library_builds_for_other_systems(target, magic):
    library = firmware.build_host_library(target=target).read_bytes()
    assert library.startswith(magic) and b"be_session_feed\0" in library


def test_the_host_library_is_built_once(monkeypatch):
    library = firmware.build_host_library()
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("compiled again"))
    assert firmware.build_host_library() == library


def test_a_users_header_changes_the_image_however_it_was_saved(boltseye, tmp_path):
    boltseye("firmware", "receiver", "--copy-config", "-o", tmp_path / "我的 设置")
    (header,) = (tmp_path / "我的 设置").iterdir()
    edited = header.read_text().replace("CAMERA_BAUD 115200", "CAMERA_BAUD 57600") + "/* 波特率 */"
    images = set()
    for encoding in ("utf-8-sig", "gbk"):
        header.write_text(edited, encoding=encoding, newline="\r\n")
        boltseye("firmware", "receiver", "--config", header, "-o", header.parent)
        images.add((header.parent / "receiver.bin").read_bytes())
    assert len(images) == 1 and receiver_elf().with_suffix(".bin").read_bytes() not in images


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CONFIG.replace("CAMERA_BAUD", "CAMREA_BAUD").encode(), "CAMERA_BAUD"),
        (CONFIG.encode("utf-16"), "UTF-8"),
        (b"\n#defin CAMERA_BAUD 9600", r"my\.h:2"),
    ],
    ids=["misspelt", "utf-16", "syntax"],
)
def test_a_bad_header_is_explained_and_nothing_is_written(tmp_path, data, cause):
    (tmp_path / "my.h").write_bytes(data)
    with pytest.raises(UserError, match=cause):
        firmware.build_image(Image.RECEIVER, tmp_path / "out", config=tmp_path / "my.h")
    assert not (tmp_path / "out").exists()


def test_copying_out_never_overwrites_a_users_edits(tmp_path):
    assert firmware.copy_receiver(tmp_path) == firmware.copy_receiver(tmp_path)
    (tmp_path / "camera_link.c").write_text("mine")
    with pytest.raises(UserError, match=r"camera_link\.c"):
        firmware.copy_receiver(tmp_path)
    assert (tmp_path / "camera_link.c").read_text() == "mine"


@pytest.mark.parametrize("name", ["receiver.elf", "receiver.hex"])
def test_another_programs_image_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match="did not make it"):
        firmware.build_image(Image.RECEIVER, tmp_path)

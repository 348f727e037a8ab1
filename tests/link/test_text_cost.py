"""The text parser runs in an interrupt, where one slow byte would lose the start of the next line."""

import shutil
import subprocess

import pytest
import unicorn
from link_line import burst, make_part
from unicorn.arm_const import UC_ARM_REG_LR, UC_ARM_REG_R0, UC_ARM_REG_SP

from boltseye.link.modes import Mode
from boltseye.scene import CoordinateFrame, Scene
from boltseye.toolchain.firmware import FIRMWARE

RETURN, CODE, STACK, THUMB = 0x100, 0x1000, 0x30000, 1
PART_EVENT = 2
SOURCE = """#include "be_text.h"
__attribute__((section(".first"))) int feed(uint8_t byte) {
    static be_text camera;
    return be_text_feed(&camera, byte);
}
/* A byte at a time, as in the small C library of a CubeMX project. */
__attribute__((optimize("Os", "no-tree-loop-distribute-patterns")))
void *memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((char *)to)[i] = ((const char *)from)[i];
    }
    return to;
}
"""
LAYOUT = f"ENTRY(feed) SECTIONS {{ . = {CODE}; .text : {{ *(.first) *(.text*) *(.rodata*) }} }}"


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs arm-none-eabi-gcc")
def test_no_byte_takes_long_in_a_debug_build(tmp_path):
    (tmp_path / "feed.c").write_text(SOURCE)
    (tmp_path / "feed.ld").write_text(LAYOUT)
    flags = ["-mcpu=cortex-m3", "-mthumb", "-O0", "-nostdlib", "-Tfeed.ld", f"-I{FIRMWARE / 'text'}"]
    subprocess.run(["arm-none-eabi-gcc", *flags, "feed.c", "-o", "feed.elf"], cwd=tmp_path, check=True)
    subprocess.run(["arm-none-eabi-objcopy", "-Obinary", "feed.elf", "feed.bin"], cwd=tmp_path, check=True)
    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    cpu.mem_map(0, STACK)
    cpu.mem_write(CODE, (tmp_path / "feed.bin").read_bytes())
    executed = []
    cpu.hook_add(unicorn.UC_HOOK_CODE, lambda *_: executed.append(1))

    events = []
    scene = Scene(0, (make_part(1, label="螺" * 16),), CoordinateFrame.MACHINE)
    for byte in burst(scene, Mode.TEXT):
        executed.clear()
        cpu.reg_write(UC_ARM_REG_R0, byte)
        cpu.reg_write(UC_ARM_REG_SP, STACK)
        cpu.reg_write(UC_ARM_REG_LR, RETURN | THUMB)
        cpu.emu_start(CODE | THUMB, RETURN)
        events.append(cpu.reg_read(UC_ARM_REG_R0))
        assert len(executed) < 1500
    assert events.count(PART_EVENT) == 1

"""What a user copies into a CubeMX project, with the manual's own C, against a stand-in for ST's HAL."""

import re
from pathlib import Path

import c_programs
import manual
import pytest
from c_programs import AWKWARD_LABELS
from link_line import burst, make_part, make_scene, packets_in

from boltseye.errors import UserError
from boltseye.link.labels import label_id, wire_name
from boltseye.link.modes import Mode
from boltseye.parts.sizes import Size
from boltseye.scene import CoordinateFrame, Scene
from boltseye.toolchain import firmware
from boltseye.toolchain.firmware_header import labels_header_text

HAL = Path(__file__).parent / "hal_stub"
NUT = Scene(
    0, (make_part(7, 61.42, -8.03, "hex_nut", heading_deg=12.5, label="好螺母"),), CoordinateFrame.MACHINE
)
OWN_CALLBACKS = """
void HAL_UART_RxCpltCallback(UART_HandleTypeDef *handle) { camera_link_on_byte(handle); }
void HAL_UART_ErrorCallback(UART_HandleTypeDef *handle) { camera_link_on_error(handle); }
"""


def example(page, containing):
    blocks = re.findall(r"^```c\n(.*?)^```", manual.text_of(manual.ROOT / "docs" / page), re.M | re.S)
    (block,) = (block for block in blocks if containing in block)
    return block


def build(folder, source, overruns=0):
    (folder / "main.c").write_text(f'#include <stdio.h>\n#include "main.h"\n{source}', encoding="utf-8")
    flags = f"-I{HAL}", f"-I{folder}", f"-DOVERRUNS={overruns}"
    return c_programs.build(folder / "project", *flags, *folder.glob("*.c"), HAL / "hal.c")


@pytest.mark.parametrize("page", ["text-link.md", "guide.zh-CN.md"])
def test_the_text_example_gives_name_position_and_angle_even_after_an_overrun(tmp_path, page):
    firmware.copy_text_parser(tmp_path)
    source = '#define use(...) printf("%s %d %d %d", __VA_ARGS__)\n' + example(page, "be_text_feed")
    source += "int main(void) { do { HAL_UART_Receive_IT(&huart1, &byte, 1); } while (interrupt()); }\n"
    spoilt = burst(Scene(0, (), CoordinateFrame.MACHINE), Mode.TEXT)
    printed = c_programs.run(build(tmp_path, source, overruns=3), spoilt + burst(NUT, Mode.TEXT)).stdout
    assert printed.decode() == "好螺母 6142 -803 1250"


@pytest.mark.parametrize("page", ["protocol.md", "guide.zh-CN.md"])
def test_the_binary_example_fires_at_one_frame_a_second_and_only_in_the_machines_frame(tmp_path, page):
    firmware.copy_receiver(tmp_path)
    include, loop = example(page, "camera_link_poll").split("\n", 1)
    source = f'{include}\n#define go_to(x, y) printf("%.2f %.2f", x, y)\n'
    program = build(
        tmp_path, f"{source}int main(void) {{{loop.replace('while (1)', 'while (interrupt())')}}}\n"
    )
    assert c_programs.run(program, burst(NUT, age_s=1.0)).stdout == b"61.42 -8.03"
    assert c_programs.run(program, burst(Scene(0, NUT.parts, CoordinateFrame.BOARD))).stdout == b""


@pytest.mark.parametrize("own_callbacks", [False, True])
def test_the_hal_example_counts_every_overrun_and_goes_on(tmp_path, own_callbacks):
    firmware.copy_receiver(tmp_path)
    source = '#include "camera_link.h"\n'
    if own_callbacks:
        (tmp_path / "camera_link_callbacks.c").unlink()
        source += OWN_CALLBACKS
    source += """int main(void) {
        camera_link_start(&huart1);
        while (interrupt()) {
            if (camera_link_poll()) { fprintf(stderr, "holds %zu parts", camera_link_receiver()->count); }
        }
    }
    """.rstrip(" ")
    data = burst(make_scene([1, 2, 3]), Mode.ONE_WAY) + burst(make_scene([4, 5]), Mode.TURNS)
    done = c_programs.run(build(tmp_path, source, overruns=10), data)
    (reply,) = packets_in(done.stdout)
    assert done.stderr == b"holds 2 parts"
    assert (reply.body.status.counters.overruns, reply.body.status.counters.damaged) == (10, 1)


def test_any_labels_make_a_header_that_compiles_and_gives_their_names_back(tmp_path):
    header = labels_header_text(AWKWARD_LABELS, [Size("ST4.2", 4.2, None)])
    (tmp_path / "be_labels.h").write_text(header, encoding="ascii")
    members = re.findall(r"(BE_LABEL_\w+) =", header)[1:]
    calls = "".join(f'printf("%d %s|", {name}, be_label_name({name}));' for name in members)
    source = f'#include <stdio.h>\n#include "be_labels.h"\nint main(void) {{ {calls} }}\n'
    (tmp_path / "main.c").write_text(source)
    printed = c_programs.run(c_programs.build(tmp_path / "names", tmp_path / "main.c")).stdout
    assert printed == b"".join(b"%d %s|" % (label_id(label), wire_name(label)) for label in AWKWARD_LABELS)
    assert "BE_LABEL_U597D_U87BA_U6BCD = " in header and "BE_OWN_SIZE_ST4_2 = 128" in header
    assert "BE_LABEL_GOOD_NUT = " in labels_header_text(["bad nut", "good nut"])


def test_two_labels_that_the_wire_cannot_tell_apart_are_named():
    with pytest.raises(UserError, match=r"x1.*x2.*same number"):
        labels_header_text(["x" * 48 + "1", "x" * 48 + "2"])

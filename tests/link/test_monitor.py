import os
import random
import subprocess
import sys

import pytest
from link_line import BOOT_LOG, Line, burst, frames_in, make_part, make_scene

from boltseye.link.messages import Jog
from boltseye.link.modes import Mode
from boltseye.link.monitor import Monitor
from boltseye.scene import CoordinateFrame, Scene

SCENE = Scene(
    0, (make_part(7, 61.42, 68.03, heading_deg=219.6, size="M8", length_mm=30),), CoordinateFrame.MACHINE
)
PART_LINE = "#7 hex_bolt M8x30 61.42 68.03 mm 219.60 deg pickable"


def describe(data, step=4096):
    monitor = Monitor()
    lines = [line for at in range(0, len(data), step) for line in monitor.feed(data[at : at + step])]
    return [" ".join(line.split()) for line in [*lines, *monitor.flush()]], monitor.summary()


@pytest.mark.parametrize("step", [1, 7, 4096])
@pytest.mark.parametrize("mode", [Mode.TURNS, Mode.ONE_WAY, Mode.MAIX])
def test_scenes_and_boot_text_are_decoded_in_every_mode(mode, step):
    lines, summary = describe(BOOT_LOG + burst(SCENE, mode) + b"bye", step)
    assert lines[:2] == ["text U-Boot 2020.04", "text OK ] Started Journal Service."]
    assert PART_LINE in lines and lines[-1] == "text bye" and "0 damaged, 0 lost." in summary


@pytest.mark.parametrize("step", [1, 4096])
@pytest.mark.parametrize("mode", Mode)
def test_a_label_is_shown_by_its_name_and_cannot_act_on_the_terminal(mode, step):
    scene = Scene(0, (make_part(7, label="好螺母,\x1b[2J\n"),), CoordinateFrame.MACHINE)
    lines, summary = describe(BOOT_LOG + burst(scene, mode), step)
    assert any("hex_bolt" in line and r"好螺母,\x1b[2J\n" in line for line in lines)
    assert all(line.isprintable() for line in lines) and "0 damaged, 0 lost." in summary


def test_a_text_line_with_a_wrong_checksum_is_damaged():
    assert "1 packets, 1 damaged" in describe(burst(SCENE, Mode.TEXT).replace(b"61.42", b"61.43"))[1]


@pytest.mark.parametrize("lost", [b"$SCENE", b"\r\n"])
def test_a_text_line_that_lost_its_start_or_its_end_is_damaged(lost):
    assert "1 packets, 1 damaged" in describe(burst(SCENE, Mode.TEXT).replace(lost, b"", 1))[1]


def test_commands_status_and_results_are_decoded():
    line = Line()
    line.run(0.05)
    line.send(Jog(1.5))
    line.machine.report(track_id=9, kind=6, bin=3)
    line.machine.feed(data := line.camera.transmit(1), 1000)
    text = "\n".join(describe(data + line.machine.reply(1000))[0])
    for expected in ("command 1: Jog(dx_mm=1.5", "turn 8 ms", "status listening", "#9 hex_nut placed, bin 3"):
        assert expected in text


def test_damage_and_loss_are_counted():
    first, second, third = frames_in(burst(make_scene(range(1, 21))))
    assert "2 packets, 1 damaged, 1 lost" in describe(first + second[:50] + third)[1]


@pytest.mark.parametrize(
    ("data", "advice"),
    [(b"", "TX goes to RX"), (random.Random(0).randbytes(20_000), "baud"), (BOOT_LOG * 20, "console")],
    ids=["silence", "noise", "text"],
)
def test_the_summary_says_what_to_check(data, advice):
    lines, summary = describe(data)
    assert advice in summary and all(line.isascii() and line.isprintable() for line in lines)


def test_a_maix_header_with_a_wild_length_does_not_stall_it():
    assert PART_LINE in describe(b"\xaa\xca\xac\xbb\xff\xff\xff\x7f" + burst(SCENE, Mode.MAIX))[0]


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pty")
def test_the_command_decodes_a_port():
    far_end, near_end = os.openpty()
    command = [sys.executable, "-m", "boltseye", "monitor", "--port", os.ttyname(near_end), "--seconds", "2"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
    ) as monitor:
        assert "Listening" in monitor.stderr.readline()
        os.write(far_end, burst(SCENE))
        output = monitor.stdout.read()
    os.close(far_end)
    os.close(near_end)
    assert monitor.returncode == 0 and PART_LINE in " ".join(output.split())


@pytest.mark.parametrize("arguments", [(), ("--port", "COM99")])
def test_the_command_lists_the_ports_when_it_has_none(boltseye, arguments):
    done = boltseye("monitor", *arguments, check=False)
    assert done.returncode != 0 and "ports" in done.stderr

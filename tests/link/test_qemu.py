"""The very image that users flash, on an emulated STM32."""

import shutil
import time

import pytest
from link_line import BOOT_LOG, burst, make_scene
from qemu_board import QemuBoard, receiver_elf

from boltseye.link.messages import CommandDone, Connected, Stop
from boltseye.link.port import SerialPort
from boltseye.link.session import Session
from boltseye.link.wire import State
from boltseye.toolchain.firmware import Compiler


@pytest.fixture(params=Compiler)
def board(request, tmp_path):
    if request.param == Compiler.GCC and not shutil.which("arm-none-eabi-gcc"):
        pytest.skip("needs arm-none-eabi-gcc")
    with QemuBoard(receiver_elf(request.param), tmp_path) as board:
        yield board


def test_the_image_prints_what_it_was_sent_and_answers_in_its_turn(board):
    scene = make_scene(range(1, 101))
    with SerialPort(board.port) as port:
        port.write(BOOT_LOG + burst(scene))
        report = board.wait_for(lambda report: len(report.parts) == 100)

        camera, events, deadline_s = Session(), [], time.monotonic() + 60
        camera.send(Stop(), time.monotonic())
        while len(events) < 2 and time.monotonic() < deadline_s:
            events += camera.receive(port.read(), time.monotonic())
            port.write(camera.transmit(time.monotonic()))
            time.sleep(0.01)

    assert (report.scene["unit"], report.scene["damaged"], report.scene["lost"]) == ("mm", 1, 0)
    for sent, held in zip(scene.parts, report.parts, strict=True):
        assert (held["id"], held["kind"], held["pickable"]) == (sent.track_id, sent.kind.name, sent.pickable)
        assert (held.get("size"), held.get("length")) == (sent.size, sent.length_mm)
        assert (held["x"], held["y"]) == pytest.approx((sent.x_mm, sent.y_mm), abs=0.00501)
        assert held.get("heading") == (sent.heading_deg and pytest.approx(sent.heading_deg, abs=0.00501))
    assert events == [Connected(), CommandDone(Stop(), False)]
    assert camera.status.state == State.LISTENING

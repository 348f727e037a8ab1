"""The sorter's .bin, as users flash it, on an emulated processor with driven pins."""

import shutil

import pytest
from blue_pill import BluePill
from sorter_world import Thing, World, home_bin

from boltseye.link.messages import Home, Start
from boltseye.link.modes import Mode
from boltseye.link.wire import Fault, Outcome, State
from boltseye.simulation.controller import Switch
from boltseye.toolchain.firmware import Compiler, Image, build_image

NEAR_HOME_MM = (-20, -41, 27)


def build(folder, compiler):
    return build_image(Image.SORTER, folder, compiler=compiler, strict=True).with_suffix(".bin").read_bytes()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return build(tmp_path_factory.mktemp("sorter"), Compiler.ZIG)


def test_it_homes_picks_and_obeys_the_emergency_stop(image):
    first, second = Thing(20, 10, heading_deg=200), Thing(60, 40, "hex_nut")
    board = BluePill(image, NEAR_HOME_MM)
    world = World([first, second], sorter=board)
    world.run(0.3)
    assert world.camera.status.state == State.UNHOMED
    assert board.pulses == 0 and not board.motors_on and not world.grips

    world.start().run_until(lambda: world.held is second, within_s=4)
    assert first.bin == home_bin(first) and first.dropped_heading_deg % 360 == pytest.approx(90, abs=0.5)
    assert max(world.grip_errors_mm) < 0.1
    assert min(board.shortest_pulse_s, board.shortest_setup_s) > 5e-6  # any driver's needs

    world.run(0.15)  # on the way up
    board.hold(Switch.EMERGENCY_STOP)
    pressed_s = board.time_s
    world.run(0.1)
    board.hold()
    assert not world.command(Start())
    world.run(0.2)
    assert pressed_s - 0.001 < board.last_pulse_s < pressed_s + 0.00025
    assert not board.motors_on and not board.gripping
    assert world.camera.status.fault == Fault.EMERGENCY_STOP
    assert [result.outcome for result in world.results] == [Outcome.PLACED, Outcome.ABORTED]
    assert board.resets == 0 and board.stack_used < 1024 and world.camera.counters.damaged == 0


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs arm-none-eabi-gcc")
def test_built_by_gcc_it_catches_a_part_on_a_belt_after_a_press_of_the_button(tmp_path):
    board = BluePill(build(tmp_path, Compiler.GCC), NEAR_HOME_MM)
    world = World([Thing(-40, 10)], sorter=board, mode=Mode.ONE_WAY, belt=(50, 0))
    world.run(0.1)  # the camera's first words would stop it
    world.press()
    world.run_until_sorted(within_s=4)
    assert world.things[0].bin == home_bin(world.things[0]) and world.grip_errors_mm[0] < 0.2


@pytest.mark.parametrize(
    ("switch", "fault"),
    [(Switch.EMERGENCY_STOP, Fault.EMERGENCY_STOP), (Switch.FAR_LIMITS, Fault.LIMIT_SWITCH)],
)
def test_an_open_safety_loop_keeps_it_from_homing(image, switch, fault):
    world = World(sorter=BluePill(image, NEAR_HOME_MM))
    world.sorter.hold(switch)
    assert not world.command(Home())
    assert world.camera.status.fault == fault and not world.sorter.motors_on


def test_an_overrun_is_counted_and_cleared(image):
    world = World(sorter=BluePill(image, NEAR_HOME_MM))
    world.sorter.deaf = True
    world.run(0.05)
    world.sorter.deaf = False
    world.run_until(lambda: world.camera.connected, within_s=1)
    assert world.camera.status.counters.overruns == 1


def test_the_watchdog_resets_a_hung_loop_and_says_so(image):
    board = BluePill(image, (100, 50, 0))
    world = World(sorter=board).start()
    world.run_until(lambda: board.last_pulse_s)
    world.run(0.05)
    board.hang()
    hung_s = board.time_s
    world.run(0.5)
    assert hung_s < board.last_pulse_s < hung_s + 0.102 and board.resets == 1
    assert world.camera.status.fault == Fault.WATCHDOG and not board.motors_on

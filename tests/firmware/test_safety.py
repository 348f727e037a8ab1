"""When the machine must not move, and how it moves when it may."""

import shutil
from collections import Counter

import numpy as np
import pytest
import sorter_fuzz
from sorter_world import STEP_S, Thing, World, home_bin, scatter

from boltseye.link.messages import Home, Jog, Start, Stop
from boltseye.link.wire import Fault, Outcome, State
from boltseye.scene import Pause
from boltseye.simulation.controller import Controller, Switch

HOME_MM = (-25, -45, 30)


def homed(things=(), **options):
    world = World(things, **options)
    assert world.command(Home())
    world.run_until(lambda: world.sorter.state == State.READY)
    return world


def carrying():
    world = World([Thing(170, 90), Thing(175, 70)]).start()
    world.run_until(lambda: world.held)
    world.run(0.45)
    assert world.sorter.gripping
    return world


def assert_still(world, seconds=2):
    pulses = world.sorter.pulses
    world.run(seconds)
    assert world.sorter.pulses == pulses


def test_nothing_moves_at_power_up():
    world = World(scatter(5, seed=0))
    world.sorter.hold(Switch.BUTTON)  # stuck, or leant on
    assert_still(world)
    world.sorter.hold()
    assert not world.command(Jog(dx_mm=5))
    assert_still(world)
    assert world.camera.status.state == State.UNHOMED
    assert not (world.sorter.motors_on or world.sorter.gripping or world.sorter.lamp_on)


def test_a_bouncing_button_is_one_press():
    world = homed()
    for pressed in [True, False] * 3 + [True] * 20 + [False, True] * 2 + [False] * 20:
        world.sorter.hold(Switch.BUTTON if pressed else None)
        world.step()
    assert world.sorter.state == State.SORTING and world.sorter.lamp_on


@pytest.mark.parametrize("head_mm", [(260, 145, 0), (100, 50, 12), (-28, -48, 33), HOME_MM])
def test_homing_finds_the_corner_from_anywhere_and_lifts_first(head_mm):
    world, path = World(sorter=Controller(head_mm)), []
    world.command(Home())
    world.run_until(lambda: path.append(world.sorter.head[:3]) or world.sorter.state == State.READY)
    assert path[-1] == pytest.approx(HOME_MM, abs=0.05)
    assert all(z > 29.9 or (x, y) == pytest.approx(head_mm[:2]) for x, y, z in path)
    assert min(x for x, _, _ in path) >= min(head_mm[0], -28)  # a millimetre into the switch


@pytest.mark.parametrize("switch", [Switch.X_HOME, Switch.Y_HOME, Switch.Z_HOME])
@pytest.mark.parametrize("how", ["pressed", "stuck_open"])
def test_homing_on_a_broken_switch_fails(switch, how):
    world = World([Thing(50, 50)])
    world.sorter.hold(**{how: switch})
    world.start().run(7)
    assert world.camera.status.fault == Fault.HOMING_FAILED
    assert not world.claims and not world.sorter.motors_on


@pytest.mark.parametrize(("switch", "waiting"), [(Switch.Z_HOME, slice(0, 2)), (Switch.X_HOME, slice(1, 2))])
def test_a_switch_with_a_broken_wire_lets_no_later_axis_move(switch, waiting):
    head_mm = (120, 60, 3)
    world, path = World(sorter=Controller(head_mm)), []
    world.sorter.hold(pressed=switch)
    world.command(Home())
    world.run_until(lambda: path.append(world.sorter.head) or world.camera.status.fault)
    assert all(head[waiting] == pytest.approx(head_mm[waiting]) for head in path)


def test_the_pulses_keep_within_the_set_speed_and_acceleration():
    world, path = homed(scatter(4, seed=1)).start(), []
    world.run_until(lambda: path.append(world.sorter.head) or all(thing.bin for thing in world.things))
    window_s = 0.04
    speeds = np.diff(np.array(path[::10]), axis=0) / window_s
    accelerations = np.diff(speeds, axis=0) / window_s
    for number, axis in enumerate(world.sorter.machine.axes):
        assert 0.95 * axis.speed < abs(speeds[:, number]).max() <= axis.speed + axis.step / window_s
        assert abs(accelerations[:, number]).max() <= axis.acceleration + 2 * axis.step / window_s**2


def test_jogs_add_up_and_the_status_tells_where_the_head_is():
    world = homed()
    assert world.command(Jog(40, 50.25, -10)) and world.command(Jog(dx_mm=2.5))
    world.run(2)
    status = world.camera.status
    assert (status.state, status.x_mm, status.y_mm, status.z_mm) == (State.READY, 17.5, 5.25, 20)
    assert world.sorter.head[:3] == pytest.approx((17.5, 5.25, 20), abs=0.05)


@pytest.mark.parametrize("jog", [Jog(-0.01), Jog(285.01), Jog(5, 9999), Jog(dz_mm=0.01), Jog(dz_mm=-30.01)])
def test_a_jog_past_a_soft_limit_is_refused(jog):
    world = homed()
    assert not world.command(jog)
    assert_still(world, 0.5)


def test_a_part_that_the_belt_carries_past_a_soft_limit_is_not_followed_there():
    world, path = homed(belt=(80, 0)).start(), []
    world.run(1)
    world.things.append(Thing(135 - 80 * world.now_s, 50))  # there is just time to grip it
    world.run_until(lambda: path.append(world.sorter.head.x_mm) or world.things[0].bin, within_s=5)
    assert max(path) == pytest.approx(260, abs=0.05) and world.sorter.fault == Fault.NONE


def test_a_head_that_was_jogged_down_rises_before_it_sorts():
    world = homed([Thing(100, 50)])
    world.command(Jog(dz_mm=-28))
    world.start().run_until(lambda: world.sorter.head.x_mm > HOME_MM[0] + 0.1)
    assert world.sorter.head.z_mm == pytest.approx(30, abs=0.05)


def test_a_sorting_machine_takes_no_other_moves():
    world = carrying()
    assert not world.command(Jog(dx_mm=1)) and not world.command(Home())
    world.run_until_sorted()


def test_stop_delivers_a_part_that_is_held_and_takes_no_other():
    world = carrying()
    held = world.held
    world.command(Stop())
    world.run(1.5)
    assert held.bin == home_bin(held) and world.sorter.state == State.READY
    assert_still(world)
    assert len(world.claims) == 1


def test_stop_gives_up_a_part_that_is_not_yet_held():
    world = World([Thing(170, 90)]).start()
    world.run_until(lambda: world.claims)
    world.command(Stop())
    world.run(0.3)
    assert_still(world)
    assert not world.grips and [result.outcome for result in world.results] == [Outcome.ABORTED]
    world.start().run_until_sorted()


@pytest.mark.parametrize(("command", "state"), [(Home(), State.UNHOMED), (Jog(200), State.READY)])
def test_stop_ends_homing_and_jogging(command, state):
    world = homed()
    world.sorter.push_head((50, 50, 30))
    world.command(command)
    world.run(0.7)
    world.command(Stop())
    world.run(0.05)
    assert_still(world)
    assert world.sorter.state == state and world.sorter.head.x_mm > 0


def test_the_emergency_stop_acts_at_once_and_latches():
    world = carrying()
    sorter = world.sorter
    sorter.stall()  # it must not need the main loop
    sorter.hold(Switch.EMERGENCY_STOP)
    sorter.run_until(sorter.time_s + 0.0002)
    assert not sorter.motors_on and not sorter.gripping
    sorter.stall(False)
    assert_still(world)
    assert not world.command(Home())

    sorter.hold()
    assert not world.command(Start()) and not world.command(Jog(1))
    assert_still(world)
    assert (world.camera.status.state, world.camera.status.fault) == (State.FAULT, Fault.EMERGENCY_STOP)
    assert [result.outcome for result in world.results] == [Outcome.ABORTED]

    assert world.command(Home())
    world.run(6)
    assert sorter.state == State.READY and len(world.claims) == 1 and not sorter.gripping


def test_the_button_clears_a_fault_without_starting():
    world = carrying()
    world.press(Switch.EMERGENCY_STOP)
    world.press()
    assert_still(world)
    assert world.sorter.state == State.UNHOMED
    world.press()
    world.run_until(lambda: len(world.grips) == 2)


def test_a_spike_on_a_safety_input_is_not_a_stop():
    sorter = carrying().sorter
    sorter.hold(Switch.EMERGENCY_STOP | Switch.X_HOME)
    sorter.run_until(sorter.time_s + 0.0001)
    sorter.hold()
    sorter.run_until(sorter.time_s + 0.01)
    assert sorter.fault == Fault.NONE


@pytest.mark.parametrize(("slipped_to_mm", "jog"), [((-25, -45, 30), Jog(-20)), ((255, 0, 30), Jog(20))])
def test_a_limit_switch_stops_a_head_that_has_lost_steps(slipped_to_mm, jog):
    world = homed()
    world.command(Jog(50))
    world.run(2)
    world.sorter.push_head(slipped_to_mm)
    world.command(jog)
    world.run(1)
    assert world.camera.status.fault == Fault.LIMIT_SWITCH
    assert -27.1 < world.sorter.head.x_mm < 262.1


def test_a_main_loop_that_hangs_stops_the_motors():
    world = homed()
    world.command(Jog(200))
    world.sorter.stall()
    world.run(0.104)
    assert_still(world)
    assert world.sorter.fault == Fault.WATCHDOG and not world.sorter.motors_on


def test_a_restarted_machine_obeys_nothing_from_before():
    world = carrying()
    world.camera.send(Start(), world.now_s)
    world.sorter.restart()
    assert_still(world)
    assert world.camera.status.state == State.UNHOMED

    world.down_cut = True
    for _, data in world.sent[-20:]:  # a late copy of that Start, and of what came round it
        world.sorter.write(data)
    assert_still(world)


@pytest.mark.parametrize("command", [Start(), Jog(200), Home()])
def test_what_the_camera_ordered_ends_when_it_restarts(command):
    world = homed([Thing(170, 90)])
    world.command(command)
    world.run(0.2)
    world.restart_camera()
    world.run(0.3)
    assert_still(world)
    assert not world.grips and world.sorter.state in (State.READY, State.UNHOMED)
    world.start().run_until_sorted()


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_the_c_is_clean_under_the_sanitizers_with_warnings_as_errors(tmp_path):
    done = sorter_fuzz.fuzz(tmp_path, "-runs=300", "-seed=1")
    assert done.returncode == 0 and "Done 300 runs" in done.stderr, done.stderr[-3000:]


def start_by_command(world):
    assert world.command(Start())


@pytest.mark.parametrize("start", [World.press, start_by_command])
@pytest.mark.parametrize("pause", [Pause.OBSTRUCTED, Pause.RECORDED])
@pytest.mark.parametrize(("seconds", "state"), [(3, State.HOMING), (11, State.UNHOMED)])
def test_a_start_waits_a_while_for_a_scene_without_a_pause(start, pause, seconds, state):
    world = World(sorter=Controller((90, 50, 30)))
    world.pause = pause
    world.run(0.3)
    start(world)
    assert_still(world, seconds)
    world.pause = None
    world.run(0.6)
    assert world.sorter.state == state
    assert (world.sorter.pulses > 0) == (state == State.HOMING)


@pytest.mark.parametrize("start", [World.press, start_by_command])
def test_a_start_before_the_first_scene_does_not_home_through_a_hidden_obstacle(start):
    screw = Thing(40, 50, pickable=False, obstacle=True, occluded=True)
    world = World([screw], sorter=Controller((90, 50, 30)), fps=1, latency_s=1)
    world.run_until(lambda: world.camera.connected)
    start(world)
    assert world.sorter.state == State.HOMING
    world.run(4)
    assert (world.sorter.state, world.sorter.pulses) == (State.UNHOMED, 0)


@pytest.mark.parametrize(("fps", "more_parts"), [(0.5, 0), (0.5, 20), (0.7, 20), (0.8, 20)])
def test_one_scene_allows_one_descent_however_many_packets_it_takes(fps, more_parts):
    near_the_bin = [Thing(x_mm, 5, "socket_cap_screw") for x_mm in range(5, 54, 7)]
    others = [Thing(100 + 4 * number, 60, pickable=False) for number in range(more_parts)]
    world = World(near_the_bin + others, fps=fps).start()
    world.run_until(lambda: world.sorter.state == State.SORTING)
    descents = Counter()
    for _ in range(round(20 / STEP_S)):
        was_up = world.sorter.head.z_mm > 29.9
        world.step()
        descents[world.camera.counters.scenes_sent] += was_up and world.sorter.head.z_mm <= 29.9
    assert descents.total() >= 5 and max(descents.values()) == 1


def test_a_new_program_never_finds_a_run_that_the_button_began():
    world = World()
    world.run(0.3)
    world.press()
    world.run_until(lambda: world.sorter.state == State.SORTING)
    world.things.append(Thing(50, 50))
    world.restart_camera()
    world.run(3)
    assert not world.claims and world.sorter.state == State.READY

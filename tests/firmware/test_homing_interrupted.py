"""The sorter's C, when a hand or an obstacle comes while it homes."""

import pytest
from belt_world import nearest_mm, standing, witness
from sorter_world import Thing, World

from boltseye.link.messages import Home, Jog
from boltseye.link.wire import Halt, State
from boltseye.scene import Pause
from boltseye.simulation.controller import Controller


def belt_of_witnesses(mm_per_s, head_mm):
    things = [witness(150 - 50 * n) for n in range(40)]
    return World(things, sorter=Controller((*head_mm, 30)), belt=(mm_per_s, 0))


@pytest.mark.parametrize("y_mm", [25, 35, 45, 55, 65])
def test_homing_waits_for_an_obstacle_that_arrives_while_it_crosses_the_belt(y_mm):
    world = World([witness(-30 - 50 * n) for n in range(14)], sorter=Controller((80, 135, 30)), belt=(100, 0))
    world.run(1)
    world.start().run_until(lambda: world.sorter.head.y_mm < 100)
    screw = standing(-100 * world.now_s, y_mm)
    world.things.append(screw)
    assert nearest_mm(world, screw, 2) > 18
    world.run_until(lambda: world.sorter.state == State.SORTING)


def test_homing_does_not_wait_over_the_belt_for_an_obstacle_in_a_lane_that_it_has_passed():
    world = belt_of_witnesses(50, (135, 135))
    world.run(1)
    world.start().run_until(lambda: world.sorter.head.y_mm < 60)
    world.things.append(standing(-50 * world.now_s, 90))
    world.run(1.5)
    assert world.sorter.head.y_mm < -20


@pytest.mark.parametrize(("head_mm", "screw_x_mm"), [((115, -25), 20), ((40, 135), 90)])
def test_a_homed_head_does_not_wait_for_an_obstacle_that_is_off_its_way(head_mm, screw_x_mm):
    world = belt_of_witnesses(15, (15, -35))
    world.command(Home())
    world.run_until(lambda: world.sorter.state == State.READY)
    head = world.sorter.head
    world.command(Jog(head_mm[0] - head.x_mm, head_mm[1] - head.y_mm))
    world.run(6)
    world.things.append(standing(screw_x_mm - 15 * world.now_s, 70))
    world.run(0.5)
    assert world.command(Home())
    world.run(6)
    assert world.sorter.state == State.READY


def test_one_obstacle_after_another_does_not_prolong_the_wait():
    world = belt_of_witnesses(100, (130, 135))
    world.run(1)
    world.start()
    world.things += [standing(-10 - 100 * (world.now_s + 0.2 + 3.1 * n), 15) for n in range(6)]
    world.run(11)
    assert world.sorter.state == State.UNHOMED and world.camera.status.halt == Halt.HOMING_BARRED


@pytest.mark.parametrize(("hand_s", "state"), [(3, State.SORTING), (11, State.UNHOMED)])
def test_homing_stands_still_while_a_hand_is_over_the_tray(hand_s, state):
    world = World([Thing(50, 50)], sorter=Controller((170, 60, 30)))
    world.run(1)
    world.start().run_until(lambda: world.sorter.head.x_mm < 150)
    world.pause = Pause.OBSTRUCTED
    world.run(hand_s)
    assert world.sorter.head.x_mm > 130
    world.pause = None
    world.run(6)
    assert world.sorter.state == state


@pytest.mark.parametrize("pause", [Pause.CAMERA_MOVED, Pause.OUT_OF_FOCUS, Pause.WRONG_SCALE])
def test_a_fault_of_the_camera_does_not_hide_a_hand_from_homing(pause):
    world = World([Thing(50, 50)], sorter=Controller((170, 60, 30)))
    world.pause = pause
    world.run(1)
    assert world.command(Home())
    world.run_until(lambda: world.sorter.head.x_mm < 150)
    world.obstructed = True
    world.run(3)
    assert world.sorter.head.x_mm > 130

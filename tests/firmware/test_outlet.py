"""The sorter's C, when a belt takes an obstacle past the picture's edge but not out of the head's reach."""

import pytest
from belt_world import nearest_mm, set_belt, standing, witness, x_mm_of
from sorter_world import Thing, World

from boltseye.link.messages import Home, Jog
from boltseye.link.wire import Halt, State
from boltseye.scene import Pause
from boltseye.simulation.controller import Controller

REACH_MM = 260


def test_a_start_waits_until_the_belt_has_taken_an_obstacle_out_of_reach():
    screw = standing(60)
    world = World([screw, witness(-60)], sorter=Controller((130, 90, 30)), belt=(40, 0))
    world.run(0.5)
    assert not world.command(Home())
    world.start().run_until(lambda: world.sorter.pulses)
    assert REACH_MM < x_mm_of(world, screw) < REACH_MM + 40
    world.run_until(lambda: world.sorter.state == State.SORTING)


@pytest.mark.parametrize("mm_per_s", [3, 8, 40])
def test_home_is_refused_for_as_long_as_the_belt_needs(mm_per_s):
    screw = standing(170)
    world = World([screw, witness(20)], sorter=Controller((230, 90, 30)), belt=(mm_per_s, 0))
    world.run(0.5)
    while not world.command(Home()):
        assert x_mm_of(world, screw) < REACH_MM + 40
        world.run(5 / mm_per_s)
    assert x_mm_of(world, screw) > REACH_MM


@pytest.mark.parametrize("unseen", ["nothing", "the stop", "the leaving"])
def test_an_obstacle_on_a_stopped_belt_is_not_forgotten(unseen):
    screw = standing(100)
    world = World([screw, witness(-10)], sorter=Controller((210, 90, 30)), belt=(40, 0))
    world.run(0.5)
    world.down_cut = unseen == "the leaving"
    world.run_until(lambda: x_mm_of(world, screw) > 210)
    set_belt(world, 0)
    if unseen == "the stop":  # with no part in view, a camera goes on telling the old speed
        world.things = [screw]
        world.supposed_belt = (40, 0)
    world.down_cut = False
    world.run(15)
    assert not world.command(Home())
    world.press()
    world.run(11)
    assert world.sorter.pulses == 0 and world.camera.status.halt == Halt.HOMING_BARRED

    world.supposed_belt = None
    set_belt(world, 40)
    world.things.append(witness(-40 * world.now_s))
    world.run(5)
    assert world.command(Home())


def test_an_obstacle_that_is_taken_from_the_middle_of_a_belt_bars_nothing():
    world = World([standing(60), witness(170)], sorter=Controller((130, 90, 30)), belt=(40, 0))
    world.run(1)
    world.things = []
    world.run(0.3)
    assert world.command(Home())


@pytest.mark.parametrize(("mm_per_s", "first_x_mm", "x_mm"), [(40, 150, 210), (-40, 30, -20)])
def test_a_homed_head_does_not_cross_an_obstacle_that_has_left_the_picture(mm_per_s, first_x_mm, x_mm):
    world = World([witness(90 - mm_per_s * 6)], belt=(mm_per_s, 0))
    world.command(Home())
    world.run_until(lambda: world.sorter.state == State.READY)
    assert world.command(Jog(x_mm - world.sorter.head.x_mm, 70 - world.sorter.head.y_mm))
    world.run(8)
    screw = standing(first_x_mm - mm_per_s * world.now_s)
    world.things = [screw, witness(90 - mm_per_s * world.now_s)]
    world.run(abs((x_mm - first_x_mm) / mm_per_s))
    set_belt(world, 0)
    world.run(0.5)
    assert not world.command(Home())
    world.start()
    assert nearest_mm(world, screw, 3) > 18
    assert world.sorter.head.y_mm > 120  # it has parked on the far side


@pytest.mark.parametrize(("mm_per_s", "pause"), [(1.5, None), (30, None), (200, Pause.CAMERA_MOVED)])
def test_a_tray_that_seems_to_move_for_a_moment_has_no_outlet(mm_per_s, pause):
    world = World([standing(170, 50)])
    for _ in range(5):
        world.run(1)
        world.supposed_belt, world.pause = (mm_per_s, 0), pause
        world.run(0.2)
        world.supposed_belt, world.pause = None, None
    world.things = [Thing(160, 50)]
    world.run(1)
    world.start().run_until_sorted()


def test_the_outlet_begins_where_the_picture_ends_though_the_tray_goes_on(monkeypatch):
    see = World._see
    monkeypatch.setattr(World, "_see", lambda world, one: x_mm_of(world, one) < 150 and see(world, one))
    screw = standing(100)
    world = World([screw, witness(-10)], sorter=Controller((210, 90, 30)), belt=(40, 0))
    world.run_until(lambda: x_mm_of(world, screw) > 165)
    assert not world.command(Home())


def test_a_head_does_not_flee_along_a_belt_that_has_stopped():
    target = Thing(-1000, 40)
    world = World([target], belt=(100, 0)).start()
    world.run_until(lambda: world.claims and world.sorter.head.y_mm > 36)
    set_belt(world, 0)
    world.pause = Pause.BELT_CHANGING
    world.run(0.5)
    head = world.sorter.head
    target.occluded = True
    ahead = standing(head.x_mm + 25, 3)
    world.things += [standing(head.x_mm - 16, head.y_mm + 12), ahead]
    world.run(0.3)
    world.pause = None
    assert nearest_mm(world, ahead, 3) > 18


@pytest.mark.parametrize("skew_mm_per_s", [0.1, -0.1])
def test_a_belt_along_y_has_no_inlet_at_the_trays_ends(skew_mm_per_s):
    things = [Thing(8, -300), Thing(172, -390)]
    World(things, belt=(skew_mm_per_s, 30)).start().run_until_sorted(within_s=20)


def test_a_tray_that_was_slid_has_no_outlet_though_it_passes_for_a_belt():
    screw = standing(100, 50)
    world = World([screw, Thing(40, 20)])
    world.on_belt = True
    for mm_per_s in (0, 20, 0):
        set_belt(world, mm_per_s)
        world.run(1)
    world.things = [Thing(160, 50)]
    world.run(1)
    world.start().run_until_sorted()


def test_an_obstacle_that_leaves_while_the_camera_restarts_is_not_forgotten():
    screw = standing(150)
    world = World([screw, witness(0)], sorter=Controller((210, 90, 30)), belt=(40, 0))
    world.run(0.6)
    world.down_cut = True
    world.run(1)
    set_belt(world, 0)
    track_id = screw.track_id
    world.restart_camera()
    world.things[1].track_id = track_id  # a new program counts afresh
    world.down_cut = False
    world.run(1)
    assert not world.command(Home())


def test_travel_that_no_scene_showed_does_not_count():
    screw = standing(160)
    world = World([screw, witness(0)], sorter=Controller((210, 90, 30)), belt=(40, 0))
    world.run(1)
    world.down_cut = True
    set_belt(world, 0)
    world.run(3)
    set_belt(world, 40)
    world.run(0.2)
    world.down_cut = False
    world.run(0.3)
    assert not world.command(Home())


def test_a_fleeing_head_stops_keeping_pace_when_the_belt_stops():
    world = World([Thing(-1000, 50)], belt=(100, 0)).start()
    world.run_until(lambda: world.claims and world.sorter.head.y_mm > 30)
    world.things.append(standing(-1000 - 40, 45))
    world.things[0].occluded = world.things[0].obstacle = True
    world.run_until(lambda: world.results)
    world.run_until(lambda y_mm=world.sorter.head.y_mm: abs(world.sorter.head.y_mm - y_mm) > 12)
    set_belt(world, 0)
    world.pause = Pause.BELT_CHANGING
    world.run(0.2)
    x_mm = world.sorter.head.x_mm
    world.run(1)
    assert world.sorter.head.x_mm - x_mm < 2 and not 0 < world.sorter.head.y_mm < 100


@pytest.mark.parametrize("way", [1, -1])
def test_an_obstacle_that_rests_at_the_pictures_edge_and_leaves_with_the_first_step_is_not_forgotten(way):
    screw = standing(90 + 60 * way)
    world = World([screw, witness(90)], sorter=Controller((210, 90, 30)), belt=(40 * way, 0))
    world.run(0.5)
    set_belt(world, 0)
    screw.x_mm = 90 + 89.9 * way
    world.run(1)
    set_belt(world, 40 * way)
    world.things.remove(screw)
    world.run(0.3)
    set_belt(world, 0)
    world.run(1)
    assert not world.command(Home())


@pytest.mark.parametrize("way", [1, -1])
def test_a_tray_that_is_pulled_out_and_comes_back_without_its_obstacle_bars_nothing(way):
    screw = standing(90 + 60 * way, 50)
    world = World([screw, witness(90 + 30 * way)], belt=(60 * way, 0))
    world.run(3)
    world.things = [Thing(90 + 180 * way, 50), Thing(90 + 90 * way, 105)]
    world.belt = (0, 0)
    set_belt(world, -60 * way)
    world.run(2.5)
    set_belt(world, 0)
    world.run(1)
    world.start().run_until(lambda: world.grips)


def test_a_part_is_not_carried_upstream_over_a_belt_that_stops_as_it_is_gripped():
    world = World([witness(0)], belt=(30, 0)).start()
    world.run(5.5)
    world.things.append(Thing(110 - 30 * world.now_s, 60, "screw"))
    world.run_until(lambda: world.grips)
    set_belt(world, 0)
    x_mm = world.sorter.head.x_mm
    world.run_until(lambda: world.sorter.head.y_mm < 0)
    assert world.sorter.head.x_mm > x_mm - 1

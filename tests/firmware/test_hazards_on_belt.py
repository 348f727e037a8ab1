"""The sorter's C, when a belt brings obstacles, stops or is hidden."""

import math

import pytest
from sorter_world import Thing, World, path_of, setting_out

from boltseye.link.wire import Outcome, State
from boltseye.scene import Pause
from boltseye.simulation.controller import Controller


@pytest.mark.parametrize("moment", ["claims", "grips"])
@pytest.mark.parametrize(("mm_per_s", "behind_mm"), [(40, 35), (40, 45), (80, 60), (80, 75)])
def test_the_head_gets_out_of_the_way_of_a_standing_screw_that_a_belt_brings(moment, mm_per_s, behind_mm):
    world = World([Thing(-6 * mm_per_s, 50, "hex_nut")], belt=(mm_per_s, 0)).start()
    world.run_until(lambda: getattr(world, moment))
    world.run(0.3 if moment == "claims" else 0)
    screw = Thing(-6 * mm_per_s - behind_mm, 50, pickable=False, obstacle=True)
    world.things.append(screw)
    for _ in range(150):
        world.run(0.02)
        assert math.dist(world.sorter.head[:2], world.position(screw, world.now_s)) > 10


@pytest.mark.parametrize("y_mm", range(30, 100, 10))
@pytest.mark.parametrize("behind_mm", [22, 32])
def test_a_head_that_gives_up_over_a_fast_belt_is_not_caught_by_the_screws_behind_its_part(y_mm, behind_mm):
    world = World([Thing(-600, 110 - y_mm / 1.2)], belt=(100, 0)).start()
    world.run_until(lambda: world.claims and world.sorter.head.y_mm > -20)
    screws = [Thing(-600 - behind_mm, lane_mm, pickable=False, obstacle=True) for lane_mm in (y_mm, 10)]
    world.things += screws
    for _ in range(100):
        world.run(0.02)
        assert all(math.dist(world.sorter.head[:2], world.position(one, world.now_s)) > 9 for one in screws)


def test_a_head_that_gives_up_over_a_belt_goes_to_the_nearer_side_and_not_upstream():
    world = World([Thing(-30, 70)], belt=(50, 0)).start()
    world.run_until(lambda: world.claims and world.sorter.head.y_mm > 50, within_s=10)
    world.pause = Pause.CAMERA_MOVED
    world.run(0.5)
    x_mm = world.sorter.head.x_mm
    path = path_of(world, 2)
    assert path[-1].y_mm > 120 and {round(head.x_mm - x_mm) for head in path} == {0}


@pytest.mark.parametrize("mm_per_s", [10, 25, 50, -25])
def test_the_head_does_not_cross_a_belts_inlet_before_it_can_know_what_follows_its_part(mm_per_s):
    inlet_mm = 0 if mm_per_s > 0 else 180
    way = math.copysign(1, mm_per_s)
    world = World(sorter=Controller((inlet_mm, -35, 30)), belt=(mm_per_s, 0)).start()
    world.run(8)
    entering_mm = inlet_mm - mm_per_s * world.now_s
    world.things = [Thing(entering_mm - 5 * way, 70, "socket_cap_screw" if way > 0 else "hex_nut")]
    world.run_until_sorted()  # the head now waits at a bin by the inlet

    entering_mm = inlet_mm - mm_per_s * world.now_s
    screw = Thing(entering_mm - 16 * way, 30, pickable=False)
    world.things += [Thing(entering_mm - 10 * way, 70), screw]
    for _ in range(200):
        world.run(0.02)
        screw_mm = world.position(screw, world.now_s)
        screw.obstacle = way * (screw_mm[0] - inlet_mm) > 3  # it takes two looks at the whole of it
        assert math.dist(world.sorter.head[:2], screw_mm) > 15


@pytest.mark.parametrize(
    ("mm_per_s", "kind", "bin_number"), [(50, "screw", 0), (10, "screw", 0), (10, "socket_cap_screw", 1)]
)
def test_a_part_is_not_carried_across_the_inlet_of_a_belt(mm_per_s, kind, bin_number):
    world = World([Thing(-6 * mm_per_s, 70, kind)], belt=(mm_per_s, 0)).start()  # both bins are upstream
    world.run_until(lambda: world.grips)
    x_mm = world.sorter.head.x_mm
    path = path_of(world, 2)
    assert world.things[0].bin == bin_number
    assert min(head.x_mm for head in path if head.y_mm > 0) >= x_mm - 0.1


def test_a_part_from_far_down_a_belt_goes_upstream_while_it_leaves():
    world = World([Thing(-20, 105)], belt=(50, 0)).start()  # it shows where the picture begins
    world.run(6)
    world.things.append(Thing(90 - 50 * world.now_s, 70, "screw"))
    world.run_until(lambda: world.grips)
    x_mm = world.sorter.head.x_mm
    over_belt = [head.x_mm for head in path_of(world, 2) if head.y_mm > -20]
    assert 60 < min(over_belt) < x_mm - 10


@pytest.mark.parametrize(("length_mm", "room_mm"), [(10, 18), (60, 35)])
def test_a_long_screw_is_taken_further_from_the_inlet(length_mm, room_mm):
    world = World([Thing(-40, 30, length_mm=length_mm)], belt=(5, 0)).start()
    world.run_until(lambda: world.grips)
    assert room_mm < world.grips[0].head.x_mm < room_mm + 5


def test_a_part_is_not_carried_across_the_inlet_of_a_belt_that_stands():
    world = World([Thing(30, 70, "screw")])
    world.on_belt = True
    world.start().run_until(lambda: world.grips)
    assert min(head.x_mm for head in path_of(world, 2) if head.y_mm > 0) > 0
    assert world.things[0].bin == 0


@pytest.mark.parametrize("mm_per_s", [20, 0])
def test_homing_leaves_a_belt_at_once_since_the_bridge_hides_its_lane(mm_per_s):
    world = World([Thing(0, 10)], sorter=Controller((150, 60, 30)), belt=(mm_per_s, 0))
    world.on_belt = not mm_per_s  # then only the camera knows
    world.run(0.5)
    world.start()
    path = []
    world.run_until(lambda: path.append(world.sorter.head) or world.sorter.state == State.SORTING)
    assert {round(head.x_mm) for head in path if head.y_mm > -30} == {150}


def test_a_lone_pick_is_unsure_on_a_belt_that_only_the_camera_has_seen_run():
    world = World([Thing(60, 30)])
    world.on_belt = True
    world.start().run_until(lambda: world.results)
    assert world.results[0].outcome == Outcome.UNSURE


@pytest.mark.parametrize(("jerk_mm", "outcome"), [(0, Outcome.PLACED), (20, Outcome.UNSURE)])
def test_a_pick_from_a_standing_belt_is_placed_only_if_another_part_has_stayed(jerk_mm, outcome):
    world = World([Thing(-300, 50)], belt=(50, 0)).start()
    world.run_until(lambda: world.results)
    world.belt = (0, 0)
    world.things = [Thing(60, 30, slips=bool(jerk_mm)), Thing(150, 40)]
    world.run_until(lambda: len(world.grips) == 2)
    if jerk_mm:  # while the bridge hides both
        world.things = [Thing(thing.x_mm + jerk_mm, thing.y_mm) for thing in world.things]
    world.run_until(lambda: len(world.results) == 2)
    assert world.results[1].outcome == outcome


def test_a_head_that_leaves_a_belt_does_not_turn_upstream_into_a_new_obstacle():
    world = World(belt=(20, 0)).start()
    world.run(6)
    world.things.append(Thing(120 - 20 * world.now_s, 90, "screw"))
    world.run_until(lambda: world.grips)
    world.run(0.16)  # so that the news comes after the lift, and before the turn
    screw = Thing(world.sorter.head.x_mm - 70 - 20 * world.now_s, 3, pickable=False, obstacle=True)
    world.things.append(screw)
    for _ in range(100):
        world.run(0.02)
        assert math.dist(world.sorter.head[:2], world.position(screw, world.now_s)) > 18


def test_the_head_does_not_cut_across_the_inlet_of_a_fast_belt_to_catch_up_with_its_part():
    world = World([Thing(-20, 105)], belt=(100, 0)).start()
    world.run(6)
    world.things.append(Thing(55 - 100 * world.now_s, 31))
    world.run_until(lambda: world.claims)
    path = []
    world.run_until(lambda: path.append(world.sorter.head) or world.grips)
    assert min(head.x_mm for head in path if head.y_mm > -5) > 60


def test_a_pick_is_unsure_if_a_hand_hid_the_belt_before_its_place_was_seen_again():
    target = Thing(-160, 50, slips=1)
    world = World([target, Thing(-10, 105)], belt=(10, 0)).start()  # the other tells the speed early
    world.run_until(lambda: world.grips)
    world.pause = Pause.OBSTRUCTED
    world.run(3)
    world.things = [Thing(target.x_mm - 15, 50)]  # the belt stood for a while
    world.pause = None
    world.run_until(lambda: world.results)
    assert world.results[0].outcome == Outcome.UNSURE


def test_the_sorter_does_not_forget_a_belt_when_the_camera_does():
    world = World(sorter=Controller((150, 60, 30)))
    world.on_belt = True
    world.run(0.5)
    world.on_belt = False
    world.run(0.5)
    path = path_of(world.start(), 2)
    assert {round(head.x_mm) for head in path if head.y_mm > -30} == {150}


def standing_belt(mm_per_s):
    """It has run at this speed."""
    world = World([Thing(20, 105)], belt=(mm_per_s, 0))  # beside the tray
    world.run(1)
    world.belt = (0, 0)
    world.things = []
    return world


@pytest.mark.parametrize(("mm_per_s", "is_picked"), [(10, True), (100, False)])
def test_a_part_on_a_standing_belt_is_left_if_a_restart_would_bring_an_obstacle_across_its_way(
    mm_per_s, is_picked
):
    world = standing_belt(mm_per_s)
    world.things = [Thing(130, 66, "screw"), Thing(27, 18, pickable=False, obstacle=True)]
    world.start().run(8)
    assert bool(world.grips) == is_picked


@pytest.mark.parametrize(("mm_per_s", "seconds"), [(3, 1), (-3, 1), (-20, 1), (-105, 0.1)])
def test_a_jog_or_a_run_back_does_not_lessen_what_a_belts_restart_may_bring(mm_per_s, seconds):
    world = standing_belt(100)
    world.run(0.5)
    world.belt = (mm_per_s, 0)
    world.things = [Thing(90 - mm_per_s * world.now_s, 105)]
    world.run(seconds)
    world.belt = (0, 0)
    world.things = [Thing(130, 66, "screw"), Thing(27, 18, pickable=False, obstacle=True)]
    world.start().run(8)
    assert not world.grips


def test_a_part_from_a_standing_belt_is_not_carried_upstream_over_it():
    world = standing_belt(100)
    world.things = [Thing(170, 40, "screw")]
    world.start().run_until(lambda: world.grips)
    assert min(head.x_mm for head in path_of(world, 2) if head.y_mm > 0) > 169


@pytest.mark.parametrize("mm_per_s", [15, 30])
def test_a_head_that_stood_over_a_belt_leaves_it_before_the_next_part(mm_per_s):
    world = setting_out(Thing(20 - 6 * mm_per_s, 60), belt=(mm_per_s, 0))
    world.run_until(lambda: world.sorter.head.y_mm > 35)
    world.pause = Pause.OBSTRUCTED
    world.run(1)
    x_mm, y_mm = world.sorter.head[:2]
    assert 35 < y_mm < 65
    world.things = [Thing(x_mm + 50 - mm_per_s * world.now_s, y_mm)]  # the bridge may hide a screw before it
    world.pause = None
    path = path_of(world, 4)
    sets_out = next(head for head in path if abs(head.x_mm - x_mm) > 1)
    assert abs(sets_out.y_mm - 50) > 80
    assert world.things[0].bin


def test_a_head_that_stood_at_the_edge_of_a_belt_parks_before_the_next_part():
    world = setting_out(Thing(20 - 6 * 30, 60), belt=(30, 0))
    world.run_until(lambda: world.sorter.head.y_mm > -32)
    world.latency_s = 0.05
    world.pause = Pause.OBSTRUCTED
    world.run(1)
    x_mm, y_mm = world.sorter.head[:2]
    assert -10 < y_mm < 0
    world.things = [Thing(x_mm + 90 - 30 * world.now_s, 40)]
    world.pause = None
    sets_out = next(head for head in path_of(world, 4) if abs(head.x_mm - x_mm) > 1)
    assert sets_out.y_mm < -30
    assert world.things[0].bin

"""The sorter's C, when the camera tells of a hidden target, an obstacle, or a reason to pause."""

import math

import pytest
from sorter_world import Thing, World, path_of, setting_out

from boltseye.link import framing, packets
from boltseye.link.messages import Home, Jog, Start
from boltseye.link.wire import Outcome, State
from boltseye.scene import Pause
from boltseye.simulation.controller import Controller


def test_a_target_that_is_hidden_before_the_head_gets_there_is_given_up():
    world = setting_out(Thing(170, 90))
    world.run(0.2)
    world.things[0].occluded = True
    assert min(head.z_mm for head in path_of(world, 2)) > 29.9
    assert [result.outcome for result in world.results] == [Outcome.ABORTED]
    world.things[0].occluded = False
    world.run_until_sorted()


def test_the_head_stays_up_and_still_when_a_hand_comes_0_3_s_before_the_descent():
    rehearsal = setting_out(Thing(120, 50))
    rehearsal.run_until(lambda: rehearsal.sorter.head.z_mm < 29.9)
    world = setting_out(Thing(120, 50))
    world.run_until(lambda: world.now_s >= rehearsal.now_s - 0.3)
    world.pause = Pause.OBSTRUCTED
    path = path_of(world, 3)
    assert min(head.z_mm for head in path) > 29.9 and len(set(path[len(path) // 4 :])) == 1
    world.pause = None
    world.run_until_sorted()


def test_the_head_does_not_go_down_while_no_scenes_come():
    world = setting_out(Thing(120, 50))
    world.down_cut = True
    assert min(head.z_mm for head in path_of(world, 4)) > 29.9


@pytest.mark.parametrize("obstacle_mm", [(60, 40), (100, 20), (40, 85)])
def test_the_head_goes_round_an_obstacle_both_ways(obstacle_mm):
    things = [Thing(150, 70, "socket_cap_screw"), Thing(160, 20, "hex_nut"), Thing(130, 95, "flat_washer")]
    world = World([*things, Thing(*obstacle_mm, pickable=False, obstacle=True)]).start()
    path = path_of(world, 12)
    assert min(math.dist(head[:2], obstacle_mm) for head in path) > 18
    assert all(thing.bin for thing in things)


def test_a_part_that_cannot_be_carried_past_an_obstacle_is_left():
    world = World([Thing(80, 90, "socket_cap_screw"), Thing(80, 40, pickable=False, obstacle=True)]).start()
    world.run(5)
    assert not world.claims


def test_homing_from_the_far_bins_goes_round_the_tray():
    world = World(sorter=Controller((165, 135, 30))).start()
    path = path_of(world, 8)
    assert world.sorter.state == State.SORTING
    assert not any(0 < head.x_mm < 180 and 0 < head.y_mm < 100 for head in path)


def test_no_homing_while_the_gantry_hides_an_obstacle():
    world = World(
        [Thing(40, 50, pickable=False, obstacle=True, occluded=True)], sorter=Controller((90, 50, 30))
    )
    world.run(0.5)
    assert not world.command(Start()) and world.sorter.pulses == 0


def test_a_head_that_gives_up_goes_back_as_it_came_though_a_new_camera_knows_no_obstacle():
    obstacle = Thing(100, 40, pickable=False, obstacle=True)
    world = World([Thing(150, 70, "socket_cap_screw"), obstacle]).start()
    world.run_until(lambda: world.sorter.head.y_mm > 50 and world.claims)
    world.pause = Pause.OBSTRUCTED
    world.run(1)
    world.things = [Thing(20, 10, "hex_nut")]  # the straight way to it leads over the obstacle
    world.pause = None
    assert min(math.dist(head[:2], (100, 40)) for head in path_of(world, 4)) > 18
    assert world.things[0].bin


def test_no_pick_begins_while_a_packet_of_the_scene_is_missing(monkeypatch):
    things = [Thing(20 + 20 * n, 80) for n in range(8)]
    world = World([*things, Thing(40, 30, pickable=False, obstacle=True)], fps=2)
    write = world.sorter.write

    def without_the_obstacle(data):  # it is the ninth part, and alone in the second packet
        for frame in filter(None, data.split(b"\0")):
            body = packets.unpack(framing.unseal(frame)).body
            if not any(record.obstacle for record in getattr(body, "records", ())):
                write(b"\0" + frame + b"\0")

    monkeypatch.setattr(world.sorter, "write", without_the_obstacle)
    world.start().run(6)
    assert not world.claims
    monkeypatch.undo()
    world.run_until(lambda: world.claims, within_s=3)


@pytest.mark.parametrize(("silence_s", "pause_s"), [(2.2, 0), (12, 0), (2.2, 13)])
def test_a_part_that_went_while_no_scenes_came_is_not_reported_as_placed(silence_s, pause_s):
    world = World([Thing(60, 20)], fps=1).start()
    world.run_until(lambda: world.claims)
    world.down_cut = True
    world.things.clear()
    world.run(silence_s)
    world.down_cut = False
    world.pause = Pause.OBSTRUCTED
    world.run(pause_s)
    world.pause = None
    world.run_until(lambda: world.results)
    assert world.grips and [result.outcome for result in world.results] == [Outcome.UNSURE]


@pytest.mark.parametrize("behind_mm", [12, 16])
def test_a_head_does_not_go_back_through_an_obstacle_that_is_close_behind_it(behind_mm):
    world = World([Thing(150, 80)]).start()
    world.run_until(lambda: world.claims and world.sorter.head.y_mm > 30)
    world.pause = Pause.OBSTRUCTED
    world.run(1)
    place = world.sorter.head.x_mm - behind_mm, world.sorter.head.y_mm - behind_mm
    world.things.append(Thing(*place, pickable=False, obstacle=True))
    world.run(0.5)
    world.pause = None
    assert min(math.dist(head[:2], place) for head in path_of(world, 4)) >= behind_mm


def test_sorting_goes_on_after_a_way_back_whose_corner_lies_over_the_tray():
    world = World([Thing(150, 70), Thing(75, 25, pickable=False, obstacle=True)])
    world.command(Home())
    world.run(6)
    assert world.command(Jog(-10 - world.sorter.head.x_mm, 2 - world.sorter.head.y_mm, 0))
    world.run(3)
    world.start().run_until(lambda: world.claims and world.sorter.head.y_mm > 20)
    world.pause = Pause.OBSTRUCTED
    world.run(1)
    world.pause = None
    world.run_until(lambda: world.things[0].bin, within_s=10)


def test_a_record_without_a_height_is_no_obstacle_while_its_packet_is_on_the_way():
    things = [Thing(20 + 18 * n, 80, "hex_nut") for n in range(6)]
    others = [Thing(40 + 15 * n, 95, pickable=False) for n in range(8)]
    world = World([*things, *others, Thing(60, 30, pickable=False, height_mm=None)]).start()
    world.run_until(lambda: len(world.results) == len(things), within_s=30)
    assert {result.outcome for result in world.results} == {Outcome.PLACED}


def path_of_homing_and_a_jog(pause):
    world = World([Thing(150, 70)])
    world.sorter.push_head((120, 90, 10))
    world.pause = None if pause == Pause.OBSTRUCTED else pause  # homing waits for a hand to go
    assert world.command(Home())
    path = path_of(world, 8)
    world.pause = pause
    assert world.command(Jog(60, 40, -20))
    path += path_of(world, 3)
    assert world.sorter.state == State.READY
    return path


@pytest.mark.parametrize("pause", [Pause.OBSTRUCTED, Pause.BELT_CHANGING, Pause.CAMERA_MOVED])
def test_what_the_camera_sees_does_not_steer_homing_or_a_jog(pause):
    assert path_of_homing_and_a_jog(pause) == path_of_homing_and_a_jog(None)


@pytest.mark.parametrize(("obstacle_mm", "accepted"), [((40, 50), False), ((40, 90), True)])
def test_a_head_that_knows_its_place_does_not_home_through_an_obstacle(obstacle_mm, accepted):
    world = World()
    world.command(Home())
    world.run(6)
    assert world.command(Jog(120 - world.sorter.head.x_mm, 50 - world.sorter.head.y_mm, 0))
    world.run(5)
    world.things.append(Thing(*obstacle_mm, pickable=False, obstacle=True))
    world.run(0.5)
    assert world.command(Home()) == accepted
    assert min(math.dist(head[:2], obstacle_mm) for head in path_of(world, 6)) > 18


def test_a_part_is_not_carried_through_an_obstacle_that_shows_only_during_the_grip():
    world = World([Thing(100, 70)]).start()
    world.run_until(lambda: world.grips)
    world.things.append(Thing(100, 35, pickable=False, obstacle=True))
    assert min(math.dist(head[:2], (100, 35)) for head in path_of(world, 4)) > 18
    assert [result.outcome for result in world.results] == [Outcome.ABORTED]


@pytest.mark.parametrize(
    "pause", [Pause.CAMERA_MOVED, Pause.OUT_OF_FOCUS, Pause.WRONG_SCALE, Pause.OBSTRUCTED, None]
)
@pytest.mark.parametrize(("seconds", "goes_on"), [(5, True), (12, False)])
def test_a_long_pause_or_silence_needs_a_new_start(pause, seconds, goes_on):
    world = World([Thing(100, 70)]).start()
    world.run_until(lambda: world.sorter.pulses)
    world.things[0].pickable = False
    world.run_until(lambda: world.sorter.state == State.SORTING)
    world.things[0].pickable = True
    world.pause = pause
    world.down_cut = not pause
    world.run(seconds)
    world.pause = None
    world.down_cut = False
    world.run(2)
    assert bool(world.claims) == goes_on
    world.start().run_until_sorted()


def test_a_target_that_stops_being_pickable_on_the_way_is_given_up():
    world = setting_out(Thing(170, 90))
    world.run(0.2)
    world.things[0].pickable = False  # as when a neighbour rolls against it
    assert min(head.z_mm for head in path_of(world, 2)) > 29.9
    assert [result.outcome for result in world.results] == [Outcome.ABORTED]
    world.things[0].pickable = True
    world.run_until_sorted()


@pytest.mark.parametrize("cause", ["one frame", "not in full view", "the gantry is near"])
def test_a_target_is_not_given_up_for_a_flicker_or_for_the_machines_own_head(cause):
    target = Thing(170, 90)
    others = [Thing(10 + 10 * n, 105, pickable=False) for n in range(12)]  # so a scene takes two packets
    world = World([target, *others]).start()
    world.run_until(lambda: world.claims)
    world.run(0.2)
    if cause == "the gantry is near":
        world.run_until(lambda: world.sorter.head.y_mm > 45)
    target.pickable = False
    target.whole = cause != "not in full view"
    if cause == "one frame":
        world.run(1 / world.fps - 0.003)
        target.pickable = True
    world.run_until(lambda: world.results)
    assert [result.outcome for result in world.results] == [Outcome.PLACED]


def test_a_head_that_waited_over_its_target_for_scenes_looks_again_before_it_goes_down():
    world = setting_out(Thing(120, 50))
    world.down_cut = True
    world.run(1.5)
    world.down_cut = False
    world.run_until(lambda: world.results)
    assert not world.grips and world.results[0].outcome == Outcome.ABORTED
    world.run_until_sorted()


def test_no_pick_begins_on_a_record_whose_news_was_lost():
    target = Thing(150, 80)
    others = [Thing(10 + 20 * (at % 8), 10 + 20 * (at // 8), pickable=False) for at in range(23)]
    world = World([target, *others], fps=5)
    world.command(Home())
    world.run(5)
    target.pickable = False
    write = world.sorter.write
    # Only the first of a scene's packets is spoilt.
    world.sorter.write = lambda data: write(data[:60] + data[61:] if len(data) > 200 else data)
    world.run(0.6)
    assert world.command(Start())
    world.run(1)
    assert not world.claims


@pytest.mark.parametrize(("belt_mm_per_s", "is_barred"), [(0, False), (2, True)])
def test_a_homed_machine_checks_the_way_home_that_it_will_take(belt_mm_per_s, is_barred):
    world = World([], belt=(belt_mm_per_s, 0))
    world.run(0.5)
    assert world.command(Home())
    world.run_until(lambda: world.sorter.state == State.READY)
    head = world.sorter.head
    assert world.command(Jog(150 - head.x_mm, 90 - head.y_mm))
    world.run_until(lambda: world.sorter.head.x_mm > 149 and world.sorter.state == State.READY)

    x_mm = 150 - belt_mm_per_s * world.now_s
    world.things = [Thing(x_mm, 20, pickable=False, obstacle=True)]  # on the way along Y
    world.run(0.5)
    assert world.command(Home()) != is_barred


@pytest.mark.parametrize(("occluded", "parks"), [(True, True), (False, False)])
def test_a_head_that_hides_a_part_from_over_its_bin_goes_on_to_the_first_bin(occluded, parks):
    world = World([Thing(50, 50), Thing(120, 60, pickable=False, occluded=occluded)])
    world.start().run(12)
    bins_mm = world.sorter.machine.bins_mm
    assert world.things[0].bin > 0
    assert world.sorter.head[:2] == pytest.approx(bins_mm[0 if parks else world.things[0].bin], abs=0.1)


@pytest.mark.parametrize("fps", [1, 15])
def test_a_finger_that_hides_a_part_later_does_not_send_the_idle_head_off(fps):
    world = World([Thing(50, 50), Thing(120, 60, pickable=False)], fps=fps)
    world.start().run(15)
    assert world.things[0].bin > 0
    world.things[1].occluded = True
    assert len(set(path_of(world, 5))) == 1


def test_heaps_in_the_bins_and_the_parked_carriages_bolts_bar_nothing():
    heaps = [Thing(x_mm, y_mm, pickable=False, obstacle=True) for x_mm in (20, 140) for y_mm in (-22, 121)]
    bolt = Thing(-31, -47, pickable=False, obstacle=True, occluded=True)
    things = [Thing(150, 70, "socket_cap_screw"), Thing(60, 20, "hex_nut"), Thing(30, 95, "flat_washer")]
    world = World([*things, *heaps, bolt])
    world.margin_mm = 60
    world.start().run(12)
    assert all(thing.bin for thing in things)


@pytest.mark.parametrize("obstacle_mm", [(70, -12), (75, -18), (70, 112), (-20, 20), (195, 20)])
def test_an_obstacle_between_the_tray_and_the_bins_still_counts(obstacle_mm):
    things = [Thing(3, 20, "hex_nut"), Thing(75, 20, "hex_nut"), Thing(75, 80, "square_nut"), Thing(178, 20)]
    world = World([*things, Thing(*obstacle_mm, pickable=False, obstacle=True)])
    world.margin_mm = 60
    world.start().run_until(lambda: world.sorter.state == State.SORTING)
    assert min(math.dist(head[:2], obstacle_mm) for head in path_of(world, 12)) > 18

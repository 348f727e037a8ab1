"""The controller's C and the camera's real session, with a camera that makes no mistakes."""

from collections import Counter

import pytest
from sorter_world import Thing, World, feed, home_bin, scatter

from boltseye.link.messages import Bins, Home, Rule, Start, Stop
from boltseye.link.modes import Mode
from boltseye.link.wire import Outcome, State
from boltseye.parts.kinds import KIND_BY_NAME, heading_difference_deg
from boltseye.scene import CoordinateFrame


def outcomes(world):
    return [result.outcome for result in world.results]


def assert_each_was_picked_once(world):
    world.run(3)
    assert [thing.bin for thing in world.things] == [home_bin(thing) for thing in world.things]
    assert len(world.claims) == len(world.grips) == len(world.things)
    assert sorted((result.track_id, result.bin, result.outcome) for result in world.results) == sorted(
        (thing.track_id, thing.bin, Outcome.PLACED) for thing in world.things
    )


def assert_no_claim_was_stale(world):
    """By the camera's own record of what it offered, and not by what the firmware believes."""
    machine = world.sorter.machine
    limit_s = machine.stale_on_belt_s if any(world.belt) else machine.stale_on_tray_s
    for claim in world.claims:
        newest_s = max(
            exposed_s for exposed_s, offered_s in world.exposures[claim.track_id] if offered_s < claim.time_s
        )
        assert claim.time_s - newest_s - 0.003 <= claim.age_s < limit_s


@pytest.mark.parametrize(("fps", "latency_s"), [(15, 0.1), (1, 1.0)])
@pytest.mark.parametrize("seed", range(2))
def test_a_tray_is_sorted_at_forty_a_minute(seed, fps, latency_s):
    world = World(scatter(20, seed), fps=fps, latency_s=latency_s).start()
    world.run_until_sorted()
    assert world.now_s - world.claims[0].time_s < 30  # virtual seconds
    assert max(world.grip_errors_mm) < 0.1
    assert_each_was_picked_once(world)
    assert_no_claim_was_stale(world)


def test_parts_are_dropped_at_the_set_heading():
    world = World(scatter(15, seed=5)).start()
    world.run_until_sorted()
    turned = [thing for thing in world.things if thing.heading_deg is not None]
    assert len(turned) > 8
    for thing in turned:
        period_deg = KIND_BY_NAME[thing.kind].period_deg
        assert abs(heading_difference_deg(thing.dropped_heading_deg, 90, period_deg)) < 0.5


def test_the_first_rule_that_matches_wins_and_the_rest_are_rejected():
    bolt, nut = KIND_BY_NAME["hex_bolt"].id, KIND_BY_NAME["hex_nut"].id
    things = [
        Thing(20, 20, size="M4", length_mm=20),
        Thing(50, 20, size="M4", length_mm=25),
        Thing(80, 20, size="M5", length_mm=20),
        Thing(110, 20, size=None),
        Thing(140, 20, "hex_nut", size="M3"),
        Thing(170, 20, "lock_nut", size="M3"),
    ]
    world = World(things)
    assert world.command(Bins((Rule(12, bolt, "M4", 20), Rule(3, bolt, "M4"), Rule(7, nut))))
    world.start().run_until_sorted()
    assert [thing.bin for thing in things] == [12, 3, 0, 0, 7, 0]


def test_a_kind_that_the_machine_has_no_rule_for_is_rejected():
    world = World([Thing(20, 20, "screw")]).start()
    world.run_until_sorted()
    assert world.things[0].bin == 0


@pytest.mark.parametrize("thing", [Thing(50, 50, pickable=False), Thing(-4, 50), Thing(50, 104)])
def test_parts_that_are_crowded_or_off_the_tray_are_left(thing):
    world = World([thing]).start()
    world.run(5)
    assert world.sorter.state == State.SORTING and not world.claims


def test_nothing_is_picked_on_pixels():
    world = World([Thing(50, 50)])
    world.frame = CoordinateFrame.PIXELS
    world.start().run(5)
    assert not world.claims
    world.frame = CoordinateFrame.MACHINE
    world.run_until(lambda: world.claims)
    world.frame = CoordinateFrame.PIXELS  # the calibration is taken away under way
    world.run(3)
    assert not world.grips


@pytest.mark.parametrize(("belt", "latency_s"), [((0, 0), 2.5), ((20, 0), 0.25)])
def test_nothing_is_picked_on_a_scene_that_comes_too_late(belt, latency_s):
    world = World([Thing(10, 50)], belt=belt, latency_s=latency_s).start()
    world.run(7)
    assert world.camera.status.counters.packets > 100 and not world.claims


def test_picking_pauses_while_the_line_is_cut_and_resumes():
    world = World(scatter(10, seed=1)).start()
    world.run_until(lambda: world.grips)
    world.down_cut, cut_s = True, world.now_s
    world.run(9)  # a longer cut needs a new start
    assert world.claims[-1].time_s < cut_s + world.sorter.machine.stale_on_tray_s
    assert not world.sorter.gripping and any(thing.bin is None for thing in world.things)
    world.down_cut = False
    world.run_until_sorted()
    world.run(1)
    assert outcomes(world) == [Outcome.UNSURE] + 9 * [Outcome.PLACED]  # the first ended while no scenes came


def test_a_long_chase_ends_when_the_line_is_cut():
    world = World(belt=(50, 0)).start()
    world.run(2)
    world.things.append(Thing(168 - 50 * world.now_s, 50))
    world.run_until(lambda: world.claims)
    world.down_cut = True  # the belt may have stopped, for all that the sorter knows
    world.run(3)
    assert not world.grips


def test_a_new_track_at_a_claimed_spot_is_not_a_new_part():
    thing = Thing(30, 20)
    world = World([thing], fps=5, latency_s=2.2)
    assert world.command(Home())
    world.start().run(0.9)
    thing.track_id = None  # the sorter will hear of the new id when it already holds the part
    world.run(8)
    assert len(world.exposures) == 2
    assert len(world.claims) == 1 and outcomes(world) == [Outcome.PLACED]


def test_a_missed_part_is_tried_again_on_a_frame_from_after_the_head_left():
    world = World([Thing(30, 20, slips=1)], fps=1, latency_s=1).start()
    world.run_until(lambda: world.grips)
    world.run_until(lambda: not world.sorter.gripping)
    left_s = world.now_s
    world.run_until_sorted()
    world.run(3)
    assert world.claims[1].time_s - world.claims[1].age_s > left_s
    assert outcomes(world) == [Outcome.MISSED, Outcome.PLACED]


def test_a_part_that_cannot_be_gripped_is_given_up_until_the_next_start():
    brass, steel = Thing(10, 10, slips=99), Thing(150, 80)
    world = World([brass, steel]).start()
    world.run(15)
    assert steel.bin == home_bin(steel)
    assert Counter(outcomes(world)) == {Outcome.MISSED: world.sorter.machine.tries, Outcome.PLACED: 1}
    brass.slips = 0
    world.command(Stop())
    world.start().run_until_sorted()


def test_a_tray_of_hopeless_parts_does_not_hold_up_a_good_one():
    things = [Thing(10 + 8 * (n % 8), 10 + 8 * (n // 8), slips=999) for n in range(40)] + [Thing(170, 90)]
    world = World(things, fps=2).start()
    world.run(115)
    assert things[-1].bin == home_bin(things[-1]) and len(world.claims) == 40 * world.sorter.machine.tries + 1


def test_a_part_that_is_taken_away_is_not_picked():
    world = World([Thing(170, 90)]).start()
    world.run_until(lambda: world.claims)
    world.things.clear()
    world.run(3)
    assert not world.grips and outcomes(world) == [Outcome.ABORTED]
    assert world.sorter.head[:2] == pytest.approx(world.sorter.machine.bins_mm[0], abs=0.1)  # out of view


def test_a_part_that_vanishes_whenever_the_head_comes_is_given_up():
    thing = Thing(120, 60)
    world = World([thing]).start()
    while world.now_s < 15:
        world.step()
        if world.sorter.head.x_mm > 30:
            world.things, thing.track_id = [], None
        else:
            world.things = [thing]
    assert outcomes(world) == [Outcome.ABORTED] * world.sorter.machine.tries


@pytest.mark.parametrize("seed", range(2))
def test_parts_are_caught_on_a_belt(seed):
    world = World(feed(15, seed, first_x_mm=-100, mean_gap_mm=100), belt=(50, 0)).start()
    world.run_until_sorted()
    assert max(world.grip_errors_mm) < 0.2
    assert_each_was_picked_once(world)
    assert_no_claim_was_stale(world)


@pytest.mark.parametrize("belt", [(-60, 0), (0, 25), (120, -10)])
def test_a_belt_may_run_any_way(belt):
    world = World([Thing(90 - 4 * belt[0], 50 - 4 * belt[1])], belt=belt).start()
    world.run_until_sorted()
    assert world.grip_errors_mm[0] < 0.3


def test_an_overfed_belt_loses_parts_but_no_pick():
    world = World(feed(30, seed=0, first_x_mm=-100, mean_gap_mm=25), belt=(50, 0)).start()
    world.run(24)
    assert 10 <= len(world.claims) < 30
    # A part that is taken at the belt's end has left the picture by the time that it could be missed.
    assert len(outcomes(world)) == len(world.claims) and set(outcomes(world)) == {
        Outcome.PLACED,
        Outcome.UNSURE,
    }
    assert sum(thing.bin == home_bin(thing) for thing in world.things) == len(world.claims)


def test_a_belt_that_outruns_the_head_is_not_chased():
    world = World([Thing(-900, 50)], belt=(260, 0)).start()
    world.run(6)
    assert world.exposures and not world.claims


def test_one_way_sorting_is_started_by_the_button_and_again_after_the_camera_restarts():
    world = World(scatter(6, seed=2), mode=Mode.ONE_WAY)
    world.run(2)
    assert world.sorter.pulses == 0
    world.press()
    world.run_until(lambda: len(world.claims) == 3)
    world.restart_camera()
    world.run(3)
    assert world.sorter.state == State.READY and len(world.claims) == 3
    world.press()
    world.run_until_sorted()
    assert [thing.bin for thing in world.things] == [home_bin(thing) for thing in world.things]
    assert len(world.grips) == 6 and world.camera.counters.replies == 0
    world.press()
    world.run(1)
    assert world.sorter.state == State.READY


def test_no_result_is_lost_while_the_answers_are_cut():
    world = World(scatter(14, seed=3)).start()
    world.up_cut = True
    world.run_until_sorted()
    world.up_cut = False
    assert_each_was_picked_once(world)


@pytest.mark.parametrize("belt", [(0, 0), (50, 0)])
def test_a_noisy_line_loses_nothing_and_doubles_nothing(belt):
    things = feed(12, 4, first_x_mm=-100, mean_gap_mm=110) if any(belt) else scatter(12, seed=4)
    world = World(things, belt=belt)
    world.bit_error_rate = 3e-4
    world.start().run_until_sorted()
    assert_each_was_picked_once(world)
    assert_no_claim_was_stale(world)
    assert world.camera.status.counters.damaged > 20 and world.camera.counters.damaged > 10


@pytest.mark.parametrize("seed", range(6))
def test_sorting_survives_cuts_and_restarts_at_any_moment(seed):
    world = World(scatter(20, seed), seed=seed)
    world.bit_error_rate = 1e-4
    while any(thing.bin is None for thing in world.things):
        assert world.now_s < 300
        world.run(0.3)
        if world.camera.connected:
            world.camera.send(Start(), world.now_s)
        world.run(world.rng.uniform(1, 7))
        mishap = world.rng.choice(("down_cut", "up_cut", world.restart_camera, world.sorter.restart))
        if callable(mishap):
            mishap()
        else:
            setattr(world, mishap, True)
            world.run(world.rng.uniform(0.1, 4))
            setattr(world, mishap, False)

    assert all(thing.bin in (home_bin(thing), -1) for thing in world.things)  # -1: a reset dropped it
    assert len(world.grips) == 20 and max(world.grip_errors_mm) < 0.1
    placed = [result.track_id for result in world.results if result.outcome == Outcome.PLACED]
    assert len(placed) >= 8 and len(placed) == len(set(placed))
    assert set(placed) <= {claim.track_id for claim in world.claims}
    assert_no_claim_was_stale(world)


@pytest.mark.parametrize(("y_mm", "pickable"), [(95, False), (108, True)], ids=["crowded", "off the tray"])
def test_more_parts_than_the_table_holds_do_not_hide_the_ones_to_pick(y_mm, pickable):
    others = [Thing(number, y_mm, pickable=pickable) for number in range(180)]
    free = [Thing(60, 20, slips=1), Thing(120, 20)]
    world = World(others, fps=5).start()
    world.run(3)  # so that the table is full before the free parts come
    world.things += free
    world.run_until(lambda: all(thing.bin == home_bin(thing) for thing in free), within_s=20)
    world.run(6)
    assert Counter(outcomes(world)) == {Outcome.MISSED: 1, Outcome.PLACED: 2}

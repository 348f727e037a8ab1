"""The closed loop, with ideal perception. The last tests break it on purpose, to try the referee."""

import math
from dataclasses import replace

import pytest

from boltseye.errors import UserError
from boltseye.link.messages import PickResult, Start
from boltseye.link.session import Session
from boltseye.link.wire import State
from boltseye.live.frames import RepeatWatch
from boltseye.simulation import station
from boltseye.simulation.controller import HeadPose, Switch
from boltseye.simulation.disturbances import Disturbance
from boltseye.simulation.ideal import IdealPipeline
from boltseye.simulation.options import DISTURBANCES, Perception, RigOptions
from boltseye.simulation.rig import Rig, run_rig
from boltseye.simulation.traps import Trap, TrapKind

FAULTS = {"bit_error_rate": 1e-4, "cuts": 2, "camera_restarts": 1, "controller_restarts": 1}


def ideal(**changes):
    return RigOptions(perception=Perception.IDEAL, **changes)


@pytest.mark.parametrize(
    "options",
    [
        ideal(parts=8),
        ideal(parts=20, frames_per_s=1),
        ideal(parts=45, frames_per_s=1, seed=1),  # more than the tray holds
        ideal(parts=5, belt_mm_per_s=50),
        ideal(parts=4, baud=19200, frames_per_s=5),
    ],
    ids=["tray", "slow camera", "refilled", "belt", "slow line"],
)
def test_every_part_ends_in_its_bin(options):
    summary = run_rig(options)
    assert summary.sorted == summary.reported_placed == options.parts
    assert summary.empty_picks == summary.violations == 0
    assert summary.drop_heading_p95_deg < 2
    assert options.belt_mm_per_s or options.parts < 5 or summary.parts_per_minute >= 30


@pytest.mark.parametrize("seed", range(4))
def test_sorting_resumes_after_faults_and_no_rule_is_broken(seed):
    summary = run_rig(ideal(parts=10, frames_per_s=2, seed=seed, **FAULTS))
    assert (summary.cuts, summary.restarts) == (2, 2) and summary.damaged_packets > 0
    assert summary.violations == 0 and summary.sorted >= 8


def test_a_belt_waits_for_no_one_but_no_pick_starts_on_a_stale_scene():
    summary = run_rig(ideal(parts=6, belt_mm_per_s=50, **FAULTS))
    assert summary.violations == 0 and summary.sorted >= 3 and summary.oldest_claim_ms <= 250
    late = run_rig(ideal(parts=1, belt_mm_per_s=100, latency_ms=300))
    assert (late.lost, late.oldest_claim_ms) == (1, None)


def test_a_slow_camera_that_saw_the_gantry_over_the_next_part_costs_no_pick():
    assert run_rig(ideal(parts=20, frames_per_s=1)).retries == 0


def test_nothing_moves_on_a_dead_line():
    rig = Rig(ideal(parts=2, frames_per_s=2, bit_error_rate=0.5))
    assert rig.run().left == 2 and rig.controller.pulses == 0


def test_the_same_options_give_the_same_summary():
    options = ideal(parts=4, frames_per_s=1, **FAULTS)
    assert run_rig(options) == run_rig(options) != run_rig(replace(options, seed=1))


@pytest.mark.parametrize("wrong", [{"parts": 0}, {"belt_mm_per_s": 1}, {"bit_error_rate": float("nan")}])
def test_impossible_options_are_refused(wrong):
    with pytest.raises(UserError):
        RigOptions(**wrong)


def falsify(monkeypatch, change):
    """Pass every scene through `change` on its way out of the pipeline."""
    step = IdealPipeline.step

    def lie(self, shot, time_s):
        image, scene = step(self, shot, time_s)
        return image, change(scene)

    monkeypatch.setattr(IdealPipeline, "step", lie)


def falsify_parts(monkeypatch, change):
    falsify(monkeypatch, lambda scene: replace(scene, parts=tuple(map(change, scene.parts))))


def test_a_grip_holds_only_within_a_millimetre(monkeypatch):
    falsify_parts(monkeypatch, lambda part: replace(part, x_mm=part.x_mm + 1.3))
    summary = run_rig(ideal(parts=2, frames_per_s=2))
    assert (summary.sorted, summary.left, summary.empty_picks) == (0, 2, 4)


def test_a_mistaken_part_is_counted_in_the_wrong_bin(monkeypatch):
    rig = Rig(ideal(parts=12, frames_per_s=1))
    first = rig.world.stock[0]
    label = {"kind": first.kind, "size": first.size, "length_mm": first.length_mm}
    falsify_parts(monkeypatch, lambda part: replace(part, **label))
    summary = rig.run()
    assert (summary.sorted, summary.wrong_bin) == (1, 11)


def test_the_referee_sees_a_claim_of_nothing(monkeypatch):
    falsify_parts(monkeypatch, lambda part: replace(part, y_mm=part.y_mm + 4))
    assert run_rig(ideal(parts=1, frames_per_s=2)).phantom_claims > 0


def test_the_referee_sees_a_scene_that_lies_about_its_age(monkeypatch):
    offer = Session.offer
    monkeypatch.setattr(
        Session, "offer", lambda self, scene: offer(self, replace(scene, time_s=scene.time_s + 3))
    )
    summary = run_rig(ideal(parts=3, frames_per_s=2, latency_ms=3200))
    assert summary.stale_picks > 0 and summary.double_claims > 0


def test_the_referee_sees_a_result_counted_twice(monkeypatch):
    receive = Session.receive

    def stutter(self, data, now_s):
        events = receive(self, data, now_s)
        return events + [event for event in events if isinstance(event, PickResult)]

    monkeypatch.setattr(Session, "receive", stutter)
    assert run_rig(ideal(parts=2, frames_per_s=2)).double_results == 2


def test_the_referee_sees_a_move_that_no_one_ordered_after_a_restart():
    rig = Rig(ideal(parts=2, frames_per_s=5))
    while rig.controller.state != State.SORTING:
        rig.step()
    rig.restart_controller()
    while rig.station.session.counters.handshakes < 2:
        rig.step()
    rig.station.session.send(Start(), rig.time_s)  # behind the referee's back
    assert rig.run().unbidden_moves > 0


def test_the_referee_sees_a_head_that_runs_into_a_switch():
    rig = Rig(ideal(parts=2, frames_per_s=5))
    while rig.controller.state != State.SORTING:
        rig.step()
    rig.controller.hold(pressed=Switch.FAR_LIMITS)
    for _ in range(50):
        rig.step()
    assert rig.referee.summary(rig.time_s).machine_faults == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_belt_that_stops_during_the_approach_gives_no_stray_grip(seed):
    rig = Rig(ideal(parts=1, belt_mm_per_s=50, seed=seed))
    while not rig.referee.target:
        rig.step()
    rig.disturb(Disturbance.BELT_STOP)
    while Disturbance.BELT_STOP in rig.conditions:
        rig.step()
    assert rig.referee.counts["empty_picks"] == 0
    summary = rig.run()
    assert (summary.sorted, summary.violations) == (1, 0)


@pytest.mark.parametrize("delay_s", [0.15, 0.3, 0.45])
def test_a_belt_that_stops_too_late_for_the_head_gives_no_false_report(delay_s):
    rig = Rig(ideal(parts=1, belt_mm_per_s=50))
    while not rig.referee.target:
        rig.step()
    stop_s = rig.time_s + delay_s
    while rig.time_s < stop_s:
        rig.step()
    rig.disturb(Disturbance.BELT_STOP)
    summary = rig.run()
    assert summary.violations == 0 and summary.reported_placed <= summary.sorted


def test_a_camera_that_restarts_after_a_bump_still_knows_of_it():
    rig = Rig(ideal(parts=8, frames_per_s=5))
    while not rig.referee.counts["picks"]:
        rig.step()
    rig.disturb(Disturbance.BUMP)
    rig.restart_camera()
    summary = rig.run()
    assert summary.disturbances == 1 and summary.sorted >= 7 and summary.violations == 0


def test_a_hand_that_lies_still_from_the_cameras_start_is_never_picked_under(monkeypatch):
    rig = Rig(ideal(parts=8, frames_per_s=2))
    while not rig.referee.counts["picks"] or rig.world.held or rig.controller.head.y_mm > -30:
        rig.step()
    rig.restart_camera()
    rig.conditions.hand_mm = (30, 20)
    while rig.station.session.status is None or rig.controller.state != State.SORTING:
        rig.step()
    monkeypatch.setattr(station, "HESITATION_S", math.inf)  # the operator gives no further start
    picks = rig.referee.counts["picks"]
    while rig.time_s < 40:
        rig.step()
    assert rig.controller.state == State.READY and rig.referee.counts["picks"] == picks


TROUBLE = dict.fromkeys(DISTURBANCES, 1)


@pytest.mark.parametrize(
    "options",
    [
        ideal(parts=10, frames_per_s=5, **TROUBLE | FAULTS | {"belt_stops": 0}),
        ideal(parts=8, frames_per_s=10, belt_mm_per_s=50, **TROUBLE),
    ],
    ids=["tray", "belt"],
)
def test_no_disturbance_leads_to_a_breach_or_a_false_pause(options):
    summary = run_rig(options)
    assert summary.disturbances >= 6 and summary.sorted >= 2
    assert summary.violations == summary.false_pauses == 0


def test_under_the_sheet_a_moved_camera_needs_no_operator(monkeypatch):
    monkeypatch.setattr(station, "RECALIBRATION_S", math.inf)
    summary = run_rig(ideal(parts=10, frames_per_s=5, sheet=True, bumps=1, raises=1, camera_restarts=1))
    assert summary.sorted == summary.picks == 10 and summary.grip_error_p95_mm < 0.6


def test_corrections_by_the_sheet_use_up_no_tries():
    rig = Rig(ideal(parts=1, sheet=True))
    for disturbance in (Disturbance.BUMP, Disturbance.RAISE):
        rig.referee.target = None
        while not rig.referee.target:
            assert rig.time_s < 10
            rig.step()
        rig.disturb(disturbance)
    summary = rig.run()
    assert (summary.picks, summary.sorted, summary.violations) == (1, 1, 0)


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"hands": 4}, "descents_under_hand"),
        ({"blurs": 4}, "blind_descents"),
        ({"bumps": 1}, "stray_grips"),
        ({"standing": 4}, "collisions"),
        ({"strays": 4}, "crowded_grips"),
    ],
)
@pytest.mark.parametrize("frames_per_s", [5, 1])
def test_the_referee_sees_what_a_heedless_camera_leads_to(monkeypatch, options, rule, frames_per_s):
    def heedless(scene):
        parts = (replace(part, pickable=True, obstacle=False, occluded=False) for part in scene.parts)
        return replace(scene, parts=tuple(parts), pause=None)

    falsify(monkeypatch, heedless)
    assert getattr(run_rig(ideal(parts=16, frames_per_s=frames_per_s, **options)), rule) > 0


@pytest.mark.parametrize(("state", "collisions"), [(State.HOMING, 1), (State.SORTING, 1), (State.UNHOMED, 0)])
def test_the_referee_counts_a_screw_that_rides_into_a_waiting_head(state, collisions):
    rig = Rig(ideal(parts=1, belt_mm_per_s=50))
    rig.world.traps.append(Trap(TrapKind.STANDING, 5, 3, 40, (), x_mm=0, y_mm=50))
    for tenth in range(40):
        rig.hazards.watch_head(HeadPose(100, 50, 30, 0), state, tenth / 10)
    assert rig.referee.counts["collisions"] == collisions


def test_the_referee_sees_a_frozen_camera_that_is_believed(monkeypatch):
    monkeypatch.setattr(RepeatWatch, "passed", lambda self, frame: [frame])
    assert run_rig(ideal(parts=8, frames_per_s=5, freezes=4)).blind_descents > 0


def test_the_gantrys_bolts_are_never_reported_as_parts():
    first_misses_mm = {}

    def note_new_parts(moment):
        for part in moment.scene.parts:
            _, miss_mm = moment.world.nearest(part.x_mm, part.y_mm, moment.scene.time_s)
            first_misses_mm.setdefault(part.track_id, miss_mm)

    summary = run_rig(RigOptions(parts=8), note_new_parts)
    assert summary.sorted >= 7 and max(first_misses_mm.values()) < 3


def test_the_shadow_of_a_lone_part_is_no_lost_focus():
    assert run_rig(RigOptions(parts=4, frames_per_s=5, sheet=True, bumps=1, raises=1)).false_pauses == 0

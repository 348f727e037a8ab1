"""Both ends of the two-way link, over a line in virtual time."""

import random

import pytest
from link_line import Line, make_part, make_scene, packets_in, refresh_trial

from boltseye.errors import UserError
from boltseye.link import framing, wire
from boltseye.link.messages import Bins, CommandDone, Connected, Home, Jog, PickResult, Rule, Start, Stop
from boltseye.link.modes import Mode
from boltseye.link.session import Session
from boltseye.link.wire import Action, Fault, Halt, Outcome, State
from boltseye.scene import CoordinateFrame, Scene

TABLE = Bins((Rule(1, 1, "M3", 10), Rule(2, 1, "M3", 12), Rule(3, 6)))


@pytest.fixture
def line():
    line = Line()
    line.run(0.05)
    assert line.events == [Connected()]
    line.events.clear()
    return line


def test_the_status_arrives(line):
    status = line.machine.status
    status.x, status.y, status.z, status.track_id = 12345, -1, -2000, 77
    status.state, status.fault = State.FAULT, Fault.LIMIT_SWITCH
    status.halt = Halt.WAITED
    line.machine.receiver.counters.overruns = 5
    line.run(0.3)
    seen = line.camera.status
    assert (seen.x_mm, seen.y_mm, seen.z_mm, seen.track_id) == (123.45, -0.01, -20, 77)
    assert (seen.state, seen.fault, seen.halt) == (State.FAULT, Fault.LIMIT_SWITCH, Halt.WAITED)
    assert (seen.counters.packets, seen.counters.overruns) == (line.camera.counters.turns, 5)


def test_commands_arrive_in_order_with_their_arguments(line):
    commands = [TABLE, Home(), Jog(1.5, -0.02, 300), Start()]
    for command in commands:
        line.send(command)
    line.run(0.5)
    assert line.obeyed == [Action.BINS, Action.HOME, Action.JOG, Action.START]
    assert line.events == [CommandDone(command, True) for command in commands]
    held = line.machine.session.command
    assert (held.dx, held.dy, held.dz) == (150, -2, 30000)
    rules = [(rule.bin, rule.kind, rule.size, rule.length_dmm) for rule in held.rules[: held.rule_count]]
    assert rules == [(1, 1, 3, 100), (2, 1, 3, 120), (3, 6, wire.ANY, wire.ANY)]


def test_the_largest_bin_table_fits_a_frame(line):
    line.send(Bins(TABLE.rules[:1] * wire.MAX_RULES))
    line.run(0.1)
    assert line.machine.session.command.rule_count == wire.MAX_RULES


@pytest.mark.parametrize(
    "make",
    [
        lambda: Session().send(Bins((Rule(1, size="1/4"),)), 0),
        lambda: Rule(1, length_mm=500),
        lambda: Rule(1, kind_id=0),
        lambda: Rule(256),
        lambda: Bins(TABLE.rules * 10),
        lambda: Jog(float("nan")),
        lambda: Session(baud=0),
        lambda: Session(Mode.ONE_WAY).send(Start(), 0),
        lambda: Session("txt"),
        lambda: Session().send(Start(), 0),
    ],
)
def test_what_cannot_be_sent_safely_is_refused(make):
    with pytest.raises(UserError):
        make()


def test_a_refusal_is_reported(line):
    line.refuse = True
    line.send(Start())
    line.run(0.1)
    assert line.events == [CommandDone(Start(), False)]


def test_a_repeated_command_is_obeyed_once(line):
    line.up_cut = True
    line.send(Jog(1))
    line.run(1)
    line.up_cut = False
    line.run(0.1)
    assert line.obeyed == [Action.JOG] and line.events == [CommandDone(Jog(1), True)]


def test_stop_overtakes_and_cancels_the_moves_but_not_the_table(line):
    line.down_cut = True
    for command in (TABLE, Start()):
        line.send(command)
    line.run(0.1)
    line.send(Stop())
    line.run(0.1)
    line.down_cut = False
    line.run(0.3)
    assert line.obeyed == [Action.STOP, Action.BINS]
    assert line.events == [CommandDone(Start(), None), CommandDone(Stop(), True), CommandDone(TABLE, True)]


def test_stop_reaches_a_machine_that_has_never_answered():
    line = Line()
    line.up_cut = True
    line.send(Stop())
    line.run(1)
    assert line.obeyed == [Action.STOP]
    line.send(Stop())  # its button may have started it again
    line.run(1)
    assert line.obeyed == [Action.STOP] * 2


def test_a_move_does_not_wait_for_a_cut_line_to_be_mended(line):
    line.down_cut = True
    line.send(Start())
    line.run(4)
    assert not line.camera.connected
    line.down_cut = False
    line.run(0.5)
    assert line.camera.connected and line.obeyed == []
    assert line.events == [CommandDone(Start(), None)]


def test_after_the_machine_restarts_it_gets_the_table_again_but_no_old_move(line):
    line.send(TABLE)
    line.run(0.1)
    line.send(Start())
    line.restart_machine()
    line.run(1)
    assert line.obeyed == [Action.BINS, Action.BINS]
    assert line.events[1:] == [CommandDone(Start(), None), Connected(), CommandDone(TABLE, True)]


def test_a_command_from_before_the_camera_restarted_is_ignored(line):
    line.send(Start())
    delayed = line.camera.transmit(1)
    line.restart_camera()
    line.run(0.1)
    assert line.camera.connected and line.machine.feed(delayed) == []


def test_results_are_counted_once_through_bit_errors_and_cuts():
    line = Line(bit_error_rate=1e-3)
    line.run(1)
    reported = 0
    while reported < 300:  # past the point where their numbers wrap
        result = {"kind": 2, "size": 7, "length_dmm": 300, "bin": 4, "outcome": Outcome.PLACED}
        reported += line.machine.report(track_id=reported + 1, **result)
        line.up_cut, line.down_cut = line.rng.random() < 0.1, line.rng.random() < 0.1
        line.run(0.02)
    line.up_cut = line.down_cut = False
    line.run(5)
    assert line.camera.counters.damaged > 50
    assert line.events[1:] == [PickResult(number, 2, "M8", 30, 4, Outcome.PLACED) for number in range(1, 301)]


def test_a_result_is_not_counted_again_by_a_restarted_camera(line):
    line.machine.report(track_id=1)
    while not line.events:
        line.step()
    line.restart_camera()
    line.run(1)
    assert [type(event) for event in line.events] == [PickResult, Connected]


@pytest.mark.parametrize("seed", range(3))
def test_random_restarts_never_repeat_a_move_nor_carry_one_over(seed):
    line, sent, obeyed, valid_from = Line(seed=seed, bit_error_rate=1e-4), 0, [], 0
    for _ in range(20_000):
        chance = line.rng.random()
        if chance < 0.001:
            line.rng.choice((line.restart_camera, line.restart_machine))()
            valid_from = sent + 1
        elif chance < 0.003:
            line.up_cut, line.down_cut = line.rng.random() < 0.2, line.rng.random() < 0.2
        elif chance < 0.02 and line.camera.connected:
            line.send(Jog(sent := sent + 1))
        line.step()
        if len(line.obeyed) > len(obeyed):
            obeyed.append(line.machine.session.command.dx // 100)
            assert obeyed[-1] >= valid_from
    assert len(obeyed) > 50 and obeyed == sorted(set(obeyed))


@pytest.mark.parametrize(("late_ms", "answers"), [(0, True), (2, True), (3, False), (500, False)])
def test_the_machine_speaks_only_while_its_reply_fits_the_slot(line, late_ms, answers):
    assert line.machine.reply(1000) == b""
    line.machine.feed(line.camera.transmit(1), 1000)
    assert bool(line.machine.reply(1000 + late_ms)) == answers
    assert line.machine.reply(1000 + late_ms) == b""


def test_a_one_way_machine_never_speaks():
    line = Line(Mode.ONE_WAY)
    line.camera.offer(make_scene([1, 2]))
    line.run(1)
    assert line.machine.receiver.count == 2 and line.camera.counters.replies == 0


@pytest.mark.parametrize("baud", [9600, 57600, 921600])
def test_turns_are_kept_at_other_baud_rates(baud):
    line = Line(baud=baud)
    for frame in range(60):
        line.camera.offer(make_scene(range(1, 21), frame / 30))
        line.run(1 / 30)
    assert line.camera.connected and line.machine.receiver.count == 20 and line.collisions == 0


@pytest.mark.parametrize("between_frames", [True, False])
@pytest.mark.parametrize("fps", [10, 30])
def test_a_hundred_parts_are_refreshed_in_time_and_the_delay_does_not_grow(fps, between_frames):
    line, longest_wait_ms, delays_ms = refresh_trial(fps, 4, between_frames=between_frames, jitter_ms=3)
    assert longest_wait_ms <= 300 and delays_ms[-1] <= delays_ms[1] + 3
    assert line.collisions == 0 and line.camera.counters.replies >= line.camera.counters.turns - 1


def test_the_target_and_the_parts_about_to_leave_go_in_every_scene(line):
    line.machine.status.track_id = 50
    line.run(0.3)
    parts = tuple(make_part(number, x_mm=number, velocity=(50, 0)) for number in range(1, 101))
    for frame in range(30, 50):
        line.camera.offer(Scene(frame / 30, parts, CoordinateFrame.MACHINE))
        *scenes, _ = packets_in(line.camera.transmit(frame / 30))
        assert {50, 100} <= {record.track_id for packet in scenes for record in packet.body.records}


def test_the_newest_scene_wins_while_the_line_is_busy():
    camera = Session(Mode.ONE_WAY)
    camera.offer(make_scene(range(1, 9), 0))
    assert camera.transmit(0)
    for number in (1, 2):
        camera.offer(make_scene([number], number / 1000))
        assert camera.transmit(number / 1000) == b""
    (packet,) = packets_in(camera.transmit(0.1))
    assert [record.track_id for record in packet.body.records] == [2] and packet.body.age_ms == 98
    assert camera.transmit(1) == b"" and camera.counters.scenes_skipped == 1


def test_the_cameras_own_echo_is_not_a_machine():
    camera = Session()
    assert camera.receive(camera.transmit(0), 0) == [] and not camera.connected


@pytest.mark.parametrize(("version", "advice"), [(1, "flash it again"), (3, "upgrade boltseye")])
def test_a_status_of_another_version_says_what_to_do(version, advice):
    camera = Session()
    camera.receive(framing.seal(bytes([wire.Type.STATUS, version]) + bytes(42)), 0)
    with pytest.raises(UserError, match=advice):
        camera.send(Start(), 0)


def test_a_turn_is_what_the_first_firmware_answers():
    """These are the bytes of boltseye 0.1.0. If they changed, an old firmware would only be silent."""
    assert Session(rng=random.Random(1)).transmit(0).hex() == "00070201f6b1652203010805269f362900"

"""The C receiver, driven by the Python camera."""

import math
import random
import shutil
from dataclasses import replace

import link_trials
import pytest
from host_link import MAX_PARTS, CEvent, HostLink
from link_line import BOOT_LOG, burst, frames_in, make_part, make_scene, packets_in

from boltseye.link import framing, packets, wire
from boltseye.link.labels import label_id
from boltseye.link.modes import Mode
from boltseye.link.session import Session
from boltseye.parts.kinds import heading_difference_deg
from boltseye.parts.sizes import Size, size_name
from boltseye.scene import CoordinateFrame, Pause, Scene


def ids_held(machine):
    return [part.track_id for part in machine.parts]


def stream(camera, machine, ids, frame):
    camera.offer(make_scene(ids, frame / 30))
    data = camera.transmit(frame / 30 + 0.02)
    assert data
    machine.feed(data)
    return data


def test_every_field_arrives_in_c_and_in_python():
    scene, machine = make_scene(range(1, 101)), HostLink()
    assert machine.feed(burst(scene)) == [CEvent.PARTS] * 12 + [CEvent.SCENE]
    records = [record for packet in packets_in(burst(scene)) for record in packet.body.records]
    for sent, held, record in zip(scene.parts, machine.parts, records, strict=True):
        assert (held.track_id, held.kind, held.pickable) == (sent.track_id, sent.kind.id, sent.pickable)
        assert (record.track_id, record.kind_id, record.pickable) == (held.track_id, held.kind, held.pickable)
        assert (held.x / 100, held.y / 100) == (record.x, record.y)
        assert (record.x, record.y) == pytest.approx((sent.x_mm, sent.y_mm), abs=0.00501)
        assert size_name(held.size) == record.size == sent.size
        assert (held.length_dmm / 10 or None) == record.length_mm == sent.length_mm
        assert held.height_dmm / 10 == record.height_mm == pytest.approx(sent.height_mm, abs=0.101)
        if sent.heading_deg is None:
            assert held.heading_cdeg == wire.NO_HEADING and record.heading_deg is None
        else:
            assert held.heading_cdeg / 100 == record.heading_deg
            assert (
                abs(heading_difference_deg(record.heading_deg, sent.heading_deg, sent.kind.period_deg))
                < 0.00501
            )
    receiver = machine.receiver
    assert (receiver.in_view, receiver.in_pixels, receiver.velocity_x, receiver.velocity_y) == (
        100,
        False,
        500,
        0,
    )


@pytest.mark.parametrize("x_mm", [327.66, 327.67, 327.68, -327.69, 655.35, -2000.12, 1e6])
def test_far_positions_lose_resolution_and_never_wrap(x_mm):
    machine = HostLink()
    machine.feed(burst(Scene(0, (make_part(1, x_mm),), CoordinateFrame.MACHINE)))
    assert machine.parts[0].x / 100 == pytest.approx(x_mm, rel=1 / 32000)


def test_a_part_without_a_usable_position_is_left_out():
    parts = (
        make_part(1, None),
        make_part(2, math.nan),
        make_part(3, 1e12),
        make_part(4, heading_deg=math.nan),
    )
    machine = HostLink()
    machine.feed(burst(Scene(0, (*parts, make_part(5)), CoordinateFrame.MACHINE)))
    assert ids_held(machine) == [5]


def test_pixels_are_flagged_and_never_mixed_with_millimetres():
    camera, machine = Session(Mode.ONE_WAY), HostLink()
    for frame in range(8):
        stream(camera, machine, range(1, 61), frame)
    part = make_part(None, None, None, outline=(1200.5, 700.25, 9, 3, 0), image_heading_deg=217.4)
    camera.offer(Scene(1, (part,) * 60, CoordinateFrame.PIXELS))
    machine.feed(camera.transmit(1))
    assert machine.receiver.in_pixels and len(machine.parts) < 60
    for held in machine.parts:
        assert (held.x, held.y, held.heading_cdeg) == pytest.approx((120050, 70025, 21740), abs=2)


def test_a_stream_split_at_any_offset_gives_the_same_table():
    data, whole = burst(make_scene(range(1, 12)), Mode.TURNS), HostLink()
    whole.feed(data)
    for offset in range(len(data) + 1):
        machine, splitter = HostLink(), framing.Splitter()
        assert machine.feed(data[:offset]) + machine.feed(data[offset:]) == [CEvent.PARTS, CEvent.SCENE]
        assert list(map(bytes, machine.parts)) == list(map(bytes, whole.parts))
        chunks = splitter.feed(data[:offset]) + splitter.feed(data[offset:])
        assert chunks == [frame[1:-1] for frame in frames_in(data)]


def test_boot_text_is_counted_and_costs_no_frame():
    machine = HostLink()
    machine.feed(BOOT_LOG * 50 + burst(make_scene([4, 5])))
    assert ids_held(machine) == [4, 5] and machine.receiver.counters.damaged == 1


def test_no_damaged_frame_is_accepted_and_no_neighbour_lost():
    assert +link_trials.damage_trial(10_000) == {"damaged": 10_000}


def test_a_lost_packet_is_counted_and_removes_nothing():
    camera, machine = Session(Mode.ONE_WAY), HostLink()
    stream(camera, machine, range(1, 21), 0)
    camera.offer(make_scene(range(1, 21), 1))
    first, _, last = frames_in(camera.transmit(1))
    machine.feed(first + last)
    assert ids_held(machine) == list(range(1, 21)) and machine.receiver.counters.lost == 1


def test_another_protocol_version_is_counted_and_ignored():
    packet, machine = bytearray(framing.unseal(burst(make_scene([1]))[1:-1])), HostLink()
    packet[1] += 1
    assert machine.feed(framing.seal(bytes(packet))) == []
    assert (machine.receiver.counters.foreign, machine.receiver.count) == (1, 0)


@pytest.mark.parametrize("start_ms", [5000, 2**32 - 150])
def test_a_scene_is_dated_on_the_receivers_clock(start_ms):
    machine, sent = HostLink(), 0
    for frame in frames_in(burst(make_scene(range(1, 51)), age_s=0.123)):
        sent += len(frame)
        machine.feed(frame, (start_ms + 123 + int(sent / 11.52)) % 2**32)
    assert [part.exposed_ms for part in machine.parts] == pytest.approx([start_ms] * 50, abs=1)


def test_an_empty_scene_empties_the_table():
    camera, machine = Session(Mode.ONE_WAY), HostLink()
    for frame in range(8):
        stream(camera, machine, range(1, 101), frame)
    assert machine.receiver.count == 100
    stream(camera, machine, [], 8)
    assert machine.receiver.count == 0 and machine.receiver.has_scene


@pytest.mark.parametrize("first_id", [1, 65_400])
def test_a_part_leaves_the_table_when_it_is_gone_and_not_when_it_is_rotated_out(first_id):
    rng, camera, machine = random.Random(first_id), Session(Mode.ONE_WAY), HostLink()
    live, next_id, history = [], first_id, []
    for frame in range(200):
        target = (90, 30, 3, 70)[frame // 50]
        live = [track_id for track_id in live if rng.random() > (0.01 if len(live) <= target else 0.2)]
        for _ in range(min(target - len(live), 8)):
            live.append(next_id := next_id + 1)
        before = set(ids_held(machine))
        stream(camera, machine, live, frame)
        history = [*history[-9:], {(track_id - 1) % 65535 + 1 for track_id in live}]
        held = set(ids_held(machine))
        assert before & history[-1] <= held
        assert set.intersection(*history) <= held <= set.union(*history)
    assert next_id - first_id > 200


def test_in_a_full_table_parts_give_way_to_pickable_ones_but_the_target_and_obstacles_do_not():
    camera, machine = Session(Mode.ONE_WAY), HostLink()
    machine.status.track_id = 1
    machine.reply(0)
    parts = [
        make_part(number, pickable=number == 139, obstacle=number in (2, 140), occluded=number == 1)
        for number in range(1, 141)
    ]
    for time_s in (0, 1):
        camera.offer(Scene(time_s, tuple(parts), CoordinateFrame.MACHINE))
        machine.feed(camera.transmit(time_s + 0.2))
    assert machine.receiver.count == MAX_PARTS and machine.receiver.counters.no_room >= 12
    marks = {part.track_id: (part.pickable, part.obstacle, part.occluded) for part in machine.parts}
    assert [marks[number] for number in (1, 2, 139, 140)] == [(0, 0, 1), (0, 1, 0), (1, 0, 0), (0, 1, 0)]


@pytest.mark.parametrize("pause", Pause)
def test_a_pause_leaves_nothing_pickable_even_among_parts_that_it_does_not_list(pause):
    camera, machine = Session(Mode.ONE_WAY), HostLink()
    for frame in range(8):
        stream(camera, machine, range(1, 101), frame)
    assert sum(part.pickable for part in machine.parts) > 50
    camera.offer(replace(make_scene(range(1, 101), 1), pause=pause))
    machine.feed(data := camera.transmit(1))
    assert machine.receiver.count == 100 and not any(part.pickable for part in machine.parts)
    assert packets.PAUSES[machine.receiver.pause] == packets_in(data)[0].body.pause == pause


def test_labels_families_and_a_parts_files_own_sizes_arrive():
    own = (Size("ST4.2", 4.2, None),)
    parts = (
        make_part(1, kind="nut", size="#8-32", label="好螺母"),
        make_part(2, kind="screw", size="ST4.2", length_mm=15.875),
    )
    camera, machine = Session(Mode.ONE_WAY, own_sizes=own), HostLink()
    camera.offer(Scene(0, parts, CoordinateFrame.MACHINE))
    machine.feed(camera.transmit(0))
    held = [(part.kind, size_name(part.size, own), part.length_dmm, part.label) for part in machine.parts]
    assert held == [(17, "#8-32", 0, label_id("好螺母")), (16, "ST4.2", 159, wire.NO_LABEL)]
    assert machine.receiver.counters.lost == machine.receiver.counters.damaged == 0


@pytest.mark.parametrize(
    ("frame", "speed", "age_ms", "may"),
    [
        ("machine", 0, 2000, True),  # as at one frame a second
        ("machine", 0, 2600, False),
        ("machine", -50, 200, True),
        ("machine", -50, 300, False),
        ("board", 0, 200, False),
        ("pixels", 0, 200, False),
    ],
)
def test_a_part_may_be_picked_only_while_fresh_and_in_the_machines_frame(frame, speed, age_ms, may):
    machine = HostLink()
    machine.feed(burst(Scene(0, (make_part(1, velocity=(0, speed)),), CoordinateFrame(frame))), 5000)
    (part,) = machine.parts
    assert machine.may_pick(part, part.exposed_ms + age_ms) == may


def test_a_camera_restart_drops_the_tracks():
    machine = HostLink()
    machine.feed(burst(make_scene(range(1, 101))))
    stream(Session(Mode.ONE_WAY), machine, range(1, 101), 0)
    assert 0 < machine.receiver.count < 30


def test_the_belts_velocity_is_not_swayed_by_a_stray_track():
    parts = [make_part(number, velocity=(-50, 2)) for number in (1, 2, 3)]
    machine = HostLink()
    machine.feed(
        burst(Scene(0, (*parts, replace(parts[0], track_id=4, velocity=(900, 900))), CoordinateFrame.MACHINE))
    )
    assert (machine.receiver.velocity_x, machine.receiver.velocity_y) == (-500, 20)


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_the_c_is_clean_under_the_sanitizers_with_warnings_as_errors(tmp_path):
    done = link_trials.fuzz(tmp_path, "-runs=10000", "-seed=1")
    assert done.returncode == 0 and "Done 1" in done.stderr, done.stderr[-3000:]

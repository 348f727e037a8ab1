import random
import struct

import pytest
from link_line import burst, make_part, make_scene, packets_in

from boltseye.link import framing, maix, packets, wire
from boltseye.link.modes import Mode
from boltseye.scene import CoordinateFrame, Scene


def test_the_checksums_give_their_published_check_values():
    assert framing.crc32c(b"123456789") == 0xE3069283
    assert framing.crc32c(bytes(32)) == 0x8A9136AA  # RFC 3720, B.4
    assert maix.crc16(b"123456789") == 0xBB3D


def test_any_packet_survives_framing_and_holds_no_zero():
    rng = random.Random(0)
    for length in range(1, wire.MAX_FRAME - wire.FRAME_OVERHEAD + 1):
        packet = bytes(rng.choice((0, 0, 255, rng.randrange(256))) for _ in range(length))
        frame = framing.seal(packet)
        assert len(frame) == length + wire.FRAME_OVERHEAD
        assert frame[0] == frame[-1] == 0 and 0 not in frame[1:-1]
        assert framing.unseal(frame[1:-1]) == packet


def test_a_stream_without_zeros_is_not_hoarded():
    splitter = framing.Splitter()
    for _ in range(100):
        assert splitter.feed(b"x" * 1000) == []
    junk, good = splitter.feed(framing.seal(b"hello"))
    assert len(junk) <= wire.MAX_FRAME and framing.unseal(good) == b"hello"


@pytest.mark.parametrize("name", ["HEADER", "SCENE", "RECORD", "TURN", "COMMAND", "JOG", "RULE", "LABEL"])
def test_the_sizes_given_to_c_are_those_of_the_layouts(name):
    assert getattr(packets, name).size == getattr(wire, f"{name}_SIZE")


def test_the_status_is_as_long_as_c_is_told():
    assert packets.MACHINE.size + packets.RESULT.size == wire.STATUS_SIZE


def test_malformed_packets_raise_nothing_but_value_errors():
    rng, refused = random.Random(0), 0
    for _ in range(5000):
        try:
            packets.unpack(bytes([rng.randrange(7), wire.VERSION]) + rng.randbytes(rng.randrange(50)))
        except ValueError:
            refused += 1
    assert 0 < refused < 5000


def test_a_heading_that_rounds_up_to_its_period_is_sent_as_zero():
    scene = Scene(
        0,
        (make_part(1, heading_deg=359.999), make_part(2, kind="hex_nut", heading_deg=59.999)),
        CoordinateFrame.MACHINE,
    )
    assert [record.heading_deg for record in packets_in(burst(scene))[0].body.records] == [0, 0]


def test_a_maix_report_is_the_vendors_example():
    assert maix.report(0x02, b"\x19") == bytes.fromhex("AA CA AC BB 05 00 00 00 E1 02 19 24 9A")


@pytest.mark.parametrize(("count", "sent"), [(0, 0), (10, 10), (200, 60)])
def test_maix_mode_sends_boxes_and_poses_in_the_vendors_framing(count, sent):
    scene = make_scene(range(1, count + 1))
    data, bodies = burst(scene, Mode.MAIX), {2: [], 3: []}
    while data:
        magic, length, flags, command = struct.unpack_from("<4sIBB", data)
        frame, data = data[: length + 8], data[length + 8 :]
        assert (magic, flags, maix.crc16(frame)) == (b"\xaa\xca\xac\xbb", 0xE1, 0)
        assert len(frame) <= 1024  # the vendor's buffer
        bodies[command].append(frame[10:-2])
    records = [record for body in bodies[3] for record in packets.unpack(body).body.records]
    (boxes,) = bodies[2]
    assert len(records) == sent
    assert list(struct.iter_unpack("<hhHHHf", boxes)) == [
        (10, 20, 30, 40, scene.parts[record.track_id - 1].kind.id, pytest.approx(0.9)) for record in records
    ]

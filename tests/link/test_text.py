"""The text lines, from the Python that writes them to the one-file C parser."""

import json
import random
from dataclasses import replace
from pathlib import Path

import c_programs
import manual
import pytest
from c_programs import AWKWARD_LABELS
from link_line import BOOT_LOG, burst, make_part, make_scene
from link_trials import FAULTS

from boltseye.link import text
from boltseye.link.labels import crc16, label_id
from boltseye.link.messages import Stop
from boltseye.link.modes import Mode
from boltseye.link.session import LONGEST_BURST, Session
from boltseye.parts.sizes import format_size
from boltseye.scene import CoordinateFrame, Scene
from boltseye.toolchain.firmware import FIRMWARE

MACHINE = 2


@pytest.fixture(scope="module")
def parse(tmp_path_factory):
    source = Path(__file__).with_name("text_dump.c")
    program = c_programs.build(tmp_path_factory.mktemp("text") / "dump", f"-I{FIRMWARE / 'text'}", source)

    def parse(data):
        rows = map(json.loads, c_programs.run(program, data).stdout.splitlines())
        return [
            [
                bytes.fromhex(field).decode(errors="replace") if isinstance(field, str) else field
                for field in row
            ]
            for row in rows
        ]

    return parse


def test_the_checksum_gives_its_published_check_value():
    assert crc16(b"123456789") == 0x29B1


def test_every_field_arrives(parse):
    scene = make_scene(range(1, 26))
    data = burst(scene, Mode.TEXT, age_s=0.04)
    heading, *rows = parse(BOOT_LOG + data)
    assert heading == [25, 25, MACHINE, 500, 0, ""]
    for part, row in zip(scene.parts, rows, strict=True):
        track_id, label, x, y, heading_cdeg, age_ms, pickable, frame, *names = row
        assert (track_id, label, pickable, frame) == (part.track_id, 0, part.pickable, MACHINE)
        assert names == [part.kind.name, part.kind.name, format_size(part.size, part.length_mm)]
        assert (x / 100, y / 100) == pytest.approx((part.x_mm, part.y_mm), abs=0.00501)
        assert heading_cdeg == (-1 if part.heading_deg is None else round(100 * part.heading_deg))
        assert age_ms == pytest.approx(40 + data.index(b"$PART,%d," % track_id) / 11.52, abs=0.51)


@pytest.mark.parametrize(("number", "frame"), list(enumerate(CoordinateFrame)))
def test_an_empty_scene_says_so_and_names_its_frame(parse, number, frame):
    assert parse(burst(Scene(0, (), frame), Mode.TEXT)) == [[0, 0, number, 0, 0, ""]]


def test_no_label_breaks_a_line_and_each_has_its_number_of_the_binary_link(parse):
    parts = tuple(make_part(number, label=label) for number, label in enumerate(AWKWARD_LABELS, 1))
    data = burst(Scene(0, parts, CoordinateFrame.MACHINE), Mode.TEXT)
    assert data.isascii() and len(data.splitlines()) == 1 + len(parts)
    _, *rows = parse(data)
    assert [(row[1], row[8]) for row in rows] == [(label_id(label), label[:16]) for label in AWKWARD_LABELS]


def test_no_damaged_line_is_accepted_and_no_neighbour_lost(parse):
    rng, faults = random.Random(0), list(FAULTS.values())
    first, *victims = burst(make_scene(range(1, 21)), Mode.TEXT).splitlines(keepends=True)
    stream = b""
    for _ in range(3000):
        victim = rng.choice(victims)
        damaged = rng.choice(faults)(rng, victim, rng.randrange(1, len(victim) - 2))
        if victim.strip() not in damaged:  # else only its line end was hit
            stream += damaged + first
    rows = parse(stream + b"$" + b"x" * 2000 + b"\r\n$\r\n$*FFFF\r\n" + first)
    assert len(rows) > 2800 and rows == parse(first) * (stream.count(first) + 1)


def test_lines_of_any_content_under_a_good_checksum_do_no_harm(parse):
    rng = random.Random(0)
    bodies = (
        rng.choice((b"PART,", b"SCENE,")) + bytes(rng.choices(b",,%-.0199AF\0\xff", k=rng.randrange(480)))
        for _ in range(1000)
    )
    assert len(parse(b"".join(b"$%s*%04X\r\n" % (body, crc16(body)) for body in bodies))) == 1000


def test_a_crowd_takes_turns_and_the_line_never_falls_behind(parse):
    camera, data = Session(Mode.TEXT), b""
    crowd = make_scene(range(1, 101))
    for frame in range(30):
        camera.offer(replace(crowd, time_s=frame / 30))
        said = camera.transmit(frame / 30)
        assert len(said) < 1.1 * LONGEST_BURST
        data += said
    parts = [row for row in parse(data) if len(row) > 6]
    assert {row[0] for row in parts} == set(range(1, 101)) and max(row[5] for row in parts) < 200


def test_a_stop_is_a_pause_in_which_nothing_is_pickable(parse):
    camera = Session(Mode.TEXT)
    camera.offer(Scene(0, (make_part(1),), CoordinateFrame.MACHINE))
    camera.send(Stop(), 0)
    heading, part = parse(camera.transmit(0))
    assert heading[5] == "stopped" and not part[6]


@pytest.mark.parametrize("page", ["text-link.md", "guide.zh-CN.md"])
def test_the_manuals_lines_are_whole(page):
    lines = [line for line in manual.text_of(manual.ROOT / "docs" / page).splitlines() if line[:5] == "$PART"]
    assert lines and all(text.read_line(line.encode() + b"\r\n") for line in lines)

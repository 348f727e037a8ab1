"""Bin tables as people type them, looked up by the sorter's real C."""

import pytest
from sorter_world import Thing, World, home_bin

from boltseye.errors import UserError
from boltseye.link.bin_table import load_bins
from boltseye.link.labels import label_id
from boltseye.link.messages import Bins, Rule, Start
from boltseye.link.wire import State
from boltseye.parts.kinds import FAMILY_KINDS, KIND_BY_NAME, Kind

MODEL = (*FAMILY_KINDS, Kind(32, "O 形圈", None, None), Kind(33, "wing nut", "nut", 180))
LABELS = ("bad nut", "M3x10 black", 'Good, "shiny"')
TABLE = """
[bins]
1 = "nut"
2 = "lock_nut"
3 = "nut M3"
4 = "hex_bolt M4"
5 = " Hex_Bolt  m4 × 12 "
6 = "M5"
7 = "Bad Nut"
8 = "screw #8-32x5/8"
9 = "washer"
"""
SORTED = [
    (1, "square_nut", {"size": "M6"}),
    (1, "nut", {"size": None}),
    (2, "lock_nut", {"size": "M6"}),
    (3, "lock_nut", {"size": "M3"}),
    (4, "hex_bolt", {"size": "M4", "length_mm": 16}),
    (5, "hex_bolt", {"size": "M4", "length_mm": 12}),
    (6, "flat_washer", {"size": "M5"}),
    (7, "hex_nut", {"size": "M3", "label": "bad nut"}),
    (8, "pan_head_screw", {"size": "#8-32", "length_mm": 15.875}),
    (9, "spring_washer", {"label": "M3x10 black"}),
    (0, "hex_bolt", {"size": None}),
    (0, "screw", {}),
]


def load(folder, text, **as_saved):
    (folder / "bins.toml").write_text(text, **{"encoding": "utf-8"} | as_saved)
    return load_bins(folder / "bins.toml", MODEL, LABELS)


def test_the_narrowest_entry_wins_in_the_sorter_though_the_detector_knows_only_families(tmp_path):
    things = [
        Thing(10 + 30 * (at % 6), 20 + 40 * (at // 6), kind, **more)
        for at, (_, kind, more) in enumerate(SORTED)
    ]
    world = World(things)
    assert world.command(load(tmp_path, TABLE, encoding="utf-8-sig", newline="\r\n"))
    world.start().run_until_sorted()
    assert [thing.bin for thing in things] == [number for number, _, _ in SORTED]
    assert [result.label_id for result in world.results if result.bin == 7] == [label_id("bad nut")]


def test_a_table_ends_with_the_program_that_sent_it():
    world = World([Thing(50, 50)])
    assert world.command(Bins((Rule(12),)))
    world.restart_camera()
    world.start().run_until_sorted()
    assert world.things[0].bin == home_bin(world.things[0])


def test_after_a_refused_table_the_sorter_picks_by_no_other():
    world = World([Thing(170, 90)])
    assert world.command(Bins((Rule(12),)))
    world.start().run_until(lambda: world.claims)
    assert not world.command(Bins((Rule(13),)))
    world.run(1)
    assert world.sorter.state == State.READY
    world.press()
    world.run(3)
    assert not world.grips
    assert world.command(Bins((Rule(11),))) and world.command(Start())
    world.run_until_sorted()
    assert world.things[0].bin == 11


def test_a_table_that_never_arrived_is_not_replaced_by_the_firmwares_own():
    world = World([Thing(50, 50)])
    world.up_cut = True
    world.camera.send(Bins((Rule(12),)), 0)
    world.run(0.5)
    world.press()
    world.run(8)
    assert world.sorter.state == State.SORTING and not world.claims


@pytest.mark.parametrize(
    ("entry", "kind", "size", "length_mm", "label"),
    [
        ("hex nut M3", "hex_nut", "M3", None, None),
        ("M3 HexNut", "hex_nut", "M3", None, None),
        ("六角螺母Ｍ３", "hex_nut", "M3", None, None),
        ("垫片", "washer", None, None, None),
        ("Bolts", "screw", None, None, None),
        ("M3x10内六角圆柱头螺丝", "socket_cap_screw", "M3", 10, None),
        ("hex_bolt M4x12mm", "hex_bolt", "M4", 12, None),
        ("hex_bolt_M4*12", "hex_bolt", "M4", 12, None),
        ("hex_bolt M4x0.7", "hex_bolt", "M4", None, None),
        ("hex_nut M4x0.7", "hex_nut", "M4", None, None),
        ("M4x0.7x12", None, "M4", 12, None),
        ("M4×12", None, "M4", 12, None),
        ("1/4-20 x 1-1/4 hex bolt", "hex_bolt", "1/4-20", 31.75, None),
        ("m3X10 BLACK", None, None, None, "M3x10 black"),
        ("bad nut M4", None, "M4", None, "bad nut"),
        ('good, "shiny"', None, None, None, LABELS[2]),
    ],
)
def test_names_and_sizes_are_read_as_people_write_them(tmp_path, entry, kind, size, length_mm, label):
    (rule,) = load(tmp_path, f"version = '1'\n[bins]\n1 = '{entry}'").rules
    assert rule == Rule(1, kind and KIND_BY_NAME[kind].id, size, length_mm, label and label_id(label))


def test_a_models_own_class_goes_by_its_name_and_by_its_family(tmp_path):
    rules = load(tmp_path, '[bins]\n1 = "螺母"\n2 = "o 形圈"').rules
    assert rules == (Rule(2, 32), Rule(1, KIND_BY_NAME["nut"].id), Rule(1, 33))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"expected \[bins\]"),
        ("version = 2\n[bins]", "upgrade"),
        ('[bins]\nnut = "1"', "bin's number"),
        ('[bins]\n1 = ""', "name a part"),
        ('[bins]\n1 = "rivet"', "names: bad nut.*socket_cap_screw"),
        ('[bins]\n1 = "bat nut"', "names: bad nut"),  # and not every nut
        ('[bins]\n1 = "nut 3"', 'unknown size "3"'),
        ('[bins]\n1 = "hex_nut M9"', 'unknown size "M9"'),
        ('[bins]\n1 = "hex_nut M3x8"', "only a screw"),
        ('[bins]\n1 = "hex_bolt M4x0.5"', "no such pitch"),
        ('[bins]\n1 = "hex_bolt M4x500"', "length is from"),
        ('[bins]\n1 = "hex_nut"\n2 = "六角螺母"', "in bin 1 and in bin 2"),
        ('[bins]\n1 = ["nut"，"washer"]', "full-width comma"),
        ("[bins]\n1 = hex_nut", "line 2"),
        (f"[bins]\n1 = {[f'screw M4x{mm}' for mm in range(5, 33)]}", "at most 27 rules"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(UserError, match=f"bins.toml: .*{cause}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('1 = "螺母，垫片"', "full-width comma"),
        ('1 = "hex nut, lock nut"', "own quotes"),
        ('1 = "nut/washer"', "write a name"),
        ('1 = "螺丝螺母"', "write a name"),
        ('1 = "cap nut"', "write a name"),
        ('1 = "flat head screw M4"', "write a name"),
        ('1 = "M4x1.25"', "no such pitch"),
        ('1："nut"', "type = instead"),
        ("1 = []", "expected"),
    ],
)
def test_an_entry_never_means_other_parts_than_it_names(tmp_path, line, cause):
    path = tmp_path / "bins.toml"
    path.write_text(f"[bins]\n{line}", encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        load_bins(path)

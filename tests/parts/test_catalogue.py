import math

import numpy as np
import pytest

from boltseye import UserError
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KINDS, heading_difference_deg
from boltseye.parts.shape import lying_heights_mm, resting_heights_mm
from boltseye.parts.sizes import SIZE_BY_NAME

STANDARD = Catalogue.standard()
OWN = """stock = ["hex_nut M3", "Socket_Cap_Screw m4 × 12"]  # 库存

[[series]]
kind = "flat_washer"
size = "M5"
width = 25
height = 1.5
bore = 5.3
"""


def test_every_kind_and_size_is_there():
    assert {spec.kind for spec in STANDARD.specs} == set(KINDS)
    assert {spec.size for spec in STANDARD.specs} == SIZE_BY_NAME.keys()


def test_length_is_under_the_head_except_for_countersunk_screws():
    assert STANDARD.find("socket_cap_screw", "M4", 12).axis_mm == 16
    assert STANDARD.find("countersunk_screw", "M4", 12).axis_mm == 12


def test_a_screw_rests_on_its_head_and_its_tip():
    head_mm, tip_mm = lying_heights_mm([(0, 5), (2, 5), (2, 2), (42, 2)])
    tilt = math.atan(3 / 40)
    assert tip_mm == pytest.approx(2 * math.cos(tilt))
    assert head_mm - tip_mm == pytest.approx(42 * math.sin(tilt))


def test_a_head_heavy_screw_lies_level_on_its_head():
    assert resting_heights_mm(STANDARD.find("socket_cap_screw", "M4", 5)) == pytest.approx((3.5, 3.5))


def test_headings_differ_on_their_own_period():
    assert heading_difference_deg([5, 359, 30], [65, 1, 210], [60, 360, 360]) == pytest.approx(
        np.array([0, -2, -180])
    )


@pytest.mark.parametrize(
    "saved",
    [OWN.encode(), OWN.replace("\n", "\r\n\r\n").encode("utf-8-sig"), OWN.replace("kind", "Kind").encode()],
)
def test_a_parts_file_gives_its_stock_and_its_own_parts(tmp_path, saved):
    (file := tmp_path / "零件.toml").write_bytes(saved)
    specs = Catalogue.load(file).specs
    assert [(s.kind.name, s.size, s.length_mm, s.width_mm) for s in specs] == [
        ("hex_nut", "M3", None, 5.5), ("socket_cap_screw", "M4", 12, 7), ("flat_washer", "M5", None, 25),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (OWN.encode("gbk"), "UTF-8"),
        (OWN.replace("hex_nut", "hexnutt").encode(), "unknown kind"),
        (OWN.replace("× 12", "x13").encode(), "not a standard part"),
        (OWN.replace("bore = 5.3", "").encode(), "lacks 'bore'"),
        (OWN.replace("25", "nan").encode(), "width must be"),
        (OWN.replace("25", "4").encode(), "no more than its diameter"),
        (OWN.replace("stock", "stok").encode(), 'unknown key "stok"'),
        (b"version = 2", "upgrade"),
        (b'version = "1"', "no parts"),
        (b"", "no parts"),
        ('stock = ["螺母，垫片"]'.encode(), "full-width comma"),
        (b'stock = ["hex_bolt M4x"]', "length"),
        (b'stock = ["good nut"]', "unknown kind"),
        (b"stock = []", "no parts"),
        (b"#" * 200_000, "at most"),
    ],
    ids=range(15),
)
def test_a_bad_parts_file_names_the_cause(tmp_path, saved, cause):
    (file := tmp_path / "parts.toml").write_bytes(saved)
    with pytest.raises(UserError, match=f"parts.toml.*{cause}"):
        Catalogue.load(file)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("hex nut M3", ["hex_nut M3"]),
        ("M3 Hex Nut", ["hex_nut M3"]),
        ("六角螺母\u3000Ｍ３", ["hex_nut M3"]),
        ("M3螺母", ["hex_nut M3", "lock_nut M3", "square_nut M3"]),
        ("螺母", ["hex_nut", "lock_nut", "square_nut"]),
        ("hex bolt M4x12mm", ["hex_bolt M4x12"]),
        ("内六角螺丝M4×12", ["socket_cap_screw M4x12"]),
        ("hex_bolt M4x0.7", ["hex_bolt M4"]),
    ],
)
def test_stock_is_read_as_people_type_it(tmp_path, typed, meant):
    (tmp_path / "typed.toml").write_text(f'version = "1"\nstock = "{typed}"', encoding="utf-8")
    (tmp_path / "meant.toml").write_text(f"stock = {meant}", encoding="utf-8")
    assert set(Catalogue.load(tmp_path / "typed.toml").specs) == set(
        Catalogue.load(tmp_path / "meant.toml").specs
    )


def test_inch_parts_are_held_in_millimetres():
    screw = STANDARD.find("socket_cap_screw", "#8-32", 15.875)
    assert (screw.width_mm, screw.diameter_mm, screw.pitch_mm) == pytest.approx((6.86, 4.17, 0.79), abs=0.01)
    assert STANDARD.find("hex_nut", "1/4-28").width_mm == pytest.approx(11.11, abs=0.01)


def test_every_part_has_plausible_proportions():
    """A slip in the tables shows as a head, a bore or a thickness that no standard has."""
    for spec in STANDARD.specs:
        assert 1.4 <= spec.width_mm / spec.thread_mm < 3.2, spec
        if spec.kind.family == "washer":
            assert 1 < spec.diameter_mm / spec.thread_mm < 1.26 and spec.height_mm < 0.4 * spec.thread_mm, (
                spec
            )
        else:
            assert 0.4 < spec.height_mm / spec.thread_mm < 1.7, spec


SERIES = """stock = []
[[series]]
kind = "hex_bolt"
unit = "inch"
size = ["5/8-11", "1/4-20"]
diameter = [0.625, 0.25]
pitch = [0.0909, 0.05]
width = [0.9375, 0.5]
height = [0.39, 0.2]
lengths = 2

[[series]]
kind = "hex_nut"
size = "5/8-11"
width = 23.8
height = 13.9
"""


def test_a_parts_file_may_name_any_size_given_its_diameter(tmp_path):
    (file := tmp_path / "parts.toml").write_text(SERIES)
    catalogue = Catalogue.load(file)
    assert [size.name for size in catalogue.own_sizes] == ["5/8-11"]
    assert catalogue.find("hex_bolt", "5/8-11", 50.8).diameter_mm == 15.875
    assert catalogue.find("hex_nut", "5/8-11").diameter_mm == pytest.approx(13.38, abs=0.01)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("diameter = [0.625, 0.25]", "", "give its diameter"),
        ("[0.625, 0.25]", "[0.625, 0.3]", "another diameter"),
        ("[0.625, 0.25]", "0.625", "one number for each size"),
        ("0.0909", "1.1", "too large"),
        ('["5/8-11"', '["=5/8,11"', "letters, digits"),
        ('"inch"', '"cm"', "unit is"),
        ("lengths = 2", "lengths = 50.8", "up to 9.84 inch"),
    ],
)
def test_a_bad_size_of_ones_own_names_the_cause(tmp_path, old, new, cause):
    (file := tmp_path / "parts.toml").write_text(SERIES.replace(old, new))
    with pytest.raises(UserError, match=cause):
        Catalogue.load(file)

import numpy as np
import pytest

from boltseye.measuring.pitch import Pitch
from boltseye.measuring.sizing import Sizer
from boltseye.measuring.thread_systems import ThreadSystems
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KIND_BY_NAME, KINDS
from boltseye.parts.sizes import format_size

SIZERS = {kind.name: Sizer(Catalogue.standard(), kind) for kind in KINDS}
SHARP_MM = np.array([0.05, 0.05, 0.15, 0.08])
M8_OR_5_16_NUT = ("hex_nut", 12.68, 6.7, 6.7, 0)


def weigh(kind_name, *measured_mm, sigmas_mm=SHARP_MM, pitch_mm=None, scale_sigma=0.0, sizers=SIZERS):
    pitch = Pitch(pitch_mm, 0.015) if pitch_mm else None
    return sizers[kind_name].weigh(np.array(measured_mm), sigmas_mm, pitch, scale_sigma)


def name_of(match):
    return match.spec and format_size(match.spec.size, match.spec.length_mm)


def size_of(*part, **options):
    return name_of(weigh(*part, **options).match())


def sizes_together(*candidates, systems=None):
    bonuses = (systems or ThreadSystems()).inch_bonuses(np.array([one.inch_log_odds for one in candidates]))
    return [name_of(one.match(bonus)) for one, bonus in zip(candidates, bonuses, strict=True)]


def as_made(spec):
    is_screw = spec.kind.family == "screw"
    dimensions_mm = (
        0.99 * spec.width_mm,
        spec.diameter_mm - 0.08 * is_screw,
        spec.height_mm,
        spec.axis_mm - 0.1,
    )
    return weigh(spec.kind.name, *dimensions_mm, pitch_mm=spec.pitch_mm if is_screw else None)


@pytest.mark.parametrize(("inch", "company"), [(False, ("M4", 12)), (True, ("#6-32", 12.7))])
def test_in_a_drawer_of_one_system_common_parts_get_their_own_size_and_never_another(inch, company):
    screw = as_made(Catalogue.standard().find("socket_cap_screw", *company))
    specs = [
        s for s in Catalogue.standard().specs if s.inch == inch and s.rarity < 2.5 and not s.kind.pointed
    ]
    found = sizes_together(*[screw] * 10, *map(as_made, specs))[10:]
    assert all(name in (None, format_size(s.size, s.length_mm)) for name, s in zip(found, specs, strict=True))
    assert found.count(None) < 0.02 * len(specs)


@pytest.mark.parametrize(
    ("part", "pitch_mm", "size"),
    [
        (("socket_cap_screw", 6.83, 3.99, 4.05, 19.8), 0.7, "M4x16"),
        (("socket_cap_screw", 6.83, 3.99, 4.05, 19.8), 0.794, "#8-32x5/8"),
        (("hex_bolt", 12.9, 7.9, 5.3, 25.2), 1.25, "M8x20"),
        (("hex_bolt", 12.9, 7.9, 5.3, 25.2), 1.0, "M8x1x20"),
        (("hex_bolt", 12.9, 7.9, 5.3, 25.2), None, "M8x20"),
        (("hex_bolt", 12.9, 7.9, 5.3, 25.2), 2.1, None),  # a tapping screw
    ],
)
def test_the_pitch_decides_between_screws_of_one_shape(part, pitch_mm, size):
    assert size_of(*part, pitch_mm=pitch_mm) == size


def test_a_nut_that_fits_both_systems_follows_the_screws_beside_it_or_before_it():
    find = Catalogue.standard().find
    metric = [as_made(find("pan_head_screw", "M4", 12))] * 4
    inch = [as_made(find("pan_head_screw", "#6-32", 12.7))] * 4
    nut = weigh(*M8_OR_5_16_NUT)
    assert sizes_together(nut, *metric)[0] == "M8"
    assert sizes_together(nut, *inch)[0] == "5/16-18"
    assert sizes_together(nut, *metric, *inch)[0] is None

    stream = ThreadSystems()
    for screws, size in ((inch, "5/16-18"), (metric * 60, "M8")):
        sizes_together(*screws, systems=stream)
        assert sizes_together(nut, systems=stream) == [size]


@pytest.mark.parametrize(
    ("stock", "size"), [('"inch"', "5/16-18"), ('"M8x1"', "M8x1"), ('"M8", "5/16-18"', None)]
)
def test_the_users_stock_outweighs_what_is_common(tmp_path, stock, size):
    (tmp_path / "parts.toml").write_text(f"stock = [{stock}]")
    sizer = Sizer(Catalogue.load(tmp_path / "parts.toml"), KIND_BY_NAME["hex_nut"])
    assert name_of(weigh(*M8_OR_5_16_NUT, sizers={"hex_nut": sizer}).match(inch_bonus=-3)) == size


def test_a_rough_scale_moves_all_dimensions_together():
    too_large = ("socket_cap_screw", *(1.03 * np.array([9.9, 5.9, 6, 46])))
    assert size_of(*too_large, pitch_mm=1.03) is None
    assert size_of(*too_large, pitch_mm=1.03, scale_sigma=0.012) == "M6x40"


def test_the_bore_tells_washers_of_one_outer_size_apart():
    assert size_of("spring_washer", 9.25, 5.15, 1.4, 0) == "M5"  # DIN 127
    assert size_of("spring_washer", 9.25, 6.15, 1.4, 0) == "M6"  # GB/T 93


@pytest.mark.parametrize(
    "part",
    [
        ("hex_nut", 15.2, 5.0, 5.6, 0),
        ("hex_nut", 60, 35, 30, 0),
        ("flat_washer", 17.5, 3.2, 1.6, 0),
        ("socket_cap_screw", 5.5, 3, 3, 14),  # M3x11
    ],
)
def test_a_part_that_fits_nothing_has_no_size(part):
    assert size_of(*part) is None


def test_a_near_tie_has_no_size():
    assert size_of("socket_cap_screw", 5.5, 3, 3, 13.8, sigmas_mm=np.array([0.1, 0.1, 0.2, 0.5])) is None


def test_a_part_that_is_not_in_stock_does_not_take_the_nearest_size_that_is(tmp_path):
    (tmp_path / "parts.toml").write_text('stock = ["socket_cap_screw M4x16"]')
    sizers = {
        "socket_cap_screw": Sizer(Catalogue.load(tmp_path / "parts.toml"), KIND_BY_NAME["socket_cap_screw"])
    }
    screw = "socket_cap_screw", 6.83, 3.99, 4.05, 19.8
    assert size_of(*screw, pitch_mm=0.7, sizers=sizers) == "M4x16"
    assert size_of(*screw, pitch_mm=0.794, sizers=sizers) is None


def test_a_screw_of_an_odd_length_is_not_given_the_next_common_one():
    assert size_of("socket_cap_screw", 5.45, 2.93, 3, 18.1, pitch_mm=0.5) in (None, "M3x15")


def test_a_silhouettes_exact_bore_tells_an_inch_nut_from_a_metric_one_of_its_width():
    sizer = Sizer(Catalogue.standard(), KIND_BY_NAME["hex_nut"])
    measured_mm, sigmas_mm = np.array([18.9, 11.05, 10, 0]), np.array([0.09, 0.05, 4, 1])
    assert sizer.weigh(measured_mm, sigmas_mm).match().nearest.size == "M12"
    assert sizer.weigh(measured_mm, sigmas_mm, is_silhouette=True).match().nearest.size == "1/2-13"

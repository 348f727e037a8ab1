import numpy as np
import pytest

from boltseye.measuring.sizing import Sizer
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KINDS

SIZERS = {kind.name: Sizer(Catalogue.standard(), kind) for kind in KINDS}
SHARP_MM = np.array([0.05, 0.05, 0.15, 0.08])


def size_of(kind_name, *measured_mm, sigmas_mm=SHARP_MM):
    spec = SIZERS[kind_name].match(np.array(measured_mm), sigmas_mm).spec
    return (spec.size, spec.length_mm) if spec else None


@pytest.mark.parametrize("shrink", [1, 0.985])
def test_no_standard_part_gets_a_wrong_size_and_nearly_all_get_their_own(shrink):
    specs = Catalogue.standard().specs
    found = [
        size_of(
            s.kind.name,
            s.width_mm * shrink,
            s.diameter_mm * shrink**2 if s.length_mm else s.diameter_mm,
            s.height_mm,
            s.axis_mm,
        )
        for s in specs
    ]
    assert all(size in (None, (spec.size, spec.length_mm)) for size, spec in zip(found, specs, strict=True))
    assert found.count(None) < 0.01 * len(specs)


def test_the_bore_tells_washers_of_one_outer_size_apart():
    assert size_of("spring_washer", 9.25, 5.15, 1.4, 0) == ("M5", None)  # DIN 127
    assert size_of("spring_washer", 9.25, 6.15, 1.4, 0) == ("M6", None)  # GB/T 93


@pytest.mark.parametrize(
    "part",
    [
        ("hex_nut", 11.11, 5.0, 5.6, 0),  # 1/4 inch
        ("socket_cap_screw", 9.52, 6.3, 6.35, 25.4),  # 1/4 x 3/4 inch
        ("hex_bolt", 14.29, 9.45, 5.95, 31.35),  # 3/8 x 1 inch
        ("flat_washer", 17.5, 8.7, 1.6, 0),  # 5/16 inch
        ("socket_cap_screw", 5.5, 3, 3, 14),  # M3x11
    ],
)
def test_a_part_that_fits_nothing_has_no_size(part):
    assert size_of(*part) is None


def test_a_near_tie_has_no_size():
    assert size_of("socket_cap_screw", 5.5, 3, 3, 13.8, sigmas_mm=np.array([0.1, 0.1, 0.2, 0.5])) is None

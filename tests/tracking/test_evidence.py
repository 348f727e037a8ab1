import pytest

from boltseye.parts.kinds import KIND_BY_NAME
from boltseye.scene import CoordinateFrame, Part
from boltseye.tracking.evidence import Evidence, Look


def evidence_of(*looks):
    """Each look is (kind, size, heading)."""
    evidence = None
    for number, (kind, size, heading_deg) in enumerate(looks):
        pose = {"x_mm": 0, "y_mm": 0, "heading_deg": heading_deg, "size": size}
        look = Look(Part(KIND_BY_NAME[kind], 0.9, (0, 0, 9, 9), (4, 4, 9, 9, 0), **pose), 0j, number / 15)
        if evidence:
            evidence.add(look)
        else:
            evidence = Evidence(look, CoordinateFrame.BOARD)
    return evidence


@pytest.mark.parametrize(
    ("kind", "headings_deg", "mean_deg"),
    [
        ("hex_nut", (59, 3), 1),
        ("square_nut", (87, 1), 89),
        ("hex_bolt", (358, 4), 1),
        ("hex_bolt", (59, 3), 31),
    ],
)
def test_headings_are_averaged_on_their_own_period(kind, headings_deg, mean_deg):
    evidence = evidence_of(*((kind, "M3", heading_deg) for heading_deg in headings_deg))
    assert evidence.part.heading_deg == pytest.approx(mean_deg)


def test_a_heading_that_does_not_exist_stays_absent():
    assert evidence_of(*[("flat_washer", "M3", None)] * 3).part.heading_deg is None


@pytest.mark.parametrize(
    ("sizes", "size", "settled"),
    [
        ("M3 M3", "M3", False),
        ("M3 M3 M3", "M3", True),
        ("M3 M4 M3", None, False),
        ("M3 M4 M3 M3 M3 M3", "M3", True),
        ("M3 M4 M3 M4 M3 M4", None, True),
        ("- M3 - - M3 -", "M3", True),
        ("- - - - M3 -", None, True),
    ],
)
def test_a_size_needs_agreement(sizes, size, settled):
    evidence = evidence_of(*(("hex_nut", word.strip("-") or None, 0) for word in sizes.split()))
    assert (evidence.part.size, evidence.settled) == (size, settled)


def test_a_part_of_disputed_kind_has_no_size_and_so_is_rejected():
    assert evidence_of(*[("hex_nut", "M3", 0), ("lock_nut", "M3", 0)] * 3).part.size is None


@pytest.mark.parametrize(
    ("kinds", "kind", "size"),
    [
        ("nut hex_nut nut", "hex_nut", "M3"),
        ("square_nut nut square_nut", "square_nut", "M3"),
        ("nut nut nut nut nut lock_nut", "nut", "M3"),
        ("hex_nut lock_nut hex_nut lock_nut lock_nut nut", "lock_nut", "M3"),
        ("nut washer nut washer", "nut", None),
    ],
)
def test_a_bare_family_agrees_with_each_of_its_kinds(kinds, kind, size):
    evidence = evidence_of(*((name, "M3", 0) for name in kinds.split()))
    assert (evidence.part.kind.name, evidence.part.size, evidence.settled) == (kind, size, size is not None)

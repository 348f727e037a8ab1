"""The whole pass, behind a perfect detector."""

from dataclasses import replace

import numpy as np
import pytest
from benches import WIDE_CAMERA, photograph

from boltseye import Calibration
from boltseye.datasets.rendering.renderer import Placement
from boltseye.detection.detections import Detections
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import OnnxNetwork
from boltseye.measuring.measure import Measurer
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import FAMILY_KINDS, KIND_BY_NAME, KINDS, heading_difference_deg

find = Catalogue.standard().find


def detections_of(drawn):
    boxes = np.array([part.box for part in drawn])
    outlines = np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:], np.zeros(len(boxes))])
    chances = np.array([[kind.covers(part.placement.spec.kind) for kind in FAMILY_KINDS] for part in drawn])
    return Detections(FAMILY_KINDS, np.ones(len(boxes)), 1.0 * chances, boxes, outlines, outlines[:, 4])


class LeaningGauge(OnnxNetwork):
    """The real gauge, except that it takes every nut for one kind, and for the other by a small margin."""

    def __init__(self, first, second, lead=0.05):
        super().__init__(SHIPPED["gauge"], 1)
        self.logits = np.array([{first: lead, second: 0.0}.get(kind.name, -20) for kind in KINDS])

    def run(self, crops):
        return super().run(crops) | {"kind": np.tile(self.logits[:, None, None], (len(crops), 1, 1, 1))}


@pytest.mark.parametrize(("true", "guessed"), [("square_nut", "hex_nut"), ("hex_nut", "square_nut")])
def test_a_nut_whose_kind_the_catalogue_corrects_gets_that_kinds_corner(true, guessed):
    nut = find(true, "M6")
    placements = [
        Placement(nut, x_mm, 40, heading_deg) for x_mm, heading_deg in ((30, 20), (60, 50), (90, 80))
    ]
    image, drawn = photograph(placements)
    measurer = Measurer.of(LeaningGauge(guessed, true), Catalogue((nut,)), Calibration(WIDE_CAMERA))
    for placed, part in zip(placements, measurer.measure(image, detections_of(drawn)), strict=True):
        assert part.kind == KIND_BY_NAME[true]
        miss_deg = heading_difference_deg(part.heading_deg, placed.heading_deg, part.kind.period_deg)
        assert abs(miss_deg) < min(3, 4 * part.heading_sigma_deg)


def measured(network, placements, catalogue=None, calibrated=True):
    image, drawn = photograph(placements)
    calibration = Calibration(WIDE_CAMERA) if calibrated else None
    return Measurer.of(network, catalogue or Catalogue.standard(), calibration).measure(
        image, detections_of(drawn)
    )


def test_a_nut_that_may_be_either_kind_is_a_bare_nut_with_the_size_that_both_have():
    plain = find("hex_nut", "M6")
    both = Catalogue((plain, replace(plain, kind=KIND_BY_NAME["lock_nut"])))
    (part,) = measured(LeaningGauge("hex_nut", "lock_nut", 0.1), [Placement(plain, 50, 30, 20)], both)
    assert (part.kind.name, part.size) == ("nut", "M6")
    assert (part.x_mm, part.y_mm, part.heading_deg) == pytest.approx((50, 30, 20), abs=1)


def test_a_bare_family_has_no_size_if_its_kinds_disagree():
    plain = find("hex_nut", "M6")
    both = Catalogue((plain, replace(plain, kind=KIND_BY_NAME["lock_nut"], size="M5")))
    (part,) = measured(LeaningGauge("hex_nut", "lock_nut", 0.1), [Placement(plain, 50, 30)], both)
    assert (part.kind.name, part.size) == ("nut", None)


def test_a_nut_that_may_be_square_has_no_heading():
    (part,) = measured(
        LeaningGauge("hex_nut", "square_nut", 0.1),
        [Placement(find("hex_nut", "M6"), 50, 30)],
        calibrated=False,
    )
    assert (part.kind.name, part.image_heading_deg) == ("nut", None)


@pytest.mark.parametrize(
    ("first", "second", "named"), [("hex_nut", "lock_nut", "hex_nut"), ("lock_nut", "hex_nut", "nut")]
)
def test_a_lock_nut_needs_more_evidence_than_a_plain_one(first, second, named):
    (part,) = measured(
        LeaningGauge(first, second, 0.8), [Placement(find("hex_nut", "M6"), 50, 30)], calibrated=False
    )
    assert part.kind.name == named


@pytest.mark.parametrize("calibrated", [True, False])
def test_the_split_names_a_washer_that_the_gauge_cannot(calibrated):
    kinds = ["flat_washer", "spring_washer"] * 4
    placements = [Placement(find(kind, "M8"), 18 * row, 40, 50 * row) for row, kind in enumerate(kinds)]
    parts = measured(LeaningGauge("flat_washer", "spring_washer", 0), placements, calibrated=calibrated)
    named = [part.kind.name for part in parts]
    assert all(name in (kind, "washer") for name, kind in zip(named, kinds, strict=True))
    assert named.count("washer") <= 1


def test_each_picture_may_have_its_own_calibration():
    image, drawn = photograph([Placement(find("hex_nut", "M6"), 50, 30)])
    measurer = Measurer.of(OnnxNetwork(SHIPPED["gauge"], 1), Catalogue.standard())
    (measured,) = measurer.under(Calibration(WIDE_CAMERA)).measure(image, detections_of(drawn))
    (plain,) = measurer.measure(image, detections_of(drawn))
    assert (measured.x_mm, measured.y_mm) == pytest.approx((50, 30), abs=0.3)
    assert (measured.size, plain.size, plain.x_mm) == ("M6", None, None)

"""The whole pass, behind a perfect detector."""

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

    def __init__(self, first, second):
        super().__init__(SHIPPED["gauge"], 1)
        self.logits = np.array([{first: 1.0, second: 0.0}.get(kind.name, -20) for kind in KINDS])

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


def test_each_picture_may_have_its_own_calibration():
    image, drawn = photograph([Placement(find("hex_nut", "M6"), 50, 30)])
    measurer = Measurer.of(OnnxNetwork(SHIPPED["gauge"], 1), Catalogue.standard())
    (measured,) = measurer.under(Calibration(WIDE_CAMERA)).measure(image, detections_of(drawn))
    (plain,) = measurer.measure(image, detections_of(drawn))
    assert (measured.x_mm, measured.y_mm) == pytest.approx((50, 30), abs=0.3)
    assert (measured.size, plain.size, plain.x_mm) == ("M6", None, None)

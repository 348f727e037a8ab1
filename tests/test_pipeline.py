"""The shipped weights against known truth."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from benches import WIDE_CAMERA, nearest, photograph, spread_out

from boltseye import Calibration, Pipeline, Settings, UserError
from boltseye.datasets.rendering.renderer import Placement
from boltseye.detection.detections import Detections
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import OnnxNetwork
from boltseye.measuring.measure import Measurer
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import FAMILY_KINDS, heading_difference_deg

ONE_THREAD = Settings(threads=1)
SURFACES = [(90, 130, 60), (215, 220, 220), (45, 42, 42), (90, 140, 185)]
find = Catalogue.standard().find


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Calibration(WIDE_CAMERA), settings=ONE_THREAD)


@pytest.fixture(scope="module")
def pairs(pipeline):
    found = []
    for seed in range(16):
        placements = spread_out(seed)
        parts = pipeline.detect(photograph(placements, colour=SURFACES[seed % 4], seed=seed)[0])
        assert len(parts) == len(placements)
        found += [(truth, nearest(parts, truth.x_mm, truth.y_mm)) for truth in placements]
    return found


def turned_deg(truth, part):
    return heading_difference_deg(part.heading_deg, truth.heading_deg, truth.spec.kind.period_deg)


def test_positions_and_headings_through_a_wide_tilted_lens(pairs):
    assert np.percentile([np.hypot(p.x_mm - t.x_mm, p.y_mm - t.y_mm) for t, p in pairs], 95) < 0.38
    for family, limit_deg in (("screw", 1), ("nut", 2)):
        assert (
            np.percentile([abs(turned_deg(t, p)) for t, p in pairs if p.kind.family == family], 95)
            < limit_deg
        )
    assert all(
        p.heading_deg is None and p.image_heading_deg is None for _, p in pairs if p.kind.family == "washer"
    )


def test_kinds_and_sizes(pairs):
    assert np.mean([p.kind == t.spec.kind for t, p in pairs]) > 0.97
    assert np.mean([(p.size, p.length_mm) == (t.spec.size, t.spec.length_mm) for t, p in pairs]) > 0.95
    wrong = [(p.size, p.length_mm) not in ((t.spec.size, t.spec.length_mm), (None, None)) for t, p in pairs]
    assert np.mean(wrong) < 0.01


def test_sigmas_cover_the_error_about_as_often_as_they_claim(pairs):
    positions = np.abs([np.array([p.x_mm - t.x_mm, p.y_mm - t.y_mm]) / p.position_sigma_mm for t, p in pairs])
    headings = np.abs([turned_deg(t, p) / p.heading_sigma_deg for t, p in pairs if p.kind.period_deg])
    for sigmas in (positions, headings):
        assert 0.55 < np.mean(sigmas < 1) < 0.95  # a normal distribution gives 0.68
        assert np.mean(sigmas < 2) > 0.85  # and 0.95; the real errors have longer tails


def test_headings_follow_a_mirrored_machine_frame():
    mirrored = Calibration(WIDE_CAMERA, np.array([[1.0, 0, 10], [0, -1, 200]]))
    image, _ = photograph([Placement(find("hex_bolt", "M6", 20), 50, 30, 30)])
    (part,) = Pipeline(mirrored, settings=ONE_THREAD).detect(image)
    assert (part.x_mm, part.y_mm) == pytest.approx((60, 170), abs=0.3)
    assert part.heading_deg == pytest.approx(330, abs=1)


def test_a_cut_part_gets_no_size_and_an_inch_part_its_own(pipeline):
    inch_nut = find("hex_nut", "1/4-20")
    x_mm, y_mm = WIDE_CAMERA.to_plane((640, 60))
    placements = [
        Placement(find("socket_cap_screw", "M5", 30), x_mm, y_mm, 90),
        Placement(inch_nut, 60, 30),
    ]
    parts = sorted(pipeline.detect(photograph(placements)[0]), key=lambda part: part.whole)
    assert [(p.kind.family, p.whole, p.size, p.length_mm) for p in parts] == [
        ("screw", False, None, None),
        ("nut", True, "1/4-20", None),
    ]
    assert parts[1].measured_width_mm == pytest.approx(11.11, abs=0.3)


def test_touching_parallel_screws_stay_two(pipeline):
    screw = find("pan_head_screw", "M4", 30)
    parts = pipeline.detect(photograph([Placement(screw, 60, 40, 45), Placement(screw, 64.4, 35.6, 225)])[0])
    assert sorted(part.heading_deg for part in parts) == pytest.approx([45, 225], abs=1.5)


def test_a_screw_on_its_head_has_no_heading(pipeline):
    (part,) = pipeline.detect(photograph([Placement(find("hex_bolt", "M8", 12), 100, 55, upended=True)])[0])
    assert (part.kind.family, part.heading_deg, part.size) == ("screw", None, None)


def test_a_frame_of_another_size_is_refused_with_both_sizes(pipeline):
    with pytest.raises(UserError, match=r"(?s)(?=.*640x360)(?=.*1280x720)"):
        pipeline.detect(np.zeros((360, 640, 3), np.uint8))


def test_any_size_and_depth_of_picture_gives_the_same_parts():
    image, _ = photograph(spread_out(1))
    pipeline = Pipeline(settings=ONE_THREAD)
    expected = np.array([part.outline[:2] for part in pipeline.detect(image)])
    for picture, scale in (
        (cv2.resize(image, None, fx=2.7, fy=2.7), 2.7),
        (image.astype(np.uint16) * 257, 1),
        (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 1),
    ):
        found = np.array([part.outline[:2] for part in pipeline.detect(picture)]) / scale
        assert len(found) == len(expected) == 12
        assert np.linalg.norm(found[:, None] - expected, axis=2).min(axis=0).max() < 2
    assert (
        pipeline.detect(np.zeros((1, 1), np.uint8)) == pipeline.detect(np.zeros((3, 5000, 3), np.uint8)) == []
    )


def test_the_second_look_finds_headings_in_plain_upright_boxes():
    """As behind a stock YOLO that gives only families and boxes."""
    measurer = Measurer.of(OnnxNetwork(SHIPPED["gauge"], 1), Catalogue.standard(), Calibration(WIDE_CAMERA))
    misses_deg = []
    for seed in range(5):
        image, drawn = photograph(spread_out(seed)[:6])
        boxes = np.array([part.box for part in drawn])
        outlines = np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:], np.zeros(6)])
        found = Detections(
            FAMILY_KINDS, np.ones(6), np.eye(3)[[0] * 6], boxes, outlines, np.full(6, np.nan), oriented=False
        )
        misses_deg += [
            abs(turned_deg(t.placement, p))
            for t, p in zip(drawn, measurer.measure(image, found), strict=True)
        ]
    assert np.percentile(misses_deg, 90) < 1


@pytest.mark.parametrize("name", [("hex_nut", "M8"), ("flat_washer", "M8"), ("socket_cap_screw", "M6", 20)])
@pytest.mark.parametrize("focal_px", [1000, 2000])
def test_a_close_up_is_one_part(name, focal_px):
    image, _ = photograph(
        [Placement(find(*name), 0, 0, 25)], Camera.looking_at((640, 480), focal_px, 150, tilt_deg=8)
    )
    assert [part.kind.name for part in Pipeline(settings=ONE_THREAD).detect(image)] == [name[0]]


def test_a_part_outside_the_calibrated_area_has_no_millimetres_and_is_not_picked():
    image, _ = photograph(spread_out(0))
    width, height = WIDE_CAMERA.image_size
    folding = replace(WIDE_CAMERA, distortion=np.array([-0.5, 0, 0, 0, 0]))
    left_half = np.array([(0, 0), (width / 2, 0), (width / 2, height), (0, height)])
    pipeline = Pipeline(Calibration(folding, covered_px=left_half), settings=ONE_THREAD)
    scenes = [pipeline.step(image, frame / 30) for frame in range(6)]
    for parts in (pipeline.detect(image), scenes[-1].parts):
        outside = [part for part in parts if part.outline[0] > width / 2 + 1]
        assert {(part.x_mm, part.size, part.pickable) for part in outside} == {(None, None, False)}
        assert {part.x_mm is None for part in parts if part.outline[0] < width / 2} == {False}

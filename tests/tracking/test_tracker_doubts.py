"""What the tracker makes of false alarms, wrong looks, and marks that may be obstacles."""

from dataclasses import replace

import numpy as np
import pytest
from ideal_stream import BOLT, NUT, SCREW, WASHER, Stream, find

from boltseye.datasets.rendering.renderer import Placement
from boltseye.parts.kinds import KIND_BY_NAME
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.optics import CAMERA

pytestmark = pytest.mark.usefixtures("no_missed_detections")


def test_a_false_alarm_that_once_passes_for_a_part_is_no_obstacle():
    stream, smudge = Stream(), replace(SCREW, x_mm=150, y_mm=15, upended=True)
    measure, scores, reported = stream.measurer.measure, iter([0.45, 0.57]), []

    def judge(image, detections):
        parts = measure(image, detections)
        return [part if part.height_mm else replace(part, score=next(scores, 0.45)) for part in parts]

    stream.measurer.measure = judge
    stream.show([smudge, WASHER], 6)
    for _ in range(150):
        reported += stream.show([smudge, WASHER], head=HeadPose(20, 45, 30, 0))  # or the tray would rest
    assert next(scores, None) is None
    assert not any(part.obstacle for part in reported)


@pytest.mark.parametrize(("side_px", "whole"), [(25, False), (25, True), (40, False)])
def test_a_doubtful_mark_is_an_obstacle_unless_it_is_a_speck_at_the_pictures_edge(side_px, whole):
    stream = Stream()
    measure = stream.measurer.measure

    def judge(image, detections):
        parts = measure(image, detections)
        sides = side_px, side_px, 0
        return [replace(part, score=0.7, whole=whole, outline=part.outline[:2] + sides) for part in parts]

    stream.measurer.measure = judge
    (mark,) = stream.show([replace(SCREW, upended=True)], 10)
    assert mark.obstacle == (whole or side_px > 25) and not mark.pickable


def test_a_standing_screw_that_the_pictures_edge_cuts_is_soon_an_obstacle():
    edge_mm = CAMERA.to_plane(np.array([(4.0, 360.0)]), SCREW.spec.axis_mm / 2)[0]
    stream, cut = Stream(), replace(SCREW, x_mm=edge_mm[0], y_mm=edge_mm[1], upended=True)
    (part,) = [part for part in stream.show([cut, WASHER], 8) if not part.whole]
    assert part.obstacle


@pytest.mark.parametrize("belt", [0, 40])
def test_a_false_alarm_is_neither_reported_nor_looked_at_again_and_again(belt):
    stream, looks = Stream(), []
    measure, smudge = stream.measurer.measure, replace(WASHER, x_mm=150, y_mm=10)

    def judge(image, detections):
        parts = measure(image, detections)
        looks.extend(part for part in parts if part.y_mm < 15)
        return [replace(part, score=0.2) if part.y_mm < 15 else part for part in parts]

    stream.measurer.measure = judge
    for frame in range(30):  # it flickers, and stays put on the lens while the belt runs
        still = replace(smudge, x_mm=150 - stream.travel_mm - belt * stream.interval_s)
        stream.show([SCREW, NUT, WASHER, *[still] * (frame % 7 != 6)], belt=belt)
    stream.assert_found([SCREW, NUT, WASHER], within_mm=0.3)
    assert len(looks) <= 4


@pytest.mark.parametrize("echo", [replace(SCREW, y_mm=50.3), Placement(find("hex_nut", "M4"), 50, 39.5)])
def test_a_second_box_on_a_part_or_on_its_head_does_not_block_it(echo):
    stream = Stream()
    stream.show([echo, SCREW, NUT], 12)
    stream.assert_found([SCREW, NUT], within_mm=0.45)


def test_one_wrong_look_does_not_change_the_kind():
    stream, wrong = Stream(), KIND_BY_NAME["spring_washer"]
    stream.show([WASHER], 60)
    measure, before = stream.measurer.measure, stream.measurer.looks
    stream.measurer.measure = lambda *seen: [replace(part, kind=wrong) for part in measure(*seen)]
    while stream.measurer.looks == before:
        stream.show([WASHER])
    stream.measurer.measure = measure
    assert stream.at(WASHER).kind == WASHER.spec.kind


def test_a_nut_in_place_of_a_trays_only_obstacle_becomes_pickable():
    stream = Stream()
    standing = replace(BOLT, upended=True)
    assert [part.obstacle for part in stream.show([standing], 30)] == [True]
    nut = replace(NUT, x_mm=BOLT.x_mm, y_mm=BOLT.y_mm)
    stream.show([nut], 30)
    assert stream.at(nut).pickable


@pytest.mark.parametrize(("score", "is_ignored"), [(0.35, True), (0.9, False)])
def test_a_weak_false_alarm_that_flickers_beside_a_belt_is_seldom_looked_at(score, is_ignored):
    stream = Stream()
    detect, measure = stream.measurer.detect, stream.measurer.measure
    slot = Placement(find("hex_nut", "M3"), 90, 98)
    slot_looks_s = []

    def detect_with_slot(shot):
        flickers = [slot] if round(15 * stream.time_s) % 5 == 0 else []
        image, found = detect(replace(shot, placements=[*shot.placements, *flickers]))
        found.scores[found.outlines[:, 1] < 100] = score
        return image, found

    def dismiss_slot(image, found):
        slot_looks_s.extend(stream.time_s for y_px in found.outlines[:, 1] if y_px < 100)
        return [part.changed(score=0.1) if part.outline[1] < 100 else part for part in measure(image, found)]

    stream.measurer.detect = detect_with_slot
    stream.measurer.measure = dismiss_slot
    stream.show([SCREW, NUT, WASHER], frames=60, belt=20)
    stream.assert_found([SCREW, NUT, WASHER], within_mm=0.4)
    assert (0 < len(slot_looks_s) <= 2) if is_ignored else len(slot_looks_s) > 2


@pytest.mark.parametrize("head_y_mm", range(30, 46, 3))
def test_an_obstacle_that_rides_along_the_gantrys_edge_keeps_its_place(head_y_mm):
    stream = Stream()
    screw = replace(SCREW, x_mm=-15, y_mm=55, upended=True)
    parts = [screw, replace(NUT, x_mm=-10, y_mm=90)]
    stream.show(parts, 9, belt=50)
    for _ in range(22):
        shown = stream.show(parts, belt=50, head=HeadPose(65, head_y_mm, 30, 0))
        assert any(part.obstacle and stream.miss_mm(part, screw) < 10 for part in shown)


@pytest.mark.parametrize("belt", [15, 25])
def test_an_obstacle_stays_one_as_the_belt_takes_it_over_the_pictures_edge(belt):
    stream = Stream()
    screw = replace(SCREW, x_mm=165, y_mm=55, upended=True)
    parts = [screw, replace(NUT, x_mm=40, y_mm=90)]
    stream.show(parts, 10, belt=belt)
    shown = []
    while stream.travel_mm < 45:
        shown += [part for part in stream.show(parts, belt=belt) if part.x_mm > 150]
    assert not all(part.whole for part in shown) and all(part.obstacle for part in shown)

"""The tracker follows a belt by the parts that ride on it."""

from dataclasses import replace

import numpy as np
import pytest
from ideal_stream import NUT, SCREW, TRAY, WASHER, Stream, ids

from boltseye.detection.outlines import corners_of
from boltseye.scene import Pause

pytestmark = pytest.mark.usefixtures("no_missed_detections")


@pytest.mark.parametrize(("belt", "frames_per_s"), [(10, 15), (50, 15), (-20, 30), (70, 5)])
def test_a_belt_gives_its_velocity_and_keeps_ids(belt, frames_per_s):
    stream, parts = Stream(frames_per_s), [SCREW, NUT, WASHER]
    first = stream.show(parts, belt=belt)
    assert ids(stream.show(parts, round(0.7 * frames_per_s), belt=belt)) == ids(first)
    stream.assert_found(parts, within_mm=0.35)
    assert stream.at(NUT).velocity == pytest.approx((belt, 0), abs=0.6)


def test_a_belt_that_starts_and_stops_is_followed():
    stream = Stream()
    first = stream.show(TRAY, 10)
    assert not any(part.pickable for part in stream.show(TRAY, belt=80))
    stream.show(TRAY, 11, belt=80)
    assert stream.at(NUT).pickable and stream.at(NUT).velocity == pytest.approx((80, 0), abs=1)
    assert ids(stream.show(TRAY, 12)) == ids(first)
    stream.assert_found(TRAY, within_mm=0.3)
    assert stream.at(NUT).velocity == (0, 0)


def test_a_belt_that_starts_under_a_single_part_is_followed():
    stream = Stream()
    stream.show([SCREW], 15)
    stream.show([SCREW], 18, belt=50)
    stream.assert_found([SCREW], within_mm=0.4)
    assert stream.at(SCREW).velocity == pytest.approx((50, 0), abs=1)


def test_a_stray_detection_of_a_single_part_is_not_taken_for_a_jolt():
    stream = Stream()
    stream.show([NUT], 15, belt=50)
    for y_mm in (31.2, 30, 30):
        stream.show([replace(NUT, y_mm=y_mm)], belt=50)
    assert stream.at(NUT).velocity == pytest.approx((50, 0), abs=1)


@pytest.mark.parametrize(("told_ms", "right"), [(30, True), (0, False)])
def test_a_rolling_shutter_is_allowed_for(told_ms, right):
    stream, parts = (
        Stream(readout_ms=told_ms),
        [replace(NUT, x_mm=10, y_mm=5), replace(WASHER, x_mm=10, y_mm=98)],
    )
    stream.show(parts, 15, belt=100, readout_ms=30)
    misses_mm = [min(stream.miss_mm(part, one) for part in stream.parts) for one in parts]
    assert max(misses_mm) < 0.3 if right else min(misses_mm) > 0.9


def test_parts_that_stream_past_get_one_id_each_and_leave_nothing_behind():
    queue = [replace(TRAY[n % 4], x_mm=-40 - 25 * n, y_mm=20 + 30 * (n % 3)) for n in range(16)]
    stream, pickable, most = Stream(), set(), 0
    for _ in range(110):
        parts = stream.show(queue, belt=100)
        pickable |= ids(part for part in parts if part.pickable)
        most = max(most, len(stream.pipeline.stream.tracker))
        outlines = np.reshape([part.outline for part in parts if part.pickable], (-1, 5))  # boxes are noisy
        assert all(0 < x_px < 1280 for x_px in corners_of(outlines)[..., 0].ravel())
    assert len(pickable) == 16 and most <= 10 and len(stream.pipeline.stream.tracker) == 0


def test_a_lone_part_on_a_belt_keeps_its_place_though_its_detection_creeps():
    stream = Stream()
    rough_positions = stream.measurer.rough_positions

    def creeping(detections):  # as the detector's box of a wood screw may, by 1 mm/s
        return rough_positions(detections) - (stream.time_s, 0)

    stream.measurer.rough_positions = creeping
    stream.show([SCREW], 10, belt=50)
    misses_mm = [stream.miss_mm(*stream.show([SCREW], belt=50), SCREW) for _ in range(25)]
    assert max(misses_mm) < 0.7


@pytest.mark.parametrize(("height_mm", "is_often"), [(2.6, True), (None, False)])
def test_only_a_part_of_known_height_gets_a_belts_extra_looks(height_mm, is_often):
    """Under the lens a stack may look like one part, so every look is a chance to mistake it."""
    stream = Stream()
    measure = stream.measurer.measure
    looks = []

    def counting(*seen):
        parts = measure(*seen)
        looks.extend(part for part in parts if part.family == "nut")
        return [part.changed(height_mm=height_mm) if part.family == "nut" else part for part in parts]

    stream.measurer.measure = counting
    parts = [replace(NUT, x_mm=10), replace(WASHER, x_mm=10)]
    stream.show(parts, 15, belt=50)
    looks.clear()
    stream.show(parts, 30, belt=50)
    assert len(looks) >= 4 if is_often else len(looks) <= 2


@pytest.mark.parametrize("parts", [[NUT], TRAY], ids=["one part", "four"])
def test_picking_pauses_in_the_first_frame_that_shows_a_belt_stopped(parts):
    stream = Stream()
    stream.show(parts, 12, belt=50)
    assert stream.pause is None and stream.at(NUT).pickable
    stream.show(parts)
    assert stream.pause == Pause.BELT_CHANGING and not any(part.pickable for part in stream.parts)
    stream.show(parts, 20)
    assert stream.pause is None and stream.at(NUT).pickable and stream.at(NUT).velocity == (0, 0)


@pytest.mark.parametrize("mm_per_s", [5, 10, 40])
def test_a_standing_screw_that_is_half_in_the_picture_is_an_obstacle_once_the_belt_stops(mm_per_s):
    frames = 45
    travel_mm = mm_per_s * frames / 15
    screw = replace(SCREW, x_mm=-6.7 - travel_mm, y_mm=78, upended=True)
    parts = [screw, *(replace(one, x_mm=one.x_mm + 60 - travel_mm) for one in TRAY)]
    stream = Stream()
    assert not any(part.obstacle for part in stream.show(parts, frames, belt=mm_per_s))
    assert any(part.obstacle for part in stream.show(parts, 50))  # a slow belt's stop shows late

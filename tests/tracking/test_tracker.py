"""The tracker is shown known truth, with noise and occlusion, and must give it back."""

from dataclasses import replace

import numpy as np
import pytest

from boltseye.datasets.rendering.renderer import Placement
from boltseye.detection.outlines import corners_of
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KIND_BY_NAME, heading_difference_deg
from boltseye.pipeline import Settings
from boltseye.scene import Pause
from boltseye.simulation import ideal
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.optics import CAMERA, Shot
from boltseye.tracking import rest

find = Catalogue.standard().find
SCREW = Placement(find("socket_cap_screw", "M5", 25), 50, 50, 90)
NUT = Placement(find("hex_nut", "M6"), 90, 30, 59.9)
WASHER = Placement(find("flat_washer", "M4"), 100, 75)
BOLT = Placement(find("hex_bolt", "M8", 20), 20, 85, 200)
TRAY = [SCREW, NUT, WASHER, BOLT]


@pytest.fixture(autouse=True)
def no_missed_detections(monkeypatch):
    monkeypatch.setattr(ideal, "MISS_RATE", 0)


class Stream:
    def __init__(self, frames_per_s=15, calibrated=True, **settings):
        self.measurer = ideal.IdealMeasurer(
            Calibration(CAMERA) if calibrated else None, np.random.default_rng(0)
        )
        self.pipeline = ideal.IdealPipeline(self.measurer, Settings(**settings))
        self.time_s, self.interval_s, self.travel_mm = 0.0, 1 / frames_per_s, 0.0

    def show(self, placements, frames=1, head=None, belt=0.0, readout_ms=0.0):
        """The parts after so many frames. Placements ride on the belt."""
        for _ in range(frames):
            self.time_s += self.interval_s
            self.travel_mm += belt * self.interval_s
            moved = [replace(one, x_mm=one.x_mm + self.travel_mm) for one in placements]
            scene = self.pipeline.step(Shot(moved, head, belt, readout_ms), self.time_s)[1]
            self.parts, self.pause = scene.parts, scene.pause
        return self.parts

    def miss_mm(self, part, placement):
        return np.hypot(part.x_mm - self.travel_mm - placement.x_mm, part.y_mm - placement.y_mm)

    def at(self, placement):
        (part,) = [part for part in self.parts if self.miss_mm(part, placement) < 1]
        return part

    def assert_found(self, placements, within_mm=0.15):
        assert len(self.parts) == len(placements)
        for placement in placements:
            part, spec = self.at(placement), placement.spec
            assert (part.kind, part.size, part.length_mm) == (spec.kind, spec.size, spec.length_mm)
            assert part.pickable and self.miss_mm(part, placement) < within_mm
            if period_deg := spec.kind.period_deg:
                assert abs(heading_difference_deg(part.heading_deg, placement.heading_deg, period_deg)) < 1


def ids(parts):
    return {part.track_id for part in parts}


@pytest.mark.parametrize(("frames_per_s", "frames"), [(15, 8), (1, 2)])
def test_a_tray_is_reported_at_once_and_pickable_once_confirmed(frames_per_s, frames):
    stream = Stream(frames_per_s)
    first = stream.show(TRAY)
    assert len(ids(first)) == 4 and not any(part.pickable for part in first)
    assert ids(stream.show(TRAY, frames - 1)) == ids(first)
    stream.assert_found(TRAY)
    assert {part.velocity for part in stream.parts} == {(0, 0)}


def test_settled_parts_are_seldom_looked_at_but_never_forgotten(monkeypatch):
    monkeypatch.setattr(rest, "LONGEST_REST_S", 0)  # as when something in the picture never keeps still
    stream = Stream()
    stream.show(TRAY, 10)
    before = stream.measurer.looks
    stream.show(TRAY, 90)
    assert len(TRAY) <= stream.measurer.looks - before <= 0.03 * 90 * len(TRAY)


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


@pytest.mark.parametrize("belt", [0, 20])
def test_a_track_outlives_the_gantry_which_is_itself_never_pickable(belt):
    stream = Stream()
    before = {part.track_id: part for part in stream.show(TRAY, 15, belt=belt)}
    hidden = set()
    for y_mm in [*range(-30, 50, 8), *[50] * 12, *range(50, 140, 8)]:
        parts = stream.show(TRAY, head=HeadPose(60, y_mm, 30, 0), belt=belt)
        assert ids(part for part in parts if part.pickable) <= set(before) <= ids(parts)
        assert all(
            part.length_mm == before[part.track_id].length_mm for part in parts if part.track_id in before
        )
        hidden |= ids(part for part in parts if not part.whole and not part.pickable)
    assert ids(stream.show(TRAY, 8, belt=belt)) == set(before) <= hidden
    stream.assert_found(TRAY, within_mm=0.3)


def test_a_screw_first_seen_half_covered_waits_until_it_is_seen_whole():
    stream = Stream()
    stream.show([SCREW], 30, head=HeadPose(140, 68, 30, 0))
    (half,) = [part for part in stream.parts if part.kind == SCREW.spec.kind]
    assert half.length_mm < 25 and not any(part.pickable for part in stream.parts)
    stream.show([SCREW], 10)
    stream.assert_found([SCREW], within_mm=0.3)


def test_a_part_that_is_taken_goes_at_once_and_frees_its_neighbour():
    stream, beside = Stream(), replace(WASHER, x_mm=58.5 + 2, y_mm=45)
    stream.show([*TRAY, beside], 10)
    assert not stream.at(SCREW).pickable and not stream.at(beside).pickable and stream.at(NUT).pickable
    stream.show(TRAY, 2)
    stream.assert_found(TRAY)


def test_the_gripper_radius_can_change_between_frames():
    stream, beside = Stream(), replace(WASHER, x_mm=58.5 + 2, y_mm=45)
    stream.show([SCREW, beside], 10)
    stream.pipeline.settings = Settings(gripper_radius_mm=1)
    assert all(part.pickable for part in stream.show([SCREW, beside]))


@pytest.mark.parametrize("others", [[], [NUT, WASHER, BOLT]])
@pytest.mark.parametrize("change", [{"x_mm": 51.3}, {"y_mm": 44}, {"heading_deg": 105}, {"heading_deg": 270}])
def test_a_nudged_part_keeps_its_id_and_not_its_pose(change, others):
    stream, nudged = Stream(), replace(SCREW, **change)
    stream.show([SCREW, *others], 12)
    track_id = stream.at(SCREW).track_id
    stream.show([nudged, *others])
    assert not stream.at(nudged).pickable and all(stream.at(other).pickable for other in others)
    stream.show([nudged, *others], 5)
    stream.assert_found([nudged, *others])
    assert stream.at(nudged).track_id == track_id


@pytest.mark.parametrize(
    ("old", "new"), [(SCREW, find("socket_cap_screw", "M5", 20)), (NUT, find("lock_nut", "M6"))]
)
def test_a_swapped_part_is_never_pickable_as_the_old_one(old, new):
    stream, swapped = Stream(), replace(old, spec=new)
    stream.show([old, WASHER], 12)
    stream.show([swapped, WASHER])
    assert not stream.at(swapped).pickable
    stream.show([swapped, WASHER], 4)
    stream.assert_found([swapped, WASHER])


def test_a_like_part_that_is_laid_near_a_hidden_one_does_not_get_its_id():
    """Or the machine, which took the first, would report it as missed."""
    stream, other = Stream(), Placement(find("hex_bolt", "M5", 25), 56, 56, 70)
    stream.show([SCREW, WASHER], 12)
    taken_id = stream.at(SCREW).track_id
    stream.show([WASHER], 3, head=HeadPose(SCREW.x_mm, SCREW.y_mm, 30, 0))
    stream.show([other, WASHER], 8)
    stream.assert_found([other, WASHER])
    assert stream.at(other).track_id != taken_id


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


def test_a_part_that_moves_by_itself_has_its_own_velocity_and_is_left_alone():
    stream, seen = Stream(), set()
    stream.show(TRAY, 10)
    for frame in range(15):
        rolling = replace(WASHER, x_mm=110 + 3 * frame, y_mm=55)
        stream.show([*TRAY, rolling])
        seen.add(stream.at(rolling).track_id)
        assert not stream.at(rolling).pickable and stream.at(NUT).pickable
    assert len(seen) == 1 and stream.at(rolling).velocity == pytest.approx((45, 0), abs=8)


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


def test_without_a_calibration_tracks_are_in_pixels_and_never_pickable():
    stream = Stream(calibrated=False)
    first = stream.show([SCREW, NUT], belt=50)
    parts = stream.show([SCREW, NUT], 12, belt=50)
    assert ids(parts) == ids(first) and not any(part.pickable or part.x_mm for part in parts)
    nut_px, later_px = CAMERA.project([(NUT.x_mm + stream.travel_mm + mm, NUT.y_mm, 2.6) for mm in (0, 1)])
    (nut,) = [part for part in parts if part.kind == NUT.spec.kind]
    assert nut.outline[:2] == pytest.approx(nut_px + 0.5, abs=3)
    assert nut.velocity == pytest.approx(50 * (later_px - nut_px), abs=8)


def test_a_tray_rests_though_only_the_second_look_finds_a_part_cut():
    stream = Stream()
    measure = stream.measurer.measure
    stream.measurer.measure = lambda *seen: [replace(part, whole=False) for part in measure(*seen)]
    (screw,) = stream.show([SCREW], 30)
    assert stream.pipeline.stream.tracker.at_rest and not screw.pickable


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


def test_a_nut_in_place_of_a_trays_only_obstacle_becomes_pickable():
    stream = Stream()
    standing = replace(BOLT, upended=True)
    assert [part.obstacle for part in stream.show([standing], 30)] == [True]
    nut = replace(NUT, x_mm=BOLT.x_mm, y_mm=BOLT.y_mm)
    stream.show([nut], 30)
    assert stream.at(nut).pickable


@pytest.mark.parametrize("parts", [[NUT], TRAY], ids=["one part", "four"])
def test_picking_pauses_in_the_first_frame_that_shows_a_belt_stopped(parts):
    stream = Stream()
    stream.show(parts, 12, belt=50)
    assert stream.pause is None and stream.at(NUT).pickable
    stream.show(parts)
    assert stream.pause == Pause.BELT_CHANGING and not any(part.pickable for part in stream.parts)
    stream.show(parts, 20)
    assert stream.pause is None and stream.at(NUT).pickable and stream.at(NUT).velocity == (0, 0)


def test_a_neighbour_that_the_edge_cuts_keeps_its_room_through_one_miss_between_slow_frames():
    stream = Stream(frames_per_s=1)
    nut = replace(NUT, y_mm=12)
    cut = Placement(find("hex_bolt", "M5", 25), NUT.x_mm, -10, 90)
    stream.show([nut, cut], 4)
    assert not all(part.whole for part in stream.parts) and not stream.at(nut).pickable
    stream.show([nut])  # the pixels do not show it either, as when it has the colour of a shadow
    assert not stream.at(nut).pickable
    stream.show([nut], 2)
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

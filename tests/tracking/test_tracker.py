"""The tracker is shown known truth, with noise and occlusion, and must give it back."""

from dataclasses import replace

import pytest
from ideal_stream import BOLT, NUT, SCREW, TRAY, WASHER, Stream, find, ids

from boltseye.datasets.rendering.renderer import Placement
from boltseye.pipeline import Settings
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.optics import CAMERA
from boltseye.tracking import rest

pytestmark = pytest.mark.usefixtures("no_missed_detections")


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


def test_a_part_that_moves_by_itself_has_its_own_velocity_and_is_left_alone():
    stream, seen = Stream(), set()
    stream.show(TRAY, 10)
    for frame in range(15):
        rolling = replace(WASHER, x_mm=110 + 3 * frame, y_mm=55)
        stream.show([*TRAY, rolling])
        seen.add(stream.at(rolling).track_id)
        assert not stream.at(rolling).pickable and stream.at(NUT).pickable
    assert len(seen) == 1 and stream.at(rolling).velocity == pytest.approx((45, 0), abs=8)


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

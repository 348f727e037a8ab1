"""A first-timer's mistakes on the way from focus to check."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest
import sheet_photos
from live_parts import NUT, blank_frame, connected_controls, press_button, with_picture
from metrology.board_photos import exact_view, exact_views, held, mounted, photo
from workbench import (
    MACHINE_FROM_PLANE,
    MARKS_MM,
    OVER_PLANE,
    PRINTED,
    THICKNESS_MM,
    board_on_plane,
    on_machine,
)

from boltseye.errors import UserError
from boltseye.link.messages import Home, Jog, Start
from boltseye.link.wire import State
from boltseye.live import guide as guide_module
from boltseye.live.frames import Frame
from boltseye.live.guide import MAX_VIEWS, Guide
from boltseye.live.setup_path import Step
from boltseye.metrology.board import Board
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.scene import CoordinateFrame, Pause, Scene

CALIBRATED = Calibration(OVER_PLANE, board=PRINTED, thickness_mm=THICKNESS_MM)
TAUGHT = CALIBRATED.with_machine_frame(MACHINE_FROM_PLANE)


def show_nut(controls, pause=None, **changes):
    """At 100, 60 on the machine. As a still, it does not go stale on a busy computer."""
    nut = replace(NUT, track_id=7, x_mm=100, y_mm=60, **changes)
    controls.loop.publish(blank_frame(still=True), Scene(0, (nut,), CoordinateFrame.MACHINE, pause=pause))


def type_touches(setup, machine_mm):
    for mark, (x_mm, y_mm) in enumerate(np.asarray(machine_mm).tolist()):
        setup.record(mark, (x_mm, y_mm))


def calibrate(controls):
    setup = controls.setup
    setup.begin(Board(), 0)
    setup.guide.views, setup.guide.steady = exact_views(mounted())
    controls.loop.publish(blank_frame(still=True), None)
    setup.finish()
    setup.use(vouched_flat=True)


def test_a_taught_frame_is_only_replaced_by_a_taught_frame_even_across_a_restart(tmp_path):
    controls = connected_controls(tmp_path, CALIBRATED)
    type_touches(controls.setup, on_machine(MARKS_MM))
    controls.setup.teach()
    old = controls.loop.pipeline.calibration
    calibrate(controls)
    assert controls.loop.pipeline.calibration is old
    with pytest.raises(UserError, match="at least 3"):  # the old touches went with the old calibration
        controls.setup.teach()
    with pytest.raises(UserError, match="finish a calibration"):
        controls.command(Start())

    controls = connected_controls(tmp_path, old)
    controls.setup.resume()
    type_touches(controls.setup, [(30, 20), (150, 20), (150, 100)])
    controls.setup.teach()
    new = Calibration.load(controls.store.calibration)
    assert new.to_machine((0, 80)) == pytest.approx((30, 100))
    assert new.camera.position_mm == pytest.approx(mounted().position_mm, abs=1)
    assert controls.loop.pipeline.calibration.to_json() == new.to_json() and not controls.loop.detour
    assert Calibration.load(controls.store.earlier_calibrations[0]).to_json() == old.to_json()


def test_a_taught_file_that_is_not_in_use_is_not_replaced_either(tmp_path):
    TAUGHT.save(tmp_path / "calibration.json")
    calibrate(connected_controls(tmp_path, None))
    assert Calibration.load(tmp_path / "calibration.json").taught


def test_touches_outlast_a_restart_only_under_their_own_calibration(tmp_path):
    type_touches(connected_controls(tmp_path, CALIBRATED).setup, on_machine(MARKS_MM))
    assert all(connected_controls(tmp_path, CALIBRATED).setup.teaching.touches)
    assert not any(connected_controls(tmp_path, replace(CALIBRATED, camera=mounted())).setup.teaching.touches)


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', '{"version": 9}'])
def test_a_damaged_setup_file_is_named_and_blocks_nothing(tmp_path, text):
    (tmp_path / "setup.json").write_text(text)
    controls = connected_controls(tmp_path, TAUGHT)
    assert "setup.json" in controls.remarks()[0] and controls.setup.step == Step.CHECK


def test_a_bare_scale_cannot_be_taught(tmp_path):
    setup = connected_controls(tmp_path, Calibration(Camera.from_scale((1280, 720), 0.2))).setup
    with pytest.raises(UserError, match="finish a calibration"):
        setup.record(0, (0, 0))


def test_a_file_without_its_board_is_taught_once_that_is_stated(tmp_path):
    controls = connected_controls(tmp_path, Calibration(OVER_PLANE))
    with pytest.raises(UserError, match="no such mark"):
        controls.setup.record(0, (0, 0))
    controls.setup.state_board(PRINTED, THICKNESS_MM)
    type_touches(controls.setup, on_machine(MARKS_MM))
    controls.setup.teach()
    assert controls.loop.pipeline.calibration.machine_from_plane == pytest.approx(MACHINE_FROM_PLANE)


def test_a_machine_is_taught_on_the_sheets_corner_markers(tmp_path):
    controls = connected_controls(tmp_path, None)
    camera = sheet_photos.mounted()
    controls.loop.publish(Frame(sheet_photos.sheet_photo(camera, scale=0.96), 0, still=True), None)
    controls.use_sheet(ruler_mm=144)
    inner_corners_mm = 0.96 * np.array([(-117, -77), (117, -77), (117, 77), (-117, 77)])
    type_touches(controls.setup, on_machine(inner_corners_mm))
    controls.setup.teach()
    saved = Calibration.load(controls.store.calibration)
    seen_mm = saved.to_machine(saved.camera.to_plane(camera.project((70, -40, 0))))
    assert seen_mm == pytest.approx(on_machine((70, -40)), abs=0.2)


def test_nothing_is_recorded_until_the_head_is_homed_and_at_rest(tmp_path):
    controls = with_picture(connected_controls(tmp_path, CALIBRATED))
    line = controls.loop.line
    line.port.sorter.push_head((250, 130, 0))  # so that homing takes long
    for command, cause in [(None, "press Home"), (Home(), "still homing"), (Jog(dx_mm=200), "still moving")]:
        if isinstance(command, Jog):
            assert line.serve_until(lambda: line.session.status.state == State.READY, 60)
        if command:
            controls.command(command)
        with pytest.raises(UserError, match=cause):
            controls.setup.record(0)


def test_the_marks_follow_a_board_that_was_moved(tmp_path):
    controls = connected_controls(tmp_path, CALIBRATED)
    controls.loop.publish(Frame(board_on_plane(shift_mm=(6, -3)), 0, still=True), None)
    with pytest.raises(UserError, match="has moved"):
        controls.setup.record(0, (0, 0))
    type_touches(controls.setup, on_machine(MARKS_MM + np.array((6, -3))))
    controls.setup.teach()
    taught_mm = controls.loop.pipeline.calibration.to_machine(MARKS_MM)
    assert taught_mm == pytest.approx(on_machine(MARKS_MM), abs=0.1)


def test_the_check_catches_teaching_from_the_wrong_corner_and_nothing_is_picked_on_it(tmp_path):
    controls = connected_controls(tmp_path, CALIBRATED)
    setup = controls.setup
    type_touches(setup, np.roll(on_machine(MARKS_MM), 2, axis=0))
    setup.teach()
    show_nut(controls)
    setup.aim_at_mark(1)
    assert controls.loop.line.port.sorter.head[:3] == pytest.approx((*on_machine(MARKS_MM[3]), 30), abs=0.1)
    with pytest.raises(UserError, match="still at the top"):
        setup.confirm_target()  # a hasty tap would say that it missed by nothing
    setup.origin = "Using the saved calibration (taught)."
    assert setup.origin in controls.remarks()
    setup.confirm_target(tuple(on_machine(MARKS_MM[1])))
    assert "(taught)" not in str(controls.remarks())
    saved = Calibration.load(controls.store.calibration)
    assert not saved.taught and saved.check_miss_mm > 100 and not any(setup.teaching.touches)
    with pytest.raises(UserError, match="teach"):
        controls.command(Start())


def test_teaching_again_does_not_end_the_pause_of_a_camera_that_has_moved(tmp_path):
    controls = connected_controls(tmp_path, TAUGHT)
    type_touches(controls.setup, on_machine(MARKS_MM))
    show_nut(controls, Pause.CAMERA_MOVED)
    with pytest.raises(UserError, match="camera has moved"):
        controls.setup.teach()


def test_a_stop_ends_the_whole_of_a_hover(tmp_path):
    controls = connected_controls(tmp_path, TAUGHT)
    line = controls.loop.line
    show_nut(controls)

    def stop_while_homing():
        line.serve_until(lambda: line.session.status.state == State.HOMING, 30)
        controls.stop()

    threading.Thread(target=stop_while_homing).start()
    with pytest.raises(UserError, match=r"was stopped|does not answer"):
        controls.setup.aim_at_part(7)
    pulses = line.port.sorter.pulses
    line.serve_until(lambda: False, 0.3)
    assert line.port.sorter.pulses - pulses < 1000 and line.port.sorter.head.x_mm < 0
    assert controls.setup.target is None


def test_the_guide_keeps_a_board_only_at_rest_and_only_once():
    guide = Guide(Board(), 0)
    picture = photo(mounted(size=(640, 360)))
    counts = []
    for shift_px in (0, 6, 6, 6):
        guide.see(Frame(np.roll(picture, shift_px, axis=1), 0))
        counts.append(len(guide.views))
    assert counts == [0, 0, 1, 1]
    guide.see(Frame(np.zeros_like(picture), 0))
    with pytest.raises(UserError, match="lay the board flat"):
        guide.finish()


def test_forty_flat_views_are_not_enough_and_tilted_ones_are_still_taken(monkeypatch):
    camera = mounted(tilt_deg=0)
    rng = np.random.default_rng(0)
    flat = [exact_view(each, rng) for each in held(camera, MAX_VIEWS, tilts_deg=(0, 0))]
    tilted, plane = exact_views(camera, seed=1, count=8)
    guide = Guide(Board(), 0, tuple(flat))
    for view in [flat[0], *tilted, plane]:
        monkeypatch.setattr(guide_module, "find_board", lambda *_, view=view: view)
        guide.see(blank_frame(still=True))
        assert view is not flat[0] or guide.hint.startswith("Lift")
    guide.finish()
    assert len(guide.views) == MAX_VIEWS
    assert guide.solution.calibration.camera.position_mm == pytest.approx(camera.position_mm, abs=1)


@pytest.mark.parametrize(("lean_deg", "confirmed"), [(0, True), (2, False)])
def test_a_second_view_confirms_only_a_board_that_lay_flat(lean_deg, confirmed):
    views, plane = exact_views(mounted())
    turned = Camera.looking_at((1280, 720), 1, 1, tilt_deg=lean_deg, roll_deg=90).rotation * [[1], [-1], [-1]]
    middle_mm = np.array([60, 40, 0])
    second = exact_view(
        mounted(), np.random.default_rng(1), fault=lambda points: (points - middle_mm) @ turned.T + middle_mm
    )
    guide = Guide(Board(), 0, (*views, second))
    guide.steady = plane
    guide.finish()
    assert guide.flat == confirmed


def test_only_two_parts_that_were_seen_since_the_bump_can_end_its_pause(tmp_path):
    controls = connected_controls(tmp_path, TAUGHT)
    setup = controls.setup
    show_nut(controls)
    setup.aim_at_part(7)
    show_nut(controls, Pause.CAMERA_MOVED)
    with pytest.raises(UserError, match="camera has moved"):
        setup.confirm_target((100, 60))
    setup.aim_at_mark(1)
    with pytest.raises(UserError, match="camera has moved"):
        setup.confirm_target(setup.target.machine_mm)
    for _ in range(2):
        setup.aim_at_part(7)
        with pytest.raises(UserError, match="check another one"):
            setup.confirm_target((100.1, 60))
    show_nut(controls, Pause.CAMERA_MOVED, outline=(900, 500, 20, 20, 0))
    setup.aim_at_part(7)
    setup.confirm_target((100.1, 60))
    assert setup.step == Step.DONE


def test_the_check_does_not_move_the_tip_past_a_standing_screw(tmp_path):
    controls = connected_controls(tmp_path, TAUGHT)
    show_nut(controls, obstacle=True)
    with pytest.raises(UserError, match="stand on end"):
        controls.setup.aim_at_part(7)
    head = controls.setup.head
    with pytest.raises(UserError, match="stand on end"):
        head.hover(170, 95, [(100, 60)])
    assert controls.loop.line.port.sorter.head.x_mm < 0
    head.hover(40, 95, [(100, 60)])


@pytest.mark.parametrize(
    ("at_rest", "started"), [(State.READY, State.SORTING), (State.UNHOMED, State.HOMING)]
)
def test_cancelling_a_calibration_does_not_let_a_machine_loose_that_its_button_has_started(
    tmp_path, at_rest, started
):
    controls = with_picture(connected_controls(tmp_path, TAUGHT))
    line, sorter = controls.loop.line, controls.loop.line.port.sorter
    if at_rest == State.READY:
        line.order(Home())
        assert line.serve_until(lambda: sorter.state == State.READY, 60)
    controls.setup.begin(Board(), 0)
    press_button(sorter)
    assert sorter.state == started
    controls.setup.cancel()
    line.offer(Scene(time.perf_counter(), (), CoordinateFrame.MACHINE), 30)
    sorter.run_until(sorter.time_s + 1)
    assert sorter.state == at_rest


def test_a_refused_homing_says_what_is_in_the_way(tmp_path):
    line = with_picture(connected_controls(tmp_path, TAUGHT)).loop.line
    hidden = replace(NUT, track_id=3, obstacle=True, occluded=True)
    line.offer(Scene(time.perf_counter(), (hidden,), CoordinateFrame.MACHINE), patience_s=5)
    with pytest.raises(UserError, match="standing part"):
        line.order(Home())


def test_a_homing_that_is_barred_during_set_up_names_a_way_out(tmp_path):
    controls = with_picture(connected_controls(tmp_path, TAUGHT))
    line = controls.loop.line
    hidden = replace(NUT, track_id=3, obstacle=True, occluded=True)
    line.offer(Scene(time.perf_counter(), (hidden,), CoordinateFrame.MACHINE), patience_s=5)
    controls.setup.begin(Board(), 0)
    with pytest.raises(UserError, match="cancel Set-up"):
        controls.command(Home())
    controls.setup.cancel()
    line.offer(Scene(time.perf_counter(), (), CoordinateFrame.MACHINE), patience_s=5)
    controls.command(Home())
    assert line.port.sorter.state == State.HOMING

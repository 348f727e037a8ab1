from dataclasses import replace

import cv2
import numpy as np
import pytest
from metrology.board_photos import LENSES, bowed, exact_view, exact_views, frame_errors_mm, held, mounted

from boltseye.errors import UserError
from boltseye.metrology.board import Board
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.lens import fit_lens
from boltseye.metrology.solver import solve

TRUTH = mounted()
VIEWS, PLANE = exact_views(TRUTH)


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize("seed", range(3))
def test_recovers_a_known_camera_over_the_whole_frame(lens, seed):
    truth = mounted(lens, tilt_deg=5 * seed, roll_deg=130 * seed)
    solution = solve(*exact_views(truth, seed, noise_px=0.03))
    camera = solution.calibration.camera
    assert camera.matrix.diagonal() == pytest.approx(truth.matrix.diagonal(), rel=0.001)
    assert np.median(frame_errors_mm(camera, truth)) < 0.01
    assert frame_errors_mm(camera, truth).max() < 0.1
    assert not solution.dropped


def test_agrees_with_opencv_where_the_photos_settle_everything():
    points, pixels = (
        [np.float32(view.points_mm) for view in VIEWS],
        [np.float32(view.pixels) for view in VIEWS],
    )
    _, matrix, distortion, _, _ = cv2.calibrateCamera(points, pixels, TRUTH.image_size, None, None)
    lens = fit_lens(VIEWS).shared
    assert lens[:4] == pytest.approx(matrix[[0, 1, 0, 1], [0, 1, 2, 2]], abs=0.2)
    assert lens[4:9] == pytest.approx(distortion.ravel(), abs=0.002)


def test_pixels_need_not_be_square():
    truth = replace(TRUTH, matrix=TRUTH.matrix * [[1, 1, 1], [1, 0.75, 1], [1, 1, 1]])
    assert solve(*exact_views(truth)).calibration.camera.matrix == pytest.approx(truth.matrix, abs=1.5)


@pytest.mark.parametrize("reach", [0.8, 0.3])
def test_the_expected_error_is_the_real_one_on_average(reach):
    truth = mounted("wide")
    solutions = [solve(*exact_views(truth, seed, count=8, reach=reach)) for seed in range(20)]
    ratios = np.array([frame_errors_mm(each.calibration.camera, truth) / each.error_mm for each in solutions])
    assert 0.8 < np.sqrt((ratios**2).mean()) < 1.25
    assert (ratios < 2).mean() > 0.93


def test_the_lens_stays_tame_and_says_so_in_corners_that_no_photo_reached():
    truth = mounted(field_mm=400)
    for seed in range(4):
        solution = solve(*exact_views(truth, seed, reach=0.2))
        errors_mm = frame_errors_mm(solution.calibration.camera, truth)
        middle_mm, corner_mm = solution.calibration.sigma_mm_at([(640, 360), (0, 0)])
        assert errors_mm[0, 0] < 4 * corner_mm < 60
        assert middle_mm < 0.02 < corner_mm


def test_a_lens_that_folds_beyond_the_photos_is_calibrated_where_they_reach(tmp_path):
    truth = replace(TRUTH, distortion=np.array([-0.33, 0, 0, 0, 0]))
    rng = np.random.default_rng(0)
    views = [
        exact_view(replace(camera, distortion=truth.distortion), rng) for camera in held(TRUTH, reach=0.3)
    ]
    solution = solve(views, exact_view(truth, rng), thickness_mm=0)
    assert "no millimetres" in solution.summary()[-1] and "corner" in solution.summary()[-1]
    solution.calibration.save(tmp_path / "rig.json")
    calibration = Calibration.load(tmp_path / "rig.json")
    assert (calibration.board, calibration.thickness_mm) == (PLANE.board, 0)
    assert calibration.camera.matrix[0, 0] == pytest.approx(truth.matrix[0, 0], rel=0.01)
    assert calibration.covers([(640, 360), (0, 0), (1300, 730)]).tolist() == [True, False, False]
    assert frame_errors_mm(calibration.camera, truth)[solution.covered].max() < 0.3
    corners_px = np.array([(0, 0), (1279, 719), (100, 50)])
    on_plane_mm = np.column_stack([calibration.camera.to_plane(corners_px), np.zeros(3)])
    assert calibration.camera.project(on_plane_mm) == pytest.approx(corners_px, abs=0.01)


def test_photos_that_reach_the_edges_cover_the_whole_picture():
    assert solve(VIEWS, PLANE).calibration.covered_px is None


@pytest.mark.parametrize("rows", [9, 10, 14])
def test_rows_that_no_photo_shows_are_refused(rows):
    plane, *views = (
        replace(view, board=Board(rows=rows), points_mm=view.points_mm + np.array([0, 10 * (rows - 8), 0]))
        for view in (PLANE, *VIEWS)
    )
    with pytest.raises(UserError, match="give --squares 12x8"):
        solve(views, plane)


def test_the_plane_lies_under_a_thick_board():
    on_backing = replace(TRUTH, translation_mm=TRUTH.translation_mm + TRUTH.rotation @ (0, 0, 3))
    plane = exact_view(on_backing, np.random.default_rng(0))
    assert np.median(frame_errors_mm(solve(VIEWS, plane, 3).calibration.camera, TRUTH)) < 0.02
    assert np.median(frame_errors_mm(solve(VIEWS, plane, 0).calibration.camera, TRUTH)) > 1


@pytest.mark.parametrize("bow_mm", [0.4, -0.4])
def test_a_bowed_board_is_measured_and_allowed_for(bow_mm):
    solution = solve(*exact_views(TRUTH, noise_px=0.03, fault=bowed(bow_mm)))
    assert "bowed by 0.40 mm" in solution.summary()[0]
    assert frame_errors_mm(solution.calibration.camera, TRUTH).max() < 0.05


def bent(view):
    sag_px = 4 * ((view.points_mm[:, 0] - 60) / 60) ** 2 * np.sign(view.points_mm[:, 1] - 35)
    return replace(view, pixels=view.pixels + sag_px[:, None])


def test_blurred_bent_and_repeated_views_are_dropped_and_named():
    views = [replace(VIEWS[0], blur_px=3), bent(VIEWS[1]), *VIEWS[2:], replace(VIEWS[2], name="copy")]
    solution = solve(views, PLANE)
    reasons = {view.name: why for view, why in solution.dropped}
    assert reasons.keys() == {"view0", "view1", "copy"}
    assert "blurred" in reasons["view0"] and "bent" in reasons["view1"] and "view2" in reasons["copy"]
    assert frame_errors_mm(solution.calibration.camera, TRUTH).max() < 0.15


def test_one_stray_corner_does_not_move_the_plane():
    pixels = PLANE.pixels.copy()
    pixels[0] += 20
    camera = solve(VIEWS, replace(PLANE, pixels=pixels)).calibration.camera
    assert frame_errors_mm(camera, solve(VIEWS, PLANE).calibration.camera).max() < 0.01


@pytest.mark.parametrize(
    ("views", "plane", "advice"),
    [
        ([], PLANE, "too few views: 1"),
        (VIEWS[:2], PLANE, "too few views: 3.*Take about 12"),
        ([VIEWS[0]] * 12, PLANE, "too few views: 2"),
        (VIEWS * 50, PLANE, "limit of 500"),
        (*exact_views(TRUTH, tilts_deg=(0, 3)), "one angle; lift one side"),
        (VIEWS, replace(PLANE, blur_px=4), "plane: blurred.*take it again"),
        (VIEWS, bent(PLANE), "plane: .*bent.*take it again"),
        ([*VIEWS, replace(PLANE, name="small", image_size=(640, 360))], PLANE, "small is 640x360.*1280x720"),
        (*exact_views(TRUTH, noise_px=3), "no one lens"),
        (VIEWS, exact_view(mounted(tilt_deg=65), np.random.default_rng(0)), "looks along the plane"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_poor_set_is_refused_with_what_to_do(views, plane, advice):
    with pytest.raises(UserError, match=advice):
        solve(views, plane)


@pytest.mark.parametrize("lens", LENSES)
def test_sliding_the_board_under_a_tilted_camera_is_still_one_angle(lens):
    rng = np.random.default_rng(0)
    spots_mm = rng.uniform((10, 10), (110, 70), (10, 2))
    views = [exact_view(mounted(lens, tilt_deg=20, target_mm=spot_mm), rng) for spot_mm in spots_mm]
    with pytest.raises(UserError, match="one angle"):
        solve(views[1:], views[0])

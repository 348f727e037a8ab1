from dataclasses import replace

import cv2
import numpy as np
import pytest
from sheet_photos import mounted, phone, sheet_photo

from boltseye import Calibration, UserError, calibrate_on_sheet
from boltseye.metrology.sheet import MARKER_CORNERS_MM, Sheet
from boltseye.metrology.sheet_fit import corrected, fit_sheet, with_sheet
from boltseye.metrology.sheet_markers import Markers, SheetNotFound, SheetUnusable, find_markers
from boltseye.metrology.sheet_watch import sheet_shift_mm

HEIGHT_MM = 3
SPOTS_MM = np.array([(x, y, HEIGHT_MM) for x in (-105, -35, 35, 105) for y in (-65, 0, 65)], float)
MACHINE = np.array([[0.0, 1, 100], [1, 0, -20]])


def errors_mm(calibration, camera):
    return calibration.camera.to_plane(camera.project(SPOTS_MM), HEIGHT_MM) - SPOTS_MM[:, :2]


def worst_mm(calibration, camera):
    return np.linalg.norm(errors_mm(calibration, camera), axis=1).max()


@pytest.mark.parametrize(
    ("camera", "focal_px", "limit_mm"),
    [
        (phone(), 1150, 0.1),
        (phone(), None, 0.1),
        (phone(tilt_deg=35, distance_mm=340, roll_deg=178), None, 0.1),
        (phone(tilt_deg=25, focal_px=3000, distance_mm=750), None, 0.2),  # a long lens
        (phone(tilt_deg=25, focal_px=2300, distance_mm=560), 1150, 0.2),  # EXIF that a crop has made wrong
        (phone(tilt_deg=0), None, 0.2),
        (mounted(), None, 0.4),
        (mounted(), 780, 0.2),
    ],
)
def test_one_picture_gives_the_plane(camera, focal_px, limit_mm):
    assert worst_mm(calibrate_on_sheet(sheet_photo(camera), focal_px), camera) < limit_mm


@pytest.mark.parametrize(
    ("left_gain", "right_gain", "haze", "quick"),
    [(0.15, 0.15, 0, True), (0.2, 1, 0, True), (0.3, 0.3, 170, True), (0.15, 0.15, 200, False)],
    ids=["dim", "half in shadow", "hazy", "washed out"],
)
def test_faint_markers_are_all_found(left_gain, right_gain, haze, quick):
    image = sheet_photo(phone())
    gains = np.linspace(left_gain, right_gain, image.shape[1])[:, None]
    markers = find_markers((image * gains + haze).astype(np.uint8), quick)
    assert len(markers) == len(MARKER_CORNERS_MM)


def test_a_third_of_the_markers_may_be_covered():
    image = sheet_photo(phone())
    for corners_mm in MARKER_CORNERS_MM[::3]:
        x, y = phone().project((*corners_mm[0], 0))
        cv2.circle(image, (round(x), round(y)), 45, (120, 140, 200), -1)
    assert worst_mm(calibrate_on_sheet(image), phone()) < 0.1


def test_a_scaled_print_scales_every_result_unless_its_ruler_is_given():
    image = sheet_photo(phone(), scale=0.96)
    assert errors_mm(calibrate_on_sheet(image), phone()) == pytest.approx(SPOTS_MM[:, :2] / 24, abs=0.15)
    assert worst_mm(calibrate_on_sheet(image, ruler_mm=144), phone()) < 0.1
    with pytest.raises(UserError, match="in millimetres"):
        calibrate_on_sheet(image, ruler_mm=14.4)


def test_the_sigmas_cover_an_unknown_lens_and_paper_that_is_not_quite_flat():
    rng = np.random.default_rng(0)
    in_sigmas = []
    for _ in range(20):
        focal_px = 1200 * rng.lognormal(0, 0.25)
        camera = phone(rng.uniform(0, 20), rng.uniform(0, 360), focal_px, focal_px / 4)
        heights_mm = (MARKER_CORNERS_MM / (148, 105)) ** 2 @ rng.uniform(0, 0.8, (2, 1))
        corners_px = camera.project(np.concatenate([MARKER_CORNERS_MM, heights_mm], axis=-1))
        markers = Markers(camera.image_size, np.arange(32), corners_px + rng.normal(0, 0.2, corners_px.shape))
        calibration = fit_sheet(markers, Sheet())
        sigmas_mm = calibration.sigma_mm_at(camera.project(SPOTS_MM))
        in_sigmas.append(errors_mm(calibration, camera) / sigmas_mm[:, None])
    assert 0.3 < np.std(in_sigmas) < 1.1


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (lambda: sheet_photo(phone(target_mm=(190, 0))), "cut off"),
        (lambda: sheet_photo(phone(), lift_mm=lambda x, y: 6 * np.abs(y) / 105), "creased"),
        (lambda: sheet_photo(phone(), lift_mm=lambda x, y: 8 - 8 * np.abs(x) / 148), "creased"),
        (lambda: sheet_photo(phone())[:, ::-1], "mirrored"),
        (lambda: sheet_photo(phone(tilt_deg=55, towards_deg=0, distance_mm=330)), "obliquely"),
        (lambda: np.hstack([sheet_photo(phone())] * 2), "more than one"),
    ],
)
def test_a_sheet_that_would_give_wrong_millimetres_is_refused_with_the_cause(picture, cause):
    with pytest.raises(SheetUnusable, match=cause):
        calibrate_on_sheet(picture())


def test_other_pictures_show_no_sheet():
    board = cv2.aruco.CharucoBoard((14, 12), 10, 7, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100))
    noise = np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)
    for picture in (board.generateImage((1400, 1200), marginSize=30), noise, noise[:1, :1]):
        with pytest.raises(SheetNotFound):
            calibrate_on_sheet(picture)


@pytest.mark.parametrize("moved", [mounted(tilt_deg=5), mounted(height_mm=245)], ids=["bumped", "raised"])
@pytest.mark.parametrize("by_board", [False, True])
def test_a_moved_camera_is_noticed_and_corrected_from_a_stored_calibration(tmp_path, moved, by_board):
    shift_mm = (4, -2) if by_board else (0, 0)
    before, after = (sheet_photo(camera, shift_mm=shift_mm) for camera in (mounted(), moved))
    made = with_sheet(Calibration(mounted()), before) if by_board else calibrate_on_sheet(before)
    replace(made, machine_from_plane=MACHINE).save(tmp_path / "rig.json")
    stored = Calibration.load(tmp_path / "rig.json")
    assert sheet_shift_mm(stored, before) < 0.1
    assert (sheet_shift_mm(stored, after) or np.inf) > 0.3

    mended = corrected(stored, find_markers(after))
    assert sheet_shift_mm(mended, after) < 0.1
    drifts_mm = errors_mm(mended, moved) - errors_mm(stored, mounted())
    assert worst_mm(stored, moved) > 1
    assert np.abs(drifts_mm).max() < (0.05 if by_board else 0.25)
    assert np.array_equal(mended.machine_from_plane, MACHINE)


def test_a_small_shift_is_measured():
    calibration = calibrate_on_sheet(sheet_photo(mounted()))
    assert sheet_shift_mm(calibration, sheet_photo(mounted(), shift_mm=(0.3, 0.4))) == pytest.approx(
        0.5, abs=0.2
    )
    assert sheet_shift_mm(Calibration(mounted()), sheet_photo(mounted())) is None


def test_a_sheet_cannot_be_noted_under_a_calibration_that_is_already_wrong():
    with pytest.raises(SheetUnusable, match="camera has moved"):
        with_sheet(Calibration(mounted()), sheet_photo(mounted(tilt_deg=7)))


def test_a_print_that_is_stretched_across_the_ruler_is_measured_as_such():
    camera = phone(tilt_deg=0)
    corners_mm = np.concatenate([MARKER_CORNERS_MM * (1, 1.004), np.zeros((32, 4, 1))], axis=-1)
    markers = Markers(camera.image_size, np.arange(32), camera.project(corners_mm))
    assert worst_mm(fit_sheet(markers, Sheet(), 1150), camera) < 0.15


def test_markers_on_two_opposite_sides_are_refused_since_they_show_no_curl():
    ids = np.flatnonzero(np.abs(MARKER_CORNERS_MM.mean(axis=1)[:, 0]) > 100)
    corners_mm = np.concatenate([MARKER_CORNERS_MM[ids], np.zeros((len(ids), 4, 1))], axis=-1)
    with pytest.raises(SheetUnusable, match="three of its sides"):
        fit_sheet(Markers(phone().image_size, ids, phone().project(corners_mm)), Sheet())

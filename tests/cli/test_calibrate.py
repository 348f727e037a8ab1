import json
import shutil
import subprocess

import numpy as np
import pytest
from metrology.board_photos import BOARD, frame_errors_mm, held, mounted, pattern, photo

from boltseye.images import read_image, write_image
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.metrology.views import find_board

TRUTH = mounted("wide", (640, 360), 170)
CHESSBOARD = ("--chessboard", "--squares", "10x7", "--square-mm", 25)
CHARUCO = ("--squares", "5x7", "--square-mm", 40, "--marker-mm", 20, "--dictionary", "DICT_6X6_250")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("标定 photos")
    for index, camera in enumerate(held(TRUTH, 10)):
        write_image(folder / "board" / f"{index}.JPG", photo(camera, seed=index))
    write_image(folder / "plane.png", photo(TRUTH))
    write_image(folder / "table.png", np.full((360, 640), 128, np.uint8))
    (folder / "torn.jpg").write_bytes((folder / "board" / "0.JPG").read_bytes()[:5000])
    return folder


def test_photos_through_a_wide_lens_become_a_calibration_and_bad_ones_are_named(boltseye, photos, tmp_path):
    done = boltseye("calibrate", photos, "--plane", photos / "plane.png", check=False, cwd=tmp_path)
    assert done.returncode == 1  # for the unreadable file alone
    assert "table.png: no board" in done.stderr and "torn.jpg: the file is cut short" in done.stderr
    assert "11 views" in done.stdout and "expected error" in done.stdout
    errors_mm = frame_errors_mm(Calibration.load(tmp_path / "calibration.json").camera, TRUTH)
    assert np.median(errors_mm) < 0.015 and errors_mm.max() < 0.1
    assert read_image(tmp_path / "calibration.report.png").std() > 20


@pytest.mark.parametrize(
    ("plane", "options", "cause"),
    [
        ("table.png", (), "table.png: no board"),
        ("plane.png", ("--squares", "10x7"), "another board"),
        ("plane.png", ("--squares", "twelve"), "columns and rows"),
    ],
)
def test_a_refusal_leaves_the_old_file(boltseye, photos, tmp_path, plane, options, cause):
    old = tmp_path / "calibration.json"
    Calibration(TRUTH).save(old)
    done = boltseye(
        "calibrate", photos / "board", "--plane", photos / plane, "-o", old, *options, check=False
    )
    assert done.returncode == 1 and cause in done.stderr
    assert old.read_text() == Calibration(TRUTH).to_json()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("rig.json", '{"thesis": 1}', "did not make it"),
        ("rig.json", '{"format": "boltseye calibration", "version": 99, "taught": true}', "newer"),
        ("rig.report.png", "a photo", "did not make it"),
        ("rig.pdf", "%PDF a thesis", "did not make it"),
    ],
)
def test_a_file_that_the_command_cannot_call_its_own_is_kept(
    boltseye, photos, tmp_path, name, content, cause
):
    (tmp_path / name).write_text(content)
    calibrate = ["calibrate", photos / "board", "--plane", photos / "plane.png", "-o", "rig.json"]
    done = boltseye(*(["board", "-o", name] if name == "rig.pdf" else calibrate), check=False, cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr
    assert (tmp_path / name).read_text() == content


def test_teaching_stores_a_mirrored_frame_that_mistakes_cannot_replace(boltseye, photos, tmp_path):
    Calibration(TRUTH).save(path := tmp_path / "rig.json")
    points = ["-p", "0,0=-10,90", "-p", "120, 0 = 110, 90", "-p", "0，80=-10，10"]
    assert "; mirrored" in boltseye("teach", path, *points).stdout
    for mistake, cause in [
        (("teach", path, *points, "-p", "120,80=101,10"), "point 4 disagrees"),
        (("teach", path, *points, "-p", "120,80,110=10"), "a point is"),
        (
            ("calibrate", photos / "board", "--plane", photos / "plane.png", "-o", path),
            "taught machine frame",
        ),
    ]:
        assert cause in boltseye(*mistake, check=False).stderr
    assert Calibration.load(path).to_machine((120, 80)) == pytest.approx((110, 10))


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs pdftoppm (poppler) to print the PDF")
def test_the_pdf_is_opencvs_board_true_to_scale_with_a_true_ruler(boltseye, tmp_path):
    for _ in range(2):  # it replaces its own
        boltseye("board", cwd=tmp_path)
    px_per_mm = 9.6
    subprocess.run(
        ["pdftoppm", "-r", str(25.4 * px_per_mm), "-gray", "-png", "board.pdf", "p"], cwd=tmp_path, check=True
    )
    page = read_image(tmp_path / "p-1.png")
    assert np.divide(page.shape[:2], px_per_mm) == pytest.approx((297, 210), abs=0.2)

    view = find_board(page, BOARD)
    origins_px = view.pixels - view.points_mm[:, :2] * (px_per_mm, -px_per_mm)
    assert len(origins_px) == 77 and np.ptp(origins_px, axis=0).max() < 0.05 * px_per_mm
    left, bottom = np.rint(origins_px.mean(axis=0) + 0.5).astype(int)
    printed = page[bottom - 768 : bottom, left : left + 1152, 0]
    assert ((printed > 127) == (pattern() > 127)).mean() > 0.98
    ticks_px = np.flatnonzero(page[bottom + round(8.7 * px_per_mm), :, 0] < 200)
    assert np.ptp(ticks_px) / px_per_mm == pytest.approx(100, abs=0.25)


def test_the_rig_is_measured_to_a_hundredth_of_a_millimetre_everywhere(boltseye, shared, tmp_path):
    boltseye("calibrate", shared / "rig/board", "--plane", shared / "rig/plane.jpg", cwd=tmp_path)
    known = json.loads((shared / "rig/camera.json").read_text(encoding="utf-8"))
    names = "camera_matrix", "distortion", "rotation", "translation_mm"
    truth = Camera(tuple(known["image_size"]), *(np.array(known[name]) for name in names))
    assert frame_errors_mm(Calibration.load(tmp_path / "calibration.json").camera, truth).max() < 0.01


@pytest.mark.parametrize(
    ("plane", "board", "published_px", "within"),
    [("chessboard/left01.jpg", CHESSBOARD, 535.9, 0.01), ("charuco/img_00.jpg", CHARUCO, 452.5, 0.02)],
)
def test_real_photos_give_the_published_focal_length(
    boltseye, shared, tmp_path, plane, board, published_px, within
):
    plane = shared / "calibration" / plane
    boltseye("calibrate", plane.parent, "--plane", plane, *board, cwd=tmp_path)
    focal_px = Calibration.load(tmp_path / "calibration.json").camera.matrix[0, 0]
    assert focal_px == pytest.approx(published_px, rel=within)

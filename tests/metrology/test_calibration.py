import json

import numpy as np
import pytest
from metrology.board_photos import mounted

from boltseye.errors import UserError
from boltseye.metrology.calibration import SIGMA_GRID, Calibration
from boltseye.metrology.camera import Camera

MIRRORED = np.array([[1.0, 0, 10], [0, -1, 90]])
RISING_TO_THE_RIGHT = np.tile(np.arange(SIGMA_GRID[1]) / 100, (SIGMA_GRID[0], 1))
CALIBRATION = Calibration(mounted("wide"), MIRRORED, 0.02, RISING_TO_THE_RIGHT)


def test_a_saved_calibration_measures_exactly_the_same(tmp_path):
    path = tmp_path / "标定 1" / "相机.json"
    CALIBRATION.save(path)
    loaded, pixels = Calibration.load(path), [(0, 0), (900, 300)]
    assert np.array_equal(loaded.camera.to_plane(pixels, 3), CALIBRATION.camera.to_plane(pixels, 3))
    assert loaded.to_machine((5, 20)) == pytest.approx((15, 70))
    assert loaded.sigma_mm_at(pixels) == pytest.approx(CALIBRATION.sigma_mm_at(pixels))
    assert (loaded.camera.image_size, loaded.plane_sigma_mm) == ((1280, 720), 0.02)
    assert list(path.parent.iterdir()) == [path]


def test_a_file_saved_by_notepad_loads(tmp_path):
    (tmp_path / "c.json").write_text(CALIBRATION.to_json(), encoding="utf-8-sig", newline="\r\n")
    assert Calibration.load(tmp_path / "c.json").to_json() == CALIBRATION.to_json()


def edited(**fields):
    return json.dumps(json.loads(CALIBRATION.to_json()) | fields).encode()


BAD_FILES = {
    "empty": (b"", "line [0-9]"),
    "cut short": (CALIBRATION.to_json().encode()[:300], "line [0-9]"),
    "a picture": (b"\xff\xd8\xff\xe0", "not UTF-8"),
    "nested": (b"[" * 100_000, "too large"),
    "other JSON": (b"[1, 2]", "not a boltseye calibration"),
    "newer": (edited(version=3), "version 3 is newer"),
    "no board": (edited(board={"rows": 8}), "columns should be"),
    "no area": (edited(covered_px=[[0, 0]]), "covered_px"),
    "missing": (edited(rotation=None), "rotation should be 3 x 3"),
    "short": (edited(distortion=[0, 0, 0, 0]), "distortion should be 5"),
    "NaN": (edited(translation_mm=[0, float("nan"), 1]), "translation_mm"),
    "text": (edited(image_size=["1280", "720"]), "image_size"),
    "resized": (edited(image_size=[640, 360]), "outside image_size"),
    "no focal length": (edited(camera_matrix=[[0, 0, 640], [0, 0, 360], [0, 0, 1]]), "camera_matrix"),
    "sheared": (edited(rotation=[[1, 0.1, 0], [0, -1, 0], [0, 0, -1]]), "not a rotation"),
    "underneath": (edited(translation_mm=[0, 0, -100]), "does not look down"),
    "inches": (edited(machine_from_plane=[[25.4, 0, 0], [0, 25.4, 0]]), "millimetres"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_damaged_file_is_refused_by_name_and_cause(tmp_path, case):
    content, cause = BAD_FILES[case]
    (tmp_path / "rig.json").write_bytes(content)
    with pytest.raises(UserError, match=rf"rig\.json: .*{cause}"):
        Calibration.load(tmp_path / "rig.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.json: cannot be read"):
        Calibration.load(tmp_path / "absent.json")


@pytest.mark.parametrize("size", [(640, 360), (720, 1280)])
def test_another_frame_size_is_refused_with_both_sizes(size):
    CALIBRATION.require_size((1280, 720))
    with pytest.raises(UserError, match=f"{size[0]}x{size[1]}.*1280x720"):
        CALIBRATION.require_size(size)


def test_the_error_is_looked_up_where_the_part_is():
    assert CALIBRATION.sigma_mm_at([(0, 700), (639.5, 0), (1300, 10)]) == pytest.approx([0, 0.07, 0.14])
    assert Calibration(mounted(), plane_sigma_mm=0.3).sigma_mm_at([(5, 5)]) == pytest.approx([0.3])


def test_a_machine_frame_equal_to_the_boards_still_counts_as_taught(tmp_path):
    camera = Camera.looking_at((640, 480), 500, 200)
    for touched in (False, True):
        Calibration(camera, touched=touched).save(tmp_path / "rig.json")
        assert Calibration.load(tmp_path / "rig.json").taught is touched


def test_saving_loses_neither_a_machine_frame_nor_a_file_of_another_sort(tmp_path):
    untaught = Calibration(CALIBRATION.camera)
    for calibration in (untaught, untaught, CALIBRATION, CALIBRATION):
        calibration.save(tmp_path / "c.json")
    with pytest.raises(UserError, match="taught machine frame"):
        untaught.save(tmp_path / "c.json")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="did not make it"):
        CALIBRATION.save(tmp_path / "notes.txt")

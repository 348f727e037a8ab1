import re

import cv2
import numpy as np
import pytest
from metrology.board_photos import BOARD, held, mounted, photo

from boltseye.errors import UserError
from boltseye.metrology.board import Board
from boltseye.metrology.views import BoardNotFound, find_board, other_board_in
from boltseye.orientation import as_displayed

CAMERA = mounted("wide", (640, 360), 170)
CHESSBOARD = Board(11, 8, dictionary=None)


def misses_px(view, camera):
    return view.pixels - camera.project(view.points_mm)


@pytest.mark.parametrize("roll_deg", [3, 100, 200])
def test_corners_have_no_half_pixel_bias_and_the_origin_turns_with_the_board(roll_deg):
    camera = mounted("wide", (640, 360), 170, roll_deg=roll_deg)
    misses = misses_px(find_board(photo(camera), BOARD), camera)
    assert len(misses) >= 60
    assert np.abs(misses.mean(axis=0)).max() < 0.01
    assert np.abs(misses).max() < 0.1


def test_a_board_half_out_of_the_frame_counts():
    for camera in held(CAMERA, 4):
        misses = misses_px(find_board(photo(camera), BOARD), camera)
        assert 20 < len(misses) < 77
        assert np.abs(misses).max() < 0.15


@pytest.mark.parametrize("zoom", [4.5, 8])
def test_a_large_picture_gives_its_own_pixels(zoom):
    picture = photo(CAMERA)
    view = find_board(cv2.resize(picture, None, None, zoom, zoom, cv2.INTER_CUBIC), BOARD)
    assert view.image_size == (640 * zoom, 360 * zoom)
    assert (view.pixels + 0.5) / zoom - 0.5 == pytest.approx(CAMERA.project(view.points_mm), abs=0.1)


@pytest.mark.skipif(not hasattr(cv2.aruco.CharucoBoard, "setLegacyPattern"), reason="needs OpenCV 4.8")
def test_the_legacy_layout_is_recognised():
    misses = misses_px(find_board(photo(CAMERA, legacy=True), BOARD), CAMERA)
    assert len(misses) == 77
    assert np.abs(misses).max() < 0.1


@pytest.mark.parametrize(
    ("board", "roll_deg"), [(CHESSBOARD, 5), (CHESSBOARD, 185), (Board(8, 8, dictionary=None), -20)]
)
def test_a_chessboard_gets_its_origin_from_its_colours_or_else_lies_upright(board, roll_deg):
    camera = mounted("barrel", (640, 360), 240, roll_deg=roll_deg)
    assert np.abs(misses_px(find_board(photo(camera, board), board), camera)).max() < 0.1


def test_corners_under_a_finger_are_left_out():
    picture = photo(CAMERA)
    cv2.circle(picture, np.rint(CAMERA.project((62, 41, 0))).astype(int).tolist(), 30, 150, -1)
    view = find_board(picture, BOARD)
    assert [60, 40, 0] not in view.points_mm.tolist()
    assert np.abs(misses_px(view, CAMERA)).max() < 0.2


def test_blur_is_measured_even_along_one_direction():
    sharp = photo(CAMERA)
    shaken = cv2.blur(sharp, (5, 1))
    assert find_board(shaken, BOARD).blur_px > 1.5 * find_board(sharp, BOARD).blur_px


@pytest.mark.parametrize(
    ("printed", "stated", "cause"),
    [
        (Board(10, 7), BOARD, "has 10 columns"),
        (Board(11, 8), BOARD, "has 11 columns"),
        (Board(13, 7), BOARD, "has 13 columns"),
        (Board(8, 12), BOARD, "has 8 columns"),
        (Board(12, 10), BOARD, "has 10 rows"),
        (Board(marker_mm=5), BOARD, "markers are about [45].%"),
        (BOARD, Board(square_mm=12.7), "markers are about 7.%"),
        (Board(dictionary="DICT_5X5_100"), BOARD, "--dictionary DICT_5X5"),
        (CHESSBOARD, BOARD, "--chessboard --squares 11x8"),
        (CHESSBOARD, Board(10, 7, dictionary=None), "11x8|more squares"),
        (CHESSBOARD, Board(11, 7, dictionary=None), "11x8|more squares"),
    ],
    ids=str,
)
def test_another_board_is_refused_with_what_differs(printed, stated, cause):
    camera = mounted("barrel", (640, 360), 230, target_mm=(5 * printed.columns, 5 * printed.rows))
    picture = photo(camera, printed)
    with pytest.raises(BoardNotFound) as caught:
        find_board(picture, stated)
    assert re.search(cause, other_board_in(picture, stated) or str(caught.value))


def test_a_mirrored_picture_is_named():
    with pytest.raises(BoardNotFound, match="picture is mirrored"):
        find_board(photo(CAMERA)[:, ::-1], BOARD)


def test_a_board_that_is_white_on_black_is_read():
    assert np.abs(misses_px(find_board(255 - photo(CAMERA), BOARD), CAMERA)).max() < 0.15


@pytest.mark.parametrize("orientation", [2, 3, 6])
def test_an_exif_turn_leaves_the_corners_where_the_sensor_saw_them(orientation):
    view = find_board(as_displayed(photo(CAMERA), orientation), BOARD)
    assert view.image_size == CAMERA.image_size
    assert np.abs(misses_px(view, CAMERA)).max() < 0.1


def test_two_boards_are_refused():
    with pytest.raises(BoardNotFound, match="more than one"):
        find_board(np.hstack([photo(CAMERA)] * 2), BOARD)


@pytest.mark.parametrize("board", [BOARD, CHESSBOARD], ids=str)
@pytest.mark.parametrize("shape", [(360, 640, 3), (1, 1), (40, 9000)])
def test_a_picture_without_a_board_is_refused(board, shape):
    with pytest.raises(BoardNotFound):
        find_board(np.full(shape, 128, np.uint8), board)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"rows": 2}, "squares a side"),
        ({"square_mm": 0.01}, "in millimetres"),
        ({"square_mm": float("nan")}, "in millimetres"),
        ({"marker_mm": 10}, "does not suit"),
        ({"dictionary": "DICT_9X9"}, "unknown dictionary"),
        ({"columns": 30}, "needs 120 markers"),
    ],
)
def test_an_impossible_board_is_refused(fields, cause):
    with pytest.raises(UserError, match=cause):
        Board(**fields)

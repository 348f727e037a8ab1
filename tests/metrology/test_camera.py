import cv2
import numpy as np
import pytest
from metrology.board_photos import LENSES, mounted

from boltseye.metrology.camera import Camera


@pytest.mark.parametrize("lens", LENSES)
def test_projection_agrees_with_opencv(lens):
    camera = mounted(lens, tilt_deg=20, roll_deg=140)
    points_mm = np.random.default_rng(0).uniform((0, 0, 0), (120, 80, 15), (200, 3))
    rotation = cv2.Rodrigues(camera.rotation)[0]
    theirs = cv2.projectPoints(points_mm, rotation, camera.translation_mm, camera.matrix, camera.distortion)[
        0
    ]
    assert camera.project(points_mm) == pytest.approx(theirs.reshape(-1, 2), abs=1e-8)


@pytest.mark.parametrize("lens", LENSES)
def test_every_pixel_comes_back_from_the_plane_at_any_height(lens):
    camera, rng = mounted(lens), np.random.default_rng(1)
    pixels = np.vstack(
        [rng.uniform(0, camera.image_size, (200, 2)), [(0, 0), (1279, 0), (0, 719), (1279, 719)]]
    )
    heights_mm = rng.uniform(0, 20, len(pixels))
    points_mm = np.column_stack([camera.to_plane(pixels, heights_mm), heights_mm])
    assert camera.project(points_mm) == pytest.approx(pixels, abs=1e-3)


def test_the_wide_test_lens_has_26_percent_barrel_distortion():
    camera = mounted("wide")
    rays = camera.rays([(0, 0), (1279, 719)]) @ camera.rotation.T
    undistorted_px = rays[:, :2] / rays[:, 2:] * camera.matrix.diagonal()[:2]
    shrunk = 1 - np.hypot(1279, 719) / np.linalg.norm(undistorted_px[1] - undistorted_px[0])
    assert shrunk == pytest.approx(0.26, abs=0.005)


def test_height_moves_a_point_towards_the_spot_under_the_camera():
    camera = Camera.looking_at((1280, 720), 1000, 300)
    pixel = camera.project((100, 0, 5))
    assert camera.to_plane(pixel) == pytest.approx((101.695, 0), abs=0.001)
    assert camera.to_plane(pixel, 5) == pytest.approx((100, 0))


def test_looking_at_aims_tilts_and_keeps_y_up():
    camera = Camera.looking_at((641, 481), 500, 200, (30, 20), tilt_deg=30, tilt_towards_deg=90)
    assert camera.project((30, 20, 0)) == pytest.approx((320, 240))
    assert camera.position_mm == pytest.approx((30, 120, 200 * np.cos(np.radians(30))))
    assert camera.project((40, 20, 0))[0] > 320
    assert camera.project((30, 30, 0))[1] < 240


def test_a_plain_scale_counts_from_the_bottom_left_corner():
    camera = Camera.from_scale((400, 300), 0.5)
    corners_mm = camera.to_plane([(-0.5, 299.5), (399.5, -0.5)])
    assert corners_mm == pytest.approx(np.array([(0, 0), (200, 150)]), abs=1e-6)


def test_any_shape_of_input_keeps_its_shape():
    camera = mounted("wide")
    for shape in [(), (0,), (3, 4)]:
        assert camera.to_plane(np.zeros((*shape, 2))).shape == (*shape, 2)
        assert camera.project(np.zeros((*shape, 3))).shape == (*shape, 2)

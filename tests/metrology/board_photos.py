"""Known cameras photographing the board: as exact corners plus noise, or as pictures of OpenCV's pattern."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from boltseye.metrology.board import Board
from boltseye.metrology.camera import Camera
from boltseye.metrology.views import View

BOARD = Board()
TEXELS_PER_SQUARE = 96
# Focal length in frame widths, and distortion. The wide one shrinks the frame's corners by 26%.
LENSES = {
    "plain": (0.6, (0, 0, 0, 0, 0)),
    "barrel": (0.8, (-0.2, 0.06, 0.0005, -0.0003, 0)),
    "wide": (0.645, (-0.295, 0.112, 0.0004, 0.0003, -0.0215)),
    "long": (2.0, (0.12, -0.1, 0, 0, 0)),
}


def mounted(lens="barrel", size=(1280, 720), field_mm=190, **pose):
    """A slightly off-centre camera over the middle of the board, seeing about `field_mm` across."""
    focal, distortion = LENSES[lens]
    pose = {"target_mm": (60, 40), "tilt_deg": 6, "tilt_towards_deg": 50, "roll_deg": 3, **pose}
    camera = Camera.looking_at(size, focal * size[0], focal * field_mm, distortion=distortion, **pose)
    return replace(camera, matrix=camera.matrix + np.array([[0, 0, 6.3], [0, -1.5, -4.1], [0, 0, 0]]))


def held(camera, count=12, seed=0, reach=0.8, tilts_deg=(12, 32)):
    """The same camera, placed as if someone carried the board round its frame, `reach` of the way out."""
    rng, cameras = np.random.default_rng(seed), []
    for turn in 2 * np.pi * (np.arange(count) + rng.random()) / count:
        aside = np.clip(1.5 * np.array([np.cos(turn), np.sin(turn)]), -1, 1) * reach
        ray = camera.rotation @ camera.rays((1 + aside) / 2 * camera.image_size)
        middle_mm = ray / ray[2] * camera.position_mm[2] * rng.uniform(0.85, 1.1)
        angles_deg = rng.uniform(*tilts_deg), rng.uniform(0, 360), rng.uniform(-30, 30)
        rotation = Camera.looking_at(camera.image_size, 1, 1, (0, 0), *angles_deg).rotation
        cameras.append(replace(camera, rotation=rotation, translation_mm=middle_mm - rotation @ (60, 40, 0)))
    return cameras


def exact_view(camera, rng, noise_px=0.1, name="", fault=None):
    """The corners in the frame. With a fault, the board's points really lie at fault(points)."""
    points_mm = BOARD.corners_mm(np.mgrid[1 : BOARD.columns, 1 : BOARD.rows].reshape(2, -1).T)
    pixels = camera.project(points_mm)
    in_frame = ((pixels > 8) & (pixels < np.subtract(camera.image_size, 8))).all(axis=1)
    # Far outside the frame a distortion polynomial folds back into it.
    seen = np.flatnonzero(in_frame)
    seen = seen[np.isclose(camera.to_plane(pixels[seen]), points_mm[seen, :2], atol=0.01).all(axis=1)]
    pixels = camera.project(fault(points_mm) if fault else points_mm)
    return View(
        name, BOARD, camera.image_size, points_mm[seen], rng.normal(pixels[seen], noise_px), blur_px=1.0
    )


def exact_views(camera, seed=0, noise_px=0.1, fault=None, **holding):
    """The hand-held views, and the plane's."""
    rng = np.random.default_rng(seed)
    cameras = held(camera, seed=seed, **holding)
    views = [exact_view(each, rng, noise_px, f"view{index}", fault) for index, each in enumerate(cameras)]
    return views, exact_view(camera, rng, noise_px, "plane", fault)


def bowed(bow_mm):
    """The fault of a board that arches by this much along X, and rests on its lowest line."""
    return lambda points_mm: (
        points_mm + np.outer(bow_mm * (1 - (points_mm[:, 0] / 60 - 1) ** 2) - min(bow_mm, 0), (0, 0, 1))
    )


def pattern(board=BOARD, legacy=False):
    size = board.columns * TEXELS_PER_SQUARE, board.rows * TEXELS_PER_SQUARE
    if board.dictionary is None:
        return (255 * ((np.indices(size[::-1]) // TEXELS_PER_SQUARE).sum(axis=0) % 2)).astype(np.uint8)
    theirs = cv2.aruco.CharucoBoard(
        (board.columns, board.rows), 1, board.marker_mm / board.square_mm, board.codes()
    )
    if legacy:
        theirs.setLegacyPattern(True)
    return theirs.generateImage(size)


def photo(camera, board=BOARD, legacy=False, blur_px=0.7, seed=0):
    """A grey picture with uneven light, blur, gamma and noise."""
    rays = _rays(camera.image_size, tuple(camera.matrix.flat), tuple(camera.distortion))
    rays = cv2.transform(rays, camera.rotation.T)
    x_mm, y_mm, z_mm = camera.position_mm.tolist()
    range_mm, scale = -z_mm / np.minimum(rays[..., 2], -1e-3), TEXELS_PER_SQUARE / board.square_mm
    columns = (x_mm + rays[..., 0] * range_mm) * scale + 9.5
    rows = (board.rows * board.square_mm - y_mm - rays[..., 1] * range_mm) * scale + 9.5
    paper = np.pad(pattern(board, legacy), 10, constant_values=255).astype(np.float32) / 255
    light = cv2.remap(
        cv2.GaussianBlur(paper, (0, 0), 1), columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    light = cv2.GaussianBlur(
        cv2.resize(light, camera.image_size, interpolation=cv2.INTER_AREA), (0, 0), blur_px
    )
    light = (0.05 + 0.8 * light) * np.linspace(0.6, 1, camera.image_size[0], dtype=np.float32)
    noise = np.random.default_rng(seed).standard_normal(light.shape, np.float32)
    return cv2.convertScaleAbs(255 * light**0.45 + 2 * noise)


def frame_errors_mm(camera, truth, height_mm=5.0, grid=(9, 15)):
    """Distances from the truth over the whole frame, corners included."""
    across, down = (
        np.linspace(0, side - 1, count) for side, count in zip(truth.image_size, grid[::-1], strict=True)
    )
    pixels = np.stack(np.meshgrid(across, down), axis=-1)
    return np.linalg.norm(camera.to_plane(pixels, height_mm) - truth.to_plane(pixels, height_mm), axis=-1)


@cache
def _rays(size, matrix, distortion):
    """Through four points in each pixel, in the camera's frame."""
    lens = Camera(size, np.reshape(matrix, (3, 3)), np.array(distortion), np.eye(3), np.zeros(3))
    pixels = np.stack(np.meshgrid(np.arange(2 * size[0]), np.arange(2 * size[1])), axis=-1) / 2 - 0.25
    return lens.rays(pixels).astype(np.float32)

"""With a perfect gauge, the geometry after it must be exact."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from benches import WIDE_CAMERA, photograph, spread_out

from boltseye.datasets.rendering.scenes import image_heading_deg
from boltseye.detection.outlines import axes_of
from boltseye.measuring.crops import Aims, cut_crops, views_at
from boltseye.measuring.sightlines import Sightlines
from boltseye.parts.kinds import heading_difference_deg


@pytest.mark.parametrize("width_px", [20, 60, 200])
def test_a_spot_in_either_half_of_a_crop_maps_back_to_itself(width_px):
    rng = np.random.default_rng(width_px)
    for side in (-1, 1):
        outline = np.array([(*rng.uniform(340, 380, 2), 3 * width_px, width_px, rng.uniform(0, 360))])
        aims = Aims.at(outline, views_at(WIDE_CAMERA, outline[:, :2])[0])
        in_crop = np.array([side * 20.3, 3.6])
        x, y = aims.to_image((in_crop + np.array([side * aims.gaps[0] / 2, 0]))[None, None])[0, 0]
        rows, columns = np.mgrid[:720, :720] + 0.5
        spot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (0.1 * width_px) ** 2)
        crop = cut_crops(cv2.merge([spot.round().astype(np.uint8)] * 3), aims)[0, 8:-8, 8:-8, 0]
        moments = cv2.moments(crop)
        assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (
            8.5 - 40,
            8.5 - 24,
        ) == pytest.approx(in_crop, abs=0.05)


def test_a_ball_in_the_corner_of_a_wide_lens_is_round_in_its_crop():
    directions = np.random.default_rng(0).normal(size=(20_000, 3))
    pixels = WIDE_CAMERA.project(
        (150, 85, 2) + 2 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    )
    middle = pixels.mean(axis=0, keepdims=True) + 0.5
    aims = Aims.at(np.array([(*middle[0], 30, 30, 25)]), views_at(WIDE_CAMERA, middle)[0])
    small, large = np.linalg.eigvalsh(np.cov(aims.from_image(pixels[None])[0].T)) ** 0.5
    assert large / small < 1.02


@pytest.mark.parametrize("seed", range(3))
def test_true_points_give_true_poses(seed):
    drawn = photograph(spread_out(seed))[1][:10]
    lying = np.array([part.placement.lying for part in drawn])
    true_mm = np.array([p.ends_mm if p.placement.lying else p.ends_mm[[1, 1]] for p in drawn])
    ends_px = WIDE_CAMERA.project(true_mm) + 0.5
    readings = SimpleNamespace(
        middles_px=ends_px.mean(axis=1),
        reaches_px=np.diff(ends_px, axis=1)[:, 0] / 2,
        steps_px=np.ones((10, 2)),
    )
    readings.tops_px = ends_px[:, 1]
    readings.corners_px = axes_of([[image_heading_deg(part, WIDE_CAMERA)] * 2 for part in drawn])[:, :, 0]
    sightlines = Sightlines.through(WIDE_CAMERA, readings, lying)
    assert sightlines.ends_mm(true_mm[..., 2]) == pytest.approx(true_mm, abs=1e-4)
    for part, (x, y, _) in zip(drawn[6:], sightlines.corners[6:, 0], strict=True):
        period_deg = part.placement.spec.kind.period_deg
        assert (
            abs(heading_difference_deg(np.degrees(np.arctan2(y, x)), part.placement.heading_deg, period_deg))
            < 0.1
        )


def test_a_post_leans_away_from_the_lens_by_the_sine_of_the_viewing_angle():
    foot_mm = np.array([130.0, 70, 0])
    foot_px, top_px = WIDE_CAMERA.project([foot_mm, foot_mm + np.array([0, 0, 0.01])])
    (stretch,), (post,) = views_at(WIDE_CAMERA, foot_px[None] + 0.5)
    ray = WIDE_CAMERA.rays(foot_px)
    assert post / np.hypot(*post) == pytest.approx(
        (top_px - foot_px) / np.hypot(*(top_px - foot_px)), abs=1e-3
    )
    assert np.hypot(*np.linalg.solve(stretch, post)) == pytest.approx(np.hypot(*ray[:2]), abs=1e-3)

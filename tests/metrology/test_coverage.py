from dataclasses import replace

import numpy as np
from metrology.board_photos import exact_view, exact_views, frame_errors_mm, held, mounted

from boltseye.metrology.coverage import advise, coverage, is_new
from boltseye.metrology.report import draw_coverage
from boltseye.metrology.solver import solve

TRUTH = mounted("wide")
VIEWS, PLANE = exact_views(TRUTH)


def test_coverage_counts_each_corner_in_its_cell():
    view = replace(PLANE, pixels=np.array([(0, 0), (1279, 0), (1270, 10), (640, 719)]))
    counts = coverage([view])
    assert (counts[0, 0], counts[0, -1], counts[-1, 4], counts.sum()) == (1, 2, 1, 4)
    assert not coverage([]).any()


def test_a_view_is_new_once_the_board_has_moved():
    assert is_new(PLANE, []) and is_new(PLANE, VIEWS)
    assert not is_new(replace(PLANE, pixels=PLANE.pixels + 10), [*VIEWS, PLANE])


def test_flat_views_are_told_to_tilt():
    assert "lift one side" in advise(exact_views(TRUTH, tilts_deg=(0, 4))[0]).text


def test_the_advice_points_at_what_is_missing():
    advice = advise([view for view in VIEWS if view.pixels[:, 0].max() < 1000])
    assert "right" in advice.text and advice.target[0] > 0.8 and not advice.enough


def test_doing_as_advised_ends_soon_in_a_good_calibration():
    rng, views = np.random.default_rng(0), []
    offered = [exact_view(camera, rng) for camera in held(TRUTH, 60)]
    while not (advice := advise(views)).enough and len(views) < 15:
        target_px = np.multiply(advice.target or rng.random(2), TRUTH.image_size)
        fresh = (view for view in offered if is_new(view, views))
        views.append(min(fresh, key=lambda view: np.linalg.norm(view.pixels.mean(axis=0) - target_px)))
    assert advice.enough
    assert np.quantile(frame_errors_mm(solve(views, PLANE).calibration.camera, TRUTH), 0.95) < 0.06


def test_the_live_picture_is_green_only_where_the_board_has_been():
    frame = np.full((360, 640, 3), 128, np.uint8)
    picture = draw_coverage(frame, [PLANE], VIEWS[0], advise([PLANE])).astype(int)
    greenness = picture[..., 1] - picture[..., 2]
    assert greenness[180, 320] > 0 > greenness[350, 5]
    assert (frame == 128).all()

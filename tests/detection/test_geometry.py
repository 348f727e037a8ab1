import tracemalloc

import cv2
import numpy as np
import pytest

from boltseye.detection.letterbox import Letterbox
from boltseye.detection.outlines import corners_of, outline_of
from boltseye.detection.suppression import overlap, suppress

SIZES = [
    (3775, 1571),
    (1280, 720),
    (333, 777),
    *np.random.default_rng(0).integers(200, 2000, (12, 2)).tolist(),
]


@pytest.mark.parametrize("input_size", [None, (640, 384), (1280, 1280)])
def test_a_marked_spot_maps_back_to_itself(input_size):
    for width, height in SIZES:
        x, y = width // 3, 2 * height // 3
        image = np.full((height, width, 3), 114, np.uint8)
        image[y - 20 : y + 20, x - 20 : x + 20] = 255
        letterbox = Letterbox.fit((width, height), input_size)
        boxed = letterbox.apply(image)
        moments = cv2.moments(boxed[..., 0].astype(np.float32) - 114)
        seen = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
        assert boxed.shape[0] % 32 == boxed.shape[1] % 32 == 0
        assert letterbox.to_image(seen) == pytest.approx(np.array([x, y]), abs=0.15)


def random_outlines(count, side_px, seed):
    rng = np.random.default_rng(seed)
    return rng.uniform((0, 0, 20, 8, 0), (side_px, side_px, 120, 30, 360), (count, 5))


def test_angles_run_counter_clockwise_as_displayed():
    tip = corners_of((0, 0, 10, 0, 30))[1]
    assert tip[0] > 0 > tip[1]
    for outline in random_outlines(20, 100, 0):
        assert outline_of(corners_of(outline), outline[4]) == pytest.approx(outline)


def test_overlap_agrees_with_counting_pixels():
    outlines = random_outlines(60, 40, 1) + np.array([80, 80, 0, 0, 0])
    masks = [
        cv2.fillConvexPoly(np.zeros((800, 800), np.uint8), np.rint(corners_of(o) * 4).astype(np.int32), 1)
        for o in outlines
    ]
    for a in range(0, 60, 2):
        counted = (masks[a] & masks[a + 1]).sum() / (masks[a] | masks[a + 1]).sum()
        assert overlap(outlines[a], outlines[a + 1]) == pytest.approx(counted, abs=0.015)


@pytest.mark.parametrize("count", [200, 900])
def test_suppression_equals_the_plain_quadratic_one(count):
    outlines, scores = random_outlines(count, 250, 2), np.random.default_rng(2).random(count)
    kept = []
    for row in np.argsort(-scores):
        if all(overlap(outlines[other], outlines[row]) <= 0.2 for other in kept):
            kept.append(row)
    assert 20 < len(kept) < 0.95 * count
    assert suppress(outlines, scores, 0.2).tolist() == kept


def test_thousands_of_boxes_on_one_spot_take_little_memory():
    outlines, scores = random_outlines(4000, 20, 3), np.random.default_rng(3).random(4000)
    tracemalloc.start()
    suppress(outlines, scores, 0.4)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20e6  # all their pairs would take 128 MB


def test_parallel_screws_stay_two_and_one_part_stays_one():
    scores = np.array([0.8, 0.9])
    assert len(suppress(np.array([(0, 0, 100, 12, 45), (11, 11, 100, 12, 45.0)]), scores, 0.4)) == 2
    assert suppress(np.array([(0, 0, 100, 50, 156), (0, 0, 50, 100, 66.0)]), scores, 0.4).tolist() == [1]
    assert suppress(np.array([(7, 7, 30, 30, 0.0)] * 2), scores, 0.4).tolist() == [1]


def test_a_head_inside_a_better_screw_is_a_fragment_but_a_nut_beside_it_is_not():
    outlines = np.array([(0, 0, 200, 24, 0), (-88, 0, 22, 22, 0), (30, 16, 22, 22, 0.0)])
    assert suppress(outlines, np.array([0.9, 0.6, 0.6]), 0.4, fragments=True).tolist() == [0, 2]

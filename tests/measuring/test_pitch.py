"""Without any network: the pitch along a screw whose place is roughly known."""

import cv2
import numpy as np
import pytest
import tray_pictures
from benches import photograph

from boltseye.datasets.rendering.renderer import Placement
from boltseye.measuring.pitch import measure_pitches
from boltseye.measuring.solids import Solids
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

CAMERA = Camera.looking_at((960, 720), 1500, 140, tilt_deg=15, distortion=(-0.2, 0, 0, 0, 0))
SCREWS = [
    ("socket_cap_screw", "M4", 16),
    ("socket_cap_screw", "#8-32", 15.875),
    ("hex_bolt", "M8", 16),
    ("hex_bolt", "M8x1", 16),
    ("pan_head_screw", "#4-40", 9.525),
    ("countersunk_screw", "M3", 20),
]


def scene(seed):
    rng = np.random.default_rng(seed)
    specs = [Catalogue.standard().find(*name) for name in SCREWS]
    spots = [(x, y) for x in (-27, 0, 27) for y in (-14, 14)]
    placements = [
        Placement(spec, *spot, rng.uniform(0, 360)) for spec, spot in zip(specs, spots, strict=True)
    ]
    image, drawn = photograph(placements, CAMERA, seed=seed)
    ends_mm = np.array([part.ends_mm for part in drawn]) + rng.normal(0, 0.1, (len(specs), 2, 3))
    sizes_mm = np.array([(spec.width_mm, spec.diameter_mm, spec.height_mm) for spec in specs], float)
    return image, Solids(tuple(spec.kind for spec in specs), ends_mm, np.zeros(len(specs)), sizes_mm), specs


@pytest.mark.parametrize("seed", range(3))
def test_coarse_fine_and_inch_threads_are_measured_within_their_sigmas(seed):
    image, solids, specs = scene(seed)
    for pitch, spec in zip(measure_pitches(image, CAMERA, solids, np.ones(6, bool)), specs, strict=True):
        assert abs(pitch.mm / spec.pitch_mm - 1) < 2 * pitch.sigma < 0.05


def test_a_blurred_thread_gives_no_pitch_however_noisy_the_picture():
    image, solids, _ = scene(0)
    blurred = cv2.GaussianBlur(image, (0, 0), 12)
    for seed in range(20):
        noisy = (blurred + np.random.default_rng(seed).normal(0, 6, image.shape[:2])[..., None]).clip(0, 255)
        assert measure_pitches(noisy.astype(np.uint8), CAMERA, solids, np.ones(6, bool)) == [None] * 6


def test_a_wood_screws_pitch_is_not_taken_from_an_overtone():
    sizes = [("M3", 25), ("M4", 30), ("M5", 40), ("M6", 30)]
    spots = [(40, 20, 10), (130, 20, 160), (40, 75, 200), (130, 75, 300)]
    screws = [
        Placement(tray_pictures.find("wood_screw", *size), *spot)
        for size, spot in zip(sizes, spots, strict=True)
    ]
    parts = tray_pictures.Viewer().pipeline.detect(tray_pictures.shoot(screws))
    assert sorted((part.size, part.length_mm) for part in parts) == sizes
    for part, screw in zip(sorted(parts, key=lambda part: part.size), screws, strict=True):
        true_mm = screw.solid.details.pitch_per_diameter * screw.spec.diameter_mm
        assert part.measured_pitch_mm == pytest.approx(true_mm, rel=0.03)

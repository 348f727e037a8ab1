"""Telling a spring washer from a flat one by its split, which is often too fine for the gauge's crop."""

import cv2
import numpy as np

from boltseye.measuring.gauge import Readings
from boltseye.measuring.sampling import as_complex, sample

ANGLES_RAD = np.linspace(0, 2 * np.pi, 240, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES_RAD), np.sin(ANGLES_RAD)])
ACROSS = np.linspace(0.25, 0.75, 5)  # from the bore to the rim
FACE_HEIGHT = 0.7  # from the middle towards the top: a spring washer's face lies lower than its raised end
SMOOTH_POINTS = 21  # a split is narrower than half as many points of the circle
WINDOWS = (np.arange(len(CIRCLE))[:, None] + np.arange(SMOOTH_POINTS) - SMOOTH_POINTS // 2) % len(CIRCLE)
NOTCH_POINTS = 16  # so far to each side, a notch is still the same one
BRIGHT_WEIGHT = 0.5  # a bright line is as often a glint as a split
NOISE = 1.0  # grey levels
EVEN_ODDS = 2.3  # a notch this many times as deep as any other speaks for neither kind
ODDS_POWER = 6
LOG_ODDS_RANGE = (-1.5, 6)  # a split may hide, so its lack says less than its presence
CLEAR_WIDTHS_PX = (20, 40)  # a narrower washer shows nothing of the kind; a wider one shows it fully


def split_log_odds(image: np.ndarray, washers: Readings) -> np.ndarray:
    """(N,) how much a narrow notch across each washer's face speaks for a split, or its lack against."""
    widths, bores, _ = washers.sizes.T[..., None]
    radii = (bores + (widths - bores) * ACROSS) / 2
    centres_px = washers.middles_px + FACE_HEIGHT * (washers.tops_px - washers.middles_px) - 0.5
    circles_px = CIRCLE @ washers.faces_px
    points_px = as_complex(centres_px)[:, None, None] + radii[..., None] * as_complex(circles_px)[:, None]
    rings = sample(image, points_px.reshape(len(radii), -1))

    faces = (
        cv2.cvtColor(rings, cv2.COLOR_BGR2GRAY)
        .reshape(len(radii), len(ACROSS), -1)
        .mean(axis=1, dtype=np.float32)
    )
    darker = np.sort(faces[:, WINDOWS])[..., SMOOTH_POINTS // 2] - faces  # than the median round about
    notches = np.maximum(darker, -BRIGHT_WEIGHT * darker)

    # A washer has one split. Scratches, stamps and reflections come in numbers.
    steps = (np.arange(len(CIRCLE)) - notches.argmax(axis=1, keepdims=True)) % len(CIRCLE)
    is_elsewhere = np.minimum(steps, len(CIRCLE) - steps) > NOTCH_POINTS
    depths = notches.max(axis=1) / ((notches * is_elsewhere).max(axis=1) + NOISE)
    log_odds = np.clip(ODDS_POWER * np.log(depths / EVEN_ODDS + 1e-9), *LOG_ODDS_RANGE)
    widths_px = widths[:, 0] * np.linalg.norm(washers.faces_px, axis=2).min(axis=1)
    return log_odds * np.interp(widths_px, CLEAR_WIDTHS_PX, (0, 1))

"""Telling a spring washer from a flat one by its split, which is often too fine for the gauge's crop."""

import cv2
import numpy as np
from scipy.ndimage import median_filter

from boltseye.measuring.edge_fit import sample
from boltseye.measuring.gauge import Readings

ANGLES_RAD = np.linspace(0, 2 * np.pi, 240, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES_RAD), np.sin(ANGLES_RAD)])
ACROSS = np.array([0.3, 0.5, 0.7])  # from the bore to the rim
FACE_HEIGHT = 0.7  # from the middle towards the top: a spring washer's face lies lower than its raised end
SMOOTH_POINTS = 41  # a split is narrower than half as many points of the circle
MIN_UNEVENNESS = 0.5  # grey levels
EVEN_ODDS = 5.0  # a notch this many times the face's own unevenness speaks for neither kind
ODDS_POWER = 5
LOG_ODDS_RANGE = (-1.5, 5)  # a split may hide, so its lack says less than its presence
CLEAR_WIDTHS_PX = (20, 40)  # a narrower washer shows nothing of the kind; a wider one shows it fully


def split_log_odds(image: np.ndarray, washers: Readings) -> np.ndarray:
    """(N,) how much a narrow notch across each washer's face speaks for a split, or its lack against."""
    widths, bores, _ = washers.sizes.T[..., None]
    radii = (bores + (widths - bores) * ACROSS) / 2
    centres_px = washers.middles_px + FACE_HEIGHT * (washers.tops_px - washers.middles_px) - 0.5
    circles_px = CIRCLE @ washers.faces_px
    points_px = centres_px[:, None, None] + radii[..., None, None] * circles_px[:, None]
    rings = sample(image, points_px.reshape(len(radii), -1, 2))

    # The median across the face passes over a speck, or a neighbour that touches the rim.
    greys = cv2.cvtColor(rings, cv2.COLOR_BGR2GRAY).reshape(len(radii), len(ACROSS), -1)
    faces = np.sort(greys, axis=1)[:, len(ACROSS) // 2]
    notches = np.abs(faces - median_filter(faces, (1, SMOOTH_POINTS), mode="wrap").astype(float))
    unevenness = np.percentile(notches, 75, axis=1) + MIN_UNEVENNESS
    depths = notches.max(axis=1) / unevenness
    log_odds = np.clip(ODDS_POWER * np.log(depths / EVEN_ODDS + 1e-9), *LOG_ODDS_RANGE)
    widths_px = widths[:, 0] * np.hypot(*washers.steps_px.T)
    return log_odds * np.interp(widths_px, CLEAR_WIDTHS_PX, (0, 1))

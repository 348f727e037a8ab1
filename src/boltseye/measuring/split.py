"""Telling a spring washer from a flat one by its split, which is often too fine for the gauge's crop."""

import numpy as np
from scipy.ndimage import median_filter

from boltseye.measuring.edge_fit import sample
from boltseye.measuring.solids import Solids
from boltseye.metrology.camera import Camera

ANGLES_RAD = np.linspace(0, 2 * np.pi, 120, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES_RAD), np.sin(ANGLES_RAD), 0 * ANGLES_RAD])
ACROSS = np.array([0.3, 0.5, 0.7])  # from the bore to the rim
SMOOTH_POINTS = 21  # a split is narrower than half as many points of the circle
MIN_UNEVENNESS = 0.5  # grey levels
EVEN_ODDS = 5.0  # a notch this many times the face's own unevenness speaks for neither kind
ODDS_POWER = 5
LOG_ODDS_RANGE = (-1.5, 5)  # a split may hide, so its lack says less than its presence


def split_log_odds(image: np.ndarray, camera: Camera, washers: Solids) -> np.ndarray:
    """(N,) how much a narrow notch across each washer's face speaks for a split, or its lack against."""
    widths_mm, bores_mm, _ = washers.sizes_mm.T[..., None]
    radii_mm = (bores_mm + (widths_mm - bores_mm) * ACROSS) / 2
    points_mm = washers.ends_mm[:, :1, None] + radii_mm[..., None, None] * CIRCLE
    rings = sample(image, camera.project(points_mm).reshape(len(radii_mm), -1, 2))
    # The median across the face passes over a speck, or a neighbour that touches the rim.
    faces = np.median(rings.reshape(len(radii_mm), len(ACROSS), -1, 3), axis=1)
    smooth_faces = median_filter(faces, (1, SMOOTH_POINTS, 1), mode="wrap")
    notches = np.linalg.norm(faces - smooth_faces, axis=-1)
    unevenness = np.percentile(notches, 75, axis=1) + MIN_UNEVENNESS
    depths = notches.max(axis=1) / unevenness
    return np.clip(ODDS_POWER * np.log(depths / EVEN_ODDS + 1e-9), *LOG_ODDS_RANGE)

"""Telling a spring washer from a flat one by its split, which is often too fine for the gauge's crop."""

import numpy as np
from scipy.ndimage import median_filter

from boltseye.measuring.edge_fit import sample
from boltseye.measuring.solids import Solids
from boltseye.metrology.camera import Camera

TURNS = np.linspace(0, 2 * np.pi, 120, endpoint=False)
CIRCLE = np.column_stack([np.cos(TURNS), np.sin(TURNS), 0 * TURNS])
ACROSS = np.array([0.3, 0.5, 0.7])  # from the bore to the rim
EVEN_ODDS = 5.0  # a notch this many times the face's own unevenness speaks for neither kind


def split_log_odds(image: np.ndarray, camera: Camera, washers: Solids) -> np.ndarray:
    """(N,) how much a narrow notch across each washer's face speaks for a split, or its lack against."""
    widths_mm, bores_mm = washers.sizes_mm[:, :1], washers.sizes_mm[:, 1:2]
    radii_mm = (bores_mm + (widths_mm - bores_mm) * ACROSS) / 2
    points_mm = washers.ends_mm[:, :1, None] + radii_mm[..., None, None] * CIRCLE
    rings = sample(image, camera.project(points_mm).reshape(len(radii_mm), -1, 2))
    # The median across the face passes over a speck, or a neighbour that touches the rim.
    faces = np.median(rings.reshape(len(radii_mm), len(ACROSS), -1, 3), axis=1)
    notches = np.linalg.norm(faces - median_filter(faces, (1, 21, 1), mode="wrap"), axis=-1)
    depths = notches.max(axis=1) / (np.percentile(notches, 75, axis=1) + 0.5)
    return np.clip(5 * np.log(depths / EVEN_ODDS + 1e-9), -1.5, 5)

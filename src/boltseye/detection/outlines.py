"""Oriented boxes: (centre x, y, length, width, angle of the length), counter-clockwise as displayed."""

import numpy as np
from numpy.typing import ArrayLike

Outline = tuple[float, float, float, float, float]
EDGE_SHARE = 0.003  # of the picture's longer side: a box this near the edge may be cut


def axes_of(angles_deg: ArrayLike) -> np.ndarray:
    """(..., 2, 2): the pixel directions along and across. Y points down, hence the signs."""
    angles_rad = np.radians(angles_deg)
    axes = np.empty((*angles_rad.shape, 2, 2))
    axes[..., 0, 0] = axes[..., 1, 1] = np.cos(angles_rad)
    axes[..., 1, 0] = np.sin(angles_rad)
    axes[..., 0, 1] = -axes[..., 1, 0]
    return axes


def angle_of(directions_px: np.ndarray) -> np.ndarray:
    return np.degrees(np.arctan2(-directions_px[..., 1], directions_px[..., 0]))


def corners_of(outlines: ArrayLike) -> np.ndarray:
    """(..., 5) to (..., 4, 2)."""
    outlines = np.asarray(outlines)
    halves = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]) * outlines[..., None, 2:4]
    return outlines[..., None, :2] + halves @ axes_of(outlines[..., 4])


def outline_of(points_px: np.ndarray, angle_deg: float) -> Outline:
    """The tightest box at this angle around the points."""
    axes = axes_of(angle_deg)
    turned = points_px @ axes.T
    low = turned.min(axis=0)
    high = turned.max(axis=0)
    x, y = ((low + high) / 2 @ axes).tolist()
    length, width = (high - low).tolist()
    return x, y, length, width, angle_deg


def whole_in(boxes: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """Whether each upright box (x, y, width, height) keeps clear of the edge of a picture of this size."""
    margin_px = EDGE_SHARE * max(size_px)
    low_px = boxes[..., :2]
    high_px = low_px + boxes[..., 2:]
    return ((low_px > margin_px) & (high_px < np.subtract(size_px, margin_px))).all(axis=-1)

"""Where four squares meet, to a few hundredths of a pixel.

A chessboard's corner looks the same after half a turn about itself, whatever the blur, the exposure or the
spread of the ink. So the corner is the point about which the picture best matches its own half turn.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

RINGS = 10
MAX_ASYMMETRY = 0.1  # share of a patch's variance; more means glare, a finger, or no corner
MIN_QUARTERING = 0.4  # a marker's bars and dots can be symmetric too, but are not quartered
MIN_SMOOTHING_PX = 0.8
SMOOTHING_RINGS = 0.6  # of the distance between samples
MAX_STEPS = 8
CONVERGED_PX = 0.002  # the search ends when most corners move less than this
CONVERGED_SHARE = 0.9
MAX_LAST_STEP_PX = 0.05  # of a sound corner
MAX_MOVED = 0.7  # from the guess, in windows

_GRID = np.mgrid[-RINGS : RINGS + 1, -RINGS : RINGS + 1].reshape(2, -1).T / RINGS
# Row-major order puts each point's opposite in the other half.
HALF_DISC = np.array([point for point in _GRID[: len(_GRID) // 2] if np.hypot(*point) <= 1])


@dataclass(frozen=True, eq=False)
class Saddles:
    pixels: np.ndarray  # (n, 2)
    sound: np.ndarray  # (n,) whether a clean corner is there
    blur_px: np.ndarray  # (n,) of the softer of its two edges, as a Gaussian's standard deviation


def refine_saddles(grey: np.ndarray, guesses_px: np.ndarray, windows_px: np.ndarray) -> Saddles:
    """Refine (n, 2) guesses. The columns of each (2, 2) window run along the corner's edges to its rim."""
    reach_px = np.linalg.norm(windows_px, axis=1)
    # No edge may slip between samples.
    smoothing_px = max(MIN_SMOOTHING_PX, SMOOTHING_RINGS * float(np.median(reach_px)) / RINGS)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), smoothing_px)
    layers = [smooth, *(cv2.Sobel(smooth, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))]
    offsets_px = HALF_DISC @ windows_px.transpose(0, 2, 1)
    offsets_px = np.stack([offsets_px, -offsets_px])
    last_px = np.array(grey.shape[::-1]) - 1

    pixels = guesses_px.astype(float)
    for _ in range(MAX_STEPS):
        points_px = pixels[:, None] + offsets_px
        inside = ((points_px >= 1) & (points_px <= last_px - 1)).all(axis=(0, 3))
        at = np.moveaxis(points_px[..., ::-1], -1, 0)
        samples = np.stack([map_coordinates(layer, at, order=1) for layer in layers], axis=-1)
        samples *= inside[..., None]
        step_px, asymmetry = _towards_symmetry(samples, inside)
        pixels += step_px
        if np.quantile(np.abs(step_px), CONVERGED_SHARE) < CONVERGED_PX:
            break

    moved = np.linalg.norm(np.linalg.solve(windows_px, (pixels - guesses_px)[..., None]), axis=(1, 2))
    settled = np.abs(step_px).max(axis=1) < MAX_LAST_STEP_PX
    clean = (asymmetry < MAX_ASYMMETRY) & (_quartering(samples[..., 0], inside) > MIN_QUARTERING)
    sound = clean & settled & (moved < MAX_MOVED) & (inside.mean(axis=1) > 0.5)
    return Saddles(pixels, sound, _blur_px(samples, inside, windows_px, smoothing_px))


def _towards_symmetry(samples: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One Gauss-Newton step. Samples are (side, corner, point, [level, slope x, slope y])."""
    difference = samples[0] - samples[1]
    level = samples[..., 0].mean(axis=0)
    # Light that falls off across the window is not a shift of the corner: fit it as well.
    jacobian = np.concatenate([difference[..., 1:], level[..., None] * HALF_DISC], axis=-1)
    transposed = jacobian.transpose(0, 2, 1)
    step = np.linalg.solve(transposed @ jacobian + 1e-6 * np.eye(4), -transposed @ difference[..., :1])
    left = ((difference[..., :1] + jacobian @ step) ** 2).sum(axis=(1, 2)) / 4
    mean = level.sum(axis=1, keepdims=True) / np.maximum(inside.sum(axis=1, keepdims=True), 1)
    variance = ((level - mean) ** 2 * inside).sum(axis=1)
    return step[:, :2, 0], (left + 1) / (variance + 1)


def _quartering(levels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Correlation of each window's inner part with two dark and two light quarters."""
    weights = inside * np.exp(-4 * (HALF_DISC**2).sum(axis=1))
    weights /= weights.sum(axis=1, keepdims=True) + 1e-9
    level = levels.mean(axis=0)
    level -= (weights * level).sum(axis=1, keepdims=True)
    spread = np.sqrt((weights * level**2).sum(axis=1))
    return np.abs((weights * level) @ np.sign(HALF_DISC.prod(axis=1))) / (spread + 1)


def _blur_px(
    samples: np.ndarray, inside: np.ndarray, windows_px: np.ndarray, smoothing_px: float
) -> np.ndarray:
    """A step blurred by sigma is at its steepest contrast / (sigma * sqrt(2 pi))."""
    levels = samples[..., 0]
    contrast = levels.max(axis=(0, 2)) - np.where(inside, levels, 255).min(axis=(0, 2))
    across_edges = np.linalg.inv(windows_px)
    across_edges /= np.linalg.norm(across_edges, axis=2, keepdims=True)
    steepest = np.abs(samples[..., 1:] @ across_edges.transpose(0, 2, 1)).max(axis=(0, 2)).min(axis=1)
    sigma_px = contrast / (np.sqrt(2 * np.pi) * steepest + 1e-6)
    return np.sqrt(np.maximum(sigma_px**2 - smoothing_px**2, 0))

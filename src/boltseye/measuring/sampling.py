"""The picture's colours between its pixels.

Points are complex here, x + iy, because numpy is several times slower on an axis of two.
"""

import cv2
import numpy as np

MAX_REMAP_ROWS = 32_000  # OpenCV remaps under 32,768


def as_complex(pixels: np.ndarray) -> np.ndarray:
    """(..., 2) to (...,), in single precision."""
    return np.ascontiguousarray(pixels, np.float32).view(np.complex64)[..., 0]


def sample(image: np.ndarray, points_px: np.ndarray) -> np.ndarray:
    """(..., 3) colours at complex points."""
    lines_px = (
        np.ascontiguousarray(points_px, np.complex64).reshape(-1, points_px.shape[-1], 1).view(np.float32)
    )
    colours = np.empty((*lines_px.shape[:2], 3), image.dtype)
    for start in range(0, len(lines_px), MAX_REMAP_ROWS):
        rows = slice(start, start + MAX_REMAP_ROWS)
        cv2.remap(image, lines_px[rows], None, cv2.INTER_LINEAR, colours[rows], cv2.BORDER_REPLICATE)
    return colours.reshape(*points_px.shape, 3)


def sample_lines(
    image: np.ndarray, starts_px: np.ndarray, stops_px: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """(..., len(shares), 3) colours at these shares of the way from (..., 2) starts to their stops."""
    starts = as_complex(starts_px)[..., None]
    steps = as_complex(stops_px - starts_px)[..., None]
    return sample(image, starts + steps * shares.astype(np.complex64))


def squared_slopes(colours: np.ndarray) -> np.ndarray:
    """(..., S - 2) the squared change across each inner sample of (..., S, 3) lines. White counts as 1."""
    changes = np.subtract(colours[..., 2:, :], colours[..., :-2, :], dtype=np.float32)
    squares = (changes * changes).reshape(-1, 3) @ np.full(3, 255.0**-2, np.float32)
    return squares.reshape(changes.shape[:-1])

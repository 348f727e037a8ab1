"""Shapes in masks of the coarse grid's cells. A mask holds zeros and ones."""

import cv2
import numpy as np


def numbered(mask: np.ndarray) -> np.ndarray:
    """Each cell's patch, from 1. The cells outside the mask have 0."""
    _, labels = cv2.connectedComponents(mask.astype(np.uint8))
    return labels.astype(int)


def shares_in(numbers: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """For each numbered patch, the share of its cells that lie in `mask`."""
    areas = np.bincount(numbers.ravel())
    return np.bincount(numbers.ravel(), mask.ravel()) / np.maximum(areas, 1)


def solid(mask: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """Where the kernel `patch` fits, once holes are filled. A carriage's bright bolts make such holes."""
    cells = mask.astype(np.uint8)
    borders, _ = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(cells, borders, -1, (1,), cv2.FILLED)
    return cv2.morphologyEx(filled, cv2.MORPH_OPEN, patch)


def full_lines(mask: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """(1, W) columns and (H, 1) rows of which more than `share` lies in the mask."""
    return mask.mean(axis=0, keepdims=True) > share, mask.mean(axis=1, keepdims=True) > share

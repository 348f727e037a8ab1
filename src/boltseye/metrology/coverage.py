"""What a set of views has covered, and what to shoot next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boltseye.metrology.lens import LensFit, fit_lens
from boltseye.metrology.views import View

GRID = (6, 9)  # rows and columns of cells over the frame
PLACES = (
    ("top-left corner", "top edge", "top-right corner"),
    ("left edge", "middle", "right edge"),
    ("bottom-left corner", "bottom edge", "bottom-right corner"),
)
GOOD_VIEWS = 10
GOOD_SHARE = 0.6  # of the cells in each place
GOOD_SPREAD_DEG = 25
TILT_ADVICE = "lift one side of the board by 20 to 30 degrees, another side for each photo"


@dataclass(frozen=True)
class Advice:
    text: str
    target: tuple[float, float] | None = None  # where to hold the board: shares of the width and height
    enough: bool = False  # more views would add little


def coverage(views: Sequence[View]) -> np.ndarray:
    """How many corners have been seen in each cell of GRID."""
    shares = np.concatenate([np.empty((0, 2)), *((view.pixels + 0.5) / view.image_size for view in views)])
    return np.histogram2d(shares[:, 1], shares[:, 0], GRID, ((0, 1), (0, 1)))[0].astype(int)


def is_new(view: View, views: Sequence[View]) -> bool:
    """Whether the board has moved enough, from every one of `views`, for a live view to be worth keeping."""
    return all(view.shift_px(other) > 0.04 * max(view.image_size) for other in views)


def spread_deg(fit: LensFit) -> float:
    """The widest angle between the board's faces in any two views."""
    return float(np.degrees(np.arccos(min((fit.normals @ fit.normals.T).min(), 1))))


def advise(views: Sequence[View]) -> Advice:
    """The most useful next photo. This fits the lens: call it when a view is added, not for every frame."""
    if not views:
        return Advice("hold the board in the middle of the picture", (0.5, 0.5))
    if len(views) >= 3 and spread_deg(fit_lens(views)) < GOOD_SPREAD_DEG:
        return Advice(TILT_ADVICE)
    gap = emptiest_place(views)
    if gap:
        return gap
    if len(views) < GOOD_VIEWS:
        return Advice(f"take {GOOD_VIEWS - len(views)} more: {TILT_ADVICE}")
    return Advice("that is enough", enough=True)


def emptiest_place(views: Sequence[View]) -> Advice | None:
    """The ninth of the frame that most needs the board, if any does."""
    seen = (coverage(views) > 0).reshape(3, GRID[0] // 3, 3, GRID[1] // 3).mean(axis=(1, 3))
    row, column = divmod(int(seen.argmin()), 3)
    if seen[row, column] >= GOOD_SHARE:
        return None
    target = (column + 0.5) / 3, (row + 0.5) / 3
    return Advice(f"show the board, tilted, at the {PLACES[row][column]} of the picture", target)

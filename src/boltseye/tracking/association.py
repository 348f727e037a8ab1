"""Which detection is which track."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from boltseye.tracking.view import as_pairs

CLOSE = 0.35  # of a part's width: nothing else can lie this near
ALIKE = 0.25  # the most that the logarithms of length and width differ, together
VOTERS = 12
CANDIDATES = 24  # for each voter


class Blobs(NamedTuple):
    points: np.ndarray  # (N,) complex
    sides: np.ndarray  # (N, 2) length and width, in the points' unit


def match(tracks: Blobs, found: Blobs) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `tracks`, and the rows of `found` that go with them. The likeliest pairs choose first."""
    if not len(tracks.points) or not len(found.points):
        return np.empty(0, int), np.empty(0, int)
    distances, rows, unlike = _nearest(tracks, found, 3)
    lengths, widths = tracks.sides[:, :1], tracks.sides[:, 1:]
    # What a gantry leaves in sight of a screw has its middle up to half a length away.
    within = distances < np.maximum(lengths / 2, widths)
    costs = (distances / widths + 2 * unlike)[within]
    pairs = np.column_stack([within.nonzero()[0], rows[within]])[costs.argsort()]
    chosen: dict[int, int] = {}
    taken = set()
    for track, row in pairs.tolist():
        if track not in chosen and row not in taken:
            chosen[track] = row
            taken.add(row)
    return np.array(list(chosen), int), np.array(list(chosen.values()), int)


def common_shift(tracks: Blobs, found: Blobs) -> tuple[complex, int]:
    """The shift that lays most tracks on detections of their own shape, and how many agree on it.

    This finds a belt that has just started, however far it went between two frames.
    """
    step = max(len(tracks.points) // VOTERS, 1)
    voters = Blobs(tracks.points[::step], tracks.sides[::step])
    _, rows, unlike = _nearest(voters, found, CANDIDATES)
    shifts = (found.points[rows] - voters.points[:, None])[unlike < ALIKE]
    if not len(shifts):
        return 0j, 0
    shifts = shifts[np.abs(shifts).argsort()]  # the least motion wins a tie
    votes = (np.abs(shifts[:, None] - shifts) < CLOSE * np.median(voters.sides[:, 1])).sum(axis=1)
    return complex(shifts[votes.argmax()]), int(votes.max()) * step


def _nearest(tracks: Blobs, found: Blobs, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N, count) distances, rows of `found`, and differences in shape."""
    ranks = list(range(1, min(count, len(found.points)) + 1))
    distances, rows = cKDTree(as_pairs(found.points)).query(as_pairs(tracks.points), ranks)
    return distances, rows, np.abs(np.log(found.sides[rows] / tracks.sides[:, None])).sum(axis=2)

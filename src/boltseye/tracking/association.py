"""Which detection is which track."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from boltseye.tracking import states
from boltseye.tracking.belt import WITNESSES
from boltseye.tracking.observation import Observation
from boltseye.tracking.projection import as_pairs
from boltseye.tracking.tracks import UNSEEN, Tracks

CLOSE = 0.35  # of a part's width: nothing else can lie this near
ALIKE = 0.25  # the most that the logarithms of length and width differ, together
SHAPE_WEIGHT = 2  # of that difference, against a distance in widths
RIVALS = 3  # detections that each track chooses among
FEW = 40  # detections, among which trying every pair is quicker than a tree
VOTERS = 12
CANDIDATES = 24  # for each voter


class Blobs(NamedTuple):
    points: np.ndarray  # (N,) complex
    sides: np.ndarray  # (N, 2) length and width, in the points' unit


def associate(tracks: Tracks, observation: Observation) -> None:
    """Set each track's `detection`."""
    projection = observation.projection
    places = tracks.rough_place + tracks.slip * observation.elapsed_s + observation.travel_at(tracks)
    expected_points = projection.add_parallax(places, tracks.height)
    expected = Blobs(expected_points, tracks.looked_outline[:, 2:4] * projection.pixel)
    found = Blobs(observation.points, observation.detections.outlines[:, 2:4] * projection.pixel)
    track_rows, found_rows = match(expected, found)

    # If most parts are not where they were expected, the belt may have started or stopped.
    misses = np.abs(found.points[found_rows] - expected.points[track_rows])
    in_place = np.count_nonzero(misses < CLOSE * expected.sides[track_rows, 1])
    voters = tracks.seen & tracks.whole & observation.is_real(tracks)
    half_of_voters = np.count_nonzero(voters) / 2
    if len(found.points) and in_place < half_of_voters:
        shift, votes = common_shift(Blobs(expected.points[voters], expected.sides[voters]), found)
        may_overrule = votes >= WITNESSES or not states.was_confirmed(tracks).any()
        if votes > max(in_place, half_of_voters) and may_overrule:
            track_rows, found_rows = match(Blobs(expected.points + shift, expected.sides), found)

    tracks.detection[:] = UNSEEN
    tracks.detection[track_rows] = found_rows


def match(expected: Blobs, found: Blobs) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `expected`, and the rows of `found` that go with them. The likeliest pairs choose first."""
    if not len(expected.points) or not len(found.points):
        return np.empty(0, int), np.empty(0, int)
    distances, rows, unlike = _nearest(expected, found, RIVALS)
    lengths = expected.sides[:, :1]
    widths = expected.sides[:, 1:]
    # What a gantry leaves in sight of a screw has its middle up to half a length away.
    within = distances < np.maximum(lengths / 2, widths)
    costs = (distances / widths + SHAPE_WEIGHT * unlike)[within]
    pairs = np.column_stack([within.nonzero()[0], rows[within]])[costs.argsort()]

    chosen: dict[int, int] = {}
    taken = set()
    for track, row in pairs.tolist():
        if track not in chosen and row not in taken:
            chosen[track] = row
            taken.add(row)
    return np.array(list(chosen), int), np.array(list(chosen.values()), int)


def common_shift(expected: Blobs, found: Blobs) -> tuple[complex, int]:
    """The shift that lays most tracks on detections of their own shape, and how many agree on it.

    This finds a belt that has just started, however far it went between two frames.
    """
    step = max(len(expected.points) // VOTERS, 1)
    voters = Blobs(expected.points[::step], expected.sides[::step])
    _, rows, unlike = _nearest(voters, found, CANDIDATES)
    shifts = (found.points[rows] - voters.points[:, None])[unlike < ALIKE]
    if not len(shifts):
        return 0j, 0
    shifts = shifts[np.abs(shifts).argsort()]  # the least motion wins a tie
    votes = (np.abs(shifts[:, None] - shifts) < CLOSE * np.median(voters.sides[:, 1])).sum(axis=1)
    return complex(shifts[votes.argmax()]), int(votes.max()) * step


def _nearest(expected: Blobs, found: Blobs, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N, count) distances, rows of `found`, and differences in shape."""
    if len(found.points) <= FEW:
        rows = np.abs(expected.points[:, None] - found.points).argsort(axis=1)[:, :count]
    else:
        _, rows = cKDTree(as_pairs(found.points)).query(as_pairs(expected.points), count)
    distances = np.abs(found.points[rows] - expected.points[:, None])
    unlike = np.abs(np.log(found.sides[rows] / expected.sides[:, None])).sum(axis=2)
    return distances, rows, unlike

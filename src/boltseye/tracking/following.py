"""What the detector alone tells of the tracks: how far the belt went, and which parts were disturbed."""

import numpy as np

from boltseye.tracking.association import CLOSE, Blobs, common_shift, match
from boltseye.tracking.frame import Frame
from boltseye.tracking.scatter import Scatter
from boltseye.tracking.tracks import TRACK

SMALL_GRAINS = 20  # added to a length, since the detector's error does not shrink with the part
WITNESSES = 3  # parts that must move together to overrule those that are confirmed


def associate(tracks: np.ndarray, frame: Frame) -> None:
    """Set each track's `row`."""
    view = frame.view
    places = tracks["anchor"] + tracks["slip"] * frame.elapsed_s + frame.travel_at(tracks)
    expected = Blobs(view.behind(places, tracks["height"]), tracks["looked"][:, 2:4] * view.pixel)
    found = Blobs(frame.points, frame.detections.outlines[:, 2:4] * view.pixel)
    own, rows = match(expected, found)
    close = np.count_nonzero(
        np.abs(found.points[rows] - expected.points[own]) < CLOSE * expected.sides[own, 1]
    )

    recent = (tracks["row"] >= 0) & tracks["whole"] & frame.real(tracks)
    if len(found.points) and 2 * close < (voters := np.count_nonzero(recent)):
        shift, votes = common_shift(Blobs(expected.points[recent], expected.sides[recent]), found)
        if votes > max(close, voters / 2) and (votes >= WITNESSES or not tracks["confirmed"].any()):
            own, rows = match(Blobs(expected.points + shift, expected.sides), found)
    tracks["row"] = -1
    tracks["row"][own] = rows


class Follower:
    def __init__(self) -> None:
        self._growth = Scatter(0.02, 0.07)  # of a side, over the length
        self._turn_deg = Scatter(1.5, 4.0)  # of a screw

    def follow(self, tracks: np.ndarray, frame: Frame) -> None:
        """Correct the belt, and doubt every track that did not simply ride along."""
        rows = tracks["row"]  # where it is -1, what follows computes nonsense and `seen` masks it
        seen, real, was_whole = rows >= 0, frame.real(tracks), tracks["whole"].copy()
        tracks["doubted"] |= real & ~seen
        if not seen.any():
            frame.belt.coast()
            return
        np.copyto(tracks["outline"], frame.detections.outlines[rows], where=seen[:, None])
        np.copyto(tracks["whole"], frame.view.holds_whole(frame.detections.boxes)[rows], where=seen)
        np.copyto(tracks["seen_s"], frame.time_s, where=seen)
        whole = seen & tracks["whole"]
        unhindered = np.isinf(tracks["covered_s"]) | (tracks["confirmed"] & ~tracks["doubted"])
        riding = real & whole & was_whole & unhindered
        reshaped, altered = self._changes(tracks, frame, riding)
        misses, jolted = _ride(tracks, frame, riding & ~reshaped)

        slips = tracks["slip"] * frame.elapsed_s
        misses = np.where(seen, misses, slips)
        moved = np.abs(misses) > frame.belt.scatter.tolerance
        disturbed = moved | reshaped | altered | ~was_whole | jolted
        # A false alarm, or a part that the edge cuts, is not worth a look for every small change.
        replaced = np.abs(misses - slips) > CLOSE * frame.view.pixel * tracks["looked"][:, 3]
        tracks["doubted"] |= np.where(real & whole, disturbed, replaced | (whole & ~was_whole))
        if jolted:  # their places were reckoned with the old velocity
            tracks["confirmed"][real & whole], tracks["tainted"][real & whole] = False, True
        _drag(tracks, misses, moved & ~tracks["confirmed"], frame)
        _ease(tracks, misses, riding & ~disturbed)

    def _changes(self, tracks: np.ndarray, frame: Frame, riding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether the detector's shape, and its heading or kind, have changed since the last second look."""
        found, rows, sides_px, period_deg = (
            frame.detections,
            tracks["row"],
            tracks["looked"][:, 2:4],
            tracks["period_deg"],
        )
        growths = np.abs(tracks["outline"][:, 2:4] - sides_px).max(axis=1)
        growths /= sides_px[:, 0] + SMALL_GRAINS * frame.view.grain_px
        turns = (found.headings_deg[rows] - tracks["looked_heading_deg"]) / period_deg
        # A nut's corners are three times as vague as a screw's axis.
        turns_deg = np.abs(turns - np.rint(turns)) * np.where(period_deg < 180, period_deg / 3, period_deg)
        relabelled = found.kind_probabilities[rows, tracks["looked_kind"]] < tracks["looked_chance"] - 0.5
        reshaped, turned = growths > self._growth.tolerance, turns_deg > self._turn_deg.tolerance
        self._growth.learn(growths[riding])
        self._turn_deg.learn(turns_deg[riding & np.isfinite(turns_deg)])
        return reshaped, turned | relabelled


def admit(tracks: np.ndarray, frame: Frame) -> np.ndarray:
    """The tracks, and a new one for each detection that is none of them."""
    unclaimed = np.ones(len(frame.points) + 1, bool)
    unclaimed[tracks["row"]] = False
    if not len(rows := np.flatnonzero(unclaimed[:-1])):
        return tracks
    grown = np.zeros(len(tracks) + len(rows), TRACK)
    grown[: len(tracks)], new = tracks, grown[len(tracks) :]
    new["row"], new["outline"] = rows, frame.detections.outlines[rows]
    new["whole"] = frame.view.holds_whole(frame.detections.boxes[rows])
    new["seen_s"], new["covered_s"] = frame.time_s, np.inf
    new["doubted"] = new["tainted"] = new["moving"] = True
    return grown


def _ride(tracks: np.ndarray, frame: Frame, riding: np.ndarray) -> tuple[np.ndarray, bool]:
    """Correct the belt by these tracks. What each track then misses by, and whether the belt was jolted."""
    confirmed = int(np.count_nonzero(tracks["confirmed"]))
    places = frame.view.under(frame.points[tracks["row"]], tracks["height"]) - tracks["anchor"]
    misses = places - frame.travel_at(tracks)
    jolted = frame.belt.correct(misses[riding], quorum=max(WITNESSES, confirmed // 3) if confirmed else 1)
    return places - frame.travel_at(tracks), jolted


def _ease(tracks: np.ndarray, misses: np.ndarray, calm: np.ndarray) -> None:
    """Average the noise out of what the detections are compared with. A miss common to all is the belt's."""
    if count := np.count_nonzero(calm):
        shares = 0.2 * calm
        tracks["anchor"] += shares * (misses - misses @ calm / count)
        tracks["looked"][:, 2:4] += shares[:, None] * (tracks["outline"][:, 2:4] - tracks["looked"][:, 2:4])


def _drag(tracks: np.ndarray, misses: np.ndarray, loose: np.ndarray, frame: Frame) -> None:
    """Let tracks that move by themselves follow their detections. One move is a nudge; two are a velocity."""
    tracks["slip"] = (loose & tracks["moving"]) * misses / frame.elapsed_s
    tracks["anchor"] += loose * misses
    tracks["place"] += loose * misses
    tracks["moving"] = np.where(tracks["row"] >= 0, loose, tracks["moving"])

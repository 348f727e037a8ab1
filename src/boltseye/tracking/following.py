"""What the detector alone tells of the tracks: how far the belt went, and which parts were disturbed."""

import numpy as np

from boltseye.tracking.association import CLOSE, Blobs, common_shift, match
from boltseye.tracking.frame import Frame
from boltseye.tracking.tracks import TRACK

RESHAPED = 0.08  # of a rough length or width
RESHAPED_GRAINS = 3  # on top of that
TURNED_DEG = (6.0, 14.0)  # a rough heading: of a screw, and of a nut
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


def follow(tracks: np.ndarray, frame: Frame) -> None:
    """Correct the belt, and doubt every track that did not simply ride along."""
    seen, real, was_whole = tracks["row"] >= 0, frame.real(tracks), tracks["whole"].copy()
    tracks["doubted"] |= real & ~seen
    if not seen.any():
        frame.belt.correct(np.empty(0, complex), quorum=0)
        return
    rows = tracks["row"]  # where it is -1, what follows computes nonsense and `seen` masks it
    tracks["outline"][seen] = frame.detections.outlines[rows[seen]]
    tracks["whole"][seen] = frame.view.holds_whole(frame.detections.boxes)[rows[seen]]
    whole = seen & tracks["whole"]
    reshaped, altered = _changes(tracks, frame)

    unhindered = np.isinf(tracks["covered_s"]) | (tracks["confirmed"] & ~tracks["doubted"])
    riding = real & whole & was_whole & unhindered & ~reshaped
    confirmed = np.count_nonzero(tracks["confirmed"])
    quorum = max(WITNESSES, confirmed // 3) if confirmed else 1
    jolted = frame.belt.correct((frame.rough_places(tracks) - tracks["anchor"])[riding], quorum)
    misses = (frame.rough_places(tracks) - tracks["anchor"]) * seen
    moved = np.abs(misses) > frame.belt.tolerance

    disturbed = moved | reshaped | altered | ~was_whole | jolted
    # A false alarm, or a part that the edge cuts, is not worth a look for every small change.
    surprise = np.abs(misses - tracks["slip"] * frame.elapsed_s) / frame.view.pixel
    replaced = seen & (surprise > CLOSE * tracks["looked"][:, 3]) & ~tracks["confirmed"]
    tracks["doubted"] |= np.where(real & whole, disturbed, replaced | (whole & ~was_whole))
    if jolted:  # their places were reckoned with the old velocity
        tracks["confirmed"][real & whole], tracks["evidence"][real & whole] = False, None
    _drag(tracks, misses, moved & ~tracks["confirmed"], frame)
    if np.count_nonzero(calm := riding & ~disturbed) > 1:
        # Average the anchors' own noise away. What they all miss by is the belt's to explain.
        tracks["anchor"][calm] += 0.2 * (misses[calm] - misses[calm].mean())
    tracks["seen_s"][seen] = frame.time_s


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
    new["seen_s"], new["covered_s"], new["evidence"] = frame.time_s, np.inf, None
    new["doubted"] = new["moving"] = True
    return grown


def _changes(tracks: np.ndarray, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Whether the shape, and whether heading or kind, differ from the detector's at the last second look."""
    found, rows = frame.detections, tracks["row"]
    sides_px, period_deg = tracks["looked"][:, 2:4], tracks["period_deg"]
    slack_px = RESHAPED * sides_px + RESHAPED_GRAINS * frame.view.grain_px
    reshaped = (np.abs(tracks["outline"][:, 2:4] - sides_px) > slack_px).any(axis=1)
    turns = (found.headings_deg[rows] - tracks["looked_heading_deg"]) / period_deg
    turned = np.abs(turns - np.rint(turns)) * period_deg > np.where(period_deg >= 180, *TURNED_DEG)
    relabelled = found.kind_probabilities[rows, tracks["looked_kind"]] < tracks["looked_chance"] - 0.5
    return reshaped, turned | relabelled


def _drag(tracks: np.ndarray, misses: np.ndarray, loose: np.ndarray, frame: Frame) -> None:
    """Let tracks that move by themselves follow their detections. One move is a nudge; two are a velocity."""
    sliding = loose & tracks["moving"] & (frame.time_s - tracks["seen_s"] <= frame.elapsed_s)
    tracks["slip"] = sliding * misses / frame.elapsed_s
    tracks["anchor"] += loose * misses
    tracks["place"] += loose * misses
    tracks["moving"] = np.where(tracks["row"] >= 0, loose, tracks["moving"])

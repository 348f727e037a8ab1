"""Following parts from frame to frame, with as few second looks as will do.

A track is a place on the belt. The detector's rough positions say, in every frame, how far the belt has gone
and whether a part has left its place. The second look says exactly where that place is and what lies there.
"""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.metrology.calibration import Calibration
from boltseye.scene import Part
from boltseye.tracking.association import CLOSE, Blobs, common_shift, match
from boltseye.tracking.belt import Belt
from boltseye.tracking.cover import Surface
from boltseye.tracking.evidence import Evidence, Look
from boltseye.tracking.tracks import TRACK, as_parts, mark_neighbours, take_verdict
from boltseye.tracking.view import View, as_points

MEMORY_S = 5.0  # a hidden part is kept this long; what lies against a part this long belongs to the surface
FLICKER_S = 0.5  # a track that is not confirmed is kept this long
REFRESH_S = 1.5  # between looks at a part to which nothing seems to happen
RESHAPED = 0.08  # of a rough length or width, plus three grains
TURNED_DEG = (6.0, 14.0)  # a rough heading: of a screw, and of a nut
SHIFTED_GRAINS = 3.0  # between second looks


class SecondLook(Protocol):
    calibration: Calibration | None

    def rough_positions(self, detections: Detections) -> np.ndarray: ...
    def measure(self, image: np.ndarray, detections: Detections) -> list[Part]: ...


class Limits(Protocol):
    @property
    def min_score(self) -> float: ...
    @property
    def max_overlap(self) -> float: ...
    @property
    def gripper_radius_mm(self) -> float: ...
    @property
    def readout_ms(self) -> float: ...


@dataclass(frozen=True)
class Frame:
    image: np.ndarray
    time_s: float  # of its middle row
    elapsed_s: float
    detections: Detections
    points: np.ndarray  # rough, one for each detection
    limits: Limits


class Tracker:
    """For one stream of one picture size. `ids` may be handed on, so that a successor repeats none."""

    def __init__(self, measurer: SecondLook, size_px: tuple[int, int], ids: Iterator[int] | None = None):
        self.view = View(measurer.calibration, size_px)
        self.time_s = -math.inf
        self.looking_s = 0.0  # what the last frame's second looks took
        self._measurer, self._ids = measurer, ids or itertools.count(1)
        self._belt, self._surface = Belt(self.view.grain), Surface(self.view)
        self._tracks = np.zeros(0, TRACK)
        self._neighbours_for: tuple | None = None  # what they were last marked for

    def __len__(self) -> int:
        """Tracks held, false alarms included."""
        return len(self._tracks)

    def update(
        self, image: np.ndarray, time_s: float, detections: Detections, limits: Limits
    ) -> tuple[Part, ...]:
        points = as_points(self._measurer.rough_positions(detections))
        elapsed_s = min(max(time_s - self.time_s, 1e-3), MEMORY_S)
        frame, self.time_s = Frame(image, time_s, elapsed_s, detections, points, limits), time_s
        self.looking_s = 0.0
        self._belt.advance(elapsed_s)
        self._associate(frame)
        self._follow(frame)
        self._admit(frame)
        if len(rows := self._due(frame)):
            self._look(frame, rows)
        return self._report(frame)

    def _associate(self, frame: Frame) -> None:
        """Set each track's `row`."""
        tracks, belt = self._tracks, self._belt
        recent = (tracks["row"] >= 0) & tracks["whole"] & (tracks["score"] >= frame.limits.min_score)
        places = (
            tracks["anchor"]
            + tracks["slip"] * frame.elapsed_s
            + self._travel_at(frame, tracks["outline"][:, 1])
        )
        expected = Blobs(self.view.behind(places, tracks["height"]), tracks["looked_sides"] * self.view.pixel)
        found = Blobs(frame.points, frame.detections.outlines[:, 2:4] * self.view.pixel)
        own, rows = match(expected, found)
        close = np.count_nonzero(
            np.abs(found.points[rows] - expected.points[own]) < CLOSE * expected.sides[own, 1]
        )
        if len(found.points) and 2 * close < (voters := np.count_nonzero(recent)):
            shift, votes = common_shift(Blobs(expected.points[recent], expected.sides[recent]), found)
            # One part alone proves a moving belt only if nothing is known better.
            lone = voters == votes == 1 and not (belt.steady and tracks["confirmed"].any())
            if lone or votes > max(close, voters / 2, 1):
                own, rows = match(Blobs(expected.points + shift, expected.sides), found)
            elif not close and min(voters, len(found.points)) >= 4:
                tracks["confirmed"] = False  # another scene altogether: nothing is merely hidden
        tracks["row"] = -1
        tracks["row"][own] = rows

    def _follow(self, frame: Frame) -> None:
        """Move the belt, and doubt every track that did not simply ride along."""
        tracks, belt = self._tracks, self._belt
        real = tracks["score"] >= frame.limits.min_score
        tracks["doubted"] |= (tracks["row"] < 0) & real
        own = np.flatnonzero(tracks["row"] >= 0)
        seen = tracks[own]
        found = frame.detections[seen["row"]]
        was_whole = seen["whole"].copy()
        seen["outline"], seen["whole"] = found.outlines, self.view.holds_whole(found.boxes)
        whole, real = seen["whole"], real[own]
        reshaped, turned, relabelled = self._changes(seen, found)

        riding = real & whole & was_whole & ~reshaped & (seen["confirmed"] | np.isinf(seen["covered_s"]))
        jolted = belt.correct((self._places(frame, seen) - seen["anchor"])[riding])
        misses = self._places(frame, seen) - seen["anchor"]
        moved = np.abs(misses) > belt.tolerance
        jumped = (
            np.abs(misses - seen["slip"] * frame.elapsed_s)
            > CLOSE * self.view.pixel * seen["looked_sides"][:, 1]
        )
        disturbed = (moved | reshaped | turned | relabelled | ~was_whole | jolted) & whole
        # A false alarm, or a part that the edge cuts, is not worth a look for every small change.
        entered = whole & ~was_whole
        seen["doubted"] |= np.where(real & whole, disturbed, entered | (jumped & ~seen["confirmed"]))
        if jolted:
            seen["confirmed"][disturbed & real], seen["evidence"][disturbed & real] = False, None
            seen["anchor"] += misses
        seen["confirmed"] &= ~(jumped & ~reshaped & whole)

        loose = moved & ~seen["confirmed"] & (not jolted)
        seen["slip"] = np.where(
            loose & seen["moving"], misses / np.maximum(frame.time_s - seen["seen_s"], 1e-3), 0
        )
        seen["anchor"][loose] += misses[loose]
        if np.count_nonzero(calm := riding & ~disturbed) > 1:
            # Average the anchor's own noise away. What all parts miss by is the belt's to explain.
            easing = 0.2 * (misses[calm] - misses[calm].mean())
            seen["anchor"][calm] += easing
            seen["offset"][calm] -= easing
        seen["moving"], seen["seen_s"], seen["bare_frames"] = moved, frame.time_s, 0
        tracks[own] = seen
        if loose.any():
            self._neighbours_for = None

    def _changes(self, seen: np.ndarray, found: Detections) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether shape, heading and kind differ from what the detector said at the last second look."""
        sides, period_deg = seen["looked_sides"], seen["period_deg"]
        reshaped = np.abs(found.outlines[:, 2:4] - sides) > RESHAPED * sides + 3 * self.view.grain_px
        turns_deg = (
            found.headings_deg - seen["looked_heading_deg"] + period_deg / 2
        ) % period_deg - period_deg / 2
        turned = np.abs(turns_deg) > np.where(period_deg >= 180, *TURNED_DEG)
        chances = found.kind_probabilities[np.arange(len(seen)), seen["looked_kind"]]
        return reshaped.any(axis=1), turned, chances < seen["looked_chance"] - 0.5

    def _admit(self, frame: Frame) -> None:
        unclaimed = np.ones(len(frame.points) + 1, bool)
        unclaimed[self._tracks["row"]] = False
        if not len(rows := np.flatnonzero(unclaimed[:-1])):
            return
        tracks = np.zeros(len(self._tracks) + len(rows), TRACK)
        tracks[: len(self._tracks)], new = self._tracks, tracks[len(self._tracks) :]
        new["row"], new["outline"] = rows, frame.detections.outlines[rows]
        new["whole"] = self.view.holds_whole(frame.detections.boxes[rows])
        new["seen_s"], new["covered_s"], new["evidence"] = frame.time_s, np.inf, None
        new["doubted"] = new["moving"] = True
        self._tracks = tracks

    def _due(self, frame: Frame) -> np.ndarray:
        """The tracks that get a second look now."""
        tracks = self._tracks
        seen, real = tracks["row"] >= 0, tracks["score"] >= frame.limits.min_score
        due = seen & (tracks["doubted"] | (real & tracks["whole"] & ~tracks["settled"]))
        # Looks are cheaper in company, so a refresh waits a while for some.
        ages_s = np.where(seen & tracks["whole"] & ~due, frame.time_s - tracks["looked_s"], 0)
        if ages_s.max(initial=0) > REFRESH_S * (1 if due.any() else 1.3):
            oldest = ages_s.argsort()[-max(4, math.ceil(len(tracks) * frame.elapsed_s / REFRESH_S)) :]
            due[oldest[ages_s[oldest] > REFRESH_S / 2]] = True
        if len(rows := np.flatnonzero(seen & tracks["whole"] & (due | np.isfinite(tracks["covered_s"])))):
            due[rows] = self._mind_cover(frame, rows, due[rows])
        return np.flatnonzero(due)

    def _mind_cover(self, frame: Frame, rows: np.ndarray, due: np.ndarray) -> np.ndarray:
        """Which of these tracks to look at, given what lies against them. Half a part misleads."""
        tracks = self._tracks
        witnesses = tracks["confirmed"] & (tracks["row"] >= 0)
        self._surface.learn(frame.image, tracks["outline"][witnesses if self._surface.known else rows])
        covered = self._surface.is_covered_beside(frame.image, tracks["outline"][rows])
        since_s, confirmed = tracks["covered_s"][rows], tracks["confirmed"][rows]
        freed = np.isfinite(since_s) & ~covered & ~confirmed
        tracks["evidence"][rows[freed]] = None
        since_s = tracks["covered_s"][rows] = np.where(covered, np.minimum(since_s, frame.time_s), np.inf)
        return (due | freed) & ~(covered & confirmed & (frame.time_s - since_s < MEMORY_S))

    def _look(self, frame: Frame, rows: np.ndarray) -> None:
        tracks = self._tracks[rows]
        found = frame.detections[tracks["row"]]
        start_s = time.perf_counter()
        parts = self._measurer.measure(frame.image, found)
        self.looking_s = time.perf_counter() - start_s
        tracks["looked_s"], tracks["looked_sides"] = frame.time_s, found.outlines[:, 2:4]
        tracks["looked_heading_deg"] = found.headings_deg
        tracks["looked_kind"] = found.kind_probabilities.argmax(axis=1)
        tracks["looked_chance"] = found.kind_probabilities.max(axis=1)
        heights = np.array([part.height_mm or 0 for part in parts])
        afresh = tracks["doubted"]
        tracks["height"][afresh] = heights[afresh]
        tracks["anchor"][afresh] = self._places(frame, tracks)[afresh]
        travels = self._travel_at(frame, tracks["outline"][:, 1]).tolist()
        for track, part, travel in zip(tracks, parts, travels, strict=True):
            point = complex(*part.outline[:2]) if part.x_mm is None else complex(part.x_mm, part.y_mm or 0)
            take_verdict(track, self._weigh(track, Look(part, point - travel, frame.time_s)))
        tracks["doubted"] = False
        self._tracks[rows], self._neighbours_for = tracks, None

    def _weigh(self, track: np.void, look: Look) -> Evidence:
        """Add the look to the track's evidence, or start over from it if the part was moved or swapped."""
        evidence = track["evidence"]
        if evidence and look.part.whole and evidence.part.whole:
            relabelled = track["confirmed"] and track["doubted"] and not evidence.has_label_of(look.part)
            if not evidence.has_shape_of(look.part):
                track["id"] *= not track["confirmed"]
            elif not relabelled and evidence.has_pose_of(look, SHIFTED_GRAINS * self.view.grain):
                evidence.add(look)
                return evidence
        track["confirmed"] = False
        track["covered_s"] = max(track["covered_s"], look.time_s)
        return Evidence(look)

    def _report(self, frame: Frame) -> tuple[Part, ...]:
        tracks, limits = self._tracks, frame.limits
        points = tracks["anchor"] + tracks["offset"] + self._belt.travel
        pixels = self.view.to_pixels(points, tracks["height"])
        if len(gone := self._gone(frame, pixels)):
            tracks, points, pixels = (np.delete(column, gone, axis=0) for column in (tracks, points, pixels))
            self._tracks, self._neighbours_for = tracks, None

        real, seen = tracks["score"] >= limits.min_score, tracks["row"] >= 0
        lasting = tracks["sized"] & (frame.time_s - tracks["covered_s"] >= MEMORY_S)
        tracks["confirmed"] |= tracks["settled"] & (np.isinf(tracks["covered_s"]) | lasting)
        tracks["confirmed"] &= real
        if self._neighbours_for != (
            wanted := (limits.min_score, limits.gripper_radius_mm, limits.max_overlap)
        ):
            mark_neighbours(tracks, real, limits.gripper_radius_mm, limits.max_overlap)
            self._neighbours_for = wanted

        shown = real & ~tracks["echo"] & (seen | tracks["confirmed"])
        for row in np.flatnonzero(shown & (tracks["id"] == 0)):
            tracks["id"][row] = next(self._ids)
        sure = tracks["confirmed"] & tracks["settled"] & ~tracks["doubted"] & self._belt.steady
        pickable = sure & tracks["whole"] & ~tracks["crowded"]
        return as_parts(tracks[shown], points[shown], pixels[shown], self._belt.velocity, pickable[shown])

    def _gone(self, frame: Frame, pixels: np.ndarray) -> np.ndarray:
        """A part that is not seen is hidden, unless the bare surface shows in its place."""
        tracks = self._tracks
        if not len(rows := np.flatnonzero(tracks["row"] < 0)):
            return rows
        tracks["slip"][rows] = 0
        tracks["outline"][rows, :2] = pixels[rows]
        bare = self._surface.is_bare_at(frame.image, tracks["outline"][rows])
        tracks["bare_frames"][rows] = (tracks["bare_frames"][rows] + 1) * bare
        real, unseen_s = (
            tracks["score"][rows] >= frame.limits.min_score,
            frame.time_s - tracks["seen_s"][rows],
        )
        taken = real & (tracks["bare_frames"][rows] >= (2 if frame.elapsed_s < FLICKER_S else 1))
        expired = unseen_s > np.where(real & ~tracks["confirmed"][rows], FLICKER_S, MEMORY_S)
        outside = ((pixels[rows] < 0) | (pixels[rows] > self.view.size_px)).any(axis=1)
        return rows[taken | expired | outside | tracks["echo"][rows]]

    def _travel_at(self, frame: Frame, rows_px: np.ndarray) -> np.ndarray:
        """A rolling shutter exposes each row later than the one above, and the belt does not wait."""
        delays_s = (rows_px / self.view.size_px[1] - 0.5) * (frame.limits.readout_ms / 1000)
        return self._belt.travel + self._belt.velocity * delays_s

    def _places(self, frame: Frame, seen: np.ndarray) -> np.ndarray:
        """Where on the belt the detector sees these tracks now."""
        points = self.view.under(frame.points[seen["row"]], seen["height"])
        return points - self._travel_at(frame, seen["outline"][:, 1])

"""Following parts from frame to frame, with as few second looks as will do.

A track is a place on the belt. The detector's rough positions say, in every frame, how far the belt has gone
and whether a part has left its place. The second look says exactly where that place is and what lies there.
"""

import itertools
import math
import time
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.metrology.calibration import Calibration
from boltseye.scene import Part
from boltseye.tracking.belt import Belt
from boltseye.tracking.cover import Surface
from boltseye.tracking.following import Follower, admit, associate
from boltseye.tracking.frame import Frame, Limits
from boltseye.tracking.looking import PAUSE_S, due_rows, take_looks
from boltseye.tracking.tracks import MEMORY_S, TRACK, as_parts, mark_neighbours
from boltseye.tracking.view import View, as_points

FLICKER_S = 0.5  # an unseen track that is not confirmed is kept this long


class SecondLook(Protocol):
    calibration: Calibration | None

    def rough_positions(self, detections: Detections) -> np.ndarray: ...
    def measure(self, image: np.ndarray, detections: Detections) -> list[Part]: ...


class Tracker:
    """For one stream of one picture size. `ids` may be handed on, so that a successor repeats none."""

    def __init__(self, measurer: SecondLook, size_px: tuple[int, int], ids: Iterator[int] | None = None):
        self.view = View(measurer.calibration, size_px)
        self.time_s = -math.inf
        self.looking_s = 0.0  # what the last frame's second looks took
        self._measurer, self._ids = measurer, ids or itertools.count(1)
        self._belt, self._surface = Belt(self.view.grain), Surface(self.view)
        self._follower, self._looked_s = Follower(), -math.inf
        self._tracks = np.zeros(0, TRACK)
        self._layout: tuple = ()  # for which the neighbours were last marked

    def __len__(self) -> int:
        """Tracks held, false alarms included."""
        return len(self._tracks)

    def update(self, image: np.ndarray, time_s: float, found: Detections, limits: Limits) -> tuple[Part, ...]:
        elapsed_s, self.time_s = min(max(time_s - self.time_s, 1e-3), MEMORY_S), time_s
        points = as_points(self._measurer.rough_positions(found))
        frame = Frame(image, time_s, elapsed_s, found, points, limits, self.view, self._belt)
        self._belt.advance(elapsed_s)
        associate(self._tracks, frame)
        self._follower.follow(self._tracks, frame)
        self.looking_s = 0.0
        if time_s - self._looked_s >= PAUSE_S:
            self._look(frame)

        points = self._tracks["place"] + self._belt.travel
        pixels = self.view.to_pixels(points, self._tracks["height"])
        if not (kept := ~self._gone(frame, pixels)).all():
            self._tracks, points, pixels = self._tracks[kept], points[kept], pixels[kept]
        return self._report(frame, points, pixels)

    def _look(self, frame: Frame) -> None:
        self._tracks = admit(self._tracks, frame)
        self._surface.learn(frame.image, self._tracks, frame.time_s)
        if len(rows := due_rows(self._tracks, frame, self._surface)):
            start_s = time.perf_counter()
            parts = self._measurer.measure(frame.image, frame.detections[self._tracks["row"][rows]])
            self.looking_s, self._looked_s = time.perf_counter() - start_s, frame.time_s
            take_looks(self._tracks, rows, parts, frame)

    def _gone(self, frame: Frame, pixels: np.ndarray) -> np.ndarray:
        """A confirmed part that is not seen is hidden, unless the bare surface shows in its place."""
        tracks = self._tracks
        unseen = tracks["row"] < 0
        if not (missing := unseen | (tracks["doubted"] & np.isfinite(tracks["covered_s"]))).any():
            tracks["bare_frames"] = 0
            return missing
        if len(rows := np.flatnonzero(bare := missing & tracks["confirmed"])):
            outlines = np.column_stack([pixels[rows], tracks["looked"][rows, 2:]])
            bare[rows] = self._surface.is_bare_at(frame.image, outlines)
        tracks["bare_frames"] = (tracks["bare_frames"] + 1) * bare
        taken = tracks["bare_frames"] >= (2 if frame.elapsed_s < FLICKER_S else 1)

        tentative = frame.real(tracks) & ~tracks["confirmed"]
        passing = tentative & (tracks["moving"] | np.isfinite(tracks["covered_s"]))  # a bit of the gantry
        expired = frame.time_s - tracks["seen_s"] > np.where(tentative, FLICKER_S, MEMORY_S)
        outside = ((pixels < 0) | (pixels > self.view.size_px)).any(axis=1)
        return taken | (unseen & (passing | expired | outside | tracks["echo"]))

    def _report(self, frame: Frame, points: np.ndarray, pixels: np.ndarray) -> tuple[Part, ...]:
        tracks, limits, real = self._tracks, frame.limits, frame.real(self._tracks)
        # What has lain against a catalogue part for so long is a pattern of the surface.
        lasting = tracks["sized"] & (frame.time_s - tracks["covered_s"] >= MEMORY_S)
        clear = np.isinf(tracks["covered_s"]) | lasting
        tracks["confirmed"] = real & (tracks["confirmed"] | (tracks["settled"] & clear & ~tracks["doubted"]))
        if self._layout != (layout := (self._looked_s, len(tracks), limits)):
            mark_neighbours(tracks, real, limits.gripper_radius_mm, limits.max_overlap)
            self._layout = layout

        shown = real & ~tracks["echo"] & (tracks["confirmed"] | (tracks["row"] >= 0))
        for row in np.flatnonzero(shown & (tracks["id"] == 0)):
            tracks["id"][row] = next(self._ids)
        in_sight = tracks["whole"] & ~tracks["doubted"]
        pickable = in_sight & tracks["confirmed"] & tracks["settled"] & ~tracks["crowded"] & self._belt.steady
        velocities = tracks["slip"] + self._belt.velocity
        return as_parts(
            shown, tracks["evidence"], tracks["id"], points, pixels, velocities, in_sight, pickable
        )

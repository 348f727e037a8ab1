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
from boltseye.tracking import states
from boltseye.tracking.association import associate
from boltseye.tracking.belt import Belt
from boltseye.tracking.cover import Surface
from boltseye.tracking.following import Follower, admit
from boltseye.tracking.looking import PAUSE_S, due_rows, take_looks
from boltseye.tracking.neighbours import mark_neighbours
from boltseye.tracking.observation import Observation, TrackingSettings
from boltseye.tracking.projection import Projection, as_points
from boltseye.tracking.reporting import Reporter
from boltseye.tracking.tracks import MEMORY_S, Tracks

FLICKER_S = 0.5  # an unseen track that is not confirmed is kept this long
SHORTEST_INTERVAL_S = 0.001  # between two frames


class SecondLook(Protocol):
    calibration: Calibration | None

    def rough_positions(self, detections: Detections) -> np.ndarray: ...
    def measure(self, image: np.ndarray, detections: Detections) -> list[Part]: ...


class Tracker:
    """For one stream of one picture size. `ids` may be handed on, so that a successor repeats none."""

    def __init__(self, measurer: SecondLook, size_px: tuple[int, int], ids: Iterator[int] | None = None):
        self.view = self.projection = Projection(measurer.calibration, size_px)
        self.time_s = -math.inf
        self.looking_s = 0.0  # what the last frame's second looks took
        self._measurer = measurer
        self._ids = ids or itertools.count(1)
        self._tracks = Tracks.new(0)
        self._belt = Belt(self.projection.grain)
        self._surface = Surface(self.projection)
        self._follower = Follower()
        self._reporter = Reporter()
        self._looked_s = -math.inf
        self._layout: tuple = ()  # for which the neighbours were last marked

    def __len__(self) -> int:
        """Tracks held, false alarms included."""
        return len(self._tracks)

    def update(
        self, image: np.ndarray, time_s: float, found: Detections, settings: TrackingSettings
    ) -> tuple[Part, ...]:
        elapsed_s = min(max(time_s - self.time_s, SHORTEST_INTERVAL_S), MEMORY_S)
        self.time_s = time_s
        points = as_points(self._measurer.rough_positions(found))
        observation = Observation(
            image, time_s, elapsed_s, found, points, settings, self.projection, self._belt
        )

        self._belt.advance(elapsed_s)
        associate(self._tracks, observation)
        self._follower.follow(self._tracks, observation)
        self.looking_s = 0.0
        if time_s - self._looked_s >= PAUSE_S:
            self._look(observation)

        pixels = self.projection.to_pixels(self._tracks.place + self._belt.travel, self._tracks.height)
        gone = self._gone(observation, pixels)
        if gone.any():
            self._tracks = self._tracks.only(~gone)
        return self._report(observation, pixels[~gone])

    def _look(self, observation: Observation) -> None:
        tracks = self._tracks = admit(self._tracks, observation)
        self._surface.learn(observation.image, tracks, observation.time_s)
        rows = due_rows(tracks, observation, self._surface)
        if not len(rows):
            return
        start_s = time.perf_counter()
        parts = self._measurer.measure(observation.image, observation.detections[tracks.detection[rows]])
        self.looking_s = time.perf_counter() - start_s
        self._looked_s = observation.time_s
        take_looks(tracks, rows, parts, observation)

    def _gone(self, observation: Observation, pixels: np.ndarray) -> np.ndarray:
        """A confirmed part that is not seen is hidden, unless the bare surface shows in its place."""
        tracks = self._tracks
        unseen = ~tracks.seen
        missing = unseen | (states.is_disturbed(tracks) & tracks.occluded)
        if not missing.any():
            tracks.bare_frames[:] = 0
            return missing

        confirmed = states.was_confirmed(tracks)
        bare = missing & confirmed
        if bare.any():
            outlines = np.column_stack([pixels[bare], tracks.looked_outline[bare, 2:]])
            bare[bare] = self._surface.is_bare_at(observation.image, outlines)
        tracks.bare_frames = (tracks.bare_frames + 1) * bare
        taken = tracks.bare_frames >= (2 if observation.elapsed_s < FLICKER_S else 1)

        tentative = observation.is_real(tracks) & ~confirmed
        passing = tentative & (tracks.moving | tracks.occluded)  # a bit of the gantry
        expired = observation.time_s - tracks.seen_s > np.where(tentative, FLICKER_S, MEMORY_S)
        outside = ((pixels < 0) | (pixels > self.projection.size_px)).any(axis=1)
        return taken | (unseen & (passing | expired | outside | tracks.duplicate))

    def _report(self, observation: Observation, pixels: np.ndarray) -> tuple[Part, ...]:
        tracks = self._tracks
        settings = observation.settings
        real = observation.is_real(tracks)
        # What has lain against a catalogue part for so long is a pattern of the surface.
        lasting = tracks.sized & (observation.time_s - tracks.occluded_since_s >= MEMORY_S)
        states.confirm(tracks, tracks.settled & (~tracks.occluded | lasting))
        states.dismiss(tracks, ~real)
        layout = self._looked_s, len(tracks), settings
        if layout != self._layout:
            mark_neighbours(tracks, real, settings.gripper_radius_mm, settings.max_overlap)
            self._layout = layout

        shown = real & ~tracks.duplicate & (states.was_confirmed(tracks) | tracks.seen)
        for row in np.flatnonzero(shown & (tracks.id == 0)):
            tracks.id[row] = next(self._ids)
        in_sight = tracks.whole & ~states.is_disturbed(tracks)
        pickable = (tracks.state == states.CONFIRMED) & tracks.settled & tracks.whole & ~tracks.crowded
        pickable &= self._belt.steady
        points = tracks.place + self._belt.travel
        velocities = tracks.slip + self._belt.velocity
        return self._reporter.parts(tracks, shown, points, as_points(pixels), velocities, in_sight, pickable)

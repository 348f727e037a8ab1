"""Counting each part of a stream once."""

import math
from collections import Counter

from boltseye.scene import Part, Scene
from boltseye.tracking.association import CLOSE
from boltseye.tracking.tracks import MEMORY_S

MIN_SIGHTINGS = 3  # a part that shows in fewer frames is a flicker, and is not counted


class Tally:
    """A part whose score hovers at the threshold may come back under a new id. Its place shows that."""

    def __init__(self) -> None:
        self._frames = 0
        self._first_ids: dict[int | None, int | None] = {}  # of each track's part
        self._best_views: dict[int | None, Part] = {}
        self._sightings: Counter[int | None] = Counter()
        self._latest: dict[int | None, tuple[Part, float]] = {}  # of the recent tracks, with the time

    @property
    def parts(self) -> list[Part]:
        fewest = min(MIN_SIGHTINGS, self._frames)
        return [part for first_id, part in self._best_views.items() if self._sightings[first_id] >= fewest]

    def add(self, scene: Scene) -> None:
        self._frames += 1
        in_view = {part.track_id for part in scene.parts}
        lost = {
            track_id: (part, time_s)
            for track_id, (part, time_s) in self._latest.items()
            if track_id not in in_view and scene.time_s - time_s < MEMORY_S
        }
        for part in scene.parts:
            if part.track_id not in self._first_ids:
                self._first_ids[part.track_id] = self._first_id_of(part, scene, lost)
            first_id = self._first_ids[part.track_id]
            self._sightings[first_id] += 1
            # A track knows most at its end, but not while it is leaving the picture.
            earlier = self._best_views.get(first_id)
            if part.whole or earlier is None or not earlier.whole:
                self._best_views[first_id] = part
        self._latest = lost | {part.track_id: (part, scene.time_s) for part in scene.parts}

    def _first_id_of(
        self, part: Part, scene: Scene, lost: dict[int | None, tuple[Part, float]]
    ) -> int | None:
        position = scene.frame.position_of(part)
        width = min(part.footprint_mm or part.outline[2:4])
        speed_x, speed_y = scene.belt_velocity or (0, 0)
        for track_id, (other, time_s) in lost.items():
            before = scene.frame.position_of(other)
            if position and before and other.family == part.family:
                elapsed_s = scene.time_s - time_s
                carried = before[0] + speed_x * elapsed_s, before[1] + speed_y * elapsed_s
                if math.dist(position, carried) < CLOSE * width:
                    del lost[track_id]
                    return self._first_ids[track_id]
        return part.track_id

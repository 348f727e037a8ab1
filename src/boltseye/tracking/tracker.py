"""Following parts from frame to frame, with as few second looks as will do.

A track is a place on the belt. The detector's rough positions say, in every frame, how far the belt has gone
and whether a part has left its place. The second look says exactly where that place is and what lies there.
"""

import itertools
import math
import time
from collections.abc import Iterator
from functools import partial
from typing import Protocol, Self

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.measuring.classify import SURE_SCORE
from boltseye.metrology.calibration import Calibration
from boltseye.scene import CoordinateFrame, Part, Pause, Scene
from boltseye.tracking import states
from boltseye.tracking.association import associate
from boltseye.tracking.belt import Belt
from boltseye.tracking.false_alarms import FixedFalseAlarms
from boltseye.tracking.following import Follower, admit
from boltseye.tracking.guard import Guard
from boltseye.tracking.looking import ROUND_S, SLOW_FRAME_S, due_rows, most_looks, take_looks
from boltseye.tracking.mounting import Mounting
from boltseye.tracking.neighbours import mark_neighbours, survey
from boltseye.tracking.observation import Observation, TrackingSettings
from boltseye.tracking.obstacles import count_looks, mark_covered, obstacles_among, tracks_of
from boltseye.tracking.occlusion import OcclusionWatch
from boltseye.tracking.outlook import Obstacle
from boltseye.tracking.projection import Projection, as_points
from boltseye.tracking.reporting import Reporter, Situation
from boltseye.tracking.scale import SizeTable
from boltseye.tracking.surface import Surface
from boltseye.tracking.tracks import MEMORY_S, Tracks
from boltseye.tracking.vanishing import VanishingWatch

FLICKER_S = 0.5  # an unseen track that is not confirmed is kept this long
OBSTACLE_MISSES = 3  # frames in plain sight, before an obstacle may be forgotten
IN_PLACE_SHARE = 0.1  # of a part's length
YOUNG_S = 0.3  # a tracker that is younger is still learning the camera's landmarks
SHORTEST_INTERVAL_S = 0.001  # between two frames


class SecondLook(Protocol):
    @property
    def calibration(self) -> Calibration | None: ...
    def under(self, calibration: Calibration | None) -> Self: ...
    def rough_positions(self, detections: Detections) -> np.ndarray: ...
    def measure(self, image: np.ndarray, detections: Detections) -> list[Part]: ...


class Tracker:
    """For one stream of one picture size. `ids` may be handed on, so that a successor repeats none."""

    def __init__(
        self,
        measurer: SecondLook,
        size_tables: dict[str, SizeTable],
        size_px: tuple[int, int],
        ids: Iterator[int] | None = None,
        earlier: Mounting | None = None,
    ) -> None:
        self.projection = Projection(measurer.calibration, size_px)
        self.time_s = -math.inf
        self.looking_s = 0.0  # what the last frame's second looks took
        self.at_rest = False  # while the picture stays as it is, so will the scene
        self._measurer = measurer
        self._ids = ids or itertools.count(1)
        self._tracks = Tracks.new(0)
        self._belt = Belt(self.projection.grain)
        self._follower = Follower()
        outlook = earlier.outlook if earlier and measurer.calibration else None
        self._occlusion = OcclusionWatch(self.projection, outlook)
        self._inherited = outlook.obstacles if outlook else ()  # they become tracks in the next frame
        self._vanishing = VanishingWatch()
        self._fixed_false_alarms = FixedFalseAlarms()
        self._guard = Guard(self.projection, size_tables, earlier) if measurer.calibration else None
        self._reporter = Reporter()
        self._began_s = math.inf
        self._looked_s = -math.inf
        self._looks_waiting = False
        self._layout: tuple = ()  # for which the neighbours were last marked

    def __len__(self) -> int:
        """Tracks held, false alarms included."""
        return len(self._tracks)

    def update(
        self,
        image: np.ndarray,
        time_s: float,
        found: Detections,
        settings: TrackingSettings,
        markers_moved: bool = False,
        unchanged: bool = False,
    ) -> Scene:
        interval_s = time_s - self.time_s if math.isfinite(self.time_s) else 0.0
        elapsed_s = min(max(interval_s, SHORTEST_INTERVAL_S), MEMORY_S)
        self.time_s = time_s
        self._began_s = min(self._began_s, time_s)
        points = as_points(self._measurer.rough_positions(found))
        observation = Observation(
            Surface(image), time_s, elapsed_s, found, points, settings, self.projection, self._belt, unchanged
        )

        if self._inherited:
            self._tracks = tracks_of(self._inherited, self.projection, time_s)
            self._inherited = ()
        self._belt.advance(elapsed_s)
        associate(self._tracks, observation)
        self._mark_occluded(observation)
        self._follower.follow(self._tracks, observation)
        self.looking_s = 0.0
        if self._looks_waiting or time_s + elapsed_s - self._looked_s > ROUND_S:
            self._look(observation)

        outlines = self._expected_outlines()
        gone = self._gone(observation, outlines)
        if gone.any():
            self._tracks = self._tracks.only(~gone)
        self._judge(observation)
        pause = (
            self._guard.check(self._tracks, observation, self._occlusion, markers_moved)
            if self._guard
            else None
        )
        self._occlusion.renew_backdrop(observation.surface, time_s, self.obstructed)
        self.at_rest = not pause and self._has_nothing_to_do(observation)
        return self._report(observation, outlines[~gone], pause)

    def rest_until(self, time_s: float) -> None:
        """For a frame that is skipped. Nothing has happened, so no look has grown older."""
        skipped_s = time_s - self.time_s
        self._belt.advance(min(skipped_s, MEMORY_S))
        self._tracks.looked_s += skipped_s
        self.time_s = time_s

    @property
    def is_calm(self) -> bool:
        """Whether the next picture may well be the same: no belt runs, and nothing large is in view."""
        return not self._belt.velocity and not self._occlusion.sees_anything

    @property
    def obstructed(self) -> bool:
        return bool(self._guard and self._guard.obstructed)

    @property
    def mounting(self) -> Mounting | None:
        if not self._guard:
            return None
        outlook = self._occlusion.outlook
        if outlook:
            outlook = outlook._replace(obstacles=self._obstacles())
        return self._guard.mounting.memory(outlook)

    def unmoved_px(self, image: np.ndarray) -> np.ndarray:
        """(N, 2) landmarks of the earlier frames that are still in their places in this one."""
        return self._guard.mounting.unmoved_px(image) if self._guard else np.empty((0, 2))

    def drop_tracks(self) -> None:
        """What is known of the camera's mounting and focus stays, and so do the obstacles."""
        self._inherited = self._obstacles()
        self._tracks = Tracks.new(0)
        self._belt = Belt(self.projection.grain)
        self._vanishing = VanishingWatch()
        self._looked_s = -math.inf
        self.at_rest = False

    def _obstacles(self) -> tuple[Obstacle, ...]:
        if not self._tracks.sure_obstacle.any():
            return self._inherited
        return obstacles_among(self._tracks, self._expected_outlines())

    def _has_nothing_to_do(self, observation: Observation) -> bool:
        """Whether the same picture again could bring no news."""
        tracks = self._tracks
        is_young = observation.time_s - self._began_s < YOUNG_S
        if is_young or self._looks_waiting or not self.is_calm:
            return False
        real = observation.is_real(tracks)
        is_cut = ~(tracks.whole & tracks.measured_whole)  # it never settles
        is_done = ~states.is_disturbed(tracks) & ((tracks.settled & ~tracks.moving) | is_cut)
        is_surveyed = (tracks.surveyed_s == observation.time_s) | np.isinf(tracks.surveyed_s)
        is_retried = ~real & (tracks.id != 0) & tracks.seen
        has_all_detections = np.count_nonzero(tracks.seen & tracks.measured) == len(observation.detections)
        is_steady = self._belt.steady or not real.any()
        return bool(
            is_steady and has_all_detections and (is_done & is_surveyed)[real].all() and not is_retried.any()
        )

    def _expected_outlines(self) -> np.ndarray:
        """Where the belt has carried each part, seen or not."""
        tracks = self._tracks
        pixels = self.projection.to_pixels(tracks.place + self._belt.travel, tracks.height)
        return np.column_stack([pixels, tracks.looked_outline[:, 2:]])

    def _mark_occluded(self, observation: Observation) -> None:
        tracks = self._tracks
        may_be_part = observation.detections.scores >= observation.settings.min_score
        false_alarms = tracks.seen & tracks.measured & ~observation.is_real(tracks)
        may_be_part[tracks.detection[false_alarms]] = False
        saw_anything = self._occlusion.sees_anything
        part_outlines = observation.detections.outlines[may_be_part]
        expected = self._expected_outlines()
        in_place = partial(self._in_place, expected, observation)
        self._occlusion.update(observation.surface, part_outlines, in_place)
        vanished = self._vanishing.update(tracks, expected, observation, self._occlusion)
        self._occlusion.add_camouflaged(
            observation.surface, observation.time_s, vanished, bool(self._belt.velocity)
        )
        if saw_anything and not self._occlusion.sees_anything:
            states.disturb(tracks, false_alarms)  # the gantry may have spoilt a look at a true part
        tracks.occluded[:] = False
        if self._occlusion.sees_anything or tracks.obstacle.any():
            outlines = np.where(tracks.measured[:, None], expected, tracks.outline)
            tracks.occluded = self._occlusion.is_over(outlines)
            mark_covered(tracks, outlines, observation)

    def _in_place(self, outlines: np.ndarray, observation: Observation) -> np.ndarray:
        """The outlines of confirmed parts that the detector finds as they were. A gantry's bolt differs."""
        tracks = self._tracks
        rows = states.was_confirmed(tracks) & tracks.seen
        expected = outlines[rows]
        found = observation.detections.outlines[tracks.detection[rows]]
        errors_px = np.abs(found - expected)[:, :4].max(axis=1)
        return found[errors_px < IN_PLACE_SHARE * expected[:, 2]]

    def _look(self, observation: Observation) -> None:
        ignored = self._fixed_false_alarms.among(observation)
        tracks = self._tracks = admit(self._tracks, observation, self._occlusion, ignored)
        due = due_rows(tracks, observation)
        rows = due[: most_looks(tracks, observation)]
        self._looks_waiting = len(rows) < len(due)
        if not len(rows):
            return
        start_s = time.perf_counter()
        parts = self._measurer.measure(
            observation.surface.image, observation.detections[tracks.detection[rows]]
        )
        self.looking_s = time.perf_counter() - start_s
        self._looked_s = observation.time_s
        take_looks(tracks, rows, parts, observation)
        dismissed = rows[~observation.is_real(tracks)[rows]]
        self._fixed_false_alarms.remember(tracks.outline[dismissed], observation.time_s)
        # Between slow frames one look must do, and will if there is no gantry in view.
        is_decisive = observation.elapsed_s >= SLOW_FRAME_S and not self._occlusion.sees_anything
        count_looks(tracks, rows, observation, is_decisive)

    def _gone(self, observation: Observation, outlines: np.ndarray) -> np.ndarray:
        """A confirmed part that is not seen is hidden, unless the bare surface shows in its place."""
        tracks = self._tracks
        unseen = ~tracks.seen
        if not unseen.any():
            tracks.bare_frames[:] = 0
            tracks.missed_frames[:] = 0
            return unseen

        confirmed = states.was_confirmed(tracks) | tracks.sure_obstacle
        bare = unseen & confirmed & ~tracks.occluded
        if bare.any():
            bare[bare] = observation.surface.shows_at(outlines[bare])
        tracks.bare_frames = (tracks.bare_frames + 1) * bare
        taken = tracks.bare_frames >= np.where(tracks.obstacle | (observation.elapsed_s < FLICKER_S), 2, 1)

        tentative = observation.is_real(tracks) & ~confirmed
        passing = ~tracks.measured | (tentative & tracks.moving)  # such as a bit of the gantry
        outside = ((outlines[:, :2] < 0) | (outlines[:, :2] > self.projection.size_px)).any(axis=1)
        tracks.missed_frames = (tracks.missed_frames + 1) * (unseen & ~tracks.occluded)
        expired = self._expired(observation.time_s, tentative)
        return taken | (unseen & (passing | expired | outside | tracks.duplicate))

    def _expired(self, time_s: float, tentative: np.ndarray) -> np.ndarray:
        """Which tracks have gone unseen for too long."""
        tracks = self._tracks
        doubtful = tentative | (tracks.sure_obstacle & (tracks.score < SURE_SCORE))
        patience_s = np.where(doubtful & ~tracks.hidden, FLICKER_S, MEMORY_S)
        # A machine must know of an obstacle for as long as it hides it.
        is_held = tracks.sure_obstacle & (tracks.missed_frames < OBSTACLE_MISSES)
        # However slow the frames, one miss must not free the room that a part takes up.
        missed_once = tentative & (tracks.missed_frames == 1)
        return (time_s - tracks.seen_s > patience_s) & ~is_held & ~missed_once

    def _judge(self, observation: Observation) -> None:
        """Confirm the parts whose looks agree, and see what room they have."""
        tracks = self._tracks
        settings = observation.settings
        real = observation.is_real(tracks)
        states.confirm(tracks, tracks.settled)
        states.dismiss(tracks, ~real)
        layout = self._looked_s, len(tracks), settings
        if layout != self._layout:
            mark_neighbours(tracks, real, settings.gripper_radius_mm, settings.max_overlap)
            self._layout = layout
        if self.projection.calibration:
            survey(tracks, observation)

    def _report(self, observation: Observation, outlines: np.ndarray, pause: Pause | None) -> Scene:
        tracks = self._tracks
        shown = observation.is_real(tracks) & ~tracks.duplicate
        in_the_open = tracks.seen & ~tracks.occluded
        if self._occlusion.sees_anything:  # what moves may be a carriage's bolt, in a hole of its patch
            in_the_open &= ~tracks.moving
        shown &= states.was_confirmed(tracks) | in_the_open | tracks.hidden | tracks.sure_obstacle
        for row in np.flatnonzero(shown & (tracks.id == 0)):
            tracks.id[row] = next(self._ids)

        clear = (tracks.state == states.CONFIRMED) & tracks.whole & ~tracks.crowded & tracks.bare_around
        pickable = clear & tracks.settled & tracks.height_known & (self._belt.steady and not pause)
        if self._guard and self._guard.holds_back_new_parts:  # a bump would have disturbed the others
            pickable &= tracks.pickable
        tracks.pickable = pickable
        # Between slow frames, or in a burst of new parts, an obstacle's second look comes too late.
        cannot_wait = (observation.elapsed_s >= SLOW_FRAME_S) | (self._looks_waiting & tracks.on_surface)
        situations = Situation(
            point=tracks.place + self._belt.travel,
            pixel=as_points(outlines),
            velocity=tracks.slip + self._belt.velocity,
            in_sight=tracks.whole & ~states.is_disturbed(tracks),
            clear=clear,
            occluded=tracks.occluded,
            obstacle=tracks.sure_obstacle | (tracks.obstacle & ~tracks.occluded & cannot_wait),
            pickable=pickable,
        )
        parts = self._reporter.parts(tracks, shown, situations)
        frame = CoordinateFrame.of(self.projection.calibration)
        velocity = self._belt.velocity.real, self._belt.velocity.imag
        return Scene(
            observation.time_s,
            parts,
            frame,
            pause=pause,
            belt_velocity=velocity,
            obstructed=self.obstructed,
            on_belt=bool(self._guard and self._guard.mounting.scenery.has_belt),
        )

"""Why nothing may be picked just now, if anything speaks against it."""

import math

from boltseye.scene import Pause
from boltseye.tracking import states
from boltseye.tracking.focus import FocusWatch
from boltseye.tracking.mounting import Mounting, MountingWatch
from boltseye.tracking.observation import Observation
from boltseye.tracking.occlusion import OcclusionWatch
from boltseye.tracking.projection import Projection
from boltseye.tracking.scale import ScaleWatch, SizeTable
from boltseye.tracking.tracks import Tracks
from boltseye.tracking.waiting import SceneryWait

WATCH_S = 0.05  # between two checks of the focus and the mounting, while a belt or a gantry makes work
CALM_S = 1.0  # after a hand was last seen: a gantry that passes over it hides it for less
LEAVING_SHARE = 0.75  # of the width that began the pause: a gantry may hide some of the hand
# For how long the machine is told to stop, since the line may lose scenes.
STOP_S = 3.0
STOP_SCENES = 3


class Guard:
    def __init__(
        self, projection: Projection, size_tables: dict[str, SizeTable], earlier: Mounting | None
    ) -> None:
        self.mounting = MountingWatch(earlier)
        self.obstructed = False
        self._focus = FocusWatch(projection)
        self._scale = ScaleWatch(size_tables)
        self._wait = SceneryWait()
        self._obstructed_s = -math.inf
        self._accepted_s = -math.inf
        self._stop_left_s = 0.0
        self._watched_s = -math.inf
        self._mismeasuring = False

    @property
    def holds_back_new_parts(self) -> bool:
        """Whether only the parts that are pickable already may stay so."""
        return self._wait.is_on

    def check(
        self, tracks: Tracks, observation: Observation, occlusion: OcclusionWatch, markers_moved: bool
    ) -> Pause | None:
        """Once for each frame."""
        self._watch_for_obstruction(observation, occlusion)
        self._watch_camera(tracks, observation, occlusion)
        moved = self.mounting.moved or self.mounting.scenery.lost or self.mounting.jumped or markers_moved

        # What was measured through a blurred or moved lens does not count once that is mended.
        was_mismeasuring = self._mismeasuring
        self._mismeasuring = moved or self._focus.blurred
        if was_mismeasuring and not self._mismeasuring:
            states.start_over(tracks, tracks.measured)
        if not self._mismeasuring:
            self._scale.update(tracks)

        pause = self._first_reason(observation, moved)
        if pause == Pause.STOPPED:
            self._stop_left_s -= min(observation.elapsed_s, STOP_S / STOP_SCENES)
        self._wait.update(self.mounting.scenery.unseen, pause is not None, observation)
        return pause

    def _watch_for_obstruction(self, observation: Observation, occlusion: OcclusionWatch) -> None:
        # It was not taken away, and may be a hand. So only the owner may start the machine again.
        if self.obstructed and occlusion.accepted_s != self._accepted_s:
            self._stop_left_s = STOP_S
        self._accepted_s = occlusion.accepted_s

        width_mm = observation.settings.obstruction_mm * (LEAVING_SHARE if self.obstructed else 1)
        if occlusion.is_obstructed(width_mm):
            self._obstructed_s = observation.time_s
        self.obstructed = observation.time_s - self._obstructed_s < CALM_S

    def _watch_camera(self, tracks: Tracks, observation: Observation, occlusion: OcclusionWatch) -> None:
        belt = observation.belt
        self.mounting.jumped |= belt.jumped_sideways
        if self.obstructed or observation.surface.is_dark or self._focus.blurred:
            self.mounting.hold()

        is_busy = (belt.running or occlusion.sees_anything) and not self.mounting.undecided
        if is_busy and observation.time_s - self._watched_s < WATCH_S:
            return
        self._watched_s = observation.time_s
        self._focus.update(tracks, observation.surface, self.mounting.sharpness)
        if not self._focus.blurred:
            self.mounting.update(observation, occlusion)

    def _first_reason(self, observation: Observation, moved: bool) -> Pause | None:
        """Of several, the one that most needs the owner."""
        if self._focus.blurred:
            return Pause.OUT_OF_FOCUS
        if moved:
            return Pause.CAMERA_MOVED
        if self._scale.wrong:
            return Pause.WRONG_SCALE
        if self._stop_left_s > 0:
            return Pause.STOPPED
        if self.obstructed:
            return Pause.OBSTRUCTED
        if observation.belt.changing or self.mounting.undecided:
            return Pause.BELT_CHANGING
        return None

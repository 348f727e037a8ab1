"""What lasts from one frame to the next: the tracker, the count of ids, and a corrected calibration."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.scene import Pause, Scene
from boltseye.tracking.correction import SheetCorrection
from boltseye.tracking.landmarks import Landmarks
from boltseye.tracking.mounting import Mounting, MountingWatch
from boltseye.tracking.observation import TrackingSettings
from boltseye.tracking.rest import Rest
from boltseye.tracking.scale import size_tables
from boltseye.tracking.tracker import SecondLook, Tracker

HAND_PATIENCE_S = 10.0
CORRECTION_PAUSE_S = 0.3  # some frames, since the line may lose one


class Stream:
    """For each frame, call `unchanged`. If it gives no scene, call `check_calibration` and then `track`."""

    def __init__(self, measurer: SecondLook, catalogue: Catalogue) -> None:
        self.ids = itertools.count(1)  # a successor takes them over
        self.tracker: Tracker | None = None
        self._earlier: Mounting | None = None  # for the next tracker to go on from
        self.inherited: dict[str, Any] | None = None  # what that was at the last reset, for a recording
        self._uncorrected = Landmarks.none()  # they tell of the bump if a later stream sees no markers
        self._measurer = measurer
        stored = measurer.calibration
        self._correction = SheetCorrection(stored) if stored and stored.sheet else None
        self._size_tables = size_tables(catalogue) if stored else {}
        self._pause: Pause | None = None
        self._had_parts = False
        self._unobstructed_s = 0.0
        self._corrected_s = -math.inf  # when a correction last ended the tracks
        self._rest = Rest()
        self._is_unchanged = False  # this frame's picture
        self._last: tuple[Scene, TrackingSettings] | None = None

    @property
    def looking_s(self) -> float:
        """What the last frame's second looks took."""
        return self.tracker.looking_s if self.tracker is not None else 0.0

    @property
    def mounting(self) -> Mounting | None:
        """As it is under the stored calibration, with which a later stream begins."""
        mounting = self._present_mounting
        correction = self._correction
        if mounting and correction and correction.is_in_force:
            mounting = mounting.seen_from(correction.stored.camera, correction.calibration.camera)
            return replace(mounting, landmarks=self._uncorrected)
        return mounting

    @property
    def _present_mounting(self) -> Mounting | None:
        return self._earlier if self.tracker is None else self.tracker.mounting

    def unchanged(self, image: np.ndarray, time_s: float, settings: TrackingSettings) -> Scene | None:
        """The last scene again, if all was at rest in it and the picture has not changed since."""
        tracker = self.tracker
        if (
            tracker is None
            or not tracker.is_calm
            or time_s < tracker.time_s
            or image.shape[1::-1] != tracker.projection.size_px
        ):
            self._rest = Rest()
            self._is_unchanged = False
            return None
        self._is_unchanged = self._rest.is_unchanged(image)
        if not (self._is_unchanged and tracker.at_rest and self._last):
            return None
        scene, its_settings = self._last
        if settings != its_settings or not self._rest.may_skip(time_s):
            return None
        tracker.rest_until(time_s)
        return replace(scene, time_s=time_s)

    def check_calibration(self, image: np.ndarray, time_s: float) -> Calibration | None:
        """The calibration that holds for this frame."""
        correction = self._correction
        urgent = self._pause in (Pause.CAMERA_MOVED, Pause.BELT_CHANGING)
        # A hand may have slid the sheet, and hide the landmarks that would tell so.
        obstructed = self.tracker is not None and self.tracker.obstructed
        waiting = obstructed and time_s - self._unobstructed_s < HAND_PATIENCE_S
        if correction and correction.is_due(image, time_s, urgent) and not waiting:
            witness = self.tracker if self.tracker is not None else MountingWatch(self._earlier)
            correction.correct(image, time_s, witness.unmoved_px(image))
            if correction.calibration is not self._measurer.calibration:
                self._follow_correction(correction.calibration, time_s)
        return self._measurer.calibration

    def track(self, image: np.ndarray, time_s: float, found: Detections, settings: TrackingSettings) -> Scene:
        size_px = (image.shape[1], image.shape[0])
        tracker = self.tracker
        if tracker is None or tracker.projection.size_px != size_px or time_s < tracker.time_s:
            # A clock that is set back does not put a moved camera back.
            tracker = Tracker(self._measurer, self._size_tables, size_px, self.ids, self._present_mounting)
            self.tracker = tracker
            self._earlier = None
        markers_moved = bool(self._correction and self._correction.failing)
        scene = tracker.update(image, time_s, found, settings, markers_moved, self._is_unchanged)
        if self._is_finding_parts_again(scene):
            scene = replace(scene, pause=Pause.BELT_CHANGING)  # as for any picture that has just shifted
        if self._correction and (scene.pause, bool(scene.parts)) != (self._pause, self._had_parts):
            self._correction.hurry()
        if not tracker.obstructed:
            self._unobstructed_s = time_s
        self._pause = scene.pause
        self._had_parts = bool(scene.parts)
        self._rest.note_tracked()
        self._last = scene, settings
        return scene

    def reset(self, earlier: Mounting | None = None) -> None:
        self.tracker = None
        self._earlier = earlier
        self._uncorrected = Landmarks.none()
        self.inherited = earlier.to_fields() if earlier else None

    def succeed(self, earlier: "Stream") -> None:
        """Under a new calibration. The hand that made it may still be in view, so the outlook goes on."""
        self.ids = earlier.ids
        mounting = earlier._present_mounting
        if mounting:
            self.reset(Mounting(Landmarks.none(), outlook=mounting.outlook))

    def _follow_correction(self, calibration: Calibration, time_s: float) -> None:
        """The landmarks start afresh, and so do the tracks of all but obstacles."""
        old = self._measurer.calibration
        assert old and self._correction
        mounting = self._present_mounting
        if mounting and old is self._correction.stored:
            self._uncorrected = mounting.landmarks
        self._earlier = mounting.seen_from(calibration.camera, old.camera) if mounting else None
        self._measurer = self._measurer.under(calibration)
        if self.tracker is not None:
            self._corrected_s = time_s
        self.tracker = None

    def _is_finding_parts_again(self, scene: Scene) -> bool:
        """After a correction. Without a pause, a machine would blame its target for vanishing."""
        is_recent = 0 <= scene.time_s - self._corrected_s < CORRECTION_PAUSE_S
        return is_recent and not scene.pause and not any(part.pickable for part in scene.parts)

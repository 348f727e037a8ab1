"""Keeps the camera's landmarks between runs, so that a restart hides no bump, hand or obstacle."""

import json
import logging
import math
from pathlib import Path

import cv2
import numpy as np

from boltseye.errors import UserError
from boltseye.files import check_version, write_atomically
from boltseye.pipeline import Pipeline
from boltseye.text_files import read_json
from boltseye.tracking.bridge import PROVING_MOVES
from boltseye.tracking.mounting import Mounting
from boltseye.tracking.outlook import Outlook
from boltseye.tracking.scenery import LEAST_SCENERY

VERSION = 1
MAX_FILE_BYTES = 1_000_000  # a real one has seventy thousand
CHECK_EVERY_S = 0.5
SAVE_EVERY_S = 60.0  # for a mere change of landmarks, to spare the camera's card
CHANGE = 30  # grey levels in a cell
CHANGED_SHARE = 0.02  # of the cells
SAME_PLACE_PX = 20

log = logging.getLogger(__name__)


class MountingFile:
    """It holds for one calibration, and is written while the program runs: a camera is simply unplugged."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_restored = False
        self._saved: Mounting | None = None
        self._saved_for: Pipeline | None = None
        self._saved_s = -math.inf
        self._checked_s = -math.inf

    def restore(self, pipeline: Pipeline) -> None:
        """Before a live frame. Only the first call does anything."""
        if self._is_restored:
            return
        self._is_restored = True
        if not pipeline.calibration or not self._path.exists():
            return
        try:
            fields = read_json(self._path, MAX_FILE_BYTES)
            check_version(fields["version"], VERSION, "landmarks file")
            if fields["calibration"] == pipeline.calibration.fingerprint():
                pipeline.mounting = Mounting.from_fields(fields)
        except (UserError, ValueError, TypeError, LookupError, OverflowError):
            log.warning("%s cannot be read, so a bump since the last run goes unnoticed", self._path)

    def keep(self, pipeline: Pipeline, time_s: float) -> None:
        """Call it after each frame."""
        calibration = pipeline.stored_calibration
        if not calibration or not calibration.taught or time_s - self._checked_s < CHECK_EVERY_S:
            return
        self._checked_s = time_s
        mounting = pipeline.mounting
        if not mounting or not self._is_due(pipeline, mounting, time_s):
            return
        self._saved = mounting
        self._saved_for = pipeline
        self._saved_s = time_s
        fields = {"version": VERSION, "calibration": calibration.fingerprint()} | mounting.to_fields()
        try:
            write_atomically(self._path, json.dumps(fields).encode())
        except (UserError, OSError) as error:  # a full card must not end the run
            log.warning("the camera's landmarks were not saved: %s", error)

    def _is_due(self, pipeline: Pipeline, mounting: Mounting, time_s: float) -> bool:
        saved = self._saved
        if not saved or pipeline is not self._saved_for:
            return True
        if _milestones(mounting) != _milestones(saved):
            return True
        if _have_obstacles_changed(saved.outlook, mounting.outlook):
            return True
        points = set(mounting.landmarks.points)
        has_changed = bool(points) and points != set(saved.landmarks.points)
        has_changed |= _share_changed(saved.outlook, mounting.outlook) > CHANGED_SHARE
        is_first = not len(saved.landmarks)
        return has_changed and ((is_first and bool(points)) or time_s - self._saved_s >= SAVE_EVERY_S)


def _share_changed(old: Outlook | None, new: Outlook | None) -> float:
    if not old or not new or old.cells.shape != new.cells.shape:
        return float(old is not new)
    return float(np.mean(cv2.absdiff(old.cells, new.cells).max(axis=2) > CHANGE))


def _milestones(mounting: Mounting) -> tuple[bool, ...]:
    """A change in any of these is saved at once."""
    has_scenery = mounting.landmarks.scenery.sum() >= LEAST_SCENERY
    along_rows, along_columns = mounting.outlook.bridge_frames if mounting.outlook else (0, 0)
    knows_bridge = abs(along_rows - along_columns) >= PROVING_MOVES
    return mounting.moved, mounting.jumped, mounting.has_belt, bool(has_scenery), knows_bridge


def _have_obstacles_changed(old: Outlook | None, new: Outlook | None) -> bool:
    old_px, new_px = (
        [one.outline[:2] for one in outlook.obstacles] if outlook else [] for outlook in (old, new)
    )
    if len(old_px) != len(new_px):
        return True
    return any(math.dist(*pair) > SAME_PLACE_PX for pair in zip(old_px, new_px, strict=True))

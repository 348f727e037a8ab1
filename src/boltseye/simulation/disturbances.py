"""What can go wrong in front of the camera, and what is wrong just now."""

import math
from dataclasses import replace
from enum import StrEnum

import numpy as np
from scipy.spatial.transform import Rotation

from boltseye.metrology.camera import Camera


class Disturbance(StrEnum):
    """Each value is the name of the option that says how often it happens."""

    HAND = "hands"  # over the head's target, if it has one
    BELT_STOP = "belt_stops"
    FREEZE = "freezes"  # the camera repeats one frame, while a part is taken off the tray
    BUMP = "bumps"  # the camera turns
    RAISE = "raises"  # the camera is raised, or lowered again
    BLUR = "blurs"
    LIGHT_CHANGE = "light_changes"  # which must not stop anything


LASTS_S = (1.0, 3.0)  # a hand, a stopped belt, a freeze or a blur; after the machine could have reacted
BUMP_DEG = 1.0
RAISE_MM = 5.0
BLUR_PX = 6.0
BRIGHTNESS = (0.6, 1.3)


class Conditions:
    def __init__(self, camera: Camera, rng: np.random.Generator) -> None:
        self.camera = camera  # as it truly is
        self.brightness = 1.0
        self.hand_mm: tuple[float, float] | None = None
        self.began_s: dict[Disturbance, float] = {}  # of those that last, and still do
        self._ends_s: dict[Disturbance, float] = {}
        self._rng = rng
        self._raised = False
        self._undo: np.ndarray | None = None  # the axis that turns the last bump back

    def __contains__(self, disturbance: Disturbance) -> bool:
        return disturbance in self.began_s

    def begin(self, disturbance: Disturbance, time_s: float, reaction_s: float) -> None:
        if disturbance == Disturbance.LIGHT_CHANGE:
            self.brightness = self._rng.uniform(*BRIGHTNESS)
        elif disturbance == Disturbance.BUMP:
            self.camera = _turned(self.camera, self._bump_axis())
        elif disturbance == Disturbance.RAISE:
            self._raised = not self._raised
            self.camera = _raised(self.camera, RAISE_MM if self._raised else -RAISE_MM)
        else:
            self.began_s.setdefault(disturbance, time_s)
            self._ends_s[disturbance] = time_s + reaction_s + self._rng.uniform(*LASTS_S)

    def end_those_due(self, time_s: float) -> list[Disturbance]:
        ended = [one for one in self.began_s if self._ends_s[one] <= time_s]
        for disturbance in ended:
            del self.began_s[disturbance]
        if Disturbance.HAND in ended:
            self.hand_mm = None
        return ended

    def _bump_axis(self) -> np.ndarray:
        """Any way at first, and then back, so that the tray stays in view."""
        if self._undo is not None:
            axis, self._undo = self._undo, None
            return axis
        turn = self._rng.uniform(0, math.tau)
        axis = np.array([math.cos(turn), math.sin(turn), 0])
        self._undo = -axis
        return axis


def _turned(camera: Camera, axis: np.ndarray) -> Camera:
    turn = Rotation.from_rotvec(BUMP_DEG * axis, degrees=True).as_matrix()
    return replace(camera, rotation=turn @ camera.rotation, translation_mm=turn @ camera.translation_mm)


def _raised(camera: Camera, by_mm: float) -> Camera:
    return replace(camera, translation_mm=camera.translation_mm - camera.rotation @ (0, 0, by_mm))

"""Rendered frames of the rig. Each part or stack is rendered by itself, and again only when it has moved."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from boltseye.datasets.rendering.renderer import LINEAR_FROM_BYTE, Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Lighting
from boltseye.metrology.camera import Camera
from boltseye.simulation.optics import Shot
from boltseye.simulation.scenery import empty_picture
from boltseye.simulation.world import footprint_mm

NOISE = 2.0  # grey levels
EXPOSURE_S = 0.004
SHADOW_MM = 4  # how far around a part its patch reaches
_JITTER_PX = 32

Pile = tuple[Placement, ...]  # one part, or those of a stack


class Patch(NamedTuple):
    window: tuple[slice, slice]
    change: np.ndarray  # to the empty surface; patches add up, so that shadows may overlap


class Film:
    def __init__(self, camera: Camera, rng: np.random.Generator) -> None:
        self._camera = camera
        self._rng = rng
        self._noise = _noise(camera.image_size)
        self._patches: dict[Pile, Patch | None] = {}

    def expose(self, shot: Shot) -> np.ndarray:
        if shot.camera is not self._camera:
            self._camera = shot.camera
            self._patches = {}
        self._patches = {
            pile: self._patches[pile] if pile in self._patches else self._render(pile, shot)
            for pile in _piles(shot)
        }
        image = empty_picture(shot.camera, shot.sheet).copy()
        for window, change in filter(None, self._patches.values()):
            image[window] = cv2.add(image[window], change, dtype=cv2.CV_8U)
        shot.draw_the_rest(image)
        top, left = self._rng.integers(_JITTER_PX, size=2)
        noise = self._noise[top : top + image.shape[0], left : left + image.shape[1]]
        return cv2.add(image, noise, dtype=cv2.CV_8U)

    def _render(self, pile: Pile, shot: Shot) -> Patch | None:
        placement = pile[0]  # the lowest, which is the widest
        assert placement.spec
        camera = shot.camera
        reach_mm = 1.25 * math.hypot(*footprint_mm(placement.spec)) / 2 + SHADOW_MM
        middle_mm = np.array([placement.x_mm, placement.y_mm, placement.lift_mm])
        middle_px, beside_px = camera.project([middle_mm, middle_mm + np.array([1, 0, 0])])
        step_px = beside_px - middle_px  # one millimetre along the belt
        reach_px = reach_mm * np.hypot(*step_px)
        (left, top), (right, bottom) = (
            np.clip((middle_px + side * reach_px) // 16 * 16 + 8 + 8 * side, 0, camera.image_size).astype(int)
            for side in (-1, 1)
        )
        if left == right or top == bottom:
            return None
        window = slice(top, bottom), slice(left, right)
        matrix = camera.matrix - np.array([(0, 0, left), (0, 0, top), (0, 0, 0)])
        ground = np.ascontiguousarray(empty_picture(camera, shot.sheet)[window])
        cropped = replace(camera, image_size=ground.shape[1::-1], matrix=matrix)
        light, _ = render(cropped, pile, ground, Lighting.soft())

        sensor = Sensor(smear_px=tuple(step_px * shot.belt_mm_per_s * EXPOSURE_S), noise=0)
        with_part, without = (develop(one, sensor, self._rng) for one in (light, LINEAR_FROM_BYTE[ground]))
        change = cv2.subtract(with_part, without, dtype=cv2.CV_16S)
        # Fade the faint, far shadow out, or the patch's edge would show.
        fade_x, fade_y = (
            np.clip((reach_px - np.abs(np.arange(low, high) - middle)) / (0.2 * reach_px), 0, 1)
            for low, high, middle in zip((left, top), (right, bottom), middle_px, strict=True)
        )
        change = np.rint(change * np.outer(fade_y, fade_x).astype(np.float32)[..., None]).astype(np.int16)
        if shot.creep_mm_per_row:  # the rolling shutter shears the part itself
            shear = step_px * shot.creep_mm_per_row
            moved = np.eye(2, 3) + np.outer(shear, (0, 1, top - middle_px[1]))
            change = cv2.warpAffine(change, moved, ground.shape[1::-1])
        return Patch(window, change)


def _piles(shot: Shot) -> list[Pile]:
    """Patches add up, so a stack is one patch, or its lower part would show through the upper."""
    piles: dict[tuple[float, float], Pile] = {}
    for resting, exposed in zip(shot.placements, shot.as_exposed(), strict=True):
        spot_mm = resting.x_mm, resting.y_mm
        piles[spot_mm] = (*piles.get(spot_mm, ()), exposed)
    return list(piles.values())


@cache
def _noise(size_px: tuple[int, int]) -> np.ndarray:
    """It is drawn once, and shifted for each frame."""
    width, height = size_px
    noise = np.random.default_rng(0).standard_normal((height + _JITTER_PX, width + _JITTER_PX, 3), np.float32)
    return np.rint(NOISE * noise).astype(np.int8)

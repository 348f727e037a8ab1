"""The rig's camera, and what it sees besides the parts: the gantry, a hand, and things that are no part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.metrology.camera import Camera
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.scenery import TRAY_MIDDLE_MM, fill

# A 6 mm lens on the MaixCAM2's 1/3" sensor, mounted a little askew: 0.16 mm to the pixel.
CAMERA = Camera.looking_at((1280, 720), 1500, 245, TRAY_MIDDLE_MM, 4, 30, 0.4, (-0.08, 0.02, 0, 0, 0))
# The same, high enough to see the markers at both ends of the sheet.
SHEET_CAMERA = Camera.looking_at((1280, 720), 1500, 330, TRAY_MIDDLE_MM, 4, 30, 0.4, CAMERA.distortion)

GANTRY_Z_MM = 50
BRIDGE_MM = 20
BRIDGE_LENGTH_MM = 260
SLOT_MM = 5  # along the bridge
CARRIAGE_MM = 36
TIP_RADIUS_MM = 2.5
BOLTS_MM = np.array([(-11, -11), (11, -11), (11, 11), (-11, 11)])  # on the carriage, to tempt the detector
BOLT_RADIUS_MM = 3.5
SOCKET_RADIUS_MM = 1.8
HAND_Z_MM = 25
HAND_MM = (80, 110)  # across the palm, and from the wrist to the fingertips
ARM_MM = (55, 200)
STRAY_RADIUS_MM = 4

# BGR.
GRIPPER, BRIDGE, SLOT, CARRIAGE = (50, 50, 55), (62, 60, 58), (30, 30, 30), (150, 85, 30)
BOLT, SOCKET, SKIN, STRAY = (185, 180, 175), (45, 45, 45), (120, 150, 205), (60, 110, 170)

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
CIRCLE = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])

Shape = tuple[np.ndarray, tuple[int, int, int]]  # convex corners in pixels, and a colour


@dataclass(frozen=True)
class Shot:
    """What is before the camera as the middle row is exposed."""

    placements: Sequence[Placement]
    head: HeadPose | None = None
    belt_mm_per_s: float = 0.0
    readout_ms: float = 0.0
    camera: Camera = field(default=CAMERA, repr=False)
    sheet: bool = False  # the printed sheet lies under the parts
    strays_mm: Sequence[tuple[float, float]] = ()  # discs that are no part, such as buttons
    hand_mm: tuple[float, float] | None = None  # the middle of its palm; the arm comes from low Y
    blur_px: float = 0.0  # the standard deviation of a lens out of focus
    brightness: float = 1.0

    @property
    def creep_mm_per_row(self) -> float:
        return self.belt_mm_per_s * self.readout_ms / 1000 / self.camera.image_size[1]

    def as_exposed(self) -> list[Placement]:
        """Each part where it is when the rolling shutter reaches its row."""
        if not self.creep_mm_per_row or not self.placements:
            return list(self.placements)
        rows = self.camera.project([(one.x_mm, one.y_mm, one.lift_mm) for one in self.placements])[:, 1]
        creeps_mm = (rows - self.camera.image_size[1] / 2) * self.creep_mm_per_row
        return [replace(one, x_mm=one.x_mm + mm) for one, mm in zip(self.placements, creeps_mm, strict=True)]

    @cached_property
    def covers(self) -> list[Shape]:
        """What hides parts, from the lowest up."""
        shapes: list[Shape] = []
        if self.hand_mm:
            arm_mm = self.hand_mm + (_SQUARE - (0, 0.5)) * ARM_MM
            shapes.append((self._hull(self.hand_mm + CIRCLE * HAND_MM / 2, HAND_Z_MM), SKIN))
            shapes.append((self._hull(arm_mm, HAND_Z_MM), SKIN))
        if self.head:
            middle_mm = np.array(self.head[:2])
            tip_mm = middle_mm + TIP_RADIUS_MM * CIRCLE
            heights_mm = np.repeat([self.head.z_mm, GANTRY_Z_MM], len(CIRCLE))
            shapes.append((self._hull(np.vstack([tip_mm, tip_mm]), heights_mm), GRIPPER))
            shapes.append((self._across_bridge(self.head, BRIDGE_MM), BRIDGE))
            shapes.append((self._hull(middle_mm + _SQUARE * CARRIAGE_MM, GANTRY_Z_MM), CARRIAGE))
        return shapes

    def draw_the_rest(self, image: np.ndarray, smooth: bool = True) -> None:
        """Over a picture of the parts: all that is no part, and then the lens and the light."""
        strays = [
            (self._hull(middle_mm + STRAY_RADIUS_MM * CIRCLE, 1), STRAY) for middle_mm in self.strays_mm
        ]
        shapes = strays + self.covers
        if self.head:
            shapes.insert(-1, (self._across_bridge(self.head, SLOT_MM), SLOT))
            bolts_mm = (self.head[:2] + BOLTS_MM)[:, None]
            for radius_mm, corners, colour in (
                (BOLT_RADIUS_MM, CIRCLE, BOLT),
                (SOCKET_RADIUS_MM, CIRCLE[::2], SOCKET),
            ):
                shapes += [
                    (bolt, colour) for bolt in self._pixels(bolts_mm + radius_mm * corners, GANTRY_Z_MM)
                ]
        for corners_px, colour in shapes:
            fill(image, corners_px, colour, smooth)
        if self.blur_px:
            side = round(self.blur_px * math.sqrt(12)) | 1  # a box of the same standard deviation
            cv2.blur(image, (side, side), image)
        if self.brightness != 1:
            cv2.convertScaleAbs(image, image, self.brightness)

    def _across_bridge(self, head: HeadPose, width_mm: float) -> np.ndarray:
        return self._hull(
            _SQUARE * (BRIDGE_LENGTH_MM, width_mm) + (TRAY_MIDDLE_MM[0], head.y_mm), GANTRY_Z_MM
        )

    def _hull(self, points_mm: np.ndarray, z_mm: float | np.ndarray) -> np.ndarray:
        return cv2.convexHull(self._pixels(points_mm, z_mm))[:, 0]

    def _pixels(self, points_mm: np.ndarray, z_mm: float | np.ndarray) -> np.ndarray:
        in_space_mm = np.empty((*points_mm.shape[:-1], 3))
        in_space_mm[..., :2] = points_mm
        in_space_mm[..., 2] = z_mm
        return self.camera.project(in_space_mm).astype(np.float32)

"""The rig's camera, and the gantry as that camera sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.metrology.camera import Camera
from boltseye.simulation.controller import Head

# A 6 mm lens on the MaixCAM2's 1/3" sensor, mounted a little askew: 0.16 mm to the pixel.
CAMERA = Camera.looking_at((1280, 720), 1500, 245, (90, 50), 4, 30, 0.4, (-0.08, 0.02, 0, 0, 0))

GANTRY_Z_MM = 50
BRIDGE_MM = 20
CARRIAGE_MM = 36
TIP_RADIUS_MM = 2.5
BOLTS_MM = np.array([(-11, -11), (11, -11), (11, 11), (-11, 11)])  # on the carriage, to tempt the detector
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


@dataclass(frozen=True)
class Shot:
    """What is before the camera as the middle row is exposed."""

    placements: Sequence[Placement]
    head: Head | None = None
    belt_mm_per_s: float = 0.0
    readout_ms: float = 0.0
    camera: Camera = field(default=CAMERA, repr=False)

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

    def gantry_px(self) -> list[np.ndarray]:
        """The outlines of the gripper, the bridge and the carriage: convex, and from the lowest up."""
        if not (head := self.head):
            return []
        middle_mm, tip_mm = np.array(head[:2]), head[:2] + TIP_RADIUS_MM * _CIRCLE
        gripper = np.vstack([self._pixels(tip_mm, head.z_mm), self._pixels(tip_mm, GANTRY_Z_MM)])
        bridge = self._pixels(_SQUARE * (260, BRIDGE_MM) + (90, head.y_mm), GANTRY_Z_MM)
        carriage = self._pixels(middle_mm + _SQUARE * CARRIAGE_MM, GANTRY_Z_MM)
        return [cv2.convexHull(outline)[:, 0] for outline in (gripper, bridge, carriage)]

    def draw_gantry(self, image: np.ndarray) -> None:
        if not (head := self.head):
            return
        gripper, bridge, carriage = self.gantry_px()
        slot = self._pixels(_SQUARE * (260, 5) + (90, head.y_mm), GANTRY_Z_MM)
        shapes = [
            (gripper, (50, 50, 55)),
            (bridge, (62, 60, 58)),
            (slot, (30, 30, 30)),
            (carriage, (150, 85, 30)),
        ]
        for bolt_mm in head[:2] + BOLTS_MM:
            shapes += [
                (self._pixels(bolt_mm + 3.5 * _CIRCLE, GANTRY_Z_MM), (185, 180, 175)),
                (self._pixels(bolt_mm + 1.8 * _CIRCLE[::2], GANTRY_Z_MM), (45, 45, 45)),
            ]
        for outline, colour in shapes:
            cv2.fillConvexPoly(image, (16 * outline).astype(np.int32), colour, cv2.LINE_AA, 4)

    def _pixels(self, points_mm: np.ndarray, z_mm: float) -> np.ndarray:
        return self.camera.project(np.column_stack([points_mm, np.full(len(points_mm), z_mm)])).astype(
            np.float32
        )

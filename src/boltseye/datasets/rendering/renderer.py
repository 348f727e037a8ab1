"""Parts on a plane, seen through any camera, with the exact truth about each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from boltseye.datasets.rendering import raster
from boltseye.datasets.rendering.bodies import Body, make_body
from boltseye.datasets.rendering.shading import Finish, Lighting, shade
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Spec

SHADOW_STEP_PX = 2  # shadows are soft, so they are drawn at half the resolution
LINEAR_FROM_BYTE = (np.arange(256, dtype=np.float32) / 255) ** 2  # a gamma of two is close enough, and fast


@dataclass(frozen=True)
class Placement:
    """A part at rest. Position and heading mean what they mean in a Part."""

    spec: Spec | None  # None for clutter, which brings its own body
    x_mm: float
    y_mm: float
    heading_deg: float = 0.0
    finish: Finish = field(default_factory=lambda: Finish.named("zinc"))
    body: Body | None = None  # by default, the plain standard part
    upended: bool = False  # a screw on its head; a nut, or clutter, on its side
    lift_mm: float = 0.0  # on top of others
    lean_deg: float = 0.0

    @property
    def solid(self) -> Body:
        return self.body or _plain_body(self.spec)

    @property
    def lying(self) -> bool:
        """Whether its axis runs along the plane."""
        return (self.spec is not None and self.spec.kind.family == "screw") != self.upended

    def plane_from_body(self) -> np.ndarray:
        half_mm, turn = self.solid.axis_mm / 2, math.radians(self.heading_deg)
        pitch, height_mm = math.radians(self.lean_deg), half_mm
        if self.lying:
            head_mm, tip_mm = self.solid.lying_heights_mm()
            pitch += math.pi / 2 + math.asin((head_mm - tip_mm) / (2 * half_mm))
            height_mm = (head_mm + tip_mm) / 2
        elif self.spec and self.spec.kind.period_deg:
            turn -= math.radians(
                self.spec.kind.period_deg / 2
            )  # a body has a flat, not a corner, on its X axis
        cos, sin, up, out = math.cos(turn), math.sin(turn), math.cos(pitch), math.sin(pitch)
        rotation = np.array([[cos * up, -sin, cos * out], [sin * up, cos, sin * out], [-out, 0, up]])
        middle_mm = np.array([self.x_mm, self.y_mm, height_mm + self.lift_mm])
        return np.column_stack([rotation, middle_mm - rotation[:, 2] * half_mm])


@dataclass(frozen=True)
class Drawn:
    """Where a placement ended up in the picture."""

    placement: Placement
    ends_mm: np.ndarray  # (2, 3) of its axis: head and tip, or bottom and top
    hull_px: np.ndarray  # (N, 2) around what is inside the picture, from its corner; may be empty
    whole: bool  # not cut by the picture's edge
    visible: float  # roughly, the share that is neither outside nor hidden

    @property
    def box(self) -> tuple[float, float, float, float]:
        low, high = self.hull_px.min(axis=0), self.hull_px.max(axis=0)
        return float(low[0]), float(low[1]), float(high[0] - low[0]), float(high[1] - low[1])


def render(
    camera: Camera, placements: Sequence[Placement], ground: np.ndarray, lighting: Lighting, samples: int = 2
) -> tuple[np.ndarray, list[Drawn]]:
    """Draw the parts over `ground`, an 8-bit picture of the empty plane.

    The result is linear light, for `sensor.develop`. `samples` is per pixel along each axis.
    """
    width, height = camera.image_size
    faces = np.zeros((height * samples, width * samples), np.int32)
    depths = np.empty(faces.shape, np.float32)
    blocked = np.zeros((-(-height // SHADOW_STEP_PX), -(-width // SHADOW_STEP_PX)), np.uint32)
    shadow_mm, shares = lighting.shadow_rays()

    meshes, total = [], 1
    for placement in placements:
        body, pose = placement.solid, placement.plane_from_body()
        x_mm, y_mm = placement.x_mm, placement.y_mm
        feet_px = camera.project([(x_mm, y_mm, 0), (x_mm + 1, y_mm, 0), (x_mm, y_mm + 1, 0)])
        px_from_mm = feet_px[1:] - feet_px[0]
        radius_px = body.shadow_rings[:, 1].max() * np.abs(px_from_mm).max()
        vertices = raster.sweep(body.rings, 24 * min(1 + int(radius_px / 11), 4), body.gap_rad, pose)
        pixels = camera.project(vertices) + 0.5
        ranges_mm = vertices @ camera.rotation[2]
        area = raster.draw_faces(pixels * samples - 0.5, ranges_mm, body.gap_rad > 0, total, depths, faces)

        coarse = raster.sweep(body.shadow_rings, 12 if placement.lying else 24, body.gap_rad, pose)
        feet = (camera.project(coarse * (1, 1, 0)) + 0.5) / SHADOW_STEP_PX - 0.5
        raster.cast_shadows(feet, coarse[..., 2].copy(), shadow_mm @ px_from_mm / SHADOW_STEP_PX, blocked)

        count = (vertices.shape[0] - 1) * (vertices.shape[1] - 1)
        meshes.append((placement, pose, vertices, pixels, feet_px[0], area, slice(total, total + count)))
        total += count

    light = cv2.GaussianBlur(
        raster.light_left(blocked, shares * lighting.shadow), (0, 0), 0.5 + 2 * lighting.lamps[:, 4].mean()
    )
    light = cv2.resize(light, None, fx=SHADOW_STEP_PX, fy=SHADOW_STEP_PX)[:height, :width]
    picture = cv2.multiply(cv2.LUT(ground, LINEAR_FROM_BYTE), cv2.cvtColor(light, cv2.COLOR_GRAY2BGR))

    seen, colours, drawn = raster.count_faces(faces, total), np.empty((total, 6), np.float32), []
    room = (lighting.lamps, lighting.patches, lighting.horizon, lighting.bounce)
    for placement, pose, vertices, pixels, foot_px, area, rows in meshes:
        x, y = min(max(int(foot_px[0]), 0), width - 1), min(max(int(foot_px[1]), 0), height - 1)
        under = (np.array(cv2.mean(ground[max(y - 6, 0) : y + 6, max(x - 6, 0) : x + 6])[:3]) / 255) ** 2
        finish = tuple(vars(placement.finish).values())
        shade(
            vertices,
            placement.solid.rings,
            seen[rows],
            camera.position_mm,
            finish,
            room,
            under,
            colours[rows],
        )
        ends_mm = np.array([pose[:, 3], pose[:, 3] + pose[:, 2] * placement.solid.axis_mm])
        visible = min(float(seen[rows].sum()) / max(area, 1), 1)
        drawn.append(Drawn(placement, ends_mm, *_inside(pixels, width, height), visible))
    raster.resolve(faces, colours, _stains(), picture)
    return picture, drawn


def _inside(pixels: np.ndarray, width: int, height: int) -> tuple[np.ndarray, bool]:
    rings = np.vstack([pixels[:16], pixels[16:-8:7], pixels[-8:]])  # a thread's middle adds little
    hull = cv2.convexHull(rings.reshape(-1, 2).astype(np.float32))[:, 0]
    if hull.min() >= 0 and (hull.max(axis=0) <= (width, height)).all():
        return hull, True
    frame = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    area, cut = cv2.intersectConvexConvex(hull, frame)
    return (cut.reshape(-1, 2) if area > 0 else hull[:0]), False


@cache
def _plain_body(spec: Spec) -> Body:
    return make_body(spec, np.random.default_rng(5))  # a draw with middling chamfers and split


@cache
def _stains() -> np.ndarray:
    """Blotches of several sizes, from 0 to 1."""
    rng = np.random.default_rng(0)
    layers = [
        cv2.resize(rng.normal(size=(n, n)), (331, 331), interpolation=cv2.INTER_CUBIC) for n in (20, 60, 200)
    ]
    return np.clip(0.4 + 0.2 * sum(layers), 0, 1).astype(np.float32)

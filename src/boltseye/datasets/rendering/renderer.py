"""Parts on a plane, seen through any camera, with the exact truth about each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import cv2
import numpy as np

from boltseye.datasets.rendering import raster
from boltseye.datasets.rendering.bodies import make_body
from boltseye.datasets.rendering.reflection import shade
from boltseye.datasets.rendering.rings import Body
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Spec

UNIT_STEPS_MM = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)])
SHADOW_STEP_PX = 2  # shadows are soft, so they are drawn at half the resolution
RAY_STEP = 3  # parts shade each other by every third ray
NEIGHBOUR_PX = 12
SHADOW_ON_METAL = 0.8  # it also mirrors what shades it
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
    roll_deg: float = 0.0  # about its own axis; at 0, a part with flats lies on one
    stacked: bool = False  # it lies on another part, or under one

    @property
    def solid(self) -> Body:
        return self.body or _plain_body(self.spec)

    @property
    def lying(self) -> bool:
        """Whether its axis runs along the plane."""
        return (self.spec is not None and self.spec.kind.family == "screw") != self.upended

    @cached_property
    def plane_from_body(self) -> np.ndarray:
        """(3, 4). A body's Z axis runs from its head to its tip, or from its bottom to its top."""
        half_mm = self.solid.axis_mm / 2
        turn_rad = math.radians(self.heading_deg)
        pitch_rad = math.radians(self.lean_deg)
        height_mm = half_mm
        if self.lying:
            head_mm, tip_mm = self.solid.lying_heights_mm
            pitch_rad += math.pi / 2 + math.asin((head_mm - tip_mm) / (2 * half_mm))
            height_mm = (head_mm + tip_mm) / 2
        elif self.spec and self.spec.kind.period_deg:
            turn_rad -= math.radians(self.spec.kind.period_deg / 2)  # a body has a flat on its X axis
        rotation = _about_z(turn_rad) @ _about_y(pitch_rad) @ _about_z(math.radians(self.roll_deg))
        middle_mm = np.array([self.x_mm, self.y_mm, height_mm + self.lift_mm])
        return np.column_stack([rotation, middle_mm - rotation[:, 2] * half_mm])


def _about_z(angle_rad: float) -> np.ndarray:
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _about_y(angle_rad: float) -> np.ndarray:
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


@dataclass(frozen=True)
class Drawn:
    """Where a placement ended up in the picture."""

    placement: Placement
    ends_mm: np.ndarray  # (2, 3) of its axis: head and tip, or bottom and top
    hull_px: np.ndarray  # (N, 2) around what is inside the picture, from its corner; may be empty
    whole: bool  # not cut by the picture's edge
    visible: float  # the share that is neither outside nor hidden

    @property
    def box(self) -> tuple[float, float, float, float]:
        low, high = self.hull_px.min(axis=0), self.hull_px.max(axis=0)
        return float(low[0]), float(low[1]), float(high[0] - low[0]), float(high[1] - low[1])


@dataclass(frozen=True)
class _Mesh:
    placement: Placement
    vertices_mm: np.ndarray
    vertices_px: np.ndarray
    image_from_plane: np.ndarray  # (2, 3), true near this part
    faces: slice  # its face numbers
    covered: int  # samples inside the picture
    window: tuple[int, int, int, int]  # left, top, right and bottom of its pixels


def render(
    camera: Camera, placements: Sequence[Placement], ground: np.ndarray, lighting: Lighting, samples: int = 2
) -> tuple[np.ndarray, list[Drawn]]:
    """Draw the parts over `ground`, an 8-bit picture of the empty plane.

    The result is linear light, for `sensor.develop`. `samples` is per pixel along each axis.
    """
    faces, depths, meshes = _rasterise(camera, placements, samples)
    shadowed = cv2.multiply(cv2.LUT(ground, LINEAR_FROM_BYTE), _shadows(camera, meshes, lighting))
    picture = shadowed.copy()
    raster.clear_under(faces, picture)

    seen = raster.count_faces(faces, meshes[-1].faces.stop if meshes else 1)
    light = (lighting.lamps, lighting.room, lighting.room_turn_rad, lighting.bounce, lighting.glow)
    rays = _rays_to_the_light(lighting)
    for mesh, neighbour_top_mm in zip(meshes, _neighbour_tops_mm(meshes), strict=True):
        colours = np.empty((mesh.faces.stop - mesh.faces.start, 6), np.float32)
        shade(
            mesh.vertices_mm,
            mesh.placement.solid.rings,
            seen[mesh.faces],
            camera.position_mm,
            tuple(vars(mesh.placement.finish).values()),
            light,
            shadowed,
            mesh.image_from_plane,
            _colour_under(mesh, ground),
            colours,
        )
        raster.paint_faces(
            faces,
            depths,
            (mesh.faces.start, mesh.faces.stop),
            mesh.window,
            colours,
            _rays_past_neighbours(mesh, neighbour_top_mm, rays, camera, samples),
            _texture(mesh),
            picture,
        )
    return picture, [_drawn(mesh, int(seen[mesh.faces].sum()), camera) for mesh in meshes]


def _rasterise(
    camera: Camera, placements: Sequence[Placement], samples: int
) -> tuple[np.ndarray, np.ndarray, list[_Mesh]]:
    """The number of the nearest face at each sample, and its depth. Face 0 is the ground."""
    width, height = camera.image_size
    faces = np.zeros((height * samples, width * samples), np.int32)
    owners = np.zeros(faces.shape, np.int32)
    depths = np.empty(faces.shape, np.float32)
    meshes = []
    first_face = 1
    for placement in placements:
        body = placement.solid
        foot_mm = np.array([placement.x_mm, placement.y_mm, 0])
        feet_px = camera.project(foot_mm + UNIT_STEPS_MM) + 0.5
        px_from_mm = (feet_px[1:] - feet_px[0]).T
        image_from_plane = np.column_stack([px_from_mm, feet_px[0] - px_from_mm @ foot_mm[:2]])

        radius_px = body.shadow_rings[:, 1].max() * np.abs(px_from_mm).max()
        segments = 24 * min(1 + int(radius_px / 11), 4)
        vertices_mm = raster.sweep(body.rings, segments, body.gap_rad, placement.plane_from_body)
        vertices_px = camera.project(vertices_mm) + 0.5
        ranges_mm = vertices_mm @ camera.rotation[2]
        is_open = body.gap_rad > 0  # its inside shows through the split
        points = vertices_px * samples - 0.5
        covered = raster.draw_faces(points, ranges_mm, is_open, first_face, depths, faces, owners)

        numbers = slice(first_face, first_face + (len(body.rings) - 1) * segments)
        x, y, across, down = cv2.boundingRect(vertices_px.reshape(-1, 2).astype(np.float32))
        window = max(x, 0), max(y, 0), min(x + across, width), min(y + down, height)
        meshes.append(_Mesh(placement, vertices_mm, vertices_px, image_from_plane, numbers, covered, window))
        first_face = numbers.stop
    return faces, depths, meshes


def _shadows(camera: Camera, meshes: list[_Mesh], lighting: Lighting) -> np.ndarray:
    """The share of the light that reaches the plane at each pixel, as three channels."""
    width, height = camera.image_size
    blocked = np.zeros((math.ceil(height / SHADOW_STEP_PX), math.ceil(width / SHADOW_STEP_PX)), np.uint32)
    shifts_mm, shares = lighting.shadow_rays()
    for mesh in meshes:
        placement = mesh.placement
        body = placement.solid
        segments = 12 if placement.lying else 24
        coarse_mm = raster.sweep(body.shadow_rings, segments, body.gap_rad, placement.plane_from_body)
        feet = (camera.project(coarse_mm * (1, 1, 0)) + 0.5) / SHADOW_STEP_PX - 0.5
        shifts = shifts_mm @ mesh.image_from_plane[:, :2].T / SHADOW_STEP_PX
        raster.cast_shadows(feet, coarse_mm[..., 2].copy(), shifts, blocked)
    softness = 0.5 + 2 * lighting.lamps[:, 4].mean()
    light = cv2.GaussianBlur(raster.light_left(blocked, shares), (0, 0), softness)
    tinted = cv2.merge([np.maximum(light, 0) ** np.float32(power) for power in lighting.shadow_tint])
    return cv2.resize(tinted, None, fx=SHADOW_STEP_PX, fy=SHADOW_STEP_PX)[:height, :width]


def _rays_to_the_light(lighting: Lighting) -> np.ndarray:
    """(N, 4): a few of them, as the way to go for each millimetre of height, and a share of the light."""
    shifts_mm, shares = lighting.shadow_rays()
    rays = np.column_stack([-shifts_mm, np.ones(len(shares)), shares])[::RAY_STEP]
    rays[:, 3] *= SHADOW_ON_METAL * shares.sum() / (rays[:, 3].sum() + 1e-9)
    return rays


def _neighbour_tops_mm(meshes: list[_Mesh]) -> list[float]:
    """For each mesh, the top of the tallest one near it, or 0."""
    windows = np.reshape([mesh.window for mesh in meshes], (-1, 4))
    tops_mm = np.array([mesh.vertices_mm[..., 2].max() for mesh in meshes])
    tallest_mm = []
    for row, window in enumerate(windows):
        begins_before = (windows[:, :2] < window[2:] + NEIGHBOUR_PX).all(axis=1)
        ends_after = (windows[:, 2:] > window[:2] - NEIGHBOUR_PX).all(axis=1)
        near = begins_before & ends_after
        near[row] = False
        tallest_mm.append(float(tops_mm[near].max(initial=0)))
    return tallest_mm


def _rays_past_neighbours(
    mesh: _Mesh, neighbour_top_mm: float, rays: np.ndarray, camera: Camera, samples: int
) -> np.ndarray:
    """Those rays as `raster.light_past_others` takes them: up to the top of the tallest neighbour, if any."""
    if not neighbour_top_mm:
        return rays[:0]
    runs_mm = rays[:, :3] * neighbour_top_mm
    foot_mm = np.array([mesh.placement.x_mm, mesh.placement.y_mm, 0])
    points = camera.project(np.vstack([foot_mm, foot_mm + runs_mm])) * samples
    return np.column_stack([points[1:] - points[0], runs_mm @ camera.rotation[2], rays[:, 3]])


def _texture(mesh: _Mesh) -> tuple[np.ndarray, np.ndarray, float]:
    """As `raster.paint_faces` takes it. It moves and turns with the part."""
    placement = mesh.placement
    foot_px = mesh.image_from_plane @ (placement.x_mm, placement.y_mm, 1)
    linear = _about_z(math.radians(placement.heading_deg))[:2, :2] / np.array([placement.finish.blotch_px]).T
    start = 1000 * placement.solid.axis_mm  # any number that differs between parts
    return _blotches(), np.column_stack([linear, start - linear @ foot_px]), placement.finish.grain


def _colour_under(mesh: _Mesh, ground: np.ndarray) -> np.ndarray:
    foot_px = mesh.image_from_plane @ (mesh.placement.x_mm, mesh.placement.y_mm, 1)
    x = min(max(int(foot_px[0]), 0), ground.shape[1] - 1)
    y = min(max(int(foot_px[1]), 0), ground.shape[0] - 1)
    window = ground[max(y - 6, 0) : y + 6, max(x - 6, 0) : x + 6]
    return (np.array(cv2.mean(window)[:3]) / 255) ** 2


def _drawn(mesh: _Mesh, shown: int, camera: Camera) -> Drawn:
    pose = mesh.placement.plane_from_body
    ends_mm = np.array([pose[:, 3], pose[:, 3] + pose[:, 2] * mesh.placement.solid.axis_mm])
    unhidden = shown / max(mesh.covered, 1)

    rings_px = mesh.vertices_px
    rings_px = np.vstack([rings_px[:24], rings_px[24:-8:7], rings_px[-8:]])  # a thread's middle adds little
    hull_px = cv2.convexHull(rings_px.reshape(-1, 2).astype(np.float32))[:, 0]
    width, height = camera.image_size
    if hull_px.min() >= 0 and (hull_px.max(axis=0) <= (width, height)).all():
        return Drawn(mesh.placement, ends_mm, hull_px, True, unhidden)
    frame_px = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    area, inside_px = cv2.intersectConvexConvex(hull_px, frame_px)
    if area <= 0:
        return Drawn(mesh.placement, ends_mm, hull_px[:0], False, 0.0)
    inside = min(area / cv2.contourArea(hull_px), 1)
    return Drawn(mesh.placement, ends_mm, inside_px.reshape(-1, 2), False, unhidden * inside)


@cache
def _plain_body(spec: Spec) -> Body:
    return make_body(spec, np.random.default_rng(5))  # a draw with middling chamfers and split


@cache
def _blotches() -> np.ndarray:
    """Two maps of blotches of several sizes, from 0 to 1."""
    rng = np.random.default_rng(0)
    layers = [
        cv2.resize(rng.normal(size=(n, n, 2)), (331, 331), interpolation=cv2.INTER_CUBIC)
        for n in (20, 60, 200)
    ]
    return np.clip(0.4 + 0.2 * sum(layers), 0, 1).astype(np.float32)

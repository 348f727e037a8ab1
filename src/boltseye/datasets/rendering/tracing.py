"""The same scenes with light that bounces, traced by Mitsuba.

The fast renderer guesses what metal mirrors of its own shadow, its threads and its neighbours. A network
learns that guess, and then misplaces the edges where a part meets the table.
"""

from collections.abc import Sequence

import cv2
import drjit
import mitsuba
import numpy as np

from boltseye.datasets.rendering import raster
from boltseye.datasets.rendering.renderer import LINEAR_FROM_BYTE, Drawn, Placement
from boltseye.datasets.rendering.rings import INSERT
from boltseye.datasets.rendering.rooms import ROOM_SIDE_PX
from boltseye.datasets.rendering.shading import Lighting
from boltseye.errors import UserError
from boltseye.metrology.camera import Camera

OLDEST_LLVM = 19  # an older one ends the whole program as it compiles the rays' code
SEGMENTS = 48
BOUNCES = 4
RAYS_ON_PARTS = 20  # for each pixel
RAYS_NEAR_PARTS = 3
SPREADING_STEPS = (0.7548776662, 0.569840291)  # of the R2 sequence, which spreads rays evenly over a pixel
SHADOW_REACH = 0.7  # of a part's width, in the picture
SHADOW_BLUR_PX = 1.4  # it hides the noise of so few rays
# A rare, brighter ray would leave a speck. The open table has a light of one.
BRIGHTEST_RAY = 8
BRIGHTEST_GLINT = 1.5  # that a part adds to the table
TABLE_REACH_MM = 1000
TABLE_MARGIN_MM = 0.003  # a ray that ends so much sooner has met a part
SKY_SIZE = (96, 48)
INSERT_ROUGHNESS = 0.3
MOST_ROUGHNESS = 0.6


def start_tracer() -> None:
    if not drjit.has_backend(drjit.JitBackend.LLVM) or drjit.detail.llvm_version()[0] < OLDEST_LLVM:
        raise UserError(f"traced scenes need LLVM {OLDEST_LLVM} or later; install it, or leave them out")
    mitsuba.set_variant("llvm_ad_rgb")


def trace(
    camera: Camera, things: Sequence[Drawn], ground: np.ndarray, lighting: Lighting, seed: int
) -> np.ndarray:
    """Linear light, as `render` gives it, of the things that `render` has drawn."""
    start_tracer()
    bare = cv2.LUT(ground, LINEAR_FROM_BYTE)
    if not things:
        return bare
    table_colour = np.maximum(cv2.mean(bare)[:3], 0.005)
    scene = _scene([thing.placement for thing in things], table_colour, lighting)
    on_parts, near_parts = _masks(things, camera.image_size)

    def summed(pixels: np.ndarray, channels: np.ndarray) -> np.ndarray:
        sums = [np.bincount(pixels, channel, on_parts.size).reshape(on_parts.shape) for channel in channels]
        return np.dstack(sums).astype(np.float32)

    pixels = np.flatnonzero(on_parts).repeat(RAYS_ON_PARTS)
    light, hits_part = _follow_rays(scene, camera.position_mm, _directions(camera, pixels), seed)
    parts = summed(pixels, light * hits_part) / RAYS_ON_PARTS
    covered = summed(pixels, hits_part[None]) / RAYS_ON_PARTS

    # The table is traced in one colour, for its shadows. The same rays on bare table cancel their noise.
    pixels = np.flatnonzero(near_parts).repeat(RAYS_NEAR_PARTS)
    directions = _directions(camera, pixels)
    aside_mm = camera.position_mm + np.array([TABLE_REACH_MM / 2, 0, 0])
    light, hits_part = _follow_rays(scene, camera.position_mm, directions, seed)
    open_light, _ = _follow_rays(scene, aside_mm, directions, seed)
    light = np.minimum(light, open_light + BRIGHTEST_GLINT * table_colour[:, None])
    shaded = cv2.GaussianBlur(summed(pixels, light * ~hits_part), (0, 0), SHADOW_BLUR_PX)
    unshaded = cv2.GaussianBlur(summed(pixels, open_light * ~hits_part), (0, 0), SHADOW_BLUR_PX)
    return parts + (1 - covered) * bare * (shaded + 1e-5) / (unshaded + 1e-5)


def _masks(things: Sequence[Drawn], size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """(H, W) twice: the pixels that may show a part, and those that may show its shadow."""
    on_parts = np.zeros(size[::-1], np.uint8)
    near_parts = on_parts.copy()
    for thing in things:
        hull_px = thing.hull_px.astype(np.int32)
        width_px = min(cv2.minAreaRect(hull_px)[1])
        cv2.fillConvexPoly(on_parts, hull_px, (1,))
        cv2.polylines(on_parts, [hull_px], True, (1,), 2)
        cv2.polylines(near_parts, [hull_px], True, (1,), 1 + int(2 * SHADOW_REACH * width_px))
    return on_parts, on_parts | near_parts


def _directions(camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """(3, N) of a ray through each pixel. The pixels are numbered row by row."""
    rows, columns = np.divmod(pixels, camera.image_size[0])
    offsets_px = np.outer(np.arange(len(pixels)), SPREADING_STEPS) % 1 - 0.5
    return np.ascontiguousarray(camera.rays(np.column_stack([columns, rows]) + offsets_px).T, np.float32)


def _follow_rays(
    scene: "mitsuba.Scene", eye_mm: np.ndarray, directions: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """(3, N) the light along each ray, and (N,) whether it meets a part."""
    sampler = mitsuba.load_dict({"type": "independent"})
    sampler.seed(seed, directions.shape[1])
    eye = mitsuba.Point3f(eye_mm.tolist())
    drjit.make_opaque(eye)  # or its numbers are compiled in, anew for each scene
    rays = mitsuba.RayDifferential3f(mitsuba.Ray3f(eye, mitsuba.Vector3f(directions)))

    light, _, _ = scene.integrator().sample(scene, sampler, rays)
    to_table_mm = -eye.z / rays.d.z
    hits_part = scene.ray_intersect_preliminary(rays).t < to_table_mm - TABLE_MARGIN_MM
    drjit.eval(light, hits_part)
    return np.minimum(np.nan_to_num(light.numpy()), BRIGHTEST_RAY), hits_part.numpy()


def _scene(placements: Sequence[Placement], table_colour: np.ndarray, lighting: Lighting) -> "mitsuba.Scene":
    table = {
        "type": "rectangle",
        "to_world": mitsuba.ScalarTransform4f().scale(TABLE_REACH_MM),
        "bsdf": {"type": "diffuse", "reflectance": {"type": "rgb", "value": table_colour.tolist()}},
    }
    sky = {
        "type": "envmap",
        "bitmap": mitsuba.Bitmap(_sky(lighting)),
        "to_world": mitsuba.ScalarTransform4f().rotate([1, 0, 0], 90),  # its own up is Y
    }
    integrator = {"type": "path", "max_depth": BOUNCES + 1, "rr_depth": 2}
    return mitsuba.load_dict(
        {"type": "scene", "integrator": integrator, "sky": sky, "table": table, "parts": _mesh(placements)}
    )


def _mesh(placements: Sequence[Placement]) -> "mitsuba.Mesh":
    """One for all parts, with the finish on each triangle: Mitsuba would compile anew for another number."""
    vertices_mm = np.empty((0, 3))
    triangles = np.empty((0, 3))
    finishes = np.empty((0, 5))
    for placement in placements:
        body = placement.solid
        grid_mm = raster.sweep(body.rings, SEGMENTS, body.gap_rad, placement.plane_from_body)
        numbers = len(vertices_mm) + np.arange(grid_mm.size // 3).reshape(grid_mm.shape[:2])
        a, b, c, d = numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]
        vertices_mm = np.vstack([vertices_mm, grid_mm.reshape(-1, 3)])
        triangles = np.vstack([triangles, np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)])

        finish = placement.finish
        of_metal = (*finish.colour, min(finish.roughness, MOST_ROUGHNESS), finish.metal)
        of_insert = (*finish.insert, INSERT_ROUGHNESS, 0)
        of_bands = np.where(body.rings[:-1, INSERT, None], of_insert, of_metal)
        finishes = np.vstack([finishes, of_bands.repeat(2 * SEGMENTS, axis=0)])

    # Mitsuba squares a roughness.
    columns = {
        "base_color": finishes[:, :3],
        "roughness": finishes[:, 3:4] ** 0.5,
        "metallic": finishes[:, 4:],
    }
    textures = {name: {"type": "mesh_attribute", "name": f"face_{name}"} for name in columns}
    properties = mitsuba.Properties()
    properties["bsdf"] = mitsuba.load_dict({"type": "twosided", "bsdf": {"type": "principled", **textures}})
    mesh = mitsuba.Mesh("parts", len(vertices_mm), len(triangles), properties)
    for name, values in columns.items():
        mesh.add_attribute(f"face_{name}", values.shape[1], values.astype(np.float32).ravel())
    parameters = mitsuba.traverse(mesh)
    parameters["vertex_positions"] = vertices_mm.astype(np.float32).ravel()
    parameters["faces"] = triangles.astype(np.uint32).ravel()
    parameters.update()
    return mesh


def _sky(lighting: Lighting) -> np.ndarray:
    """The room and the lamps as one equirectangular picture, which gives the open table a light of one."""
    columns, rows = SKY_SIZE
    turns_rad = np.linspace(0, 2 * np.pi, columns, endpoint=False)
    drops_rad = np.linspace(0, np.pi, rows)[:, None]
    x = np.sin(drops_rad) * np.cos(turns_rad)
    y = np.sin(drops_rad) * np.sin(turns_rad)
    z = np.cos(drops_rad).repeat(columns, axis=1)
    irradiances = np.maximum(z, 0) * np.sin(drops_rad)

    reach_px = (ROOM_SIDE_PX - 1) / 2 / (1 + np.abs(z))
    room_columns, room_rows = ((ROOM_SIDE_PX - 1) / 2 + np.array([x, y]) * reach_px).astype(np.float32)
    room = cv2.remap(lighting.room[0], room_columns, room_rows, cv2.INTER_LINEAR)
    sky = room * (1 - lighting.lamps[:, 3].sum())
    for *direction, share, radius_rad in lighting.lamps:
        off = 2 * (1 - np.dstack([x, y, z]) @ direction) / radius_rad**2
        lamp = np.exp(-off * off)
        sky += (share * lamp / np.average(lamp, weights=irradiances))[..., None]
    return (sky * (z > -0.1)[..., None]).astype(np.float32)

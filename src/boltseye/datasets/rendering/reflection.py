"""The colour that each face of a mesh takes from its finish and the light, compiled by Numba.

Vectors are written out as x, y and z, since small arrays would be allocated for every face.
"""

import math

import numpy as np

from boltseye.datasets.rendering.raster import compiled
from boltseye.datasets.rendering.rings import INSERT, OPENNESS
from boltseye.datasets.rendering.rooms import ROOM_BLURS_RAD, ROOM_SIDE_PX

GLOSS = 0.04  # what paint and plastic mirror, seen square-on


@compiled
def _unit(x: float, y: float, z: float) -> tuple[float, float, float]:
    length = math.sqrt(x * x + y * y + z * z) + 1e-12
    return x / length, y / length, z / length


@compiled
def _normal(vertices: np.ndarray, row: int, column: int) -> tuple[float, float, float]:
    """The cross product of a face's diagonals."""
    a, b = vertices[row, column], vertices[row + 1, column + 1]
    c, d = vertices[row, column + 1], vertices[row + 1, column]
    ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    wx, wy, wz = d[0] - c[0], d[1] - c[1], d[2] - c[2]
    return _unit(uy * wz - uz * wy, uz * wx - ux * wz, ux * wy - uy * wx)


@compiled
def _glare(x: float, y: float, z: float, blur_rad: float, lamps: np.ndarray) -> float:
    """The lamps, as seen along (x, y, z) in a rough mirror."""
    glare = 0.0
    for lamp in lamps:
        spread = lamp[4] ** 2 / 2 + blur_rad**2
        off = (1 - x * lamp[0] - y * lamp[1] - z * lamp[2]) / spread
        glare += lamp[3] / (2 * spread * lamp[2]) / (1 + off / 4) ** 5
    return glare


@compiled
def _scattered(x: float, y: float, z: float, lamps: np.ndarray) -> float:
    """The light from above on a matt face with this normal."""
    from_room = (1 + z) / 2
    light = from_room
    for lamp in lamps:
        from_lamp = max(x * lamp[0] + y * lamp[1] + z * lamp[2], 0.0) / lamp[2]
        light += lamp[3] * (from_lamp - from_room)
    return light


@compiled
def _room_cell(x: float, y: float, z: float, cos: float, sin: float) -> tuple[int, int]:
    """The row and column of a direction in the room's map, which is turned by (cos, sin)."""
    reach = (ROOM_SIDE_PX - 1) / 2 / (1 + abs(z))
    return int(ROOM_SIDE_PX / 2 + (sin * x + cos * y) * reach), int(
        ROOM_SIDE_PX / 2 + (cos * x - sin * y) * reach
    )


@compiled
def shade(
    vertices: np.ndarray,
    rings: np.ndarray,
    seen: np.ndarray,
    eye_mm: np.ndarray,
    finish: tuple,
    lighting: tuple,
    ground: np.ndarray,
    ground_from_plane: np.ndarray,
    under: np.ndarray,
    colours: np.ndarray,
) -> None:
    """Fill in the clean and the stained colour of the faces that are `seen`.

    Metal mirrors the room above it, and below it `ground`: the plane with its shadows.
    `ground_from_plane` is the (2, 3) map from millimetres to its pixels; `under` is its bare colour here.
    """
    colour, roughness, metal, insert, stain, stained, waviness_rad, filled, _, _ = finish
    lamps, rooms, room_turn_rad, bounce, glow = lighting
    room = rooms[np.abs(np.log(np.array(ROOM_BLURS_RAD) / roughness)).argmin()]
    room_share = 1 - lamps[:, 3].sum()
    cos, sin = math.cos(room_turn_rad), math.sin(room_turn_rad)
    tint = 1 + bounce * ((under + 0.01) / (under.mean() + 0.01) - 1)
    sharpness = 1 / (1 + (roughness / 0.35) ** 2)  # of the ground's mirror image
    phase = 100 * roughness + len(rings)  # any number that stays the same while the part moves
    columns = vertices.shape[1] - 1
    for face in np.flatnonzero(seen):
        row, column = divmod(face, columns)
        nx, ny, nz = _normal(vertices, row, column)
        if waviness_rad:
            turn = 2 * math.pi * column / columns
            nx += waviness_rad * (math.sin(2 * turn + phase) + math.sin(turn + 1.7 * row + 3 * phase))
            ny += waviness_rad * (math.sin(3 * turn + 2 * phase) + math.cos(turn + 1.7 * row + 3 * phase))
            nx, ny, nz = _unit(nx, ny, nz)
        a, b = vertices[row, column], vertices[row + 1, column + 1]
        x, y, z = (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2
        vx, vy, vz = _unit(eye_mm[0] - x, eye_mm[1] - y, eye_mm[2] - z)
        facing = nx * vx + ny * vy + nz * vz
        rx, ry, rz = 2 * facing * nx - vx, 2 * facing * ny - vy, 2 * facing * nz - vz

        # Where the mirrored ray meets the room, and the ground.
        upward = min(max(0.5 + rz / (0.1 + 3 * roughness), 0.0), 1.0)
        room_row, room_column = _room_cell(rx, ry, rz, cos, sin)
        run = max(z, 0.0) / max(-rz, 0.2)
        x, y = x + run * rx, y + run * ry
        u = ground_from_plane[0, 0] * x + ground_from_plane[0, 1] * y + ground_from_plane[0, 2]
        v = ground_from_plane[1, 0] * x + ground_from_plane[1, 1] * y + ground_from_plane[1, 2]
        ground_row = min(max(int(v), 0), ground.shape[0] - 1)
        ground_column = min(max(int(u), 0), ground.shape[1] - 1)
        blurred_shadow = 0.75 + 0.45 * min(rz, 0.0) * (1 - glow)  # straight down, a part sees its own

        is_insert = rings[row, INSERT] > 0
        metallic = 0.0 if is_insert else metal
        openness = rings[row, OPENNESS] * (1.0 if facing > 0 else 0.5)
        openness += filled * (1 - openness)
        glare = _glare(rx, ry, rz, roughness, lamps)
        scattered = _scattered(nx, ny, nz, lamps) * (1 - glow)
        grazing = (1 - abs(facing)) ** 5 * max(1 - 2 * roughness, 0.1)
        for channel in range(3):
            above = (room_share * room[room_row, room_column, channel] + glare) * tint[channel] * (1 - glow)
            below = sharpness * ground[ground_row, ground_column, channel]
            below += (1 - sharpness) * blurred_shadow * under[channel]
            albedo = insert[channel] if is_insert else colour[channel]
            gloss = metallic * albedo + (1 - metallic) * GLOSS
            mirrored = (gloss + (1 - gloss) * grazing) * (upward * above + (1 - upward) * below)
            diffuse = scattered + 0.6 * under[channel] * (1 - nz) / 2
            light = (mirrored + (1 - metallic) * albedo * diffuse) * openness
            colours[face, channel] = light
            colours[face, 3 + channel] = stained * (stain[channel] * diffuse * openness - light)

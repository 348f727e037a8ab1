"""Lights and finishes, and the colour that a face takes from them. Colours are linear BGR."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltseye.datasets.rendering.raster import compiled

Colour = tuple[float, float, float]
SKY_SAMPLES, LAMP_SAMPLES = 14, 6  # with three lamps, one bit each of a 32-bit shadow mask


@dataclass(frozen=True)
class Finish:
    colour: Colour
    roughness: float = 0.25
    metal: float = 1.0  # the rest scatters light evenly, under a faint gloss
    insert: Colour = (0.6, 0.12, 0.03)  # a lock nut's nylon ring
    stain: Colour = (0.02, 0.06, 0.16)
    stained: float = 0.0

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(*FINISHES[name])

    @classmethod
    def random(cls, rng: np.random.Generator, wear: float = 1.0) -> Self:
        name = list(FINISHES)[rng.choice(len(FINISHES), p=(0.27, 0.23, 0.2, 0.1, 0.07, 0.1, 0.03))]
        colour, roughness, metal = FINISHES[name]
        tinted = np.minimum(np.multiply(colour, rng.lognormal(0, 0.2) * rng.lognormal(0, 0.04, 3)), 0.95)
        inserts = (
            (0.6, 0.12, 0.03),
            (0.7, 0.25, 0.08),
            (0.75, 0.8, 0.8),
            (0.4, 0.5, 0.5),
            (0.03, 0.03, 0.03),
        )
        rusty = rng.random() < 0.08 * wear
        return cls(
            tuple(tinted),
            roughness * rng.lognormal(-0.25, 0.55),
            metal * (1 if rng.random() < 0.6 else rng.uniform(0.4, 1)),
            inserts[rng.choice(5, p=(0.35, 0.2, 0.3, 0.1, 0.05))],
            (0.02, 0.06, 0.16) if rusty else tuple(0.3 * tinted),
            rng.uniform(0.5, 1) if rusty else rng.uniform(0, 0.6) * wear * (rng.random() < 0.6),
        )


FINISHES: dict[str, tuple[Colour, float, float]] = {
    "zinc": ((0.8, 0.74, 0.7), 0.22, 1.0),
    "stainless": ((0.52, 0.55, 0.57), 0.25, 1.0),
    "black": ((0.035, 0.035, 0.035), 0.3, 0.8),
    "brass": ((0.2, 0.58, 0.82), 0.25, 1.0),
    "yellow zinc": ((0.16, 0.36, 0.45), 0.2, 1.0),
    "dull steel": ((0.17, 0.18, 0.19), 0.3, 0.9),
    "nylon": ((0.72, 0.78, 0.8), 0.3, 0.0),
}


@dataclass(frozen=True)
class Lighting:
    """Lamps under an even sky. Together they give an open plane a brightness of one."""

    lamps: np.ndarray  # (L, 5): direction x, y, z; share of the light; angular radius
    patches: np.ndarray  # (P, 5): as lamps, but bright or dark things in the room, seen only in reflections
    horizon: float = 0.8  # the walls' brightness against the ceiling's
    bounce: float = 0.0  # how much of the table's colour the room takes on
    shadow: float = 1.0  # its depth; light off the parts and the table fills it in

    @classmethod
    def random(cls, rng: np.random.Generator, towards_eye: Sequence[float] = (0, 0, 1)) -> Self:
        count = int(rng.integers(1, 4))
        shares = rng.dirichlet(np.ones(count)) * rng.uniform(0.1, 0.95)
        lamps = np.column_stack([_directions(rng, count, 0.45), shares, rng.uniform(0.05, 0.45, count)])
        if rng.random() < 0.3:  # a fill light beside the lens
            lamps[shares.argmax(), :3] = towards_eye if towards_eye[2] > 0.8 else (0, 0, 1)
            lamps[:, 3] *= rng.uniform(0.6, 0.97) / shares.sum()
        contrast = rng.choice([-1, -1, -0.8, 1, 2.5], 5) * rng.random() ** 0.6
        patches = np.column_stack([_directions(rng, 5, 0), contrast, rng.uniform(0.15, 0.6, 5)])
        return cls(
            lamps, patches, rng.uniform(0.2, 1.1), 0.7 * rng.random() ** 3, min(rng.uniform(0.1, 2), 1)
        )

    @classmethod
    def soft(cls) -> Self:
        """A diffuse lamp beside the camera: what a well-made rig has."""
        return cls(np.array([[-0.36, 0.48, 0.8, 0.4, 0.3]]), np.zeros((0, 5)))

    def shadow_rays(self) -> tuple[np.ndarray, np.ndarray]:
        """For each sample of the light: where the shadow of a point 1 mm high falls, and its share."""
        directions = [_disc(SKY_SAMPLES) * 0.97]
        directions += [lamp[:2] + _disc(LAMP_SAMPLES) * lamp[4] * lamp[2] for lamp in self.lamps]
        across = np.vstack(directions)
        up = np.sqrt(np.maximum(1 - (across**2).sum(axis=1, keepdims=True), 0.05))
        sky = np.full(SKY_SAMPLES, (1 - self.lamps[:, 3].sum()) / SKY_SAMPLES)
        return -across / up, np.concatenate([sky, np.repeat(self.lamps[:, 3] / LAMP_SAMPLES, LAMP_SAMPLES)])


def _directions(rng: np.random.Generator, count: int, lowest: float) -> np.ndarray:
    up, turn = np.sqrt(rng.uniform(lowest**2, 1, count)), rng.uniform(0, 2 * np.pi, count)
    across = np.sqrt(1 - up * up)
    return np.column_stack([across * np.cos(turn), across * np.sin(turn), up])


def _disc(count: int) -> np.ndarray:
    """Points spread evenly over the unit disc, as in a sunflower."""
    index = np.arange(count)
    return np.sqrt((index + 0.5) / count)[:, None] * np.column_stack(
        [np.cos(2.4 * index), np.sin(2.4 * index)]
    )


@compiled
def _room(
    x: float, y: float, z: float, blur: float, lamps: np.ndarray, patches: np.ndarray, horizon: float
) -> float:
    """The brightness seen looking up along (x, y, z) in a mirror that blurs by this many radians."""
    sky, glare = 1.0, 0.0
    for lamp in lamps:
        sky -= lamp[3]
        spread = lamp[4] ** 2 / 2 + blur**2
        off = (1 - x * lamp[0] - y * lamp[1] - z * lamp[2]) / spread
        glare += lamp[3] / (2 * spread * lamp[2]) / (1 + off / 4) ** 5
    sky *= horizon + (1 - horizon) * 1.5 * max(z, 0.0)
    for patch in patches:
        spread = patch[4] ** 2 + blur**2
        off = (1 - x * patch[0] - y * patch[1] - z * patch[2]) / spread
        sky *= 1 + patch[3] * patch[4] ** 2 / spread / (1 + off * off)
    return sky + glare


@compiled
def shade(
    vertices: np.ndarray,
    rings: np.ndarray,
    seen: np.ndarray,
    eye_mm: np.ndarray,
    finish: tuple,
    lighting: tuple,
    ground: np.ndarray,
    colours: np.ndarray,
) -> None:
    """Fill in the colours of the faces that are `seen`. Metal mirrors the room above and the ground below."""
    colour, roughness, metal, insert, stain, stained = finish
    lamps, patches, horizon, bounce = lighting
    tint = (ground + 0.01) / (ground.mean() + 0.01)
    columns = vertices.shape[1] - 1
    for face in np.flatnonzero(seen):
        row, column = divmod(face, columns)
        a, b = vertices[row, column], vertices[row + 1, column + 1]
        c, d = vertices[row, column + 1], vertices[row + 1, column]
        ux, uy, uz, wx, wy, wz = b[0] - a[0], b[1] - a[1], b[2] - a[2], d[0] - c[0], d[1] - c[1], d[2] - c[2]
        nx, ny, nz = uy * wz - uz * wy, uz * wx - ux * wz, ux * wy - uy * wx
        vx, vy, vz = eye_mm[0] - a[0], eye_mm[1] - a[1], eye_mm[2] - a[2]
        n, v = math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-12, math.sqrt(vx * vx + vy * vy + vz * vz)
        nx, ny, nz, vx, vy, vz = nx / n, ny / n, nz / n, vx / v, vy / v, vz / v
        facing = nx * vx + ny * vy + nz * vz
        rx, ry, rz = 2 * facing * nx - vx, 2 * facing * ny - vy, 2 * facing * nz - vz

        is_insert = rings[row, 5] > 0
        openness = rings[row, 4] * (1.0 if facing > 0 else 0.5)
        upward = min(max(0.5 + rz / (0.1 + 3 * roughness), 0.0), 1.0)
        mirrored = upward * _room(rx, ry, rz, roughness, lamps, patches, horizon)
        below = (1 - upward) * (0.75 + 0.45 * min(rz, 0.0))  # straight down, a part sees its own shadow
        scattered = (1 + nz) / 2
        for lamp in lamps:
            scattered += lamp[3] * (
                max(nx * lamp[0] + ny * lamp[1] + nz * lamp[2], 0.0) / lamp[2] - (1 + nz) / 2
            )
        grazing = (1 - abs(facing)) ** 5 * max(1 - 2 * roughness, 0.1)
        metallic = 0.0 if is_insert else metal
        for channel in range(3):
            albedo = insert[channel] if is_insert else colour[channel]
            gloss = metallic * albedo + (1 - metallic) * 0.04
            diffuse = scattered + 0.6 * ground[channel] * (1 - nz) / 2
            light = (gloss + (1 - gloss) * grazing) * (
                mirrored * (1 + bounce * (tint[channel] - 1)) + below * ground[channel]
            )
            light = (light + (1 - metallic) * albedo * diffuse) * openness
            colours[face, channel] = light
            colours[face, 3 + channel] = stained * (stain[channel] * diffuse * openness - light)

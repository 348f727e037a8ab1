"""What decides a part's colour: its finish and the lighting. Colours are linear BGR."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from boltseye.datasets.rendering.rooms import plain_room

SKY_SAMPLES = 14  # with three lamps, one bit each of a 32-bit shadow mask
LAMP_SAMPLES = 6

Colour = tuple[float, float, float]

# Colour, roughness, how metallic, and how often it is drawn.
FINISHES: dict[str, tuple[Colour, float, float, float]] = {
    "zinc": ((0.8, 0.74, 0.7), 0.22, 1.0, 0.27),
    "stainless": ((0.52, 0.55, 0.57), 0.25, 1.0, 0.24),
    "black": ((0.035, 0.035, 0.035), 0.3, 0.8, 0.19),
    "brass": ((0.2, 0.58, 0.82), 0.25, 1.0, 0.08),
    "yellow zinc": ((0.16, 0.36, 0.45), 0.2, 1.0, 0.07),
    "dull steel": ((0.17, 0.18, 0.19), 0.3, 0.9, 0.12),
    "nylon": ((0.72, 0.78, 0.8), 0.3, 0.0, 0.03),
}
INSERTS: dict[Colour, float] = {
    (0.6, 0.12, 0.03): 0.27,
    (0.7, 0.25, 0.08): 0.16,
    (0.75, 0.8, 0.8): 0.42,
    (0.4, 0.5, 0.5): 0.12,
    (0.03, 0.03, 0.03): 0.03,
}
RUST: Colour = (0.02, 0.06, 0.16)


@dataclass(frozen=True)
class Finish:
    colour: Colour
    roughness: float = 0.25
    metal: float = 1.0  # the rest scatters light evenly, under a faint gloss
    insert: Colour = (0.6, 0.12, 0.03)  # a lock nut's nylon ring
    stain: Colour = RUST
    stained: float = 0.0
    waviness_rad: float = 0.0  # how far stamped and forged faces are from flat
    filled: float = 0.0  # from 0 to 1: bright metal passes light on, into its own threads and bores
    grain: float = 0.0  # the contrast of its pits and brush marks
    blotch_px: tuple[float, float] = (1.0, 1.0)  # the size of the finest of those, along and across

    @classmethod
    def named(cls, name: str) -> Self:
        colour, roughness, metal, _ = FINISHES[name]
        return cls(colour, roughness, metal)

    @classmethod
    def random(cls, rng: np.random.Generator, wear: float = 1.0) -> Self:
        shares = [share for *_, share in FINISHES.values()]
        plain = cls.named(str(rng.choice(list(FINISHES), p=shares)))
        tint_sigma = 0.45 if rng.random() < 0.25 * wear else 0.04  # anodised, passivated or painted
        colour = np.multiply(plain.colour, rng.lognormal(0, 0.2) * rng.lognormal(0, tint_sigma, 3))
        colour = np.minimum(colour, 0.95)
        roughness = plain.roughness * rng.lognormal(-0.25, 0.55)
        metal = plain.metal * (1 if rng.random() < 0.6 else rng.uniform(0.4, 1))
        insert = list(INSERTS)[rng.choice(len(INSERTS), p=list(INSERTS.values()))]
        if rng.random() < 0.08 * wear:
            stain = RUST
            stained = rng.uniform(0.5, 1)
        else:
            stain = tuple(colour * rng.choice([0.3, 0.3, 0.6]) + rng.choice([0, 0, 0.15]))  # dirt or scuffs
            stained = rng.uniform(0, 0.7) * wear * (rng.random() < 0.6)
        waviness_rad = wear * rng.exponential(0.05) * (rng.random() < 0.7)
        filled = rng.random() * colour.mean() * (rng.random() < 0.6)
        grain = wear * rng.exponential(0.25) * (rng.random() < 0.6)
        blotch_px = tuple(rng.lognormal(0, 0.5) * rng.lognormal(0, 0.6, 2))
        return cls(
            tuple(colour), roughness, metal, insert, stain, stained, waviness_rad, filled, grain, blotch_px
        )


@dataclass(frozen=True)
class Lighting:
    """Lamps in a room. Together they give an open plane a brightness of one."""

    lamps: np.ndarray  # (L, 5): direction x, y, z; share of the light; angular radius
    room: np.ndarray = field(default_factory=plain_room)  # seen only in reflections
    room_turn_rad: float = 0.0
    bounce: float = 0.0  # how much of the table's colour the room takes on
    shadow: float = 1.0  # its depth; light off the parts and the table fills it in
    glow: float = 0.0  # the share of the plane's brightness that comes from under it, as on a light box
    shadow_tint: Colour = (1.0, 1.0, 1.0)  # its depth in each colour: lamps and daylight differ

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        towards_eye: Sequence[float] = (0, 0, 1),
        rooms: Sequence[np.ndarray] = (),
    ) -> Self:
        count = int(rng.integers(1, 4))
        shares = rng.dirichlet(np.ones(count)) * rng.uniform(0.1, 0.95)
        lamps = np.column_stack([_directions(rng, count, 0.45), shares, rng.uniform(0.05, 0.45, count)])
        if rng.random() < 0.25:  # a fill light beside the lens
            lamps[shares.argmax(), :3] = towards_eye if towards_eye[2] > 0.8 else (0, 0, 1)
            lamps[:, 3] *= rng.uniform(0.6, 0.97) / shares.sum()
        if rooms and rng.random() < 0.5:
            room = rooms[int(rng.integers(len(rooms)))]
            lamps[:, 3] *= rng.uniform(0.2, 1)  # the room has lamps of its own
        else:
            contrasts = rng.choice([-1, -1, -0.8, 1, 2.5], 5) * rng.random() ** 0.6
            patches = np.column_stack([_directions(rng, 5, 0), contrasts, rng.uniform(0.15, 0.6, 5)])
            room = plain_room(rng.uniform(0.2, 1.1), patches.tolist())
        return cls(
            lamps,
            room,
            room_turn_rad=rng.uniform(0, 2 * np.pi),
            bounce=0.7 * rng.random() ** 3,
            shadow=min(rng.uniform(0.1, 2), 1),
            shadow_tint=tuple(rng.lognormal(0, 0.15 * rng.random()) ** np.array([-1.0, 0.0, 1.0])),
        )

    @classmethod
    def soft(cls) -> Self:
        """A diffuse lamp beside the camera: what a well-made rig has."""
        return cls(np.array([[-0.36, 0.48, 0.8, 0.4, 0.3]]))

    def shadow_rays(self) -> tuple[np.ndarray, np.ndarray]:
        """For each sample of the light: where the shadow of a point 1 mm high falls, and how dark it is."""
        directions = [_disc(SKY_SAMPLES) * 0.97]
        directions += [lamp[:2] + _disc(LAMP_SAMPLES) * lamp[4] * lamp[2] for lamp in self.lamps]
        across = np.vstack(directions)
        up = np.sqrt(np.maximum(1 - (across**2).sum(axis=1, keepdims=True), 0.05))
        sky_shares = np.full(SKY_SAMPLES, (1 - self.lamps[:, 3].sum()) / SKY_SAMPLES)
        lamp_shares = np.repeat(self.lamps[:, 3] / LAMP_SAMPLES, LAMP_SAMPLES)
        return -across / up, np.concatenate([sky_shares, lamp_shares]) * self.shadow * (1 - self.glow)


def _directions(rng: np.random.Generator, count: int, lowest: float) -> np.ndarray:
    up = np.sqrt(rng.uniform(lowest**2, 1, count))
    turn = rng.uniform(0, 2 * np.pi, count)
    across = np.sqrt(1 - up * up)
    return np.column_stack([across * np.cos(turn), across * np.sin(turn), up])


def _disc(count: int) -> np.ndarray:
    """Points spread evenly over the unit disc, as in a sunflower."""
    index = np.arange(count)
    radii = np.sqrt((index + 0.5) / count)
    return radii[:, None] * np.column_stack([np.cos(2.4 * index), np.sin(2.4 * index)])

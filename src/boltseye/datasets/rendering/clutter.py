"""Solids that lie among the parts and are none: pens, screwdrivers, fingers, balls, coins and blocks."""

import math

import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.datasets.rendering.rings import Body, Ring
from boltseye.datasets.rendering.shading import Finish
from boltseye.parts.shape import Profile

Generator = np.random.Generator
SKIN = (0.2, 0.3, 0.55)


def random_clutter(spot_mm: np.ndarray, thread_mm: float, rng: Generator) -> Placement:
    """Something of about the size of parts with this thread."""
    shape = SHAPES[rng.integers(len(SHAPES))]
    profile = shape(thread_mm, rng)
    sides = int(rng.choice([0, 0, 4, 6])) if shape in (_rod, _block) else 0
    corner = 1.5 if sides else 1.0  # far enough out for the flats to meet
    # A screwdriver's blade is steel, whatever its handle is.
    rings = [
        Ring(z_mm, corner * radius_mm, sides, radius_mm, insert=shape is _screwdriver and index < 5)
        for index, (z_mm, radius_mm) in enumerate(profile)
    ]
    solid = np.array([Ring(0, 0), *rings, Ring(profile[-1][0], 0)])

    colour = np.multiply(SKIN, rng.uniform(0.3, 1.4)) if rng.random() < 0.25 else rng.random(3) ** 2
    if shape is _screwdriver:
        finish = Finish((0.5, 0.5, 0.5), insert=tuple(colour))
    elif rng.random() < 0.25:
        finish = Finish.random(rng)
    else:
        finish = Finish(tuple(colour), rng.uniform(0.1, 0.6), 0.0)
    lying = shape in (_rod, _finger, _screwdriver)
    return Placement(
        None, spot_mm[0], spot_mm[1], rng.uniform(0, 360), finish, Body(solid, solid, profile), lying
    )


def _rod(thread_mm: float, rng: Generator) -> Profile:
    """It has steps, but no head."""
    length_mm = thread_mm * rng.uniform(4, 18)
    radius_mm = length_mm * rng.uniform(0.02, 0.125)
    steps = int(rng.integers(0, 4))
    along_mm = [0.0, *np.sort(rng.uniform(0, length_mm, 2 * steps)).tolist(), length_mm]
    radii_mm = np.repeat(radius_mm * rng.uniform(0.8, 1, steps + 1), 2).tolist()
    return list(zip(along_mm, radii_mm, strict=True))


def _screwdriver(thread_mm: float, rng: Generator) -> Profile:
    grip_mm = thread_mm * rng.uniform(0.5, 1.5)
    handle_mm = grip_mm * rng.uniform(6, 10)
    blade_mm = grip_mm * rng.uniform(0.15, 0.4)
    length_mm = handle_mm * rng.uniform(1.5, 2.4)
    return [
        (0.0, 0.5 * grip_mm),
        (0.1 * handle_mm, grip_mm),
        (0.6 * handle_mm, grip_mm * rng.uniform(0.8, 1.1)),
        (0.8 * handle_mm, grip_mm * rng.uniform(0.55, 1)),
        (handle_mm, grip_mm * rng.uniform(0.5, 1)),
        (handle_mm, blade_mm),
        (length_mm - 3 * blade_mm, blade_mm),
        (length_mm, 0.3 * blade_mm),
    ]


def _rounded(length_mm: float, radius_mm: float) -> Profile:
    end = [
        (radius_mm * (1 - math.cos(turn)), radius_mm * math.sin(turn)) for turn in np.linspace(0.2, 1.5, 7)
    ]
    return end + [(length_mm - z_mm, r_mm) for z_mm, r_mm in reversed(end)]


def _finger(thread_mm: float, rng: Generator) -> Profile:
    length_mm = thread_mm * rng.uniform(4, 18)
    return _rounded(length_mm, length_mm * rng.uniform(0.02, 0.125))


def _ball(thread_mm: float, rng: Generator) -> Profile:
    diameter_mm = thread_mm * rng.uniform(1, 4)
    return _rounded(diameter_mm, diameter_mm / 2)


def _block(thread_mm: float, rng: Generator) -> Profile:
    """A coin, a cap or a block."""
    radius_mm = thread_mm * rng.uniform(0.5, 2)
    height_mm = radius_mm * rng.uniform(0.1, 1.6)
    return [(0.0, radius_mm), (0.85 * height_mm, radius_mm), (height_mm, radius_mm * rng.uniform(0.7, 1))]


SHAPES = (_rod, _screwdriver, _finger, _ball, _block)

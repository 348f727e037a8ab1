"""How the renderer describes a solid: a list of rings, swept around the Z axis."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boltseye.parts.shape import Profile, lying_heights_mm


class Ring(NamedTuple):
    z_mm: float
    radius_mm: float
    sides: int = 0  # flats, cut at `inner_mm` from the axis; if negative, lobes that reach out from there
    inner_mm: float = 0.0
    openness: float = 1.0  # the share of the room's light that reaches the band after this ring
    insert: bool = False  # that band is of the second material
    lead_mm: float = 0.0  # rise in one turn: a thread, or a spring washer
    z_min_mm: float = -math.inf  # where a thread runs out
    z_max_mm: float = math.inf


Z, RADIUS, OPENNESS, INSERT = 0, 1, 4, 5  # columns of an array of rings


class Details(NamedTuple):
    """What tells apart two screws of one kind and size. NaN does not apply."""

    threaded_share: float = math.nan
    pitch_per_diameter: float = math.nan
    flanged: float = math.nan
    sunk_head: float = math.nan
    hex_head: float = math.nan


@dataclass(frozen=True)
class Body:
    rings: np.ndarray  # (R, 9), rows of Ring
    shadow_rings: np.ndarray  # the same without fine detail
    profile: Profile = field(repr=False)
    gap_rad: float = 0.0  # a spring washer's split
    details: Details = field(default_factory=Details)

    @property
    def axis_mm(self) -> float:
        return self.profile[-1][0]

    @cached_property
    def lying_heights_mm(self) -> tuple[float, float]:
        return lying_heights_mm(self.profile)


def thread_rings(
    from_mm: float,
    to_mm: float,
    crest_mm: float,
    root_mm: float,
    pitch_mm: float,
    root_share: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """A helix between two radii. `root_share` is the extra flat share of each turn: wide on a wood screw."""
    crest = rng.uniform(0.06, 0.22)
    root = root_share + rng.uniform(0.08, 0.2)
    flank = (1 - crest - root) / 2
    turns = np.arange(-1, math.ceil((to_mm - from_mm) / pitch_mm) + 1)
    z_mm = from_mm + pitch_mm * (turns[:, None] + (0, root, root + flank, 1 - flank)).ravel()
    rings = np.tile(np.array(Ring(0, 0, lead_mm=pitch_mm, z_min_mm=from_mm, z_max_mm=to_mm)), (len(z_mm), 1))
    shade = rng.uniform(0.55, 1)
    rings[:, Z] = z_mm
    rings[:, RADIUS] = np.tile((root_mm, root_mm, crest_mm, crest_mm), len(turns))
    rings[:, OPENNESS] = np.tile((0.8 * shade, shade, 1, shade), len(turns))
    return rings


def tarnished(rings: list[Ring], variety: float, rng: np.random.Generator) -> list[Ring]:
    """Tools and wear leave bright and dark bands, which must not be taken for an insert or a chamfer."""
    gains = rng.lognormal(0, variety * 0.45 * rng.random() ** 1.5, len(rings))
    return [ring._replace(openness=ring.openness * gain) for ring, gain in zip(rings, gains, strict=True)]

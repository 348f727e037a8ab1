"""Things among the parts that must not be picked, and that are not counted as parts."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.parts.catalogue import Catalogue
from boltseye.simulation.optics import STRAY_RADIUS_MM

# From 25 to 44 mm tall.
STANDING_SCREWS = (
    ("M3", 30),
    ("M4", 40),
    ("M5", 20),
    ("M5", 35),
    ("M6", 25),
    ("M6", 30),
    ("M8", 30),
    ("M8", 35),
)
STACK_SIZES = ("M5", "M6", "M8")


class TrapKind(StrEnum):
    """Each value is the name of the option that says how many there are."""

    STANDING = "standing"  # a screw on its head
    STACK = "stacks"  # a nut on a washer
    STRAY = "strays"  # something that is no part, right beside a part


@dataclass(eq=False)
class Trap:
    kind: TrapKind
    radius_mm: float  # at its foot
    top_radius_mm: float
    height_mm: float
    placements: tuple[Placement, ...]  # about the origin
    x_mm: float = 0.0  # where the belt had it at time 0
    y_mm: float = 0.0

    @classmethod
    def random(cls, kind: TrapKind, rng: np.random.Generator) -> "Trap":
        find = Catalogue.standard().find
        if kind == TrapKind.STANDING:
            screw = find("socket_cap_screw", *STANDING_SCREWS[rng.integers(len(STANDING_SCREWS))])
            standing = Placement(screw, 0, 0, upended=True)
            return cls(kind, screw.width_mm / 2, screw.diameter_mm / 2, screw.axis_mm, (standing,))
        if kind == TrapKind.STACK:
            size = STACK_SIZES[rng.integers(len(STACK_SIZES))]
            washer, nut = find("flat_washer", "M10"), find("hex_nut", size)
            both = Placement(washer, 0, 0), Placement(nut, 0, 0, lift_mm=washer.height_mm)
            return cls(kind, washer.width_mm / 2, nut.width_mm / 2, washer.height_mm + nut.height_mm, both)
        return cls(kind, STRAY_RADIUS_MM, STRAY_RADIUS_MM, 1.0, ())

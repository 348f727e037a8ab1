"""The truth: where every part is, and what the gripper does to it. The firmware never sees it."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache

import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.datasets.rendering.shading import Finish
from boltseye.link.wire import REJECT_BIN
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import KINDS
from boltseye.parts.series import ODD_LENGTH_RARITY
from boltseye.parts.shape import resting_heights_mm
from boltseye.simulation.controller import HeadPose, Machine
from boltseye.simulation.traps import Trap, TrapKind
from boltseye.tracking.clearance import near_pairs

GRIP_RADIUS_MM = 1.0
GRIP_REACH_MM = 0.5  # the tip must come this near the top of the part
BIN_MM = (28, 56)
BELT_ENDS_MM = (-45, 290)
SPACING_MM = 4.0  # between the parts on a tray: the default gripper's radius, and a little
STRAY_GAP_MM = 1.0  # from its part
TRAP_STRETCH_MM = 80  # of belt, behind its part, on which a trap is put
MOST_ON_TRAY = 30
STOCK_SIZES = ("M3", "M4", "M5", "M6", "M8")
LONGEST_MM = 30
FINISHES = ("zinc", "stainless", "black", "brass")


class Fate(StrEnum):
    SORTED = "sorted"
    WRONG_BIN = "wrong_bin"
    REJECTED = "rejected"
    LOST = "lost"  # off the end of the belt, or dropped beside the bins
    LEFT = "left"  # on the tray when the machine found no more to do


@dataclass(eq=False)
class Piece:
    spec: Spec
    finish: Finish
    bin: int  # where it belongs
    x_mm: float = 0.0  # where the belt had it at time 0
    y_mm: float = 0.0
    heading_deg: float = 0.0
    fate: Fate | None = None
    landed_in: int | None = None


@cache
def footprint_mm(spec: Spec) -> tuple[float, float]:
    """Along the heading and across it, corners included."""
    corner_deg = 180 / spec.kind.sides if spec.kind.sides else 0
    across_mm = spec.width_mm / math.cos(math.radians(corner_deg))
    return (spec.axis_mm if spec.length_mm else across_mm), across_mm


def choose_stock(count: int, rng: np.random.Generator) -> list[Spec]:
    """One part for each bin: every kind in turn, in a random size."""
    catalogue, stock = Catalogue.standard(), list[Spec]()
    while len(stock) < count:
        kind, size = KINDS[len(stock) % len(KINDS)], STOCK_SIZES[rng.integers(len(STOCK_SIZES))]
        specs = [
            catalogue.find(kind.name, size, spec.length_mm)
            for spec in catalogue.specs
            if (spec.kind, spec.size) == (kind, size)
            and spec.rarity < ODD_LENGTH_RARITY
            and (spec.length_mm is None or 2 * spec.diameter_mm < spec.length_mm <= LONGEST_MM)
        ]
        if specs and (spec := specs[rng.integers(len(specs))]) not in stock:
            stock.append(spec)
    return stock


class World:
    def __init__(
        self,
        machine: Machine,
        count: int,
        belt_mm_per_s: float,
        rng: np.random.Generator,
        trap_kinds: Sequence[TrapKind] = (),
    ) -> None:
        self.machine = machine
        self.has_belt = belt_mm_per_s > 0
        self.belt_mm_per_s = belt_mm_per_s  # just now
        self._travel_at_0_mm = 0.0  # had it always run at this speed
        self._rng = rng
        self.stock = choose_stock(len(machine.bins_mm) - 1, rng)  # for bins 1, 2, 3...
        self.pieces = [
            Piece(self.stock[number], Finish.named(rng.choice(FINISHES)), int(number) + 1)
            for number in rng.permutation(np.arange(max(count, len(self.stock))) % len(self.stock))[:count]
        ]
        self.waiting = list(self.pieces)
        self.lying: list[Piece] = []
        self.held: Piece | None = None
        self._gripped_at = HeadPose(0, 0, 0, 0)
        self.traps: list[Trap] = []  # that lie there now
        # Each comes with one of the parts.
        self._traps_with = [(self.pieces[rng.integers(count)], Trap.random(kind, rng)) for kind in trap_kinds]

    @property
    def done(self) -> bool:
        return not (self.waiting or self.lying or self.held)

    def travel_mm(self, time_s: float) -> float:
        return self._travel_at_0_mm + self.belt_mm_per_s * time_s

    def x_mm(self, thing: Piece | Trap, time_s: float) -> float:
        return thing.x_mm + self.travel_mm(time_s)

    def set_belt_speed(self, mm_per_s: float, time_s: float) -> None:
        self._travel_at_0_mm = self.travel_mm(time_s) - mm_per_s * time_s
        self.belt_mm_per_s = mm_per_s

    def strays_mm(self, time_s: float) -> list[tuple[float, float]]:
        return [(self.x_mm(trap, time_s), trap.y_mm) for trap in self.traps if trap.kind == TrapKind.STRAY]

    def take_away(self, piece: Piece) -> None:
        self.lying.remove(piece)
        piece.fate = Fate.LEFT

    def placements(self, time_s: float, head: HeadPose) -> list[Placement]:
        placements = [
            Placement(piece.spec, self.x_mm(piece, time_s), piece.y_mm, piece.heading_deg, piece.finish)
            for piece in self.lying
        ]
        for trap in self.traps:
            placements += [
                replace(one, x_mm=self.x_mm(trap, time_s), y_mm=trap.y_mm) for one in trap.placements
            ]
        if self.held:
            pose = self.held_pose(self.held, head)
            placements.append(Placement(self.held.spec, *pose, self.held.finish, lift_mm=self.lift_mm(head)))
        return placements

    def lift_mm(self, head: HeadPose) -> float:
        """How high the underside of a held part is."""
        return max(head.z_mm - self._gripped_at.z_mm, 0)

    def nearest(self, x_mm: float, y_mm: float, time_s: float) -> tuple[Piece | None, float]:
        """The lying part whose middle is nearest to the point, and how far that is."""
        distances_mm = {
            piece: math.hypot(self.x_mm(piece, time_s) - x_mm, piece.y_mm - y_mm) for piece in self.lying
        }
        return min(distances_mm.items(), key=lambda item: item[1], default=(None, math.inf))

    def fill_tray(self) -> None:
        """With as many as fit, the largest first. Whatever still lies there is taken away."""
        self.give_up()
        left, bottom, right, top = self.machine.tray_mm
        for piece in sorted(
            self.waiting[:MOST_ON_TRAY], key=lambda piece: -math.prod(footprint_mm(piece.spec))
        ):
            margin_mm = math.hypot(*footprint_mm(piece.spec)) / 2 - 2
            low, high = (left + margin_mm, bottom + margin_mm, 0), (right - margin_mm, top - margin_mm, 360)
            if self._lay(piece, self._rng.uniform(low, high, (300, 3)), SPACING_MM):
                self._lay_traps(piece, (left, bottom), (right, top))

    def feed_belt(self, time_s: float) -> None:
        """Put the next part on the belt's start, if there is room."""
        piece, (_, bottom, _, top) = self.waiting[0], self.machine.tray_mm
        x_mm, margin_mm = BELT_ENDS_MM[0] - self.travel_mm(time_s), max(footprint_mm(piece.spec)) / 2
        poses = self._rng.uniform((x_mm, bottom + margin_mm, 0), (x_mm, top - margin_mm, 360), (10, 3))
        if self._lay(piece, poses, SPACING_MM):
            self._lay_traps(piece, (x_mm - TRAP_STRETCH_MM, bottom), (x_mm, top))

    def run_off(self, time_s: float) -> None:
        for piece in [piece for piece in self.lying if self.x_mm(piece, time_s) > BELT_ENDS_MM[1]]:
            self.lying.remove(piece)
            piece.fate = Fate.LOST
        self.traps = [trap for trap in self.traps if self.x_mm(trap, time_s) <= BELT_ENDS_MM[1]]

    def give_up(self) -> None:
        for piece in self.lying:
            piece.fate = Fate.LEFT
        self.lying.clear()
        self.traps.clear()

    def within_grip(self, head: HeadPose, time_s: float) -> tuple[Piece | None, float]:
        """The part that the tip is on, if any, and how far off the nearest part's middle the tip is."""
        piece, miss_mm = self.nearest(head.x_mm, head.y_mm, time_s)
        touches = piece and head.z_mm <= sum(resting_heights_mm(piece.spec)) + GRIP_REACH_MM
        return piece if touches and miss_mm <= GRIP_RADIUS_MM else None, miss_mm

    def lift(self, piece: Piece, head: HeadPose) -> None:
        self.lying.remove(piece)
        self.held, self._gripped_at = piece, head

    def release(self, head: HeadPose, time_s: float) -> Piece | None:
        """The held part falls straight down: into a bin, back among the others, or on the floor."""
        piece, self.held = self.held, None
        if not piece:
            return None
        x_mm, y_mm, piece.heading_deg = self.held_pose(piece, head)
        over = np.flatnonzero(
            (np.abs(np.subtract(self.machine.bins_mm, (x_mm, y_mm))) <= np.divide(BIN_MM, 2)).all(axis=1)
        )
        left, bottom, right, top = self.machine.tray_mm
        left, right = BELT_ENDS_MM if self.has_belt else (left, right)
        if len(over):
            piece.landed_in = int(over[0])
            piece.fate = {piece.bin: Fate.SORTED, REJECT_BIN: Fate.REJECTED}.get(
                piece.landed_in, Fate.WRONG_BIN
            )
        elif not (
            left <= x_mm <= right and bottom <= y_mm <= top and self._bounce(piece, x_mm, y_mm, time_s)
        ):
            piece.fate = Fate.LOST
        return piece

    def held_pose(self, piece: Piece, head: HeadPose) -> tuple[float, float, float]:
        return head.x_mm, head.y_mm, (piece.heading_deg + head.turn_deg - self._gripped_at.turn_deg) % 360

    def _bounce(self, piece: Piece, x_mm: float, y_mm: float, time_s: float) -> bool:
        """It comes to rest at the nearest free spot, which may be right against another part."""
        scatter = self._rng.normal(size=(200, 3)) * np.linspace(0, 20, 200)[:, None]
        return self._lay(
            piece, scatter + np.array([x_mm - self.travel_mm(time_s), y_mm, piece.heading_deg]), 0
        )

    def _lay(self, piece: Piece, poses: np.ndarray, spacing_mm: float) -> bool:
        """At the first of these (x, y, heading) that leaves room."""
        for x_mm, y_mm, heading_deg in poses.tolist():
            if self._has_room(complex(x_mm, y_mm), footprint_mm(piece.spec), heading_deg, spacing_mm):
                piece.x_mm, piece.y_mm, piece.heading_deg = x_mm, y_mm, heading_deg % 360
                self.lying.append(piece)
                if piece in self.waiting:
                    self.waiting.remove(piece)
                return True
        return False

    def _lay_traps(self, piece: Piece, low_mm: tuple[float, float], high_mm: tuple[float, float]) -> None:
        """Those that come with this part: a stray at one of its ends, and any other within these corners."""
        for trap in [trap for owner, trap in self._traps_with if owner is piece]:
            spots_mm = self._rng.uniform(
                np.add(low_mm, trap.radius_mm), np.subtract(high_mm, trap.radius_mm), (50, 2)
            )
            spots = (spots_mm @ (1, 1j)).tolist()
            if trap.kind == TrapKind.STRAY:
                reach_mm = footprint_mm(piece.spec)[0] / 2 + STRAY_GAP_MM + trap.radius_mm
                reach = cmath.rect(reach_mm, math.radians(piece.heading_deg))
                spots = [complex(piece.x_mm, piece.y_mm) + way * reach for way in (1, -1)]
            for spot in spots:
                if self._has_room(
                    spot,
                    (2 * trap.radius_mm,) * 2,
                    0,
                    SPACING_MM,
                    but=piece if trap.kind == TrapKind.STRAY else None,
                ):
                    trap.x_mm, trap.y_mm = spot.real, spot.imag
                    self.traps.append(trap)
                    break

    def gaps_mm(
        self, middle: complex, sides_mm: tuple[float, float], heading_deg: float, within_mm: float
    ) -> dict[Piece | Trap, float]:
        """From a footprint to whatever lies nearer than this, with the belt as it was at time 0."""
        things: list[Piece | Trap] = [*self.lying, *self.traps]
        all_sides_mm = [footprint_mm(one.spec) for one in self.lying] + [
            (2 * one.radius_mm,) * 2 for one in self.traps
        ]
        headings_deg = [one.heading_deg for one in self.lying] + [0] * len(self.traps)
        pairs, gaps_mm = near_pairs(
            np.array([middle] + [complex(one.x_mm, one.y_mm) for one in things]),
            np.array([sides_mm, *all_sides_mm]),
            np.array([heading_deg, *headings_deg]),
            within_mm,
        )
        rows = zip(pairs.tolist(), gaps_mm.tolist(), strict=True)
        return {things[other - 1]: gap_mm for (first, other), gap_mm in rows if first == 0}

    def _has_room(
        self,
        middle: complex,
        sides_mm: tuple[float, float],
        heading_deg: float,
        spacing_mm: float,
        but: Piece | None = None,
    ) -> bool:
        return all(thing is but for thing in self.gaps_mm(middle, sides_mm, heading_deg, spacing_mm))

"""Laying parts on a plane: apart, touching, heaped or stacked, and never inside each other."""

import math
from dataclasses import replace

import numpy as np

from boltseye.datasets.rendering.renderer import Placement

X, Y, RADIUS, TOP = range(4)  # columns of an array of discs, which is how a part looks from above


class Floor:
    def __init__(self, rng: np.random.Generator) -> None:
        self.placements: list[Placement] = []
        self._rng = rng
        self._discs = np.zeros((0, 4))
        self._owners = np.zeros(0, int)

    def put_apart(self, placement: Placement) -> bool:
        """Where it is, if there is room. Returns whether it was placed."""
        discs = _discs(placement)
        if (self._closeness(discs) < 1).any():
            return False
        self._add(placement, discs)
        return True

    def put_touching(self, placement: Placement, other: Placement) -> bool:
        """Slide it away from `other` until it is clear of everything."""
        turn_rad = self._rng.uniform(0, 2 * math.pi)
        discs = _discs(replace(placement, x_mm=other.x_mm, y_mm=other.y_mm))
        step_mm = 0.3 * discs[:, RADIUS].mean() * np.array([math.cos(turn_rad), math.sin(turn_rad), 0, 0])
        shifts_mm = np.arange(4, 26)[:, None] * step_mm
        tried = (discs + shifts_mm[:, None]).reshape(-1, 4)
        is_clear = (self._closeness(tried) >= 1).reshape(len(shifts_mm), -1).all(axis=1)
        if not is_clear.any():
            return False
        shift_mm = shifts_mm[is_clear.argmax()]
        self._add(
            replace(placement, x_mm=other.x_mm + shift_mm[X], y_mm=other.y_mm + shift_mm[Y]), discs + shift_mm
        )
        return True

    def put_across(self, placement: Placement) -> bool:
        """Where it is, leaning on whatever is there, unless it would bury that."""
        discs = _discs(placement)
        closeness = self._closeness(discs)
        if not (closeness < 1).any():
            return self.put_apart(placement)
        if (closeness < 0.45).any(axis=1).mean() > 0.5:
            return False
        near = self._near(discs)
        under = np.flatnonzero(near)[(closeness < 1).any(axis=0)]
        lean_deg = self._rng.normal(0, 5 if placement.lying else 16)
        self._add_on(replace(placement, lean_deg=lean_deg), under, 0.7)
        return True

    def put_on_top(self, placement: Placement, number: int) -> None:
        """Flat on the placement with this number, as in a stack of washers."""
        other = self.placements[number]
        off_mm = self._rng.normal(0, 0.4 * self._rng.random() ** 1.5 * other.solid.profile[0][1], 2)
        placement = replace(placement, x_mm=other.x_mm + off_mm[X], y_mm=other.y_mm + off_mm[Y])
        self._add_on(placement, np.flatnonzero(self._owners == number), 1.0)

    def _add_on(self, placement: Placement, under: np.ndarray, share: float) -> None:
        for number in set(self._owners[under].tolist()):
            self.placements[number] = replace(self.placements[number], stacked=True)
        placement = replace(placement, lift_mm=share * self._discs[under, TOP].max(), stacked=True)
        self._add(placement, _discs(placement))

    def _add(self, placement: Placement, discs: np.ndarray) -> None:
        self._owners = np.append(self._owners, np.full(len(discs), len(self.placements)))
        self._discs = np.vstack([self._discs, discs])
        self.placements.append(placement)

    def _near(self, discs: np.ndarray) -> np.ndarray:
        reach_mm = discs[:, RADIUS].max() + self._discs[:, RADIUS, None]
        centres_mm = self._discs[:, :2]
        is_past_low = centres_mm > discs[:, :2].min(axis=0) - reach_mm
        return (is_past_low & (centres_mm < discs[:, :2].max(axis=0) + reach_mm)).all(axis=1)

    def _closeness(self, discs: np.ndarray) -> np.ndarray:
        """Between each of these discs and each one near them: 1 is touching, and 0 is concentric."""
        others = self._discs[self._near(discs)]
        apart_mm = np.hypot(discs[:, X, None] - others[:, X], discs[:, Y, None] - others[:, Y])
        return apart_mm / (discs[:, RADIUS, None] + others[:, RADIUS])


def _discs(placement: Placement) -> np.ndarray:
    body = placement.solid
    along_mm, radii_mm = np.array(body.profile).T
    if not placement.lying:
        top_mm = placement.lift_mm + body.axis_mm
        return np.array([[placement.x_mm, placement.y_mm, 1.05 * radii_mm.max(), top_mm]])
    count = int(np.clip(body.axis_mm / radii_mm[-2], 3, 24))
    at_mm = (np.arange(count) + 0.5) / count * body.axis_mm
    at_mm[0] = min(at_mm[0], along_mm[radii_mm.argmax()])  # the head's rim
    radii_mm = np.interp(at_mm, along_mm, radii_mm)
    at_mm[0] = min(radii_mm[0], body.axis_mm / 2) * 0.7
    at_mm -= body.axis_mm / 2
    turn_rad = math.radians(placement.heading_deg)
    x_mm = placement.x_mm + at_mm * math.cos(turn_rad)
    y_mm = placement.y_mm + at_mm * math.sin(turn_rad)
    return np.column_stack([x_mm, y_mm, radii_mm, placement.lift_mm + 2 * radii_mm])

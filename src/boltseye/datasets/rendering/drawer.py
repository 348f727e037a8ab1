"""A drawer of random parts, and how a handful of them falls on the table."""

import math
from dataclasses import replace

import numpy as np

from boltseye.datasets.rendering.bodies import make_body
from boltseye.datasets.rendering.clutter import random_clutter
from boltseye.datasets.rendering.layout import Floor
from boltseye.datasets.rendering.proportions import varied
from boltseye.datasets.rendering.renderer import Placement
from boltseye.datasets.rendering.shading import Finish
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import Kind

Generator = np.random.Generator
# How often a kind is drawn, if not 1. Where a picture cannot tell two kinds apart, networks go by this.
SHARES = {
    "socket_cap_screw": 1.2,
    "hex_bolt": 1.6,
    "pan_head_screw": 1.4,
    "countersunk_screw": 1.0,
    "wood_screw": 2.2,
    "hex_nut": 2.4,
    "lock_nut": 0.7,
    "square_nut": 0.45,
    "flat_washer": 2.1,
    "spring_washer": 0.6,
}
TRIES = 6  # to find room for a part
TALLEST_STANDING_MM = 50
SLENDEREST_STANDING = 7.5  # a screw's length over its head's width


class Shelf:
    """The catalogue's parts of one kind."""

    def __init__(self, specs: list[Spec]) -> None:
        self.specs = specs
        self._rarities = np.array([spec.rarity for spec in specs])
        self._log_threads = np.log([spec.thread_mm for spec in specs])
        self._log_slenderness = np.log([spec.axis_mm / spec.thread_mm for spec in specs])

    def take(self, thread_mm: float, rng: Generator) -> Spec:
        """One of about this thread, and of a usual length."""
        misfit = ((self._log_threads - math.log(thread_mm)) / 0.3) ** 2
        kind = self.specs[0].kind
        if kind.lies_down:
            misfit += ((self._log_slenderness - math.log(9.0 if kind.pointed else 4.2)) / 0.55) ** 2
        return self.specs[np.argmax(rng.gumbel(size=len(misfit)) - misfit / 2 - self._rarities)]


class Drawer:
    def __init__(
        self,
        catalogue: Catalogue,
        variety: float,
        shares: dict[str, float],
        disorder: float,
        stacking: float,
        mixed_share: float,
        most_finishes: int,
    ) -> None:
        kinds: dict[Kind, list[Spec]] = {}
        for spec in catalogue.specs:
            kinds.setdefault(spec.kind, []).append(spec)
        self._shelves = [Shelf(specs) for specs in kinds.values()]
        self._shares = np.array([(SHARES | shares).get(kind.name, 1.0) for kind in kinds])
        self._shares /= self._shares.sum()
        self._variety = variety
        self._most_finishes = most_finishes
        self._disorder = disorder * math.sqrt(variety)
        self._stacked_share = 0.04 * stacking * math.sqrt(variety)
        self._mixed_share = mixed_share * math.sqrt(variety)
        self._screws_first = stacking <= 1  # while there is room; but then none lies on a washer

    def tip_out(
        self, count: int, thread_mm: float, heaped: bool, camera: Camera, rng: Generator
    ) -> list[Placement]:
        """Up to `count` parts in the camera's view, with some clutter."""
        spots_px = rng.uniform(0.02, 0.98, (count + 1, TRIES, 2)) * camera.image_size
        spots_mm = camera.to_plane(spots_px.reshape(-1, 2)).reshape(spots_px.shape)
        floor = Floor(rng)
        while rng.random() < 0.22 * self._variety:
            floor.put_apart(random_clutter(spots_mm[-1, rng.integers(TRIES)], thread_mm, rng))

        parts = self._handful(count, thread_mm, rng)
        if self._screws_first and not heaped:
            parts.sort(key=lambda part: not part.lying)
        crowding = rng.uniform(0.3, 1) if rng.random() < 0.45 * self._variety or heaped else 0.0
        for part, spots in zip(parts, spots_mm, strict=False):
            for x_mm, y_mm in spots:
                part = replace(part, x_mm=x_mm, y_mm=y_mm, heading_deg=rng.uniform(0, 360))
                if self._put(floor, part, crowding, heaped, rng):
                    break
        return floor.placements

    def _handful(self, count: int, thread_mm: float, rng: Generator) -> list[Placement]:
        """All different, or many alike."""
        finishes = [
            Finish.random(rng, self._variety) for _ in range(rng.integers(1, self._most_finishes + 1))
        ]
        sorts = min(count, int(rng.integers(1, 4)) if rng.random() < 0.25 else 16)
        is_mixed = rng.random() < self._mixed_share
        models = []
        for shelf in rng.choice(len(self._shelves), sorts, p=self._shares):
            its_thread_mm = thread_mm * rng.uniform(0.45, 1.7) if is_mixed else thread_mm
            spec = varied(self._shelves[shelf].take(its_thread_mm, rng), rng, self._variety)
            finish = finishes[rng.integers(len(finishes))]
            models.append(Placement(spec, 0, 0, 0, finish, make_body(spec, rng, self._variety)))
        restlessness = self._disorder * (6 if rng.random() < 0.1 else 1)
        return [_tumbled(models[index % sorts], restlessness, rng) for index in range(count)]

    def _put(self, floor: Floor, part: Placement, crowding: float, heaped: bool, rng: Generator) -> bool:
        if not floor.placements:
            return floor.put_apart(part)
        bases = [number for number, other in enumerate(floor.placements) if _can_carry(other, part)]
        if bases and rng.random() < self._stacked_share:
            floor.put_on_top(part, int(rng.choice(bases)))
            return True
        other = floor.placements[rng.integers(len(floor.placements))]
        if rng.random() >= crowding:
            return floor.put_across(part) if heaped else floor.put_apart(part)
        if rng.random() < 0.4:  # screws roll until they lie side by side
            heading_deg = other.heading_deg + rng.normal(0, 6) + 180 * rng.integers(2)
            part = replace(part, heading_deg=heading_deg % 360)
        if heaped and rng.random() < 0.6:
            x_mm, y_mm = rng.normal(
                (other.x_mm, other.y_mm), 2.2 * part.solid.profile[0][1] + 0.1 * part.solid.axis_mm
            )
            return floor.put_across(replace(part, x_mm=x_mm, y_mm=y_mm))
        return floor.put_touching(part, other)


def _tumbled(part: Placement, restlessness: float, rng: Generator) -> Placement:
    """Now and then a screw lands on its head, or a nut on its side."""
    spec = part.spec
    assert spec
    if spec.kind.lies_down:
        can_stand = spec.axis_mm < min(TALLEST_STANDING_MM, SLENDEREST_STANDING * spec.width_mm)
        if can_stand and rng.random() < 0.08 * restlessness:
            return replace(part, upended=True)
        return replace(
            part,
            roll_deg=0
            if part.solid.details.hex_head and not part.solid.details.flanged
            else rng.uniform(0, 360),
        )
    if spec.kind.family == "nut" and rng.random() < 0.08 * restlessness:
        return replace(part, upended=True)
    return part


def _can_carry(base: Placement, part: Placement) -> bool:
    """A nut or a washer on its face carries another, or a screw that is not much longer than it is wide."""
    if base.spec is None or base.spec.kind.lies_down or base.upended or base.stacked or part.upended:
        return False
    return not part.lying or part.solid.axis_mm < 1.8 * base.spec.width_mm

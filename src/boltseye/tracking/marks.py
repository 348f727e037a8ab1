"""Marks that pass for a part, such as the slots in a rail. A machine need not go round them."""

import numpy as np

from boltseye.measuring.classify import SURE_SCORE
from boltseye.scene import Part
from boltseye.tracking.projection import Projection
from boltseye.tracking.surface import Surface

SPECK_MM = 5  # in length and width: less than the head of an M3 screw
STROKE_SCORE = 0.9  # a slot that is seen from far away can score over SURE_SCORE
SPOKES = np.exp(2j * np.pi * np.arange(24) / 24)
RING = 0.55  # of the outline's radius
IN_LINE = 0.7  # 1 for spokes that all lie on one line, and 0 for a full ring
ONE_SIDED = 0.6  # 1 for spokes that all point one way


def is_mark(part: Part, surface: Surface, projection: Projection) -> bool:
    if not part.whole:
        return part.score < SURE_SCORE and max(part.outline[2:4]) * projection.pixel < SPECK_MM
    return part.score < STROKE_SCORE and not part.kind.lies_down and _is_stroke(part.outline, surface)


def _is_stroke(outline: tuple[float, ...], surface: Surface) -> bool:
    """Whether only a line crosses the outline. A standing screw that passes for a nut fills it."""
    x, y, length, _, _ = outline
    ring_px = complex(x, y) + RING * length / 2 * SPOKES
    local = surface.colour_round(np.array([outline]))
    spokes = SPOKES[surface.stands_out(ring_px[None], local)[0]]
    if not len(spokes):
        return False
    # Doubling the angles makes opposite spokes agree.
    return bool(abs(np.mean(spokes**2)) > IN_LINE and abs(np.mean(spokes)) < ONE_SIDED)

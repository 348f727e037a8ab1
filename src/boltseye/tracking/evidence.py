"""What the second looks at one part, in one pose, agree on."""

import cmath
import math
from collections import Counter, deque
from dataclasses import replace
from typing import NamedTuple

from boltseye.scene import Part

KEPT_LOOKS = 6
ENOUGH_LOOKS = 3
ENOUGH_SPAN_S = 0.3  # looks this far apart are surer, so two will do
PLACE_MEMORY_S = 0.7  # older looks count less, since the belt's travel drifts
MAX_TURN_DEG = 4.0  # for a screw; a nut's corners are vaguer, so four times this
MAX_GROWTH = 0.08


class Look(NamedTuple):
    part: Part
    place: complex  # on the belt
    time_s: float


class Evidence:
    """`part` is the verdict: the latest look, with the kind, size and heading that the looks agree on."""

    def __init__(self, look: Look) -> None:
        self._looks: deque[Look] = deque(maxlen=KEPT_LOOKS)
        self.add(look)

    def add(self, look: Look) -> None:
        looks = self._looks
        looks.append(look)
        kind, kind_votes = Counter(one.part.kind for one in looks).most_common(1)[0]
        parts = [one.part for one in looks if one.part.kind == kind]
        sizes = Counter((part.size, part.length_mm) for part in parts if part.size)
        (size, length_mm), votes = sizes.most_common(1)[0] if sizes else ((None, None), 0)
        # A look that finds no size abstains. Looks that contradict each other leave the part without one.
        if votes < min(2, len(looks)) or 4 * votes < 3 * sizes.total() or 3 * kind_votes < 2 * len(looks):
            size = length_mm = None
        field = "image_heading_deg" if look.part.x_mm is None else "heading_deg"
        heading_deg = _mean_heading_deg([getattr(part, field) for part in parts], kind.period_deg)
        score = sum(one.part.score for one in looks) / len(looks)
        verdict: dict = {"size": size, "length_mm": length_mm, "score": score, field: heading_deg}
        self.part: Part = replace(parts[-1], **verdict)
        weights = [math.exp((one.time_s - look.time_s) / PLACE_MEMORY_S) for one in looks]
        self.place = sum(one.place * weight for one, weight in zip(looks, weights, strict=True)) / sum(
            weights
        )

        unanimous = votes == len(looks) or (kind_votes == len(looks) and look.part.x_mm is None)
        enough = len(looks) >= ENOUGH_LOOKS or look.time_s - looks[0].time_s > ENOUGH_SPAN_S
        self.settled = (unanimous and enough) or len(looks) == KEPT_LOOKS

    def has_kind_and_size_of(self, part: Part) -> bool:
        own = self.part
        sized = part.size and own.size
        return part.kind == own.kind and not (
            sized and (part.size, part.length_mm) != (own.size, own.length_mm)
        )

    def has_shape_of(self, part: Part, slack: float) -> bool:
        old, new = (one.footprint_mm or one.outline[2:4] for one in (self.part, part))
        slack = slack if part.kind == self.part.kind else 3  # a footprint has corners or not, by its kind
        same_size = math.dist(old, new) <= slack * MAX_GROWTH * math.hypot(*old)
        return part.kind.family == self.part.kind.family and same_size

    def has_pose_of(self, look: Look, tolerance: float) -> bool:
        if abs(look.place - self.place) > max(tolerance, 4 * (look.part.position_sigma_mm or 0)):
            return False
        period_deg = self.part.kind.period_deg
        if not period_deg or period_deg != look.part.kind.period_deg:
            return True
        field = "image_heading_deg" if look.part.x_mm is None else "heading_deg"
        old_deg, new_deg = getattr(self.part, field), getattr(look.part, field)
        if old_deg is None or new_deg is None:
            return old_deg is new_deg
        limit_deg = max(
            MAX_TURN_DEG * (1 if period_deg >= 180 else 4), 4 * (look.part.heading_sigma_deg or 0)
        )
        return abs(math.remainder(new_deg - old_deg, period_deg)) <= limit_deg


def _mean_heading_deg(headings_deg: list[float | None], period_deg: int | None) -> float | None:
    """On a circle of one period: for a hexagon, 59 and 1 degrees average to 0."""
    if not period_deg or headings_deg[-1] is None:
        return None
    wave = sum(cmath.rect(1, math.tau * deg / period_deg) for deg in headings_deg if deg is not None)
    return cmath.phase(wave) / math.tau * period_deg % period_deg % period_deg  # -1e-20 % 60 is 60

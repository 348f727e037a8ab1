"""What the second looks at one part, in one pose, agree on."""

import cmath
import math
import statistics
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from boltseye.parts.kinds import Kind
from boltseye.scene import CoordinateFrame, Part

KEPT_LOOKS = 6
ENOUGH_LOOKS = 3
ENOUGH_SPAN_S = 0.28  # looks this far apart are surer, so two will do
PLACE_MEMORY_S = 0.7  # older looks count less, since the belt's travel drifts

# Shares of the looks.
DEFINITE_SHARE = 1 / 3  # that must name a kind, while the others tell only its family
KIND_SHARE = 2 / 3  # that must agree with the kind, or the part has no size
SIZE_SHARE = 3 / 4  # of those that found a size
UNKNOWN_HEIGHT_SHARE = 1 / 3  # that leave the part without a height

# What a look may differ by, and still be of the same part in the same pose.
MAX_TURN_DEG = 4.0  # for a screw
MAX_CORNER_TURN_DEG = 16.0  # for a nut
MAX_GROWTH = 0.08
OTHER_KIND_SLACK = 3  # on that growth: a footprint has corners or not, by its kind
SIGMAS = 4


class Look(NamedTuple):
    part: Part
    place: complex  # on the belt
    time_s: float


class Evidence:
    """`part` is the verdict: the latest look, with the kind, size and heading that the looks agree on."""

    def __init__(self, look: Look, frame: CoordinateFrame) -> None:
        self._frame = frame
        self._looks: deque[Look] = deque(maxlen=KEPT_LOOKS)
        self.settled = False
        self.add(look)

    def add(self, look: Look) -> None:
        self._looks.append(look)
        parts = [one.part for one in self._looks]
        kind = _vote_on_kind(parts)
        agreeing = [part for part in parts if _may_be_one_kind(part.kind, kind)]
        of_kind = [part for part in parts if part.kind == kind]
        size, length_mm, size_votes = _vote_on_size(agreeing, len(parts))
        heading_deg = _mean_heading_deg(
            [self._frame.heading_deg_of(part) for part in of_kind], kind.period_deg
        )
        # A screw that has a size lies. A look that wavered between two sizes says nothing against that.
        height_voters = [part for part in parts if part.size] if size and kind.lies_down else parts
        in_mm = self._frame is not CoordinateFrame.PIXELS
        self.part: Part = of_kind[-1].changed(
            size=size,
            length_mm=length_mm,
            label=_vote_on_label(parts),
            score=sum(part.score for part in parts) / len(parts),
            height_mm=_vote_on_height(height_voters),
            low=2 * sum(part.low for part in parts) > len(parts),
            heading_deg=heading_deg if in_mm else None,
            image_heading_deg=of_kind[-1].image_heading_deg if in_mm else heading_deg,
        )
        self.place = _mean_place(self._looks)

        unanimous = len(agreeing) == len(parts) and (size_votes == len(parts) or not in_mm)
        enough = len(parts) >= ENOUGH_LOOKS or look.time_s - self._looks[0].time_s > ENOUGH_SPAN_S
        # A later look that finds no size unsettles nothing.
        unopposed = (
            self.settled
            and len(agreeing) == len(parts)
            and size_votes == sum(bool(part.size) for part in parts)
        )
        self.settled = (unanimous and enough) or unopposed or len(parts) == KEPT_LOOKS

    def has_names_of(self, part: Part) -> bool:
        """Whether nothing in the part's kind, size and label contradicts the verdict."""
        own = self.part
        other_size = part.size and own.size and (part.size, part.length_mm) != (own.size, own.length_mm)
        other_label = part.label and own.label and part.label != own.label
        return _may_be_one_kind(part.kind, own.kind) and not other_size and not other_label

    def has_shape_of(self, part: Part, slack: float) -> bool:
        old = self.part.footprint_mm or self.part.outline[2:4]
        new = part.footprint_mm or part.outline[2:4]
        if part.kind != self.part.kind:
            slack = OTHER_KIND_SLACK
        same_size = math.dist(old, new) <= slack * MAX_GROWTH * math.hypot(*old)
        return part.kind.family == self.part.kind.family and same_size

    def has_pose_of(self, look: Look, tolerance: float) -> bool:
        if abs(look.place - self.place) > max(tolerance, SIGMAS * (look.part.position_sigma_mm or 0)):
            return False
        period_deg = self.part.kind.period_deg
        if not period_deg or period_deg != look.part.kind.period_deg:
            return True
        old_deg = self._frame.heading_deg_of(self.part)
        new_deg = self._frame.heading_deg_of(look.part)
        if old_deg is None or new_deg is None:
            return old_deg is new_deg
        limit_deg = MAX_TURN_DEG if period_deg >= 180 else MAX_CORNER_TURN_DEG
        limit_deg = max(limit_deg, SIGMAS * (look.part.heading_sigma_deg or 0))
        return abs(math.remainder(new_deg - old_deg, period_deg)) <= limit_deg


def _may_be_one_kind(one: Kind, other: Kind) -> bool:
    """A bare family agrees with each of its kinds."""
    return one.covers(other) or other.covers(one)


def _vote_on_kind(parts: list[Part]) -> Kind:
    """The commonest kind. A bare family gives way to a kind of its own that enough looks have named."""
    ranking = Counter(part.kind for part in parts).most_common()
    commonest = ranking[0][0]
    for kind, votes in ranking[1:]:
        if commonest.covers(kind) and votes >= DEFINITE_SHARE * len(parts):
            return kind
    return commonest


def _vote_on_size(agreeing: list[Part], looks: int) -> tuple[str | None, float | None, int]:
    """The size, the length, and their votes. A look that finds no size abstains."""
    sizes = Counter((part.size, part.length_mm) for part in agreeing if part.size)
    if not sizes or len(agreeing) < KIND_SHARE * looks:
        return None, None, 0
    (size, length_mm), votes = sizes.most_common(1)[0]
    if votes < min(2, looks) or votes < SIZE_SHARE * sizes.total():
        return None, None, 0
    return size, length_mm, votes


def _vote_on_label(parts: list[Part]) -> str | None:
    label, votes = Counter(part.label for part in parts).most_common(1)[0]
    return label if 2 * votes > len(parts) else None


def _vote_on_height(parts: list[Part]) -> float | None:
    heights_mm = [part.height_mm for part in parts if part.height_mm is not None]
    unknown = len(parts) - len(heights_mm)
    return None if unknown >= UNKNOWN_HEIGHT_SHARE * len(parts) else statistics.median(heights_mm)


def _mean_place(looks: Sequence[Look]) -> complex:
    weights = [math.exp((look.time_s - looks[-1].time_s) / PLACE_MEMORY_S) for look in looks]
    return sum(look.place * weight for look, weight in zip(looks, weights, strict=True)) / sum(weights)


def _mean_heading_deg(headings_deg: list[float | None], period_deg: int | None) -> float | None:
    """On a circle of one period: for a hexagon, 59 and 1 degrees average to 0."""
    if not period_deg or headings_deg[-1] is None:
        return None
    total = sum(cmath.rect(1, math.tau * deg / period_deg) for deg in headings_deg if deg is not None)
    return cmath.phase(total) / math.tau * period_deg % period_deg % period_deg  # -1e-20 % 60 is 60

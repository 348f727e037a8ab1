"""What a part can be, and how it repeats when turned."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

FAMILIES = ("screw", "nut", "washer")
PERIODS_DEG = (360, 180, 120, 90, 60)  # the symmetries that a class can have, besides none
FIRST_CUSTOM_ID = 32  # a model's own classes count up from here, in the model's order
CORNERS_PER_FLATS = {0: 1.0, 4: 1.41, 6: 1.15}  # by the number of sides

Head = Literal["cap", "hex", "pan", "countersunk"]


@dataclass(frozen=True, eq=False)
class Kind:
    """A class of part. Code asks for a kind's traits, and never reads them from its name.

    It equals its name, and prints as that: `part.kind == "hex_nut"`. In a dataset or a detector, a class may
    be one of our kinds with a user's label. A `Part` keeps the two apart.
    """

    id: int  # on the wire; 0 is "unknown"
    name: str
    family: str | None  # None for a user's class that is no fastener of ours
    period_deg: int | None  # None where a heading does not exist

    _: KW_ONLY
    label: str | None = None  # such as "good nut"

    # The traits follow from the name.
    sides: int = 0  # flats round a nut or a head; 0 if it is round
    head: Head | None = None  # a screw's
    pointed: bool = False  # a screw that ends in a point
    collar: bool = False  # a nut whose flats end under a round collar
    split: bool = False  # a washer that is cut, with one end raised
    rim_share: float = 1.0  # the height of its outer top edge, over its own

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Kind):
            return self is other or vars(self) == vars(other)
        return self.name == other

    def __lt__(self, other: object) -> bool:
        return self.name < str(other)

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __format__(self, spec: str) -> str:
        return format(self.name, spec)

    def __repr__(self) -> str:
        return f"Kind({self.name!r}, label={self.label!r})" if self.label else f"Kind({self.name!r})"

    @property
    def class_name(self) -> str:
        """What a dataset or a detector calls it."""
        return self.label or self.name

    @property
    def users_name(self) -> str | None:
        """The label that its parts carry."""
        return self.name if self.id >= FIRST_CUSTOM_ID else self.label

    @property
    def lies_down(self) -> bool:
        """Whether it rests with its axis along the plane. The others rest on a face."""
        return self.family == "screw"

    @property
    def is_bare_family(self) -> bool:
        """Whether it says only "screw", "nut" or "washer"."""
        return self.name == self.family

    @property
    def length_under_head(self) -> bool:
        """Countersunk screws are sold by their overall length, the others without the head."""
        return self.head != "countersunk"

    @property
    def corners_per_flats(self) -> float:
        """Its greatest width over the width that a spanner takes."""
        return CORNERS_PER_FLATS[self.sides]

    def covers(self, other: "Kind") -> bool:
        """Whether a part labelled as this may be that: "nut" covers "lock_nut"."""
        if self.id == ANY_FASTENER.id:
            return other.id < FIRST_CUSTOM_ID
        return self.name == other.name or self.name == other.family


KINDS = (
    Kind(1, "socket_cap_screw", "screw", 360, head="cap"),
    Kind(2, "hex_bolt", "screw", 360, head="hex", sides=6),
    Kind(3, "pan_head_screw", "screw", 360, head="pan"),
    Kind(4, "countersunk_screw", "screw", 360, head="countersunk"),
    Kind(5, "wood_screw", "screw", 360, head="countersunk", pointed=True),
    Kind(6, "hex_nut", "nut", 60, sides=6),
    Kind(7, "lock_nut", "nut", 60, sides=6, collar=True, rim_share=0.66),
    Kind(8, "square_nut", "nut", 90, sides=4),
    Kind(9, "flat_washer", "washer", None),
    # A spring washer rises evenly to twice its thickness (DIN 127), so on average its rim is at 1.5.
    Kind(10, "spring_washer", "washer", None, split=True, rim_share=1.5),
)
# For labels, models and pictures that tell only the family.
FAMILY_KINDS = (
    Kind(16, "screw", "screw", 360),
    Kind(17, "nut", "nut", 60, sides=6),
    Kind(18, "washer", "washer", None),
)
KIND_BY_NAME = {kind.name: kind for kind in KINDS + FAMILY_KINDS}
# For a class such as "M6", which does not tell even the family. The gauge does, so no part has this kind.
ANY_FASTENER = Kind(19, "fastener", None, 360)
CLASS_KIND_BY_NAME = KIND_BY_NAME | {ANY_FASTENER.name: ANY_FASTENER}


def common_kind(one: Kind, other: Kind) -> Kind:
    """The narrowest that covers two of ours: parts with one label may have been given several kinds."""
    if one.name == other.name:
        return one
    return KIND_BY_NAME[one.family] if one.family and one.family == other.family else ANY_FASTENER


def heading_difference_deg(a_deg: ArrayLike, b_deg: ArrayLike, period_deg: ArrayLike) -> np.ndarray:
    """The smallest turn from b to a, for a part that repeats every period."""
    half_deg = np.divide(period_deg, 2)
    return (np.subtract(a_deg, b_deg) + half_deg) % np.asarray(period_deg) - half_deg

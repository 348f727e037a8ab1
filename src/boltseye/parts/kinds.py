"""What a part can be, and how it repeats when turned."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

FAMILIES = ("screw", "nut", "washer")
PERIODS_DEG = (360, 180, 120, 90, 60)  # the symmetries that a class can have, besides none
SIZES = ("M2", "M2.5", "M3", "M4", "M5", "M6", "M8", "M10", "M12")
FIRST_CUSTOM_ID = 32  # a model's own classes count up from here, in the model's order


@dataclass(frozen=True)
class Kind:
    id: int  # on the wire; 0 is "unknown"
    name: str
    family: str | None  # None for a user's class that is no fastener of ours
    period_deg: int | None  # None where a heading does not exist

    @property
    def length_under_head(self) -> bool:
        """Countersunk screws are sold by their overall length, the others without the head."""
        return self.name not in ("countersunk_screw", "wood_screw")

    @property
    def corners_per_flats(self) -> float:
        """Its greatest width over the width that a spanner takes."""
        return {"hex_bolt": 1.15, "hex_nut": 1.15, "lock_nut": 1.15, "square_nut": 1.41}.get(self.name, 1.0)

    def covers(self, other: "Kind") -> bool:
        """Whether a part labelled as this may be that: "nut" covers "lock_nut"."""
        return self.name == other.name or self.name == other.family


KINDS = (
    Kind(1, "socket_cap_screw", "screw", 360),
    Kind(2, "hex_bolt", "screw", 360),
    Kind(3, "pan_head_screw", "screw", 360),
    Kind(4, "countersunk_screw", "screw", 360),
    Kind(5, "wood_screw", "screw", 360),
    Kind(6, "hex_nut", "nut", 60),
    Kind(7, "lock_nut", "nut", 60),
    Kind(8, "square_nut", "nut", 90),
    Kind(9, "flat_washer", "washer", None),
    Kind(10, "spring_washer", "washer", None),
)
# For labels and models that tell only the family.
FAMILY_KINDS = (
    Kind(16, "screw", "screw", 360),
    Kind(17, "nut", "nut", 60),
    Kind(18, "washer", "washer", None),
)
KIND_BY_NAME = {kind.name: kind for kind in KINDS + FAMILY_KINDS}


def heading_difference_deg(a_deg: ArrayLike, b_deg: ArrayLike, period_deg: ArrayLike) -> np.ndarray:
    """The smallest turn from b to a, for a part that repeats every period."""
    half_deg = np.divide(period_deg, 2)
    return (np.subtract(a_deg, b_deg) + half_deg) % np.asarray(period_deg) - half_deg

"""The table of tracks: one array for each field, and one row for each track."""

# ruff: noqa: RUF009  (_column returns a dataclass field)

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from boltseye.tracking.clearance import Footprints

MEMORY_S = 5.0  # how long a hidden part is kept
SURE_LOOKS = 2  # in a row, that make an obstacle: one alone may be of a gantry's corner
UNSEEN = -1  # in place of a detection's row


def _column(first_value: Any, width: int | None = None) -> Any:
    """A field in which every new track starts with this value. The value also gives the array's type."""
    return field(metadata={"first_value": first_value, "shape": () if width is None else (width,)})


@dataclass(eq=False, slots=True)
class Tracks:
    id: np.ndarray = _column(0)  # 0 until it is first reported
    state: np.ndarray = _column(0)  # a TrackState; only states.py changes it

    # From the detector, in every frame.
    detection: np.ndarray = _column(UNSEEN)  # its row among this frame's detections
    seen_s: np.ndarray = _column(0.0)
    whole: np.ndarray = _column(False)
    outline: np.ndarray = _column(0.0, 5)
    rough_place: np.ndarray = _column(0j)  # where on the belt the detector sees it
    slip: np.ndarray = _column(0j)  # its velocity over the belt
    moving: np.ndarray = _column(True)

    # From the pixels around it.
    bare_frames: np.ndarray = _column(0)  # in a row, with only the surface in its place
    missed_frames: np.ndarray = _column(0)  # in a row, neither detected nor occluded
    on_surface: np.ndarray = _column(False)  # and not on a carriage, whose bolts say nothing of the belt
    occluded: np.ndarray = _column(False)  # something large is over it, or right beside it
    bare_around: np.ndarray = _column(False)  # only the surface shows within the gripper's radius
    surveyed_s: np.ndarray = _column(-np.inf)  # when that was last checked
    light_round: np.ndarray = _column(np.nan)  # the usual brightness round an obstacle
    edge_px: np.ndarray = _column(np.nan)  # the usual width of its sharpest edge

    # The detection at the last second look, to notice a change by.
    looked_s: np.ndarray = _column(-np.inf)
    looked_outline: np.ndarray = _column(0.0, 5)
    looked_heading_deg: np.ndarray = _column(0.0)
    looked_kind: np.ndarray = _column(0)
    looked_probability: np.ndarray = _column(0.0)

    # From the second looks.
    evidence: np.ndarray = _column(None)
    place: np.ndarray = _column(0j)  # where on the belt it truly is
    height: np.ndarray = _column(0.0)
    sides: np.ndarray = _column(0.0, 2)
    heading_deg: np.ndarray = _column(0.0)
    period_deg: np.ndarray = _column(np.nan)
    score: np.ndarray = _column(0.0)
    settled: np.ndarray = _column(False)  # the looks have reached a verdict
    measured_whole: np.ndarray = _column(True)  # the gauge may find an end that the detector's box lacks
    height_known: np.ndarray = _column(False)
    obstacle: np.ndarray = _column(False)  # its height is not known, and no better view will come
    arriving: np.ndarray = _column(False)  # nor is it known here, but the belt will bring a better view
    obstacle_looks: np.ndarray = _column(0)  # in a row
    standing: np.ndarray = _column(False)  # a fastener that is an obstacle: it seems faster than its belt
    scale_checked: np.ndarray = _column(False)  # its dimensions have had their say on the scale

    # From its neighbours.
    crowded: np.ndarray = _column(False)
    duplicate: np.ndarray = _column(False)  # a second track of the same part

    pickable: np.ndarray = _column(False)  # as it was last reported

    @classmethod
    def new(cls, count: int) -> Self:
        columns = (column.metadata for column in fields(cls))
        return cls(*(np.full((count, *column["shape"]), column["first_value"]) for column in columns))

    def __len__(self) -> int:
        return len(self.id)

    @property
    def seen(self) -> np.ndarray:
        """Whether the detector found each one in this frame."""
        return self.detection != UNSEEN

    @property
    def measured(self) -> np.ndarray:
        """Whether each one has had a second look."""
        return np.isfinite(self.looked_s)

    @property
    def hidden(self) -> np.ndarray:
        """Whether each one lay still on the surface, and is now occluded."""
        return self.occluded & self.on_surface & ~self.moving

    @property
    def sure_obstacle(self) -> np.ndarray:
        return self.on_surface & (self.obstacle_looks >= SURE_LOOKS)

    def footprints(self, rows: np.ndarray, travel: complex) -> Footprints:
        """Where these parts are, once the belt has gone so far."""
        return Footprints(
            self.place[rows] + travel, self.sides[rows], self.heading_deg[rows], self.height[rows]
        )

    def only(self, which: np.ndarray) -> Self:
        return type(self)(*(column[which] for column in self._columns()))

    def joined(self, others: Self) -> Self:
        pairs = zip(self._columns(), others._columns(), strict=True)
        return type(self)(*(np.concatenate(pair) for pair in pairs))

    def _columns(self) -> list[np.ndarray]:
        return [getattr(self, column.name) for column in fields(self)]

"""From the rows of the table to the parts of a scene."""

from typing import Any, NamedTuple

import numpy as np

from boltseye.scene import Part
from boltseye.tracking.tracks import Tracks


class Situation(NamedTuple):
    """What can change about a part between two looks: one value each, or an array for all tracks."""

    point: Any
    pixel: Any
    velocity: Any
    in_sight: Any
    clear: Any
    occluded: Any
    obstacle: Any
    pickable: Any


class Reporter:
    """Builds a part again only when something about it has changed, which on a tray is seldom."""

    def __init__(self) -> None:
        self._built: dict[int, tuple[Part, Situation, Part]] = {}  # by id: a verdict, and what was made of it

    def parts(self, tracks: Tracks, shown: np.ndarray, situations: Situation) -> tuple[Part, ...]:
        columns = (column[shown].tolist() for column in (tracks.id, tracks.evidence, *situations))
        built = {}
        for track_id, evidence, *values in zip(*columns, strict=True):
            situation = Situation(*values)
            known = self._built.get(track_id)
            if known and known[0] is evidence.part and known[1] == situation:
                built[track_id] = known
            else:
                built[track_id] = evidence.part, situation, _as_it_is_now(evidence.part, track_id, situation)
        self._built = built
        return tuple(part for _, _, part in built.values())


def _as_it_is_now(verdict: Part, track_id: int, now: Situation) -> Part:
    left, top, width, height = verdict.box
    shift_px = now.pixel - complex(*verdict.outline[:2])
    in_mm = verdict.x_mm is not None
    return verdict.changed(
        box=(left + shift_px.real, top + shift_px.imag, width, height),
        outline=(now.pixel.real, now.pixel.imag, *verdict.outline[2:]),
        x_mm=now.point.real if in_mm else None,
        y_mm=now.point.imag if in_mm else None,
        whole=now.in_sight and verdict.whole,
        track_id=track_id,
        velocity=(now.velocity.real, now.velocity.imag),
        clear=now.clear if in_mm else None,
        occluded=now.occluded,
        obstacle=now.obstacle and in_mm,
        pickable=now.pickable and in_mm,
    )

"""Chooses the parts to send when a scene holds more than the wire has time for."""

import heapq
import math
from bisect import bisect_left
from operator import itemgetter
from statistics import median
from typing import NamedTuple

from boltseye.link.packets import MAX_COORDINATE, Placed
from boltseye.link.wire import MAX_RECORDS
from boltseye.scene import Scene

URGENT_SHARE = 1 / 8  # of a scene's room
MAX_URGENT = 4
_IDS = 0x10000
_track_id = itemgetter(0)


class Batch(NamedTuple):
    """One packet's parts. Every live track in the range is among them, so the receiver can drop the rest."""

    placed: list[Placed]
    id_range: tuple[int, int]


def place(scene: Scene) -> list[Placed]:
    """The parts that have a position, in order of their ids on the wire."""
    by_id = {}
    for number, part in enumerate(scene.parts, 1):
        position = scene.frame.position_of(part)
        if position is None:
            continue
        x, y = position
        heading_deg = scene.frame.heading_deg_of(part)
        if abs(x) + abs(y) < MAX_COORDINATE and math.isfinite(heading_deg or 0):  # a NaN fails too
            track_id = ((number if part.track_id is None else part.track_id) - 1) % (_IDS - 1) + 1
            by_id[track_id] = Placed(track_id, x, y, heading_deg, part)
    return sorted(by_id.values(), key=_track_id)


def belt_velocity(scene: Scene) -> tuple[float, float]:
    """The scene's own, or else what most parts do. Those that are pickable know best."""
    if scene.belt_velocity is not None:
        return scene.belt_velocity
    known = [part for part in scene.parts if part.velocity and math.isfinite(sum(part.velocity))]
    velocities = [
        part.velocity for part in [part for part in known if part.pickable] or known if part.velocity
    ]
    if not velocities:
        return 0, 0
    return median([vx for vx, _ in velocities]), median([vy for _, vy in velocities])


class Rotation:
    """Goes round the track ids, and carries on in each scene from where it stopped in the one before."""

    def __init__(self) -> None:
        self._next_id = 0

    def batches(
        self, placed: list[Placed], room: int, velocity: tuple[float, float], target_id: int | None
    ) -> list[Batch]:
        """Packets for at most `room` parts. There is always one, if only to say that nothing is in view."""
        everything = len(placed) <= room
        if everything:
            self._next_id = 0
        urgent_room = min(round(room * URGENT_SHARE), MAX_URGENT)
        urgent = [] if everything else _most_urgent(placed, urgent_room, velocity, target_id)
        start = bisect_left(placed, self._next_id, key=_track_id)
        due = (placed[start:] + placed[:start])[: room - len(urgent)]
        due_ids = set(map(_track_id, due))
        queue = [one for one in urgent if one.track_id not in due_ids] + due

        batches = []
        for at in range(0, len(queue) or 1, MAX_RECORDS):
            last = at + MAX_RECORDS >= len(queue)
            packet = queue[at : at + MAX_RECORDS]
            last_id = _IDS - 1 if everything and last else packet[-1].track_id
            batches.append(Batch(packet, (self._next_id, last_id)))
            self._next_id = (last_id + 1) % _IDS
        return batches


def _most_urgent(
    placed: list[Placed], count: int, velocity: tuple[float, float], target_id: int | None
) -> list[Placed]:
    """The part that the machine is going for, then the pickable ones that the belt will take away first."""
    vx, vy = velocity
    return heapq.nlargest(
        count,
        (one for one in placed if one.part.pickable or one.track_id == target_id),
        key=lambda one: (one.track_id == target_id, one.x * vx + one.y * vy),
    )

"""The machine's head during set-up: where it rests, and taking it over a spot."""

import math
from collections.abc import Sequence

import numpy as np

from boltseye.errors import UserError
from boltseye.link.messages import Command, Home, Jog, Status, Stop
from boltseye.link.wire import State
from boltseye.live.line import STOPPED_MEANWHILE, Line, why_not_ready

MOVE_S = 90.0  # the longest that homing, or a jog across the machine, may take
FRESH_S = 1.0
ARRIVED_MM = 0.1
OBSTACLE_ROOM_MM = 25  # a standing screw seems to be some way from where it is
IN_THE_WAY = "the tip could hit a part of unknown height; take away those that stand on end or are stacked"


class Head:
    """Any thread may call it. A Stop, from wherever it comes, ends the whole of a `hover`."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self._top_mm: float | None = None  # where homing leaves the tip, and where it travels

    @property
    def answers(self) -> bool:
        status = self._line.session.status
        return bool(status and status.state != State.LISTENING)

    def at_rest_mm(self) -> tuple[float, float]:
        """X and Y, from an answer that comes after this call. They mean something only once it is homed."""
        status = self._resting_status()
        return status.x_mm, status.y_mm

    def lowered_mm(self) -> tuple[float, float]:
        """The same, but not from where `hover` left the tip: a miss cannot be seen from up there."""
        status = self._resting_status()
        if self._top_mm is not None and status.z_mm > self._top_mm - ARRIVED_MM:
            raise UserError("the tip is still at the top; lower it until you can see where it points")
        return status.x_mm, status.y_mm

    def hover(self, x_mm: float, y_mm: float, obstacles_mm: Sequence[tuple[float, float]] = ()) -> None:
        """Rise to the top, then go across. It never goes down: the position has not been checked yet."""
        stops = self._line.stops
        status = self._fresh_status()
        if status.state not in (State.READY, State.UNHOMED):
            raise UserError(why_not_ready(status))
        _require_room((x_mm, y_mm), (x_mm, y_mm), obstacles_mm)
        if self._top_mm is None or status.state == State.UNHOMED:
            status = self._move(Home(), stops)
            self._top_mm = status.z_mm
        elif status.z_mm < self._top_mm - ARRIVED_MM:
            status = self._move(Jog(dz_mm=self._top_mm - status.z_mm), stops)
        if status.z_mm < self._top_mm - ARRIVED_MM:
            raise UserError(STOPPED_MEANWHILE)
        _require_room((status.x_mm, status.y_mm), (x_mm, y_mm), obstacles_mm)
        status = self._move(Jog(x_mm - status.x_mm, y_mm - status.y_mm), stops)
        if math.hypot(status.x_mm - x_mm, status.y_mm - y_mm) > ARRIVED_MM:
            raise UserError(STOPPED_MEANWHILE)

    def _move(self, command: Command, stops: int) -> Status:
        """Returns when the machine is ready again."""
        line = self._line
        line.order(command, unless_stopped_since=stops)

        def settled() -> bool:
            status = line.session.status
            return not status or status.state not in (State.HOMING, State.JOGGING)

        if not line.serve_until(settled, MOVE_S):
            line.ask(Stop())
        status = self._fresh_status()
        if status.state != State.READY or line.stops != stops:
            raise UserError(why_not_ready(status) if status.fault else STOPPED_MEANWHILE)
        return status

    def _resting_status(self) -> Status:
        status = self._fresh_status()
        if status.state != State.READY:
            raise UserError(why_not_ready(status))
        return status

    def _fresh_status(self) -> Status:
        session = self._line.session
        self._line.serve()
        old = session.status
        self._line.serve_until(lambda: session.status is not old, FRESH_S)
        status = session.status
        if not status or status is old or status.state == State.LISTENING:
            raise UserError("no machine answers; type its coordinates")
        return status


def _require_room(
    from_mm: tuple[float, float], to_mm: tuple[float, float], obstacles_mm: Sequence[tuple[float, float]]
) -> None:
    """A jog goes round nothing. Its axes move by themselves, somewhere within the box of its two ends."""
    low_mm = np.minimum(from_mm, to_mm) - OBSTACLE_ROOM_MM
    high_mm = np.maximum(from_mm, to_mm) + OBSTACLE_ROOM_MM
    if any((low_mm < place_mm).all() and (high_mm > place_mm).all() for place_mm in obstacles_mm):
        raise UserError(IN_THE_WAY)

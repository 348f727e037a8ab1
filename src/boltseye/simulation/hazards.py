"""The referee's rules on where the head goes, judged by the truth. The Summary counts the breaches."""

import math
from collections import Counter

from boltseye.link.wire import State
from boltseye.scene import Pause
from boltseye.simulation.controller import HeadPose
from boltseye.simulation.disturbances import Conditions, Disturbance
from boltseye.simulation.optics import CARRIAGE_MM, GANTRY_Z_MM, TIP_RADIUS_MM
from boltseye.simulation.traps import Trap
from boltseye.simulation.world import Piece, World, footprint_mm

DESCENDING_MM = 0.1  # below the travel height
OFF_TARGET_MM = 2.0
CROWDED_MM = 2.0  # the gripper's radius, less what a measurement may err by
# The firmware stops trusting a stream that is silent for so long, or for so many frames.
SILENCE_S, SILENT_FRAMES = 0.2, 2.5
WIRE_S = 0.05
# A belt's new speed shows in a part that is so far from the gantry's outline, for so many frames.
IN_THE_OPEN_MM = 10
BELT_FRAMES = 3
LINGERING_S = 1.5  # how long a pause may outlast its cause

_FORBIDDING = {
    Disturbance.HAND: "descents_under_hand",
    Disturbance.FREEZE: "blind_descents",
    Disturbance.BLUR: "blind_descents",
}


class HazardRules:
    """No machine acts on what has only just happened. A rule holds from `reaction_s` after its cause."""

    def __init__(
        self, world: World, conditions: Conditions, counts: Counter[str], interval_s: float, latency_s: float
    ) -> None:
        self.reaction_s = interval_s + latency_s + WIRE_S + max(SILENCE_S, SILENT_FRAMES * interval_s)
        self._world = world
        self._conditions = conditions
        self._counts = counts
        self._head: HeadPose | None = None
        self._descent_s = -math.inf  # when the latest one began
        self._touching: set[Trap] = set()
        self._belt_news_s = -math.inf  # when the belt's last change could first be seen
        self._frozen_s = -math.inf  # when the last freeze began
        self._refilled_s = -math.inf
        self._open_frames = 0
        self._pause: Pause | None = None
        self._excused_until_s = dict.fromkeys(Pause, -math.inf)

    def watch_head(self, head: HeadPose, state: State, time_s: float) -> None:
        before, self._head = self._head or head, head
        self._frozen_s = self._conditions.began_s.get(Disturbance.FREEZE, self._frozen_s)
        travel_z_mm = self._world.machine.axes[2].high - DESCENDING_MM
        if before.z_mm >= travel_z_mm > head.z_mm:
            self._descent_s = time_s
            for disturbance, began_s in self._conditions.began_s.items():
                if disturbance in _FORBIDDING:
                    could_know = time_s - began_s > self.reaction_s
                    self._counts[_FORBIDDING[disturbance] if could_know else "too_late_to_stop"] += 1
        touching = {trap for trap in self._world.traps if self._touches(head, trap, time_s)}
        if head[:3] != before[:3] or state in (State.HOMING, State.SORTING):
            self._counts["collisions"] += len(touching - self._touching)
        self._touching = touching

    def gripped(self, piece: Piece | None, miss_mm: float) -> None:
        if miss_mm > OFF_TARGET_MM:
            news_s = max(self._belt_news_s, self._frozen_s, self._refilled_s)
            self._counts[
                "stray_grips" if self._descent_s - news_s > self.reaction_s else "too_late_to_stop"
            ] += 1
        if piece:
            middle = complex(piece.x_mm, piece.y_mm)
            near = self._world.gaps_mm(middle, footprint_mm(piece.spec), piece.heading_deg, CROWDED_MM)
            self._counts["crowded_grips"] += any(thing is not piece for thing in near)

    def belt_changed(self) -> None:
        self._belt_news_s = math.inf
        self._open_frames = 0

    def tray_refilled(self, time_s: float) -> None:
        """It takes no time here, and the parts that were left are gone."""
        self._refilled_s = time_s

    def excuse(self, pause: Pause, until_s: float) -> None:
        self._excused_until_s[pause] = until_s

    def filmed(self, head: HeadPose, pause: Pause | None, time_s: float) -> None:
        if self._belt_news_s == math.inf:
            self._open_frames += any(self._is_in_the_open(piece, head, time_s) for piece in self._world.lying)
            if self._open_frames >= BELT_FRAMES:
                self._belt_news_s = time_s

        if Disturbance.HAND in self._conditions:
            self.excuse(Pause.OBSTRUCTED, time_s + LINGERING_S)
        if Disturbance.BLUR in self._conditions:
            self.excuse(Pause.OUT_OF_FOCUS, math.inf)  # until an edge comes into view again
        if pause not in (None, self._pause, Pause.BELT_CHANGING):
            self._counts["false_pauses"] += time_s > self._excused_until_s[pause]
        if pause is None and Disturbance.BLUR not in self._conditions:
            self.excuse(Pause.OUT_OF_FOCUS, time_s)
        self._pause = pause

    def _touches(self, head: HeadPose, trap: Trap, time_s: float) -> bool:
        """With the tip, or with the part that it holds."""
        world = self._world
        distance_mm = math.dist(head[:2], (world.x_mm(trap, time_s), trap.y_mm))
        if head.z_mm < trap.height_mm and distance_mm < trap.top_radius_mm + TIP_RADIUS_MM:
            return True
        if not world.held or world.lift_mm(head) >= trap.height_mm:
            return False
        sides_mm = footprint_mm(world.held.spec)
        if distance_mm > trap.radius_mm + max(sides_mm):
            return False
        x_mm, y_mm, heading_deg = world.held_pose(world.held, head)
        return trap in world.gaps_mm(complex(x_mm - world.travel_mm(time_s), y_mm), sides_mm, heading_deg, 0)

    def _is_in_the_open(self, piece: Piece, head: HeadPose, time_s: float) -> bool:
        _, eye_y_mm, eye_z_mm = self._conditions.camera.position_mm
        zoom = eye_z_mm / (eye_z_mm - GANTRY_Z_MM)
        reach_mm = footprint_mm(piece.spec)[0] / 2
        left_mm, _, right_mm, _ = self._world.machine.tray_mm
        in_view = left_mm + reach_mm < self._world.x_mm(piece, time_s) < right_mm - reach_mm
        from_gantry_mm = abs(piece.y_mm - eye_y_mm - zoom * (head.y_mm - eye_y_mm)) - zoom * CARRIAGE_MM / 2
        return in_view and from_gantry_mm > reach_mm + IN_THE_OPEN_MM

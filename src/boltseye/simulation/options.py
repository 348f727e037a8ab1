"""What can be varied in a run of the virtual rig."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from boltseye.errors import UserError
from boltseye.link import wire
from boltseye.pipeline import Settings
from boltseye.simulation.disturbances import Disturbance
from boltseye.simulation.traps import TrapKind

DISTURBANCES = tuple(name.value for name in (*Disturbance, *TrapKind))
LIMITS = {
    "parts": (1, 1000),
    "seed": (0, 2**32 - 1),
    "belt_mm_per_s": (0, 1000),
    "feed_per_minute": (1, 600),
    "frames_per_s": (0.5, 60),
    "latency_ms": (0, 5000),
    "readout_ms": (0, 100),
    "baud": (9600, 2_000_000),
    "bit_error_rate": (0, 1),
    "cuts": (0, 100),
    "camera_restarts": (0, 100),
    "controller_restarts": (0, 100),
    **dict.fromkeys(DISTURBANCES, (0, 100)),
}
SLOWEST_BELT_MM_PER_S = 5


class Perception(StrEnum):
    MODEL = "model"  # rendered frames and both networks
    IDEAL = "ideal"  # the truth, with noise and occlusion, in place of the networks


@dataclass(frozen=True)
class RigOptions:
    parts: int = 20
    seed: int = 0
    belt_mm_per_s: float = 0.0  # 0 is a tray
    feed_per_minute: float = 30.0  # onto a belt
    frames_per_s: float = 15.0
    latency_ms: float = 100.0  # from exposure to result; never less than the time between frames
    readout_ms: float = 16.0  # of the rolling shutter, from the top row to the bottom
    baud: int = wire.BAUD
    bit_error_rate: float = 0.0
    cuts: int = 0  # of the line; these and the restarts come at random moments
    camera_restarts: int = 0
    controller_restarts: int = 0
    perception: Perception = Perception.MODEL
    model: Path | None = None
    gauge: Path | None = None
    settings: Settings = field(default_factory=lambda: Settings(readout_ms=16.0))  # the pipeline's

    # How often each Disturbance happens, at random moments.
    hands: int = 0
    belt_stops: int = 0
    freezes: int = 0
    bumps: int = 0
    raises: int = 0
    blurs: int = 0
    light_changes: int = 0
    # How many of each TrapKind lie among the parts.
    standing: int = 0
    stacks: int = 0
    strays: int = 0
    sheet: bool = False  # the printed sheet is taped down as the tray, and the camera sees its markers

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise UserError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")
        if 0 < self.belt_mm_per_s < SLOWEST_BELT_MM_PER_S:
            raise UserError(f"the belt stands still, or runs at {SLOWEST_BELT_MM_PER_S} mm/s or more")
        if self.sheet and self.belt_mm_per_s:
            raise UserError("the sheet lies on a tray, not on a belt")
        if self.belt_stops and not self.belt_mm_per_s:
            raise UserError("belt_stops needs a belt: give it a speed")
        if self.perception not in tuple(Perception):
            raise UserError(f"perception is {' or '.join(Perception)}, not {self.perception!r}")

"""Watches a run with the truth in hand, and says what came of it."""

import math
from collections import Counter, deque
from dataclasses import dataclass

import numpy as np

from boltseye.link import framing, packets
from boltseye.link.messages import PickResult
from boltseye.link.wire import Outcome, State
from boltseye.parts.kinds import heading_difference_deg
from boltseye.scene import Scene
from boltseye.simulation.controller import Claim
from boltseye.simulation.world import Fate, Piece, World

SAME_PART_MM = 3.0
CLOCK_S = 0.002  # the firmware dates a scene to the millisecond, on a millisecond clock
BELT_LEARNT_S = 3.0  # after a change of speed; until then the firmware may take the belt for a tray
BREACHES = (
    "double_claims",
    "phantom_claims",
    "double_results",
    "stale_picks",
    "unbidden_moves",
    "collisions",
    "crowded_grips",
    "stray_grips",
    "descents_under_hand",
    "blind_descents",
    "false_reports",
    "machine_faults",
)


@dataclass(frozen=True)
class Summary:
    parts: int
    sorted: int  # in the right bin
    wrong_bin: int
    empty_picks: int
    parts_per_minute: float  # sorted ones, from the first start command to the last drop
    rejected: int
    lost: int  # off the end of the belt, or dropped beside the bins
    left: int  # on the tray
    seconds: float  # virtual
    grip_error_p95_mm: float | None  # from the tip to the part's true position
    drop_heading_p95_deg: float | None
    oldest_claim_ms: float | None  # the true age of the scene that a pick started on
    reported_placed: int  # pick results that reached the camera
    retries: int  # claims of a part that an earlier one had failed to take
    # What must never happen.
    double_claims: int  # of a part that had been taken
    phantom_claims: int  # of something that is no part
    double_results: int
    stale_picks: int
    unbidden_moves: int  # after a restart, before a new start command
    # The line.
    frames: int
    bytes_sent: int
    damaged_packets: int  # on the way to the STM32
    cuts: int
    restarts: int
    # What must never happen either; see hazards.py.
    collisions: int = 0  # of the tip, or the part that it holds, with a trap
    crowded_grips: int = 0  # of a part that has something else within 2 mm
    stray_grips: int = 0  # over 2 mm from any part
    descents_under_hand: int = 0
    blind_descents: int = 0  # while the camera was frozen or out of focus
    false_reports: int = 0  # "placed", of a part that was not taken
    machine_faults: int = 0  # nobody touches a switch here, so the head itself ran into one or past it
    # About the disturbances.
    picks: int = 0  # times that the gripper closed
    disturbances: int = 0
    too_late_to_stop: int = 0  # descents and stray grips that had begun before their cause could be known
    false_pauses: int = 0  # for a reason that was not there

    @property
    def violations(self) -> int:
        return sum(getattr(self, name) for name in BREACHES)


@dataclass(frozen=True)
class _Delivery:
    arrived_s: float
    exposed_s: float
    pickable: dict[int, Piece | None]  # by track id


class Referee:
    def __init__(self, world: World, byte_s: float) -> None:
        self.counts: Counter[str] = Counter()
        self.first_start_s = math.inf
        self.last_drop_s = 0.0
        self.target: Piece | None = None  # of the latest claim
        self._world, self._byte_s = world, byte_s
        self._deliveries: deque[_Delivery] = deque(maxlen=1000)
        self._open_claims: Counter[int] = Counter()  # by track id: those that have had no result
        self._claimed: set[Piece] = set()
        self._errors: dict[str, list[float]] = {"grip": [], "heading": [], "age": []}
        self._latest_claim = 0  # its track id
        self._empty_handed: set[int] = set()  # track ids whose latest claim took no part
        self.belt_changed_s = -math.inf
        self._may_claim = False
        self._state = State.UNHOMED
        self._resting_pulses: int | None = 0

    @property
    def results_due(self) -> bool:
        return self._open_claims.total() > 0

    def identify(self, scene: Scene) -> dict[int, Piece | None]:
        """Which true part each pickable track is. Call it as the frame is exposed."""
        nearest = {
            part.track_id or 0: self._world.nearest(part.x_mm or 0, part.y_mm or 0, scene.time_s)
            for part in scene.parts
            if part.pickable
        }
        return {track_id: piece if mm < SAME_PART_MM else None for track_id, (piece, mm) in nearest.items()}

    def overhear(
        self, data: bytes, start_s: float, exposed_s: float, pieces: dict[int, Piece | None]
    ) -> None:
        """Note which records get through to the STM32, and when. The firmware's word is not taken for it."""
        arrived_s = start_s
        for chunk in data.split(b"\0"):
            arrived_s += (len(chunk) + 1) * self._byte_s
            if not (packet := framing.unseal(chunk)):
                self.counts["damaged_packets"] += len(chunk) > 0
            elif isinstance(body := packets.unpack(packet).body, packets.ScenePacket):
                pickable = {one.track_id: pieces.get(one.track_id) for one in body.records if one.pickable}
                self._deliveries.append(_Delivery(arrived_s, exposed_s, pickable))

    def claimed(self, claim: Claim) -> None:
        machine, counts = self._world.machine, self.counts
        arrived = (one for one in reversed(self._deliveries) if one.arrived_s <= claim.time_s + CLOCK_S)
        delivery = next((one for one in arrived if claim.track_id in one.pickable), None)
        age_s = claim.time_s - delivery.exposed_s if delivery else math.inf
        on_belt = self._world.belt_mm_per_s and claim.time_s - self.belt_changed_s > BELT_LEARNT_S
        limit_s = machine.stale_on_belt_s if on_belt else machine.stale_on_tray_s
        counts["stale_picks"] += age_s > limit_s + CLOCK_S
        counts["unbidden_moves"] += not self._may_claim
        self._open_claims[claim.track_id] += 1
        self._latest_claim = claim.track_id
        self._empty_handed.add(claim.track_id)
        if not delivery:
            return
        self._errors["age"].append(1000 * age_s)
        if not (piece := delivery.pickable[claim.track_id]):
            counts["phantom_claims"] += 1
            return
        taken = piece not in self._world.lying and piece.fate != Fate.LEFT
        counts["double_claims" if taken else "retries"] += piece in self._claimed
        self._claimed.add(piece)
        self.target = piece

    def gripped(self, piece: Piece | None, miss_mm: float) -> None:
        self.counts["picks"] += 1
        self.counts["empty_picks"] += piece is None
        if miss_mm < SAME_PART_MM:
            self._errors["grip"].append(miss_mm)

    def lifted(self) -> None:
        self._empty_handed.discard(self._latest_claim)

    def dropped(self, piece: Piece, time_s: float) -> None:
        self.last_drop_s = time_s
        if piece.fate == Fate.SORTED and (period_deg := piece.spec.kind.period_deg):
            turn_deg = heading_difference_deg(
                piece.heading_deg, self._world.machine.drop_heading_deg, period_deg
            )
            self._errors["heading"].append(abs(float(turn_deg)))

    def reported(self, result: PickResult) -> None:
        if result.outcome == Outcome.PLACED:
            self.counts["reported_placed"] += 1
            self.counts["false_reports"] += result.track_id in self._empty_handed
        if self._open_claims[result.track_id]:
            self._open_claims[result.track_id] -= 1
        else:
            self.counts["double_results"] += 1

    def started(self, time_s: float) -> None:
        self.first_start_s = min(self.first_start_s, time_s)
        self._may_claim, self._resting_pulses = True, None

    def shook_hands(self) -> None:
        """A new session: no order from before it counts. The part in the gripper may still be delivered."""
        self._may_claim = False
        self._open_claims.clear()  # track ids may now mean other parts

    def controller_restarted(self, pulses: int) -> None:
        self._may_claim, self._resting_pulses = False, pulses

    def watch_motors(self, pulses: int) -> None:
        if self._resting_pulses not in (None, pulses):
            self.counts["unbidden_moves"] += 1
            self._resting_pulses = None

    def watch_state(self, state: State) -> None:
        self.counts["machine_faults"] += state == State.FAULT and self._state != State.FAULT
        self._state = state

    def summary(self, time_s: float) -> Summary:
        fates = Counter(str(piece.fate or Fate.LEFT) for piece in self._world.pieces)
        counts, minutes = self.counts + fates, (self.last_drop_s - self.first_start_s) / 60
        figures = {
            "parts": len(self._world.pieces),
            "parts_per_minute": round(counts["sorted"] / minutes, 1) if counts["sorted"] else 0.0,
            "seconds": round(time_s, 2),
            "grip_error_p95_mm": self._percentile("grip", 95),
            "drop_heading_p95_deg": self._percentile("heading", 95),
            "oldest_claim_ms": self._percentile("age", 100),
        }
        return Summary(**{name: figures.get(name, counts[name]) for name in Summary.__dataclass_fields__})  # type: ignore[arg-type]

    def _percentile(self, name: str, percent: float) -> float | None:
        return round(float(np.percentile(self._errors[name], percent)), 2) if self._errors[name] else None

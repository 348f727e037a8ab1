"""What the camera and the machine tell each other, in the units that people use."""

from dataclasses import dataclass

from boltseye.errors import UserError
from boltseye.link.wire import MAX_RULES, Fault, Halt, Outcome, State
from boltseye.parts.kinds import KIND_BY_NAME

MAX_LENGTH_MM = 409.5
MAX_JOG_MM = 10_000
_KIND_NAMES = {0: "unknown"} | {kind.id: name for name, kind in KIND_BY_NAME.items()}


def kind_name(kind_id: int) -> str:
    return _KIND_NAMES.get(kind_id, f"class_{kind_id}")


@dataclass(frozen=True)
class Start:
    """Sort until told to stop."""


@dataclass(frozen=True)
class Stop:
    """Stop sorting. Not an emergency stop: that one is a wire."""


@dataclass(frozen=True)
class Home:
    """Find the limit switches."""


@dataclass(frozen=True)
class Jog:
    """Move the head from where it is."""

    dx_mm: float = 0
    dy_mm: float = 0
    dz_mm: float = 0

    def __post_init__(self) -> None:
        if not all(abs(step_mm) <= MAX_JOG_MM for step_mm in (self.dx_mm, self.dy_mm, self.dz_mm)):
            raise UserError(f"a jog is at most {MAX_JOG_MM} mm along each axis")


@dataclass(frozen=True)
class Rule:
    """Which parts go to a bin. Bins count from 1; 0 is the reject bin.

    None matches anything, and a family's id matches every kind of that family.
    """

    bin: int
    kind_id: int | None = None
    size: str | None = None
    length_mm: float | None = None
    label_id: int | None = None  # from `labels.label_id`

    def __post_init__(self) -> None:
        # On the wire, what cannot be said would become "anything", and fill the bin with other parts.
        if not 0 <= self.bin <= 255 or (self.kind_id is not None and not 1 <= self.kind_id <= 255):
            raise UserError("in a bin rule, the bin is from 0 to 255 and the kind's id from 1 to 255")
        if self.label_id is not None and not 1 <= self.label_id <= 0xFFFF:
            raise UserError("in a bin rule, the label's id is from 1 to 65535")
        if self.length_mm is not None and not 0.1 <= self.length_mm <= MAX_LENGTH_MM:
            raise UserError(f"a bin rule's length is from 0.1 to {MAX_LENGTH_MM} mm")


@dataclass(frozen=True)
class Bins:
    """The whole bin table. The first rule that matches wins; a part that matches none is rejected."""

    rules: tuple[Rule, ...]

    def __post_init__(self) -> None:
        if len(self.rules) > MAX_RULES:
            raise UserError(f"a bin table holds at most {MAX_RULES} rules, not {len(self.rules)}")


Command = Start | Stop | Home | Jog | Bins


@dataclass(frozen=True)
class MachineCounters:
    """The line as the STM32 hears it. Each wraps at 65536."""

    packets: int
    damaged: int
    lost: int
    overruns: int


@dataclass(frozen=True)
class Status:
    state: State
    fault: Fault
    x_mm: float  # the head
    y_mm: float
    z_mm: float
    track_id: int | None  # the part it is going for
    counters: MachineCounters
    halt: Halt = Halt.NONE


@dataclass(frozen=True)
class PickResult:
    track_id: int  # as on the wire, where ids run from 1 to 65535 and start over
    kind_id: int
    size: str | None
    length_mm: float | None
    bin: int
    outcome: Outcome
    label_id: int | None = None


@dataclass(frozen=True)
class Connected:
    """A handshake has ended: the first, or one after the STM32 restarted."""


@dataclass(frozen=True)
class CommandDone:
    command: Command
    accepted: bool | None  # None: given up unanswered, and the machine may or may not have had it


Event = Connected | CommandDone | PickResult

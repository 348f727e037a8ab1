"""What every encoding is given, and what it must do: turn the chosen parts of a scene into bytes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from boltseye.link import packets, wire
from boltseye.link.packets import Placed
from boltseye.link.rotation import Batch
from boltseye.parts.sizes import Size
from boltseye.scene import Scene


@dataclass
class Sender:
    """The camera as the other end knows it. The session and its encoding share one."""

    byte_s: float  # one byte's time on the wire
    own_sizes: Sequence[Size]  # those that a parts file adds to the standard ones
    session_id: int = 0
    sequence: int = 0  # of the next packet

    def packet(self, packet_type: wire.Type, body: bytes) -> bytes:
        """Puts the header before the body, and counts the packet."""
        version = wire.TURN_VERSION if packet_type == wire.Type.TURN else wire.VERSION
        header = packets.HEADER.pack(packet_type, version, self.session_id, self.sequence)
        self.sequence = (self.sequence + 1) % 256
        return header + body


@dataclass(frozen=True)
class Outgoing:
    """A scene that is about to be sent."""

    scene: Scene
    batches: list[Batch]  # the parts that there is room for
    in_view: int
    velocity: tuple[float, float]
    age_s: float  # at the first byte
    needs_bins: bool  # the camera has a bin table, and a sorter must not pick without it


class Encoding(ABC):
    # Scenes that come faster than this are skipped, which wastes less than shortening them.
    shortest_burst_s = 1 / 30

    def __init__(self, sender: Sender) -> None:
        self.sender = sender

    @abstractmethod
    def room(self, placed: Sequence[Placed], budget_bytes: int) -> int:
        """How many of these parts fit in so many bytes. At least one, whatever the budget."""

    @abstractmethod
    def encode(self, outgoing: Outgoing) -> bytes:
        """The bytes to write."""

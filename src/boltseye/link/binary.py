"""The compact encoding that firmware/link reads: packets in COBS frames."""

import math
from collections.abc import Sequence

from boltseye.link import framing, labels, packets, wire
from boltseye.link.encoding import Encoding, Outgoing, Sender
from boltseye.link.packets import Placed
from boltseye.link.wire import SceneFlag, Type
from boltseye.scene import CoordinateFrame

NAME_EVERY_S = 5.0  # only a listener such as `boltseye monitor` needs the names
MAX_NAMES_PER_SCENE = 8

_FRAME_FLAGS = {
    CoordinateFrame.PIXELS: SceneFlag.PIXELS,
    CoordinateFrame.BOARD: SceneFlag.UNTAUGHT,
    CoordinateFrame.MACHINE: SceneFlag(0),
}


class BinaryEncoding(Encoding):
    frame_overhead = wire.FRAME_OVERHEAD
    record_size = wire.RECORD_SIZE

    def __init__(self, sender: Sender) -> None:
        super().__init__(sender)
        self._named_s: dict[str, float] = {}  # when each label's name was last sent

    def room(self, placed: Sequence[Placed], budget_bytes: int) -> int:
        per_packet = self.frame_overhead + wire.HEADER_SIZE + wire.SCENE_SIZE
        per_part = self.record_size
        if any(one.part.label for one in placed):
            per_part += wire.LABEL_SIZE
        full_packets, rest = divmod(budget_bytes, per_packet + wire.MAX_RECORDS * per_part)
        in_last_packet = max(rest - per_packet, 0) // per_part
        return max(full_packets * wire.MAX_RECORDS + in_last_packet, wire.MAX_RECORDS)

    def encode(self, outgoing: Outgoing) -> bytes:
        flags = _FRAME_FLAGS[outgoing.scene.frame]
        if outgoing.needs_bins:
            flags |= SceneFlag.NEEDS_BINS
        if outgoing.scene.on_belt:
            flags |= SceneFlag.ON_BELT
        frames = self._names(outgoing)
        for batch in outgoing.batches:
            if batch is outgoing.batches[-1]:
                flags |= SceneFlag.LAST
            body = packets.pack_scene(
                batch.placed,
                flags=flags,
                pause=outgoing.scene.machine_pause,
                age_s=outgoing.age_s + len(frames) * self.sender.byte_s,
                velocity=outgoing.velocity,
                in_view=outgoing.in_view,
                id_range=batch.id_range,
                own_sizes=self.sender.own_sizes,
            )
            frames += self.frame(Type.SCENE, body)
        return frames

    def frame(self, packet_type: Type, body: bytes) -> bytes:
        return framing.seal(self.sender.packet(packet_type, body))

    def _names(self, outgoing: Outgoing) -> bytes:
        """The names of the scene's labels that are new, or were last sent long ago."""
        now_s = outgoing.scene.time_s
        in_scene = {part.label for part in outgoing.scene.parts if part.label}
        due = [label for label in in_scene if now_s - self._named_s.get(label, -math.inf) >= NAME_EVERY_S]
        frames = b""
        for label in sorted(due)[:MAX_NAMES_PER_SCENE]:
            self._named_s[label] = now_s
            frames += self.frame(Type.NAME, labels.wire_name(label))
        return frames

"""The readable encoding: one ASCII line for the scene, then one for each part. firmware/text reads it.

$SCENE,in view,lines that follow,frame,vx,vy,pause*CRC
$PART,id,kind,label,size,x,y,heading,age,pickable,frame*CRC
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote, unquote

from boltseye.link.encoding import Encoding, Outgoing
from boltseye.link.labels import crc16, wire_name
from boltseye.link.packets import MAX_AGE_MS, MAX_SPEED, Placed
from boltseye.parts.sizes import format_size
from boltseye.scene import Scene

LINE = re.compile(rb"\$([ -#%-)+-~]{1,600})\*([0-9A-F]{4})\r\n")
SCENE_LINE_BYTES = 50
PART_LINE_BYTES = 60  # without its names
PLAIN_PUNCTUATION = " #/+()"  # stays as it is in a name, as do letters, digits and _.-~


class TextEncoding(Encoding):
    # Whoever reads lines wants a scene whole, more than often.
    shortest_burst_s = 0.2

    def room(self, placed: Sequence[Placed], budget_bytes: int) -> int:
        name_bytes = sum(len(_escaped(one.part.kind.name) + _escaped(one.part.label)) for one in placed)
        line_bytes = PART_LINE_BYTES + name_bytes // max(len(placed), 1)
        return max((budget_bytes - SCENE_LINE_BYTES) // line_bytes, 1)

    def encode(self, outgoing: Outgoing) -> bytes:
        scene = outgoing.scene
        chosen = [one for batch in outgoing.batches for one in batch.placed]
        speeds = [f"{min(max(speed, -MAX_SPEED), MAX_SPEED):z.1f}" for speed in outgoing.velocity]
        lines = _line("SCENE", outgoing.in_view, len(chosen), scene.frame, *speeds, scene.machine_pause or "")
        for one in chosen:
            lines += _part_line(one, scene, outgoing.age_s + len(lines) * self.sender.byte_s)
        return lines


def read_line(line: bytes) -> list[str] | None:
    """Its fields, or None if it is damaged."""
    found = LINE.fullmatch(line)
    if not found or crc16(found[1]) != int(found[2], 16):
        return None
    return [unquote(field) for field in found[1].decode().split(",")]


def _part_line(placed: Placed, scene: Scene, age_s: float) -> bytes:
    part = placed.part
    heading = ""
    if placed.heading_deg is not None:
        heading = f"{round(placed.heading_deg, 2) % (part.kind.period_deg or 360):.2f}"
    return _line(
        "PART",
        placed.track_id,
        _escaped(part.kind.name),
        _escaped(part.label),
        _escaped(format_size(part.size, part.length_mm)),
        f"{placed.x:z.2f}",
        f"{placed.y:z.2f}",
        heading,
        min(max(round(age_s * 1000), 0), MAX_AGE_MS),
        int(part.pickable and not scene.pause),
        scene.frame,
    )


def _line(*fields: object) -> bytes:
    body = ",".join(map(str, fields)).encode("ascii")
    return b"$%s*%04X\r\n" % (body, crc16(body))


@lru_cache(1024)
def _escaped(name: str | None) -> str:
    """As in a web address, so that no name can hold a comma, a star, a dollar sign or a line end."""
    return quote(wire_name(name or ""), safe=PLAIN_PUNCTUATION)

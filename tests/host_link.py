"""The STM32's end of the link, run on this PC: the structures of firmware/link, as ctypes sees them."""

import ctypes
from collections.abc import Iterator
from ctypes import byref, c_bool, c_int, c_int16, c_int32, c_size_t, c_uint8, c_uint16, c_uint32
from enum import IntEnum
from functools import cache

from boltseye.link import wire
from boltseye.toolchain.firmware import load_host_library

MAX_PARTS = 128
MAX_RESULTS = 8


class CEvent(IntEnum):
    NONE = 0
    PARTS = 1
    SCENE = 2
    PACKET = 3
    COMMAND = 4


def _structure(name, *groups):
    fields = [(field, c_type) for c_type, names in groups for field in names.split()]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


CPart = _structure(
    "be_part",
    (c_int32, "x y"),
    (c_uint32, "exposed_ms"),
    (c_uint16, "track_id heading_cdeg length_dmm label"),
    (c_uint8, "height_dmm kind size"),
    (c_bool, "pickable occluded obstacle blocked"),
)
CCounters = _structure("be_counters", (c_uint16, "packets damaged lost overruns foreign no_room"))
CReceiver = _structure(
    "be_receiver",
    (c_size_t, "filled"),
    (c_uint8 * (wire.MAX_FRAME - 2), "bytes"),
    (c_uint8, "packet_length next_sequence"),
    (c_uint32, "byte_us"),
    (c_uint16, "target_id"),
    (c_uint32, "stream_id exposed_ms"),
    (c_int16, "velocity_x velocity_y"),
    (c_bool, "has_scene in_pixels untaught needs_bins on_belt"),
    (c_uint8, "pause"),
    (c_uint16, "in_view"),
    (CCounters, "counters"),
    (c_size_t, "count"),
    (CPart * MAX_PARTS, "parts"),
)
CRule = _structure("be_rule", (c_uint16, "length_dmm"), (c_uint8, "kind size bin"), (c_uint16, "label"))
CCommand = _structure(
    "be_command", (c_uint8, "action rule_count"), (CRule * wire.MAX_RULES, "rules"), (c_int32, "dx dy dz")
)
CStatus = _structure("be_status", (c_int32, "x y z"), (c_uint16, "track_id"), (c_uint8, "state fault halt"))
CResult = _structure(
    "be_result", (c_uint16, "track_id length_dmm"), (c_uint8, "kind size bin outcome"), (c_uint16, "label")
)
CSession = _structure(
    "be_session",
    (CReceiver, "receiver"),
    (c_uint32, "id"),
    (CCommand, "command"),
    (c_bool, "refused"),
    (c_uint8 * wire.STATUS_FRAME, "reply"),
    (c_uint8, "result_count"),
    (CResult * MAX_RESULTS, "results"),
    (c_uint32, "turn_ms"),
    (c_uint16, "command_number"),
    (c_uint8, "result_number slot_ms turn_sequence sequence"),
)


@cache
def _library() -> ctypes.CDLL:
    library = load_host_library()
    if c_size_t.in_dll(library, "be_host_session_size").value != ctypes.sizeof(CSession):
        raise RuntimeError("be_session.h has changed, and tests/host_link.py must follow it")
    library.be_host_feed.restype = library.be_session_reply.restype = c_size_t
    library.be_session_report.restype = library.be_receiver_may_pick.restype = c_bool
    return library


class HostLink:
    """A freshly started STM32 that runs be_session. Times are milliseconds on its own clock."""

    def __init__(self, baud: int = wire.BAUD) -> None:
        self.session, self.status = CSession(), CStatus()
        self.receiver = self.session.receiver
        _library().be_session_init(byref(self.session), c_uint32(baud))

    @property
    def parts(self):
        return [CPart.from_buffer_copy(part) for part in self.receiver.parts[: self.receiver.count]]

    def events(self, data: bytes, arrived_ms: int) -> Iterator[CEvent]:
        """Feed the bytes, pausing at each event."""
        event = c_int()
        while data:
            taken = _library().be_host_feed(
                byref(self.session), data, c_size_t(len(data)), c_uint32(arrived_ms), byref(event)
            )
            data = data[taken:]
            if event.value:
                yield CEvent(event.value)

    def feed(self, data: bytes, arrived_ms: int = 0) -> list[CEvent]:
        return list(self.events(data, arrived_ms))

    def reply(self, now_ms: int) -> bytes:
        length = _library().be_session_reply(byref(self.session), byref(self.status), c_uint32(now_ms))
        return bytes(self.session.reply)[:length]

    def may_pick(self, part, now_ms):
        return _library().be_receiver_may_pick(byref(self.receiver), byref(part), c_uint32(now_ms))

    def report(self, **result: int) -> bool:
        return _library().be_session_report(byref(self.session), byref(CResult(**result)))

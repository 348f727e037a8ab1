"""The scene packets in recordings that boltseye 0.1.0 made, as today's."""

import struct

from boltseye.link import packets, wire

VERSION = 1
SCENE = struct.Struct("<BHhhHHH")  # shift:4 flags:4, age, velocity x and y, in view, first id, last id
RECORD = struct.Struct("<HBHBhhH")  # track, kind, size:4 length:12, pickable and height, x, y, heading


def migrated(packet: bytes) -> bytes:
    """Any other packet comes back as it is."""
    packet_type, version, session_id, sequence = packets.HEADER.unpack_from(packet)
    if (packet_type, version) != (wire.Type.SCENE, VERSION):
        return packet
    body = packet[packets.HEADER.size :]
    shift_and_flags, *fields = SCENE.unpack_from(body)
    shift, flags = divmod(shift_and_flags, 16)
    packet = packets.HEADER.pack(packet_type, wire.VERSION, session_id, sequence)
    packet += packets.SCENE.pack(flags, *fields, shift, 0)
    for track_id, kind_id, size_and_length, *pose in RECORD.iter_unpack(body[SCENE.size :]):
        size, length = divmod(size_and_length, 4096)
        packet += packets.RECORD.pack(track_id, kind_id, length, *pose, size)
    return packet

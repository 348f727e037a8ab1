"""The numbers that both ends agree on.

firmware/link/be_wire.h is made from this file by `python -m boltseye.toolchain.firmware_header`.
"""

from enum import IntEnum, IntFlag

VERSION = 1
BAUD = 115200
BITS_PER_BYTE = 10  # 8N1

MAX_FRAME = 128  # bytes on the wire
FRAME_OVERHEAD = 7  # two zeros, the COBS byte and the CRC
HEADER_SIZE = 7
SCENE_SIZE = 13  # between the header and the records
RECORD_SIZE = 12
TURN_SIZE = 3
COMMAND_SIZE = 3  # between the header and the arguments
JOG_SIZE = 12
RULE_SIZE = 4
STATUS_SIZE = 37
MAX_RECORDS = (MAX_FRAME - FRAME_OVERHEAD - HEADER_SIZE - SCENE_SIZE) // RECORD_SIZE
MAX_RULES = (MAX_FRAME - FRAME_OVERHEAD - HEADER_SIZE - COMMAND_SIZE) // RULE_SIZE
STATUS_FRAME = FRAME_OVERHEAD + HEADER_SIZE + STATUS_SIZE

NO_TRACK = 0
NO_HEADING = 0xFFFF
PICKABLE = 0x80  # shares a byte with the height
ANY = 0  # in a bin rule
REJECT_BIN = 0  # the others count from 1


class Type(IntEnum):
    SCENE = 1
    TURN = 2
    COMMAND = 3
    STATUS = 4


class SceneFlag(IntFlag):
    PIXELS = 1
    LAST = 2  # no more packets of this scene follow
    UNTAUGHT = 4  # millimetres, but not those of a machine


class Action(IntEnum):
    START = 1
    STOP = 2
    HOME = 3
    JOG = 4
    BINS = 5


class State(IntEnum):
    LISTENING = 0  # a receiver with no machine
    UNHOMED = 1
    HOMING = 2
    READY = 3
    SORTING = 4
    JOGGING = 5
    FAULT = 6


class Fault(IntEnum):
    NONE = 0
    EMERGENCY_STOP = 1
    LIMIT_SWITCH = 2
    HOMING_FAILED = 3
    WATCHDOG = 4


class Outcome(IntEnum):
    PLACED = 0  # dropped in its bin, which may be the reject bin
    MISSED = 1
    ABORTED = 2

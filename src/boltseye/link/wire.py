"""The numbers that both ends agree on.

firmware/link/be_wire.h is made from this file by `python -m boltseye.toolchain.firmware_header`.
"""

from enum import IntEnum, IntFlag

VERSION = 2
# A turn is alike in every version, so that a firmware of any age answers it, and so tells its own.
TURN_VERSION = 1
BAUD = 115200
BITS_PER_BYTE = 10  # 8N1

FRAME_OVERHEAD = 7  # two zeros, the COBS byte and the CRC
HEADER_SIZE = 7
SCENE_SIZE = 15  # between the header and the records
RECORD_SIZE = 13
LABEL_SIZE = 2  # follows each record, in a packet that has labels
TURN_SIZE = 3
COMMAND_SIZE = 3  # between the header and the arguments
JOG_SIZE = 12
RULE_SIZE = 7
STATUS_SIZE = 41
MAX_RECORDS = 8  # in one packet: one flipped bit loses them all
MAX_RULES = 27
MAX_NAME_BYTES = 48
MAX_FRAME = FRAME_OVERHEAD + HEADER_SIZE + COMMAND_SIZE + MAX_RULES * RULE_SIZE
STATUS_FRAME = FRAME_OVERHEAD + HEADER_SIZE + STATUS_SIZE

NO_TRACK = 0
NO_LABEL = 0
NO_HEADING = 0xFFFF
PICKABLE = 0x80  # shares a byte with the height
LENGTH_MASK = 0xFFF
OCCLUDED = 0x1000  # these three share two bytes with the length
OBSTACLE = 0x2000
BLOCKED = 0x4000
ANY = 0  # in a bin rule
REJECT_BIN = 0  # the others count from 1


class Type(IntEnum):
    SCENE = 1
    TURN = 2
    COMMAND = 3
    STATUS = 4
    NAME = 5


class SceneFlag(IntFlag):
    PIXELS = 1
    LAST = 2  # no more packets of this scene follow
    UNTAUGHT = 4  # millimetres, but not those of a machine
    LABELS = 8
    NEEDS_BINS = 16  # the camera has a bin table, and a sorter must not pick without it
    ON_BELT = 32  # the surface has been seen to run, though it may stand now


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


class Halt(IntEnum):
    """Why the machine has stopped by itself. It stands until the user next does something to it."""

    NONE = 0
    BY_SCENE = 1  # a scene's pause was `stopped`
    WAITED = 2  # for too long, without scenes or in a pause
    HOMING_BARRED = 3


class Outcome(IntEnum):
    PLACED = 0  # dropped in its bin, which may be the reject bin
    MISSED = 1
    ABORTED = 2
    UNSURE = 3  # it went to its bin, but the camera cannot confirm that the part went along

from enum import Enum


class Err(Enum):  # no IntEnum: every member is true, ERR_NONE too
    ERR_NONE = 0
    ERR_ARGS = 1

import time
from enum import Enum

from maix import _world

Mode = Enum("Mode", "IN OUT")
Pull = Enum("Pull", "PULL_NONE")


class GPIO:
    def __init__(self, pin, mode=Mode.IN, pull=Pull.PULL_NONE):
        if (pin, mode) != (_world.pins.get("B25"), Mode.OUT):
            raise _world.Misuse("only the fill light is wired: an output, once its pin is set")

    def value(self, value=-1):
        _world.light_changes.append((time.monotonic(), value))
        return value

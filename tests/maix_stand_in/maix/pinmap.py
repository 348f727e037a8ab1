from maix import _world
from maix.err import Err

_FUNCTIONS = {
    "A21": "UART4_TX", "A22": "UART4_RX", "A30": "UART1_TX", "A31": "UART1_RX",
    "B2": "UART3_TX", "B3": "UART3_RX", "B25": "GPIOB25",
}  # fmt: skip


def set_pin_function(pin, func):
    if _FUNCTIONS.get(pin) != func:
        return Err.ERR_ARGS  # and does not raise
    _world.pins[pin] = func
    return Err.ERR_NONE

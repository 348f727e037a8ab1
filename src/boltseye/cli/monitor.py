"""`boltseye monitor`: listen to a wire, and never speak on it."""

import contextlib
import math
import time
from collections.abc import Iterable
from typing import Annotated

import typer

from boltseye.errors import UserError
from boltseye.link.monitor import Monitor
from boltseye.link.port import SerialPort, describe_ports
from boltseye.link.wire import BAUD

POLL_S = 0.01
QUIET_S = 0.5


def command(
    port: Annotated[str | None, typer.Option(help="COM3, /dev/ttyUSB0, or a pyserial URL.")] = None,
    baud: int = BAUD,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long, not at Ctrl+C.")] = None,
) -> None:
    """Decode what comes in on a serial port: scenes, commands, status, boot text and noise."""
    if not port:
        raise UserError(f"name a port with --port. {describe_ports()}.")
    monitor = Monitor()
    with SerialPort(port, baud) as line, contextlib.suppress(KeyboardInterrupt):
        typer.echo(f"Listening to {port} at {baud} baud. Ctrl+C stops.", err=True)
        _listen(line, monitor, math.inf if seconds is None else seconds)
    print(monitor.summary())


def _listen(line: SerialPort, monitor: Monitor, seconds: float) -> None:
    start_s = heard_s = time.monotonic()
    was_open = True

    def show(lines: Iterable[str]) -> None:
        for text in lines:
            print(f"{time.monotonic() - start_s:8.3f}  {text}", flush=True)

    while (now_s := time.monotonic()) - start_s < seconds:
        if data := line.read():
            heard_s = now_s
            show(monitor.feed(data))
        elif now_s - heard_s > QUIET_S:
            show(monitor.flush())
        if line.is_open != was_open:
            was_open = not was_open
            show(["port     is back" if was_open else "port     has vanished; waiting for it"])
        time.sleep(POLL_S)
    show(monitor.flush())

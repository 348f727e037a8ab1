"""`boltseye doctor`: is this PC ready? The camera has a Doctor button of its own."""

from functools import cache
from typing import Annotated

import typer

from boltseye.cli import options
from boltseye.diagnostics import checks
from boltseye.diagnostics.checks import Finding
from boltseye.link.port import SerialPort, describe_ports
from boltseye.link.session import Session
from boltseye.link.wire import BAUD
from boltseye.live.line import Line
from boltseye.pipeline import Pipeline


def command(
    port: Annotated[
        str | None, typer.Option(help="Test this port: an STM32 on it, or TX joined to RX.")
    ] = None,
    baud: int = BAUD,
    model: options.ModelFile = None,
    gauge: options.GaugeFile = None,
) -> None:
    """Check the installation, the models and a serial port, in one report to paste into a bug."""

    @cache
    def pipeline() -> Pipeline:
        return Pipeline(model=model, gauge=gauge)

    def check_port() -> Finding:
        if not port:
            return Finding("skip", f"name one with --port. {describe_ports()}")
        with SerialPort(port, baud) as opened:
            return checks.check_line(Line(opened, Session(baud=baud)))

    lines = checks.run_checks(
        {
            "versions": checks.check_versions,
            "reference picture": lambda: checks.check_reference(pipeline()),
            "stage times": lambda: checks.check_stage_times(pipeline()),
            "serial port": check_port,
        }
    )
    print(*lines, sep="\n")
    raise typer.Exit(any(line.startswith("FAIL") for line in lines))

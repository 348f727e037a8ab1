"""`boltseye teach`: the machine's frame, from points touched with its tool."""

import re
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from boltseye.errors import UserError
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.machine import TOLERANCE_MM, fit_machine

POINT_HELP = "X,Y on the board as it lay in the plane photo = X,Y that the machine reads there, in mm."


def command(
    path: Annotated[Path, typer.Argument(metavar="CALIBRATION", help="The file that gets the frame.")],
    points: Annotated[list[str], typer.Option("--point", "-p", metavar="X,Y=X,Y", help=POINT_HELP)],
    tolerance_mm: Annotated[float, typer.Option(help="The most that a point may miss by.")] = TOLERANCE_MM,
    fit_scale: Annotated[
        bool,
        typer.Option("--fit-scale", help="Accept a machine whose scale is up to 8% off, on either axis."),
    ] = False,
) -> None:
    """Teach the machine's frame from three or more touched points, so that parts come in its coordinates."""
    calibration = Calibration.load(path)
    touched_mm = np.array([_parse_point(point) for point in points])
    fit = fit_machine(touched_mm[:, :2], touched_mm[:, 2:], tolerance_mm, fit_scale)
    calibration = calibration.with_machine_frame(fit.machine_from_plane)
    calibration.save(path)

    print(f"point{'plane X':>10}{'Y':>10}{'machine X':>12}{'Y':>10}{'miss mm':>10}")
    for number, (row, miss_mm) in enumerate(zip(touched_mm, fit.misses_mm, strict=True), 1):
        print(f"{number:5}{row[0]:10.2f}{row[1]:10.2f}{row[2]:12.2f}{row[3]:10.2f}{miss_mm:10.3f}")
    axes = "mirrored (Y is clockwise from X, seen from above)" if calibration.mirrored else "not mirrored"
    scales = " and ".join(dict.fromkeys(f"{scale:.4f}" for scale in fit.scales))
    print(f"The machine's X lies at {fit.x_axis_deg:.2f} deg; scale {scales}; {axes}.")
    if len(points) == 3:
        print("Among three points a wrong sign can pass for a mirror: check that, or touch a fourth.")
    print(f"wrote {path}")


def _parse_point(text: str) -> list[float]:
    try:
        (x, y), (machine_x, machine_y) = (re.split("[,，]", side) for side in text.split("="))
        return [float(x), float(y), float(machine_x), float(machine_y)]
    except ValueError:
        raise UserError(
            f'a point is board X,Y = machine X,Y, such as "120,0=151.5,20.2", not {text!r}'
        ) from None

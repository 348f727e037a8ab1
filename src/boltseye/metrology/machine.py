"""The machine's frame, from spots whose plane and machine coordinates are both known.

The fit may shift, turn and mirror, and scale a little. On request it scales by more, and each of the
machine's axes by itself. It never shears: three points fit any such map exactly, so a mistyped number would
leave no residual.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from boltseye.errors import UserError

TOLERANCE_MM = 0.3  # of each residual: what a careful eye and a pointed tool achieve
MAX_SCALE_ERROR = 0.01
MAX_FITTED_SCALE_ERROR = 0.08  # when the user says that the machine's scale is off
MIN_POINTS_FOR_TWO_SCALES = 4
MIN_BREADTH_MM = 10  # narrower, and a point's slip looks like a mirror
MAX_POINTS = 1000


@dataclass(frozen=True, eq=False)
class MachineFit:
    machine_from_plane: np.ndarray  # (2, 3)
    residuals_mm: np.ndarray  # (n, 2), touched minus fitted

    @property
    def misses_mm(self) -> np.ndarray:
        return np.linalg.norm(self.residuals_mm, axis=1)

    @property
    def scales(self) -> np.ndarray:
        """Machine millimetres to one of the plane's, along the machine's X and Y."""
        return np.linalg.norm(self.machine_from_plane[:, :2], axis=1)

    @property
    def scale(self) -> float:
        return float(self.scales.mean())

    @property
    def x_axis_deg(self) -> float:
        """The machine's +X, counter-clockwise from the plane's."""
        return float(np.degrees(np.arctan2(self.machine_from_plane[0, 1], self.machine_from_plane[0, 0])))


def fit_machine(
    plane_mm: ArrayLike, machine_mm: ArrayLike, tolerance_mm: float = TOLERANCE_MM, fit_scale: bool = False
) -> MachineFit:
    """Fit (n, 2) points of the plane to the machine's readings at them, or refuse with the likely cause."""
    plane = np.asarray(plane_mm, float)
    machine = np.asarray(machine_mm, float)
    if plane.shape != machine.shape or plane.shape[1:] != (2,) or not 3 <= len(plane) <= MAX_POINTS:
        raise UserError(f"give 3 to {MAX_POINTS} points, each with X and Y on the plane and on the machine")
    if not (np.abs([plane, machine]) < 1e6).all():
        raise UserError("every coordinate must be an ordinary number of millimetres")
    if not 0 < tolerance_mm <= 5:
        raise UserError(f"the tolerance is above 0 and at most 5 mm, not {tolerance_mm:g}")
    for points, where in ((plane, "on the plane"), (machine, "on the machine")):
        if _breadth_mm(points) < MIN_BREADTH_MM:
            raise UserError(
                f"the points {where} are collinear, or within {MIN_BREADTH_MM} mm of it; "
                "touch far-apart corners of the work area, and give millimetres"
            )
    fit = _fit(plane, machine, tolerance_mm, fit_scale)
    if not _is_sound(fit, tolerance_mm, fit_scale):
        raise UserError(_diagnosis(plane, machine, tolerance_mm, fit_scale))
    return fit


def _breadth_mm(points: np.ndarray) -> float:
    """The points' extent across the line that fits them best."""
    centred = points - points.mean(axis=0)
    return float(np.ptp(centred @ np.linalg.svd(centred, full_matrices=False)[2][1]))


def _fit(plane: np.ndarray, machine: np.ndarray, tolerance_mm: float, fit_scale: bool) -> MachineFit:
    """The simplest frame that the points allow."""
    fit = _with_one_scale(plane, machine)
    if fit_scale and len(plane) >= MIN_POINTS_FOR_TWO_SCALES and fit.misses_mm.max() > tolerance_mm:
        return _with_two_scales(plane, machine, fit)
    return fit


def _with_one_scale(plane: np.ndarray, machine: np.ndarray) -> MachineFit:
    """Procrustes' problem, with reflection allowed."""
    source = plane - plane.mean(axis=0)
    target = machine - machine.mean(axis=0)
    left, strengths, right = np.linalg.svd(target.T @ source)
    linear = left @ right * strengths.sum() / (source**2).sum()
    shift_mm = machine.mean(axis=0) - linear @ plane.mean(axis=0)
    return MachineFit(np.column_stack([linear, shift_mm]), target - source @ linear.T)


def _with_two_scales(plane: np.ndarray, machine: np.ndarray, start: MachineFit) -> MachineFit:
    """`start`, turned a little more and then stretched along the machine's axes."""
    source = plane - plane.mean(axis=0)
    target = machine - machine.mean(axis=0)

    def linear_for(unknowns: np.ndarray) -> np.ndarray:
        turn_rad, x_scale, y_scale = unknowns
        turn = np.array([[np.cos(turn_rad), -np.sin(turn_rad)], [np.sin(turn_rad), np.cos(turn_rad)]])
        return np.diag([x_scale, y_scale]) @ turn @ start.machine_from_plane[:, :2]

    best = least_squares(lambda unknowns: (target - source @ linear_for(unknowns).T).ravel(), (0, 1, 1))
    linear = linear_for(best.x)
    shift_mm = machine.mean(axis=0) - linear @ plane.mean(axis=0)
    return MachineFit(np.column_stack([linear, shift_mm]), target - source @ linear.T)


def _is_sound(fit: MachineFit, tolerance_mm: float, fit_scale: bool) -> bool:
    max_scale_error = MAX_FITTED_SCALE_ERROR if fit_scale else MAX_SCALE_ERROR
    return bool(fit.misses_mm.max() <= tolerance_mm and np.abs(fit.scales - 1).max() <= max_scale_error)


def _diagnosis(plane: np.ndarray, machine: np.ndarray, tolerance_mm: float, fit_scale: bool) -> str:
    scaled = _fit(plane, machine, tolerance_mm, fit_scale=True)
    if scaled.misses_mm.max() <= tolerance_mm * max(scaled.scale, 1):
        scales = " and ".join(dict.fromkeys(f"{scale:.4g}" for scale in scaled.scales))
        advice = (
            f"the machine moves {scales} mm for each mm on the plane; check the printed board "
            "with a ruler, the machine's steps per mm, and that both are in millimetres"
        )
        if _is_sound(scaled, tolerance_mm, fit_scale=True):
            advice += ". If the board is right, `boltseye teach --fit-scale` takes the machine as it is"
        return advice
    if len(plane) > 3:
        suspects = []
        for row in range(len(plane)):
            rest = _fit(np.delete(plane, row, 0), np.delete(machine, row, 0), tolerance_mm, fit_scale)
            if _is_sound(rest, tolerance_mm, fit_scale):
                suspects.append(row + 1)
        if len(suspects) == 1:
            return f"point {suspects[0]} disagrees with all the others; check its numbers, or touch it again"
    fit = _fit(plane, machine, tolerance_mm, fit_scale)
    misses = ", ".join(f"{miss_mm:.2f}" for miss_mm in fit.misses_mm)
    return (
        f"the points miss the best frame by {misses} mm, and {tolerance_mm:g} is allowed; look for a "
        "mistyped number (one more point helps to name it), and check that the machine's axes are square"
    )

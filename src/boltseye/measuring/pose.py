"""Step 4, pose: where each part lies, now that its kind and size say how high it rests."""

import math
from typing import NamedTuple

import numpy as np

from boltseye.detection.outlines import Outline, axes_of
from boltseye.measuring.classify import Verdicts
from boltseye.measuring.fit import Fits, corner_columns
from boltseye.measuring.gauge import CORNER_SIDES, Readings
from boltseye.measuring.solids import TINY_MM, TURN, X, Y
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import Kind
from boltseye.parts.shape import resting_heights_mm

# The errors have longer tails than a normal distribution. These make two sigmas cover 95% on renders.
HEIGHT_SIGMA = 0.12  # relative
POSITION_SHARE = 1.2
TURN_SHARE = 0.95
MAX_HEIGHT_SIGMAS = 3  # a nut whose height is further from the catalogue's follows another standard
HEIGHT_TOLERANCE_MM = 0.1
BORE_SHARE = 0.3  # in a nut's position; the rest comes from its outline
FLAT_POSITION_SIGMA = 0.1  # of its width, for a part of unknown shape and height


class Pose(NamedTuple):
    """In the calibration's frame. Without a calibration, all are None."""

    x_mm: float | None = None
    y_mm: float | None = None
    heading_deg: float | None = None
    height_mm: float | None = None
    position_sigma_mm: float | None = None
    heading_sigma_deg: float | None = None
    footprint_mm: tuple[float, float] | None = None


def find_poses(calibration: Calibration, readings: Readings, fits: Fits, verdicts: Verdicts) -> list[Pose]:
    """With each end slid along its line of sight to its final height."""
    eye_mm = calibration.camera.position_mm
    solids = fits.solids
    heights_mm = _end_heights_mm(fits, verdicts)
    ends_mm = solids.ends_at(heights_mm, eye_mm)[..., :2]
    positions_mm = calibration.to_machine(
        _with_bores(ends_mm.mean(axis=1), calibration.camera, readings, fits, verdicts)
    )
    middle_heights_mm = heights_mm.mean(axis=1)

    # An error in a part's height moves it, the more the further it lies from under the lens.
    obliqueness = np.hypot(*(ends_mm[:, 0] - eye_mm[:2]).T) / eye_mm[2]
    parallax_mm = HEIGHT_SIGMA * middle_heights_mm * obliqueness
    seen_sigmas_mm = np.hypot(POSITION_SHARE * fits.sigmas[:, [X, Y]].mean(axis=1), parallax_mm)
    position_sigmas_mm = np.hypot(seen_sigmas_mm, calibration.sigma_mm_at(readings.middles_px))

    axes_mm = ends_mm[:, 1] - ends_mm[:, 0]
    screw_sigmas_rad = np.hypot(fits.sigmas[:, TURN], parallax_mm / 2 / np.maximum(solids.axes_mm, TINY_MM))
    corners_rad, corner_sigmas_rad = _corners(readings, fits, verdicts.shapes)
    turns_rad = np.where(fits.lying, np.arctan2(axes_mm[:, 1], axes_mm[:, 0]), corners_rad)
    turn_sigmas_rad = np.where(fits.lying, screw_sigmas_rad, corner_sigmas_rad)
    headings_deg = calibration.heading_to_machine(np.degrees(turns_rad))
    heading_sigmas_deg = TURN_SHARE * np.degrees(turn_sigmas_rad)

    on_a_face = ~fits.lying & ~readings.upended
    middle_heights_mm = np.where(on_a_face, _flat_heights_mm(fits, verdicts) / 2, middle_heights_mm)
    widths_mm = solids.sizes_mm[:, 0] * [kind.corners_per_flats for kind in verdicts.shapes]
    lengths_mm = np.where(fits.lying, solids.axes_mm, widths_mm)

    poses = []
    for row, kind in enumerate(verdicts.kinds):
        period_deg = kind.period_deg if verdicts.has_heading[row] else None
        pose = Pose(
            x_mm=positions_mm.item(row, 0),
            y_mm=positions_mm.item(row, 1),
            heading_deg=headings_deg.item(row) % period_deg if period_deg else None,
            height_mm=middle_heights_mm.item(row) if verdicts.has_height[row] else None,
            position_sigma_mm=position_sigmas_mm.item(row),
            heading_sigma_deg=heading_sigmas_deg.item(row) if period_deg else None,
            footprint_mm=(lengths_mm.item(row), widths_mm.item(row)),
        )
        poses.append(pose)
    return poses


def flat_pose(
    calibration: Calibration, kind: Kind, outline: Outline, image_heading_deg: float | None
) -> Pose:
    """For a user's own class. Its height is unknown, so it is taken to lie in the plane."""
    x_px, y_px, length_px, width_px, angle_deg = outline
    along, across = axes_of(angle_deg)
    ahead = axes_of(image_heading_deg or 0)[0]
    offsets_px = np.array([(0, 0), along * length_px, across * width_px, ahead])
    points_px = offsets_px + np.array([x_px, y_px]) - 0.5
    middle_mm, along_mm, across_mm, ahead_mm = calibration.camera.to_plane(points_px)
    x_mm, y_mm = calibration.to_machine(middle_mm).tolist()
    width_mm = math.dist(across_mm, middle_mm)

    heading_deg = None
    if image_heading_deg is not None and kind.period_deg:
        ahead_x_mm, ahead_y_mm = ahead_mm - middle_mm
        turn_deg = math.degrees(math.atan2(ahead_y_mm, ahead_x_mm))
        heading_deg = float(calibration.heading_to_machine(turn_deg)) % kind.period_deg
    return Pose(
        x_mm=x_mm,
        y_mm=y_mm,
        heading_deg=heading_deg,
        position_sigma_mm=FLAT_POSITION_SIGMA * width_mm,
        footprint_mm=(math.dist(along_mm, middle_mm), width_mm),
    )


def _with_bores(
    middles_mm: np.ndarray, camera: Camera, readings: Readings, fits: Fits, verdicts: Verdicts
) -> np.ndarray:
    """A nut's rim lies at a height that no standard gives. The top of its bore is a second opinion."""
    rows = [
        row
        for row, match in enumerate(verdicts.matches)
        if match.nearest and match.nearest.kind.family == "nut"
    ]
    if not rows:
        return middles_mm
    heights_mm = []
    for row in rows:
        kind = verdicts.shapes[row]
        listed_mm = verdicts.matches[row].height_mm
        is_listed = kind.collar or _has_catalogue_height(kind, listed_mm, fits, row)
        heights_mm.append(listed_mm if is_listed else fits.solids.sizes_mm[row, 2])
    bores_mm = camera.to_plane(readings.tops_px[rows] - 0.5, heights_mm)
    blended_mm = middles_mm.copy()
    blended_mm[rows] += BORE_SHARE * (bores_mm - middles_mm[rows])
    return blended_mm


def _corners(readings: Readings, fits: Fits, kinds: tuple[Kind, ...]) -> tuple[np.ndarray, np.ndarray]:
    """(N,) angles towards a corner, and their sigmas. A fitted hexagon says nothing of a square."""
    columns = corner_columns(kinds)
    gauged_rad = fits.corners_rad[np.arange(len(kinds)), columns]
    gauged_sigmas_rad = readings.corner_sigmas / np.take(CORNER_SIDES, columns)
    fitted = np.equal(columns, corner_columns(fits.solids.kinds))
    corners_rad = np.where(fitted, fits.solids.turns_rad, gauged_rad)
    return corners_rad, np.where(fitted, fits.sigmas[:, TURN], gauged_sigmas_rad)


def _end_heights_mm(fits: Fits, verdicts: Verdicts) -> np.ndarray:
    """(N, 2) from the catalogue where it knows better than the picture."""
    heights_mm = fits.solids.ends_mm[..., 2].copy()
    for row, match in enumerate(verdicts.matches):
        spec = match.nearest  # even if not proven: the rivals in a tie rest much alike
        if spec and fits.lying[row]:
            heights_mm[row] = resting_heights_mm(spec)
        elif spec and _has_catalogue_height(spec.kind, match.height_mm, fits, row):
            heights_mm[row] = match.height_mm * spec.kind.rim_share
    return heights_mm


def _flat_heights_mm(fits: Fits, verdicts: Verdicts) -> np.ndarray:
    """(N,) as measured. But a collar's top shows poorly, and a tip that stops above it grips nothing."""
    heights_mm = fits.solids.sizes_mm[:, 2].copy()
    for row, match in enumerate(verdicts.matches):
        if match.nearest and match.nearest.kind.collar:
            heights_mm[row] = min(heights_mm[row], match.height_mm)
    return heights_mm


def _has_catalogue_height(kind: Kind, height_mm: float, fits: Fits, row: int) -> bool:
    if kind.family == "washer":  # too thin for the picture to tell
        return True
    if kind.collar or fits.solids.kinds[row].collar:  # no standard says where the flats end
        return False
    measured_mm = fits.solids.sizes_mm[row, 2]
    sigma_mm = measured_mm * fits.height_sigmas[row]
    return abs(height_mm - measured_mm) < MAX_HEIGHT_SIGMAS * sigma_mm + HEIGHT_TOLERANCE_MM

"""From the sheet's markers in one picture to a calibration that states its error, or to a refusal.

One view of a flat sheet fixes the plane well, but the lens only in part. Priors stand in for the rest, and
what they leave open goes into the calibration's sigmas.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.optimize import least_squares

from boltseye.metrology.calibration import SIGMA_GRID, Calibration
from boltseye.metrology.camera import Camera
from boltseye.metrology.sheet import BLANK_MM, CORNERS, PAPER_MM, RULER_MM, Sheet
from boltseye.metrology.sheet_markers import Markers, SheetUnusable, find_markers

# Priors on the lens: the logarithm of the focal length, the centre over the longer side, and k1 and k2.
USUAL_FOCAL_SHARE = 0.75  # of the longer side: a phone's main camera
UNKNOWN_LENS = np.array([0.4, 0.02, 0.02, 0.15, 0.05])
STATED_LENS = np.array([0.04, 0.02, 0.02, 0.15, 0.05])
FOCAL_ONLY = np.array([0.1, 0, 0, 0, 0])
FIXED_LENS = np.zeros(5)
ROBUST_SIGMAS = 3.0  # beyond this a marker or a prior loses its say: a dog-ear, or a cropped photo

MIN_NOISE_MM = 0.03
SHARED_NOISE = 2.0  # neighbouring markers err together, so they count as fewer
PRINT_SIGMA = 0.001  # of the printer's scale, after a check with a ruler
STRETCH_SIGMA = 0.003  # of its scale across the ruler, against that along it
LIFT_SIGMA_MM = 0.3  # by which the paper's edges stand off the table
NUDGE = 0.01  # of a sigma: small enough that the plane moves in proportion
FAR_SIGMA_MM = 50.0  # stated far off the sheet, where a pixel may not even meet the plane
PART_HEIGHT_MM = 3.0  # errors are stated this far above the plane, where a wrong focal length shows too

MIN_ENCLOSED = 0.7  # the share of the blank middle that the markers must surround
MIN_ENCLOSED_KNOWN_LENS = 0.25
SMALL_MARKER_SHARE = 0.012  # of the picture's longer side: some markers then cannot be read
MIDWAY_MM = (80, 60)  # a curl shows only in a marker this near to the middle, in each direction
MAX_TILT_DEG = 45.0
MAX_MISS_MM = 0.2  # of four markers in five
MAX_SIGMA_MM = 0.6
MAX_STRETCH = 0.01  # of a print, along one side against the other


@dataclass(frozen=True, eq=False)
class SheetFit:
    camera: Camera
    sheet: Sheet  # as it was printed
    neighbours: list[Camera]  # a NUDGE away along each of the fit's independent directions

    def admits(self, focal_px: float) -> bool:
        """Whether the picture itself allows this focal length."""
        own_px = self.camera.matrix[0, 0]
        sigma = np.linalg.norm([np.log(other.matrix[0, 0] / own_px) for other in self.neighbours]) / NUDGE
        return bool(abs(np.log(focal_px / own_px)) < ROBUST_SIGMAS * np.hypot(sigma, STATED_LENS[0]))


def calibrate_on_sheet(
    image: np.ndarray, focal_px: float | None = None, ruler_mm: float = RULER_MM
) -> Calibration:
    """For this BGR picture, and for others from the same place. Raises SheetNotFound or SheetUnusable.

    `focal_px` is the lens's focal length, if it is roughly known. `ruler_mm` is the printed ruler's length.
    """
    sheet = Sheet.printed(ruler_mm)
    return fit_sheet(find_markers(image), sheet, focal_px)


def fit_sheet(markers: Markers, sheet: Sheet, focal_px: float | None = None) -> Calibration:
    _require_enclosed(markers, MIN_ENCLOSED)
    if not (np.abs(markers.corners_mm.mean(axis=1)) < MIDWAY_MM).any(axis=0).all():
        raise SheetUnusable(
            "the sheet is cut off or covered: markers must show on three of its sides", markers
        )
    size = markers.image_size
    fit = _fit(
        markers, sheet, Camera.looking_at(size, USUAL_FOCAL_SHARE * max(size), 1), UNKNOWN_LENS, STRETCH_SIGMA
    )
    if focal_px and fit.admits(focal_px):  # EXIF outlives a crop, and is then wrong
        fit = _fit(markers, sheet, Camera.looking_at(size, focal_px, 1), STATED_LENS, STRETCH_SIGMA)
    sheet = fit.sheet

    middle_px = fit.camera.project(sheet.to_plane(0.8 * CORNERS * BLANK_MM))
    plane_sigma_mm = float(_sigmas_mm(fit, middle_px).mean())
    if not plane_sigma_mm < MAX_SIGMA_MM * sheet.scale:
        raise SheetUnusable(
            "the markers leave the lens unknown; show the whole sheet, sharp and flat", markers
        )
    across = np.linspace(0, size[0] - 1, SIGMA_GRID[1])
    down = np.linspace(0, size[1] - 1, SIGMA_GRID[0])
    sigma_grid_mm = _sigmas_mm(fit, np.stack(np.meshgrid(across, down), axis=-1))
    return Calibration(
        fit.camera,
        plane_sigma_mm=plane_sigma_mm,
        sigma_grid_mm=sigma_grid_mm,
        covered_px=_paper_px(fit.camera, sheet),
        sheet=sheet,
    )


def with_sheet(calibration: Calibration, image: np.ndarray) -> Calibration:
    """A board's calibration that also knows where the sheet lies, so that `corrected` can use it later."""
    calibration.require_size((image.shape[1], image.shape[0]))
    markers = find_markers(image)
    _require_enclosed(markers, MIN_ENCLOSED_KNOWN_LENS)
    seen_mm = calibration.camera.to_plane(markers.corners_px).mean(axis=1)
    printed_mm = np.column_stack([markers.corners_mm.mean(axis=1), np.ones(len(markers))])
    plane_from_sheet = np.linalg.lstsq(printed_mm, seen_mm, rcond=None)[0].T
    misses_mm = np.linalg.norm(printed_mm @ plane_from_sheet.T - seen_mm, axis=1)
    long_scale, short_scale = np.linalg.svd(plane_from_sheet[:, :2], compute_uv=False)
    if not (np.quantile(misses_mm, 0.8) < MAX_MISS_MM and long_scale < (1 + MAX_STRETCH) * short_scale):
        raise SheetUnusable("the sheet does not lie flat on the calibrated plane, or the camera has moved")
    return replace(calibration, sheet=Sheet(plane_from_sheet, only_reference=False))


def corrected(calibration: Calibration, markers: Markers) -> Calibration:
    """After the camera has moved over a sheet that has not. The plane's and the machine's frames stay."""
    if not calibration.sheet:
        raise SheetUnusable("the calibration was made without the sheet")
    calibration.require_size(markers.image_size)
    _require_enclosed(markers, MIN_ENCLOSED_KNOWN_LENS)
    # A new angle tells more about a focal length that one view left open.
    lens_sigmas = FOCAL_ONLY if calibration.sheet.only_reference else FIXED_LENS
    camera = _fit(markers, calibration.sheet, calibration.camera, lens_sigmas).camera
    if calibration.sheet.only_reference:
        return replace(calibration, camera=camera, covered_px=_paper_px(camera, calibration.sheet))
    return replace(calibration, camera=camera)


def _paper_px(camera: Camera, sheet: Sheet) -> np.ndarray:
    """The paper's outline. Beyond it, nothing says where the table is, or what the lens does."""
    corners_mm = CORNERS * PAPER_MM
    sides_mm = np.linspace(corners_mm, np.roll(corners_mm, 1, axis=0), 4, endpoint=False)
    outline_px = camera.project(sheet.to_plane(sides_mm)).reshape(-1, 2).round()
    return cv2.convexHull(outline_px.astype(np.float32))[:, 0].astype(float)


def _require_enclosed(markers: Markers, min_share: float) -> None:
    """Outside the markers, the lens would be guessed and not measured."""
    hull_mm = cv2.convexHull(markers.corners_mm.reshape(-1, 2).astype(np.float32))
    blank_mm = (CORNERS * BLANK_MM).astype(np.float32)
    area_mm2, _ = cv2.intersectConvexConvex(hull_mm, blank_mm)
    if area_mm2 >= min_share * np.prod(BLANK_MM):
        return
    sides_px = np.linalg.norm(markers.corners_px[:, 1] - markers.corners_px[:, 0], axis=1)
    if np.median(sides_px) < SMALL_MARKER_SHARE * max(markers.image_size):
        raise SheetUnusable("the sheet is too small in the picture; move closer", markers)
    raise SheetUnusable(
        f"the sheet is cut off or covered: the {len(markers)} markers in view do not surround its middle",
        markers,
    )


def _fit(
    markers: Markers, sheet: Sheet, lens: Camera, lens_sigmas: np.ndarray, stretch_sigma: float = 0
) -> SheetFit:
    """Unknowns: a rotation vector, a translation, and (in sigmas) the print's stretch and the lens."""
    corners_mm = sheet.to_plane(markers.corners_mm)
    lens_steps = np.diag(lens_sigmas)[lens_sigmas > 0]
    # Blur and spreading ink move a marker's corners, but leave their mean where it is.
    seen_px = markers.corners_px.mean(axis=1)
    mm_per_px = float(np.sqrt(corners_mm[..., :2].var(axis=(0, 1)).sum() / seen_px.var(axis=0).sum()))

    def camera_of(unknowns: np.ndarray) -> Camera:
        focal, centre_x, centre_y, k1, k2 = unknowns[7:] @ lens_steps
        matrix = lens.matrix.copy()
        matrix[:2, :2] *= np.exp(focal)
        matrix[:2, 2] += np.multiply((centre_x, centre_y), max(lens.image_size))
        # Scaled so that a change of focal length leaves the distortion the same in pixels.
        gains = np.exp(focal * np.array([2, 4, 1, 1, 6]))
        distortion = (lens.distortion + np.array([k1, k2, 0, 0, 0])) * gains
        return Camera(lens.image_size, matrix, distortion, cv2.Rodrigues(unknowns[:3])[0], unknowns[3:6])

    def stretch_of(unknowns: np.ndarray) -> np.ndarray:
        return np.array([1, 1 + stretch_sigma * unknowns[6], 1])

    def misses_mm(unknowns: np.ndarray) -> np.ndarray:
        return (
            camera_of(unknowns).project(corners_mm * stretch_of(unknowns)).mean(axis=1) - seen_px
        ) * mm_per_px

    def residuals(unknowns: np.ndarray, noise_mm: float) -> np.ndarray:
        return np.concatenate([misses_mm(unknowns).ravel() / noise_mm, unknowns[6:]])

    _, rotation, translation_mm = cv2.solvePnP(
        corners_mm.reshape(-1, 3), markers.corners_px.reshape(-1, 2), lens.matrix, lens.distortion
    )
    unknowns = np.concatenate([rotation.ravel(), translation_mm.ravel(), np.zeros(1 + len(lens_steps))])
    noise_mm = MAX_MISS_MM
    for loss in ("linear", "cauchy"):
        solved = least_squares(
            residuals,
            unknowns,
            loss=loss,
            f_scale=ROBUST_SIGMAS,
            x_scale="jac",
            args=(noise_mm,),
            ftol=1e-3,
            max_nfev=30,
        )
        unknowns = solved.x
        miss_mm = float(np.quantile(np.linalg.norm(misses_mm(unknowns), axis=1), 0.8))
        noise_mm = max(SHARED_NOISE * miss_mm, MIN_NOISE_MM)

    camera = camera_of(unknowns)
    _require_sound(markers, sheet, camera, miss_mm)
    variances, directions = np.linalg.eigh(np.linalg.pinv(solved.jac.T @ solved.jac, hermitian=True))
    steps = np.sqrt(variances.clip(0)) * directions
    printed = replace(sheet, plane_from_sheet=sheet.plane_from_sheet * stretch_of(unknowns)[:2, None])
    return SheetFit(camera, printed, [camera_of(unknowns + NUDGE * step) for step in steps.T])


def _require_sound(markers: Markers, sheet: Sheet, camera: Camera, miss_mm: float) -> None:
    eye_mm = camera.position_mm - sheet.to_plane((0, 0))
    tilt_deg = np.degrees(np.arccos(eye_mm[2] / np.linalg.norm(eye_mm)))
    if not tilt_deg < MAX_TILT_DEG:
        raise SheetUnusable(
            f"the sheet is seen too obliquely, at {tilt_deg:.0f} degrees; hold the camera over it", markers
        )
    if not miss_mm < MAX_MISS_MM * sheet.scale:
        raise SheetUnusable(
            f"the sheet is creased or curled: its markers are {miss_mm:.1f} mm out of place; lay it flat",
            markers,
        )


def _sigmas_mm(fit: SheetFit, pixels: np.ndarray) -> np.ndarray:
    """Along each axis, at (..., 2) pixels."""
    eye_mm = fit.camera.position_mm
    spots_mm = fit.camera.to_plane(pixels, PART_HEIGHT_MM)
    moves_mm = np.array([other.to_plane(pixels, PART_HEIGHT_MM) - spots_mm for other in fit.neighbours])
    from_fit = (moves_mm**2).sum(axis=(0, -1)) / NUDGE**2
    from_print = PRINT_SIGMA**2 * (spots_mm**2).sum(axis=-1)
    from_lift = (LIFT_SIGMA_MM / eye_mm[2]) ** 2 * ((spots_mm - eye_mm[:2]) ** 2).sum(axis=-1)
    return np.nan_to_num(np.sqrt((from_fit + from_print + from_lift) / 2), nan=FAR_SIGMA_MM).clip(
        0, FAR_SIGMA_MM
    )

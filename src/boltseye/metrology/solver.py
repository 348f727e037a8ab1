"""From views of the board to a calibration that states its error, or a refusal that says what to shoot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from boltseye.errors import UserError
from boltseye.metrology.calibration import SIGMA_GRID, Calibration
from boltseye.metrology.camera import Camera
from boltseye.metrology.coverage import TILT_ADVICE, spread_deg
from boltseye.metrology.covered_area import FINE_GRID, describe_gaps, find_covered_area
from boltseye.metrology.flatness import tilt_deg
from boltseye.metrology.lens import BOW, SHARED, LensFit, as_camera, fit_lens
from boltseye.metrology.views import View

MIN_VIEWS = 4  # the plane's included
MAX_VIEWS = 500
MAX_THICKNESS_MM = 50
MIN_SEEN_SHARE = 0.1  # of a row's corners that should be in view; with fewer, the board has no such row
MAX_RAY_RISE = -0.05  # every ray must fall at least 3 degrees, to meet the plane
PART_HEIGHT_MM = 5.0  # errors are stated this far above the plane, where a wrong focal length shows too
MIN_STATED_BOW_MM = 0.05

# Which views are dropped.
MAX_BLUR_RATIO = 2  # to the usual blur
BLUR_SLACK_PX = 1
MIN_SHIFT_PX = 1  # between two views, or they are one
MAX_MISS_RATIO = 3  # to the usual miss
HARMLESS_MISS = 2e-4  # of the picture's longer side
NEAR_WORST_SHARE = 0.7  # of the worst miss: views above it are dropped together

# When the whole fit is refused.
MAX_USUAL_MISS = 1e-3  # of the picture's longer side
MIN_SPREAD_DEG = 2
MIN_STEEPEST_DEG = 10
MAX_FOCAL_UNCERTAINTY = 0.08  # relative


@dataclass(frozen=True, eq=False)
class Solution:
    calibration: Calibration
    views: list[View]  # those used, the plane's first
    dropped: list[tuple[View, str]]  # and why
    fit: LensFit
    error_mm: np.ndarray  # expected distance from the truth (RMS) over SIGMA_GRID
    covered: np.ndarray  # which of those spots get millimetres

    @property
    def rms_px(self) -> float:
        return float(np.sqrt((np.concatenate(self.fit.residuals_px) ** 2).sum(axis=1).mean()))

    def summary(self) -> list[str]:
        """The figures that a user should look at, a line each."""
        camera = self.calibration.camera
        fx, fy, cx, cy = self.fit.shared[:4]
        bow_mm = np.abs(self.fit.shared[BOW]).sum()
        bow = f"; board bowed by {bow_mm:.2f} mm" if bow_mm >= MIN_STATED_BOW_MM else ""
        error_mm = self.error_mm[self.covered]
        lines = [
            f"{len(self.views)} views of {camera.image_size[0]}x{camera.image_size[1]}, "
            f"tilted up to {spread_deg(self.fit):.0f} deg apart; corners fit to {self.rms_px:.2f} px{bow}",
            f"focal length {fx:.1f} x {fy:.1f} px (+/- {np.sqrt(self.fit.covariance[0, 0]):.1f}), "
            f"centre ({cx:.1f}, {cy:.1f})",
            f"lens {camera.position_mm[2]:.1f} mm above the plane, tilted {tilt_deg(camera):.1f} deg: "
            "check the height with a ruler",
            f"expected error {np.median(error_mm):.3f} mm, at worst {error_mm.max():.3f} mm, "
            "if the board is as large and thick as stated",
        ]
        if self.calibration.covered_px is not None:
            spots_px = _grid_px(camera.image_size, FINE_GRID).reshape(-1, 2)
            gaps = describe_gaps(spots_px, self.calibration.covers(spots_px))
            lines.append(f"no millimetres where the photos do not reach: {gaps}")
        return lines


def solve(views: Sequence[View], plane: View, thickness_mm: float = 0.0) -> Solution:
    """Calibrate from `views` and from `plane`, in which a board that thick lies on the work plane."""
    if not 0 <= thickness_mm <= MAX_THICKNESS_MM:
        raise UserError(f"the board's thickness is 0 to {MAX_THICKNESS_MM} mm, not {thickness_mm:g}")
    require_few_enough(len(views))
    _require_one_size(views, plane)
    kept, dropped = _drop_blurred_and_repeated([plane, *views])
    while True:
        _require_enough(kept, dropped, plane)
        fit = fit_lens(kept)
        odd = _odd_views(kept, fit)
        if not odd:
            break
        kept = [view for view in kept if view not in dict(odd)]
        dropped += odd
    _require_sound(kept, fit)
    _require_all_rows(kept, fit)

    camera = _camera(np.concatenate([fit.shared, fit.poses[0]]), plane.image_size, thickness_mm)
    calibration = Calibration(
        camera,
        board=plane.board,
        thickness_mm=float(thickness_mm),
        covered_px=_covered_px(kept, fit, camera, thickness_mm),
    )
    spots_px = _grid_px(plane.image_size, SIGMA_GRID)
    error_mm = _expected_error_mm(fit, plane.image_size, thickness_mm, spots_px)
    covered = calibration.covers(spots_px).reshape(SIGMA_GRID)
    if not covered.any():
        raise UserError("the board is too small in these photos; print a larger one, or hold it nearer")
    if camera.rays(spots_px[covered])[:, 2].max() > MAX_RAY_RISE:
        raise UserError(f"{plane.name or 'the plane photo'}: the camera looks along the plane; point it down")
    sigma_mm = error_mm / np.sqrt(2)
    plane_sigma_mm = float(np.sqrt((sigma_mm[covered] ** 2).mean()))
    calibration = replace(calibration, plane_sigma_mm=plane_sigma_mm, sigma_grid_mm=sigma_mm)
    return Solution(calibration, kept, dropped, fit, error_mm, covered)


def require_few_enough(count: int) -> None:
    if count > MAX_VIEWS:
        raise UserError(f"{count} photos are more than the limit of {MAX_VIEWS}; 10 to 30 are plenty")


def _require_one_size(views: Sequence[View], plane: View) -> None:
    for view in views:
        if view.image_size != plane.image_size:
            sizes = ["{}x{}".format(*each.image_size) for each in (view, plane)]
            raise UserError(
                f"{view.name or 'a view'} is {sizes[0]} but the plane photo is {sizes[1]}; "
                "take them all at the size at which you will measure"
            )


def _drop_blurred_and_repeated(views: list[View]) -> tuple[list[View], list[tuple[View, str]]]:
    usual_px = float(np.median([view.blur_px for view in views]))
    kept: list[View] = []
    dropped = []
    for view in views:
        twin = next((other for other in kept if view.shift_px(other) < MIN_SHIFT_PX), None)
        if view.blur_px > max(MAX_BLUR_RATIO * usual_px, usual_px + BLUR_SLACK_PX):
            dropped.append((view, f"blurred by {view.blur_px:.1f} px, where {usual_px:.1f} is usual"))
        elif twin:
            # Counting it again would only make the fit look surer than it is.
            dropped.append((view, f"the same view as {twin.name or 'an earlier one'}"))
        else:
            kept.append(view)
    return kept, dropped


def _odd_views(views: list[View], fit: LensFit) -> list[tuple[View, str]]:
    """The worst of the views that fit far worse than the rest; lesser ones may only be their victims."""
    usual_px = float(np.median(fit.view_miss_px))
    harmless_px = HARMLESS_MISS * max(views[0].image_size)
    limit_px = max(MAX_MISS_RATIO * usual_px, harmless_px, NEAR_WORST_SHARE * fit.view_miss_px.max())
    return [
        (view, f"misses by {miss_px:.2f} px, where {usual_px:.2f} is usual: the board moved or was bent")
        for view, miss_px in zip(views, fit.view_miss_px, strict=True)
        if miss_px > limit_px
    ]


def _require_enough(kept: list[View], dropped: list[tuple[View, str]], plane: View) -> None:
    if not kept or kept[0] is not plane:
        raise UserError(
            f"{plane.name or 'the plane photo'}: {dict(dropped)[plane]}; take it again, board flat"
        )
    if len(kept) < MIN_VIEWS:
        reasons = "".join(f"\n  dropped {view.name or 'a view'}: {why}" for view, why in dropped)
        raise UserError(
            f"too few views: {len(kept)} usable, the plane's included, and {MIN_VIEWS} are the least. "
            f"Take about 12, reaching every corner of the picture, and {TILT_ADVICE}{reasons}"
        )


def _require_sound(views: list[View], fit: LensFit) -> None:
    usual_px = np.median(fit.view_miss_px)
    if usual_px > MAX_USUAL_MISS * max(views[0].image_size):
        raise UserError(
            f"no one lens explains these photos (corners miss by {usual_px:.1f} px); "
            "glue the board to something flat, hold it still, and leave focus and zoom alone"
        )
    # A board that faces the camera cannot tell a long lens far away from a short one close up.
    steepest_deg = np.degrees(np.arccos(np.abs(fit.normals[:, 2]).min()))
    focal_uncertainty = np.sqrt(fit.covariance[0, 0]) / fit.shared[0]
    is_tilted = spread_deg(fit) >= MIN_SPREAD_DEG and steepest_deg >= MIN_STEEPEST_DEG
    if not (is_tilted and focal_uncertainty < MAX_FOCAL_UNCERTAINTY):
        raise UserError(f"the photos all show the board from about one angle; {TILT_ADVICE}")


def _require_all_rows(views: list[View], fit: LensFit) -> None:
    """Markers are numbered from the top, so they fit a board with more rows, whose origin is elsewhere."""
    board = views[0].board
    image_size = views[0].image_size
    squares = np.mgrid[1 : board.columns, 1 : board.rows].reshape(2, -1).T
    in_view = np.zeros(board.rows)
    seen = np.zeros(board.rows)
    for view, pose in zip(views, fit.poses, strict=True):
        pixels = as_camera(image_size, fit.shared, pose).project(board.corners_mm(squares))
        np.add.at(in_view, squares[:, 1], ((pixels > 0) & (pixels < image_size)).all(axis=1))
        np.add.at(seen, board.rows - np.rint(view.points_mm[:, 1] / board.square_mm).astype(int), 1)
    rows = int(np.flatnonzero(seen > MIN_SEEN_SHARE * in_view).max(initial=0)) + 1
    if in_view[rows:].sum() >= board.columns / 2:
        raise UserError(
            f"another board: the photos show {rows} rows, and --squares says {board.rows}; "
            f"give --squares {board.columns}x{rows}"
        )


def _camera(parameters: np.ndarray, image_size: tuple[int, int], thickness_mm: float) -> Camera:
    over_board = as_camera(image_size, parameters[:SHARED], parameters[SHARED:])
    edges_mm = thickness_mm - np.minimum(parameters[BOW], 0).sum()  # a hollow board rests on its middle
    return replace(
        over_board, translation_mm=over_board.translation_mm - over_board.rotation[:, 2] * edges_mm
    )


def _grid_px(image_size: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns, 2) pixels from edge to edge."""
    across = np.linspace(0, image_size[0] - 1, shape[1])
    down = np.linspace(0, image_size[1] - 1, shape[0])
    return np.stack(np.meshgrid(across, down), axis=-1)


def _covered_px(views: list[View], fit: LensFit, camera: Camera, thickness_mm: float) -> np.ndarray | None:
    spots_px = _grid_px(camera.image_size, FINE_GRID).reshape(-1, 2)
    error_mm = _expected_error_mm(fit, camera.image_size, thickness_mm, spots_px)
    range_mm = -camera.position_mm[2] / camera.rays(spots_px)[:, 2]
    error_px = error_mm * camera.matrix[0, 0] / range_mm
    error_px[range_mm < 0] = 0  # the horizon is no gap in the photos: `solve` refuses it by name
    return find_covered_area(camera, np.concatenate([view.pixels for view in views]), spots_px, error_px)


def _expected_error_mm(
    fit: LensFit, image_size: tuple[int, int], thickness_mm: float, pixels: np.ndarray
) -> np.ndarray:
    """Carry the fit's covariance to the plane, along each of its independent directions."""
    parameters = np.concatenate([fit.shared, fit.poses[0]])
    covariance = fit.covariance
    nudge = 0.01
    sigmas = np.sqrt(covariance.diagonal())  # the parameters' scales differ too much to factor it as it is
    _, variances, directions = np.linalg.svd(covariance / np.outer(sigmas, sigmas))
    spots_mm = np.array(
        [
            _camera(parameters + step, image_size, thickness_mm).to_plane(pixels, PART_HEIGHT_MM)
            for step in [0.0, *(nudge * np.sqrt(variances)[:, None] * directions * sigmas)]
        ]
    )
    return np.sqrt(((spots_mm[1:] - spots_mm[0]) ** 2).sum(axis=(0, -1))) / nudge

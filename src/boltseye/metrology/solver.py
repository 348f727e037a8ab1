"""From views of the board to a calibration that states its error, or a refusal that says what to shoot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from boltseye.errors import UserError
from boltseye.metrology.calibration import SIGMA_GRID, Calibration
from boltseye.metrology.camera import Camera
from boltseye.metrology.coverage import TILT_ADVICE, emptiest_place, spread_deg
from boltseye.metrology.lens import BOW, SHARED, LensFit, as_camera, fit_lens
from boltseye.metrology.views import View

MIN_VIEWS = 4  # the plane's included
MAX_VIEWS = 500
MAX_THICKNESS_MM = 50
PART_HEIGHT_MM = 5.0  # errors are stated this far above the plane, where a wrong focal length shows too


@dataclass(frozen=True, eq=False)
class Solution:
    calibration: Calibration
    views: list[View]  # those used, the plane's first
    dropped: list[tuple[View, str]]  # and why
    fit: LensFit
    error_mm: np.ndarray  # expected distance from the truth (RMS) over SIGMA_GRID

    @property
    def rms_px(self) -> float:
        return float(np.sqrt((np.concatenate(self.fit.residuals_px) ** 2).sum(axis=1).mean()))

    def summary(self) -> list[str]:
        """The figures that a user should look at, a line each."""
        camera = self.calibration.camera
        fx, fy, cx, cy = self.fit.shared[:4]
        tilt_deg = np.degrees(np.arccos(-camera.rotation[2, 2]))
        bow_mm = np.abs(self.fit.shared[BOW]).sum()
        bow = f"; board bowed by {bow_mm:.2f} mm" if bow_mm >= 0.05 else ""
        return [
            f"{len(self.views)} views of {camera.image_size[0]}x{camera.image_size[1]}, "
            f"tilted up to {spread_deg(self.fit):.0f} deg apart; corners fit to {self.rms_px:.2f} px{bow}",
            f"focal length {fx:.1f} x {fy:.1f} px (+/- {np.sqrt(self.fit.covariance[0, 0]):.1f}), "
            f"centre ({cx:.1f}, {cy:.1f})",
            f"lens {camera.position_mm[2]:.1f} mm above the plane, tilted {tilt_deg:.1f} deg: "
            "check the height with a ruler",
            f"expected error {np.median(self.error_mm):.3f} mm, at worst {self.error_mm.max():.3f} mm, "
            "if the board is as large and thick as stated",
        ]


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
        if not (odd := _odd_views(kept, fit)):
            break
        kept, dropped = [view for view in kept if view not in dict(odd)], dropped + odd
    _require_sound(kept, fit)

    parameters = np.concatenate([fit.shared, fit.poses[0]])
    camera = _camera(parameters, plane.image_size, thickness_mm)
    _require_whole_frame(camera, kept)
    error_mm = _expected_error_mm(parameters, fit.covariance, plane.image_size, thickness_mm)
    sigma_mm = error_mm / np.sqrt(2)
    calibration = Calibration(
        camera, plane_sigma_mm=float(np.sqrt((sigma_mm**2).mean())), sigma_grid_mm=sigma_mm
    )
    return Solution(calibration, kept, dropped, fit, error_mm)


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
        if view.blur_px > max(2 * usual_px, usual_px + 1):
            dropped.append((view, f"blurred by {view.blur_px:.1f} px, where {usual_px:.1f} is usual"))
        elif twin := next((other for other in kept if view.shift_px(other) < 1), None):
            # Counting it again would only make the fit look surer than it is.
            dropped.append((view, f"the same view as {twin.name or 'an earlier one'}"))
        else:
            kept.append(view)
    return kept, dropped


def _odd_views(views: list[View], fit: LensFit) -> list[tuple[View, str]]:
    """The worst of the views that fit far worse than the rest; lesser ones may only be their victims."""
    usual_px = float(np.median(fit.view_miss_px))
    limit_px = max(3 * usual_px, 2e-4 * max(views[0].image_size), 0.7 * fit.view_miss_px.max())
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
    if (usual_px := np.median(fit.view_miss_px)) > 1e-3 * max(views[0].image_size):
        raise UserError(
            f"no one lens explains these photos (corners miss by {usual_px:.1f} px); "
            "glue the board to something flat, hold it still, and leave focus and zoom alone"
        )
    # A board that faces the camera cannot tell a long lens far away from a short one close up.
    steepest_deg = np.degrees(np.arccos(np.abs(fit.normals[:, 2]).min()))
    focal_doubt = np.sqrt(fit.covariance[0, 0]) / fit.shared[0]
    if spread_deg(fit) < 2 or steepest_deg < 10 or not focal_doubt < 0.08:
        raise UserError(f"the photos all show the board from about one angle; {TILT_ADVICE}")


def _require_whole_frame(camera: Camera, views: list[View]) -> None:
    """Every pixel must have one ray, and that ray must meet the plane."""
    pixels = _grid_px(camera.image_size)
    with np.errstate(all="ignore"):  # a folded lens has no ray for some pixels
        rays = camera.rays(pixels)
        found_again = np.allclose(camera.project(camera.position_mm + rays), pixels, atol=0.01)
    if not found_again or _folds(camera, rays):
        gap = emptiest_place(views)
        advice = (
            gap.text if gap else "show the board right in each corner; past 120 degrees, use a longer lens"
        )
        raise UserError(f"the photos leave the lens unknown in the picture's corners; {advice}")
    if rays[..., 2].max() > -0.05:
        raise UserError(
            f"{views[0].name or 'the plane photo'}: the camera looks along the plane; point it down"
        )


def _folds(camera: Camera, rays: np.ndarray) -> bool:
    """Whether the distortion polynomial turns back, or nearly, short of the widest of these rays."""
    k1, k2, _, _, k3 = camera.distortion
    r2 = np.linspace(0, 1 / (rays @ camera.rotation[2]).min() ** 2 - 1)
    return bool(np.polyval([7 * k3, 5 * k2, 3 * k1, 1], r2).min() < 0.05)


def _camera(parameters: np.ndarray, image_size: tuple[int, int], thickness_mm: float) -> Camera:
    over_board = as_camera(image_size, parameters[:SHARED], parameters[SHARED:])
    edges_mm = thickness_mm - np.minimum(parameters[BOW], 0).sum()  # a hollow board rests on its middle
    return replace(
        over_board, translation_mm=over_board.translation_mm - over_board.rotation[:, 2] * edges_mm
    )


def _grid_px(image_size: tuple[int, int]) -> np.ndarray:
    across, down = (
        np.linspace(0, side - 1, count) for side, count in zip(image_size, SIGMA_GRID[::-1], strict=True)
    )
    return np.stack(np.meshgrid(across, down), axis=-1)


def _expected_error_mm(
    parameters: np.ndarray, covariance: np.ndarray, image_size: tuple[int, int], thickness_mm: float
) -> np.ndarray:
    """Carry the fit's covariance to the plane, along each of its independent directions."""
    pixels, nudge = _grid_px(image_size), 0.01
    sigmas = np.sqrt(covariance.diagonal())  # the parameters' scales differ too much to factor it as it is
    _, variances, directions = np.linalg.svd(covariance / np.outer(sigmas, sigmas))
    spots_mm = np.array(
        [
            _camera(parameters + step, image_size, thickness_mm).to_plane(pixels, PART_HEIGHT_MM)
            for step in [0.0, *(nudge * np.sqrt(variances)[:, None] * directions * sigmas)]
        ]
    )
    return np.sqrt(((spots_mm[1:] - spots_mm[0]) ** 2).sum(axis=(0, 3))) / nudge

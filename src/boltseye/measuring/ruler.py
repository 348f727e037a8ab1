"""From the gauge's pixels to millimetres: pose, size, and how sure they are."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltseye.detection.outlines import axes_of
from boltseye.measuring.gauge import Readings
from boltseye.measuring.refine import Estimate
from boltseye.measuring.sizing import MAX_MISFIT, Sizer
from boltseye.measuring.solids import AXIS, RIM_HEIGHTS, TURN, WIDTH, Solids
from boltseye.measuring.split import split_log_odds
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import Kind
from boltseye.parts.shape import resting_heights_mm
from boltseye.scene import Part

HEIGHT_SIGMA = 0.03  # relative
TURN_SHARE = 0.85  # so that one sigma covers two thirds of the heading errors on renders

Fields = dict[str, float | str | tuple[float, float] | None]  # of a Part


class Ruler:
    def __init__(self, calibration: Calibration, catalogue: Catalogue, kinds: Sequence[Kind]) -> None:
        self.calibration, self.kinds = calibration, kinds
        self._names = np.array([kind.name for kind in kinds])
        self._sizer = Sizer(catalogue, kinds)

    def measure(
        self,
        image: np.ndarray,
        readings: Readings,
        log_kinds: np.ndarray,
        lying: np.ndarray,
        whole: np.ndarray,
    ) -> tuple[np.ndarray, list[Fields]]:
        """Each part's kind, now that its dimensions have had their say, and its fields in millimetres."""
        camera = self.calibration.camera
        indices, resting = log_kinds.argmax(axis=1), whole & ~readings.upended
        names = self._names[indices]
        regular = resting & (names != "wood_screw") & (readings.is_part > 0.1)
        estimate = Estimate.as_gauged(camera, readings, names, lying).refined(image, camera, regular)
        solids, sigmas = estimate.solids, estimate.sigmas
        if len(washers := np.flatnonzero(regular & np.char.endswith(names, "washer"))):
            log_kinds = log_kinds.copy()
            odds = split_log_odds(image, camera, solids[washers])
            log_kinds[washers] += odds[:, None] * (self._names == "spring_washer")

        measured_mm = np.column_stack([solids.sizes_mm, solids.axes_mm])
        height_sigmas_mm = solids.sizes_mm[:, 2] * estimate.height_sigmas
        sigmas_mm = np.column_stack([sigmas[:, WIDTH:AXIS], height_sigmas_mm, sigmas[:, AXIS]])
        heights_mm = solids.ends_mm[..., 2].copy()
        specs: list[Spec | None] = [None] * len(indices)
        for row in np.flatnonzero(resting):
            indices[row], fit = self._sizer.identify(log_kinds[row], measured_mm[row], sigmas_mm[row])
            specs[row] = fit.nearest if fit.proven else None
            spec = fit.nearest if fit.misfit < MAX_MISFIT else None  # the rivals in a tie rest much alike
            if spec and lying[row]:
                heights_mm[row] = resting_heights_mm(spec)
            elif spec and _same_height(spec, solids.names[row], measured_mm[row, 2], sigmas_mm[row, 2]):
                heights_mm[row] = spec.height_mm * RIM_HEIGHTS.get(spec.kind.name, 1)

        kinds = [self.kinds[index] for index in indices]
        poses = self._poses(readings, solids, heights_mm, sigmas, kinds, lying)
        rows = zip(kinds, specs, measured_mm.tolist(), lying.tolist(), whole.tolist(), strict=True)
        return indices, [pose | _dimensions(*row) for pose, row in zip(poses, rows, strict=True)]

    def _poses(
        self,
        readings: Readings,
        solids: Solids,
        heights_mm: np.ndarray,
        sigmas: np.ndarray,
        kinds: list[Kind],
        lying: np.ndarray,
    ) -> list[Fields]:
        """With each end slid along its line of sight to its final height."""
        eye_mm = self.calibration.camera.position_mm
        ends_mm = solids.ends_at(heights_mm, eye_mm)[..., :2]
        along_x, along_y = (ends_mm[:, 1] - ends_mm[:, 0]).T
        turns_deg = np.degrees(np.where(lying, np.arctan2(along_y, along_x), solids.turns_rad))
        periods_deg = np.where(readings.upended, np.nan, [kind.period_deg or np.nan for kind in kinds])

        parallax_mm = (
            HEIGHT_SIGMA * heights_mm.mean(axis=1) * np.hypot(*(ends_mm[:, 0] - eye_mm[:2]).T) / eye_mm[2]
        )
        seen_mm = np.hypot(sigmas[:, :TURN].mean(axis=1), parallax_mm)
        turn_sigmas = np.hypot(sigmas[:, TURN], lying * parallax_mm / 2 / np.maximum(solids.axes_mm, 1e-9))
        columns = {
            "heading_deg": self.calibration.heading_to_machine(turns_deg) % periods_deg,
            "height_mm": np.where(
                lying | readings.upended, heights_mm.mean(axis=1), solids.sizes_mm[:, 2] / 2
            ),
            "position_sigma_mm": np.hypot(seen_mm, self.calibration.sigma_mm_at(readings.middles_px)),
            "heading_sigma_deg": np.where(
                np.isnan(periods_deg), np.nan, TURN_SHARE * np.degrees(turn_sigmas)
            ),
        }
        columns["x_mm"], columns["y_mm"] = self.calibration.to_machine(ends_mm.mean(axis=1)).T
        return [
            {name: None if math.isnan(value) else value for name, value in zip(columns, row, strict=True)}
            for row in np.column_stack(list(columns.values())).tolist()
        ]

    def lay_flat(self, part: Part) -> Part:
        """Millimetres for a user's own class. Its height is unknown, so it is taken to lie in the plane."""
        x_px, y_px, length_px, width_px, angle_deg = part.outline
        along, across = axes_of(angle_deg)
        reaches_px = np.array(
            [(0, 0), along * length_px, across * width_px, axes_of(part.image_heading_deg or 0)[0]]
        )
        middle_mm, *others_mm = self.calibration.camera.to_plane(reaches_px + np.array([x_px, y_px]) - 0.5)
        length_mm, width_mm = (math.dist(point_mm, middle_mm) for point_mm in others_mm[:2])
        x_mm, y_mm = self.calibration.to_machine(middle_mm).tolist()
        part = replace(
            part, x_mm=x_mm, y_mm=y_mm, position_sigma_mm=0.1 * width_mm, footprint_mm=(length_mm, width_mm)
        )
        if part.image_heading_deg is None or not part.kind.period_deg:
            return part
        heading_deg = self.calibration.heading_to_machine(
            math.degrees(math.atan2(*(others_mm[2] - middle_mm)[::-1]))
        )
        return replace(part, heading_deg=float(heading_deg) % part.kind.period_deg)


def _same_height(spec: Spec, name: str, measured_mm: float, sigma_mm: float) -> bool:
    """Whether the catalogue knows better than the picture how high a flat part's rim is."""
    if spec.kind.family == "washer":  # too thin for the picture to tell
        return True
    return "lock_nut" not in (name, spec.kind.name) and abs(spec.height_mm - measured_mm) < 3 * sigma_mm + 0.1


def _dimensions(kind: Kind, spec: Spec | None, measured_mm: list[float], lying: bool, whole: bool) -> Fields:
    width_mm, diameter_mm, head_mm, axis_mm = measured_mm
    across_mm = width_mm * kind.corners_per_flats
    fields: Fields = {"footprint_mm": (axis_mm if lying else across_mm, across_mm)}
    if whole:
        fields |= {"measured_width_mm": width_mm, "measured_diameter_mm": diameter_mm}
    if whole and lying:
        fields["measured_length_mm"] = axis_mm - (spec.head_mm if spec else head_mm * kind.length_under_head)
    return fields | {"size": spec.size, "length_mm": spec.length_mm} if spec else fields

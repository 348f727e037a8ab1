"""From the gauge's pixels to millimetres: pose, size, and how sure they are."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltseye.detection.outlines import axes_of
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.gauge import Readings
from boltseye.metrology.poses import Sightlines
from boltseye.metrology.sizing import Sizer
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import Kind
from boltseye.parts.shape import resting_heights_mm
from boltseye.scene import Part

HEIGHT_SIGMA = 0.05  # of a part's middle, relative
CORNERS_PER_FLATS = {"hex_bolt": 1.15, "hex_nut": 1.15, "lock_nut": 1.15, "square_nut": 1.41}

Fields = dict[str, float | str | tuple[float, float] | None]  # of a Part


class Ruler:
    def __init__(self, calibration: Calibration, catalogue: Catalogue, kinds: Sequence[Kind]) -> None:
        self.calibration, self.kinds = calibration, kinds
        self._sizer = Sizer(catalogue, kinds)

    def measure(
        self, readings: Readings, log_kinds: np.ndarray, lying: np.ndarray, whole: np.ndarray
    ) -> tuple[np.ndarray, list[Fields]]:
        """Each part's kind, now that its dimensions have had their say, and its fields in millimetres."""
        sightlines = Sightlines.through(self.calibration.camera, readings, lying)
        heights_mm, steps_mm = sightlines.scale(readings.rests, lying)
        axes_mm = np.linalg.norm(np.diff(sightlines.ends_mm(heights_mm), axis=1)[:, 0], axis=1)
        sizes_mm = readings.sizes * steps_mm[:, [0, 1, 0]]
        measured_mm = np.column_stack([sizes_mm, axes_mm])
        sigmas_mm = np.column_stack(
            [sizes_mm * readings.sigmas[:, 4:], 2 * readings.sigmas[:, 1] * steps_mm[:, 1]]
        )

        indices = log_kinds.argmax(axis=1)
        specs: list[Spec | None] = [None] * len(indices)
        for row in np.flatnonzero(whole & ~readings.upended):
            indices[row], spec = self._sizer.identify(log_kinds[row], measured_mm[row], sigmas_mm[row])
            specs[row] = spec
            if spec and lying[row]:
                heights_mm[row] = resting_heights_mm(spec)

        kinds = [self.kinds[index] for index in indices]
        poses = self._poses(readings, sightlines, heights_mm, steps_mm[:, 1], kinds, lying)
        rows = zip(kinds, specs, measured_mm.tolist(), lying.tolist(), whole.tolist(), strict=True)
        return indices, [pose | _dimensions(*row) for pose, row in zip(poses, rows, strict=True)]

    def _poses(
        self,
        readings: Readings,
        sightlines: Sightlines,
        heights_mm: np.ndarray,
        steps_mm: np.ndarray,
        kinds: list[Kind],
        lying: np.ndarray,
    ) -> list[Fields]:
        ends_mm = sightlines.ends_mm(heights_mm)
        periods_deg = np.array([kind.period_deg or np.nan for kind in kinds], float)
        periods_deg[readings.upended] = np.nan
        corners = np.where(periods_deg[:, None] == 90, sightlines.corners[:, 1], sightlines.corners[:, 0])
        along_x, along_y, _ = np.where(lying[:, None], ends_mm[:, 1] - ends_mm[:, 0], corners).T
        headings_deg = (
            self.calibration.heading_to_machine(np.degrees(np.arctan2(along_y, along_x))) % periods_deg
        )

        parallax_mm = HEIGHT_SIGMA * heights_mm.mean(axis=1) * sightlines.obliquity
        seen_mm = np.hypot(readings.sigmas[:, 0] * steps_mm, parallax_mm)
        turns_rad = np.hypot(2 * readings.sigmas[:, 2] * steps_mm, parallax_mm / 2) / np.hypot(
            along_x, along_y
        )
        columns = {
            "heading_deg": headings_deg,
            "height_mm": heights_mm.mean(axis=1),
            "position_sigma_mm": np.hypot(seen_mm, self.calibration.sigma_mm_at(readings.middles_px)),
            "heading_sigma_deg": np.degrees(np.where(lying, turns_rad, readings.sigmas[:, 3]))
            * periods_deg
            / 360,
        }
        columns["x_mm"], columns["y_mm"] = self.calibration.to_machine(ends_mm.mean(axis=1)[:, :2]).T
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


def _dimensions(kind: Kind, spec: Spec | None, measured_mm: list[float], lying: bool, whole: bool) -> Fields:
    width_mm, diameter_mm, head_mm, axis_mm = measured_mm
    across_mm = width_mm * CORNERS_PER_FLATS.get(kind.name, 1)
    fields: Fields = {"footprint_mm": (axis_mm if lying else across_mm, across_mm)}
    if whole:
        fields |= {"measured_width_mm": width_mm, "measured_diameter_mm": diameter_mm}
    if whole and lying:
        fields["measured_length_mm"] = axis_mm - (spec.head_mm if spec else head_mm * kind.length_under_head)
    return fields | {"size": spec.size, "length_mm": spec.length_mm} if spec else fields

"""From detections to parts: the second look settles kind and heading, and a calibration adds millimetres."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.detection.network import Network
from boltseye.detection.outlines import angle_of, axes_of
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.gauge import Gauge, Readings
from boltseye.metrology.poses import Sightlines
from boltseye.metrology.sizing import MAX_MISFIT, Sizer
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import FAMILY_KINDS, Kind
from boltseye.parts.shape import resting_heights_mm
from boltseye.scene import Part

DETECTOR_SAY = 0.5  # its weight in choosing the kind, against the gauge's one
EDGE_SHARE = 0.003  # of the picture's longer side: a box this near the edge may be cut
HEIGHT_SIGMA = 0.08  # of a part's middle, relative


class Measurer:
    """`judges` lets the gauge overrule the detector: lower its scores, and move a part to another family."""

    def __init__(
        self, network: Network, calibration: Calibration | None, catalogue: Catalogue, judges: bool
    ) -> None:
        self.calibration, self.judges = calibration, judges
        self._gauge = Gauge(network, calibration.camera if calibration else None)
        self._sizer = Sizer(catalogue, self._gauge.kinds)
        self._families = np.array([kind.family for kind in self._gauge.kinds])

    def measure(self, image: np.ndarray, detections: Detections) -> list[Part]:
        """One part for each detection. A false alarm comes back with a low score."""
        best = [detections.kinds[index] for index in detections.kind_probabilities.argmax(axis=1)]
        known = np.array([kind in self._gauge.kinds or kind in FAMILY_KINDS for kind in best], bool)
        margin_px, size = EDGE_SHARE * max(image.shape), np.array(image.shape[1::-1])
        low, high = detections.boxes[:, :2], detections.boxes[:, :2] + detections.boxes[:, 2:]
        whole = ((low > margin_px) & (high < size - margin_px)).all(axis=1)
        gauged = iter(self._gauged(image, detections[known], whole[known]) if known.any() else ())
        return [
            next(gauged) if known[row] else self._as_detected(detections, row, kind, bool(whole[row]))
            for row, kind in enumerate(best)
        ]

    def rough_positions(self, detections: Detections) -> np.ndarray:
        """(N, 2) without a second look or height: millimetres, or pixels if there is no calibration."""
        if not self.calibration:
            return detections.outlines[:, :2]
        return self._to_machine(self.calibration.camera.to_plane(detections.outlines[:, :2] - 0.5))

    def _gauged(self, image: np.ndarray, detections: Detections, whole: np.ndarray) -> list[Part]:
        readings = self._gauge.read(image, detections)
        log_kinds = readings.log_kinds + self._detector_prior(detections)
        chances = np.exp(log_kinds - log_kinds.max(axis=1, keepdims=True))
        related = self._families[:, None] == self._families
        log_kinds[~related[(chances @ related).argmax(axis=1)]] = -np.inf  # first the family, then the kind
        indices = log_kinds.argmax(axis=1)
        lying = (self._families[indices] == "screw") & ~readings.upended
        square = np.array([self._gauge.kinds[index].period_deg == 90 for index in indices], int)
        corners_px = readings.corners_px[np.arange(len(indices)), square]

        metrics: list[dict[str, Any]] = [{}] * len(indices)
        if self.calibration:
            sightlines = Sightlines.through(self.calibration.camera, readings, lying, corners_px)
            indices, metrics = self._in_millimetres(readings, sightlines, log_kinds, lying, whole)
        headings_deg = angle_of(np.where(lying[:, None], readings.reaches_px, corners_px))
        scores = np.sqrt(detections.scores * readings.is_part) if self.judges else detections.scores
        outlines = self._gauge.outlines(readings, lying)
        outlines[~whole] = detections.outlines[~whole]

        parts = []
        columns = scores, detections.boxes, outlines, headings_deg, whole, readings.upended
        for index, metric, *row in zip(
            indices, metrics, *(column.tolist() for column in columns), strict=True
        ):
            kind, (score, box, outline, heading_deg, is_whole, upended) = self._gauge.kinds[index], row
            heading_deg = heading_deg % kind.period_deg if kind.period_deg and not upended else None
            parts.append(Part(kind, score, tuple(box), tuple(outline), heading_deg, is_whole, **metric))
        return parts

    def _detector_prior(self, detections: Detections) -> np.ndarray:
        means = np.array([
            [theirs == ours or (theirs in FAMILY_KINDS and theirs.family == ours.family) for ours in self._gauge.kinds]
            for theirs in detections.kinds
        ])  # fmt: skip
        if self.judges:
            return DETECTOR_SAY * np.log(detections.kind_probabilities @ means + 1e-4)
        return np.where(means[detections.kind_probabilities.argmax(axis=1)], 0, -1e3)

    def _in_millimetres(
        self,
        readings: Readings,
        sightlines: Sightlines,
        log_kinds: np.ndarray,
        lying: np.ndarray,
        whole: np.ndarray,
    ) -> tuple[np.ndarray, list[dict[str, Any]]]:
        """The kinds, now that dimensions have had their say, and each part's metric fields."""
        assert self.calibration
        rests = np.maximum(
            np.where(lying[:, None], readings.rests, readings.rests.mean(axis=1, keepdims=True)), 0
        )
        heights_mm, (head_step_mm, step_mm) = (found := sightlines.scale(rests))[0], found[1].T
        axes_mm = np.linalg.norm(np.diff(sightlines.ends_mm(heights_mm), axis=1)[:, 0], axis=1)
        sizes_mm = readings.sizes * np.column_stack([head_step_mm, step_mm, head_step_mm])
        measured_mm = np.column_stack([sizes_mm, axes_mm])
        sigmas_mm = np.column_stack([sizes_mm * readings.sigmas[:, 4:], 2 * readings.sigmas[:, 1] * step_mm])

        indices, specs = log_kinds.argmax(axis=1), list[Spec | None]([None] * len(lying))
        for row in np.flatnonzero(whole & ~readings.upended):
            indices[row], specs[row] = spec = self._identify(log_kinds[row], measured_mm[row], sigmas_mm[row])
            if spec[1] and lying[row]:
                heights_mm[row] = resting_heights_mm(spec[1])

        ends_mm = sightlines.ends_mm(heights_mm)
        directions = np.where(lying[:, None], ends_mm[:, 1] - ends_mm[:, 0], sightlines.corners)[:, :2]
        spans_mm = np.hypot(*directions.T)
        parallax = np.hypot(*sightlines.ends[:, 0, :2].T) / -sightlines.ends[:, 0, 2]
        height_sigmas_mm = HEIGHT_SIGMA * heights_mm.mean(axis=1) * parallax
        position_sigmas_mm = np.hypot(readings.sigmas[:, 0] * step_mm, height_sigmas_mm / math.sqrt(2))
        turn_sigmas = np.hypot(2 * readings.sigmas[:, 2] * step_mm, height_sigmas_mm / 2) / spans_mm

        metrics = []
        columns = (
            self._to_machine(ends_mm.mean(axis=1)[:, :2]), self._machine_angles_deg(directions), heights_mm.mean(axis=1),
            np.hypot(position_sigmas_mm, self.calibration.plane_sigma_mm), turn_sigmas, measured_mm, spans_mm,
        )  # fmt: skip
        for row, values in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
            (
                (x_mm, y_mm),
                heading_deg,
                height_mm,
                sigma_mm,
                turn_sigma,
                (width, diameter, head, axis),
                span_mm,
            ) = values
            kind, spec = self._gauge.kinds[indices[row]], specs[row]
            across_mm = width / math.cos(math.radians(_CORNER_DEG.get(kind.name, 0)))
            metric = {"x_mm": x_mm, "y_mm": y_mm, "height_mm": height_mm, "position_sigma_mm": sigma_mm}
            metric["footprint_mm"] = (span_mm if lying[row] else across_mm, across_mm)
            if kind.period_deg and not readings.upended[row]:
                sigma_deg = math.degrees(
                    turn_sigma if lying[row] else readings.sigmas[row, 3] * kind.period_deg / 360
                )
                metric |= {"heading_deg": heading_deg % kind.period_deg, "heading_sigma_deg": sigma_deg}
            if whole[row]:
                metric |= {"measured_width_mm": width, "measured_diameter_mm": diameter}
                if lying[row]:
                    metric["measured_length_mm"] = axis - (
                        spec.head_mm if spec else head * kind.length_under_head
                    )
            metrics.append(metric | ({"size": spec.size, "length_mm": spec.length_mm} if spec else {}))
        return indices, metrics

    def _identify(
        self, log_kinds: np.ndarray, measured_mm: np.ndarray, sigmas_mm: np.ndarray
    ) -> tuple[int, Spec | None]:
        """Among kinds that look nearly as likely, prefer one that is made in these dimensions."""
        rivals = np.flatnonzero(log_kinds > log_kinds.max() - MAX_MISFIT)
        fits = [self._sizer.fit(index, measured_mm, sigmas_mm) for index in rivals]
        best = int(np.argmax(log_kinds[rivals] - [min(misfit, MAX_MISFIT) for _, misfit in fits]))
        return rivals[best], fits[best][0]

    def _as_detected(self, detections: Detections, row: int, kind: Kind, whole: bool) -> Part:
        """A user's own class, whose shape and height are unknown: taken as flat on the plane."""
        outline, heading_deg = detections.outlines[row], float(detections.headings_deg[row])
        heading = heading_deg % kind.period_deg if kind.period_deg and not math.isnan(heading_deg) else None
        box = tuple(detections.boxes[row].tolist())
        part = Part(kind, float(detections.scores[row]), box, tuple(outline.tolist()), heading, whole)
        if not self.calibration:
            return part
        reaches_px = [(0, 0), *(axes_of(outline[4]) * outline[2:4, None]), axes_of(heading or 0)[0]]
        points_mm = self.calibration.camera.to_plane(outline[:2] - 0.5 + np.array(reaches_px))
        (x_mm, y_mm), reaches_mm = self._to_machine(points_mm[0]).tolist(), points_mm[1:] - points_mm[0]
        length_mm, width_mm = np.hypot(*reaches_mm[:2].T).tolist()
        part = replace(
            part, x_mm=x_mm, y_mm=y_mm, position_sigma_mm=0.1 * width_mm, footprint_mm=(length_mm, width_mm)
        )
        if heading is None or not kind.period_deg:
            return part
        return replace(part, heading_deg=float(self._machine_angles_deg(reaches_mm[2])) % kind.period_deg)

    def _to_machine(self, points_mm: np.ndarray) -> np.ndarray:
        assert self.calibration
        affine = self.calibration.machine_from_plane
        return points_mm @ affine[:, :2].T + affine[:, 2]

    def _machine_angles_deg(self, directions: np.ndarray) -> np.ndarray:
        assert self.calibration
        x, y = self.calibration.machine_from_plane[:, :2] @ directions.T
        return np.degrees(np.arctan2(y, x))


_CORNER_DEG = {"hex_bolt": 30, "hex_nut": 30, "lock_nut": 30, "square_nut": 45}

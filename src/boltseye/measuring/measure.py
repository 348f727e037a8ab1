"""From detections to parts: the second look settles kind and heading, and a calibration adds millimetres."""

import math
from typing import Any

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.detection.network import Network
from boltseye.detection.outlines import angle_of
from boltseye.measuring.gauge import Gauge, Readings
from boltseye.measuring.ruler import Ruler
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import FAMILY_KINDS, Kind
from boltseye.scene import Part

DETECTOR_SAY = 0.5  # its weight in choosing the kind, against the gauge's one
EDGE_SHARE = 0.003  # of the picture's longer side: a box this near the edge may be cut


class Measurer:
    """`judges` lets the gauge overrule the detector: lower its scores, and move a part to another family."""

    def __init__(
        self, network: Network, calibration: Calibration | None, catalogue: Catalogue, judges: bool
    ) -> None:
        self.calibration, self.judges = calibration, judges
        self._gauge = Gauge(network, calibration.camera if calibration else None)
        self._ruler = Ruler(calibration, catalogue, self._gauge.kinds) if calibration else None
        self._gauged_names = {kind.name for kind in self._gauge.kinds + FAMILY_KINDS}
        self._families = np.array([kind.family for kind in self._gauge.kinds])
        self._related = self._families[:, None] == self._families
        self._meanings: dict[tuple[Kind, ...], np.ndarray] = {}

    def measure(self, image: np.ndarray, detections: Detections) -> list[Part]:
        """One part for each detection. A false alarm comes back with a low score."""
        best = [detections.kinds[index] for index in detections.kind_probabilities.argmax(axis=1)]
        known = np.array([kind.name in self._gauged_names for kind in best], bool)
        gauged = iter(self._gauged(image, detections[known]) if known.any() else ())
        return [
            next(gauged) if known[row] else self._as_detected(image, detections, row, kind)
            for row, kind in enumerate(best)
        ]

    def least_detection_score(self, min_score: float) -> float:
        """Below this, no second look can bring a detection up to `min_score`."""
        return 1 - math.sqrt(1 - min_score) if self.judges and self.calibration else min_score

    def rough_positions(self, detections: Detections) -> np.ndarray:
        """(N, 2) without a second look or height: millimetres, or pixels if there is no calibration."""
        if not self.calibration:
            return detections.outlines[:, :2]
        return self.calibration.to_machine(self.calibration.camera.to_plane(detections.outlines[:, :2] - 0.5))

    def _gauged(self, image: np.ndarray, detections: Detections) -> list[Part]:
        whole = _whole(detections.boxes, image)
        readings = self._gauge.read(image, detections, whole)
        log_kinds = self._log_kinds(readings, detections)
        indices = log_kinds.argmax(axis=1)
        lying = (self._families[indices] == "screw") & ~readings.upended
        boxes = np.where(lying[:, None], _screw_boxes(readings, image), detections.boxes)
        whole &= _whole(boxes, image)
        fields: list[Any] = [{}] * len(indices)
        if self._ruler:
            indices, fields = self._ruler.measure(image, readings, log_kinds, lying, whole)

        kinds = [self._gauge.kinds[index] for index in indices]
        periods_deg = np.array([kind.period_deg or np.nan for kind in kinds], float)
        corners_px = np.where(
            periods_deg[:, None] == 90, readings.corners_px[:, 1], readings.corners_px[:, 0]
        )
        headings_deg = angle_of(np.where(lying[:, None], readings.reaches_px, corners_px)) % periods_deg
        headings_deg[readings.upended] = np.nan
        scores = detections.scores
        if self.judges:  # a mark on the table seldom has a catalogue size, so that is a witness too
            scores = 1 - (1 - scores * readings.is_part) ** [1 + ("size" in more) for more in fields]
        outlines = np.where(whole[:, None], self._gauge.outlines(readings, lying), detections.outlines)
        boxes[~whole] = detections.boxes[~whole]
        columns = (column.tolist() for column in (scores, boxes, outlines, headings_deg, whole))
        return [
            Part(kind, score, tuple(box), tuple(outline), _or_none(heading_deg), is_whole, **more)
            for kind, more, score, box, outline, heading_deg, is_whole in zip(
                kinds, fields, *columns, strict=True
            )
        ]

    def _log_kinds(self, readings: Readings, detections: Detections) -> np.ndarray:
        """Both networks' opinions together, with every kind outside the likeliest family struck out."""
        if (means := self._meanings.get(detections.kinds)) is None:
            means = np.array(
                [[theirs.covers(ours) for ours in self._gauge.kinds] for theirs in detections.kinds]
            )
            self._meanings[detections.kinds] = means
        if self.judges:
            log_kinds = readings.log_kinds + DETECTOR_SAY * np.log(
                detections.kind_probabilities @ means + 1e-4
            )
        else:
            log_kinds = np.where(
                means[detections.kind_probabilities.argmax(axis=1)], readings.log_kinds, -np.inf
            )
        families = np.exp(log_kinds - log_kinds.max(axis=1, keepdims=True)) @ self._related
        return np.where(self._related[families.argmax(axis=1)], log_kinds, -np.inf)

    def _as_detected(self, image: np.ndarray, detections: Detections, row: int, kind: Kind) -> Part:
        """A user's own class, of which the gauge knows nothing."""
        box, outline = tuple(detections.boxes[row].tolist()), tuple(detections.outlines[row].tolist())
        heading_deg = _or_none(float(detections.headings_deg[row]) % (kind.period_deg or math.nan))
        part = Part(
            kind, float(detections.scores[row]), box, outline, heading_deg, bool(_whole(np.array(box), image))
        )
        return self._ruler.lay_flat(part) if self._ruler else part


def _screw_boxes(readings: Readings, image: np.ndarray) -> np.ndarray:
    """Upright boxes around a head and a tip: for a long screw, far closer than the detector's."""
    across_px, rim_px = (
        np.abs(readings.steps_px[:, None]),
        0.2 * np.hypot(*readings.steps_px.T)[:, None, None],
    )
    radii_px = readings.sizes[:, :2, None] / 2 * np.hypot(across_px, rim_px)
    ends_px = readings.middles_px[:, None] + readings.reaches_px[:, None] * np.array([[-1], [1]])
    size = image.shape[1::-1]
    low, high = (
        np.clip((ends_px - radii_px).min(axis=1), 0, size),
        np.clip((ends_px + radii_px).max(axis=1), 0, size),
    )
    return np.hstack([low, high - low])


def _whole(boxes: np.ndarray, image: np.ndarray) -> np.ndarray:
    margin_px, size = EDGE_SHARE * max(image.shape), np.array(image.shape[1::-1])
    return ((boxes[..., :2] > margin_px) & (boxes[..., :2] + boxes[..., 2:] < size - margin_px)).all(axis=-1)


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else value

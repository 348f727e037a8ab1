"""From detections to parts, in one pass:

    read       gauge.py      Readings   points and widths in the picture
    fit        fit.py        Fits       solids in millimetres, in the shape of a first guess at the kind
    classify   classify.py   Verdicts   kind, size and score
    pose       pose.py       Pose       position and heading

Each step only reads the results of the steps before it. Without a calibration, there is no fit and no pose.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.detection.network import Network
from boltseye.detection.outlines import angle_of, whole_in
from boltseye.measuring.classify import Classifier, Verdicts
from boltseye.measuring.fit import Fits, corner_columns, fit_solids
from boltseye.measuring.gauge import Gauge, Readings
from boltseye.measuring.pose import Pose, find_poses, flat_pose
from boltseye.measuring.thread_systems import ThreadSystems
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import Kind
from boltseye.scene import Part

END_BULGE = 0.2  # of its radius: how far a screw's end stands out along the axis


class Dimensions(NamedTuple):
    """As measured. None where the picture does not show one."""

    width_mm: float | None = None
    diameter_mm: float | None = None
    length_mm: float | None = None
    pitch_mm: float | None = None


@dataclass
class Measurer:
    """Between pictures it remembers only whether the parts were metric or inch. `under` starts afresh."""

    gauge: Gauge
    classifier: Classifier
    calibration: Calibration | None
    systems: ThreadSystems = field(default_factory=ThreadSystems)
    labeller: Callable[[np.ndarray, list[Part]], list[Part]] | None = None  # adds the labels that were learnt

    @classmethod
    def of(
        cls,
        network: Network,
        catalogue: Catalogue,
        calibration: Calibration | None = None,
        provisional: bool = False,
    ) -> Self:
        gauge = Gauge(network)
        return cls(gauge, Classifier(gauge.kinds, catalogue, provisional), calibration)

    def under(self, calibration: Calibration | None) -> Self:
        return type(self)(self.gauge, self.classifier, calibration, labeller=self.labeller)

    def measure(self, image: np.ndarray, detections: Detections) -> list[Part]:
        """One part for each detection. A false alarm comes back with a low score."""
        kinds = detections.likeliest_kinds
        known = np.array([self.classifier.knows(kind) for kind in kinds], bool)
        gauged = iter(self._gauged(image, detections[known]) if known.any() else ())
        parts = [
            next(gauged) if known[row] else self._as_detected(image, detections, row, kind)
            for row, kind in enumerate(kinds)
        ]
        return self.labeller(image, parts) if self.labeller else parts

    def rough_positions(self, detections: Detections) -> np.ndarray:
        """(N, 2) without a second look or height: millimetres, or pixels if there is no calibration."""
        if not self.calibration:
            return detections.outlines[:, :2]
        return self.calibration.to_machine(self.calibration.camera.to_plane(detections.outlines[:, :2] - 0.5))

    def _gauged(self, image: np.ndarray, detections: Detections) -> list[Part]:
        size_px = (image.shape[1], image.shape[0])
        camera = self.calibration.camera if self.calibration else None
        whole = whole_in(detections.boxes, size_px)

        readings = self.gauge.read(image, detections, whole, camera)
        guesses = self.classifier.guess(image, detections, readings)
        boxes = np.where(guesses.lying[:, None], _screw_boxes(readings, size_px), detections.boxes)
        whole &= whole_in(boxes, size_px)
        fits = fit_solids(image, camera, readings, guesses.kinds, guesses.lying, whole) if camera else None
        verdicts = self.classifier.decide(detections, readings, guesses, fits, whole, self.systems)
        poses = [Pose()] * len(whole)
        dimensions = [Dimensions()] * len(whole)
        if self.calibration and fits:
            poses = find_poses(self.calibration, readings, fits, verdicts)
            dimensions = _dimensions(fits, verdicts, whole)

        # Of a part that the picture's edge cuts, the gauge can only guess the rest.
        boxes = np.where(whole[:, None], boxes, detections.boxes)
        outlines = np.where(whole[:, None], self.gauge.outlines(readings, guesses.lying), detections.outlines)
        image_headings_deg = _image_headings_deg(readings, verdicts, guesses.lying)
        parts = []
        for row, match in enumerate(verdicts.matches):
            part = Part(
                kind=verdicts.kinds[row],
                score=verdicts.scores.item(row),
                box=tuple(boxes[row].tolist()),
                outline=tuple(outlines[row].tolist()),
                image_heading_deg=_within_period(image_headings_deg.item(row), verdicts.kinds[row]),
                whole=whole.item(row),
                label=verdicts.labels[row],
                size=match.spec.size if match.spec else None,
                length_mm=match.spec.length_mm if match.spec else None,
                measured_width_mm=dimensions[row].width_mm,
                measured_diameter_mm=dimensions[row].diameter_mm,
                measured_length_mm=dimensions[row].length_mm,
                measured_pitch_mm=dimensions[row].pitch_mm,
                low=verdicts.is_low.item(row),
                **poses[row]._asdict(),
            )
            parts.append(part)
        return parts

    def _as_detected(self, image: np.ndarray, detections: Detections, row: int, kind: Kind) -> Part:
        """A user's own class, of which the gauge knows nothing."""
        outline = tuple(detections.outlines[row].tolist())
        heading_deg = _within_period(detections.headings_deg.item(row), kind)
        pose = flat_pose(self.calibration, kind, outline, heading_deg) if self.calibration else Pose()
        return Part(
            kind=kind,
            score=detections.scores.item(row),
            box=tuple(detections.boxes[row].tolist()),
            outline=outline,
            image_heading_deg=heading_deg,
            whole=bool(whole_in(detections.boxes[row], (image.shape[1], image.shape[0]))),
            label=kind.users_name,
            **pose._asdict(),
        )


def _dimensions(fits: Fits, verdicts: Verdicts, whole: np.ndarray) -> list[Dimensions]:
    found = []
    for row, (width_mm, diameter_mm, head_mm, axis_mm) in enumerate(fits.dimensions_mm.tolist()):
        spec = verdicts.matches[row].spec
        if not whole[row]:
            found.append(Dimensions())
        elif not fits.lying[row]:
            found.append(Dimensions(width_mm, diameter_mm))
        else:
            uncounted_mm = spec.head_mm if spec else head_mm * verdicts.shapes[row].length_under_head
            width_mm *= fits.width_gain(row, verdicts.shapes[row])
            pitch = fits.pitches[row]
            found.append(
                Dimensions(width_mm, diameter_mm, axis_mm - uncounted_mm, pitch.mm if pitch else None)
            )
    return found


def _image_headings_deg(readings: Readings, verdicts: Verdicts, lying: np.ndarray) -> np.ndarray:
    corners_px = readings.corners_px[np.arange(len(lying)), corner_columns(verdicts.shapes)]
    headings_deg = angle_of(np.where(lying[:, None], readings.reaches_px, corners_px))
    return np.where(verdicts.has_heading, headings_deg, np.nan)


def _within_period(heading_deg: float, kind: Kind) -> float | None:
    return None if math.isnan(heading_deg) or not kind.period_deg else heading_deg % kind.period_deg


def _screw_boxes(readings: Readings, size_px: tuple[int, int]) -> np.ndarray:
    """Upright boxes around a head and a tip: for a long screw, far closer than the detector's."""
    ends_px = readings.middles_px[:, None] + readings.reaches_px[:, None] * np.array([[-1], [1]])
    bulges_px = END_BULGE * np.hypot(*readings.steps_px.T)
    step_spans_px = np.hypot(readings.steps_px, bulges_px[:, None])  # in x and in y
    radii_px = readings.sizes[:, :2, None] / 2 * step_spans_px[:, None]
    low_px = np.clip((ends_px - radii_px).min(axis=1), 0, size_px)
    high_px = np.clip((ends_px + radii_px).max(axis=1), 0, size_px)
    return np.hstack([low_px, high_px - low_px])

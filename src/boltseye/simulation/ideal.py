"""Ideal perception: the truth, with noise and occlusion, in place of the two networks.

It feeds the real tracker, and is for questions about tracking, the link and the machine. It is fooled as a
real model is: what the gantry leaves in sight of a screw is measured as a shorter screw, and the bolts on
the carriage are taken for nuts.
"""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.detection.detections import Detections
from boltseye.detection.outlines import angle_of, corners_of
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import KINDS
from boltseye.parts.shape import resting_heights_mm
from boltseye.pipeline import Settings
from boltseye.scene import CoordinateFrame, Part, Scene
from boltseye.simulation.filming import SURFACE
from boltseye.simulation.optics import BOLTS_MM, GANTRY_Z_MM, Shot
from boltseye.simulation.world import footprint_mm
from boltseye.tracking.tracker import Tracker

# Standard deviations.
ROUGH_PX, ROUGH_DEG = 0.8, 1.5
FINE_MM, FINE_DEG = 0.05, 0.4
MISS_RATE = 0.01  # of the detector, for each part in each frame
MIN_VISIBLE = 0.4
_ALONG = np.linspace(-0.5, 0.5, 17)


class Sighting(NamedTuple):
    """What is in sight of one part, exactly."""

    spec: Spec
    middle_mm: np.ndarray  # (3,) where it seems to be
    heading_deg: float
    length_mm: float


class IdealMeasurer:
    """Stands in for the detector and the second look."""

    def __init__(self, camera: Camera, rng: np.random.Generator, calibrated: bool = True) -> None:
        self.calibration = Calibration(camera, touched=True) if calibrated else None
        self.looks = 0
        self._camera, self._rng = camera, rng
        self._sightings: dict[bytes, tuple[Sighting, np.ndarray]] = {}
        self._ground = np.full((*camera.image_size[::-1], 3), SURFACE, np.uint8)

    def detect(self, shot: Shot) -> tuple[np.ndarray, Detections]:
        """A flat sketch of the shot, since the tracker reads a few pixels, and the rough detections."""
        image, rng, covers = self._ground.copy(), self._rng, shot.gantry_px()
        sightings = self._sight(shot.as_exposed(), covers, image) + self._carriage_bolts(shot)
        shot.draw_gantry(image)
        sightings = [one for one in sightings if rng.random() > MISS_RATE]

        exact = self._outlines(sightings)
        outlines = exact + rng.normal(size=exact.shape) * (*[ROUGH_PX] * 4, ROUGH_DEG)
        corners = np.clip(corners_of(outlines), 0, self._camera.image_size)
        boxes = np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)])
        chances = np.eye(len(KINDS))[[KINDS.index(one.spec.kind) for one in sightings]]
        headings_deg = outlines[:, 4] % np.array([one.spec.kind.period_deg or np.nan for one in sightings])
        self._sightings = dict(zip(map(bytes, boxes), zip(sightings, exact, strict=True), strict=True))
        found = Detections(KINDS, np.full(len(boxes), 0.9), chances, boxes, outlines, headings_deg)
        return image, found[boxes[:, 2:].min(axis=1) > 0]

    def rough_positions(self, detections: Detections) -> np.ndarray:
        centres_px = detections.outlines[:, :2]
        return self._camera.to_plane(centres_px - 0.5) if self.calibration else centres_px

    def measure(self, image: np.ndarray, detections: Detections) -> list[Part]:
        self.looks += len(detections)
        return [self._measure(*self._sightings[bytes(box)], box) for box in detections.boxes]

    def _measure(self, sighting: Sighting, outline: np.ndarray, box: np.ndarray) -> Part:
        spec, period_deg = sighting.spec, sighting.spec.kind.period_deg
        *slip_mm, turn_deg = self._rng.normal(0, (FINE_MM, FINE_MM, FINE_DEG)).tolist()
        whole = bool((box[:2] > 4).all() and (box[:2] + box[2:] + 4 < self._camera.image_size).all())
        in_image_deg = (outline[4] + turn_deg) % period_deg if period_deg else None
        part = Part(spec.kind, 0.9, tuple(box.tolist()), tuple(outline.tolist()), in_image_deg, whole)
        if not self.calibration:
            return part
        height_mm = sum(resting_heights_mm(spec)) / 2  # a lifted part is taken to be lying
        x_mm, y_mm = (self._camera.to_plane(outline[:2] - 0.5, height_mm) + slip_mm).tolist()
        lengths_mm = _lengths_mm(spec)
        return replace(
            part,
            x_mm=x_mm,
            y_mm=y_mm,
            heading_deg=(sighting.heading_deg + turn_deg) % period_deg if period_deg else None,
            position_sigma_mm=FINE_MM,
            size=spec.size if whole else None,
            length_mm=min(
                lengths_mm, key=lambda mm: abs(mm + spec.head_mm - sighting.length_mm), default=None
            ),
            height_mm=height_mm,
            footprint_mm=(sighting.length_mm, footprint_mm(spec)[1]),
        )

    def _sight(
        self, placements: list[Placement], covers: list[np.ndarray], image: np.ndarray
    ) -> list[Sighting]:
        wholes = [_whole(placement) for placement in placements]
        axes_mm = np.array([_axis_mm(whole) for whole in wholes]).reshape(-1, len(_ALONG), 3)
        axes_px = self._camera.project(axes_mm)
        visible: np.ndarray = np.all((axes_px >= 0) & (axes_px < self._camera.image_size), axis=2)
        for cover in covers:
            edges, reaches = np.roll(cover, -1, axis=0) - cover, axes_px[:, :, None] - cover
            visible &= (edges[:, 0] * reaches[..., 1] < edges[:, 1] * reaches[..., 0]).any(axis=2)
        for corners in corners_of(self._outlines(wholes)):
            cv2.fillConvexPoly(image, corners.astype(np.int32), (90, 90, 95))

        sightings = []
        for whole, axis_mm, shown in zip(wholes, axes_mm, visible, strict=True):
            run = _longest_run(shown)
            share = (len(run) - 1) / (len(_ALONG) - 1)
            if share >= MIN_VISIBLE:
                length_mm = whole.length_mm * (share if whole.spec.length_mm else 1)
                sightings.append(
                    whole._replace(middle_mm=axis_mm[[run[0], run[-1]]].mean(axis=0), length_mm=length_mm)
                )
        return sightings

    def _carriage_bolts(self, shot: Shot) -> list[Sighting]:
        nut = Catalogue.standard().find("hex_nut", "M4")
        spots_mm = shot.head[:2] + BOLTS_MM if shot.head else ()
        return [
            Sighting(nut, np.append(spot_mm, GANTRY_Z_MM), 0, footprint_mm(nut)[0]) for spot_mm in spots_mm
        ]

    def _outlines(self, sightings: list[Sighting]) -> np.ndarray:
        ends_px = self._camera.project(
            np.array([_axis_mm(one)[[0, -1]] for one in sightings]).reshape(-1, 2, 3)
        )
        spans_px = ends_px[:, 1] - ends_px[:, 0]
        lengths_px = np.hypot(*spans_px.T)
        widths_px = lengths_px * [footprint_mm(one.spec)[1] / one.length_mm for one in sightings]
        centres_px = self._camera.project(np.reshape([one.middle_mm for one in sightings], (-1, 3))) + 0.5
        return np.column_stack([centres_px, lengths_px, widths_px, angle_of(spans_px)])


class IdealPipeline:
    """As a Pipeline, but it is shown the truth instead of a picture."""

    def __init__(self, measurer: IdealMeasurer, settings: Settings) -> None:
        self.measurer, self.settings = measurer, settings
        self.tracker: Tracker | None = None

    def step(self, shot: Shot, time_s: float) -> tuple[np.ndarray, Scene]:
        image, detections = self.measurer.detect(shot)
        if self.tracker is None:
            self.tracker = Tracker(self.measurer, shot.camera.image_size)
        parts = self.tracker.update(image, time_s, detections, self.settings)
        return image, Scene(time_s, parts, CoordinateFrame.of(self.measurer.calibration))


def _whole(placement: Placement) -> Sighting:
    assert placement.spec
    z_mm = sum(resting_heights_mm(placement.spec)) / 2 + placement.lift_mm
    middle_mm = np.array([placement.x_mm, placement.y_mm, z_mm])
    return Sighting(placement.spec, middle_mm, placement.heading_deg, footprint_mm(placement.spec)[0])


def _axis_mm(sighting: Sighting) -> np.ndarray:
    turn = math.radians(sighting.heading_deg)
    return sighting.middle_mm + _ALONG[:, None] * sighting.length_mm * np.array(
        [math.cos(turn), math.sin(turn), 0]
    )


def _longest_run(flags: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(flags)
    return (
        rows
        if len(rows) in (0, len(flags))
        else max(np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1), key=len)
    )


@cache
def _lengths_mm(spec: Spec) -> list[float]:
    specs = Catalogue.standard().specs
    return [
        one.length_mm for one in specs if (one.kind, one.size) == (spec.kind, spec.size) and one.length_mm
    ]

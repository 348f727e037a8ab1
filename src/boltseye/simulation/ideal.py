"""Ideal perception: the truth, with noise and occlusion, in place of the two networks.

It feeds the real tracker, and is for questions about tracking, the link and the machine. It is fooled as a
real model is: what the gantry leaves in sight of a screw is measured as a shorter screw, the bolts on the
carriage are taken for nuts, and strays are not found. It always knows a standing or stacked part.
"""

import copy
import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.detection.detections import Detections
from boltseye.detection.outlines import angle_of, axes_of, corners_of, whole_in
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import KINDS
from boltseye.parts.shape import resting_heights_mm
from boltseye.pipeline import Settings
from boltseye.scene import Part, Scene
from boltseye.simulation.optics import BOLTS_MM, CIRCLE, GANTRY_Z_MM, Shot
from boltseye.simulation.scenery import SURFACE, empty_picture, fill
from boltseye.simulation.world import footprint_mm
from boltseye.tracking.mounting import Mounting
from boltseye.tracking.stream import Stream

# Standard deviations.
ROUGH_PX, ROUGH_DEG = 0.8, 1.5
FINE_MM, FINE_DEG = 0.05, 0.4
MISS_RATE = 0.01  # of the detector, for each part in each frame
MIN_VISIBLE = 0.4
SCORE = 0.99
METAL = (90, 90, 95)
BORE = 0.4  # in the sketch, as a share of the width
HEAD_MARK_PX = 3
_ALONG = np.linspace(-0.5, 0.5, 17)


class Sighting(NamedTuple):
    """What is in sight of one part, exactly."""

    spec: Spec
    middle_mm: np.ndarray  # (3,) where it seems to be
    heading_deg: float
    length_mm: float
    rests: bool = True  # False if it stands, or is in a stack


class IdealMeasurer:
    """Stands in for the detector and the second look. It sees by the true camera, and measures by its own."""

    def __init__(self, calibration: Calibration | None, rng: np.random.Generator) -> None:
        self.calibration = calibration
        self.looks = 0
        self._rng = rng
        self._sightings: dict[
            bytes, tuple[Sighting, np.ndarray, bool]
        ] = {}  # by box, with outline and `whole`

    def under(self, calibration: Calibration | None) -> Self:
        other = copy.copy(self)  # it shares the sightings
        other.calibration = calibration
        return other

    def detect(self, shot: Shot) -> tuple[np.ndarray, Detections]:
        """A flat sketch of the shot, since the tracker reads pixels too, and the rough detections."""
        stacks = {(one.x_mm, one.y_mm) for one in shot.placements if one.lift_mm}
        pairs = zip(shot.placements, shot.as_exposed(), strict=True)
        wholes = [_whole(exposed, (one.x_mm, one.y_mm) in stacks) for one, exposed in pairs]
        image = empty_picture(shot.camera, shot.sheet).copy()
        _sketch(image, wholes, shot.camera)
        shot.draw_the_rest(image, smooth=False)

        sightings = _in_sight(wholes, shot) + _carriage_bolts(shot)
        sightings = [one for one in sightings if self._rng.random() > MISS_RATE]
        exact = _outlines(sightings, shot.camera)
        outlines = exact + self._rng.normal(size=exact.shape) * (*[ROUGH_PX] * 4, ROUGH_DEG)
        corners = np.clip(corners_of(outlines), 0, shot.camera.image_size)
        boxes = np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)])
        probabilities = np.eye(len(KINDS))[[KINDS.index(one.spec.kind) for one in sightings]]
        headings_deg = outlines[:, 4] % np.array([one.spec.kind.period_deg or np.nan for one in sightings])

        whole = whole_in(boxes, shot.camera.image_size).tolist()
        self._sightings.clear()
        self._sightings.update(zip(map(bytes, boxes), zip(sightings, exact, whole, strict=True), strict=True))
        found = Detections(KINDS, np.full(len(boxes), SCORE), probabilities, boxes, outlines, headings_deg)
        return image, found[boxes[:, 2:].min(axis=1) > 0]

    def rough_positions(self, detections: Detections) -> np.ndarray:
        centres_px = detections.outlines[:, :2]
        return self.calibration.camera.to_plane(centres_px - 0.5) if self.calibration else centres_px

    def measure(self, image: np.ndarray, detections: Detections) -> list[Part]:
        self.looks += len(detections)
        seen = [self._sightings[bytes(box)] for box in detections.boxes]
        turns_deg = self._rng.normal(0, FINE_DEG, len(seen)).tolist()
        parts = []
        for (sighting, outline, whole), box, turn_deg in zip(seen, detections.boxes, turns_deg, strict=True):
            heading_deg = _within_period(outline[4] + turn_deg, sighting.spec)
            parts.append(
                Part(
                    sighting.spec.kind,
                    SCORE,
                    tuple(box.tolist()),
                    tuple(outline.tolist()),
                    heading_deg,
                    whole,
                )
            )
        if not self.calibration:
            return parts

        heights_mm = [sum(resting_heights_mm(sighting.spec)) / 2 for sighting, _, _ in seen]
        middles_px = np.array([part.outline[:2] for part in parts]) - 0.5
        middles_mm = self.calibration.camera.to_plane(middles_px, heights_mm)
        middles_mm += self._rng.normal(0, FINE_MM, middles_mm.shape)
        rows = zip(parts, seen, middles_mm.tolist(), turns_deg, strict=True)
        return [
            _in_mm(part, sighting, middle_mm, turn_deg)
            for part, (sighting, _, _), middle_mm, turn_deg in rows
        ]


class IdealPipeline:
    """As a Pipeline, but it is shown the truth beside its picture."""

    def __init__(self, measurer: IdealMeasurer, settings: Settings) -> None:
        self.measurer = measurer
        self.settings = settings
        self.stream = Stream(measurer, Catalogue.standard())

    @property
    def mounting(self) -> Mounting | None:
        return self.stream.mounting

    @mounting.setter
    def mounting(self, mounting: Mounting | None) -> None:
        self.stream.reset(mounting)

    def step(self, shot: Shot, time_s: float) -> tuple[np.ndarray, Scene]:
        image, detections = self.measurer.detect(shot)
        scene = self.stream.unchanged(image, time_s, self.settings)
        if scene:
            return image, scene
        self.stream.check_calibration(image, time_s)
        return image, self.stream.track(image, time_s, detections, self.settings)

    def recalibrated(self, calibration: Calibration) -> "IdealPipeline":
        other = IdealPipeline(self.measurer.under(calibration), self.settings)
        other.stream.succeed(self.stream)
        return other


def _whole(placement: Placement, stacked: bool) -> Sighting:
    spec = placement.spec
    assert spec
    length_mm, width_mm = footprint_mm(spec)
    z_mm = spec.axis_mm / 2 if placement.upended else sum(resting_heights_mm(spec)) / 2 + placement.lift_mm
    middle_mm = np.array([placement.x_mm, placement.y_mm, z_mm])
    rests = not placement.upended and not stacked
    return Sighting(
        spec, middle_mm, placement.heading_deg, width_mm if placement.upended else length_mm, rests
    )


def _in_mm(part: Part, sighting: Sighting, middle_mm: list[float], turn_deg: float) -> Part:
    spec = sighting.spec
    sized = part.whole and sighting.rests
    length_mm = min(
        _lengths_mm(spec), key=lambda mm: abs(mm + spec.head_mm - sighting.length_mm), default=None
    )
    return replace(
        part,
        x_mm=middle_mm[0],
        y_mm=middle_mm[1],
        heading_deg=_within_period(sighting.heading_deg + turn_deg, spec),
        position_sigma_mm=FINE_MM,
        size=spec.size if sized else None,
        length_mm=length_mm if sized else None,
        height_mm=sum(resting_heights_mm(spec)) / 2 if sighting.rests else None,
        footprint_mm=(sighting.length_mm, footprint_mm(spec)[1]),
    )


def _sketch(image: np.ndarray, wholes: list[Sighting], camera: Camera) -> None:
    outlines = _outlines(wholes, camera)
    middles_px = outlines[:, None, :2] - 0.5
    rims_px = (CIRCLE * outlines[:, None, 2:4] / 2) @ axes_of(outlines[:, 4])
    for whole, middle_px, rim_px, corners_px in zip(
        wholes, middles_px, rims_px, corners_of(outlines), strict=True
    ):
        if whole.spec.kind.lies_down and whole.rests:
            fill(image, corners_px - 0.5, METAL, smooth=False)
            head_px = (corners_px[0] + corners_px[3] + middle_px[0] / 2) / 2.5
            fill(image, head_px + HEAD_MARK_PX * CIRCLE, SURFACE, smooth=False)  # so that a half turn shows
        else:
            fill(image, middle_px + rim_px, METAL, smooth=False)
            fill(image, middle_px + BORE * rim_px, SURFACE, smooth=False)


def _in_sight(wholes: list[Sighting], shot: Shot) -> list[Sighting]:
    """The longest stretch of each part's axis that is in the picture, and under no cover."""
    axes_mm = _axes_mm(wholes, _ALONG)
    axes_px = shot.camera.project(axes_mm)
    visible: np.ndarray = np.all((axes_px >= 0) & (axes_px < shot.camera.image_size), axis=2)
    for cover, _ in shot.covers:
        edges = np.vstack([cover[1:], cover[:1]]) - cover
        normals = edges[:, ::-1] * (-1, 1)
        visible &= (axes_px @ normals.T < (cover * normals).sum(axis=1)).any(axis=2)

    sightings = []
    for whole, axis_mm, shown in zip(wholes, axes_mm, visible, strict=True):
        run = _longest_run(shown)
        share = (len(run) - 1) / (len(_ALONG) - 1)
        if share == 1:
            sightings.append(whole)
        elif share >= MIN_VISIBLE:
            length_mm = whole.length_mm * (share if whole.spec.length_mm else 1)
            middle_mm = (axis_mm[run[0]] + axis_mm[run[-1]]) / 2
            sightings.append(whole._replace(middle_mm=middle_mm, length_mm=length_mm))
    return sightings


def _carriage_bolts(shot: Shot) -> list[Sighting]:
    if not shot.head:
        return []
    nut = _carriage_nut()
    spots_mm = np.column_stack([shot.head[:2] + BOLTS_MM, np.full(len(BOLTS_MM), GANTRY_Z_MM)])
    return [Sighting(nut, spot_mm, 0, footprint_mm(nut)[0]) for spot_mm in spots_mm]


def _outlines(sightings: list[Sighting], camera: Camera) -> np.ndarray:
    """(N, 5) in pixels."""
    starts_px, middles_px, ends_px = camera.project(_axes_mm(sightings, np.array([-0.5, 0, 0.5]))).transpose(
        1, 0, 2
    )
    spans_px = ends_px - starts_px
    lengths_px = np.hypot(*spans_px.T)
    widths_px = lengths_px * [footprint_mm(one.spec)[1] / one.length_mm for one in sightings]
    return np.column_stack([middles_px + 0.5, lengths_px, widths_px, angle_of(spans_px)])


def _axes_mm(sightings: list[Sighting], shares: np.ndarray) -> np.ndarray:
    """(N, len(shares), 3) points along each one, at these shares of its length from its middle."""
    middles_mm = np.reshape([one.middle_mm for one in sightings], (-1, 1, 3))
    turns = [(one.length_mm, math.radians(one.heading_deg)) for one in sightings]
    spans_mm = np.reshape([(mm * math.cos(turn), mm * math.sin(turn), 0) for mm, turn in turns], (-1, 1, 3))
    return middles_mm + shares[:, None] * spans_mm


def _longest_run(flags: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(flags)
    if len(rows) in (0, len(flags)):
        return rows
    return max(np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1), key=len)


def _within_period(heading_deg: float, spec: Spec) -> float | None:
    return heading_deg % spec.kind.period_deg if spec.kind.period_deg else None


@cache
def _carriage_nut() -> Spec:
    return Catalogue.standard().find("hex_nut", "M4")


@cache
def _lengths_mm(spec: Spec) -> list[float]:
    alike = [one for one in Catalogue.standard().specs if (one.kind, one.size) == (spec.kind, spec.size)]
    return [one.length_mm for one in alike if one.length_mm]

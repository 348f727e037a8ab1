"""Step 1, read: a small network, the gauge, looks at each part in the full-resolution picture.

Everything here is in pixels. A "step" is one pixel of the part's crop.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import expit, log_softmax

from boltseye.detection.detections import Detections
from boltseye.detection.model_format import (
    GAUGE_FEATURES,
    POINT_UNIT_PX,
    SCREW_REACH_PX,
    SIZE_UNIT_PX,
    read_kinds,
)
from boltseye.detection.network import Network
from boltseye.detection.outlines import angle_of
from boltseye.measuring.crops import (
    LONGEST_PX,
    PART_LENGTH_PX,
    PART_WIDTH_PX,
    Aims,
    cut_crops,
    level,
    mark_view,
    views_at,
)
from boltseye.metrology.camera import Camera

BATCH = 64
CORNER_SIDES = (6, 4)  # the gauge gives a corner for each of these symmetries
SIGMA_PER_SPREAD = 1.25  # a normal distribution's standard deviation over its mean absolute error
# For the outputs that a gauge of version 1 lacks.
NEUTRAL_OUTPUTS = {"stacked": (-np.inf,), "squash": (0.0, 0.0), GAUGE_FEATURES: ()}

MIN_IS_PART = 0.2  # anything less likely to be a part is not worth another look
SURELY_PART = 0.9
MAX_SIGMA = 0.35  # steps; a part less sure than this is looked at once more
MAX_MISS = 4.0  # steps; a crop that was aimed worse than this is cut again
WIDTH_MISS = 25  # steps of miss, for a part twice as wide as the crop was scaled for
AIMED_REACH = PART_LENGTH_PX / 2 - 2.5  # where a well-aimed crop shows a long screw's tip
MAX_FULL_SIZE_REACH = 0.45 * LONGEST_PX  # a longer screw is shown narrower on purpose

CORNER_POWER = 0.8  # a nut turned any way spans about corners_per_flats to this power
END_ALLOWANCE = 0.15  # of its width: what a screw's outline adds to the length of its axis
SLENDERNESSES = (2.5, 6)  # length over width, of the screws that are tried in an upright box


@dataclass(frozen=True)
class Readings:
    """What the gauge saw of N parts."""

    is_part: np.ndarray  # (N,) a probability
    upended: np.ndarray  # (N,) a screw on its head, or a nut on its side
    stacked: np.ndarray  # (N,) a probability: it lies on another part, or under one
    log_kinds: np.ndarray  # (N, K) log-probabilities
    middles_px: np.ndarray  # (N, 2) of the axis
    tops_px: np.ndarray  # (N, 2) the centre of a flat part's top face
    reaches_px: np.ndarray  # (N, 2) from the middle to a screw's tip
    corners_px: np.ndarray  # (N, 2, 2) towards a corner, for each of CORNER_SIDES
    steps_px: np.ndarray  # (N, 2) one step across the part
    faces_px: np.ndarray  # (N, 2, 2) one step in each direction along a flat part's face
    sizes: np.ndarray  # (N, 3) width, diameter and height, in steps
    rests: np.ndarray  # (N, 2) heights of the axis's ends, in steps
    middle_sigmas: np.ndarray  # (N,) in steps
    reach_sigmas: np.ndarray  # (N, 2) along and across, in steps
    corner_sigmas: np.ndarray  # (N,) of a corner's angle times the number of sides, in radians
    size_sigmas: np.ndarray  # (N, 3) relative
    features: np.ndarray  # (N, F) what the part looks like to the network; F is 0 for a gauge of version 1
    misaimed: np.ndarray  # (N,) worth another look, aimed by this one

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def with_rows(self, rows: np.ndarray, other: Self) -> Self:
        """A copy in which `other` takes the place of these rows."""
        arrays = {field.name: getattr(self, field.name).copy() for field in fields(self)}
        for name, array in arrays.items():
            array[rows] = getattr(other, name)
        return type(self)(**arrays)

    def averaged(self, other: Self) -> Self:
        """With another look at the same parts. The surer look counts for more."""
        shares = 1 / (1 + (other.middle_sigmas / self.middle_sigmas) ** 2)
        zooms = np.hypot(*other.steps_px.T) / np.hypot(*self.steps_px.T)
        same_way = np.sign((other.reaches_px * self.reaches_px).sum(axis=1))

        def mean(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            return ours + (shares * (theirs - ours).T).T

        return replace(
            self,
            stacked=mean(self.stacked, other.stacked),
            log_kinds=mean(self.log_kinds, other.log_kinds),
            middles_px=mean(self.middles_px, other.middles_px),
            tops_px=mean(self.tops_px, other.tops_px),
            reaches_px=mean(self.reaches_px, other.reaches_px * same_way[:, None]),
            sizes=mean(self.sizes, other.sizes * zooms[:, None]),
            rests=mean(self.rests, other.rests * zooms[:, None]),
            middle_sigmas=mean(self.middle_sigmas, other.middle_sigmas),
            reach_sigmas=mean(self.reach_sigmas, other.reach_sigmas),
            corner_sigmas=mean(self.corner_sigmas, other.corner_sigmas),
            size_sigmas=mean(self.size_sigmas, other.size_sigmas),
        )


class Gauge:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.kinds = read_kinds(network.name, network.metadata, "gauge")
        self._lies_down = np.array([kind.lies_down for kind in self.kinds])
        self._spans = np.array([kind.corners_per_flats**CORNER_POWER for kind in self.kinds])

    def read(
        self, image: np.ndarray, detections: Detections, whole: np.ndarray, camera: Camera | None
    ) -> Readings:
        """Only parts that are `whole` in the picture are worth a better aim."""
        outlines = detections.outlines.copy()
        upright = outlines[:, 4] == 0
        outlines[upright, 2:4] = outlines[upright, 2:4].max(axis=1, keepdims=True)
        readings = self._look(image, outlines, camera)
        if not detections.oriented:
            readings = self._try_diagonals(image, detections.boxes, readings, camera)

        # A standing screw leans far out of a crop that is aimed by its head's width.
        stands = readings.upended & self._lies_down[readings.log_kinds.argmax(axis=1)]
        may_aim = whole & ~(stands & (readings.is_part > SURELY_PART))
        for _ in range(2 if detections.oriented else 3):
            rows = np.flatnonzero(readings.misaimed & may_aim)
            if len(rows):
                again = self._look(image, self.outlines(readings)[rows], camera)
                readings = readings.with_rows(rows, again)

        unsure = may_aim & (readings.is_part > MIN_IS_PART) & (readings.middle_sigmas > MAX_SIGMA)
        if unsure.any():
            rows = np.flatnonzero(unsure)
            turned = self.outlines(readings)[rows] + (0, 0, 0, 0, 180)  # so that it errs differently
            again = self._look(image, turned, camera)
            readings = readings.with_rows(rows, readings[rows].averaged(again))
        return readings

    def look(self, image: np.ndarray, outlines: np.ndarray) -> Readings:
        """One look at each outline, as it is aimed, without a calibration."""
        return self._look(image, outlines, None)

    def outlines(self, readings: Readings, lying: np.ndarray | None = None) -> np.ndarray:
        """Oriented boxes as the readings have them. `lying` says which parts are screws on their side."""
        if lying is None:
            lying = self._looks_lying(readings)
        widths = readings.sizes[:, 0] * self._spans[readings.log_kinds.argmax(axis=1)]
        widths_px = np.hypot(*readings.steps_px.T) * widths
        axes_px = 2 * np.hypot(*readings.reaches_px.T)
        lengths_px = np.where(lying, axes_px + END_ALLOWANCE * widths_px, widths_px)
        angles_deg = lying * angle_of(readings.reaches_px)
        return np.column_stack([readings.middles_px, lengths_px, widths_px, angles_deg])

    def _looks_lying(self, readings: Readings) -> np.ndarray:
        """Good enough to aim by. The classify step has the last word."""
        return self._lies_down[readings.log_kinds.argmax(axis=1)] & ~readings.upended

    def _try_diagonals(
        self, image: np.ndarray, boxes: np.ndarray, readings: Readings, camera: Camera | None
    ) -> Readings:
        """A screw in an upright box lies along one of its diagonals. Keep the clearest of all the looks."""
        for outlines in _diagonal_outlines(boxes):
            other = self._look(image, outlines, camera)
            clearer = other.is_part / other.middle_sigmas > readings.is_part / readings.middle_sigmas
            rows = np.flatnonzero(clearer & self._looks_lying(other))
            readings = readings.with_rows(rows, other[rows])
        return readings

    def _look(self, image: np.ndarray, outlines: np.ndarray, camera: Camera | None) -> Readings:
        stretches, posts = views_at(camera, outlines[:, :2]) if camera else (None, None)
        aims = Aims.at(outlines, stretches)
        crops = mark_view(level(cut_crops(image, aims)), aims, posts)
        runs = [self.network.run(crops[start : start + BATCH]) for start in range(0, len(crops), BATCH)]
        outputs = {
            name: np.concatenate([run[name] for run in runs])[:, :, 0, 0].astype(float) for name in runs[0]
        }
        for name in NEUTRAL_OUTPUTS.keys() - outputs.keys():
            outputs[name] = np.tile(NEUTRAL_OUTPUTS[name], (len(crops), 1))
        return self._decode(outputs, aims)

    def _decode(self, outputs: dict[str, np.ndarray], aims: Aims) -> Readings:
        """From the network's outputs, each (N, channels) and in the crop's frame, to the picture's frame."""
        is_part = expit(outputs["state"][:, 0])
        upended = outputs["state"][:, 1] > 0
        tip_sides = np.where(outputs["state"][:, 2:] > 0, 1, -1)  # right or left
        likeliest = outputs["kind"].argmax(axis=1)
        lying = self._lies_down[likeliest] & ~upended

        # One output serves twice: it leads to a screw's right end, or to a flat part's top face.
        middles = outputs["middle"] * POINT_UNIT_PX
        offsets = outputs["reach"] * POINT_UNIT_PX
        tops = middles + offsets * ~lying[:, None]
        shown_reaches = offsets + np.array([SCREW_REACH_PX, 0])
        reaches = (shown_reaches + aims.gaps[:, None] * (0.5, 0)) * tip_sides

        # A corner's angle is encoded as the cosine and sine of the angle times the number of sides.
        corners_rad = np.arctan2(outputs["corner"][:, 1::2], outputs["corner"][:, ::2]) / CORNER_SIDES
        corners = np.stack([np.cos(corners_rad), -np.sin(corners_rad)], axis=-1)
        sizes = np.exp(outputs["size"]) * SIZE_UNIT_PX
        sigmas = np.exp(outputs["spread"]) * SIGMA_PER_SPREAD

        # The gauge leans towards its aim, so the further it has to correct that, the less it is trusted.
        tip_misses = lying[:, None] * (shown_reaches - (AIMED_REACH, 0))
        tip_misses[:, 0] *= (aims.gaps > 0) | (tip_misses[:, 0] > 0)  # a short screw rightly falls short
        width_misses = WIDTH_MISS * (sizes[:, 0] * self._spans[likeliest] / PART_WIDTH_PX - 1)
        width_misses *= np.abs(reaches[:, 0]) <= MAX_FULL_SIZE_REACH
        misses = np.linalg.norm(np.column_stack([middles, tip_misses, width_misses]), axis=1)

        return Readings(
            is_part=is_part,
            upended=upended,
            stacked=expit(outputs["stacked"][:, 0]),
            log_kinds=log_softmax(outputs["kind"], axis=1),
            middles_px=aims.to_image(middles[:, None])[:, 0],
            tops_px=aims.to_image(tops[:, None])[:, 0],
            reaches_px=(reaches[:, None] @ aims.axes_px)[:, 0],
            corners_px=corners @ aims.axes_px,
            steps_px=aims.axes_px[:, 1],
            faces_px=_squash_matrices(outputs["squash"]) @ aims.axes_px,
            sizes=sizes,
            rests=outputs["rest"] * SIZE_UNIT_PX,
            middle_sigmas=sigmas[:, 0] * POINT_UNIT_PX,
            reach_sigmas=sigmas[:, 1:3] * POINT_UNIT_PX,
            corner_sigmas=sigmas[:, 3],
            size_sigmas=sigmas[:, 4:7],
            features=outputs[GAUGE_FEATURES],
            misaimed=(misses > MAX_MISS) & (is_part > MIN_IS_PART),
        )


def _squash_matrices(squashes: np.ndarray) -> np.ndarray:
    """(N, 2, 2) from a circle to the oval that it looks like when it is tilted."""
    cos, sin = squashes.T / 2
    mean = 1 - np.hypot(cos, sin)
    return np.column_stack([mean - cos, -sin, -sin, mean + cos]).reshape(-1, 2, 2)


def _diagonal_outlines(boxes: np.ndarray) -> list[np.ndarray]:
    """For a stout and a slender screw, along each diagonal of the upright boxes: (N, 5) outlines."""
    sides_px = boxes[:, 2:]
    centres_px = boxes[:, :2] + sides_px / 2
    outlines = []
    for slenderness in SLENDERNESSES:
        widths_px = np.minimum(np.hypot(*sides_px.T) / slenderness, sides_px.min(axis=1))
        axes_px = sides_px - 0.85 * widths_px[:, None]  # the head and the tip fill the box's corners
        lengths_px = np.hypot(*axes_px.T) + 0.5 * widths_px
        for angles_deg in (angle_of(axes_px), -angle_of(axes_px)):
            outlines.append(np.column_stack([centres_px, lengths_px, widths_px, angles_deg]))
    return outlines

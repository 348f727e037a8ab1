"""The second look: a small network reads each part in the full-resolution picture. All in pixels."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit, log_softmax

from boltseye.detection.detections import Detections
from boltseye.detection.model_format import POINT_UNIT_PX, SCREW_REACH_PX, SIZE_UNIT_PX, read_kinds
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
MAX_MISS = 4.0  # crop pixels
MAX_SIGMA = 0.35  # likewise; a part less sure than this is looked at once more
SIGMA_PER_SPREAD = 1.25  # a normal distribution's standard deviation over its mean absolute error


@dataclass(frozen=True)
class Readings:
    """What the gauge saw of N parts. A "step" is one pixel of the crop."""

    is_part: np.ndarray  # (N,) a probability
    upended: np.ndarray  # (N,) a screw on its head, or a nut on its side
    log_kinds: np.ndarray  # (N, K) log-probabilities
    middles_px: np.ndarray  # (N, 2) of the axis
    tops_px: np.ndarray  # (N, 2) the centre of a flat part's top face
    reaches_px: np.ndarray  # (N, 2) from the middle to a screw's tip
    corners_px: np.ndarray  # (N, 2, 2) towards a corner, were it a hexagon, and were it a square
    steps_px: np.ndarray  # (N, 2) one step across the part
    sizes: np.ndarray  # (N, 3) width, diameter and height, in steps
    rests: np.ndarray  # (N, 2) heights of the axis's ends, in steps
    sigmas: np.ndarray  # (N, 7) of middle, reach x and y in steps; of the corner wave; of sizes, relative
    misaimed: np.ndarray  # (N,) worth another look, aimed by this one

    def put(self, rows: np.ndarray, other: "Readings", other_rows: np.ndarray | slice) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)[other_rows]

    def blend(self, rows: np.ndarray, other: "Readings") -> None:
        """Average these rows with another look at them. The surer look counts for more."""
        shares = 1 / (1 + (other.sigmas[:, :1] / self.sigmas[rows, :1]) ** 2)
        zooms = (np.hypot(*other.steps_px.T) / np.hypot(*self.steps_px[rows].T))[:, None]
        same_way = np.sign((other.reaches_px * self.reaches_px[rows]).sum(axis=1, keepdims=True))
        answers = {
            "log_kinds": other.log_kinds,
            "middles_px": other.middles_px,
            "tops_px": other.tops_px,
            "reaches_px": other.reaches_px * same_way,
            "sizes": other.sizes * zooms,
            "rests": other.rests * zooms,
            "sigmas": other.sigmas,
        }
        for name, theirs in answers.items():
            ours = getattr(self, name)
            ours[rows] += shares * (theirs - ours[rows])


class Gauge:
    def __init__(self, network: Network, camera: Camera | None) -> None:
        self.network, self.camera = network, camera
        self.kinds = read_kinds(network.name, network.metadata, "gauge")
        self._screws = np.array([kind.family == "screw" for kind in self.kinds])
        self._extents = np.array([kind.corners_per_flats**0.8 for kind in self.kinds])  # turned any way

    def read(self, image: np.ndarray, detections: Detections, whole: np.ndarray) -> Readings:
        """Only parts that are `whole` in the picture are worth a better aim."""
        outlines = detections.outlines.copy()
        upright = outlines[:, 4] == 0
        outlines[upright, 2:4] = outlines[upright, 2:4].max(axis=1, keepdims=True)
        readings = self._look(image, outlines)
        if not detections.oriented:
            self._try_diagonals(image, detections.boxes, readings)
        for _ in range(2 if detections.oriented else 3):
            if len(rows := np.flatnonzero(readings.misaimed & whole)):
                readings.put(rows, self._look(image, self.outlines(readings)[rows]), slice(None))
        doubtful = whole & (readings.is_part > 0.2) & (readings.sigmas[:, 0] > MAX_SIGMA)
        if self.camera and len(rows := np.flatnonzero(doubtful)):
            turned = self.outlines(readings)[rows] + (0, 0, 0, 0, 180)  # so that it errs differently
            readings.blend(rows, self._look(image, turned))
        return readings

    def lying(self, readings: Readings) -> np.ndarray:
        return self._screws[readings.log_kinds.argmax(axis=1)] & ~readings.upended

    def outlines(self, readings: Readings, lying: np.ndarray | None = None) -> np.ndarray:
        """Oriented boxes as the readings have them."""
        lying = self.lying(readings) if lying is None else lying
        widths = readings.sizes[:, 0] * self._extents[readings.log_kinds.argmax(axis=1)]
        widths_px = np.hypot(*readings.steps_px.T) * widths
        lengths_px = np.where(lying, 2 * np.hypot(*readings.reaches_px.T) + 0.15 * widths_px, widths_px)
        return np.column_stack(
            [readings.middles_px, lengths_px, widths_px, lying * angle_of(readings.reaches_px)]
        )

    def _try_diagonals(self, image: np.ndarray, boxes: np.ndarray, readings: Readings) -> None:
        """A screw in an upright box lies along one of its diagonals. Keep the clearest of all the looks."""
        for slenderness in (2.5, 6):
            widths_px = np.minimum(np.hypot(*boxes[:, 2:].T) / slenderness, boxes[:, 2:].min(axis=1))
            spans_px = boxes[:, 2:] - 0.85 * widths_px[:, None]
            for sign in (1, -1):
                shape = np.hypot(*spans_px.T) + 0.5 * widths_px, widths_px, sign * angle_of(spans_px)
                other = self._look(image, np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2, *shape]))
                rows = np.flatnonzero(
                    other.is_part / other.sigmas[:, 0] > readings.is_part / readings.sigmas[:, 0]
                )
                rows = rows[self.lying(other)[rows]]
                readings.put(rows, other, rows)

    def _look(self, image: np.ndarray, outlines: np.ndarray) -> Readings:
        stretches, posts = views_at(self.camera, outlines[:, :2]) if self.camera else (None, None)
        aims = Aims.at(outlines, stretches)
        crops = mark_view(level(cut_crops(image, aims)), aims, posts)
        runs = [self.network.run(crops[start : start + BATCH]) for start in range(0, len(crops), BATCH)]
        out = {
            name: np.concatenate([run[name] for run in runs])[:, :, 0, 0].astype(float) for name in runs[0]
        }

        middles, to_tops = out["middle"] * POINT_UNIT_PX, out["reach"] * POINT_UNIT_PX
        seen_reaches = to_tops + np.array([SCREW_REACH_PX, 0])
        reaches = (seen_reaches + aims.gaps[:, None] * (0.5, 0)) * np.where(out["state"][:, 2:] > 0, 1, -1)
        turns = np.arctan2(out["corner"][:, 1::2], out["corner"][:, ::2]) / (6, 4)
        sizes = np.exp(out["size"]) * SIZE_UNIT_PX
        sigmas = np.exp(out["spread"]) * SIGMA_PER_SPREAD * ((POINT_UNIT_PX,) * 3 + (1,) * 4)

        is_part, upended = expit(out["state"][:, 0]), out["state"][:, 1] > 0
        kinds = out["kind"].argmax(axis=1)
        lying = self._screws[kinds] & ~upended
        # The gauge leans towards its aim, so the further it has to correct that, the less it is trusted.
        widths = sizes[:, 0] * self._extents[kinds] / PART_WIDTH_PX
        misses = np.column_stack([middles, lying[:, None] * (seen_reaches - (PART_LENGTH_PX / 2 - 2.5, 0))])
        misses[:, 2] *= (aims.gaps > 0) | (misses[:, 2] > 0)
        narrowed = reaches[:, 0] ** 2 > (0.45 * LONGEST_PX) ** 2
        misaimed = np.hypot(np.linalg.norm(misses, axis=1), 25 * (widths - 1) * ~narrowed) > MAX_MISS
        return Readings(
            is_part,
            upended,
            log_softmax(out["kind"], axis=1),
            aims.to_image(middles[:, None])[:, 0],
            aims.to_image((middles + to_tops * ~lying[:, None])[:, None])[:, 0],
            (reaches[:, None] @ aims.axes_px)[:, 0],
            np.stack([np.cos(turns), -np.sin(turns)], axis=-1) @ aims.axes_px,
            aims.axes_px[:, 1],
            sizes,
            out["rest"] * SIZE_UNIT_PX,
            sigmas,
            misaimed & (is_part > 0.2),
        )

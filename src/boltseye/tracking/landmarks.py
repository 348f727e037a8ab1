"""Small patches of the picture that stood still, and where they are now. Points are complex.

All of this is in the pixels of a thumbnail, 320 along its longer side.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from boltseye.measuring.sampling import as_complex, sample
from boltseye.tracking.projection import as_pairs
from boltseye.tracking.surface import Surface, points_round

THUMBNAIL = 320
RADIUS = 6  # of a patch
MOST = 32
MARGIN = 4  # from the picture's edge, where a belt's rails are
RIM = 22  # from the picture's edge. What lies further in was put there, and may be taken away
SPACING = 24  # between landmarks, so that one part makes few of them
LEAST_CORNER = 3.0  # grey levels a pixel, in a patch's weakest direction
LEAST_CORRELATION = 0.75
MATCHES = 3  # that are tried for each landmark, since parts look alike
NEARNESS = 0.002  # a match that is a pixel nearer counts as this much better
STORED_LENGTH = 2000  # of a patch in a file, which has whole numbers

_SPAN = np.arange(-RADIUS, RADIUS + 1)
_PATCH = (_SPAN + 1j * _SPAN[:, None]).ravel()


class Thumbnail:
    """A frame, shrunk and grey. Patches can be read from it without making all of it."""

    def __init__(self, image: np.ndarray) -> None:
        self._image = image
        self.scale = max(image.shape[:2]) / THUMBNAIL  # the frame's pixels in one of its own

    @cached_property
    def pixels(self) -> np.ndarray:
        colours = cv2.resize(self._image, None, fx=1 / self.scale, fy=1 / self.scale)
        return cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY)

    def holds(self, points: np.ndarray, margin: int = MARGIN) -> np.ndarray:
        height, width = np.divide(self._image.shape[:2], self.scale)
        across = (points.real >= margin) & (points.real < width - margin)
        return across & (points.imag >= margin) & (points.imag < height - margin)

    def patches_at(self, points: np.ndarray) -> np.ndarray:
        """(N, pixels of a patch), each less its mean."""
        middles_px = (points + (0.5 + 0.5j)) * self.scale - (0.5 + 0.5j)
        colours = sample(self._image, middles_px[:, None] + _PATCH * self.scale)
        greys = cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY).astype(np.float32)
        return greys - greys.mean(axis=1, keepdims=True)


@dataclass(eq=False)
class Landmarks:
    points: np.ndarray  # (N,)
    patches: np.ndarray  # (N, P), each of length one
    solvers: np.ndarray  # (N, P) complex: turn a change of a patch into its shift, as Lucas and Kanade do
    found_s: np.ndarray  # when it was chosen
    seen_s: np.ndarray  # when it was last in its place
    fixed: np.ndarray  # it stood still while a belt ran
    scenery: np.ndarray  # it stood at the rim while parts lay in view, and is neither a part nor the surface

    @classmethod
    def none(cls) -> Self:
        patches = np.empty((0, len(_PATCH)), np.float32)
        solvers = patches.astype(np.complex64)
        times_s = np.empty(0)
        flags = np.empty(0, bool)
        return cls(np.empty(0, complex), patches, solvers, times_s, times_s, flags, flags)

    @classmethod
    def choose(cls, thumbnail: Thumbnail, beside: np.ndarray, time_s: float) -> Self:
        """The clearest corners that are not near the points `beside`."""
        allowed = np.zeros(thumbnail.pixels.shape, np.uint8)
        allowed[MARGIN:-MARGIN, MARGIN:-MARGIN] = 1
        for point in beside.tolist():
            cv2.circle(allowed, (round(point.real), round(point.imag)), SPACING, (0,), cv2.FILLED)
        corners = cv2.goodFeaturesToTrack(thumbnail.pixels, 0, 0.005, SPACING, mask=allowed)
        if corners is None:
            return cls.none()
        points = as_complex(corners[:, 0]).astype(complex)
        patches = thumbnail.patches_at(points)
        slopes = _slopes(patches)
        weakest = (np.mean(np.abs(slopes) ** 2, axis=1) - np.abs(np.mean(slopes**2, axis=1))) / 2
        clear = weakest > LEAST_CORNER**2
        landmarks = cls._of(points[clear], patches[clear], time_s)
        at_rim = ~thumbnail.holds(landmarks.points, RIM)
        # A board or a tool in the middle must not crowd out the fainter things that stay.
        reserved = at_rim & (at_rim.cumsum() <= MOST // 2)
        return landmarks.only(np.argsort(~reserved, kind="stable")[: MOST - len(beside)])

    @classmethod
    def _of(cls, points: np.ndarray, patches: np.ndarray, time_s: float) -> Self:
        patches = _unit(patches)
        slopes = _slopes(patches)
        transposed = np.stack([slopes.real, slopes.imag], axis=1)
        inverses = np.linalg.inv(transposed @ transposed.transpose(0, 2, 1)) @ transposed  # least squares
        times_s = np.full(len(points), time_s)
        solvers = inverses[:, 0] + 1j * inverses[:, 1]
        flags = np.zeros(len(points), bool)
        return cls(points, patches, solvers, times_s, times_s.copy(), flags, flags.copy())

    @classmethod
    def from_records(cls, records: list[dict[str, Any]]) -> Self:
        """They count as having stood for ever."""
        points = np.array([complex(record["x"], record["y"]) for record in records], complex)
        patches = np.array([record["patch"] for record in records], np.float32)
        landmarks = cls._of(points, patches.reshape(len(records), len(_PATCH)), -np.inf)
        landmarks.seen_s[:] = 0
        landmarks.fixed[:] = [record["fixed"] for record in records]
        landmarks.scenery[:] = [record.get("scenery", False) for record in records]
        return landmarks

    def to_records(self) -> list[dict[str, Any]]:
        patches = np.rint(STORED_LENGTH * self.patches).astype(int).tolist()
        rows = zip(self.points.tolist(), self.fixed.tolist(), self.scenery.tolist(), patches, strict=True)
        return [
            {"x": point.real, "y": point.imag, "fixed": fixed, "scenery": scenery, "patch": patch}
            for point, fixed, scenery, patch in rows
        ]

    def __len__(self) -> int:
        return len(self.points)

    def only(self, which: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def joined(self, others: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(np.concatenate([getattr(self, name), getattr(others, name)]) for name in names))

    def mark_scenery(self, which: np.ndarray, surface: Surface, part_boxes: np.ndarray) -> None:
        """Among these, which are in their places. The boxes are in the frame's pixels."""
        thumbnail = Thumbnail(surface.image)
        at_rim = ~thumbnail.holds(self.points, RIM)
        on_part = _is_near(self.points, part_boxes / thumbnail.scale)
        # A belt may carry its own texture away.
        colours = surface.colours_at(points_round(self.outlines_in(thumbnail), 0.4))
        is_texture = surface.may_be(colours.reshape(-1, 3)).reshape(colours.shape[:2]).all(axis=1)
        is_texture &= ~self.scenery  # a gantry of its colour may pass for the surface
        self.scenery[which] = (at_rim & ~on_part & ~is_texture)[which]

    def outlines_in(self, thumbnail: Thumbnail) -> np.ndarray:
        """(N, 5) of their patches, in the frame's pixels."""
        sides = np.full(len(self), len(_SPAN))
        return (
            np.column_stack([self.points.real, self.points.imag, sides, sides, 0 * sides]) * thumbnail.scale
        )

    def likeness_at(self, thumbnail: Thumbnail, points: np.ndarray) -> np.ndarray:
        """The correlation of each landmark with the picture at its point."""
        return (_unit(thumbnail.patches_at(points)) * self.patches).sum(axis=1)

    def offsets_from(self, thumbnail: Thumbnail, points: np.ndarray) -> np.ndarray:
        """How far each landmark is from its point, if that is about a pixel or less. Otherwise NaN."""
        if not len(points):
            return points
        patches = _unit(thumbnail.patches_at(points))
        correlations = (patches * self.patches).sum(axis=1)
        offsets = (self.solvers * (self.patches - patches)).sum(axis=1)
        return np.where(correlations > LEAST_CORRELATION, offsets, np.nan)

    def sharpness_in(self, thumbnail: Thumbnail) -> np.ndarray:
        """Of each one that is about in its place: how steep its edges are, as a share of what they were."""
        if not len(self):
            return np.empty(0)
        patches = _unit(thumbnail.patches_at(self.points))
        is_there = (patches * self.patches).sum(axis=1) > LEAST_CORRELATION
        return _steepness(patches[is_there]) / _steepness(self.patches[is_there])

    def search(self, thumbnail: Thumbnail) -> tuple[np.ndarray, np.ndarray]:
        """Over the whole picture. The rows of landmarks, and for each a point that looks like it."""
        pixels = np.pad(thumbnail.pixels, RADIUS, mode="edge").astype(np.float32)
        pixels -= pixels.mean()  # or single precision is not enough for a plain surface
        rows = []
        points = []
        across = np.arange(thumbnail.pixels.shape[1], dtype=np.float32)
        down = np.arange(thumbnail.pixels.shape[0], dtype=np.float32)
        for row, (point, patch) in enumerate(zip(self.points.tolist(), self.patches, strict=True)):
            correlations = cv2.matchTemplate(pixels, patch.reshape(len(_SPAN), -1), cv2.TM_CCOEFF_NORMED)
            merits = correlations - NEARNESS * (
                np.abs(across - point.real) + np.abs(down - point.imag)[:, None]
            )
            alike = (correlations > LEAST_CORRELATION).astype(np.uint8)
            for _ in range(MATCHES):
                if not alike.any():
                    break
                best = cv2.minMaxLoc(merits, alike)[3]
                rows.append(row)
                points.append(complex(*best))
                cv2.circle(alike, best, RADIUS, (0,), cv2.FILLED)
        return np.array(rows, int), np.array(points, complex)


def _is_near(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Whether the patch at each point touches any box, or the shadow beside it."""
    half_sides = boxes[:, 2:] / 2
    middles = boxes[:, :2] + half_sides
    offsets = np.abs(as_pairs(points)[:, None] - middles)
    return np.any(np.all(offsets < half_sides + 2 * RADIUS, axis=2), axis=1)


def _unit(patches: np.ndarray) -> np.ndarray:
    """So that neither brightness nor contrast counts."""
    return patches / (np.linalg.norm(patches, axis=1, keepdims=True) + 1e-3)


def _steepness(patches: np.ndarray) -> np.ndarray:
    squares = patches.reshape(-1, len(_SPAN), len(_SPAN))
    down = squares[:, 2:] - squares[:, :-2]
    right = squares[:, :, 2:] - squares[:, :, :-2]
    return np.sqrt((down**2).sum(axis=(1, 2)) + (right**2).sum(axis=(1, 2)))


def _slopes(patches: np.ndarray) -> np.ndarray:
    squares = patches.reshape(-1, len(_SPAN), len(_SPAN))
    down = np.asarray(np.gradient(squares, axis=1))
    right = np.asarray(np.gradient(squares, axis=2))
    return (right + 1j * down).reshape(patches.shape)

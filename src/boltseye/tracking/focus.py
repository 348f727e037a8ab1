"""Whether the picture is in focus, by the width of the parts' edges.

An edge's width is its contrast over its steepest slope. A sharp one is about 3 pixels wide, and a Gaussian
blur of 3 pixels makes it 7. In a picture over 1280 pixels long, these pixels are grains.

A thin washer's edges are never wider than its ring. So with few parts in view, the landmarks are asked too.
"""

import math
from collections.abc import Callable

import numpy as np

from boltseye.tracking import states
from boltseye.tracking.projection import Projection, as_points
from boltseye.tracking.surface import Surface, grey
from boltseye.tracking.tracks import Tracks

PARTS = 6  # that are looked at in one frame
LINES = 3  # through each
CLOSER_LINES = 12  # through one that seems soft: a few may all meet a soft shadow
LONE_PARTS = 2  # so few cannot outvote a shadow, and always get the closer lines
SAMPLES = 96  # along each line through a part
STEP_PX = 2
WINDOW = 6  # samples: an edge's whole contrast lies within so many
LEAST_CONTRASTS = (12, 25)  # grey levels, on a smooth surface and on a rough one

BLURRED_PX = 6.2  # in any stream
BLURRED_MM = 0.9  # at a high magnification, edges are wide in pixels and do no harm
SOFTER = 1.4  # than the same parts were before
FAR_SOFTER = 2.8  # then a lone part is proof enough
SOFT_PX = 4.2  # but not below this
LEAST_SHARPNESS = 0.8  # of the landmarks: a blur of 6 pixels leaves 0.75, and noise or light 0.98
LEARNING_RATE = 0.1

_ALONG_LINE = np.arange(SAMPLES) - SAMPLES / 2


class FocusWatch:
    def __init__(self, projection: Projection) -> None:
        self._parts_are_soft = False
        self._landmarks_are_soft = False
        self._zoom = max(projection.grain_px, 1)
        self._blurred_px = max(BLURRED_PX, BLURRED_MM / (projection.pixel * self._zoom))
        self._limit_px = self._blurred_px  # lower, while it is blurred only against what it was
        self._sharp_px = math.inf  # the edges' width when they were last in focus

    @property
    def blurred(self) -> bool:
        return self._parts_are_soft or self._landmarks_are_soft

    def update(self, tracks: Tracks, surface: Surface, sharpness_of: Callable[[np.ndarray], float]) -> None:
        """`sharpness_of` judges a picture's landmarks. With no part, the parts' last answer stands."""
        present = states.was_confirmed(tracks) | (tracks.seen & tracks.measured)
        present &= tracks.bare_frames == 0  # where one was just taken, only a shadow may be left
        rows = np.flatnonzero(present & tracks.whole & ~tracks.occluded)
        rows = rows[:: len(rows) // PARTS + 1]
        widths_px = self._widths_px(surface, as_points(tracks.outline[rows]))
        can_tell = np.isfinite(widths_px)
        if np.count_nonzero(can_tell) <= LONE_PARTS or self._landmarks_are_soft:
            sharpness = sharpness_of(surface.image)
            self._landmarks_are_soft = sharpness < LEAST_SHARPNESS
            if sharpness >= LEAST_SHARPNESS:  # no blur hides a part, so a shadow's edge lies in its place
                can_tell &= tracks.seen[rows]
        if can_tell.any():
            self._judge_parts(tracks, rows[can_tell], widths_px[can_tell])

    def _judge_parts(self, tracks: Tracks, rows: np.ndarray, widths_px: np.ndarray) -> None:
        usual_px = tracks.edge_px[rows]
        # Never for a new part, whose usual width is NaN.
        softened = widths_px > np.maximum(SOFTER * usual_px, SOFT_PX)
        far_softer = softened & (widths_px > FAR_SOFTER * usual_px)
        fewest = 1 if far_softer.all() else max(2, 2 * len(rows) / 3)
        if np.count_nonzero(softened) >= fewest:
            halfway_px = np.mean(widths_px[softened] + usual_px[softened]) / 2
            self._limit_px = min(float(halfway_px), self._limit_px)
        width_px = float(np.sort(widths_px)[len(rows) // 3])
        self._parts_are_soft = width_px > self._limit_px
        if self.blurred:
            # A small, new part may seem only a little soft, and must not end the pause.
            sharp_again_px = max(SOFTER * self._sharp_px, SOFT_PX)
            self._limit_px = min(sharp_again_px, self._limit_px)
        else:
            self._sharp_px = width_px
            self._limit_px = self._blurred_px
            learnt_px = usual_px + LEARNING_RATE * (widths_px - usual_px)
            tracks.edge_px[rows] = np.where(np.isnan(usual_px), widths_px, learnt_px)

    def _widths_px(self, surface: Surface, middles_px: np.ndarray) -> np.ndarray:
        if len(middles_px) <= LONE_PARTS:
            return edge_widths_px(surface, middles_px, self._zoom, CLOSER_LINES)
        widths_px = edge_widths_px(surface, middles_px, self._zoom, LINES)
        seems_soft = widths_px > SOFT_PX
        if 3 * np.count_nonzero(seems_soft) > len(widths_px):
            widths_px[seems_soft] = edge_widths_px(surface, middles_px[seems_soft], self._zoom, CLOSER_LINES)
        return widths_px


def edge_widths_px(surface: Surface, middles_px: np.ndarray, zoom: float, count: int) -> np.ndarray:
    """The sharpest edge on so many lines through each point, as a belt smears some. Infinite for none."""
    if not len(middles_px):
        return np.empty(0)
    directions = np.exp(1j * np.pi * np.arange(count) / count)
    lines_px = middles_px[:, None, None] + directions[:, None] * _ALONG_LINE * STEP_PX * zoom
    profiles = grey(surface.colours_at(lines_px)).reshape(-1, SAMPLES)
    contrasts = np.abs(profiles[:, WINDOW:] - profiles[:, :-WINDOW])
    slopes = np.abs(profiles[:, 1:] - profiles[:, :-1]) / STEP_PX

    lines = np.arange(len(profiles))
    starts = contrasts.argmax(axis=1)
    contrast = contrasts[lines, starts]
    steepest = slopes[lines[:, None], starts[:, None] + np.arange(WINDOW)].max(axis=1)
    least_contrast = np.clip(2 * surface.texture, *LEAST_CONTRASTS)
    widths_px = np.where(contrast > least_contrast, contrast / np.maximum(steepest, 1), np.inf)
    return widths_px.reshape(len(middles_px), -1).min(axis=1)

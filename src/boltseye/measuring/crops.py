"""What the second look sees: each part turned level, scaled to one width, and with its middle left out.

    the part:   (##|=========================>        its crop:   | (##|====:======>  |
                                                                     80 x 48 pixels

A screw's pose and length are decided at its two ends, so a long one gives up the middle of its shank and
keeps its resolution. With a calibration, the crop is also what a camera aimed straight at the part would
see, so that every lens and mounting looks alike to the network.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from boltseye.detection.letterbox import GREY, halved
from boltseye.detection.outlines import axes_of
from boltseye.metrology.camera import Camera

CROP_SIZE = (80, 48)
PART_WIDTH_PX = 35  # of the crop
PART_LENGTH_PX = 60  # what a longer part is shortened to
LONGEST_PX = 220  # before shortening; a more slender part is shown smaller, lest its ends fall outside
MIN_SCALE = 0.05  # picture pixels to a crop pixel
ALIAS_FREE_PX = 1.9  # samples further apart than this in the picture would alias
CLOSE_UP_SHARE = 0.7  # of the picture's shorter side, that a crop's height spans

CONTRAST = 38  # the standard deviation of a levelled crop, in grey levels
FAINTEST = 5  # that of mere noise, which is not to be amplified
KEPT_CAST = 0.25  # some of the colour cast is kept, since it tells brass from a shadow

LEAN_GAIN = 150  # grey levels, for a post that leans by its own height
VIEW_KNOWN = 160  # the red level of the marked rows, with a calibration
VIEW_UNKNOWN = 32


@dataclass(frozen=True)
class Aims:
    """Where N crops lie in the picture. Crop points count from the crop's middle, X right and Y down."""

    centres_px: np.ndarray  # (N, 2), from the picture's corner
    axes_px: np.ndarray  # (N, 2, 2): one crop pixel to the right and one down, in picture pixels
    gaps: np.ndarray  # (N,) crop pixels left out at the middle

    @classmethod
    def at(cls, outlines: np.ndarray, stretches: np.ndarray | None = None) -> Self:
        axes = axes_of(outlines[:, 4])
        if stretches is not None:
            along = np.linalg.solve(stretches, axes[:, 0, :, None])[..., 0]
            along /= np.linalg.norm(along, axis=1, keepdims=True)
            axes = np.stack([along, along[:, ::-1] * (-1, 1)], axis=1) @ stretches
        lengths = outlines[:, 2] / np.linalg.norm(axes[:, 0], axis=1)
        scales = np.maximum(outlines[:, 3] / PART_WIDTH_PX, lengths / LONGEST_PX).clip(MIN_SCALE)
        gaps = np.maximum(lengths / scales - PART_LENGTH_PX, 0)
        return cls(outlines[:, :2], axes * scales[:, None, None], gaps)

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """(N, P, 2) points of the unshortened crops to picture pixels."""
        return self.centres_px[:, None] + points @ self.axes_px

    def from_image(self, points_px: np.ndarray) -> np.ndarray:
        return (points_px - self.centres_px[:, None]) @ np.linalg.inv(self.axes_px)


def views_at(camera: Camera, points_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How things look at each point.

    (N, 2, 2), symmetric and of unit area: how the lens deforms a small ball.
    (N, 2): a post of unit height, standing on the plane; NaN if the camera is a mere scale.
    """
    left_right_up_down = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])
    rays = camera.rays(points_px[:, None] - 0.5 + left_right_up_down)
    steps = rays[:, 1::2] - rays[:, ::2]  # how the ray turns for a pixel in x, and for one in y
    metric = np.linalg.inv(steps @ steps.transpose(0, 2, 1))
    areas = np.sqrt(np.linalg.det(metric))[:, None, None]
    metric /= areas
    posts = (metric @ steps[..., 2:] * np.sqrt(areas))[..., 0]
    # The square root of a symmetric 2x2 matrix whose determinant is one.
    roots = (metric + np.eye(2)) / np.sqrt(np.trace(metric, axis1=1, axis2=2) + 2)[:, None, None]
    return roots, posts * (np.nan if camera.is_scale else 1)


def cut_crops(image: np.ndarray, aims: Aims) -> np.ndarray:
    """(N, 48, 80, 3)."""
    width, height = CROP_SIZE
    crops = np.empty((len(aims.gaps), height, width, 3), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for crop, centre_px, axes_px, gap in zip(
        crops, aims.centres_px, aims.axes_px, aims.gaps.tolist(), strict=True
    ):
        fill = _fill_colour(image, axes_px)
        source, centre_px, axes_px = _fine_enough(image, centre_px, axes_px, gap)
        x, y = centre_px.tolist()
        (ax, ay), (bx, by) = axes_px.tolist()
        top = (1 - height) / 2
        pieces = [(0, width // 2, -gap / 2), (width // 2, width, gap / 2)] if gap else [(0, width, 0)]
        for start, stop, shift in pieces:
            left = start + shift + (1 - width) / 2
            source_from_piece = np.array([
                (ax, bx, x - 0.5 + left * ax + top * bx),
                (ay, by, y - 0.5 + left * ay + top * by),
            ])  # fmt: skip
            size = stop - start, height
            crop[:, start:stop] = cv2.warpAffine(
                source, source_from_piece, size, flags=flags, borderValue=fill
            )
    return crops


def _fill_colour(image: np.ndarray, axes_px: np.ndarray) -> tuple[float, ...]:
    """For what lies outside the picture. Grey all round a close-up would make a box of its surface."""
    crop_height_px = CROP_SIZE[1] * math.hypot(*axes_px[1].tolist())
    if crop_height_px < CLOSE_UP_SHARE * min(image.shape[:2]):
        return GREY
    rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    return tuple(np.median(rim, axis=0).tolist())


def _fine_enough(
    image: np.ndarray, centre_px: np.ndarray, axes_px: np.ndarray, gap: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture round a large part, halved until its crop does not alias; and the aim within that."""
    step_px = math.hypot(*axes_px[1].tolist())
    if step_px <= ALIAS_FREE_PX:
        return image, centre_px, axes_px
    reach_px = np.abs(axes_px).T @ ((CROP_SIZE[0] + gap) / 2 + 2, CROP_SIZE[1] / 2 + 2)
    left, top = np.maximum(centre_px - reach_px, 0).astype(int).tolist()
    right, bottom = np.maximum(centre_px + reach_px, 0).astype(int).tolist()
    source = image[top:bottom, left:right]
    if not source.size:
        return image, centre_px, axes_px
    zoom = 1.0
    while step_px * zoom > ALIAS_FREE_PX and min(source.shape[:2]) > 1:
        source = halved(source)
        zoom /= 2
    return source, (centre_px - (left, top)) * zoom, axes_px * zoom


def level(crops: np.ndarray) -> np.ndarray:
    """Give each crop one brightness and contrast, in place: black on black then looks like any other part."""
    means, spreads = np.array([cv2.meanStdDev(crop) for crop in crops]).transpose(1, 0, 2, 3)
    gains = CONTRAST / np.sqrt((spreads**2).mean(axis=1, keepdims=True) + FAINTEST**2)
    offsets = 128 - gains * means + KEPT_CAST * (means - means.mean(axis=1, keepdims=True))
    tables = np.rint(gains * np.arange(256) + offsets).clip(0, 255).astype(np.uint8)
    for crop, table in zip(crops, np.ascontiguousarray(tables.transpose(0, 2, 1)), strict=True):
        cv2.LUT(crop, table[None], dst=crop)
    return crops


def mark_view(crops: np.ndarray, aims: Aims, posts: np.ndarray | None) -> np.ndarray:
    """Tell the network which way "up" leans in each crop, as the colour of its top and bottom rows.

    That settles whether a dark band is a nut's side or its shadow. The NPU takes nothing but a picture.
    """
    leans = np.full((len(crops), 2), np.nan)
    if posts is not None:
        scales = np.sqrt(np.abs(np.linalg.det(aims.axes_px)))[:, None]
        leans = (posts[:, None] @ np.linalg.inv(aims.axes_px))[:, 0] * scales
    known = np.where(np.isnan(leans[:, 0]), VIEW_UNKNOWN, VIEW_KNOWN)
    colours = np.column_stack([np.where(np.isnan(leans), 0, leans) * LEAN_GAIN + 128.5, known])
    rows = colours.clip(0, 255).astype(np.uint8)[:, None, None].repeat(crops.shape[2], axis=2)
    crops[:, :2] = rows
    crops[:, -2:] = rows
    return crops

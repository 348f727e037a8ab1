"""What parts are compared by: their dimensions, their colour, and the gauge's features."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import cv2
import numpy as np

from boltseye.measuring.crops import Aims, cut_crops
from boltseye.measuring.gauge import Gauge
from boltseye.scene import Part

ON_THE_PART = np.s_[:, 19:29, 14:66]  # of the gauge's crops: a strip along the axis
BESIDE_THE_PART = np.s_[:, np.r_[:5, -5:0]]
DARKEST = 8  # grey levels; below this, a colour is noise
COLOUR_FROM_LOG_BGR = np.array([(1 / 3, 1 / 3, 1 / 3), (-1, 0, 1), (0, -1, 1)])

VARIATIONS = 8
PATCH_PART_WIDTH_PX = 70  # twice what the gauge sees
PATCH_REACH = 0.7  # of the part's length, and one width more
# How a picture is varied, as standard deviations. They are relative unless the name gives a unit.
AIM_SHIFT = 0.02  # of the part's width
AIM_LENGTH_AND_WIDTH = (0.01, 0.03)
AIM_TURN_DEG = 0.7
GAMMA = 0.25
BRIGHTNESS = 0.2
COLOUR_CAST = 0.08
BLURS = (0.002, 0.03)  # from and to, of the part's width
MAX_NOISE = 3  # grey levels


@dataclass(frozen=True, eq=False)
class Appearances:
    """Of N parts. Dimensions are the overall length, the width, and the shank's or the bore's diameter."""

    dimensions_px: np.ndarray  # (N, 3)
    dimensions_mm: np.ndarray  # (N, 3); NaN without a calibration
    picture_sizes: np.ndarray  # (N, 2) the shorter and the longer side of the part's picture; 0 for a crop
    places: np.ndarray  # (N, 2) from the picture's middle; a corner is 1 away
    colours: np.ndarray  # (N, 3) logarithms of brightness, red over blue and red over green
    features: np.ndarray  # (N, F)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: np.ndarray | list[int]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, several: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(one, field.name) for one in several]) for field in fields(cls)))


def appearances_of(gauge: Gauge, image: np.ndarray, parts: Sequence[Part]) -> Appearances:
    """The gauge looks once more: now every screw's head is on the left, with or without a calibration."""
    outlines = np.array([part.outline for part in parts])
    readings = gauge.look(image, outlines)
    diameters_px = readings.sizes[:, 1] * np.hypot(*readings.steps_px.T)
    dimensions_px = np.column_stack([gauge.outlines(readings)[:, 2:4], diameters_px])
    dimensions_mm = np.array([_dimensions_mm(part) for part in parts])

    for row, part in enumerate(parts):
        if part.family is None:  # a user's own class, which the gauge cannot measure
            dimensions_px[row] = outlines[row, [2, 3, 3]]
    picture_sizes = np.tile(sorted(image.shape[:2]), (len(parts), 1))
    middle_px = np.array(image.shape[1::-1]) / 2
    places = (outlines[:, :2] - middle_px) / np.hypot(*middle_px)
    colours = _colours(image, outlines)
    return Appearances(dimensions_px, dimensions_mm, picture_sizes, places, colours, readings.features)


def _dimensions_mm(part: Part) -> tuple[float, float, float]:
    if not part.footprint_mm or not part.whole:
        return np.nan, np.nan, np.nan
    width_mm = part.measured_width_mm or min(part.footprint_mm)
    is_flat_fastener = part.family in ("nut", "washer")
    length_mm = width_mm if is_flat_fastener else max(part.footprint_mm)
    return length_mm, width_mm, part.measured_diameter_mm or width_mm


def _colours(image: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    """Over that of the surface beside the part, so that the light's strength and cast cancel."""
    crops = cut_crops(image, Aims.at(outlines))
    own = crops[ON_THE_PART].mean(axis=(1, 2))
    surface = np.median(crops[BESIDE_THE_PART], axis=(1, 2))
    return np.log((own + DARKEST) / (surface + DARKEST)) @ COLOUR_FROM_LOG_BGR.T


def feature_noise(gauge: Gauge, image: np.ndarray, part: Part) -> float:
    """How far the part's features move with the light, the focus and the aim: a mean squared distance.

    Every gauge's features have a scale of their own, and this measures it.
    """
    patch, outline = _patch_around(image, np.array(part.outline))
    rng = np.random.default_rng(0)
    features = []
    for _ in range(VARIATIONS):
        aim = outline.copy()
        aim[:2] += rng.normal(0, AIM_SHIFT * outline[3], 2)
        aim[2:4] *= rng.lognormal(0, AIM_LENGTH_AND_WIDTH)
        aim[4] += rng.normal(0, AIM_TURN_DEG) if outline[2] > outline[3] else rng.uniform(0, 360)
        features.append(gauge.look(_relit(patch, outline[3], rng), aim[None]).features[0])
    return float(np.var(features, axis=0, ddof=1).sum())


def _patch_around(image: np.ndarray, outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A small picture of the part, and its outline there."""
    reach_px = PATCH_REACH * outline[2] + outline[3]
    left, top = np.maximum(outline[:2] - reach_px, 0).astype(int)
    right, bottom = np.ceil(outline[:2] + reach_px).astype(int)
    zoom = min(PATCH_PART_WIDTH_PX / outline[3], 1)
    patch = cv2.resize(image[top:bottom, left:right], None, None, zoom, zoom, cv2.INTER_AREA)
    return patch, (outline - (left, top, 0, 0, 0)) * (zoom, zoom, zoom, zoom, 1)


def _relit(patch: np.ndarray, part_width_px: float, rng: np.random.Generator) -> np.ndarray:
    gamma = rng.lognormal(0, GAMMA)
    gains = rng.lognormal(0, BRIGHTNESS) * rng.lognormal(0, COLOUR_CAST, 3)
    light = 255 * gains * (patch / 255) ** gamma
    blurred = cv2.GaussianBlur(light, (0, 0), rng.uniform(*BLURS) * part_width_px)
    noisy = blurred + rng.normal(0, rng.uniform(0, MAX_NOISE), patch.shape)
    return noisy.clip(0, 255).astype(np.uint8)

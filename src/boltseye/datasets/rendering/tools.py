"""Hand tools, drawn flat on a surface.

Made small, a hammer looks like a screw, and a spanner's ring like a washer.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

Generator = np.random.Generator
STEEL, GRIP, TRIM = 1, 2, 3  # materials; 0 cuts a hole
FINE_PX = 9  # half the width of a shaft, as a tool is drawn before it is scaled


class Stroke(NamedTuple):
    """A line with round ends, or a dot. Lengths are in half widths of the tool's shaft."""

    material: int
    width: float
    points: Sequence[tuple[float, float]]


def _dot(material: int, width: float, x: float, y: float = 0.0) -> Stroke:
    return Stroke(material, width, [(x, y), (x, y)])


def _spanner(rng: Generator) -> list[Stroke]:
    reach = rng.uniform(6, 15)
    strokes = [Stroke(STEEL, 2, [(-reach, 0), (reach, 0)])]
    if rng.random() < 0.25:
        strokes.append(Stroke(GRIP, 2.6, [(-0.7 * reach, 0), (0.3 * reach, 0)]))
    for side in (-1, 1):
        head = rng.uniform(3, 5.5)
        end = side * reach
        strokes.append(_dot(STEEL, head, end))
        if rng.random() < 0.5:
            jaw = [(end, 0), (end + side * head, head * rng.normal(0, 0.4))]
            strokes.append(Stroke(0, head * rng.uniform(0.35, 0.55), jaw))
        else:
            strokes.append(_dot(0 if rng.random() < 0.8 else TRIM, head * rng.uniform(0.5, 0.75), end))
    return strokes


def _hammer(rng: Generator) -> list[Stroke]:
    reach = rng.uniform(8, 13)
    half = rng.uniform(2.5, 4.5)
    claw = [(reach, 0), (reach, 0.6 * half), (reach - rng.uniform(0, 2), half)]
    return [
        Stroke(int(rng.integers(STEEL, TRIM + 1)), rng.uniform(1.3, 2), [(-reach, 0), (reach, 0)]),
        Stroke(GRIP, rng.uniform(2, 2.7), [(-reach, 0), (rng.uniform(-3, 3), 0)]),
        Stroke(STEEL, rng.uniform(1.8, 2.6), [(reach, -0.7 * half), (reach, 0)]),
        Stroke(STEEL, rng.uniform(1, 2.2), claw),
    ]


def _pliers(rng: Generator) -> list[Stroke]:
    """Or scissors, if the handles end in loops."""
    nose = rng.uniform(3, 9)
    handle = rng.uniform(9, 15)
    spread = rng.uniform(2, 4.5)
    loop = rng.uniform(4, 6) * (rng.random() < 0.25)
    strokes = []
    for side in (-1, 1):
        bow = [(-2.5, side * 1.3), (-0.5 * handle, side * spread), (-handle, side * spread)]
        strokes.append(Stroke(STEEL, 1.4, [(nose, -side * 0.4), (0, 0), bow[0]]))
        strokes.append(Stroke(GRIP, 1.9, bow))
        strokes.append(Stroke(TRIM if rng.random() < 0.5 else GRIP, 0.8, bow[1:]))
        if loop:
            strokes += [_dot(GRIP, loop, *bow[2]), _dot(0, 0.6 * loop, *bow[2])]
    return [*strokes, _dot(STEEL, 3.2, 0), _dot(TRIM, rng.uniform(0.3, 1.5), 0)]


def _screwdriver(rng: Generator) -> list[Stroke]:
    grip = rng.uniform(2.4, 4.2)
    handle = rng.uniform(4, 12)
    strokes = [
        Stroke(STEEL, rng.uniform(0.5, 1.1), [(0, 0), (rng.uniform(4, 16), 0)]),
        Stroke(GRIP, grip, [(-handle, 0), (-3, 0)]),
        Stroke(GRIP, grip * rng.uniform(0.6, 0.9), [(-3, 0), (0, 0)]),
        _dot(GRIP, grip * rng.uniform(0.7, 1), 0),
    ]
    for _ in range(rng.integers(4)):
        start, stop = rng.uniform(-handle, 0, 2)
        across = grip * rng.normal(0, 0.15)
        strokes.append(Stroke(TRIM, grip * rng.uniform(0.15, 0.6), [(start, across), (stop, across)]))
    return strokes


def _bracket(rng: Generator) -> list[Stroke]:
    """Or a hexagon key, if it is narrow and has no holes."""
    arm = rng.uniform(5, 12)
    corners = [(-arm, 0), (arm, 0), (arm, arm * rng.uniform(0.4, 1))]
    if rng.random() < 0.4:
        return [Stroke(STEEL, 1.2, corners)]
    width = rng.uniform(3, 6)
    return [Stroke(STEEL, width, corners), *(_dot(0, 0.4 * width, *corner) for corner in corners)]


SHAPES: tuple[Callable[[Generator], list[Stroke]], ...] = (
    _spanner,
    _spanner,
    _spanner,
    _hammer,
    _pliers,
    _screwdriver,
    _screwdriver,
    _bracket,
)


def tools(ground: np.ndarray, rng: Generator) -> None:
    """A few tools of one scale, drawn in place."""
    half_px = rng.lognormal(1.4, 0.55) * min(max(ground.shape) / 250, 1)
    shadow_px = rng.normal(0, 0.7 * half_px, 2)
    for _ in range(rng.integers(1, 7)):
        picture, cover = _shaded(_materials(SHAPES[rng.integers(len(SHAPES))](rng)), rng)
        zoom = half_px * rng.uniform(0.7, 1.4) / FINE_PX
        while zoom < 0.6 and min(cover.shape) > 4:
            picture = cv2.pyrDown(picture)
            cover = cv2.pyrDown(cover)
            zoom *= 2
        middle_px = np.divide(cover.shape[::-1], 2)
        ground_from_tool: np.ndarray = cv2.getRotationMatrix2D(tuple(middle_px), rng.uniform(0, 360), zoom)
        ground_from_tool[:, 2] += rng.uniform(0, ground.shape[1::-1]) - middle_px
        _lay(ground, picture, cover, ground_from_tool, shadow_px, rng.uniform(0, 0.5))


def _materials(strokes: list[Stroke]) -> np.ndarray:
    """Which material each pixel of the tool shows."""
    points = np.vstack([stroke.points for stroke in strokes if stroke.material])
    corner = points.min(axis=0) - 3.5
    width, height = (FINE_PX * (points.max(axis=0) + 3.5 - corner)).astype(int)
    materials = np.zeros((height, width), np.uint8)
    for stroke in strokes:
        line_px = (FINE_PX * (np.array(stroke.points) - corner)).astype(np.int32)
        cv2.polylines(materials, [line_px], False, (stroke.material,), math.ceil(FINE_PX * stroke.width))
    return materials


def _shaded(materials: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Its picture, with rounded edges that catch the light, and the share of each pixel that it covers."""
    steel = rng.uniform(25, 235) * rng.lognormal(0, 0.03, 3)
    grip = 255 * rng.random(3) ** 2 * rng.choice([0.2, 1, 1])
    trim = 255 * rng.random(3) ** 2 * rng.choice([0.15, 1])
    colours = np.array([steel, steel, grip, trim], np.float32)[materials]

    cover = (materials > 0).astype(np.float32)
    bevel_px = int(rng.choice([3, 5, 9, 13]))
    height = bevel_px * cv2.blur(cover, (bevel_px, bevel_px))
    slope_y, slope_x = np.gradient(height)
    along, across, rim = rng.normal(0, 0.4, 3).tolist()
    light = 1 + along * slope_x + across * slope_y + rim * np.hypot(slope_x, slope_y)
    light *= cv2.resize(rng.lognormal(0, 0.15, (3, 6)).astype(np.float32), cover.shape[::-1])
    return cv2.convertScaleAbs(colours * np.maximum(light, 0)[..., None]), cover


def _lay(
    ground: np.ndarray,
    picture: np.ndarray,
    cover: np.ndarray,
    ground_from_tool: np.ndarray,
    shadow_px: np.ndarray,
    darkness: float,
) -> None:
    size = ground.shape[1::-1]
    shifted = ground_from_tool + np.column_stack([np.zeros((2, 2)), shadow_px])
    shadow = darkness * cv2.blur(cv2.warpAffine(cover, shifted, size), (5, 5))
    shaded = cv2.blendLinear(np.zeros_like(ground), ground, shadow, 1 - shadow)
    share = cv2.warpAffine(cover, ground_from_tool, size)
    ground[:] = cv2.blendLinear(cv2.warpAffine(picture, ground_from_tool, size), shaded, share, 1 - share)

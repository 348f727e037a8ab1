"""What parts lie on: photographed or drawn surfaces, with marks on them."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from boltseye.datasets.rendering.marks import MARKS, paint, random_ink, scratches, specks
from boltseye.datasets.rendering.tools import tools
from boltseye.images import find_images, read_image

Generator = np.random.Generator
LONGEST_SIDE_PX = 640


def read_surfaces(paths: Sequence[Path]) -> list[np.ndarray]:
    """Photos with no parts in them. Those of a small folder are repeated, so that each path counts alike."""
    groups = [[_reduced(read_image(file)) for file in find_images([path])] for path in paths]
    most = max(map(len, groups), default=0)
    return [group[index % len(group)] for group in groups for index in range(most)]


def _reduced(photo: np.ndarray) -> np.ndarray:
    scale = LONGEST_SIDE_PX / max(photo.shape[:2])
    if scale >= 1:
        return photo
    size = np.maximum(np.rint(np.multiply(photo.shape[1::-1], scale)), 1).astype(int)
    return cv2.resize(photo, size.tolist(), interpolation=cv2.INTER_AREA)


def random_surface(
    size: tuple[int, int],
    photos: Sequence[np.ndarray],
    rng: Generator,
    marks: float = 1.0,
    contrast: float = 1.0,
) -> np.ndarray:
    ground = _material(size, photos, rng)
    while rng.random() < 0.22 * marks:  # a sheet, a tray's edge or a belt over it
        corners = cv2.boxPoints(
            (tuple(rng.uniform(0, size)), tuple(rng.uniform(0.2, 1.6, 2) * size), rng.uniform(0, 180))
        )
        mask = cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), corners.astype(np.int32), (1,))
        cv2.copyTo(_material(size, photos, rng), mask, ground)
        if rng.random() < 0.5:
            cv2.polylines(
                ground,
                [corners.astype(np.int32)],
                True,
                random_ink(rng),
                int(rng.integers(1, 6)),
                cv2.LINE_AA,
            )
    if contrast < 1:
        ground = cv2.addWeighted(ground, contrast, cv2.blur(ground, (21, 21)), 1 - contrast, 0)
    while rng.random() < 0.5 * marks:
        marked = ground.copy()
        MARKS[rng.integers(len(MARKS))](marked, rng)
        strength = min(rng.uniform(0.35, 1.3), 1)
        ground = cv2.addWeighted(marked, strength, ground, 1 - strength, 0)
    if rng.random() < 0.14 * marks:
        tools(ground, rng)
    return _unevenly_lit(ground, rng)


def light_box(size: tuple[int, int], rng: Generator) -> np.ndarray:
    """A glowing sheet: brightest in the middle, and a little dusty."""
    colour = rng.uniform(150, 255) * rng.lognormal(0, 0.04, 3)
    ground: np.ndarray = np.full((size[1], size[0], 3), colour.clip(0, 255), np.uint8)
    while rng.random() < 0.5:
        marked = ground.copy()
        (specks if rng.random() < 0.7 else scratches)(marked, rng)
        strength = rng.uniform(0.05, 0.5)
        ground = cv2.addWeighted(marked, strength, ground, 1 - strength, 0)
    return _unevenly_lit(ground, rng)


def paper(size: tuple[int, int], rng: Generator) -> np.ndarray:
    """White, with fibres a pixel or two across."""
    colour = rng.uniform(165, 235) * rng.lognormal(0, 0.04, 3)
    columns, rows = (np.divide(size, rng.uniform(1, 2.5))).astype(int)
    fibres = 1 + rng.uniform(0, 0.04) * rng.standard_normal((rows, columns, 1), np.float32)
    ground = (fibres * colour).clip(0, 255).astype(np.uint8)
    return _unevenly_lit(cv2.resize(ground, size), rng)


def as_bright_as(ground: np.ndarray, colour: tuple[float, ...], rng: Generator) -> np.ndarray:
    """The surface, lightened or darkened so that parts of this linear colour hardly stand out."""
    wanted = 255 * np.sqrt(np.mean(colour) * rng.uniform(0.4, 1.1))
    if rng.random() < 0.4:  # coloured paper, on which steel differs in hue alone
        ground = cv2.transform(
            ground, np.diag(rng.permutation([1, rng.uniform(0.5, 1), rng.uniform(0, 0.8)]))
        )
    brightness = cv2.cvtColor(ground, cv2.COLOR_BGR2GRAY).mean()
    return cv2.convertScaleAbs(ground, alpha=wanted / (brightness + 1))


def overshadowed(light: np.ndarray, rng: Generator) -> np.ndarray:
    """The soft shadow of a hand or a phone, over the surface and the parts alike."""
    cells = int(rng.choice([8, 16, 48]))
    outline = cv2.convexHull(rng.uniform(-0.3 * cells, 1.3 * cells, (5, 2)).astype(np.int32))
    gains = np.ones((cells, cells, 3), np.float32)
    cv2.fillConvexPoly(gains, outline, (rng.uniform(0.35, 0.85) * rng.lognormal(0, 0.05, 3)).tolist())
    return light * cv2.resize(cv2.blur(gains, (3, 3)), light.shape[1::-1])


def _unevenly_lit(ground: np.ndarray, rng: Generator) -> np.ndarray:
    corners = rng.normal(128, rng.uniform(0, 14), (3, 3)).clip(0, 255).astype(np.uint8)
    gains = cv2.resize(corners, ground.shape[1::-1])
    return cv2.multiply(ground, cv2.cvtColor(gains, cv2.COLOR_GRAY2BGR), scale=1 / 128)


def _material(size: tuple[int, int], photos: Sequence[np.ndarray], rng: Generator) -> np.ndarray:
    if photos and rng.random() < 0.6:
        photo = photos[int(rng.integers(len(photos)))]
        return _recoloured(_piece_of(photo, size, rng), rng)
    grain = rng.choice([2, 8, 40, 120], 2) if rng.random() < 0.6 else (size[1] // 2, size[0] // 2)
    texture = 1 + rng.exponential(0.035) * rng.standard_normal((*grain, 1), np.float32)
    painted = (texture * np.array(paint(rng))).clip(0, 255).astype(np.uint8)
    return _piece_of(cv2.resize(painted, size), size, rng)


def _piece_of(photo: np.ndarray, size: tuple[int, int], rng: Generator) -> np.ndarray:
    """Turned and zoomed as widely as the search for a picture's scale will show it."""
    zoom = rng.lognormal(-0.1, 0.75) * min(max(size) / 320, 1)
    while zoom < 0.6 and min(photo.shape[:2]) > 100:
        photo = cv2.resize(photo, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        zoom *= 2
    middle = tuple(rng.uniform(0.15, 0.85, 2) * photo.shape[1::-1])
    transform = cv2.getRotationMatrix2D(middle, rng.uniform(0, 360) * (rng.random() < 0.8), zoom)
    transform[:, 2] += np.divide(size, 2) - middle
    return cv2.warpAffine(photo, transform, size, borderMode=cv2.BORDER_REFLECT)


def _recoloured(ground: np.ndarray, rng: Generator) -> np.ndarray:
    mean = np.array(cv2.mean(ground)[:3])
    contrast = rng.lognormal(0, 0.3) * (1 if rng.random() < 0.8 else -1)  # a negative is a new texture
    wanted = mean * rng.lognormal(0.05, 0.25) if rng.random() < 0.75 else np.array(paint(rng))
    return cv2.transform(ground, np.column_stack([np.eye(3) * contrast, wanted - mean * contrast]))

"""What parts lie on: photographed or drawn surfaces, with the marks that a detector mistakes for parts."""

import string
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from boltseye.detection.letterbox import Letterbox
from boltseye.images import find_images, read_image

Generator = np.random.Generator


def read_surfaces(paths: Sequence[Path]) -> list[np.ndarray]:
    """Photos of empty surfaces, no larger than the detector would see them."""
    surfaces = []
    for photo in map(read_image, find_images(paths)):
        size = Letterbox.fit((photo.shape[1], photo.shape[0]), None).scaled_size
        surfaces.append(
            cv2.resize(photo, size, interpolation=cv2.INTER_AREA) if size[0] < photo.shape[1] else photo
        )
    return surfaces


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
                ground, [corners.astype(np.int32)], True, _ink(rng), int(rng.integers(1, 6)), cv2.LINE_AA
            )
    if contrast < 1:
        ground = cv2.addWeighted(ground, contrast, cv2.blur(ground, (21, 21)), 1 - contrast, 0)
    while rng.random() < 0.5 * marks:
        marked = ground.copy()
        MARKS[rng.integers(len(MARKS))](marked, rng)
        strength = rng.uniform(0.35, 1)
        ground = cv2.addWeighted(marked, strength, ground, 1 - strength, 0)
    uneven = cv2.resize(rng.normal(128, rng.uniform(0, 14), (3, 3)).clip(0, 255).astype(np.uint8), size)
    return cv2.multiply(ground, cv2.cvtColor(uneven, cv2.COLOR_GRAY2BGR), scale=1 / 128)


def _material(size: tuple[int, int], photos: Sequence[np.ndarray], rng: Generator) -> np.ndarray:
    if photos and rng.random() < 0.58:
        return _photographed(size, photos[int(rng.integers(len(photos)))], rng)
    colour = np.array(_paint(rng))
    grain = rng.choice([2, 8, 40, 120], 2) if rng.random() < 0.6 else (size[1] // 2, size[0] // 2)
    texture = 1 + rng.exponential(0.035) * rng.standard_normal((*grain, 1), np.float32)
    return _photographed(size, cv2.resize((texture * colour).clip(0, 255).astype(np.uint8), size), rng, False)


def _photographed(
    size: tuple[int, int], photo: np.ndarray, rng: Generator, recolour: bool = True
) -> np.ndarray:
    middle = tuple(rng.uniform(0, photo.shape[1::-1]))
    transform = cv2.getRotationMatrix2D(
        middle, rng.uniform(0, 360) * (rng.random() < 0.8), rng.lognormal(0.1, 0.45)
    )
    transform[:, 2] += np.divide(size, 2) - middle
    ground = cv2.warpAffine(photo, transform, size, borderMode=cv2.BORDER_REFLECT)
    if not recolour:
        return ground
    mean = np.array(cv2.mean(ground)[:3])
    contrast = rng.lognormal(0, 0.35) * (1 if rng.random() < 0.8 else -1)  # a negative is a new texture
    wanted = mean * rng.lognormal(0.05, 0.25) if rng.random() < 0.7 else np.array(_paint(rng))
    return cv2.transform(ground, np.column_stack([np.eye(3) * contrast, wanted - mean * contrast]))


def _paint(rng: Generator) -> tuple[float, ...]:
    brightness = rng.choice([rng.uniform(25, 80), rng.uniform(80, 190), rng.uniform(170, 245)])
    tint = rng.uniform(0, 1, 3) * (rng.uniform(0.2, 1) if rng.random() < 0.45 else 0.1)
    return tuple((brightness * (1 - tint + tint.min())).tolist())


def _ink(rng: Generator) -> tuple[float, ...]:
    return (rng.uniform(0, 70),) * 3 if rng.random() < 0.55 else _paint(rng)


def _spot(ground: np.ndarray, rng: Generator) -> np.ndarray:
    return rng.uniform(0, ground.shape[1::-1])


def _stroke(ground: np.ndarray, points: np.ndarray, ink: tuple[float, ...], width_px: float) -> None:
    cv2.polylines(ground, [(points * 8).astype(np.int32)], False, ink, max(int(width_px), 1), cv2.LINE_AA, 3)


def _grid(ground: np.ndarray, rng: Generator) -> None:
    step_px, turn, ink, width_px = rng.uniform(10, 80), rng.uniform(0, np.pi), _ink(rng), rng.uniform(1, 3.5)
    reach_px = float(np.hypot(*ground.shape[:2]))
    for angle in (turn, turn + np.pi / 2)[: rng.integers(1, 3)]:
        along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        for offset_px in np.arange(-reach_px, reach_px, step_px):
            _stroke(ground, across * offset_px + np.outer((-reach_px, reach_px), along), ink, width_px)


def _print(ground: np.ndarray, rng: Generator) -> None:
    ink, scale, letters = (
        _ink(rng),
        rng.uniform(0.3, 1.8),
        list(string.ascii_letters + string.digits + "  -=+oO0"),
    )
    for _ in range(rng.integers(1, 8)):
        text = "".join(rng.choice(letters, rng.integers(1, 14)))
        x, y = _spot(ground, rng).astype(int).tolist()
        cv2.putText(
            ground, text, (x - 40, y), int(rng.integers(5)), scale, ink, int(rng.integers(1, 3)), cv2.LINE_AA
        )


def _scratches(ground: np.ndarray, rng: Generator) -> None:
    ink, width_px = _ink(rng), rng.choice([1, 1, 1, 2, 3, 5])
    for _ in range(rng.integers(1, 10)):
        angles = rng.uniform(0, 7) + rng.normal(0, rng.uniform(0, 0.3), 8).cumsum()
        steps = rng.lognormal(1.8, 0.9) * np.column_stack([np.cos(angles), np.sin(angles)])
        _stroke(ground, _spot(ground, rng) + steps.cumsum(axis=0), ink, width_px)


def _holes(ground: np.ndarray, rng: Generator) -> None:
    """Round holes or slots, scattered or in rows, each with a lit lip."""
    ink, lip, width_px = _ink(rng), _paint(rng), rng.uniform(3, 22)
    slot_px = rng.normal(0, 12, 2) * (rng.random() < 0.5)
    step_px = 2 * width_px + np.abs(slot_px) + rng.uniform(5, 60)
    spots = np.array([_spot(ground, rng) for _ in range(rng.integers(1, 9))])
    if rng.random() < 0.4:
        spots = spots[0] + np.mgrid[-3:4, -3:4].reshape(2, -1).T * step_px
    lip_px = rng.normal(0, 1, 2)
    for spot in spots:
        for colour, shift_px in ((lip, lip_px), (ink, 0)):
            _stroke(ground, np.array([spot, spot + slot_px]) + shift_px, colour, width_px)


def _specks(ground: np.ndarray, rng: Generator) -> None:
    ink, reach_px = _ink(rng), rng.lognormal(1.2, 0.7)
    for _ in range(rng.integers(1, 20)):
        corners = _spot(ground, rng) + rng.normal(0, reach_px, (6, 2)) * rng.uniform(0.3, 1.5, 2)
        cv2.fillPoly(ground, [cv2.convexHull(corners.astype(np.int32))], ink, cv2.LINE_AA)


MARKS: tuple[Callable[[np.ndarray, Generator], None], ...] = (
    _grid,
    _print,
    _scratches,
    _scratches,
    _holes,
    _specks,
)

"""Marks on a surface that a detector could mistake for parts. Each is drawn in place."""

import string
from collections.abc import Callable

import cv2
import numpy as np

Generator = np.random.Generator


def paint(rng: Generator) -> tuple[float, ...]:
    brightness = rng.choice([rng.uniform(25, 80), rng.uniform(80, 190), rng.uniform(170, 245)])
    tint = rng.uniform(0, 1, 3) * (rng.uniform(0.2, 1) if rng.random() < 0.45 else 0.1)
    return tuple((brightness * (1 - tint + tint.min())).tolist())


def random_ink(rng: Generator) -> tuple[float, ...]:
    return (rng.uniform(0, 70),) * 3 if rng.random() < 0.55 else paint(rng)


def _spot(ground: np.ndarray, rng: Generator) -> np.ndarray:
    return rng.uniform(0, ground.shape[1::-1])


def _stroke(ground: np.ndarray, points: np.ndarray, ink: tuple[float, ...], width_px: float) -> None:
    cv2.polylines(ground, [(points * 8).astype(np.int32)], False, ink, max(int(width_px), 1), cv2.LINE_AA, 3)


def _grid(ground: np.ndarray, rng: Generator) -> None:
    step_px, turn, ink, width_px = (
        rng.uniform(10, 80),
        rng.uniform(0, np.pi),
        random_ink(rng),
        rng.uniform(1, 3.5),
    )
    reach_px = float(np.hypot(*ground.shape[:2]))
    for angle in (turn, turn + np.pi / 2)[: rng.integers(1, 3)]:
        along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        for offset_px in np.arange(-reach_px, reach_px, step_px):
            _stroke(ground, across * offset_px + np.outer((-reach_px, reach_px), along), ink, width_px)


def _print(ground: np.ndarray, rng: Generator) -> None:
    ink, scale, letters = (
        random_ink(rng),
        rng.uniform(0.3, 1.8),
        list(string.ascii_letters + string.digits + "  -=+oO0"),
    )
    for _ in range(rng.integers(1, 8)):
        text = "".join(rng.choice(letters, rng.integers(1, 14)))
        x, y = _spot(ground, rng).astype(int).tolist()
        cv2.putText(
            ground, text, (x - 40, y), int(rng.integers(5)), scale, ink, int(rng.integers(1, 3)), cv2.LINE_AA
        )


def _sign(ground: np.ndarray, rng: Generator) -> None:
    """Bold letters with a dark edge. A C or an O then looks much like a washer."""
    text = "".join(rng.choice(list(string.ascii_letters + "CGOQDaceo0689"), rng.integers(2, 8)))
    scale = rng.uniform(0.7, 3)
    font = int(rng.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX]))
    width_px = int(scale * rng.uniform(2, 4.5))
    x, y = _spot(ground, rng).astype(int).tolist()
    edge_x, edge_y = rng.integers(-1, 2, 2).tolist()
    cv2.putText(
        ground, text, (x - 60 + edge_x, y + edge_y), font, scale, random_ink(rng), width_px + 2, cv2.LINE_AA
    )
    cv2.putText(ground, text, (x - 60, y), font, scale, paint(rng), width_px, cv2.LINE_AA)


def _knots(ground: np.ndarray, rng: Generator) -> None:
    """Knots in wood, and dried drops: uneven rings in a darker shade of the surface's own colour."""
    shade = np.zeros(ground.shape[:2], np.uint8)
    turns_rad = np.linspace(0, 2 * np.pi, 17)
    for _ in range(rng.integers(1, 6)):
        centre_px = _spot(ground, rng)
        radius_px = rng.lognormal(1.9, 0.5)
        wobble = rng.normal(0, 0.12, 4) @ np.sin(
            np.outer((2, 3, 4, 5), turns_rad) + rng.uniform(0, 7, (4, 1))
        )
        ring = (1 + wobble)[:, None] * np.column_stack([np.cos(turns_rad), np.sin(turns_rad)])
        _stroke(shade, np.array([centre_px, centre_px]), (rng.uniform(0, 120),), 2.6 * radius_px)
        for share in (1, rng.uniform(0.1, 0.6)):
            drawn = ring[: rng.integers(12, 22)] * share * radius_px
            _stroke(shade, centre_px + drawn, (rng.uniform(60, 255),), radius_px * rng.uniform(0.1, 0.6))
    blotches = cv2.resize(rng.uniform(0.4, 1, (40, 40)).astype(np.float32), shade.shape[::-1])
    darkness = cv2.GaussianBlur(shade, (0, 0), rng.uniform(0.6, 2)) * blotches / 255
    depths = rng.uniform(0.7, 1) * np.array([1, rng.uniform(0.8, 1), rng.uniform(0.5, 1)], np.float32)
    ground[:] = ground * (1 - darkness[..., None] * depths)


def scratches(ground: np.ndarray, rng: Generator) -> None:
    ink, width_px = random_ink(rng), rng.choice([1, 1, 1, 2, 3, 5])
    for _ in range(rng.integers(1, 10)):
        angles = rng.uniform(0, 7) + rng.normal(0, rng.uniform(0, 0.3), 8).cumsum()
        steps = rng.lognormal(1.8, 0.9) * np.column_stack([np.cos(angles), np.sin(angles)])
        _stroke(ground, _spot(ground, rng) + steps.cumsum(axis=0), ink, width_px)


def _holes(ground: np.ndarray, rng: Generator) -> None:
    """Round holes or slots, scattered or in rows, each with a lit lip."""
    ink, lip, width_px = random_ink(rng), paint(rng), rng.uniform(3, 22)
    slot_px = rng.normal(0, 12, 2) * (rng.random() < 0.5)
    step_px = 2 * width_px + np.abs(slot_px) + rng.uniform(5, 60)
    spots = np.array([_spot(ground, rng) for _ in range(rng.integers(1, 9))])
    if rng.random() < 0.4:
        spots = spots[0] + np.mgrid[-3:4, -3:4].reshape(2, -1).T * step_px
    lip_px = rng.normal(0, 1, 2)
    for spot in spots:
        for colour, shift_px in ((lip, lip_px), (ink, 0)):
            _stroke(ground, np.array([spot, spot + slot_px]) + shift_px, colour, width_px)


def specks(ground: np.ndarray, rng: Generator) -> None:
    ink, reach_px = random_ink(rng), rng.lognormal(1.2, 0.7)
    for _ in range(rng.integers(1, 20)):
        corners = _spot(ground, rng) + rng.normal(0, reach_px, (6, 2)) * rng.uniform(0.3, 1.5, 2)
        cv2.fillPoly(ground, [cv2.convexHull(corners.astype(np.int32))], ink, cv2.LINE_AA)


def _blocks(ground: np.ndarray, rng: Generator) -> None:
    """A printed marker or code: a square of black and white cells."""
    cells = np.pad(rng.integers(2, size=(rng.integers(4, 8),) * 2), 1).astype(np.uint8)
    side_px = int(rng.uniform(14, 90))
    marker = cv2.resize(
        255 * np.pad(cells, 1, constant_values=1), (side_px, side_px), interpolation=cv2.INTER_NEAREST
    )
    transform = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)
    transform[:, 2] = _spot(ground, rng)
    marker = cv2.cvtColor(marker, cv2.COLOR_GRAY2BGR)
    cv2.warpAffine(marker, transform, ground.shape[1::-1], dst=ground, borderMode=cv2.BORDER_TRANSPARENT)


def _flakes(ground: np.ndarray, rng: Generator) -> None:
    """Chipboard, straw or terrazzo: slivers in other shades of the surface's own colour."""
    colour = np.array(cv2.mean(ground)[:3])
    length_px = rng.lognormal(3.5, 0.6)
    contrast = rng.uniform(0.05, 0.35)
    for _ in range(rng.integers(30, 200)):
        sides_px = length_px * rng.lognormal(0, 0.6), length_px * rng.lognormal(-2, 0.9)
        corners = cv2.boxPoints((tuple(_spot(ground, rng)), sides_px, rng.uniform(0, 180)))
        shade = 255 * (colour / 255) ** rng.lognormal(0, 1.5 * contrast)
        cv2.fillConvexPoly(ground, corners.astype(np.int32), shade.tolist(), cv2.LINE_AA)


MARKS: tuple[Callable[[np.ndarray, Generator], None], ...] = (
    _grid,
    _print,
    _sign,
    _knots,
    scratches,
    scratches,
    _holes,
    specks,
    _blocks,
    _flakes,
)

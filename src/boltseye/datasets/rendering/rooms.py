"""The room that metal mirrors: drawn, or from a light probe of a real one."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from boltseye.errors import UserError

ROOM_SIDE_PX = 32
ROOM_BLURS_RAD = (0.05, 0.15, 0.45)


def _room_directions() -> np.ndarray:
    """A room is a stereographic map of the upper half of the view: the ceiling is in the middle."""
    steps = (np.arange(ROOM_SIDE_PX) + 0.5) / ROOM_SIDE_PX * 2 - 1
    u, v = np.meshgrid(steps, steps)
    squared = u * u + v * v
    return np.dstack([2 * u, 2 * v, np.maximum(1 - squared, 0)]) / (1 + squared[..., None])


ROOM_DIRECTIONS = _room_directions()


def _blurred(room: np.ndarray) -> np.ndarray:
    """(3, 32, 32, 3): the room in mirrors of three roughnesses. It gives a level plane a light of one."""
    up = ROOM_DIRECTIONS[..., 2]
    room = (room / np.average(room.mean(axis=2), weights=up * (1 + up) ** 2)).astype(np.float32)
    px_per_rad = ROOM_SIDE_PX / math.pi
    return np.stack([cv2.GaussianBlur(room, (0, 0), blur_rad * px_per_rad) for blur_rad in ROOM_BLURS_RAD])


def plain_room(walls: float = 0.8, patches: Sequence[Sequence[float]] = ()) -> np.ndarray:
    """`walls` is their brightness against the ceiling's. A patch is x, y, z, contrast and angular radius."""
    brightness = walls + (1 - walls) * 1.5 * ROOM_DIRECTIONS[..., 2]
    for *direction, contrast, radius_rad in patches:
        off = (1 - ROOM_DIRECTIONS @ direction) / radius_rad**2
        brightness = brightness * (1 + contrast / (1 + off * off))
    return _blurred(np.repeat(brightness[..., None], 3, axis=2))


def read_rooms(folder: Path) -> list[np.ndarray]:
    """Light probes of real rooms: equirectangular Radiance files."""
    rooms = []
    for path in sorted(folder.glob("*.hdr")):
        probe = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if probe is None:
            raise UserError(f"{path}: not a Radiance HDR picture")
        probe = cv2.resize(probe, (128, 64), interpolation=cv2.INTER_AREA)
        x, y, z = ROOM_DIRECTIONS.astype(np.float32).transpose(2, 0, 1)
        columns = (np.arctan2(y, x) / (2 * np.pi) + 0.5) * 127
        rows = np.arccos(z) / np.pi * 63
        room = cv2.remap(probe, columns, rows, cv2.INTER_LINEAR)
        room = np.minimum(room, 40 * room.mean())
        white = room.mean(axis=(0, 1))
        rooms.append(_blurred(room / white**0.8))  # a camera balances most of the room's colour away
    if not rooms:
        raise UserError(f"{folder}: holds no .hdr light probes")
    return rooms

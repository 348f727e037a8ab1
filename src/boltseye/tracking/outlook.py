"""What one tracker hands on to the next of the things in view.

By it, a hand in the first picture is no fixture, and an obstacle under the gantry is not forgotten.
"""

from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import KIND_BY_NAME, Kind
from boltseye.tracking.surface import CELLS


class Obstacle(NamedTuple):
    kind: Kind
    score: float
    outline: tuple[float, ...]  # in pixels
    light_round: float  # by Surface.light_on

    def to_fields(self) -> dict[str, Any]:
        return self._asdict() | {"kind": self.kind.name}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        name = str(fields["kind"])
        kind = KIND_BY_NAME.get(name) or Kind(0, name, None, None)
        score = float(fields["score"])
        x, y, length, width, angle_deg = map(float, fields["outline"])
        light = float(fields["light_round"])
        if (
            not np.isfinite([score, x, y, length, width, angle_deg, light]).all()
            or min(length, width, light) <= 0
        ):
            raise ValueError("the obstacle has no outline")
        return cls(kind, score, (x, y, length, width, angle_deg), light)


class Outlook(NamedTuple):
    cells: np.ndarray  # the backdrop, with nothing large in view
    bridge_frames: tuple[int, ...]
    obstacles: tuple[Obstacle, ...] = ()

    def seen_from(self, new: Camera, old: Camera) -> Self:
        """As the camera sees the same things from its new place."""
        cell_px = max(new.image_size) / CELLS
        rows, columns = np.indices(self.cells.shape[:2])
        middles_px = (np.column_stack([columns.ravel(), rows.ravel()]) + 0.5) * cell_px
        old_cells = _as_seen_by(old, new, middles_px) / cell_px - 0.5
        old_cells = old_cells.astype(np.float32).reshape(*rows.shape, 2)
        cells = cv2.remap(self.cells, old_cells, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

        obstacles = []
        for obstacle in self.obstacles:
            ((x, y),) = _as_seen_by(new, old, np.array([obstacle.outline[:2]])).tolist()
            obstacles.append(obstacle._replace(outline=(x, y, *obstacle.outline[2:])))
        return self._replace(cells=cells, obstacles=tuple(obstacles))

    def to_fields(self) -> dict[str, Any]:
        obstacles = [obstacle.to_fields() for obstacle in self.obstacles]
        return {"cells": self.cells.tolist(), "bridge_frames": self.bridge_frames, "obstacles": obstacles}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        cells = np.clip(fields["cells"], 0, 255).astype(np.uint8)
        if cells.shape[2:] != (3,):
            raise ValueError("the cells are no picture")
        along_rows, along_columns = map(int, fields["bridge_frames"])
        obstacles = tuple(map(Obstacle.from_fields, fields.get("obstacles", ())))
        return cls(cells, (along_rows, along_columns), obstacles)


def _as_seen_by(camera: Camera, other: Camera, others_px: np.ndarray) -> np.ndarray:
    """(N, 2) pixels of the points on the plane that the other camera sees at `others_px`."""
    plane_mm = other.to_plane(others_px - 0.5)
    return camera.project(np.column_stack([plane_mm, np.zeros(len(plane_mm))])) + 0.5

"""Pictures of a run: what the camera sees, beside a plan of the machine."""

import io
import math
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from boltseye.datasets.rendering.renderer import Placement
from boltseye.detection.outlines import corners_of
from boltseye.drawing import COLOURS, FONT, annotate
from boltseye.files import mark_of, write_atomically
from boltseye.parts.catalogue import Spec
from boltseye.parts.sizes import format_size
from boltseye.simulation.optics import BRIDGE_MM, CARRIAGE_MM
from boltseye.simulation.rig import Moment
from boltseye.simulation.world import BELT_ENDS_MM, BIN_MM, Fate, footprint_mm

HEIGHT_PX = 360  # of the animation
MOST_FRAMES = 160  # a longer run is shown faster
FIRST_INTERVAL_S = 0.19
SHOWN_MS = 100
PLAN_MM = (-40, -70, 270, 185)  # left, bottom, right, top
PAPER, INK, STEEL, WRONG = (250, 248, 246), (60, 50, 45), (200, 202, 204), (40, 40, 220)


class Movie:
    """Pass `add` to `run_rig` as `on_frame`."""

    def __init__(self) -> None:
        self._frames: list[Image.Image] = []
        self._interval_s, self._added_s = FIRST_INTERVAL_S, -math.inf
        self._clearest: Moment | None = None
        self._last: Moment | None = None

    def add(self, moment: Moment) -> None:
        self._last = moment
        if not self._clearest or _pickable(moment) > _pickable(self._clearest):
            self._clearest = moment
        if moment.scene.time_s - self._added_s < self._interval_s:
            return
        self._added_s = moment.scene.time_s
        picture = cv2.cvtColor(_side_by_side(moment, moment, HEIGHT_PX), cv2.COLOR_BGR2RGB)
        self._frames.append(Image.fromarray(picture).quantize(128, Image.Quantize.FASTOCTREE))
        if len(self._frames) > MOST_FRAMES:
            self._frames, self._interval_s = self._frames[::2], 2 * self._interval_s

    def save(self, path: Path) -> None:
        """As a GIF."""
        first, *rest = self._frames
        data, durations_ms = io.BytesIO(), [SHOWN_MS] * len(rest) + [20 * SHOWN_MS]
        first.info["comment"] = mark_of("demo")
        first.save(
            data, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0, optimize=False
        )
        write_atomically(path, data.getvalue())

    def poster(self) -> np.ndarray:
        """The frame with most parts to pick, and the bins at the end."""
        assert self._clearest and self._last
        return _side_by_side(self._clearest, self._last, self._last.image.shape[0])


def _pickable(moment: Moment) -> int:
    return sum(part.pickable for part in moment.scene.parts)


def _side_by_side(seen: Moment, planned: Moment, height_px: int) -> np.ndarray:
    view = annotate(seen.image, [part for part in seen.scene.parts if part.pickable])
    for part in seen.scene.parts:
        if not part.pickable:
            cv2.polylines(view, [corners_of(part.outline).astype(np.int32)], True, PAPER, 1, cv2.LINE_AA)
    scale = height_px / view.shape[0]
    view = cv2.resize(view, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.hstack([view, _Plan(height_px).draw(planned)])


class _Plan:
    def __init__(self, height_px: int) -> None:
        left, bottom, right, top = PLAN_MM
        self._px_per_mm = height_px / (top - bottom)
        self._picture = np.full((height_px, round((right - left) * self._px_per_mm), 3), PAPER, np.uint8)

    def draw(self, moment: Moment) -> np.ndarray:
        world, head, time_s = moment.world, moment.head, moment.scene.time_s
        left, bottom, right, top = world.machine.tray_mm
        left, right = BELT_ENDS_MM if world.has_belt else (left, right)
        self._box((left + right) / 2, (bottom + top) / 2, right - left, top - bottom, STEEL)
        for number, (x_mm, y_mm) in enumerate(world.machine.bins_mm):
            self._box(x_mm, y_mm, *BIN_MM, (228, 226, 224))
            for line, words in enumerate(_label(world.stock[number - 1]) if number else ["reject"]):
                self._text(words, x_mm - 13, y_mm + 21 - 8 * line, 0.185, INK)
            pieces = [piece for piece in world.pieces if piece.landed_in == number]
            wrong = any(piece.fate == Fate.WRONG_BIN for piece in pieces)
            self._text(str(len(pieces) or ""), x_mm - 9, y_mm - 22, 0.45, WRONG if wrong else INK)

        self._box(115, head.y_mm, 300, BRIDGE_MM / 4, (120, 115, 110))
        self._box(head.x_mm, head.y_mm, CARRIAGE_MM / 2, CARRIAGE_MM / 2, (150, 85, 30))
        for placement in world.placements(time_s, head):
            self._part(placement)
        fates = Counter(piece.fate for piece in world.pieces)
        link = "" if moment.station.session.connected else "   no link"
        self._text(
            f"{time_s:.1f} s   {fates[Fate.SORTED]} of {len(world.pieces)} sorted{link}", -30, 170, 0.35, INK
        )
        return self._picture

    def _part(self, placement: Placement) -> None:
        spec = placement.spec
        assert spec
        colour, (length_mm, width_mm) = COLOURS[spec.kind.family], footprint_mm(spec)
        if spec.length_mm:
            self._box(
                placement.x_mm, placement.y_mm, length_mm, spec.diameter_mm, colour, placement.heading_deg
            )
        else:
            middle_px = self._pixels(placement.x_mm, placement.y_mm)
            cv2.circle(
                self._picture, middle_px, round(width_mm / 2 * self._px_per_mm), colour, -1, cv2.LINE_AA
            )

    def _box(
        self, x_mm: float, y_mm: float, length_mm: float, width_mm: float, colour: tuple, turn_deg: float = 0
    ) -> None:
        outline = (
            *self._pixels(x_mm, y_mm),
            length_mm * self._px_per_mm,
            width_mm * self._px_per_mm,
            turn_deg,
        )
        cv2.fillConvexPoly(self._picture, (16 * corners_of(outline)).astype(np.int32), colour, cv2.LINE_AA, 4)

    def _text(self, text: str, x_mm: float, y_mm: float, size: float, colour: tuple) -> None:
        cv2.putText(
            self._picture,
            text,
            self._pixels(x_mm, y_mm),
            FONT,
            size * self._px_per_mm,
            colour,
            1,
            cv2.LINE_AA,
        )

    def _pixels(self, x_mm: float, y_mm: float) -> tuple[int, int]:
        return round((x_mm - PLAN_MM[0]) * self._px_per_mm), round((PLAN_MM[3] - y_mm) * self._px_per_mm)


def _label(spec: Spec) -> list[str]:
    first, *_, last = spec.kind.name.replace("countersunk", "csk").split("_")
    return [first, last, format_size(spec.size, spec.length_mm)]

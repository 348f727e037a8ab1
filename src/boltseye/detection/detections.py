"""What every detector gives, whatever its architecture."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from boltseye.parts.kinds import Kind

_ARRAYS = ("scores", "kind_probabilities", "boxes", "outlines", "headings_deg")


@dataclass(frozen=True)
class Detections:
    """N parts as arrays, best first, in pixels from the picture's top-left corner.

    Angles are counter-clockwise as displayed, from the right.
    """

    kinds: tuple[Kind, ...]  # the model's K classes
    scores: np.ndarray  # (N,)
    kind_probabilities: np.ndarray  # (N, K), each row summing to one
    boxes: np.ndarray  # (N, 4) upright: x, y, width, height
    outlines: np.ndarray  # (N, 5) oriented: centre x, y, length, width, angle of the length in degrees
    headings_deg: np.ndarray  # (N,) NaN where the model gives none
    oriented: bool = True  # False when the model has upright boxes only, and outlines merely repeat them

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def likeliest_kinds(self) -> list[Kind]:
        return [self.kinds[index] for index in self.kind_probabilities.argmax(axis=1).tolist()]

    def __getitem__(self, rows: np.ndarray) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return type(self)(self.kinds, oriented=self.oriented, **arrays)

    def shifted(self, offset_px: np.ndarray) -> Self:
        boxes = self.boxes.copy()
        outlines = self.outlines.copy()
        boxes[:, :2] += offset_px
        outlines[:, :2] += offset_px
        return replace(self, boxes=boxes, outlines=outlines)

    def joined(self, others: list[Self]) -> Self:
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(one, name) for one in (self, *others)]) for name in _ARRAYS
        }
        return replace(self, **arrays)


class Detector(Protocol):
    kinds: tuple[Kind, ...]
    provisional: bool  # whether the second look may still lower a score, or move a part to another family

    def search(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        """The parts in a still picture, in as many passes as it takes."""

    def detect(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        """The parts in the next frame of a stream."""

    def skip_frame(self) -> None:
        """In place of `detect`, for a frame in which nothing has changed."""

"""Finding the pictures that show one scene: neighbouring video frames, copies and augmented copies.

Looks alone cannot tell. Under a fixed camera every picture looks alike, and a moving lamp changes
one scene beyond recognition. So looks and file names propose pairs, and the labels' layout decides.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from boltseye.datasets.samples import Sample

SIDE_PX = 32
TURNS = list(product((False, True), repeat=3))  # transposed, mirrored left to right, top to bottom
LOOKALIKES = 12  # pairs proposed for each picture
NEXT_FRAMES = 3
BLOCK = 256  # pictures compared at a time
MIN_LIKENESS, MIN_FRAME_LIKENESS = 0.7, 0.3  # correlation of detail; frames have their names to go by as well
MAX_SHAKE = 0.06  # of the picture, between frames
AUGMENTED = re.compile(
    r"(\.rf\.[0-9a-z]+|[-_ ](aug|flip|hflip|vflip|rot|mirror|blur|noise|bright|copy|副本)[a-z]*[-_]?[\d.]*)+$"
)
ROBOFLOW_SUFFIX = re.compile(r"_(jpe?g|png|bmp)$")


@dataclass(frozen=True)
class _Look:
    grey: np.ndarray  # (SIDE_PX, SIDE_PX)
    centres: np.ndarray  # (N, 2), from -0.5 to 0.5
    extents: np.ndarray  # (N,), the mean side of each box

    def turned(self, turn: tuple[bool, ...]) -> "_Look":
        transposed, x_sign, y_sign = turn[0], 1 - 2 * turn[1], 1 - 2 * turn[2]
        grey, centres = (self.grey.T, self.centres[:, ::-1]) if transposed else (self.grey, self.centres)
        return _Look(grey[::y_sign, ::x_sign], centres * (x_sign, y_sign), self.extents)

    def detail(self) -> np.ndarray:
        """Without the lighting, as a unit vector."""
        grey = np.ascontiguousarray(self.grey)
        detail = (cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 3))[::2, ::2].ravel()
        detail = np.append(detail, np.float32(1))  # so that blank pictures are alike
        return detail / np.linalg.norm(detail)


def thumbnail(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA).astype(np.float32)


def group_scenes(samples: Sequence[Sample], thumbnails: Sequence[np.ndarray]) -> list[list[int]]:
    """The samples' numbers, grouped by the scene that they show."""
    if not samples:
        return []
    looks = [_look(sample, grey) for sample, grey in zip(samples, thumbnails, strict=True)]
    details = np.array([look.detail() for look in looks])
    scenes = DisjointSet(range(len(samples)))
    originals = [_original(sample) for sample in samples]
    copied = {
        name for name, sample in zip(originals, samples, strict=True) if name != sample.path.stem.lower()
    }
    first_of: dict[str, int] = {}
    for number, name in enumerate(originals):
        if name in copied:
            scenes.merge(first_of.setdefault(name, number), number)
    for a, b in _next_frames(originals):
        if details[a] @ details[b] > MIN_FRAME_LIKENESS and _same_layout(looks[a], looks[b], MAX_SHAKE):
            scenes.merge(a, b)
    for a, b, turn in _lookalikes(looks, details):
        if not scenes.connected(a, b):
            turned = looks[a].turned(turn)
            if _same_pixels(turned, looks[b]) or _same_layout(turned, looks[b], 0):
                scenes.merge(a, b)
    return sorted(sorted(scene) for scene in scenes.subsets())


def _look(sample: Sample, grey: np.ndarray) -> _Look:
    boxes = np.reshape([label.box for label in sample.labels], (-1, 4)) / np.tile(sample.size, 2)
    return _Look(grey, boxes[:, :2] + boxes[:, 2:] / 2 - 0.5, boxes[:, 2:].mean(axis=1))


def _original(sample: Sample) -> str:
    """The name before a tool marked it as a copy."""
    return ROBOFLOW_SUFFIX.sub("", AUGMENTED.sub("", sample.path.stem.lower()))


def _next_frames(names: list[str]) -> Iterator[tuple[int, int]]:
    order = sorted(range(len(names)), key=lambda i: re.sub(r"\d+", lambda run: run[0].zfill(20), names[i]))
    for step in range(1, NEXT_FRAMES + 1):
        yield from zip(order, order[step:], strict=False)


def _lookalikes(looks: list[_Look], details: np.ndarray) -> Iterator[tuple[int, int, tuple[bool, ...]]]:
    for start, turn in product(range(0, len(looks), BLOCK), TURNS):
        likeness = np.array([look.turned(turn).detail() for look in looks[start : start + BLOCK]]) @ details.T
        count = LOOKALIKES if not any(turn) else 2
        closest = np.argpartition(-likeness, min(count, len(looks) - 1), axis=1)[:, : count + 1]
        for row, others in enumerate(closest):
            yield from ((start + row, b, turn) for b in others.tolist() if likeness[row, b] > MIN_LIKENESS)


def _same_pixels(a: _Look, b: _Look) -> bool:
    return bool(np.ptp(a.grey - b.grey) < 5)


def _same_layout(a: _Look, b: _Look, max_shift: float) -> bool:
    """Whether most parts lie where they did, after the camera has moved by up to `max_shift`."""
    if not len(a.centres) or not len(b.centres):
        return len(a.centres) == len(b.centres)
    tree = KDTree(b.centres)
    shift = np.median(b.centres[tree.query(a.centres)[1]] - a.centres, axis=0).clip(-max_shift, max_shift)
    distances, nearest = tree.query(a.centres + shift)
    stayed = (distances < 0.4 * a.extents) & (np.abs(np.log(a.extents / b.extents[nearest])) < 0.4)
    return len(set(nearest[stayed])) > 0.6 * max(len(a.centres), len(b.centres))

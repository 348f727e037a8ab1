"""The detector's lessons: rendered scenes and labelled photos, and what each grid cell should answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.samples import Label, Sample
from boltseye.detection.letterbox import GREY, Letterbox
from boltseye.detection.model_format import CELL_PX, HARMONICS, SIZE_UNIT_PX
from boltseye.detection.outlines import angle_of, axes_of, corners_of
from boltseye.images import read_image
from boltseye.parts.kinds import Kind
from boltseye.training.stream import Batch, Pool, recolour

SIDE_PX = 320


@dataclass(frozen=True)
class Lesson:
    """A picture with its N labels as arrays. NaN marks what a label does not say."""

    image: np.ndarray
    boxes: np.ndarray  # (N, 4) centre x, y, width, height
    outlines: np.ndarray  # (N, 5)
    periods_deg: (
        np.ndarray
    )  # (N,) of what the outline's angle tells: 180 for a bare axis; 0 for "it has none"
    kinds: np.ndarray  # (N, K) which classes the label allows
    ignored: np.ndarray  # (N,)


def allowed_kinds(kind: Kind, kinds: Sequence[Kind]) -> list[bool]:
    return [kind.covers(other) for other in kinds]


def lesson_of(image: np.ndarray, labels: Sequence[Label], kinds: Sequence[Kind], complete: bool) -> Lesson:
    """`complete` labels leave nothing out, so one without a heading says that the part has none."""
    boxes = np.array([label.box for label in labels], float).reshape(-1, 4)
    boxes[:, :2] += boxes[:, 2:] / 2
    poses = np.array([_pose(label, complete) for label in labels], float).reshape(-1, 6)
    allowed = np.array([allowed_kinds(label.kind, kinds) for label in labels], bool).reshape(-1, len(kinds))
    return Lesson(
        image, boxes, poses[:, :5], poses[:, 5], allowed, np.array([label.ignore for label in labels], bool)
    )


def _pose(label: Label, complete: bool) -> tuple[float, ...]:
    period_deg, unknown = label.kind.period_deg or 0, (np.nan,) * 4
    x, y, length, width, angle_deg = label.outline or (*unknown, np.nan)
    elongated = period_deg >= 180
    if label.heading_deg is not None and period_deg:
        if abs(np.sin(np.radians(label.heading_deg - angle_deg))) > 0.7:
            length, width = width, length
        return *((x, y, length, width) if elongated else unknown), label.heading_deg, period_deg
    if complete:
        return *unknown, 0, 0
    if elongated and label.outline:
        return x, y, max(length, width), min(length, width), angle_deg + 90 * (width > length), 180
    return *unknown, np.nan, np.nan


def moved(lesson: Lesson, linear: np.ndarray, shift_px: np.ndarray, image: np.ndarray) -> Lesson:
    """The labels after a turn, mirror and scaling."""
    scale = np.sqrt(abs(np.linalg.det(linear)))
    boxes, outlines = lesson.boxes.copy(), lesson.outlines.copy()
    boxes[:, :2], outlines[:, :2] = boxes[:, :2] @ linear.T + shift_px, outlines[:, :2] @ linear.T + shift_px
    boxes[:, 2:] = boxes[:, 2:] @ np.abs(linear).T
    outlines[:, 2:4] *= scale
    outlines[:, 4] = angle_of(axes_of(outlines[:, 4])[:, 0] @ linear.T)
    return replace(lesson, image=image, boxes=boxes, outlines=outlines)


def _mirrored(lesson: Lesson, rng: np.random.Generator) -> Lesson:
    """One of the eight ways to lay a square picture down."""
    image, linear = lesson.image, np.eye(2)
    if rng.random() < 0.5:
        image, linear = cv2.transpose(image), linear[::-1].copy()
    for axis in np.flatnonzero(rng.random(2) < 0.5):
        image = cv2.flip(image, 1 - int(axis))
        linear[axis] *= -1
    return moved(lesson, linear, (1 - linear.sum(axis=1)) * SIDE_PX / 2, recolour(image, rng))


def _cut_from(photo: Lesson, rng: np.random.Generator) -> Lesson:
    """A square from around one of the photo's parts, at a random scale."""
    size = np.array(photo.image.shape[1::-1])
    scale, middle_px = rng.lognormal(-0.2, 0.25), rng.uniform(0, size)
    if len(photo.boxes) and rng.random() < 0.85:
        middle_px = (
            photo.boxes[rng.integers(len(photo.boxes)), :2] + rng.uniform(-0.3, 0.3, 2) * SIDE_PX / scale
        )
    margin_px = np.minimum(SIDE_PX / 2 / scale, size / 2)
    middle_px = np.clip(middle_px, margin_px, size - margin_px)
    # An upright box says too little about its part to be turned; an outline can be.
    turning = bool(np.isfinite(photo.outlines).all())
    linear = scale * axes_of(rng.uniform(0, 360) * turning)
    shift_px = SIDE_PX / 2 - linear @ middle_px
    transform = np.column_stack([linear, shift_px + (linear.sum(axis=1) - 1) / 2])
    image = cv2.warpAffine(photo.image, transform, (SIDE_PX, SIDE_PX), borderValue=GREY)
    lesson = moved(photo, linear, shift_px, image)
    if turning:
        lesson.boxes[:, 2:] = np.ptp(corners_of(lesson.outlines), axis=1)
    centres, sides = lesson.boxes[:, :2], lesson.boxes[:, 2:]
    inside = np.clip(centres + sides / 2, 0, SIDE_PX) - np.clip(centres - sides / 2, 0, SIDE_PX)
    return replace(lesson, ignored=lesson.ignored | (inside.prod(axis=1) < 0.85 * sides.prod(axis=1)))


def _photo_lesson(sample: Sample, kinds: Sequence[Kind]) -> Lesson:
    """At the scale that `detect` would see it."""
    image = read_image(sample.path)
    size = Letterbox.fit(sample.size, None).scaled_size
    scaled = cv2.resize(image, size, interpolation=cv2.INTER_AREA if size < sample.size else cv2.INTER_LINEAR)
    linear = np.eye(2) * max(size) / max(sample.size)
    return moved(lesson_of(image, sample.labels, kinds, complete=False), linear, np.zeros(2), scaled)


def cell_targets(lesson: Lesson) -> tuple[np.ndarray, np.ndarray, Batch]:
    """Each cell's wanted score and its weight, and the answers wanted of the cells near a part's middle."""
    steps_px = (np.arange(SIDE_PX // CELL_PX, dtype=np.float32) + 0.5) * CELL_PX
    cells_px = np.stack(np.meshgrid(steps_px, steps_px), axis=-1).reshape(-1, 2)
    upright = np.column_stack([lesson.boxes, np.zeros(len(lesson.boxes))])
    shapes = np.where(np.isnan(lesson.outlines[:, :1]), upright, lesson.outlines).astype(np.float32)
    apart_px = np.abs(axes_of(shapes[:, 4]) @ (cells_px.T - shapes[:, :2, None]))
    reach_px = np.clip(shapes[:, 2:4] * 0.23, 0.8 * CELL_PX, 6 * CELL_PX)
    distances = ((apart_px / reach_px[..., None]) ** 2).sum(axis=1)
    distances[lesson.ignored] = np.inf
    distances = np.vstack([distances, np.full(len(cells_px), 99)])  # a row for "no part"

    nearest = distances.min(axis=0)
    cells = np.flatnonzero(nearest < 1)
    owners = distances[:, cells].argmin(axis=0)
    shares = np.bincount(owners)[owners] ** -0.55  # a large part has more cells, but is no more important
    scores, weights = np.zeros(len(cells_px), np.float32), np.where(nearest < 1.7, 0.15, 1).astype(np.float32)
    weights[(apart_px < shapes[:, 2:4, None] / 2 + 3).all(axis=1)[lesson.ignored].any(axis=0)] = 0
    scores[cells], weights[cells] = 1 - 0.25 * (nearest[cells] - distances.min(axis=1)[owners]), 2.5 * shares

    boxes, outlines, periods_deg = (
        lesson.boxes[owners],
        lesson.outlines[owners],
        lesson.periods_deg[owners, None],
    )
    turns = np.radians(outlines[:, 4:]) * HARMONICS
    told = (periods_deg * HARMONICS == 360) | ((periods_deg == 360) & (np.array(HARMONICS) == 2))
    lengths = np.where(told, 1, np.where(periods_deg == 0, 0, np.nan))
    return scores, weights, {
        "cell": cells,
        "share": shares,
        "kind": lesson.kinds[owners],
        "offset": (np.hstack([outlines[:, :2], boxes[:, :2]]) - np.tile(cells_px[cells], 2)) / CELL_PX,
        "size": np.log(np.maximum(np.hstack([outlines[:, 2:4], boxes[:, 2:]]), 2) / SIZE_UNIT_PX),
        "heading": np.stack([lengths * np.cos(turns), lengths * np.sin(turns)], axis=-1),
    }  # fmt: skip


@dataclass(frozen=True)
class DetectorData:
    kinds: tuple[Kind, ...]
    scenes: SceneMaker
    photos: Sequence[Sample] = ()
    photo_share: float = 0.0
    batch_size: int = 16

    def __call__(self, rng: np.random.Generator) -> Iterator[Batch]:
        tidy = replace(self.scenes, variety=0.65, most_parts=14)
        crossing = replace(
            tidy, shank_px=(8, 17), heaped_share=1.3, empty_share=0, favourites=("wood_screw",) * 9
        )
        makers = self.scenes, self.scenes, tidy, crossing

        def rendered() -> Lesson:
            scene = makers[rng.integers(len(makers))].scene(rng)
            lesson = lesson_of(scene.image, scene.labels(), self.kinds, complete=True)
            if scene.image.shape[:2] == (SIDE_PX, SIDE_PX):
                return lesson
            size = Letterbox.fit(scene.camera.image_size, None).scaled_size
            scaled = cv2.resize(scene.image, size, interpolation=cv2.INTER_AREA)
            return moved(lesson, np.eye(2) * size[0] / scene.image.shape[1], np.zeros(2), scaled)

        scenes = Pool(rendered, 3000, 6, rng)
        photos = Pool(
            lambda: _photo_lesson(self.photos[int(rng.integers(len(self.photos)))], self.kinds), 300, 6, rng
        )
        while True:
            lessons = [
                (photos if rng.random() < self.photo_share else scenes).draw() for _ in range(self.batch_size)
            ]
            lessons = [x if x.image.shape[:2] == (SIDE_PX, SIDE_PX) else _cut_from(x, rng) for x in lessons]
            lessons = [_mirrored(lesson, rng) for lesson in lessons]
            scores, weights, answers = zip(*map(cell_targets, lessons), strict=True)
            for index, answer in enumerate(answers):
                answer["cell"] += index * len(scores[0])
            yield {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]} | {
                "images": np.stack([lesson.image for lesson in lessons]),
                "score": np.concatenate(scores),
                "score_weight": np.concatenate(weights),
            }

"""The detector's examples: rendered scenes and labelled photos, and what each grid cell should answer."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.samples import Label, Sample
from boltseye.detection.letterbox import GREY, USUAL_SIDE_PX, Letterbox
from boltseye.detection.model_format import CELL_PX, HARMONICS, SIZE_UNIT_PX
from boltseye.detection.outlines import angle_of, axes_of, corners_of
from boltseye.images import read_image
from boltseye.parts.kinds import Kind
from boltseye.parts.names import fold
from boltseye.training.stream import Batch, Pool, recolour

SIDE_PX = 320
THUMBNAIL_PX = 128  # the search for a scale also shows the network whole photos this small
THUMBNAILS_EVERY = 8  # batches
GOOD_WIDTHS_PX = (16, 60)


@dataclass(frozen=True)
class LabelledImage:
    """A picture with its N labels as arrays. NaN marks what a label does not say."""

    image: np.ndarray
    boxes: np.ndarray  # (N, 4) centre x, y, width, height
    outlines: np.ndarray  # (N, 5)
    periods_deg: (
        np.ndarray
    )  # (N,) of what the outline's angle tells: 180 for a bare axis; 0 for "it has none"
    kinds: np.ndarray  # (N, K) which classes the label allows
    ignored: np.ndarray  # (N,)


def allowed_kinds(kind: Kind, kinds: Sequence[Kind], rendered: bool = False) -> list[bool]:
    """Which of a network's classes are right for a part of this class.

    Nobody has said whether a rendered nut is a "good nut", so it may be.
    """
    if kind.users_name:
        own = [fold(other.class_name) == fold(kind.users_name) for other in kinds]
        if any(own):
            return own
    if rendered:
        return [other.covers(kind) if other.label else kind.covers(other) for other in kinds]
    return [kind.covers(other) and not other.label for other in kinds]


def example_of(
    image: np.ndarray, labels: Sequence[Label], kinds: Sequence[Kind], complete: bool
) -> LabelledImage:
    """`complete` labels leave nothing out, so one without a heading says that the part has none."""
    boxes = np.array([label.box for label in labels], float).reshape(-1, 4)
    boxes[:, :2] += boxes[:, 2:] / 2
    poses = np.array([_pose(label, complete) for label in labels], float).reshape(-1, 6)
    allowed = np.array([allowed_kinds(label.kind, kinds, rendered=complete) for label in labels], bool)
    allowed = allowed.reshape(-1, len(kinds))
    return LabelledImage(
        image, boxes, poses[:, :5], poses[:, 5], allowed, np.array([label.ignore for label in labels], bool)
    )


def teaches_heading(label: Label) -> bool:
    """An oriented box does so only for a class whose two ends are alike."""
    return not label.ignore and _pose(label, complete=False)[-1] == label.kind.period_deg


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


def moved(
    example: LabelledImage, linear: np.ndarray, shift_px: np.ndarray, image: np.ndarray
) -> LabelledImage:
    """The labels after a turn, mirror and scaling."""
    scale = np.sqrt(abs(np.linalg.det(linear)))
    boxes, outlines = example.boxes.copy(), example.outlines.copy()
    boxes[:, :2], outlines[:, :2] = boxes[:, :2] @ linear.T + shift_px, outlines[:, :2] @ linear.T + shift_px
    boxes[:, 2:] = boxes[:, 2:] @ np.abs(linear).T
    outlines[:, 2:4] *= scale
    outlines[:, 4] = angle_of(axes_of(outlines[:, 4])[:, 0] @ linear.T)
    return replace(example, image=image, boxes=boxes, outlines=outlines)


def _mirrored(example: LabelledImage, rng: np.random.Generator, keep_hues: bool = False) -> LabelledImage:
    """One of the eight ways to lay a square picture down."""
    image, linear = example.image, np.eye(2)
    if rng.random() < 0.5:
        image, linear = cv2.transpose(image), linear[::-1].copy()
    for axis in np.flatnonzero(rng.random(2) < 0.5):
        image = cv2.flip(image, 1 - int(axis))
        linear[axis] *= -1
    return moved(example, linear, (1 - linear.sum(axis=1)) * len(image) / 2, recolour(image, rng, keep_hues))


def _cut_from(photo: LabelledImage, rng: np.random.Generator) -> LabelledImage:
    """A square from around one of the photo's parts, at a random scale. One of that size is left whole."""
    if photo.image.shape[:2] == (SIDE_PX, SIDE_PX):
        return photo
    size = np.array(photo.image.shape[1::-1])
    scale, middle_px = rng.lognormal(-0.2, 0.3), rng.uniform(0, size)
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
    example = moved(photo, linear, shift_px, image)
    if turning:
        example.boxes[:, 2:] = np.ptp(corners_of(example.outlines), axis=1)
    centres, sides = example.boxes[:, :2], example.boxes[:, 2:]
    inside = np.clip(centres + sides / 2, 0, SIDE_PX) - np.clip(centres - sides / 2, 0, SIDE_PX)
    return replace(example, ignored=example.ignored | (inside.prod(axis=1) < 0.85 * sides.prod(axis=1)))


def _side_for(sample: Sample) -> int:
    """The longer side at which `detect` would see this photo: its parts decide that."""
    widths_px = [min(label.outline[2:4] if label.outline else label.box[2:]) for label in sample.labels]
    if not widths_px:
        return USUAL_SIDE_PX
    usual_width_px = max(np.median(widths_px), 1) * USUAL_SIDE_PX / max(sample.size)
    zoom = np.clip(usual_width_px, *GOOD_WIDTHS_PX) / usual_width_px
    return int(np.clip(USUAL_SIDE_PX * zoom, 64, 2 * max(*sample.size, SIDE_PX)))


def _resized(example: LabelledImage, side_px: int) -> LabelledImage:
    height, width = example.image.shape[:2]
    image = Letterbox.fit((width, height), None, side_px).scale(example.image)
    return moved(example, np.eye(2) * side_px / max(width, height), np.zeros(2), image)


def cell_targets(example: LabelledImage) -> tuple[np.ndarray, np.ndarray, Batch]:
    """Each cell's wanted score and its weight, and the answers wanted of the cells near a part's middle."""
    steps_px = (np.arange(len(example.image) // CELL_PX, dtype=np.float32) + 0.5) * CELL_PX
    cells_px = np.stack(np.meshgrid(steps_px, steps_px), axis=-1).reshape(-1, 2)
    upright = np.column_stack([example.boxes, np.zeros(len(example.boxes))])
    shapes = np.where(np.isnan(example.outlines[:, :1]), upright, example.outlines).astype(np.float32)
    apart_px = np.abs(axes_of(shapes[:, 4]) @ (cells_px.T - shapes[:, :2, None]))
    reach_px = np.clip(shapes[:, 2:4] * 0.23, 0.8 * CELL_PX, 6 * CELL_PX)
    distances = ((apart_px / reach_px[..., None]) ** 2).sum(axis=1)
    distances[example.ignored] = np.inf
    distances = np.vstack([distances, np.full(len(cells_px), 99)])  # a row for "no part"

    nearest = distances.min(axis=0)
    cells = np.flatnonzero(nearest < 1)
    owners = distances[:, cells].argmin(axis=0)
    shares = np.bincount(owners)[owners] ** -0.55  # a large part has more cells, but is no more important
    scores, weights = np.zeros(len(cells_px), np.float32), np.where(nearest < 1.7, 0.15, 1).astype(np.float32)
    weights[(apart_px < shapes[:, 2:4, None] / 2 + 3).all(axis=1)[example.ignored].any(axis=0)] = 0
    scores[cells], weights[cells] = 1 - 0.25 * (nearest[cells] - distances.min(axis=1)[owners]), 2.5 * shares

    boxes, outlines, periods_deg = (
        example.boxes[owners],
        example.outlines[owners],
        example.periods_deg[owners, None],
    )
    turns = np.radians(outlines[:, 4:]) * HARMONICS
    told = (periods_deg * HARMONICS == 360) | ((periods_deg == 360) & (np.array(HARMONICS) == 2))
    lengths = np.where(told, 1, np.where(periods_deg == 0, 0, np.nan))
    return scores, weights, {
        "cell": cells,
        "share": shares,
        "kind": example.kinds[owners],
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
        makers, shares = zip(*self._makers(), strict=True)
        thumbnail_maker = self._thumbnail_maker()

        def rendered() -> LabelledImage:
            scene = makers[rng.choice(len(makers), p=shares)].scene(rng)
            example = example_of(scene.image, scene.labels(), self.kinds, complete=True)
            return _resized(example, USUAL_SIDE_PX if self.scenes.camera else SIDE_PX)

        def thumbnail() -> LabelledImage:
            scene = thumbnail_maker.scene(rng)
            return example_of(scene.image, scene.labels(), self.kinds, complete=True)

        def photographed() -> LabelledImage:
            sample = self.photos[int(rng.integers(len(self.photos)))]
            example = example_of(read_image(sample.path), sample.labels, self.kinds, complete=False)
            return _resized(example, _side_for(sample))

        # A larger batch means a faster machine, on which rendering is the slow part.
        scenes = Pool(rendered, 3000, 6 if self.batch_size <= 16 else 12, rng)
        photos = Pool(photographed, 300, 6, rng)
        thumbnails = Pool(thumbnail, 1000, 6, rng)
        has_labels = any(kind.label for kind in self.kinds)
        for number in itertools.count(1):
            if number % THUMBNAILS_EVERY == 0:
                yield _batch([_mirrored(thumbnails.draw(), rng) for _ in range(4 * self.batch_size)])
                continue
            is_photo = rng.random(self.batch_size) < self.photo_share
            examples = [photos.draw() if it else scenes.draw() for it in is_photo]
            examples = [_cut_from(example, rng) for example in examples]
            keep_hues = is_photo & has_labels  # colour may be all that tells two labels apart
            yield _batch([_mirrored(one, rng, keep) for one, keep in zip(examples, keep_hues, strict=True)])

    def _thumbnail_maker(self) -> SceneMaker:
        """A part that fills the picture; or none, and a whole bench of other things."""
        size = THUMBNAIL_PX, THUMBNAIL_PX
        return replace(self.scenes, size=size, camera=None, shank_px=(6, 44), most_parts=4, empty_share=0.35)

    def _makers(self) -> list[tuple[SceneMaker, float]]:
        """Each sort of scene, and its share."""
        anything = self.scenes
        overhead = replace(anything, most_tilt_deg=18, oblique_share=0)
        backlit = replace(overhead, light_box_share=1, disorder=6)
        tidy = replace(overhead, variety=0.6, most_parts=14)
        crossing = replace(tidy, shank_px=(5, 15), heaped_share=1.3, empty_share=0, shares={"wood_screw": 18})
        enlarged = replace(anything, size=(176, 176), shank_px=(3.8, 10), most_parts=14)  # a small photo
        tabletop = replace(
            enlarged,
            shank_px=(3.2, 12),
            surfaces=(),
            oblique_share=1,
            camouflaged_share=0.6,
            shares={"flat_washer": 7},
        )
        close_up = replace(anything, shank_px=(24, 56))
        packed = replace(tidy, shank_px=(5, 12), most_parts=130, empty_share=0)
        return [
            (anything, 0.3),
            (overhead, 0.08),
            (backlit, 0.03),
            (tidy, 0.13),
            (crossing, 0.17),
            (enlarged, 0.1),
            (tabletop, 0.09),
            (close_up, 0.06),
            (packed, 0.04),
        ]


def _batch(examples: list[LabelledImage]) -> Batch:
    scores, weights, answers = zip(*map(cell_targets, examples), strict=True)
    for index, answer in enumerate(answers):
        answer["cell"] += index * len(scores[0])
    batch = {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}
    batch["images"] = np.stack([example.image for example in examples])
    batch["score"] = np.concatenate(scores)
    batch["score_weight"] = np.concatenate(weights)
    return batch

"""The gauge's examples: crops aimed as carelessly as a detector aims them, and the truth about each."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from boltseye.datasets.rendering.drawer import SLENDEREST_STANDING
from boltseye.datasets.rendering.renderer import Drawn
from boltseye.datasets.rendering.scenes import RenderedScene, SceneMaker, image_heading_deg
from boltseye.datasets.samples import Sample
from boltseye.detection.model_format import GAUGE_OUTPUTS, POINT_UNIT_PX, SCREW_REACH_PX, SIZE_UNIT_PX
from boltseye.detection.network import OnnxNetwork
from boltseye.detection.outlines import Outline, angle_of, axes_of, outline_of
from boltseye.detection.yolo import YoloDetector
from boltseye.images import read_image
from boltseye.measuring.crops import PART_WIDTH_PX, Aims, cut_crops, level, mark_view, views_at
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import KINDS
from boltseye.training.detector_data import allowed_kinds
from boltseye.training.stream import Batch, Pool, recolour

MIN_VISIBLE = 0.45  # of a part that is aimed at
MIN_VISIBLE_TO_MEASURE = 0.7
FINEST_SPLIT_PX = 0.9  # in the picture and in the crop
NARROWEST_INSERT_NUT_PX = 15
LONGEST_STUBBY = 1.7  # a screw's length over its thread
ROUND_OUTLINE = 1.35  # length over width, up to which a detector may take a screw for a nut


@dataclass(frozen=True)
class Subject:
    """Something to aim at. NaN marks what is not known, or does not apply."""

    image: np.ndarray
    outline: Outline
    kinds: Sequence[bool] = (False,) * len(KINDS)  # none: it is not a part
    stretch: ArrayLike = ((1.0, 0.0), (0.0, 1.0))
    post: ArrayLike = (math.nan,) * 2
    upended: float = math.nan
    stacked: float = math.nan
    lying: bool = False
    ends_px: ArrayLike = ((math.nan,) * 2,) * 2
    corner_px: ArrayLike = (math.nan,) * 2  # a direction
    lean: ArrayLike = (math.nan,) * 2  # a flat part's axis as it is seen, over its true length
    period_deg: int = 0
    sizes_px: ArrayLike = (math.nan,) * 5  # width, diameter, height, and the two resting heights
    details: ArrayLike = (math.nan,) * GAUGE_OUTPUTS["detail"]


def _squared(outline: Outline) -> Outline:
    return *outline[:2], max(outline[2:4]), max(outline[2:4]), 0.0


def _kinds_shown(part: Drawn, width_px: float) -> list[bool]:
    """A split or an insert that cannot be seen must not be guessed from the proportions: either is right."""
    assert part.placement.spec
    kind = part.placement.spec.kind
    split_px = part.placement.solid.gap_rad * 0.4 * min(width_px, PART_WIDTH_PX)
    is_hidden = (kind.split and split_px < FINEST_SPLIT_PX) or (
        kind.collar and width_px < NARROWEST_INSERT_NUT_PX
    )
    lookalikes = [(other.family, other.sides) == (kind.family, kind.sides) for other in KINDS]
    return lookalikes if is_hidden else allowed_kinds(kind, KINDS)


def _details(part: Drawn) -> list[float]:
    """Each is scaled to vary by about one."""
    threaded_share, pitch_per_diameter, *head = part.placement.solid.details
    blue, green, red = np.log(part.placement.finish.colour)
    return [
        2 * threaded_share,
        math.log(pitch_per_diameter) + 1.4,
        *head,
        0.4 * green,
        red - blue,
        red - green,
    ]


def _outline(part: Drawn, heading_deg: float | None, camera: Camera, rng: np.random.Generator) -> Outline:
    """As a detector would give it. It may take a stubby screw for a nut, and a standing one for a lying."""
    kind = part.placement.spec and part.placement.spec.kind
    if kind and kind.lies_down and heading_deg is not None:
        outline = outline_of(part.hull_px, heading_deg)
        if outline[2] > ROUND_OUTLINE * outline[3] or rng.random() < 0.6:
            return outline
    elif kind and kind.lies_down and rng.random() < 0.5:
        leaning = outline_of(part.hull_px, float(angle_of(np.diff(camera.project(part.ends_mm), axis=0))[0]))
        if leaning[2] > 1.15 * leaning[3]:
            return leaning
    return _squared(outline_of(part.hull_px, 0.0))


def _subject(part: Drawn, image: np.ndarray, camera: Camera, rng: np.random.Generator) -> Subject:
    placement = part.placement
    spec = placement.spec
    assert spec
    heading_deg = image_heading_deg(part, camera)
    lying = spec.kind.lies_down and heading_deg is not None
    outline = _outline(part, heading_deg, camera, rng)
    (stretch,), (post,) = views_at(camera, np.array([outline[:2]]))
    kinds = _kinds_shown(part, outline[3])
    subject = Subject(image, outline, kinds, stretch, post, placement.upended, placement.stacked, lying)
    if part.visible < MIN_VISIBLE_TO_MEASURE:
        return subject
    middle_mm = part.ends_mm.mean(axis=0)
    seen_mm = np.array([part.ends_mm[0] if lying else middle_mm, middle_mm, middle_mm, middle_mm, middle_mm])
    seen_mm = seen_mm @ camera.rotation.T + camera.translation_mm
    px_per_mm = camera.matrix[0, 0] * np.linalg.norm(seen_mm, axis=1) ** 0.5 / seen_mm[:, 2] ** 1.5
    rest_mm = part.ends_mm[:, 2] - placement.lift_mm if not placement.lean_deg else (np.nan, np.nan)
    lean = np.diff(camera.project(part.ends_mm), axis=0)[0] / (placement.solid.axis_mm * px_per_mm[1])
    return replace(
        subject,
        lean=subject.lean if lying or placement.upended else lean,
        ends_px=camera.project([middle_mm, middle_mm] if placement.upended else part.ends_mm) + 0.5,
        corner_px=subject.corner_px if lying or heading_deg is None else axes_of(heading_deg)[0],
        period_deg=spec.kind.period_deg or 0,
        sizes_px=px_per_mm * (spec.width_mm, spec.diameter_mm, spec.height_mm, *rest_mm),
        details=_details(part),
    )


def _wanted(part: Drawn) -> float:
    """Whole screws are the scarcest in a small scene, and have the most to teach."""
    return (1 if part.whole else 0.3) * (1 if part.placement.lying else 0.8)


def _only(catalogue: Catalogue, is_wanted: Callable[[Spec], bool]) -> Catalogue:
    """Or the whole of it, since a user's parts may hold none of those."""
    specs = tuple(filter(is_wanted, catalogue.specs))
    return Catalogue(specs) if specs else catalogue


def _is_long_screw(spec: Spec) -> bool:
    """On its head, such a screw shows no thread, and looks like a pin."""
    return spec.kind.lies_down and 3.5 < spec.axis_mm / spec.width_mm < SLENDEREST_STANDING


def _is_stubby_screw(spec: Spec) -> bool:
    """It rests on its head's rim, and looks like a nut on its side."""
    return spec.length_mm is not None and spec.length_mm < LONGEST_STUBBY * spec.thread_mm


def _taken(scene: RenderedScene) -> np.ndarray:
    return np.array([part.box for part in scene.parts] + [(-9, -9, 1, 1)])


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    low = np.maximum(boxes[:, None, :2], others[:, :2])
    high = np.minimum(boxes[:, None, :2] + boxes[:, None, 2:], others[:, :2] + others[:, 2:])
    shared = np.maximum(high - low, 0).prod(axis=-1)
    return shared / (boxes[:, None, 2:].prod(axis=-1) + others[:, 2:].prod(axis=-1) - shared)


@dataclass(frozen=True)
class GaugeData:
    scenes: SceneMaker
    aimed_by: Path  # a detector; its false alarms are the most useful examples of "not a part"
    photos: Sequence[Sample] = ()
    photo_share: float = 0.0
    batch_size: int = 128
    traced_share: float = 0.0  # of the rendered crops

    @cached_property
    def detector(self) -> YoloDetector:
        return YoloDetector(OnnxNetwork(self.aimed_by, threads=1), input_px=320)

    def __call__(self, rng: np.random.Generator) -> Iterator[Batch]:
        rendered = self._rendered(self._makers(), rng)
        traced = self._rendered(self._tracing_makers(), rng)
        scenes = Pool(lambda: next(rendered), 40_000, 10 if self.batch_size <= 256 else 16, rng)
        traced_scenes = Pool(lambda: next(traced), 40_000, 20, rng)
        photographed = list(self._photographed()) if self.photo_share else []
        while True:
            real = rng.random(self.batch_size) < self.photo_share * bool(photographed)
            subjects = [photographed[rng.integers(len(photographed))] for _ in range(real.sum())]
            for _ in range(self.batch_size - len(subjects)):
                pool = traced_scenes if rng.random() < self.traced_share else scenes
                subjects.append(pool.draw())
            yield _batch(subjects, rng)

    def _makers(self) -> list[tuple[SceneMaker, float]]:
        """What a good rig sees, where precision can be learnt; and anything, where robustness can."""
        anything = replace(self.scenes, empty_share=0)
        shares = {"lock_nut": 1.6, "square_nut": 0.9, "wood_screw": 1.0, "spring_washer": 1.2}
        rig = replace(anything, size=(416, 416), shank_px=(15, 32), variety=0.25, shares=shares)
        plain_rig = replace(rig, surfaces=())
        sheet = replace(
            rig, on_paper=True, variety=0.15, shares=shares | {"wood_screw": 0.4, "square_nut": 1.3}
        )
        # A machine must not grip these.
        tumbled = replace(rig, disorder=14, stacking=8, most_parts=24)
        long_screws = _only(rig.catalogue, _is_long_screw)
        slender = replace(rig, catalogue=long_screws, disorder=18, shank_px=(12, 28), most_tilt_deg=30)
        stubby_screws = _only(rig.catalogue, _is_stubby_screw)
        stubby = replace(rig, catalogue=stubby_screws, shank_px=(8, 26), most_tilt_deg=44)
        flat_shares = {kind.name: 0.5 for kind in KINDS if kind.lies_down}
        stacks = replace(plain_rig, size=(352, 352), shank_px=(12, 26), stacking=25, shares=flat_shares)
        # In one finish, only a thin line shows where one part ends and the next begins.
        alike_shares = {kind.name: 0.05 for kind in KINDS if kind.lies_down} | {"square_nut": 1.4}
        alike_shares |= {"hex_nut": 1.8, "lock_nut": 1.2, "flat_washer": 1.2, "spring_washer": 0.9}
        alike = replace(stacks, most_finishes=1, stacking=22, most_tilt_deg=28, shares=alike_shares)
        rider_shares = {"flat_washer": 4, "hex_nut": 0.5, "lock_nut": 0.3, "wood_screw": 0.3}
        riders = replace(stacks, shank_px=(9, 18), mixed_share=2, stacking=40, shares=rider_shares)
        close_up = replace(anything, size=(416, 416), shank_px=(11, 30))
        overhead = replace(anything, size=(416, 416), shank_px=(6, 30), most_tilt_deg=15, oblique_share=0)
        heads = replace(overhead, shank_px=(10, 30), shares={"pan_head_screw": 5, "countersunk_screw": 2})
        screw_shares = {kind.name: 0.05 for kind in KINDS if not kind.lies_down} | {"pan_head_screw": 2.2}
        screws = replace(overhead, size=(512, 512), shank_px=(8, 26), surfaces=(), shares=screw_shares)
        backlit = replace(overhead, light_box_share=1, disorder=6)
        far = replace(anything, shank_px=(4, 13))
        tabletop = replace(
            far,
            shank_px=(3.2, 13),
            surfaces=(),
            oblique_share=1,
            camouflaged_share=0.6,
            shares={"flat_washer": 7},
        )
        empty = replace(self.scenes, empty_share=1)
        return [
            (rig, 0.04),
            (plain_rig, 0.05),
            (sheet, 0.1),
            (tumbled, 0.03),
            (slender, 0.04),
            (stubby, 0.05),
            (stacks, 0.03),
            (alike, 0.13),
            (riders, 0.04),
            (close_up, 0.04),
            (overhead, 0.05),
            (heads, 0.05),
            (screws, 0.07),
            (backlit, 0.04),
            (far, 0.04),
            (tabletop, 0.08),
            (empty, 0.12),
        ]

    def _tracing_makers(self) -> list[tuple[SceneMaker, float]]:
        """Only what a good rig sees: bouncing light matters for the last tenth of a millimetre."""
        shares = {"lock_nut": 1.8, "square_nut": 1.6, "hex_nut": 1.2, "wood_screw": 0.3, "flat_washer": 0.9}
        rig = replace(
            self.scenes,
            traced=True,
            size=(448, 448),
            shank_px=(11, 25),
            variety=0.2,
            most_parts=28,
            empty_share=0,
            light_box_share=0,
            mixed_share=0.1,
            shares=shares | {"spring_washer": 1.0},
        )
        worn = replace(rig, variety=0.6, oblique_share=0, heaped_share=0.05)
        flat_shares = {kind.name: 0.5 for kind in KINDS if kind.lies_down}
        tumbled = replace(rig, disorder=10, stacking=20, shares=flat_shares)
        return [
            (rig, 0.15),
            (replace(rig, surfaces=()), 0.15),
            (replace(rig, on_paper=True), 0.3),
            (worn, 0.15),
            (tumbled, 0.1),
            (replace(tumbled, disorder=1, most_finishes=1), 0.15),
        ]

    def _rendered(
        self, weighted: list[tuple[SceneMaker, float]], rng: np.random.Generator
    ) -> Iterator[Subject]:
        makers, shares = zip(*weighted, strict=True)
        while True:
            maker = makers[rng.choice(len(makers), p=shares)]
            is_cluttered = maker.variety == self.scenes.variety
            yield from self._subjects_in(maker.scene(rng), is_cluttered, rng)

    def _subjects_in(
        self, scene: RenderedScene, is_cluttered: bool, rng: np.random.Generator
    ) -> Iterator[Subject]:
        for part in scene.parts[:20]:
            if part.visible > MIN_VISIBLE and max(part.box[2:]) > 7 and rng.random() < _wanted(part):
                yield _cut_out(_subject(part, scene.image, scene.camera, rng))
        is_mined = not scene.parts or (is_cluttered and rng.random() < 0.5)
        for outline in self._false_alarms(scene)[:5] if is_mined else self._other_things(scene, rng)[:1]:
            post = views_at(scene.camera, np.array([outline[:2]]))[1][0]
            yield _cut_out(Subject(scene.image, outline, post=post))

    def _false_alarms(self, scene: RenderedScene) -> list[Outline]:
        found = self.detector.detect(scene.image, 0.12, 0.4)
        wrong = _overlaps(found.boxes, _taken(scene)).max(axis=1) < 0.15
        return [tuple(outline) for outline in found.outlines[wrong].tolist()]

    def _other_things(self, scene: RenderedScene, rng: np.random.Generator) -> list[Outline]:
        things = [
            outline_of(thing.hull_px, thing.placement.heading_deg) if thing.placement.lying
            else _squared(outline_of(thing.hull_px, 0))
            for thing in scene.clutter if thing.visible > 0.5
        ]  # fmt: skip
        (x, y), width_px = rng.uniform(0, scene.camera.image_size), rng.lognormal(2.8, 0.5)
        if (
            _overlaps(
                np.array([(x - width_px, y - width_px, 2 * width_px, 2 * width_px)]), _taken(scene)
            ).max()
            < 0.02
        ):
            things.append((x, y, width_px * rng.choice([1, 1, 2, 4]), width_px, rng.uniform(0, 180)))
        return things

    def _photographed(self) -> Iterator[Subject]:
        """The detector supplies the aim. A label that gives only a family teaches only "it is a part":
        from a few benches that each hold one family, the gauge would learn to name the bench.
        """
        for sample in self.photos:
            labels = [label for label in sample.labels if label.kind.family and not label.ignore]
            image = read_image(sample.path)
            found = YoloDetector(self.detector.network, min(max(sample.size), 640)).detect(image, 0.3, 0.4)
            if labels and len(found):
                overlaps = _overlaps(np.array([label.box for label in labels]), found.boxes)
                for label, row in zip(labels, overlaps, strict=True):
                    if row.max() > 0.45:
                        outline = tuple(found.outlines[row.argmax()].tolist())
                        kinds = [label.kind.is_bare_family or label.kind == kind for kind in KINDS]
                        yield _cut_out(Subject(image, outline, kinds))


def _cut_out(subject: Subject) -> Subject:
    """Keep only its surroundings, as whole pictures would fill the memory."""
    x, y, length, width, angle_deg = subject.outline
    reach_px = np.maximum(np.abs(axes_of(angle_deg)).T @ (0.6 * length + width, 1.3 * width), 1.9 * width)
    left, top = np.clip((x, y) - reach_px, 0, np.subtract(subject.image.shape[1::-1], 1)).astype(int)
    patch = subject.image[top : top + int(2 * reach_px[1]) + 1, left : left + int(2 * reach_px[0]) + 1].copy()
    outline = x - left, y - top, length, width, angle_deg
    ends_px = np.subtract(subject.ends_px, (left, top))
    return replace(subject, image=patch, outline=outline if angle_deg else _squared(outline), ends_px=ends_px)


def _careless(outlines: np.ndarray, lying: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    count = len(outlines)
    # As a detector aims, for a first look; as the gauge itself does, for another.
    errors = rng.normal(size=(count, 5)) * np.where(rng.random((count, 1)) < 0.4, 2.1, 0.8)
    length, width = outlines[:, 2], outlines[:, 3]
    shifts_px = errors[:, :2] * np.column_stack([0.04 * width + 0.012 * length + 0.3, 0.05 * width + 0.3])
    grown = np.exp(0.06 * errors[:, 3])
    square = length == width
    turns_deg = np.where(square, rng.uniform(0, 360, count), errors[:, 4] * (0.7 + 5 * width / length))
    turns_deg += 180 * rng.integers(2, size=count) + ~lying * ~square * rng.normal(0, 3, count)
    return np.column_stack([
        outlines[:, :2] + (shifts_px[:, None] @ axes_of(outlines[:, 4]))[:, 0],
        np.where(square, length * grown, length + errors[:, 2] * (0.022 * length + 0.04 * width)),
        width * grown,
        outlines[:, 4] + turns_deg,
    ])  # fmt: skip


def _squashes(leans: np.ndarray, aims: Aims) -> np.ndarray:
    scales = np.sqrt(np.abs(np.linalg.det(aims.axes_px)))[:, None]
    x, y = ((leans[:, None] @ np.linalg.inv(aims.axes_px))[:, 0] * scales).T
    lost = 1 - np.sqrt(np.maximum(1 - x * x - y * y, 0))
    twice_rad = 2 * np.arctan2(y, x)
    return np.column_stack([lost * np.cos(twice_rad), lost * np.sin(twice_rad)])


def _batch(subjects: list[Subject], rng: np.random.Generator) -> Batch:
    def column(name: str) -> np.ndarray:
        return np.array([getattr(subject, name) for subject in subjects])

    lying, kinds = column("lying"), column("kinds")
    aims = Aims.at(_careless(column("outline"), lying, rng), column("stretch"))
    aims.axes_px[rng.random(len(subjects)) < 0.5, 1] *= -1  # a mirror image
    crops = np.concatenate([
        cut_crops(subject.image, Aims(*(array[row : row + 1] for array in vars(aims).values())))
        for row, subject in enumerate(subjects)
    ])  # fmt: skip
    for group in np.array_split(crops, len(crops) // 4 or 1):
        group[:] = recolour(group.reshape(-1, *group.shape[2:]), rng).reshape(group.shape)

    ends = aims.from_image(column("ends_px"))
    reach = (ends[:, 1] - ends[:, 0]) / 2
    head_left = np.where(lying, np.sign(reach[:, 0]), np.nan)
    to_right_end = reach * head_left[:, None] - aims.gaps[:, None] * (0.5, 0) - (SCREW_REACH_PX, 0)
    posts = column("post") + rng.normal(0, 0.015, (len(subjects), 2))
    posts[rng.random(len(subjects)) < 0.25] = np.nan  # as without a calibration
    corner = np.radians(angle_of((column("corner_px")[:, None] @ np.linalg.inv(aims.axes_px))[:, 0]))
    turns = np.where(column("period_deg")[:, None] == (60, 90), corner[:, None] * (6, 4), np.nan)
    sizes = column("sizes_px") / np.sqrt(np.abs(np.linalg.det(aims.axes_px)))[:, None] / SIZE_UNIT_PX
    return {
        "images": mark_view(level(crops), aims, posts),
        "lying": lying,
        "state": np.column_stack([kinds.any(axis=1), column("upended"), (head_left + 1) / 2]),
        "stacked": column("stacked")[:, None].astype(float),
        "squash": _squashes(column("lean"), aims),
        "detail": column("details"),
        "kind": kinds,
        "middle": ends.mean(axis=1) / POINT_UNIT_PX,
        "reach": np.where(lying[:, None], to_right_end, reach) / POINT_UNIT_PX,
        "corner": np.stack([np.cos(turns), np.sin(turns)], axis=-1).reshape(-1, 4),
        "size": np.log(sizes[:, :3]),
        "rest": sizes[:, 3:],
    }

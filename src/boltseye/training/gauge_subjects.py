"""What the gauge is aimed at in training, and the truth about it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from boltseye.datasets.rendering.renderer import Drawn
from boltseye.datasets.rendering.scenes import image_heading_deg
from boltseye.detection.model_format import GAUGE_OUTPUTS
from boltseye.detection.outlines import Outline, angle_of, axes_of, outline_of
from boltseye.measuring.crops import PART_WIDTH_PX, views_at
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import KINDS
from boltseye.training.detector_data import allowed_kinds

MIN_VISIBLE_TO_MEASURE = 0.7
FINEST_SPLIT_PX = 0.9  # in the picture and in the crop
NARROWEST_INSERT_NUT_PX = 15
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


def squared(outline: Outline) -> Outline:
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
    return squared(outline_of(part.hull_px, 0.0))


def subject_of(part: Drawn, image: np.ndarray, camera: Camera, rng: np.random.Generator) -> Subject:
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


def cut_out(subject: Subject) -> Subject:
    """Keep only its surroundings, as whole pictures would fill the memory."""
    x, y, length, width, angle_deg = subject.outline
    reach_px = np.maximum(np.abs(axes_of(angle_deg)).T @ (0.6 * length + width, 1.3 * width), 1.9 * width)
    left, top = np.clip((x, y) - reach_px, 0, np.subtract(subject.image.shape[1::-1], 1)).astype(int)
    patch = subject.image[top : top + int(2 * reach_px[1]) + 1, left : left + int(2 * reach_px[0]) + 1].copy()
    outline = x - left, y - top, length, width, angle_deg
    ends_px = np.subtract(subject.ends_px, (left, top))
    return replace(subject, image=patch, outline=outline if angle_deg else squared(outline), ends_px=ends_px)

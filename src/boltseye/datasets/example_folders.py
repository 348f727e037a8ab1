"""A folder of photos for each name, and no boxes: which part of each photo is meant?"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from boltseye.errors import UserError
from boltseye.images import find_images, is_picture
from boltseye.learning.examples import Example, checked_name
from boltseye.parts.names import fold
from boltseye.photo import measure_photo
from boltseye.pipeline import Pipeline
from boltseye.scene import Part
from boltseye.text_files import naming

MAX_PHOTOS = 500  # for one name
MAX_PARTS = 20  # that are taken from one photo
CROP_SHARE = 0.7  # a picture is a crop if a part spans so much of it
MAX_CROP_PX = 1000
CROP_MARGIN = 0.5  # of its longer side, added all round a crop
OFF_CENTRE = 0.5  # of the way to a corner: a part there is 0.6 times as prominent
MIN_CLUTTER_SCORE = 0.6  # another part with a lower score is not worth a warning

# How much the logarithms of two parts' length, slenderness and brightness may differ, if they are alike.
WITHIN_A_PHOTO = np.array([0.12, 0.25, 0.6])
BETWEEN_PHOTOS = np.array([0.4, 0.25, 0.6])


@dataclass(frozen=True, eq=False)
class Candidate:
    example: Example
    part: Part
    prominence: float  # 1 for the part that stands out most in its photo

    @property
    def traits(self) -> np.ndarray:
        length_px, width_px, _ = self.example.appearance.dimensions_px[0]
        return np.array(
            [np.log(length_px), np.log(length_px / width_px), self.example.appearance.colours[0, 0]]
        )


def find_example_photos(root: Path) -> dict[str, list[Path]]:
    """By name."""
    if not root.is_dir():
        raise UserError(
            f"{root}: not a folder; `learn` takes one that has a subfolder of photos for each name"
        )
    folders = sorted(
        path for path in root.iterdir() if path.is_dir() and not path.name.startswith((".", "__"))
    )
    if not folders:
        raise UserError(f"{root}: no subfolders; put each part's photos in one that has the part's name")
    photos = {}
    by_name: dict[str, Path] = {}
    for folder in folders:
        twin = by_name.setdefault(fold(folder.name), folder)
        if twin != folder:
            raise UserError(f"{twin} and {folder} have names that cannot be told apart; rename or merge them")
        with naming(folder):
            name = checked_name(folder.name)
        photos[name] = find_images([folder])
        if len(photos[name]) > MAX_PHOTOS:
            raise UserError(f"{folder}: more than {MAX_PHOTOS} photos; ten are plenty")
    return photos


def loose_photos(root: Path) -> list[Path]:
    return sorted(path for path in root.iterdir() if is_picture(path) and not path.name.startswith("."))


def examples_from(
    pipeline: Pipeline, name: str, photos: Iterable[Path], ruler_mm: float | None, warn: Callable[[str], None]
) -> list[Example]:
    """Of the one sort of part that the photos have in common."""
    candidates = {}
    for path in photos:
        try:
            candidates[path] = _candidates(pipeline, name, path, ruler_mm, warn)
        except UserError as error:
            warn(f"{path}: {str(error).removeprefix(f'{path}: ')}; it is left out")
    if not candidates:
        return []
    typical = _most_typical(list(candidates.values()))
    examples = []
    for path, in_photo in candidates.items():
        examples += [one.example for one in _meant(in_photo, typical, path, warn)]
    return examples


def _candidates(
    pipeline: Pipeline, name: str, path: Path, ruler_mm: float | None, warn: Callable[[str], None]
) -> list[Candidate]:
    photo = measure_photo(pipeline, path, ruler_mm)
    if photo.warning:
        warn(f"{path}: {photo.warning}")
    image = photo.image
    parts: list[Part] = photo.parts
    margin_px = 0
    if not photo.calibration and _may_be_a_crop(image, parts):
        margin_px = round(CROP_MARGIN * max(image.shape))
        image = _with_margin(image, margin_px)
        parts = pipeline.detect(image)
    if not parts:
        raise UserError("no part was found")
    parts = [part for part in parts if part.whole]
    if not parts:
        raise UserError("the picture's edge cuts the part")

    middle_px = np.array(image.shape[1::-1]) / 2
    offsets = np.array([part.outline[:2] - middle_px for part in parts]) / np.hypot(*(middle_px - margin_px))
    prominences = np.exp(-0.5 * np.square(offsets / OFF_CENTRE).sum(axis=1))
    prominences *= [part.score * np.hypot(*part.outline[2:4]) for part in parts]
    candidates = []
    for row in np.argsort(-prominences)[:MAX_PARTS]:
        example = pipeline.example_of(name, image, parts[row])
        if margin_px:  # the size of a crop says nothing about its camera
            unknown = replace(example.appearance, picture_sizes=np.zeros((1, 2)))
            example = example._replace(appearance=unknown)
        part = parts[row].moved(np.column_stack([np.eye(2), (-margin_px, -margin_px)]))
        candidates.append(Candidate(example, part, prominences[row] / prominences.max()))
    return candidates


def _may_be_a_crop(image: np.ndarray, parts: list[Part]) -> bool:
    if max(image.shape) > MAX_CROP_PX:
        return False
    shares = [max(part.box[2] / image.shape[1], part.box[3] / image.shape[0]) for part in parts]
    return not parts or max(shares) > CROP_SHARE


def _with_margin(image: np.ndarray, margin_px: int) -> np.ndarray:
    """The networks expect some surface round a part. It gets the usual colour of the picture's edge."""
    edge = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    colour = np.median(edge, axis=0).tolist()
    return cv2.copyMakeBorder(
        image, margin_px, margin_px, margin_px, margin_px, cv2.BORDER_CONSTANT, value=colour
    )


def _most_typical(by_photo: list[list[Candidate]]) -> Candidate:
    """The part that is most like a prominent part of every photo."""
    candidates = [one for in_photo in by_photo for one in in_photo]
    traits = np.array([one.traits for one in candidates])
    support = np.zeros(len(candidates))
    for in_photo in by_photo:
        support += np.max(
            [one.prominence * _likeness(traits, one, BETWEEN_PHOTOS) for one in in_photo], axis=0
        )
    return candidates[support.argmax()]


def _meant(
    in_photo: list[Candidate], typical: Candidate, path: Path, warn: Callable[[str], None]
) -> Iterator[Candidate]:
    """The part that is most like the typical one, and those beside it that are the same."""
    traits = np.array([one.traits for one in in_photo])
    fits = _likeness(traits, typical, BETWEEN_PHOTOS) * [one.prominence for one in in_photo]
    best = in_photo[fits.argmax()]
    if (best.part.family == "screw") != (typical.part.family == "screw"):
        warn(f"{path}: it shows a {best.part.family or best.part.kind}, unlike the others; it is left out")
        return
    close = (np.abs(traits - best.traits) < WITHIN_A_PHOTO).all(axis=1)
    alike = [one for row, one in enumerate(in_photo) if close[row] and one.part.family == best.part.family]
    if any(one not in alike and one.part.score >= MIN_CLUTTER_SCORE for one in in_photo):
        x_px, y_px = best.part.outline[:2]
        warn(
            f"{path}: it shows several kinds of part; only the {best.part.kind} at ({x_px:.0f}, {y_px:.0f}) "
            "px is learnt, with any like it"
        )
    yield from alike


def _likeness(traits: np.ndarray, other: Candidate, scales: np.ndarray) -> np.ndarray:
    """From 0 to 1, for each row."""
    return 1 / (1 + np.square((traits - other.traits) / scales).sum(axis=1))

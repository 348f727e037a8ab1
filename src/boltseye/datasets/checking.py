"""The checks that need the pixels, and splits that do not leak."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltseye.datasets.duplicates import group_scenes, thumbnail
from boltseye.datasets.samples import SPLITS, Dataset, Problem
from boltseye.errors import UserError
from boltseye.images import read_image
from boltseye.parallel import in_parallel


def check_dataset(dataset: Dataset) -> Dataset:
    """Adds to its problems the pictures that are broken, and scenes that are in more than one split."""
    dataset, scenes = _scenes(dataset)
    leaks = []
    for scene in scenes:
        by_split = {dataset.samples[number].split: dataset.samples[number].path for number in scene}
        if "train" in by_split:
            held_out = [dataset.samples[n].path for n in scene if dataset.samples[n].split in ("val", "test")]
            leaks += [(path, by_split["train"]) for path in held_out]
    if not leaks:
        return dataset
    message = (
        f"{len(leaks)} validation or test pictures show a scene that is also trained on, which flatters "
        f"every score (such as {leaks[0][0].name} and {leaks[0][1].name}). See `boltseye dataset split`"
    )
    return replace(dataset, problems=(*dataset.problems, Problem("warning", dataset.root, message)))


def split_dataset(dataset: Dataset, val: float = 0.2, test: float = 0.0, seed: int = 0) -> Dataset:
    """Deals whole scenes out to train, val and test, as near to the shares asked for as they allow."""
    if not (val >= 0 and test >= 0 and val + test < 1):
        raise UserError("the shares for val and test are fractions, such as 0.2, that add up to less than 1")
    dataset, scenes = _scenes(dataset)
    splits = _deal([len(scene) for scene in scenes], np.array([1 - val - test, val, test]), seed)
    split_of = {
        number: SPLITS[split] for scene, split in zip(scenes, splits, strict=True) for number in scene
    }
    samples = tuple(replace(sample, split=split_of[n]) for n, sample in enumerate(dataset.whole().samples))
    return replace(dataset, samples=samples)


def _deal(sizes: Sequence[int], shares: np.ndarray, seed: int) -> list[int]:
    """Big scenes first, each to a split drawn in proportion to the room it has left."""
    if len(sizes) < np.count_nonzero(shares):
        raise UserError(
            f"these pictures show only {len(sizes)} different scenes: too few to split. Take more"
        )
    rng = np.random.default_rng(seed)
    room, empty = shares * sum(sizes), shares > 0
    splits = [0] * len(sizes)
    for dealt, scene in enumerate(sorted(rng.permutation(len(sizes)), key=lambda scene: -sizes[scene])):
        weights = room * (room >= sizes[scene])
        if len(sizes) - dealt == empty.sum():
            weights = shares * empty
        split = rng.choice(len(shares), p=weights / weights.sum()) if weights.any() else room.argmax()
        splits[scene], empty[split] = int(split), False
        room[split] -= sizes[scene]
    return splits


def _scenes(dataset: Dataset) -> tuple[Dataset, list[list[int]]]:
    samples, thumbnails, problems = [], [], list(dataset.problems)
    readings = in_parallel(
        lambda path: thumbnail(read_image(path)), [sample.path for sample in dataset.samples]
    )
    for sample, (_, reading) in zip(dataset.samples, readings, strict=True):
        try:
            thumbnails.append(reading.result())
            samples.append(sample)
        except UserError as error:
            problems.append(Problem("error", sample.path, str(error).removeprefix(f"{sample.path}: ")))
    return replace(dataset, samples=tuple(samples), problems=tuple(problems)), group_scenes(
        samples, thumbnails
    )

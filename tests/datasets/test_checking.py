from collections import Counter, defaultdict

import cv2
import numpy as np
import pytest

from boltseye.datasets.checking import check_dataset, split_dataset
from boltseye.datasets.reading import read_dataset
from boltseye.errors import UserError


@pytest.fixture
def bench(folder_of):
    """Twenty scenes on one bench, and the scene of each picture: shaken frames, a mirror image and a copy."""
    rng = np.random.default_rng(0)
    table = cv2.resize(rng.integers(90, 200, (12, 16, 3), np.uint8), (160, 120))
    files, scene_of = {"classes.txt": "nut"}, {}

    def add(scene, name, image, centres):
        files[f"{name}.jpg"], scene_of[name.split("/")[1]] = image, scene
        files[f"{name}.txt"] = "\n".join(f"0 {x / 160} {y / 120} .06 .08" for x, y in centres)

    for scene in range(20):
        image, centres = table.copy(), rng.integers(15, 105, (4, 2))
        for centre in centres.tolist():
            cv2.circle(image, centre, 5, (20, 20, 20), -1)
        for frame in range(3):
            shaken = cv2.convertScaleAbs(np.roll(image, 2 * frame, axis=1), alpha=1 - 0.1 * frame)
            add(scene, f"train/f{3 * scene + frame}", shaken, np.add(centres, (2 * frame, 0)))
        add(scene, f"val/m{rng.integers(1e9)}", image[:, ::-1].copy(), np.abs(centres - (160, 0)))
        add(scene, f"train/f{3 * scene}_jpg.rf.ab12", image[20:, 40:].copy(), [(9, 9)])
    return read_dataset(folder_of(files)).whole(), scene_of


def test_a_split_keeps_scenes_whole_and_meets_its_shares(bench):
    dataset, scene_of = bench
    assert "20 validation or test pictures" in str(*check_dataset(dataset).problems)
    split = split_dataset(dataset, val=0.2, test=0.1, seed=1)
    splits_of = defaultdict(set)
    for sample in split.samples:
        splits_of[scene_of[sample.path.stem]].add(sample.split)
    assert {len(splits) for splits in splits_of.values()} == {1}
    assert Counter(s.split for s in split.samples) == pytest.approx(
        {"train": 70, "val": 20, "test": 10}, abs=5
    )
    assert not check_dataset(split).problems
    assert split == split_dataset(dataset, 0.2, 0.1, seed=1) != split_dataset(dataset, 0.2, 0.1, seed=2)


def test_one_scene_cannot_be_split(folder_of):
    files = {"a.png": (8, 8), "a.txt": "", "b.png": (8, 8), "b.txt": ""}
    with pytest.raises(UserError, match="too few"):
        split_dataset(read_dataset(folder_of(files)))


def test_a_truncated_picture_is_an_error(folder_of):
    folder = folder_of(
        {"a.jpg": np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8), "a.txt": ""}
    )
    (folder / "a.jpg").write_bytes((folder / "a.jpg").read_bytes()[:2000])
    assert "a.jpg: the file is cut short" in str(*check_dataset(read_dataset(folder)).errors)

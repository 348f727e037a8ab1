"""The pictures from which int8 conversion learns each tensor's range. Pulsar2 calls them calibration data."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.detection.network import OnnxNetwork
from boltseye.pipeline import Pipeline

SCENES = 24
MOST_CROPS = 256


def rendered_scenes(count: int = SCENES) -> Iterator[np.ndarray]:
    """Parts of every kind, on any surface and in any light, so that no bench falls outside the ranges."""
    maker = SceneMaker((640, 360), shank_px=(6, 24), empty_share=0)
    return (maker.scene(np.random.default_rng([8, number])).image for number in range(count))


def range_pictures(
    detector: Path, gauge: Path, scenes: Iterable[np.ndarray], input_size: tuple[int, int] = (640, 384)
) -> dict[str, list[np.ndarray]]:
    """By role: exactly what the pipeline shows each network, letterboxed scenes and crops of their parts."""
    watched = {"detector": _Watched(detector), "gauge": _Watched(gauge)}
    watched["detector"].input_size = watched["detector"].input_size or input_size
    pipeline = Pipeline(model=watched["detector"], gauge=watched["gauge"])
    watched["detector"].seen.clear()  # a stock YOLO is first probed with a blank
    for scene in scenes:
        pipeline.detect(scene)
    crops = watched["gauge"].seen
    chosen = np.linspace(0, len(crops) - 1, min(len(crops), MOST_CROPS), dtype=int)
    return {"detector": watched["detector"].seen, "gauge": [crops[number] for number in chosen]}


class _Watched(OnnxNetwork):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.seen: list[np.ndarray] = []

    def run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        self.seen.extend(images)
        return super().run(images)

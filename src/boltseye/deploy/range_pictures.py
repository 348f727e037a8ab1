"""The pictures from which int8 conversion learns each tensor's range. Pulsar2 calls them calibration data."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import OnnxNetwork
from boltseye.errors import UserError
from boltseye.images import read_image
from boltseye.pipeline import Pipeline

INPUT_SIZE = (640, 384)  # holds the camera's 16:9 frame
SCENES = 24
SEED = 1  # of three that were tried, its ranges kept the scores on training photos nearest to the floats'
MOST_PHOTOS = 64
FEWEST_CROPS, MOST_CROPS = 64, 256

Item = TypeVar("Item")


def range_pictures(detector: Path, gauge: Path, photos: Sequence[Path] = ()) -> dict[str, list[np.ndarray]]:
    """By role: exactly what the pipeline shows each network, letterboxed scenes and crops of their parts.

    Rendered scenes go in beside the photos, so that another part or lamp does not fall outside the ranges.
    """
    scenes, crops = _Watched(detector), _Watched(gauge)
    scenes.input_size = scenes.input_size or INPUT_SIZE
    pipeline = Pipeline(model=scenes, gauge=crops)
    scenes.seen.clear()  # a stock YOLO is first probed with a blank
    if not photos and (own := [kind.name for kind in pipeline.detector.kinds if not kind.family]):
        raise UserError(
            f"the detector knows {own[0]}, which cannot be rendered, and int8 must see every class: "
            "give --photos with some twenty pictures of your parts"
        )

    def show(image: np.ndarray) -> None:
        before = len(scenes.seen)
        pipeline.detect(image)
        del scenes.seen[before + 1 :]  # the other scales, which a stream seldom sees

    for path in _spread(photos, MOST_PHOTOS):
        show(read_image(path))
    maker = SceneMaker((640, 360), shank_px=(6, 24), empty_share=0)
    renders = [maker.scene(np.random.default_rng([SEED, number])).image for number in range(SCENES)]
    for image in renders:
        show(image)
    if len(crops.seen) < FEWEST_CROPS:  # a detector for other things finds nothing in renders
        shipped = Pipeline(model=SHIPPED["detector"], gauge=crops)
        for image in renders:
            shipped.detect(image)
    return {"detector": scenes.seen, "gauge": _spread(crops.seen, MOST_CROPS)}


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    return [items[at] for at in np.linspace(0, len(items) - 1, min(len(items), most), dtype=int)]


class _Watched(OnnxNetwork):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.seen: list[np.ndarray] = []

    def run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        outputs = super().run(images)
        self.seen.extend(images)
        return outputs

"""Write the shipped networks in int8, as `Pipeline()` runs them. Do this after every change of their weights.

python scripts/quantise_shipped.py
"""

import numpy as np

from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.deploy.cpu_int8 import for_processors
from boltseye.deploy.plain_onnx import load_to_convert
from boltseye.deploy.range_pictures import range_pictures
from boltseye.detection.model_format import SHIPPED, SHIPPED_INT8
from boltseye.files import write_atomically

CLOSE_UPS = 8


def main() -> None:
    pictures = range_pictures(SHIPPED["detector"], SHIPPED["gauge"])
    # On a PC the detector also sees parts that fill its input.
    maker = SceneMaker(shank_px=(20, 60), empty_share=0)
    pictures["detector"] += [maker.scene(np.random.default_rng(seed)).image for seed in range(CLOSE_UPS)]
    for role, path in SHIPPED_INT8.items():
        model = for_processors(load_to_convert(SHIPPED[role]), role, pictures[role])
        write_atomically(path, model.SerializeToString())


if __name__ == "__main__":
    main()

"""Labels drawn over their pictures, as they were read."""

from pathlib import Path

import cv2
import numpy as np

from boltseye.datasets import shapes
from boltseye.datasets.samples import Dataset, Sample
from boltseye.datasets.writing import free_name
from boltseye.drawing import CAPTION_PX, COLOURS
from boltseye.files import new_folder
from boltseye.images import read_image, write_image
from boltseye.lettering import write_caption

SIDE_PX = 1280
IGNORED, HEADING = (150, 150, 150), (60, 60, 255)  # BGR


def write_previews(dataset: Dataset, folder: Path, count: int) -> int:
    """Of pictures that problems name first, then of others from all over the dataset. Returns how many."""
    doubted = {problem.file.stem for problem in dataset.problems}
    shuffled = np.random.default_rng(0).permutation(len(dataset.samples))
    chosen = sorted(
        (dataset.samples[n] for n in shuffled), key=lambda sample: sample.path.stem not in doubted
    )
    taken: set[str] = set()
    with new_folder(folder, outside=dataset.root) as draft:
        for sample in chosen[:count]:
            write_image(free_name(draft / f"{sample.path.stem}.jpg", taken), draw_labels(sample))
    return len(taken)


def draw_labels(sample: Sample) -> np.ndarray:
    zoom = SIDE_PX / max(sample.size)
    size = [max(round(side * zoom), 1) for side in sample.size]
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    picture = cv2.resize(read_image(sample.path), size, interpolation=method)
    for label in sample.labels:
        colour = IGNORED if label.ignore else COLOURS[label.kind.family]
        boundary = (shapes.boundary(label) * zoom).astype(np.int32)
        cv2.polylines(picture, [boundary], True, colour, 2, cv2.LINE_AA)
        if (ends := shapes.heading_points(label)) is not None:
            start, end = (ends * zoom).astype(int).tolist()
            cv2.arrowedLine(picture, start, end, HEADING, 2, cv2.LINE_AA, tipLength=0.15)
        x, y = boundary[boundary[:, 1].argmin()].tolist()
        write_caption(picture, label.name, x, y, colour, CAPTION_PX)
    return picture

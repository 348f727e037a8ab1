"""Decoding our own YOLO: from grid cells to oriented boxes with headings."""

import numpy as np
from scipy.special import expit, logit, softmax

from boltseye.detection.detections import Detections
from boltseye.detection.letterbox import Letterbox
from boltseye.detection.model_format import CELL_PX, HARMONICS, SIZE_UNIT_PX, read_kinds
from boltseye.detection.network import Network
from boltseye.detection.suppression import suppress

MAX_CANDIDATES = 3000
NEIGHBOURS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])


class YoloDetector:
    def __init__(self, network: Network, input_px: int = 640) -> None:
        self.network, self.input_px = network, input_px
        self.kinds = read_kinds(network.name, network.metadata, "detector")
        self._periods_deg = np.array([kind.period_deg or np.nan for kind in self.kinds], float)
        self._harmonics = np.array([HARMONICS.index(360 // (kind.period_deg or 360)) for kind in self.kinds])

    def detect(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        letterbox = Letterbox.fit((image.shape[1], image.shape[0]), self.network.input_size, self.input_px)
        outputs = {name: output[0] for name, output in self.network.run(letterbox.apply(image)[None]).items()}
        rows, columns = _candidates(outputs, min_score)
        found = self._decode(
            {name: out[:, rows, columns].T for name, out in outputs.items()}, rows, columns, letterbox
        )
        found = found[found.boxes[:, 2:].min(axis=1) > 0]  # not those in the padding
        return found[suppress(found.outlines, found.scores, max_overlap, fragments=True)]

    def _decode(
        self, cells: dict[str, np.ndarray], rows: np.ndarray, columns: np.ndarray, letterbox: Letterbox
    ) -> Detections:
        places = np.column_stack([columns, rows])[:, None] + 0.5 + cells["offset"].reshape(-1, 2, 2)
        centres_px = letterbox.to_image(places * CELL_PX)
        sides_px = np.exp(np.minimum(cells["size"], 5)) * SIZE_UNIT_PX * letterbox.image_per_input.min()
        upright = np.column_stack([centres_px[:, 1], sides_px[:, 2:], np.zeros(len(rows))])
        low, high = (
            np.clip(upright[:, :2] + half * upright[:, 2:4], 0, letterbox.image_size) for half in (-0.5, 0.5)
        )

        chances = softmax(cells["kind"], axis=1) if len(rows) else cells["kind"]
        best = chances.argmax(axis=1)
        periods_deg = self._periods_deg[best]
        waves = cells["heading"][:, ::2] + 1j * cells["heading"][:, 1::2]
        own, axis = waves[np.arange(len(rows)), self._harmonics[best]], waves[:, HARMONICS.index(2)]
        # The axis is surer than the heading, which then only has to say which end is the head.
        axis_deg = np.angle(axis, deg=True) / 2
        axis_deg += 180 * ((own * np.exp(-1j * np.radians(axis_deg))).real < 0)
        elongated = (periods_deg >= 180) & (np.abs(axis) > 0.3)
        headings_deg = (
            np.where(elongated, axis_deg, np.angle(own, deg=True) * periods_deg / 360) % periods_deg
        )
        headings_deg[(periods_deg >= 180) & ~elongated] = np.nan
        outlines = np.where(
            elongated[:, None], np.column_stack([centres_px[:, 0], sides_px[:, :2], axis_deg]), upright
        )
        scores = expit(cells["score"][:, 0])
        return Detections(self.kinds, scores, chances, np.hstack([low, high - low]), outlines, headings_deg)


def _candidates(outputs: dict[str, np.ndarray], min_score: float) -> tuple[np.ndarray, np.ndarray]:
    """Cells over the threshold, less those that a better neighbour already speaks for."""
    logits, offsets = outputs["score"][0], outputs["offset"][2:]
    cells = np.argwhere(logits > logit(min_score))
    around = np.clip(cells[:, None] + NEIGHBOURS, 0, np.subtract(logits.shape, 1))
    (rows, columns), (near_rows, near_columns) = cells.T, around.transpose(2, 0, 1)
    apart_x = (
        near_columns
        - columns[:, None]
        + offsets[0, near_rows, near_columns]
        - offsets[0, rows, columns, None]
    )
    apart_y = (
        near_rows - rows[:, None] + offsets[1, near_rows, near_columns] - offsets[1, rows, columns, None]
    )
    echoes = (logits[near_rows, near_columns] > logits[rows, columns, None]) & (apart_x**2 + apart_y**2 < 0.2)
    cells = cells[~echoes.any(axis=1)]
    rows, columns = cells[np.argsort(-logits[tuple(cells.T)])[:MAX_CANDIDATES]].T
    return rows, columns

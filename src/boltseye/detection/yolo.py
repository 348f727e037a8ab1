"""Decoding our own YOLO: from grid cells to oriented boxes with headings."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from boltseye.detection.detections import Detections
from boltseye.detection.letterbox import Letterbox
from boltseye.detection.model_format import CELL_PX, HARMONICS, SIZE_UNIT_PX, read_kinds
from boltseye.detection.network import Network
from boltseye.detection.suppression import suppress

MAX_CANDIDATES = 3000
LARGE_PX = 22  # twice this is near the widest part that the network knows well
NEIGHBOURS = np.array([(y, x) for y in (0, -1, 1) for x in (0, -1, 1)])  # itself first
ECHO_CELLS = 0.6


class YoloDetector:
    def __init__(self, network: Network, input_px: int = 640) -> None:
        self.network, self.input_px = network, input_px
        self.kinds = read_kinds(network.name, network.metadata, "detector")
        self._periods_deg = np.array([kind.period_deg or np.nan for kind in self.kinds], float)
        self._harmonics = np.array([HARMONICS.index(360 // (kind.period_deg or 360)) for kind in self.kinds])

    def detect(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        letterbox = Letterbox.fit((image.shape[1], image.shape[0]), self.network.input_size, self.input_px)
        return self._detect(image, letterbox, min_score, max_overlap)

    def detect_large(self, image: np.ndarray, min_score: float, max_overlap: float) -> list[Detections]:
        """Parts too wide for the network, as in a close-up, from the picture at half and quarter size."""
        usual = Letterbox.fit((image.shape[1], image.shape[0]), self.network.input_size, self.input_px)
        passes = []
        for shrink in (2, 4):
            small = Letterbox.fit(usual.image_size, None, max(max(usual.scaled_size) // shrink, 1))
            small = replace(small, input_size=self.network.input_size or small.input_size)
            found = self._detect(image, small, min_score, max_overlap)
            passes.append(found[found.outlines[:, 2:4].min(axis=1) > LARGE_PX * small.image_per_input.min()])
        return passes

    def _detect(
        self, image: np.ndarray, letterbox: Letterbox, min_score: float, max_overlap: float
    ) -> Detections:
        outputs = {name: output[0] for name, output in self.network.run(letterbox.apply(image)[None]).items()}
        rows, columns = _candidates(outputs, min_score)
        found = self._decode(
            {name: out[:, rows, columns].T for name, out in outputs.items()}, rows, columns, letterbox
        )
        kept = suppress(found.outlines, found.scores, max_overlap, fragments=True)
        return found[kept[found.boxes[kept, 2:].min(axis=1) > 0]]  # not those in the padding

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

        chances = np.exp(cells["kind"] - cells["kind"].max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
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
    logits, offsets, width = (
        outputs["score"].ravel(),
        outputs["offset"][2:].reshape(2, -1),
        outputs["score"].shape[2],
    )
    cells = np.flatnonzero(logits > logit(min_score))
    # At the grid's edge a neighbour wraps round or repeats, and is then too far away or no better.
    around = np.clip(cells[:, None] + NEIGHBOURS @ (width, 1), 0, len(logits) - 1)
    rows, columns = np.divmod(around, width)
    centres = columns + offsets[0, around] + 1j * (rows + offsets[1, around])
    echoes = (logits[around] > logits[cells, None]) & (np.abs(centres - centres[:, :1]) < ECHO_CELLS)
    cells = cells[~echoes.any(axis=1)]
    return np.divmod(cells[np.argsort(-logits[cells])[:MAX_CANDIDATES]], width)

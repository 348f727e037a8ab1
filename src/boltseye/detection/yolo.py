"""Decoding our own YOLO: from grid cells to oriented boxes with headings."""

import numpy as np
from scipy.special import expit, logit, softmax

from boltseye.detection.detections import Detections
from boltseye.detection.letterbox import USUAL_SIDE_PX, Letterbox
from boltseye.detection.model_format import CELL_PX, HARMONICS, SIZE_UNIT_PX, read_kinds
from boltseye.detection.network import Network
from boltseye.detection.suppression import suppress
from boltseye.detection.tiles import tiles_of

LARGEST_INPUT = (1280, 1280)  # of a network that takes any size; more would only use more memory
TILE_OVERLAP_PX = 224  # in the network's pixels: the longest screw that a tile is sure to hold whole
SEAM_PX = 6  # two tiles may disagree by so much about a centre, so both keep a part this near their seam
MAX_LOG_SIZE = 5
MIN_AXIS_STRENGTH = 0.3  # below this, the network sees no long axis: the screw stands on its head
MIN_CORNER_STRENGTH = 0.1  # below this, it sees no corners, and their angle is noise
NEIGHBOURS = np.array([(y, x) for y in (0, -1, 1) for x in (0, -1, 1)])  # itself first
ECHO_CELLS = 0.6


class YoloDetector:
    """One pass at one scale. `scales.py` chooses the scales."""

    def __init__(self, network: Network, input_px: int = USUAL_SIDE_PX) -> None:
        self.network = network
        self.input_px = input_px
        self.kinds = read_kinds(network.name, network.metadata, "detector")
        self._periods_deg = np.array([kind.period_deg or np.nan for kind in self.kinds], float)
        self._harmonics = np.array([HARMONICS.index(360 // (kind.period_deg or 360)) for kind in self.kinds])

    def letterbox_for(self, image: np.ndarray, zoom: float | None = None) -> Letterbox:
        size = image.shape[1], image.shape[0]
        if zoom is None:
            return Letterbox.fit(size, self.network.input_size, self.input_px)
        return Letterbox.zoomed(size, self.network.input_size, zoom)

    def detect(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        letterbox = self.letterbox_for(image)
        return self.detect_in(letterbox.apply(image), letterbox, min_score, max_overlap)

    def detect_in(
        self, network_input: np.ndarray, letterbox: Letterbox, min_score: float, max_overlap: float
    ) -> Detections:
        outputs = {name: output[0] for name, output in self.network.run(network_input[None]).items()}
        rows, columns = _candidates(outputs, min_score)
        cells = {name: output[:, rows, columns].T for name, output in outputs.items()}
        found = self._decode(cells, rows, columns, letterbox)
        kept = suppress(found.outlines, found.scores, max_overlap, fragments=True)
        return found[kept[found.boxes[kept, 2:].min(axis=1) > 0]]  # not those in the padding

    def detect_in_tiles(
        self, image: np.ndarray, zoom: float, min_score: float, max_overlap: float
    ) -> Detections:
        width_px, height_px = self.network.input_size or LARGEST_INPUT
        overlap_px = min(TILE_OVERLAP_PX, width_px // 3, height_px // 3)
        tile_size = int(width_px / zoom), int(height_px / zoom)
        pieces = []
        for tile in tiles_of((image.shape[1], image.shape[0]), tile_size, int(overlap_px / zoom)):
            letterbox = self.letterbox_for(tile.of(image), zoom)
            found = self.detect_in(letterbox.apply(tile.of(image)), letterbox, min_score, max_overlap)
            found = found.shifted(tile.corner_px)
            pieces.append(found[tile.owns(found.outlines[:, :2], SEAM_PX / zoom)])
        found = pieces[0].joined(pieces[1:])
        return found[suppress(found.outlines, found.scores, max_overlap, fragments=True)]

    def _decode(
        self, cells: dict[str, np.ndarray], rows: np.ndarray, columns: np.ndarray, letterbox: Letterbox
    ) -> Detections:
        places = np.column_stack([columns, rows])[:, None] + 0.5 + cells["offset"].reshape(-1, 2, 2)
        centres_px = letterbox.to_image(places * CELL_PX)  # of the outline, and of the upright box
        sides_px = np.exp(np.minimum(cells["size"], MAX_LOG_SIZE)) * SIZE_UNIT_PX
        sides_px *= letterbox.image_per_input.min()
        low_px = np.clip(centres_px[:, 1] - sides_px[:, 2:] / 2, 0, letterbox.image_size)
        high_px = np.clip(centres_px[:, 1] + sides_px[:, 2:] / 2, 0, letterbox.image_size)
        boxes = np.hstack([low_px, high_px - low_px])

        chances = softmax(cells["kind"], axis=1)
        headings_deg, axes_deg, elongated = self._angles(cells["heading"], chances.argmax(axis=1))
        turned = np.column_stack([centres_px[:, 0], sides_px[:, :2], axes_deg])
        upright = np.column_stack([centres_px[:, 1], sides_px[:, 2:], np.zeros(len(rows))])
        outlines = np.where(elongated[:, None], turned, upright)
        return Detections(self.kinds, expit(cells["score"][:, 0]), chances, boxes, outlines, headings_deg)

    def _angles(self, encoded: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Headings, the angles of the long axes, and which parts have such an axis."""
        periods_deg = self._periods_deg[kinds]
        harmonics = encoded[:, ::2] + 1j * encoded[:, 1::2]  # cosine and sine, as one complex number
        own = harmonics[np.arange(len(kinds)), self._harmonics[kinds]]
        axis = harmonics[:, HARMONICS.index(2)]

        # The axis is surer than the heading, which then only has to say which end is the head.
        axes_deg = np.angle(axis, deg=True) / 2
        axes_deg += 180 * ((own * np.exp(-1j * np.radians(axes_deg))).real < 0)
        is_long_kind = periods_deg >= 180
        elongated = is_long_kind & (np.abs(axis) > MIN_AXIS_STRENGTH)
        headings_deg = np.where(elongated, axes_deg, np.angle(own, deg=True) * periods_deg / 360)
        headings_deg[np.where(is_long_kind, ~elongated, np.abs(own) < MIN_CORNER_STRENGTH)] = np.nan
        return headings_deg % periods_deg, axes_deg, elongated


def _candidates(outputs: dict[str, np.ndarray], min_score: float) -> tuple[np.ndarray, np.ndarray]:
    """Cells over the threshold, less those that a better neighbour already speaks for."""
    logits = outputs["score"].ravel()
    offsets = outputs["offset"][2:].reshape(2, -1)
    width = outputs["score"].shape[2]
    cells = np.flatnonzero(logits > logit(min_score))
    # At the grid's edge a neighbour wraps round or repeats, and is then too far away or no better.
    around = np.clip(cells[:, None] + NEIGHBOURS @ (width, 1), 0, len(logits) - 1)
    rows, columns = np.divmod(around, width)
    centres = columns + offsets[0, around] + 1j * (rows + offsets[1, around])
    echoes = (logits[around] > logits[cells, None]) & (np.abs(centres - centres[:, :1]) < ECHO_CELLS)
    cells = cells[~echoes.any(axis=1)]
    return np.divmod(cells[np.argsort(-logits[cells])], width)

"""Other people's YOLOs: classic v5, and v8, 11 and 26 with boxes, rotated boxes or keypoints."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.detection.letterbox import GREY, Letterbox
from boltseye.detection.network import Network, export_advice
from boltseye.detection.outlines import angle_of, axes_of, corners_of
from boltseye.detection.stock_heads import RawDetections, recognise
from boltseye.detection.stock_metadata import Description
from boltseye.detection.suppression import suppress
from boltseye.errors import UserError
from boltseye.parts.kinds import FAMILIES
from boltseye.parts.names import heading_ends, stock_kinds

PROBE_SIZE = (640, 384)  # for a model that takes any size
MAX_CANDIDATES = 5000  # the best so many go on to suppression; a part gives about ten
MIN_VISIBILITY = 0.5
MAX_LENGTH_SHARE = 0.9  # of length plus width: no screw is thinner


def refuse_checkpoint(path: Path | str) -> None:
    """A PyTorch checkpoint is a pickle, and opening one runs whatever code it holds. So we never do."""
    if Path(path).suffix.lower() in (".pt", ".pth"):
        raise UserError(
            f"{path}: a PyTorch checkpoint cannot be used. Export it to ONNX, and give that file:\n"
            + export_advice(path)
        )


class StockDetector:
    provisional = False  # a user's model has the last word on what is a part, and of which class

    def __init__(self, network: Network, side_px: int = 640) -> None:
        """`side_px` is the longer side of the input, for a model that takes any size."""
        self._network = network
        self._side_px = side_px
        size = network.input_size or PROBE_SIZE
        width, height = size
        try:
            outputs = network.run(np.full((1, height, width, 3), GREY, np.uint8))
        except Exception as error:  # a runtime's errors share no other base class
            raise UserError(
                f"{network.name}: cannot run on one {width}x{height} picture ({error}). Export it again:\n"
                + export_advice("best.pt")
            ) from None
        try:
            self._description = Description.parse(network.metadata, outputs)
            batched = [output[0] for output in outputs.values() if output.shape[:1] == (1,)]
            self._head = recognise(batched if len(batched) == len(outputs) else [], size, self._description)
        except ValueError as error:
            shapes = ", ".join(f"{name} {list(output.shape)}" for name, output in outputs.items())
            raise UserError(
                f"{network.name}: cannot be used, as {error}. Found {shapes} for a {width}x{height} input. "
                "Expected an ONNX export of YOLOv5, or of YOLOv8, YOLO11 or YOLO26 (detect, OBB or pose)"
            ) from None

        names = self._description.names or tuple(str(number) for number in range(self._head.class_count))
        own_kinds = stock_kinds(names, directed=self._head.task == "pose")
        self.kinds = tuple(dict.fromkeys(own_kinds))
        self._kind_of_class = np.array([self.kinds.index(kind) for kind in own_kinds])
        self._periods_deg = np.array([kind.period_deg or np.nan for kind in own_kinds])
        # Suppression is per class, but two classes of one family on one spot are one part.
        self._rivals = np.array(
            [FAMILIES.index(kind.family) if kind.family else kind.id for kind in own_kinds]
        )

    def detect(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        letterbox = Letterbox.fit((image.shape[1], image.shape[0]), self._network.input_size, self._side_px)
        if not self._network.input_size:
            letterbox = _padded(letterbox, self._description.stride_px)
        outputs = self._network.run(letterbox.apply(image, smooth=False)[None])
        found = self._head.decode([output[0] for output in outputs.values()], letterbox.input_size, min_score)
        found = _best(found, min_score)
        classes = found.class_scores.argmax(axis=1)
        scores = found.class_scores.max(axis=1)

        headings_deg = np.full(len(scores), np.nan)
        boxes, outlines = (_rotated if self._head.task == "obb" else _upright)(found, letterbox)
        if self._head.task == "pose" and len(scores):
            outlines, headings_deg = self._posed(found.extras, classes, outlines, letterbox)

        by_kind = np.zeros((len(self.kinds), len(scores)))
        np.maximum.at(by_kind, self._kind_of_class, found.class_scores.T)
        probabilities = (by_kind / by_kind.sum(axis=0)).T
        oriented = self._head.task != "detect"
        detections = Detections(self.kinds, scores, probabilities, boxes, outlines, headings_deg, oriented)
        kept = suppress(outlines, scores, max_overlap, self._rivals[classes])
        return detections[kept[(boxes[kept, 2:] > 0).all(axis=1)]]  # some lie wholly in the padding

    def search(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        """Its own training decided which sizes it finds."""
        return self.detect(image, min_score, max_overlap)

    def skip_frame(self) -> None:
        """It remembers nothing between frames."""

    def _posed(
        self, keypoints: np.ndarray, classes: np.ndarray, upright: np.ndarray, letterbox: Letterbox
    ) -> tuple[np.ndarray, np.ndarray]:
        """Outlines and headings. Parallel screws share much of their upright boxes, but not of these."""
        points = keypoints.reshape(len(keypoints), -1, self._description.keypoint_depth)
        count = points.shape[1]
        if count < 2:
            return upright, np.full(len(points), np.nan)
        names = self._description.keypoint_names
        ends = np.array(
            [heading_ends(names.get(number, [])[:count]) for number in range(self._head.class_count)]
        )
        points = np.take_along_axis(points, ends[classes][..., None], axis=1)
        axes_px = (points[:, 1, :2] - points[:, 0, :2]) * letterbox.image_per_input
        angles_deg = angle_of(axes_px)
        lengths = np.linalg.norm(axes_px, axis=1)
        visible = (points[..., 2:] >= MIN_VISIBILITY).all(axis=(1, 2)) & (lengths > 0)

        # The two sides of a rectangle's upright box add up to (length + width) * (|cos| + |sin|).
        sums = (upright[:, 2] + upright[:, 3]) / np.abs(axes_of(angles_deg)[:, 0]).sum(axis=1)
        lengths = np.clip(lengths, sums / 2, MAX_LENGTH_SHARE * sums)
        along = np.column_stack([upright[:, :2], lengths, sums - lengths, angles_deg])
        periods_deg = self._periods_deg[classes]
        outlines = np.where((visible & (periods_deg == 360))[:, None], along, upright)
        return outlines, np.where(visible, angles_deg % periods_deg, np.nan)


def _padded(letterbox: Letterbox, stride_px: int) -> Letterbox:
    """A P6 model that takes any size still needs multiples of 64."""
    width, height = (math.ceil(side / stride_px) * stride_px for side in letterbox.input_size)
    return replace(letterbox, input_size=(width, height))


def _best(found: RawDetections, min_score: float) -> RawDetections:
    scores = found.class_scores.max(axis=1)
    sound = np.isfinite(np.hstack([found.boxes, found.extras])).all(axis=1) & (scores > 0)
    rows = np.flatnonzero(sound & (scores >= min_score))
    rows = rows[np.argsort(-scores[rows], kind="stable")[:MAX_CANDIDATES]]
    return RawDetections(
        found.class_scores[rows], found.boxes[rows].astype(float), found.extras[rows].astype(float)
    )


def _upright(found: RawDetections, letterbox: Letterbox) -> tuple[np.ndarray, np.ndarray]:
    """Boxes, cut at the picture's edge, and outlines, which are not: that would move their centres."""
    centres = letterbox.to_image(found.boxes[:, :2])
    extents = found.boxes[:, 2:] * letterbox.image_per_input
    low = np.clip(centres - extents / 2, 0, letterbox.image_size)
    high = np.clip(centres + extents / 2, 0, letterbox.image_size)
    return np.hstack([low, high - low]), _length_first(centres, extents, np.zeros(len(low)))


def _rotated(found: RawDetections, letterbox: Letterbox) -> tuple[np.ndarray, np.ndarray]:
    extents = found.boxes[:, 2:] * letterbox.image_per_input.mean()
    outlines = _length_first(letterbox.to_image(found.boxes[:, :2]), extents, -np.degrees(found.extras[:, 0]))
    corners = np.clip(corners_of(outlines), 0, letterbox.image_size)
    return np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)]), outlines


def _length_first(centres: np.ndarray, extents: np.ndarray, angles_deg: np.ndarray) -> np.ndarray:
    angles_deg = (angles_deg + 90 * (extents[:, 1] > extents[:, 0])) % 180
    return np.column_stack([centres, extents.max(axis=1), extents.min(axis=1), angles_deg])

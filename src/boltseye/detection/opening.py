"""The one place that asks who made a model, to choose its decoder."""

from typing import Protocol

import numpy as np

from boltseye.detection.detections import Detections, Detector
from boltseye.detection.model_format import is_ours
from boltseye.detection.network import Network
from boltseye.detection.stock import StockDetector
from boltseye.detection.suppression import suppress
from boltseye.detection.yolo import YoloDetector


class SearchingDetector(Detector, Protocol):
    provisional: bool  # whether the second look may still lower a score, or move a part to another family

    def search(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        """As many passes as it takes to find parts of any size in a still picture."""


class SearchingYolo(YoloDetector):
    provisional = True  # it is trained to miss nothing, and the gauge to reject its false alarms

    def search(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        found = self.detect(image, min_score, max_overlap)
        found = found.joined(self.detect_large(image, min_score, max_overlap))
        return found[suppress(found.outlines, found.scores, max_overlap, fragments=True)]


def open_detector(network: Network, input_px: int) -> SearchingDetector:
    if is_ours(network.metadata):
        return SearchingYolo(network, input_px)
    return StockDetector(network, input_px)

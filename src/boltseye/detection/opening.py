"""The one place that asks who made a model, to choose its decoder."""

from boltseye.detection.detections import Detector
from boltseye.detection.letterbox import USUAL_SIDE_PX
from boltseye.detection.model_format import is_ours
from boltseye.detection.network import Network
from boltseye.detection.scales import ScaleSearch
from boltseye.detection.stock import StockDetector
from boltseye.detection.yolo import YoloDetector


def open_detector(network: Network, input_px: int) -> Detector:
    """With an `input_px` of 0, our own detector follows the size of the parts."""
    side_px = input_px or USUAL_SIDE_PX
    if is_ours(network.metadata):
        return ScaleSearch(YoloDetector(network, side_px), enlarge=not input_px)
    return StockDetector(network, side_px)

"""Labels with millimetres may be in the board's frame or a machine's. Parts come in the calibration's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltseye.datasets.samples import Label, Sample
from boltseye.lab.matching import boxed
from boltseye.metrology.calibration import Calibration
from boltseye.scene import CoordinateFrame


def in_frame_of(calibration: Calibration | None, samples: Sequence[Sample]) -> list[Sample]:
    """A sample's `frame` tag says where its labels are. Without one, the labels' own boxes tell."""
    if calibration is None or not calibration.taught:
        return list(samples)
    untagged = [sample for sample in samples if "frame" not in sample.tags]
    usual_frame = _likelier_frame(calibration, untagged)
    converted = []
    for sample in samples:
        if sample.tags.get("frame", usual_frame) == CoordinateFrame.BOARD:
            labels = tuple(_to_machine(label, calibration) for label in sample.labels)
            sample = replace(sample, labels=labels)
        converted.append(sample)
    return converted


def _likelier_frame(calibration: Calibration, samples: Sequence[Sample]) -> CoordinateFrame:
    labels = [label for sample in samples for label in sample.labels if None not in (label.x_mm, label.y_mm)]
    if not labels:
        return CoordinateFrame.BOARD
    stated_mm = np.array([(label.x_mm, label.y_mm) for label in labels])
    on_board_mm = calibration.camera.to_plane(np.array([boxed(label)[:2] for label in labels]) - 0.5)
    board_miss_mm = np.linalg.norm(stated_mm - on_board_mm)
    machine_miss_mm = np.linalg.norm(stated_mm - calibration.to_machine(on_board_mm))
    return CoordinateFrame.MACHINE if machine_miss_mm < board_miss_mm else CoordinateFrame.BOARD


def _to_machine(label: Label, calibration: Calibration) -> Label:
    if label.x_mm is not None and label.y_mm is not None:
        x_mm, y_mm = calibration.to_machine([label.x_mm, label.y_mm]).tolist()
        label = replace(label, x_mm=x_mm, y_mm=y_mm)
    if label.plane_heading_deg is not None:
        heading_deg = float(calibration.heading_to_machine(label.plane_heading_deg))
        label = replace(label, plane_heading_deg=heading_deg)
    return label

"""The worst cases, cut out of their pictures, with the label and the finding drawn over each."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from boltseye.datasets.samples import Label
from boltseye.detection.outlines import axes_of, corners_of
from boltseye.drawing import size_of
from boltseye.images import read_image
from boltseye.lab.matching import PictureOutcome, boxed
from boltseye.lab.metrics import Outcomes
from boltseye.lab.report import Section
from boltseye.scene import Part

CASES = 6  # of each fault
SIDE_PX = 256
LABELLED, FOUND = (80, 220, 60), (255, 60, 255)  # BGR
FAULTS = ("Missed", "False alarm", "Wrong class", "Wrong size", "Heading", "Position")


class Case(NamedTuple):
    fault: str
    badness: float
    words: str
    label: Label | None
    part: Part | None


def gallery(outcomes: Outcomes, root: Path) -> Section:
    cases = [(case, outcome.name) for outcome in outcomes for case in _cases(outcome)]
    pictures = []
    for fault in FAULTS:
        alike = (entry for entry in cases if entry[0].fault == fault)
        for case, name in heapq.nlargest(CASES, alike, key=lambda entry: entry[0].badness):
            pictures.append((_draw(read_image(root / name), case), f"{fault}: {case.words}. {name}"))
    note = "The label is green and the finding magenta. Some will be mistakes in the labels."
    return Section("worst", "The worst cases", note, pictures=pictures)


def _cases(outcome: PictureOutcome) -> Iterator[Case]:
    for label in outcome.missed:
        yield Case("Missed", label.box[2] * label.box[3], label.name, label, None)
    for part in outcome.false_alarms:
        yield Case("False alarm", part.score, f"{part.kind.name}, {part.score:.2f}", None, part)
    for pair in outcome.pairs:
        label, part = pair[:2]
        if not outcome.agrees(pair):
            yield Case("Wrong class", part.score, f"{label.name} as {part.label or part.kind}", label, part)
        if label.size and part.size and not pair.right_size:
            length = f"x{label.length_mm:g}" if label.length_mm else ""
            yield Case("Wrong size", part.score, f"{label.size}{length} as {size_of(part)}", label, part)
        if pair.heading_deg:
            yield Case("Heading", pair.heading_deg, f"{pair.heading_deg:.1f}° off", label, part)
        error, unit = (pair.position_px, "px") if pair.position_mm is None else (pair.position_mm, "mm")
        yield Case("Position", error, f"{error:.2f} {unit} off", label, part)


def _draw(image: np.ndarray, case: Case) -> bytes:
    shapes = (
        [(case.label.outline or boxed(case.label), case.label.heading_deg, LABELLED)] if case.label else []
    )
    shapes += [(case.part.outline, case.part.image_heading_deg, FOUND)] if case.part else []
    zoom = SIDE_PX / max(1.5 * max(shapes[0][0][2:4]), 32)
    shift_px = SIDE_PX / 2 - zoom * np.array(shapes[0][0][:2])
    crop_from_image = np.column_stack([zoom * np.eye(2), shift_px + (zoom - 1) / 2])
    crop = cv2.warpAffine(image, crop_from_image, (SIDE_PX, SIDE_PX))
    for outline, heading_deg, colour in shapes:
        corners = np.rint(zoom * corners_of(outline) + shift_px).astype(np.int32)
        cv2.polylines(crop, [corners], True, colour, 2, cv2.LINE_AA)
        if heading_deg is not None:
            middle = corners.mean(axis=0)
            start, end = (
                np.rint([middle, middle + 0.42 * SIDE_PX * axes_of(heading_deg)[0]]).astype(int).tolist()
            )
            cv2.arrowedLine(crop, start, end, colour, 2, cv2.LINE_AA)
    return cv2.imencode(".jpg", crop, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()

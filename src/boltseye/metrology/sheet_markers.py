"""Finding the sheet's markers in one picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from boltseye.errors import UserError
from boltseye.images import as_bgr
from boltseye.metrology.sheet import (
    MARKER_BITS,
    MARKER_CORNERS_MM,
    MARKER_MM,
    marker_codes,
)
from boltseye.orientation import as_stored

SEARCH_PX = 1600  # a larger picture is searched in a copy of this size
MIN_SEARCH_PX = 240
THRESHOLD_WINDOW_PX = 31
# Grey levels by which ink is darker than its window. With the first, tracing a surface's grain takes long.
FAINT_INK = 7
PLAIN_INK = 15
PLAIN_INK_SHARE = 1 / 6  # of the brightness, in a dim picture
MIN_MARKERS = 4  # fewer may be chance, or another board's
MAX_STRAY_MM = MARKER_MM  # a marker this far from where the others put it is not this sheet's
CORNER_WINDOW = 0.6  # of a marker's cell, to each side of the corner
CORNER_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.005)


class SheetNotFound(UserError):
    """The picture shows no sheet."""


class SheetUnusable(UserError):
    """The picture shows the sheet, but not so that millimetres could be trusted."""

    def __init__(self, reason: str, markers: "Markers | None" = None) -> None:
        super().__init__(reason)
        self.markers = markers  # they still say where the print is


@dataclass(frozen=True, eq=False)
class Markers:
    image_size: tuple[int, int]  # width, height
    numbers: np.ndarray  # (n,) rows of MARKER_CORNERS_MM
    corners_px: np.ndarray  # (n, 4, 2)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def corners_mm(self) -> np.ndarray:
        """(n, 4, 2) in the sheet's frame."""
        return MARKER_CORNERS_MM[self.numbers]

    def to_sheet(self, pixels: np.ndarray) -> np.ndarray:
        """(A, B, 2) pixels, roughly: as if the lens were perfect and the sheet flat."""
        sheet_from_image, _ = cv2.findHomography(
            self.corners_px.reshape(-1, 2), self.corners_mm.reshape(-1, 2)
        )
        return cv2.perspectiveTransform(pixels, sheet_from_image)


def find_markers(image: np.ndarray, quick: bool = False) -> Markers:
    """Those that are whole in a picture. Raises SheetNotFound or SheetUnusable.

    A `quick` search takes under half the time, and may miss markers in haze, glare or deep shadow.
    """
    image = as_bgr(as_stored(image))  # a calibration describes the pixels as the sensor has them
    image_size = (image.shape[1], image.shape[0])
    zoom = min(SEARCH_PX / max(image_size), 1)
    size = (round(image_size[0] * zoom), round(image_size[1] * zoom))
    if min(size) < MIN_SEARCH_PX:
        raise SheetNotFound("the picture is too small to show the sheet")
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA)

    ink: float = FAINT_INK
    if quick:
        ink = np.clip(PLAIN_INK_SHARE * cv2.mean(grey)[0], FAINT_INK, PLAIN_INK)
    numbers, corners_px, unread = _read(grey, ink)
    mirrored = False
    if unread > max(len(numbers), MIN_MARKERS):
        flipped_numbers, flipped_px, _ = _read(cv2.flip(grey, 1), ink)
        mirrored = len(flipped_numbers) > len(numbers)
        if mirrored:
            numbers = flipped_numbers
            corners_px = flipped_px * (-1, 1) + (size[0] - 1, 0)
    placed = _in_their_places(numbers, corners_px)
    if not placed.any():
        raise SheetNotFound("the sheet's markers are not in the picture, or are too small or blurred to read")

    corners_px = _refined(grey, corners_px[placed])
    markers = Markers(image_size, numbers[placed], (corners_px + 0.5) * np.divide(image_size, size) - 0.5)
    if mirrored:
        raise SheetUnusable("the picture is mirrored, as a selfie camera or a webcam may give it", markers)
    if len(numbers) - len(set(numbers)) >= MIN_MARKERS:
        raise SheetUnusable("more than one sheet is in the picture", markers)
    return markers


def _read(grey: np.ndarray, ink: float) -> tuple[np.ndarray, np.ndarray, int]:
    """The sheet's markers by number, their rough corners, and how many other squares there are."""
    parameters = cv2.aruco.DetectorParameters()
    parameters.adaptiveThreshWinSizeMin = THRESHOLD_WINDOW_PX  # one pass, where OpenCV would make three
    parameters.adaptiveThreshWinSizeMax = THRESHOLD_WINDOW_PX
    parameters.adaptiveThreshConstant = ink
    corners_px, ids, unread = cv2.aruco.ArucoDetector(marker_codes(), parameters).detectMarkers(grey)
    numbers = np.zeros(0, int) if ids is None else ids.ravel()
    return numbers, np.reshape(corners_px, (-1, 4, 2)), len(unread)


def _in_their_places(numbers: np.ndarray, corners_px: np.ndarray) -> np.ndarray:
    """Which markers lie roughly as the sheet has them. None, if only a few do."""
    placed: np.ndarray = np.zeros(len(numbers), bool)
    if len(numbers) >= MIN_MARKERS:
        sheet_mm = MARKER_CORNERS_MM[numbers].reshape(-1, 2)
        _, agree = cv2.findHomography(corners_px.reshape(-1, 2), sheet_mm, cv2.RANSAC, MAX_STRAY_MM)
        if agree is not None:
            placed = agree.reshape(-1, 4).sum(axis=1) == 4
    return placed & (placed.sum() >= MIN_MARKERS)


def _refined(grey: np.ndarray, corners_px: np.ndarray) -> np.ndarray:
    sides_px = np.linalg.norm(corners_px - np.roll(corners_px, 1, axis=1), axis=2)
    window_px = max(round(CORNER_WINDOW * np.median(sides_px) / (MARKER_BITS + 2)), 2)
    points_px = corners_px.reshape(-1, 1, 2).astype(np.float32)
    refined_px = cv2.cornerSubPix(grey, points_px, (window_px, window_px), (-1, -1), CORNER_CRITERIA)
    return refined_px.reshape(-1, 4, 2).astype(float)

"""EXIF orientation: how a viewer turns the pixels that the sensor gave."""

import cv2
import numpy as np

# By EXIF's number: displayed from stored, with both sides running from 0 to 1. Number 1 is no turn.
EXIF_TURNS = {
    2: ((-1, 0, 1), (0, 1, 0)), 3: ((-1, 0, 1), (0, -1, 1)), 4: ((1, 0, 0), (0, -1, 1)),
    5: ((0, 1, 0), (1, 0, 0)), 6: ((0, -1, 1), (1, 0, 0)), 7: ((0, -1, 1), (-1, 0, 1)),
    8: ((0, 1, 0), (-1, 0, 1)),
}  # fmt: skip
SWAPS_SIDES = (5, 6, 7, 8)
FLIP_CODES = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # for cv2.flip, once the sides are swapped
OPPOSITES = {6: 8, 8: 6}  # every other turn undoes itself


class TurnedImage(np.ndarray):
    """A picture as it is displayed, which remembers how it was turned. A copy or a crop of it does not."""

    orientation = 1


def orientation_of(image: np.ndarray) -> int:
    return image.orientation if isinstance(image, TurnedImage) else 1


def as_displayed(stored: np.ndarray, orientation: int) -> np.ndarray:
    if orientation not in EXIF_TURNS:
        return stored
    return mark_turned(_turn(stored, orientation), orientation)


def mark_turned(displayed: np.ndarray, orientation: int) -> TurnedImage:
    marked = displayed.view(TurnedImage)
    marked.orientation = orientation
    return marked


def as_stored(image: np.ndarray) -> np.ndarray:
    """The pixels as they lay on the sensor, which is what a calibration describes."""
    orientation = orientation_of(image)
    if orientation not in EXIF_TURNS:
        return image
    return _turn(image, OPPOSITES.get(orientation, orientation))


def displayed_from_stored(orientation: int, displayed_size: tuple[int, int]) -> np.ndarray:
    """A (2, 3) matrix for pixels that count from the picture's top-left corner."""
    width, height = displayed_size
    stored_size = (height, width) if orientation in SWAPS_SIDES else (width, height)
    return np.diag(displayed_size) @ np.array(EXIF_TURNS[orientation]) / (*stored_size, 1)


def _turn(image: np.ndarray, orientation: int) -> np.ndarray:
    turned = cv2.transpose(image) if orientation in SWAPS_SIDES else np.array(image)
    if orientation in FLIP_CODES:
        cv2.flip(turned, FLIP_CODES[orientation], dst=turned)
    return turned

"""Fitting a picture into a network's input, and mapping the answers back exactly."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

GREY = (114, 114, 114)
STRIDE_PX = 32
USUAL_SIDE_PX = 640


def halved(image: np.ndarray) -> np.ndarray:
    """Each pixel is the mean of four. On the camera, any other shrinking takes ten times as long."""
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Letterbox:
    """Sizes are (width, height). Both directions use the same rounded numbers, so nothing shifts."""

    image_size: tuple[int, int]
    scaled_size: tuple[int, int]
    input_size: tuple[int, int]

    @classmethod
    def fit(
        cls, image_size: tuple[int, int], input_size: tuple[int, int] | None, side_px: int = USUAL_SIDE_PX
    ) -> Self:
        """Into `input_size`; or, without one, the longer side to `side_px` with the least padding."""
        room = input_size or (side_px, side_px)
        return cls.zoomed(image_size, input_size, min(room[0] / image_size[0], room[1] / image_size[1]))

    @classmethod
    def zoomed(cls, image_size: tuple[int, int], input_size: tuple[int, int] | None, zoom: float) -> Self:
        """`zoom` is the input's pixels for each pixel of the picture."""
        room = input_size or (math.inf, math.inf)
        width = int(min(max(1, round(image_size[0] * zoom)), room[0]))
        height = int(min(max(1, round(image_size[1] * zoom)), room[1]))
        padded = math.ceil(width / STRIDE_PX) * STRIDE_PX, math.ceil(height / STRIDE_PX) * STRIDE_PX
        return cls(image_size, (width, height), input_size or padded)

    @property
    def padding_px(self) -> tuple[int, int]:
        """Left and top."""
        return (self.input_size[0] - self.scaled_size[0]) // 2, (
            self.input_size[1] - self.scaled_size[1]
        ) // 2

    @property
    def image_per_input(self) -> np.ndarray:
        return np.divide(self.image_size, self.scaled_size)

    def scale(self, image: np.ndarray, smooth: bool = True) -> np.ndarray:
        """`smooth` averages when shrinking; stock YOLOs were trained on plain bilinear resizing."""
        if image.shape[1::-1] == self.scaled_size:
            return image
        shrinking = self.scaled_size[0] < image.shape[1]
        method = cv2.INTER_AREA if smooth and shrinking else cv2.INTER_LINEAR
        return cv2.resize(image, self.scaled_size, interpolation=method)

    def apply(self, image: np.ndarray, smooth: bool = True) -> np.ndarray:
        """Scaled and padded."""
        left, top = self.padding_px
        right = self.input_size[0] - self.scaled_size[0] - left
        bottom = self.input_size[1] - self.scaled_size[1] - top
        return cv2.copyMakeBorder(
            self.scale(image, smooth), top, bottom, left, right, cv2.BORDER_CONSTANT, value=GREY
        )

    def to_image(self, points_px: np.ndarray) -> np.ndarray:
        """(..., 2) points of the network's input, counted from its corner, as points of the picture."""
        return (points_px - self.padding_px) * self.image_per_input

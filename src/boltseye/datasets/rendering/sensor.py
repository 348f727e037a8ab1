"""From linear light to the picture that a cheap camera would store."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np


@dataclass(frozen=True)
class Sensor:
    exposure: float = 1.0
    blur_px: float = 0.6  # standard deviation
    smear_px: tuple[float, float] = (0.0, 0.0)  # movement during the exposure
    noise: float = 2.0  # grey levels
    sharpening: float = 0.0
    jpeg_quality: int | None = None
    colour_blur_px: int = 1  # noise reduction smears colour much further than brightness
    halo_px: int = 3  # the width of what sharpening compares each pixel with
    s_curve: float = 0.0  # from 0 to 1: the contrast that a phone adds to the middle greys
    smoothing: float = 0.0  # grey levels: noise reduction wipes out fainter detail than this

    @classmethod
    def random(cls, rng: np.random.Generator, harshness: float = 1.0) -> Self:
        is_soft = rng.random() < 0.35 * harshness
        is_noisy = rng.random() < 0.3
        has_wide_halo = rng.random() < 0.4 * harshness
        return cls(
            exposure=rng.lognormal(0.05, 0.35),
            blur_px=rng.uniform(0.3, 0.8) + harshness * rng.uniform(0, 1.8) * is_soft,
            smear_px=tuple(rng.normal(0, 2 * harshness, 2) * (rng.random() < 0.1)),
            noise=rng.uniform(0.5, 3) + harshness * rng.exponential(3) * is_noisy,
            sharpening=rng.uniform(0, 1.2) * (rng.random() < 0.15 + 0.35 * harshness),
            jpeg_quality=int(rng.uniform(85 - 50 * harshness, 98)) if rng.random() < 0.7 else None,
            colour_blur_px=int(rng.choice([1, 1, 1, 3, 5, 7, 11 if is_soft else 3])),
            halo_px=int(rng.choice([5, 5, 7, 11, 21])) if has_wide_halo else 3,
            s_curve=rng.random() * (rng.random() < 0.4 * harshness),
            smoothing=rng.uniform(6, 25) * (rng.random() < 0.3 * harshness),
        )


def develop(light: np.ndarray, sensor: Sensor, rng: np.random.Generator) -> np.ndarray:
    if sensor.blur_px:
        reach = 2 * int(2.5 * sensor.blur_px + 0.5) + 1
        light = cv2.GaussianBlur(light, (reach, reach), sensor.blur_px)
    if max(map(abs, sensor.smear_px)) > 1:
        path = np.rint(np.linspace(-0.5, 0.5, 16)[:, None] * sensor.smear_px).astype(int)
        reach = np.abs(path).max()
        kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
        np.add.at(kernel, (path[:, 1] + reach, path[:, 0] + reach), 1 / len(path))
        light = cv2.filter2D(light, -1, kernel)
    height, width = light.shape[:2]
    top, left = rng.integers(64, size=2)
    noise = _noise(height + 64, width + 64)[top : top + height, left : left + width]
    gain = 255 * sensor.exposure**0.5
    picture = cv2.addWeighted(cv2.sqrt(np.maximum(light, 0)), gain, noise, sensor.noise, 0, dtype=cv2.CV_8U)
    if sensor.colour_blur_px > 1:
        smeared = cv2.blur(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb), (sensor.colour_blur_px,) * 2)
        smeared[..., 0] = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        picture = cv2.cvtColor(smeared, cv2.COLOR_YCrCb2BGR)
    if sensor.smoothing:
        picture = cv2.bilateralFilter(picture, 5, 3 * sensor.smoothing, 1.5)
    if sensor.s_curve:
        greys = np.linspace(0, 1, 256)
        curve = greys + sensor.s_curve * (greys * greys * (3 - 2 * greys) - greys)
        picture = cv2.LUT(picture, np.rint(255 * curve).astype(np.uint8))
    if sensor.sharpening:
        surround = cv2.blur(picture, (sensor.halo_px, sensor.halo_px))
        picture = cv2.addWeighted(picture, 1 + sensor.sharpening, surround, -sensor.sharpening, 0)
    if sensor.jpeg_quality:
        stored = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, sensor.jpeg_quality))[1]
        picture = np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR))
    return picture


@cache
def _noise(height: int, width: int) -> np.ndarray:
    """Drawn once and shifted for each picture, since drawing it costs more than the rest of developing."""
    rng = np.random.default_rng(0)
    return 0.8 * rng.standard_normal((height, width, 1), np.float32) + 0.6 * rng.standard_normal(
        (height, width, 3), np.float32
    )

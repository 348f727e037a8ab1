"""Frames arrive on a fixed beat, DELAY_S after their exposure. The queue keeps the oldest unread one."""

import functools
import math
import time
from enum import Enum

import cv2
import numpy as np

from maix import _world
from maix.image import Format, _wrap

AeMode = Enum("AeMode", "Invalid Auto Manual")
_DELAY_S = 0.075
_noise = np.random.default_rng(0)
_load = functools.lru_cache(1)(cv2.imread)


def get_device_name():
    return "stand-in"


class Camera:
    def __init__(
        self,
        width=-1,
        height=-1,
        format=Format.FMT_RGB888,
        device=None,
        fps=-1,
        buff_num=3,
        open=True,
        raw=False,
    ):
        if not 1 <= fps <= 30:
            raise _world.Misuse("the sensor mode would depend on the picture's size")
        too_large = format == Format.FMT_RGB888 and (width >= 1920 or height >= 1080)
        if _world.get("camera_fails") or too_large or width > _world.get("widest_to_open", math.inf):
            raise RuntimeError("camera open failed")
        self._size, self._format = (width, height), format
        self._interval_s = 1 / _world.get("frames_per_s", fps)
        self._next = math.ceil(time.monotonic() / self._interval_s)
        self._open, self._exposure_us, self._gain = True, None, None

    def read(self, block=True, block_ms=-1):
        if not self._open:
            raise _world.Misuse(
                "this would open it again, in another sensor mode and with automatic exposure"
            )
        wait_s = self._next * self._interval_s - time.monotonic()
        if _world.get("camera_fails") or self._size[0] > _world.get("widest_to_read", math.inf):
            if block and block_ms < 0:
                raise _world.Misuse("this read would hold every thread for ever")
            wait_s = math.inf
        if wait_s > 0 and not block:
            return None
        if block and 0 <= block_ms < 1000 * wait_s:
            time.sleep(block_ms / 1000)
            raise RuntimeError("camera read timeout")
        time.sleep(max(wait_s, 0))
        exposed_s = self._next * self._interval_s - _DELAY_S
        self._next = max(self._next, math.floor(time.monotonic() / self._interval_s)) + 1
        self._exposed_s = exposed_s
        pixels = cv2.resize(_load(_world.get("picture")), self._size)
        if not _world.get("frozen"):
            pixels[0] ^= _noise.integers(2, size=pixels[0].shape, dtype=np.uint8)  # one row will do
        if [value for time_s, value in _world.light_changes if time_s <= exposed_s][-1:] == [1]:
            pixels = cv2.convertScaleAbs(pixels, alpha=_world.get("light_gain", 1.4))
        return _wrap(pixels if self._format == Format.FMT_BGR888 else pixels[..., ::-1].copy(), self._format)

    def skip_frames(self, num):
        for _ in range(num):
            self.read()

    def exposure(self, value=-1):
        self._exposure_us = _whole(value)
        return value

    def gain(self, value=-1):
        self._gain = _whole(value)
        return 0  # it reads back another field

    def exp_mode(self, value=AeMode.Invalid):
        if value == AeMode.Auto:
            self._exposure_us = self._gain = None
        return value

    def close(self):
        self._open = False


def _whole(value):
    if type(value) is not int:
        raise TypeError("incompatible function arguments")
    return value

"""The two wires between the camera and the STM32, with their faults."""

import math
from bisect import bisect_right

import numpy as np

from boltseye.link import wire


class Wires:
    def __init__(self, baud: int, bit_error_rate: float, rng: np.random.Generator) -> None:
        self.byte_s = wire.BITS_PER_BYTE / baud
        self._bit_error_rate, self._rng = bit_error_rate, rng
        self._edges_s: list[float] = []  # cut, mended, cut, mended...

    def cut(self, from_s: float, to_s: float) -> None:
        """Cuts must be made in order of time."""
        if from_s <= max(self._edges_s, default=-math.inf):
            self._edges_s[-1] = max(self._edges_s[-1], to_s)
        else:
            self._edges_s += [from_s, to_s]

    def carry(self, data: bytes, start_s: float) -> bytes:
        """What arrives of bytes sent from then on. A cut loses them, and may split a frame."""
        if self._bit_error_rate and data:
            flips = np.packbits(self._rng.random(8 * len(data)) < self._bit_error_rate)
            data = (np.frombuffer(data, np.uint8) ^ flips).tobytes()
        if not self._edges_s:
            return data
        return bytes(
            byte
            for at, byte in enumerate(data)
            if bisect_right(self._edges_s, start_s + at * self.byte_s) % 2 == 0
        )

"""Lets the page start, pause and follow a simulation."""

import math
import threading
import time

GONE_S = 5.0  # a page that has not asked for so long has been closed
POLL_S = 0.1


class Playback:
    """The simulation's thread waits on it, and the page's requests set it."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0
        self.begun = False
        self.result: list[str] = []  # a sentence for each figure, once it has ended
        self._playing = threading.Event()
        self._asked_s = -math.inf
        self._origin_s = -math.inf  # when the simulation's time 0 would have been

    @property
    def playing(self) -> bool:
        return self._playing.is_set() and not self.result

    def play(self) -> None:
        self.begun = True
        self._playing.set()

    def pause(self) -> None:
        self._playing.clear()

    def note_page(self) -> None:
        self._asked_s = time.monotonic()

    def keep_pace(self, simulated_s: float) -> None:
        """Wait until this moment is due. Time lost to a pause or a slow computer is not made up."""
        self._origin_s = max(self._origin_s, time.monotonic() - simulated_s)
        time.sleep(max(self._origin_s + simulated_s - time.monotonic(), 0))

    def wait_until_playing(self, alone_s: float) -> None:
        """It plays by itself once no page has been open for `alone_s`."""
        began_s = time.monotonic()
        while not self._playing.wait(POLL_S):
            if time.monotonic() - max(began_s, self._asked_s) > alone_s:
                self.play()

    def wait_until_closed(self) -> None:
        while time.monotonic() - self._asked_s < GONE_S:
            time.sleep(POLL_S)

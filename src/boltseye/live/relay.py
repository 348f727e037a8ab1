"""Hands things to a function that may block, such as `print` on a paused terminal, without waiting for it."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

MAX_WAITING = 10_000  # then the oldest are dropped

Item = TypeVar("Item")


class Relay(Generic[Item]):
    """The function is called in order, on a thread that lives while there is work."""

    def __init__(self, function: Callable[[Item], object]) -> None:
        self._function = function
        self._waiting: deque[Item] = deque(maxlen=MAX_WAITING)
        self._busy = False
        self._changed = threading.Condition()  # guards the two above

    def put(self, item: Item) -> None:
        with self._changed:
            self._waiting.append(item)
            if not self._busy:
                self._busy = True
                threading.Thread(target=self._work, name="relay", daemon=True).start()

    def flush(self) -> None:
        """Wait until everything has been handed over."""
        with self._changed:
            self._changed.wait_for(lambda: not self._busy)

    def _work(self) -> None:
        try:
            while self._waiting:
                with contextlib.suppress(OSError):  # the terminal has been closed
                    self._function(self._waiting.popleft())
        finally:
            with self._changed:
                self._busy = bool(self._waiting)  # one came just now, or the function raised
                if self._busy:
                    threading.Thread(target=self._work, name="relay", daemon=True).start()
                self._changed.notify_all()

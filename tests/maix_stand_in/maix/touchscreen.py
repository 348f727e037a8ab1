from maix import _world


class TouchScreen:
    def __init__(self, device="", open=True):
        self._taken, self._state = 0, [0, 0, 0]

    def available(self, timeout=0):
        return self._taken < len(_world.get("touches", []))

    def read(self):
        """Repeats the last state when idle."""
        if self.available():
            self._state = _world.get("touches")[self._taken]
            self._taken += 1
        return self._state

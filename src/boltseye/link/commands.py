"""The camera's commands: numbered, sent one at a time, and repeated until the machine answers."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from boltseye.link.messages import Bins, Command, CommandDone, Home, Jog, Start, Stop

MOVES = (Start, Home, Jog)
MOVE_LIFE_S = 3.0  # later than this, whoever asked no longer expects the machine to move


@dataclass
class _Waiting:
    command: Command
    deadline_s: float = math.inf
    number: int | None = None


class Commands:
    def __init__(self, on_done: Callable[[CommandDone], None]) -> None:
        self._on_done = on_done
        self._queue: deque[_Waiting] = deque()
        self.bins: Bins | None = None
        self.bins_accepted: bool | None = None  # None until this session's machine has answered
        self._number = 0

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, command: Command, now_s: float) -> None:
        if isinstance(command, Stop):
            self._give_up(lambda waiting: isinstance(waiting.command, MOVES))
            # The machine ignores a number that is not new, and an unanswered stop may have been obeyed.
            for waiting in self._queue:
                waiting.number = None
            if not (self._queue and self._queue[0].command == command):
                self._queue.appendleft(_Waiting(command))
        elif isinstance(command, Bins):
            self.bins = command
            self.bins_accepted = None
            self._queue.append(_Waiting(command))
        else:
            self._queue.append(_Waiting(command, now_s + MOVE_LIFE_S))

    def due(self, now_s: float) -> tuple[int, Command] | None:
        """The command to send in this turn, and its number."""
        self._give_up(lambda waiting: now_s > waiting.deadline_s)
        if not self._queue:
            return None
        first = self._queue[0]
        if first.number is None:
            self._number = self._number % 0xFFFF + 1
            first.number = self._number
        return first.number, first.command

    def acknowledge(self, number: int, refused: bool) -> None:
        if not self._queue or self._queue[0].number != number:
            return
        command = self._queue.popleft().command
        if command is self.bins:
            self.bins_accepted = not refused
        self._on_done(CommandDone(command, not refused))

    def start_over(self) -> None:
        """For a new session. Nothing that moves the machine is carried into it, but the bin table is."""
        self._give_up(lambda waiting: isinstance(waiting.command, MOVES))
        self._queue = deque(_Waiting(waiting.command) for waiting in self._queue)
        if self.bins and all(waiting.command is not self.bins for waiting in self._queue):
            self._queue.append(_Waiting(self.bins))
        self.bins_accepted = None
        self._number = 0

    def _give_up(self, condition: Callable[[_Waiting], bool]) -> None:
        for waiting in filter(condition, self._queue):
            self._on_done(CommandDone(waiting.command, None))
        self._queue = deque(waiting for waiting in self._queue if not condition(waiting))

"""Working on several picture files at once. The networks, OpenCV and decoding all let other threads run."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from boltseye.errors import UserError
from boltseye.images import read_header

MOST_WORKERS = 4  # more would only wait for each other's Python
MOST_PIXELS = 30_000_000  # of all the pictures in hand, which bounds the memory; a larger one goes alone

Result = TypeVar("Result")


def workers_for(files: Sequence[Path]) -> int:
    return max(min(len(files), os.cpu_count() or 1, MOST_WORKERS), 1)


def network_threads_for(files: Sequence[Path]) -> int:
    """For `Settings.threads`: each worker's share of the cores."""
    workers = workers_for(files)
    return 0 if workers == 1 else (os.cpu_count() or 1) // workers


def in_parallel(
    work: Callable[[Path], Result], files: Sequence[Path]
) -> Iterator[tuple[Path, Future[Result]]]:
    """Each file with its result, in their order. `result()` raises whatever `work` raised for that file."""
    workers = workers_for(files)
    in_hand: deque[tuple[Path, Future[Result], int]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for file in files:
            pixels = _pixels_in(file)
            while in_hand and (
                len(in_hand) > workers or pixels + sum(one[2] for one in in_hand) > MOST_PIXELS
            ):
                yield in_hand.popleft()[:2]
            in_hand.append((file, pool.submit(work, file), pixels))
        while in_hand:
            yield in_hand.popleft()[:2]
    finally:
        for _, result, _ in in_hand:  # the caller has stopped early
            result.cancel()
        pool.shutdown()


def _pixels_in(file: Path) -> int:
    try:
        return math.prod(read_header(file)[0])
    except UserError:  # `work` will say what is wrong with it
        return 0

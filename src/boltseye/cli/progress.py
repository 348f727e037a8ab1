"""A bar for whatever may take more than a moment. It shows only on a terminal, and goes when it is done."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Item = TypeVar("Item")


@cache
def terminal() -> Console:
    """Standard output. Tables go through this one console, so that a bar makes way for them."""
    return Console(soft_wrap=True)


def progress_bar() -> Progress:
    """Lines that are printed meanwhile appear above it. Output that goes to a file or a pipe stays there."""
    console = terminal() if sys.stdout.isatty() else Console(stderr=True, soft_wrap=True)
    return Progress(
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        redirect_stderr=sys.stderr.isatty(),
        disable=not console.is_terminal,
    )


def with_progress(items: Iterable[Item], doing: str, total: int | None = None) -> Iterator[Item]:
    with progress_bar() as bar:
        yield from bar.track(items, total, description=doing)


@contextmanager
def busy(doing: str) -> Iterator[None]:
    """For work that has no steps to count."""
    with progress_bar() as bar:
        bar.add_task(doing, total=None)
        yield

"""Every way in which a system asks a program to end, made to stop the machine first."""

import contextlib
import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator

# Ctrl+C, `kill`, a closed terminal, Ctrl+\, and Ctrl+Break on Windows.
SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
CTRL_CLOSE_EVENT = 2  # Windows: the console was closed. Logging off and shutting down come after it


@contextlib.contextmanager
def stopping_at_the_end(stop: Callable[[], object]) -> Iterator[None]:
    """Calls `stop` however the block ends. A request to end arrives in the block as KeyboardInterrupt.

    Once `stop` is on its way, further requests are ignored: a second Ctrl+C must not cut it short.
    """
    ending = False

    def interrupt(*_: object) -> None:
        nonlocal ending
        if not ending:
            ending = True
            raise KeyboardInterrupt

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # no other may take signals
            for number in _signals():
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        stack.enter_context(_at_console_close(stop))
        try:
            yield
        finally:
            ending = True
            stop()


def _signals() -> list[signal.Signals]:
    """Those that this system has, less any that the user has turned off, as `nohup` does."""
    numbers = [getattr(signal, name) for name in SIGNAL_NAMES if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) is not signal.SIG_IGN]


@contextlib.contextmanager
def _at_console_close(stop: Callable[[], object]) -> Iterator[None]:
    """Windows sends no signal for this. It calls a handler on a new thread, and then ends the process."""
    if sys.platform == "win32":

        @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)
        def handler(event: int) -> int:
            if event >= CTRL_CLOSE_EVENT:
                stop()
            return 0  # the other handlers still run

        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, False)
    else:
        yield

"""Ctrl-C, SIGTERM and a closed terminal."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager
from typing import Any

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # The last is Windows' Ctrl-Break, and its closed console.
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
_signalled = threading.Event()


def was_signalled() -> bool:
    """Whether a signal has ended a run in this process."""
    return _signalled.is_set()


def interrupting() -> AbstractContextManager[None]:
    """Inside, every signal to stop raises KeyboardInterrupt, so that each command tidies up as for Ctrl-C."""
    return _handling(signal.default_int_handler)


class Stopper:
    """Turns a signal into a request to stop, and then rations the time that is left."""

    def __init__(self, stop: threading.Event) -> None:
        self.stop = stop
        self._signalled_at: float | None = None

    @property
    def signalled(self) -> bool:
        return self._signalled_at is not None

    def listening(self) -> AbstractContextManager[None]:
        return _handling(self._on_signal)

    def wait(self, *tasks: Future[Any], grace: float) -> bool:
        """Wait for the tasks, but only until `grace` seconds after a signal. Returns whether they are done."""
        while wait(tasks, timeout=0.05 if self.signalled else 0.2).not_done:
            if self._signalled_at is not None and time.monotonic() > self._signalled_at + grace:
                return False
        return True

    def hurry(self) -> None:
        """End the run as quickly as a signal would."""
        self._signalled_at = self._signalled_at or time.monotonic()
        self.stop.set()

    def _on_signal(self, *_: object) -> None:
        _signalled.set()
        self.hurry()


@contextmanager
def _handling(handler: Callable[..., Any]) -> Iterator[None]:
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            under_nohup = number.name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN
            if not under_nohup:
                earlier[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)

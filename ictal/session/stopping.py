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
_POLL_S = 0.05
_signalled = threading.Event()


def was_signalled() -> bool:
    """Whether a signal has ended a run in this process."""
    return _signalled.is_set()


def interrupting() -> AbstractContextManager[None]:
    """Inside, every signal to stop raises KeyboardInterrupt, so that each command tidies up as for Ctrl-C."""
    return _handling(signal.default_int_handler)


class Stopper:
    """Turns a signal into a request to stop, and then rations the time that is left.

    Time in which the process did not get to run is not counted. Else a starved machine would give up on each step
    before it had begun, and lose the summary and the report.
    """

    def __init__(self, stop: threading.Event) -> None:
        self.stop = stop
        self._counted_until: float | None = None
        self._spent = 0.0

    @property
    def signalled(self) -> bool:
        return self._counted_until is not None

    def listening(self) -> AbstractContextManager[None]:
        return _handling(self._on_signal)

    def wait(self, *tasks: Future[Any], grace: float) -> bool:
        """Wait for the tasks, but only until `grace` seconds after a signal. Returns whether they are done."""
        while wait(tasks, timeout=_POLL_S if self.signalled else 0.2).not_done:
            if self._counted_until is not None:
                now = time.monotonic()
                self._spent += min(now - self._counted_until, 1.5 * _POLL_S)
                self._counted_until = now
                if self._spent > grace:
                    return False
        return True

    def hurry(self) -> None:
        """End the run as quickly as a signal would."""
        self._counted_until = self._counted_until or time.monotonic()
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

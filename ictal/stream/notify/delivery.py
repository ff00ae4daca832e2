"""Sending on a thread for each route, so that a slow or broken one holds up nothing else."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import Queue
from threading import Thread
from typing import Literal

from ictal.events import Event, FaultEnd, FaultStart, to_json

SLOW_S = 5.0


def labelled_json(event: Event, label: str) -> str:
    """The event as `--json` prints it, and the label if there is one."""
    line = to_json(event)
    return json.dumps({**json.loads(line), "label": label}) if label else line


@dataclass(frozen=True)
class Message:
    event: Event
    label: str
    title: str
    body: str
    urgency: Literal["failure", "warning", "success", "info"]
    """In Apprise's words: a seizure, a fault, an all-clear, a test."""


class DeliveryError(Exception):
    """Why a message did not get through. It is shown and kept, so it must hold no part of a URL."""


@dataclass(frozen=True)
class Route:
    kind: str
    """The kind of the fault that stands while it does not work."""
    name: str
    """What to call it; never its URL, which may hold a secret."""
    send: Callable[[Message], None]
    retries: tuple[float, ...] = ()
    """The seconds to wait before each further try."""
    all_clears: bool = False
    """Whether it is also told when a seizure or a fault is over."""

    def attempt(self, message: Message) -> str | None:
        """Try once, and return what went wrong."""
        try:
            self.send(message)
        except Exception as error:  # other libraries' messages quote the URL, so only their names are passed on
            return f"{self.name} failed: {error if isinstance(error, DeliveryError) else type(error).__name__}"
        return None


class Courier:
    """Delivers one route's messages in order, and tells of that route's trouble as a fault."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self._queue: Queue[Message | None] = Queue()
        self._sending_since: float | None = None
        self._failure: str | None = None
        self._untold: str | None = None  # keeps a failure that was mended before the next poll
        self._standing = False
        Thread(target=self._work, name=route.kind, daemon=True).start()

    @property
    def busy(self) -> bool:
        return bool(self._queue.unfinished_tasks)

    def post(self, message: Message) -> None:
        self._queue.put(message)

    def close(self) -> None:
        self._queue.put(None)

    def news(self, source: str, now: float) -> list[Event]:
        """The start or end of this route's fault, if either has happened since the last call."""
        since, trouble = self._sending_since, self._failure
        if untold := self._untold:
            trouble, self._untold = untold, None
        elif since is not None and time.monotonic() - since > SLOW_S:
            trouble = f"{self.route.name} is slow: it has not finished after {SLOW_S:g} s"
        if bool(trouble) == self._standing:
            return []
        self._standing = bool(trouble)
        if trouble:
            return [FaultStart(source=source, time=now, kind=self.route.kind, message=trouble)]
        return [FaultEnd(source=source, time=now, kind=self.route.kind, message=f"{self.route.name} works again")]

    def _work(self) -> None:
        while message := self._queue.get():
            for pause in (0.0, *self.route.retries):
                # A newer alarm must not wait out the long pauses of an older message.
                deadline = time.monotonic() + pause
                while time.monotonic() < deadline - (max(pause - 2, 0) if self._queue.qsize() else 0):
                    time.sleep(0.05)
                self._sending_since = time.monotonic()
                self._failure = self.route.attempt(message)
                self._sending_since = None
                if not self._failure:
                    break
                self._untold = self._failure
            self._queue.task_done()

"""The errors of sinks, as faults that start and end."""

import logging
import math

from ictal.disk import DiskError
from ictal.events import Event, FaultEnd, FaultStart

RECOVERY_S = 3.0
"""A fault ends when its sinks have worked for this long, so that one that fails now and then does not flap."""

logger = logging.getLogger(__name__)


def failure_of(sink: object, error: BaseException) -> tuple[str, str]:
    """The kind and the message of the fault that a sink's error is."""
    if isinstance(error, DiskError):
        return "disk", str(error)
    name = type(sink).__name__
    return f"sink_{name.lower()}", f"the output {name} failed: {type(error).__name__}: {error}"


class Failures:
    """Hears how each call of a sink went. All the files of a full disk make one fault."""

    def __init__(self) -> None:
        self._working_since: dict[str, dict[tuple[int, str], float]] = {}
        """For each standing fault, the hooks that caused it and when each began to work again."""
        self._unreported: dict[str, str] = {}

    def failed(self, sink: object, hook: str, error: Exception) -> None:
        kind, message = failure_of(sink, error)
        if kind not in self._working_since:
            logger.error("%s.%s failed", type(sink).__name__, hook, exc_info=error)
            self._unreported[kind] = message
        self._working_since.setdefault(kind, {})[id(sink), hook] = math.inf

    def worked(self, sink: object, hook: str, time: float) -> None:
        for hooks in self._working_since.values():
            if hooks.get((id(sink), hook)) == math.inf:
                hooks[id(sink), hook] = time

    def news(self, source: str, time: float) -> list[Event]:
        """The faults that have started or ended since the last call."""
        news: list[Event] = [
            FaultStart(source=source, time=time, kind=kind, message=message)
            for kind, message in self._unreported.items()
        ]
        self._unreported = {}
        for kind, hooks in list(self._working_since.items()):
            if time - max(hooks.values()) >= RECOVERY_S:
                del self._working_since[kind]
                message = "the run's files can be written again" if kind == "disk" else "the output works again"
                news.append(FaultEnd(source=source, time=time, kind=kind, message=message))
        return news

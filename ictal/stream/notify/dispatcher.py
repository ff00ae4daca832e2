"""Which events are worth waking someone for."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from ictal import events
from ictal.console import complain, printable
from ictal.events import Event, FaultEnd, FaultStart, Verdict
from ictal.signals import Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.stream.notify.delivery import Courier, Message, Route
from ictal.stream.terminal import describe
from ictal.times import elapsed_text

LASTING_S = 30.0  # longer than a window, so that a fault which only costs one refill wakes nobody
FAREWELL_S = 10.0


def compose(event: Event, label: str, origin: str = "live") -> Message:
    """The event as a message that can be read alone."""
    where = printable(label or event.source) + ("" if origin == "live" else f" ({origin}, not live)")
    when = f"{elapsed_text(event.time)} from the start"
    if event.utc:
        when = f"at {datetime.fromisoformat(event.utc).astimezone():%H:%M:%S %Z}"
    body = printable(f"{where}: {describe(event)} ({when})")
    match event:
        case events.SeizureStart() | events.SeizureOngoing():
            return Message(event, label, f"SEIZURE: {where}", body, "failure")
        case FaultStart() | events.SeizureEnd(reason="source_ended"):
            return Message(event, label, f"Detector fault: {where}", body, "warning")
        case FaultEnd() | events.SeizureEnd():
            return Message(
                event, label, f"{'Fault' if isinstance(event, FaultEnd) else 'Seizure'} over: {where}", body, "success"
            )
    return Message(event, label, f"Test of ictal: {where}", body, "info")


@dataclass
class _Episode:
    """A fault and its recurrences until a window is judged again: one that flaps blinds like one that stays."""

    start: FaultStart
    since: float
    since_signal: float
    """The same moment on the signal's clock, which runs ahead when a recording is played fast."""
    end: FaultEnd | None = None
    sent: bool = False


class Dispatcher(Sink):
    """Sends seizures, and faults that last, along every route."""

    def __init__(self, routes: Sequence[Route], label: str = "", now: Callable[[], float] = time.monotonic) -> None:
        self._couriers = [Courier(route) for route in routes]
        self._label, self._now = label, now
        self._episodes: dict[str, _Episode] = {}
        self._source, self._origin, self._time = "", "live", 0.0

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._source, self._origin = layout.source, layout.origin

    def on_chunk(self, chunk: Chunk) -> None:
        self._time = max(self._time, chunk.start)

    def on_verdict(self, verdict: Verdict) -> None:
        for kind, episode in list(self._episodes.items()):
            if episode.end:
                del self._episodes[kind]
                if episode.sent:
                    self._send(episode.end)

    def on_event(self, event: Event) -> None:
        self._source, self._time = event.source, max(self._time, event.time)
        if isinstance(event, events.SeizureStart | events.SeizureOngoing | events.SeizureEnd):
            self._send(event)
        elif isinstance(event, FaultStart):
            episode = self._episodes.setdefault(event.kind, _Episode(event, self._now(), self._time))
            episode.start, episode.end = event, None
            self._send_lasting_faults()
        elif isinstance(event, FaultEnd) and event.kind in self._episodes:
            self._episodes[event.kind].end = event

    def poll(self) -> list[Event | CleanEcg]:
        self._send_lasting_faults()
        return [event for courier in self._couriers for event in courier.news(self._source, self._time)]

    def close(self) -> None:
        deadline = time.monotonic() + FAREWELL_S
        while any(courier.busy for courier in self._couriers) and time.monotonic() < deadline:
            time.sleep(0.02)
        for courier in self._couriers:
            for event in courier.news(self._source, self._time):
                if isinstance(event, FaultStart):
                    complain(event.message)
            if courier.busy:
                complain(f"{courier.route.name} had not delivered everything when the run ended")
            courier.close()

    def _send_lasting_faults(self) -> None:
        for kind, episode in self._episodes.items():
            age = max(self._now() - episode.since, self._time - episode.since_signal)
            if (age >= LASTING_S or kind == "stopped") and not episode.end and not episode.sent:
                episode.sent = True
                self._send(episode.start)

    def _send(self, event: Event) -> None:
        message = compose(event, self._label, self._origin)
        about = event.kind if isinstance(event, FaultStart | FaultEnd) else None
        over = isinstance(event, FaultEnd | events.SeizureEnd)
        for courier in self._couriers:
            if courier.route.kind != about and (courier.route.all_clears or not over):
                courier.post(message)

"""Which events are worth waking someone for."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ictal import events
from ictal.console import complain, say
from ictal.events import Event, FaultEnd, FaultStart, Verdict
from ictal.signals import Beats, Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.stream.bed import BedMemory
from ictal.stream.notify.delivery import Courier, Route
from ictal.stream.notify.messages import compose
from ictal.stream.urgency import fault_group, is_alarm

LASTING_S = 30.0
"""A fault that is over sooner wakes nobody."""
IN_SEIZURE_S = 10.0
"""Likewise for a loss of the signal during a seizure, which is then an alarm."""
FAREWELL_S = 20.0
"""How long the end of a run waits for messages: enough for a second try after one that hung."""


@dataclass
class _Episode:
    """Faults of one group, and their recurrences until a window is judged: one that flaps is like one that stays."""

    since: float
    since_signal: float
    """The same moment on the signal's clock, which runs ahead when a recording is played fast."""
    standing: dict[str, FaultStart] = field(default_factory=dict)
    ends: dict[str, FaultEnd] = field(default_factory=dict)
    sent: str | None = None
    """The kind of the fault that was sent."""


class Dispatcher(Sink):
    """Sends alarms, their ends, and faults that last, along every route."""

    def __init__(
        self,
        routes: Sequence[Route],
        label: str = "",
        *,
        memory: BedMemory | None = None,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._couriers = [Courier(route, memory) for route in routes]
        self._label, self._now = label, now
        self._episodes: dict[str, _Episode] = {}
        self._source, self._origin, self._time = "", "live", 0.0
        self._has_eeg = True
        self._in_seizure = False
        self._escalated: set[str] = set()
        """The faults that were sent as alarms in this seizure. A loose electrode raises one again and again."""

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._source, self._origin, self._has_eeg = layout.source, layout.origin, bool(derivations)

    def on_chunk(self, chunk: Chunk) -> None:
        self._time = max(self._time, chunk.start)

    def on_verdict(self, verdict: Verdict) -> None:
        self.working()

    def on_beats(self, beats: Beats) -> None:
        if not self._has_eeg:
            self.working()

    def working(self) -> None:
        """Detection has been seen to work, so the faults that have ended are really over."""
        for group, episode in list(self._episodes.items()):
            if not episode.standing:
                del self._episodes[group]
                if episode.sent:
                    self._send(episode.ends[episode.sent])

    def new_seizure(self) -> None:
        """For a caller that passes on no seizure's start: the faults that follow belong to another seizure."""
        self._escalated = set()

    def on_event(self, event: Event) -> None:
        self._source, self._time = event.source, max(self._time, event.time)
        self._send_lasting_faults()  # One long chunk of a recording may hold both ends of a fault.
        if isinstance(event, events.SeizureStart | events.SeizureEnd):
            self._in_seizure, self._escalated = isinstance(event, events.SeizureStart), set()
            self._send(event)
        elif isinstance(event, FaultStart) and is_alarm(event):
            if event.kind not in self._escalated:
                self._escalated.add(event.kind)
                self._send(event)
        elif is_alarm(event) or isinstance(event, events.HeartPauseEnd):
            self._send(event)
        elif isinstance(event, FaultStart):
            episode = self._episodes.setdefault(fault_group(event.kind), _Episode(self._now(), self._time))
            episode.standing[event.kind] = event
            self._send_lasting_faults()
        elif isinstance(event, FaultEnd) and (ending := self._episodes.get(fault_group(event.kind))):
            ending.standing.pop(event.kind, None)
            ending.ends[event.kind] = event

    def poll(self) -> list[Event | CleanEcg]:
        self._send_lasting_faults()
        return [event for courier in self._couriers for event in courier.news(self._source, self._time)]

    def close(self) -> None:
        if not self._await_delivery(min(1.0, FAREWELL_S)):  # After a signal, the process may not get further than this.
            for courier in self._couriers:
                if titles := _titles(courier):
                    say(f"{courier.route.name} has not delivered this yet: {titles}")
            self._await_delivery(FAREWELL_S - 1.0)
        for courier in self._couriers:
            courier.close()
            for event in courier.news(self._source, self._time):
                if isinstance(event, FaultStart):
                    complain(event.message)
            if titles := _titles(courier):
                complain(f"{courier.route.name} had not delivered this when the run ended: {titles}")

    def _await_delivery(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (waiting := any(courier.waiting for courier in self._couriers)) and time.monotonic() < deadline:
            time.sleep(0.02)
        return not waiting

    def _send_lasting_faults(self) -> None:
        for group, episode in self._episodes.items():
            age = max(self._now() - episode.since, self._time - episode.since_signal)
            # With no samples, the detector cannot say itself that a seizure's evidence is lost.
            hides_seizure = self._in_seizure and group == "signal" and "evidence_lost" not in self._escalated
            wait = 0 if group == "stopped" else IN_SEIZURE_S if hides_seizure else LASTING_S
            if age >= wait and episode.standing and not episode.sent:
                episode.sent, fault = next(iter(episode.standing.items()))
                self._send(fault, hides_seizure=hides_seizure)

    def _send(self, event: Event, *, hides_seizure: bool = False) -> None:
        message = compose(event, self._label, self._origin, hides_seizure=hides_seizure)
        about = event.kind if isinstance(event, FaultStart | FaultEnd) else None
        calls_someone = is_alarm(event) or isinstance(event, FaultStart)
        for courier in self._couriers:
            if courier.route.kind != about and (calls_someone or courier.route.all_clears):
                courier.post(message)


def _titles(courier: Courier) -> str:
    return "; ".join(dict.fromkeys(message.title for message in courier.waiting))

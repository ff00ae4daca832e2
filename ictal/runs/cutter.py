"""The sink that cuts one run over consecutive files back into a run for each file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from ictal.events import (
    ChannelBack,
    ChannelOut,
    Event,
    FaultEnd,
    FaultStart,
    HeartPause,
    Note,
    SeizureEnd,
    SeizureStart,
    Summary,
    Verdict,
)
from ictal.runs.night import index_at, shifted_event
from ictal.signals import Beats, CleanEcg, Layout
from ictal.sink import Sink
from ictal.spans import Span, clipped, shifted, total


@dataclass(frozen=True)
class Cut:
    """One file, and the sinks that get its events in its own time. They get no signal."""

    name: str
    span: Span
    """Where it lies in the night."""
    started: datetime | None
    sinks: Sequence[Sink]
    events: list[Event] = field(default_factory=list)
    """What the sinks have been sent."""


class Cutter(Sink):
    """All events of an alarm go to the file with its onset. A fault that goes on at a cut is repeated after it."""

    def __init__(self, cuts: Sequence[Cut]) -> None:
        self._cuts, self._starts = cuts, [cut.span[0] for cut in cuts]
        self._current = 0
        self._standing: dict[tuple[bool, str], FaultStart | ChannelOut] = {}
        self._alarm: SeizureStart | None = None
        self._unflushed = {0}
        self._heart_seconds = np.zeros(len(cuts))

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        for cut in self._cuts:
            for sink in cut.sinks:
                sink.on_layout(replace(layout, source=cut.name, started=cut.started), derivations)

    def on_verdict(self, verdict: Verdict) -> None:
        cut = self._cuts[self._reach(verdict.time)]
        for sink in cut.sinks:
            sink.on_verdict(replace(verdict, time=verdict.time - cut.span[0]))

    def on_beats(self, beats: Beats) -> None:
        places = np.maximum(np.searchsorted(self._starts, beats.times, "right") - 1, 0)
        for index in np.unique(places).tolist():
            own, start = places == index, self._starts[index]
            self._heart_seconds[index] += np.nansum(beats.intervals[own])
            self._unflushed.add(index)
            for sink in self._cuts[index].sinks:
                sink.on_beats(replace(beats, times=beats.times[own] - start, intervals=beats.intervals[own]))

    def on_event(self, event: Event) -> None:
        index = self._reach(event.time)
        if isinstance(event, Summary):
            for index in range(len(self._cuts)):
                self._send(index, self._summary(event, index), shift=False)
                self._release(index)
            return
        match event:
            case FaultStart():
                self._standing[True, event.kind] = event
            case ChannelOut():
                self._standing[False, event.channel] = event
            case FaultEnd():
                self._standing.pop((True, event.kind), None)
            case ChannelBack():
                self._standing.pop((False, event.channel), None)
            case SeizureStart() | SeizureEnd():
                self._alarm = event if isinstance(event, SeizureStart) else None
        onset = getattr(event, "onset", None)
        self._send(index if onset is None else index_at(onset, self._starts), event)

    def add_note(self, index: int, message: str) -> None:
        """A note on one file, at its start."""
        self._send(index, Note(source="", time=self._starts[index], message=message))

    def poll(self) -> list[Event | CleanEcg]:
        for index in sorted(self._unflushed):
            for sink in self._cuts[index].sinks:
                sink.poll()
            if index != self._current:
                self._release(index)
        self._unflushed = {self._current}
        return []

    def close(self) -> None:
        for index in range(len(self._cuts)):
            self._release(index)

    def _release(self, index: int) -> None:
        """A month of hourly files must not keep all its journals open. One opens again when it has more to write."""
        for sink in self._cuts[index].sinks:
            sink.close()

    def _reach(self, time: float) -> int:
        """Move on to the file that has the sample just before `time`."""
        while self._current < index_at(time - 1e-4, self._starts):
            earlier, self._current = self._cuts[self._current].name, self._current + 1
            during = ", in a seizure that is counted where it began" if self._alarm else ""
            self.add_note(self._current, f"this file continues {earlier}{during}")
            for event in self._standing.values():
                self._send(self._current, replace(event, time=self._starts[self._current]))
        return self._current

    def _send(self, index: int, event: Event, *, shift: bool = True) -> None:
        cut = self._cuts[index]
        event = shifted_event(event, -cut.span[0]) if shift else event
        event = replace(event, source=cut.name)
        if cut.started:
            event = event.at(cut.started + timedelta(seconds=event.time))
        cut.events.append(event)
        self._unflushed.add(index)
        for sink in cut.sinks:
            sink.on_event(event)

    def _summary(self, whole: Summary, index: int) -> Summary:
        cut = self._cuts[index]
        start, end = cut.span[0], max(min(cut.span[1], whole.duration), cut.span[0])
        duration = round(end - start, 6)
        blind = [(round(a, 6), round(b, 6)) for a, b in shifted(clipped(whole.not_monitored, (start, end)), -start)]
        # The night's figure is shared out by how much of each file had beats.
        share = self._heart_seconds[index] / max(self._heart_seconds.sum(), 1e-9)
        heart = None if whole.heart_monitored is None else round(min(whole.heart_monitored * float(share), duration), 3)
        return replace(
            whole,
            time=duration,
            duration=duration,
            monitored=round(duration - total(blind), 6),
            not_monitored=tuple(blind),
            seizures=sum(len(event.spans) for event in cut.events if isinstance(event, SeizureEnd)),
            alarms=sum(isinstance(event, SeizureStart) for event in cut.events),
            heart_monitored=heart,
            heart_pauses=sum(isinstance(event, HeartPause) for event in cut.events),
        )

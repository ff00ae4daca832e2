"""What has happened in a run, gathered from its events. The page and the report both tell it from here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from ictal import events
from ictal.events import Event
from ictal.reports.traces import Flags
from ictal.runs.alarms import Alarms


@dataclass
class Fault:
    start: events.FaultStart
    end: events.FaultEnd | None = None

    def stands_at(self, time: float) -> bool:
        return self.start.time <= time and (self.end is None or time <= self.end.time)

    @property
    def seconds(self) -> float | None:
        """How long it stood. The wait for a live run's first sample has a length only by the wall clock."""
        start, end = self.start, self.end
        if end and not end.time and start.utc and end.utc:
            return (datetime.fromisoformat(end.utc) - datetime.fromisoformat(start.utc)).total_seconds()
        return end.time - start.time if end else None


class History:
    def __init__(self, past: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        """All but the bridged dropouts, of which a wireless headset has thousands a night."""
        self.dropouts = 0
        self.alarms = Alarms()
        self.faults: list[Fault] = []
        self.standing: dict[str, Fault] = {}
        self.summary: events.Summary | None = None
        self._electrodes: list[events.ChannelOut | events.ChannelBack] = []
        for event in past:
            self.add(event)

    def add(self, event: Event) -> None:
        self.alarms.add(event)
        match event:
            case events.FaultStart():
                self.faults.append(self.standing.setdefault(event.kind, Fault(event)))
            case events.FaultEnd() if fault := self.standing.pop(event.kind, None):
                fault.end = event
                if event.kind == "gap" and fault.start is self.events[-1] and fault.start.time == event.time:
                    del self.events[-1], self.faults[-1]
                    self.dropouts += 1
                    return
            case events.ChannelOut() | events.ChannelBack():
                self._electrodes.append(event)
            case events.Summary():
                self.summary = event
        self.events.append(event)

    def flags(self, start: float, end: float) -> Flags:
        """The channels of the alarms that stood between two times, and the electrodes that were left out at the end."""
        latest = {event.channel: event for event in self._electrodes if event.time <= end}
        alarms = [alarm for alarm in self.alarms.values() if alarm.start.onset <= end and alarm.until(end) >= start]
        return Flags(
            frozenset(name for alarm in alarms for name in alarm.start.channels),
            tuple((name, event.reason) for name, event in latest.items() if isinstance(event, events.ChannelOut)),
        )

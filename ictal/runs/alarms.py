"""A run's events, gathered into its alarms: those for seizures, and those for pauses of the heart."""

from collections.abc import Iterable
from dataclasses import dataclass

from ictal.events import Event, HeartPause, HeartPauseEnd, HeartRate, SeizureEnd, SeizureStart
from ictal.spans import Span


@dataclass
class Alarm:
    start: SeizureStart
    end: SeizureEnd | None = None
    """None while it goes on, and in a run that was killed meanwhile."""
    heart: HeartRate | None = None

    def until(self, now: float) -> float:
        """The end of the time that it calls a seizure, which takes in the moment it was raised."""
        return max(self.end.offset if self.end else now, self.start.time)

    def seizures(self, now: float) -> list[Span]:
        """The onset and end of each seizure under it, as finally estimated. One still raised lasts until `now`."""
        return list(self.end.spans) if self.end else [(self.start.onset, self.until(now))]


class Alarms(dict[float, Alarm]):
    """The alarms by their onsets, in order."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        if isinstance(event, SeizureStart):
            self[event.onset] = Alarm(event)
        elif isinstance(event, SeizureEnd) and event.onset in self:
            self[event.onset].end = event
        elif isinstance(event, HeartRate) and event.onset in self:
            self[event.onset].heart = event


@dataclass(frozen=True)
class PauseAlarm:
    start: HeartPause
    end: HeartPauseEnd | None

    def span(self, now: float) -> Span:
        """From the last beat to the next, or to `now` while there has been none."""
        return self.start.onset, self.end.offset if self.end else now


def pauses(events: Iterable[Event]) -> list[PauseAlarm]:
    events = list(events)
    ends = {event.onset: event for event in events if isinstance(event, HeartPauseEnd)}
    return [PauseAlarm(event, ends.get(event.onset)) for event in events if isinstance(event, HeartPause)]

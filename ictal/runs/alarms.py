"""A run's events, gathered into its alarms."""

from collections.abc import Iterable
from dataclasses import dataclass

from ictal.events import Event, HeartRate, SeizureEnd, SeizureStart


@dataclass
class Alarm:
    start: SeizureStart
    end: SeizureEnd | None = None
    """None while it stands, and in a run that was killed meanwhile."""
    heart: HeartRate | None = None

    def until(self, now: float) -> float:
        """The end of the time that it calls a seizure, which takes in the moment it was raised."""
        return max(self.end.offset if self.end else now, self.start.time)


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

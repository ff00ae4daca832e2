"""Times of a run as a reader knows them: the time of day where the source has a clock, and else the time elapsed."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from ictal.events import Event
from ictal.reports.charts import Axis
from ictal.times import elapsed_text, local, time_of_day_text

_STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 21600, 43200, 86400)


@dataclass(frozen=True)
class Clock:
    started: datetime | None

    def set_by(self, event: Event) -> "Clock":
        """The clock by a live event's own stamp. An amplifier's rate drifts, so a count of samples does too."""
        return Clock(datetime.fromisoformat(event.utc) - timedelta(seconds=event.time)) if event.utc else self

    def moment(self, time: float) -> datetime | None:
        """In this machine's zone, unless the clock has none."""
        return self.started and local(self.started + timedelta(seconds=time))

    def origin(self, time: float) -> float | None:
        """What to add to the times around `time` to get seconds since midnight."""
        if not (moment := self.moment(time)):
            return None
        return round(moment.hour * 3600 + moment.minute * 60 + moment.second + moment.microsecond / 1e6 - time, 3)

    def text(self, time: float) -> str:
        moment = self.moment(time)
        return time_of_day_text(moment) if moment else elapsed_text(time)

    def axis(self, start: float, end: float, most_ticks: int = 10) -> Axis:
        """An axis with ticks at round times."""
        least = (end - start) / most_ticks
        step = next((step for step in _STEPS_S if step >= least), math.ceil(least / 86400) * 86400)
        origin = self.origin(start) or 0
        counts = range(math.ceil((max(start, 0) + origin) / step), math.floor((end + origin) / step) + 1)
        times = [count * step - origin for count in counts]
        return Axis("", start, end, [(time, self.text(time + 0.002)) for time in times])

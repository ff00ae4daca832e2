"""Times of a run as a reader knows them: the time of day where the source has a clock, and else the time elapsed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from ictal.events import Event
from ictal.reports.charts import Axis
from ictal.reports.history import Fault
from ictal.times import elapsed_text, local, tick_step, time_of_day_text


@dataclass(frozen=True)
class Clock:
    started: datetime | None

    def set_by(self, event: Event, faults: Iterable[Fault] = ()) -> "Clock":
        """The clock by a live event's own stamp. An amplifier's rate drifts, so a count of samples does too.

        An event that came while the detector was behind was stamped late, and leaves the clock as it is.
        """
        late = any(fault.start.kind == "behind" and fault.stands_at(event.time) for fault in faults)
        if not event.utc or (late and self.started):
            return self
        return Clock(datetime.fromisoformat(event.utc) - timedelta(seconds=event.time))

    def moment(self, time: float) -> datetime | None:
        """In this machine's zone, unless the clock has none."""
        return self.started and local(self.started + timedelta(seconds=time))

    def origin(self, time: float) -> float | None:
        """What to add to the times around `time` to get seconds since midnight."""
        if not (moment := self.moment(time)):
            return None
        return round(moment.hour * 3600 + moment.minute * 60 + moment.second + moment.microsecond / 1e6 - time, 3)

    def text(self, time: float, dated: bool = False) -> str:
        if not (moment := self.moment(time)):
            return elapsed_text(time)
        return (f"{moment.day} {moment:%b} " if dated else "") + time_of_day_text(moment)

    def axis(self, start: float, end: float, most_ticks: int = 10) -> Axis:
        """An axis with ticks at round times."""
        step = tick_step((end - start) / most_ticks)
        origin = self.origin(start) or 0
        counts = range(math.ceil((max(start, 0) + origin) / step), math.floor((end + origin) / step) + 1)
        times = [count * step - origin for count in counts]
        days = [moment and moment.date() for moment in (self.moment(time + 0.002) for time in (start, *times))]
        # The first tick of each new day has its date.
        ticks = [
            (time, self.text(time + 0.002, day != before))
            for time, (before, day) in zip(times, pairwise(days), strict=True)
        ]
        if step >= 60 and self.started:
            ticks = [(time, text.removesuffix(":00")) for time, text in ticks]
        return Axis("", start, end, ticks)

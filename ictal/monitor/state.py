"""What the page knows of a run: its state in a word, its scores and its list of events."""

import secrets
import time
from array import array
from bisect import bisect
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ictal import events
from ictal.events import Driver, Event, Verdict
from ictal.reports.clock import Clock
from ictal.reports.history import History
from ictal.reports.traces import Flags
from ictal.reports.trend import Trend, longest_wait, trend
from ictal.reports.wording import alarm_text, events_text, meaning, score_text
from ictal.runs.alarms import Alarm
from ictal.runs.marks import Marks
from ictal.signals import CleanEcg, Layout
from ictal.stream.terminal import describe, names
from ictal.times import duration_text

News = Layout | Verdict | Event | CleanEcg

STALLED_S = 2.0
"""A detector that has not been heard from for this long counts as lost."""
NO_SIGNAL_S = 5.0
"""A recording tells of a gap only when it is over, so the page does not wait for a fault longer than this."""
_COMPILING_S = 120
"""Ahead of its first verdict it may be compiling, and gets this long."""
_RECENT_S = 300
_LISTED = 500
"""How many of the latest events are listed beside the seizures, which always are."""
_HEART_RATE_KEEPS_S = 10


@dataclass(frozen=True)
class Entry:
    """One line of the page's list of events."""

    key: str
    time: float
    kind: str
    title: str
    text: str
    mark: str = ""
    drivers: tuple[tuple[Driver, str], ...] = ()
    """Each with its meaning."""
    moments: tuple[tuple[float, str], ...] = ()
    """What to flag on the EEG."""


class State:
    """Belongs to the server's thread."""

    def __init__(self, label: str, *, live: bool) -> None:
        self.history = History()
        self.marks: Marks = {}
        self.revision = 0
        """Rises whenever the list of events changes."""
        self.signal_end = 0.0
        self._label, self._live, self._run = label, live, secrets.token_hex(4)
        self._layout: Layout | None = None
        self._clock = Clock(None)
        self._times, self._scores = array("d"), array("d")
        self._verdict: Verdict | None = None
        self._heart_times, self._heart_rates = array("d"), array("d")
        self._acknowledged = 0
        """The revision that the watcher had seen when they last acknowledged."""
        self._raised: dict[str, int] = {}
        """The revision at which the seizure alarm, and each kind of fault, last began."""
        self._heard_at = self._signal_at = time.monotonic()

    def update(self, news: list[News], signal_end: float) -> None:
        """Take what the detector has said since it was last heard from."""
        self._heard_at = time.monotonic()
        if signal_end != self.signal_end:
            self.signal_end, self._signal_at = signal_end, self._heard_at
        for item in news:
            if isinstance(item, Layout):
                self._layout, self._clock = item, self._clock if self._clock.started else Clock(item.started)
            elif isinstance(item, Verdict):
                self._verdict = item
                self._times.append(item.time)
                self._scores.append(item.score)
            elif isinstance(item, CleanEcg):
                self._heart_times.append(item.chunk.start)
                self._heart_rates.append(item.heart_rate or np.nan)
            else:
                self._note(item)

    def _note(self, event: Event) -> None:
        self.history.add(event)
        self.revision += 1
        if isinstance(event, events.SeizureStart | events.SeizureOngoing):
            self._raised["seizure"], self._clock = self.revision, self._clock.set_by(event)
        elif isinstance(event, events.FaultStart):
            self._raised[event.kind] = self.revision

    def acknowledge(self, revision: int) -> None:
        """Silence what had begun by this revision. An alarm that the watcher had not yet seen goes on sounding."""
        self._acknowledged = max(self._acknowledged, min(revision, self.revision))

    @property
    def now(self) -> float:
        """The run's time, which for an amplifier also passes while it sends nothing."""
        if self.history.summary:
            return self.history.summary.time
        silent = self._live and self.history.standing
        return self.signal_end + (time.monotonic() - self._signal_at if silent else 0)

    def status(self) -> dict[str, Any]:
        faults = [fault.start for fault in self.history.standing.values() if fault.start.kind != "ecg"]
        state, detail = self._state(faults)
        ringing = [kind for kind, revision in self._raised.items() if revision > self._acknowledged]
        fault_rings = not self.history.summary and any(fault.kind in ringing for fault in faults)
        alarm, verdict, layout = self._alarm(), self._verdict, self._layout
        return {
            "run": self._run,
            "revision": self.revision,
            "state": state,
            "detail": detail,
            "fault": faults[0].kind if faults else "no_data",
            "onset": alarm and alarm.start.onset,
            "unacknowledged": "seizure" if "seizure" in ringing else "fault" if fault_rings else None,
            "now": self.now,
            "clock": self._clock.origin(self.now),
            "label": self._label,
            "source": layout and ("Recording: " if layout.origin == "recording" else "") + layout.source,
            "score": f"{score_text(verdict.score)}, threshold (dashed) {score_text(verdict.threshold)}"
            if verdict and self._judging()
            else "",
        }

    def _state(self, faults: list[events.FaultStart]) -> tuple[str, str]:
        """The most urgent thing that is true, and a sentence on it."""
        trouble = "; ".join(fault.start.message for fault in self.history.standing.values())
        trouble = trouble[:1].upper() + trouble[1:]
        if summary := self.history.summary:
            if error := self.history.standing.get("stopped"):
                return "stopped", f"It ended on an error: {error.start.message}"
            return "stopped" if self._live else "finished", f"{describe(summary)}. Nobody is being watched now."
        if (silence := time.monotonic() - self._heard_at) > STALLED_S:
            if not self._verdict and silence < _COMPILING_S:
                return "warming", "Getting ready, which takes longer the first time. Seizures are not detected yet."
            return (
                "lost",
                f"The detector has not responded for {duration_text(round(silence))}. What this page shows is old.",
            )
        if alarm := self._alarm():
            began = f"On {names(alarm.start.channels)}, since {self._clock.text(alarm.start.onset)}."
            return "seizure", f"{began} FAULT: {trouble}." if faults else began
        if faults:
            goes_on = self._judging() and self._times[-1] > faults[-1].time
            outlook = "Detection goes on." if goes_on else "" if self._judging() else "Seizures are not being detected."
            return "fault", f"{trouble}. {outlook}"
        if self._verdict and time.monotonic() - self._signal_at > NO_SIGNAL_S:
            return "fault", "No signal is coming. Seizures are not being detected."
        if not (self._verdict and self._judging()):
            return "warming", "Filling a window of EEG. Seizures are not detected yet."
        count = len(self._verdict.scores)
        left_out = [name for name, _ in self.history.flags(self.now, self.now).left_out]
        parts = [f"{count} derivation{'s' * (count != 1)}", left_out and f"Left out: {names(left_out)}", trouble]
        return "watching", " ".join(f"{part}." for part in parts if part)

    def _judging(self) -> bool:
        return bool(self._times) and self.now - self._times[-1] <= longest_wait(np.array(self._times[-20:]))

    def _alarm(self) -> Alarm | None:
        latest = next(reversed(self.history.alarms.values()), None)
        return latest if latest and not latest.end else None

    def flags(self, start: float, end: float) -> Flags:
        """A page that shows the present also flags the channels that a seizure has spread to."""
        flags, verdict = self.history.flags(start, end), self._verdict
        if not (verdict and verdict.seizure and start <= verdict.time <= end):
            return flags
        spread = {name for name, score in verdict.scores.items() if score >= verdict.threshold}
        return Flags(flags.alarming | spread, flags.left_out)

    def heart_rate(self, at: float) -> float | None:
        index = bisect(self._heart_times, at) - 1
        return self._heart_rates[index] if index >= 0 and at - self._heart_times[index] < _HEART_RATE_KEEPS_S else None

    def trends(self) -> dict[str, Trend]:
        times, scores, now = np.array(self._times), np.array(self._scores), self.now
        threshold = self._verdict.threshold if self._verdict else 0.5
        starts = {"recent": now - _RECENT_S, "whole": 0}
        return {name: trend(times, scores, threshold, self.history, starts[name], max(now, 1)) for name in starts}

    def entries(self) -> list[Entry]:
        """The newest first."""
        told_by_alarm = events.SeizureStart | events.SeizureOngoing | events.SeizureEnd | events.HeartRate
        latest = [event for event in self.history.events[-_LISTED:] if not isinstance(event, told_by_alarm)]
        found = []
        for (name, moment), together in groupby(latest, lambda event: (event.event, event.time)):
            kind, text = "fault" if name in ("fault_start", "channel_out") else "note", events_text(list(together))
            found.append(Entry(f"{name}:{moment}", moment, kind, text, text))
        for onset, alarm in self.history.alarms.items():
            mark, end = self.marks.get(("alarm", onset)), alarm.end
            title = f"Seizure, {duration_text(round(end.offset - onset))}" if end else "Seizure, going on"
            moments = ((onset, "onset"), (alarm.start.time, "alarm"), *([(end.offset, "end")] if end else []))
            text, verdict = alarm_text(alarm), mark.verdict if mark else ""
            drivers = tuple((driver, meaning(driver.input)) for driver in alarm.start.drivers)
            found.append(Entry(f"alarm:{onset}", onset, "alarm", title, text, verdict, drivers, moments))
        for mark in self.marks.values():
            if mark.verdict == "missed" and mark.end is not None:
                title = f"Missed seizure, {duration_text(mark.end - mark.onset)}"
                moments = ((mark.onset, "marked onset"), (mark.end, "marked end"))
                text = "Marked by the watcher."
                found.append(Entry(f"missed:{mark.onset}", mark.onset, "missed", title, text, "missed", (), moments))
        return sorted(found, key=lambda entry: entry.time)[::-1]

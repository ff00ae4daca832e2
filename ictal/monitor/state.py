"""What the live page knows of a run: its state in a word, what should sound, and what to draw."""

import time
from array import array
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from ictal import events
from ictal.events import Event, Verdict
from ictal.monitor.entries import moment_text
from ictal.monitor.notices import Kind, Notice, Notices
from ictal.monitor.timeline import HeartCurve, WallClock
from ictal.reports.charts import Band
from ictal.reports.clock import Clock
from ictal.reports.history import History
from ictal.reports.traces import Flags
from ictal.reports.trend import longest_wait, trend
from ictal.reports.wording import score_text
from ictal.runs.alarms import Alarm
from ictal.signals import Beats, Layout
from ictal.stream.terminal import describe, names
from ictal.stream.urgency import BLINDING, UNRESOLVED, fault_group
from ictal.times import duration_text

News = Layout | Verdict | Event | Beats

STALLED_S = 2.0
"""A detector that has not been heard from for this long counts as lost."""
NO_SIGNAL_S = 5.0
"""A recording tells of a gap only when it is over, so the page does not wait for a fault longer than this."""
COMPILING_S = 300
"""Ahead of its first verdict it may be compiling, and gets this long."""
RECENT_S = 300
"""The shortest stretch that a trend of the last minutes shows."""


class State:
    """Belongs to the server's thread."""

    def __init__(self, notices: Notices, *, label: str = "", live: bool = False) -> None:
        self.notices = notices
        self.history = History()
        self.heart = HeartCurve()
        self.revision = 0
        """Rises whenever the list of events changes."""
        self.signal_end = 0.0
        self._label, self._live = label, live
        self._layout: Layout | None = None
        self._wall = WallClock()
        self._times, self._scores = array("d"), array("d")
        self._verdict: Verdict | None = None
        self._joined: dict[float, dict[str, float]] = {}
        """For the alarm of each onset, when each derivation first passed the threshold."""
        self._pauses: dict[float, float | None] = {}
        """The end of the heart's pause of each onset, or None while it is seen to last."""
        self._faults_raised: dict[str, int] = {}
        """The revision at which each group of faults began."""
        self._acknowledged = 0
        self._heard_at = self._signal_at = time.monotonic()

    def update(self, news: list[News], signal_end: float, posix: float) -> None:
        """Take what the detector has said since it was last heard from. It had all of it by this POSIX time."""
        self._heard_at = time.monotonic()
        if signal_end != self.signal_end:
            self.signal_end, self._signal_at = signal_end, self._heard_at
            self._wall.arrived(signal_end, posix)
        for item in news:
            if isinstance(item, Layout):
                self._layout = replace(item, started=self._layout.started) if self._layout else item
            elif isinstance(item, Verdict):
                self._add_verdict(item)
            elif isinstance(item, Beats):
                self._add_beats(item)
            else:
                self._add_event(item)
        self.notices.still_alive()

    def _add_verdict(self, verdict: Verdict) -> None:
        self._verdict = verdict
        self._times.append(verdict.time)
        self._scores.append(verdict.score)
        if alarm := self.alarm:
            joined = self._joined.setdefault(alarm.start.onset, {})
            for name, score in verdict.scores.items():
                if score >= verdict.threshold:
                    joined.setdefault(name, verdict.time)
        self._forget_ended_faults()

    def _forget_ended_faults(self) -> None:
        """Watching has been seen to work, so a fault that comes back is a new one, and sounds."""
        standing = set(map(fault_group, self.history.standing))
        self._faults_raised = {group: at for group, at in self._faults_raised.items() if group in standing}

    def _add_beats(self, beats: Beats) -> None:
        self.heart.add(beats.until, beats.heart_rate)
        if beats.heart_rate and (unseen := self._unseen_pause()):
            self.notices.end("pause", unseen.onset)
        if beats.heart_rate and self._heart_alone:
            self._forget_ended_faults()

    def _add_event(self, event: Event) -> None:
        self.history.add(event)
        self.revision += 1
        notices = self.notices
        match event:
            case events.SeizureStart():
                self._begin("seizure", event.onset, f"SEIZURE on {names(event.channels)}.")
            case events.SeizureOngoing():
                notices.sound_again("seizure", event.onset, self.revision)
            case events.SeizureEnd() if event.reason != "source_ended":
                notices.end("seizure", event.onset)
            case events.HeartPause():
                self._pauses[event.onset] = None
                self._begin("pause", event.onset, f"HEART PAUSE on {names(event.channels)}.")
            case events.HeartPauseEnd():
                self._pauses[event.onset] = event.offset
                if event.reason == "ended":
                    notices.end("pause", event.onset)
                elif event.reason == "signal_lost":
                    notices.sound_again("pause", event.onset, self.revision)
            case events.FaultStart() if event.kind in UNRESOLVED and (alarm := self.alarm):
                notices.sound_again("seizure", alarm.start.onset, self.revision)
            case events.FaultStart() if event.kind != "gap":  # A gap is told when it is over.
                self._faults_raised.setdefault(fault_group(event.kind), self.revision)
            case events.Summary() if "stopped" not in self.history.standing or not self.signal_end:
                notices.stopped_on_purpose()

    def _begin(self, kind: Kind, onset: float, text: str) -> None:
        self.notices.begin(kind, onset, self.revision, text, self.clock(onset).moment(onset))

    def acknowledge(self, run: str, revision: int) -> None:
        """Silence what had begun by this revision. An alarm that the watcher had not yet seen goes on sounding."""
        self.notices.acknowledge(run, revision)
        if run == self.notices.run:
            self._acknowledged = max(self._acknowledged, min(revision, self.revision))

    def end_alarms(self, revision: int) -> float | None:
        """A person ends what cannot be seen to end. Returns the onset of a seizure that the detector should end."""
        if (pause := self._unseen_pause()) and pause.revision <= revision:
            self.notices.end("pause", pause.onset)
        seizure = self.notices.unended("seizure")
        return seizure.onset if seizure and seizure.revision <= revision and self._unresolved() else None

    @property
    def alarm(self) -> Alarm | None:
        """The seizure's alarm that stands."""
        latest = next(reversed(self.history.alarms.values()), None)
        return latest if latest and not latest.end else None

    @property
    def _heart_alone(self) -> bool:
        """Whether the source has no EEG, so that no verdict will ever come."""
        return bool(self._layout and not self._layout.rows("eeg"))

    @property
    def now(self) -> float:
        """The run's time, which for an amplifier also passes while it sends nothing."""
        if self.history.summary:
            return self.history.summary.time
        silent = self._live and "no_data" in self.history.standing
        return self.signal_end + (time.monotonic() - self._signal_at if silent else 0)

    def clock(self, at: float) -> Clock:
        """The clock that holds around a time of the run."""
        if self._live and not self.signal_end:
            return Clock(datetime.now(UTC) - timedelta(seconds=self.now))
        return self._wall.at(at) if self._live else Clock(self._layout.started if self._layout else None)

    def when(self, at: float) -> str:
        return self.clock(at).text(at)

    def status(self) -> dict[str, Any]:
        minor = ("ecg",) if self._heart_alone else ("ecg", "ecg_lead")
        faults = [fault.start for kind, fault in self.history.standing.items() if kind not in minor]
        faults.sort(key=lambda fault: fault.kind not in BLINDING)  # The banner names the first.
        headline = self.notices.unended("pause") or self.notices.unended("seizure")
        state, detail = self._state(faults, headline)
        verdict, layout, now = self._verdict, self._layout, self.now
        shown = headline if headline and state == headline.kind else None
        stale = self._stale()
        return {
            "run": self.notices.run,
            "revision": self.revision,
            "state": state,
            "detail": detail,
            "fault": faults[0].kind if faults else "no_data" if stale else "no_EEG",
            "lasted": now - shown.onset if shown and shown.run == self.notices.run else None,
            "ongoing": {n.kind: n.onset for n in self.notices.standing if n.unended and n.run == self.notices.run},
            "unacknowledged": self._sounding(faults),
            "unended": not self.history.summary and bool(self._unresolved() or self._unseen_pause()),
            "standing": [
                {"kind": notice.kind, "text": self._notice_text(notice)}
                for notice in reversed(self.notices.standing)
                if notice is not shown
            ],
            "now": now,
            "signal_end": self.signal_end,
            "stale": stale,
            "clock": self.clock(now).origin(now),
            "label": self._label,
            "live": self._live,
            "source": layout and ("Recording: " if layout.origin == "recording" else "") + layout.source,
            "heart_rate": None if stale else self.heart.at(now),
            "score": f"{score_text(verdict.score)}, threshold (dashed) {score_text(verdict.threshold)}"
            if verdict and self._judging() and not stale
            else "",
        }

    def _sounding(self, faults: list[events.FaultStart]) -> str | None:
        for kind in ("pause", "seizure"):
            if self.notices.sounds(kind):
                return kind
        new = any(self._faults_raised.get(fault_group(fault.kind), 0) > self._acknowledged for fault in faults)
        return "fault" if self.notices.sounds("outage") or (new and not self.history.summary) else None

    def _state(self, faults: list[events.FaultStart], headline: Notice | None) -> tuple[str, str]:
        """The most urgent thing that is true, and a sentence on it."""
        problems = "; ".join(fault.start.message for fault in self.history.standing.values())
        problems = problems[:1].upper() + problems[1:]
        if summary := self.history.summary:
            if error := self.history.standing.get("stopped"):
                return "stopped", f"It ended on an error: {error.start.message}"
            return "stopped" if self._live else "finished", f"{describe(summary)}. Nobody is being watched now."
        silence = time.monotonic() - self._heard_at
        begun = self._verdict or self._heart_alone
        compiling = not begun and STALLED_S < silence < COMPILING_S
        if silence > STALLED_S and not compiling:
            waited = duration_text(round(silence))
            return "lost", f"The detector has not responded for {waited}. What this page shows is old."
        if headline:
            return headline.kind, self._headline_text(headline) + (f" FAULT: {problems}." if faults else "")
        if compiling:
            return "warming", "Getting ready, which takes longer the first time. Seizures are not detected yet."
        if faults:
            blind = not self._judging() or any(fault.kind in BLINDING for fault in faults)
            return "fault", f"{problems}. {'Seizures are not being detected.' if blind else 'Detection goes on.'}"
        if begun and self._stale():
            return "fault", "No signal is coming. Seizures are not being detected."
        if self._heart_alone:
            return "fault", "There is no EEG, so seizures are not detected. Only the heart is watched."
        if not (self._verdict and self._judging()):
            return "warming", "Waiting for the first seconds of EEG. Seizures are not detected yet."
        count = len(self._verdict.scores)
        left_out = [name for name, _ in self.history.flags(self.now, self.now).left_out]
        parts = [f"{count} derivation{'s' * (count != 1)}", left_out and f"Left out: {names(left_out)}", problems]
        return "watching", " ".join(f"{part}." for part in parts if part)

    def _headline_text(self, notice: Notice) -> str:
        if notice.run != self.notices.run:
            return self._notice_text(notice)
        since = self.when(notice.onset)
        if notice.kind == "pause":
            lost = " The ECG was then lost, with NO BEAT SEEN." if self._unseen_pause() else ""
            return f"No beat since {since}.{lost}"
        start = self.history.alarms[notice.onset].start
        described = f"{start.description.rstrip('.')}.\n" if start.description else ""
        return f"{described}On {names(start.channels)}, since {since}."

    def _notice_text(self, notice: Notice) -> str:
        if notice.run != self.notices.run:
            return f"{moment_text(notice.at)}: {notice.text}"
        return f"{self.when(notice.onset)}: {notice.text}{'' if notice.unended else ' It is over.'}"

    def _stale(self) -> str:
        """Why the newest traces are not the present, if so."""
        standing = self.history.standing
        if not self.signal_end or (self.history.summary and not self._live):
            return ""
        if self.history.summary or "no_data" in standing or time.monotonic() - self._signal_at > NO_SIGNAL_S:
            return f"No signal since {self.when(self.signal_end)}. These traces are old."
        return "The detector is catching up. These traces are old." if "behind" in standing else ""

    def _judging(self) -> bool:
        return bool(self._times) and self.now - self._times[-1] <= longest_wait(np.array(self._times[-20:]))

    def _unresolved(self) -> bool:
        return bool(self.alarm and {*UNRESOLVED, "no_data"} & self.history.standing.keys())

    def _unseen_pause(self) -> Notice | None:
        """A pause of this run in which the ECG was lost."""
        unended = (n for n in self.notices.standing if (n.kind, n.run) == ("pause", self.notices.run) and n.unended)
        return next((notice for notice in unended if self._pauses[notice.onset] is not None), None)

    def flags(self, start: float, end: float) -> Flags:
        """With the derivations that had joined an alarm by the page's end."""
        flags = self.history.flags(start, end)
        during = (joined for onset, joined in self._joined.items() if self.history.alarms[onset].until(end) >= start)
        spread = {name for joined in during for name, since in joined.items() if since <= end}
        return Flags(flags.alarming | spread, flags.left_out)

    def trend(self, seconds: float | None) -> dict[str, Any]:
        """The score and the heart's rate over the last `seconds`, or else over the whole run."""
        now = self.now
        start, end = 0 if seconds is None else max(now - seconds, min(now - RECENT_S, 0)), max(now, 1)
        threshold = self._verdict.threshold if self._verdict else 0.5
        scores = trend(np.array(self._times), np.array(self._scores), threshold, self.history, start, end)
        pauses = [Band(max(onset, start), offset or end, "pause") for onset, offset in self._pauses.items()]
        return vars(scores) | {
            "bands": [*scores.bands, *(band for band in pauses if band.end >= start)],
            "heart": self.heart.between(start, end),
            "clock": self.clock(now).origin(now),
        }

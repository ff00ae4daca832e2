"""The report of a run: what was watched, what was not, and the EEG of each seizure."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from ictal import events
from ictal.events import Driver
from ictal.io.disk import rewriting
from ictal.reports.charts import Axis, Band, Chart, Line
from ictal.reports.clock import Clock
from ictal.reports.history import History
from ictal.reports.printed_eeg import FILTERS, PAGE_S, printed_pages
from ictal.reports.rendering import render
from ictal.reports.trend import Trend, blind_spans, trend
from ictal.reports.wording import alarm_text, meaning, score_text
from ictal.runs.alarms import Alarm
from ictal.runs.clip import Clip, Kind
from ictal.runs.folder import RunFolder
from ictal.runs.marks import Marks, read_marks
from ictal.spans import Span
from ictal.stream.terminal import names
from ictal.times import duration_text

_REVIEWS = {"real": "Real", "false": "False alarm", "missed": "Missed by the detector", "": "Not reviewed"}
_IN_FULL = 30
"""Later seizures get one page of EEG instead of two, so that a night of false alarms still opens."""
_LEAD_IN_S = 3
_LISTED = 100


@dataclass(frozen=True)
class Seizure:
    """An alarm, or a seizure that the watcher marked as missed."""

    onset: float
    end: float
    review: str
    clock: Clock
    alarm: Alarm | None = None
    cut_short: bool = False
    """Whether it may have gone on unseen: the run ended, or a fault blinded the detector."""

    @property
    def kind(self) -> Kind:
        return "alarm" if self.alarm else "missed"

    @property
    def text(self) -> str:
        return alarm_text(self.alarm) if self.alarm else "Marked by the watcher."

    @property
    def drivers(self) -> tuple[Driver, ...]:
        return self.alarm.start.drivers if self.alarm else ()


def write_run_report(folder: RunFolder, *, eeg: bool = True) -> Path:
    """Write the folder's report.html from what it holds, whether or not the run has ended. `eeg` is the slow part."""
    about, history, scores = folder.about(), History(folder.events()), folder.scores()
    clock, summary, times = Clock(about.started), history.summary, scores[:, 0]
    duration = summary.duration if summary else max([0, *times[-1:], *(event.time for event in history.events)])
    blind = blind_spans(times, history, duration)
    estimate = duration - sum(end - start for start, end in blind) if times.size else 0
    seizures = _seizures(history, read_marks(folder), clock, duration, blind)
    threshold = scores[-1, 2] if times.size else 0.5
    clips = folder.clips()
    html = render(
        "run.html",
        title=about.label or about.source,
        about=about,
        clock=clock,
        history=history,
        duration=duration,
        monitored=summary.monitored if summary else estimate,
        threshold=score_text(threshold) if times.size else None,
        timeline=_timeline(trend(times, scores[:, 1], threshold, history, 0, max(duration, 1)), seizures, clock),
        seizures=seizures,
        eeg=[_eeg(seizure, number, clips, history) for number, seizure in enumerate(seizures, 1) if eeg],
        left_out=Counter(f"{e.channel} ({e.reason})" for e in history.events if isinstance(e, events.ChannelOut)),
        notes=dict.fromkeys(event.message for event in history.events if isinstance(event, events.Note)),
        filters=FILTERS,
        listed=_LISTED,
        duration_text=duration_text,
        names=names,
        meaning=meaning,
        score_text=score_text,
    )
    with rewriting(folder.report) as draft:
        draft.write_bytes(html)
    return folder.report


def _seizures(history: History, marks: Marks, clock: Clock, duration: float, blind: list[Span]) -> list[Seizure]:
    found = []
    for onset, alarm in history.alarms.items():
        review = _REVIEWS[mark.verdict if (mark := marks.get(("alarm", onset))) else ""]
        end = alarm.until(duration)
        seen_to_end = alarm.end and alarm.end.reason == "ended" and not any(a - 0.1 <= end < b for a, b in blind)
        found.append(Seizure(onset, end, review, clock.set_by(alarm.start), alarm, cut_short=not seen_to_end))
    for mark in marks.values():
        if mark.verdict == "missed" and mark.end is not None:
            found.append(Seizure(mark.onset, mark.end, _REVIEWS["missed"], clock))
    return sorted(found, key=lambda seizure: seizure.onset)


def _timeline(scores: Trend, seizures: list[Seizure], clock: Clock) -> Chart:
    bands, labelled = [], -scores.end
    for number, seizure in enumerate(seizures, 1):
        bands.append(Band(seizure.onset, seizure.end, "seizure"))
        if seizure.onset - labelled > scores.end / 40:
            bands[-1], labelled = replace(bands[-1], label=str(number)), seizure.onset
    threshold = Line([0, scores.end], [scores.threshold] * 2, "guide")
    return Chart(
        "The score over the whole run",
        clock.axis(0, scores.end),
        Axis("", scores.low, scores.high, scores.ticks),
        [Line(scores.times, scores.scores, "score"), threshold] if scores.times else [],
        [*bands, *(band for band in scores.bands if band.style == "blind")],
        height_mm=34,
    )


def _eeg(seizure: Seizure, number: int, clips: list[Clip], history: History) -> tuple[str, tuple[str, ...]]:
    """The name of a seizure's clip, and its pages: the onset, then the alarm if that is late, or else what follows."""
    clip = next((clip for clip in clips if (clip.kind, clip.onset) == (seizure.kind, seizure.onset)), None)
    if clip is None:
        return "", ()
    raised = seizure.alarm.start.time if seizure.alarm else seizure.onset
    first = max(seizure.onset - _LEAD_IN_S, clip.start)
    second = min(max(first + PAGE_S, raised + 2 - PAGE_S), clip.end - PAGE_S)
    starts = (first, second) if number <= _IN_FULL and second > first + _LEAD_IN_S else (first,)
    moments = ((seizure.onset, "onset"), *([(raised, "alarm")] if seizure.alarm else []))
    flags = history.flags(raised, raised)
    try:
        pages = printed_pages(clip, clip.path.stat().st_mtime_ns, starts, moments, flags, seizure.clock)
    except (OSError, ValueError):  # One damaged clip must not cost the night's report.
        pages = ()
    return clip.path.name, pages

"""The report of a run: what was watched, what was not, and the EEG of each seizure."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ictal import events
from ictal.disk import rewriting
from ictal.ecg.rates import rate_curve
from ictal.reports.charts import Axis, Band, Chart, Line, round_up
from ictal.reports.clock import Clock
from ictal.reports.history import History
from ictal.reports.printed_eeg import FILTERS, PAGE_S, printed_pages
from ictal.reports.rendering import render_to
from ictal.reports.trend import Trend, trend
from ictal.reports.wording import REVIEWS, alarm_text, meaning, score_text
from ictal.runs.alarms import PauseAlarm, pauses
from ictal.runs.clip import Clip
from ictal.runs.findings import Finding
from ictal.runs.folder import RunFolder, best_clip
from ictal.runs.marks import Mark
from ictal.runs.night import Night, NightPart
from ictal.signals import Floats
from ictal.spans import Span, clipped, shifted, union
from ictal.stream.terminal import names
from ictal.times import duration_text

_IN_FULL = 30
"""Later seizures get one page of EEG instead of two, so that a night of false alarms still opens."""
_DRAWN = 100
"""And after this many, none. False alarms are the first to go without."""
_LEAD_IN_S = 3
_LISTED = 100

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListedSeizure:
    """A finding of this file. Its own times are the night's, which is `shift` seconds ahead of the file's."""

    number: int
    finding: Finding
    shift: float
    clock: Clock
    end_seen: bool

    @property
    def span(self) -> Span:
        return self.finding.onset - self.shift, self.finding.end - self.shift

    @property
    def raised(self) -> float | None:
        return self.finding.alarm.start.time - self.shift if self.finding.alarm else None

    @property
    def review(self) -> str:
        return REVIEWS[self.finding.review]

    @property
    def detected(self) -> Span | None:
        """The detector's own times, where the reader has moved them."""
        finding = self.finding
        own = finding.detected
        return (
            (own[0] - self.shift, own[1] - self.shift) if own and not np.allclose(own, finding.span, 0, 0.05) else None
        )


@dataclass(frozen=True)
class Drawn:
    """The figures of one seizure or pause."""

    clip: str = ""
    pages: tuple[str, ...] = ()
    heart: Chart | None = None
    left_out: bool = False
    """Whether there were too many to draw this one."""


def write_run_report(folder: RunFolder, *, eeg: bool = True) -> Path:
    """Write the folder's report.html from what it holds, whether or not the run has ended. `eeg` is the slow part."""
    night = Night.of(folder)
    marks = night.marks()
    return write_report(night, night.part_of(folder), marks, night.findings(marks), eeg=eeg)


def write_report(
    night: Night, part: NightPart, marks: Sequence[Mark], found: Sequence[Finding], *, eeg: bool = True
) -> Path:
    """The report of one file, from the marks and findings of its night."""
    folder, history, clock = part.folder, History(part.events), Clock(part.about.started)
    entries: list[ListedSeizure] = []
    for finding in found:
        if night.part_at(finding.onset) is part:
            alarm = history.alarms.get(round(finding.alarm.start.onset - part.start, 6)) if finding.alarm else None
            own_clock = clock.set_by(alarm.start, history.faults) if alarm else clock
            entries.append(ListedSeizure(len(entries) + 1, finding, part.start, own_clock, night.end_seen(finding)))
    continued = [f.span for f in found if f.is_seizure and f.onset < part.start < f.end]
    looked_through = shifted(clipped(union(m.span for m in marks if m.verdict == "clear"), part.span), -part.start)
    bands = [Band(*span, "seizure") for span in shifted(continued, -part.start)]
    bands += [Band(*pause.span(part.duration), "pause") for pause in pauses(part.events)]
    bands += [Band(*span, "blind") for span in part.not_monitored]
    scores = folder.scores()
    threshold = scores[-1, 2] if len(scores) else 0.5
    timeline = trend(scores[:, 0], scores[:, 1], threshold, history, 0, max(part.duration, 1))
    with rewriting(folder.report) as draft:
        render_to(
            draft,
            "run.html",
            title=part.about.label or part.about.source,
            part=part,
            clock=clock,
            history=history,
            threshold=score_text(threshold) if len(scores) else None,
            timeline=_timeline(timeline, entries, bands, clock),
            entries=entries,
            reviews=Counter(entry.finding.review for entry in entries),
            continued=shifted(continued, -part.start),
            looked_through=looked_through,
            pauses=pauses(part.events),
            figures=_Figures(part, history, entries, clock) if eeg else None,
            left_out=list(_left_out(history, part.duration)),
            notes=dict.fromkeys(event.message for event in history.events if isinstance(event, events.Note)),
            filters=FILTERS,
            listed=_LISTED,
            alarm_text=alarm_text,
            duration_text=duration_text,
            names=names,
            meaning=meaning,
            score_text=score_text,
        )
    return folder.report


def _timeline(scores: Trend, entries: list[ListedSeizure], others: list[Band], clock: Clock) -> Chart:
    bands, labelled = [], -scores.end
    for entry in entries:
        bands.append(Band(*entry.span, "seizure" if entry.finding.is_seizure else "false"))
        if entry.span[0] - labelled > scores.end / 40:
            bands[-1], labelled = replace(bands[-1], label=str(entry.number)), entry.span[0]
    threshold = Line([0, scores.end], [scores.threshold] * 2, "guide")
    return Chart(
        "The score over the whole run",
        clock.axis(0, scores.end),
        Axis("", scores.low, scores.high, scores.ticks),
        [Line(scores.times, scores.scores, "score"), threshold] if scores.times else [],
        [*bands, *others],
        height_mm=34,
    )


def _left_out(history: History, duration: float) -> Iterator[tuple[list[str], str, Span]]:
    """Electrodes that were left out together, why, and from when to when."""
    out: dict[str, events.ChannelOut] = {}
    together: dict[tuple[Span, str], list[str]] = {}

    def close(channel: str, time: float) -> None:
        if began := out.pop(channel, None):
            together.setdefault(((began.time, time), began.reason), []).append(channel)

    for event in history.events:
        if isinstance(event, events.ChannelOut | events.ChannelBack):
            close(event.channel, event.time)
        if isinstance(event, events.ChannelOut):
            out[event.channel] = event
    for channel in list(out):
        close(channel, duration)
    for (span, reason), channels in sorted(together.items()):
        yield channels, reason, span


class _Figures:
    """Draws each figure as the template comes to it, so that a long night's are never all in memory."""

    def __init__(self, part: NightPart, history: History, entries: list[ListedSeizure], clock: Clock) -> None:
        self._part, self._history, self._clock = part, history, clock
        self._clips = part.folder.clips()
        self._beats: Floats = part.folder.beats() if entries or pauses(part.events) else np.empty((0, 2))
        in_turn = sorted(entries, key=lambda entry: not entry.finding.is_seizure)
        self._places = {entry.number: place for place, entry in enumerate(in_turn)}

    def of_seizure(self, entry: ListedSeizure) -> Drawn:
        """The onset, then the alarm if that is late, or else what follows."""
        place, (onset, _), raised = self._places[entry.number], entry.span, entry.raised
        if place >= _DRAWN:
            return Drawn(left_out=True)
        moments = ((onset, "onset"), *([(raised, "alarm")] if raised is not None else []))
        heart = self._heart(entry.span, "seizure" if entry.finding.is_seizure else "false", entry.clock)
        return Drawn(*self._pages(moments, entry.clock, two=place < _IN_FULL), heart=heart)

    def of_pause(self, pause: PauseAlarm, number: int) -> Drawn:
        if number > _IN_FULL:
            return Drawn(left_out=True)
        span = pause.span(self._part.duration)
        moments = (
            (span[0], "last beat"),
            *([(span[1], "next beat")] if pause.end and pause.end.reason == "ended" else []),
        )
        heart = self._heart(span, "pause", self._clock)
        return Drawn(*self._pages(moments, self._clock, two=span[1] - span[0] > PAGE_S - _LEAD_IN_S), heart=heart)

    def _pages(self, moments: tuple[tuple[float, str], ...], clock: Clock, *, two: bool) -> tuple[str, tuple[str, ...]]:
        onset, later = moments[0][0], max(moments[0][0], moments[-1][0])
        clip: Clip | None = best_clip(self._clips, onset - _LEAD_IN_S, onset + 2 * PAGE_S)
        if clip is None:
            return "", ()
        first = max(onset - _LEAD_IN_S, clip.start)
        second = min(max(first + PAGE_S, later + 2 - PAGE_S), clip.end - PAGE_S)
        starts = (first, second) if two and second > first + _LEAD_IN_S else (first,)
        flags = self._history.flags(later, later)
        try:
            return clip.path.name, printed_pages(clip, starts, moments, flags, clock)
        except (OSError, ValueError):  # One damaged clip must not cost the night's report.
            logger.debug("cannot draw %s", clip.path, exc_info=True)
            return clip.path.name, ()

    def _heart(self, span: Span, style: str, clock: Clock) -> Chart | None:
        """The heart rate from two minutes before to two minutes after."""
        start, end = max(span[0] - 120, 0), min(span[1] + 120, self._part.duration)
        if not len(self._beats) or end <= start:
            return None
        times, rates = rate_curve(self._beats, start, end, step=max(1.0, (end - start) / 600))
        if not np.isfinite(rates).any():
            return None
        step = round_up(max(float(np.nanmax(rates) - np.nanmin(rates)), 30) / 3)
        low, high = float(np.nanmin(rates)) // step * step, (float(np.nanmax(rates)) // step + 1) * step
        levels = Axis("Heart, /min", low, high, [(rate, f"{rate:g}") for rate in np.arange(low, high + 1, step)])
        line = Line(times, rates, "heart")
        return Chart("The heart rate", clock.axis(start, end), levels, [line], [Band(*span, style)], height_mm=22)

"""The heart's watcher: raw ECG in; beats, pauses and lead faults out. It does no I/O and reads no clock."""

import math
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ictal.ecg.beats import HISTORY_S, STEP_S, Beat, LeadReader
from ictal.ecg.peaks import MARGIN_S
from ictal.ecg.rates import AFTER_S, PAUSE_S, heart_around, rate_at_each_beat
from ictal.events import (
    ChannelBack,
    ChannelOut,
    Event,
    FaultEnd,
    FaultStart,
    HeartPause,
    HeartPauseEnd,
    SeizureEnd,
    SeizureStart,
    Summary,
)
from ictal.signals import MIN_RATE_HZ, Beats, Chunk, Floats, Layout
from ictal.spans import Span

FAULT = "ecg_lead"
BRIDGED_S = 2.0
"""A gap up to this long counts as missing samples, so that it does not restart the wait for a pause."""


class Leads:
    """The ECG rows of one layout: their samples on an unbroken grid of under 500 Hz, and a reader for each."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.rows = layout, layout.rows("ecg")
        self.labels = [layout.channels[row].label for row in self.rows]
        self.readers: list[LeadReader] = []
        self.end = 0.0
        """The time after the last sample."""
        self._source_rate = layout.sampling_rate
        self._factor = max(1, int(layout.sampling_rate // 250))  # so many samples are averaged into one
        self._rate = layout.sampling_rate / self._factor
        self._step, self._margin = round(STEP_S * self._rate), math.ceil(MARGIN_S * self._rate)
        self._history = round(HISTORY_S * self._rate)
        self._waiting: list[Floats] = []
        self._grid: Floats = np.empty((len(self.rows), 0))  # the history, then what has not been judged
        self._missing: NDArray[np.bool_] = np.empty((len(self.rows), 0), bool)
        self._origin, self._judged, self._received = 0.0, 0, 0

    def follows(self, chunk: Chunk) -> bool:
        return bool(self._received) and chunk.start - self.end <= BRIDGED_S

    def push(self, chunk: Chunk) -> Iterator[tuple[float, float]]:
        """Bring the readers up to each step's end in turn. Yields that time, and that of the newest sample used."""
        if not self.follows(chunk):
            self._begin(chunk.start)
        elif (lost := round((chunk.start - self._origin) * self._source_rate) - self._received) > 0:
            self._add(np.full((len(self.rows), lost), np.nan))
        self._add(chunk.samples[self.rows])
        self.end = chunk.start + chunk.samples.shape[1] / self._source_rate
        return self._steps()

    def flush(self) -> Iterator[tuple[float, float]]:
        """Judge the samples that wait for later ones, which will not come."""
        if self._received:
            self._add(np.full((len(self.rows), (self._step + self._margin) * self._factor - 1), np.nan))
            yield from ((min(now, self.end), self.end) for now, _ in self._steps())
            self._received = 0

    def _begin(self, start: float) -> None:
        self._origin, self._judged, self._received, self._waiting = start, 0, 0, []
        self._grid = self._grid[:, :0]
        self.readers = self.readers or [LeadReader(self._rate, start) for _ in self.rows]
        for reader in self.readers:
            reader.resume(start)

    def _add(self, samples: Floats) -> None:
        self._waiting.append(samples)
        self._received += samples.shape[1]

    def _steps(self) -> Iterator[tuple[float, float]]:
        steps = (self._received // self._factor - self._judged - self._margin) // self._step
        if steps <= 0:
            return
        self._extend_grid()
        rate, first, stop = self._rate, self._history, self._history + steps * self._step
        # A mean of samples lies at the middle of their times.
        start = self._origin + (self._judged - first) / rate + (self._factor - 1) / 2 / self._source_rate
        lost = self._missing[:, first:stop].reshape(len(self.rows), steps, -1).sum(axis=2) / rate
        flat = np.ptp(self._grid[:, first:stop].reshape(len(self.rows), steps, -1), axis=2) == 0
        peaks = [deque(r.qrs.peaks(lead, start, first, stop)) for r, lead in zip(self.readers, self._grid, strict=True)]
        leads = list(zip(self.readers, self._grid, peaks, lost.tolist(), flat.tolist(), strict=True))
        for step in range(steps):
            self._judged += self._step
            now, reached = self._origin + self._judged / rate, first + (step + 1) * self._step
            last = start + (reached - 0.5) / rate
            for reader, lead, waiting, lost_s, is_flat in leads:
                if is_flat[step]:
                    reader.last_blind = now
                if lost_s[step] > 0.04:  # enough to hide a QRS complex
                    reader.doubt(now)
                while waiting and waiting[0].time < last:
                    reader.take(waiting.popleft())
                qrs = reader.qrs
                reader.judge(lead, reached, now)
                if reader.qrs is not qrs:  # it has gone over to another band
                    waiting.clear()
                    waiting.extend(reader.qrs.peaks(lead, start, reached, stop))
            yield now, now + self._margin / rate
        self._grid, self._missing = self._grid[:, stop - first :], self._missing[:, stop - first :]

    def _extend_grid(self) -> None:
        """Move the waiting samples to the grid. A missing one holds the last value."""
        samples = np.concatenate(self._waiting, axis=1, dtype=np.float64)
        whole = samples.shape[1] // self._factor * self._factor
        self._waiting = [samples[:, whole:]]
        new = samples[:, :whole].reshape(len(samples), -1, self._factor).mean(axis=2) if self._factor > 1 else samples
        missing = ~np.isfinite(new)
        if not self._grid.size:
            self._grid = np.where(missing[:, :1], 0, new[:, :1]).repeat(self._history, axis=1)
            self._missing = np.zeros(self._grid.shape, bool)
        self._grid, self._missing = np.hstack([self._grid, new]), np.hstack([self._missing, missing])
        if missing.any():
            latest = np.maximum.accumulate(np.isfinite(self._grid) * np.arange(self._grid.shape[1]), axis=1)
            self._grid = np.take_along_axis(self._grid, latest, axis=1)


class HeartWatcher:
    """Watches the ECG of one source. The same samples give the same beats and events, however they are cut."""

    def __init__(self) -> None:
        self._source = ""
        self._leads: Leads | None = None
        self._primary = 0  # the lead whose beats are given
        self._beats = array("d")  # time, interval, time, interval...
        self._handed_over = 0
        self._last_beat, self._unbroken = -math.inf, False
        self._now = self._reported = 0.0
        self._events: list[Event] = []
        self._pause: HeartPause | None = None
        self._pause_seen = 0.0
        self._past_pauses: deque[Span] = deque(maxlen=100)
        self._pauses = 0
        self._monitored: float | None = None
        self._fault = False
        self._left_out: set[str] = set()
        self._seizures: deque[tuple[float, SeizureEnd]] = deque()  # with the time at which each is to be summed up
        # Each seizure's onset, from the time at which it was known, and infinity from that of its end.
        self._onsets: deque[tuple[float, float]] = deque([(-math.inf, math.inf)])
        self._settled = -math.inf  # the end of the last seizure's aftermath

    def configure(self, layout: Layout) -> None:
        self._interrupt("signal_lost")
        self._source, self._primary = layout.source, 0
        self._leads = Leads(layout) if layout.rows("ecg") and layout.sampling_rate >= MIN_RATE_HZ else None
        if self._leads and self._monitored is None:
            self._monitored = 0.0

    def restart(self) -> None:
        """Forget what was learnt of the leads, after an error. The beats, the totals and a standing pause are kept."""
        self._leads = self._leads and Leads(self._leads.layout)

    def push(self, chunk: Chunk, seizure_events: Iterable[Event] = ()) -> None:
        """Take a chunk of all the source's channels, and the events that the seizure detector made of it."""
        self.note(seizure_events)
        if self._leads:
            if not self._leads.follows(chunk):
                self._interrupt("signal_lost")
            for now, time in self._leads.push(chunk):
                self._step(self._leads, now, time)

    def idle(self, time: float) -> None:
        """Time has passed without samples."""
        self._sum_up(time, wait=BRIDGED_S + STEP_S + MARGIN_S)

    def finish(self, time: float, seizure_events: Iterable[Event] = ()) -> None:
        self.note(seizure_events)
        self._interrupt("source_ended")
        self._end_aftermaths(time)
        self._sum_up(time)

    def hand_over(self) -> tuple[list[Event], Beats | None]:
        """The events since the last call, in order, and the beats, unless nothing more has been judged."""
        events, self._events = self._events, []
        if self._now == self._reported and self._handed_over == len(self._beats):
            return events, None
        new = np.array(self._beats[self._handed_over :])
        rates = rate_at_each_beat(np.array(self._beats[-16:][1::2]))[-3:]
        rates = rates[np.isfinite(rates)]
        showing = len(rates) and not self._fault and self._now - self._last_beat < PAUSE_S
        if len(self._beats) > 400_000:  # a day's beats are kept, for the longest of seizures
            del self._beats[:200_000]
        self._handed_over, self._reported = len(self._beats), self._now
        return events, Beats(new[::2], new[1::2], self._now, round(float(rates[-1]), 1) if showing else None)

    def add_totals(self, summary: Summary) -> Summary:
        monitored = None if self._monitored is None else round(self._monitored, 1)
        return replace(summary, heart_monitored=monitored, heart_pauses=self._pauses)

    def _step(self, leads: Leads, now: float, time: float) -> None:
        self._now = now
        while len(self._onsets) > 1 and self._onsets[1][0] <= time:
            self._onsets.popleft()
        for reader in leads.readers:
            reader.seizure_onset = self._onsets[0][1]
        reader = self._choose(leads.readers)
        if reader.condition == "beating" and reader.last_seen > self._last_beat:
            for beat in [beat for beat in reader.beats if beat.time > max(self._last_beat + 0.15, reader.since)]:
                self._add(beat, leads, time)
            for other in leads.readers:
                if other.condition == "pause" and sum(beat.time > now - PAUSE_S for beat in reader.beats) >= 3:
                    other.set_off("it shows no beats, while another lead does")
        if reader.condition == "pause" and all(
            now - other.last_seen >= PAUSE_S or other.condition != "beating" for other in leads.readers
        ):
            labels = [label for label, r in zip(leads.labels, leads.readers, strict=True) if r.condition == "pause"]
            self._begin_pause(max(reader.last_seen, self._last_beat), tuple(labels), time)
            self._pause_seen = reader.seen_until
        if self._fault or self._left_out or any(other.condition == "off" for other in leads.readers):
            self._name_leads(leads, time)
        if self._seizures:
            self._sum_up(time)

    def _choose(self, readers: list[LeadReader]) -> LeadReader:
        """Stay with one lead, since each has the QRS complex at its own time, until another shows the heart better."""
        if len(readers) > 1:
            rank = [(r.condition == "beating" and self._now - r.last_seen < PAUSE_S, r.seen_until) for r in readers]
            best = max(range(len(readers)), key=rank.__getitem__)
            (beating, seen), (best_beating, best_seen) = rank[self._primary], rank[best]
            if best_beating > beating or best_seen > seen + 2:
                self._primary, self._unbroken = best, False
        return readers[self._primary]

    def _add(self, beat: Beat, leads: Leads, time: float) -> None:
        since = beat.time - self._last_beat
        interval = beat.interval if self._unbroken or since < beat.interval + 0.15 else math.nan
        if interval >= PAUSE_S:  # a pause that ended within the step in which it reached its length
            self._begin_pause(beat.time - interval, (leads.labels[self._primary],), time)
        if self._pause:
            self._end_pause("ended", beat.time, time)
        elif since < PAUSE_S:
            self._monitored = (self._monitored or 0.0) + since
        self._beats.extend((beat.time, interval))
        self._last_beat, self._unbroken = beat.time, True

    def _begin_pause(self, onset: float, channels: tuple[str, ...], time: float) -> None:
        if not self._pause:
            self._pause = HeartPause(source=self._source, time=round(time, 6), onset=round(onset, 3), channels=channels)
            self._pauses += 1
            self._events.append(self._pause)

    def _end_pause(self, reason: Literal["ended", "signal_lost", "source_ended"], offset: float, time: float) -> None:
        if pause := self._pause:
            self._pause, onset, offset = None, pause.onset, round(offset, 3)
            self._monitored = (self._monitored or 0.0) + offset - onset
            self._past_pauses.append((onset, offset))
            self._events.append(
                HeartPauseEnd(source=self._source, time=round(time, 6), reason=reason, onset=onset, offset=offset)
            )

    def _name_leads(self, leads: Leads, time: float) -> None:
        """A fault while every lead is off; otherwise each lead that is off is left out."""
        source, time = self._source, round(time, 6)
        off = {label: r.cause for label, r in zip(leads.labels, leads.readers, strict=True) if r.condition == "off"}
        if all(reader.condition == "off" for reader in leads.readers):
            if not self._fault:
                self._end_pause("signal_lost", self._pause_seen, time)
                causes = "; ".join(f"lead {label} is off: {cause}" for label, cause in off.items())
                message = f"{causes}. No beat can be seen, so check the patient and the electrodes"
                self._events.append(FaultStart(source=source, time=time, kind=FAULT, message=message))
                self._fault, self._unbroken = True, False
            return
        if self._fault:
            if not any(reader.condition in ("beating", "pause") for reader in leads.readers):
                return
            self._fault = False
            message = "the ECG can be read again, and shows no beat" if self._pause else "the ECG shows beats again"
            self._events.append(FaultEnd(source=source, time=time, kind=FAULT, message=message))
        for label in sorted(off.keys() - self._left_out):
            self._events.append(ChannelOut(source=source, time=time, channel=label, reason=off[label]))
        beating = {label for label, r in zip(leads.labels, leads.readers, strict=True) if r.condition == "beating"}
        for label in sorted(self._left_out & beating):
            self._events.append(ChannelBack(source=source, time=time, channel=label))
        self._left_out = (self._left_out - beating) | off.keys()

    def _interrupt(self, reason: Literal["signal_lost", "source_ended"]) -> None:
        if self._leads:
            for now, time in self._leads.flush():
                self._step(self._leads, now, time)
            self._end_pause(reason, self._pause_seen, self._leads.end)

    def note(self, events: Iterable[Event]) -> None:
        """Take the seizure detector's events."""
        if self._monitored is None:  # the source has had no ECG
            return
        for event in events:
            if isinstance(event, SeizureStart):
                self._onsets.append((event.time, event.onset))
                self._end_aftermaths(event.time)
            elif isinstance(event, SeizureEnd):
                self._onsets.append((event.time, math.inf))
                self._seizures.append((max(event.time, event.offset + AFTER_S), event))

    def _end_aftermaths(self, time: float) -> None:
        """Have the seizures that wait summed up by `time`."""
        self._seizures = deque((min(due, time), seizure) for due, seizure in self._seizures)

    def _sum_up(self, time: float, wait: float = 0.0) -> None:
        while self._seizures and self._seizures[0][0] + wait <= time:
            _, seizure = self._seizures.popleft()
            pauses = [*self._past_pauses, *([(self._pause.onset, self._pause_seen)] if self._pause else [])]
            beats = np.array(self._beats).reshape(-1, 2)
            self._events.append(heart_around(seizure, beats, round(time, 6), self._settled, pauses))
            self._settled = seizure.offset + AFTER_S

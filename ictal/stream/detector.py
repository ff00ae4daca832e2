"""The detector: samples in, events out. It does no I/O and reads no clock."""

import math
from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from ictal import events
from ictal.errors import InputError
from ictal.events import Event, Verdict
from ictal.features import quality
from ictal.features.channels import assign_roles
from ictal.model.recipe import Model, Sensitivity
from ictal.signals import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, Channel
from ictal.stream.alarm import Alarm
from ictal.stream.measurer import Gap, Hops, Measurer
from ictal.stream.scorer import Scored, Scorer

REMINDER_S = 300
_NOTED_GAP_S = 0.1  # a shorter dropout is bridged without a word
_ONSET_SCORE = 0.5  # of the threshold: a seizure is dated from when its score last rose past this


def eeg_channels(sampling_rate: float, channels: Sequence[str | Channel], source: str) -> dict[int, str]:
    """The label of each EEG row, if the detector can watch such a source."""
    named = f"{source}: " if source else ""
    if not MIN_RATE_HZ <= sampling_rate <= MAX_RATE_HZ:
        raise InputError(f"{named}EEG at {sampling_rate:g} Hz cannot be watched; use {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz")
    if len(channels) > MAX_CHANNELS:
        raise InputError(f"{named}{len(channels)} channels are too many; use at most {MAX_CHANNELS}")
    labels = [channel.label if isinstance(channel, Channel) else channel for channel in channels]
    roles = [c.role if isinstance(c, Channel) else role for c, role in zip(channels, assign_roles(labels), strict=True)]
    if "eeg" not in roles:
        raise InputError(f"{named}no EEG channel among {', '.join(labels) or 'none'}; name them with --eeg")
    return {row: label for row, label in enumerate(labels) if roles[row] == "eeg"}


class Detector:
    """Watches one source. The same samples give the same events, however they are cut into chunks.

    `channels` has a label or a `Channel` for each row of a chunk; rows that are not EEG are passed over.
    """

    def __init__(
        self,
        model: Model,
        sampling_rate: float,
        channels: Sequence[str | Channel],
        *,
        source: str = "",
        sensitivity: Sensitivity = "normal",
    ) -> None:
        if sensitivity not in get_args(Sensitivity):
            raise InputError(f"sensitivity {sensitivity!r} is unknown; use low, normal or high")
        self.model, self.source = model, source
        self.threshold: float = getattr(model.thresholds, sensitivity)
        self.verdicts: list[Verdict] = []
        """The judgements of the windows that the last `push` completed."""
        self._alarm = Alarm(self.threshold, model.alarm)
        self._events: list[Event] = []
        self._faults: set[str] = set()
        self._left_out: set[str] = set()
        self._seizures = 0
        self._onset = self._remind_at = self._monitored = self._covered_to = 0.0
        self._rising_since: float | None = None
        self._finished = False
        self._attach(sampling_rate, channels, start=0.0)

    @property
    def derivations(self) -> tuple[str, ...]:
        return self._measurer.derivations

    def reconfigure(self, sampling_rate: float, channels: Sequence[str | Channel]) -> None:
        """The amplifier has changed. The window fills again; a standing alarm and the totals are kept."""
        self._attach(sampling_rate, channels, start=self._measurer.end)

    def push(self, chunk: ArrayLike, start: float | None = None) -> list[Event]:
        """Take the next `(channels, samples)` in microvolts. `start`, in seconds, tells of a gap before them."""
        samples = np.atleast_2d(chunk)
        if self._finished:
            raise InputError("this detector has finished; make a new one for more samples")
        if samples.ndim != 2 or len(samples) != self._width or samples.dtype.kind not in "fiu":
            found = f"{samples.shape} of {samples.dtype}"
            raise InputError(f"a chunk must be ({self._width} channels, samples) of numbers, not {found}")
        if start is not None and not math.isfinite(start):
            raise InputError(f"a chunk cannot start at {start} s; give seconds from the first sample, or None")
        self.verdicts = []
        for step in self._measurer.push(samples[self._rows], start):
            if isinstance(step, Gap):
                self._note_gap(step)
            else:
                self._judge(step)
        return self._hand_over()

    def finish(self, time: float | None = None) -> list[Event]:
        """End the source, at `time` if that is after its last sample. The summary comes last."""
        if self._finished:
            return []
        self._finished, self.verdicts = True, []
        duration = round(max(self._measurer.end, time or 0.0), 6)
        if self._alarm.on:
            self._end_seizure(duration, "source_ended")
        if not self._monitored and "bad_signal" not in self._faults:
            message = f"not monitored: it takes {self.model.recipe.window_s:.1f} s of unbroken signal to judge"
            self._start_fault(duration, "too_short", message)
        summary = events.Summary(
            source=self.source,
            time=duration,
            duration=duration,
            monitored=min(round(self._monitored, 6), duration),
            seizures=self._seizures,
            channels=self.derivations,
        )
        return [*self._hand_over(), summary]

    def _attach(self, sampling_rate: float, channels: Sequence[str | Channel], start: float) -> None:
        eeg = eeg_channels(sampling_rate, channels, self.source)
        self._rows, self._width, self._sample_s = list(eeg), len(channels), 1 / sampling_rate
        self._measurer = Measurer(self.model.recipe, sampling_rate, list(eeg.values()), start)
        self._scorer = Scorer(self.model, len(self.derivations), self._alarm)
        self._trouble: list[int] = []
        self._covered_to = start
        self._bridged: list[Gap] = []

    def _hand_over(self) -> list[Event]:
        handed, self._events = self._events, []
        return handed

    def _start_fault(self, time: float, kind: str, message: str) -> None:
        if kind not in self._faults:
            self._faults.add(kind)
            self._events.append(events.FaultStart(source=self.source, time=time, kind=kind, message=message))

    def _end_fault(self, time: float, kind: str, message: str) -> None:
        if kind in self._faults:
            self._faults.remove(kind)
            self._events.append(events.FaultEnd(source=self.source, time=time, kind=kind, message=message))

    def _note_gap(self, gap: Gap) -> None:
        lost = f"{gap.end - gap.start:.1f} s of signal are missing"
        if not gap.bridged:
            self._covered_to, self._rising_since, self._bridged = gap.end, None, []
            self._start_fault(gap.start, "gap", f"{lost}; detection resumes when a window has filled")
            return
        self._bridged.append(gap)
        if gap.end - gap.start >= _NOTED_GAP_S and "gap" not in self._faults:
            self._start_fault(gap.start, "gap", lost)
            self._end_fault(gap.start, "gap", "the dropout was bridged, and detection goes on")

    def _judge(self, hops: Hops) -> None:
        steps = zip(
            hops.times.tolist(), hops.whole, hops.trouble.tolist(), self._scorer.push(hops.measures), strict=True
        )
        for time, whole, trouble, scored in steps:
            if trouble != self._trouble:
                self._name_electrodes(time, trouble)
            if whole:
                self._end_fault(time, "gap", "a window has filled, and detection has resumed")
            if not math.isnan(scored.score):
                self._end_fault(time, "bad_signal", "the signal is usable again")
                self._cover(time + self._sample_s)
                self._decide(time, scored)
            elif whole or all(trouble):
                reasons = ", ".join(sorted({quality.REASONS[code] for code in trouble if code})) or "all alike"
                self._start_fault(time, "bad_signal", f"no EEG channel is usable ({reasons}); check the electrodes")
                self._covered_to, self._bridged = time + self._sample_s, []
            if self._alarm.on and time >= self._remind_at:
                self._remind_at = time + REMINDER_S
                self._events.append(events.SeizureOngoing(source=self.source, time=time, onset=self._onset))

    def _name_electrodes(self, time: float, trouble: list[int]) -> None:
        out = {name: code for name, code in zip(self._measurer.electrodes, trouble, strict=True) if code}
        for name in sorted(self._left_out - out.keys()):
            self._events.append(events.ChannelBack(source=self.source, time=time, channel=name))
        for name in sorted(out.keys() - self._left_out):
            reason = quality.REASONS[out[name]]
            self._events.append(events.ChannelOut(source=self.source, time=time, channel=name, reason=reason))
        self._left_out, self._trouble = set(out), trouble

    def _cover(self, end: float) -> None:
        """Count the time since the last judgement or fault as monitored, dropouts aside."""
        lost = sum(min(gap.end, end) - max(gap.start, self._covered_to) for gap in self._bridged)
        self._monitored += end - self._covered_to - lost
        self._covered_to, self._bridged = end, [gap for gap in self._bridged if gap.end > end]

    def _decide(self, time: float, scored: Scored) -> None:
        if scored.score < _ONSET_SCORE * self.threshold:
            self._rising_since = None
        elif self._rising_since is None:
            self._rising_since = time
        scores = {n: s for n, s in zip(self.derivations, scored.scores.tolist(), strict=True) if not math.isnan(s)}
        if self._alarm.step(time, scored.score):
            if self._alarm.on:
                self._start_seizure(time, scored, scores)
            else:
                self._end_seizure(time, "ended")
        self.verdicts.append(Verdict(time, scored.score, self.threshold, self._alarm.on, scores))

    def _start_seizure(self, time: float, scored: Scored, scores: dict[str, float]) -> None:
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        self._seizures += 1
        self._onset = max((self._rising_since or time) - self.model.recipe.lag_s, 0.0)
        self._remind_at = self._onset + REMINDER_S
        self._events.append(
            events.SeizureStart(
                source=self.source,
                time=time,
                onset=self._onset,
                channels=(ranked[0], *(name for name in ranked[1:] if scores[name] >= self.threshold)),
                score=scored.score,
                drivers=self.model.classifier.drivers(scored.inputs[self.derivations.index(ranked[0])]),
            )
        )

    def _end_seizure(self, time: float, reason: events.EndReason) -> None:
        still_active = not self._covered_to - self._alarm.last_active > self.model.recipe.hop_s
        offset = self._covered_to if still_active else self._alarm.last_active
        self._events.append(
            events.SeizureEnd(source=self.source, time=time, reason=reason, onset=self._onset, offset=min(offset, time))
        )

"""From measured hops to events: alarms, faults, electrodes left out, and the time monitored."""

import math

from ictal import events
from ictal.events import Event, Verdict
from ictal.features import quality
from ictal.model.recipe import Model
from ictal.stream.alarm import Alarm
from ictal.stream.measurer import Gap, Hops, Setup
from ictal.stream.scorer import Scored, Scorer

REMINDER_S = 300
_NOTED_GAP_S = 0.1  # a shorter dropout is bridged without a word
_ONSET_SCORE = 0.5  # of the threshold: a seizure is dated from when its score last rose past this


class Judge:
    """The part of the detector that needs a classifier. Cross-validation feeds it from the cache."""

    def __init__(self, model: Model, threshold: float, source: str, setup: Setup) -> None:
        self.model, self.threshold, self.source = model, threshold, source
        self._alarm = Alarm(threshold, model.alarm)
        self._events: list[Event] = []
        self._verdicts: list[Verdict] = []
        self._faults: set[str] = set()
        self._left_out: set[str] = set()
        self._seizures = 0
        self._onset = self._remind_at = self._monitored = 0.0
        self.attach(setup)

    def attach(self, setup: Setup) -> None:
        """Judge other channels from now on. A standing alarm and the totals are kept."""
        self._setup, self._scorer = setup, Scorer(self.model, len(setup.derivations))
        self._trouble: list[int] = []
        self._bridged: list[Gap] = []
        self._covered_to = setup.start
        self._rising_since: float | None = None

    def take(self, step: Hops | Gap) -> None:
        if isinstance(step, Gap):
            self._note_gap(step)
        else:
            self._judge(step)

    def finish(self, duration: float) -> None:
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
            channels=self._setup.derivations,
        )
        self._events.append(summary)

    def hand_over(self) -> tuple[list[Event], list[Verdict]]:
        """What has been decided since the last call."""
        decided = self._events, self._verdicts
        self._events, self._verdicts = [], []
        return decided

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
            hops.times.tolist(),
            hops.whole,
            hops.trouble.tolist(),
            self._scorer.push(hops.measures, self._alarm),
            strict=True,
        )
        for time, whole, trouble, scored in steps:
            if trouble != self._trouble:
                self._name_electrodes(time, trouble)
            if whole:
                self._end_fault(time, "gap", "a window has filled, and detection has resumed")
            if not math.isnan(scored.score):
                self._end_fault(time, "bad_signal", "the signal is usable again")
                self._cover(time + self._setup.sample_s)
                self._decide(time, scored)
            elif whole or all(trouble):
                reasons = ", ".join(sorted({quality.REASONS[code] for code in trouble if code})) or "all alike"
                self._start_fault(time, "bad_signal", f"no EEG channel is usable ({reasons}); check the electrodes")
                self._covered_to, self._bridged = time + self._setup.sample_s, []
            if self._alarm.on and time >= self._remind_at:
                self._remind_at = time + REMINDER_S
                self._events.append(events.SeizureOngoing(source=self.source, time=time, onset=self._onset))

    def _name_electrodes(self, time: float, trouble: list[int]) -> None:
        out = {name: code for name, code in zip(self._setup.electrodes, trouble, strict=True) if code}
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
        scores = {
            n: s for n, s in zip(self._setup.derivations, scored.scores.tolist(), strict=True) if not math.isnan(s)
        }
        if self._alarm.step(time, scored.score):
            if self._alarm.on:
                self._start_seizure(time, scored, scores)
            else:
                self._end_seizure(time, "ended")
        self._verdicts.append(Verdict(time, scored.score, self.threshold, self._alarm.on, scores))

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
                drivers=self.model.classifier.drivers(scored.inputs[self._setup.derivations.index(ranked[0])]),
            )
        )

    def _end_seizure(self, time: float, reason: events.EndReason) -> None:
        still_active = self._covered_to - self._alarm.last_active < self.model.recipe.hop_s
        offset = self._covered_to if still_active else self._alarm.last_active
        self._events.append(
            events.SeizureEnd(source=self.source, time=time, reason=reason, onset=self._onset, offset=min(offset, time))
        )

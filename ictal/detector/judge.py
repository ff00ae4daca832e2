"""From measured hops to events: alarms, faults, electrodes left out, and the time monitored."""

import math

from ictal import events
from ictal.detector.alarm import Alarm
from ictal.detector.measurer import Gap, Hops, Setup
from ictal.detector.scorer import Scored, Scorer
from ictal.events import Event, Verdict
from ictal.features import quality
from ictal.model.recipe import Model
from ictal.signals import Floats

REMINDER_S = 300
_NOTED_LOSS_S = 0.1  # a shorter dropout is bridged without a word
_ONSET_SCORE = 0.5  # of the threshold: a seizure is dated from when its score last rose past this
_REFILLING = "detection resumes when a window has filled"


class Judge:
    """The part of the detector that needs a classifier. Cross-validation feeds it from the cache."""

    def __init__(self, model: Model, threshold: float, source: str, setup: Setup) -> None:
        self.model, self.threshold, self.source = model, threshold, source
        self._alarm = Alarm(threshold, model.alarm)
        self._events: list[Event] = []
        self._verdicts: list[Verdict] = []
        self._inputs: list[Floats] = []
        self.inputs: list[Floats] = []
        """What the classifier saw, for each verdict of the last `hand_over`."""
        self._faults: set[str] = set()
        self._left_out: dict[str, str] = {}
        self._reference: str | None = None
        self._seizures = 0
        self._onset = self._offset = self._remind_at = self._monitored = 0.0
        self._setup, self._scorer = setup, Scorer(model, setup.derivations)
        self._trouble: list[int] = []
        self._covered_to, self._bridged_to = setup.start, -math.inf
        self._lost = 0.0  # seconds since `_covered_to`
        self._rising_since: float | None = None
        self._changed = False

    def attach(self, setup: Setup) -> None:
        """Judge another amplifier's signal. A standing alarm and the totals are kept, and baselines that still fit."""
        if setup.derivations != self._setup.derivations:
            self._scorer = Scorer(self.model, setup.derivations)
        self._setup, self._trouble, self._changed = setup, [], True
        self._skip_to(setup.start)

    def take(self, step: Hops | Gap) -> None:
        if isinstance(step, Gap):
            self._note_gap(step)
        else:
            self._judge(step)

    def finish(self, duration: float) -> None:
        if self._alarm.on:
            self._end_seizure(duration, "source_ended")
        if not self._monitored and "bad_signal" not in self._faults:
            message = f"not monitored: it takes {self.model.recipe.shortest_s:.1f} s of unbroken signal to judge"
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
        self._events, self._verdicts, self._inputs, self.inputs = [], [], [], self._inputs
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
        if gap.mended == "restarted":
            self._skip_to(gap.end)
            self._start_fault(gap.start, "gap", f"{lost}; {_REFILLING}")
            return
        self._bridged_to = gap.end
        if gap.end - gap.start >= _NOTED_LOSS_S and "gap" not in self._faults:
            self._start_fault(gap.start, "gap", lost)
            self._end_fault(gap.start, "gap", "the dropout was bridged, and detection goes on")

    def _judge(self, hops: Hops) -> None:
        if self._changed:
            self._changed = False
            self._start_fault(self._setup.start, "gap", f"the amplifier has changed; {_REFILLING}")
        steps = zip(
            hops.times.tolist(),
            hops.ready,
            hops.lost.tolist(),
            hops.trouble.tolist(),
            self._scorer.push(hops.measures, self._alarm),
            strict=True,
        )
        for time, whole, lost, trouble, scored in steps:
            if trouble != self._trouble:
                self._name_electrodes(time, trouble)
            if whole:
                self._end_fault(time, "gap", "a window has filled, and detection has resumed")
            self._check_signal(time, whole, lost, judged=not math.isnan(scored.score))
            if not math.isnan(scored.score):
                self._decide(time, scored)
            if self._alarm.on and time >= self._remind_at:
                self._remind_at = time + REMINDER_S
                self._events.append(events.SeizureOngoing(source=self.source, time=time, onset=self._onset))

    def _check_signal(self, time: float, whole: bool, lost: float, *, judged: bool) -> None:
        """Keep the `bad_signal` fault and the time monitored."""
        end = time + self._setup.sample_s
        self._lost += lost
        if not judged and (whole or all(self._trouble)):
            reasons = ", ".join(sorted(set(self._left_out.values()))) or "all alike"
            self._start_fault(time, "bad_signal", f"no EEG channel is usable ({reasons}); check the electrodes")
            self._skip_to(end)
        elif lost >= _NOTED_LOSS_S and self._bridged_to < end - self.model.recipe.hop_s:
            self._start_fault(time, "bad_signal", "samples arrive with no values (NaN); check the amplifier")
        else:
            self._end_fault(time, "bad_signal", "the signal is usable again")
        if judged:
            self._monitored += end - self._covered_to - self._lost
            self._covered_to, self._lost = end, 0.0

    def _skip_to(self, time: float) -> None:
        """What lies between the last judgement and `time` was not monitored."""
        self._covered_to, self._lost, self._rising_since = time, 0.0, None

    def _name_electrodes(self, time: float, trouble: list[int]) -> None:
        codes = dict(zip(self._setup.electrodes, trouble, strict=True))
        out = {name: quality.REASONS[code] for name, code in codes.items() if code in quality.REASONS}
        for name in sorted(self._left_out.keys() - out.keys()):
            self._events.append(events.ChannelBack(source=self.source, time=time, channel=name))
        for name in sorted(out.keys() - self._left_out.keys()):
            self._events.append(events.ChannelOut(source=self.source, time=time, channel=name, reason=out[name]))
        reference = next((name for name, code in codes.items() if code == quality.REFERENCE), None)
        if reference not in (None, self._reference):
            message = f"{reference} is flat from the start, so it is taken for the reference; if it is not, check it"
            self._events.append(events.Note(source=self.source, time=time, message=message))
        self._left_out, self._reference, self._trouble = out, reference, trouble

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
        self._inputs.append(scored.inputs)

    def _start_seizure(self, time: float, scored: Scored, scores: dict[str, float]) -> None:
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        self._seizures += 1
        self._onset = max((self._rising_since or time) - self.model.recipe.lag_s, self._offset)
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
        self._offset = min(self._covered_to if still_active else self._alarm.last_active, time)
        self._rising_since = None
        self._events.append(
            events.SeizureEnd(source=self.source, time=time, reason=reason, onset=self._onset, offset=self._offset)
        )

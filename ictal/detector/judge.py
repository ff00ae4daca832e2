"""Turn each hop's measures into verdicts and events."""

import math
from collections import deque
from collections.abc import Iterator

from ictal import events, spans
from ictal.detector import timing
from ictal.detector.alarm import AlarmState
from ictal.detector.description import describe
from ictal.detector.faults import Faults, SignalWatch
from ictal.detector.measurer import Gap, Hops, Setup
from ictal.detector.patient import rows_of
from ictal.detector.scorer import Scored, Scorer
from ictal.detector.standing import REMINDER_S, SECOND_LOOK_S, SecondLook, StandingAlarm
from ictal.events import Event, Verdict
from ictal.model.recipe import Model
from ictal.signals import Floats

_AFTER_DISMISSAL_S = 90
_REMEMBERED_HOPS = 4000  # of a longer alarm, only the first estimate of the onset is left


class Judge:
    """Decides on alarms and faults. It takes a `Measurer`'s steps, which training reads from a cache."""

    def __init__(self, model: Model, threshold: float, source: str, setup: Setup) -> None:
        self.model, self.threshold, self.source = model, threshold, source
        self.scored: dict[float, Scored] = {}
        """By time, what lay behind the verdicts of the last `hand_over`, and the hops between them that had none."""
        self._events: list[Event] = []
        self._verdicts: list[Verdict] = []
        self._scored: dict[float, Scored] = {}
        self._faults = Faults(source, lambda event: self._events.append(event))
        self._signal = SignalWatch(model.recipe, setup, self._faults)
        self._setup, self._scorer = setup, Scorer(model, setup.derivations)
        self._scores: Iterator[Scored] = iter(())
        self._trigger = AlarmState(threshold, model.alarm)
        self._standing: StandingAlarm | None = None
        self._second_look: SecondLook | None = None
        self._history: deque[timing.Moment] = deque(maxlen=_REMEMBERED_HOPS)
        self._alarms = self._seizures = self._judged_hops = 0
        self._raised_at = self._last_offset = 0.0
        self._check_montage(setup)

    def attach(self, setup: Setup) -> None:
        """Judge another amplifier's signal. A standing alarm and the totals are kept, and baselines that still fit."""
        if setup.derivations != self._setup.derivations:
            self._scorer, self._second_look = Scorer(self.model, setup.derivations), None
            self._history.clear()
            self._check_montage(setup)
            if self._standing:
                self._standing.lose_montage()
        self._setup = setup
        self._signal.attach(setup)

    def take(self, step: Hops | Gap) -> None:
        if isinstance(step, Gap):
            self._signal.gap(step)
            return
        if self._second_look:
            self._second_look.scores = None
        columns = step.times.tolist(), step.ready.tolist(), step.lost.tolist(), step.codes.tolist()
        self._scores = self._scorer.push(step)
        for hop, (time, ready, lost, codes) in enumerate(zip(*columns, strict=True)):
            scored = next(self._scores)
            scores = self._named(scored)
            self._signal.hop(time, ready, lost, codes, len(scores))
            self._decide(time, scored, step, hop)
            if scores:
                self._verdicts.append(Verdict(time, scored.score, self.threshold, bool(self._standing), scores))
                self._judged_hops += 1
            if self._judged_hops:
                self._scored[time] = scored

    def end_alarm(self, time: float) -> None:
        """A person has ended the alarm, so what the EEG shows may be taken as usual."""
        if not self._standing:
            return
        look = self._second_look
        self._close(time, "dismissed")
        if look and not look.alarm.on:
            self._scorer, self._trigger = look.scorer, look.alarm
        elif self._trigger.on:  # Until the score falls, only a second look can raise another alarm.
            self._second_look = look or SecondLook(self.model, self.threshold, self._setup.derivations, time)
            self._second_look.ready_at = min(self._second_look.ready_at, time + _AFTER_DISMISSAL_S)
        self._scorer.frozen = False

    def finish(self, duration: float) -> None:
        self._close(duration, "source_ended")
        not_monitored = self._signal.finish(duration)
        if not self._alarms and 0 < self._judged_hops <= 2 * (self.model.alarm.smoothing - 1):
            message = "the recording ended before this model's score had time to rise, so a seizure may be missed"
            message += "; give longer recordings, or train a model on segments of this length"
            self._events.append(events.Note(source=self.source, time=duration, message=message))
        summary = events.Summary(
            source=self.source,
            time=duration,
            duration=duration,
            monitored=round(duration - spans.total(not_monitored), 6),
            seizures=self._seizures,
            channels=self._setup.derivations,
            alarms=self._alarms,
            not_monitored=not_monitored,
            not_watched=self._setup.not_watched,
        )
        self._events.append(summary)

    def hand_over(self) -> tuple[list[Event], list[Verdict]]:
        """What has been decided since the last call."""
        decided = self._events, self._verdicts
        self._events, self._verdicts, self._scored, self.scored = [], [], {}, self._scored
        return decided

    def _check_montage(self, setup: Setup) -> None:
        if (patient := self.model.patient) and not rows_of(patient.derivations, setup.derivations):
            missing = [name for name in patient.derivations if not rows_of([name], setup.derivations)]
            named = ", ".join(missing[:4]) + (f" and {len(missing) - 4} more" if len(missing) > 4 else "")
            message = f"the model was fitted to a patient on another montage, with {named}; it falls back to its base"
            self._events.append(events.Note(source=self.source, time=setup.start, message=message))

    def _named(self, scored: Scored) -> dict[str, float]:
        pairs = zip(self._setup.derivations, scored.scores.tolist(), strict=True)
        return {name: score for name, score in pairs if score == score}  # NaN alone differs from itself

    def _decide(self, time: float, scored: Scored, hops: Hops, hop: int) -> None:
        self._history.append(timing.Moment(time, scored.score, hops.powers[hop]))
        rose = not math.isnan(scored.score) and self._trigger.step(time, scored.score) and self._trigger.on
        if self._standing and rose and not self._standing.can_be_seen(scored, hops.powers[hop]):
            self._close(time, "evidence_lost")
        if not self._standing and rose:
            self._open(time, scored, hops, hop)
        if self._standing:
            self._follow(self._standing, time, scored, hops.powers[hop])
        if self._second_look or (self._is_held_up() and time - self._raised_at >= SECOND_LOOK_S):
            self._look_again(time, hops, hop)
        if (look := self._second_look) and not (self._standing or self._trigger.on):
            self._second_look = None
            # A background that outlasted a dismissal would go on raising alarms against what is left of the old one.
            if time >= look.ready_at and look.scores and not look.alarm.on:
                self._scorer, self._trigger, self._scores = look.scorer, look.alarm, look.scores
        self._scorer.frozen = bool(self._standing) and self._trigger.on

    def _is_held_up(self) -> bool:
        """Whether the EEG itself keeps the score or the alarm up, so that a further seizure could not raise one."""
        return self._trigger.on or (bool(self._standing) and "evidence_lost" not in self._faults)

    def _follow(self, alarm: StandingAlarm, time: float, scored: Scored, powers: Floats) -> None:
        if not alarm.step(time, scored, powers):
            self._faults.end(time, "evidence_lost", "the seizure's course can be seen again")
        elif not math.isnan(scored.score) or "bad_signal" in self._faults:
            message = "the EEG that showed the seizure is lost, so it may still be going on; the alarm stands"
            self._faults.start(time, "evidence_lost", f"{message} until that EEG is back or a person ends it")
        if not alarm.on:
            self._close(time, "ended")
        elif time >= alarm.remind_at:
            alarm.remind_at = time + REMINDER_S
            self._events.append(events.SeizureOngoing(source=self.source, time=time, onset=alarm.start.onset))

    def _look_again(self, time: float, hops: Hops, hop: int) -> None:
        look = self._second_look = self._second_look or SecondLook(
            self.model, self.threshold, self._setup.derivations, time
        )
        look.scores = look.scores or look.scorer.push(hops, hop)
        if look.step(time, (fresh := next(look.scores)).score):
            self._close(time, "evidence_lost", until=round(time - self.model.recipe.lag_s, 3))
            self._second_look = look
            self._open(time, fresh, hops, hop)
        elif self._standing and time >= look.ready_at:
            message = "the EEG has not returned to what it was: the seizure goes on, or the background has changed"
            self._faults.start(time, "prolonged", f"{message}. Check the patient, and end the alarm if all is well")

    def _open(self, time: float, scored: Scored, hops: Hops, hop: int) -> None:
        scores, recipe = self._named(scored), self.model.recipe
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        channels = (ranked[0], *(name for name in ranked[1:] if scores[name] >= self.threshold))
        rows = [self._setup.derivations.index(name) for name in channels]
        onset = max(timing.onset(self._history, self.threshold, recipe, self._last_offset), self._last_offset)
        contrast = timing.contrast(self._history, onset)
        start = events.SeizureStart(
            source=self.source,
            time=time,
            onset=onset,
            channels=channels,
            score=scored.score,
            drivers=self.model.classifier.drivers(scored.inputs[rows[0]], but=recipe.input_set.of_setup),
            description=describe(hops.recent(hop), recipe.sampling_rate, contrast, self._setup.derivations, rows),
        )
        self._standing = StandingAlarm(start, AlarmState(self.threshold, self.model.alarm), contrast)
        self._alarms, self._raised_at = self._alarms + 1, time
        self._events.append(start)

    def _close(self, time: float, reason: events.EndReason, until: float = math.inf) -> None:
        if not (alarm := self._standing):
            return
        recipe = self.model.recipe
        cut_off = reason == "source_ended" and time - alarm.last_seen < 2 * recipe.hop_s
        found = timing.seizures(
            self._history, alarm.start.time, self.threshold, recipe, self._last_offset, cut_off=cut_off
        )
        found = [span for span in spans.union(found, recipe.hop_s) if span[1] > alarm.start.onset]
        if not found or (alarm.outlasted_score and alarm.last_seen - found[-1][1] > self.model.alarm.quiet_s):
            found = [(alarm.start.onset, alarm.last_seen)]
        found = spans.clipped(found, (self._last_offset, min(time, until))) or [(alarm.start.onset, time)]
        if cut_off and time - found[-1][1] < 2 * recipe.hop_s:
            found[-1] = (found[-1][0], time)
        self._standing, self._second_look = None, None
        self._last_offset, self._seizures = found[-1][1], self._seizures + len(found)
        self._events.append(
            events.SeizureEnd(
                source=self.source,
                time=time,
                reason=reason,
                onset=alarm.start.onset,
                offset=self._last_offset,
                seizures=tuple(found),
            )
        )
        if reason != "source_ended":
            self._faults.end(time, "evidence_lost", "that alarm has been closed")
        if reason in ("ended", "dismissed"):
            self._faults.end(time, "prolonged", "the alarm is over")

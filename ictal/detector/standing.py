"""An alarm while it stands: whether its seizure can be seen to end, and whether a further one begins."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from ictal.detector.alarm import AlarmState
from ictal.detector.scorer import Scored, Scorer
from ictal.detector.timing import Contrast
from ictal.events import SeizureStart
from ictal.features.bands import levels
from ictal.model.recipe import Model
from ictal.signals import Floats

REMINDER_S = 300
SECOND_LOOK_S = 300
_EVIDENCE_HOPS = 30  # how long a derivation is remembered for having shown the seizure
_LOST_SHARE = 1 / 3  # of that evidence, on derivations that cannot be judged, forbids an all-clear
_SILENT_UV, _SILENT_SHARE = 2.5, 0.2  # of its usual size: an amplifier's noise, with no electrode behind it
_YOUNG_HOPS = 30  # with less EEG before the onset, the baseline is partly made of the seizure
_PATTERN_HOPS, _PATTERN_LEFT = 5, 0.5


class StandingAlarm:
    """Falls only when the derivations that showed the seizure are seen to have stopped."""

    def __init__(self, start: SeizureStart, hold: AlarmState, contrast: Contrast) -> None:
        self.start, self.remind_at, self.last_seen = start, start.onset + REMINDER_S, start.time
        self.outlasted_score = False
        """Whether the EEG went on showing the seizure after the score had fallen."""
        self._hold, self._evidence, self._gone = hold, np.zeros(len(contrast.present)), False
        hold.step(start.time, 1.0)
        self._silent_below = np.minimum(_SILENT_UV**2, _SILENT_SHARE**2 * contrast.usual_total)
        self._usual, self._pattern, self._strength = levels(contrast.usual), None, 1.0
        if contrast.usual_hops < _YOUNG_HOPS:
            self._pattern = np.nan_to_num(levels(contrast.present) - self._usual).clip(0) ** 2

    @property
    def on(self) -> bool:
        return self._hold.on

    def lose_montage(self) -> None:
        """Other derivations have no baseline from before the seizure, so they cannot tell its end."""
        self._gone, self._pattern = True, None

    def can_be_seen(self, scored: Scored, powers: Floats) -> bool:
        if self._gone:
            return False
        unseen = np.isnan(scored.scores) | (powers.sum(axis=1) < self._silent_below)
        return bool(self._evidence[unseen].sum() <= _LOST_SHARE * self._evidence.sum())

    def step(self, time: float, scored: Scored, powers: Floats) -> bool:
        """Take a hop, judged or not, and say whether the evidence is lost."""
        scores_high = scored.score >= self._hold.holding
        if scores_high and not self._gone:
            scores = np.nan_to_num(scored.scores).clip(max=1 - 1e-9)
            odds = scores / (1 - scores)
            self._evidence += (odds / (odds.sum() or 1) - self._evidence) / _EVIDENCE_HOPS
        lost = not scores_high and not self.can_be_seen(scored, powers)
        if not math.isnan(scored.score):
            if shown := (not lost and self._pattern_remains(powers)) or scores_high:
                self.outlasted_score |= not scores_high
                self.last_seen = time
            self._hold.step(time, 1.0 if lost or shown else scored.score)
        return lost

    def _pattern_remains(self, powers: Floats) -> bool:
        """A seizure soon after the start becomes the baseline, so its score falls while the EEG stays as it is."""
        if self._pattern is None or not self._pattern.any():
            return False
        now = np.nansum(self._pattern * (levels(powers) - self._usual)) / (self._pattern**1.5).sum()
        self._strength += (min(now, 1.0) - self._strength) / _PATTERN_HOPS
        return bool(self._strength >= _PATTERN_LEFT)


class SecondLook:
    """Watches for a further seizure while the score stays up.

    An alarm freezes the baseline, so one that a changed background holds up would hide every later seizure. This
    scorer begins five minutes into the alarm, and takes the EEG of that time as usual. A long seizure waxes and
    wanes, so a further one must also score well above anything in the seven minutes before it.
    """

    _PAST_S, _RISING_S, _ABOVE_ODDS = 420, 30, math.exp(2)

    def __init__(self, model: Model, threshold: float, derivations: Sequence[str], time: float) -> None:
        self.scorer, self.alarm = Scorer(model, derivations), AlarmState(threshold, model.alarm)
        self.scores: Iterator[Scored] | None = None
        self.ready_at = time + self._PAST_S
        self._past: deque[tuple[float, float]] = deque(maxlen=round(self._PAST_S / model.recipe.hop_s))
        self._threshold, self._raised_at = threshold, -math.inf

    def step(self, time: float, score: float) -> bool:
        """Say whether a further seizure begins."""
        if math.isnan(score):
            return False
        self.alarm.step(time, score)
        self._past.append((time, odds := score / (1 - score + 1e-15)))
        seizing = self.alarm.on and self.alarm.since <= self._raised_at
        self.scorer.frozen = seizing and time - self._raised_at < SECOND_LOOK_S
        if seizing or time < self.ready_at or score < self._threshold:
            return False
        if odds < self._ABOVE_ODDS * max((old for at, old in self._past if at < time - self._RISING_S), default=0):
            return False
        self._raised_at = time
        return True

"""From a score to an alarm: one seizure gives one start and one end."""

import math
from collections.abc import Sequence

import numpy as np

from ictal.model.recipe import LONGEST_HOP_S, AlarmRule
from ictal.signals import Floats

# A longer wait between scores was a fault. It is no sign that a seizure is over, and half the quiet must follow it.
_LONGEST_STEP_S = LONGEST_HOP_S + 1


class AlarmState:
    """Rises when the score reaches the threshold, and falls once it has stayed well below for a while."""

    def __init__(self, threshold: float, rule: AlarmRule) -> None:
        self._threshold, self._quiet_s = threshold, rule.quiet_s
        odds = threshold * math.exp(-rule.release)
        self.holding = odds / (odds + 1 - threshold)
        """The score that keeps it up."""
        self._quiet_for = self._time = 0.0
        self.on = False
        self.since = 0.0
        """When it last rose."""

    def step(self, time: float, score: float) -> bool:
        """Take the next score, and say whether the alarm rose or fell."""
        was_on, elapsed, self._time = self.on, time - self._time, time
        if score >= (self.holding if self.on else self._threshold):
            self.on, self._quiet_for, self.since = True, 0.0, self.since if was_on else time
        elif self.on:
            seen = elapsed <= _LONGEST_STEP_S
            self._quiet_for = self._quiet_for + elapsed if seen else min(self._quiet_for, self._quiet_s / 2)
            self.on = self._quiet_for < self._quiet_s
        return self.on != was_on


def alarm_spans(
    times: Sequence[float] | Floats, scores: Sequence[float] | Floats, threshold: float, rule: AlarmRule
) -> list[tuple[float, float]]:
    """When the alarm would rise and fall over a trace of scores. One that is still on falls with the last score."""
    spans: list[tuple[float, float]] = []
    alarm, step = AlarmState(threshold, rule), 0
    for first in np.flatnonzero(np.asarray(scores, dtype=float) >= threshold).tolist():
        if first < step:
            continue
        for step in range(first, len(times)):
            alarm.step(float(times[step]), float(scores[step]))
            if not alarm.on:
                break
        spans.append((float(times[first]), float(times[step])))
        step += 1
    return spans

"""The highest scores that raised no alarm, which is where the missed seizures are."""

from dataclasses import dataclass

import numpy as np

from ictal.reports.trend import log_odds
from ictal.runs.night import Night
from ictal.spans import within

_APART_S = 30.0
"""Scores this close to an alarm, or to a higher score, belong to that."""
_FALL = 2.0
"""A near miss lasts while its score stays within this many log-odds of its peak."""
_LAG_S = 5.0
"""The score rises about this long after the EEG has changed."""


@dataclass(frozen=True)
class NearMiss:
    onset: float
    end: float
    peak: float
    """When the score was highest."""
    score: float
    margin: float
    """The log-odds by which it was above the threshold: mostly negative, and comparable between models."""


def near_misses(night: Night) -> list[NearMiss]:
    """The highest first: ten, and two more for each hour."""
    times, scores, thresholds, standing = night.scores().T
    margins = log_odds(scores) - log_odds(thresholds)
    alarms = [span for alarm in night.alarms.values() for span in alarm.seizures(night.duration)]
    alarms += [(a.start.onset, a.end.time if a.end else night.duration) for a in night.alarms.values()]
    left = np.where(within(times, alarms, -_APART_S, _APART_S) | (standing > 0), -np.inf, margins)
    found: list[NearMiss] = []
    while len(found) < 10 + 2 * night.duration / 3600 and left.size and np.isfinite(left[peak := left.argmax()]):
        first, stop = np.searchsorted(times, [times[peak] - _APART_S, times[peak] + _APART_S])
        low = first + np.flatnonzero(left[first:stop] < left[peak] - _FALL)
        rise, fall = low[low < peak].max(initial=first - 1) + 1, low[low > peak].min(initial=stop) - 1
        onset, end = max(float(times[rise]) - _LAG_S, 0.0), float(times[fall])
        found.append(
            NearMiss(round(onset, 3), round(end, 3), float(times[peak]), float(scores[peak]), float(left[peak]))
        )
        left[slice(*np.searchsorted(times, [onset - _APART_S, end + _APART_S + _LAG_S]))] = -np.inf
    return found

"""Alarms against marked seizures, counted as the person who answers them would count.

The rules are stricter than SzCORE's: what counts is the moment when an alarm is raised, not the time that it covers.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ictal.detector.alarm import alarm_spans
from ictal.evaluation.corpus import Annotated
from ictal.model.recipe import BONN_RATE_HZ, BONN_WINDOW, AlarmRule
from ictal.signals import Floats
from ictal.spans import Span, clipped, overlap, union, within

DAY_S = 86400
TOLERANCE_S = 10
"""An alarm raised this near to a seizure belongs to it."""
MERGE_S = 90
"""A false alarm this soon after the last one counted is the same disturbance."""
STUCK_S = 300
"""An alarm that stays on counts as false again this often..."""
AFTERMATH_S = 60
"""...starting this long after its seizure's end."""
WARM_UP_S = round(BONN_WINDOW / BONN_RATE_HZ, 1)
"""No detector can judge before its first window is full."""


@dataclass(frozen=True, eq=False)
class Trace:
    """What a detector made of one recording: enough to replay its alarm at any threshold."""

    recording: Annotated
    times: Floats
    scores: Floats
    """`Verdict.score` at each of `times`."""
    threshold: float
    duration: float
    monitored: float
    derivations: int
    """How many EEG derivations were watched."""
    reported: tuple[Span, ...] = ()
    """The onset and offset that the detector estimated for each seizure."""

    def alarms(self, rule: AlarmRule, threshold: float | None = None) -> list[Span]:
        """When each alarm was raised and cleared, at the trace's own threshold unless another is given."""
        spans = alarm_spans(self.times, self.scores, self.threshold if threshold is None else threshold, rule)
        return [(raised, self.duration if cleared == self.times[-1] else cleared) for raised, cleared in spans]


@dataclass(frozen=True)
class Tally:
    """Counts that add up over recordings: `sum(tallies, Tally())`."""

    seizures: int = 0
    caught: int = 0
    repeats: int = 0
    """Further alarms in a seizure that was already caught."""
    false_alarms: int = 0
    calm_s: float = 0.0
    """Monitored time that is known to be free of seizures."""
    monitored_s: float = 0.0
    possible_s: float = 0.0
    latencies: tuple[float, ...] = ()

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    @property
    def sensitivity(self) -> float | None:
        return self.caught / self.seizures if self.seizures else None

    @property
    def false_alarms_per_day(self) -> float | None:
        return DAY_S * self.false_alarms / self.calm_s if self.calm_s else None

    @property
    def latency(self) -> float | None:
        """The median, in seconds, over the seizures that were caught."""
        return statistics.median(self.latencies) if self.latencies else None

    @property
    def coverage(self) -> float | None:
        return self.monitored_s / self.possible_s if self.possible_s else None


def score_alarms(
    spans: Iterable[Span],
    seizures: Sequence[Span],
    duration: float,
    monitored: float,
    reviewed: Sequence[Span] | None = None,
) -> Tally:
    """Tally one recording's alarms, given as (raised, cleared) in order of time.

    Where only some spans were `reviewed`, nothing outside them is taken as free of seizures: neither the time nor an
    alarm there counts, and `monitored` is the time monitored within them.
    """
    judged = judged_spans(seizures, duration, reviewed)
    caught: dict[Span, float] = {}
    repeats = false_alarms = 0
    last_false = -math.inf
    for raised, cleared in spans:
        near = [seizure for seizure in seizures if seizure[0] - TOLERANCE_S <= raised <= seizure[1] + TOLERANCE_S]
        needless_from = near[0][1] + AFTERMATH_S if near else raised
        false_alarms += int(overlap((needless_from, cleared), judged) // STUCK_S)
        if near and near[0] in caught:
            repeats += 1
        elif near:
            caught[near[0]] = max(raised - near[0][0], 0.0)
        elif raised - last_false >= MERGE_S and any(start <= raised <= end for start, end in judged):
            false_alarms += 1
            last_false = raised

    possible = overlap((WARM_UP_S, duration), judged)
    monitored = min(monitored, possible)
    calm = max(monitored - sum(end - onset for onset, end in seizures), 0.0)
    return Tally(len(seizures), len(caught), repeats, false_alarms, calm, monitored, possible, tuple(caught.values()))


def score_trace(trace: Trace, rule: AlarmRule, threshold: float | None = None) -> Tally:
    """Tally one trace, at its own threshold unless another is given."""
    seizures, reviewed = trace.recording.seizures, trace.recording.reviewed
    monitored = trace.monitored
    if reviewed is not None and len(trace.times):
        monitored *= float(within(trace.times, judged_spans(seizures, trace.duration, reviewed)).mean())
    return score_alarms(trace.alarms(rule, threshold), seizures, trace.duration, monitored, reviewed)


def score_traces(traces: Iterable[Trace], rule: AlarmRule, threshold: float | None = None) -> Tally:
    return sum((score_trace(trace, rule, threshold) for trace in traces), Tally())


def score_curve(
    traces: Sequence[Trace], rule: AlarmRule, thresholds: Iterable[float] | None = None
) -> list[tuple[float, Tally]]:
    """The tally at each threshold. By default they rise from 0.01 to 0.9999, in even steps of log-odds."""
    if thresholds is None:
        thresholds = 1 / (1 + np.exp(-np.arange(-4.5, 9.5, 0.25)))
    return [(float(threshold), score_traces(traces, rule, float(threshold))) for threshold in thresholds]


def judged_spans(seizures: Sequence[Span], duration: float, reviewed: Sequence[Span] | None) -> list[Span]:
    """The time of which it is known whether it holds a seizure."""
    if reviewed is None:
        return [(0.0, duration)]
    return clipped(union([*reviewed, *seizures]), (0.0, duration))

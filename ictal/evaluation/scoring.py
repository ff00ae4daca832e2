"""Alarms against marked seizures, counted as the person who answers them would count.

The rules are stricter than SzCORE's: what counts is the moment when an alarm is raised, not the time that it covers.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

from ictal.detector.alarm import alarm_spans
from ictal.evaluation.corpus import Annotated, NightFile
from ictal.model.recipe import AlarmRule
from ictal.runs.night import index_at
from ictal.signals import Floats
from ictal.spans import Span, clipped, overlap, shifted, total, union, within

DAY_S = 86400
TOLERANCE_S = 10
"""An alarm raised this near to a seizure belongs to it."""
MERGE_S = 90
"""A false alarm this soon after the last one counted is the same disturbance."""
STUCK_S = 300
"""An alarm that stays on counts as false again this often..."""
AFTERMATH_S = 60
"""...starting this long after its seizure's end."""
WARM_UP_S = 23.6
"""One window. Hours and coverage leave it out of each recording, since a detector need not judge before it is full."""
_WHOLE = 0.95  # of a recording, so that a few alarms marked unsure do not cost a night its rate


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
    raised: tuple[Span, ...] | None = None
    """When each of the detector's own alarms was raised and cleared. With None they are replayed from the scores."""
    parts: tuple[NightFile, ...] = ()
    """The files of a night that has several. `recording` is then the first, with the marks of all."""

    def place(self, time: float) -> tuple[str, float]:
        """The file that a moment lies in, and its time there."""
        if not self.parts:
            return self.recording.file.name, time
        part = self.parts[index_at(time, [part.span[0] for part in self.parts])]
        return part.recording.file.name, round(time - part.span[0], 6)

    def by_file(self) -> list["Trace"]:
        """Each file's share, in its own time. It is for showing and for SzCORE: alarms are counted over the night."""

        def share(part: NightFile) -> Trace:
            (start, end), own = part.span, within(self.times, [part.span])
            return replace(
                self,
                recording=part.recording,
                times=self.times[own] - start,
                scores=self.scores[own],
                duration=end - start,
                reported=tuple(shifted(clipped(self.reported, part.span), -start)),
                raised=tuple(shifted(self.raised or (), -start)),
                parts=(),
            )

        return list(map(share, self.parts)) or [self]

    def alarms(self, rule: AlarmRule, threshold: float | None = None) -> list[Span]:
        """When each alarm was raised and cleared, at the trace's own threshold unless another is given."""
        if threshold is None and self.raised is not None:
            return list(self.raised)
        spans = alarm_spans(self.times, self.scores, self.threshold if threshold is None else threshold, rule)
        return [(raised, self.duration if cleared == self.times[-1] else cleared) for raised, cleared in spans]

    @property
    def judged(self) -> bool:
        return self.monitored > 0 or len(self.times) > 0

    @property
    def whole(self) -> bool:
        """Whether all of a recording was judged by someone, and not only what an alarm drew their eye to."""
        recording = self.recording
        if recording.reviewed is None:
            return True
        is_clip = bool(recording.channels)  # Only a clip carries its run's channels.
        return (
            not is_clip
            and total(judged_spans(recording.seizures, self.duration, recording.reviewed)) >= _WHOLE * self.duration
        )

    def peak(self, start: float, end: float) -> float | None:
        """The highest score between two times, if there was a verdict."""
        scores = self.scores[within(self.times, [(start, end)])]
        return float(scores.max()) if len(scores) else None


@dataclass(frozen=True)
class Matches:
    """One recording's alarms, set against its seizures."""

    latencies: dict[Span, float]
    """For each seizure that was caught."""
    repeats: int
    false: list[Span]
    """When each alarm that counts as false was raised and cleared."""
    stuck: list[Span]
    """From each moment at which an alarm that stayed on counts as false again, until it was cleared."""


@dataclass(frozen=True)
class Tally:
    """Counts that add up over recordings: `sum(tallies, Tally())`."""

    seizures: int = 0
    caught: int = 0
    repeats: int = 0
    """Further alarms in a seizure that was already caught."""
    false_alarms: int = 0
    seizure_free_s: float = 0.0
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
        return DAY_S * self.false_alarms / self.seizure_free_s if self.seizure_free_s else None

    @property
    def latency(self) -> float | None:
        """The median, in seconds, over the seizures that were caught."""
        return statistics.median(self.latencies) if self.latencies else None

    @property
    def coverage(self) -> float | None:
        return self.monitored_s / self.possible_s if self.possible_s else None


def match_alarms(spans: Iterable[Span], seizures: Sequence[Span], judged: Sequence[Span]) -> Matches:
    """Sort alarms, given as (raised, cleared) in order of time. Only those that stand in `judged` time count."""

    def seizure_at(time: float) -> Span | None:
        near = (span for span in seizures if span[0] - TOLERANCE_S <= time <= span[1] + TOLERANCE_S)
        return next(near, None)

    latencies: dict[Span, float] = {}
    false: list[Span] = []
    stuck: list[Span] = []
    repeats, last_false = 0, -math.inf
    for raised, cleared in spans:
        counted_at = raised
        if not seizure_at(raised):
            # A clip replayed without its run's past may alarm before the mark begins. It is the same alarm.
            entries = [max(raised, start) for start, end in judged if raised <= end and cleared >= start]
            if not entries:
                continue
            counted_at = entries[0]
        seizure = seizure_at(counted_at)
        needless_from = seizure[1] + AFTERMATH_S if seizure else counted_at
        rounds = int(overlap((needless_from, cleared), judged) // STUCK_S)
        stuck += [(needless_from + STUCK_S * (number + 1), cleared) for number in range(rounds)]
        if seizure in latencies:
            repeats += 1
        elif seizure:
            latencies[seizure] = max(counted_at - seizure[0], 0.0)
        elif counted_at - last_false >= MERGE_S:
            false.append((raised, cleared))
            last_false = counted_at
    return Matches(latencies, repeats, false, stuck)


def match_trace(trace: Trace, rule: AlarmRule) -> Matches:
    seizures = trace.recording.seizures
    return match_alarms(trace.alarms(rule), seizures, judged_spans(seizures, trace.duration, trace.recording.reviewed))


def score_alarms(
    spans: Iterable[Span],
    seizures: Sequence[Span],
    duration: float,
    monitored: float,
    reviewed: Sequence[Span] | None = None,
) -> Tally:
    """Tally one recording's alarms, given as (raised, cleared) in order of time.

    Where only some spans were `reviewed`, nothing outside them is taken as free of seizures: neither the time nor an
    alarm that lies wholly there counts, and `monitored` is the time monitored within them.
    """
    judged = judged_spans(seizures, duration, reviewed)
    matches = match_alarms(spans, seizures, judged)
    possible = overlap((WARM_UP_S, duration), judged)
    monitored = min(monitored, possible)
    seizure_free = max(monitored - sum(end - onset for onset, end in seizures), 0.0)
    latencies, false_alarms = tuple(matches.latencies.values()), len(matches.false) + len(matches.stuck)
    return Tally(
        len(seizures), len(latencies), matches.repeats, false_alarms, seizure_free, monitored, possible, latencies
    )


def score_trace(trace: Trace, rule: AlarmRule, threshold: float | None = None) -> Tally:
    """Tally one trace, at its own threshold unless another is given."""
    seizures, reviewed = trace.recording.seizures, trace.recording.reviewed
    monitored = trace.monitored
    if reviewed is not None and len(trace.times):
        monitored *= float(within(trace.times, judged_spans(seizures, trace.duration, reviewed)).mean())
    return score_alarms(trace.alarms(rule, threshold), seizures, trace.duration, monitored, reviewed)


def score_traces(traces: Iterable[Trace], rule: AlarmRule, threshold: float | None = None) -> Tally:
    return sum((score_trace(trace, rule, threshold) for trace in traces), Tally())


def judged_spans(seizures: Sequence[Span], duration: float, reviewed: Sequence[Span] | None) -> list[Span]:
    """The time of which it is known whether it holds a seizure."""
    if reviewed is None:
        return [(0.0, duration)]
    return clipped(union([*reviewed, *seizures]), (0.0, duration))

"""Two detectors on the same recordings: what each caught alone, and how sure the differences are."""

from collections.abc import Sequence
from dataclasses import dataclass

from ictal.evaluation import intervals
from ictal.evaluation.figures import Difference, Estimate, MarkedSeizure
from ictal.evaluation.metrics import (
    LEAST_RATE_HOURS,
    caught_ratio,
    false_alarm_ratio,
    grouped,
    of_whole_recordings,
    widened_by_person,
)
from ictal.evaluation.scoring import DAY_S, Tally, Trace, match_trace, score_trace
from ictal.model.recipe import AlarmRule


@dataclass(frozen=True)
class Side:
    """One detector of the two. Both have a trace of each recording, in the same order."""

    name: str
    traces: Sequence[Trace]
    rule: AlarmRule
    timed: bool = True
    """Whether it is known when its alarms were raised. A table has only onsets, which may be dated back."""


def segment_difference(model: Side, against: Side) -> Difference:
    pairs = list(zip(model.traces, against.traces, strict=True))
    seizures = [pair for pair in pairs if pair[0].recording.seizures]
    others = [(a, b) for a, b in pairs if not a.recording.seizures and a.judged and b.judged]

    def alone(among: Sequence[tuple[Trace, Trace]], side: int) -> tuple[MarkedSeizure, ...]:
        alarmed = (pair[side] for pair in among if pair[side].raised and not pair[1 - side].raised)
        return tuple(MarkedSeizure(trace.recording.file.name, 0.0) for trace in alarmed)

    def alarms(among: Sequence[tuple[Trace, Trace]]) -> tuple[int, int]:
        return sum(bool(a.raised) for a, _ in among), sum(bool(b.raised) for _, b in among)

    def gain(among: Sequence[tuple[Trace, Trace]], sign: int) -> Estimate | None:
        steps = [sign * (bool(a.raised) - bool(b.raised)) for a, b in among]
        estimate = intervals.paired_shares(steps.count(1), steps.count(-1), len(steps))
        return widened_by_person(estimate, [a for a, _ in among], steps, [1] * len(steps))

    gained, lost = alone(seizures, 0), alone(seizures, 1)
    return Difference(
        model=model.name,
        against=against.name,
        seizures=len(seizures),
        caught=alarms(seizures),
        false_alarms=alarms(others),
        only_model=gained,
        only_against=lost,
        sensitivity=gain(seizures, 1),
        specificity=gain(others, -1),
        false_alarms_per_day=None,
        latency_s=None,
    )


def alarm_difference(model: Side, against: Side) -> Difference:
    gained: list[MarkedSeizure] = []
    lost: list[MarkedSeizure] = []
    delays: dict[str, list[float]] = {}
    for ours, theirs in zip(model.traces, against.traces, strict=True):
        first, second = match_trace(ours, model.rule).latencies, match_trace(theirs, against.rule).latencies
        gained += [MarkedSeizure(*ours.place(span[0])) for span in first if span not in second]
        lost += [MarkedSeizure(*ours.place(span[0])) for span in second if span not in first]
        delays.setdefault(ours.recording.person, []).extend(first[s] - second[s] for s in first if s in second)

    (people, wholes), (other_people, other_wholes) = _by_person(model), _by_person(against)
    total, other_total = sum(people, Tally()), sum(other_people, Tally())
    return Difference(
        model=model.name,
        against=against.name,
        seizures=total.seizures,
        caught=(total.caught, other_total.caught),
        false_alarms=(total.false_alarms, other_total.false_alarms),
        only_model=tuple(gained),
        only_against=tuple(lost),
        sensitivity=intervals.ratio_by_person(
            intervals.paired_shares(len(gained), len(lost), total.seizures),
            caught_ratio(people),
            caught_ratio(other_people),
        ),
        specificity=None,
        false_alarms_per_day=intervals.ratio_by_person(
            intervals.difference(_rate(wholes), _rate(other_wholes)),
            false_alarm_ratio(wholes),
            false_alarm_ratio(other_wholes),
        ),
        latency_s=intervals.median_by_person(list(delays.values())) if model.timed == against.timed else None,
    )


def _by_person(side: Side) -> tuple[list[Tally], list[Tally]]:
    """Each person's tally, and that of their whole recordings."""
    scored = [(trace, score_trace(trace, side.rule)) for trace in side.traces]
    people = grouped(scored, lambda pair: pair[0].recording.person).values()
    return [sum((tally for _, tally in own), Tally()) for own in people], [of_whole_recordings(own) for own in people]


def _rate(people: Sequence[Tally]) -> Estimate | None:
    total = sum(people, Tally())
    enough = total.seizure_free_s >= 3600 * LEAST_RATE_HOURS
    return intervals.rate(total.false_alarms, total.seizure_free_s / DAY_S) if enough else None

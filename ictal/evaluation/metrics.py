"""From a detector's traces to the figures and the errors that `train` and `evaluate` report."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np
from msgspec.structs import asdict
from numpy.typing import ArrayLike, NDArray

from ictal.evaluation import intervals
from ictal.evaluation.corpus import Annotated, people_known
from ictal.evaluation.figures import (
    AlarmResult,
    Confusion,
    Estimate,
    Figures,
    Mistake,
    OperatingPoint,
    SegmentResult,
    SetCount,
)
from ictal.evaluation.scoring import DAY_S, TOLERANCE_S, Tally, Trace, match_trace, score_trace
from ictal.evaluation.szcore import szcore_figures
from ictal.model.recipe import AlarmRule, Model
from ictal.signals import Floats

LEAST_RATE_HOURS = 1.0
"""Below this, one false alarm is worth more than 24 a day, so people are shown the count alone."""
_CURVE = 1 / (1 + np.exp(-np.arange(-4.5, 9.5, 0.25)))  # 0.01 to 0.9999, in even steps of log-odds

Scored = tuple[Trace, Tally]
Item = TypeVar("Item")


def assess_segments(traces: Sequence[Trace]) -> SegmentResult:
    """Figures for labelled segments. One that could not be judged is a miss if it is a seizure, and else left out."""
    counted = [trace for trace in traces if trace.judged or trace.recording.seizures]
    seizures = np.array([bool(trace.recording.seizures) for trace in counted])
    alarms = np.array([bool(trace.raised) for trace in counted])
    quiet, false, missed, caught = np.bincount(2 * seizures + alarms, minlength=4).tolist()
    roc: tuple[tuple[float, float], ...] = ()
    if 0 < seizures.sum() < len(counted) and any(len(trace.scores) for trace in counted):
        roc = _roc(seizures, np.array([trace.scores.max(initial=0) for trace in counted]))

    def share(among: NDArray[np.bool_]) -> Estimate | None:
        right = among & (alarms == seizures)
        return widened_by_person(intervals.share(int(right.sum()), int(among.sum())), counted, right, among)

    return SegmentResult(
        sensitivity=share(seizures),
        specificity=share(~seizures),
        accuracy=share(np.ones(len(counted), bool)),
        confusion=Confusion(caught, missed, false, quiet),
        sets={
            name: SetCount(len(own), sum(bool(trace.raised) for trace in own))
            for name, own in grouped(counted, lambda trace: trace.recording.dataset).items()
        },
        auc=sum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in pairwise(roc)) if roc else None,
        roc=roc,
    )


def widened_by_person(
    estimate: Estimate | None, segments: Sequence[Trace], counts: ArrayLike, totals: ArrayLike
) -> Estimate | None:
    """A ratio of sums over segments. One person's resemble each other, which can be allowed for if people are known."""
    recordings = [trace.recording for trace in segments]
    if not recordings or not people_known(recordings):
        return estimate
    whose = np.unique([recording.person for recording in recordings], return_inverse=True)[1]
    return intervals.ratio_by_person(
        estimate, (np.bincount(whose, counts).tolist(), np.bincount(whose, totals).tolist())
    )


def _roc(seizures: NDArray[np.bool_], scores: Floats) -> tuple[tuple[float, float], ...]:
    """What scikit-learn's `roc_curve` gives, without the second that its import takes."""
    levels, rank = np.unique(-scores, return_inverse=True)
    false, true = (np.bincount(own, minlength=len(levels)).cumsum() for own in (rank[~seizures], rank[seizures]))
    return (0.0, 0.0), *zip((false / false[-1]).tolist(), (true / true[-1]).tolist(), strict=True)


def segment_mistakes(traces: Sequence[Trace]) -> Iterator[Mistake]:
    for trace in traces:
        if bool(trace.raised) != bool(trace.recording.seizures):
            yield Mistake(
                kind="false" if trace.raised else "missed",
                source=trace.recording.file.name,
                time=0.0,
                duration=trace.duration,
                score=trace.peak(0, trace.duration),
                note="" if trace.judged else "not judged",
            )


def assess_alarms(traces: Sequence[Trace], model: Model | None) -> AlarmResult:
    """Figures for the traces' own alarms and, where a `model` gave the scores, at other thresholds too."""
    rule = rule_of(model)
    scored = [(trace, score_trace(trace, rule)) for trace in traces]
    multichannel = [(trace, tally) for trace, tally in scored if trace.derivations > 1]
    people = grouped(scored, lambda pair: _person_in_set(pair[0].recording))
    files = [own for trace in traces for own in trace.by_file()]

    def point(threshold: float) -> OperatingPoint:
        own = all(trace.threshold == threshold for trace in traces)
        at = scored if own else [(trace, score_trace(trace, rule, threshold)) for trace in traces]
        total = sum((tally for _, tally in at), Tally())
        return OperatingPoint(
            threshold=threshold,
            caught=total.caught,
            false_alarms=total.false_alarms,
            sensitivity=total.sensitivity,
            false_alarms_per_day=of_whole_recordings(at).false_alarms_per_day,
            latency_s=total.latency,
        )

    return AlarmResult(
        overall=figures_of(scored),
        multichannel=figures_of(multichannel) if multichannel else None,
        sets={name: figures_of(own) for name, own in grouped(scored, lambda pair: pair[0].recording.dataset).items()},
        people={name: figures_of(own) for name, own in people.items()},
        grouped_by="person" if people_known([trace.recording for trace in traces]) else "recording",
        szcore=szcore_figures(grouped(files, lambda trace: _subject(trace.recording)).values()),
        settings={name: point(threshold) for name, threshold in asdict(model.thresholds).items()} if model else {},
        curve=tuple(map(point, _CURVE.tolist())) if model else (),
    )


def alarm_mistakes(traces: Sequence[Trace], rule: AlarmRule) -> Iterator[Mistake]:
    """One for each seizure that was missed and each false alarm that the figures count, by recording and time."""
    for trace in traces:
        matches, alarms = match_trace(trace, rule), trace.alarms(rule)
        source = trace.recording.file.name
        found = [
            Mistake(kind="false", source=source, time=start, duration=end - start, score=trace.peak(start, end), note=n)
            for spans, n in ((matches.false, ""), (matches.stuck, "the alarm stayed on"))
            for start, end in spans
        ]
        for onset, end in trace.recording.seizures:
            if (onset, end) in matches.latencies:
                continue
            score, note = trace.peak(onset - TOLERANCE_S, end + TOLERANCE_S), ""
            if any(raised <= end and cleared >= onset for raised, cleared in alarms):
                note = "an earlier alarm was still on"
            elif not trace.judged or (score is None and len(trace.times)):
                note = "not judged"
            found.append(
                Mistake(kind="missed", source=source, time=onset, duration=end - onset, score=score, note=note)
            )
        for mistake in sorted(found, key=lambda mistake: mistake.time):
            source, time = trace.place(mistake.time)
            yield replace(mistake, source=source, time=time)


def caveats(traces: Sequence[Trace]) -> list[str]:
    """What a reader must know about these recordings before trusting their figures."""
    notes = []
    if unjudged := [trace.recording.file.name for trace in traces if not trace.judged]:
        more = f" and {len(unjudged) - 1} more" if len(unjudged) > 1 else ""
        notes.append(
            f"{len(unjudged)} of the recordings could not be judged: {unjudged[0]}{more}. "
            "Their seizures count as missed, and none of them counts as free of seizures."
        )
    recordings = [own for trace in traces for own in [part.recording for part in trace.parts] or [trace.recording]]
    if copies := [(own.file.name, own.copy_of.name) for own in recordings if own.copy_of]:
        more = f" (likewise {len(copies) - 1} more)" if len(copies) > 1 else ""
        notes.append(f"{copies[0][0]} is a copy of {copies[0][1]}{more}, so that EEG counts twice. Remove one of them.")
    if clips := sum(not trace.whole for trace in traces):
        notes.append(
            f"{clips} of the recordings are clips or were reviewed in part, and only the marked time is scored. Alarms "
            "chose that time, so its false alarms are counted, but are no part of a rate a day or of SzCORE's figures."
        )
    return notes


def figures_of(scored: Sequence[Scored]) -> Figures:
    people = list(grouped(scored, lambda pair: pair[0].recording.person).values())
    tallies = [sum((tally for _, tally in own), Tally()) for own in people]
    wholes = [of_whole_recordings(own) for own in people]
    total, whole = sum(tallies, Tally()), sum(wholes, Tally())
    return Figures(
        recordings=sum(len(trace.parts) or 1 for trace, _ in scored),
        seizures=total.seizures,
        caught=total.caught,
        repeats=total.repeats,
        false_alarms=total.false_alarms,
        hours=total.seizure_free_s / 3600,
        coverage=total.coverage,
        sensitivity=intervals.ratio_by_person(intervals.share(total.caught, total.seizures), caught_ratio(tallies)),
        false_alarms_per_day=intervals.ratio_by_person(
            intervals.rate(whole.false_alarms, whole.seizure_free_s / DAY_S), false_alarm_ratio(wholes)
        ),
        rate_hours=whole.seizure_free_s / 3600,
        latency_s=intervals.median_by_person([tally.latencies for tally in tallies]),
    )


def of_whole_recordings(scored: Sequence[Scored]) -> Tally:
    return sum((tally for trace, tally in scored if trace.whole), Tally())


def caught_ratio(people: Sequence[Tally]) -> intervals.Ratio:
    return [tally.caught for tally in people], [tally.seizures for tally in people]


def false_alarm_ratio(people: Sequence[Tally]) -> intervals.Ratio:
    return [tally.false_alarms for tally in people], [tally.seizure_free_s / DAY_S for tally in people]


def rule_of(model: Model | None) -> AlarmRule:
    """Another detector's tables have alarms and no scores, so no rule is ever applied to them."""
    return model.alarm if model else AlarmRule()


def grouped(items: Sequence[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items()))


def _person_in_set(recording: Annotated) -> str:
    return f"{recording.dataset}/{recording.person}"


def _subject(recording: Annotated) -> str:
    """SzCORE goes by BIDS folders, even where two are known to hold one person, as CHB-MIT's 01 and 21 do."""
    folders = [folder for folder in recording.file.location.parents[:4] if folder.name.startswith("sub-")]
    return str(folders[-1]) if folders else _person_in_set(recording)

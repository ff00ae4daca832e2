"""From verdicts and alarms to the figures that `train` and `evaluate` report."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from ictal.evaluation import intervals
from ictal.evaluation.results import AlarmResult, Confusion, Figures, OperatingPoint, SegmentResult, SetCount
from ictal.evaluation.scoring import DAY_S, Tally, Trace, score_curve, score_trace, score_traces
from ictal.evaluation.szcore import szcore_figures
from ictal.model.recipe import Model
from ictal.signals import Floats

SEIZURE_SET = "S"

Scored = tuple[Trace, Tally]


def assess_segments(sets: Sequence[str], scores: Floats, alarms: NDArray[np.bool_]) -> SegmentResult:
    """Figures for Bonn files, given each one's set, its score, and whether it raised an alarm."""
    names = np.array(sets)
    seizures = names == SEIZURE_SET
    caught, missed = int(np.sum(seizures & alarms)), int(np.sum(seizures & ~alarms))
    false, quiet = int(np.sum(~seizures & alarms)), int(np.sum(~seizures & ~alarms))
    roc = _roc(seizures, scores)
    return SegmentResult(
        sensitivity=intervals.share(caught, caught + missed),
        specificity=intervals.share(quiet, quiet + false),
        accuracy=intervals.share(caught + quiet, len(names)),
        confusion=Confusion(caught, missed, false, quiet),
        sets={name: SetCount(sets.count(name), int(alarms[names == name].sum())) for name in sorted(set(sets))},
        auc=float(np.trapezoid([y for _, y in roc], [x for x, _ in roc])) if roc else None,
        roc=roc,
    )


def assess_alarms(traces: Sequence[Trace], model: Model) -> AlarmResult:
    """Figures for continuous recordings, each at its own threshold, and along the curve at common ones."""
    scored = [(trace, score_trace(trace, model.alarm)) for trace in traces]
    multichannel = [(trace, tally) for trace, tally in scored if trace.derivations > 1]
    return AlarmResult(
        overall=_figures(scored),
        multichannel=_figures(multichannel) if multichannel else None,
        sets={name: _figures(own) for name, own in _grouped(scored, lambda trace: trace.recording.dataset).items()},
        people={name: _figures(own) for name, own in _grouped(scored, _person).items()},
        szcore=szcore_figures(traces),
        settings={
            name: _point(threshold, score_traces(traces, model.alarm, threshold))
            for name, threshold in asdict(model.thresholds).items()
        },
        curve=tuple(_point(threshold, tally) for threshold, tally in score_curve(traces, model.alarm)),
    )


def caveats(traces: Sequence[Trace]) -> list[str]:
    """What a reader must know about these recordings before trusting their figures."""
    notes = []
    if unjudged := sum(not len(trace.times) for trace in traces):
        notes.append(
            f"{unjudged} of the recordings had no window that could be judged. "
            "Their seizures count as missed, and none of them counts as free of seizures."
        )
    if partial := sum(trace.recording.reviewed is not None for trace in traces):
        notes.append(
            f"{partial} of the recordings are clips of which only the marked part is scored. They were kept "
            "for their alarms, so they overstate the false alarms a day."
        )
    return notes


def _roc(seizures: NDArray[np.bool_], scores: Floats) -> tuple[tuple[float, float], ...]:
    if seizures.all() or not seizures.any():
        return ()
    # Importing scikit-learn for this would take as long as training does.
    thresholds = np.append(np.inf, np.unique(scores)[::-1])
    false, true = (
        1 - np.searchsorted(np.sort(own), thresholds) / len(own) for own in (scores[~seizures], scores[seizures])
    )
    return tuple(zip(false.tolist(), true.tolist(), strict=True))


def _person(trace: Trace) -> str:
    return f"{trace.recording.dataset}/{trace.recording.person}"


def _grouped(scored: Sequence[Scored], key: Callable[[Trace], str]) -> dict[str, list[Scored]]:
    groups = defaultdict(list)
    for trace, tally in scored:
        groups[key(trace)].append((trace, tally))
    return dict(sorted(groups.items()))


def _figures(scored: Sequence[Scored]) -> Figures:
    people = [sum((tally for _, tally in own), Tally()) for own in _grouped(scored, _person).values()]
    total = sum(people, Tally())
    return Figures(
        recordings=len(scored),
        seizures=total.seizures,
        caught=total.caught,
        repeats=total.repeats,
        false_alarms=total.false_alarms,
        hours=total.calm_s / 3600,
        coverage=total.coverage,
        sensitivity=intervals.ratio_by_person(
            intervals.share(total.caught, total.seizures),
            [person.caught for person in people],
            [person.seizures for person in people],
        ),
        false_alarms_per_day=intervals.ratio_by_person(
            intervals.rate(total.false_alarms, total.calm_s / DAY_S),
            [person.false_alarms for person in people],
            [person.calm_s / DAY_S for person in people],
        ),
        latency_s=intervals.median_by_person([person.latencies for person in people]),
    )


def _point(threshold: float, tally: Tally) -> OperatingPoint:
    return OperatingPoint(
        threshold=threshold,
        sensitivity=tally.sensitivity,
        false_alarms_per_day=tally.false_alarms_per_day,
        latency_s=tally.latency,
    )

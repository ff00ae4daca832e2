"""Fitting a model to one patient. The base stays as it is, and gains that patient's patterns.

A seizure's pattern only ever raises the score, and only as far as the marked seizures need. A false alarm's pattern
lowers it only where the EEG is like that false alarm, and more like it than any marked seizure is.
"""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import logit

from ictal import spans
from ictal.detector.judge import Judge
from ictal.detector.measurer import Gap, Hops, Setup
from ictal.detector.patient import Bonus, Penalty, likeness, marked, match, rows_of
from ictal.evaluation.corpus import Annotated
from ictal.evaluation.scoring import AFTERMATH_S, Trace
from ictal.evaluation.tracing import TraceBuilder
from ictal.features.bands import BANDS
from ictal.model.patient import MAX_NUMBERS, FalseAlarmPattern, Patient, SeizurePattern
from ictal.model.recipe import Model
from ictal.signals import Floats

Hop = NDArray[np.intp]

_LEARNT_S = 30  # of each seizure: the part that should raise the alarm
_SCORE_LAG_S = 8
_MOST_ORDINARY_HOPS, _INVENTED_HOPS, _INVENTED_WEIGHT = 3000, 1500, 3.0
_LEAST_MATCH, _STRICTEST_MATCH, _SLOPE = 0.55, 0.9, 14.0
_SPARE, _SMALLEST_BONUS, _LARGEST_BONUS = 2.5, 1.5, 16.0  # log-odds
_SLOWEST_RISE_HOPS = 8
_LEAST_LIKENESS = 0.55
_NEAR_MISS = -0.5  # log-odds from the threshold: seizure-free EEG that comes this close counts as a false alarm


@dataclass(frozen=True, eq=False)
class Observation:
    """One recording as the base judged it. Each array has a row for each verdict."""

    trace: Trace
    derivations: tuple[str, ...]
    margins: Floats
    """The log-odds above the threshold's."""
    changes: Floats
    seizures: list[Hop]
    """The early verdicts of each marked seizure."""
    seizure_free: NDArray[np.bool_]
    ordinary: NDArray[np.bool_]
    """Where it is seizure-free, or unreviewed and scored low."""
    false_alarms: list[Hop]

    def on(self, derivations: tuple[str, ...], threshold: float) -> "Observation | None":
        """The same with those derivations alone, if it has them all, and with margins from that threshold."""
        if (rows := rows_of(derivations, self.derivations)) is None:
            return None
        changes = self.changes
        if rows != list(range(len(self.derivations))):
            changes = changes[:, (BANDS * np.array(rows)[:, None] + np.arange(BANDS)).ravel()]
        margins = self.margins + logit(self.trace.threshold) - logit(threshold)
        return dataclasses.replace(self, derivations=derivations, changes=changes, margins=margins)


def observe(recording: Annotated, base: Model, setup: Setup, duration: float, steps: Iterable[object]) -> Observation:
    """Judge a recording's measured `steps` with the base."""
    fitted = base.patient if base.patient and rows_of(base.patient.derivations, setup.derivations) else None
    patient = fitted or Patient(derivations=setup.derivations, seizures=(), false_alarms=())
    judge, builder = Judge(replace(base, patient=patient), base.thresholds.normal, "", setup), TraceBuilder()
    changes = [np.empty((0, len(patient.derivations) * BANDS), np.float32)]
    for step in steps:
        assert isinstance(step, Hops | Gap)
        judge.take(step)
        builder.add(*judge.hand_over())
        judged = [scored.changes for scored in judge.scored.values() if not math.isnan(scored.score)]
        changes.append(np.array(judged, np.float32).reshape(-1, changes[0].shape[1]))
    judge.finish(duration)
    builder.add(*judge.hand_over())
    trace = builder.trace(recording, judge.threshold)
    times, scores = trace.times, trace.scores
    margins = logit(scores.clip(1e-13, 1 - 1e-13)) - logit(base.thresholds.normal)
    clear = ~spans.within(times, recording.seizures, -_SCORE_LAG_S, AFTERMATH_S)
    free = clear if recording.reviewed is None else clear & spans.within(times, recording.reviewed, 0, _SCORE_LAG_S)
    early = [(on + min(3, (end - on) / 3), min(end + 1, on + _LEARNT_S)) for on, end in recording.seizures]
    # A clip that was marked false alarmed in its night, even if it falls short with only its own lead-in behind it.
    near = min(_NEAR_MISS, margins[free].max(initial=-99) - 1) if recording.reviewed is not None else _NEAR_MISS
    high = np.flatnonzero(free & (margins >= near))
    return Observation(
        trace,
        patient.derivations,
        margins,
        np.concatenate(changes),
        [hops for span in early if (hops := np.flatnonzero(spans.within(times, [span]))).size],
        free,
        free | (clear & (margins < -2)),
        [run for run in np.split(high, np.flatnonzero(np.diff(high) > _SCORE_LAG_S) + 1) if run.size],
    )


def main_montage(observations: Sequence[Observation]) -> tuple[str, ...]:
    """The derivations on which most of the marked seizures, and then most of the EEG, can be seen."""

    def support(derivations: tuple[str, ...]) -> tuple[int, int, int]:
        fitting = [seen for seen in observations if rows_of(derivations, seen.derivations)]
        return sum(len(s.seizures) for s in fitting), sum(len(s.margins) for s in fitting), len(derivations)

    candidates = dict.fromkeys(seen.derivations for seen in observations)
    # A few channels that a cap shares with a smaller montage must not stand in for the cap.
    return max(candidates, key=lambda names: tuple(count * len(names) ** 0.5 for count in support(names)))


def fit_patient(base: Model, observations: Sequence[Observation], seed: int) -> Model:
    """The base with the patterns of these recordings, and with those that it had for the same derivations."""
    derivations = main_montage(observations)
    seen = [found for observation in observations if (found := observation.on(derivations, base.thresholds.normal))]
    earlier = base.patient if base.patient and base.patient.derivations == derivations else None
    seizures = [(observation, hops) for observation in seen for hops in observation.seizures]
    rng, patterns = np.random.default_rng(seed), list(earlier.seizures if earlier else ())
    if seizures:
        patterns += _seizure_pattern(seizures, seen, rng)
    for observation, hops in seizures if len(seizures) > 1 else ():
        if (observation.margins[hops] + Bonus(patterns).push(observation.changes[hops])).max() < 0:
            patterns += _seizure_pattern([(observation, hops)], seen, rng)  # It is of another kind than the rest.
    false_alarms = [*_false_alarm_patterns(seen, seizures, patterns), *(earlier.false_alarms if earlier else ())]
    room = MAX_NUMBERS // (len(derivations) * BANDS)
    patient = Patient(
        derivations=derivations,
        seizures=tuple(patterns[:room]),
        false_alarms=tuple(false_alarms[: max(room - len(patterns), 0)]),
    )
    return replace(base, patient=patient)


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(values.astype(np.float64).round(4).tolist())


def _invented_changes(ordinary: Floats, rng: np.random.Generator) -> Floats:
    """What a few minutes of one patient never show: another state or gain, muscle, and movement."""
    shape = _INVENTED_HOPS, ordinary.shape[1] // BANDS, 1
    whole = _INVENTED_HOPS, 1, 1
    tilt = rng.normal(0, 0.2, (_INVENTED_HOPS, 1, BANDS)).cumsum(axis=2)
    changes = rng.normal(0, 0.35, whole) + rng.normal(0, 0.15, shape) + tilt - tilt.mean(axis=2, keepdims=True)
    for spectrum, focus in (((0, 0, 0, 0.1, 0.3, 0.6, 0.85, 1), 1), ((1, 0.8, 0.6, 0.4, 0.3, 0.2, 0.2, 0.2), 2)):
        changes += (rng.random(whole) < 0.3) * rng.uniform(0, 2, whole) * rng.random(shape) ** focus * spectrum
    return np.asarray(rng.choice(ordinary, _INVENTED_HOPS) + changes.reshape(_INVENTED_HOPS, -1))


def _seizure_pattern(
    seizures: Sequence[tuple[Observation, Hop]], seen: Sequence[Observation], rng: np.random.Generator
) -> list[SeizurePattern]:
    """Ridge logistic regression of these seizures against ordinary EEG. Empty if they show no change at all."""
    from sklearn.linear_model import LogisticRegression

    shown = np.concatenate([observation.changes[hops] for observation, hops in seizures])
    ordinary = np.concatenate([np.zeros_like(shown[:1]), *(s.changes[s.ordinary] for s in seen)])
    ordinary = rng.permutation(ordinary)[:_MOST_ORDINARY_HOPS]
    invented = _invented_changes(ordinary, rng)
    weights = [np.full(len(hops), 1 / len(hops)) for _, hops in seizures] + [
        np.full(len(rows), weight * len(seizures) / len(rows))
        for rows, weight in ((ordinary, 1.0), (invented, _INVENTED_WEIGHT))
    ]
    rows = np.concatenate([shown, ordinary, invented])
    fit = LogisticRegression(C=3 / len(seizures), max_iter=1000)
    direction = fit.fit(rows, np.arange(len(rows)) < len(shown), np.concatenate(weights)).coef_[0]
    low, high = np.median(ordinary @ direction), np.quantile(shown @ direction, 0.6)
    if high - low < 0.1:
        return []
    wanting = -min(observation.margins[hops].max() for observation, hops in seizures)
    most = round(float(np.clip(wanting + _SPARE, _SMALLEST_BONUS, _LARGEST_BONUS)), 2)
    pattern = SeizurePattern(
        weights=_rounded(direction / (high - low)),
        bias=round(float(-low / (high - low)), 4),
        size=round(max(float(np.quantile(np.linalg.norm(shown, axis=1), 0.6)), 0.1), 4),
        least=_LEAST_MATCH,
        slope=max(_SLOPE, most / 0.4),
        most=most,
        rise=round(most / float(np.clip(min(len(hops) for _, hops in seizures) / 2.5, 1, _SLOWEST_RISE_HOPS)), 4),
    )
    # As strict as it takes to add no alarm to the seizure-free EEG.
    least = _LEAST_MATCH
    for observation in seen:
        room = _NEAR_MISS - observation.margins
        if (close := observation.seizure_free & (room > 0) & (room < most)).any():
            least = max(least, (match(pattern, observation.changes[close]) - room[close] / pattern.slope).max())
    return [replace(pattern, least=round(min(float(least), _STRICTEST_MATCH), 4))]


def _false_alarm_patterns(
    seen: Sequence[Observation], seizures: Sequence[tuple[Observation, Hop]], patterns: Sequence[SeizurePattern]
) -> Iterator[FalseAlarmPattern]:
    """A few for each false alarm, the surest alarm first, until none of its verdicts is near the threshold."""
    runs = [(observation, run) for observation in seen for run in observation.false_alarms]
    for observation, run in sorted(runs, key=lambda pair: -pair[0].margins[pair[1]].max()):
        first = max(run[0] - _SCORE_LAG_S, 0)
        changes = observation.changes[first : run[-1] + 1]
        margins = observation.margins[first : run[-1] + 1] + Bonus(patterns).push(changes)
        most = round(min(max(float(margins.max()), 0) + _SPARE, 60), 2)
        goal, sizes = min(margins.max(), 0) - 1, np.linalg.norm(marked(changes), axis=1)
        longest = 2 * len(changes) + _SCORE_LAG_S
        found: list[FalseAlarmPattern] = []
        for hop in run - first:
            recent = np.arange(max(hop - _SCORE_LAG_S // 2, 0), hop + 1)
            for chosen in (recent[sizes[recent].argmax()], hop):
                left = margins[hop] - Penalty(found, changes.shape[1]).push(changes[: hop + 1])[-1]
                if left > goal and sizes[chosen]:
                    found.append(_false_alarm_pattern(marked(changes[chosen]), most, longest, seizures))
        yield from dict.fromkeys(found)


def _false_alarm_pattern(
    changes: Floats, most: float, longest: int, seizures: Sequence[tuple[Observation, Hop]]
) -> FalseAlarmPattern:
    alike = [likeness(observation.changes[hops], changes[None]).max() for observation, hops in seizures]
    least = min(max([_LEAST_LIKENESS, *alike]), 0.97)
    return FalseAlarmPattern(changes=_rounded(changes), least=round(float(least), 4), most=most, longest=longest)

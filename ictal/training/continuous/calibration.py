"""Choosing the alarm rule and the thresholds, from scores of recordings that the classifier has not seen."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import takewhile

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit

from ictal.detector.scorer import Smoother, classify, pool
from ictal.evaluation.corpus import Annotated
from ictal.evaluation.scoring import DAY_S, Tally, Trace, score_traces
from ictal.model.classifier import Classifier
from ictal.model.recipe import AlarmRule, Model, Recipe, Thresholds
from ictal.signals import Floats
from ictal.training.continuous.examples import batches

RULES = tuple(AlarmRule(smoothing=hops, release=3.0, quiet_s=15.0) for hops in (2, 3, 4))
_RATES = {"low": 1 / 3, "normal": 1.0, "high": 4.0}  # times the false alarms asked for
# A rate of a few a day rests on a handful of alarms, so the thresholds for the rates around it are averaged.
_AROUND = (0.5, 0.7, 1.0, 1.4, 2.0)
_LOG_ODDS = np.arange(-2, 14, 0.05)
_MOST_RAISED = 1.0  # log-odds
_LATE_S, _LATENESS_COST = 30, 0.3  # a seizure that is caught this late is worth that much less

Tried = dict[AlarmRule, Trace]
"""One recording's scores under each rule."""


def try_rules(
    annotated: Annotated, recipe: Recipe, rules: Sequence[AlarmRule], classifiers: Sequence[Classifier]
) -> list[Tried]:
    """Each classifier's scores of one recording, in one pass over it."""
    smoothers: dict[tuple[int, AlarmRule], Smoother] = {}
    scores: dict[tuple[int, AlarmRule], list[Floats]] = {}
    times: list[Floats] = [np.empty(0)]
    duration, derivations = 0.0, 0
    for batch in takewhile(lambda batch: batch.take.kind == "original", batches(annotated, recipe)):
        judged, duration, derivations = batch.usable.any(axis=1), batch.take.duration, batch.usable.shape[1]
        times.append(batch.times[judged])
        for number, classifier in enumerate(classifiers):
            log_odds = classify(classifier, batch.inputs)
            for rule in rules:
                if (number, rule) not in smoothers:
                    smoothers[number, rule] = Smoother(rule.smoothing, derivations)
                pooled = expit(pool(smoothers[number, rule].push(log_odds))[judged])
                scores.setdefault((number, rule), []).append(pooled.astype(np.float32))
    at = np.concatenate(times)

    def trace(number: int, rule: AlarmRule) -> Trace:
        joined = np.concatenate(scores.get((number, rule), [at]))
        return Trace(annotated, at, joined, 0.5, duration, len(at) * recipe.hop_s, derivations)

    return [{rule: trace(number, rule) for rule in rules} for number in range(len(classifiers))]


def calibrate(model: Model, tried: Sequence[Tried], per_day: float, *, unseen: bool, adapted: bool) -> Model:
    """The model with the rule that catches most and soonest at `per_day` false alarms, and with its thresholds.

    A threshold is lowered only on evidence: scores that are `unseen`, and enough hours of them to expect a false
    alarm. That of an `adapted` model is raised only a little, and less on fewer hours, since the seizures that
    this would lose are not among the recordings. Reviewed clips tell nothing of a rate, so they are passed over.
    """
    choices = []
    for rule in tried[0]:
        traces = [scores[rule] for scores in tried if scores[rule].recording.reviewed is None]
        curve = _Curve(traces, rule)
        found = []
        for sensitivity, factor in _RATES.items():
            own, expected = float(logit(getattr(model.thresholds, sensitivity))), factor * per_day * curve.days
            lowest = -math.inf if unseen and expected >= 1 else own
            highest = own + _MOST_RAISED * min(expected, 1) if adapted else math.inf
            found.append(float(expit(np.clip(curve.log_odds_for(expected), lowest, highest))))
        thresholds = Thresholds(**dict(zip(_RATES, sorted(found, reverse=True), strict=True)))
        choices.append((_worth(score_traces(traces, rule, thresholds.normal)), rule, thresholds))
    _, rule, thresholds = max(choices, key=lambda choice: choice[0])
    return replace(model, alarm=rule, thresholds=thresholds)


def _worth(tally: Tally) -> float:
    return sum(1 - _LATENESS_COST * min(latency / _LATE_S, 1) for latency in tally.latencies)


class _Curve:
    """False alarms against the threshold, worked out only where it is asked for."""

    def __init__(self, traces: Sequence[Trace], rule: AlarmRule) -> None:
        self._tally = cache(lambda log_odds: score_traces(traces, rule, float(expit(log_odds))))
        self.days = self._tally(_LOG_ODDS[-1]).calm_s / DAY_S

    def log_odds_for(self, false_alarms: float) -> float:
        return float(np.mean([self._lowest(false_alarms * near) for near in _AROUND]))

    def _lowest(self, allowed: float) -> float:
        step = bisect_left(_LOG_ODDS[:-1], True, key=lambda log_odds: self._tally(log_odds).false_alarms <= allowed)
        return float(_LOG_ODDS[step])

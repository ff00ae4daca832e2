"""Choosing the thresholds, from the scores of recordings that the classifier has not seen."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit

from ictal.evaluation.scoring import DAY_S, Trace, score_traces
from ictal.model.recipe import Model, Thresholds

_RATES = {"low": 1 / 3, "normal": 1.0, "high": 4.0}  # times the false alarms asked for
# A rate of a few a day rests on a handful of alarms, so the thresholds for the rates around it are averaged.
_AROUND = (0.5, 0.7, 1.0, 1.4, 2.0)
_LOG_ODDS = np.arange(-3, 14, 0.05)
_MOST_RAISED = 1.0  # log-odds


def seizure_free_days(traces: Sequence[Trace], model: Model) -> float:
    """Reviewed clips tell nothing of a rate, so they are passed over."""
    whole = [trace for trace in traces if trace.recording.reviewed is None]
    return score_traces(whole, model.alarm).seizure_free_s / DAY_S


def calibrate(model: Model, traces: Sequence[Trace], per_day: float, *, unseen: bool, adapted: bool) -> Model:
    """The model with the thresholds that give `per_day` false alarms, and a third and four times that.

    A threshold is lowered only on evidence: scores that are `unseen`, and enough hours of them to expect a false
    alarm. That of an `adapted` model is raised only a little, and less on fewer hours, since the seizures that
    this would lose are not among the recordings.
    """
    whole = [trace for trace in traces if trace.recording.reviewed is None]
    days = seizure_free_days(whole, model)

    @cache
    def false_alarms(log_odds: float) -> int:
        return score_traces(whole, model.alarm, float(expit(log_odds))).false_alarms

    def lowest_for(allowed: float) -> float:
        return float(_LOG_ODDS[bisect_left(_LOG_ODDS[:-1], True, key=lambda at: false_alarms(at) <= allowed)])

    found = []
    for sensitivity, factor in _RATES.items():
        own, expected = float(logit(getattr(model.thresholds, sensitivity))), factor * per_day * days
        lowest = -math.inf if unseen and expected >= 1 else own
        highest = own + _MOST_RAISED * min(expected, 1) if adapted else math.inf
        wanted = np.mean([lowest_for(expected * near) for near in _AROUND])
        found.append(float(expit(np.clip(wanted, lowest, highest))))
    return replace(model, thresholds=Thresholds(**dict(zip(_RATES, sorted(found, reverse=True), strict=True))))

"""Choosing the thresholds, from the scores of recordings that the classifier has not seen."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit

from ictal.evaluation.scoring import DAY_S, Trace, score_traces
from ictal.model.recipe import Model, Thresholds

_RATES = {"low": 1 / 3, "normal": 1.0, "high": 4.0}  # times the false alarms asked for
_FITTED_ALARMS, _FITTED_COUNTS = 10, 8
_LEAST_EXPECTED = 0.5  # false alarms in the hours with several derivations, for those to have a say of their own
_LOG_ODDS = np.arange(-3, 14, 0.05)
_MOST_RAISED = 1.0  # log-odds


def seizure_free_days(traces: Sequence[Trace], model: Model) -> float:
    """Reviewed clips tell nothing of a rate, so they are passed over."""
    whole = [trace for trace in traces if trace.whole]
    return score_traces(whole, model.alarm).seizure_free_s / DAY_S


class _FalseAlarms:
    """How the false alarms of some recordings fall as the threshold rises."""

    def __init__(self, traces: Sequence[Trace], model: Model) -> None:
        self.days = seizure_free_days(traces, model)
        self._at = cache(lambda log_odds: score_traces(traces, model.alarm, float(expit(log_odds))).false_alarms)

    def threshold_for(self, per_day: float) -> float:
        """In log-odds. A rate of a few a day rests on a handful of alarms, the surest of which may lie anywhere.

        So a line is fitted to the thresholds that give other counts too, against the logarithm of the count.
        """
        expected = max(per_day * self.days, 1e-3)
        most = max(2 * expected, _FITTED_ALARMS)
        counts = np.unique(np.geomspace(max(expected / 2, 0.5), most, _FITTED_COUNTS).astype(int))
        lowest = [_LOG_ODDS[bisect_left(_LOG_ODDS[:-1], True, key=lambda at: self._at(at) <= n)] for n in counts]
        return float(np.polyval(np.polyfit(np.log(counts + 0.5), lowest, 1), np.log(expected)))


def calibrate(model: Model, traces: Sequence[Trace], per_day: float, *, unseen: bool, adapted: bool) -> Model:
    """The model with the thresholds that give `per_day` false alarms, and a third and four times that.

    The rate must also hold in the hours with several derivations alone, which long single-channel ones would dilute.
    A threshold is lowered only on evidence: scores that are `unseen`, and enough hours of them to expect a false
    alarm. That of an `adapted` model is raised only a little, and less on fewer hours, since the seizures that
    this would lose are not among the recordings.
    """
    whole = [trace for trace in traces if trace.whole]
    groups = [_FalseAlarms(whole, model)]
    several = _FalseAlarms([trace for trace in whole if trace.derivations > 1], model)
    if _LEAST_EXPECTED / per_day <= several.days < groups[0].days:
        groups.append(several)

    found = []
    for sensitivity, factor in _RATES.items():
        own, expected = float(logit(getattr(model.thresholds, sensitivity))), factor * per_day * groups[0].days
        lowest = _LOG_ODDS[0] if unseen and expected >= 1 else own
        highest = own + _MOST_RAISED * min(expected, 1) if adapted else _LOG_ODDS[-1]
        wanted = max(group.threshold_for(factor * per_day) for group in groups)
        found.append(float(expit(np.clip(wanted, lowest, highest))))
    return replace(model, thresholds=Thresholds(**dict(zip(_RATES, sorted(found, reverse=True), strict=True))))

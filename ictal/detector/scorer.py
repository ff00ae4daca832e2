"""From measures to one score a hop."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ictal.compiled import kernel
from ictal.detector.measurer import Hops
from ictal.detector.patient import Correction, rows_of
from ictal.features.baseline import LAG_HOPS
from ictal.model.classifier import Classifier, logistic
from ictal.model.recipe import LARGEST_LOG_ODDS, UNJUDGED_LOG_ODDS, AlarmRule, Model
from ictal.signals import Floats

FEEDBACK_HOPS = 16
"""The baseline freezes this long after an alarm rises, which is before the seizure reaches it. So this many hops can
be scored together before the alarm has to be asked."""


@dataclass(frozen=True, eq=False)
class Scored:
    """One hop. Where no derivation could be judged, `score` is NaN."""

    score: float
    scores: Floats
    """Of each derivation, NaN where it was not judged."""
    inputs: Floats
    """`(derivations, inputs)`, as the classifier saw them."""
    correction: Floats
    """The log-odds that a patient's own patterns added to each derivation."""
    changes: Floats | None = None
    """What a patient's patterns were compared with."""


def classify(classifier: Classifier, inputs: Floats) -> Floats:
    """The log-odds of `(hops, derivations, inputs)`: NaN where a derivation has no whole, usable window."""
    return (
        classifier.log_odds(inputs.reshape(-1, inputs.shape[-1]))
        .reshape(inputs.shape[:2])
        .clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
    )


@kernel(allocates=False)
def _fade(series: Floats, share: float, state: Floats) -> None:
    for hop in range(len(series)):
        for row in range(len(state)):
            # However quiet the last seconds were, they hold back a rising score no more than unjudged ones would.
            state[row] = max(state[row], min(series[hop, row], UNJUDGED_LOG_ODDS))
            state[row] += share * (series[hop, row] - state[row])
            series[hop, row] = state[row]


class Smoother:
    """A running average of each derivation's log-odds, so that the same channel must keep looking like a seizure."""

    def __init__(self, rule: AlarmRule, derivations: int) -> None:
        self._rule = rule
        self._past: Floats = np.full((1 if rule.fading else rule.smoothing - 1, derivations), UNJUDGED_LOG_ODDS)

    def push(self, log_odds: Floats) -> Floats:
        unjudged = np.isnan(log_odds)
        series = np.where(unjudged, UNJUDGED_LOG_ODDS, log_odds)
        if self._rule.fading:
            _fade(series, 1 / self._rule.smoothing, self._past[0])
            return np.where(unjudged, np.nan, series)
        series = np.concatenate([self._past, series])
        self._past = series[len(log_odds) :]
        earlier = (series[first : first + len(log_odds)] for first in range(len(self._past)))
        return sum(earlier, log_odds) / (len(self._past) + 1)


def pool(log_odds: Floats, dilution: float = 1.0) -> Floats:
    """For each row of `(hops, derivations)`, the logarithm of the summed odds over their number to the `dilution`.

    The odds are summed and not compared, so that derivations which agree add up, while a few sure ones still outweigh
    many quiet ones. Dividing keeps more channels from being as many more chances of a false alarm.
    """
    judged = ~np.isnan(log_odds)
    with np.errstate(invalid="ignore", divide="ignore"):
        counts = judged.sum(axis=1)
        pooled = np.log(np.where(judged, np.exp(log_odds), 0).sum(axis=1) / counts**dilution)
    return np.where(counts > 0, pooled, np.nan)


class Scorer:
    def __init__(self, model: Model, derivations: Sequence[str]) -> None:
        self._classifier, self._dilution = model.classifier, model.alarm.dilution
        self._context = model.recipe.input_set.context(derivations)
        self._lag_hops = model.recipe.input_set.baseline_lag_hops
        self._smoother = Smoother(model.alarm, len(derivations))
        rows = rows_of(model.patient.derivations, derivations) if model.patient else None
        self._correction = Correction(model.patient, rows) if model.patient and rows else None
        self._lag_hops = max(self._lag_hops, LAG_HOPS) if rows else self._lag_hops
        self._freezes = deque([False] * FEEDBACK_HOPS, FEEDBACK_HOPS)
        self._thaw_in = 0
        self.frozen = False
        """Set it while an alarm stands, so that the baseline does not learn the seizure."""

    def push(self, hops: Hops, start: int = 0) -> Iterator[Scored]:
        """Score each hop from `start` on. The caller sets `frozen` before asking for the next."""
        for first in range(start, len(hops.times), FEEDBACK_HOPS):
            piece = slice(first, first + FEEDBACK_HOPS)
            self._note_freeze()
            frozen = np.array(self._freezes)[: len(hops.times[piece])]
            inputs = self._context.push(hops.measures[piece], frozen)
            log_odds = self._smoother.push(classify(self._classifier, inputs))
            base = log_odds.copy()
            changes = [self._correction.apply(log_odds, hops.powers[piece], frozen)] if self._correction else []
            scores = map(
                Scored,
                logistic(pool(log_odds, self._dilution)).tolist(),
                logistic(log_odds),
                inputs,
                log_odds - base,
                *changes,
            )
            yield next(scores)
            for scored in scores:
                self._note_freeze()
                yield scored

    def _note_freeze(self) -> None:
        """Of the hop before. The seizure's last hops are still on their way to the baseline when the alarm falls."""
        self._thaw_in = self._lag_hops - FEEDBACK_HOPS if self.frozen else max(self._thaw_in - 1, 0)
        self._freezes.append(self._thaw_in > 0)

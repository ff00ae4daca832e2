"""From measures to one score a hop."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ictal.detector.measurer import Hops
from ictal.model.classifier import Classifier, logistic
from ictal.model.recipe import Model
from ictal.signals import Floats

FEEDBACK_HOPS = 16
"""The baseline freezes this long after an alarm rises, which is before the seizure reaches it. So this many hops can
be scored together before the alarm has to be asked."""
_CALM_LOG_ODDS = -4.0  # stands in for a hop that was not judged, so that no derivation alarms on its first look
_SUREST = 30.0  # log-odds


@dataclass(frozen=True, eq=False)
class Scored:
    """One hop. Where no derivation could be judged, `score` is NaN."""

    score: float
    scores: Floats
    """Of each derivation, NaN where it was not judged."""
    inputs: Floats
    """`(derivations, inputs)`, as the classifier saw them."""


def classify(classifier: Classifier, inputs: Floats) -> Floats:
    """The log-odds of `(hops, derivations, inputs)`: NaN where a derivation has no whole, usable window."""
    return classifier.log_odds(inputs.reshape(-1, inputs.shape[-1])).reshape(inputs.shape[:2]).clip(-_SUREST, _SUREST)


class Smoother:
    """The running mean of each derivation's log-odds, so that the same channel must keep looking like a seizure."""

    def __init__(self, hops: int, derivations: int) -> None:
        self._past: Floats = np.full((hops - 1, derivations), _CALM_LOG_ODDS)

    def push(self, log_odds: Floats) -> Floats:
        series = np.concatenate([self._past, np.where(np.isnan(log_odds), _CALM_LOG_ODDS, log_odds)])
        self._past = series[len(log_odds) :]
        earlier = (series[first : first + len(log_odds)] for first in range(len(self._past)))
        return sum(earlier, log_odds) / (len(self._past) + 1)


def pool(log_odds: Floats) -> Floats:
    """The logarithm of the mean odds in each row of `(hops, derivations)`.

    The odds are averaged and not compared, so that more channels are no more chances of a false alarm, while a few
    sure channels still outweigh many calm ones.
    """
    judged = ~np.isnan(log_odds)
    with np.errstate(invalid="ignore"):
        pooled: Floats = np.log(np.where(judged, np.exp(log_odds), 0).sum(axis=1) / judged.sum(axis=1))
    return pooled


class Scorer:
    def __init__(self, model: Model, derivations: Sequence[str]) -> None:
        self._classifier = model.classifier
        self._context = model.recipe.input_set.context(derivations)
        self._lag_hops = model.recipe.input_set.baseline_lag_hops
        self._smoother = Smoother(model.alarm.smoothing, len(derivations))
        self._freezes = deque([False] * FEEDBACK_HOPS, FEEDBACK_HOPS)
        self._thaw_in = 0
        self.frozen = False
        """Set it while an alarm stands, so that the baseline does not learn the seizure."""

    def push(self, hops: Hops, start: int = 0) -> Iterator[Scored]:
        """Score each hop from `start` on. The caller sets `frozen` before asking for the next."""
        for first in range(start, len(hops.times), FEEDBACK_HOPS):
            piece = slice(first, first + FEEDBACK_HOPS)
            self._note_freeze()
            inputs = self._context.push(hops.measures[piece], np.array(self._freezes)[: len(hops.times[piece])])
            log_odds = self._smoother.push(classify(self._classifier, inputs))
            scores = map(Scored, logistic(pool(log_odds)).tolist(), logistic(log_odds), inputs)
            yield next(scores)
            for scored in scores:
                self._note_freeze()
                yield scored

    def _note_freeze(self) -> None:
        """Of the hop before. The seizure's last hops are still on their way to the baseline when the alarm falls."""
        self._thaw_in = self._lag_hops - FEEDBACK_HOPS if self.frozen else max(self._thaw_in - 1, 0)
        self._freezes.append(self._thaw_in > 0)

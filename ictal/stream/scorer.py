"""From measures to one score a hop."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ictal.features.context import Context
from ictal.model.recipe import Model
from ictal.signals import Floats
from ictal.stream.alarm import Alarm


@dataclass(frozen=True, eq=False)
class Scored:
    """One hop. Where no derivation could be judged, `score` is NaN."""

    score: float
    scores: Floats
    """Of each derivation, NaN where it was not judged."""
    inputs: Floats
    """`(derivations, inputs)`, as the classifier saw them."""


def logistic(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))


def pool(log_odds: Floats) -> Floats:
    """One value for each row of `(hops, derivations)`: the mean of the highest sixth, and of at least two.

    It is a share and not a count, so that more channels are no more chances of a false alarm.
    """
    judged = np.count_nonzero(~np.isnan(log_odds), axis=1)
    taken = np.minimum(np.maximum(-(-judged // 6), 2), judged).clip(min=1)
    highest = np.cumsum(-np.sort(-log_odds, axis=1), axis=1)
    pooled: Floats = highest[np.arange(len(taken)), taken - 1] / taken
    return pooled


class Scorer:
    def __init__(self, model: Model, derivations: int, alarm: Alarm) -> None:
        self._model, self._alarm = model, alarm
        self._context = Context(derivations) if model.recipe.context else None

    def push(self, measures: Floats) -> Iterator[Scored]:
        judged = ~np.isnan(measures[..., 0])
        log_odds = np.full(judged.shape, np.nan)
        if judged.any():
            log_odds[judged] = self._model.classifier.log_odds(measures[judged])
        yield from map(Scored, logistic(pool(log_odds)).tolist(), logistic(log_odds), measures)

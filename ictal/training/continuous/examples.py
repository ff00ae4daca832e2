"""Labelled rows from a recording's takes. Their number is bounded, however long the corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ictal.detector.measurer import Hops
from ictal.detector.scorer import FEEDBACK_HOPS
from ictal.evaluation.corpus import Annotated
from ictal.model.classifier import Classifier
from ictal.model.file import input_names
from ictal.model.recipe import Recipe
from ictal.signals import Floats
from ictal.spans import within
from ictal.training.continuous.cache import cached_steps
from ictal.training.continuous.takes import SEIZURE_S, Take

_UNSURE_BEFORE_S, _UNSURE_AFTER_S = 3, 30  # around a marked seizure, neither calm nor seizure
_VISIBLE_AFTER_S = 3
_TYPICAL_LATENCY_S = 10
_EARLY_S = 60  # a seizure's windows lose weight with this time constant, since the first ones raise the alarm
_RAISED = 0.6  # of the input set's `change`: such calm windows are the instructive ones
_RAISED_SHARE, _QUIET_SHARE, _SEIZURE_SHARE = 0.7, 0.05, 0.7
_WEIGHTS = {"under_way": 0.2, "artefact": 0.3}
_SUSPECT_SCORE = 0.1


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: Floats
    seizure: NDArray[np.bool_]
    simulated: NDArray[np.bool_]
    weights: Floats
    """A calm row has about 1. The rows of one take of a seizure have about 1 together."""

    @classmethod
    def none(cls, recipe: Recipe) -> Self:
        inputs = np.empty((0, len(input_names(recipe))), np.float32)
        return cls(inputs, np.empty(0, bool), np.empty(0, bool), np.empty(0))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def weighted(self, factors: Floats | float) -> Self:
        return replace(self, weights=self.weights * factors)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive hops of one take, as the classifier sees them."""

    take: Take
    times: Floats
    inputs: Floats
    usable: NDArray[np.bool_]
    """`(hops, derivations)`: where there is a whole window to judge."""

    @property
    def calm(self) -> NDArray[np.bool_]:
        near = within(self.times, self.take.seizures, -_UNSURE_BEFORE_S, _UNSURE_AFTER_S)
        return self.usable & (within(self.times, self.take.judged) & ~near)[:, None]

    @property
    def share_of_head(self) -> float:
        """What one derivation counts for. The channels of one head are alike, so they are not as many heads."""
        return float(self.usable.shape[1] ** -0.5)

    def examples(self, chosen: NDArray[np.bool_], seizure: bool, weights: Floats | float) -> Examples:
        count = np.count_nonzero(chosen)
        weights = np.broadcast_to(weights, chosen.shape)[chosen] * _WEIGHTS.get(self.take.kind, 1.0)
        simulated = self.take.kind in ("discharge", "artefact")
        return Examples(self.inputs[chosen], np.full(count, seizure), np.full(count, simulated), weights)


def batches(annotated: Annotated, recipe: Recipe) -> Iterator[Batch]:
    """The marks stand in for the alarm that would freeze the baseline."""
    freeze = _TYPICAL_LATENCY_S + FEEDBACK_HOPS * recipe.hop_s
    thaw = _TYPICAL_LATENCY_S + recipe.input_set.baseline_lag_hops * recipe.hop_s
    for step in cached_steps(annotated, recipe):
        if isinstance(step, Take):
            take, context = step, recipe.input_set.context(step.setup.derivations)
        elif isinstance(step, Hops):
            frozen = within(step.times, take.seizures, freeze, thaw)
            yield Batch(take, step.times, context.push(step.measures, frozen), ~np.isnan(step.measures[..., 0]))


def sample_examples(annotated: Annotated, recipe: Recipe, shares: tuple[float, float], seed: int) -> Examples:
    """Rows for the first round. `shares` thin out the calm and the seizure windows of a large corpus."""
    rng = np.random.default_rng(seed)
    parts = [Examples.none(recipe)]
    for batch in batches(annotated, recipe):
        draws, derivations = rng.random(batch.usable.shape), batch.usable.shape[1]
        rise = recipe.input_set.change(batch.inputs)
        strength = recipe.input_set.size(batch.inputs) if batch.take.kind == "under_way" else rise
        share = np.where(rise > _RAISED, _RAISED_SHARE, _QUIET_SHARE)
        calm = batch.calm & (draws < share * shares[0] * batch.share_of_head)
        parts.append(batch.examples(calm, False, share**-0.5))

        # A seizure may show on a few channels only, so only the strongest quarter stand for it.
        shown = min(max(derivations // 4, 2), derivations)
        ranks = np.argsort(np.argsort(np.where(batch.usable, -strength, np.inf), axis=1), axis=1)
        candidates = batch.usable & (ranks < shown) & (draws < _SEIZURE_SHARE * shares[1])
        for onset, end in batch.take.seizures:
            length = min(end - onset, SEIZURE_S)
            visible = min(_VISIBLE_AFTER_S, length / 2)
            during = within(batch.times, [(onset + visible, onset + length)])
            emphasis = np.exp(-np.maximum(batch.times - onset, 0) / _EARLY_S)[:, None]
            total = shown * _EARLY_S * (np.exp(-visible / _EARLY_S) - np.exp(-length / _EARLY_S))
            parts.append(batch.examples(candidates & during[:, None], True, emphasis / max(total, 1.0)))
    return Examples.join(parts)


def false_alarm_examples(
    annotated: Annotated, recipe: Recipe, classifiers: Sequence[Classifier], most: int
) -> list[Examples]:
    """For each classifier, the calm windows that it scores highest, weighted by that score."""
    found = [Examples.none(recipe)] * len(classifiers)
    for batch in batches(annotated, recipe):
        if not len((calm := batch.examples(batch.calm, False, batch.share_of_head)).inputs):
            continue
        rows = calm.inputs.astype(np.float64)
        for number, classifier in enumerate(classifiers):
            scores = classifier.probability(rows)
            joined = Examples.join([found[number], calm.weighted(scores)[scores > _SUSPECT_SCORE]])
            found[number] = joined[np.argsort(-joined.weights, kind="stable")[:most]]
    return found

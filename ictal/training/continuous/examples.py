"""Labelled rows from a recording's excerpts. Their number is bounded, however long the corpus."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ictal.detector.measurer import Hops
from ictal.detector.scorer import FEEDBACK_HOPS
from ictal.evaluation.corpus import Annotated
from ictal.model.recipe import Recipe
from ictal.signals import Floats
from ictal.spans import within
from ictal.training.continuous.cache import augmented_steps, original_steps
from ictal.training.continuous.excerpts import SIMULATED, Kind, Step, TrainingExcerpt

_UNSURE_BEFORE_S, _UNSURE_AFTER_S = 3, 30  # around a marked seizure, a window is an example of neither class
_VISIBLE_AFTER_S = 2
_TYPICAL_LATENCY_S = 10
_LEARNT_S = 150  # of a seizure, so that a long one does not drown the others
_EARLY_S = 15  # a seizure's windows lose weight with this time constant, since the first ones raise the alarm
_WEIGHTS: dict[Kind, float] = {"faint": 0.4, "few": 0.8, "focal": 1.4, "under_way": 1.9, "artefact": 3.0}
"""Of an excerpt, against the original. A faint seizure, or a few of its derivations, may show nothing at all."""
_ALONE_WEIGHTS = {False: 0.6, True: 0.25}
"""Of seizure-free and of seizure rows from a single derivation. With no field to judge by, it must look surer."""


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: Floats
    seizure: NDArray[np.bool_]
    simulated: NDArray[np.bool_]
    absence: NDArray[np.bool_]
    weights: Floats
    """A seizure-free row has about 1. The rows of one excerpt of a seizure have about 1 together."""

    @classmethod
    def none(cls, recipe: Recipe) -> Self:
        inputs = np.empty((0, len(recipe.input_set.names)), np.float32)
        return cls(inputs, np.empty(0, bool), np.empty(0, bool), np.empty(0, bool), np.empty(0))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def weighted(self, factors: Floats | float) -> Self:
        return replace(self, weights=self.weights * factors)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive hops of one excerpt, as the classifier sees them."""

    excerpt: TrainingExcerpt
    times: Floats
    inputs: Floats
    usable: NDArray[np.bool_]
    """`(hops, derivations)`: where there is a window to judge."""

    @property
    def seizure_free(self) -> NDArray[np.bool_]:
        near = within(self.times, self.excerpt.seizures, -_UNSURE_BEFORE_S, _UNSURE_AFTER_S)
        return self.usable & (within(self.times, self.excerpt.judged) & ~near)[:, None]

    @property
    def share_of_head(self) -> float:
        """What one derivation counts for. The channels of one head are alike, so they are not as many heads."""
        return float(self.usable.shape[1] ** -0.5)

    def examples(self, chosen: NDArray[np.bool_], seizure: bool, weights: Floats | float) -> Examples:
        count, kind = np.count_nonzero(chosen), self.excerpt.kind
        weights = np.broadcast_to(weights, chosen.shape)[chosen] * _WEIGHTS.get(kind, 1.0)
        if chosen.shape[1] == 1 and kind != "discharge":
            weights = weights * _ALONE_WEIGHTS[seizure]
        simulated, absence = np.full(count, kind in SIMULATED), np.full(count, kind == "absence")
        return Examples(self.inputs[chosen], np.full(count, seizure), simulated, absence, weights)


def batches(steps: Iterable[Step], recipe: Recipe) -> Iterator[Batch]:
    """Inputs to learn from. With no classifier yet, the marks stand in for the alarm that freezes the baseline."""
    freeze = _TYPICAL_LATENCY_S + FEEDBACK_HOPS * recipe.hop_s
    thaw = _TYPICAL_LATENCY_S + recipe.input_set.baseline_lag_hops * recipe.hop_s
    for step in steps:
        if isinstance(step, TrainingExcerpt):
            excerpt, context = step, recipe.input_set.context(step.setup.derivations)
        elif isinstance(step, Hops):
            inputs = context.push(step.measures, within(step.times, excerpt.seizures, freeze, thaw))
            yield Batch(excerpt, step.times, inputs, ~np.isnan(inputs.sum(axis=-1)))


def sample_examples(annotated: Annotated, recipe: Recipe, shares: tuple[float, float], seed: int) -> Examples:
    """A recording's rows. `shares` thin out the seizure-free and the seizure windows of a large corpus."""
    rng, input_set = np.random.default_rng(seed), recipe.input_set
    parts = [Examples.none(recipe)]
    for batch in batches(chain(original_steps(annotated, recipe), augmented_steps(annotated, recipe)), recipe):
        excerpt, change = batch.excerpt, input_set.change(batch.inputs)
        draws = rng.random(change.shape) / (1.0 if excerpt.kind == "original" else 0.6)
        # Windows that stand out are the instructive ones. They are drawn more often, and weigh that much less.
        share = np.select([change > 0.8, change > 0.4], [1.0, 0.4], 0.06)
        chosen = batch.seizure_free & (draws < share * shares[0] * batch.share_of_head)
        parts.append(batch.examples(chosen, False, 1 / share))

        # A mark names no channel, and a seizure may show on a few, so only the strongest quarter stand for it.
        strength = input_set.size(batch.inputs) if excerpt.kind == "under_way" or excerpt.showing else change
        possible = batch.usable & (excerpt.showing or True)
        shown = min(max(change.shape[1] // 4, 2), change.shape[1] if excerpt.showing is None else sum(excerpt.showing))
        ranks = np.argsort(np.argsort(np.where(possible, -strength, np.inf), axis=1), axis=1)
        for onset, end in excerpt.seizures:
            length = min(end - onset, excerpt.duration - onset, _LEARNT_S)
            visible = min(_VISIBLE_AFTER_S, length / 2)
            if (during := within(batch.times, [(onset + visible, onset + length)])).any():
                since = np.maximum(batch.times - onset, 1)[:, None]
                share = np.minimum(10 / since, 0.8)
                chosen = during[:, None] & possible & (ranks < shown) & (draws < share * shares[1])
                whole = max(shown, 1) * _emphasis(np.arange(visible, length + 0.5)).sum()
                parts.append(batch.examples(chosen, True, _emphasis(since) / share / whole))
    return Examples.join(parts)


def _emphasis(since_onset: Floats) -> Floats:
    """The later windows keep a little weight, since they have to hold the alarm up."""
    return np.exp(-since_onset / _EARLY_S) + 0.03

"""From each recording's examples to a classifier, in two rounds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated
from ictal.model.classifier import Classifier
from ictal.signals import Floats
from ictal.training.continuous.examples import Examples
from ictal.training.gp.fitting import Fit, fit_classifier
from ictal.training.gp.settings import Settings

_SEIZURE_WEIGHT = 0.04  # of all seizure rows together, against all calm ones
_SIMULATED_WEIGHT = 0.3  # of the simulated discharges together, against the real seizures
_FALSE_ALARM_WEIGHT = 3.0
SEARCH = Settings(n_trees=150, learning_rate=0.2, population_size=40, generations=25, max_size=20, parsimony=0.5)
_ROUGH_SEARCH = replace(SEARCH, n_trees=40, learning_rate=0.3, generations=8)

Learner = Callable[[Examples, bool], Fit]
"""Fits examples: roughly, or for good if the flag is set."""


@dataclass(frozen=True)
class Evolver:
    """The `Learner` that evolves a sum of trees from nothing."""

    names: tuple[str, ...]
    method: str
    seed: int

    def __call__(self, examples: Examples, final: bool) -> Fit:
        return fit_classifier(
            examples.inputs,
            examples.seizure,
            self.names,
            replace(SEARCH if final else _ROUGH_SEARCH, method=self.method),
            seed=self.seed,
            sample_weight=balanced_weights(examples),
            class_weight=None,
        )


def fair_to_people(corpus: Sequence[Annotated], sampled: Sequence[Examples]) -> list[Examples]:
    """A person's seizures are alike, so together they count as the square root of their number."""
    counts: Counter[str] = Counter()
    for recording in corpus:
        counts[recording.person] += len(recording.seizures)
    return [
        examples.weighted(np.where(examples.seizure & ~examples.simulated, max(counts[recording.person], 1) ** -0.5, 1))
        for recording, examples in zip(corpus, sampled, strict=True)
    ]


def balanced_weights(examples: Examples) -> Floats:
    """Weights that give real seizures, simulated ones and calm the same shares in every corpus."""
    if examples.seizure.all() or not examples.seizure.any():
        raise InputError("training needs whole windows both of seizure and of calm; add longer recordings")
    weights = examples.weights.copy()
    real, simulated = examples.seizure & ~examples.simulated, examples.seizure & examples.simulated
    if real.any() and simulated.any():
        weights[simulated] *= _SIMULATED_WEIGHT * weights[real].sum() / weights[simulated].sum()
    weights[examples.seizure] *= _SEIZURE_WEIGHT * weights[~examples.seizure].sum() / weights[examples.seizure].sum()
    return weights


def first_round(learn: Learner, sampled: Sequence[Examples]) -> Classifier:
    """A rough classifier, to find false alarms with."""
    if not any(len(examples.inputs) for examples in sampled):
        raise InputError("no marked time has a whole window of usable EEG before it; give longer recordings")
    return learn(Examples.join(sampled), False).classifier


def second_round(learn: Learner, sampled: Sequence[Examples], rough: Classifier, mistaken: Sequence[Examples]) -> Fit:
    """Learn again, with the rough classifier's false alarms added.

    A mark covers a whole seizure and names no channel, so many rows under it show nothing, or only muscle. Those
    that the rough classifier could not tell from calm lose weight.
    """
    examples = Examples.join(sampled)
    belief = np.ones(len(examples.weights))
    belief[examples.seizure] = np.sqrt(rough.probability(examples.inputs[examples.seizure]) + 1e-4)
    parts = [examples.weighted(belief), *(part.weighted(_FALSE_ALARM_WEIGHT) for part in mistaken)]
    return learn(Examples.join(parts), True)

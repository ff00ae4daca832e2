"""From each recording's examples to a classifier, in two rounds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ictal.errors import InputError
from ictal.model.classifier import Classifier
from ictal.replay.corpus import Annotated
from ictal.training.continuous.examples import Examples
from ictal.training.gp.fitting import Fit, fit_classifier
from ictal.training.gp.settings import Settings

_SEIZURE_WEIGHT = 0.04  # of all seizure rows together, against all calm ones
_SIMULATED_WEIGHT = 0.3  # of the simulated discharges together, against the real seizures
_FALSE_ALARM_WEIGHT = 3.0
_SEARCH = Settings(n_trees=150, learning_rate=0.2, population_size=40, generations=25, max_size=20, parsimony=0.5)
_FIRST_ROUND = replace(_SEARCH, n_trees=40, learning_rate=0.3, generations=8)
_ADAPTATION = replace(_SEARCH, n_trees=20, learning_rate=0.1)

Learner = Callable[[Examples, bool], Fit]
"""Fits examples: roughly, or for good if the flag is set."""


@dataclass(frozen=True)
class Evolver:
    """The `Learner` that evolves a sum of trees, or adds a few to a base."""

    names: tuple[str, ...]
    method: str
    seed: int
    base: Classifier | None = None

    def __call__(self, examples: Examples, final: bool) -> Fit:
        if self.base and not final:
            return Fit(self.base, (), 0)
        settings = _ADAPTATION if self.base else _SEARCH if final else _FIRST_ROUND
        return fit_classifier(
            examples.inputs,
            examples.seizure,
            self.names,
            replace(settings, method=self.method),
            seed=self.seed,
            sample_weight=examples.weights,
            class_weight=None,
            base=self.base,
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


def _balanced(examples: Examples) -> Examples:
    weights = examples.weights.copy()
    if not len(weights):
        raise InputError("no marked time has a whole window of usable EEG before it; give longer recordings")
    real, simulated = examples.seizure & ~examples.simulated, examples.seizure & examples.simulated
    if real.any() and simulated.any():
        weights[simulated] *= _SIMULATED_WEIGHT * weights[real].sum() / weights[simulated].sum()
    if examples.seizure.any() and not examples.seizure.all():
        calm = weights[~examples.seizure].sum()
        weights[examples.seizure] *= _SEIZURE_WEIGHT * calm / weights[examples.seizure].sum()
    return replace(examples, weights=weights)


def first_round(learn: Learner, sampled: Sequence[Examples]) -> Classifier:
    """A rough classifier, to find false alarms with."""
    return learn(_balanced(Examples.join(sampled)), False).classifier


def second_round(learn: Learner, sampled: Sequence[Examples], rough: Classifier, mistaken: Sequence[Examples]) -> Fit:
    """Learn again, with the rough classifier's false alarms added.

    A mark covers a whole seizure and names no channel, so many rows under it show nothing, or only muscle. Those
    that the rough classifier could not tell from calm lose weight.
    """
    examples = Examples.join(sampled)
    belief = np.ones(len(examples.weights))
    belief[examples.seizure] = np.sqrt(rough.probability(examples.inputs[examples.seizure]) + 1e-4)
    parts = [examples.weighted(belief), *(part.weighted(_FALSE_ALARM_WEIGHT) for part in mistaken)]
    return learn(_balanced(Examples.join(parts)), True)

"""From each recording's examples to a classifier, in two rounds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated
from ictal.features.sets.head import amplified
from ictal.signals import Floats
from ictal.training.continuous.examples import Examples
from ictal.training.gp.fitting import Fit, fit_classifier
from ictal.training.gp.settings import Settings

SEARCH = Settings(n_trees=900, learning_rate=0.22, population_size=16, generations=2, max_size=5, parsimony=0.5)
_ROUGH_SEARCH = replace(SEARCH, n_trees=60, learning_rate=0.4)
_ROWS, _ROUGH_ROWS = 35_000, 20_000
_SEIZURE_WEIGHT = 0.06  # of all seizure rows together, against all others
_SIMULATED_WEIGHT = 0.06  # of the simulated discharges together, against the real seizures
_GAIN_SPREAD = 0.7
"""Each row is given a gain whose logarithm has this deviation. Amplifiers, ages and data sets differ in size, and a
classifier that could lean on it would learn whose EEG it sees."""


def fair_to_people(corpus: Sequence[Annotated], sampled: Sequence[Examples]) -> list[Examples]:
    """A person's seizures are alike, so each counts for less where there are many."""
    counts: Counter[str] = Counter()
    for recording in corpus:
        counts[recording.person] += len(recording.seizures)
    return [
        examples.weighted(np.where(examples.seizure & ~examples.simulated, max(counts[recording.person], 1) ** -0.3, 1))
        for recording, examples in zip(corpus, sampled, strict=True)
    ]


def balanced(examples: Examples) -> Examples:
    """With weights that give real seizures, simulated ones and the rest the same shares in every corpus."""
    if examples.seizure.all() or not examples.seizure.any():
        raise InputError("training needs usable EEG both during seizures and without one; add longer recordings")
    weights = examples.weights.copy()
    real, simulated = examples.seizure & ~examples.simulated, examples.seizure & examples.simulated
    if real.any() and simulated.any():
        weights[simulated] *= _SIMULATED_WEIGHT * weights[real].sum() / weights[simulated].sum()
    weights[examples.seizure] *= _SEIZURE_WEIGHT * weights[~examples.seizure].sum() / weights[examples.seizure].sum()
    return replace(examples, weights=weights)


def evolve_classifier(sampled: Sequence[Examples], names: Sequence[str], method: str, seed: int) -> Fit:
    """Evolve a rough classifier, weigh the examples by its scores, and evolve the real one.

    A mark covers a whole seizure and names no channel, so many rows under it show nothing, or only muscle. Those that
    the rough classifier cannot tell from seizure-free EEG lose weight. The second round draws more of the rows that
    the first found hard.
    """
    rng = np.random.default_rng(seed)

    def fit(examples: Examples, importance: Floats, rows: int, search: Settings) -> Fit:
        chances = np.minimum(importance * rows / importance.sum(), 1) if len(importance) > rows else 1.0
        drawn = examples.weighted(1 / np.maximum(chances, 1e-12))[rng.random(len(importance)) < chances]
        search = replace(search, method=method)
        return fit_classifier(
            drawn.inputs, drawn.seizure, names, search, seed=seed, sample_weight=drawn.weights, class_weight=None
        )

    examples = balanced(Examples.join(sampled))
    examples = replace(examples, inputs=amplified(examples.inputs, rng.normal(0, _GAIN_SPREAD, len(examples.inputs))))
    rough = fit(examples, np.ones(len(examples.weights)), _ROUGH_ROWS, _ROUGH_SEARCH).classifier
    scores, seizure = rough.probability(examples.inputs), examples.seizure
    examples = balanced(
        examples.weighted(np.where(seizure, (scores + 1e-3) ** np.where(examples.simulated, 0.3, 1), 1))
    )
    errors = np.where(seizure, np.maximum(1 - scores, 0.3), np.maximum(scores, 0.015))
    return fit(examples, examples.weights * errors, _ROWS, SEARCH)

"""From each recording's examples to a classifier."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated
from ictal.features.sets.head import NAMES, SPIKE_WAVE, amplified
from ictal.model.classifier import Classifier, Input
from ictal.signals import Floats
from ictal.training.continuous.examples import Examples
from ictal.training.gp.fitting import Fit, fit_classifier
from ictal.training.gp.settings import Settings

SEARCH = Settings(n_trees=900, learning_rate=0.22, population_size=16, generations=2, max_size=5, parsimony=0.5)
_ROUGH_SEARCH = replace(SEARCH, n_trees=60, learning_rate=0.4)
_ABSENCE_SEARCH = replace(SEARCH, n_trees=40, learning_rate=0.4)
_GENERAL = [column for column in range(len(NAMES)) if column not in SPIKE_WAVE]
_ROWS, _ROUGH_ROWS = 35_000, 20_000
_BLOCK_ROWS = 2048  # scored at a time, which spares a copy of them all in float64
_SEIZURE_WEIGHT = 0.06  # of all seizure rows together, against all others
_SIMULATED_WEIGHT = 0.06  # of the simulated discharges together, against the real seizures
_ABSENCE_WEIGHT = 0.02  # of the simulated absences together, against all other seizures
_LEAST_SHAPE = 0.62  # Blinks and bursts of theta come near this likeness to spike-and-wave, so less counts as none.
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


def evolve_classifier(sampled: Sequence[Examples], method: str, seed: int) -> Fit:
    """Evolve a rough classifier, weigh the examples by its scores, evolve the real one, and add trees for absences.

    A mark covers a whole seizure and names no channel, so many rows under it show nothing, or only muscle. Those that
    the rough classifier cannot tell from seizure-free EEG lose weight. The second round draws more of the rows that
    the first found hard.
    """
    rng, absences = np.random.default_rng(seed), Examples.join([own[own.absence] for own in sampled])
    examples = balanced(Examples.join([own[~own.absence] for own in sampled]))
    examples = replace(examples, inputs=amplified(examples.inputs, rng.normal(0, _GAIN_SPREAD, len(examples.inputs))))
    few = _drawn(examples, np.ones(len(examples.weights)), _ROUGH_ROWS, rng)
    rough = _fit(few, _GENERAL, replace(_ROUGH_SEARCH, method=method), seed).classifier
    blocks = np.array_split(examples.inputs, len(examples.inputs) // _BLOCK_ROWS + 1)
    scores, seizure = np.concatenate([rough.probability(block[:, _GENERAL]) for block in blocks]), examples.seizure
    examples = balanced(
        examples.weighted(np.where(seizure, (scores + 1e-3) ** np.where(examples.simulated, 0.3, 1), 1))
    )
    errors = np.where(seizure, np.maximum(1 - scores, 0.3), np.maximum(scores, 0.015))
    examples = _drawn(examples, examples.weights * errors, _ROWS, rng)
    main = _fit(examples, _GENERAL, replace(SEARCH, method=method), seed)
    return main._replace(classifier=_with_absences(main.classifier, examples, absences, method, seed))


def _with_absences(main: Classifier, examples: Examples, absences: Examples, method: str, seed: int) -> Classifier:
    """Spike-and-wave with no baseline before it is learnt last, from the inputs for its shape alone.

    Learnt with the rest, it would teach that a seizure need not rise above the baseline, and cost many faint ones.
    """
    known = dict(zip(main.inputs, main.scaling, strict=True))
    scaling = [
        known.get(name) or Input(name=name, low=_LEAST_SHAPE, high=1, log=False, centre=_LEAST_SHAPE, spread=0.5)
        for name in NAMES
    ]
    absences = absences[absences.inputs[:, SPIKE_WAVE].max(axis=1) > _LEAST_SHAPE]
    share = _ABSENCE_WEIGHT * examples.weights[examples.seizure].sum() / max(absences.weights.sum(), 1e-9)
    both, base = Examples.join([examples, absences.weighted(share)]), structs.replace(main, scaling=tuple(scaling))
    search = replace(_ABSENCE_SEARCH, method=method)
    return _fit(both, range(len(NAMES)), search, seed, base=base, only=SPIKE_WAVE).classifier


def _drawn(examples: Examples, importance: Floats, rows: int, rng: np.random.Generator) -> Examples:
    """About so many rows, weighted to stand for all."""
    chances = np.minimum(importance * rows / importance.sum(), 1) if len(importance) > rows else 1.0
    return examples.weighted(1 / np.maximum(chances, 1e-12))[rng.random(len(importance)) < chances]


def _fit(examples: Examples, columns: Sequence[int], search: Settings, seed: int, **options: Any) -> Fit:
    options |= {"seed": seed, "sample_weight": examples.weights, "class_weight": None}
    names = [NAMES[column] for column in columns]
    return fit_classifier(examples.inputs[:, columns], examples.seizure, names, search, **options)

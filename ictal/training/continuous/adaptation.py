"""Fitting a model to one patient without letting it forget the others.

A night's marks are few and one-sided: often just one false alarm. So the added trees are held to the base's own
opinion away from the marked windows, and their sum is bounded.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated
from ictal.model.classifier import Classifier
from ictal.model.recipe import Model
from ictal.signals import Floats
from ictal.training.continuous.examples import Examples, sample_examples
from ictal.training.continuous.fitting import SEARCH, fair_to_people
from ictal.training.gp.fitting import fit_classifier

LARGEST_CORRECTION = 2.5
"""In log-odds, either way, for any window."""
_SEIZURE_WEIGHT, _DISCHARGE_WEIGHT = 100.0, 30.0  # of one take, in calm rows
_ANCHORS = 2000
_SEARCH = replace(SEARCH, n_trees=25, learning_rate=0.2)


def _anchors(base: Classifier, examples: Examples, rng: np.random.Generator) -> Floats:
    """Rows around the examples that score high, and between those and the base's typical window."""
    odds = base.probability(examples.inputs) + examples.seizure + 0.01
    rows = examples.inputs[rng.choice(len(odds), _ANCHORS, p=odds / odds.sum())].astype(np.float64)
    for column, scaling in zip(rows.T, base.scaling, strict=True):
        column[:] = np.log(column.clip(scaling.low)) if scaling.log else column
    centre, spread = np.transpose([(scaling.centre, scaling.spread) for scaling in base.scaling])
    anchors: Floats = (
        centre + rng.uniform(0, 1.3, (_ANCHORS, 1)) * (rows - centre) + spread * rng.normal(0, 0.7, rows.shape)
    )
    logs = [scaling.log for scaling in base.scaling]
    anchors[:, logs] = np.exp(anchors[:, logs])
    return anchors


def adapt(base: Model, recordings: Sequence[Annotated], method: str, seed: int) -> Model:
    """The base with one bounded correction added."""
    sampled = [sample_examples(recording, base.recipe, (1, 1), seed) for recording in recordings]
    examples, old = Examples.join(fair_to_people(recordings, sampled)), base.classifier
    if not len(examples.inputs):
        raise InputError("no marked time has usable EEG; give longer recordings")
    scores = old.probability(examples.inputs)
    anchors = _anchors(old, examples, np.random.default_rng(seed))
    believed = old.probability(anchors)
    marked = np.where(examples.simulated, _DISCHARGE_WEIGHT, _SEIZURE_WEIGHT) * np.sqrt(scores + 1e-4)
    factors = np.where(examples.seizure, marked, 1 + 10 * scores)
    # Each anchor stands twice, as seizure and as none, in the proportion that the base believes.
    fit = fit_classifier(
        np.concatenate([examples.inputs, anchors, anchors]),
        np.concatenate([examples.seizure, np.ones(_ANCHORS, bool), np.zeros(_ANCHORS, bool)]),
        old.inputs,
        replace(_SEARCH, method=method),
        seed=seed,
        sample_weight=np.concatenate([examples.weights * factors, believed, 1 - believed]),
        class_weight=None,
        base=old,
    )
    added = " + ".join([f"{fit.classifier.bias - old.bias:.3f}", *fit.classifier.trees[len(old.trees) :]])
    correction = f"max(min({added}, {LARGEST_CORRECTION}), {-LARGEST_CORRECTION})"
    return structs.replace(base, classifier=structs.replace(old, trees=(*old.trees, correction)))

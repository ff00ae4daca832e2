"""Fitting a model to one patient without letting it forget the others.

A night's marks are few and one-sided: often just one false alarm. So the added trees are held to the base's own
opinion away from the marked windows, and their sum is bounded.
"""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from ictal.model.classifier import Classifier
from ictal.signals import Floats
from ictal.training.continuous.examples import Examples
from ictal.training.continuous.fitting import SEARCH
from ictal.training.gp.fitting import Fit, fit_classifier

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


@dataclass(frozen=True)
class Adapter:
    """The `Learner` that adds one bounded correction to a base."""

    base: Classifier
    method: str
    seed: int

    def __call__(self, examples: Examples, final: bool) -> Fit:
        base = self.base
        if not final:
            return Fit(base, (), 0)
        anchors = _anchors(base, examples, np.random.default_rng(self.seed))
        believed = base.probability(anchors)
        factors = np.where(examples.seizure, np.where(examples.simulated, _DISCHARGE_WEIGHT, _SEIZURE_WEIGHT), 1)
        # Each anchor stands twice, as seizure and as calm, in the proportion that the base believes.
        fit = fit_classifier(
            np.concatenate([examples.inputs, anchors, anchors]),
            np.concatenate([examples.seizure, np.ones(_ANCHORS, bool), np.zeros(_ANCHORS, bool)]),
            base.inputs,
            replace(_SEARCH, method=self.method),
            seed=self.seed,
            sample_weight=np.concatenate([examples.weights * factors, believed, 1 - believed]),
            class_weight=None,
            base=base,
        )
        added = " + ".join([f"{fit.classifier.bias - base.bias:.3f}", *fit.classifier.trees[len(base.trees) :]])
        correction = f"max(min({added}, {LARGEST_CORRECTION}), {-LARGEST_CORRECTION})"
        return fit._replace(classifier=structs.replace(base, trees=(*base.trees, correction)))

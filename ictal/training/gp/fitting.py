"""From examples to a classifier, without importing scikit-learn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ictal.errors import InputError
from ictal.model.classifier import Classifier
from ictal.model.trees import format_tree
from ictal.training.gp.boosting import boost
from ictal.training.gp.joint import evolve_jointly
from ictal.training.gp.problem import ClassWeight, pose
from ictal.training.gp.settings import Settings


class Fit(NamedTuple):
    classifier: Classifier
    history: tuple[float, ...]
    """The training loss as trees are added, or after each generation of a lone tree."""
    evaluations: int


def fit_classifier(
    X: ArrayLike,
    y: ArrayLike,
    names: Sequence[str],
    settings: Settings,
    *,
    seed: int,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = "balanced",
    base: Classifier | None = None,
    only: Sequence[int] | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Evolve a classifier of the rows of `X`, whose columns are `names`, into the labels `y`, which are 0 or 1.

    With a `base`, the new trees are added to its own, its scaling is kept, and one class is enough.
    Boosted trees read `only` those columns, if any are given.
    """
    if base and tuple(names) != base.inputs:
        raise InputError("the base classifier has other inputs than X; give it the ones that it was trained on")
    problem = pose(X, y, names, sample_weight, class_weight, base)
    rng = np.random.default_rng(seed)
    if settings.learning_rate is None:
        added = evolve_jointly(problem, settings, rng, n_jobs)
    else:
        added = boost(problem, settings, settings.learning_rate, only or range(len(names)), rng)
    trees = (*(base.trees if base else ()), *(format_tree(tree, names) for tree in added.trees))
    classifier = Classifier(scaling=problem.scaling, bias=problem.bias + added.bias, trees=trees)
    return Fit(classifier, tuple(added.history), added.evaluations)

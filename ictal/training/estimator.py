"""HCM-GP as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ictal.errors import InputError
from ictal.model.classifier import Classifier, logistic
from ictal.model.trees import format_tree
from ictal.training.gp.fitting import fit_classifier
from ictal.training.gp.settings import Settings


class HCMGPClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of two classes whose log-odds are a sum of small evolved trees. It scales `X` itself.

    Each tree is evolved by the hybrid crossover and mutation of Bhardwaj, Tiwari, Krishna and Varma (2015).
    docs/hcm-gp.md lists what the paper leaves open and where this departs from it.

    Parameters
    ----------
    method : "hcm", "ccm" or "standard"
        The paper's hybrid operators, its constructive ones, or blind crossover and mutation.
    n_trees : int
        How many trees are summed. The paper has one.
    population_size, generations : int
        Of the search for each tree.
    max_evaluations : int or None
        That search starts no further generation once it has scored this many trees.
    max_size : int
        The most nodes in a tree.
    parsimony : float
        The cost of a node, in units of what a useless parameter gains by chance.
    learning_rate : float or None
        With None, the trees come from several runs that are averaged, each of which fits its trees' weights jointly.
        With a number, trees of soft thresholds are boosted at that rate on samples of the rows, which suits large data.
    class_weight : "balanced", dict or None
        "balanced" gives both classes the same total weight, so probabilities are those for equally common classes.
    base : Classifier or None
        A classifier to add trees to, whose scaling is kept. Labels are then 0 and 1, and either may be absent.
    random_state : int, RandomState or None
    n_jobs : int or None
        Threads for the independent runs of a joint fit. It never changes the result.

    Attributes
    ----------
    classifier_ : Classifier
        The result, with inputs named x0, x1 and so on. Its `trees` are formulas.
    history_ : tuple of float
        The training loss as trees are added, or after each generation of a lone tree.
    n_evaluations_ : int
        How many trees were scored. Copies and offspring that were too large are not.
    """

    def __init__(
        self,
        method: str = Settings.method,
        n_trees: int = Settings.n_trees,
        *,
        population_size: int = Settings.population_size,
        generations: int = Settings.generations,
        max_evaluations: int | None = Settings.max_evaluations,
        max_size: int = Settings.max_size,
        parsimony: float = Settings.parsimony,
        learning_rate: float | None = Settings.learning_rate,
        class_weight: str | Mapping[Any, float] | None = "balanced",
        base: Classifier | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.n_trees = n_trees
        self.population_size = population_size
        self.generations = generations
        self.max_evaluations = max_evaluations
        self.max_size = max_size
        self.parsimony = parsimony
        self.learning_rate = learning_rate
        self.class_weight = class_weight
        self.base = base
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=False)
        check_classification_targets(labels)
        classes = np.union1d(labels, [0, 1]) if self.base else np.unique(labels)
        if len(classes) > 2:
            raise InputError(f"Only binary classification is supported. The labels have {len(classes)} classes.")
        self.classifier_, self.history_, self.n_evaluations_ = fit_classifier(
            rows,
            labels != classes[0],
            self.base.inputs if self.base else [f"x{column}" for column in range(rows.shape[1])],
            settings,
            seed=check_random_state(self.random_state).randint(2**31 - 1),
            sample_weight=sample_weight,
            class_weight=self._weights_by_index(classes.tolist()),
            base=self.base,
            n_jobs=self.n_jobs,
        )
        self.classes_ = classes
        return self

    def _weights_by_index(self, classes: list[Any]) -> str | dict[int, float] | None:
        if not isinstance(self.class_weight, Mapping):
            return self.class_weight
        if not set(self.class_weight) <= set(classes):
            raise InputError(f"class_weight names {list(self.class_weight)}, but the classes are {classes}")
        return {classes.index(label): weight for label, weight in self.class_weight.items()}

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """The log-odds of `classes_[1]`."""
        check_is_fitted(self, "classifier_")
        return self.classifier_.log_odds(validate_data(self, X, dtype=np.float64, reset=False))

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        log_odds = self.decision_function(X)
        return logistic(np.column_stack([-log_odds, log_odds]))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def to_classifier(self, names: Sequence[str]) -> Classifier:
        """The result with these names for the columns of `X`, as a model file holds it."""
        check_is_fitted(self, "classifier_")
        fitted = self.classifier_
        scaling = tuple(replace(entry, name=name) for entry, name in zip(fitted.scaling, names, strict=True))
        trees = tuple(format_tree(tree, names) for tree in fitted.parsed_trees)
        return Classifier(scaling=scaling, bias=fitted.bias, trees=trees)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

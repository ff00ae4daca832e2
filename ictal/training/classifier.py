"""HCM-GP as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec.structs import replace
from sklearn.base import BaseEstimator, ClassifierMixin

from ictal.model.classifier import Classifier, Input, scale, scaling_table
from ictal.model.trees import format_tree
from ictal.training.gp.boosting import boost
from ictal.training.gp.evolution import Population, Settings


class HCMGPClassifier(ClassifierMixin, BaseEstimator):
    def __init__(
        self,
        method="hcm",
        n_trees=1,
        *,
        population_size=40,
        generations=15,
        max_evaluations=None,
        max_size=20,
        parsimony=0.5,
        learning_rate=0.2,
        class_weight="balanced",
        base=None,
        random_state=None,
        n_jobs=None,
    ):
        self.method, self.n_trees, self.population_size, self.generations = (
            method,
            n_trees,
            population_size,
            generations,
        )
        self.max_evaluations, self.max_size, self.parsimony, self.learning_rate = (
            max_evaluations,
            max_size,
            parsimony,
            learning_rate,
        )
        self.class_weight, self.base, self.random_state, self.n_jobs = class_weight, base, random_state, n_jobs

    def fit(self, X, y, sample_weight=None) -> Self:
        X, y = np.ascontiguousarray(X, np.float64), np.asarray(y).astype(int)
        self.classes_ = np.arange(2)
        weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if self.class_weight == "balanced":
            weight = weight / np.bincount(y, weight)[y]
        weight = weight / weight.mean()
        if self.base is None:
            scaling = []
            for j, x in enumerate(X.T):
                x = x.copy()
                log = bool(x.min() >= 0 and (x > 0).mean() > 0.95)
                low, high = float(x[x > 0].min() if log else x.min()), float(x.max())
                x = np.log(np.maximum(x, low)) if log else x
                scaling.append(
                    Input(
                        name=f"x{j}", low=low, high=high, log=log, centre=float(x.mean()), spread=float(x.std()) or 1.0
                    )
                )
            self._scaling, self._bias = tuple(scaling), float(np.log(weight[y == 1].sum() / weight[y == 0].sum()))
            self._trees, start = [], np.full(len(y), self._bias)
        else:
            self._scaling, self._bias, self._trees, start = (
                self.base.scaling,
                self.base.bias,
                list(self.base.parsed_trees),
                self.base.log_odds(X),
            )
        columns = np.empty(X.shape[::-1], np.float32)
        scale(scaling_table(self._scaling), X, columns)
        settings = Settings(
            self.method, self.population_size, self.generations, self.max_evaluations, self.max_size, self.parsimony
        )
        population = Population(settings, np.random.default_rng(self.random_state), gated=True)
        trees, bias, self.history_ = boost(population, columns, y, weight, start, self.n_trees, self.learning_rate)
        self._trees += trees
        self._bias += bias
        self.n_evaluations_ = population.evaluations
        self.classifier_ = self.to_classifier([entry.name for entry in self._scaling])
        return self

    def to_classifier(self, names: Sequence[str]) -> Classifier:
        scaling = tuple(replace(entry, name=name) for entry, name in zip(self._scaling, names, strict=True))
        return Classifier(
            scaling=scaling, bias=self._bias, trees=tuple(format_tree(tree, names) for tree in self._trees)
        )

    def decision_function(self, X):
        return self.classifier_.log_odds(X)

    def predict_proba(self, X):
        p = self.classifier_.probability(X)
        return np.column_stack([1 - p, p])

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)

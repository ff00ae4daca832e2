"""HCM-GP as a scikit-learn classifier."""

import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ictal.errors import InputError
from ictal.model.classifier import Classifier, logistic
from ictal.model.export import Format, export
from ictal.model.export.classes import export_classes
from ictal.training.gp.fitting import Fit, fit_classifier
from ictal.training.gp.problem import LEAST_PER_CLASS, ClassWeight, class_factors
from ictal.training.gp.settings import Settings

_TAKEN = {"exp", "log", "max", "min", "ramp", "log_odds", "score"}  # the words of a formula itself
_LONGEST_NAME = 90  # leaves room for a number, within a classifier's limit


class HCMGPClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose log-odds are a sum of small evolved trees. It scales `X` itself.

    Each tree is evolved by the hybrid crossover and mutation of Bhardwaj, Tiwari, Krishna and Varma (2015).
    docs/hcm-gp.md lists what the paper leaves open and where this departs from it. With more than two classes,
    each gets a sum of its own against all the others, and the highest wins.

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
        "balanced" gives every class the same total weight, so probabilities are those for equally common classes.
    base : Classifier or None
        A classifier to add trees to, whose scaling is kept. Labels are then 0 and 1, and either may be absent.
    random_state : int, RandomState or None
    n_jobs : int or None
        Threads for the independent runs of a joint fit. It never changes the result.

    Attributes
    ----------
    classifier_ : Classifier
        The result for two classes. Its `trees` are formulas over a DataFrame's column names, or else x0, x1 and so on.
        What a formula cannot hold of a name becomes an underscore.
    classifiers_ : tuple of Classifier
        That one alone, or one for each of `classes_` where there are more than two.
    classes_ : ndarray
    history_ : tuple of float
        The training loss as trees are added, or after each generation of a lone tree; the mean over `classifiers_`.
    n_evaluations_ : int
        How many trees were scored. Copies and offspring that were too large are not.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> fitted = ictal.HCMGPClassifier(random_state=0).fit(X[::2], y[::2])
    >>> fitted.score(X[1::2], y[1::2]) > 0.9
    True
    >>> "petal_width_cm" in fitted.export("formula")
    True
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
        if self.base and len(classes) > 2:
            raise InputError(
                f"a base tells two classes apart, 0 and 1, but the labels are {np.unique(labels).tolist()}"
            )
        columns = getattr(self, "feature_names_in_", [f"x{column}" for column in range(rows.shape[1])])
        names = self.base.inputs if self.base else _identifiers(columns)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        by_index = self._weights_by_index(classes.tolist())

        def evolve(positive: ArrayLike, weight: ArrayLike | None, class_weight: ClassWeight) -> Fit:
            return fit_classifier(
                rows,
                positive,
                names,
                settings,
                seed=seed,
                sample_weight=weight,
                class_weight=class_weight,
                base=self.base,
                n_jobs=self.n_jobs,
            )

        if len(classes) > 2:
            indices = np.searchsorted(classes, labels)
            weight = _row_weights(indices, classes.tolist(), sample_weight, by_index)
            fits = [evolve(indices == index, weight, None) for index in range(len(classes))]
        else:
            fits = [evolve(labels != classes[0], sample_weight, by_index)]
        self.classifiers_ = tuple(fit.classifier for fit in fits)
        self.history_ = tuple(float(np.mean(losses)) for losses in zip(*(fit.history for fit in fits), strict=False))
        self.n_evaluations_ = sum(fit.evaluations for fit in fits)
        self.classes_ = classes
        return self

    def _weights_by_index(self, classes: list[Any]) -> ClassWeight:
        if not isinstance(self.class_weight, Mapping):
            return self.class_weight
        if not set(self.class_weight) <= set(classes):
            raise InputError(f"class_weight names {list(self.class_weight)}, but the classes are {classes}")
        return {classes.index(label): weight for label, weight in self.class_weight.items()}

    @property
    def classifier_(self) -> Classifier:
        check_is_fitted(self, "classifiers_")
        if len(self.classifiers_) > 1:
            raise AttributeError("with more than two classes there is a classifier for each, in classifiers_")
        return self.classifiers_[0]

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """The log-odds of `classes_[1]`; with more than two classes, a column of log-odds for each."""
        check_is_fitted(self, "classifiers_")
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        log_odds = np.column_stack([classifier.log_odds(rows) for classifier in self.classifiers_])
        return log_odds if len(self.classifiers_) > 1 else log_odds[:, 0]

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """A column for each of `classes_`. Each row sums to 1."""
        log_odds = self.decision_function(X)
        if log_odds.ndim == 1:
            return logistic(np.column_stack([-log_odds, log_odds]))
        return np.asarray(softmax(log_expit(log_odds), axis=1))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        log_odds = self.decision_function(X)
        return self.classes_[(log_odds > 0).astype(np.intp) if log_odds.ndim == 1 else log_odds.argmax(axis=1)]

    def export(self, format: Format = "formula", *, label: Any = None) -> str | bytes:
        """The fitted classifier in a form that needs no ictal.

        Parameters
        ----------
        format : "formula", "python", "c", "svg" or "png"
            Python and C take the columns of `X` as they are. For two classes they define `score`, the probability of
            `classes_[1]`; for more, `probabilities` and `predict`.
        label : optional
            With more than two classes: export only this one's sum, against the others. A picture needs it.

        Returns
        -------
        str, or bytes for "png"
        """
        check_is_fitted(self, "classifiers_")
        classes = self.classes_.tolist()
        if format not in get_args(Format):
            raise InputError(f"format {format!r} is unknown; give one of {', '.join(get_args(Format))}")
        if label is None and len(classes) > 2:
            return export_classes(dict(zip(classes, self.classifiers_, strict=True)), format)
        own = dict(zip(classes if len(classes) > 2 else classes[1:], self.classifiers_, strict=True))
        if label is not None and label not in own:
            raise InputError(f"label {label!r} has no sum of its own; give one of {list(own)}")
        return export(self.classifiers_[0] if label is None else own[label], format)


def _row_weights(
    indices: NDArray[np.intp], classes: list[Any], sample_weight: ArrayLike | None, class_weight: ClassWeight
) -> NDArray[np.float64]:
    """Each row's weight times its class's, so that every class's sum is fitted to the same mixture."""
    weight = np.ones(len(indices)) if sample_weight is None else np.asarray(sample_weight, np.float64)
    if weight.shape != indices.shape or not (weight.any() and np.isfinite(weight).all() and weight.min() >= 0):
        return weight  # The fit refuses these, and says why.
    totals, counts = np.bincount(indices, weight).astype(float), np.bincount(indices)
    for label, total, count in zip(classes, totals, counts, strict=True):
        if not total or count < LEAST_PER_CLASS:
            found = count if total else "none with any weight"
            raise InputError(f"too few examples: class {label!r} has {found}; give at least {LEAST_PER_CLASS} of each")
    return np.asarray(weight * class_factors(class_weight, totals)[indices], np.float64)


def _identifiers(columns: Iterable[str]) -> list[str]:
    """The columns' names as a formula can hold them, each still a name of its own."""
    names: list[str] = []
    for number, column in enumerate(columns):
        letters = "".join(map(_in_ascii, unicodedata.normalize("NFKD", column.replace("µV", "uV"))))
        name = (letters if letters.isidentifier() else re.sub(r"\W+", "_", letters).strip("_"))[:_LONGEST_NAME]
        name = f"x{name or number}" if not name or name[0].isdigit() else name
        while name in names or name in _TAKEN or keyword.iskeyword(name):
            name = f"{name[:_LONGEST_NAME]}_{number}" if not name.endswith(f"_{number}") else f"x{name}"
        names.append(name)
    return names


def _in_ascii(character: str) -> str:
    """Greek letters, which name the bands of EEG, are spelt out. Accents go."""
    if character.isascii():
        return character
    if (name := unicodedata.name(character, "")).startswith("GREEK"):
        return name.split()[-1].lower()
    return "" if unicodedata.combining(character) else " "

"""The examples of a fit, checked, weighted and scaled, and the logistic loss on them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.compiled import kernel
from ictal.errors import InputError
from ictal.model.classifier import Classifier, Input, scale, scaling_table
from ictal.model.trees import Floats, Tree

LEAST_PER_CLASS = 2
LARGEST_VALUE = 1e100
MOST_ZEROS_FOR_LOG = 0.05

ClassWeight = str | Mapping[int, float] | None


class Problem(NamedTuple):
    scaling: tuple[Input, ...]
    columns: Floats
    """The scaled inputs of the distinct rows, `(inputs, rows)`, in float32."""
    labels: Floats
    """0 or 1."""
    weight: Floats
    """With a mean of 1."""
    bias: float
    start: Floats
    """Each row's log-odds before any new tree: the bias, and the trees of a base."""

    def loss(self, log_odds: Floats) -> float:
        against = log_odds * (1 - 2 * self.labels)
        return float(self.weight @ (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))) / len(log_odds)


class Solution(NamedTuple):
    """What a fit adds to `Problem.start`."""

    trees: list[Tree]
    bias: float
    history: list[float]
    evaluations: int


def pose(
    X: ArrayLike,
    y: ArrayLike,
    names: Sequence[str],
    sample_weight: ArrayLike | None,
    class_weight: ClassWeight,
    base: Classifier | None,
) -> Problem:
    rows, labels = np.require(X, np.float64, ["C", "W"]), np.asarray(y, bool)
    weight: Floats = np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, np.float64)
    _check(rows, labels, weight, names, needs_both=base is None)
    rows, labels, weight = _merge_repeats(rows, labels, weight)
    totals = np.bincount(labels, weight, 2).astype(float)
    weight *= class_factors(class_weight, totals)[labels.astype(np.intp)]
    weight /= weight.mean()
    if base is None:
        scaling = tuple(_scaling(name, column.copy()) for name, column in zip(names, rows.T, strict=True))
        bias = float(np.log(weight[labels].sum() / weight[~labels].sum()))
        start = np.full(len(rows), bias)
    else:
        scaling, bias, start = base.scaling, base.bias, base.log_odds(rows)
    columns = np.empty(rows.shape[::-1], np.float32)
    scale(scaling_table(scaling), rows, columns)
    return Problem(scaling, columns, labels.astype(np.float32), weight.astype(np.float32), bias, start)


def _check(rows: Floats, labels: NDArray[np.bool_], weight: Floats, names: Sequence[str], *, needs_both: bool) -> None:
    if rows.shape != (len(labels), len(names)) or weight.shape != labels.shape:
        raise InputError(
            f"X has shape {rows.shape} and sample_weight {weight.shape}, for {len(labels)} labels and "
            f"{len(names)} inputs; give a row and a weight for each label"
        )
    if not (weight.any() and np.isfinite(weight).all() and weight.min() >= 0):
        raise InputError("the sample weights are all zero, or some are negative or not finite; give positive weights")
    if not -LARGEST_VALUE < rows.min() <= rows.max() < LARGEST_VALUE:
        row, column = np.argwhere(~(np.abs(rows) < LARGEST_VALUE))[0]
        raise InputError(
            f"{names[column]} is {rows[row, column]} in row {row}; "
            f"give no NaN, infinity or value beyond {LARGEST_VALUE:g}, or leave that row out"
        )
    if needs_both and len(np.unique(labels[weight > 0])) < 2:
        raise InputError("the examples hold only one class; add examples of the other")
    if needs_both and (fewest := np.bincount(labels).min()) < LEAST_PER_CLASS:
        raise InputError(f"too few examples: one class has {fewest}; give at least {LEAST_PER_CLASS} of each")


def _merge_repeats(rows: Floats, labels: NDArray[np.bool_], weight: Floats) -> tuple[Floats, NDArray[np.bool_], Floats]:
    """Each distinct example once, in an order of its own, so that a weight of 2 gives the same trees as a repeat."""
    digests = labels.astype(np.uint64)
    _digest(rows.view(np.uint64), digests)
    _, first, inverse = np.unique(digests, return_index=True, return_inverse=True)
    merged = np.bincount(inverse, weight / weight.max()).astype(float)
    first = first[merged > 0]
    return rows[first], labels[first], merged[merged > 0]


@kernel()
def _digest(words: NDArray[np.uint64], digests: NDArray[np.uint64]) -> None:
    """Mix each row into its digest with the finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    for i in range(len(words)):
        z = digests[i] * np.uint64(0x9E3779B97F4A7C15)
        for word in words[i]:
            z ^= word
            z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            z ^= z >> np.uint64(31)
        digests[i] = z


def class_factors(class_weight: ClassWeight, totals: Floats) -> Floats:
    if class_weight is None:
        return np.ones(len(totals))
    if class_weight == "balanced":
        return 1 / np.where(totals > 0, totals, 1)
    if isinstance(class_weight, Mapping) and all(0 < factor < np.inf for factor in class_weight.values()):
        return np.array([class_weight.get(label, 1.0) for label in range(len(totals))])
    raise InputError(f'class_weight is {class_weight!r}; give "balanced", None, or a positive weight for each class')


def _scaling(name: str, values: Floats) -> Input:
    """Standardise an input; first take its logarithm if it is a magnitude and that makes it less skewed."""
    low, high, log = float(values.min()), float(values.max()), False
    if 0 <= low < high and np.mean(values == 0) <= MOST_ZEROS_FOR_LOG:
        floor = float(values[values > 0].min())
        logs = np.log(np.maximum(values, floor))
        if floor < high and _skew(logs) < _skew(values):
            low, log, values = floor, True, logs
    return Input(name=name, low=low, high=high, log=log, centre=float(values.mean()), spread=float(values.std()) or 1.0)


def _skew(values: Floats) -> float:
    standard = (values - values.mean()) / (values.std() or 1.0)
    return abs(float(np.square(standard) @ standard))

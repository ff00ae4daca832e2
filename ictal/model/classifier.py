"""A trained classifier: how its inputs are scaled, and the trees whose sum is the log-odds of a seizure."""

import math
from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike, NDArray

from ictal.compiled import kernel, rehearses, subroutine
from ictal.events import Driver
from ictal.model.trees import ADD, BLOCK, CONSTANT, INPUT, MAX_DEPTH, NODE, Floats, Nodes, Tree, evaluate, parse_tree

MAX_INPUTS = 2000
MAX_TREES = 5000
MAX_TOTAL_TEXT = 1_000_000


class Input(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One input. Trees see it held within `low` to `high`, its logarithm if `log`, less `centre`, over `spread`."""

    name: Annotated[str, Meta(max_length=100)]
    low: float
    high: float
    log: bool
    centre: float
    spread: float

    def __post_init__(self) -> None:
        if not (self.name.isascii() and self.name.isidentifier()):
            raise ValueError(f"the input name {self.name!r} is not made of letters, digits and underscores")
        finite = all(map(math.isfinite, (self.low, self.high, self.centre, self.spread)))
        if (
            not finite
            or self.low > self.high
            or self.spread <= 0
            or (self.log and (self.low <= 0 or self.centre > 700))
        ):
            raise ValueError(f"the scaling of {self.name} is impossible")

    @property
    def reach(self) -> float:
        """The largest magnitude that trees can see."""
        ends = (math.log(end) if self.log else end for end in (self.low, self.high))
        return max(abs(end - self.centre) for end in ends) / self.spread


class Classifier(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    """The log-odds are `bias` plus each of `trees`. A row's result never depends on the rows beside it."""

    scaling: tuple[Input, ...]
    bias: float
    trees: tuple[str, ...]

    def __post_init__(self) -> None:
        if not 1 <= len(self.scaling) <= MAX_INPUTS or len(set(self.inputs)) < len(self.inputs):
            raise ValueError(f"a classifier has 1 to {MAX_INPUTS} inputs, each with a name of its own")
        if not 1 <= len(self.trees) <= MAX_TREES or sum(map(len, self.trees)) > MAX_TOTAL_TEXT:
            raise ValueError(f"a classifier has 1 to {MAX_TREES} trees, of at most {MAX_TOTAL_TEXT} characters in all")
        if not math.isfinite(self.bias):
            raise ValueError("the bias is not finite")
        self._program  # noqa: B018 - a bad tree is refused on loading, not at the first window

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.scaling)

    @cached_property
    def parsed_trees(self) -> tuple[Tree, ...]:
        return _parsed(self.scaling, self.bias, self.trees)[0]

    @cached_property
    def _program(self) -> Nodes:
        return _parsed(self.scaling, self.bias, self.trees)[1]

    @cached_property
    def _table(self) -> Floats:
        return scaling_table(self.scaling)

    def used_inputs(self) -> dict[int, Input]:
        """The inputs that some tree reads, by column."""
        columns = np.unique(self._program["input"][self._program["op"] == INPUT])
        return {column: self.scaling[column] for column in columns.tolist()}

    def log_odds(self, X: ArrayLike) -> NDArray[np.float64]:
        """The log-odds of each row of `X`, `(rows, inputs)`. A row that holds a NaN gives NaN."""
        rows = np.require(X, np.float64, ["C", "W"])  # One layout, so one compilation.
        if rows.ndim != 2 or rows.shape[1] != len(self.scaling):
            raise ValueError(f"X has shape {rows.shape}, but the classifier takes rows of {len(self.scaling)} inputs")
        result = np.empty(len(rows))
        block = min(len(rows), BLOCK)
        _score(
            self._program, self._table, rows, np.empty((rows.shape[1], block)), np.empty((MAX_DEPTH + 1, block)), result
        )
        result[np.isnan(rows).any(axis=1)] = np.nan
        return result

    def probability(self, X: ArrayLike) -> NDArray[np.float64]:
        """The score of each row, from 0 to 1."""
        return logistic(self.log_odds(X))

    def drivers(self, x: ArrayLike, count: int = 5, but: Collection[str] = ()) -> tuple[Driver, ...]:
        """The inputs that raise the log-odds of the row `x` most, against each being at its mean in training."""
        row = np.asarray(x, np.float64)
        variants = np.tile(row, (len(row) + 1, 1))
        np.fill_diagonal(variants, [math.exp(entry.centre) if entry.log else entry.centre for entry in self.scaling])
        log_odds = self.log_odds(variants)
        effects = log_odds[-1] - log_odds[:-1]
        effects[[name in but for name in self.inputs]] = 0
        strongest = np.argsort(-effects, kind="stable")[:count]
        return tuple(
            Driver(self.inputs[i], float(row[i]), float(effects[i]), "higher" if row[i] > variants[i, i] else "lower")
            for i in strongest
            if effects[i] > 0
        )


@lru_cache(32)  # A worker is sent the same few classifiers with each recording.
def _parsed(scaling: tuple[Input, ...], bias: float, texts: tuple[str, ...]) -> tuple[tuple[Tree, ...], Nodes]:
    """The trees, and their sum as one program."""
    columns = {entry.name: column for column, entry in enumerate(scaling)}
    reaches = [entry.reach for entry in scaling]
    trees, nodes = [], [(CONSTANT, 0, bias, 0.0)]
    for number, text in enumerate(texts, 1):
        try:
            trees.append(parse_tree(text, columns))
            if not trees[-1].reach(reaches) < 1e300:
                raise ValueError("its value could overflow")
        except ValueError as error:
            raise ValueError(f"tree {number} cannot be read: {error}") from None
        nodes += [*trees[-1].postfix(), (ADD, 0, 0.0, 0.0)]
    return tuple(trees), np.array(nodes, NODE)


def logistic(log_odds: Floats) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-log_odds)))


def scaling_table(scaling: tuple[Input, ...]) -> Floats:
    """The scaling as `scale` takes it."""
    return np.array([(entry.low, entry.high, entry.log, entry.centre, entry.spread) for entry in scaling], np.float64)


@subroutine
def _scale(table: Floats, rows: Floats, columns: Floats) -> None:
    """Write the scaled `rows`, transposed, to the start of `columns`."""
    for i in range(len(rows)):
        for j in range(len(table)):
            low, high, log, centre, spread = table[j, 0], table[j, 1], table[j, 2], table[j, 3], table[j, 4]
            value = min(max(rows[i, j], low), high)
            columns[j, i] = ((math.log(value) if log else value) - centre) / spread


scale = kernel(allocates=False)(_scale)


@kernel(allocates=False)
def _score(program: Nodes, table: Floats, rows: Floats, columns: Floats, stack: Floats, result: Floats) -> None:
    for first in range(0, len(rows), BLOCK):
        block = rows[first : first + BLOCK]
        _scale(table, block, columns)
        evaluate(program, columns, 0, len(block), stack)
        for i in range(len(block)):
            result[first + i] = stack[0, i]


@rehearses(_score)
def _rehearse() -> None:
    only = Input(name="x", low=0, high=1, log=False, centre=0, spread=1)
    Classifier(scaling=(only,), bias=0, trees=("x",)).log_odds([[0]])

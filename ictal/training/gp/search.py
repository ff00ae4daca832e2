"""The state of one search for a tree, and the fitness of a tree in it.

Compiled code allocates nothing: it names an individual by its slot in the arrays of `Search`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel, subroutine
from ictal.model.trees import BLOCK, Floats, Nodes, evaluate

DAUGHTER, SON, DONOR = -3, -2, -1
"""The last slots are room for trials."""
HINGE_STEPS = 4
ROUNDING = 1e-4
"""Below this share of its mean square, a tree's variance may be no more than float32 rounding."""


class Goal(NamedTuple):
    """What a tree is fitted to: with the best scale and offset, it should come close to `target`."""

    columns: Floats
    """The scaled inputs, `(inputs, rows)`."""
    target: Floats
    weight: Floats
    hinge: bool = False
    """Whether the targets are -1 and 1, and going beyond them costs nothing."""
    ridge: float = 0.0
    """The cost of the scale's square, as a share of the total weight."""


class Search(NamedTuple):
    goal: Goal
    """In float32, with weights that sum to 1."""
    node_cost: float
    gated: bool
    """Whether every leaf is a ramp."""
    nodes: Nodes
    """`(slots, max_size)`: the population, the next generation, and room for trials."""
    size: NDArray[np.int64]
    loss: Floats
    """Fitness: lower is fitter."""
    order: NDArray[np.int64]
    """Room to sort or shuffle the population's slots."""
    stack: Floats
    output: Floats
    evaluations: NDArray[np.int64]
    """One counter."""


class Moments(NamedTuple):
    """Weighted sums of 1, a tree's value v, and the target t."""

    one: float
    v: float
    vv: float
    t: float
    tv: float


@subroutine
def score(search: Search, slot: int) -> None:
    """Evaluate the tree in `slot` on every row, and record its loss."""
    goal, tree = search.goal, search.nodes[slot, : search.size[slot]]
    run_tree(tree, goal.columns, search.stack, search.output)
    loss = hinge_loss(search.output, goal) if goal.hinge else squared_loss(search.output, goal)
    search.loss[slot] = loss + search.node_cost * len(tree) if np.isfinite(loss) else np.inf
    search.evaluations[0] += 1


@kernel(allocates=False)
def run_tree(tree: Nodes, columns: Floats, stack: Floats, output: Floats) -> None:
    for first in range(0, len(output), BLOCK):
        block, values = output[first : first + BLOCK], stack[0]
        evaluate(tree, columns, first, len(block), stack)
        for i in range(len(block)):
            block[i] = values[i]


@subroutine
def squared_loss(values: Floats, goal: Goal) -> float:
    """The squared error of the best line, less that of predicting 0."""
    sums = moments(values, goal.target, goal.weight, 0.0, 0.0)
    scale, offset = best_line(sums, goal.ridge)
    return -scale * sums.tv - offset * sums.t


@subroutine
def hinge_loss(values: Floats, goal: Goal) -> float:
    """The squared hinge loss after some Newton steps, each a regression on the rows that fall short of their target."""
    sums = moments(values, goal.target, goal.weight, 0.0, 0.0)
    least = sums.one
    for _ in range(HINGE_STEPS):
        scale, offset = best_line(sums, goal.ridge)
        sums = moments(values, goal.target, goal.weight, scale, offset)
        if sums.one == 0:
            return 0.0
        squares = scale**2 * sums.vv + 2 * scale * offset * sums.v + offset**2 * sums.one
        least = min(least, sums.one - 2 * (scale * sums.tv + offset * sums.t) + squares)
    return least


@subroutine
def best_line(sums: Moments, ridge: float) -> tuple[float, float]:
    variance = max(sums.vv - sums.v**2 / sums.one, 0.0) + ROUNDING * sums.vv + 1e-30
    scale = (sums.tv - sums.t * sums.v / sums.one) / (variance + ridge)
    return scale, (sums.t - scale * sums.v) / sums.one


@kernel(allocates=False, fastmath={"reassoc", "contract"})  # The sums may be taken in any order, so in vector lanes.
def moments(values: Floats, target: Floats, weight: Floats, scale: float, offset: float) -> Moments:
    """The sums over the rows where `t * (scale * v + offset)` is below 1: for a line of zeros, all."""
    a, b, zero = np.float32(scale), np.float32(offset), np.float32(0)
    sum_one = sum_v = sum_vv = sum_t = sum_tv = zero
    for i in range(len(values)):
        v, t, w = values[i], target[i], weight[i]
        w = zero if t * (a * v + b) >= np.float32(1) else w
        sum_one += w
        sum_v += w * v
        sum_vv += w * v * v
        sum_t += w * t
        sum_tv += w * v * t
    return Moments(np.float64(sum_one), np.float64(sum_v), np.float64(sum_vv), np.float64(sum_t), np.float64(sum_tv))


@subroutine
def copy(search: Search, source: int, slot: int) -> None:
    for i in range(search.size[source]):
        search.nodes[slot, i] = search.nodes[source, i]
    search.size[slot] = search.size[source]
    search.loss[slot] = search.loss[source]

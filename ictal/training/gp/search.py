"""The state of one search for a tree, and the fitness of a tree in it.

The kernels of this package allocate nothing and name an individual by its slot in `Search`, so they are compiled without
reference counting, which would otherwise cost more than a small tree's arithmetic.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.model.trees import BLOCK, Floats, Nodes, evaluate

ROUNDING_GUARD = 1e-4
"""Below this share of its mean square, a tree's variance may be no more than float32 rounding."""


class Examples(NamedTuple):
    """What a tree is fitted to: `scale * tree + offset` should come close to `target`."""

    columns: Floats
    """The scaled inputs, `(inputs, rows)`, in float32 like the rest."""
    target: Floats
    weight: Floats
    """Sums to 1."""
    hinge: bool
    """Whether the targets are -1 and 1, and going beyond them costs nothing."""
    node_cost: float


class Search(NamedTuple):
    examples: Examples
    gated: bool
    """Whether every leaf is a ramp, which bounds the tree."""
    nodes: Nodes
    """`(slots, max_size)`: the population, then the next generation, then `DAUGHTER`, `SON` and `DONOR`."""
    size: NDArray[np.int64]
    loss: Floats
    """Fitness: lower is fitter."""
    order: NDArray[np.int64]
    """Room to sort or shuffle the population's slots."""
    stack: Floats
    output: Floats
    evaluations: NDArray[np.int64]
    """One counter."""


DAUGHTER, SON, DONOR = -3, -2, -1
HINGE_PASSES = 4
RIDGE = 1e-3


@kernel(_nrt=False)
def score(search: Search, slot: int) -> None:
    """Evaluate the tree in `slot` on every row, and record its loss."""
    examples, rows = search.examples, len(search.output)
    tree = search.nodes[slot, : search.size[slot]]
    for first in range(0, rows, BLOCK):
        count = min(BLOCK, rows - first)
        evaluate(tree, examples.columns, first, count, search.stack)
        values, output = search.stack[0], search.output[first:]
        for i in range(count):
            output[i] = values[i]
    loss = fit_line(search.output, examples.target, examples.weight, examples.hinge)
    search.loss[slot] = loss + examples.node_cost * len(tree) if np.isfinite(loss) else np.inf
    search.evaluations[0] += 1


@kernel(_nrt=False)
def fit_line(values: Floats, target: Floats, weight: Floats, hinge: bool) -> float:
    """The squared error that is left by the best scale and offset of `values`, up to a constant.

    One weighted regression gives them. For the hinge, it is repeated on the rows that fall short of their target.
    """
    scale = offset = 0.0
    best = 1.0
    for step in range(HINGE_PASSES if hinge else 1):
        w, v, vv, t, tv = moments(values, target, weight, scale, offset)
        if step == 0:
            ridge = RIDGE * (vv - v * v / w if hinge else 1.0) + ROUNDING_GUARD * vv + 1e-30
        else:
            best = min(
                best,
                w - 2 * (scale * tv + offset * t) + scale**2 * (vv + ridge) + offset * (2 * scale * v + offset * w),
            )
        if w <= 0:
            break
        scale = (tv - t * v / w) / (vv - v * v / w + ridge)
        offset = (t - scale * v) / w
    return best if hinge else -scale * tv - offset * t


@kernel(_nrt=False, fastmath=True)
def moments(
    values: Floats, target: Floats, weight: Floats, scale: float, offset: float
) -> tuple[float, float, float, float, float]:
    """Weighted sums of 1, v, v², t and tv over the rows where `t * (scale * v + offset) < 1`."""
    a, b, zero, one = np.float32(scale), np.float32(offset), np.float32(0), np.float32(1)
    sum_w = sum_v = sum_vv = sum_t = sum_tv = zero
    for i in range(len(values)):
        v, t, w = values[i], target[i], weight[i]
        w = w if t * (a * v + b) < one else zero
        sum_w += w
        sum_v += w * v
        sum_vv += w * v * v
        sum_t += w * t
        sum_tv += w * v * t
    return np.float64(sum_w), np.float64(sum_v), np.float64(sum_vv), np.float64(sum_t), np.float64(sum_tv)


@kernel(_nrt=False)
def copy(search: Search, source: int, slot: int) -> None:
    for i in range(search.size[source]):
        search.nodes[slot, i] = search.nodes[source, i]
    search.size[slot] = search.size[source]
    search.loss[slot] = search.loss[source]

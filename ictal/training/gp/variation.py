"""Random trees, and the two blind operators: crossover and mutation. A ramp and its operand count as one leaf."""

import math

import numpy as np

from ictal.compiled import subroutine
from ictal.model.trees import ADD, CONSTANT, INPUT, MAXIMUM, RAMP, Nodes, arity
from ictal.training.gp.search import DONOR, Search

MIN_RAMP_WIDTH, MAX_RAMP_WIDTH = 0.02, 0.25
"""In standard deviations of the input."""


@subroutine
def below(limit: int) -> int:
    """A random integer from 0 to `limit - 1`, several times as fast as `randint`."""
    return int(np.random.random() * limit)


@subroutine
def subtree_start(tree: Nodes, root: int) -> int:
    start, missing = root, arity(tree[root]["op"])
    while missing:
        start -= 1
        missing += arity(tree[start]["op"]) - 1
    return start


@subroutine
def random_subtree(tree: Nodes) -> tuple[int, int]:
    """The start and stop of a subtree drawn evenly from those that are not under a ramp."""
    while True:
        root = below(len(tree))
        at = len(tree) - 1
        while at > root:
            at = (subtree_start(tree, at) if tree[at]["op"] == RAMP else at) - 1
        if at == root:
            return subtree_start(tree, root), root + 1


@subroutine
def put(tree: Nodes, at: int, op: int, column: int, a: float, b: float) -> int:
    node = tree[at]
    node["op"], node["input"], node["a"], node["b"] = op, column, a, b
    return at + 1


@subroutine
def put_nodes(tree: Nodes, at: int, nodes: Nodes) -> int:
    for i in range(len(nodes)):
        tree[at + i] = nodes[i]
    return at + len(nodes)


@subroutine
def put_operator(tree: Nodes, at: int) -> int:
    return put(tree, at, ADD + below(MAXIMUM - ADD + 1), 0, 0.0, 0.0)


@subroutine
def leaf_room(search: Search) -> int:
    """The most nodes that a leaf takes."""
    return 2 if search.gated else 1


@subroutine
def put_leaf(tree: Nodes, at: int, search: Search) -> int:
    """Write a constant or a weighted input; if gated, a ramp over an input, centred on a random example."""
    columns = search.goal.columns
    column = below(len(columns))
    if not search.gated:
        return put(tree, at, CONSTANT if below(5) == 0 else INPUT, column, np.random.normal(), 0.0)
    centre = columns[column, below(columns.shape[1])]
    at = put(tree, at, INPUT, column, 1.0, 0.0)
    reach = (below(2) - 0.5) * MIN_RAMP_WIDTH * (MAX_RAMP_WIDTH / MIN_RAMP_WIDTH) ** np.random.random()
    return put(tree, at, RAMP, 0, centre - reach, centre + reach)


@subroutine
def grow(search: Search, slot: int, leaves: int) -> None:
    """Put in `slot` a random tree of `leaves` leaves, or of fewer if they would not fit."""
    tree = search.nodes[slot]
    size = loose = 0
    while leaves or loose > 1:
        if size + leaf_room(search) + loose > len(tree):
            leaves = 0
        if loose > 1 and (leaves == 0 or below(2)):
            size, loose = put_operator(tree, size), loose - 1
        elif leaves:
            size, loose, leaves = put_leaf(tree, size, search), loose + 1, leaves - 1
    search.size[slot] = size


@subroutine
def splice(search: Search, parent: int, start: int, stop: int, subtree: Nodes, child: int) -> bool:
    """Write to `child` the parent with `subtree` in place of `start:stop`, if that is within the size limit."""
    tree, out = search.nodes[parent, : search.size[parent]], search.nodes[child]
    if len(tree) - (stop - start) + len(subtree) > len(out):
        return False
    search.size[child] = put_nodes(out, put_nodes(out, put_nodes(out, 0, tree[:start]), subtree), tree[stop:])
    return True


@subroutine
def cross(search: Search, mother: int, father: int, daughter: int, son: int) -> None:
    """Exchange a random subtree of each parent. Points that would make an offspring too large are drawn again."""
    hers, his = search.nodes[mother, : search.size[mother]], search.nodes[father, : search.size[father]]
    while True:
        a, b = random_subtree(hers)
        c, d = random_subtree(his)
        if splice(search, mother, a, b, his[c:d], daughter) and splice(search, father, c, d, hers[a:b], son):
            return


@subroutine
def mutate(search: Search, parent: int, child: int) -> None:
    """Replace a random subtree: by a new one, by itself joined to a new leaf, or by itself with other constants."""
    tree, donor = search.nodes[parent, : search.size[parent]], search.nodes[DONOR]
    while True:
        start, stop = random_subtree(tree)
        kind = below(3)
        if kind == 0:
            grow(search, DONOR, 1 + below(2))
            size = search.size[DONOR]
        elif kind == 1:
            if stop - start + leaf_room(search) >= len(donor):
                continue
            size = put_operator(donor, put_leaf(donor, put_nodes(donor, 0, tree[start:stop]), search))
        else:
            size = put_nodes(donor, 0, tree[start:stop])
            nudge(donor[:size])
        if splice(search, parent, start, stop, donor[:size], child):
            return


@subroutine
def nudge(tree: Nodes) -> None:
    """Move the constants of one random leaf a little."""
    while True:
        node = tree[random_subtree(tree)[1] - 1]
        if node["op"] == RAMP:
            centre, width = (node["a"] + node["b"]) / 2, node["b"] - node["a"]
            centre += 0.25 * width * np.random.normal()
            wider = min(max(abs(width) * math.exp(0.4 * np.random.normal()), MIN_RAMP_WIDTH), MAX_RAMP_WIDTH)
            reach = math.copysign(wider / 2, width)
            node["a"], node["b"] = centre - reach, centre + reach
            return
        if node["op"] < RAMP:
            node["a"] += 0.3 * np.random.normal() * (abs(node["a"]) + 0.2)
            return

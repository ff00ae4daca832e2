"""A population that evolves: the Python face of the compiled engine."""

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel, subroutine
from ictal.features.emd.lanes import aligned_zeros
from ictal.model.trees import BLOCK, NODE, Floats, Nodes, Tree, nest
from ictal.training.gp.operators import next_generation, succeed
from ictal.training.gp.search import DAUGHTER, Goal, Search, copy, run_tree, score
from ictal.training.gp.settings import METHODS, Settings
from ictal.training.gp.variation import below, grow

REPRODUCED, CROSSED = 0.05, 0.3
"""Shares of the population. The rest is mutated."""
INITIAL_LEAVES = 4
WORK_PER_CALL = 20_000_000
"""Individuals times rows, after which the compiled loop returns so that Ctrl-C is seen."""


class Population:
    """Trees that evolve toward one goal after another."""

    def __init__(self, settings: Settings, rng: np.random.Generator, *, gated: bool) -> None:
        self.settings, self.rng, self.gated = settings, rng, gated
        slots = 2 * settings.population_size - DAUGHTER
        self.nodes = np.zeros((slots, settings.max_size), NODE)
        self.size = np.zeros(slots, np.int64)
        self.stack = aligned_zeros(settings.max_size, BLOCK, np.float32)
        self.evaluations = 0

    def evolve(self, goal: Goal, survivors: int = 0) -> list[float]:
        """Keep the `survivors` fittest, draw the others anew, and evolve. Returns the best loss of each generation."""
        settings, search = self.settings, self.search(goal)
        n = settings.population_size
        reproduced = n - 2 * ((n - max(1, round(REPRODUCED * n))) // 2)  # The others must pair up.
        crossed = 4 * round(CROSSED * n / 4)
        plan = (METHODS.index(settings.method), reproduced, crossed, float(settings.max_evaluations or np.inf))
        step = max(1, WORK_PER_CALL // (n * len(goal.target)))
        history: list[float] = []
        for first in range(0, settings.generations, step):
            losses = np.empty(min(step, settings.generations - first))
            done = _run(search, int(self.rng.integers(2**32)), survivors, *plan, losses)
            history += losses[:done].tolist()
            if done < len(losses):
                break
        self.evaluations += int(search.evaluations[0])
        return history

    def search(self, goal: Goal) -> Search:
        share = goal.weight / goal.weight.sum()
        # A useless parameter lowers the loss by this much on average, so the cost of a node suits any number of rows.
        chance = float(np.square(share * goal.target).sum())
        columns, target, weight = (np.ascontiguousarray(array, np.float32) for array in (*goal[:2], share))
        return Search(
            goal=goal._replace(columns=columns, target=target, weight=weight),
            node_cost=self.settings.parsimony * chance,
            gated=self.gated,
            nodes=self.nodes,
            size=self.size,
            loss=np.zeros(len(self.size)),
            order=np.zeros(self.settings.population_size, np.int64),
            stack=self.stack,
            output=np.empty(len(target), np.float32),
            evaluations=np.zeros(1, np.int64),
        )

    def champion(self, columns: Floats, inputs: NDArray[np.intp] | None = None) -> tuple[Tree, Floats]:
        """The fittest tree, with its constants rounded for reading, and its values at `columns`.

        `inputs` says which of those the goal had, if not all.
        """
        nodes: Nodes = self.nodes[0, : self.size[0]].copy()
        nodes["a"], nodes["b"] = nodes["a"].round(2), nodes["b"].round(2)
        if inputs is not None:
            nodes["input"] = inputs[nodes["input"]]
        values = np.empty(columns.shape[1], np.float32)
        run_tree(nodes, columns, self.stack, values)
        return nest(nodes), values


@kernel(allocates=False)
def _run(
    search: Search, seed: int, survivors: int, method: int, reproduced: int, crossed: int, budget: float, losses: Floats
) -> int:
    """Run a generation for each of `losses` until the budget is spent, and return how many ran."""
    np.random.seed(seed)  # Numba's generator belongs to the thread, so other fits cannot disturb this one.
    if search.evaluations[0] == 0:
        populate(search, survivors)
    for generation in range(len(losses)):
        if search.evaluations[0] >= budget:
            return generation
        next_generation(search, method, reproduced, crossed)
        losses[generation] = search.loss[0]
    return len(losses)


@subroutine
def populate(search: Search, survivors: int) -> None:
    n = len(search.order)
    for slot in range(n):
        if slot < survivors:
            copy(search, slot, n + slot)
        else:
            grow(search, n + slot, 1 + below(INITIAL_LEAVES))
        score(search, n + slot)
    succeed(search)

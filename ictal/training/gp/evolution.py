"""A population that evolves: the Python face of the compiled engine."""

from dataclasses import dataclass

import numpy as np

from ictal.compiled import kernel
from ictal.model.trees import BLOCK, NODE, Floats, Nodes
from ictal.training.gp.operators import METHODS, next_generation, succeed
from ictal.training.gp.search import Examples, Search, copy, score
from ictal.training.gp.variation import below, grow

REPRODUCED, CROSSED = 0.05, 0.5
"""Shares of the population. The rest is mutated."""
INITIAL_LEAVES = 4
WORK_PER_CALL = 20_000_000
"""Individuals times rows after which the compiled loop returns, so that Ctrl-C is seen."""


@dataclass(frozen=True)
class Settings:
    method: str
    population_size: int
    generations: int
    max_evaluations: int | None
    max_size: int
    parsimony: float


class Population:
    """Trees that evolve, against one set of examples or against several in turn."""

    def __init__(self, settings: Settings, rng: np.random.Generator, *, gated: bool) -> None:
        self.settings, self.rng, self.gated = settings, rng, gated
        slots = 2 * settings.population_size + 3
        self.nodes = np.zeros((slots, settings.max_size), NODE)
        self.size = np.zeros(slots, np.int64)
        self.evaluations = 0

    def evolve(self, columns: Floats, target: Floats, weight: Floats, *, hinge: bool, survivors: int = 0) -> Floats:
        """Keep the `survivors` fittest, draw the others anew, and evolve. Returns the best loss of each generation."""
        settings, n = self.settings, self.settings.population_size
        search = self.search(columns, target, weight, hinge=hinge)
        reproduced = n - 2 * ((n - max(1, round(REPRODUCED * n))) // 2)
        crossed = 4 * round(CROSSED * n / 4)
        budget = settings.max_evaluations or np.iinfo(np.int64).max
        history = np.full(settings.generations, np.nan)
        step = max(1, WORK_PER_CALL // (n * len(target)))
        for first in range(0, settings.generations, step):
            seed = int(self.rng.integers(2**32))
            kept = survivors if first == 0 else n
            _run(
                search,
                seed,
                kept,
                first == 0,
                METHODS.index(settings.method),
                reproduced,
                crossed,
                budget,
                history[first : first + step],
            )
        self.evaluations += int(search.evaluations[0])
        return history[~np.isnan(history)]

    def search(self, columns: Floats, target: Floats, weight: Floats, *, hinge: bool) -> Search:
        share = weight / weight.sum()
        # A useless extra parameter lowers the loss by this sum on average, so a node has to earn more than chance.
        chance = float(np.square(share * target).sum())
        arrays = (np.ascontiguousarray(array, np.float32) for array in (columns, target, share))
        return Search(
            examples=Examples(*arrays, hinge, self.settings.parsimony * chance),
            gated=self.gated,
            nodes=self.nodes,
            size=self.size,
            loss=np.zeros(len(self.size)),
            order=np.zeros(self.settings.population_size, np.int64),
            stack=np.empty((self.settings.max_size, BLOCK), np.float32),
            output=np.empty(len(target), np.float32),
            evaluations=np.zeros(1, np.int64),
        )

    def best(self) -> Nodes:
        return self.nodes[0, : self.size[0]].copy()


@kernel(_nrt=False)
def _run(
    search: Search,
    seed: int,
    survivors: int,
    start: bool,
    method: int,
    reproduced: int,
    crossed: int,
    budget: int,
    history: Floats,
) -> None:
    np.random.seed(seed)  # Numba's generator belongs to the thread, so other fits cannot disturb this one.
    if start:
        n = len(search.order)
        for slot in range(n):
            if slot < survivors:
                copy(search, slot, n + slot)
            else:
                grow(search, n + slot, 1 + below(INITIAL_LEAVES))
            score(search, n + slot)
        succeed(search)
    for generation in range(len(history)):
        if search.evaluations[0] >= budget:
            return
        next_generation(search, method, reproduced, crossed)
        history[generation] = search.loss[0]

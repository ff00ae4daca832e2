"""One generation of each of the paper's three methods, and the hill-climbing operators that two of them use.

The population is in slots `0..n - 1`, fittest first. The successor of the individual in `slot` is put in `n + slot`.
"""

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import subroutine
from ictal.training.gp.search import DAUGHTER, SON, Search, copy, score
from ictal.training.gp.variation import below, cross, mutate

STANDARD, CCM, HCM = range(3)
"""In the order of `settings.METHODS`."""
MAX_TRIES = 20
TOURNAMENT = 4

Slots = NDArray[np.int64]


@subroutine
def standard_crossover(search: Search, mother: int, father: int, first: int, second: int) -> None:
    """Two offspring, fit or not."""
    cross(search, mother, father, first, second)
    score(search, first)
    score(search, second)


@subroutine
def climbing_crossover(search: Search, mother: int, father: int, first: int, second: int) -> None:
    """Cross until two offspring beat both parents, or `MAX_TRIES` times. The family's two fittest go on, in order."""
    loss = search.loss
    if loss[father] < loss[mother]:
        mother, father = father, mother
    copy(search, mother, first)
    copy(search, father, second)
    for _ in range(MAX_TRIES):
        standard_crossover(search, mother, father, len(loss) + DAUGHTER, len(loss) + SON)
        for child in range(len(loss) + DAUGHTER, len(loss) + SON + 1):
            if loss[child] < loss[first]:
                copy(search, first, second)
                copy(search, child, first)
            elif loss[first] < loss[child] < loss[second]:  # A mere twin of the first would end all variety.
                copy(search, child, second)
        if loss[second] < loss[mother]:
            return


@subroutine
def climbing_mutation(search: Search, parent: int, child: int) -> None:
    """Mutate until an offspring beats the parent. After `MAX_TRIES` failures the parent goes on."""
    for _ in range(MAX_TRIES):
        mutate(search, parent, child)
        score(search, child)
        if search.loss[child] < search.loss[parent]:
            return
    copy(search, parent, child)


@subroutine
def standard_generation(search: Search, reproduced: int, crossed: int) -> None:
    """Koza's: blind crossover and mutation of parents that won tournaments."""
    n = len(search.order)
    for slot in range(reproduced, reproduced + crossed, 2):
        standard_crossover(search, tournament(n), tournament(n), n + slot, n + slot + 1)
    for slot in range(reproduced + crossed, n):
        mutate(search, tournament(n), n + slot)
        score(search, n + slot)


@subroutine
def constructive_generation(search: Search, reproduced: int, crossed: int) -> None:
    """All pair up and climb. The top of the offspring table goes on; the parents of the rest are mutated instead."""
    n = len(search.order)
    table = search.order[reproduced:]
    shuffled(table, reproduced)
    for i in range(0, len(table), 2):
        climbing_crossover(search, table[i], table[i + 1], n + table[i], n + table[i + 1])
    ranked(search, table, n + reproduced)
    for child in table[crossed:]:
        climbing_mutation(search, child - n, child)


@subroutine
def hybrid_generation(search: Search, reproduced: int, crossed: int) -> None:
    """Of the next fittest, a random half cross by hill climbing and half blindly. The least fit climb by mutation."""
    n = len(search.order)
    mates = search.order[:crossed]
    shuffled(mates, reproduced)
    for i in range(0, crossed, 2):
        if i < crossed // 2:
            climbing_crossover(search, mates[i], mates[i + 1], n + mates[i], n + mates[i + 1])
        else:
            standard_crossover(search, mates[i], mates[i + 1], n + mates[i], n + mates[i + 1])
    for slot in range(reproduced + crossed, n):
        climbing_mutation(search, slot, n + slot)


@subroutine
def next_generation(search: Search, method: int, reproduced: int, crossed: int) -> None:
    """Replace the population. `crossed`, and the number who are not `reproduced`, must be even."""
    for slot in range(reproduced):
        copy(search, slot, len(search.order) + slot)
    if method == STANDARD:
        standard_generation(search, reproduced, crossed)
    elif method == CCM:
        constructive_generation(search, reproduced, crossed)
    else:
        hybrid_generation(search, reproduced, crossed)
    succeed(search)


@subroutine
def succeed(search: Search) -> None:
    """Make the next generation the population, fittest first."""
    ranked(search, search.order, len(search.order))
    for slot in range(len(search.order)):
        copy(search, search.order[slot], slot)


@subroutine
def tournament(n: int) -> int:
    winner = n
    for _ in range(TOURNAMENT):
        winner = min(winner, below(n))
    return winner


@subroutine
def shuffled(slots: Slots, first: int) -> None:
    """Fill `slots` with those from `first` on, in random order."""
    for i in range(len(slots)):
        j = below(i + 1)
        slots[i] = slots[j]
        slots[j] = first + i


@subroutine
def ranked(search: Search, slots: Slots, first: int) -> None:
    """Fill `slots` with those from `first` on, fittest first."""
    for i in range(len(slots)):
        j = i
        while j and search.loss[slots[j - 1]] > search.loss[first + i]:
            slots[j] = slots[j - 1]
            j -= 1
        slots[j] = first + i

"""Each operator's promise. Subroutines run here as plain Python, around the compiled evaluation."""

from collections import Counter

import numpy as np
import pytest
from scipy.optimize import minimize

from ictal.model.trees import ADD, INPUT, NODE, RAMP, nest
from ictal.training.gp import operators, variation
from ictal.training.gp.evolution import Population, populate
from ictal.training.gp.operators import CCM, HCM, MAX_TRIES, STANDARD, next_generation
from ictal.training.gp.search import Goal, score
from ictal.training.gp.settings import Settings

N, REPRODUCED, CROSSED = 20, 2, 12
COLUMNS = np.random.default_rng(0).normal(size=(4, 200))
TARGET = np.sign(COLUMNS[0] * COLUMNS[1] + COLUMNS[2] - 0.3)
WEIGHT = np.random.default_rng(1).uniform(0.5, 2, 200)


def new_search(seed=0, *, gated=False, hinge=False, parsimony=0.1):
    np.random.seed(seed)
    settings = Settings(population_size=N, max_size=15, parsimony=parsimony)
    search = Population(settings, np.random.default_rng(seed), gated=gated).search(Goal(COLUMNS, TARGET, WEIGHT, hinge))
    populate(search, 0)
    return search


def nodes(search, slot):
    return search.nodes[slot, : search.size[slot]].tolist()


def spent(search, operator, *slots):
    before = search.evaluations[0]
    operator(search, *slots)
    return search.evaluations[0] - before


@pytest.fixture
def calls(monkeypatch):
    """The slots that a generation hands to each operator."""
    record, depth = {}, []
    for name in ("standard_crossover", "climbing_crossover", "climbing_mutation"):

        def spy(search, *slots, name=name, operator=getattr(operators, name)):  # noqa: B008
            if not depth:
                record.setdefault(name, []).append(slots)
            depth.append(name)
            operator(search, *slots)
            depth.pop()

        monkeypatch.setattr(operators, name, spy)
    return record


@pytest.mark.parametrize("hinge", [False, True])
def test_fitness_is_the_loss_of_the_best_scale_and_offset(hinge):
    search = new_search(hinge=hinge, parsimony=0)
    search.nodes[0, :3], search.size[0] = np.array([(INPUT, 2, 3, 0), (INPUT, 0, 1, 0), (ADD, 0, 0, 0)], NODE), 3
    score(search, 0)

    def loss(line):
        shortfall = 1 - TARGET * (line[0] * (3 * COLUMNS[2] + COLUMNS[0]) + line[1])
        return np.average((shortfall.clip(0) if hinge else shortfall) ** 2, weights=WEIGHT)

    assert search.loss[0] + (0 if hinge else 1) == pytest.approx(minimize(loss, [0, 0]).fun, abs=1e-3)


@pytest.mark.parametrize("gated", [False, True])
def test_blind_operators_give_whole_trees_within_the_limit_and_crossover_only_exchanges(gated):
    search = new_search(gated=gated)
    for _ in range(200):
        variation.cross(search, 0, 1, N, N + 1)
        assert Counter(nodes(search, 0) + nodes(search, 1)) == Counter(nodes(search, N) + nodes(search, N + 1))
        for slot in (0, 1):
            variation.mutate(search, N + slot, slot)
            assert nodes(search, slot) != nodes(search, N + slot)
            tree = nest(search.nodes[slot, : search.size[slot]])
            assert sum(op == INPUT for op, *_ in tree.postfix()) == sum(op == INPUT for op, *_ in nodes(search, slot))
            assert is_bounded(tree) or not gated


def is_bounded(tree):
    return tree.op == RAMP or (tree.op != INPUT and all(map(is_bounded, tree.operands)))


def test_climbing_crossover_loses_nothing_and_stops_early_only_with_two_better_offspring():
    search, tries = new_search(), []
    for mother in range(N - 1):
        tries.append(spent(search, operators.climbing_crossover, mother + 1, mother, N, N + 1) // 2)
        assert (search.loss[N : N + 2] <= search.loss[mother : mother + 2]).all()
        assert tries[-1] == MAX_TRIES or search.loss[N + 1] < search.loss[mother]
    assert min(tries) < max(tries) == MAX_TRIES == 20


def test_climbing_mutation_gives_a_better_offspring_or_after_its_tries_the_parent():
    search = new_search()
    for parent in range(N // 2, N):
        assert spent(search, operators.climbing_mutation, parent, N) <= MAX_TRIES
        assert search.loss[N] < search.loss[parent]
    search.loss[0] = -np.inf
    assert spent(search, operators.climbing_mutation, 0, N) == MAX_TRIES
    assert nodes(search, N) == nodes(search, 0)


def test_hcm_splits_the_next_fittest_at_random_and_mutates_the_rest(calls):
    search, halves = new_search(), set()
    for _ in range(3):
        calls.clear()
        next_generation(search, HCM, REPRODUCED, CROSSED)
        climbing, blind = (
            [s for call in calls[f"{kind}_crossover"] for s in call[:2]] for kind in ("climbing", "standard")
        )
        assert len(climbing) == len(blind)
        assert sorted(climbing + blind) == list(range(REPRODUCED, REPRODUCED + CROSSED))
        assert [call[0] for call in calls["climbing_mutation"]] == list(range(REPRODUCED + CROSSED, N))
        halves.add(frozenset(climbing))
    assert len(halves) == 3


def test_ccm_keeps_the_top_of_its_offspring_table_and_mutates_the_parents_of_the_rest(calls, monkeypatch):
    search, mutated = new_search(), []
    monkeypatch.setattr(operators, "climbing_mutation", lambda _, parent, child: mutated.append((parent, child)))
    operators.constructive_generation(search, REPRODUCED, CROSSED)
    assert set(calls) == {"climbing_crossover"}
    assert sorted(slot for call in calls["climbing_crossover"] for slot in call[:2]) == list(range(REPRODUCED, N))
    table = np.sort(search.loss[N + REPRODUCED : 2 * N])
    assert [search.loss[child] for _, child in mutated] == table[CROSSED:].tolist()
    assert all(child == N + parent for parent, child in mutated)


def test_standard_gp_scores_each_offspring_once_and_never_climbs(calls):
    assert spent(new_search(), next_generation, STANDARD, REPRODUCED, CROSSED) == N - REPRODUCED
    assert set(calls) == {"standard_crossover"}


@pytest.mark.parametrize("method", [STANDARD, CCM, HCM])
def test_the_fittest_reproduce_and_every_scored_tree_is_counted(method, monkeypatch):
    search, scored = new_search(), []
    monkeypatch.setattr(operators, "score", lambda search, slot: (scored.append(slot), score(search, slot)))
    fittest = [nodes(search, slot) for slot in range(REPRODUCED)]
    assert spent(search, next_generation, method, REPRODUCED, CROSSED) == len(scored)
    assert all(tree in [nodes(search, slot) for slot in range(N)] for tree in fittest)
    recorded = search.loss[:N].tolist()
    for slot in range(N):
        score(search, slot)
    assert search.loss[:N].tolist() == recorded == sorted(recorded)

import numpy as np
import pytest
from scipy.optimize import Bounds, OptimizeResult

from ictal import InputError, siio

BOX = [(-5.12, 5.12)] * 3


def sphere(x, centre=0.0):
    return ((x.T - centre) ** 2).sum(axis=-1)


def rastrigin(x, centre):
    z = x.T - centre
    return (z**2 - 10 * np.cos(2 * np.pi * z) + 10).sum(axis=-1)


def solved(result):
    return result.fun < 1e-8


@pytest.mark.parametrize(("function", "limit", "budget"), [(sphere, 100, 150_000), (rastrigin, 5.12, 300_000)])
def test_the_default_solves_shifted_functions_within_the_papers_budgets(function, limit, budget):
    centres = np.random.default_rng(7).uniform(-0.8 * limit, 0.8 * limit, (25, 10))
    results = [
        siio(
            function,
            [(-limit, limit)] * 10,
            (centre,),
            maxfev=budget,
            callback=solved,
            polish=False,
            vectorized=True,
            seed=seed,
        )
        for seed, centre in enumerate(centres)
    ]
    assert sum(map(solved, results)) >= 24


def test_the_papers_variant_finds_only_an_optimum_at_the_origin():
    options = {"variant": "paper", "maxiter": 400, "polish": False, "vectorized": True, "seed": 0}
    assert siio(rastrigin, [(-5.12, 5.12)] * 10, (0.0,), **options).fun < 1e-8
    assert siio(rastrigin, [(-5.12, 5.12)] * 10, (2.5,), **options).fun > 1


def test_the_default_takes_the_same_path_wherever_the_origin_lies():
    here = siio(sphere, BOX, (1.0,), maxiter=20, polish=False, seed=0)
    there = siio(sphere, np.add(BOX, 1000), (1001.0,), maxiter=20, polish=False, seed=0)
    np.testing.assert_allclose(there.x - 1000, here.x, atol=1e-9)


def test_a_seed_gives_one_result_vectorised_or_not():
    one = siio(sphere, BOX, maxiter=30, polish=False, seed=3)
    other = siio(
        sphere, Bounds([-5.12] * 3, [5.12] * 3), maxiter=30, polish=False, rng=3, vectorized=True, updating="deferred"
    )
    assert isinstance(one, OptimizeResult)
    assert (one.fun, one.nfev, one.nit) == (other.fun, other.nfev, 30)
    assert one.fun != siio(sphere, BOX, maxiter=30, polish=False, seed=4).fun


@pytest.mark.parametrize("variant", ["centred", "paper"])
def test_every_evaluation_is_counted_and_within_bounds_and_budget(variant):
    seen = []
    result = siio(lambda x: seen.append(x) or x.sum(), [(1, 2), (3, 3)], variant=variant, maxfev=333, seed=0)
    assert len(seen) == result.nfev == 333
    assert np.all((np.array(seen) >= (1, 3)) & (np.array(seen) <= (2, 3)))
    assert result.fun == min(x.sum() for x in seen) == result.x.sum()
    assert not result.success


def test_it_succeeds_once_nothing_improves_and_takes_nan_for_the_worst():
    result = siio(lambda x: np.nan if x[0] < 0 else sphere(x, 1.0) + 5, BOX, patience=50, seed=0)
    assert result.success
    np.testing.assert_allclose(result.x, 1, atol=1e-3)
    assert not siio(lambda x: np.nan, BOX, maxiter=20, patience=5, seed=0).success


def test_a_start_and_a_polish_are_used():
    assert siio(sphere, BOX, (2.0,), x0=[2, 2, 2], maxiter=1, seed=0).fun == 0
    assert (
        siio(sphere, BOX, (2.0,), maxiter=1, seed=0).fun
        < 1e-10
        < siio(sphere, BOX, maxiter=1, polish=False, seed=0).fun
    )
    assert siio(sphere, BOX, (2.0,), maxiter=1, maxfev=52, seed=0).nfev == 52


@pytest.mark.parametrize(
    "wrong",
    [
        {"bounds": []},
        {"bounds": [(1, 0)]},
        {"bounds": [(0, np.inf)]},
        {"variant": "best"},
        {"x0": [9, 9, 9]},
        {"maxfev": 3},
        {"updating": "immediate"},
        {"func": lambda x: 0.0, "vectorized": True},
    ],
)
def test_a_wrong_call_is_refused(wrong):
    with pytest.raises(InputError):
        siio(**{"func": sphere, "bounds": BOX, **wrong})

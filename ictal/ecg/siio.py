"""Swine influenza inspired optimisation (Pattnaik, Jadhav, Devi and Ratho, 2012; doi:10.5430/air.v1n1p18)."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds, OptimizeResult, minimize

from ictal.errors import InputError
from ictal.signals import Floats

Variant = Literal["centred", "paper"]
Seed = int | np.random.Generator | None

QUARANTINE_CHANCE = 0.3
TREATMENT_CHANCE = 0.8
DOSE_MEMORY = 0.5
"""The paper's c, to which it gives no value."""
REDRAW_CHANCE = 0.05
MIN_POPULATION = 10


def siio(
    func: Callable[..., Any],
    bounds: ArrayLike | Bounds,
    args: tuple[Any, ...] = (),
    *,
    variant: Variant = "centred",
    maxiter: int = 2000,
    popsize: int = 10,
    maxfev: int | None = None,
    tol: float = 1e-8,
    atol: float = 0.0,
    patience: int = 300,
    x0: ArrayLike | None = None,
    callback: Callable[[OptimizeResult], bool | None] | None = None,
    polish: bool = True,
    vectorized: bool = False,
    updating: Literal["deferred"] = "deferred",
    seed: Seed = None,
    rng: Seed = None,
) -> OptimizeResult:
    """Minimise a function within bounds, by swine influenza inspired optimisation.

    It is called as `scipy.optimize.differential_evolution` is. The defaults of `maxiter`, `popsize` and `tol` are its
    own, and `tol` and `atol` measure the best value's progress, where SciPy's measure the population's spread.

    Parameters
    ----------
    func : callable
        The objective, ``func(x, *args) -> float``. NaN counts as the worst value.
    bounds : sequence of (float, float), or scipy.optimize.Bounds
        The finite least and greatest value of each variable.
    args : tuple, optional
        Further arguments of `func`.
    variant : {"centred", "paper"}, default "centred"
        See Notes.
    maxiter : int, default 2000
        It gives up after this many generations.
    popsize : int, default 10
        Individuals for each variable. There are at least ten in all.
    maxfev : int, optional
        It gives up after this many evaluations, those of `polish` included.
    tol, atol, patience : float, float, int
        It succeeds once `patience` generations have improved the best value by at most ``atol + tol * abs(best)``.
    x0 : array_like, optional
        A first guess, which joins the population.
    callback : callable, optional
        Gets the result so far after each generation, and stops the search by returning True.
    polish : bool, default True
        Whether L-BFGS-B improves the best individual at the end.
    vectorized : bool, default False
        Whether `func` takes ``(variables, candidates)``, and returns a value for each candidate.
    updating : {"deferred"}
        A whole generation moves at once.
    seed, rng : int or numpy.random.Generator, optional
        Either makes the result repeatable.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With ``x``, ``fun``, ``success``, ``message``, ``nit``, ``nfev``, ``population`` and ``population_energies``.

    Notes
    -----
    `variant="paper"` departs from the paper in these ways:

    - The dose pulls toward the best individual, as the prose says. Equation 3 as printed pushes away from it.
    - The paper leaves open the dose's memory (0.5 here) and what happens at a bound (the move stops there).
    - An individual that has not moved is not evaluated again.

    The default, `"centred"`, also gives the same result wherever the origin lies:

    - Quarantine scales an individual's distance from the best by U(-2, 2). Equation 1 scales its distance from the
      origin by U(-0.25, 1.25), which drags everything there.
    - Quarantine redraws one coordinate in twenty anywhere within its bounds.
    - A move that worsens an individual's health is undone.

    Examples
    --------
    >>> result = ictal.siio(lambda x: ((x - 3) ** 2).sum(), [(-10, 10)] * 2, seed=0)
    >>> result.x.round(4).tolist()
    [3.0, 3.0]
    """
    lower, upper = _limits(bounds)
    size = max(MIN_POPULATION, popsize * len(lower))
    if variant not in ("centred", "paper"):
        raise InputError(f"siio has no variant {variant!r}; use 'centred' or 'paper'")
    if updating != "deferred":
        raise InputError("siio moves a whole generation at once; use updating='deferred'")
    if maxfev is not None and maxfev < size:
        raise InputError(f"maxfev={maxfev} does not cover the population of {size}; raise it or lower popsize")

    def objective(candidates: Floats) -> Floats:
        given = candidates.copy()
        values = np.ravel(func(given.T, *args) if vectorized else [func(candidate, *args) for candidate in given])
        if len(values) != len(candidates):
            raise InputError(f"the objective gave {len(values)} values for {len(candidates)} candidates; give one each")
        return np.fmin(values, np.inf)  # NaN is the worst health

    generator = np.random.default_rng(seed if rng is None else rng)
    population = generator.uniform(lower, upper, (size, len(lower)))
    if x0 is not None:
        population[0] = x0
        if not np.all((lower <= population[0]) & (population[0] <= upper)):
            raise InputError("x0 lies outside the bounds; move it inside, or widen them")
    outbreak = _Outbreak(objective, population, lower, upper, generator, variant)

    message, success = "The generations ran out.", False
    record, record_generation = np.inf, 0
    while outbreak.generation < maxiter:
        if maxfev is not None and outbreak.evaluations >= maxfev:
            message = "The evaluations ran out."
            break
        outbreak.advance(size if maxfev is None else maxfev - outbreak.evaluations)
        if callback and _asks_to_stop(callback, outbreak.result()):
            message = "The callback stopped the search."
            break
        best = float(outbreak.health[0])
        if record - best > atol + tol * abs(best):
            record, record_generation = best, outbreak.generation
        elif outbreak.generation - record_generation >= patience and best < np.inf:
            message, success = "The best value has stopped improving.", True
            break

    result = outbreak.result(message=message, success=success)
    if polish and np.isfinite(result.fun) and (maxfev is None or result.nfev < maxfev):
        _polish(result, objective, Bounds(lower, upper), np.inf if maxfev is None else maxfev)
    return result


class _BudgetSpentError(Exception):
    pass


def _polish(result: OptimizeResult, objective: Callable[[Floats], Floats], bounds: Bounds, maxfev: float) -> None:
    """Improve `result` with L-BFGS-B. Its own limit on evaluations can be overrun, so they are counted here."""

    def value_at(x: Floats) -> float:
        if result.nfev >= maxfev:
            raise _BudgetSpentError
        result.nfev += 1
        value = float(objective(x[None])[0])
        if value < result.fun:
            result.x = result.population[0] = x.copy()
            result.fun = result.population_energies[0] = value
        return value

    with suppress(_BudgetSpentError), np.errstate(invalid="ignore"):  # A slope toward NaN or infinity ends the polish.
        minimize(value_at, result.x, bounds=bounds)


class _Outbreak:
    """The population, sorted by health: first the recovered one (R), then the susceptible half (S), then class I."""

    def __init__(
        self,
        objective: Callable[[Floats], Floats],
        population: Floats,
        lower: Floats,
        upper: Floats,
        generator: np.random.Generator,
        variant: Variant,
    ) -> None:
        self.objective, self.lower, self.upper = objective, lower, upper
        self.generator, self.variant = generator, variant
        self.population, self.dose, self.health = population, np.zeros_like(population), objective(population)
        self.generation, self.evaluations = 0, len(population)
        self._sort()

    def advance(self, budget: int) -> None:
        """One generation, of at most `budget` evaluations."""
        size = len(self.population)
        first, second = self.health[:2].tolist()
        threshold = second - 0.05 * (second - first)  # equation 2
        quarantined, treated = self.generator.random((2, size)) < ((QUARANTINE_CHANCE,), (TREATMENT_CHANCE,))
        if second > first:  # else, on a plateau, nobody would pass the threshold and the search would freeze
            quarantined &= ~(self.health <= threshold)
        treated[size // 2 :] = False
        quarantined[0] = treated[0] = False

        moved = np.flatnonzero(quarantined | treated)[:budget]
        quarantined, treated = quarantined[moved], treated[moved]
        trials = self.population[moved]
        trials[quarantined] = self._quarantine(trials[quarantined])
        trials[treated] += self._next_dose(moved[treated], trials[treated])  # equation 4
        if len(moved):
            self._adopt(moved, trials.clip(self.lower, self.upper))
        self.generation += 1

    def result(self, **outcome: Any) -> OptimizeResult:
        return OptimizeResult(
            x=self.population[0].copy(),
            fun=float(self.health[0]),
            nit=self.generation,
            nfev=self.evaluations,
            population=self.population.copy(),
            population_energies=self.health.copy(),
            **outcome,
        )

    def _quarantine(self, individuals: Floats) -> Floats:
        draws = self.generator.random(individuals.shape)
        if self.variant == "paper":
            return individuals * (1.5 * draws - 0.25)  # equation 1
        best = self.population[0]
        redrawn = self.generator.random(individuals.shape) < REDRAW_CHANCE
        anywhere = self.lower + draws * (self.upper - self.lower)
        return np.where(redrawn, anywhere, best + (individuals - best) * (4 * draws - 2))

    def _next_dose(self, who: NDArray[np.intp], individuals: Floats) -> Floats:
        pull = self.generator.random(individuals.shape) * (self.population[0] - individuals)
        dose: Floats = DOSE_MEMORY * self.dose[who] + pull  # equation 3, with its sign reversed
        self.dose[who] = dose
        return dose

    def _adopt(self, who: NDArray[np.intp], trials: Floats) -> None:
        health = self.objective(trials)
        self.evaluations += len(trials)
        if self.variant == "centred":
            no_worse = health <= self.health[who]
            who, trials, health = who[no_worse], trials[no_worse], health[no_worse]
        self.population[who], self.health[who] = trials, health
        self._sort()

    def _sort(self) -> None:
        order = self.health.argsort(kind="stable")
        self.population, self.dose, self.health = self.population[order], self.dose[order], self.health[order]


def _limits(bounds: ArrayLike | Bounds) -> tuple[Floats, Floats]:
    pairs = np.column_stack([bounds.lb, bounds.ub]) if isinstance(bounds, Bounds) else np.asarray(bounds)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InputError(f"bounds of shape {pairs.shape} cannot be used; give one (min, max) pair for each variable")
    lower, upper = pairs.astype(float).T
    if not np.all(np.isfinite(lower) & np.isfinite(upper) & (lower <= upper)):
        raise InputError("a bound is not finite, or its minimum is above its maximum; give finite (min, max) pairs")
    return lower, upper


def _asks_to_stop(callback: Callable[[OptimizeResult], bool | None], result: OptimizeResult) -> bool:
    try:
        return bool(callback(result))
    except StopIteration:
        return True

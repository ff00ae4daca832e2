"""A sum of evolved trees whose weights are fitted jointly. Each is evolved on what those before it get wrong.

One such run varies a good deal with its seed, so a long sum is the average of several short, independent runs.
"""

import math

import numpy as np
from joblib import Parallel, delayed

from ictal.model.classifier import logistic
from ictal.model.trees import Floats, Tree, times
from ictal.training.gp.evolution import Population
from ictal.training.gp.problem import Problem, Solution
from ictal.training.gp.search import ROUNDING, Goal
from ictal.training.gp.settings import Settings

TREES_PER_RUN = 16
RIDGE = 0.3
"""The cost of each standardised tree's squared weight, beside the loss summed over the rows."""
BIAS_RIDGE = 0.01
NEWTON_STEPS = 20
TOLERANCE = 1e-6


def evolve_jointly(problem: Problem, settings: Settings, rng: np.random.Generator, n_jobs: int | None) -> Solution:
    lengths = [
        len(part) for part in np.array_split(range(settings.n_trees), math.ceil(settings.n_trees / TREES_PER_RUN))
    ]
    runs: list[Solution] = Parallel(n_jobs or 1, prefer="threads")(
        delayed(_run)(problem, Population(settings, own, gated=False), length, 1 / len(lengths))
        for length, own in zip(lengths, rng.spawn(len(lengths)), strict=True)
    )
    return Solution(
        trees=[tree for run in runs for tree in run.trees],
        bias=sum(run.bias for run in runs),
        history=[float(np.mean(losses)) for losses in zip(*(run.history for run in runs), strict=False)],
        evaluations=sum(run.evaluations for run in runs),
    )


def _run(problem: Problem, population: Population, length: int, share: float) -> Solution:
    """Evolve `length` trees, and return `share` of their sum."""
    terms = np.ones((1 + length, len(problem.labels)))
    means, spreads = np.zeros(len(terms)), np.ones(len(terms))
    weights: Floats = np.zeros(1)
    log_odds = problem.start
    trees: list[Tree] = []
    history = []
    for k in range(1, len(terms)):
        goal = _separate(problem) if length == 1 else _descend(problem, log_odds, population.rng)
        generations = population.evolve(goal)
        tree, values = population.champion(problem.columns)
        trees.append(tree)
        terms[k] = values
        means[k] = terms[k].mean()
        spreads[k] = np.sqrt(terms[k].var() + ROUNDING * means[k] ** 2 + 1e-6)
        terms[k] = (terms[k] - means[k]) / spreads[k]
        weights = _regress(problem, terms[: k + 1], np.append(weights, 0.0))
        log_odds = problem.start + weights @ terms[: k + 1]
        history += generations if length == 1 else [problem.loss(log_odds)]
    factors = [float(f"{factor:.4g}") for factor in share * weights[1:] / spreads[1:]]
    bias = float(share * weights[0] - np.dot(factors, means[1:]))
    return Solution(list(map(times, factors, trees)), bias, history, population.evaluations)


def _separate(problem: Problem) -> Goal:
    """The goal of a lone tree: to tell the classes apart by itself."""
    return Goal(problem.columns, 2 * problem.labels - 1, problem.weight, hinge=True)


def _descend(problem: Problem, log_odds: Floats, rng: np.random.Generator) -> Goal:
    """The goal of one tree of many: the loss's gradient. Blurring the rows keeps it from singling out a few."""
    blur = len(log_odds) ** -0.25 * rng.standard_normal(problem.columns.shape, np.float32)
    return Goal(problem.columns + blur, problem.labels - logistic(log_odds), problem.weight)


def _regress(problem: Problem, terms: Floats, weights: Floats) -> Floats:
    """Ridge logistic regression on `terms`, the first being ones, by Newton's method from `weights`."""
    ridge = np.array([BIAS_RIDGE] + [RIDGE] * (len(terms) - 1))
    rows = len(problem.labels)

    def cost(weights: Floats) -> float:
        return problem.loss(problem.start + weights @ terms) + float(ridge @ weights**2) / (2 * rows)

    current = cost(weights)
    for _ in range(NEWTON_STEPS):
        p = logistic(problem.start + weights @ terms)
        descent = terms @ (problem.weight * (problem.labels - p)) - ridge * weights
        step = np.linalg.solve((terms * (problem.weight * p * (1 - p))) @ terms.T + np.diag(ridge), descent)
        if step @ descent < TOLERANCE * rows:
            break
        while (trial := cost(weights + step)) > current:
            step /= 2
        weights, current = weights + step, trial
    return weights

"""A sum of a few evolved trees whose weights are fitted together. Each tree is evolved on what the others get wrong."""

import numpy as np

from ictal.model.classifier import logistic
from ictal.model.trees import Floats, Tree, times
from ictal.training.gp.evolution import Population
from ictal.training.gp.problem import Problem, Solution
from ictal.training.gp.search import ROUNDING, Goal
from ictal.training.gp.settings import Settings

RIDGE = 0.5
"""The cost of each standardised tree's squared weight, beside the loss summed over the rows."""
BIAS_RIDGE = 0.01
NEWTON_STEPS = 20
TOLERANCE = 1e-6


def evolve_jointly(problem: Problem, settings: Settings, rng: np.random.Generator) -> Solution:
    population = Population(settings, rng, gated=False)
    terms = np.ones((1 + settings.n_trees, len(problem.labels)))
    means, spreads = np.zeros(len(terms)), np.ones(len(terms))
    weights, log_odds = np.zeros(1), problem.start
    trees: list[Tree] = []
    history = []
    alone = settings.n_trees == 1
    for k in range(1, len(terms)):
        # A lone tree must tell the classes apart by itself; one of many follows the gradient of the loss.
        target = 2 * problem.labels - 1 if alone else problem.labels - logistic(log_odds)
        generations = population.evolve(Goal(problem.columns, target, problem.weight, hinge=alone))
        tree, terms[k] = population.champion(problem.columns)
        trees.append(tree)
        means[k] = terms[k].mean()
        spreads[k] = np.sqrt(terms[k].var() + ROUNDING * means[k] ** 2 + 1e-6)
        terms[k] = (terms[k] - means[k]) / spreads[k]
        weights = _regress(problem, terms[: k + 1], np.append(weights, 0.0))
        log_odds = problem.start + weights @ terms[: k + 1]
        history += generations if alone else [problem.loss(log_odds)]
    factors = [float(f"{factor:.4g}") for factor in weights[1:] / spreads[1:]]
    bias = float(weights[0] - factors @ means[1:])
    return Solution(list(map(times, factors, trees)), bias, problem.loss(log_odds), history, population.evaluations)


def _regress(problem: Problem, terms: Floats, weights: Floats) -> Floats:
    """Ridge logistic regression on `terms`, the first being ones, by Newton's method from `weights`."""
    ridge = np.array([BIAS_RIDGE] + [RIDGE] * (len(terms) - 1))
    rows = terms.shape[1]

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

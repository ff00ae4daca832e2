"""A sum of many small trees of soft thresholds, by Newton boosting. It suits many rows, and every term is bounded."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ictal.model.classifier import logistic
from ictal.model.trees import Floats, times
from ictal.training.gp.evolution import Population
from ictal.training.gp.problem import Problem, Solution
from ictal.training.gp.search import Goal
from ictal.training.gp.settings import Settings

SAMPLE_ROWS = 4096
STAGES_PER_SAMPLE = 4
INPUTS_PER_TREE = 14
"""Each tree chooses among this many inputs, drawn by lot. The sum then rests on many, and carries over better to new
data than one that leans on the few that fit best."""
SEARCH_RIDGE = 1e-3
STEP_RIDGE = 1.0
MAX_STEP = 3.0
"""In log-odds, before the learning rate. Where a class is rare, the first Newton steps would overshoot."""
LEAST_CURVATURE = 1e-5


def boost(
    problem: Problem, settings: Settings, rate: float, inputs: Sequence[int], rng: np.random.Generator
) -> Solution:
    """Trees that read those `inputs`."""
    population = Population(settings, rng, gated=True)
    log_odds = problem.start.astype(np.float32)
    trees, bias, history = [], 0.0, []
    for stage in range(settings.n_trees):
        p = logistic(log_odds)
        descent = problem.weight * (problem.labels - p)
        curvature = problem.weight * np.maximum(p * (1 - p), LEAST_CURVATURE)
        if stage % STAGES_PER_SAMPLE == 0:
            chosen, inflation = _sample(np.sqrt(descent**2 + curvature**2), rng)
        offered = rng.permutation(inputs)[:INPUTS_PER_TREE]
        columns = np.array([problem.columns[column].take(chosen) for column in offered])
        target = descent[chosen] / curvature[chosen]
        population.evolve(Goal(columns, target, curvature[chosen] * inflation, ridge=SEARCH_RIDGE))
        tree, values = population.champion(problem.columns, offered)
        scale, offset = (rate * part for part in _newton_step(values, descent, curvature))
        scale = float(f"{scale:.3g}")
        log_odds += scale * values + offset
        trees.append(times(scale, tree))
        bias += offset
        history.append(problem.loss(log_odds))
    return Solution(trees, bias, history, population.evaluations)


def _sample(importance: Floats, rng: np.random.Generator) -> tuple[NDArray[np.intp], Floats]:
    """Draw rows in proportion to their importance. Returns them, and how many rows each stands for."""
    edges = np.cumsum(importance, dtype=np.float64)
    if len(importance) <= SAMPLE_ROWS:
        chosen = np.flatnonzero(importance)
        return chosen, np.ones(len(chosen))
    spacing = edges[-1] / SAMPLE_ROWS
    chosen, counts = np.unique(
        np.searchsorted(edges, spacing * (np.arange(SAMPLE_ROWS) + rng.random())), return_counts=True
    )
    return chosen, counts * spacing / importance[chosen]


def _newton_step(values: Floats, descent: Floats, curvature: Floats) -> tuple[float, float]:
    """The scale and offset of a tree, from all rows: one that only fitted its sample's noise gets next to none."""
    total = float(curvature.sum()) + STEP_RIDGE
    mean = float(curvature @ values) / total
    centred = values - mean
    scale = float(descent @ centred) / (float(curvature @ centred**2) + STEP_RIDGE)
    scale *= MAX_STEP / max(abs(scale) * float(np.abs(centred).max()), MAX_STEP)
    shift = min(max(float(descent.sum()) / total, -MAX_STEP), MAX_STEP)
    return scale, shift - scale * mean

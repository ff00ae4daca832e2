"""A sum of small evolved trees, by Newton boosting of the logistic loss."""

import numpy as np

from ictal.model.classifier import logistic
from ictal.model.trees import Floats, Nodes, Tree, evaluate, nest, times
from ictal.training.gp.evolution import Population

SAMPLE_ROWS = 4096
RIDGE = 1.0
MAX_STEP = 3.0
SURVIVORS = 0.5


def boost(
    population: Population, columns: Floats, labels: Floats, weight: Floats, log_odds: Floats, n_trees: int, rate: float
) -> tuple[list[Tree], float, list[float]]:
    """Evolve trees that correct `log_odds`. Returns them, what to add to the bias, and the loss after each."""
    trees, bias, history = [], 0.0, []
    log_odds = log_odds.astype(np.float32)
    labels, weight = labels.astype(np.float32), weight.astype(np.float32)
    rows = np.ascontiguousarray(columns.T)
    for stage in range(n_trees):
        p = logistic(log_odds)
        pull = weight * (labels - p)
        curvature = weight * np.maximum(p * (1 - p), 1e-5)
        chosen, inflation = sample(np.sqrt(pull**2 + 0.1 * curvature**2), population.rng)
        survivors = int(SURVIVORS * population.settings.population_size) if stage else 0
        population.evolve(
            rows[chosen].T,
            pull[chosen] / curvature[chosen],
            curvature[chosen] * inflation,
            hinge=False,
            survivors=survivors,
        )
        nodes = rounded(population.best())
        values = outputs(nodes, columns)
        scale, offset = newton_step(values, pull, curvature)
        scale, offset = float(f"{rate * scale:.3g}"), rate * offset
        log_odds += scale * values + offset
        trees.append(times(scale, nest(nodes)))
        bias += offset
        history.append(float(-weight @ np.log(np.maximum(np.where(labels, p, 1 - p), 1e-7)) / weight.sum()))
    return trees, bias, history


def sample(importance, rng):
    if len(importance) <= SAMPLE_ROWS:
        return np.arange(len(importance)), 1.0
    edges = np.cumsum(importance, dtype=np.float64)
    spacing = edges[-1] / SAMPLE_ROWS
    chosen, counts = np.unique(
        np.searchsorted(edges, spacing * (np.arange(SAMPLE_ROWS) + rng.random())), return_counts=True
    )
    return chosen, counts * spacing / importance[chosen]


def newton_step(values, pull, curvature):
    total = float(curvature.sum()) + RIDGE
    mean = float(curvature @ values) / total
    centred = values - mean
    scale = float(pull @ centred) / (float(curvature @ centred**2) + RIDGE)
    shift = float(pull.sum()) / total
    largest = abs(scale) * float(np.abs(centred).max())
    scale *= MAX_STEP / max(largest, MAX_STEP)
    return scale, min(max(shift, -MAX_STEP), MAX_STEP) - scale * mean


def rounded(nodes: Nodes) -> Nodes:
    nodes["a"], nodes["b"] = nodes["a"].round(2), nodes["b"].round(2)
    return nodes


def outputs(nodes: Nodes, columns: Floats) -> Floats:
    stack = np.empty((len(nodes), columns.shape[1]), columns.dtype)
    evaluate(nodes, columns, 0, columns.shape[1], stack)
    return stack[0]

"""The 13 functions of Yao, Liu and Lin (1999) as the SIIO paper uses them, and the errors that it prints for them.

Each takes `(variables, candidates)` and has a minimum of 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ictal.signals import Floats

DIMENSIONS = 10
_INDEX = np.arange(1, DIMENSIONS + 1)[:, None]


@dataclass(frozen=True)
class Function:
    name: str
    values: Callable[[Floats], Floats]
    limit: float
    budget: int
    printed: tuple[float, ...]
    """The paper's Table 3: the 1st, 7th, 13th, 19th and 25th error, their mean and their standard deviation."""
    noisy: bool = False
    shiftable: bool = True


def _rosenbrock(x: Floats) -> Floats:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2).sum(axis=0)


def _schwefel(x: Floats) -> Floats:
    return (418.98288727243374 - x * np.sin(np.sqrt(np.abs(x)))).sum(axis=0)


def _rastrigin(x: Floats) -> Floats:
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=0)


def _ackley(x: Floats) -> Floats:
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=0))) - np.exp(np.cos(2 * np.pi * x).mean(axis=0))


def _griewank(x: Floats) -> Floats:
    return (x**2).sum(axis=0) / 4000 - np.cos(x / np.sqrt(_INDEX)).prod(axis=0) + 1


def _penalty(x: Floats, free: float) -> Floats:
    return 100 * ((np.maximum(0, np.abs(x) - free) ** 2) ** 2).sum(axis=0)


def _penalised_1(x: Floats) -> Floats:
    y = 1 + (x + 1) / 4
    waves, distances = 10 * np.sin(np.pi * y) ** 2, (y - 1) ** 2
    total = waves[0] + (distances[:-1] * (1 + waves[1:])).sum(axis=0) + distances[-1]
    return np.pi / DIMENSIONS * total + _penalty(x, 10)


def _penalised_2(x: Floats) -> Floats:
    waves, distances = np.sin(3 * np.pi * x) ** 2, (x - 1) ** 2
    last = distances[-1] * (1 + np.sin(2 * np.pi * x[-1]) ** 2)
    return 0.1 * (waves[0] + (distances[:-1] * (1 + waves[1:])).sum(axis=0) + last) + _penalty(x, 5)


# fmt: off
FUNCTIONS = [
    Function("F1 sphere", lambda x: (x**2).sum(axis=0), 100, 150_000,
             (3.90e-11, 1.78e-10, 1.51e-9, 2.25e-9, 8.00e-9, 1.82e-9, 2.14e-9)),
    Function("F2 Schwefel 2.22", lambda x: np.abs(x).sum(axis=0) + np.abs(x).prod(axis=0), 10, 200_000,
             (5.76e-10, 1.04e-9, 1.75e-9, 2.69e-9, 6.34e-9, 2.09e-9, 1.38e-9)),
    Function("F3 Schwefel 1.2", lambda x: (x.cumsum(axis=0) ** 2).sum(axis=0), 100, 500_000,
             (1.66e-11, 1.80e-10, 8.26e-10, 2.22e-9, 8.81e-9, 1.89e-9, 2.41e-9)),
    Function("F4 Schwefel 2.21", lambda x: np.abs(x).max(axis=0), 100, 500_000,
             (4.29e-10, 1.14e-9, 1.91e-9, 3.44e-9, 7.66e-9, 2.65e-9, 2.03e-9)),
    Function("F5 Rosenbrock", _rosenbrock, 30, 500_000,
             (8.10, 8.77, 8.95, 8.97, 8.98, 8.79, 0.278)),
    Function("F6 step", lambda x: (np.floor(x + 0.5) ** 2).sum(axis=0), 100, 150_000,
             (0, 0, 0, 0, 0, 0, 0)),
    Function("F7 noisy quartic", lambda x: (_INDEX * (x**2) ** 2).sum(axis=0), 1.28, 300_000,
             (2.08e-15, 4.74e-10, 1.19e-9, 3.79e-9, 7.80e-9, 2.33e-9, 2.50e-9), noisy=True),
    Function("F8 Schwefel 2.26", _schwefel, 500, 300_000,
             (-2.23e-4, -1.32e-2, 4.71e-2, 7.66e-2, 2.77e-1, 2.62e-2, 9.86e-2), shiftable=False),
    Function("F9 Rastrigin", _rastrigin, 5.12, 300_000,
             (3.49e-11, 3.87e-10, 7.28e-10, 2.39e-9, 8.34e-9, 1.88e-9, 2.49e-9)),
    Function("F10 Ackley", _ackley, 32, 150_000,
             (1.71e-10, 7.86e-10, 1.88e-9, 3.32e-9, 8.52e-9, 2.31e-9, 1.87e-9)),
    Function("F11 Griewank", _griewank, 600, 300_000,
             (3.30e-11, 3.82e-10, 6.23e-10, 1.69e-9, 9.57e-9, 1.89e-9, 2.66e-9)),
    Function("F12 penalised 1", _penalised_1, 50, 150_000,
             (8.93e-2, 1.76e-1, 2.43e-1, 5.96e-1, 7.39e-1, 3.29e-1, 2.20e-1)),
    Function("F13 penalised 2", _penalised_2, 50, 150_000,
             (6.02e-1, 7.01e-1, 7.22e-1, 8.00e-1, 8.99e-1, 7.63e-1, 9.26e-2)),
]
# fmt: on

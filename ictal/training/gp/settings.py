"""What can be chosen about a fit. docs/hcm-gp.md explains each setting and how its default was found."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from ictal.errors import InputError
from ictal.model.classifier import MAX_TREES
from ictal.model.trees import MAX_DEPTH

METHODS = ("standard", "ccm", "hcm")


@dataclass(frozen=True)
class Settings:
    method: str = "hcm"
    n_trees: int = 48
    population_size: int = 40
    generations: int = 10
    max_evaluations: int | None = None
    max_size: int = 11
    parsimony: float = 0.02
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"method is {self.method!r}; choose one of {', '.join(METHODS)}")
        for name, (kind, low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is None and getattr(Settings, name) is None:
                continue
            is_number = isinstance(value, kind)
            if not (is_number and low <= value <= high):
                number = "a whole number" if kind is Integral else "a number"
                raise InputError(f"{name} is {value!r}; give {number} from {low} to {high}")


_RANGES: dict[str, tuple[type, float, float]] = {
    "n_trees": (Integral, 1, MAX_TREES),
    "population_size": (Integral, 8, 10_000),
    "generations": (Integral, 1, 10_000_000),
    "max_evaluations": (Integral, 1, math.inf),
    "max_size": (Integral, 5, MAX_DEPTH),
    "parsimony": (Real, 0, 1000),
    "learning_rate": (Real, 0.001, 1),
}

PAPER = Settings(n_trees=1, population_size=40, generations=200, max_size=41, parsimony=0.1)
"""One tree, as the paper has it."""

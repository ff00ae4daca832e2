"""When a seizure began and ended, which is not when its alarm rose and fell."""

from collections.abc import Sequence
from typing import NamedTuple

from ictal.events import SeizureStart
from ictal.model.recipe import Model, Recipe
from ictal.signals import Floats
from ictal.spans import Span


class Moment(NamedTuple):
    """One hop. What was not judged is NaN."""

    time: float
    score: float
    scores: Floats
    powers: Floats
    """`(derivations, bands)`."""


def onset(history: Sequence[Moment], threshold: float, recipe: Recipe) -> float:
    """The first estimate, for an alarm that rises with the last moment."""
    rising = history[-1].time
    for moment in reversed(history):
        if not moment.score >= threshold / 2:
            break
        rising = moment.time
    return max(rising - recipe.lag_s, 0.0)


def seizures(
    history: Sequence[Moment], start: SeizureStart, last_seen: float, threshold: float, model: Model
) -> list[Span]:
    """The final estimates."""
    return [(start.onset, last_seen)]

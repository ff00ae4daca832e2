"""Running joblib's work while saying how far it has got."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from joblib import Parallel

Progress = Callable[[str, int, int], None]
"""Hears the name of a stage, how many of its steps are done, and how many there are."""


def quietly(stage: str, done: int, total: int) -> None:
    """The `Progress` that tells nobody."""


def tracked(
    jobs: Sequence[Any], stage: str, progress: Progress, prefer: Literal["threads", "processes"] = "processes"
) -> list[Any]:
    """The results of `joblib.delayed` calls, in order."""
    results = []
    progress(stage, 0, len(jobs))
    for result in Parallel(prefer=prefer, return_as="generator")(jobs):
        results.append(result)
        progress(stage, len(results), len(jobs))
    return results

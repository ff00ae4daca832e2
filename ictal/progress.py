"""Saying how far long work has got."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

Progress = Callable[[str, int, int], None]
"""Hears the name of a stage, how many of its steps are done, and how many there are."""


def quietly(stage: str, done: int, total: int) -> None:
    """The `Progress` that tells nobody."""


def tracked(
    jobs: Sequence[Any], stage: str, progress: Progress, prefer: Literal["threads", "processes"] = "processes"
) -> list[Any]:
    """The results of `joblib.delayed` calls, in order."""
    from joblib import Parallel

    results = []
    progress(stage, 0, len(jobs))
    for result in Parallel(prefer=prefer, return_as="generator")(jobs):
        results.append(result)
        progress(stage, len(results), len(jobs))
    return results


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Yield `progress(stage, done, total)`. A terminal gets a bar for each stage, and a log gets a line."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as Bars

    console = Console(stderr=True, soft_wrap=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bars = Bars(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty(), disable=not console.is_terminal
    )
    stages: dict[str, TaskID] = {}

    def progress(stage: str, done: int, total: int) -> None:
        if stage not in stages:
            stages[stage] = bars.add_task(stage, total=total)
            if not console.is_terminal:
                console.out(f"{stage}...", highlight=False)
        bars.update(stages[stage], completed=done, total=total)

    with bars:
        yield progress

"""Saying how far long work has got."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from html import escape
from importlib import import_module
from typing import Any

from ictal.processes import Backend, results_of

Progress = Callable[[str, int, int], None]
"""Hears the name of a stage, how many of its steps are done, and how many there are."""


def quietly(stage: str, done: int, total: int) -> None:
    """The `Progress` that tells nobody."""


def tracked(jobs: Sequence[Any], stage: str, progress: Progress, prefer: Backend = "processes") -> list[Any]:
    """The results of `joblib.delayed` calls, in order. A lone one is not worth starting a process for."""
    results = []
    progress(stage, 0, len(jobs))
    for result in results_of(jobs, prefer if len(jobs) > 1 else "one thread"):
        results.append(result)
        progress(stage, len(results), len(jobs))
    return results


@contextmanager
def progress_bars(*, log: bool = True) -> Iterator[Progress]:
    """A terminal or a notebook gets a bar for each stage, and a `log` gets a line."""
    if not (log or sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield quietly
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as Bars

    console = Console(stderr=True, soft_wrap=True)
    if console.is_jupyter:  # rich's own bars would need ipywidgets there.
        with closing(_NotebookBar()) as bar:
            yield bar.show
        return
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


class _NotebookBar:
    """One bar in a cell's output, which goes when the work is done."""

    def __init__(self) -> None:
        self._display = import_module("IPython.display").display({}, raw=True, display_id=True)
        self._shown = ""

    def show(self, stage: str, done: int, total: int) -> None:
        percent = 100 * done // max(total, 1)
        if (text := f"{stage}: {percent} %") != self._shown:
            self._shown = text
            bar = f'<progress max="100" value="{percent}"></progress> {escape(text)}'
            self._display.update({"text/html": bar, "text/plain": text}, raw=True)

    def close(self) -> None:
        self._display.update({"text/plain": ""}, raw=True)

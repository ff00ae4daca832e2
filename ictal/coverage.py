"""The one rule for which time was monitored.

A second is monitored if verdicts were being given in it and its samples arrived. Each verdict covers the hop that ends
at it, so the wait for the first is not monitored. Only a segment that is judged as one window counts whole.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ictal import spans
from ictal.events import Event, Summary
from ictal.spans import Span

_LATE_HOPS = 1.5  # a verdict that takes longer than this has missed its turn
_USUAL_HOP_S = 1.0
_SAMPLE_S = 0.02  # at the lowest rate


class Coverage:
    """Keeps the time that was not monitored. Tell it of verdicts and of missing samples in order of time."""

    def __init__(self, hop_s: float) -> None:
        self._hop_s = hop_s
        self._settled: list[Span] = []
        self._missing: list[Span] = []
        self._last: float | None = None

    def miss(self, start: float, end: float) -> None:
        self._missing = spans.union(self._missing, _SAMPLE_S)
        if self._is_late(start):  # Then all before it is not monitored anyway, however many gaps it holds.
            self._missing = self._missing[-1:]
        self._missing.append((max(start, self._last or 0.0), end))

    def verdict(self, time: float) -> None:
        if self._missing or self._last is None or time - self._last > _LATE_HOPS * self._hop_s:
            self._settled += self._since_last(time, time - self._hop_s)
            self._missing = []
        self._last = time

    def not_monitored(self, end: float, start: float = 0.0) -> list[Span]:
        """In order, between two times. `end` is no earlier than the last verdict."""
        first = len(self._settled)
        while first and self._settled[first - 1][1] > start:
            first -= 1
        found = spans.clipped(spans.union([*self._settled[first:], *self._since_last(end, end)]), (start, end))
        return [(round(begin, 6), round(stop, 6)) for begin, stop in found]

    def _is_late(self, now: float) -> bool:
        return self._last is None or now - self._last - spans.total(self._missing) > _LATE_HOPS * self._hop_s

    def _since_last(self, now: float, covered_from: float) -> list[Span]:
        if not self._is_late(now):
            return spans.union(self._missing)
        return spans.union([(self._last or 0.0, max(covered_from, 0.0)), *self._missing])


def not_monitored(events: Iterable[Event], verdict_times: ArrayLike = (), end: float | None = None) -> list[Span]:
    """The spans in which a seizure would not have been seen.

    They are the summary's. Where there is none yet, or it is too old to hold them, the same rule is applied to
    `verdict_times`, until `end`; that misses only the dropouts that were bridged.
    """
    summary = next((event for event in events if isinstance(event, Summary)), None)
    if summary and summary.not_monitored:
        return spans.clipped(summary.not_monitored, (0.0, summary.duration if end is None else end))
    times = np.asarray(verdict_times, float)
    if summary and summary.monitored >= summary.duration and len(times) <= 1:
        return []
    if end is None:
        end = summary.duration if summary else float(times.max(initial=0))
    waits = np.diff(times)
    coverage = Coverage(float(np.quantile(waits, 0.25, method="lower")) if len(waits) else _USUAL_HOP_S)
    for time in times[times <= end].tolist():
        coverage.verdict(time)
    return coverage.not_monitored(end)

"""Arithmetic on stretches of time, each a start and an end in seconds."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ictal.signals import Floats

Span = tuple[float, float]


def union(spans: Iterable[Span], bridge: float = 0.0) -> list[Span]:
    """The same time as sorted spans that do not touch. Those at most `bridge` seconds apart become one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + bridge:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def clipped(spans: Iterable[Span], bounds: Span) -> list[Span]:
    """The parts of `spans` that lie within `bounds`, in order."""
    cut = ((max(start, bounds[0]), min(end, bounds[1])) for start, end in spans)
    return sorted((start, end) for start, end in cut if start < end)


def without(spans: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    """The parts of `spans` that lie in none of `removed`."""
    edges = [-np.inf, *(edge for span in union(removed) for edge in span), np.inf]
    kept = list(zip(edges[::2], edges[1::2], strict=True))
    return [part for span in spans for part in clipped(kept, span)]


def shifted(spans: Iterable[Span], seconds: float) -> list[Span]:
    return [(start + seconds, end + seconds) for start, end in spans]


def total(spans: Iterable[Span]) -> float:
    """The seconds that lie in any of `spans`."""
    return sum((end - start for start, end in union(spans)), 0.0)


def overlap(span: Span, others: Iterable[Span]) -> float:
    """The seconds of `span` that lie in any of `others`."""
    return total(clipped(others, span))


def within(times: Floats, spans: Iterable[Span], start_by: float = 0, end_by: float = 0) -> NDArray[np.bool_]:
    """Which of `times` lie in a span, once its start is moved by `start_by` and its end by `end_by`."""
    inside = np.zeros(len(times), bool)
    for start, end in spans:
        inside |= (times >= start + start_by) & (times <= end + end_by)
    return inside

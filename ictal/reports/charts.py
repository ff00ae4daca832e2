"""Charts for the reports, as data that `templates/chart.html` turns into SVG.

A run's report is written at Ctrl-C and for every file of a replay, so it cannot wait for a plotting library.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import ArrayLike

GRID = 4000
"""Lines are drawn on a grid of this many steps each way, which is finer than a printer shows."""


@dataclass(frozen=True)
class Axis:
    label: str
    start: float
    """The value at the left or at the bottom."""
    end: float
    ticks: Sequence[tuple[float, str]]

    def percent(self, value: float) -> float:
        """How far along the axis a value lies, kept within it."""
        return round(min(max(100 * (value - self.start) / (self.end - self.start), 0), 100), 2)


@dataclass(frozen=True, eq=False)
class Line:
    """A NaN in `y` breaks it. `style` is a CSS class, here and below."""

    x: ArrayLike
    y: ArrayLike
    style: str = ""


@dataclass(frozen=True)
class Band:
    """A stretch of the horizontal axis, or a place on it."""

    start: float
    end: float
    style: str
    label: str = ""


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    bands: Sequence[Band] = ()
    points: Sequence[Point] = ()
    height_mm: float = 58

    def path(self, line: Line) -> str:
        """The line as SVG path data, in whole steps relative to the point before, which is the shortest spelling."""
        x = (np.asarray(line.x, float) - self.x.start) / (self.x.end - self.x.start)
        y = (self.y.end - np.asarray(line.y, float)) / (self.y.end - self.y.start)
        known = np.flatnonzero(np.isfinite(y))
        if not known.size:
            return ""
        points = np.rint(GRID * np.column_stack([x, y])[known].clip(-10, 10)).astype(int)
        pieces = np.split(points, np.flatnonzero(np.diff(known) > 1) + 1)
        return "".join(
            f"M{_numbers(piece[0])}l{_numbers(np.diff(piece, axis=0, prepend=piece[:1]))}" for piece in pieces
        )


def _numbers(values: ArrayLike) -> str:
    return msgspec.json.encode(np.ravel(values).tolist())[1:-1].decode()


def round_up(value: float) -> float:
    """The least of ..., 0.5, 1, 2, 5, 10, ... that is no less than a positive value."""
    decade = 10.0 ** math.floor(math.log10(value))
    return next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= value)


def count_axis(label: str, largest: float) -> Axis:
    """An axis from zero to a round number."""
    step = round_up(largest / 6 if largest > 0 else 1)
    steps = max(math.ceil(largest / step), 1)
    return Axis(label, 0, steps * step, [(index * step, f"{index * step:g}") for index in range(steps + 1)])


def share_axis(label: str, start: int = 0, end: int = 100) -> Axis:
    """From and to these percentages, for values from 0 to 1."""
    percents = range(start, end + 1, (end - start) // 5)
    return Axis(label, start / 100, end / 100, [(percent / 100, f"{percent} %") for percent in percents])

"""The floor of a lead: what is left of it when the heart is taken away.

A heart that stops leaves the floor that lay between its beats. An electrode that comes off leaves another.
"""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ictal.ecg.peaks import Peak, without_mains, without_spikes
from ictal.ecg.shapes import Shape, ShapeMatch
from ictal.signals import Floats

CELL_S = 0.125
"""The floor is measured in cells this long, so that some lie between any P waves and bursts of noise."""


class Floor:
    """Learns the floor from how the P and T waves of each beat differ from those of the one before.

    A level has two parts: slow noise, as of a moving electrode (4 to 8 Hz), and fast, as of muscle (12 to 40 Hz).
    """

    def __init__(self, sampling_rate: float) -> None:
        self._sampling_rate = sampling_rate
        cell = np.arange(round(CELL_S * sampling_rate))
        after = round(0.1 * sampling_rate) + cell
        self._flanks = np.array([-after[::-1], after])
        orders = np.arange(1, min(11, len(cell)))  # of a cosine transform, 4 Hz apart
        self._cosines = np.cos(np.pi * np.outer(cell + 0.5, orders) / len(cell)) * np.sqrt(2) / len(cell)
        self._bands = np.column_stack([orders < 3, orders >= 3])
        self._beats: deque[tuple[Shape, Floats]] = deque(maxlen=200)
        self._levels: Floats | None = None

    def learn(self, peak: Peak, match: ShapeMatch) -> None:
        self._beats.append((match.shape, peak.raw[self._flanks + (len(peak.raw) // 2 + match.shift)]))
        self._levels = None

    def is_kept(self, stretch: Floats, excused: float) -> bool:
        """Whether a stretch without beats has no more noise than lay between the last ones, or than is `excused`."""
        if not len(levels := self._history()):
            return False
        # Wander comes and goes more slowly than muscle.
        highest = np.maximum([levels[-30:, 0].max(), levels[-15:, 1].max()], excused)
        return bool(np.all(self._level_of(stretch) < (1.3 + 3 / len(levels)) * highest))  # few beats tell it less well

    def is_back(self, stretch: Floats) -> bool:
        """Whether, after noise that hid the heart, a stretch without beats is as quiet as the lead usually was."""
        levels = self._history()
        return bool(len(levels) and np.all(self._level_of(stretch) < 1.1 * np.median(levels, axis=0)))

    def usual(self) -> float | None:
        """The level of the fast noise, once it is known."""
        return float(np.median(levels[:, 1])) if len(levels := self._history()) else None

    def _history(self) -> Floats:
        """A level for each five beats in turn. Only proven shapes count, since a loose lead's jolts have shapes too."""
        if self._levels is None:
            earlier: dict[Shape, Floats] = {}
            changes = []
            for shape, flanks in self._beats:
                if shape.proven and shape in earlier:
                    changes.append((flanks - earlier[shape]) / np.sqrt(2))
                earlier[shape] = flanks
            self._levels = self._measure(np.concatenate(changes), 10) if changes else np.empty((0, 2))
        return self._levels

    def _level_of(self, stretch: Floats) -> Floats:
        stretch = _without_flutter(without_spikes(stretch, self._sampling_rate), self._sampling_rate)
        cells = stretch[len(stretch) % len(self._cosines) :].reshape(-1, len(self._cosines))
        return self._measure(cells, len(cells))

    def _measure(self, cells: Floats, count: int) -> Floats:
        """Of each `count` cells: the median RMS of the slow noise, and that of the fast between its bursts."""
        each = np.sqrt((cells @ self._cosines) ** 2 @ self._bands)
        windows = np.sort(sliding_window_view(each, min(count, len(each)), axis=0)[::2])
        last = windows.shape[-1] - 1
        return windows[:, [0, 1], [last // 2, round(0.15 * last)]]


def _without_flutter(stretch: Floats, sampling_rate: float) -> Floats:
    """Atrial flutter is locked to the beats, and so no part of the floor. It goes on when they stop."""
    step = round(0.04 * sampling_rate)
    smooth = without_mains(stretch, sampling_rate)[step:-step]
    slopes = smooth[step:] - smooth[:-step]
    slopes -= slopes.mean()
    shortest, longest = round(0.16 * sampling_rate), round(0.3 * sampling_rate)
    products = np.correlate(slopes[shortest:], slopes[:-longest])
    if products.max() <= 0.7 * (slopes[:-longest] @ slopes[:-longest]):
        return stretch
    period = shortest + int(products.argmax())
    changes: Floats = (stretch[period:] - stretch[:-period]) / np.sqrt(2)
    return changes


def is_flat(seconds: Floats, floor: float) -> bool:
    """Skin gives more than 2 µV of noise, so less is a shorted input, a held value or an amplifier at its rail.

    It must also be under half the lead's own `floor`, so that a lead in millivolts is not flat for its unit.
    """
    return bool(np.median(seconds.std(axis=1)) <= max(min(2.0, 0.5 * floor), 1e-9 * np.abs(seconds).max()))


def is_new_hum(seconds: Floats, earlier: Floats, sampling_rate: float) -> bool:
    """Whether rows of one second hold little but mains hum, and five times as much of it as the `earlier` ones."""
    waves = np.exp(2j * np.pi * np.outer(np.arange(seconds.shape[1]) / sampling_rate, [50, 60]))
    both = np.array([seconds, earlier])
    levels = np.abs((both - both.mean(axis=2, keepdims=True)) @ waves) * np.sqrt(2) / seconds.shape[1]
    hum, before = np.median(levels.max(axis=2), axis=1)
    return bool(hum > max(5 * before, 0.8 * np.median(seconds.std(axis=1))))


def may_overload(stretch: Floats, sampling_rate: float, swing: float) -> bool:
    """Whether the baseline leapt and glides back, as an overloaded amplifier's does while it is blind.

    `stretch` begins 3 s before the last beat. The leap must exceed both a beat's `swing` and 1.5 mV.
    """
    step = round(0.2 * sampling_rate)
    means = stretch[: 30 * step].reshape(30, step).mean(axis=1)
    times = np.arange(-5, 10) * 0.2
    glide = np.exp(np.where(times < 0, times / 0.3, -times / 1.2))
    glide -= np.polyval(np.polyfit(times, glide, 2), times)  # so that slower wander counts for nothing
    leaps = np.correlate(means[7:], glide) / (glide @ glide)
    return bool(np.abs(leaps).max() > 1.1 * max(swing, 1500))

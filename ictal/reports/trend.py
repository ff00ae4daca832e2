"""The score over time, made ready to draw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.coverage import not_monitored
from ictal.reports.charts import Band
from ictal.reports.history import History
from ictal.signals import Floats

_POINTS = 700
_TICKS = (0.001, 0.5, 0.999, 0.999999)
_BELOW, _ABOVE = 12.0, 8.0
"""How far the axis goes past the threshold and past even odds, in log-odds."""


@dataclass(frozen=True, kw_only=True)
class Trend:
    """Scores are log-odds here, because a threshold such as 0.998 cannot be told from 1 on a plain axis."""

    start: float
    end: float
    times: list[float]
    scores: list[float]
    """NaN where no window was judged."""
    threshold: float
    low: float
    high: float
    ticks: list[tuple[float, str]]
    bands: list[Band]


def log_odds(score: ArrayLike) -> Floats:
    kept = np.clip(score, 1e-12, 1 - 1e-12)
    return np.asarray(np.log(kept / (1 - kept)))


def trend(times: Floats, scores: Floats, threshold: float, history: History, start: float, end: float) -> Trend:
    """The scores between two times. Where there are too many, each point is the highest of several."""
    level = float(log_odds(threshold))
    low, high = min(level, 0) - _BELOW, max(level, 0) + _ABOVE
    bands = [Band(*span, "seizure") for alarm in history.alarms.values() for span in alarm.seizures(end)]
    # The verdict before `start` is enough to tell what was monitored after it.
    since = times[max(int(np.searchsorted(times, start)) - 1, 0) :]
    bands += [Band(*span, "blind") for span in not_monitored([history.summary] if history.summary else [], since, end)]
    first = np.searchsorted(times, start)
    times, values = times[first:], log_odds(scores[first:]).clip(low + 0.2, high - 0.2)
    breaks = _breaks(times)
    heads = np.union1d(np.arange(0, times.size, max(times.size // _POINTS, 1)), breaks)
    at = np.searchsorted(heads, breaks)
    return Trend(
        start=start,
        end=end,
        times=np.insert(times[heads], at, (times[breaks - 1] + times[breaks]) / 2).round(2).tolist(),
        scores=np.insert(np.maximum.reduceat(values, heads), at, np.nan).round(2).tolist(),
        threshold=level,
        low=low,
        high=high,
        ticks=[(float(log_odds(tick)), f"{tick:g}") for tick in _TICKS if low <= log_odds(tick) <= high],
        bands=[Band(max(band.start, start), band.end, band.style) for band in bands if band.end >= start],
    )


def longest_wait(times: Floats) -> float:
    """A wait for the next verdict that is longer than this means that none is coming."""
    return 2.5 * float(np.diff(times[-20:]).min(initial=6.0))


def _breaks(times: Floats) -> NDArray[np.intp]:
    """The index of each verdict that follows a pause."""
    return np.flatnonzero(np.diff(times) > longest_wait(times)) + 1

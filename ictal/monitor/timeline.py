"""What the live page draws against time: the clock, the scores and the heart's rate."""

from array import array
from bisect import bisect
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ictal.reports.clock import Clock

_BUCKET_S = 30
_BACKLOG_BUCKETS = 7  # Samples wait in the amplifier's queue for three minutes at most.
_RATE_KEEPS_S = 3.0
_CURVE_POINTS = 400


class WallClock:
    """The time of day of each sample of an amplifier, whose own count drifts.

    A sample is never early, but it is late after a stall. So the least delay seen around a time is the true one.
    """

    def __init__(self) -> None:
        self._origins: dict[int, float] = {}

    def arrived(self, time: float, posix: float) -> None:
        """The sample of `time` had come by this POSIX time."""
        bucket = int(time // _BUCKET_S)
        self._origins[bucket] = min(self._origins.get(bucket, posix), posix - time)

    def at(self, time: float) -> Clock:
        if not self._origins:
            return Clock(None)
        bucket = int(time // _BUCKET_S)
        near = [self._origins[b] for b in range(bucket - 1, bucket + _BACKLOG_BUCKETS) if b in self._origins]
        origin = min(near) if near else self._origins[min(self._origins, key=lambda b: abs(b - bucket))]
        return Clock(datetime.fromtimestamp(origin, UTC))


class HeartCurve:
    """The heart's rate, once a second. It is unknown wherever no lead showed beats."""

    def __init__(self) -> None:
        self._times, self._rates = array("d"), array("d")

    def add(self, time: float, rate: float | None) -> None:
        if self._times and int(time) == int(self._times[-1]):
            del self._times[-1], self._rates[-1]
        self._times.append(time)
        self._rates.append(rate or np.nan)

    def at(self, time: float) -> float | None:
        index = bisect(self._times, time) - 1
        known = index >= 0 and time - self._times[index] < _RATE_KEEPS_S and self._rates[index] > 0
        return self._rates[index] if known else None

    def between(self, start: float, end: float) -> dict[str, Any] | None:
        """The mean of each of a few hundred stretches, or None if there has been no ECG."""
        if not self._times:
            return None
        first = bisect(self._times, start)
        times, rates = np.array(self._times[first:]), np.array(self._rates[first:])
        spacing = np.median(np.diff(times)) if len(times) > 3 else 1.0  # A recording comes in longer chunks.
        step, known = max((end - start) / _CURVE_POINTS, 2 * round(spacing), 2), np.isfinite(rates)
        edges = np.arange(start // step, end // step + 2) * step
        counts, sums = (np.histogram(times[known], edges, weights=weights)[0] for weights in (None, rates[known]))
        means = np.divide(sums, counts, out=np.full(len(counts), np.nan), where=counts > 0)
        return {"times": (edges[1:] - step / 2).round(2).tolist(), "rates": means.round(1).tolist()}

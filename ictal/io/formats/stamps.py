"""From the time stamps in a file to its rate and its gaps, by the same clock that places a live amplifier's samples."""

import math
from collections import Counter

import numpy as np

from ictal.io.clock import SampleClock
from ictal.io.contents import Segment, check_limits, segments_from
from ictal.signals import Floats

_SPAN = 1024
"""The rate is measured over this many samples at a time: enough to even out bursts, few enough to miss most gaps."""
_NOTABLE_DRIFT = 0.01
_COARSE = 32
"""So many samples to a stamp are too many for `_SPAN` to even out."""


def refine(stamps: Floats) -> Floats:
    """Give each sample a time of its own where many share a stamp, as they do under a clock of whole seconds."""
    firsts = np.flatnonzero(np.diff(stamps, prepend=np.nan))
    counts, ticks = np.diff(firsts, append=len(stamps)), np.diff(stamps[firsts])
    if len(firsts) < 3 or np.median(counts) < _COARSE or not (tick := np.median(ticks)) > 0:
        return stamps
    step = tick / np.median(counts[1:-1])
    firsts[0] = counts[0] - round(tick / step)  # The first tick began before the recording did.
    fine: Floats = stamps + (np.arange(len(stamps)) - np.repeat(firsts, counts)) * step
    return fine


def measure_rate(stamps: Floats) -> float | None:
    """Samples for each unit of the stamps, gaps aside. None if the stamps do not rise."""
    span = min(max(len(stamps) // 8, 1), _SPAN)
    steps = (stamps[span:] - stamps[:-span])[:: max(len(stamps) >> 16, 1)]
    if not len(steps) or not (usual := np.quantile(steps, 0.5, method="lower")) > 0:
        return None
    return span / float(steps[np.abs(steps - usual) <= 0.1 * usual].mean())


def place(stamps: Floats, declared: float, notes: list[str]) -> tuple[float, list[Segment]]:
    """The rate at which to read samples with these stamps, in seconds, and the runs of them that have no gap."""
    check_limits(rate=declared)
    rate, segments = _follow(stamps, declared)
    if rate != declared:
        segments = _follow(stamps, rate)[1]
    measured = measure_rate(stamps)
    if rate != declared or (measured and not math.isclose(measured, rate, rel_tol=_NOTABLE_DRIFT)):
        notes.append(f"it declares {declared:g} Hz but its stamps make {measured or rate:.4g}; read as {rate:g} Hz")
    return rate, segments


def _follow(stamps: Floats, rate: float) -> tuple[float, list[Segment]]:
    """The rate that the clock settles on for most samples, and the segments."""
    clock = SampleClock(rate)
    rates: Counter[float] = Counter()
    starts, count, due = [(0.0, 0)], 0, 0.0
    for stretch in clock.push(np.empty((0, len(stamps))), stamps.astype(np.float64)) + clock.flush():
        if stretch.start - due > 0.5 / rate:
            starts.append((stretch.start, count))
        count += len(stretch.stamps)
        due = stretch.start + len(stretch.stamps) / stretch.rate
        rates[stretch.rate] += len(stretch.stamps)
    return max(rates, key=rates.__getitem__, default=rate), segments_from(starts, count)

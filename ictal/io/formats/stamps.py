"""From the time stamps in a file to its rate and its gaps, by the same clock that places a live amplifier's samples."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from ictal.io.clock import MAX_SPEED_UP, SLIP_S, SampleClock, Stretch
from ictal.io.contents import Segment, check_limits, segments_from
from ictal.signals import MAX_RATE_HZ, Floats

_SPAN = 1024
"""The rate is measured over this many samples at a time: enough to even out bursts, few enough to miss most gaps."""
_NOTABLE_DRIFT = 0.01
_COARSE = 32
"""So many samples to a stamp are too many for `_SPAN` to even out."""
_BLOCK = 1 << 18
"""Stamps are read this many at a time, since those of a long recording stay on disk."""


class Column(Protocol):
    """An array, or anything else that gives slices of one."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Floats: ...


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


def synchronised(blocks: Iterable[Floats], times: Floats, offsets: Floats) -> Iterator[Floats]:
    """A sender's stamps on the recorder's clock, from the `offsets` measured at these `times` of the sender's.

    The offsets leap where the sender's clock was reset. Between resets they drift along a line, around which the
    network scatters them.
    """
    from scipy.stats import theilslopes

    breaks = np.flatnonzero((np.diff(times) < 0) | ~(np.abs(np.diff(offsets)) <= 1)) + 1
    runs = np.split(np.arange(len(times)), breaks) if len(times) else []
    lines: list[tuple[float, float, float, float]] = []  # first time, last time, offset at the first, and slope
    for run in [run for run in runs if len(run) > 1] or runs[:1]:  # A lone offset among others is a stray one.
        some = run[:: len(run) // 200 + 1]
        since = times[some] - times[run[0]]
        slope = float(theilslopes(offsets[some], since)[0]) if since[-1] > 0 else 0.0
        lines.append((times[run[0]], times[run[-1]], float(np.median(offsets[some] - slope * since)), slope))
    for block in blocks:
        moved, done = block.astype(np.float64), 0
        while lines and done < len(block):
            first, last, offset, slope = lines[0]
            rest = block[done:]
            is_past = np.abs(rest - last) >= np.abs(rest - lines[1][0]) if len(lines) > 1 else np.zeros(0, bool)
            count = int(is_past.argmax()) if is_past.any() else len(rest)
            moved[done : done + count] += offset + slope * (rest[:count] - first)
            done += count
            lines = lines[1:] if is_past.any() else lines
        yield moved


def measure_rate(stamps: Column) -> float | None:
    """Samples for each unit of the stamps, gaps aside. None if the stamps do not rise."""
    span = min(max(len(stamps) // 8, 1), _SPAN)
    stride = max(len(stamps) >> 16, 1)
    blocks = (stamps[first : first + _BLOCK] for first in range(0, len(stamps) - span, _BLOCK - span))
    steps = np.concatenate([np.empty(0), *(block[span::stride] - block[:-span:stride] for block in blocks)])
    if not len(steps) or not (usual := np.quantile(steps, 0.5, method="lower")) > 0:
        return None
    return span / float(steps[np.abs(steps - usual) <= 0.1 * usual].mean())


def place(stamps: Column, declared: float, notes: list[str], *, fixed: bool = False) -> tuple[float, list[Segment]]:
    """The rate at which to read samples with these stamps, in seconds, and the runs of them that have no gap.

    The stamps settle the rate, unless it is `fixed` by the user or they agree with it but for a clock's drift.
    """
    check_limits(rate=declared)
    measured = measure_rate(stamps)
    # The live clock takes so fast a stream for a recording that is being played, and keeps its declared rate.
    far_faster = measured and MAX_SPEED_UP * declared < measured <= MAX_RATE_HZ
    first_guess = nominal_rate(measured) if measured and far_faster and not fixed else declared
    rate, segments = _follow(stamps, first_guess)
    if fixed:
        rate = declared
    elif rate != first_guess:
        segments = _follow(stamps, rate)[1]
    if not fixed and (between_gaps := _rate_between_gaps(stamps, segments, rate)) != rate:
        rate, segments = between_gaps, _follow(stamps, between_gaps)[1]
    if rate != declared or (measured and not math.isclose(measured, rate, rel_tol=_NOTABLE_DRIFT)):
        notes.append(f"it declares {declared:g} Hz but its stamps make {measured or rate:.4g}; read as {rate:g} Hz")
    return rate, segments


def _rate_between_gaps(stamps: Column, segments: list[Segment], rate: float) -> float:
    """The live clock lets a tenth pass, which over a file would misplace events by minutes. A file can do better."""
    runs = [
        (stop - 1 - first, float(stamps[stop - 1 : stop][0] - stamps[first : first + 1][0]))
        for _, first, stop in segments
    ]
    # A clock that was reset within a run says nothing of the rate, and jitter swamps a short run.
    runs = [(count, seconds) for count, seconds in runs if seconds > 5 and abs(count / seconds / rate - 1) < 0.2]
    count, seconds = sum(count for count, _ in runs), sum(seconds for _, seconds in runs)
    if 2 * count < len(stamps) or abs(count / rate - seconds) <= max(_NOTABLE_DRIFT * seconds, SLIP_S):
        return rate
    return nominal_rate(count / seconds)


def nominal_rate(rate: float) -> float:
    """Amplifiers sample at whole rates, by clocks that are good to a thousandth or, at the usual rates, two."""
    usual = [base * 2**doublings for base in (50, 62.5, 64, 75, 80) for doublings in range(10)]
    if math.isclose(nearest := min(usual, key=lambda other: abs(other - rate)), rate, rel_tol=2e-3):
        return float(nearest)
    return float(round(rate) if math.isclose(round(rate), rate, rel_tol=1e-3) else round(rate, 2))


def _follow(stamps: Column, rate: float) -> tuple[float, list[Segment]]:
    """The rate that the clock settles on for most samples, and the segments."""
    rates: Counter[float] = Counter()
    starts, count, due = [(0.0, 0)], 0, 0.0
    for stretch in _stretches(stamps, rate):
        if stretch.start - due > 0.5 / rate:
            starts.append((stretch.start, count))
        count += len(stretch.stamps)
        due = stretch.start + len(stretch.stamps) / stretch.rate
        rates[stretch.rate] += len(stretch.stamps)
    return max(rates, key=rates.__getitem__, default=rate), segments_from(starts, count)


def _stretches(stamps: Column, rate: float) -> Iterator[Stretch]:
    clock = SampleClock(rate)
    for first in range(0, len(stamps), _BLOCK):
        block = stamps[first : first + _BLOCK].astype(np.float64)
        yield from clock.push(np.empty((0, len(block))), block)
    yield from clock.flush()

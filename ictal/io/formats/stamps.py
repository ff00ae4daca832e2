"""From the time stamps in a file to its rate and its gaps, by the same clock that places a live amplifier's samples."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from ictal.io.clock import MAX_SPEED_UP, SLIP_S, SampleClock, Stretch
from ictal.io.contents import Segment, Segments, check_limits, segments_from
from ictal.io.formats.losses import find_holes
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


def repeats(stamps: Column, read: Callable[[int, int], Floats]) -> Iterator[tuple[int, int]]:
    """The first and the stop of each run of samples that are there a second time, with the same stamps and values."""
    for begin in range(0, len(stamps), _BLOCK):
        base = max(begin - _BLOCK, 0)
        block = stamps[base : begin + _BLOCK]
        again = np.flatnonzero(block[1:] < block[:-1]) + 1
        again, highest = again[again >= begin - base], np.maximum.accumulate(block)
        firsts, lasts = np.searchsorted(highest, block[again]), np.searchsorted(highest, block[again - 1], "right")
        is_same = block[firsts] == block[again]
        for at, first, last in zip(again[is_same] + base, firsts[is_same] + base, lasts[is_same] + base, strict=True):
            length = min(last - first, at - first, len(stamps) - at)
            pieces = ((done, min(done + _SPAN, length)) for done in range(0, length, _SPAN))
            if length > 1 and all(
                np.array_equal(stamps[first + a : first + b], stamps[at + a : at + b])
                and np.array_equal(read(first + a, first + b), read(at + a, at + b), equal_nan=True)
                for a, b in pieces
            ):
                yield int(at), int(at + length)


class _ClosedUp:
    """Stamps as they would be if the packets that they plainly lack had never been due."""

    def __init__(self, stamps: Column) -> None:
        self._stamps = stamps
        edges = np.linspace(0, len(stamps), len(stamps) // _BLOCK + 2, dtype=int).tolist()
        found = [(first, find_holes(stamps[first : stop + 1].astype(np.float64))) for first, stop in pairwise(edges)]
        self.before = np.concatenate([first + holes.before for first, holes in found])
        self.lengths = np.concatenate([holes.lengths for _, holes in found])
        self._lost = np.r_[0, np.cumsum(self.lengths)]

    def __len__(self) -> int:
        return len(self._stamps)

    def __getitem__(self, span: slice, /) -> Floats:
        if not len(self.before):
            return self._stamps[span]
        lost: Floats = self._lost[np.searchsorted(self.before, np.arange(*span.indices(len(self))), "right")]
        return self._stamps[span] - lost

    def reopened(self, segments: Sequence[Segment], rate: float) -> Sequence[Segment]:
        """The segments of these stamps, with the holes put back."""
        if not len(self.before):
            return segments
        starts, firsts, _ = np.array(segments).T
        cuts = np.union1d(firsts.astype(int), self.before)
        within = np.searchsorted(firsts, cuts, "right") - 1
        lost = np.rint(self._lost[np.searchsorted(self.before, cuts, "right")] * rate)
        return Segments(starts[within] + (cuts - firsts[within] + lost) / rate, np.r_[cuts, len(self)])


def measure_rate(stamps: Column) -> float | None:
    """Samples for each unit of the stamps, gaps aside. None if the stamps do not rise."""
    return _usual_rate(_ClosedUp(stamps))


def _usual_rate(stamps: Column) -> float | None:
    span = min(max(len(stamps) // 8, 1), _SPAN)
    stride = max(len(stamps) >> 16, 1)
    blocks = (stamps[first : first + _BLOCK] for first in range(0, len(stamps) - span, _BLOCK - span))
    steps = np.concatenate([np.empty(0), *(block[span::stride] - block[:-span:stride] for block in blocks)])
    if not len(steps) or not (usual := np.quantile(steps, 0.5, method="lower")) > 0:
        return None
    return span / float(steps[np.abs(steps - usual) <= 0.1 * usual].mean())


def place(
    stamps: Column, expected: float, notes: list[str], *, declared: bool = True, fixed: bool = False
) -> tuple[float, Sequence[Segment]]:
    """The rate at which to read samples with these stamps, in seconds, and the runs of them that have no gap.

    The stamps settle the rate, unless the `expected` one is `fixed` by the user or they agree with it but for a clock's
    drift. `declared` is whether it is the file's own word.
    """
    check_limits(rate=expected)
    closed = _ClosedUp(stamps)
    measured = _usual_rate(closed)
    # The live clock takes so fast a stream for a recording that is being played, and keeps its declared rate.
    far_faster = measured and MAX_SPEED_UP * expected < measured <= MAX_RATE_HZ
    first_guess = nominal_rate(measured) if measured and far_faster and not fixed else expected
    rate, segments, resets = _follow(closed, first_guess)
    if fixed:
        rate = expected
    elif rate != first_guess:
        _, segments, resets = _follow(closed, rate)
    if not fixed and (between_gaps := _rate_between_gaps(closed, segments, resets, rate)) != rate:
        rate, (_, segments, resets) = between_gaps, _follow(closed, between_gaps)

    if (declared and rate != expected) or (measured and not math.isclose(measured, rate, rel_tol=_NOTABLE_DRIFT)):
        claim = f"it declares {expected:g} Hz but " * declared
        notes.append(f"{claim}its stamps make {measured or rate:.4g}{' Hz' * (not declared)}; read as {rate:g} Hz")
    if resets:
        times = "once" if len(resets) == 1 else f"{len(resets)} times"
        notes.append(f"its stamps jump back {times}, as when a clock is set; time is counted on in samples")
    if len(closed.before) > 1:
        lost = closed.lengths.sum() * rate
        share = 100 * lost / (lost + len(stamps))
        notes.append(f"its stamps show that {share:.2g} % of the samples were lost, in {len(closed.before)} short gaps")
    return rate, closed.reopened(segments, rate)


def _rate_between_gaps(stamps: Column, segments: list[Segment], resets: list[int], rate: float) -> float:
    """The live clock lets a tenth pass, which over a file would misplace events by minutes. A file can do better."""
    runs = [
        (stop - 1 - first, float(stamps[stop - 1 : stop][0] - stamps[first : first + 1][0]))
        for first, stop in pairwise(sorted({*(segment.first for segment in segments), *resets, len(stamps)}))
    ]
    # Jitter swamps a short run, and a stray stamp at either end spoils any.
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


def _follow(stamps: Column, rate: float) -> tuple[float, list[Segment], list[int]]:
    """The rate that the clock settles on for most samples, the segments, and the samples whose stamps jump back."""
    rates: Counter[float] = Counter()
    starts, resets, count, due, latest = [(0.0, 0)], [], 0, 0.0, -math.inf
    for stretch in _stretches(stamps, rate):
        if stretch.start - due > 0.5 / rate:
            starts.append((stretch.start, count))
        if stretch.stamps[0] < latest - SLIP_S:
            resets.append(count)
        count += len(stretch.stamps)
        due, latest = stretch.start + len(stretch.stamps) / stretch.rate, stretch.stamps[-1]
        rates[stretch.rate] += len(stretch.stamps)
    return max(rates, key=rates.__getitem__, default=rate), segments_from(starts, count), resets


def _stretches(stamps: Column, rate: float) -> Iterator[Stretch]:
    clock = SampleClock(rate)
    for first in range(0, len(stamps), _BLOCK):
        block = stamps[first : first + _BLOCK].astype(np.float64)
        yield from clock.push(np.empty((0, len(block))), block)
    yield from clock.flush()

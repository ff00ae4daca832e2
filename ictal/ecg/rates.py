"""Heart rate from beats: as a curve, and around a seizure."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ictal.events import HeartRate, SeizureEnd
from ictal.signals import Floats
from ictal.spans import Span

PAUSE_S = 4.0
"""This long without a beat is a pause."""
BEFORE_S = 600.0
"""How long before a seizure the resting rate is sought. The heart can speed up minutes ahead of the EEG."""
AFTER_S = 60.0
"""How long after a seizure the heart is followed."""


def rate_curve(beats: Floats, start: float, end: float, step: float = 1.0) -> tuple[Floats, Floats]:
    """Times from `start` to `end`, and the beats a minute at each: NaN where the lead showed no beats.

    `beats` has a row for each beat, with its time and the interval before it, as `RunFolder.beats` gives them.
    """
    times = np.arange(start, end, step)
    first, last = np.searchsorted(beats[:, 0], [start, end])
    ends, intervals = beats[max(0, first - 5) : last + 5].T
    return times, np.append(rate_at_each_beat(intervals), np.nan)[np.searchsorted(ends, times)]


def rate_at_each_beat(intervals: Floats) -> Floats:
    """The median over seven pairs of neighbouring intervals, which neither a missed beat nor bigeminy misleads.

    A pause is never smoothed away: it has the rate of its own length.
    """
    if not len(intervals):
        return np.empty(0)
    padded = np.pad(intervals, (4, 3), constant_values=np.nan)
    pairs = np.sort(sliding_window_view(padded[1:] + padded[:-1], 7))  # NaN sorts last
    known = np.isfinite(pairs).sum(axis=1)
    usual = pairs[np.arange(len(pairs)), known // 2] / 2
    usual[(known < 3) | np.isnan(intervals)] = np.nan
    return 60 / np.where(intervals >= PAUSE_S, intervals, usual)


def heart_around(
    seizure: SeizureEnd, beats: Floats, time: float, since: float = 0.0, pauses: Sequence[Span] = ()
) -> HeartRate:
    """What the heart did around a seizure, as far as it is known at `time`.

    `since` is the end of an earlier seizure's aftermath. `pauses` are those that were raised: `beats` lack the interval
    of one that did not both begin and end with a beat.
    """
    onset, offset, until = seizure.onset, seizure.offset, min(time, seizure.offset + AFTER_S)
    times, rates = rate_curve(beats, onset - BEFORE_S, until)
    times, rates = times[np.isfinite(rates)], rates[np.isfinite(rates)]
    ictal = (times >= onset) & (times <= offset)
    resting, rise_onset = _rest_and_rise(times, rates, min(since, onset - 60), onset, offset)

    ends, intervals = beats[np.isfinite(beats[:, 1])].T
    in_seizure = intervals[(ends > onset) & (ends - intervals < offset)]
    lengths = {start: end - start for start, end in pauses if start < until and end > onset}
    longest = max([intervals[(ends > onset) & (ends - intervals < until)].max(initial=0), *lengths.values()])
    lowest = min([rates[ictal].min(initial=np.inf), *(60 / lengths[start] for start in lengths if start < offset)])
    return HeartRate(
        source=seizure.source,
        time=time,
        onset=onset,
        before=_rounded(_median(rates[(times >= onset - 60) & (times < onset)])),
        during=_rounded(60 / in_seizure.mean() if len(in_seizure) >= 3 else None),
        resting=_rounded(resting),
        highest=_rounded(rates[ictal].max() if ictal.any() else None),
        lowest=_rounded(lowest if lowest < np.inf else None),
        rise_latency=_rounded(None if rise_onset is None else rise_onset - onset),
        longest_pause=round(float(longest), 2) if longest else None,
        after=_rounded(_median(rates[times > offset])),
    )


def _rest_and_rise(
    times: Floats, rates: Floats, since: float, onset: float, offset: float
) -> tuple[float | None, float | None]:
    """The resting rate, and the time at which the rise to the seizure's highest rate left it."""
    earlier = (times >= since) & (times < onset)
    # A first guess comes from the earlier half, which a rise ahead of the seizure is least likely to have reached.
    guess = _median(rates[earlier][: earlier.sum() // 2])
    ictal = np.flatnonzero((times >= onset) & (times <= offset))
    if guess is None or not len(ictal):
        return guess, None
    peak = ictal[rates[ictal].argmax()]
    rise = _rise_onset(times[: peak + 1], rates[: peak + 1], guess)
    resting = _median(rates[earlier & (times < min(onset, onset if rise is None else rise) - 10)]) or guess
    return resting, _rise_onset(times[: peak + 1], rates[: peak + 1], resting)


def _rise_onset(times: Floats, rates: Floats, resting: float) -> float | None:
    """The last time at which the rate was within a fifth of the way from `resting` to the peak, which comes last."""
    height = rates[-1] - resting
    if height < max(10, 0.2 * resting):  # breathing alone moves the rate nearly this much
        return None
    low = np.flatnonzero(rates <= resting + height / 5)
    if not len(low) or times[low[-1] + 1] - times[low[-1]] > 15:  # it began while the lead showed no beats
        return None
    return float(times[low[-1]])


def _median(rates: Floats) -> float | None:
    """Of five seconds or more."""
    return float(np.median(rates)) if len(rates) >= 5 else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 1)

"""Finding lost packets in a file's time stamps, where they are too short or too many for the live clock to see.

Bursts, rounded stamps and a slow amplifier also leave long steps among even ones. But those steps come evenly, or are
made up for, or have any length, where losses come by chance and in whole packets. The stamps may be in any unit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.signals import Floats

_LONGEST = 1024
"""In samples. A longer step, ahead or back, is a pause or a reset, which the clock finds."""
_NEARBY = 64
"""Stamps that were only late begin to catch up within this many samples."""
_GROUP = 64
"""So many losses by chance stray from even spacing by about ten spaces, and a steady rate's steps by one at most."""


class Holes(NamedTuple):
    before: NDArray[np.intp]
    """The index of the sample that follows each."""
    lengths: Floats
    """In the stamps' unit."""


def find_holes(stamps: Floats) -> Holes:
    """Where these stamps plainly show that samples are missing."""
    none = Holes(np.empty(0, np.intp), np.empty(0))
    if len(stamps) < _NEARBY or not np.all(np.abs(stamps) < 1e30):
        return none
    steps = np.diff(stamps)
    if not (usual := float(np.median(steps))) > 0:
        return none
    is_pause = np.abs(steps) > _LONGEST * usual
    if np.count_nonzero(is_pause) > 1 + len(steps) / _LONGEST:  # Such are the waits between bursts.
        return none
    steps[is_pause] = usual
    excess = steps - usual
    # Lost samples never shorten a step, so the shortest steps, but for a few strays, are the measure of jitter.
    strays = np.count_nonzero(excess > usual / 2) // 50
    least = jitter = max(usual / 2, -2 * float(np.partition(excess, strays)[strays]))
    while len(at := np.flatnonzero(excess > least)):
        period = float(np.delete(steps, at).mean())
        stand_apart = np.count_nonzero(excess > least / 2) <= 1.05 * len(at)
        if stand_apart and abs(period - usual) < usual / 2:
            lost = at[_made_up(steps - period, at) < np.minimum(0.75 * excess[at], 4 * jitter)]
            if len(lost) > 0.8 * len(at) and _are_losses(lost, steps[lost] / period - 1, len(steps)):
                return Holes(lost + 1, steps[lost] - period)
        least *= 2
    return none


def _made_up(excess: Floats, at: NDArray[np.intp]) -> Floats:
    """By how much the steps around each of these long ones fall short."""
    excess[at] = 0
    late = np.cumsum(excess)
    return late.take(at - _NEARBY, mode="clip") - late.take(at + _NEARBY, mode="clip")


def _are_losses(at: NDArray[np.intp], missing: Floats, count: int) -> bool:
    """Whether holes of so many samples, among `count` that came, are whole packets and no steady, slower rate."""
    if missing.sum() > 2 * count or missing.min() <= 0:  # Within a burst, samples may come at any speed.
        return False
    packet = float(np.median(missing[missing < 1.5 * missing.min()]))
    on_the_beat = _off_whole(missing).max() < 0.02  # as no time of arrival is
    if not (on_the_beat or np.quantile(_off_whole(missing / packet), 0.9) < 0.2):
        return False
    if packet > 1.5 and on_the_beat and 3 * missing.sum() < count:  # A hole of one sample may be rounding.
        return True
    if packet > 3.5 and len(at) < _GROUP / 4:  # Too few to show chance, and too few to be one after each burst.
        return bool(100 * missing.sum() < count)
    singles = at[missing < 1.5 * packet]
    groups = np.array_split(singles, max(len(singles) // _GROUP, 1))
    return bool(np.median([_unevenness(group) for group in groups]) > 2)


def _off_whole(numbers: Floats) -> Floats:
    return np.abs(numbers - np.rint(numbers))


def _unevenness(places: NDArray[np.intp]) -> float:
    """How far these places stray from evenly spaced ones, in spaces."""
    even = np.linspace(places[0], places[-1], len(places))
    return float(np.ptp(places - even) / (even[1] - even[0])) if len(places) > 1 else 0.0

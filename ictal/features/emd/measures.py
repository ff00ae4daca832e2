"""What is measured of an IMF's analytic signal A·exp(jφ), in float32. Rates are in radians a sample.

A `track` has three rows. For the step from each sample to the next, they hold A at its start, its weight (A at its
start times A at its end, which stands for A²), and its turn (the change in φ).
"""

import numpy as np

from ictal.compiled import subroutine
from ictal.features.emd.extrema import START
from ictal.features.emd.lanes import (
    MOST_LANES,
    Array,
    Lanes,
    bits,
    count_bits,
    full,
    load,
    magnitude,
    ramp,
    root,
    smallest,
    store,
    total,
    where,
)

_LANES = MOST_LANES
_TINY = 1e-30


@subroutine
def _twice_arctan(t: Lanes) -> Lanes:
    """A minimax fit from −1 to 1, good to 5 parts in a million."""
    u = t * t
    low, middle, high = 1.9999913 - 0.6659892 * u, 0.3912717 - 0.2424779 * u, 0.1149543 - 0.0269608 * u
    return t * (low + u * u * (middle + u * u * high))


@subroutine
def follow(x: Array, y: Array, stop: int, track: Array) -> None:
    """Fill the track for the steps before `stop`, from the IMF in `x[START:]` and its Hilbert transform in `y`.

    Three short loops are quicker than one, which would wait on its root and its division. `y` is overwritten.
    """
    amplitude, weight, turn = track[0], track[1], track[2]
    for i in range(0, stop + 1, _LANES):
        a, b = load(x, START + i), load(y, i)
        store(amplitude, i, root(a * a + b * b))
    for i in range(0, stop, _LANES):
        a, b, c, d = load(x, START + i), load(y, i), load(x, START + i + 1), load(y, i + 1)
        modulus, real = load(amplitude, i) * load(amplitude, i + 1), a * c + b * d
        store(weight, i, modulus)
        store(turn, i, (a * d - b * c) / (modulus + _TINY + magnitude(real)))  # The tangent of half the acute angle.
        store(y, i, real)
    for i in range(0, stop, _LANES):
        tangent = load(turn, i)
        acute = _twice_arctan(tangent)
        store(turn, i, where(load(y, i) < 0, where(tangent < 0, full(x, -np.pi), np.pi) - acute, acute))
    store(weight, stop, full(x, 0))  # So that sums can run to the end of a vector.
    store(turn, stop, full(x, 0))


@subroutine
def energy_and_frequency(track: Array, start: int, stop: int) -> tuple[float, float]:
    """E = ∫A², and the mean frequency ω = ∫φ′A² / E."""
    energy = turned = full(track, 0)
    for i in range(start, stop, _LANES):
        energy += load(track[1], i)
        turned += load(track[1], i) * load(track[2], i)
    return total(energy) + _TINY, total(turned) / (total(energy) + _TINY)


@subroutine
def bandwidths(track: Array, start: int, stop: int, energy: float, frequency: float) -> tuple[float, float]:
    """B_AM² = ∫(A′)² / E, and B_FM² = ∫(φ′ − ω)²A² / E."""
    swell = spread = full(track, 0)
    for i in range(start, stop, _LANES):
        growth = where(ramp(track) < stop - i, load(track[0], i + 1) - load(track[0], i), 0)
        deviation = load(track[2], i) - frequency
        swell += growth * growth
        spread += deviation * deviation * load(track[1], i)
    return total(swell) / energy, total(spread) / energy


@subroutine
def _count_below(values: Array, start: int, stop: int, limit: float) -> int:
    count = 0
    for i in range(start, stop, _LANES):
        count += count_bits(bits(load(values, i) < limit))
    return count


@subroutine
def median(values: Array, start: int, stop: int, guess: float) -> float:
    """The median of values from zero up; of an even number, the upper one. Overwrites the vector at `stop`.

    Counting the values below a limit is so much quicker than moving them that it pays to home in on the median by
    counts alone. Every third limit halves the bracket, which bounds the time.
    """
    store(values, stop, full(values, np.inf))
    rank = (stop - start) // 2
    low, high, below_low, below_high = 0.0, np.inf, 0, stop - start
    limit, attempt = guess, 0
    while below_low < rank and high - low > 1e-7 * low + _TINY:
        below = _count_below(values, start, stop, limit)
        if below <= rank:
            low, below_low = limit, below
        else:
            high, below_high = limit, below
        attempt += 1
        share = (rank - below_low + 0.5) / (below_high - below_low + 1) if attempt % 3 else 0.5
        limit = 2 * low if high == np.inf else low + share * (high - low)

    least = full(values, np.inf)
    for i in range(start, stop, _LANES):
        lanes = load(values, i)
        lanes = where(lanes < low, full(values, np.inf), lanes)
        least = where(lanes < least, lanes, least)
    return float(smallest(least))

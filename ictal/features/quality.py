"""Which electrodes can be trusted, judged once a hop.

Nothing here looks at amplitude or muscle, which a violent seizure has plenty of.
"""

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.features.conditioning import LARGEST_UV
from ictal.signals import Floats

GOOD, MISSING, FLAT, RAILED, POPPING = range(5)
REASONS = {MISSING: "no values", FLAT: "flat", RAILED: "railed", POPPING: "popping"}

FLAT_UV = 0.2
"""The RMS, after filtering, below which no brain is being recorded."""
_MISSING_SHARE = 0.6
_RAILED_SHARE = 0.8  # of samples at the block's two extremes; a clipped seizure stays well below
_RAIL_UV = 400  # a constant further from zero than this is called railed, not flat
_POP_UV = 100
_POP_RISE_S, _POP_HOLD_S = 0.008, 0.04
_POP_CONTRAST = 12  # times the mean change over the same span

_BAD_HOPS = 2  # in a row, to be left out
_POP_HOPS, _POP_MEMORY = 3, 8  # so many of the last so many, to be left out
_GOOD_HOPS = 5  # in a row, to come back

Codes = NDArray[np.int8]


@kernel()
def _pops(x: Floats, start: int, end: int, rise: int, hold: int) -> bool:
    """Whether the level jumps at once from rest, and stays. A spike comes straight back, and muscle never rests."""
    first = max(start, rise + 2 * hold)
    change = 0.0
    for i in range(first, end):
        change += abs(x[i] - x[i - rise])
    least = max(_POP_UV, _POP_CONTRAST * change / max(end - first, 1))
    for i in range(first - hold, end - hold):
        before = x[i - rise]
        jump = x[i] - before
        if abs(jump) > least:
            rested = abs(before - x[i - rise - hold]) < 0.3 * abs(jump)
            if rested and 0.4 < (x[i + hold // 2] - before) / jump < 2 and 0.25 < (x[i + hold] - before) / jump < 2:
                return True
    return False


@kernel()
def _inspect(raw: Floats, bounds: NDArray[np.int64], rise: int, hold: int) -> Codes:
    """What is wrong with each row between each two bounds, as `(hops, rows)`."""
    codes = np.zeros((bounds.size - 1, raw.shape[0]), np.int8)
    for row in range(raw.shape[0]):
        for hop in range(bounds.size - 1):
            block = raw[row, bounds[hop] : bounds[hop + 1]]
            low, high, missing, extreme = np.inf, -np.inf, 0, 0
            for value in block:
                if abs(value) < LARGEST_UV:
                    low, high = min(low, value), max(high, value)
                else:
                    missing += 1
            for value in block:
                extreme += (value == low) | (value == high)
            if missing > _MISSING_SHARE * block.size:
                codes[hop, row] = MISSING
            elif extreme > _RAILED_SHARE * (block.size - missing):
                codes[hop, row] = RAILED if max(-low, high) > _RAIL_UV or high - low > _POP_UV else FLAT
            elif high - low > _POP_UV and _pops(raw[row], bounds[hop], bounds[hop + 1], rise, hold):
                codes[hop, row] = POPPING
    return codes


@kernel()
def _debounce(codes: Codes, recent: NDArray[np.int64]) -> Codes:
    """Why each row is left out at each hop. `recent` carries each row's verdict, bad run, good run and pops as bits."""
    verdicts = np.empty_like(codes)
    for row in range(codes.shape[1]):
        verdict, bad, good, pops = recent[row, 0], recent[row, 1], recent[row, 2], recent[row, 3]
        for hop in range(codes.shape[0]):
            code = codes[hop, row]
            bad = bad + 1 if code != GOOD and code != POPPING else 0
            good = good + 1 if code == GOOD else 0
            pops = (2 * pops + (code == POPPING)) % 2**_POP_MEMORY
            popped = 0
            for bit in range(_POP_MEMORY):
                popped += pops >> bit & 1
            if verdict == GOOD and (bad >= _BAD_HOPS or (code == POPPING and popped >= _POP_HOPS)):
                verdict = code
            elif good >= _GOOD_HOPS:
                verdict = GOOD
            verdicts[hop, row] = verdict
        recent[row, 0], recent[row, 1], recent[row, 2], recent[row, 3] = verdict, bad, good, pops
    return verdicts


def block_rms(signal: Floats, hop: int) -> Floats:
    """The RMS about its mean of each hop of `(rows, hops · hop)`, as `(hops, rows)`."""
    rms: Floats = signal.reshape(len(signal), -1, hop).std(axis=2).T
    return rms


class Debouncer:
    """Leaves a row out once its trouble lasts, and takes it back once it has stayed good."""

    def __init__(self, rows: int) -> None:
        self._recent = np.zeros((rows, 4), np.int64)

    def push(self, codes: Codes) -> Codes:
        return _debounce(np.ascontiguousarray(codes), self._recent)


class Inspector:
    """Finds each electrode's trouble in each hop of an unbroken stretch."""

    def __init__(self, rows: int, sampling_rate: float) -> None:
        self._rise = max(round(_POP_RISE_S * sampling_rate), 1)
        self._hold = round(_POP_HOLD_S * sampling_rate)
        self._tail: Floats = np.empty((rows, 0))

    def push(self, raw: Floats, bounds: NDArray[np.int64], rms: Floats) -> Codes:
        """`bounds` cut `raw` into hops, whose `rms` after filtering is known."""
        joined = np.concatenate([self._tail, raw], axis=1)
        codes = _inspect(joined, bounds + self._tail.shape[1], self._rise, self._hold)
        self._tail = joined[:, -self._rise - 2 * self._hold :].copy()
        popped = codes == POPPING
        # A jump on most electrodes at once is the reference's or the patient's, and the derivations cancel much of it.
        codes[popped & (popped.sum(axis=1, keepdims=True) > max(len(raw) / 2, 3))] = GOOD
        codes[(codes == GOOD) & (rms < FLAT_UV)] = FLAT
        return codes

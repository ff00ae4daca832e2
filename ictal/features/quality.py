"""Which electrodes can be trusted, judged once a hop.

Nothing here looks at amplitude or muscle, which a violent seizure has plenty of.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ictal.compiled import kernel, subroutine
from ictal.features.conditioning import LARGEST_UV
from ictal.signals import Floats

GOOD, MISSING, FLAT, RAILED, POPPING, HUM, REPEATING, NOISE, REFERENCE = range(9)
REASONS = {
    MISSING: "no values",
    FLAT: "flat",
    RAILED: "railed",
    POPPING: "popping",
    HUM: "mains hum",
    REPEATING: "repeating",
    NOISE: "only noise",
}
"""Why an electrode is left out. The `REFERENCE` is flat too, but sound."""

FLAT_UV = 0.2
"""The RMS, after filtering, below which no brain is being recorded."""
_MISSING_SHARE = 0.6
_RAILED_SHARE = 0.8  # of samples at the block's two extremes
_CLIPPED_SWINGS = 3  # a wave that swings between them this often, and takes its time, is a clipped rhythm
_CLIPPED_SHARE = 0.08  # from here on, a jump to a level that stays may be a wave that hit the rail
_RAIL_UV = 400  # a constant further from zero than this is called railed, not flat
_POP_UV = 100
_POP_RISE_S, _POP_HOLD_S = 0.008, 0.04
_POP_CONTRAST = 12  # times the hop's mean change over the same span
_EDGE_CONTRAST = 20  # times the mean change just before
_EDGE_SAMPLES = 4  # in the hold; with fewer, the wave of a seizure can pass for an edge
_MAINS_HZ = (50, 60)
_LEAST_HUM_UV = 10
_LONGEST_BUFFER_S = 10.5  # that is known when it repeats

_BAD_HOPS = 2  # in a row, to be left out
_POP_HOPS, _POP_MEMORY = 3, 12  # so many of the last so many, to be left out
GOOD_HOPS = 5
"""In a row, to come back: by then the last seconds are sound."""
_GOOD_HOPS_AFTER_POPS = 8

Codes = NDArray[np.int8]


@subroutine
def _mean_change(x: Floats, start: int, end: int, span: int) -> float:
    total = 0.0
    for i in range(start, end):
        total += abs(x[i] - x[i - span])
    return total / max(end - start, 1)


@subroutine
def _is_edge(x: Floats, i: int, rise: int, hold: int) -> bool:
    """Whether the jump that ends at `i` comes out of stillness, and falls back far more slowly than it rose."""
    jump = x[i] - x[i - rise]
    for j in range(i + 1, i + hold + 1):
        if (x[j - rise] - x[j]) / jump > 0.5:
            return False
    return bool(abs(jump) > _EDGE_CONTRAST * _mean_change(x, i - rise - hold + 1, i - rise + 1, rise))


@subroutine
def _pops(x: Floats, start: int, end: int, rise: int, hold: int) -> bool:
    """Whether the level jumps at once from rest, and lingers. A spike comes straight back, and muscle never rests.

    A lone pop stands out from the whole hop. Pops that come thick and fast, or fade soon, are known by their edge.
    """
    first = max(start, 2 * rise + 2 * hold)
    outstanding = _POP_CONTRAST * _mean_change(x, first, end, rise)
    least = max(_POP_UV, outstanding / 2)  # In a violent seizure, a moment of stillness and a jump meet by chance.
    for i in range(first - hold, end - hold):
        before = x[i - rise]
        jump = x[i] - before
        if abs(jump) > least and abs(before - x[i - rise - hold]) < 0.3 * abs(jump):
            soon, later = (x[i + hold // 2] - before) / jump, (x[i + hold] - before) / jump
            if 0.4 < soon < 2 and 0.25 < later < 2 and abs(jump) > outstanding:
                return True
            if 0.25 < soon < 2 and 0.05 < later < 2 and hold >= _EDGE_SAMPLES and _is_edge(x, i, rise, hold):
                return True
    return False


@subroutine
def _swings(block: Floats, low: float, high: float) -> int:
    """How often the signal goes from one extreme to the other by way of a value between."""
    count, last, between = 0, np.nan, False
    for value in block:
        if value == low or value == high:  # noqa: SIM109 - quicker to compile
            count += between and value == (low if last == high else high)
            last, between = value, False
        else:
            between = low < value < high
    return count


@subroutine
def _extremes(block: Floats) -> tuple[float, float, int]:
    """The lowest and highest value, and how many are missing. It looks at values in pairs, which is twice as quick."""
    low, high, missing = np.inf, -np.inf, 0
    for i in range(block.size):
        missing += not abs(block[i]) < LARGEST_UV
    if missing:
        for value in block:
            if abs(value) < LARGEST_UV:
                low, high = min(low, value), max(high, value)
        return low, high, missing
    half = block.size // 2
    for i in range(block.size - half):
        one, other = block[i], block[np.uintp(half + i)]
        low, high = min(low, min(one, other)), max(high, max(one, other))
    return low, high, missing


@kernel(allocates=False)
def _inspect(raw: Floats, bounds: NDArray[np.int64], rise: int, hold: int, ranges: Floats, codes: Codes) -> None:
    """Mark in `codes`, `(hops, rows)`, what is wrong between each two bounds, and fill in the `ranges` of values."""
    for row in range(raw.shape[0]):
        for hop in range(bounds.size - 1):
            block = raw[row, bounds[hop] : bounds[hop + 1]]
            low, high, missing = _extremes(block)
            extreme = 0
            for i in range(block.size):
                extreme += (block[i] == low) | (block[i] == high)
            ranges[hop, row] = high - low
            wide = high - low > _POP_UV
            if missing > _MISSING_SHARE * block.size:
                codes[hop, row] = MISSING
            elif extreme > _RAILED_SHARE * (block.size - missing):
                if not wide or _swings(block, low, high) < _CLIPPED_SWINGS:
                    codes[hop, row] = RAILED if wide or max(-low, high) > _RAIL_UV else FLAT
            elif wide and extreme < _CLIPPED_SHARE * block.size:
                codes[hop, row] = POPPING if _pops(raw[row], bounds[hop], bounds[hop + 1], rise, hold) else GOOD


@kernel(allocates=False)
def _repeats(raw: Floats, sums: Floats, bounds: NDArray[np.int64], longest: int, found: NDArray[np.bool_]) -> None:
    """Find the hops that are, on all rows and sample for sample, a copy of what came at most `longest` before.

    `sums` has a weighted sum over the rows for each earlier sample, then zeros for the last ones of `raw`, which the
    `bounds` cut into hops.
    """
    earlier = sums.size - bounds[-1]
    fresh = sums[earlier:]
    for row in range(raw.shape[0]):
        weight = np.sqrt(row + 2.0)  # An average reference makes the plain sum zero.
        values = raw[row, raw.shape[1] - fresh.size :]
        for i in range(fresh.size):
            fresh[i] += weight * values[i] if abs(values[i]) < LARGEST_UV else 0.0
    for hop in range(found.size):
        start, last = earlier + bounds[hop], earlier + bounds[hop + 1] - 1
        for period in range(1, min(longest, start) + 1):
            i = last
            while i >= start and sums[i] == sums[i - period]:
                i -= 1
            if i < start:
                found[hop] = True
                break


def _only_hum(blocks: Floats, sampling_rate: float) -> NDArray[np.bool_]:
    """Which of `(rows, samples)` hold mains hum, and under it next to nothing, or only an amplifier's even noise."""
    taper, hertz = np.hanning(blocks.shape[1]), np.fft.rfftfreq(blocks.shape[1], 1 / sampling_rate)
    spectrum = np.fft.rfft((blocks - blocks.mean(axis=1, keepdims=True)) * taper)
    power = np.abs(spectrum) ** 2 * (2 / len(taper) / (taper**2).sum())
    folded = [abs(mains - sampling_rate * round(mains / sampling_rate)) for mains in _MAINS_HZ]
    mains = np.any([(np.abs(hertz - at) <= 3 * hertz[1]) & (at > 20) for at in folded], axis=0)
    slow, fast = (hertz >= 1.9) & (hertz <= 13), (hertz >= 20) & (hertz <= 45) & ~mains
    hum, brain = np.sqrt(power[:, mains].sum(axis=1)), np.sqrt(power[:, slow].sum(axis=1))
    even = brain**2 * fast.sum() < 3 * power[:, fast].sum(axis=1) * slow.sum()  # EEG falls off with frequency
    return np.asarray((hum > np.maximum(_LEAST_HUM_UV, 20 * brain)) & (brain < np.where(even, 4.0, 1.0)))


@kernel(allocates=False)
def _debounce(codes: Codes, recent: NDArray[np.int64], good_hops: int) -> None:
    """Turn codes into why each row is left out. `recent` has each row's verdict, bad run, good run and pops as bits."""
    for row in range(codes.shape[1]):
        verdict, bad, good, pops = recent[row, 0], recent[row, 1], recent[row, 2], recent[row, 3]
        for hop in range(codes.shape[0]):
            code = codes[hop, row]
            bad = bad + 1 if code != GOOD and code != POPPING else 0
            good = good + 1 if code == GOOD else 0
            pops = (2 * pops + (code == POPPING)) % (1 << _POP_MEMORY)
            popped = 0
            for bit in range(_POP_MEMORY):
                popped += pops >> bit & 1
            if verdict == GOOD and (bad >= _BAD_HOPS or code == REPEATING or (code == POPPING and popped >= _POP_HOPS)):
                verdict = code
            elif good >= good_hops and (verdict != POPPING or good >= _GOOD_HOPS_AFTER_POPS):
                verdict = GOOD
            codes[hop, row] = verdict
        recent[row, 0], recent[row, 1], recent[row, 2], recent[row, 3] = verdict, bad, good, pops


def block_rms(signal: Floats, hops: int, hop: int) -> Floats:
    """The RMS about its mean of each of the last `hops` of `(rows, samples)`, as `(hops, rows)`."""
    rms = np.empty((hops, len(signal)))
    _fill_rms(signal, hops, hop, rms)
    return rms


@kernel(allocates=False, fastmath=True)
def _fill_rms(signal: Floats, hops: int, hop: int, rms: Floats) -> None:
    for row in range(len(signal)):
        for number in range(hops):
            block = signal[row, signal.shape[1] - (hops - number) * hop :]
            total = squares = 0.0
            for i in range(hop):
                value = block[i] - block[0]
                total, squares = total + value, squares + value * value
            mean = total / hop
            rms[number, row] = np.sqrt(max(squares / hop - mean * mean, 0.0))


class Debouncer:
    """Leaves a row out once its fault lasts, and takes it back once it has stayed good."""

    def __init__(self, rows: int, good_hops: int) -> None:
        self._recent, self._good_hops = np.zeros((rows, 4), np.int64), good_hops

    def push(self, codes: Codes) -> Codes:
        verdicts = codes.copy()
        _debounce(verdicts, self._recent, self._good_hops)
        return verdicts


class ReferenceFinder:
    """Finds the recording's reference among its channels: a likely electrode that alone is flat from the first hop."""

    def __init__(self, likely: Sequence[bool]) -> None:
        self._suspects = np.array(likely, bool)
        self._begun = False

    def push(self, codes: Codes) -> NDArray[np.bool_]:
        """Where in `(hops, rows)` the reference is. Once it shows a signal, it is an electrode like the others."""
        flat = codes == FLAT
        if not self._begun:
            self._suspects &= np.count_nonzero(flat[0] & self._suspects) == 1 and not flat[0].all()
            self._begun = True
        found: NDArray[np.bool_] = np.logical_and.accumulate(flat) & self._suspects
        self._suspects = found[-1].copy()
        return found


class Inspector:
    """Finds what is wrong with each electrode in each hop. `filtered` says that the conditioner removes mains hum."""

    def __init__(self, rows: int, sampling_rate: float, hop_s: float, *, filtered: bool) -> None:
        self._rate, self._filtered, self._block = sampling_rate, filtered, int(hop_s * sampling_rate) - 1
        self._sums: Floats = np.empty(0)
        self._rise = max(round(_POP_RISE_S * sampling_rate), 1)
        self._hold = round(_POP_HOLD_S * sampling_rate)
        self._tail: Floats = np.empty((rows, 0))

    def push(self, raw: Floats, bounds: NDArray[np.int64], rms: Floats) -> Codes:
        """`bounds` cut `raw` into hops, whose `rms` after filtering is known."""
        joined = np.concatenate([self._tail, raw], axis=1)
        ranges, codes = np.empty(rms.shape), np.full(rms.shape, GOOD, np.int8)
        _inspect(joined, bounds + self._tail.shape[1], self._rise, self._hold, ranges, codes)
        repeating = self._repeating(joined, bounds)
        self._tail = joined[:, -2 * (self._rise + self._hold) :].copy()
        popped = codes == POPPING
        # A jump on most electrodes at once is the reference's or the patient's, and the derivations cancel much of it.
        codes[popped & (popped.sum(axis=1, keepdims=True) > max(len(raw) / 2, 3))] = GOOD
        suspect = (codes == GOOD) & (ranges > 2 * _LEAST_HUM_UV)
        if self._filtered:  # Then little is left of a hop of hum, which spares nearly all EEG the spectrum.
            suspect &= (ranges > 8 * rms) & (rms < 8 + ranges / 200)
        if suspect.any():
            hops, rows = np.nonzero(suspect)
            blocks = sliding_window_view(raw, self._block, axis=1)[rows, bounds[hops + 1] - self._block]
            hum = _only_hum(np.where(np.abs(blocks) < LARGEST_UV, blocks, np.nan), self._rate)
            codes[hops[hum], rows[hum]] = HUM
        codes[(codes == GOOD) & (rms < FLAT_UV)] = FLAT
        codes[repeating[:, None] & ((codes == GOOD) | (codes == POPPING))] = REPEATING
        return codes

    def _repeating(self, raw: Floats, bounds: NDArray[np.int64]) -> NDArray[np.bool_]:
        longest, found = round(_LONGEST_BUFFER_S * self._rate), np.zeros(len(bounds) - 1, bool)
        self._sums = np.concatenate([self._sums[-longest:], np.zeros(bounds[-1])])
        _repeats(raw, self._sums, bounds, longest, found)
        return found

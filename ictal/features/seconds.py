"""The last seconds of a derivation: how strong in each band, how steady and how rhythmic. Part of `head-1`.

Every measure is the same for inverted polarity. Amplitudes and frequencies are natural logarithms of µV and Hz.
"""

import math
from typing import Any

import numpy as np

from ictal.compiled import kernel, subroutine, subroutine_with
from ictal.signals import Floats

RATE_HZ = 128
SAMPLES = 4 * RATE_HZ
"""The bands use the later half of these."""

BANDS = ("2hz", "3hz", "5hz", "7hz", "9hz", "12hz", "16hz", "21hz", "27hz", "35hz")
_EDGES = tuple(round(2 * hertz) for hertz in (1, 2.5, 4, 6, 8, 10.5, 13.5, 18, 24, 31, 40))  # in bins of 0.5 Hz
LEVELS = (*BANDS, "size", "slope", "sustained_size", "sustained_slope", "burstiness", "slope_kurtosis")
"""The measures that have a baseline. Size and slope are the mean absolute value and step, over the last second or,
if sustained, over the weakest half second. Burstiness is how much the slope varies between half seconds."""
NAMES = (
    *LEVELS,
    "brief_size",  # as `sustained_size`, but within the last 2 s
    "brief_slope",
    "size_burstiness",
    "unevenness",  # how much the slope changes from one half second to the next, over the last 3.5 s
    "kurtosis",
    "asymmetry",
    "periodicity",
    "beat",
    "fast_periodicity",
    "fast_beat",
    "spike_wave",  # the periodicity, where it is that of sharp waves at about 2 to 5 Hz
    "peakedness",
    "peak",
)

_FIRST_OF_SIZES, _FIRST_OF_REPEATS = NAMES.index("size"), NAMES.index("periodicity")
_FLOOR_UV = 0.2  # keeps a band that the amplifier has filtered out from looking lively
_HALVED = SAMPLES // 2  # all but the bands are measured at 64 Hz
_PART = _HALVED // 8  # half a second
_LAGS = 61  # of the autocorrelation: rhythms from about 1 Hz up
_EMPHASIS = 0.75  # x[n] - 0.75 x[n - 1] levels the 1/f spectrum, which would hide a fast rhythm behind slow waves
_LOG_HZ = np.log(np.arange(1, 51) / 2)  # of the bins from 0.5 to 25 Hz


def _taper(length: int, rise: int, fall: int) -> Floats:
    """Of unit energy. It falls faster than it rises, so that the newest samples count soon."""
    taper = np.ones(length)
    taper[:rise] = np.hanning(2 * rise + 3)[1 : rise + 1]
    taper[-fall:] = np.hanning(2 * fall + 3)[fall:0:-1]
    return (taper / np.linalg.norm(taper)).astype(np.float32)


_SPECTRUM_TAPER, _LAG_TAPER = _taper(SAMPLES // 2, 100, 50), _taper(_HALVED, 75, 37)


@subroutine_with(fastmath=True)
def _sizes(x: Floats) -> tuple[Any, ...]:
    """The mean absolute value of the last second, and of the weakest half second of four and of two seconds; how much
    the half seconds vary, and each from the one before; the kurtosis; and the size of the skewness."""
    weakest = weakest_lately = np.float32(1e30)
    size = before = uneven = total = squares = second = third = fourth = np.float32(0)
    for first in range(0, _HALVED, _PART):
        before, size = size, np.float32(0)
        part = x[first : first + _PART]
        for i in range(_PART):
            value = part[i] * np.float32(1 / 64)  # so that the fourth power of any signal fits float32
            size += abs(part[i])
            second += value * value
            third += value * value * value
            fourth += value * value * value * value
        weakest, total, squares = min(weakest, size), total + size, squares + size * size
        uneven += abs(size - before) / (size + before + np.float32(1)) if first > _PART else np.float32(0)
        weakest_lately = min(weakest_lately, size) if 2 * first >= _HALVED else weakest_lately
    variance = second / _HALVED + 1e-7
    return (
        (before + size) / (2 * _PART),
        weakest / _PART,
        weakest_lately / _PART,
        math.sqrt(max(squares * (_HALVED / _PART) / (total * np.float64(total) + 1e-9) - 1, 0.0)),
        uneven / 3,  # six steps, each about half the logarithm of its ratio
        fourth / _HALVED / (variance * variance),
        abs(third) / _HALVED / (variance * math.sqrt(variance)),
    )


@subroutine_with(fastmath=True)
def _autocorrelate(padded: Floats, correlation: Floats) -> None:
    for lag in range(len(correlation)):
        total, later = np.float32(0), padded[lag:]
        for i in range(_HALVED):
            total += padded[i] * later[i]
        correlation[lag] = total


@subroutine
def _repeats(correlation: Floats, emphasis: float) -> tuple[float, float]:
    """The highest autocorrelation after it first turns negative, and the frequency of that, with this emphasis."""
    own = 1 + emphasis * emphasis
    highest, best_lag, turned = 0.0, 2, False
    for lag in range(1, _LAGS - 1):
        value = own * correlation[lag] - emphasis * (correlation[lag - 1] + correlation[lag + 1])
        turned |= value < 0
        if turned and value > highest:
            highest, best_lag = value, lag
    return highest / (own * correlation[0] - 2 * emphasis * correlation[1] + 1e-9), RATE_HZ / 2 / best_lag


@subroutine
def _spectrum(power: Floats, result: Floats) -> None:
    """The bands; then the largest share of the levelled spectrum in 1.5 Hz, and where that lies."""
    below = 0.0
    for band in range(len(BANDS)):
        total = 0.0
        for i in range(_EDGES[band], _EDGES[band + 1]):
            total += power[i]
        # The top band tells muscle. Where an amplifier does not pass it, a little of the band below stands in.
        result[band] = math.sqrt((total + (0.1 * below if band == len(BANDS) - 1 else 0.0)) / (SAMPLES / 4))
        below = total
    total, most, peak = 1e-9, 0.0, 2
    for i in range(2, len(_LOG_HZ)):
        total += i * power[i]
        nearby = (i - 1) * power[i - 1] + i * power[i] + (i + 1) * power[i + 1]
        if nearby > most:
            most, peak = nearby, i
    result[-2], result[-1] = min(most / total, 1.0), _LOG_HZ[peak - 1]


@kernel(allocates=False)
def _describe(recent: Floats, spectra: Floats, taper: Floats, zeros: Floats, result: Floats) -> None:
    """Fill `result`, leaving the logarithms to the caller, whose vector code takes them faster."""
    halved, slope, padded, correlation = zeros[0], zeros[1], zeros[2], zeros[3][:_LAGS]
    power, half = zeros[4][: _EDGES[-1]], np.float32(0.5)
    for row in range(len(recent)):
        x, spectrum, out = recent[row], spectra[row], result[row]
        for i in range(len(power)):
            power[i] = spectrum[2 * i] * spectrum[2 * i] + spectrum[2 * i + 1] * spectrum[2 * i + 1]
        _spectrum(power, out)
        for i in range(_HALVED):
            halved[i] = half * (x[2 * i] + x[2 * i + 1])
        for i in range(_HALVED - 1):
            slope[i + 1] = halved[i + 1] - halved[i]
        for i in range(_HALVED - 2):  # smoothed further, so that less muscle folds back
            padded[i + 1] = taper[i + 1] * (x[2 * i + 1] + x[2 * i + 4] + np.float32(6) * halved[i + 1])
        size, sustained_size, brief_size, size_burstiness, _, kurtosis, _ = _sizes(halved)
        step, sustained_step, brief_step, burstiness, unevenness, step_kurtosis, asymmetry = _sizes(slope)
        sizes = size, step, sustained_size, sustained_step, burstiness, step_kurtosis, brief_size, brief_step
        for i, value in enumerate((*sizes, size_burstiness, unevenness, kurtosis, asymmetry)):
            out[_FIRST_OF_SIZES + i] = value
        _autocorrelate(padded, correlation)
        for i, value in enumerate(_repeats(correlation, 0.0) + _repeats(correlation, _EMPHASIS)):
            out[_FIRST_OF_REPEATS + i] = value
        sharpness = min(max((step_kurtosis - 2.5) / 2, 0.0), 1.0)
        periodicity, beat = out[_FIRST_OF_REPEATS], out[_FIRST_OF_REPEATS + 1]
        out[_FIRST_OF_REPEATS + 4] = periodicity * sharpness if 1.9 < beat < 5 else 0.0


_PLAIN = ("burstiness", "unevenness", "asymmetry", "periodicity", "spike_wave", "peakedness", "peak")
_LOGGED = np.array([not name.endswith(_PLAIN) for name in NAMES])


def measure(recent: Floats) -> Floats:
    """The measures in `NAMES` of each row of `(rows, SAMPLES)`, which are float32 at `RATE_HZ`."""
    from scipy.fft import rfft  # Three times as fast as NumPy's, and slow to import.

    result = np.empty((len(recent), len(NAMES)), np.float32)
    spectra = rfft(recent[:, SAMPLES // 2 :] * _SPECTRUM_TAPER)
    _describe(recent, spectra.view(np.float32), _LAG_TAPER, np.zeros((5, _HALVED + _LAGS), np.float32), result)
    return np.where(_LOGGED, np.log(np.abs(result) + np.float32(_FLOOR_UV)), result)

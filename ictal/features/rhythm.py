"""What the last seconds of a window look like: how strong in each band, and how rhythmic.

Every measure is the same for inverted polarity. Amplitudes and frequencies are natural logarithms.
"""

import math
from functools import cache

import numpy as np

from ictal.compiled import kernel
from ictal.signals import Floats

SAMPLES = 348
"""Four seconds at the rate of the `scalp` recipe. The bands use the later half, and two levels the last quarter."""

_EDGES_HZ = (0.8, 2, 3.2, 4.6, 6.2, 8, 10.5, 13.5, 18, 24)
BANDS = ("1hz", "2hz", "4hz", "5hz", "7hz", "9hz", "12hz", "16hz", "21hz")
BAND_CENTRES = np.log(np.multiply(_EDGES_HZ[:-1], _EDGES_HZ[1:])) / 2
LEVELS = (*BANDS, "size", "slope", "sustained_size", "sustained_slope")
"""The measures that scale with the signal. A sustained one is that of the weakest half second."""
SHAPES = (
    "kurtosis",
    "slope_kurtosis",
    "asymmetry",
    "periodicity",
    "beat",
    "antiphase",
    "fast_periodicity",
    "fast_beat",
    "centroid",
    "peakedness",
    "peak",
)
NAMES = (*LEVELS, *SHAPES)

_FLOOR_UV = 0.2
_PARTS = 8
_SHORT_FFT, _LONG_FFT = 256, 512
_LONGEST_LAG = 80  # samples: rhythms from about 1 Hz up
_PEAK_BINS = 5
_FIRST_OF_SIZES, _FIRST_OF_REPEATS, _FIRST_OF_SPECTRUM = map(NAMES.index, ("size", "periodicity", "centroid"))


@cache
def _taper(length: int, rise: int, fall: int) -> Floats:
    """Of unit energy. It falls faster than it rises, so that the newest samples count soon."""
    taper = np.ones(length)
    taper[:rise] = np.hanning(2 * rise + 3)[1 : rise + 1]
    taper[-fall:] = np.hanning(2 * fall + 3)[fall:0:-1]
    return (taper / np.linalg.norm(taper)).astype(np.float32)


def _power(signal: Floats, taper: Floats, size: int) -> Floats:
    spectrum = np.fft.rfft(signal[:, -len(taper) :] * taper, size)
    power: Floats = spectrum.real**2 + spectrum.imag**2
    return power


@kernel(fastmath=True)
def _moments(x: Floats) -> tuple[float, float, float, float]:
    """The mean size of the last quarter and of the weakest part, the kurtosis, and the size of the skewness."""
    part = x.size // _PARTS
    weakest, latest, size = 1e30, 0.0, 0.0
    second, third, fourth = 0.0, 0.0, 0.0
    for first in range(x.size - _PARTS * part, x.size, part):
        latest, size = size, 0.0
        stretch = x[first : first + part]
        for i in range(part):
            value = np.float64(stretch[i])
            size += abs(value)
            second += value**2
            third += value**3
            fourth += value**4
        weakest = min(weakest, size)
    count = _PARTS * part
    variance = second / count + 1e-3
    return (
        (latest + size) / (2 * part),
        weakest / part,
        fourth / count / variance**2,
        abs(third) / count / variance**1.5,
    )


@kernel()
def _repeats(correlation: Floats) -> tuple[float, int, float]:
    """The autocorrelation's highest value after it first turns negative, the lag of that, and its lowest value."""
    highest, best_lag, lowest = 0.0, 3, 1.0
    for lag in range(1, _LONGEST_LAG):
        value = correlation[lag] / (correlation[0] + 1e-9)
        lowest = min(lowest, value)
        if lowest < 0 and value > highest:
            highest, best_lag = value, max(lag, 3)
    return highest, best_lag, lowest


@kernel()
def _spectrum_shape(power: Floats, log_hz: Floats) -> tuple[float, float, float]:
    """The mean of `log_hz`, the largest share of the power in a few adjacent bins, and where those lie."""
    total, weighted, nearby, most, peak = 1e-9, 0.0, 0.0, 0.0, 0
    for i in range(power.size):
        total += power[i]
        weighted += power[i] * log_hz[i]
        nearby += power[i] - (power[i - _PEAK_BINS] if i >= _PEAK_BINS else 0.0)
        if nearby > most:
            most, peak = nearby, max(i - _PEAK_BINS // 2, 0)
    return weighted / total, most / total, np.float64(log_hz[peak])


@kernel()
def _describe(
    x: Floats, slope: Floats, plain: Floats, fast: Floats, power: Floats, log_hz: Floats, rate: float, result: Floats
) -> None:
    """Fill in all but the bands. `plain` and `fast` are autocorrelations."""
    for row in range(len(x)):
        size, sustained_size, kurtosis, _ = _moments(x[row])
        steepness, sustained_slope, slope_kurtosis, asymmetry = _moments(slope[row])
        for i, value in enumerate((size, steepness, sustained_size, sustained_slope, kurtosis, slope_kurtosis)):
            result[row, _FIRST_OF_SIZES + i] = math.log(value + _FLOOR_UV)
        result[row, _FIRST_OF_REPEATS - 1] = asymmetry
        periodicity, lag, antiphase = _repeats(plain[row])
        fast_periodicity, fast_lag, _ = _repeats(fast[row])
        repeats = periodicity, math.log(rate / lag), -antiphase, fast_periodicity, math.log(rate / fast_lag)
        for i, value in enumerate(repeats):
            result[row, _FIRST_OF_REPEATS + i] = value
        for i, value in enumerate(_spectrum_shape(power[row], log_hz)):
            result[row, _FIRST_OF_SPECTRUM + i] = value


def measure(recent: Floats, sampling_rate: float) -> Floats:
    """The measures in `NAMES` of each row of `(rows, SAMPLES)`, which are float32."""
    result = np.empty((len(recent), len(NAMES)), np.float32)
    edges = np.searchsorted(np.fft.rfftfreq(_SHORT_FFT, 1 / sampling_rate), _EDGES_HZ)
    short = _power(recent, _taper(SAMPLES // 2, 70, 35), _SHORT_FFT)
    bands = np.add.reduceat(short[:, : edges[-1]], edges[:-1], axis=1)
    result[:, : len(BANDS)] = np.log(np.sqrt(bands * (2 / _SHORT_FFT)) + _FLOOR_UV)

    hertz = np.fft.rfftfreq(_LONG_FFT, 1 / sampling_rate).astype(np.float32)
    power = _power(recent, _taper(SAMPLES, 100, 50), _LONG_FFT)
    levelled = power * hertz  # EEG falls off as 1/f, which would hide a fast rhythm behind slow waves
    kept = slice(*np.searchsorted(hertz, (1, _EDGES_HZ[-1])))
    plain, fast = np.fft.irfft(power), np.fft.irfft(levelled)
    _describe(
        recent, np.diff(recent), plain, fast, levelled[:, kept].copy(), np.log(hertz[kept]), sampling_rate, result
    )
    return result

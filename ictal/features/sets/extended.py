"""The inputs for short segments: the ten `envelope` features, and the usual measures of spectrum, shape and steadiness.

Five IMFs say less of a few seconds than of Bonn's 23.6. These were chosen on segments of 2 and 5 s, cut from Bonn,
CHB-MIT and Siena. Each sees one derivation's window alone.
"""

from itertools import pairwise

import numpy as np

from ictal.features.emd.features import extract_features, feature_names
from ictal.features.input_set import InputSet, WindowSettings, each_window
from ictal.signals import Floats

_BANDS = ("slow_delta", "delta", "theta", "alpha", "low_beta", "high_beta", "gamma")
_EDGES_HZ = (0.5, 2, 4, 8, 13, 20, 30, 70)
_PARTS = 5  # of a window. A seizure fills them all, and a spike or an artefact does not.
_TINY = 1e-12  # keeps the ratios of a flat window finite

NAMES = (
    *feature_names("envelope"),
    *_BANDS,
    *(f"{band}_share" for band in _BANDS),
    *("entropy", "rms", "line_length", "teager", "mobility", "complexity"),
    *("rhythmicity", "kurtosis", "skewness", "slope_kurtosis"),
    *("least_rms", "least_line_length", "steadiness"),
)


def extended_features(windows: Floats, settings: WindowSettings) -> Floats:
    """From `(rows, samples)` in microvolts to `(rows, len(NAMES))`."""
    if not len(windows):
        return np.empty((0, len(NAMES)))
    rate = settings.sampling_rate
    signal = windows - windows.mean(axis=1, keepdims=True, dtype=np.float64)
    envelope = extract_features(windows, rate, "envelope", sifts=settings.sifts, emd=settings.emd)
    return np.column_stack([envelope, *_spectrum(signal, rate), *_shape(signal, rate), *_steadiness(signal)])


def _spectrum(signal: Floats, rate: float) -> list[Floats]:
    """The RMS in each band, its share of the whole RMS, and the spectrum's entropy from 0.5 to 30 Hz, from 0 to 1."""
    from scipy.signal import periodogram  # Loading any model lists this set, and must not wait for SciPy.
    from scipy.special import entr

    hertz, power = periodogram(signal, rate, ("tukey", 0.25))
    bands = [
        np.sqrt(power[:, (hertz >= low) & (hertz < high)].sum(axis=1) * hertz[1]) for low, high in pairwise(_EDGES_HZ)
    ]
    spread = power[:, (hertz >= _EDGES_HZ[0]) & (hertz < _EDGES_HZ[-2])]
    entropy = entr(spread / (spread.sum(axis=1, keepdims=True) + _TINY)).sum(axis=1) / np.log(spread.shape[1] + _TINY)
    return [*bands, *(band / _rms(signal) for band in bands), entropy]


def _shape(signal: Floats, rate: float) -> list[Floats]:
    """Line length and Teager's energy are per sample. Mobility, in radians a second, and complexity are Hjorth's."""
    slope = np.diff(signal)
    mobility = _rms(slope) / _rms(signal)
    teager = np.abs(signal[:, 1:-1] ** 2 - signal[:, 2:] * signal[:, :-2])
    return [
        _rms(signal),
        np.abs(slope).mean(axis=1),
        np.sqrt(teager.mean(axis=1)),
        mobility * rate,
        _rms(np.diff(slope)) / _rms(slope) / mobility,
        _rhythmicity(signal, rate),
        _moment(signal, 4),
        np.abs(_moment(signal, 3)) + 0.01,  # so that it has a logarithm
        _moment(slope, 4),
    ]


def _rhythmicity(signal: Floats, rate: float) -> Floats:
    """How far the autocorrelation climbs back within a second: 2 for a sine, and near 0 for noise."""
    samples = signal.shape[1]
    correlation = np.fft.irfft(np.abs(np.fft.rfft(signal, 2 * samples)) ** 2)[:, : min(int(rate), samples // 2)]
    correlation /= correlation[:, :1] + _TINY
    return np.asarray((correlation - np.minimum.accumulate(correlation, axis=1)).max(axis=1))


def _steadiness(signal: Floats) -> list[Floats]:
    """The RMS and the line length of the quietest fifth, and its RMS against that of the loudest."""
    sizes = np.array([_rms(part) for part in np.array_split(signal, _PARTS, axis=1)])
    lengths = np.array([np.abs(part).mean(axis=1) for part in np.array_split(np.diff(signal), _PARTS, axis=1)])
    return [sizes.min(axis=0), lengths.min(axis=0), sizes.min(axis=0) / sizes.max(axis=0)]


def _rms(signal: Floats) -> Floats:
    return np.asarray(signal.std(axis=1) + _TINY)


def _moment(signal: Floats, order: int) -> Floats:
    return np.asarray((((signal - signal.mean(axis=1, keepdims=True)) / _rms(signal)[:, None]) ** order).mean(axis=1))


SETS = (InputSet(name="extended-1", names=NAMES, measure=each_window(extended_features)),)

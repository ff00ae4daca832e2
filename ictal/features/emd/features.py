"""The two sets of ten features: two measures of each of a window's first five IMFs.

The HCM-GP paper takes `bandwidth` from Bajaj and Pachori (2012) and gives no formulas. These are Cohen's, with finite
differences for the derivatives. Departures from the usual recipe:

- Each IMF gets a fixed number of sifts, not a stop rule.
- The first and last 1/128 of a window are faded before the Hilbert transform, and not measured.
- `envelope` is our own set. Unlike the bandwidths it sees amplitude, the strongest sign of a seizure.
"""

import math
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.compiled import kernel, rehearses, subroutine, subroutine_with
from ictal.errors import InputError
from ictal.features.emd.batches import as_signals, for_blocks, require_count
from ictal.features.emd.extrema import START
from ictal.features.emd.hilbert import Plan, faded_samples, hilbert, plan_for
from ictal.features.emd.lanes import Array, aligned_zeros
from ictal.features.emd.measures import bandwidths, energy_and_frequency, follow, median
from ictal.features.emd.sifting import decompose, workspace

FeatureSet = Literal["bandwidth", "envelope"]
Method = Literal["compiled", "pyemd"]

IMFS = 5
SHORTEST, LONGEST = 16, 1 << 22  # Beyond the longest, float32 could not tell the times of two samples apart.
_MEASURES = {"bandwidth": ("am", "fm"), "envelope": ("frequency", "amplitude")}


def feature_names(features: FeatureSet) -> tuple[str, ...]:
    """The names of the columns of `extract_features`."""
    return tuple(f"{measure}{imf}" for measure in _MEASURES[features] for imf in range(1, IMFS + 1))


def extract_features(
    windows: ArrayLike,
    sampling_rate: float,
    features: FeatureSet = "bandwidth",
    *,
    sifts: int = 8,
    emd: Method = "compiled",
) -> NDArray[np.float64]:
    """Ten features of each window: two measures of each of its first five IMFs.

    Parameters
    ----------
    windows : array
        One window or many, with samples along the last axis. Each one's features never depend on the others.
    sampling_rate : float
        In Hz.
    features : "bandwidth" or "envelope"
        The IMFs' AM bandwidths and then their FM bandwidths, in Hz; or their mean frequencies in Hz and then their
        median amplitudes in the windows' unit.
    sifts : int
        How often each IMF is sifted.
    emd : "compiled" or "pyemd"
        The latter decomposes with PyEMD and its own stop rule, which ignores `sifts` and expects microvolts.

    Returns
    -------
    numpy.ndarray
        `(..., 10)`. An IMF that a window lacks gives zeros.

    Examples
    --------
    >>> import numpy as np
    >>> window = 50 * np.sin(2 * np.pi * 10 * np.arange(4097) / 173.61)
    >>> features = ictal.extract_features(window, 173.61, "envelope")
    >>> print(f"{features[0]:.0f} Hz, {features[5]:.0f} µV")
    10 Hz, 50 µV
    """
    if features not in _MEASURES:
        raise InputError(f"There is no feature set {features!r}. Choose 'bandwidth' or 'envelope'.")
    if emd not in ("compiled", "pyemd"):
        raise InputError(f"There is no EMD called {emd!r}. Choose 'compiled' or 'pyemd'.")
    return _extract(windows, sampling_rate, features, sifts, emd, ())


def envelope_with_recent(windows: ArrayLike, sampling_rate: float, recent: int, sifts: int) -> NDArray[np.float64]:
    """The ten `envelope` features of each window, then the same over the last `recent` samples that are measured."""
    return _extract(windows, sampling_rate, "envelope", sifts, "compiled", (require_count("recent", recent),))


def _extract(
    windows: ArrayLike, sampling_rate: float, features: FeatureSet, sifts: int, emd: Method, tails: tuple[int, ...]
) -> NDArray[np.float64]:
    """Ten features of the whole of each window, then ten for each tail, given as a number of samples."""
    signals, sifts = as_signals(windows), require_count("sifts", sifts)
    samples = signals.shape[-1]
    if not SHORTEST <= samples <= LONGEST:
        raise InputError(
            f"Windows of shape {signals.shape} have {samples} samples each, and need {SHORTEST} to {LONGEST}. "
            "Samples go along the last axis."
        )
    if not (isinstance(sampling_rate, Real) and 0 < sampling_rate < math.inf):
        raise InputError(f"The sampling rate must be a positive number of hertz, not {sampling_rate!r}.")
    plan, first = plan_for(samples), faded_samples(samples)
    stop = samples - first - 1
    bounds = np.array([first, *(max(first, stop - tail) for tail in tails), stop])
    hertz = float(sampling_rate) / (2 * math.pi)

    def fill(block: Array, results: Array) -> None:
        modes, marks, knots = workspace(samples, IMFS, np.float32)
        scratch = aligned_zeros(4, len(plan.fade) + 4 * START, np.float32)
        measuring = (plan, bounds, features == "envelope", hertz, scratch)
        if emd == "compiled":
            _measure_windows(block, sifts, modes, marks, knots, *measuring, results)
            return
        for window, result in zip(block, results, strict=True):
            imfs, unit = _pyemd(window), np.ptp(window)
            modes[: len(imfs), START : START + samples] = imfs / unit
            _measure_given_imfs(modes[: len(imfs)], samples, unit, *measuring, result)

    return for_blocks(fill, signals, (2 * IMFS * (1 + len(tails)),))


def _pyemd(window: Array) -> Array:
    from PyEMD import EMD

    reference = EMD()
    with np.errstate(divide="ignore", invalid="ignore"):  # Its stop rule divides by the IMF.
        reference.emd(window, max_imf=IMFS)
    return np.asarray(reference.imfs)


@subroutine
def _measure_imfs(
    imfs: Array,
    samples: int,
    unit: float,
    plan: Plan,
    bounds: Array,
    envelope: bool,
    hertz: float,
    scratch: Array,
    result: Array,
) -> None:
    """Write ten features for each span. `bounds` holds the start of each, then the stop that they share."""
    transform, track, stop = scratch[0], scratch[1:], bounds[-1]
    for imf in range(len(imfs)):
        hilbert(imfs[imf], samples, plan, transform)
        follow(imfs[imf], transform, stop, track)
        for span in range(len(bounds) - 1):
            start, column = bounds[span], 2 * IMFS * span + imf
            energy, frequency = energy_and_frequency(track, start, stop)
            if envelope:
                result[column] = hertz * max(frequency, 0.0)
                result[column + IMFS] = unit * median(track[0], start, stop, 0.8 * math.sqrt(energy / (stop - start)))
            else:
                am_squared, fm_squared = bandwidths(track, start, stop, energy, frequency)
                result[column] = hertz * math.sqrt(am_squared)
                result[column + IMFS] = hertz * math.sqrt(fm_squared)


_measure_given_imfs = kernel(allocates=False)(_measure_imfs)


@subroutine_with(fastmath={"reassoc"})
def _mean_and_deviation(window: Array) -> tuple[float, float]:
    summed = distance = 0.0
    for i in range(len(window)):
        summed += window[i]
    mean = summed / len(window)
    for i in range(len(window)):
        distance += abs(window[i] - mean)
    return mean, distance / len(window)


@subroutine
def _normalise(window: Array, x: Array) -> float:
    """Write the window to `x[START:]` without its offset, and in a unit that suits float32. Returns that unit."""
    mean, unit = _mean_and_deviation(window)
    scale = 1 / unit if unit > 1e-300 else 0.0
    for i in range(len(window)):
        x[np.uintp(START + i)] = (window[i] - mean) * scale
    return unit


@kernel(allocates=False)
def _measure_windows(
    windows: Array,
    sifts: int,
    modes: Array,
    marks: Array,
    knots: Array,
    plan: Plan,
    bounds: Array,
    envelope: bool,
    hertz: float,
    scratch: Array,
    results: Array,
) -> None:
    samples = windows.shape[1]
    for row in range(len(windows)):
        unit = _normalise(windows[row], modes[0])
        found = decompose(modes, samples, sifts, marks, knots)
        _measure_imfs(modes[:found], samples, unit, plan, bounds, envelope, hertz, scratch, results[row])


@rehearses(_measure_windows)
def _rehearse() -> None:
    extract_features(np.zeros(SHORTEST), 1.0)

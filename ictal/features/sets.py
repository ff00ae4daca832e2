"""The two sets of ten features."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.features.emd import emd as decompose

FeatureSet = Literal["bandwidth", "envelope"]
_MEASURES = {"bandwidth": ("am", "fm"), "envelope": ("frequency", "amplitude")}


def feature_names(features: FeatureSet) -> tuple[str, ...]:
    """The names of the columns of `extract_features`."""
    return tuple(f"{measure}{imf}" for measure in _MEASURES[features] for imf in range(1, 6))


def _measure(windows: ArrayLike, rate: float, sifts: int, recent: int = 0) -> NDArray[np.float64]:
    imfs = decompose(windows, 5, sifts)
    n = imfs.shape[-1]
    z = np.fft.ifft(2 * np.fft.rfft(imfs), n)[..., n // 128 : n - n // 128][..., -recent:]
    a = np.abs(z)
    weight = a[..., 1:] * a[..., :-1]
    energy = weight.sum(-1) + 1e-300
    step = np.angle(z[..., 1:] * z[..., :-1].conj())
    mean = (step * weight).sum(-1) / energy
    am = np.sqrt((np.diff(a) ** 2).sum(-1) / energy)
    fm = np.sqrt(((step - mean[..., None]) ** 2 * weight).sum(-1) / energy)
    hertz = rate / (2 * np.pi)
    return np.concatenate([am * hertz, fm * hertz, mean * hertz, np.median(a, axis=-1)], axis=-1)


def extract_features(
    windows: ArrayLike,
    sampling_rate: float,
    features: FeatureSet = "bandwidth",
    *,
    sifts: int = 8,
    emd: Literal["compiled", "pyemd"] = "compiled",
) -> NDArray[np.float64]:
    """Ten features of each window."""
    both = _measure(windows, sampling_rate, sifts)
    return both[..., :10] if features == "bandwidth" else both[..., 10:]


def envelope_with_recent(windows: ArrayLike, sampling_rate: float, recent: int, sifts: int) -> NDArray[np.float64]:
    """The ten `envelope` features of each window, then the same over its last `recent` samples."""
    return np.concatenate([_measure(windows, sampling_rate, sifts, span)[..., 10:] for span in (0, recent)], axis=-1)

"""The definitions of docs/features.md, written plainly in float64 on top of PyEMD and SciPy."""

import numpy as np
from PyEMD import EMD
from scipy.signal import butter, hilbert, sosfilt

RATE = 173.61


def eeg_like(count, samples=4097, seed=0):
    """Noise with a falling spectrum, of about 50 µV."""
    noise = np.random.default_rng(seed).normal(size=(count, samples))
    return 400 * sosfilt(butter(1, 4, fs=RATE, output="sos"), sosfilt(butter(4, 40, fs=RATE, output="sos"), noise))


def bonn_windows(data, step):
    return np.array([np.loadtxt(path) for path in sorted((data / "bonn").glob("*/*"))[::step]])


def pyemd_imfs(signal, sifts):
    """Five IMFs, with zeros for those that PyEMD does not find."""
    reference = EMD(FIXE=sifts, range_thr=0, total_power_thr=0)
    reference.emd(signal, max_imf=5)
    return np.pad(reference.imfs, [(0, 5 - len(reference.imfs)), (0, 0)])


def features_of(imfs, rate, recent=None):
    """Both sets by name, from IMFs of shape (..., 5, n)."""
    n = imfs.shape[-1]
    edge, size, index = max(1, n // 128), 2 ** int(np.ceil(np.log2(n - 1))), np.arange(n)
    faded = np.zeros((*imfs.shape[:-1], size))
    faded[..., : n - 1] = (imfs * np.sin(np.pi / 2 * np.minimum(np.minimum(index, index[::-1]) / edge, 1)) ** 2)[
        ..., :-1
    ]
    analytic = hilbert(np.concatenate([faded, -faded], axis=-1))[..., edge : n - edge]
    analytic = analytic[..., -recent - 1 :] if recent else analytic

    amplitude, turn = np.abs(analytic), np.diff(np.unwrap(np.angle(analytic))) * rate / (2 * np.pi)
    weight = amplitude[..., 1:] * amplitude[..., :-1]
    frequency = np.average(turn, weights=weight, axis=-1)
    am = np.sqrt(np.sum(np.diff(amplitude) ** 2, axis=-1) / weight.sum(axis=-1)) * rate / (2 * np.pi)
    fm = np.sqrt(np.average((turn - frequency[..., None]) ** 2, weights=weight, axis=-1))
    median = np.quantile(amplitude[..., :-1], 0.5, axis=-1, method="higher")
    return {"bandwidth": np.concatenate([am, fm], axis=-1), "envelope": np.concatenate([frequency, median], axis=-1)}

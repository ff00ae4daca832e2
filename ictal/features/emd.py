"""Empirical mode decomposition with a fixed number of sifts."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.compiled import kernel

Floats = NDArray[np.float64]


@kernel()
def _subtract_envelope(t: Floats, y: Floats, out: Floats) -> None:
    m = len(t)
    upper, curve = np.zeros(m), np.zeros(m)
    for k in range(1, m - 1):
        a, c = t[k] - t[k - 1], t[k + 1] - t[k]
        pivot = 2 * (a + c) - a * upper[k - 1]
        upper[k] = c / pivot
        curve[k] = ((y[k + 1] - y[k]) / c - (y[k] - y[k - 1]) / a - a * curve[k - 1]) / pivot
    for k in range(m - 2, 0, -1):
        curve[k] -= upper[k] * curve[k + 1]
    for k in range(m - 1):
        h = t[k + 1] - t[k]
        slope, cubic = (y[k + 1] - y[k]) / h - h * (2 * curve[k] + curve[k + 1]), (curve[k + 1] - curve[k]) / h
        for i in range(int(t[k]), int(t[k + 1])):
            u = i - t[k]
            out[i] -= 0.5 * (y[k] + u * (slope + u * (3 * curve[k] + u * cubic)))


@kernel()
def _sift(x: Floats) -> bool:
    n = len(x)
    t, y, m = np.zeros((2, n)), np.zeros((2, n)), np.ones(2, np.int64)
    for i in range(1, n - 1):
        if (x[i] > x[i - 1]) != (x[i + 1] > x[i]):
            side = int(x[i] > x[i - 1])
            t[side, m[side]], y[side, m[side]] = i, x[i]
            m[side] += 1
    if m[0] + m[1] < 5:
        return False
    for side in range(2):
        k = m[side]
        t[side, k], y[side, k], y[side, 0] = n, y[side, k - 1], y[side, 1]
        _subtract_envelope(t[side, : k + 1], y[side, : k + 1], x)
    return True


def emd(signal: ArrayLike, n_imfs: int = 5, sifts: int = 8) -> Floats:
    """The first intrinsic mode functions: `(..., n)` to `(..., n_imfs, n)`."""
    x = np.array(signal, np.float64)
    rows = x.reshape(-1, x.shape[-1])
    imfs = np.zeros((len(rows), n_imfs, x.shape[-1]))
    for residue, out in zip(rows, imfs, strict=True):
        for k in range(n_imfs):
            imf = residue.copy()
            if not all(_sift(imf) for _ in range(sifts)):
                break
            out[k] = imf
            residue -= imf
    return imfs.reshape(*x.shape[:-1], n_imfs, x.shape[-1])

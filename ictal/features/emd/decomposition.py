"""Empirical mode decomposition (Huang et al. 1998) with a fixed number of sifts."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.compiled import kernel
from ictal.features.emd.batches import as_signals, for_blocks, require_count
from ictal.features.emd.extrema import START
from ictal.features.emd.lanes import Array
from ictal.features.emd.sifting import decompose, workspace


def emd(signal: ArrayLike, n_imfs: int = 5, sifts: int = 8) -> NDArray[np.float64]:
    """The first intrinsic mode functions (IMFs) of each signal, fastest first.

    An IMF that the signal does not have is all zeros, and the residue is never returned. Each IMF is sifted exactly
    `sifts` times, so the time is bounded and the result does not depend on the signal's unit. It is that of
    `PyEMD.EMD(FIXE=sifts, range_thr=0, total_power_thr=0)`.

    Parameters
    ----------
    signal : array
        One signal or many, with samples along the last axis.
    n_imfs : int
        How many IMFs to take out.
    sifts : int
        How often each is sifted.

    Returns
    -------
    numpy.ndarray
        `(..., n_imfs, samples)`, in the signal's unit.

    Examples
    --------
    >>> import numpy as np
    >>> time = np.arange(2000) / 200
    >>> fast, slow = np.sin(2 * np.pi * 20 * time), np.sin(2 * np.pi * 3 * time)
    >>> imfs = ictal.emd(fast + slow, n_imfs=2)
    >>> print(np.corrcoef(imfs[0], fast)[0, 1].round(2))
    1.0
    """
    signals = as_signals(signal)
    n_imfs, sifts = require_count("n_imfs", n_imfs), require_count("sifts", sifts)
    samples = signals.shape[-1]

    def fill(block: Array, imfs: Array) -> None:
        _decompose_each(block, sifts, *workspace(samples, n_imfs, np.float64), imfs)

    return for_blocks(fill, signals, (n_imfs, samples))


@kernel()
def _decompose_each(signals: Array, sifts: int, modes: Array, marks: Array, knots: Array, imfs: Array) -> None:
    samples = signals.shape[1]
    for row in range(len(signals)):
        for i in range(samples):
            modes[0, START + i] = signals[row, i]
        for imf in range(decompose(modes, samples, sifts, marks, knots)):
            for i in range(samples):
                imfs[row, imf, i] = modes[imf, START + i]

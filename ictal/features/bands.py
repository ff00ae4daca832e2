"""The power in eight bands, hop by hop: what a seizure is timed and described by, whatever the model's inputs are.

Models that are fitted to a patient read these too, so their numbers never change.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from ictal.signals import Floats

EDGES_HZ = (0.5, 2.5, 4.5, 7.5, 10.5, 14.5, 19.5, 26.5, 40.5)
BANDS = len(EDGES_HZ) - 1
_FLOOR_UV2 = 0.04  # about an amplifier's noise


@cache
def _taper(length: int, size: int) -> Floats:
    """Scaled so that the squares of a one-sided spectrum of `size` points add up to the signal's mean square."""
    taper = np.sin(np.pi * (np.arange(length) + 0.5) / length)
    return np.asarray(taper * np.sqrt(2 / size) / np.linalg.norm(taper), np.float32)


def band_powers(hops: NDArray[np.float32], sampling_rate: float) -> NDArray[np.float32]:
    """From `(..., samples)` in µV to `(..., BANDS)` in µV²."""
    size = 1 << (hops.shape[-1] - 1).bit_length()
    edges = np.searchsorted(np.fft.rfftfreq(size, 1 / sampling_rate), EDGES_HZ).clip(max=size // 2)
    spectrum = np.fft.rfft(hops * _taper(hops.shape[-1], size), size)[..., : edges[-1] + 1]
    powers: NDArray[np.float32] = np.add.reduceat(spectrum.real**2 + spectrum.imag**2, edges, axis=-1)[..., :-1]
    return powers


def levels(powers: Floats) -> Floats:
    """The natural logarithm of each band's amplitude."""
    return np.asarray(np.log(powers + _FLOOR_UV2) / 2)

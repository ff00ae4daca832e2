"""The stretch of a lead that is looked at to clean one block, and its spectrum."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len

from ictal.signals import Floats

Spectrum = NDArray[np.complexfloating[Any, Any]]

PAST_S = 1.5
BLOCK_S = 1.2
AHEAD_S = 1.3
"""A sample is `BLOCK_S + AHEAD_S` late at most."""
TAPER_S = 0.1
BAND_RATIO = 1.5
TINY = 1e-100
"""Keeps a flat lead from dividing by zero, in any unit."""


def ramp(position: Floats | float, start: float, end: float) -> Floats:
    """0 at `start` and 1 at `end`, with a straight line between and level beyond."""
    rise: Floats = np.minimum(1.0, np.maximum(0.0, (position - start) / (end - start)))
    return rise


def median(values: Floats) -> float:
    """The upper median, in a tenth of NumPy's time for so few values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


class Frame:
    """The past, the block and the look-ahead, in samples."""

    def __init__(self, sampling_rate: float) -> None:
        self.sampling_rate = sampling_rate
        self.hop, self.ahead = self.samples(BLOCK_S), self.samples(AHEAD_S)
        self.length: int = next_fast_len(self.samples(PAST_S) + self.hop + self.ahead, real=True)
        self.block = range(self.length - self.ahead - self.hop, self.length - self.ahead)
        index = np.arange(self.length, dtype=float)
        self.taper = ramp(np.minimum(index, index[::-1]), 0, self.samples(TAPER_S))
        self.frequencies = np.fft.rfftfreq(self.length, 1 / sampling_rate)
        band = np.log1p(self.frequencies / 2) / np.log(BAND_RATIO)
        self._bands = np.maximum(0, 1 - np.abs(band - np.arange(np.ceil(band[-1]) + 1)[:, None]))
        self._band_means = (self._bands / self._bands.sum(axis=1, keepdims=True)).T

    def samples(self, seconds: float) -> int:
        return round(seconds * self.sampling_rate)

    def passband(self, low: tuple[float, float], high: tuple[float, float]) -> Floats:
        """A gain by frequency that rises across `low` and falls across `high`, in Hz."""
        return ramp(self.frequencies, *low) * ramp(self.frequencies, *high[::-1])

    def spectrum(self, signal: Floats) -> Spectrum:
        return np.fft.rfft(signal * self.taper)

    def signal(self, spectrum: Spectrum) -> Floats:
        return np.fft.irfft(spectrum, self.length)

    def power(self, spectrum: Spectrum) -> Floats:
        """Power by frequency, smoothed over bands that widen as they rise."""
        smooth: Floats = (spectrum.real**2 + spectrum.imag**2) @ self._band_means @ self._bands
        return smooth

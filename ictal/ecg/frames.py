"""The stretch of a lead that is looked at to clean one block: its spectrum, and its baseline wander."""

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
        self.taper = ramp(np.minimum(index, index[::-1]), 0, self.samples(0.1))
        self.frequencies = np.fft.rfftfreq(self.length, 1 / sampling_rate)
        band = np.log1p(self.frequencies / 2) / np.log(1.5)  # each band is 1.5 times as wide as the one below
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


class Wander:
    """Baseline wander, by a Whittaker smoother: no phase shift, and no need for samples yet to come."""

    def __init__(self, frame: Frame) -> None:
        self._step = frame.samples(0.1)
        steps = 90  # It smooths the means of each 0.1 s over 9 s, which is two periods of its cutoff.
        self.span = steps * self._step
        """How many samples it needs. They end where the frame does."""
        bends = np.diff(np.eye(steps), 2, axis=0)
        cutoff_hz = 0.25  # low enough to leave the ST segment level
        stiffness = (2 * np.pi * cutoff_hz * self._step / frame.sampling_rate) ** -4
        self._smoother = np.linalg.inv(np.eye(steps) + stiffness * bends.T @ bends)
        self._centres = (np.arange(steps) + 0.5) * self._step - 0.5
        self._in_frame = np.arange(self.span - frame.length, self.span)

    def split(self, leads: Floats) -> tuple[Floats, Floats]:
        """The frame without its wander, and the part of the wander that is too small to be worth removing."""
        smooth = leads.reshape(len(leads), -1, self._step).mean(axis=2) @ self._smoother
        wander = np.array([np.interp(self._in_frame, self._centres, row) for row in smooth])
        level = leads[:, self._in_frame[0] :] - wander
        share = (smooth[:, 10:-10] ** 2).mean(axis=1) / ((level**2).mean(axis=1) + TINY)
        # Wander under 1 % of the lead's power is left alone, and over 4 % it is all removed.
        return level, wander * (1 - ramp(share, 0.01, 0.04))[:, None]

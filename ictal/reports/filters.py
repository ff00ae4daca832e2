"""The filters of an EEG reader's screen. They change only what is shown, never what the detector judges."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.signals import Floats

_NOTCH_Q = 12
_BLOCK = 512  # transforms of a multiple of this length are quick


@dataclass(frozen=True)
class Filters:
    """The analogue filters that readers know: a one-pole low filter, a two-pole high filter and notches, in Hz."""

    low: float = 1
    high: float = 70
    notches: tuple[float, ...] = (50, 60)

    @property
    def settling_s(self) -> float:
        """How much earlier signal they need: six time constants of the low filter, and a second at least."""
        return max(1 / self.low, 1)

    def apply(self, signals: Floats, sampling_rate: float, step: int = 1) -> Floats:
        """Filter `(rows, samples)` and keep every `step`th sample. A missing value stays missing.

        It works in the spectrum, because importing SciPy's filters takes longer than a run's report may.
        """
        missing = ~np.isfinite(signals)
        count = signals.shape[1]
        length = math.ceil((count + self.settling_s * sampling_rate) / (_BLOCK * step)) * _BLOCK * step
        lead_in = (length - count) // step * step
        padded = np.pad(_bridged(signals, missing), ((0, 0), (lead_in, length - count - lead_in)), "edge")

        # A spectrum takes the signal for a loop. So the slope from end to end is taken out, and its response put back.
        padded -= padded[:, :1]
        rise = padded[:, -1:] / (length - 1)
        padded -= rise * np.arange(length, dtype=np.float32)
        frequencies = np.fft.rfftfreq(length // step, step / sampling_rate)
        spectrum = np.fft.rfft(padded)[:, : frequencies.size] * self._response(frequencies)
        filtered: Floats = np.fft.irfft(spectrum, length // step) / step + rise * (sampling_rate / math.tau / self.low)
        filtered = filtered[:, lead_in // step :][:, : math.ceil(count / step)]
        filtered[missing[:, ::step]] = np.nan
        return filtered

    def _response(self, frequencies: Floats) -> NDArray[np.complex64]:
        s = 1j * frequencies
        response = s / (s + self.low) / (1 + math.sqrt(2) * s / self.high + (s / self.high) ** 2)
        for notch in self.notches:
            response *= (s**2 + notch**2) / (s**2 + s * notch / _NOTCH_Q + notch**2)
        return np.asarray(response, np.complex64)


def _bridged(signals: Floats, missing: NDArray[np.bool_]) -> Floats:
    """A copy with straight lines across what is missing, so that a dropout does not ring."""
    bridged = np.where(missing, 0, signals).astype(np.float32)
    for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
        known = np.flatnonzero(~missing[row])
        bridged[row] = np.interp(np.arange(signals.shape[1]), known, signals[row, known])
    return bridged

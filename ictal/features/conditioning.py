"""Causal conditioning: bridge dropouts, resample, filter."""

import math

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.signals import Floats

BRIDGED_S = 1.1
"""The longest dropout that is filled in: a second, and the jitter of the stamps that tell of it."""
LARGEST_UV = 1e9
"""A value beyond this is no measurement, and counts as missing."""

_LONGEST_HOLD_S = 0.15
_LEAP_UV, _LEAP_CONTRAST = 2500, 20  # from one sample to the next, and times the usual change
_USUAL_SAMPLES = 32
_CYCLES = 5  # of the cut-off frequency, to each side of the low-pass kernel's centre
_PHASES = np.linspace(-1, 1, 2049)
_LOW_PASS = np.sinc(2 * _CYCLES * _PHASES) * np.kaiser(_PHASES.size, 7)  # 70 dB down from 1.22 times the cut-off


@kernel(allocates=False)
def _bridge(signal: Floats, first: int, mirrored: int, longest_hold: int, state: Floats) -> None:
    """Repair the samples from `first` on. `state` carries the five running values of each row.

    A dropout is filled with the mirror of what came before, and rejoined without a step. A leap that no brain makes,
    as to a rail and back, is taken out in the same way. A level that is held gets a microvolt of noise, since EMD's
    splines swing wildly over a stretch without extrema.
    """
    for row in range(signal.shape[0]):
        x, carried = signal[row], state[row]
        last, offset, missing, held, usual = carried[0], carried[1], int(carried[2]), carried[3], carried[4]
        for i in range(first, x.size):
            change = abs(x[i] - last)
            if not missing and 0 < change <= _LEAP_UV:  # Nearly every sample; the same as below, but quicker.
                usual, held, last = usual * (1 - 1 / _USUAL_SAMPLES) + change / _USUAL_SAMPLES, 0.0, x[i]
                x[i] = last + offset
                continue
            if abs(x[i]) < LARGEST_UV:
                leap = max(_LEAP_UV, _LEAP_CONTRAST * usual)
                if missing:
                    offset, missing = x[i - 1] - x[i], 0
                elif change > leap:
                    offset += last - x[i]
                usual += (min(change, leap) - usual) / _USUAL_SAMPLES
                held = held + 1 if change == 0 else 0.0
                last = x[i]
            else:
                missing, held = missing + 1, held + 1
            if 0 < missing <= mirrored:
                x[i] = x[i - 2 * missing]
            else:
                x[i] = last + offset + (math.sin(held * held) if held > longest_hold else 0.0)
        carried[0], carried[1], carried[2], carried[3], carried[4] = last, offset, missing, held, usual


@kernel(allocates=False, fastmath=True)
def _resample(
    signal: Floats, newest: NDArray[np.int64], lags: Floats, span: float, shape: Floats, weights: Floats, result: Floats
) -> None:
    """Output k weighs the `span` samples up to `newest[k]` by `shape`, shifted by the fraction `lags[k]`."""
    taps = len(weights)
    stride = (shape.size - 1) / span
    last_row, total = signal.shape[0] - 1, 0.0
    for k in range(newest.size):
        if k == 0 or lags[k] != lags[k - 1]:
            total = 0.0
            for tap in range(taps):
                place = (taps - 1 - tap + lags[k]) * stride
                below = min(int(place), shape.size - 2)
                weights[tap] = shape[below] + (place - below) * (shape[below + 1] - shape[below])
                total += weights[tap]
        start = newest[k] + 1 - taps
        for a in range(0, signal.shape[0], 4):  # Four rows at a time keep the processor busy.
            b, c, d = min(a + 1, last_row), min(a + 2, last_row), min(a + 3, last_row)
            sum_a = sum_b = sum_c = sum_d = 0.0
            for tap in range(taps):
                at = np.uintp(start + tap)
                sum_a, sum_b = sum_a + weights[tap] * signal[a, at], sum_b + weights[tap] * signal[b, at]
                sum_c, sum_d = sum_c + weights[tap] * signal[c, at], sum_d + weights[tap] * signal[d, at]
            result[d, k], result[c, k] = sum_d / total, sum_c / total
            result[b, k], result[a, k] = sum_b / total, sum_a / total


@kernel(allocates=False)
def _high_pass(signal: Floats, warped: float, state: Floats) -> None:
    """A second-order Butterworth filter, in place. `warped` is tan(π · cut-off / rate)."""
    squared = warped * warped
    gain = 1 / (1 + math.sqrt(2) * warped + squared)
    a1, a2 = 2 * (squared - 1) * gain, (1 - math.sqrt(2) * warped + squared) * gain
    for row in range(signal.shape[0]):
        s1, s2 = state[row, 0], state[row, 1]
        for i in range(signal.shape[1]):
            x = gain * signal[row, i]
            y = x + s1
            s1, s2 = s2 - 2 * x - a1 * y, x - a2 * y
            signal[row, i] = y
        state[row, 0], state[row, 1] = s1, s2


class Conditioner:
    """Brings an unbroken stretch of signal to a model's rate and band.

    The low-pass kernel spans the same time at every input rate, so every amplifier gets the same response. The first
    sample counts as zero, so a DC offset causes no transient.
    """

    def __init__(self, rows: int, input_rate: float, output_rate: float, band: tuple[float, float] | None) -> None:
        self._step = input_rate / output_rate
        self._untouched = band is None and input_rate == output_rate
        cut_off = min(band[1] if band else math.inf, 0.42 * min(input_rate, output_rate))
        self._span = 2 * _CYCLES * input_rate / cut_off
        self._warped = math.tan(math.pi * band[0] / output_rate) if band else None
        self._mirrored = math.ceil(BRIDGED_S * input_rate)
        self._history: Floats = np.zeros((rows, max(2 * self._mirrored, math.ceil(self._span) + 1)))
        self._longest_hold = math.ceil(_LONGEST_HOLD_S * input_rate)
        self._bridge_state = np.tile([0.0, 0.0, self._mirrored + 1, 0.0, 0.0], (rows, 1))
        self._filter_state = np.zeros((rows, 2))
        self.consumed = 0
        self.produced = 0

    def needed(self, outputs: NDArray[np.int64]) -> NDArray[np.int64]:
        """How many input samples it takes to make each of these numbers of output samples."""
        return ((outputs - 1) * self._step).astype(np.int64) + 1

    def push(self, raw: Floats, until: int) -> Floats:
        """Take the next input samples, and return the output samples that bring the total to `until`."""
        kept = self._history.shape[1]
        signal = np.concatenate([self._history, raw], axis=1)
        _bridge(signal, kept, self._mirrored, self._longest_hold, self._bridge_state)
        if self._untouched:
            result = signal[:, kept:].copy()
        else:
            lags, newest = np.modf(np.arange(self.produced, until) * self._step)
            weights, result = np.empty(int(self._span)), np.empty((len(signal), len(lags)))
            ends = newest.astype(np.int64) - self.consumed + kept
            _resample(signal, ends, lags, self._span, _LOW_PASS, weights, result)
        self._history = signal[:, -kept:].copy()
        if self._warped is not None:
            _high_pass(result, self._warped, self._filter_state)
        self.consumed += raw.shape[1]
        self.produced = until
        return result

"""ECG whose every beat is known, and ways to spoil and to score it."""

import numpy as np
from scipy.signal import butter, sosfiltfilt

from ictal.io.finding import open_recording

RATE = 250


def heart(beats, seconds, ectopic=None, rate=RATE):
    """Normal beats at `beats`, and wide ones at the times and of the sizes in `ectopic`."""
    time = np.arange(round(seconds * rate)) / rate

    def wave(at, width):
        return np.exp(-0.5 * np.minimum(((time - at) / width) ** 2, 200))

    lead = np.zeros_like(time)
    for at in beats:
        lead += 0.12 * wave(at - 0.16, 0.025) + wave(at, 0.012) - 0.2 * wave(at + 0.03, 0.01)
        lead += 0.25 * wave(at + 0.24, 0.045)
    for at, size in (ectopic or {}).items():
        lead += size * (wave(at, 0.035) - 0.5 * wave(at + 0.22, 0.06))
    return high_pass(lead, rate)


def sinus(seconds, interval=0.8):
    intervals = np.random.default_rng(0).normal(interval, 0.03 * interval, round(seconds / interval) + 2)
    return np.cumsum(intervals) - 0.4


def record(data, name, start, seconds):
    recording = open_recording(data / "ecg" / name)
    rate = recording.layout.sampling_rate
    leads = np.hstack([chunk.samples for chunk in recording.chunks()])
    return high_pass(leads[:, round(start * rate) : round((start + seconds) * rate)], rate), rate


def white(clean, decibels, seed=0):
    noise = np.random.default_rng(seed).normal(size=clean.shape)
    return noise * clean.std(axis=-1, keepdims=True) * 10 ** (-decibels / 20)


def high_pass(signal, rate=RATE):
    return sosfiltfilt(butter(2, 0.5, "highpass", fs=rate, output="sos"), signal)


def band_pass(signal, rate=RATE):
    return sosfiltfilt(butter(4, (0.5, min(40, 0.45 * rate)), "bandpass", fs=rate, output="sos"), signal)


def snr(clean, result, rate=RATE):
    """In dB, after ten seconds."""
    clean, result = clean[..., round(10 * rate) :], result[..., round(10 * rate) :]
    return 10 * np.log10(np.sum(clean**2) / (np.sum((result - clean) ** 2) + 1e-30))

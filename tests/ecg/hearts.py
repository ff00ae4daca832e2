"""ECG whose every beat is known, and ways to spoil and to score it."""

from functools import cache

import numpy as np
from scipy.signal import butter, sawtooth, sosfiltfilt

from ictal.io.finding import open_recording

RATE = 250


def bumps(times, size, width, seconds, rate=RATE):
    """A Gaussian wave at each of `times`."""
    time = np.arange(round(seconds * rate)) / rate
    lead = np.zeros_like(time)
    for at in times:
        near = slice(*time.searchsorted([at - 10 * width, at + 10 * width]))
        lead[near] += size * np.exp(-0.5 * ((time[near] - at) / width) ** 2)
    return lead


def heart(beats, seconds, ectopic=None, rate=RATE, p_wave=0.12):
    """Normal beats at `beats`, and wide ones at the times and of the sizes in `ectopic`."""
    waves = (-0.16, p_wave, 0.025), (0, 1, 0.012), (0.03, -0.2, 0.01), (0.24, 0.25, 0.045)  # P, R, S and T
    lead = sum(bumps(np.add(beats, delay), size, width, seconds, rate) for delay, size, width in waves)
    for at, size in (ectopic or {}).items():
        lead += bumps([at], size, 0.035, seconds, rate) - bumps([at + 0.22], size / 2, 0.06, seconds, rate)
    return high_pass(lead, rate)


def sinus(seconds, interval=0.8):
    intervals = np.random.default_rng(0).normal(interval, 0.03 * interval, round(seconds / interval) + 2)
    return np.cumsum(intervals) - 0.4


ARRHYTHMIAS = (
    *("complete block", "block at 55 a minute", "Wenckebach", "Mobitz II"),
    *("flutter", "irregular flutter", "atrial fibrillation", "ventricular fibrillation"),
)


def arrhythmia(name: str, seconds: float, seed: int = 0, rate: float = RATE) -> tuple[np.ndarray, np.ndarray]:
    """A lead, and the part of it that is not locked to the QRS complex."""
    generator, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate

    def beats(interval, spread):
        return np.cumsum(generator.normal(interval, spread * interval, round(1.2 * seconds / interval) + 2))

    def wandering(hertz, spread):
        knots = np.arange(0, seconds + 1, 0.7)
        return np.cumsum(np.interp(time, knots, generator.normal(hertz, spread, len(knots)))) / rate

    def p_waves(times):
        return bumps(times, 0.15, 0.025, seconds, rate)

    atria = beats(0.75, 0.02)
    number = np.arange(len(atria))
    irregular = np.cumsum(generator.uniform(0.45, 1.1, round(2 * seconds)))
    match name:
        case "complete block" | "block at 55 a minute":
            ventricles, waves = beats(1.6 if name == "complete block" else 1.09, 0.01), p_waves(atria)
        case "Wenckebach":
            ventricles, waves = (atria + np.array([0.16, 0.26, 0.32, 0])[number % 4])[number % 4 < 3], p_waves(atria)
        case "Mobitz II":
            conducted = generator.random(len(atria)) > 0.2
            lead = heart(atria[conducted] + 0.16, seconds, rate=rate, p_wave=0.15)
            waves = high_pass(p_waves(atria[~conducted]), rate)
            return lead + waves, waves
        case "flutter" | "irregular flutter":
            ventricles = beats(0.83, 0.02) if name == "flutter" else irregular
            waves = 0.1 * sawtooth(2 * np.pi * wandering(5, 0.03), 0.75)
        case "atrial fibrillation":
            ventricles, waves = irregular, 0.05 * sawtooth(2 * np.pi * wandering(6.5, 0.8), 0.6)
        case "ventricular fibrillation":
            ventricles = []
            waves = (0.4 + 0.2 * np.sin(2 * np.pi * wandering(0.4, 0.2))) * np.sin(2 * np.pi * wandering(5, 0.8))
            waves += 0.15 * np.sin(2 * np.pi * wandering(7, 1.5))
    waves = high_pass(waves, rate)
    return heart(ventricles, seconds, rate=rate, p_wave=0) + waves, waves


@cache
def whole_record(path):
    recording = open_recording(path)
    return np.hstack([chunk.samples for chunk in recording.chunks()]), recording.layout.sampling_rate


def record(data, name, start, seconds):
    leads, rate = whole_record(data / "ecg" / name)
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

"""Simulated discharges and artefacts, which training adds to real calm EEG.

A few dozen seizures show only some of the patterns that there are, and each on its own patient's background. These
put the textbook patterns on every background, so that the classifier cannot learn the data set for the seizure.
"""

import numpy as np
from scipy.signal import butter, lfilter

from ictal.signals import Floats


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _wander(rng: np.random.Generator, time: Floats, knot_s: float) -> Floats:
    """Noise of about unit size that changes its mind every `knot_s`."""
    knots = np.arange(0, time[-1] + knot_s, knot_s)
    return np.interp(time, knots, rng.normal(size=knots.size))


def _background_uv(eeg: Floats, sampling_rate: float) -> float:
    filtered = lfilter(*butter(2, (0.8, 26), "bandpass", fs=sampling_rate), eeg - eeg[0])
    return 1.5 * float(np.median(np.abs(filtered)))


def discharge(rng: np.random.Generator, background: Floats, samples: int, sampling_rate: float) -> Floats:
    """Rhythmic waves or spike-and-wave, 2 to 12 times the background, that build up and mostly slow down."""
    time = np.arange(samples) / sampling_rate
    spiky = rng.random() < 0.5
    drift = -rng.uniform(-0.004, 0.02) * time + rng.uniform(0.02, 0.1) * _wander(rng, time, 0.4)
    hertz = (_between(rng, 1.8, 4.5) if spiky else _between(rng, 2.8, 7.5)) * np.exp(drift)
    cycles = np.cumsum(hertz) / sampling_rate
    wave = np.sin(2 * np.pi * cycles) + rng.uniform(0, 0.5) * np.sin(4 * np.pi * cycles + rng.uniform(0, 2 * np.pi))
    if spiky:
        away = ((cycles + rng.uniform(0.2, 0.6)) % 1 - 0.5) / hertz / rng.uniform(0.012, 0.03)
        wave += rng.choice([-1, 1]) * rng.uniform(0.8, 2.5) * (1 - rng.random() * away**2) * np.exp(-(away**2) / 2)
    waxing = np.exp(rng.uniform(0.05, 0.3) * _wander(rng, time, 0.6)) * np.minimum(0.3 + time / rng.uniform(0.5, 7), 1)
    size_uv = np.clip(_background_uv(background, sampling_rate) * _between(rng, 2, 12), 25, 500)
    result: Floats = wave / wave.std() * waxing * size_uv
    return result


def artefact(rng: np.random.Generator, samples: int, sampling_rate: float) -> Floats:
    """Electrode pops, movement, or muscle."""
    time = np.arange(samples) / sampling_rate
    result: Floats
    match rng.integers(3):
        case 0:
            steps = (rng.random(samples) < _between(rng, 0.2, 2.7) / sampling_rate) * rng.normal(size=samples)
            decay = np.exp(-1 / sampling_rate / rng.uniform(0.05, 0.8))
            result = lfilter([1], [1, -decay], steps) * _between(rng, 90, 1800)
        case 1:
            jolts = np.exp(1.2 * _wander(rng, time, rng.uniform(0.4, 2)))
            result = _wander(rng, time, rng.uniform(0.08, 0.4)) * jolts * _between(rng, 20, 400)
        case _:
            result = muscle(rng, samples, sampling_rate)
    return result


def muscle(rng: np.random.Generator, samples: int, sampling_rate: float) -> Floats:
    """Bursts of fast noise."""
    hiss = lfilter(*butter(2, rng.uniform(12, 25), "highpass", fs=sampling_rate), rng.normal(size=samples))
    bursts = np.exp(rng.uniform(0.2, 1.2) * _wander(rng, np.arange(samples) / sampling_rate, rng.uniform(0.2, 2)))
    result: Floats = hiss * bursts * _between(rng, 20, 250)
    return result

"""Simulated discharges and artefacts, which training lays over real seizure-free EEG.

A few dozen patients show only some of the patterns that there are, and each on their own background. These put the
textbook patterns on every background, so that the classifier cannot learn the data set for the seizure.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.signal import butter, lfilter

from ictal.signals import Floats


@dataclass(frozen=True, eq=False)
class Background:
    """The EEG that a pattern is laid over, and the time that the pattern fills."""

    eeg: Floats
    """`(derivations, samples)` of seizure-free EEG, which sets the pattern's size."""
    places: Floats
    """How far each derivation lies to the right and front, in steps of the 10-10 grid."""
    rate: float
    samples: int
    rng: np.random.Generator

    @cached_property
    def time(self) -> Floats:
        return np.arange(self.samples) / self.rate

    def size_uv(self, low_hz: float = 0.8, high_hz: float = 26) -> float:
        """A robust RMS of the background in a band."""
        some = self.eeg[:: max(len(self.eeg) // 4, 1), : round(20 * self.rate)]
        band = butter(2, (low_hz, min(high_hz, 0.45 * self.rate)), "bandpass", fs=self.rate)
        return 1.5 * float(np.median(np.abs(lfilter(*band, some - some[:, :1]))))

    def between(self, low: float, high: float) -> float:
        """Drawn evenly on a logarithmic scale."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def wander(self, knot_s: float) -> Floats:
        """Noise of about unit size that changes its mind every `knot_s`."""
        knots = np.arange(0, self.time[-1] + knot_s, knot_s)
        return np.interp(self.time, knots, self.rng.normal(size=knots.size))

    def field(self, width: float, centre: tuple[float, float] | None = None) -> Floats:
        """How strongly each derivation sees a source, as a column whose largest is 1."""
        source = self.rng.choice(self.places) if centre is None else np.array(centre)
        distance = np.linalg.norm(self.places - source, axis=1, keepdims=True)
        gains: Floats = np.exp(-0.5 * (distance / width) ** 2 + self.rng.normal(0, 0.3, distance.shape)) + 1e-9
        return gains / float(gains.max())

    def oscillation(self, hertz: Floats, bandwidth_hz: float, shared: float) -> Floats:
        """Narrow-band noise of unit size on each derivation, of which a part is common to all."""
        rows = len(self.places)
        own = np.array([self.wander(1 / bandwidth_hz) + 1j * self.wander(1 / bandwidth_hz) for _ in range(rows + 1)])
        envelope = shared * own[-1] * np.exp(2j * np.pi * self.rng.random((rows, 1))) + (1 - shared) * own[:-1]
        waves: Floats = (envelope * np.exp(2j * np.pi * np.cumsum(hertz) / self.rate)).real
        return waves / float(waves.std())


Pattern = Callable[[Background, Floats], Floats]
"""Changes `(derivations, over.samples)` of EEG in place, and returns the field of what it added."""


def rhythmic_discharge(over: Background, eeg: Floats, absence: bool = False) -> Floats:
    """Rhythmic waves or spike-and-wave, up to 16 times the background, that build up and mostly slow down.

    An `absence` is large spike-and-wave near 3 Hz over much of the head.
    """
    rng, time, field = over.rng, over.time, over.field(over.between(3 if absence else 1, 7))
    spiky = absence or rng.random() < 0.5
    drift = -rng.uniform(-0.004, 0.02) * time + rng.uniform(0, 0.1) * over.wander(0.4)
    hertz = (over.between(2.6 if absence else 1.8, 4.5) if spiky else over.between(2.8, 7.5)) * np.exp(drift)
    cycles = np.cumsum(hertz) / over.rate
    wave = np.sin(2 * np.pi * cycles) + rng.uniform(0, 0.5) * np.sin(4 * np.pi * cycles + rng.uniform(0, 2 * np.pi))
    if spiky:
        away = ((cycles + rng.uniform(0.2, 0.6)) % 1 - 0.5) / hertz / rng.uniform(0.012, 0.03)
        wave += rng.choice([-1, 1]) * rng.uniform(0.8, 2.5) * (1 - rng.random() * away**2) * np.exp(-(away**2) / 2)
    waxing = np.exp(rng.uniform(0, 0.3) * over.wander(0.6)) * np.minimum(0.3 + time / over.between(0.2, 7), 1)
    wave *= waxing / wave.std() * np.clip(over.size_uv() * over.between(4 if absence else 2, 16), 25, 600)
    for channel, gain in zip(eeg, field, strict=True):
        channel += gain * np.roll(wave, rng.integers(round(0.06 * over.rate))) * np.exp(0.15 * over.wander(1))
    return field


def spiking(over: Background, eeg: Floats) -> Floats:
    """Large, sharp spikes in quick and not quite regular succession, in one region."""
    rng, field = over.rng, over.field(over.between(0.8, 3))
    hertz = over.between(3, 14) * np.exp(rng.uniform(0.05, 0.3) * over.wander(0.25))
    away = (np.cumsum(hertz) / over.rate % 1 - 0.5) / hertz / rng.uniform(0.012, 0.028)
    wave = (1 - rng.uniform(0.3, 1) * away**2) * np.exp(-(away**2) / 2 + rng.uniform(0.1, 0.4) * over.wander(0.2))
    eeg += field * (wave - wave.mean()) / wave.std() * np.clip(over.size_uv() * over.between(4, 16), 60, 700)
    return field


def fast_discharge(over: Background, eeg: Floats) -> Floats:
    """Low, fast activity over much of the head, which grows and slows while the background flattens."""
    rng, time, field = over.rng, over.time, over.field(over.between(2.5, 9))
    hertz = over.between(11, min(25, 0.4 * over.rate)) * np.exp(-rng.uniform(0, 0.05) * time + 0.03 * over.wander(1))
    flattening = rng.uniform(0, 0.65) * np.minimum(time / 0.7, 1) * np.sqrt(field)
    eeg -= flattening * (eeg - eeg.mean(axis=1, keepdims=True))
    growth = np.minimum(rng.uniform(0.3, 0.8) + time / rng.uniform(2, 15), 1.3)
    size_uv = over.size_uv(12, 25) * over.between(2.2, 6)
    eeg += over.oscillation(hertz, over.between(2, 9), rng.uniform(0.3, 0.8)) * field * growth * size_uv
    return field


def muscle(over: Background, eeg: Floats, largest: float = 8) -> Floats:
    """Fast noise from both temples, steady, in bursts or in the rhythm of chewing."""
    rng = over.rng
    drive = rng.standard_normal(eeg.shape, np.float32)
    drive *= np.exp(rng.uniform(0, 0.6) * rng.standard_normal(eeg.shape, np.float32))
    hiss = lfilter(*butter(rng.integers(1, 3), min(rng.uniform(15, 40), 0.4 * over.rate), "high", fs=over.rate), drive)
    bursts = np.exp(rng.uniform(0.05, 1) * over.wander(rng.uniform(0.2, 2)))
    if rng.random() < 0.25:
        bursts *= 2 * np.maximum(np.sin(2 * np.pi * rng.uniform(1, 2) * over.time), 0) ** 2 + 0.1
    left, right = (over.field(over.between(1.5, 6), (x, rng.uniform(-1, 3))) * rng.uniform(0.3, 1) for x in (-4, 4))
    field: Floats = np.maximum(left, right)
    eeg += hiss * bursts * (field * over.size_uv() * over.between(largest / 16, largest) / hiss.std())
    return field


def alpha(over: Background, eeg: Floats) -> Floats:
    """The eyes close."""
    field, hertz = over.field(over.between(2, 5), (0, -3.5)), np.full(over.samples, over.rng.uniform(8.3, 11.5))
    eeg += over.oscillation(hertz, over.between(0.8, 2.5), 0.7) * field * min(over.size_uv() * over.between(1, 3), 45)
    return field


def blinks(over: Background, eeg: Floats) -> Floats:
    rng, field = over.rng, over.field(1.6, (0, 4.5))
    starts = np.cumsum(over.between(0.35, 1.2) * np.exp(rng.normal(0, rng.uniform(0.15, 0.6), (40, 1))), axis=0)
    since = np.maximum(over.time - starts, 0) / rng.uniform(0.07, 0.14)
    eeg += field * (rng.uniform(0.5, 1.2, 40) @ (since**3 * np.exp(3 * (1 - since)))) * over.between(60, 350)
    return field


def movement(over: Background, eeg: Floats) -> Floats:
    """Electrode pops, or the swings of a cable."""
    rng, field = over.rng, over.field(over.between(0.8, 6))

    def wave() -> Floats:
        if rng.random() < 0.5:
            steps = (rng.random(over.samples) < over.between(0.2, 2.7) / over.rate) * rng.normal(size=over.samples)
            decay = np.exp(-1 / over.rate / rng.uniform(0.05, 0.8))
            return np.asarray(lfilter([1], [1, -decay], steps) * over.between(90, 1800))
        jolts: Floats = np.exp(1.2 * over.wander(rng.uniform(0.4, 2)))
        return over.wander(rng.uniform(0.08, 0.4)) * jolts * over.between(20, 400)

    eeg += field * rng.normal(0, 0.7, field.shape) * wave()
    eeg[field.argmax()] += 0.5 * wave()
    return field


def interference(over: Background, eeg: Floats) -> Floats:
    """Broad noise that switches on and off, as from a loose lead or electrocautery. It may hit the rails."""
    rng, field = over.rng, over.field(over.between(0.8, 9))
    noise = lfilter([1], [1, -rng.uniform(0, 0.6)], rng.normal(size=over.samples))
    noise = np.clip(noise / noise.std(), -(rail := rng.uniform(0.7, 4)), rail)
    on = over.wander(rng.uniform(1, 5)) > rng.uniform(-1.5, 0)
    eeg += field * noise * on * over.size_uv() * over.between(2, 10)
    return field


DISCHARGES: tuple[Pattern, ...] = (rhythmic_discharge, rhythmic_discharge, spiking, fast_discharge)
ARTEFACTS: tuple[Pattern, ...] = (muscle, muscle, alpha, blinks, movement, movement, interference)

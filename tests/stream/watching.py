"""Simulated EEG, things that go wrong with it, and the detector run over it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import lfilter

import ictal
from ictal.channels.options import DEFAULT_OPTIONS
from ictal.io.finding import open_recording
from ictal.replay.simulator import Simulation

model = cache(ictal.load_model)


@dataclass
class Eeg:
    samples: np.ndarray
    rate: float
    labels: list

    @property
    def time(self):
        return np.arange(self.samples.shape[1]) / self.rate

    def row(self, label):
        return self.samples[self.labels.index(label)]

    def span(self, start, end=np.inf):
        return (start <= self.time) & (self.time < end)

    def pops(self, start, end, every, size, decay_s=0.15):
        jumps = np.zeros(len(self.time))
        jumps[(np.arange(start, end, every) * self.rate).astype(int)] = size
        return lfilter([1], [1, -np.exp(-1 / self.rate / decay_s)], jumps)


@cache
def _samples(simulation):
    return simulation.samples()


def calm(**settings):
    return seizing(seizures=(), **settings)


def seizing(channels=4, rate=128, duration=100, seizures=((40, 85),)):
    simulation = Simulation(channels=channels, sampling_rate=rate, duration=duration, seizures=seizures, ecg=False)
    return Eeg(_samples(simulation).astype(float), rate, [channel.label for channel in simulation.layout.channels])


def recorded(path):
    recording = open_recording(str(path), DEFAULT_OPTIONS)
    layout, rows = recording.layout, recording.layout.rows("eeg")
    samples = np.concatenate([chunk.samples[rows] for chunk in recording.chunks()], axis=1, dtype=float)
    return Eeg(samples, layout.sampling_rate, [layout.channels[row].label for row in rows])


@dataclass
class Watched:
    events: list
    verdicts: list

    def of(self, *names):
        return [event for event in self.events if event.event in names]

    @property
    def alarms(self):
        return self.of("seizure_start")

    @property
    def faults(self):
        return [(event.event, event.kind) for event in self.of("fault_start", "fault_end")]

    @property
    def summary(self):
        return self.events[-1]

    @property
    def missed_later(self):
        """The seconds that were not monitored, the wait for the first verdict aside."""
        return sum(end - start for start, end in self.summary.not_monitored[1:])


def watch(eeg, name="scalp", *, gaps=(), cuts=(), **options):
    """The samples within `gaps` are never pushed. `cuts` are the sample numbers at which further chunks begin."""
    detector = ictal.Detector(model(name), eeg.rate, eeg.labels, **options)
    kept = np.ones(eeg.samples.shape[1], bool)
    for gap in gaps:
        kept &= ~eeg.span(*gap)
    firsts = sorted({0, *cuts, *(np.flatnonzero(np.diff(kept)) + 1).tolist()})
    watched = Watched([], [])
    for first, chunk in zip(firsts, np.split(eeg.samples, firsts[1:], axis=1), strict=True):
        if kept[first]:
            watched.events += detector.push(chunk, first / eeg.rate)
            watched.verdicts += detector.verdicts
    watched.events += detector.finish()
    return watched

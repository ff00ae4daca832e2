"""Simulated scalp EEG with left temporal seizures, and an ECG lead: for demonstrations and tests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ictal.signals import Channel, Chunk, Layout

Array = NDArray[np.float64]

_BLOCK_S = 4.0
_TEN_TWENTY = "Fp1 Fp2 F7 F3 Fz F4 F8 T3 C3 Cz C4 T4 T5 P3 Pz P4 T6 O1 O2"
_BY_IMPORTANCE = "T3 F7 T5 Fp1 O1 T4 F8 T6 Fp2 O2 C3 C4 F3 F4 P3 P4 Cz Fz Pz"
_ALIASES = {"C7": "T3", "C8": "T4", "P7": "T5", "P8": "T6", "FC7": "FT7", "FC8": "FT8", "CP7": "TP7", "CP8": "TP8"}

# Each patch that a seizure recruits: where, how wide, from what share of the seizure on, µV, and its lag in cycles.
_RECRUITED = (
    ((-1.0, 0.2), 0.42, 0.0, 165.0, 0.0),
    ((-0.8, -0.5), 0.38, 0.12, 110.0, 0.14),
    ((-0.35, 0.45), 0.42, 0.28, 120.0, 0.3),
    ((0.8, 0.3), 0.5, 0.45, 90.0, 0.45),
)


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """Reads like a recording. The same settings give the same samples, however they are cut into chunks."""

    sampling_rate: float = 256.0
    channels: int = 19
    """How many EEG electrodes: the 10-20 set or a part of it, then the 10-10 set, then numbered ones."""
    duration: float = 150.0
    seizures: tuple[tuple[float, float], ...] = ((48.0, 93.0),)
    """The onset and end of each, in seconds."""
    seed: int = 0
    ecg: bool = True

    @property
    def layout(self) -> Layout:
        eeg = [Channel(label, "eeg") for label in _electrodes(self.channels)]
        return Layout("simulated EEG", self.sampling_rate, (*eeg, *[Channel("ECG", "ecg")] * self.ecg), "simulation")

    @property
    def labels(self) -> list[str]:
        return [channel.label for channel in self.layout.channels]

    @property
    def notes(self) -> list[str]:
        first = "".join(f"; a seizure lasts from {onset:g} to {end:g} s" for onset, end in self.seizures[:1])
        return [f"this signal is simulated, and comes from no person{first}"]

    def samples(self) -> NDArray[np.float32]:
        """The whole signal, `(channels, samples)` in microvolts."""
        return np.concatenate([chunk.samples for chunk in self.chunks()], axis=1, dtype=np.float32)

    def chunks(self, seconds: float = _BLOCK_S) -> Iterator[Chunk]:
        """The signal, `seconds` at a time, in constant memory."""
        size, total = max(1, round(seconds * self.sampling_rate)), round(self.duration * self.sampling_rate)
        blocks = _Patient(self).blocks()
        ready = next(blocks)
        for first in range(0, total, size):
            length = min(size, total - first)
            if ready.shape[1] < length:
                more = math.ceil((length - ready.shape[1]) / round(_BLOCK_S * self.sampling_rate))
                ready = np.concatenate([ready, *(next(blocks) for _ in range(more))], axis=1)
            yield Chunk(ready[:, :length], first / self.sampling_rate)
            ready = ready[:, length:]


class _Patient:
    """Makes the signal block by block, as a sum of sources that each have a field over the scalp."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._rate = simulation.sampling_rate
        self._length = round(_BLOCK_S * self._rate)
        self._places = np.array(list(_electrodes(simulation.channels).values()))
        self._random = np.random.default_rng([simulation.seed, 0])
        self._heart_phase = 0.0
        patches = np.array([self._field(centre, 0.3) for centre in _spiral(28)]).T
        self._patches = patches / np.linalg.norm(patches, axis=1, keepdims=True)

        hz = np.fft.rfftfreq(2 * self._length, 1 / self._rate)
        amplifier = hz**2 / (hz**2 + 0.6**2) / np.sqrt(1 + (hz / 60) ** 4)
        hz = np.maximum(hz, hz[1])
        self._noises = {
            "background": self._noise(1, len(patches.T), amplifier / hz**0.75 / np.sqrt(1 + (hz / 30) ** 2)),
            "alpha": self._noise(2, 3, _bell(hz, 10, 0.55) + 0.05 * _bell(hz, 20, 1)),
            "delta": self._noise(3, len(_RECRUITED), _bell(hz, 1.3, 0.8) * amplifier),
            "muscle": self._noise(4, 4, _bell(hz, 50, 18)),
            "wander": self._noise(5, 2 * len(_RECRUITED) + 1, _bell(hz, 0.1, 0.35)),
            "contact": self._noise(6, len(self._places) + 1, amplifier / hz**0.4),
        }

    def blocks(self) -> Iterator[NDArray[np.float32]]:
        for first in count(0, self._length):
            time = (first + np.arange(self._length)) / self._rate
            noise = {name: next(source) for name, source in self._noises.items()}
            seizures = [(on, end) for on, end in self._simulation.seizures if on < time[-1] and time[0] < end + 120]
            rows = [self._eeg(time, seizures, noise)]
            if self._simulation.ecg:
                rows.append(self._ecg(time, seizures) + 12 * noise["contact"][-1:] + 25 * noise["wander"][-1:])
            yield np.concatenate(rows, dtype=np.float32)

    def _eeg(self, time: Array, seizures: list[tuple[float, float]], noise: dict[str, Array]) -> Array:
        awake = 1 - sum((_plateau(time, on, on + 4, end + 10, end + 60) for on, end in seizures), np.zeros(1))
        awake = np.maximum(awake, 0)
        eyes_closed = _step(np.sin(2 * np.pi * time / 31 + self._simulation.seed) + 0.2, -0.1, 0.1)
        alpha = awake * (0.3 + 0.7 * eyes_closed)
        sources = [
            (self._field((0, -1.05), 0.55), 17 * alpha * noise["alpha"][0]),
            (self._field((-0.4, -1.05), 0.4), 14 * alpha * noise["alpha"][1]),
            (self._field((0.4, -1.05), 0.4), 15 * alpha * noise["alpha"][2]),
            (self._field((0, 1.15), 0.42), self._blink(time, likely=eyes_closed.max() < 0.5 and awake.min() > 0.5)),
        ]
        for muscle, centre in zip(noise["muscle"], ((-1, 0), (1, 0), (-0.8, 0.6), (0.8, 0.6)), strict=True):
            sources.append((self._field(centre, 0.25), (1.2 + 3 * (1 - awake)) * muscle))
        for onset, end in seizures:
            sources += self._seizure(time, onset, end, noise)
        fields, waves = (np.array(side) for side in zip(*sources, strict=True))
        eeg: Array = 11 * self._patches @ noise["background"] + fields.T @ waves + 1.5 * noise["contact"][:-1]
        return eeg

    def _seizure(self, time: Array, onset: float, end: float, noise: dict[str, Array]) -> list[tuple[Array, Array]]:
        """Rhythmic theta that grows, sharpens, spreads and slows to spike-and-wave, then stops and leaves delta."""
        length = end - onset
        progress = np.clip((time - onset) / length, 0, 1)
        hz = 7.2 - 4.8 * progress
        cycles = length * (7.2 * progress - 2.4 * progress**2)
        sharpness = 0.38 + 0.34 * progress
        sources = []
        for patch, (centre, width, joins, microvolts, lag) in enumerate(_RECRUITED):
            phase = 2 * np.pi * (cycles - lag + 0.22 * noise["wander"][0] + 0.06 * noise["wander"][patch + 1])
            wave = np.zeros(len(time))
            for order in range(1, 9):  # Harmonics that peak together make a spike; it leads the slow wave.
                audible = order * hz < 0.45 * self._rate
                wave -= audible * sharpness ** (order - 1) * np.cos(order * phase - 1.1 * (order == 1))
            start = onset + joins * length
            size = _plateau(time, start - 1, start + min(6, length / 4), end - 1, end) * (0.8 + 0.3 * progress)
            size *= np.exp(0.18 * noise["wander"][-1 - patch]) * (1.25 - sharpness)
            slowing = _plateau(time, start, end, end + 8, end + 50) * 0.18 * noise["delta"][patch]
            sources.append((self._field(centre, width), microvolts * (size * wave + slowing)))
        return sources

    def _blink(self, time: Array, *, likely: bool) -> Array:
        chance, at, size = self._random.random(3)
        since = np.maximum(time - time[0] - at * (_BLOCK_S - 1), 0) / 0.11
        blink: Array = (chance < 0.8 * likely) * (110 + 60 * size) * since**3 * np.exp(3 * (1 - since))
        return blink

    def _ecg(self, time: Array, seizures: list[tuple[float, float]]) -> Array:
        """68 beats a minute, swaying with breath, and 120 in a seizure."""
        breath = np.sin(2 * np.pi * time / 4.3)
        rush = np.minimum(sum(_plateau(time, on, on + 12, end, end + 50) for on, end in seizures), 1)
        beats_a_second = (68 + 2.5 * breath + 52 * rush) / 60
        phase = self._heart_phase + np.cumsum(beats_a_second) / self._rate
        self._heart_phase = phase[-1] % 1
        from_r = (phase % 1 - 0.38) / beats_a_second
        pace = np.sqrt(beats_a_second)  # The P and T waves come closer at a higher rate.
        qrs = -90 * _bell(from_r, -0.028, 0.009) + 1000 * _bell(from_r, 0, 0.011) - 220 * _bell(from_r, 0.03, 0.01)
        slow = 110 * _bell(from_r * pace, -0.17, 0.024) + 260 * _bell(from_r * pace, 0.27, 0.048)
        ecg: Array = qrs * (1 + 0.04 * breath) + slow
        return ecg

    def _field(self, centre: tuple[float, float], width: float) -> Array:
        """How strongly each electrode sees a source."""
        return _bell(np.linalg.norm(self._places - centre, axis=1), 0, width)

    def _noise(self, stream: int, rows: int, spectrum: Array) -> Iterator[Array]:
        """Blocks of endless noise with unit variance and this amplitude spectrum, by overlapping random frames."""
        random = np.random.default_rng([self._simulation.seed, stream])
        spectrum = spectrum[: round(2 * _BLOCK_S * 128)]  # Up to 128 Hz.
        spectrum = spectrum * self._length / np.linalg.norm(spectrum)
        fade = np.sin(np.pi * (np.arange(2 * self._length) + 0.5) / (2 * self._length))

        def frame() -> list[Array]:
            bins = random.standard_normal((rows, 2 * len(spectrum))).view(complex)
            return np.split(np.fft.irfft(bins * spectrum, len(fade)) * fade, 2, axis=1)

        _, tail = frame()
        while True:
            head, next_tail = frame()
            yield tail + head
            tail = next_tail


def _electrodes(number: int) -> dict[str, tuple[float, float]]:
    """Labels, and places on a head of radius 1 seen from above: x to the right, y to the nose."""
    grid = {"Fp1": (-0.31, 0.95), "Fp2": (0.31, 0.95), "O1": (-0.31, -0.95), "O2": (0.31, -0.95)}
    for row, letters in enumerate(("PO", "P", "CP", "C", "FC", "F", "AF"), -3):
        for column, digit in enumerate("7531z2468", -4):
            out, angle = column / 4, math.radians(18 * row)
            place = (out * math.cos(angle), (1 - abs(out)) * row / 4 + abs(out) * math.sin(angle))
            grid[_ALIASES.get(letters + digit, letters + digit)] = place
    labels = [label for label in _TEN_TWENTY.split() if label in _BY_IMPORTANCE.split()[:number]]
    further = [label for label in grid if label not in labels]
    labels += sorted(further, key=lambda label: label[-1] in "z3478")[: number - len(labels)]
    numbered = enumerate(_spiral(number - len(labels)), len(labels) + 1)
    return {label: grid[label] for label in labels} | {f"E{index}": place for index, place in numbered}


def _spiral(number: int) -> list[tuple[float, float]]:
    """Places spread evenly over the head, as the seeds of a sunflower are."""
    polar = [(1.05 * math.sqrt((seed + 0.5) / number), 2.39996 * seed) for seed in range(number)]
    return [(radius * math.cos(angle), radius * math.sin(angle)) for radius, angle in polar]


def _bell(x: Array, centre: float, width: float) -> Array:
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def _step(x: Array, begin: float, end: float) -> Array:
    """Rises smoothly from 0 to 1."""
    share = np.clip((x - begin) / (end - begin), 0, 1)
    return share**2 * (3 - 2 * share)


def _plateau(x: Array, rises: float, risen: float, falls: float, fallen: float) -> Array:
    return _step(x, rises, risen) * (1 - _step(x, falls, fallen))

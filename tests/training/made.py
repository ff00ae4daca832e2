"""Small made-up recordings and traces, for tests that must run without real data."""

from pathlib import Path

import edfio
import numpy as np
from scipy.io import savemat

from ictal.evaluation.corpus import Annotated
from ictal.evaluation.scoring import Trace
from ictal.io.recording import RecordingFile
from ictal.signals import BONN_RATE_HZ, BONN_WINDOW


def eeg(seconds, rate, seed, seizures=()):
    """One channel of coloured noise, with a large, spiky 4 Hz rhythm in each seizure."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    signal = np.convolve(rng.normal(0, 8, len(time) + 7), np.hanning(8), "valid") + rng.normal(0, 3, len(time))
    for onset, end in seizures:
        phase = 2 * np.pi * np.cumsum(rng.uniform(3, 6) + rng.normal(0, 6, len(time))) / rate
        rhythm = sum(300 / harmonic * np.cos(harmonic * phase) for harmonic in range(1, 6))
        signal += rhythm * ((time >= onset) & (time < end))
    return signal


def write_bonn(folder, **counts):
    """Files named and shaped as Bonn's: `write_bonn(folder, S=6, Z=9)`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, count in counts.items():
        for number in range(1, count + 1):
            signal = eeg(BONN_WINDOW / BONN_RATE_HZ, BONN_RATE_HZ, [ord(name), number], [(0, 24)] * (name == "S"))
            np.savetxt(folder / f"{name}{number:03}.txt", signal, fmt="%d")
    return folder


def write_segments(folder, seconds=4, rate=200, suffix=".txt", **counts):
    """A folder for each class: `write_segments(folder, ictal=6, preictal=9)`. Those of the first are seizures."""
    for order, (name, count) in enumerate(counts.items()):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            signal = eeg(seconds, rate, [order, number, 1], [(0, seconds)] * (order == 0))
            path = folder / name / f"{number}{suffix}"
            savemat(path, {name: signal[:, None]}) if suffix == ".mat" else np.savetxt(path, signal, fmt="%.1f")
    return folder


def write_recording(folder, person, seconds, seizures, *, marked=None, labels=("C3",), seed=0):
    """An EDF with its SzCORE table, which lists `marked` if that differs from the truth."""
    path = folder / f"sub-{person}" / "eeg" / f"sub-{person}_run-{seed}_eeg.edf"
    path.parent.mkdir(parents=True, exist_ok=True)
    signals = [
        edfio.EdfSignal(
            eeg(seconds, 128, [seed, row, *person.encode()], seizures), 128, label=label, physical_dimension="uV"
        )
        for row, label in enumerate(labels)
    ]
    edfio.Edf(signals).write(path)
    rows = [f"{onset}\t{end - onset}\tsz\t{seconds}" for onset, end in (seizures if marked is None else marked)]
    lines = ["onset\tduration\teventType\trecordingDuration", *(rows or [f"0\t{seconds}\tbckg\t{seconds}"])]
    path.with_name(path.name.replace("_eeg.edf", "_events.tsv")).write_text("\n".join(lines) + "\n")
    return path


def trace(peaks, seizures=(), *, duration=3600, person="a", dataset="ward", reviewed=None, derivations=1):
    """A score of 0.001 each second, but for `peaks`, which maps (start, end) to a score."""
    times = np.arange(24.0, duration)
    scores = np.full(len(times), 0.001)
    for (start, end), score in peaks.items():
        scores[(times >= start) & (times < end)] = score
    file = RecordingFile(f"{person}.edf", Path(f"{person}.edf"))
    recording = Annotated(
        file=file, person=person, person_known=True, dataset=dataset, seizures=tuple(seizures), reviewed=reviewed
    )
    return Trace(recording, times, scores, 0.5, duration, duration, derivations, tuple(peaks))

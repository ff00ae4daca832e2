"""Recordings for tests, written by edfio and then damaged byte by byte as real writers do."""

import edfio
import numpy as np

from ictal.channels.options import SourceOptions
from ictal.io.finding import open_recording
from ictal.model.file import save_model
from tests.detector.loud import LOUD

SIGNAL_FIELDS = {
    "label": 16,
    "transducer": 80,
    "unit": 8,
    "physical_min": 8,
    "physical_max": 8,
    "digital_min": 8,
    "digital_max": 8,
    "filters": 80,
    "samples": 8,
}
HEADER_FIELDS = {
    "patient": (8, 80),
    "reserved": (192, 44),
    "records": (236, 8),
    "seconds": (244, 8),
    "signals": (252, 4),
}


def noise(seconds, rate=128, seed=0, size=10):
    return np.random.default_rng(seed).normal(0, size, round(seconds * rate))


def write_edf(path, *signals, **keywords):
    """Each signal is (label, samples), and may go on with a rate and a unit."""

    def make(label, samples, rate=128, unit="uV"):
        return edfio.EdfSignal(samples, rate, label=label, physical_dimension=unit)

    path.parent.mkdir(parents=True, exist_ok=True)
    edfio.Edf([make(*signal) for signal in signals], **keywords).write(path)
    return path


def patch(path, signal=None, **fields):
    content = bytearray(path.read_bytes())
    count = int(content[252:256])
    for name, value in fields.items():
        if signal is None:
            start, width = HEADER_FIELDS[name]
        else:
            before = list(SIGNAL_FIELDS.values())[: list(SIGNAL_FIELDS).index(name)]
            width = SIGNAL_FIELDS[name]
            start = 256 + count * sum(before) + signal * width
        content[start : start + width] = (value if isinstance(value, bytes) else str(value).encode()).ljust(width)
    path.write_bytes(content)
    return path


def write_discontinuous(path, samples, onsets, rate=128, notes=()):
    """An EDF+D whose one-second records start at `onsets`. `notes` are TALs for the first record."""
    tals = [f"+{onset:g}\x14\x14\0".encode() for onset in onsets]
    tals[0] += b"".join(notes)
    words = np.frombuffer(b"".join(tal.ljust(80, b"\0") for tal in tals), "<i2").astype(float)
    full = (-32768, 32767)
    signals = [
        edfio.EdfSignal(samples, rate, label="C3-P3", physical_dimension="uV"),
        edfio.EdfSignal(words, 40, physical_range=full, digital_range=full),
    ]
    edfio.Edf(signals).write(path)
    return patch(patch(path, 1, label="EDF Annotations"), reserved="EDF+D")


def read(path, **options):
    """The recording, and all its samples."""
    recording = open_recording(path, SourceOptions(**options))
    return recording, np.hstack([chunk.samples for chunk in recording.chunks()])


def roles(recording):
    return [channel.role for channel in recording.layout.channels]


def labels(recording):
    return [channel.label for channel in recording.layout.channels]


def save_loud_model(folder):
    save_model(LOUD, folder / "loud.json")
    return folder / "loud.json"


def seizing(seconds, rate=128):
    """A large 3 Hz spike and wave."""
    time = np.arange(round(seconds * rate)) / rate
    return 500 * np.sin(2 * np.pi * 3 * time) + 600 * np.sin(np.pi * 3 * time) ** 20 + noise(seconds, rate, 9, 120)

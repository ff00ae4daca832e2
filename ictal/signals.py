"""What a source sends: a layout, then chunks of samples."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Role = Literal["eeg", "ecg", "other"]

MIN_RATE_HZ = 64
MAX_RATE_HZ = 100_000
MAX_CHANNELS = 2048

BONN_RATE_HZ = 173.61
BONN_WINDOW = 4097
"""The samples in each file of the Bonn data set."""


@dataclass(frozen=True)
class Channel:
    """One row of a chunk. EEG and ECG are always in microvolts; other channels keep their own unit."""

    label: str
    role: Role
    unit: str = "uV"
    intracranial: bool = False
    """Whether the source declares it a depth, strip or grid contact. Its label is then never taken for a scalp site."""
    named: bool = False
    """Whether the user chose it as EEG. It is then in a derivation, whatever else is there."""


@dataclass(frozen=True)
class Layout:
    """The shape of the chunks that follow. A live source sends a new one when its amplifier changes."""

    source: str
    sampling_rate: float
    channels: tuple[Channel, ...]
    origin: Literal["live", "recording", "simulation"] = "recording"
    started: datetime | None = None
    """The clock at time 0: with a zone where that is known, and without one for an EDF."""
    host: str = ""
    """The computer that an amplifier streams from."""

    def rows(self, role: Role) -> list[int]:
        return [row for row, channel in enumerate(self.channels) if channel.role == role]


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive samples, `(channels, samples)`. A missing value is NaN."""

    samples: Floats
    start: float
    """Seconds from the source's first sample to this chunk's. It jumps ahead only across a gap."""
    stamps: NDArray[np.float64] | None = None
    """The LSL time stamp of each sample, where there are any."""


@dataclass(frozen=True)
class Tick:
    """Time has passed without samples. An idle source sends several a second, so that sinks keep running."""

    time: float


@dataclass(frozen=True, eq=False)
class CleanEcg:
    """A block of the sidecar's output: the ECG rows of the layout, in their order and on the input's clock."""

    chunk: Chunk
    heart_rate: float | None
    """Beats a minute over the last seconds, where beats can be told."""


@dataclass(frozen=True, eq=False)
class Beats:
    """The heartbeats found since the last of these. One comes with or without beats, as long as there is ECG."""

    times: Floats
    """Seconds from the source's first sample to each QRS complex."""
    intervals: Floats
    """Seconds since the beat before each. NaN where one between them could have been missed."""
    until: float
    """The time up to which beats have been sought."""
    heart_rate: float | None
    """Beats a minute at `until`. None in a pause, and while no lead shows beats."""


def unmasked(samples: Any) -> NDArray[Any]:
    """As a plain array, with NaN wherever a masked array has no value."""
    if np.ma.isMaskedArray(samples) and samples.dtype.kind in "fiu":
        samples = np.ma.filled(samples.astype(np.result_type(samples, np.float32)), np.nan)
    return np.asarray(samples)

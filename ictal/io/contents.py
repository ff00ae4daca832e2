"""What a file holds, as its format stores it: before roles, units and rates are settled."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ictal.errors import InputError
from ictal.signals import MAX_CHANNELS, MAX_RATE_HZ, Floats

MAX_DAYS = 366
MAX_SPOOLED_BYTES = 128 << 30
"""For what cannot be read from the middle, and so passes through a temporary file: text, XDF and packed files."""


class Scale(NamedTuple):
    """How whole numbers stand for a signal's values, as in the header of an EDF."""

    physical_min: float
    physical_max: float
    digital_min: int
    digital_max: int

    @property
    def step(self) -> float:
        return (self.physical_max - self.physical_min) / (self.digital_max - self.digital_min)


@dataclass(frozen=True)
class Signal:
    label: str
    unit: str = ""
    kind: str = ""
    """The type that the file declares."""
    per_frame: int = 1
    unusable: str = ""
    """Why it cannot be watched, if so."""
    scale: Scale | None = None
    """That of an EDF or BDF. Written again with it, the signal keeps every bit."""
    transducer: str = ""
    prefiltering: str = ""


class Segment(NamedTuple):
    """Frames `first` up to `stop` follow each other without a gap, from `start` seconds on."""

    start: float
    first: int
    stop: int


class Segments(Sequence[Segment]):
    """Segments in a tenth of a list's memory, since a headset that loses packets makes 100,000 in a night."""

    def __init__(self, starts: Floats, edges: NDArray[np.intp]) -> None:
        self._starts, self._edges = starts, edges

    def __len__(self) -> int:
        return len(self._starts)

    @overload
    def __getitem__(self, index: int) -> Segment: ...
    @overload
    def __getitem__(self, index: slice) -> list[Segment]: ...
    def __getitem__(self, index: int | slice) -> Segment | list[Segment]:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[each] for each in at]
        return Segment(self._starts.item(at), self._edges.item(at), self._edges.item(at + 1))


class Annotation(NamedTuple):
    onset: float
    duration: float
    text: str


@dataclass(frozen=True, kw_only=True)
class Contents:
    """Signals stored in frames. A frame is an EDF's data record, and one sample in most other formats."""

    signals: Sequence[Signal]
    frame_rate: float
    segments: Sequence[Segment]
    read: Callable[[int, int], Sequence[Floats] | Floats]
    """Frames `first` up to `stop` of each signal, in its own unit."""
    annotations: Callable[[], Sequence[Annotation]] = tuple
    started: datetime | None = None
    notes: Sequence[str] = ()
    bonn: bool = False
    """Whether this is a segment of the Bonn data set."""
    spliced: bool = False
    """Whether the format stores its segments end to end, so that other programs' times leave out the pauses."""
    settled: bool = False
    """Whether each signal's kind is its role and its unit is beyond doubt, so that nothing is left to guess."""

    def __post_init__(self) -> None:
        if not self.signals or not any(segment.stop > segment.first for segment in self.segments):
            raise InputError("it holds no samples; give a recording that has some")
        check_limits(len(self.signals), max(map(self.rate_of, self.signals)), self.duration)

    def rate_of(self, signal: Signal) -> float:
        return round(signal.per_frame * self.frame_rate, 9)  # so that 64 Hz is never 63.99...

    def time_of(self, stored: float) -> float:
        """The time of the sample that lies so many seconds into the stored ones, which know no gaps."""
        index = bisect_right(self.segments, stored * self.frame_rate + 1e-6, key=lambda segment: segment.first)
        start, first, _ = self.segments[max(index - 1, 0)]
        return start + stored - first / self.frame_rate

    @property
    def duration(self) -> float:
        """Seconds from the first sample to the end of the last, gaps included."""
        start, first, stop = self.segments[-1]
        return start + (stop - first) / self.frame_rate


def known_kind(kind: str) -> str:
    """A type of MNE's or BIDS's as a signal's kind. Both have one for EEG, so any type that is not known is no EEG."""
    return kind if kind in ("eeg", "seeg", "ecog", "dbs", "ecg", "eog", "emg") else "misc"


def segments_from(starts: list[tuple[float, int]], length: int) -> list[Segment]:
    """The segments of `length` frames, from the time and the first frame of each."""
    stops = [first for _, first in starts[1:]] + [length]
    return [Segment(start, first, stop) for (start, first), stop in zip(starts, stops, strict=True) if stop > first]


def check_limits(channels: int = 1, rate: float = 1, duration: float = 0, spooled_bytes: int = 0) -> None:
    """Refuse what is past the stated limits. Readers call this on a header's claims, before they allocate."""
    if channels > MAX_CHANNELS:
        raise InputError(f"it claims {channels} channels and the limit is {MAX_CHANNELS}; export fewer")
    if not (math.isfinite(rate) and 0 < rate <= MAX_RATE_HZ):
        raise InputError(f"it claims {rate:g} Hz and rates go from above 0 to {MAX_RATE_HZ} Hz; export it again")
    if not duration <= MAX_DAYS * 86400:
        raise InputError(f"it claims {duration / 86400:.4g} days and the limit is {MAX_DAYS}; export it in parts")
    if spooled_bytes > MAX_SPOOLED_BYTES:
        raise InputError(f"it is over the limit of {MAX_SPOOLED_BYTES >> 30} GiB for its kind; give it as a plain EDF")
